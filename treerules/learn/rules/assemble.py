"""From a finished list on bins to a ruleset with names and counts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from treerules.data.columns import LabelledTable
from treerules.learn.core.problem import Problem
from treerules.learn.core.rule_list import RuleList
from treerules.learn.evidence import counts_by_decider
from treerules.learn.rules.unbinning import Unbinner
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, InputType, Outcome, Schema

_MOST_IDLE_VALUES = 60
_SIGN_WORDS = {
    **{"<=": "at most", "≤": "at most", "<": "under", ">=": "at least", "≥": "at least", ">": "over"},
    **{"+": "plus", "-": "minus"},
}
_SIGN = re.compile(r"[<>]=?|[≤≥+]|^-|-$")  # a dash inside a label is no sign


def schema_of(table: LabelledTable) -> Schema:
    """Every column is declared, used or not: an edit may need it, and arrays are matched by position."""
    inputs = (column.input for column in table.columns)
    return Schema(tuple(item if item.aware is None else replace(item, aware=None) for item in inputs), table.target)


def without_idle_lists(model: RuleModel) -> RuleModel:
    """Thousands of job titles that no rule reads would bury the rules, so such an input takes any text."""
    used = {item.name for item in model.used_inputs}

    def declared(item: Input) -> Input:
        long = item.type is InputType.CATEGORY and len(item.categories) > _MOST_IDLE_VALUES
        idle = long and item.name not in used and isinstance(item.categories[0], str)
        return replace(item, categories=(), open=True) if idle else item

    inputs = tuple(map(declared, model.schema.inputs))
    return model if inputs == model.schema.inputs else replace(model, schema=replace(model.schema, inputs=inputs))


def rule_names(outcomes: Sequence[Outcome]) -> list[str]:
    """`bad_1`, `bad_2`, `good_1`: numbered within each outcome."""
    stems = _stems(list(dict.fromkeys(outcomes)))
    seen: Counter[str] = Counter()
    names = []
    for outcome in outcomes:
        seen[stems[outcome]] += 1
        names.append(f"{stems[outcome]}_{seen[stems[outcome]]}")
    return names


def assemble(listed: RuleList, problem: Problem, table: LabelledTable) -> RuleModel:
    classes, binned, unbinner = table.classes, listed.rules(), Unbinner(problem.grid, problem.bins)
    counts = counts_by_decider(listed.positions[listed.deciders], len(binned) + 1, table)
    outcomes = [classes[label] for label in binned.labels.tolist()]
    rules = tuple(
        Rule(name, unbinner.conjunction(binned[position]), outcomes[position], counts=counts[position])
        for position, name in enumerate(rule_names(outcomes))
    )
    return RuleModel(schema_of(table), rules, Default(classes[listed.default], counts=counts[-1])).with_seen(None)


def _stems(outcomes: Sequence[Outcome]) -> dict[Outcome, str]:
    """A different one for each outcome."""
    stems: dict[Outcome, str] = {}
    for outcome in sorted(outcomes, key=str):
        stem = wanted = _stem(outcome)
        for number in count(2):
            if stem not in stems.values():
                break
            stem = f"{wanted}_v{number}"
        stems[outcome] = stem
    return stems


def _stem(outcome: Outcome) -> str:
    text = _SIGN.sub(lambda sign: f" {_SIGN_WORDS[sign[0]]} ", str(outcome).lower())
    word = re.sub(r"\W+", "_", text).strip("_")[:30]
    return word if word.isidentifier() else f"class_{word}" if f"_{word}".isidentifier() and word else "class"
