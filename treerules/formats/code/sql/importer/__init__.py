"""Rules from a SQL CASE expression: a rule for each WHEN, nested ones too."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from treerules.formats.code.sql.importer.computed import Number
from treerules.formats.code.sql.importer.idioms import Node, bare
from treerules.formats.code.sql.importer.inputs import Field, Inputs
from treerules.formats.code.sql.importer.logic import ALWAYS, every, has_blank, not_true
from treerules.formats.code.sql.importer.operands import Values
from treerules.formats.code.sql.importer.statement import Statement
from treerules.formats.executable import unique_name
from treerules.formats.importing import checked
from treerules.formats.lowering import NEVER
from treerules.language.errors import RuleFileError
from treerules.model.conditions import Compare, Condition, IsMissing, Or
from treerules.model.expressions import Computed, Constant, Given, Passed, Reference
from treerules.model.rules import DEFAULT_RULE_NAME, Default, Rule, RuleModel
from treerules.model.schema import Input, InputType, Outcome, Schema, Target
from treerules.model.source import Comments

_READING = "# Unlike SQL, rules read empty text as missing, and ignore letter case and outer spaces in text."


class _Row(NamedTuple):
    """The first row whose condition is true gives its answer. None stands for NULL."""

    condition: Condition
    answer: Given | None
    node: Node


def read(
    content: bytes,
    filename: str,
    *,
    dialect: str | None = None,
    default: Outcome | None = None,
    types: Mapping[str, str] | None = None,
    column: str | None = None,
) -> RuleModel:
    """`default` is the outcome where the SQL gives NULL. `column` picks one column of a SELECT."""
    try:
        statement = Statement(content, filename, dialect)
        inputs, columns = Inputs(statement, types or {}), statement.columns(column)
        for survey in (True, False):  # a column's type follows from all its uses, so the first reading only notes them
            values = Values(statement, inputs)
            tables = [
                (name, list(_rows(values, node, ALWAYS, node, is_output=at > 0)))
                for at, (name, node) in enumerate(columns)
            ]
            if survey:
                _note_passed(inputs, [rows for _, rows in tables[1:]])
                inputs.settle()
        model, places = _model(statement, inputs, values, tables, default)
    except RecursionError:
        raise RuleFileError("The SQL is nested too deeply.", filename=filename) from None
    return checked(model, filename, places)


def _note_passed(inputs: Inputs, outputs: list[list[_Row]]) -> None:
    """A column that an output gives beside text holds text."""
    for rows in outputs:
        if any(isinstance(row.answer, str | Passed) for row in rows):
            for row in rows:
                if isinstance(row.answer, Computed) and isinstance(row.answer.expression, Reference):
                    inputs.note(row.answer.expression.name, "category")


def _rows(values: Values, node: Node, within: Condition, place: Node, is_output: bool) -> Iterator[_Row]:
    """Rows whose last has the condition `within`."""
    node = bare(node)
    if values.is_plain_case(node):
        for condition, result, own in values.branches(node):
            yield from _rows(values, result, every([within, condition]), own, is_output)
        return
    if isinstance(node, exp.Coalesce):
        groups = [list(_rows(values, part, within, place, is_output)) for part in (node.this, *node.expressions)]
        fired = [row for group in groups[:-1] for row in group[:-1]]
        literal = not any(row.answer is None or isinstance(row.answer, Computed) for row in fired)
        if literal and all(group[-1].answer is None for group in groups[:-1]):
            yield from (*fired, *groups[-1])
            return
    choice = values.value(node)
    if is_output and (name := values.category(node, choice)):
        yield _Row(within, Passed(Reference(name)), place)
        return
    terms = [term for _, term in choice.options]
    if any(isinstance(term, Field | Number) for term in terms):
        known, number = values.number(node, choice)
        expression = values.derived.only_if(known, number.expression)
        yield _Row(within, expression.value if isinstance(expression, Constant) else Computed(expression), place)
        return
    for position, (condition, term) in enumerate(choice.options, 1):
        assert not isinstance(term, Field | Number)
        last = choice.never_null and position == len(terms)
        yield _Row(within if last else every([within, condition]), term, place)
    if not choice.never_null:
        yield _Row(within, None, place)


def _model(
    statement: Statement,
    inputs: Inputs,
    values: Values,
    tables: Sequence[tuple[str, list[_Row]]],
    default: Outcome | None,
) -> tuple[RuleModel, list[str]]:
    (target, rows), *others = tables
    for name, own in others:
        if [row.condition for row in own] != [row.condition for row in rows] or not name:
            message = (
                "This column is no output of the first CASE: it needs a name, and the same WHENs in the same order."
            )
            statement.fail(own[0].node, message, "Choose one column with --column NAME.")
    names = dict(others).get("rule") if statement.exported else None
    outputs = [(name, own) for name, own in others if own is not names]
    declared = {name: inputs.declared(name) for name in inputs.names}
    deciders: list[Rule] = []
    repeats: Counter[str] = Counter()
    places, taken = [], {DEFAULT_RULE_NAME}
    for position, row in enumerate(rows):
        if row.condition == NEVER or (row.answer is None and _is_covered(row.condition, deciders)):
            continue
        if has_blank(row.condition):
            hint = "Test for both together, as in x IS NULL OR x = ''."
            statement.fail(row.node, "Rules cannot tell empty text from NULL: both are missing.", hint)
        refusal = row.answer is None and not deciders and (default is None or statement.exported)
        if refusal and _restrict(declared, row.condition, statement.exported):
            continue
        answer = default if row.answer is None else row.answer
        if answer is None:
            hint = "Add an ELSE, or name the outcome for those records with --default."
            statement.fail(row.node, "The CASE can give NULL here, but rules always give an outcome.", hint)
        given = []
        for name, own in outputs:
            output = own[position].answer
            if output is None:
                statement.fail(own[position].node, f"The output {name!r} is NULL here.", "Give it a value.")
            given.append((name, output))
        label = str(names[position].answer) if names else statement.label(row.node) if statement.exported else None
        label = label or f"line_{statement.line(row.node)}"
        repeats[label] += 1
        name = unique_name(label if repeats[label] == 1 else f"{label}_{repeats[label]}", taken)
        deciders.append(Rule(name, row.condition, answer, outputs=tuple(given)))
        places.append(f"Line {statement.line(row.node)}")
        if row.condition == ALWAYS:
            break
    *rules, last = deciders
    model = RuleModel(
        Schema(tuple(declared.values()), Target(target) if target and not statement.exported else None),
        tuple(rules),
        Default(last.outcome, outputs=last.outputs),
        tuple(values.derived.lets),
    )
    if any(map(has_blank, model.used_conditions)):
        statement.fail(rows[0].node, "Rules cannot tell empty text from NULL: both are missing.")
    used = {item.name for item in model.used_inputs}
    kept = tuple(item for item in declared.values() if item.name in used)
    has_text = not statement.exported and any(item.type in (InputType.CATEGORY, InputType.TEXT) for item in kept)
    comments = Comments(above=(_READING,) * has_text)
    return replace(model, schema=replace(model.schema, inputs=kept), lets=model.used_lets, comments=comments), places


def _is_covered(condition: Condition, earlier: Sequence[Rule]) -> bool:
    """Whether earlier rules plainly leave this one nothing, as `x IS NULL` and `x IS NOT NULL` do."""
    recent = [rule.condition for rule in earlier[-20:]]
    return condition in recent or every([condition, *map(not_true, recent)]) == NEVER


def _restrict(declared: dict[str, Input], condition: Condition, exported: bool) -> bool:
    """Makes an opening `WHEN … THEN NULL` part of an input's declaration, if it can be."""
    match condition:
        case IsMissing(name, False) if name in declared:
            declared[name] = replace(declared[name], required=True)
        case Or((Compare(name, "<", low), Compare(other, ">", high))) if exported and name == other in declared:
            declared[name] = replace(declared[name], valid=(low, high))
        case _:
            return False
    return True
