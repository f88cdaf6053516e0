"""How much the rules rely on each input."""

from collections.abc import Mapping
from dataclasses import dataclass

from treerules.analysis.evaluate.performance import Evaluation
from treerules.data.columns import Column
from treerules.data.convert import missing_mask
from treerules.model.rules import RuleModel
from treerules.model.schema import Input


@dataclass(frozen=True)
class InputUsage:
    """The number of rules that test an input, the share of rows that they decide, and the share that lacks it."""

    input: Input
    rules: int
    coverage: float
    missing: float


def input_usage(model: RuleModel, evaluation: Evaluation, columns: Mapping[str, Column]) -> list[InputUsage]:
    """Each used input, the one whose rules decide the most rows first."""
    decided: dict[str, list[int]] = {item.name: [] for item in model.used_inputs}
    for rule, score in zip(model.rules, evaluation.rules, strict=False):
        for name in model.inputs_of(rule.condition):
            decided[name].append(score.decided)
    usage = (
        InputUsage(item, len(rows), sum(rows) / evaluation.rows, float(missing_mask(columns[item.name]).mean()))
        for item, rows in zip(model.used_inputs, decided.values(), strict=True)
    )
    return sorted(usage, key=lambda entry: -entry.coverage)
