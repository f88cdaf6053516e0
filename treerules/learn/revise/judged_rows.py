"""The rows on which edits of a rule file are judged, and what each possible decision would cost on them."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from treerules.analysis.check.run_examples import example_record, run_example
from treerules.analysis.evaluate.tally import judged_labels, label_codes, outcome_codes
from treerules.analysis.judging import Terms
from treerules.analysis.pieces import read_cases
from treerules.analysis.verdicts import verdict_key
from treerules.engine.table.masks import condition_mask, with_lets
from treerules.learn.core.arrays import Bits, Flags, Floats, Ints, pack, unpack
from treerules.learn.core.coverage import Weighing
from treerules.learn.core.objective import Loss
from treerules.learn.core.problem import unit_mean
from treerules.learn.core.rule_list import DEFAULT_SLOT, RuleList, insert
from treerules.learn.rules.assemble import rule_names
from treerules.model.conditions import Condition
from treerules.model.reference import read_record, truth
from treerules.model.rules import Default, Rule, RuleModel

_LEAST_EVIDENCE = 5


class Entry(NamedTuple):
    """A rule with the class that it stands for, the rows where it is true, and whether it must stay as it is.

    Rules have the same `verdict` if they give the same outcome and outputs.
    """

    rule: Rule
    label: int
    verdict: int
    cover: Bits
    fixed: bool


class JudgedRows:
    """The rows of the table, then the file's passing examples.

    `loss` is the real cost of giving a row each verdict, and infinite for a change that labels cannot justify: of an
    example, of a row that gets an outcome that the data lacks, or between verdicts that cost the same on every row.
    `counted` rows are evidence, and `cases` says for how many each stands. An edit that saves nothing must have been
    tried on `least_evidence` cases, which is none for the leaves of a tree: nobody wrote them as policy.
    """

    def __init__(self, model: RuleModel, X: Any, y: Any, terms: Terms) -> None:
        # Unknown values are reported when the result is measured.
        read = read_cases(model, X, y, terms, unknown={})
        columns, weighting, n_rows = read.columns, read.weighting, read.n_rows
        labels, classes = judged_labels(model, read)
        passing = [example for example in model.examples if run_example(model, example) is None]
        self._schema, self._columns = model.schema, with_lets(model, columns, n_rows)
        self._examples = [read_record(model, example_record(model, example)) for example in passing]
        self._n_rows = n_rows + len(passing)
        self.all = pack(np.ones(self._n_rows, bool))

        verdicts = _verdicts(model.deciders, {example.rule for example in passing})
        self._default, self._n_verdicts = int(verdicts[-1]), int(verdicts.max()) + 1
        meant = label_codes(model)
        in_data = np.isin(meant, labels)
        self.entries = [
            Entry(rule, int(meant[at]), int(verdicts[at]), self.passing(rule.condition), rule.pinned or not in_data[at])
            for at, rule in enumerate(model.rules)
        ]

        matches = sum(int(np.bitwise_count(entry.cover.view(np.uint64)).sum()) for entry in self.entries)
        listed = self.listed(self.entries)
        exclusive = matches == np.count_nonzero(listed.deciders != DEFAULT_SLOT)
        self.least_evidence = 0 if exclusive and looks_like_leaves(model) else _LEAST_EVIDENCE
        protected = np.arange(self._n_rows) >= n_rows
        protected |= ~in_data[listed.deciders.astype(np.int64) - 1] & (listed.deciders != DEFAULT_SLOT)
        self.counted = pack(~protected)
        labels, ones = np.pad(labels, (0, len(passing))), np.ones(n_rows)
        self.cases = np.pad(ones if weighting.counts is None else weighting.counts, (0, len(passing))) * ~protected
        relative = np.pad(ones if weighting.weights is None else weighting.weights, (0, len(passing)), "edge")

        class_prices = terms.prices(model, classes)
        prices = np.empty((len(classes), self._n_verdicts))
        prices[:, verdicts] = class_prices[:, outcome_codes(model)]
        self.dearest_error = float(prices.max())
        weights = np.where(protected, 1.0, self.cases * self._per_case(relative))
        self.loss = _loss(weights, labels.astype(np.int64), listed.predictions(), protected, prices)
        # The learner's steps only propose edits. They take one weight per row: here, what its errors cost on average.
        stakes = (class_prices - class_prices.min(axis=1, keepdims=True)).sum(axis=1).clip(1e-12)
        weights = self.cases * self._per_case(relative * stakes[labels])
        self.weighing = Weighing.of(labels.astype(np.uint16), len(classes), np.where(protected, 1.0, weights))

    def mask(self, condition: Condition) -> Flags:
        of_examples = np.array([bool(truth(condition, values, self._schema)) for values in self._examples], bool)
        return np.append(condition_mask(condition, self._columns), of_examples)

    def passing(self, condition: Condition) -> Bits:
        return pack(self.mask(condition))

    def flags(self, rows: Bits) -> Flags:
        return unpack(rows, self._n_rows)

    def indices(self, rows: Bits) -> Ints:
        return np.flatnonzero(self.flags(rows))

    def listed(self, entries: Sequence[Entry]) -> RuleList:
        """The entries as a list that predicts verdicts, in which entry i has slot i + 1."""
        listed = RuleList.empty(self._default, self._n_rows, self._n_verdicts, (len(entries) + 1, 0, 0))
        for position, entry in enumerate(entries):
            listed.covers[position + 1], listed.labels[position + 1] = entry.cover, entry.verdict
            insert(listed, position)
        return listed

    def _per_case(self, weights: Floats) -> Floats:
        """Scaled to a mean of 1 over the cases."""
        scaled = unit_mean(weights)
        return scaled / np.average(scaled, weights=self.cases) if self.cases.any() else scaled


def looks_like_leaves(model: RuleModel) -> bool:
    """Whether the rules are as a tree gives them: its names, its counts, and rules for the default's outcome too."""
    outcomes: list[Any] = [rule.outcome for rule in model.rules]
    untouched = all(rule.counts and rule.reason is None and not rule.pinned for rule in model.rules)
    if not untouched or model.stale or model.default.outcome not in outcomes:
        return False
    return [rule.name for rule in model.rules] == rule_names(outcomes)


def _verdicts(deciders: Sequence[Rule | Default], named: set[str | None]) -> Ints:
    """A rule that an example names has a verdict of its own, so that no other can stand in for it."""
    codes: dict[Hashable, int] = {}
    keys = ((verdict_key(rule), rule.name if rule.name in named else None) for rule in deciders)
    return np.array([codes.setdefault(key, len(codes)) for key in keys], np.int64)


def _loss(weights: Floats, labels: Ints, verdicts: Ints, protected: Flags, prices: Floats) -> Loss:
    """A line of the table for each pair of a label and a present verdict."""
    n_verdicts = prices.shape[1]
    pairs, lines = np.unique(np.where(protected, -1, labels) * n_verdicts + verdicts, return_inverse=True)
    label, verdict = np.divmod(pairs, n_verdicts)
    alike = np.unique(prices, axis=1, return_inverse=True)[1].ravel()
    barred = (alike[verdict][:, None] == alike) | (label < 0)[:, None]
    table = np.where(barred & (verdict[:, None] != np.arange(n_verdicts)), np.inf, prices[label])
    return Loss(weights, lines.astype(np.uint32), table)
