"""What `evaluate` returns for groups. Values are weighted if weights were given; numbers of rows are real rows."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

from treerules.analysis.figures import NO_VALUE, amount, percent
from treerules.analysis.text_table import text_table
from treerules.language.display import TextResult, printable
from treerules.language.literals import format_outcome
from treerules.model.phrases import plural
from treerules.model.schema import Outcome

Kind = Literal["outcome", "errors", "mistake", "mean", "mae", "bias", "missing"]
SHOWN_MISTAKES = 6


@dataclass(frozen=True)
class Measure:
    """A "mistake" is a row labelled `label` whose outcome means `outcome`. Its rate is of the rows with that label."""

    kind: Kind
    outcome: Outcome | None = None
    label: Outcome | None = None

    @property
    def is_rate(self) -> bool:
        return self.kind not in ("mean", "mae", "bias")

    @property
    def title(self) -> str:
        outcome, label = ("" if own is None else format_outcome(own) for own in (self.outcome, self.label))
        return {
            "outcome": f"Outcome {outcome}",
            "errors": "Errors of any kind",
            "mistake": f"Error: {label} taken as {outcome}",
            "mean": "Mean outcome",
            "mae": "Mean absolute error",
            "bias": "Bias: mean of outcome minus truth",
            "missing": "Outcome missing",
        }[self.kind]

    def write(self, value: float | None) -> str:
        return percent(value) if self.is_rate else amount(value)


@dataclass(frozen=True)
class Figure:
    """A rate, `rows` out `of` so many, or a mean. `interval` is at 95%, and `ratio` is to the highest group's value."""

    rows: int
    of: int
    value: float | None
    interval: tuple[float, float] | None
    ratio: float | None = None


@dataclass(frozen=True)
class GroupFigures:
    """`name` is None for the rows where the column is blank, and like "2024-01" for a month."""

    name: Outcome | None
    rows: int
    figures: tuple[Figure, ...]

    @property
    def title(self) -> str:
        return "(blank)" if self.name is None else printable(self.name)


@dataclass(frozen=True)
class Breakdown(TextResult):
    """Each group has one figure for each of `measures`."""

    column: str
    monthly: bool
    labelled: bool
    weighted: bool
    measures: tuple[Measure, ...]
    groups: tuple[GroupFigures, ...]

    @property
    def shown(self) -> list[tuple[Measure, list[tuple[GroupFigures, Figure]]]]:
        """Measure by measure. Of the kinds of error, only the commonest."""
        first = sum(measure.kind != "mistake" for measure in self.measures)
        measures = enumerate(self.measures[: first + SHOWN_MISTAKES])
        return [(measure, [(group, group.figures[at]) for group in self.groups]) for at, measure in measures]

    def to_dict(self) -> dict[str, Any]:
        groups = [{"group": own.name, "rows": own.rows, "figures": list(self._figures(own))} for own in self.groups]
        flags = {"monthly": self.monthly, "labelled": self.labelled, "weighted": self.weighted}
        return {"column": self.column, **flags, "groups": groups}

    def to_frame(self) -> Any:
        """A pandas frame with a row for each group and measure."""
        import pandas as pd

        return pd.DataFrame([{"group": own.name, **figure} for own in self.groups for figure in self._figures(own)])

    def summary(self) -> str:
        rows = plural(sum(group.rows for group in self.groups), "weighted row" if self.weighted else "row")
        return (
            f"{rows} by {printable(self.column)}, in {plural(len(self.groups), 'month' if self.monthly else 'group')}"
        )

    def remarks(self) -> list[str]:
        remarks = ["Intervals are at 95%. A ratio is to the highest group's figure."]
        if left_out := len(self.measures) - len(self.shown):
            remarks.append(f"Not shown: {plural(left_out, 'rarer kind')} of error, which `eval --json` lists.")
        return remarks + ["There are no labels, so errors are not counted."] * (not self.labelled)

    def __repr__(self) -> str:
        return f"<Breakdown: {self.summary()}>"

    def _figures(self, group: GroupFigures) -> Iterator[dict[str, Any]]:
        return ({**asdict(measure), **asdict(own)} for measure, own in zip(self.measures, group.figures, strict=True))

    def parts(self) -> Iterator[str]:
        yield self.summary()
        for measure, figures in self.shown:
            counts = ["rows", "of", "rate"] if measure.is_rate else ["rows", "mean"]
            lines = [
                [
                    group.title,
                    *map(amount, (own.rows, own.of)[: len(counts) - 1]),
                    measure.write(own.value),
                    " to ".join(map(measure.write, own.interval)) if own.interval else NO_VALUE,
                    NO_VALUE if own.ratio is None else f"{own.ratio:.2f}",
                ]
                for group, own in figures
            ]
            yield from ("", printable(measure.title), text_table([self.column, *counts, "interval", "ratio"], lines))
        yield from ("", " ".join(self.remarks()))
