"""SQL: one CASE expression. Each column is first made NULL where it is missing; SQL's own logic does the rest."""

import re
from collections.abc import Callable, Iterable

from treerules.formats.code.sql.dialects import dialect_named
from treerules.formats.code.sql.dialects.base import Dialect
from treerules.formats.code.sql.expressions import ExpressionWriter, chain, refuse_long
from treerules.formats.code.sql.typed_inputs import Column
from treerules.formats.executable import ExportError, answers, header, refuse_characters
from treerules.model.conditions import literals, tested_names
from treerules.model.errors import TreeRulesError
from treerules.model.expressions import Computed, Given, Let, names_used
from treerules.model.rules import RuleModel
from treerules.model.values import EXACT_INTEGERS

_FORBIDDEN = re.compile(r"[\x00\ud800-\udfff]")
_STANDARD_NOTE = "Standard SQL, for DuckDB and PostgreSQL. For another database, export with its dialect."


def write(model: RuleModel, *, dialect: str = "standard", gives: str = "outcome", dotted: str = "key") -> str:
    """With `gives="all"`, the columns of a SELECT. A dotted name is one column, or a `path` into a struct."""
    if dotted not in ("path", "key"):
        raise TreeRulesError(f"A dotted name is a 'path' or a 'key', not {dotted!r}.")
    if gives == "all":
        named = [(name, answers(model, name)) for name in ("outcome", "rule")]
        named += [(name, [dict(rule.outputs)[name] for rule in model.deciders]) for name in model.output_names]
    else:
        named = [(gives, answers(model, gives))]
    refuse_characters(model, [answer for _, given in named for answer in given], _FORBIDDEN, "SQL")
    chosen = dialect_named(dialect)
    cases = _CaseWriter(model, chosen, nested=dotted == "path")
    if gives == "all":
        _refuse_twins([name for name, _ in named], str.lower, "column", chosen)
        sql = ",\n".join(f"{cases.case(given)} AS {chosen.column(name)}" for name, given in named)
    else:
        sql = cases.case(named[0][1])
    refuse_long(len(sql), "the expression")
    notes = [
        "Gives null where a column holds text that is no value of its input's type.",
        _STANDARD_NOTE if chosen.name == "standard" else f"The SQL dialect is {chosen.name}.",
    ]
    comment = "\n   ".join(header(model, *notes, strict=False))
    return f"/* {comment} */\n{sql}\n"


class _CaseWriter:
    def __init__(self, model: RuleModel, dialect: Dialect, nested: bool) -> None:
        self._dialect = dialect
        if dialect.name == "standard" and any(name.lower() in ("true", "false") for name in model.schema.by_name):
            dialect.true, dialect.false = "(1 = 1)", "(1 = 0)"  # SQLite would read the column
        columns = {
            item.name: Column(
                item, dialect.path(item.name.split(".")) if nested else dialect.column(item.name), dialect
            )
            for item in model.used_inputs
        }
        if dialect.folds_names:
            _refuse_twins(columns, str.lower, "column", dialect)
        for name, column in columns.items() if dialect.ignores_trailing_spaces else ():
            _refuse_twins(column.twins, lambda text: text.rstrip(" "), f"value of {name!r}", dialect)
        self._writer = ExpressionWriter(model, dialect, columns)
        exact = _needed_exactly(model)
        refusals = (test for name, column in columns.items() for test in column.no_answer(name in exact))
        self._guards = [f"  WHEN {test} THEN NULL\n" for test in refusals]
        if self._guards:
            self._guards = ["  /* No answer where treerules would refuse a value: */\n", *self._guards, "\n"]
        self._labels = [re.sub(r"[^\w .-]", "_", rule.name) for rule in model.rules]
        self._conditions = [self._writer.condition(rule.condition, "\n   ") for rule in model.rules]

    def case(self, given: list[Given]) -> str:
        *results, default = map(self._writer.answer, given)
        branches = [
            f"  /* {label} */\n  WHEN {condition}\n  THEN {result}\n"
            for label, condition, result in zip(self._labels, self._conditions, results, strict=True)
        ]
        size = self._dialect.longest_case
        if size and len(branches) > size:
            groups = [slice(start, start + size) for start in range(0, len(branches), size)]
            if any(isinstance(answer, Computed) for answer in given):  # COALESCE would pass over a missing answer
                tests = [chain("OR", [f"({test})" for test in self._conditions[group]]) for group in groups]
                inner = [_case(branches[group][:-1], results[group][-1]) for group in groups]
                branches = [f"  WHEN {test}\n  THEN {case}\n" for test, case in zip(tests, inner, strict=True)]
            else:
                inner = [_case(branches[group], "NULL") for group in groups]
                branches, default = [], "COALESCE(\n" + ",\n".join([*inner, default]) + ")"
        sql = _case(self._guards + branches, default)
        self._dialect.refuse_unparsable(sql)
        return sql


def _needed_exactly(model: RuleModel) -> set[str]:
    """The names for which it can matter that float64 rounds a large integer. Against a small number it cannot."""
    calculations: list[Computed | Let] = [*model.computed, *(let for let in model.used_lets if isinstance(let, Let))]
    calculations += (Computed(add.amount) for score in model.used_scores for add in score.adds)
    names = {name for calculation in calculations for name in names_used(calculation)}
    names.update(name for test in model.name_comparisons for name in tested_names(test))
    compared = [(test.name, literals(test)) for test in model.used_tests]
    compared += ((item.name, (*item.missing_markers, *(item.valid or ()))) for item in model.used_inputs)
    return names | {
        name for name, values in compared if any(isinstance(v, float) and abs(v) >= EXACT_INTEGERS for v in values)
    }


def _case(branches: list[str], otherwise: str) -> str:
    return f"CASE\n{''.join(branches)}  ELSE {otherwise}\nEND" if branches else otherwise


def _refuse_twins(texts: Iterable[str], as_read: Callable[[str], str], what: str, dialect: Dialect) -> None:
    seen: dict[str, str] = {}
    for text in texts:
        twin = seen.get(as_read(text))
        if twin is not None:
            raise ExportError(f"{dialect.name} SQL", f"it takes {twin!r} and {text!r} for the same {what}. Rename one.")
        seen[as_read(text)] = text
