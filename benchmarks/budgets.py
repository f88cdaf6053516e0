"""Check budgets on held-out rows, and print a Markdown table.

    python -m benchmarks.budgets FOLDER

FOLDER holds Parquet tables with the columns `target`, of two classes, and `fold`. Each fold is tested in turn.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from treerules import RuleClassifier

FLAG_RATE = 0.1
LIFT = 2.5  # the precision that is asked for, as a multiple of the rare class's share


def held_out(table: pd.DataFrame, rare: pd.Series, **settings: object) -> pd.DataFrame:
    """Per row: whether it is flagged, whether its rules claimed to meet the budget, and their conditions."""
    X, parts = table.drop(columns=["target", "fold"]), []
    for fold in range(table.fold.max() + 1):
        test = table.fold == fold
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            rules = RuleClassifier().set_params(**settings).fit(X[~test], rare[~test]).ruleset_
            flags = np.asarray(rules.predict(X[test]), bool)
        met = not any("cannot be met" in str(note.message) for note in notes)
        parts.append(pd.DataFrame({"flag": flags, "met": met, "size": rules.n_conditions}, table.index[test]))
    return pd.concat(parts).assign(rare=rare)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print(
        "| Table | Method | Flagged | Caught | Conditions | Precision asked | Folds that claim it | Their precision |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for path in sorted(folder.glob("*.parquet")):
        table = pd.read_parquet(path)
        rare = table.target == table.target.value_counts().idxmin()
        wanted = round(min(LIFT * rare.mean(), 0.8), 2)
        for method in ("compact", "points"):
            rate = held_out(table, rare, method=method, flag_rate=FLAG_RATE)
            precise = held_out(table, rare, method=method, min_precision=wanted)
            right = precise.rare[precise.flag & precise.met]
            precision = f"{right.mean():.1%} ± {100 * right.sem():.1f}" if len(right) else ""
            figures = f"{rate.flag.mean():.1%} | {rate.flag[rate.rare].mean():.1%} | {rate['size'].mean():.0f}"
            print(f"| {path.stem} | {method} | {figures} | {wanted:.0%} | {precise.met.mean():.0%} | {precision} |")


if __name__ == "__main__":
    main()
