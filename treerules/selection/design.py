"""What the user says, or the table shows, about which rows a fair test must hold out together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from treerules.data.adapters import MemoryTable, open_table
from treerules.data.columns import LabelledTable
from treerules.data.frames import read_inputs
from treerules.data.labels import learn_numbers, open_labels, read_labels, refuse_misaligned
from treerules.data.raw import Moments, Numbers, RawColumn
from treerules.data.roles import Amounts, Role, find_role, read_amounts, read_groups, without
from treerules.data.suspects import names_an_entity
from treerules.data.training import labelled_table, warn_of_notes
from treerules.learn.core.groups import with_groups
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.schema import Schema


class TestRows(NamedTuple):
    """Labelled rows apart from those that are learned from."""

    name: str
    X: MemoryTable
    y: Any
    amounts: Amounts

    def labelled(self, like: LabelledTable) -> LabelledTable:
        """The rows without their inputs. Labels that `like` lacks become further classes."""
        amounts, numbers, target = self.amounts, None, like.target
        if like.numbers is None:
            labels, classes = read_labels(self.y, like.classes, self.X.n_rows)
            target = replace(target, outcomes=classes)
        else:
            numbers, labels = learn_numbers(open_labels(self.y, self.X.n_rows))[0], np.zeros(self.X.n_rows, np.int32)
        table = LabelledTable((), target, labels, amounts.weights, (), amounts.counts, numbers=numbers)
        table = table.take(np.arange(len(table))[amounts.kept])
        if not (table.labels < len(like.classes)).any():
            raise DataError(f"No row of {self.name} has a class of the training rows.")
        return table

    def typed(self, like: LabelledTable) -> LabelledTable:
        """The rows, read through the inputs that are learned from."""
        inputs = tuple(column.input for column in like.columns if column.learnable)
        read, table = read_inputs(self.X, inputs, Schema(tuple(own.input for own in like.columns))), self.labelled(like)
        rows = np.arange(self.X.n_rows)[self.amounts.kept]
        unused = np.zeros(len(table), np.intp)
        columns = (read[own.input.name].take(rows) if own.learnable else own.take(unused) for own in like.columns)
        return replace(table, columns=tuple(columns))


@dataclass(frozen=True)
class Design:
    """Each column has a value for each row of the table that is learned from."""

    group: Role | None = None
    time: Role | None = None
    test: TestRows | None = None


def design_for(
    table: LabelledTable,
    amounts: Amounts,
    group: Role | None = None,
    time: Role | None = None,
    test: TestRows | None = None,
    ignored: Mapping[str, RawColumn] | None = None,
) -> tuple[LabelledTable, Design]:
    """And the table, with what these say of its groups. All but `table` still have the rows that count for nothing."""

    def kept(raw: RawColumn) -> RawColumn:
        return raw if isinstance(amounts.kept, slice) else raw.take(amounts.kept)

    if test is not None and (group or time):
        raise TreeRulesError("Test rows take the place of holding out by group or time. Give one or the other.")
    group, time = (None if role is None else Role(role.name, kept(role.raw)) for role in (group, time))
    if group is not None:
        return replace(table, groups=read_groups(group.raw)), Design(group, time)
    codes = {name: read_groups(kept(raw)) for name, raw in (ignored or {}).items() if _may_identify(name, raw)}
    # Guessed here once, since a fold may hold too few rows to show what the whole table does.
    return with_groups(replace(table, identifiers={**table.identifiers, **codes})), Design(None, time, test)


class Arguments:
    """Those of a Python call. `inputs` are the columns of `X` that the others do not name."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, count: Any, group: Any, time: Any, test: Any = None) -> None:
        refuse_misaligned(X, y, group=group, time=time)
        inputs, self.amounts = read_amounts(X, y, sample_weight, count)
        self._roles = find_role(open_table(X), group, "group"), find_role(open_table(X), time, "time")
        self._test = None if test is None else _test_rows(*split_test(test, sample_weight, count))
        self.inputs, self._y = without(inputs, group, time), y

    def table(self, **options: Any) -> LabelledTable:
        """The inputs, typed with these options of `labelled_table`."""
        table = labelled_table(self.inputs, self._y, sample_weight=self.amounts.weights, **options)
        return self.amounts.applied_to(table)

    def design(self, table: LabelledTable) -> tuple[LabelledTable, Design]:
        """Also warns of the table's notes."""
        warn_of_notes(table.notes)
        return design_for(table, self.amounts, *self._roles, self._test)


def split_test(test: Any, sample_weight: Any, count: Any) -> tuple[Any, Any, Any, Any]:
    """Its X, y, weights and counts. The columns that the other rows' arguments name are theirs too."""
    if not isinstance(test, tuple | list) or len(test) not in (2, 3):
        raise TreeRulesError("test must be (X, y) or (X, y, sample_weight).")
    weight, count = (given if isinstance(given, str) else None for given in (sample_weight, count))
    refuse_misaligned(test[0], test[1])
    return test[0], test[1], test[2] if len(test) == 3 else weight, count


def _test_rows(X: Any, y: Any, sample_weight: Any, count: Any) -> TestRows:
    return TestRows("separate rows", open_table(X), y, read_amounts(X, y, sample_weight, count)[1])


def _may_identify(name: str, raw: RawColumn) -> bool:
    if isinstance(raw, Numbers):
        return names_an_entity(name) or raw.floats() is None  # or too long for quantities
    return not isinstance(raw, Moments)
