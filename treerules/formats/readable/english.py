"""Rules in plain English. The results are plain text: escape them for a page."""

from datetime import date
from typing import assert_never

from treerules.formats.lowering import without_not
from treerules.language.display import printable
from treerules.language.formatter import format_expression, format_outcome, format_value
from treerules.model.conditions import And, Between, Compare, Condition, InSet, IsMissing, Or, Test
from treerules.model.phrases import plural, series
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, InputType, Value

HOW_TO_READ = (
    "Go through the rules in order: the first one that applies decides. "
    'A test on a missing value never holds, even one that says "is not", unless it asks whether the value is missing.'
)
ABOUT_LETS = "A derived number is missing if one of its parts is missing or a divisor is zero."

_COMPARISONS = {"<": "less than", "<=": "at most", ">": "more than", ">=": "at least", "=": "", "!=": "not"}
_TIME_COMPARISONS = {**_COMPARISONS, "<": "before", "<=": "no later than", ">": "after", ">=": "no earlier than"}
_ORDER_COMPARISONS = {**_COMPARISONS, "<": "below", ">": "above"}
_KINDS = {
    InputType.NUMBER: "a number",
    InputType.CATEGORY: "a category",
    InputType.BOOLEAN: "true or false",
    InputType.DATE: "a date",
    InputType.DATETIME: "a date and time",
}


def write(model: RuleModel) -> str:
    sections = [[title(model)], [HOW_TO_READ]]
    if model.used_inputs:
        sections.append(["Inputs:", *(f"- {printable(i.name)} is {describe_input(i)}." for i in model.used_inputs)])
    if model.used_lets:
        sections.append([ABOUT_LETS])
        sections[-1] += [f"- {printable(let.name)} is {format_expression(let.expression)}." for let in model.used_lets]
    subject = outcome_name(model)
    for position, rule in enumerate(model.deciders):
        lines = [f"{position + 1}. {printable(rule.name)}: {describe_rule(rule, subject)}"]
        if rule.reason:
            lines.append(f"   Reason: {printable(rule.reason)}")
        if record := describe_accuracy(model, position):
            lines.append(f"   Right for {record}.")
        sections.append(lines)
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"


def title(model: RuleModel) -> str:
    return printable(model.name) if model.name else "Rules"


def outcome_name(model: RuleModel) -> str:
    return model.schema.target.name if model.schema.target else "outcome"


def describe_rule(rule: Rule | Default, target: str | None = None) -> str:
    """One sentence: `If age is less than 18, then status is "refer".`"""
    result = (
        f"{'the outcome' if target in (None, 'outcome') else printable(str(target))} is {format_outcome(rule.outcome)}"
    )
    if isinstance(rule, Default):
        return f"Otherwise, {result}."
    return f"If {describe_condition(rule.condition)}, then {result}."


def describe_condition(condition: Condition, subject: bool = True) -> str:
    """`age is less than 18 and home is not "rent"`. Without `subject`, tests start after their "is"."""
    condition = without_not(condition)
    if isinstance(condition, And | Or):
        parts = [
            f"({describe_condition(part, subject)})"
            if isinstance(part, And | Or)
            else describe_condition(part, subject)
            for part in condition.parts
        ]
        return (" and " if isinstance(condition, And) else " or ").join(parts)
    return f"{printable(condition.name)} is {_predicate(condition)}" if subject else _predicate(condition)


def describe_input(item: Input) -> str:
    if item.type is InputType.ORDERED:
        words = f"one of {_listed(item.categories)}, from lowest to highest"
    else:
        words = f"one of {_listed(item.categories)}" if item.categories and not item.open else _KINDS[item.type]
    if item.missing_markers:
        words += f"; {series(map(format_value, item.missing_markers), 'or')} means missing"
    return f"{words}; it is required" if item.required else words


def describe_accuracy(model: RuleModel, position: int) -> str:
    """`41 of 44 rows`: how often a decider was right. Empty unless it has fresh counts."""
    rule = model.deciders[position]
    if rule.counts is None or model.measured != model.fingerprint or not rule.counts.total:
        return ""
    right, total = dict(rule.counts.rows).get(rule.outcome, 0), rule.counts.total
    return f"{right:,} of {plural(total, 'row')}"


def _predicate(test: Test) -> str:
    match test:
        case IsMissing(_, negated):
            return "not missing" if negated else "missing"
        case Between(_, low, high):
            return f"from {format_value(low)} to {format_value(high)} inclusive"
        case InSet(_, (value,), negated):
            return _predicate(Compare(test.name, "!=" if negated else "=", value))
        case InSet(_, values, negated):
            return f"{'none' if negated else 'one'} of {_listed(values)}"
        case Compare(_, op, value):
            words = _TIME_COMPARISONS if isinstance(value, date) else _COMPARISONS
            words = _ORDER_COMPARISONS if isinstance(value, str) else words
            return f"{words[op]} {format_value(value)}".lstrip()
    assert_never(test)


def _listed(values: tuple[Value, ...]) -> str:
    return ", ".join(map(format_value, values))
