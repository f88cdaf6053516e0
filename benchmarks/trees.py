"""TreeClassifier beside scikit-learn's DecisionTreeClassifier, at equal depth, on synthetic numbers.

usage: python -m benchmarks.trees [--rows N] [--repeats N] [--tables FOLDER]

With --tables, it cross-validates the three presets instead, on the folder's Parquet files. Each holds
inputs, a `target` column and a `fold` column.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.model_selection import PredefinedSplit, cross_validate
from sklearn.tree import DecisionTreeClassifier

from treerules import TreeClassifier

DEPTHS = (5, 10, None)


def contenders(depth):
    return {
        "scikit-learn": DecisionTreeClassifier(max_depth=depth, random_state=0),
        "cart, unpruned": TreeClassifier("cart", pruning=None, max_depth=depth, n_jobs=1),
        "cart, unpruned, 256 bins": TreeClassifier("cart", pruning=None, max_depth=depth, max_bins=256, n_jobs=1),
        **{preset: TreeClassifier(preset, max_depth=depth, n_jobs=1) for preset in ("cart", "c45", "id3")},
    }


def cpu_seconds(function, *arguments, repeats):
    """The best of several runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def speed(rows, repeats):
    X, y = make_classification(2 * rows, 20, n_informative=10, n_classes=3, flip_y=0.05, random_state=0)
    for model in contenders(2).values():  # compile or load the kernels
        model.fit(X[:rows], y[:rows]).predict(X[:100])
    print(f"{rows:,} rows, 20 numbers, 3 classes; CPU seconds on one thread")
    print("depth  model                       fit  speed-up  predict  leaves  accuracy")
    for depth in DEPTHS:
        reference = None
        for name, model in contenders(depth).items():
            fit = cpu_seconds(model.fit, X[:rows], y[:rows], repeats=repeats)
            predict = cpu_seconds(model.predict, X[rows:], repeats=3)
            reference = reference or fit
            print(
                f"{depth or 'any':>5}  {name:<24} {fit:6.2f}  {reference / fit:7.1f}x  {predict:7.3f}"
                f"  {model.tree_.n_leaves:6}  {model.score(X[rows:], y[rows:]):8.4f}",
                flush=True,
            )


def accuracy(folder):
    figures = {}
    for path in sorted(folder.glob("*.parquet")):
        table = pd.read_parquet(path)
        X, folds = table.drop(columns=["target", "fold"]), PredefinedSplit(table.fold)
        for preset in ("id3", "c45", "cart"):
            result = cross_validate(TreeClassifier(preset), X, table.target, cv=folds, return_estimator=True)
            sizes = [len(test) for _, test in folds.split()]
            figures[path.stem, preset] = {
                "accuracy": 100 * np.average(result["test_score"], weights=sizes),
                "leaves": np.mean([model.tree_.n_leaves for model in result["estimator"]]),
            }
    frame = pd.DataFrame(figures).T.unstack()
    frame.loc["mean (leaves: geometric)"] = [*frame.accuracy.mean(), *np.exp(np.log(frame.leaves).mean())]
    print(frame.round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--tables", type=Path)
    options = parser.parse_args()
    if options.tables:
        accuracy(options.tables)
    else:
        speed(options.rows, options.repeats)
