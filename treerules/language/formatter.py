"""From the model to canonical text."""

from collections.abc import Iterable
from typing import assert_never

from treerules.language.layout import INDENT, WIDTH, with_comments, wrap
from treerules.language.literals import braces, format_name, format_outcome, format_value
from treerules.model.conditions import And, Between, Compare, Condition, InSet, IsMissing, Not, Or
from treerules.model.counts import Counts
from treerules.model.expressions import Arithmetic, Constant, Expression, Let, Negate, Reference, precedence
from treerules.model.rules import Default, Example, Rule, RuleModel
from treerules.model.schema import Input, Target, Value
from treerules.model.source import Comments, Node

__all__ = [
    "format_condition",
    "format_counts",
    "format_example",
    "format_expression",
    "format_input",
    "format_let",
    "format_model",
    "format_name",
    "format_outcome",
    "format_rule",
    "format_target",
    "format_value",
]


def format_model(model: RuleModel, *, counts: bool = True) -> str:
    """The text of a whole file. With `counts=False` its statistics are left out."""
    schema = model.schema
    sections = [
        [*_opening(model), *([format_target(schema.target)] if schema.target else [])],
        [format_input(item) for item in schema.inputs if schema.declared],
        [format_let(let) for let in model.lets],
        *_rule_sections(model.rules, counts),
        [format_rule(model.default, counts=counts)],
        [format_example(example) for example in model.examples],
        _stamp(model, counts),
        list(model.comments.below),
    ]
    return "\n\n".join("\n".join(lines).strip("\n") for lines in sections if lines) + "\n"


def format_rule(rule: Rule | Default, *, counts: bool = True) -> str:
    """One rule, or the default, with its comments."""
    verdict = format_outcome(rule.outcome) + ("" if rule.reason is None else f" because {format_value(rule.reason)}")
    lines = _rule_lines(rule, verdict) if isinstance(rule, Rule) else [f"default {verdict}"]
    # Counts never move a line break, so measuring a formatted file leaves it formatted.
    statistics = f" {format_counts(rule.counts)}" if counts and rule.counts else ""
    return with_comments("\n".join(map(wrap, lines)) + statistics, rule.comments)


def format_counts(counts: Counts) -> str:
    totals = [("counts", counts.rows), ("weights", counts.weights)]
    return " ".join(
        f"{word} {braces(f'{format_outcome(label)}: {format_value(amount)}' for label, amount in amounts)}"
        for word, amounts in totals
        if amounts is not None
    )


def format_condition(condition: Condition) -> str:
    """The condition on one line."""
    match condition:
        case Compare(name, op, value):
            return f"{format_name(name)} {op} {format_value(value)}"
        case InSet(name, values, negated):
            return f"{format_name(name)} {'not in' if negated else 'in'} {_set(values)}"
        case Between(name, low, high):
            return f"{format_name(name)} between {format_value(low)} and {format_value(high)}"
        case IsMissing(name, negated):
            return f"{format_name(name)} {'is not' if negated else 'is'} missing"
        case Not(part):
            return f"not ({format_condition(part)})"
        case And() | Or():
            return " ".join(_clauses(condition))
        case _:
            assert_never(condition)


def format_expression(expression: Expression) -> str:
    match expression:
        case Constant(value):
            return format_value(value)
        case Reference(name):
            return format_name(name)
        case Arithmetic(op, left, right):
            # Floating-point arithmetic is not associative, so a right operand keeps its parentheses.
            level = precedence(expression)
            return f"{_operand(left, level)} {op} {_operand(right, level + 1)}"
        case Negate(operand):
            text = format_expression(operand)
            return f"-{text}" if isinstance(operand, Reference) else f"-({text})"
        case _:
            assert_never(expression)


def _operand(expression: Expression, level: int) -> str:
    text = format_expression(expression)
    return f"({text})" if precedence(expression) < level else text


def _clauses(condition: Condition) -> list[str]:
    """The top-level parts, each but the first with its `and` or `or`."""
    if not isinstance(condition, And | Or):
        return [format_condition(condition)]
    word = "and" if isinstance(condition, And) else "or"
    first, *others = (
        f"({format_condition(part)})" if isinstance(part, And | Or) else format_condition(part)
        for part in condition.parts
    )
    return [first, *(f"{word} {part}" for part in others)]


def _set(values: Iterable[Value]) -> str:
    return braces(map(format_value, values))


def _statement(text: str, node: Node) -> str:
    return with_comments(wrap(text), node.comments)


def _opening(model: RuleModel) -> list[str]:
    if model.name is None:
        return list(model.comments.above)
    return [_statement(f"ruleset {format_value(model.name)} format {model.format_version}", model)]


def _stamp(model: RuleModel, counts: bool) -> list[str]:
    comments = model.comments.measured or Comments()
    if counts and model.measured is not None:
        return [with_comments(f"measured {format_value(model.measured)}", comments)]
    return [*comments.above, *(comment.text for comment in comments.inside), *filter(None, [comments.beside])]


def format_target(target: Target) -> str:
    outcomes = ": " + ", ".join(map(format_outcome, target.outcomes)) if target.outcomes else ""
    return _statement(f"target {format_name(target.name)}{outcomes}", target)


def format_input(item: Input) -> str:
    words = [f"input {format_name(item.name)}: {item.type.value}"]
    if item.categories and not item.open:
        words.append(_set(item.categories))
    if item.required:
        words.append("required")
    if item.missing_markers:
        words.append(f"missing {_set(item.missing_markers)}")
    return _statement(" ".join(words), item)


def format_let(let: Let) -> str:
    return _statement(f"let {format_name(let.name)} = {format_expression(let.expression)}", let)


def format_example(example: Example) -> str:
    record = braces(f"{format_name(name)}: {format_value(value)}" for name, value in example.record)
    return _statement(f"example {record} gives {format_outcome(example.outcome)}", example)


def _rule_sections(rules: Iterable[Rule], counts: bool) -> list[list[str]]:
    """Each rule stands apart, except that unnamed rules of one line form a block."""
    sections: list[list[str]] = []
    in_block = False
    for rule in rules:
        text = format_rule(rule, counts=counts)
        brief = not rule.named and text.count("\n") == len(rule.comments.above)
        if brief and in_block and not rule.comments.above:
            sections[-1].append(text)
        else:
            sections.append([text])
        in_block = brief
    return sections


def _rule_lines(rule: Rule, verdict: str) -> list[str]:
    words = [*([format_name(rule.name)] if rule.named else []), *(["pinned"] if rule.pinned else [])]
    label = [f"rule {' '.join(words)}:"] if words else []
    first, *others = _clauses(rule.condition)
    body = [f"if {first}", *others, f"then {verdict}"]
    line = " ".join(label + body)
    if len(line) <= WIDTH and not rule.comments.inside and not (label and others):
        return [line]
    head, *rest = label + body
    return [head, *(INDENT + part for part in rest)]
