"""How well risks rank the rows of one class, and whether they can be read as probabilities."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate.metrics import Floats
from treerules.analysis.evaluate.platt_scaling import refitted
from treerules.analysis.evaluate.tally import Groups, Tally
from treerules.analysis.figures import percent
from treerules.analysis.text_table import text_table
from treerules.language.display import TextResult, printable
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome
from treerules.model.values import shown
from treerules.support.plotting import new_axes

_CURVE_POINTS = 200


@dataclass(frozen=True)
class Decile:
    """A tenth of the rows: its mean risk, the share of it that has the label, and how much more that is than in all.

    `caught` is the share of the label's rows that lie in this tenth or a riskier one.
    """

    predicted: float | None
    observed: float
    lift: float
    caught: float


class Ranking(TextResult):
    """From each row's risk of `label`, whether it is a `hit`, and its weight. A row may stand for many alike.

    Rows of equal risk count in proportion wherever a tenth ends among them. Risks that were `fitted` to these
    very rows say nothing about calibration.
    """

    def __init__(self, label: Outcome, risks: Floats, hits: NDArray[np.bool_], amounts: Any, fitted: bool = False):
        self.label, self.fitted = label, fitted
        falling, level = np.unique(-risks.clip(0, 1), return_inverse=True)
        sums = np.array([np.bincount(level, amounts * own) for own in (hits, ~hits)], np.float64)
        present = sums.any(axis=0)
        self._risks, (self._hits, self._misses) = -falling[present], sums[:, present] / sums.sum()
        self.base_rate = float(self._hits.sum())

    @classmethod
    def of(
        cls, label: Outcome, risks: Floats, hits: NDArray[np.bool_], amounts: Any, fitted: bool = False
    ) -> "Ranking | None":
        """None unless there are rows with the label and rows without."""
        both = np.any(amounts * hits) and np.any(amounts * ~hits)
        return cls(label, risks, hits, amounts, fitted) if both else None

    @cached_property
    def auc(self) -> float:
        """The chance that a row with the label is riskier than one without. A tie counts half."""
        found = self._hits.cumsum()
        return float(np.average((found - self._hits / 2) / found[-1], weights=self._misses))

    @cached_property
    def average_precision(self) -> float:
        return float(np.average(self._hits.cumsum() / (self._hits + self._misses).cumsum(), weights=self._hits))

    @cached_property
    def brier(self) -> float | None:
        """The mean squared error of the risks."""
        return None if self.fitted else float(self._hits @ (1 - self._risks) ** 2 + self._misses @ self._risks**2)

    @property
    def calibration_error(self) -> float | None:
        """The mean gap between the predicted and the observed share of a tenth."""
        gaps = [abs(own.predicted - own.observed) for own in self.deciles if own.predicted is not None]
        return sum(gaps) / len(gaps) if gaps else None

    @cached_property
    def deciles(self) -> tuple[Decile, ...]:
        """The riskiest first."""
        ends = np.linspace(0, 1, 11)
        found, expected = (self._up_to(ends, own) for own in (self._hits, self._risks * (self._hits + self._misses)))
        figures = np.array([10 * np.diff(expected), 10 * np.diff(found), found[1:] / self.base_rate]).clip(0, 1)
        return tuple(
            Decile(None if self.fitted else predicted, observed, observed / self.base_rate, caught)
            for predicted, observed, caught in figures.round(12).T.tolist()
        )

    def caught(self, share: float) -> float:
        """The share of the label's rows that are among this riskiest share of all rows."""
        return float(self._up_to(share, self._hits) / self.base_rate)

    @property
    def curve(self) -> list[tuple[float, float]]:
        """The corners of the gains chart: a share of the rows, and what it has `caught`."""
        shares = np.append(0, (self._hits + self._misses).cumsum())
        shares = shares if len(shares) <= _CURVE_POINTS else np.linspace(0, 1, _CURVE_POINTS + 1)
        return list(zip(shares.tolist(), (self._up_to(shares, self._hits) / self.base_rate).tolist(), strict=True))

    def plot(self, ax: Any = None, name: str = "rules") -> Any:
        """Draw the gains with matplotlib, and return the Axes. Pass these to another ranking to draw it beside."""
        ax = new_axes(5.2, 4.4) if ax is None else ax
        if not ax.lines:
            ax.plot([0, 100], [0, 100], ":", color="0.5", label="at random")
            ax.plot([0, 100 * self.base_rate, 100], [0, 100, 100], "--", color="0.75", label="perfect")
        ax.plot(*100 * np.array(self.curve).T, label=name)
        ax.set(xlim=(0, 100), ylim=(0, 101), xticks=range(0, 101, 10), xlabel="Rows flagged, the riskiest first (%)")
        ax.set_ylabel(f"Rows of {printable(self.label)} caught (%)", parse_math=False, usetex=False)
        ax.grid(color="0.93")
        ax.legend(frameon=False, loc="lower right")
        return ax

    def to_dict(self) -> dict[str, Any]:
        names = ("label", "base_rate", "auc", "average_precision", "brier", "calibration_error", "fitted")
        return {**{name: getattr(self, name) for name in names}, "deciles": list(map(asdict, self.deciles))}

    def summary(self) -> str:
        return (
            f"AUC {self.auc:.3f} and average precision {self.average_precision:.3f} for {printable(shown(self.label))} "
            f"({percent(self.base_rate)} of rows); the riskiest tenth holds {percent(self.deciles[0].caught)} of them"
        )

    def parts(self) -> Iterator[str]:
        yield self.summary()
        rows = (
            [number, percent(own.predicted), percent(own.observed), f"{own.lift:.2f}", percent(own.caught)]
            for number, own in enumerate(self.deciles, 1)
        )
        yield text_table(["decile", "predicted", "observed", "lift", "caught so far"], rows, 0)
        yield self.calibration_note()

    def calibration_note(self) -> str:
        if self.brier is None or self.calibration_error is None:
            return "The rules had no fresh counts, so the risks come from these same rows, which flatters them."
        return (
            f"Brier score {self.brier:.4f}; predicted and observed are {100 * self.calibration_error:.1f} points apart"
        )

    def __repr__(self) -> str:
        return f"<Ranking: AUC {self.auc:.3f} for {shown(self.label)}>"

    def _up_to(self, shares: Any, amounts: Floats) -> Any:
        return np.interp(shares, np.append(0, (self._hits + self._misses).cumsum()), np.append(0, amounts.cumsum()))


