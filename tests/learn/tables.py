"""Seeded synthetic tables for the learners' tests."""

import numpy as np
import pandas as pd

from treerules.data.training import labelled_table
from treerules.learn.core.problem import pose_problem
from treerules.learn.settings import Settings

AWKWARD = ['say "hi"', "a, b", "and", "日本語", "it's", "`tick`", "if", "x\\y"]


def mixed_table(seed, n=600, n_classes=3, noise=0.1):
    """Every type of column, with blanks and awkward names; each column bears on the class."""
    rng = np.random.default_rng(seed)
    levels = ["low", "medium", "high", "top"]
    X = pd.DataFrame(
        {
            "annual income": rng.lognormal(10, 1, n),
            "narrow": rng.integers(0, 30, n).astype(np.float32) / np.float32(10),
            "then": rng.integers(-5, 6, n).astype(float),
            "a `b`": rng.choice(AWKWARD, n).astype(object),
            "grade": pd.Categorical(rng.choice(levels, n), levels, ordered=True),
            "флаг": pd.array(rng.random(n) < 0.5, "boolean"),
            "day": (np.datetime64("2024-01-01") + rng.integers(0, 400, n)).astype(object),
            "moment": pd.to_datetime(rng.integers(0, 10**13, n), unit="us", utc=bool(seed % 2)),
        }
    )
    score = np.zeros(n)
    for name in X:
        ranks = pd.factorize(X[name], sort=True)[0]
        score += rng.uniform(0.5, 1.5) * (ranks > np.quantile(ranks, rng.uniform(0.2, 0.7)))
        X.loc[rng.random(n) < 0.05, name] = None
    labels = np.searchsorted(np.quantile(score, np.arange(1, n_classes) / n_classes), score)
    labels = np.where(rng.random(n) < noise, rng.integers(n_classes, size=n), labels)
    return X, np.array(AWKWARD, object)[labels]


def rare_table(seed, n=4000):
    """About 5% positives, which are a minority even where they are commonest."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.random(n) for name in "abc"})
    return X, np.where(rng.random(n) < np.where((X.a > 0.6) & (X.b > 0.6), 0.27, 0.008), "fraud", "fine")


def problem_of(X, y, sample_weight=None, **settings):
    return pose_problem(labelled_table(X, y, sample_weight=sample_weight), Settings(**settings))
