"""Rules in plain English. The results are plain text: escape them for a page."""

from dataclasses import replace
from datetime import date, time
from typing import assert_never

from treerules.formats.lowering import negated_match, without_not
from treerules.language.display import for_reading, printable
from treerules.language.formatter import format_condition, format_expression
from treerules.language.literals import format_outcome, format_value
from treerules.model.conditions import (
    And,
    Between,
    Compare,
    CompareNames,
    Condition,
    InSet,
    IsMissing,
    LiteralTest,
    Not,
    Or,
    Test,
    TextMatch,
    ValueTest,
)
from treerules.model.expressions import Add, Computed, Derived, Expression, Given, Let
from treerules.model.phrases import plural, series
from treerules.model.reference import COMPARISONS
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, InputType, NamedConstant, Value

HOW_TO_READ = (
    "Go through the rules in order: the first one that applies decides. "
    'A test on a missing value never holds, even one that says "is not", unless it asks whether the value is missing.'
)
ABOUT_LETS = "A derived number is missing if one of its parts is missing or a divisor is zero."
ABOUT_SCORES = "A score is its start plus the points of every line that applies. A missing amount adds nothing."
SCORE_START = "a score that starts at "

_COMPARISONS = {"<": "less than", "<=": "at most", ">": "more than", ">=": "at least", "=": "", "!=": "not"}
_TIME_COMPARISONS = {**_COMPARISONS, "<": "before", "<=": "no later than", ">": "after", ">=": "no earlier than"}
_ORDER_COMPARISONS = {**_COMPARISONS, "<": "below", ">": "above"}
_NAME_COMPARISONS = {**_COMPARISONS, "=": "the same as", "!=": "different from"}
KINDS = {
    InputType.NUMBER: "a number",
    InputType.CATEGORY: "a category",
    InputType.BOOLEAN: "true or false",
    InputType.DATE: "a date",
    InputType.DATETIME: "a date and time",
    InputType.TEXT: "text",
    InputType.TIME: "a time of day",
}
_NOT_MATCHING = {"contains": "does not contain", "starts with": "does not start with", "ends with": "does not end with"}


def write(model: RuleModel) -> str:
    sections = [[title(model), *about(model)], [HOW_TO_READ]]
    if model.used_inputs:
        sections.append(["Inputs:", *(f"- {printable(i.name)} is {describe_input(i)}." for i in model.used_inputs)])
    if model.used_lets:
        sections.append([" ".join(about_derived(model))])
        for let in model.used_lets:
            sections[-1].append(f"- {printable(let.name)} is {describe_derived(let)}.")
            sections[-1] += (f"  - {describe_add(add)}" for add in (() if isinstance(let, Let) else let.adds))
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


def about(model: RuleModel) -> list[str]:
    """Lines for below the title."""
    lines = [] if model.version is None else [f"Version {_value(model.version)}"]
    if model.schema.target and model.means:
        outcomes = dict.fromkeys((*model.schema.target.outcomes, *model.means))
        pairs = (
            format_outcome(own) + (f" means {format_outcome(model.means[own])}" if own in model.means else "")
            for own in outcomes
        )
        lines.append(f"Outcomes and the labels that they stand for: {for_reading(', '.join(pairs))}")
    return lines


def about_derived(model: RuleModel) -> list[str]:
    return [ABOUT_LETS] * (len(model.used_lets) > len(model.used_scores)) + [ABOUT_SCORES] * bool(model.used_scores)


def outcome_name(model: RuleModel) -> str:
    return model.schema.target.name if model.schema.target else "outcome"


def describe_rule(rule: Rule | Default, target: str | None = None) -> str:
    """One sentence: `If age is less than 18, then status is "refer".`"""
    results = [("the outcome" if target in (None, "outcome") else str(target), rule.outcome), *rule.outputs]
    result = series((f"{printable(name)} is {describe_given(given)}" for name, given in results), "and")
    if isinstance(rule, Default):
        return f"Otherwise, {result}."
    return f"If {describe_condition(rule.condition)}, then {result}."


def describe_given(given: Given) -> str:
    return describe_expression(given.expression) if isinstance(given, Computed) else for_reading(format_outcome(given))


def describe_expression(expression: Expression) -> str:
    return for_reading(format_expression(expression))


def describe_derived(let: Derived) -> str:
    return describe_expression(let.expression) if isinstance(let, Let) else SCORE_START + _value(let.start)


