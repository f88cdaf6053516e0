"""Cross-validate scorecards and rules for numbers beside their peers, and print Markdown tables.

    python -m benchmarks.scores [FOLDER] [--learners treerules Cubist] [--scaling]

FOLDER holds Parquet tables with the columns `target` and `fold`. Each fold is tested in turn. The targets are all
numbers, or all have two classes. `--scaling` fits and decides on large synthetic tables. Times are CPU times.
"""

import argparse
import re
import time
import timeit
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, tree
from sklearn.base import is_classifier
from sklearn.metrics import r2_score, roc_auc_score, roc_curve
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import treerules
from benchmarks.engine.workload import make_rows, make_rules, rule_text

LEARNERS = ["treerules", "Cubist", "FIGS", "CART", "linear", "boosting"]


def model_of(learner: str, classes: bool):
    if learner == "treerules":
        return treerules.RuleClassifier("points") if classes else treerules.RuleRegressor()
    if learner == "Cubist":
        from cubist import Cubist

        return Cubist(n_committees=1, random_state=0)
    if learner == "FIGS":
        from imodels import FIGSClassifier, FIGSRegressor

        return FIGSClassifier() if classes else FIGSRegressor()
    if learner == "CART":
        one = tree.DecisionTreeClassifier(criterion="entropy") if classes else tree.DecisionTreeRegressor()
        one.set_params(min_samples_leaf=20 if classes else 5, random_state=0)
        sizes, folds = {"max_leaf_nodes": 2 ** np.arange(2, 8)}, KFold(3, shuffle=True, random_state=0)
        return GridSearchCV(one, sizes, cv=folds, scoring="roc_auc" if classes else "r2")
    if learner == "linear":
        line = linear_model.LogisticRegression(max_iter=1000) if classes else linear_model.RidgeCV()
        return make_pipeline(StandardScaler(), line)
    if classes:
        return ensemble.HistGradientBoostingClassifier(max_depth=3, learning_rate=0.05, max_iter=150)
    return ensemble.HistGradientBoostingRegressor(max_depth=5, learning_rate=0.07, max_iter=250)


def inputs_for(learner: str, X: pd.DataFrame, train: pd.Series) -> pd.DataFrame:
    if learner in ("treerules", "boosting"):
        return X
    X = X.set_axis([f"x{position}" for position in range(X.shape[1])], axis=1)
    if learner != "Cubist":
        numbers = pd.get_dummies(X, dtype=float)
        return numbers.fillna(numbers[train].median()).fillna(0).set_axis(range(numbers.shape[1]), axis=1)
    for name in X.select_dtypes("category"):  # Cubist reads plain words, and only those that it was trained on
        words = ("v" + X[name].cat.codes.astype(str)).astype(object)
        X[name] = words.where(words.isin(words[train]), words[train].mode()[0])
    return X


def size_of(learner: str, model) -> float:
    """Conditions, and the terms of formulas. For FIGS it is the splits, although a path repeats them."""
    if learner == "treerules":
        return model.ruleset_.n_conditions + (0 if is_classifier(model) else model.ruleset_.n_terms)
    if learner == "Cubist":
        rules = model.model_.partition("\nrules=")[2]
        return rules.count("coeff=") + sum(int(count) for count in re.findall(r'conds="(\d+)"', rules))
    if learner == "CART":
        nodes = model.best_estimator_.tree_
        return (nodes.compute_node_depths() - 1)[nodes.children_left < 0].sum()
    if learner == "boosting":
        return np.nan
    return model.complexity_ if learner == "FIGS" else model.n_features_in_ + 1


def caught(truth: pd.Series, risks: np.ndarray) -> float:
    """The percentage of the rare class in the riskiest tenth, with ties in proportion."""
    false, true, _ = roc_curve(truth, risks)
    return 100 * np.interp(0.1, true * truth.mean() + false * (1 - truth.mean()), true)


