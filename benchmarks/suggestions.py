"""Spoil learned rulesets, and see how much of the lost accuracy the suggestions win back.

    python -m benchmarks.suggestions FOLDER [--tables NAME...] [--spoilings N] [--draws N]

FOLDER holds Parquet tables with the columns `target` and `fold`. Rules are learned, and edits suggested, without the
rows of folds 0 to 2 (of fold 0, if there are fewer than five); accuracy is measured on those rows. For false alarms,
labels are drawn afresh from each rule's class shares, so that the rules are the best there can be.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import treerules
from treerules import RuleClassifier, RuleSet
from treerules.model.conditions import Compare, all_of, conjuncts

KINDS = ("moved threshold", "dropped condition", "dropped rule")
LEAST_LOSS = 0.005  # of the accuracy on the training rows; a smaller change spoils nothing


def spoilings(rules: RuleSet, X: pd.DataFrame, kind: str, random: np.random.Generator) -> Iterator[RuleSet]:
    """Every way to spoil the rules, in random order. A threshold moves by 10% to 30% of the rows."""
    model = rules.model
    places = [(at, part) for at, rule in enumerate(model.rules) for part in range(len(conjuncts(rule.condition)))]
    for at, part in random.permutation(np.array(places, int).reshape(-1, 2)).tolist():
        parts = list(conjuncts(model.rules[at].condition))
        test = parts[part]
        if kind == "dropped rule" and part == 0:
            parts = []
        elif kind == "dropped condition" and len(parts) > 1:
            del parts[part]
        elif (
            kind == "moved threshold" and isinstance(test, Compare) and test.op[0] in "<>" and type(test.value) is float
        ):
            values = X[test.name].dropna().astype(float)
            share = (values <= test.value).mean() + random.choice([-1, 1]) * random.uniform(0.1, 0.3)
            parts[part] = replace(test, value=float(values.quantile(np.clip(share, 0, 1), "nearest")))
        else:
            continue
        changed = [replace(model.rules[at], condition=all_of(parts))] if parts else []
        yield RuleSet(replace(model, rules=(*model.rules[:at], *changed, *model.rules[at + 1 :])))


def accuracy(rules: RuleSet, X: pd.DataFrame, y: pd.Series) -> float:
    return float((rules.predict(X) == y.to_numpy()).mean())


def repairs(rules: RuleSet, training: tuple, held_out: tuple, per_kind: int) -> Iterator[dict]:
    random, trained, original = np.random.default_rng(0), accuracy(rules, *training), accuracy(rules, *held_out)
    for kind in KINDS:
        harmful = (
            own
            for own in spoilings(rules, training[0], kind, random)
            if trained - accuracy(own, *training) >= LEAST_LOSS
        )
        for _, spoiled in zip(range(per_kind), harmful, strict=False):
            before, found = accuracy(spoiled, *held_out), spoiled.suggest(*training, top=3)
            listed, edited = [accuracy(own.ruleset, *held_out) for own in found] or [before], spoiled
            for turn in range(3):
                found = edited.suggest(*training, top=3) if turn else found
                if not found:
                    break
                edited = found[0].ruleset
            after = {"first": listed[0], "best of three": max(listed), "three in turn": accuracy(edited, *held_out)}
            # Doing better than the unspoiled rules counts as 100%, so that it hides no failure elsewhere.
            won = {name: min(value, max(original, before)) - before for name, value in after.items()}
            yield {"kind": kind, "lost": max(original - before, 0), **won}


def false_alarms(rules: RuleSet, X: pd.DataFrame, draws: int, tossed: bool = False) -> int:
    """How many sets of labels, for which the rules are right, get a suggestion. `tossed` labels are pure chance."""
    shares, labels = rules.predict_proba(X), np.array(rules.labels, object)
    rows, own = np.arange(len(X)), np.array([rules.labels.index(outcome) for outcome in rules.predict(X)])
    shares[rows, own] = shares.max(axis=1)
    shares = np.ones_like(shares) if tossed else shares
    edges, alarms = shares.cumsum(axis=1) / shares.sum(axis=1, keepdims=True), 0
    for seed in range(draws):
        drawn = (np.random.default_rng(seed).random(len(X))[:, None] > edges[:, :-1]).sum(axis=1)
        alarms += bool(rules.suggest(X, labels[drawn], top=1))
    return alarms


def seconds_for_a_large_policy() -> float:
    """50 rules of three conditions, one of them spoiled, on 100,000 rows of 20 columns. The best of three runs."""
    random = np.random.default_rng(0)
    X = pd.DataFrame({f"x{at}": random.random(100_000) for at in range(15)})
    X = X.assign(**{f"c{at}": pd.Categorical(random.choice(list("abcdefgh"), len(X))) for at in range(5)})
    lines = [
        f"if x{one} > {random.uniform(0.7, 0.9):.2f} and x{other} <= {random.uniform(0.2, 0.5):.2f} "
        f'and c{at % 5} in {{"{"abcd"[at % 4]}", "{"efg"[at % 3]}"}} then "{"good" if at % 4 == 3 else "bad"}"'
        for at, (one, other) in enumerate(random.choice(15, 2, replace=False) for _ in range(50))
    ]
    bad = treerules.parse("\n".join([*lines, 'default "good"'])).predict(X) == "bad"
    y = np.where(bad != (random.random(len(X)) < 0.1), "bad", "good")
    rules, times = treerules.parse("\n".join([lines[0].replace("> 0.", "> 0.1"), *lines[1:], 'default "good"'])), []
    for _ in range(3):
        start = time.perf_counter()
        assert rules.suggest(X, y)
        times.append(time.perf_counter() - start)
    return min(times)


def print_row(name: str, results: pd.DataFrame, alarms: str = "") -> None:
    lost = results["lost"].sum()
    shares = (f"{results[own].sum() / lost:.1%}" if lost else "" for own in ("first", "best of three", "three in turn"))
    print(
        f"| {name} | {len(results)} | {100 * results['lost'].mean():.2f} | {' | '.join(shares)} | {alarms} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", help="names of the tables to use; all by default")
    parser.add_argument("--spoilings", type=int, default=2, help="of each kind, for each table")
    parser.add_argument("--draws", type=int, default=5, help="of labels for which the rules are right")
    arguments, rows, alarms, tossed, tables = parser.parse_args(), [], 0, 0, 0
    warnings.simplefilter("ignore", treerules.TreeRulesWarning)
    print(
        "| Table | Spoiled | Points lost | First | Best of three | Three in turn | False alarms |\n" + "|---" * 7 + "|"
    )
    for path in sorted(arguments.folder.glob("*.parquet")):
        if arguments.tables and path.stem not in arguments.tables:
            continue
        table = pd.read_parquet(path)
        X, y = table.drop(columns=["target", "fold"]), table.target.astype(str)
        held = table.fold.between(0, 2 if table.fold.max() >= 4 else 0)
        rules = RuleClassifier().fit(X[~held], y[~held]).ruleset_
        own = list(repairs(rules, (X[~held], y[~held]), (X[held], y[held]), arguments.spoilings))
        found = false_alarms(rules, X[~held], arguments.draws)
        tossed += false_alarms(rules, X[~held], arguments.draws, tossed=True)
        rows, alarms, tables = rows + own, alarms + found, tables + 1
        if own:
            print_row(path.stem, pd.DataFrame(own), f"{found} of {arguments.draws}")
    results = pd.DataFrame(rows)
    for kind, own in results.groupby("kind", sort=False):
        print_row(f"**{kind}**", own)
    print_row("**under 2 points lost**", results[results["lost"] < 0.02])
    print_row("**All**", results, f"{alarms} of {tables * arguments.draws}")
    print(f"\nFalse alarms on labels that are pure chance: {tossed} of {tables * arguments.draws}")
    print(f"50 rules on 100,000 rows: {seconds_for_a_large_policy():.2f} s")


if __name__ == "__main__":
    main()
