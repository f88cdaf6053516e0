"""What `drift` returns."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

from treerules.analysis.figures import amount, percent
from treerules.analysis.text_table import text_table
from treerules.language.display import TextResult, decider_text, printable
from treerules.language.literals import format_name, format_outcome
from treerules.model.phrases import listing, plural, series
from treerules.model.schema import Outcome

Kind = Literal["outcome", "rule", "blank", "unknown", "add", "mean"]
_HEADER = ("kind", "name", "before", "now", "")
_MOST_LINES = 60


@dataclass(frozen=True)
class Comparison:
    """A share of the rows or, for the kind "mean", a mean. `before` is None if the file does not record it.

    It has `shifted` if the difference is both large and beyond chance. `inputs` are then behind that: each of them
    or, if `certain` is false, at least one. `values` are an input's commonest unknown values. A rule that
    has no name of its own in the file has its `line`.
    """

    kind: Kind
    name: Outcome
    before: float | None
    now: float | None
    p_value: float | None
    shifted: bool
    inputs: tuple[str, ...] = ()
    certain: bool = True
    values: tuple[Any, ...] = ()
    line: int | None = None

    @property
    def message(self) -> str:
        before, now = self.figures
        name = str(self.name)
        change = f"{now} of the rows, " + ("more than the counts allow" if self.before is None else f"was {before}")
        if self.kind == "blank":
            return f"The input {format_name(name)} is blank in {change}."
        if self.kind == "unknown":
            examples = f": {listing(self.values)}" if self.values else ""
            return f"The input {format_name(name)} has an unknown value in {change}{examples}."
        rule = decider_text(name) + (f", on line {self.line}," if self.line else "")
        text = {
            "outcome": f"The outcome {format_outcome(self.name)} goes to {change}.",
            "rule": f"{rule[0].upper()}{rule[1:]} decides {change}.",
            "add": f"The line that adds {name} applies to {change}.",
            "mean": f"The mean of {format_name(name)} is {now}, was {before}.",
        }[self.kind]
        return text if not self.inputs or self.inputs == (name,) else f"{text} Behind it: {self.behind}."

    @property
    def behind(self) -> str:
        return series(map(format_name, self.inputs), "and" if self.certain else "or") if self.inputs else ""

    @property
    def figures(self) -> tuple[str, str]:
        write = amount if self.kind == "mean" else percent
        return write(self.before), write(self.now)


@dataclass(frozen=True)
class Drift(TextResult):
    """A sequence of its `findings`, so it is true if anything has shifted."""

    rows: int
    rows_before: int
    comparisons: tuple[Comparison, ...]
    notes: tuple[str, ...] = ()

    @property
    def findings(self) -> tuple[Comparison, ...]:
        return tuple(own for own in self.comparisons if own.shifted)

    @property
    def shown(self) -> list[Comparison]:
        """Without the inputs that have no blanks or unknown values and, in a long list, the rules that held steady."""
        kept = [own for own in self.comparisons if own.kind not in ("blank", "unknown") or own.before or own.now]
        return kept if len(kept) <= _MOST_LINES else [own for own in kept if own.shifted or own.kind == "outcome"]

    def __len__(self) -> int:
        return len(self.findings)

    def __iter__(self) -> Iterator[Comparison]:
        return iter(self.findings)

    def __getitem__(self, position: int) -> Comparison:
        return self.findings[position]

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "rows_before": self.rows_before,
            "findings": [{**asdict(own), "message": own.message} for own in self],
            "comparisons": [asdict(own) for own in self.comparisons],
            "notes": list(self.notes),
        }

    def summary(self) -> str:
        found = plural(len(self), "shift") if self else "No drift"
        return f"{found} in {plural(self.rows, 'row')}, against the {self.rows_before:,} that were measured"

    def parts(self) -> Iterator[str]:
        yield self.summary()
        if self:
            yield from ("", *(printable(own.message) for own in self))
        lines = ([own.kind, own.name, *own.figures, "shifted" * own.shifted] for own in self.shown)
        yield from ("", text_table(_HEADER, lines, 2))
        if self.notes:
            yield from ("", *map(printable, self.notes))

    def __repr__(self) -> str:
        return f"<Drift: {self.summary()}>"
