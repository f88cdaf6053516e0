"""The templates of the workbench and the report. Everything that they print is escaped."""

from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import Any, NamedTuple

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from treerules.analysis import figures
from treerules.analysis.check.findings import SEVERITIES, Finding
from treerules.analysis.evaluate.performance import Evaluation
from treerules.formats.readable.english import describe_add, describe_condition, describe_input, describe_rule
from treerules.language.display import printable, record_text, value_text
from treerules.language.formatter import format_condition, format_expression, format_given
from treerules.model.phrases import plural
from treerules.model.schema import Outcome
from treerules.model.size import conditions_in_words
from treerules.web.prose import prose, rule_text

COLOURS = 12  # .class-0 to .class-11 in common.css

_FILTERS: list[Callable[..., Any]] = [
    figures.amount,
    figures.percent,
    plural,
    figures.points,
    describe_add,
    describe_condition,
    describe_input,
    describe_rule,
    format_condition,
    format_expression,
    format_given,
    printable,
    prose,
    rule_text,
    record_text,
    value_text,
]


class Palette:
    """Gives each class a colour, and keeps it while edits reorder the classes."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}

    def __call__(self, label: Outcome) -> str:
        return f"class-{self._numbers.setdefault(label, len(self._numbers)) % COLOURS}"


class Cell(NamedTuple):
    """`share` is of the rows with the same actual class."""

    rows: float
    old_rows: float | None
    share: float
    kind: str


class Matrix(NamedTuple):
    classes: list[Outcome]
    lines: list[tuple[Outcome, list[Cell]]]
    left_out: int


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def given_text(value: Outcome | None) -> str:
    """An outcome or output of one row."""
    return value_text(value) if value is None or isinstance(value, float) else printable(value)


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def confusion_table(evaluation: Evaluation, old: Evaluation | None = None) -> Matrix:
    """The confusion matrix, beside the `old` one; of very many classes, only the most common."""
    now, before = _cells(evaluation), _cells(old) if old else {}
    totals = dict(zip(evaluation.classes, map(sum, evaluation.confusion), strict=True))  # weighted, as the cells are
    sizes = {score.label: totals[score.label] or 1 for score in evaluation.per_class}
    every = list(dict.fromkeys((*evaluation.classes, *(old.classes if old else ()))))
    classes = evaluation.commonest(every)

    def cell(actual: Outcome, predicted: Outcome) -> Cell:
        rows = now.get((actual, predicted), 0)
        kind = "right" if actual == predicted else "wrong" if predicted in sizes and rows else "apart"
        return Cell(rows, before.get((actual, predicted), 0) if old else None, rows / sizes[actual], kind)

    lines = [(actual, [cell(actual, predicted) for predicted in classes]) for actual in classes if actual in sizes]
    return Matrix(classes, lines, len(every) - len(classes))


def _cells(evaluation: Evaluation) -> dict[tuple[Outcome, Outcome], float]:
    return {
        (actual, predicted): rows
        for actual, line in zip(evaluation.classes, evaluation.confusion, strict=True)
        for predicted, rows in zip(evaluation.classes, line, strict=True)
        if rows
    }


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(f"treerules.web{part}") for part in ("", ".report", ".workbench")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {function.__name__: function for function in (*_FILTERS, conditions_in_words, given_text)}
    environment.globals |= {"confusion_table": confusion_table, "gravest_first": gravest_first, "zip": zip}
    environment.globals["label_text"] = printable  # a page may name the labels otherwise
    return environment
