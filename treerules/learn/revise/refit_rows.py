"""The rows that existing rules are judged on, as bitsets. A file's examples follow the table's rows."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from treerules.analysis.check.run_examples import example_record
from treerules.data.frames import read_columns, row_count
from treerules.data.labels import read_labels, warn_if_misaligned
from treerules.data.weights import read_weights
from treerules.engine.table.masks import condition_mask, with_lets
from treerules.learn.core.arrays import Bits, pack, unpack
from treerules.learn.core.coverage import Weighing, weigh
from treerules.learn.core.pessimistic import error_limit
from treerules.learn.core.problem import split_costs, unit_mean
from treerules.model.conditions import Condition
from treerules.model.costs import Costs, cost_matrix
from treerules.model.errors import DataError
from treerules.model.reference import Values, first_match, read_record, truth
from treerules.model.rules import Rule, RuleModel
from treerules.model.schema import Outcome


class Entry(NamedTuple):
    """A rule with its class, the rows where it is true, and whether it must stay as it is."""

    rule: Rule
    label: int
    cover: Bits
    fixed: bool


class Rows:
    """`counted` rows are evidence. Protected rows are not; they are right only with the outcome that they have."""

    def __init__(self, model: RuleModel, X: Any, y: Any, sample_weight: Any, costs: Costs | None) -> None:
        if not (n_rows := row_count(X)):
            raise DataError("There are no rows to judge the rules on.")
        warn_if_misaligned(X, y)
        labels, classes = read_labels(y, model.outcomes, n_rows)
        given = read_weights(sample_weight, n_rows)
        weights = np.ones(n_rows) if given is None else given
        examples = list(_passing_examples(model))
        self._schema, self._examples = model.schema, [values for values, _ in examples]
        # Unknown values are reported when the result is measured.
        self._columns = with_lets(model, read_columns(X, model, unknown={}), n_rows)
        position = {outcome: label for label, outcome in enumerate(classes)}
        self._default = position[model.default.outcome]

        seen = set(np.unique(labels[weights > 0]).tolist())
        if costs is not None:
            weights = weights * split_costs(np.array(cost_matrix(costs, classes))[:, sorted(seen)])[0][labels]
        self.all = pack(np.ones(n_rows + len(examples), bool))
        self.entries = [
            Entry(rule, label, self.passing(rule.condition), rule.pinned or label not in seen)
            for rule, label in ((rule, position[rule.outcome]) for rule in model.rules)
        ]

        labels = np.append(labels, [position[outcome] for _, outcome in examples]).astype(np.int32)
        protected = np.arange(len(labels)) >= n_rows
        for entry, reach in zip(self.entries, self.reaches(self.entries), strict=True):
            if entry.label not in seen:
                decided = unpack(entry.cover & reach, len(labels))
                labels[decided], protected[decided] = entry.label, True
        counted = np.append(weights > 0, np.zeros(len(examples), bool)) & ~protected
        scaled = np.ones(len(labels))
        if counted.any():
            scaled[counted] = unit_mean(weights[counted[:n_rows]])
        self.counted, self._protected = pack(counted), pack(protected)
        self.weighing = Weighing.of(labels.astype(np.uint16), len(classes), scaled)

    def passing(self, condition: Condition) -> Bits:
        of_examples = np.array([bool(truth(condition, values, self._schema)) for values in self._examples], bool)
        return pack(np.append(condition_mask(condition, self._columns), of_examples))

    def reaches(self, entries: Sequence[Entry]) -> Iterator[Bits]:
        """For each rule, the rows that no earlier one takes."""
        reach = self.all
        for entry in entries:
            yield reach
            reach = reach & ~entry.cover

    def right(self, entries: Sequence[Entry]) -> Bits:
        """The rows that these rules and the default get right."""
        right: Bits = self.weighing.members[self._default]
        for entry in reversed(entries):
            right = self.right_with(entry, entry.cover, right)
        return right

    def right_with(self, entry: Entry, taken: Bits, right: Bits) -> Bits:
        """What becomes of the `right` rows when the rule decides those in `taken`."""
        own: Bits = self.weighing.members[entry.label]
        return right & ~taken | own & taken

    def loss(self, right_before: Bits, right_after: Bits) -> float:
        """The weight of the errors that a change adds: infinite if it spoils a protected row."""
        if (right_before & ~right_after & self._protected).any():
            return math.inf
        spoiled = weigh(right_before & self.counted, right_after, 0, self.weighing)[1]
        return spoiled - weigh(right_after & self.counted, right_before, 0, self.weighing)[1]

    def doubt(self, entry: Entry, rows: Bits, confidence: float) -> float:
        """How many more errors the pessimistic estimate expects of the rule on these rows than it makes."""
        errors, total = weigh(rows, ~self.counted, entry.label, self.weighing)
        return total * error_limit(errors, total, confidence) - errors


def _passing_examples(model: RuleModel) -> Iterator[tuple[Values, Outcome]]:
    for example in model.examples:
        record = example_record(model, example)
        with suppress(DataError):
            if model.deciders[first_match(model, record)].outcome == example.outcome:
                yield read_record(model, record), example.outcome
