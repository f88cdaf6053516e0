"""What `evaluate` returns. Shares are weighted if weights were given; numbers of rows are always real rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from treerules.analysis.evaluate.flagging import Flagging
from treerules.analysis.evaluate.ranking import Ranking
from treerules.analysis.figures import NO_VALUE, Figures, amount, percent, points
from treerules.analysis.text_table import text_table
from treerules.language.display import printable
from treerules.model.phrases import plural
from treerules.model.schema import Outcome

MATRIX_CLASSES = 30


@dataclass(frozen=True)
class ClassScore:
    """`precision` is None if no row gets the class."""

    label: Outcome
    rows: int
    predicted: int
    precision: float | None
    recall: float
    f1: float
    f_beta: float


@dataclass(frozen=True)
class Removal:
    """What would change without a rule: its rows would go to the next rule that is true."""

    changed: int
    accuracy_change: float
    cost_change: float


@dataclass(frozen=True)
class RuleScore:
    """`precision` is the share of the decided rows that are right, and `interval` its 95% Wilson interval.

    They and `lift` are None if the rule decides no row. They and `errors` are None if the rule's outcome
    is an action that no label can confirm, such as "refer". `coverage` is the share of all rows that
    the rule decides. The default has no `removal`.
    """

    name: str
    outcome: Outcome
    matched: int
    decided: int
    errors: int | None
    coverage: float
    coverage_interval: tuple[float, float]
    precision: float | None
    interval: tuple[float, float] | None
    lift: float | None
    removal: Removal | None


@dataclass(frozen=True)
class AbsentOutcome:
    """An outcome such as "refer", which is no class and means none, with the labels of the rows that get it."""

    outcome: Outcome
    rows: int
    labels: tuple[tuple[Outcome, int], ...]


@dataclass(frozen=True)
class Evaluation(Figures):
    """`confusion[actual][predicted]` follows `classes`; `rules` ends with the default.

    `accuracy` is over all rows, so a row that gets an absent outcome is not right; `accuracy_on_rest`
    leaves such rows out. `unknown_labels` are the labels that are no outcome of the ruleset.
    """

    rows: int
    weighted: bool
    classes: tuple[Outcome, ...]
    confusion: tuple[tuple[float, ...], ...]
    accuracy: float
    error_rate: float
    balanced_accuracy: float
    majority_accuracy: float
    accuracy_on_rest: float | None
    cost: float
    mean_cost: float
    has_costs: bool
    beta: float
    per_class: tuple[ClassScore, ...]
    absent_outcomes: tuple[AbsentOutcome, ...]
    unknown_labels: tuple[Outcome, ...]
    rules: tuple[RuleScore, ...]
    flagging: Flagging | None = None
    ranking: Ranking | None = field(default=None, compare=False)  # for two classes

    def commonest(self, classes: Sequence[Outcome]) -> list[Outcome]:
        """Those of `classes` that a confusion matrix has room to show, in the same order."""
        sizes = {score.label: score.rows for score in self.per_class}
        common = set(sorted(classes, key=lambda label: -sizes.get(label, 0))[:MATRIX_CLASSES])
        return [label for label in classes if label in common]

    def parts(self) -> Iterator[str]:
        yield from (self._summary(), "", *self._matrix(), "", self._class_table(), "", *self._notes())
        if self.ranking:
            yield from (*self.ranking.parts(), "")
        yield from self._rule_table()

    def __repr__(self) -> str:
        return f"<Evaluation: accuracy {percent(self.accuracy)} on {plural(self.rows, 'row')}>"

    def _summary(self) -> str:
        lines = [
            f"Accuracy {percent(self.accuracy)} on {plural(self.rows, 'weighted row' if self.weighted else 'row')}"
            f" (always guessing the majority: {percent(self.majority_accuracy)})",
            f"Error rate {percent(self.error_rate)}, balanced accuracy {percent(self.balanced_accuracy)}",
        ]
        if self.has_costs:
            lines.append(f"Cost {amount(self.cost)} in all, {amount(self.mean_cost)} on average")
        if self.flagging:
            lines.append(str(self.flagging))
        return "\n".join(lines)

    def _matrix(self) -> Iterator[str]:
        labels = self.commonest(self.classes)
        places = list(map(self.classes.index, labels))
        lines = zip(labels, (self.confusion[place] for place in places), strict=True)
        rows = ([label, *(amount(cells[place]) for place in places)] for label, cells in lines if any(cells))
        left_out = len(self.classes) - len(labels)
        yield text_table(["actual \\ predicted", *labels], rows)
        if left_out:
            yield f"The {left_out:,} rarest classes are not shown."

    def _class_table(self) -> str:
        header = ["class", "rows", "precision", "recall", "F1"] + ([] if self.beta == 1 else [f"F{self.beta:g}"])
        rows = (
            [score.label, amount(score.rows), *map(percent, (score.precision, score.recall, score.f1, score.f_beta))]
            for score in self.per_class
        )
        return text_table(header, (row[: len(header)] for row in rows))

    def _notes(self) -> Iterator[str]:
        if self.absent_outcomes:
            rows = (
                [item.outcome, ", ".join(f"{printable(label)} {count:,}" for label, count in item.labels), item.rows]
                for item in self.absent_outcomes
            )
            table = text_table(["outcome that the data lacks", "labels of its rows", "rows"], rows, 2)
            yield from (table, f"Accuracy on the other rows: {percent(self.accuracy_on_rest)}", "")
        if self.unknown_labels:
            yield f"Labels that are no outcome of these rules: {', '.join(map(printable, self.unknown_labels))}"
            yield ""

    def _rule_table(self) -> tuple[str, str]:
        header = ["rule", "outcome", "matched", "decided", "errors", "precision", "95% interval", "lift", "if removed"]
        table = text_table(header + ["cost"] * self.has_costs, map(self._rule_row, self.rules), 2)
        meaning = "the change in accuracy, in points" + ", and in cost" * self.has_costs
        return table, f'"if removed" is {meaning}.'

    def _rule_row(self, rule: RuleScore) -> list[object]:
        removal = rule.removal
        row: list[object] = [
            rule.name,
            rule.outcome,
            *map(amount, (rule.matched, rule.decided, rule.errors)),
            percent(rule.precision),
            " to ".join(map(percent, rule.interval)) if rule.interval else NO_VALUE,
            NO_VALUE if rule.lift is None else f"{rule.lift:.2f}",
            points(removal.accuracy_change) if removal else NO_VALUE,
        ]
        return row + [amount(removal.cost_change if removal else None, "+")] * self.has_costs
