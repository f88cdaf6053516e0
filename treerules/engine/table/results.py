"""What a table's rows were given: outcomes, outputs, scores and reasons, as columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.convert import python_values
from treerules.engine.record import RecordEngine
from treerules.engine.table.conditions import Columns, condition_mask
from treerules.engine.table.masks import with_lets
from treerules.engine.table.probabilities import row_confidences
from treerules.model.expressions import Given, Passed
from treerules.model.rules import RuleModel

_MOST_SIGNATURE = 2**61


class Listed(NamedTuple):
    """A column as each row's position in `values`."""

    values: Sequence[Any]
    codes: NDArray[Any]


class Decided(NamedTuple):
    """Per row, its decider's position, and the numbers that were asked for, with NaN where they are missing.

    `computed` has the outputs, and under None the outcome, that some decider calculates, and `passed` those
    for which one passes on an input's text.
    """

    deciders: NDArray[np.int32]
    computed: dict[str | None, NDArray[np.float64]]
    scores: dict[str, NDArray[np.float64]]
    zero_divisors: Counter[str]
    passed: Mapping[str, Listed] = {}


Result = Listed | NDArray[np.float64]


def result_columns(model: RuleModel, decided: Decided) -> list[tuple[str, Result]]:
    """The outcome, rule and confidence, then each output and score."""
    deciders, codes, scored = model.deciders, decided.deciders, model.fresh_calibration
    columns: list[tuple[str, Result]] = [
        ("outcome", decided.computed.get(None, Listed([rule.outcome for rule in deciders], codes))),
        ("rule", Listed([rule.name for rule in deciders], codes)),
        ("confidence", row_confidences(model, codes, decided.scores) if scored else Listed(model.confidences, codes)),
    ]
    for at, name in enumerate(model.output_names):
        literals = Listed([rule.outputs[at][1] for rule in deciders], codes)
        columns.append((name, decided.computed.get(name, decided.passed.get(name, literals))))
    return [*columns, *decided.scores.items()]


def passed_column(given: Sequence[Given], columns: Columns, deciders: NDArray[Any]) -> Listed:
    """What each row's decider gives, where some pass on an input. The first value is text, and the last is None."""
    values: list[Any] = [own for own in given if not isinstance(own, Passed)]
    codes = (np.cumsum([not isinstance(own, Passed) for own in given], dtype=np.int32) - 1).take(deciders)
    for passed in dict.fromkeys(own for own in given if isinstance(own, Passed)):
        column, rows = columns[passed.expression.name], np.array([own == passed for own in given]).take(deciders)
        positions, texts = column.unlisted or (column.values, column.input.categories)
        codes[rows] = np.where(column.values[rows] < 0, -1, positions[rows].astype(np.int32) + len(values))
        values += texts
    values = [*(values or [""]), None]
    codes[codes < 0] = len(values) - 1
    return Listed(values, codes)


def distinct_names(names: Iterable[str]) -> list[str]:
    """A name that is taken gets `_` added."""
    found: list[str] = []
    for name in names:
        while name in found:
            name += "_"
        found.append(name)
    return found


def reasons_column(engine: RecordEngine, columns: Columns, deciders: NDArray[np.int32]) -> Listed:
    """`Decision.reasons` of each row. Of the rows that must have the same, the record engine is asked about one."""
    model = engine.model
    signatures = _signatures(engine, columns, deciders)
    _, rows, codes = np.unique(signatures, return_index=True, return_inverse=True)
    inputs = [python_values(columns[item.name].take(rows)) for item in model.used_inputs]
    numbers: dict[tuple[str, ...], int] = {}
    found = [
        numbers.setdefault(engine.reasons.of(position, raw), len(numbers))
        for position, *raw in zip(deciders[rows].tolist(), *inputs, strict=True)
    ]
    return Listed(list(numbers), np.array(found, np.int32).take(codes))


def _signatures(engine: RecordEngine, columns: Columns, deciders: NDArray[np.int32]) -> NDArray[Any]:
    conditions = engine.reasons.settling_conditions()
    if conditions is None:
        return np.arange(len(deciders))
    columns = with_lets(engine.model, columns, len(deciders))
    signatures, bound = deciders.astype(np.int64), len(engine.model.deciders)
    for condition in conditions:
        if bound > _MOST_SIGNATURE:
            distinct, signatures = np.unique(signatures, return_inverse=True)
            bound = len(distinct)
        signatures *= 2
        signatures += condition_mask(condition, columns)
        bound *= 2
    return signatures
