"""How much the rules rely on each input."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate.numeric import NumericEvaluation
from treerules.analysis.evaluate.performance import Evaluation
from treerules.analysis.verdicts import names_given
from treerules.data.columns import Column
from treerules.data.convert import missing_mask
from treerules.model.rules import Rule, RuleModel
from treerules.model.schema import Input


@dataclass(frozen=True)
class InputUsage:
    """The number of rules that use an input, the share of rows that they decide, and the share that lacks it."""

    input: Input
    rules: int
    coverage: float
    missing: float


def input_usage(
    model: RuleModel,
    evaluation: Evaluation | NumericEvaluation,
    columns: Mapping[str, Column],
    counts: NDArray[np.int64] | None = None,
) -> list[InputUsage]:
    """Each used input, the one whose rules decide the most rows first."""
    decided: dict[str, list[int]] = {item.name: [] for item in model.used_inputs}
    for at, rule in enumerate(model.deciders):
        names = {name for used in names_given(rule) for name in model.inputs_behind[used]}
        for name in names.union(model.inputs_of(rule.condition) if isinstance(rule, Rule) else ()):
            decided[name].append(evaluation.rules[at].decided)
    missing = {name: float(np.average(missing_mask(columns[name]), weights=counts)) for name in decided}
    usage = (
        InputUsage(item, len(rows), sum(rows) / evaluation.rows, missing[item.name])
        for item, rows in zip(model.used_inputs, decided.values(), strict=True)
    )
    return sorted(usage, key=lambda entry: -entry.coverage)
