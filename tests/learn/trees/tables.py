"""Tables for the tree tests. The random ones are synthetic."""

import numpy as np
import pandas as pd

from treerules.data.training import labelled_table
from treerules.learn.settings import Settings
from treerules.learn.trees.validation_rows import pose_tree_problem

LEVELS = ["none", "low", "fair", "good", "top", "unseen"]


def mixed_table(seed, rows=300, blanks=0.0, classes=3, noise=0.2):
    """Every input type, with planted rules and noisy labels."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=rows).round(2),
            "narrow": rng.random(rows).round(2).astype("float32"),
            "colour": rng.choice(["red", "green", "blue", "grey", "pink"], rows),
            "grade": pd.Categorical.from_codes(rng.choice([0, 1, 3, 4], rows), LEVELS, ordered=True),
            "flag": pd.array(rng.random(rows) < 0.4, "boolean"),
            "day": [(pd.Timestamp("2024-01-01") + pd.Timedelta(days=n)).date() for n in rng.integers(90, size=rows)],
            # So late that float64 cannot hold these microseconds.
            "moment": np.datetime64("9000-01-01T00:00:01", "us") + rng.integers(40, size=rows),
        }
    )
    score = (
        (X["size"] > 0.3).to_numpy(int)
        + X.colour.isin(["red", "pink"]).to_numpy(int)
        + (X.grade >= "good").to_numpy(int) * X.flag.to_numpy(int)
        + (X.moment > X.moment.median()).to_numpy(int)
    )
    labels = np.where(rng.random(rows) < noise, rng.integers(classes, size=rows), score * classes // 5)
    return X.mask(rng.random(X.shape) < blanks) if blanks else X, np.array(list("abcdefg"))[labels]


def numeric_table(seed, rows=400, classes=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5)).astype(np.float32).astype(float)
    y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=rows) / 2, np.linspace(-0.5, 0.5, classes - 1))
    return X, y


def repeated(columns, *groups):
    """`X, y` from groups of (values, label, number of rows)."""
    rows = [(*values, label) for values, label, count in groups for _ in range(count)]
    frame = pd.DataFrame(rows, columns=[*columns, "y"])
    return frame.drop(columns="y"), frame.y


def problem_of(X, y, settings):
    return pose_tree_problem(labelled_table(X, y), Settings(), settings)[0]
