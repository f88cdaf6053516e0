"""How rules keep to the flag rate and the precision that their file records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate.metrics import Z_95, wilson_interval
from treerules.analysis.figures import percent
from treerules.model.costs import Costs
from treerules.model.expressions import Computed
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome
from treerules.model.values import shown


@dataclass(frozen=True)
class Flagging:
    """Of `rows` rows, the share that is flagged as `label`; of those, the share that is right; and the share caught."""

    label: Outcome
    rows: int
    flag_rate: float
    precision: float | None
    caught: float | None
    max_flag_rate: float | None
    min_precision: float | None
    counted_rows: int = 0  # in the file

    @classmethod
    def of(
        cls, model: RuleModel, label: Outcome, flags: NDArray[Any], wanted: NDArray[Any], amounts: Any, rows: int
    ) -> "Flagging":
        """The arrays are by row, or by group of rows."""
        whole, flagged, there, caught = (float(np.sum(amounts * own)) for own in (1, flags, wanted, flags & wanted))
        shares = flagged / whole, caught / flagged if flagged else None, caught / there if there else None
        return cls(label, rows, *shares, model.purpose.flag_rate, model.purpose.min_precision, counted_rows(model))

    def breaches(self, z: float = Z_95) -> Iterator[str]:
        """Each limit that is missed by more than `z` standard errors, of these rows and of those that set the rules."""
        rows = 1 / (1 / self.rows + 1 / (self.counted_rows or np.inf))
        most, least, precision = self.max_flag_rate, self.min_precision, self.precision
        if most is not None and wilson_interval(self.flag_rate, rows, max(z, 1e-9))[0] > most * (1 + 1e-5):
            yield f"{percent(self.flag_rate)} of the rows are flagged, and the limit is {percent(most)}"
        if least is not None and precision is not None:
            highest = wilson_interval(precision, rows * self.flag_rate, max(z, 1e-9))[1]
            if highest < least * (1 - 1e-5):
                yield f"{percent(precision)} of the flags are right, and the limit is {percent(least)}"

    def costs(self, labels: Sequence[Outcome]) -> Costs:
        """Those at which a flag pays where the label is commoner than among the rows that are now left unflagged."""
        missed = self.flag_rate * (self.precision or 0) * (1 / self.caught - 1) if self.caught else 0
        bar = min(max(missed / max(1 - self.flag_rate, 1e-9), 1e-4), 0.5)
        return {(self.label, other): (1 - bar) / bar for other in labels if other != self.label}

    def __str__(self) -> str:
        most, least = self.max_flag_rate, self.min_precision
        text = (
            f"Flags {percent(self.flag_rate)} of rows{f' (at most {percent(most)})' if most else ''} and catches "
            f"{percent(self.caught)} of {shown(self.label)}, with a precision of {percent(self.precision)}"
            f"{f' (at least {percent(least)})' if least else ''}"
        )
        return text + "\nThis is outside the budget by more than chance explains." * any(self.breaches())


def flagged_label(model: RuleModel) -> Outcome | None:
    """The label that the budget is about. Unless the file names it, that is the one which the default does not mean."""
    purpose, default = model.purpose, model.default.outcome
    if (purpose.flag_rate is None and purpose.min_precision is None) or isinstance(default, Computed):
        return None
    if purpose.flagged is not None:
        return model.label_of(purpose.flagged)
    others = [label for label in model.labels if label != model.label_of(default)]
    return others[0] if len(others) == 1 else None


def flagging_of(
    model: RuleModel, classes: Sequence[Outcome], predicted: Any, actual: Any, amounts: Any, rows: int
) -> Flagging | None:
    """From positions in `classes`. None for rules without a budget."""
    if (label := flagged_label(model)) is None or label not in classes:
        return None
    return Flagging.of(model, label, predicted == classes.index(label), actual == classes.index(label), amounts, rows)


def counted_flagging(model: RuleModel) -> Flagging | None:
    """From the counts in the file, if they are fresh."""
    label = flagged_label(model)
    cells = [
        (model.label_of(rule.outcome) == label, own == label, amount)
        for rule in model.deciders
        if rule.counts and not isinstance(rule.outcome, Computed)
        for own, amount in rule.counts.weights or rule.counts.rows
        if amount
    ]
    if label is None or model.stale or not cells:
        return None
    flags, wanted, amounts = map(np.array, zip(*cells, strict=True))
    return Flagging.of(model, label, flags, wanted, amounts, counted_rows(model))


def counted_rows(model: RuleModel) -> int:
    return sum(rule.counts.total for rule in model.deciders if rule.counts)
