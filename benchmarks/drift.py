"""False alarms and power of `drift`, on rulesets learned from real tables.

    python benchmarks/drift.py FOLDER... [--splits 5] [--method compact|c45|points|regressor]

Each Parquet file is a table with the class in `target`. Rules are learned from a random half, of at most 2,000
rows, and `drift` runs on up to 5,000 of the others: as they are, and with a fault planted in a random used input.
"""

import argparse
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from treerules import RuleClassifier, RuleRegressor, RuleSet
from treerules.analysis.drift.watch import drift
from treerules.model.rules import RuleModel
from treerules.model.schema import InputType


def planted(model: RuleModel, X: pd.DataFrame, rng: np.random.Generator) -> list[tuple[str, str, pd.DataFrame]]:
    """Each fault's name, the input that has it, and the spoiled table."""
    faults = []
    if names := [item.name for item in model.used_inputs]:
        name = rng.choice(names)
        faults.append(("80% blank", name, X.assign(**{name: X[name].astype(object).mask(rng.random(len(X)) < 0.8)})))
    if names := [item.name for item in model.used_inputs if item.type is InputType.NUMBER]:
        name = rng.choice(names)
        faults.append(("unit times 100", name, X.assign(**{name: X[name] * 100.0})))
    if names := [item.name for item in model.used_inputs if item.categories and isinstance(item.categories[0], str)]:
        column = X[name := rng.choice(names)].astype(object)
        faults.append(("renamed category", name, X.assign(**{name: column.mask(column == column.mode()[0], "new!")})))
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--method", default="compact")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    totals: dict[tuple[str, str], Counter[str]] = {}
    for path in sorted(path for folder in options.folders for path in folder.glob("*.parquet")):
        table = pd.read_parquet(path).drop(columns="fold", errors="ignore")
        X_all, y = table.drop(columns="target"), table["target"]
        for split in range(0 if options.method == "points" and y.nunique() > 2 else options.splits):
            rng, size = np.random.default_rng(split), min(len(table) // 2, 2_000)
            rows = rng.permutation(len(table))
            old, new = X_all.iloc[rows[:size]], X_all.iloc[rows[size : size + 5_000]]
            learner = RuleRegressor() if options.method == "regressor" else RuleClassifier(method=options.method)
            model = learner.fit(old, y.iloc[rows[:size]]).ruleset_.model
            files = {"seen": model, "counts only": replace(model, seen=None)}  # the second is what 0.1.0 saved
            if model.used_scores or model.computes_outcome:  # these always have the line
                del files["counts only"]
            decisions = RuleSet(model).predict(new)
            for fault, name, X in [("none", "", new), *planted(model, new, rng)]:
                harmful = (RuleSet(model).predict(X) != decisions).mean() >= 0.1
                for file, own in files.items():
                    found = drift(own, X)
                    named = {behind for finding in found for behind in finding.inputs}
                    if found and not name:
                        print(f"False alarm: {path.stem}, split {split}, {file}: {found[0].message}", flush=True)
                    figures = {"runs": 1, "found": bool(found), "named": name in named, "alone": named == {name}}
                    figures |= {"changes a tenth": harmful, "of those found": harmful and bool(found)}
                    totals.setdefault((fault, file), Counter()).update({key: int(n) for key, n in figures.items()})
    print(pd.DataFrame(totals).T.to_string())


if __name__ == "__main__":
    main()