def rarer_label(totals: dict[Outcome, float]) -> Outcome | None:
    """None unless just two labels have rows."""
    present = [label for label, total in totals.items() if total]
    return min(reversed(present), key=totals.__getitem__) if len(present) == 2 else None


def label_of_interest(model: RuleModel, totals: dict[Outcome, float]) -> Outcome | None:
    """Of two labels with rows, the one that the file flags or gives the probability of, or else the rarer."""
    flagged, rarer = model.purpose.flagged, rarer_label(totals)
    line = model.calibration
    named = (None if flagged is None else model.label_of(flagged), line.label if line else None)
    return None if rarer is None else next((own for own in named if own is not None and totals.get(own)), rarer)


def has_risks(model: RuleModel) -> bool:
    return None not in model.probability_lines


def ranking_of(model: RuleModel, tally: Tally, groups: Groups, label: Outcome | None, fitted: bool) -> Ranking | None:
    """By the file's probabilities or, if `fitted`, by those that measuring on these rows would give."""
    line = model.calibration if tally.by_score else None
    if label not in model.labels or (line and line.label not in (groups.classes[at] for at in set(groups.label))):
        return None
    assert label is not None
    code = model.labels.index(label)
    hits = groups.label == code
    if fitted:
        by_decider = groups.by_decider(groups.amounts * hits) / groups.by_decider(groups.amounts).clip(1e-300)
    else:
        by_decider = np.array([own[code][0] for own in model.probability_lines if own])
    on_line = np.array(model.calibrated).take(groups.decider) & (line is not None)
    risks, hits, amounts = (own[~on_line] for own in (by_decider[groups.decider], hits, groups.amounts))
    if line:
        line, same = refitted(line, tally.by_score) if fitted else line, line.label == label
        scored = [(line.probability_at(score), hit, sums[1]) for (score, hit), sums in tally.by_score.items()]
        chances, found, weights = map(np.array, zip(*scored, strict=True))
        risks = np.append(risks, chances if same else 1 - chances)
        hits, amounts = np.append(hits, found == same), np.append(amounts, weights)
    return Ranking.of(label, risks, hits, amounts, fitted)
