"""The terms on which a ruleset is judged: what its file records, unless the caller says otherwise."""

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.adapters import MemoryTable, open_table
from treerules.data.labels import match_labels, refuse_misaligned
from treerules.data.roles import Amounts, Role, find_role, read_counts
from treerules.data.weights import read_weights
from treerules.model.costs import Costs, cost_matrix
from treerules.model.errors import DataError, did_you_mean
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome, same_kind
from treerules.model.values import fold

if TYPE_CHECKING:
    from treerules.data.files.reader import FileTable

_UNWEIGHTED = "To count each row once, use --unweighted, or sample_weight=1 and count=1."


class Terms(NamedTuple):
    """`sample_weight` and `count` are values, the name of a column, or None."""

    sample_weight: Any = None
    count: Any = None
    costs: Costs | None = None
    class_weights: tuple[tuple[Outcome, float], ...] = ()
    recorded: bool = False  # whether the costs are the file's, which may name classes that this data lacks

    @classmethod
    def of(
        cls,
        model: RuleModel,
        sample_weight: Any = None,
        count: Any = None,
        costs: Costs | None = None,
        *,
        recounting: bool = False,
    ) -> "Terms":
        """A weight or count of 1 turns the recorded column off. Any `costs` replace its costs and class weights.

        When `recounting`, weighted counts must not turn into plain ones unasked.
        """
        purpose = model.purpose
        if recounting and sample_weight is None and purpose.weight_column is None and was_weighted(model):
            raise DataError(
                "These rules were measured with row weights, and their file names no weight column. "
                "Give the weights with --weight or sample_weight. To do without, use --unweighted or sample_weight=1."
            )
        columns = _unless_told(purpose.weight_column, sample_weight), _unless_told(purpose.count_column, count)
        if costs is None:
            return cls(*columns, dict(purpose.costs), purpose.class_weights, recorded=True)
        return cls(*columns, costs)

    @property
    def has_costs(self) -> bool:
        return bool(self.costs or self.class_weights)

    def read(self, X: Any, *, whole: bool = True) -> Amounts:
        """From a table in memory, which is the `whole` of the data or a piece."""
        if self.sample_weight is None and self.count is None:
            return Amounts()
        refuse_misaligned(X, sample_weight=self.sample_weight, count=self.count)
        table = open_table(X)
        counted = _role(table, self.count, "count")
        counts = None if counted is None else read_counts(counted)
        if not isinstance(self.sample_weight, str):
            return Amounts(read_weights(self.sample_weight, table.n_rows, whole=whole), counts)
        column = table.column(find_column(table.names, self.sample_weight, "weight"))
        try:
            return Amounts(read_weights(column, table.n_rows, whole=whole), counts)
        except DataError as error:
            raise DataError(f"{error} The weights come from {self.sample_weight!r}.", self.sample_weight) from None

    def refuse_doubtful_columns(self, table: "FileTable") -> None:
        """`table.X` holds a column of doubtful numbers, such as 1.500, as text. Weights must not be guessed from it."""
        for name in (self.sample_weight, self.count):
            if isinstance(name, str) and table.file.layout.columns.find(name) is not None:
                table.column(name)

    def prices(
        self, model: RuleModel, classes: Sequence[Outcome], also_known: Sequence[Outcome] = ()
    ) -> NDArray[np.float64]:
        """`prices[actual class, position in model.outcomes]`.

        A cost may name the label that an outcome means, or the outcome itself, which then comes first. The caller's
        costs must name classes, outcomes, or else the `also_known`.
        """
        if not self.recorded:
            named = {name for pair in self.costs or () if isinstance(pair, tuple) for name in pair}
            cost_matrix(self.costs, [*dict.fromkeys((*classes, *model.outcomes, *named.intersection(also_known)))])
        meant = label_positions(model)
        prices: NDArray[np.float64] = (np.arange(len(classes))[:, None] != meant).astype(np.float64)
        costs = (self.costs or {}).items()
        for (actual, predicted), cost in costs:
            prices[
                np.ix_(_named(actual, classes), np.flatnonzero(np.isin(meant, _named(predicted, classes))).tolist())
            ] = cost
        for (actual, predicted), cost in costs if model.means else ():
            if not _named(predicted, classes):
                prices[np.ix_(_named(actual, classes), _named(predicted, model.outcomes))] = cost
        for label, weight in self.class_weights:
            prices[_named(label, classes)] *= weight
        return prices


def was_weighted(model: RuleModel) -> bool:
    return model.purpose.weighted or any(rule.counts and rule.counts.weights for rule in model.deciders)


def aims_at_a_rate(model: RuleModel) -> bool:
    """Whether it was learned for a share of flags or a precision, and records no costs to judge it by."""
    purpose = model.purpose
    limited = purpose.flag_rate is not None or purpose.min_precision is not None
    return limited and not (purpose.costs or purpose.class_weights)


def label_positions(model: RuleModel) -> NDArray[np.int32]:
    """For each of `model.outcomes`, the position in `model.labels` of the label that it means."""
    position = {label: code for code, label in enumerate(model.labels)}
    return np.array([position[model.label_of(outcome)] for outcome in model.outcomes], np.int32)


def find_column(names: Sequence[str], name: str, role: str, advice: str = _UNWEIGHTED) -> int:
    """Where a column that is no input stands, such as that of the weights."""
    found = [at for at, own in enumerate(names) if own == name]
    found = found or [at for at, own in enumerate(names) if fold(own) == fold(name)]
    if len(found) != 1:
        problem = "several columns have that name." if found else "the data has no such column."
        parts = (f"The {role}s come from {name!r}, but {problem}", did_you_mean(name, names), advice)
        raise DataError(" ".join(filter(None, parts)), name)
    return found[0]


def _unless_told(recorded: str | None, given: Any) -> Any:
    if given is None:
        return recorded
    return None if isinstance(given, Real) and given == 1 else given


def _role(table: MemoryTable, given: Any, role: str) -> Role | None:
    if isinstance(given, str):
        given = table.names[find_column(table.names, given, role)]
    return find_role(table, given, role)


def _named(name: Outcome, among: Sequence[Outcome]) -> list[int]:
    """The position, if any, of what a cost names. It is matched as a label in the data would be."""
    alike = [other for other in among if same_kind(other, name)]
    if alike and (matched := match_labels([name], alike)[0]) in alike:
        return [next(at for at, other in enumerate(among) if other == matched and same_kind(other, name))]
    return []
