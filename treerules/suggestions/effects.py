"""The rows on which edits are tried, and what an edit changes on them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treerules.analysis.verdicts import verdict_key
from treerules.data.columns import Column
from treerules.engine.table.masks import calculate_lets, condition_mask, first_two
from treerules.learn.core.arrays import Bits, Flags, Ints, pack, unpack
from treerules.learn.purpose import derived_from
from treerules.learn.revise.policy_actions import as_action
from treerules.learn.rules.assemble import rule_names
from treerules.model.conditions import Condition, IsMissing, names_in
from treerules.model.expressions import Computed, Derived, names_used
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Outcome


class Effect(NamedTuple):
    """The rows that get another verdict, and that verdict."""

    rows: Ints
    verdicts: Ints


class Trial:
    """Deciders share a verdict if they give the same outcome and outputs, and neither is pinned or named by an example.

    The last `n_examples` rows are the file's passing examples. They are `locked`: no edit may change their verdict. So
    are the rows of pinned rules, and those of an outcome that labels cannot judge, which no other row may get either.
    """

    def __init__(
        self, model: RuleModel, inputs: Mapping[str, Column], n_rows: int, n_examples: int, judged: Sequence[Outcome]
    ) -> None:
        self.model, self.n_rows, self.n_examples = model, n_rows, n_examples
        self.inputs, self._lets = inputs, _calculable(model.lets, inputs)
        self.columns = calculate_lets(self._lets, inputs, n_rows)
        names = dict(zip(model.outcomes, rule_names(model.outcomes), strict=True))
        self.blanks = [_blank_rule(model, outcome, names[outcome].removesuffix("1")) for outcome in judged]
        deciders, cited = (*model.deciders, *self.blanks), {example.rule for example in model.examples}
        codes: dict[Hashable, int] = {}
        keys = ((verdict_key(own), (own.name in cited or getattr(own, "pinned", 0)) and own.name) for own in deciders)
        self.verdict_of = {own.name: codes.setdefault(key, len(codes)) for own, key in zip(deciders, keys, strict=True)}
        # Per verdict: a decider that gives it, and the position of its outcome.
        self.givers = list({self.verdict_of[own.name]: own for own in deciders}.values())
        positions: dict[Outcome | Computed, int] = {outcome: at for at, outcome in enumerate(model.outcomes)}
        self.outcomes = np.array([positions[own.outcome] for own in self.givers])
        self.unjudged = np.array([own.outcome not in judged for own in self.givers])
        self.verdicts = self._verdicts(model.deciders)

        self._everything = pack(np.ones(n_rows, bool))
        self._covers = {id(rule.condition): pack(self.mask(rule.condition)) for rule in model.rules}
        self.covers = self._stacked(model.rules, self.columns, set())
        self.first, self.second = self._first_two(self.covers)
        self.now = self.verdicts[self.first]
        self._given = np.stack([pack(self.now == verdict) for verdict in range(len(self.givers))])
        pinned = np.array([*(rule.pinned for rule in model.rules), False])
        self.locked = pinned[self.first] | self.unjudged[self.now] | (np.arange(n_rows) >= n_rows - n_examples)

    def mask(self, condition: Condition) -> Flags:
        return condition_mask(condition, self.columns)

    def forbidden(self, rows: Ints, verdicts: Ints) -> Flags:
        barred: Flags = (self.locked[rows] | self.unjudged[verdicts]) & (verdicts != self.now[rows])
        return barred

    def effect(self, edited: RuleModel) -> Effect:
        return self._effect(edited.deciders, self._covers_of(edited))

    def deciders(self, edited: RuleModel) -> Ints:
        return self._first_two(self._covers_of(edited))[0]

    def shifted(self, score: str, amounts: np.ndarray) -> Effect:
        """What adding these amounts to a score would change."""
        column = self.columns[score]
        columns = {**self.columns, score: replace(column, values=column.values + amounts)}
        changed = {score, *derived_from(self.model, [score])}
        if len(changed) > 1:
            # Calculated as an exact input would be, which is near enough for a proposal.
            columns = calculate_lets([let for let in self._lets if let.name in changed - {score}], columns, self.n_rows)
        return self._effect(self.model.deciders, self._stacked(self.model.rules, columns, changed))

    def _first_two(self, covers: Bits) -> tuple[np.ndarray, np.ndarray]:
        return first_two((unpack(cover, self.n_rows) for cover in covers[:-1]), self.n_rows, len(covers) - 1)

    def _covers_of(self, edited: RuleModel) -> Bits:
        if edited.lets is self.model.lets:
            return self._stacked(edited.rules, self.columns, set())
        lets = _calculable(edited.lets, self.inputs)
        columns = calculate_lets(lets, self.inputs, self.n_rows)
        return self._stacked(edited.rules, columns, {let.name for let in lets})

    def _stacked(self, rules: Sequence[Rule], columns: Mapping[str, Column], changed: set[str]) -> Bits:
        """(deciders, words). Only conditions that are new, or that test a `changed` name, are evaluated."""

        def cover(condition: Condition) -> Bits:
            known = self._covers.get(id(condition))
            if known is None or (changed and not changed.isdisjoint(names_in(condition))):
                return pack(condition_mask(condition, columns))
            return known

        return np.stack([*(cover(rule.condition) for rule in rules), self._everything])

    def _effect(self, deciders: Sequence[Rule | Default], covers: Bits) -> Effect:
        verdicts, moved = self._verdicts(deciders), covers.copy()
        moved[1:] &= ~np.bitwise_or.accumulate(covers[:-1])
        moved &= ~self._given[verdicts]
        positions, words = moved.nonzero()
        entries, bits = unpack(moved[positions, words][:, None], 64).nonzero()
        return Effect(words[entries] * 64 + bits, verdicts[positions[entries]])

    def _verdicts(self, deciders: Sequence[Rule | Default]) -> Ints:
        return np.array([self.verdict_of[own.name] for own in deciders], np.int64)


def _calculable(lets: Sequence[Derived], inputs: Mapping[str, Column]) -> list[Derived]:
    there, found = set(inputs), []
    for let in lets:
        if there.issuperset(names_used(let)):
            there.add(let.name)
            found.append(let)
    return found


def _blank_rule(model: RuleModel, outcome: Outcome, stem: str) -> Rule:
    """A new rule for this outcome, yet without its condition. It has the outputs that the file most often gives."""
    alike = tuple(rule for rule in model.rules if rule.outcome == outcome)
    precedents = replace(model, rules=alike) if alike or model.default.outcome == outcome else model
    outputs = as_action(Default(model.label_of(outcome)), precedents).outputs
    taken = {rule.name for rule in model.rules}
    name = next(name for number in range(1, len(taken) + 2) if (name := f"{stem}{number}") not in taken)
    named = not model.rules or any(rule.named for rule in model.rules)
    return Rule(name, IsMissing(""), outcome, named=named, outputs=outputs)