def cross_validated(table: pd.DataFrame, learner: str, classes: bool) -> pd.Series:
    y = (table.target == table.target.value_counts().idxmin()).astype(int) if classes else table.target
    model, folds = model_of(learner, classes), []
    if learner == "boosting":
        model.set_params(early_stopping=False)
    for fold in sorted(set(table.fold)):
        train = table.fold != fold
        X = inputs_for(learner, table.drop(columns=["target", "fold"]), train)
        rows = X[train], y[train]
        if learner == "treerules" and not folds:
            model.fit(*rows)  # loads the kernels
        start = time.process_time()
        model.fit(*rows)
        seconds = time.process_time() - start
        figures = {"Size": size_of(learner, model), "Fit, ms": 1000 * seconds}
        if classes:
            risks = model.predict_proba(X[~train])[:, 1]
            folds.append({"AUC": roc_auc_score(y[~train], risks), "Caught %": caught(y[~train], risks), **figures})
        else:
            folds.append({"R²": r2_score(y[~train], model.predict(X[~train])), **figures})
    return pd.DataFrame(folds).mean()


def print_row(*cells: object) -> None:
    def shown(cell: object) -> str:
        if not isinstance(cell, float):
            return str(cell)
        return "" if np.isnan(cell) else f"{cell:.{3 if abs(cell) < 1 else 1}f}"

    print(f"| {' | '.join(map(shown, cells))} |", flush=True)


def print_head(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")


def compare(folder: Path, learners: list[str]) -> None:
    results = {}
    for path in sorted(folder.glob("*.parquet")):
        table = pd.read_parquet(path)
        classes = table.target.nunique() == 2
        for learner in (own for own in learners if not (classes and own == "Cubist")):
            figures = results[learner, path.stem] = cross_validated(table, learner, classes)
            if len(results) == 1:
                print_head("Table", "Learner", *figures.index)
            print_row(path.stem, learner, *figures)
    for learner, own in pd.DataFrame(results).T.groupby(level=0, sort=False):
        means, geometric = own.mean(), ["Size", "Fit, ms"]
        means[geometric] = np.expm1(np.log1p(own[geometric]).mean())
        print_row("**Mean**", learner, *means)


def planted(n_rows: int, classes: bool) -> tuple[pd.DataFrame, pd.Series]:
    X, random = make_rows(n_rows), np.random.default_rng(1)
    signal = 0.8 * X.n0.fillna(0) + np.log1p(X.n3) - 0.5 * X.n4.abs() + (X.c3 == "level1") * (1 + (X.n6 > 0.5))
    noisy = signal + random.logistic(size=n_rows)
    return X, noisy > 4 if classes else 1000 * noisy


def microseconds_to_decide(rules: treerules.RuleSet, X: pd.DataFrame) -> float:
    records = X.astype(object).where(X.notna(), None).to_dict("records")
    times = timeit.repeat(lambda: list(map(rules.decide, records)), timer=time.process_time, number=5, repeat=9)
    return 1e6 * min(times) / 5 / len(records)


def scaling() -> None:
    titles = "Fit 100,000 rows, s", "1,000,000, s", "Most memory, MB", "Table, MB", "Size", "decide, µs"
    print_head("Learner", *titles, "A list as long, µs")
    for title, classes in (("scorecard", True), ("number", False)):
        model, seconds = model_of("treerules", classes), []
        for n_rows in (10_000, 100_000, 1_000_000):  # the first loads the kernels
            X, y = planted(n_rows, classes)
            start = time.process_time()
            rules = model.fit(X, y).ruleset_
            seconds.append(time.process_time() - start)
        tracemalloc.start()
        model.fit(X, y)
        sizes = tracemalloc.get_traced_memory()[1] / 1e6, float(X.memory_usage().sum() + y.nbytes) / 1e6
        tracemalloc.stop()
        size = size_of("treerules", model)
        first_match = treerules.parse(rule_text(make_rules(max(3, round(size / 4)))))
        deciding = (microseconds_to_decide(own, X[:1000]) for own in (rules, first_match))
        print_row(title, *seconds[1:], *sizes, size, *deciding)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=LEARNERS)
    parser.add_argument("--scaling", action="store_true")
    arguments = parser.parse_args()
    if not arguments.folder and not arguments.scaling:
        parser.error("give a folder, or --scaling")
    warnings.simplefilter("ignore")
    if arguments.folder:
        compare(arguments.folder, arguments.learners)
    if arguments.scaling:
        scaling()


if __name__ == "__main__":
    main()
