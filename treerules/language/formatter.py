"""From the model to canonical text."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import assert_never

from treerules.language.display import bare_paths
from treerules.language.errors import RuleFileError
from treerules.language.line_breaks import INDENT, WIDTH, with_comments, wrap
from treerules.language.literals import braces, format_name, format_outcome, format_value
from treerules.model.calibration import Calibration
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
    TextMatch,
    tested_names,
)
from treerules.model.counts import Counts
from treerules.model.errors import TreeRulesWarning
from treerules.model.expressions import (
    Add,
    Arithmetic,
    Call,
    Computed,
    Constant,
    Derived,
    Expression,
    Given,
    Let,
    Negate,
    Outputs,
    Reference,
    Score,
    names_used,
    precedence,
)
from treerules.model.purpose import Directions, HeldOut, Purpose
from treerules.model.rules import Default, Example, Rule, RuleModel
from treerules.model.schema import Input, NamedConstant, Target, Value
from treerules.model.seen import Seen
from treerules.model.source import Comments, Node


def format_model(model: RuleModel, *, counts: bool = True) -> str:
    """The text of a whole file, in the lowest format that holds it. With `counts=False` its statistics are left out."""
    return _text(as_written(model), counts)


def as_written(model: RuleModel) -> RuleModel:
    """The model with what its text needs in order to open again, after a program has moved or removed rules."""
    if model.format_version == 1:
        return model
    names = {rule.name for rule in model.deciders}
    if gone := [item.rule for item in model.examples if item.rule is not None and item.rule not in names]:
        message = f"An example is written without `by {gone[0]}`, since no rule has that name any more."
        warnings.warn(message, TreeRulesWarning, stacklevel=4)
    examples = tuple(item if item.rule in names else replace(item, rule=None) for item in model.examples)
    if (model.written_constants, examples) != (model.constants, model.examples):
        model = replace(model, constants=model.written_constants, examples=examples)
    if model.schema.declared or _implies_types(model):
        return model
    return replace(model, schema=replace(model.schema, declared=True))


def _implies_types(model: RuleModel) -> bool:
    """Without `input` lines, `opened > closed` is a test of dates only while another test says so."""
    from treerules.language.parse import parse_model

    try:
        inferred = parse_model(_text(model, False)).used_inputs
    except RuleFileError:
        return False
    # An input that is only asked whether it is missing has no type to lose.
    typed = {name for test in model.used_tests if not isinstance(test, IsMissing) for name in tested_names(test)}
    typed |= {name for user in (*model.used_lets, *model.computed) for name in names_used(user)}
    return all(item.type is model.schema.by_name[item.name].type for item in inferred if item.name in typed)


def _text(model: RuleModel, counts: bool) -> str:
    schema, purpose = model.schema, model.purpose
    settings = format_purpose(purpose)
    comments = dict(purpose.comments)
    sections = [
        [*_opening(model, counts), *([format_target(schema.target)] if schema.target else [])],
        [with_comments(text, comments.get(setting, Comments())) for setting, text in settings.items()],
        [format_input(item) for item in schema.inputs if schema.declared],
        *_definition_sections(model),
        *_rule_sections(model.rules, counts),
        [format_rule(model.default, counts=counts)],
        [format_example(example) for example in model.examples],
        _statistics(model, counts),
        list(model.comments.below),
    ]
    text = "\n\n".join("\n".join(lines).strip("\n") for lines in sections if lines) + "\n"
    return bare_paths(text) if "`" in text and _written_format(model, counts) > 1 else text


def format_rule(rule: Rule | Default, *, counts: bool = True) -> str:
    """One rule, or the default, with its comments."""
    verdict = format_verdict(rule)
    lines = _rule_lines(rule, verdict) if isinstance(rule, Rule) else [f"default {verdict}"]
    # Counts never move a line break, so measuring a formatted file leaves it formatted.
    statistics = f" {format_counts(rule.counts)}" if counts and rule.counts else ""
    return with_comments("\n".join(map(wrap, lines)) + statistics, rule.comments)


def format_verdict(rule: Rule | Default, *, reason: bool = True) -> str:
    """What follows `then` or `default`, without the counts."""
    outputs = f" with {format_outputs(rule.outputs)}" if rule.outputs else ""
    return format_given(rule.outcome) + outputs + _because(rule.reason if reason else None)


def format_given(given: Given) -> str:
    """An outcome or output, literal or computed."""
    if not isinstance(given, Computed):
        return format_outcome(given)
    text = _calculation(given.expression)
    return f"({text})" if isinstance(given.expression, Constant) else text


def format_outputs(outputs: Outputs) -> str:
    return braces(f"{format_name(name)}: {format_given(given)}" for name, given in outputs)


def format_purpose(purpose: Purpose) -> dict[str, str]:
    """A statement for each setting, by the name that the grammar gives it."""
    costs = (f"{format_outcome(a)} as {format_outcome(b)}: {format_value(cost)}" for (a, b), cost in purpose.costs)
    weights = (f"{format_outcome(label)}: {format_value(weight)}" for label, weight in purpose.class_weights)
    column = "" if purpose.weight_column is None else f" by {format_name(purpose.weight_column)}"
    settings = {
        "costs": purpose.costs and f"costs {braces(costs)}",
        "class_weights": purpose.class_weights and f"class weights {braces(weights)}",
        "weight_column": purpose.weighted and f"weighted{column}",
        "count_column": purpose.count_column is not None and f"counted by {format_name(purpose.count_column)}",
        "flagged": purpose.flagged is not None and f"flags {format_outcome(purpose.flagged)}",
        "flag_rate": purpose.flag_rate and f"flag rate {format_value(purpose.flag_rate)}",
        "min_precision": purpose.min_precision and f"min precision {format_value(purpose.min_precision)}",
        "monotone": purpose.monotone and f"monotone {_directions(purpose.monotone)}",
    }
    return {setting: wrap(f"purpose {text}") for setting, text in settings.items() if text}


def _directions(monotone: Directions) -> str:
    ways = braces(f"{format_name(name)}: {format_value(way)}" for name, way in monotone.ways)
    return ways if monotone.raised is None else f"{ways} for {format_outcome(monotone.raised)}"


def format_held_out(result: HeldOut) -> str:
    pairs = (result.metric, result.value), *result.others
    figures = ", ".join(f"{format_value(metric)} {format_value(value)}" for metric, value in pairs)
    return f"held out {figures} on {result.rows} rows by {format_value(result.method)}"


def format_calibration(line: Calibration) -> str:
    place = f"{format_name(line.score)} = {format_value(line.anchor)}"
    text = f"probability of {format_outcome(line.label)} is {format_value(line.probability)} at {place}"
    if line.doubling is None:
        return text
    way = "double" if line.doubling > 0 else "halve"
    return f"{text} and the odds {way} every {format_value(abs(line.doubling))} points"


def format_seen(seen: Seen) -> str:
    def pair(key: str | int, amount: float) -> str:
        return f"{format_name(key) if isinstance(key, str) else key}: {format_value(amount)}"

    parts = [f"{part} {braces(pair(*own) for own in pairs)}" for part, pairs in seen.parts.items()]
    line = " ".join([f"seen {seen.rows} rows", *(parts or ["blank {}"])])
    return line if len(line) <= WIDTH else "\n".join([f"seen {seen.rows} rows", *(wrap(INDENT + own) for own in parts)])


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
        case Compare(name, op, value) | TextMatch(name, op, value):
            return f"{format_name(name)} {op} {_literal(condition, 0, value)}"
        case CompareNames(name, op, other):
            return f"{format_name(name)} {op} {_calculation(Reference(other))}"
        case InSet(name, values, negated):
            return f"{format_name(name)} {'not in' if negated else 'in'} {_literal(condition, 0, values)}"
        case Between(name, low, high):
            return f"{format_name(name)} between {_literal(condition, 0, low)} and {_literal(condition, 1, high)}"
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
            return f"-{text}" if isinstance(operand, Reference | Call) else f"-({text})"
        case Call(function, arguments):
            return f"{function}({', '.join(map(format_expression, arguments))})"
        case _:
            assert_never(expression)


def _calculation(expression: Expression) -> str:
    """For a place where a value may stand too: there, a name that is written as text needs parentheses."""
    text = format_expression(expression)
    return f"({text})" if isinstance(expression, Reference) and text.startswith('"') else text


def _literal(test: LiteralTest, position: int, value: Value | tuple[Value, ...]) -> str:
    constant = test.constant(position, value)
    if constant and constant.name.isprintable():
        return format_name(constant.name)
    return format_values(value)


def _because(reason: str | None) -> str:
    return "" if reason is None else f" because {format_value(reason)}"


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


def format_values(value: Value | tuple[Value, ...]) -> str:
    """One value, or a set."""
    return braces(map(format_value, value)) if isinstance(value, tuple) else format_value(value)


def _statement(text: str, node: Node) -> str:
    return with_comments(wrap(text), node.comments)


def _written_format(model: RuleModel, counts: bool) -> int:
    left_out = not counts and (model.held_out or model.seen)
    return (replace(model, held_out=None, seen=None) if left_out else model).format_version


def _opening(model: RuleModel, counts: bool) -> list[str]:
    version = _written_format(model, counts)
    if model.name is None and version == 1:
        return _comment_lines(model.comments)
    name = "" if model.name is None else f" {format_value(model.name)}"
    label = "" if model.version is None else f" version {format_value(model.version)}"
    return [_statement(f"ruleset{name} format {version}{label}", model)]


def format_statistics(model: RuleModel) -> dict[str, str]:
    """Each closing statement, or "" if there is none, by the name that the grammar gives it."""
    return {
        "probability": format_calibration(model.calibration) if model.calibration else "",
        "held_out": format_held_out(model.held_out) if model.held_out else "",
        "seen": format_seen(model.seen) if model.seen else "",
        "measured": "" if model.measured is None else f"measured {format_value(model.measured)}",
    }


def _statistics(model: RuleModel, counts: bool) -> list[str]:
    lines, nodes = [], (model.calibration, model.held_out, model.seen)
    comments = (*(node.comments if node else None for node in nodes), model.comments.measured)
    for (kind, text), own in zip(format_statistics(model).items(), comments, strict=True):
        # Without the stamp, a `probability` line that was measured could never go stale.
        written = text and (counts or (kind == "probability" and model.measured is None))
        lines += [with_comments(text, own or Comments())] if written else _comment_lines(own or Comments())
    return lines


def _comment_lines(comments: Comments) -> list[str]:
    """Those of a statement that is left out."""
    return [*comments.above, *(comment.text for comment in comments.inside), *filter(None, [comments.beside])]


def format_target(target: Target) -> str:
    means = {outcome: f" means {format_outcome(label)}" for outcome, label in target.means}
    listed = ", ".join(format_outcome(outcome) + means.get(outcome, "") for outcome in target.outcomes)
    outcomes = f": {listed}" if listed else ""
    return _statement(f"target {format_name(target.name)}{outcomes}", target)


def format_input(item: Input) -> str:
    words = [f"input {format_name(item.name)}: {item.type.value}"]
    if item.categories and not item.open:
        words.append(format_values(item.categories))
    if item.valid:
        words.append("between " + " and ".join(map(format_value, item.valid)))
    if item.required:
        words.append("required")
    if item.fixed:
        words.append("fixed")
    if item.missing_markers:
        words.append(f"missing {format_values(item.missing_markers)}")
    if item.written is not None:
        words.append(f"written {format_value(item.written)}")
    return _statement(" ".join(words), item)


def format_let(let: Derived) -> str:
    """A `let`, or a score with its `add` lines."""
    if isinstance(let, Let):
        return _statement(f"let {format_name(let.name)} = {_calculation(let.expression)}", let)
    start = _statement(f"score {format_name(let.name)} starts at {format_value(let.start)}", let)
    return "\n".join([start, *(format_add(add, let.name) for add in let.adds)])


def format_add(add: Add, score: str) -> str:
    condition = "" if add.condition is None else f" if {format_condition(add.condition)}"
    return _statement(
        f"add {format_expression(add.amount)} to {format_name(score)}{condition}{_because(add.reason)}", add
    )


def format_constant(constant: NamedConstant) -> str:
    return _statement(f"let {format_name(constant.name)} = {format_values(constant.value)}", constant)


def _definition_sections(model: RuleModel) -> list[list[str]]:
    """The leading numbers, the other constants, then the calculations. Each score stands apart."""
    sections: list[list[str]] = [[]]
    constants = [format_constant(constant) for constant in model.constants]
    for let in model.lets:
        if not (isinstance(let, Let) and isinstance(let.expression, Constant)):
            sections[-1] += constants
            constants = []
        if isinstance(let, Score):
            sections += [[format_let(let)], []]
        else:
            sections[-1].append(format_let(let))
    sections[-1] += constants
    return sections


def format_example(example: Example) -> str:
    record = braces(f"{format_name(name)}: {format_value(value)}" for name, value in example.record)
    rule = "" if example.rule is None else f" by {format_name(example.rule)}"
    return _statement(f"example {record} gives {format_outcome(example.outcome)}{rule}", example)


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
