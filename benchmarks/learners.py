"""Cross-validate both rule learners beside C5.0 and CART, and print a Markdown table.

    python -m benchmarks.learners FOLDER [--rscript PATH]

FOLDER holds Parquet tables with the columns `target` and `fold`. Each fold from 0 up is tested in turn; rows of
fold -1 only train. C5.0 needs R with the package C50.
"""

import argparse
import io
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import recall_score
from sklearn.tree import DecisionTreeClassifier

from treerules import RuleClassifier
from treerules.model.conditions import InSet, iter_tests

# Reads the table from standard input; prints a line per test row: its prediction, and its model's size and time.
C50 = r"""
suppressMessages(library(C50))
table <- read.csv(file("stdin"), na.strings = "", stringsAsFactors = TRUE)
inputs <- Filter(function(column) !is.factor(column) || nlevels(column) > 1, table[grep("^x", names(table))])
for (fold in 0:max(table$fold)) {
  test <- table$fold == fold
  seconds <- system.time(model <- C5.0(inputs[!test, ], table$target[!test], rules = TRUE))[["elapsed"]]
  conditions <- lengths(regmatches(model$rules, gregexpr(" att=", model$rules)))
  writeLines(paste(which(test) - 1, predict(model, inputs[test, ]), conditions, seconds, sep = ","))
}
"""


def anonymous(table: pd.DataFrame) -> pd.DataFrame:
    """Names and categories that R reads without quoting."""
    columns = {}
    for position, (name, column) in enumerate(table.items()):
        if column.dtype == "category":
            column = column.cat.rename_categories([f"v{code}" for code in range(len(column.cat.categories))])
        columns[name if name in ("target", "fold") else f"x{position}"] = column
    return pd.DataFrame(columns).reset_index(drop=True)


def run_c50(table: pd.DataFrame, rscript: str) -> pd.DataFrame:
    script = f"eval(parse(text = {C50!r}))"
    printed = subprocess.check_output([rscript, "-e", script], input=table.to_csv(index=False), text=True)
    return pd.read_csv(io.StringIO(printed), names=["predicted", "conditions", "seconds"], index_col=0)


def run_python(table: pd.DataFrame, learner: str) -> pd.DataFrame:
    X, parts = table.drop(columns=["target", "fold"]), []
    X = pd.get_dummies(X, dtype=float) if learner == "CART" else X
    model = DecisionTreeClassifier(random_state=0) if learner == "CART" else RuleClassifier(learner)
    model.fit(X[:200], table.target[:200])  # loads the kernels
    for fold in range(table.fold.max() + 1):
        test = table.fold == fold
        train = X[~test], table.target[~test]
        start = time.perf_counter()
        model.fit(*train)
        figures = {"seconds": time.perf_counter() - start, "predicted": model.predict(X[test])}
        if learner == "CART":
            figures["conditions"] = (model.tree_.compute_node_depths() - 1)[model.tree_.children_left < 0].sum()
        else:
            tests = [test for rule in model.ruleset_.rules for test in iter_tests(rule.condition)]
            figures["conditions"] = model.ruleset_.n_conditions
            figures["listed"] = sum(len(test.values) if isinstance(test, InSet) else 1 for test in tests)
        parts.append(pd.DataFrame(figures, index=table.index[test]))
    return pd.concat(parts)


def figures_of(results: pd.DataFrame, table: pd.DataFrame) -> dict[str, float]:
    truth = table.target[results.index].astype(str)
    per_fold = results.drop(columns="predicted").groupby(table.fold).first().mean()
    return {
        "accuracy": 100 * (results.predicted == truth).mean(),
        "balanced": 100 * recall_score(truth, results.predicted, labels=truth.unique(), average="macro"),
        "conditions": per_fold.conditions,
        "values per condition": per_fold.get("listed", np.nan) / per_fold.conditions if per_fold.conditions else np.nan,
        "ms": 1000 * per_fold.seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--learners", nargs="+", default=["compact", "c45", "C5.0", "CART"])
    arguments, rows = parser.parse_args(), []
    print(
        "| Table | Learner | Accuracy % | Balanced % | Conditions | Values per condition | Fit, ms |\n"
        + "|---" * 7
        + "|"
    )
    for path in sorted(arguments.folder.glob("*.parquet")):
        table = anonymous(pd.read_parquet(path))
        for learner in arguments.learners:
            results = run_c50(table, arguments.rscript) if learner == "C5.0" else run_python(table, learner)
            rows.append({"learner": learner, **figures_of(results, table)})
            print_row(path.stem, **rows[-1])
    for learner, own in pd.DataFrame(rows).set_index("learner").groupby(level=0, sort=False):
        means = own.mean()
        means["conditions"], means["ms"] = np.expm1(np.log1p(own[["conditions", "ms"]]).mean())
        print_row("**Mean**", learner, **means)


def print_row(name: str, learner: str, **figures: float) -> None:
    cells = ("" if np.isnan(value) else f"{value:.2f}" for value in figures.values())
    print(f"| {' | '.join([name, learner, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