def describe_constant(constant: NamedConstant) -> str:
    return f"the list {_listed(constant.value)}" if isinstance(constant.value, tuple) else _value(constant.value)


def describe_add(add: Add) -> str:
    condition = f" if {describe_condition(add.condition)}" if add.condition else ""
    reason = f" Reason: {printable(add.reason)}" if add.reason else ""
    return f"Add {describe_expression(add.amount)}{condition}.{reason}"


def condition_text(condition: Condition) -> str:
    """In the rule language, with values in place of named constants, so that it can be read on its own."""
    return format_condition(_without_constants(condition))


def _without_constants(condition: Condition) -> Condition:
    if isinstance(condition, And | Or):
        return replace(condition, parts=tuple(map(_without_constants, condition.parts)))
    if isinstance(condition, Not):
        return Not(_without_constants(condition.part))
    if isinstance(condition, Test):
        return replace(condition, constants=()) if isinstance(condition, LiteralTest) else condition
    assert_never(condition)


def describe_condition(condition: Condition, subject: bool = True) -> str:
    """`age is less than 18 and home is not "rent"`. Without `subject`, tests start after their "is"."""
    condition = without_not(condition)
    if isinstance(condition, And | Or):
        parts = [
            f"({describe_condition(part, subject)})"
            if isinstance(part, And | Or)
            else "equal to " * (not subject and _is_equality(part)) + describe_condition(part, subject)
            for part in condition.parts
        ]
        return (" and " if isinstance(condition, And) else " or ").join(parts)
    if isinstance(condition, TextMatch | Not):
        test = negated_match(condition) if isinstance(condition, Not) else condition
        words = f"{test.op if test is condition else _NOT_MATCHING[test.op]} {_value(test.value)}"
        return f"{printable(test.name) if subject else 'text that'} {words}"
    return f"{printable(condition.name)} is {_predicate(condition)}" if subject else _predicate(condition)


def _is_equality(test: Condition) -> bool:
    if isinstance(test, InSet):
        return len(test.values) == 1 and not test.negated
    return isinstance(test, Compare) and test.op == "="


def describe_input(item: Input) -> str:
    if item.type is InputType.ORDERED:
        words = f"one of {_listed(item.categories)}, from lowest to highest"
    else:
        words = f"one of {_listed(item.categories)}" if item.categories and not item.open else KINDS[item.type]
    if item.missing_markers:
        words += f"; {series(map(_value, item.missing_markers), 'or')} means missing"
    if item.valid:
        words += "; valid from {} to {}".format(*map(_value, item.valid))
    if item.written is not None:
        words += f"; files write it as {_value(item.written)}"
    return words + "; it is required" * item.required + "; it is fixed" * item.fixed


def describe_accuracy(model: RuleModel, position: int) -> str:
    """`41 of 44 rows`: how often a decider was right. Empty unless it has fresh counts."""
    rule = model.deciders[position]
    if rule.counts is None or model.measured != model.fingerprint or not rule.counts.total:
        return ""
    if isinstance(rule.outcome, Computed):
        return ""
    right, total = dict(rule.counts.rows).get(model.label_of(rule.outcome), 0), rule.counts.total
    return f"{right:,} of {plural(total, 'row')}"


def _predicate(test: ValueTest | CompareNames) -> str:
    match test:
        case CompareNames(_, op, other):
            return f"{_NAME_COMPARISONS[op]} {printable(other)}"
        case IsMissing(_, negated):
            return "not missing" if negated else "missing"
        case Between(name, low, high) if not isinstance(low, str) and COMPARISONS[">"](low, high):
            return f"{_predicate(Compare(name, '>=', low))} and {_predicate(Compare(name, '<=', high))}"
        case Between(_, low, high):
            return f"from {_value(low)} to {_value(high)} inclusive"
        case InSet(_, (value,), negated):
            return _predicate(Compare(test.name, "!=" if negated else "=", value))
        case InSet(_, values, negated):
            return f"{'none' if negated else 'one'} of {_listed(values)}"
        case Compare(_, op, value):
            words = _TIME_COMPARISONS if isinstance(value, date | time) else _COMPARISONS
            words = _ORDER_COMPARISONS if isinstance(value, str) else words
            return f"{words[op]} {_value(value)}".lstrip()
    assert_never(test)


def _listed(values: tuple[Value, ...]) -> str:
    return ", ".join(map(_value, values))


def _value(value: Value | int) -> str:
    return for_reading(format_value(value))
