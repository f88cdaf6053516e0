"""The edits that can be suggested. Each knows the model that it gives, and how to make itself in the text."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, assert_never

from treerules.language.display import bare_paths, decider_text
from treerules.language.formatter import format_add, format_condition, format_rule
from treerules.language.literals import format_name, format_value
from treerules.language.rewriting import Rewriter, TextEdit
from treerules.learn.core.thresholds import shortest_decimal
from treerules.model.conditions import (
    And,
    Between,
    Compare,
    Condition,
    InSet,
    LiteralTest,
    Not,
    Or,
    Test,
    all_of,
    conjuncts,
    count_conditions,
    iter_tests,
    literals,
)
from treerules.model.expressions import Add, Constant, Let, Score, names_used
from treerules.model.rules import Rule, RuleModel
from treerules.model.schema import NamedConstant, Value
from treerules.model.source import Comments

Kind = Literal[
    "move threshold",
    "add condition",
    "drop condition",
    "add value",
    "remove value",
    "add rule",
    "remove rule",
    "move rule",
    "change points",
]
Operand = Value | tuple[Value, ...]


class Line(NamedTuple):
    """A rule, or an `add` of the named score."""

    node: Rule | Add
    score: str | None = None

    @property
    def title(self) -> str:
        if isinstance(self.node, Rule) and self.node.named:
            return decider_text(self.node.name)
        assert self.node.span is not None
        return f"the {'rule' if self.score is None else '`add`'} on line {self.node.span.line}"

    def replaced(self, model: RuleModel, **changes: Any) -> RuleModel:
        new: Any = replace(self.node, **changes)
        if self.score is None:
            return replace(model, rules=tuple(new if own is self.node else own for own in model.rules))
        lets = (
            replace(let, adds=tuple(new if own is self.node else own for own in let.adds))
            if isinstance(let, Score) and let.name == self.score
            else let
            for let in model.lets
        )
        return replace(model, lets=tuple(lets))


@dataclass(frozen=True)
class Edit:
    """`growth` is the number of conditions that it adds. `line` is the one that it changes, if there is one.

    `partway` gives the same edit with its number moved only that share of the way.
    """

    kind: Kind
    description: str
    model: RuleModel
    write: Callable[[Rewriter], TextEdit]
    line: Line | None = None
    growth: int = 0
    cautions: tuple[str, ...] = ()
    partway: Callable[[float], "Edit"] | None = None


def substituted(condition: Condition, change: Callable[[Condition], Condition]) -> Condition:
    """With `change` applied to every node, outermost first. An unchanged part stays the same object."""
    if (new := change(condition)) is not condition:
        return new
    if isinstance(condition, Not):
        part = substituted(condition.part, change)
        return condition if part is condition.part else Not(part)
    if isinstance(condition, And | Or):
        parts = tuple(substituted(part, change) for part in condition.parts)
        same = all(one is other for one, other in zip(parts, condition.parts, strict=True))
        return condition if same else type(condition)(parts)
    if isinstance(condition, Test):
        return condition
    assert_never(condition)


def move_threshold(model: RuleModel, line: Line, test: Compare | Between, position: int, value: Value) -> Edit:
    """`position` is 1 for the upper end of a `between`."""
    old, new, start = format_condition(test), _with_operand(test, position, value), literals(test)[position]

    def partway(share: float) -> Edit:
        assert isinstance(start, float)
        assert isinstance(value, float)
        step = abs(value - start) / 200
        middle = start + share * (value - start)
        return move_threshold(model, line, test, position, shortest_decimal(middle - step, middle + step))

    shorter = partway if isinstance(value, float) else None
    if constant := _editable_constant(model, test, position):
        change = f"from {format_value(constant.values[0])} to {format_value(value)}"
        return Edit(
            "move threshold",
            f"Change {format_name(constant.name)} {change}, for {_quoted(old)} in {line.title}.",
            _with_constant(model, constant.name, value),
            lambda text: text.replace_operand(constant, 0, format_value(value)),
            line,
            partway=shorter,
        )
    return Edit(
        "move threshold",
        f"In {line.title}, change {_quoted(old)} to {_quoted(format_condition(new))}.",
        _with_part(model, line, test, new),
        lambda text: text.replace_operand(test, position, format_value(value)),
        line,
        cautions=_leaves_constant(test, position),
        partway=shorter,
    )


def toggle_value(model: RuleModel, line: Line, test: Compare | InSet, value: Value) -> Edit:
    """List a value that the test lacks, or take out one of several that it lists."""
    listed, written = test.values if isinstance(test, InSet) else (test.value,), format_value(value)
    adding = value not in listed
    values = (*listed, value) if adding else tuple(own for own in listed if own != value)
    kind: Kind = "add value" if adding else "remove value"
    words = f"add {written} to" if adding else f"remove {written} from"
    new = InSet(test.name, values, test.negated if isinstance(test, InSet) else test.op == "!=")
    constant = _editable_constant(model, test, 0) if isinstance(test, InSet) else None

    def write(text: Rewriter) -> TextEdit:
        if constant is None and (test.constants or isinstance(test, Compare)):
            return text.replace(test, format_condition(new))
        node = constant or test
        return text.add_member(node, written) if adding else text.drop_member(node, listed.index(value))

    if constant:
        where = f"{format_name(constant.name)}, for {_quoted(format_condition(test))} in {line.title}"
        changed = _with_constant(model, constant.name, values)
        return Edit(kind, f"{words[0].upper()}{words[1:]} {where}.", changed, write, line)
    description = f"In {line.title}, {words} {_quoted(format_condition(test))}."
    return Edit(kind, description, _with_part(model, line, test, new), write, line, 0, _leaves_constant(test, 0))


def add_condition(model: RuleModel, line: Line, test: Condition) -> Edit:
    old, written = line.node.condition, format_condition(test)
    assert old is not None
    return Edit(
        "add condition",
        f"In {line.title}, add {_quoted('and ' + written)}.",
        line.replaced(model, condition=all_of([*conjuncts(old), test])),
        lambda text: text.add_part(old, written),
        line,
        count_conditions(test),
    )


def drop_condition(model: RuleModel, line: Line, whole: And | Or, position: int) -> Edit:
    dropped, rest = whole.parts[position], whole.parts[:position] + whole.parts[position + 1 :]
    return Edit(
        "drop condition",
        f"In {line.title}, drop {_quoted(format_condition(dropped))}.",
        _with_part(model, line, whole, type(whole)(rest) if rest[1:] else rest[0]),
        lambda text: text.drop_part(whole, position),
        line,
        -count_conditions(dropped),
    )


def add_rule(model: RuleModel, rule: Rule, position: int) -> Edit:
    written = format_rule(rule, counts=False)
    return Edit(
        "add rule",
        f"Before {_title(model, position)}, add {_quoted(_one_line(written))}.",
        replace(model, rules=(*model.rules[:position], rule, *model.rules[position:])),
        lambda text: text.insert_before(model.deciders[position], written),
        growth=1 + count_conditions(rule.condition),
    )


def remove_rule(model: RuleModel, position: int) -> Edit:
    rule = model.rules[position]
    return Edit(
        "remove rule",
        f"Remove {_title(model, position)}: {_quoted('if ' + format_condition(rule.condition))}.",
        replace(model, rules=model.rules[:position] + model.rules[position + 1 :]),
        lambda text: text.remove(rule),
        Line(rule),
        -count_conditions(rule.condition),
    )


def move_rule(model: RuleModel, position: int, before: int) -> Edit:
    rule = model.rules[position]
    rules = [own for own in model.rules if own is not rule]
    rules.insert(before - (before > position), rule)
    way = f"up, above {_title(model, before)}" if before < position else f"down, below {_title(model, before - 1)}"
    return Edit(
        "move rule",
        f"Move {_title(model, position)} {way}.",
        replace(model, rules=tuple(rules)),
        lambda text: text.move_before(rule, model.deciders[before]),
        Line(rule),
    )


def change_points(model: RuleModel, line: Line, number: Constant, value: float) -> Edit:
    """`number` is the whole amount, or a factor of it."""
    add = line.node
    assert isinstance(add, Add)
    assert line.score is not None
    amount: Any = add.amount
    side = "left" if getattr(amount, "left", None) is number else "right"
    amount = Constant(value) if amount is number else replace(amount, **{side: Constant(value)})
    written = _one_line(format_add(replace(add, reason=None, comments=Comments()), line.score))
    turned = f"The points change sign or vanish, so the reason {format_value(add.reason or '')} may no longer fit."
    return Edit(
        "change points",
        f"In {_quoted(written)}, change {format_value(number.value)} to {format_value(value)}.",
        line.replaced(model, amount=amount),
        lambda text: text.replace(number, format_value(value)),
        line,
        cautions=(turned,) if add.reason is not None and value * number.value <= 0 else (),
    )


def pinned_names(model: RuleModel) -> set[str]:
    """The `let`s, scores and constants that pinned rules depend on."""
    rules = tuple(rule for rule in model.rules if rule.pinned)
    pinned = replace(model, rules=rules, default=replace(model.default, outputs=()))
    tests = (test for test in pinned.used_tests if isinstance(test, LiteralTest))
    return {let.name for let in pinned.used_lets} | {own.name for test in tests for own in test.constants if own}


def _editable_constant(model: RuleModel, test: Compare | Between | InSet, position: int) -> NamedConstant | None:
    """The constant that gives this operand, unless changing it would reach a calculation or a pinned rule."""
    constant = test.constants[position] if test.constants else None
    if constant is None or constant.name in pinned_names(model):
        return None
    calculated = (name for user in (*model.lets, *model.computed) for name in names_used(user))
    users = {own.name for c in model.used_conditions for own in iter_tests(c) if constant in _constants(own)}
    kinds = {model.schema.by_name[name].type for name in users if name in model.schema.by_name}
    # Inputs that share a list need not know each other's values.
    shared = len(kinds) > 1 or (len(users) > 1 and isinstance(constant.value, tuple))
    return None if shared or constant.name in calculated else constant


def _constants(test: Condition) -> tuple[NamedConstant | None, ...]:
    return getattr(test, "constants", ())


def _leaves_constant(test: Condition, position: int) -> tuple[str, ...]:
    if not _constants(test) or (constant := _constants(test)[position]) is None:
        return ()
    return (f"The test no longer follows {format_name(constant.name)}, which stays as it is for its other uses.",)


def _with_operand(test: Any, position: int, value: Operand) -> Any:
    if isinstance(test, Between):
        return replace(test, high=value) if position else replace(test, low=value)  # type: ignore[arg-type]
    return replace(test, **{"values" if isinstance(test, InSet) else "value": value})


def _with_part(model: RuleModel, line: Line, old: Condition, new: Condition) -> RuleModel:
    assert line.node.condition is not None
    return line.replaced(model, condition=substituted(line.node.condition, lambda own: new if own is old else own))


def _with_constant(model: RuleModel, name: str, value: Operand) -> RuleModel:
    def change(test: Condition) -> Condition:
        for position, constant in enumerate(_constants(test)):
            if constant and constant.name == name:
                test = _with_operand(test, position, value)
        return test

    def changed(node: Any) -> Any:
        new = node.condition and substituted(node.condition, change)
        return node if new is node.condition else replace(node, condition=new)

    lets = (
        replace(let, adds=tuple(map(changed, let.adds)))
        if isinstance(let, Score)
        else Let(name, Constant(value))
        if let.name == name and isinstance(value, float)
        else let
        for let in model.lets
    )
    return replace(model, rules=tuple(map(changed, model.rules)), lets=tuple(lets))


def _title(model: RuleModel, position: int) -> str:
    return Line(model.rules[position]).title if position < len(model.rules) else decider_text(model.default.name)


def _one_line(text: str) -> str:
    return " ".join(line.strip() for line in text.split("\n"))


def _quoted(text: str) -> str:
    text = bare_paths(text)
    return f"({text})" if "`" in text else f"`{text}`"
