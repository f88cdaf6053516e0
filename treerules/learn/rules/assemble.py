"""From a finished list on bins to a ruleset with names and counts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from treerules.analysis.evaluate.metrics import sum_by_pair
from treerules.data.columns import LabelledTable
from treerules.learn.core.problem import Problem
from treerules.learn.core.rule_list import RuleList
from treerules.learn.rules.unbinning import Unbinner
from treerules.model.counts import Counts
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Outcome, Schema


def schema_of(table: LabelledTable) -> Schema:
    """Every column is declared, used or not: an edit may need it, and arrays are matched by position."""
    inputs = (column.input for column in table.columns)
    return Schema(tuple(item if item.aware is None else replace(item, aware=None) for item in inputs), table.target)


def rule_names(outcomes: Sequence[Outcome]) -> list[str]:
    """`bad_1`, `bad_2`, `good_1`: numbered within each outcome."""
    stems = {outcome: _stem(outcome) for outcome in set(outcomes)}
    seen: Counter[str] = Counter()
    names = []
    for outcome in outcomes:
        seen[stems[outcome]] += 1
        names.append(f"{stems[outcome]}_{seen[stems[outcome]]}")
    return names


def assemble(listed: RuleList, problem: Problem, table: LabelledTable) -> RuleModel:
    classes, binned, unbinner = table.classes, listed.rules(), Unbinner(problem.grid, problem.bins)
    deciders, shape = listed.positions[listed.deciders], (len(binned) + 1, len(classes))
    rows = sum_by_pair(deciders, table.labels, shape).tolist()
    if table.weights is None:
        counts = [Counts.of(classes, own) for own in rows]
    else:
        weights = sum_by_pair(deciders, table.labels, shape, table.weights).tolist()
        counts = [Counts.of(classes, own, weighted) for own, weighted in zip(rows, weights, strict=True)]
    outcomes = [classes[label] for label in binned.labels.tolist()]
    rules = tuple(
        Rule(name, unbinner.conjunction(binned[position]), outcomes[position], counts=counts[position])
        for position, name in enumerate(rule_names(outcomes))
    )
    model = RuleModel(schema_of(table), rules, Default(classes[listed.default], counts=counts[-1]))
    return replace(model, measured=model.fingerprint)


def _stem(outcome: Outcome) -> str:
    word = re.sub(r"\W+", "_", str(outcome).lower()).strip("_")[:30]
    return word if word.isidentifier() else f"class_{word}" if f"_{word}".isidentifier() and word else "class"
