"""What `diff` returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from treerules.analysis.figures import amount, decimals, percent, points
from treerules.analysis.text_table import text_table
from treerules.language.display import (
    TextResult,
    decider_text,
    json_outcome,
    json_record,
    printable,
    record_text,
    value_text,
)
from treerules.language.literals import format_name, format_outcome
from treerules.model.phrases import plural
from treerules.model.schema import Outcome, Value

if TYPE_CHECKING:  # it needs numpy, which a diff without data does not load
    from treerules.analysis.evaluate.ranking import Ranking

Verdict = Literal["equivalent", "different", "undecided"]
Subject = Literal["rule", "default", "input", "let", "score", "add", "target", "example", "version", "purpose"]

_RULE_PAIRS_SHOWN = 20


@dataclass(frozen=True)
class Change:
    """One edit, with the `old` and `new` text. `parts` says what of a rule changed; positions count from 1.

    `rows` counts the changed rows that the edit has a part in. It is None without a table, and for an edit that cannot
    change a decision by itself. `nodes` are the old and the new rule, `let`, input or `add` line.
    """

    kind: Literal["added", "removed", "moved", "changed"]
    subject: Subject
    name: str
    old: str | None
    new: str | None
    parts: tuple[str, ...] = ()
    old_name: str | None = None
    old_position: int | None = None
    new_position: int | None = None
    rows: int | None = None
    nodes: tuple[Any, Any] = field(default=(None, None), repr=False, compare=False)
    alone: bool = field(default=True, repr=False, compare=False)  # whether no other edit can change a decision

    def to_dict(self) -> dict[str, Any]:
        written = {own.name: getattr(self, own.name) for own in fields(self) if own.compare}
        return {**written, "parts": list(self.parts)}

    @property
    def effect(self) -> str:
        """`rows` in words. Among other edits, they are not the decisions that it would change by itself."""
        if self.rows is None:
            return ""
        if self.alone:
            return f"changes {plural(self.rows, 'decision')}"
        return f"has a part in {plural(self.rows, 'changed decision')}"

    def __str__(self) -> str:
        title = f"{self.kind} {self.subject}"
        if self.subject in ("rule", "input", "let", "score"):
            title += f" {format_name(self.name)}"
        elif self.subject == "add":
            title = f"{self.kind} line of score {format_name(self.name)}"
        effect = self.effect and f": {self.effect}"
        if self.kind == "moved":
            return printable(f"{title} from position {self.old_position} to {self.new_position}{effect}")
        if self.old_name is not None and "name" in self.parts:
            title += f" (was {format_name(self.old_name)})"
        if self.kind == "added" and self.new_position:
            title += f" at position {self.new_position}"
        texts = (("-", self.old), ("+", self.new)) if self.old != self.new else ()
        lines = (f"  {sign} {line}" for sign, text in texts if text for line in text.split("\n"))
        return "\n".join(map(printable, (title + effect, *lines)))


@dataclass(frozen=True)
class Ruling:
    """What one ruleset does with a record: an `outcome` by a `rule`, or a `refusal` with its message."""

    outcome: Outcome | None
    rule: str | None
    refusal: str | None = None
    outputs: Mapping[str, Outcome | None] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        outputs = {name: json_outcome(value) for name, value in self.outputs.items()}
        return {**asdict(self), "outcome": json_outcome(self.outcome), "outputs": outputs}

    def __str__(self) -> str:
        if self.rule is None:
            return f"refused: {self.refusal}"
        outputs = ", ".join(f"{format_name(name)}: {value_text(value)}" for name, value in self.outputs.items())
        outputs = outputs and f" with {{{outputs}}}"
        return f"{value_text(self.outcome)}{outputs} by {decider_text(self.rule)}"


@dataclass(frozen=True)
class Witness:
    """A record on which the rulesets disagree, as confirmed by the reference evaluator."""

    record: Mapping[str, Value | None]
    old: Ruling
    new: Ruling

    def to_dict(self) -> dict[str, Any]:
        return {"record": json_record(self.record), "old": self.old.to_dict(), "new": self.new.to_dict()}


@dataclass(frozen=True)
class Shift:
    """The rows that go from one outcome to another: all of them, or those of one pair of rules.

    With labels, `mended` rows are right only under the new rules, and `spoiled` rows only under the old.
    A computed outcome stands here as its text.
    """

    old_outcome: Outcome
    new_outcome: Outcome
    rows: int
    mended: int | None = None
    spoiled: int | None = None
    old_rule: str | None = None
    new_rule: str | None = None

    def cells(self) -> list[object]:
        rules = [] if self.old_rule is None else [self.old_rule, self.new_rule]
        counts = (self.rows,) if self.mended is None else (self.rows, self.mended, self.spoiled)
        return [*rules, self.old_outcome, self.new_outcome, *map(amount, counts)]


class Figure(NamedTuple):
    old: float
    new: float

    @property
    def change(self) -> float:
        return self.new - self.old

    def to_dict(self) -> dict[str, float]:
        return {"old": self.old, "new": self.new, "change": self.change}


@dataclass(frozen=True)
class DataDiff(TextResult):
    """The effect on a table. `positions` are the changed rows, counted from 0, and `columns` describes each.

    In `rows`, `changed` and the shifts, a row with a count stands for that many.
    """

    rows: int
    by_outcome: tuple[Shift, ...]
    by_rule: tuple[Shift, ...]
    accuracy: Figure | None
    cost: Figure | None
    has_costs: bool
    positions: Sequence[int] = field(repr=False)
    columns: Mapping[str, Sequence[Outcome | None]] = field(repr=False)
    has_outputs: bool = False
    weighted: bool = False
    rankings: "tuple[Ranking, Ranking] | None" = field(default=None, compare=False)  # old and new, for two classes
    errors: Mapping[str, Figure] = field(default_factory=dict)  # r2, mae and rmse, for computed outcomes

    @property
    def changed(self) -> int:
        return sum(shift.rows for shift in self.by_outcome)

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "changed": self.changed,
            "by_outcome": [{k: v for k, v in asdict(shift).items() if "rule" not in k} for shift in self.by_outcome],
            "by_rule": [asdict(shift) for shift in self.by_rule],
            "accuracy": self.accuracy and self.accuracy.to_dict(),
            "cost": self.cost and self.cost.to_dict(),
            "ranking": self.rankings and {"old": self.rankings[0].to_dict(), "new": self.rankings[1].to_dict()},
            **{name: figure.to_dict() for name, figure in self.errors.items()},
        }

    def summary(self) -> str:
        lines = [
            f"The outcome{' or an output' * self.has_outputs} changes on {self.changed:,} of {plural(self.rows, 'row')}"
        ]
        lines[0] += f" ({percent(self.changed / self.rows)})." if self.changed else "."
        if accuracy := self.accuracy:
            lines.append(
                f"{'Weighted accuracy' if self.weighted else 'Accuracy'} {percent(accuracy.old)} -> "
                f"{percent(accuracy.new)} ({points(accuracy.change)} points)"
            )
        if (cost := self.cost) and self.has_costs:
            lines.append(f"Cost {amount(cost.old)} -> {amount(cost.new)} ({amount(cost.change, '+')})")
        for name, figure in self.errors.items():
            title = "R²" if name == "r2" else name.upper()
            lines.append(f"{title} {amount(figure.old)} -> {amount(figure.new)} ({amount(figure.change, '+')})")
        return "\n".join(lines)

    def parts(self) -> list[str]:
        lines = [self.summary()]
        if self.changed:
            header = ["from", "to", "rows", *(["mended", "spoiled"] if self.accuracy else [])]
            lines += ["", text_table(header, (shift.cells() for shift in self.by_outcome), 2), ""]
            shown = self.by_rule[:_RULE_PAIRS_SHOWN]
            lines.append(text_table(["old rule", "new rule", *header], (shift.cells() for shift in shown), 4))
            if more := len(self.by_rule) - len(shown):
                lines.append(f"and {plural(more, 'smaller group')}")
        return [*lines, *(self._ranking_parts(*self.rankings) if self.rankings else ())]

    @staticmethod
    def _ranking_parts(old: "Ranking", new: "Ranking") -> Iterator[str]:
        rows = [
            ["AUC", decimals(old.auc), decimals(new.auc)],
            ["average precision", decimals(old.average_precision), decimals(new.average_precision)],
            *[["Brier score", amount(old.brier), amount(new.brier)]] * (not new.fitted),
            *(
                [f"caught in the riskiest {share:.0%}", percent(old.caught(share)), percent(new.caught(share))]
                for share in (0.1, 0.2, 0.5)
            ),
        ]
        yield from ("", text_table([f"ranking {format_outcome(new.label)}", "old", "new"], rows))
        if new.fitted:
            yield "A file lacks fresh counts, so all risks come from these same rows, which flatters them."


@dataclass(frozen=True)
class Diff(TextResult):
    """The edits; whether they can change an outcome, with a `witness` or the `doubt`; and their effect on `data`."""

    changes: tuple[Change, ...]
    verdict: Verdict
    witness: Witness | None = None
    doubt: str | None = None
    data: DataDiff | None = None

    @property
    def equivalent(self) -> bool:
        """Whether it is proven that every record gets the same outcome and outputs."""
        return self.verdict == "equivalent"

    def to_dict(self) -> dict[str, Any]:
        return {
            "changes": [change.to_dict() for change in self.changes],
            "verdict": self.verdict,
            "witness": self.witness and self.witness.to_dict(),
            "doubt": self.doubt,
            "data": self.data and self.data.to_dict(),
        }

    def parts(self) -> list[str]:
        edits = "\n".join(map(str, self.changes)) or "No edits."
        verdict = "\n".join(map(printable, self._verdict_lines()))
        return [edits, "", verdict, *(["", *self.data.parts()] if self.data else [])]

    def __repr__(self) -> str:
        return f"<Diff: {plural(len(self.changes), 'edit')}, {self.verdict}>"

    def _verdict_lines(self) -> Iterator[str]:
        if self.witness:
            yield f"The rulesets are different, for example on {record_text(self.witness.record)}"
            yield f"  old: {self.witness.old}"
            yield f"  new: {self.witness.new}"
        elif self.equivalent:
            yield "The rulesets are equivalent: every record gets the same outcome."
        else:
            yield f"It is undecided whether the rulesets can differ: {self.doubt}."
