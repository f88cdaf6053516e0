"""A first-match list under construction, which knows at all times what it predicts for each row."""

from typing import NamedTuple

import numpy as np

from treerules.learn.core.arrays import Bits, Floats, Ints, Rows, pack, signed
from treerules.learn.core.clauses import BinRules, copy_words
from treerules.learn.core.coverage import fill_covers
from treerules.learn.core.objective import Loss, row_saving
from treerules.learn.core.problem import Problem
from treerules.support.compiled import kernel, lowest_bit, section, subkernel

DEFAULT_SLOT = 0


class RuleList(NamedTuple):
    """A rule stays in its slot while others come and go. The default is in slot 0, last in `order`."""

    size: Ints  # one item: the number of rules
    order: Ints  # slots by position: the rules, the default, then the free slots
    positions: Ints  # by slot
    clauses: Ints  # (slots, most conditions, width)
    lengths: Ints
    labels: Ints
    covers: Bits  # (slots, words)
    deciders: Rows  # per row, the slot of the first rule that covers it
    predicted: Bits  # (classes, words): the rows now given each class

    @classmethod
    def of(cls, rules: BinRules, default: int, problem: Problem, room: int = 0, max_length: int = 0) -> "RuleList":
        """The list of `rules`, with `room` for more."""
        lengths = rules.lengths
        shape = len(rules) + room + 1, max(max_length, int(lengths.max(initial=0))), rules.clauses.shape[1]
        new = cls.empty(default, len(problem), problem.n_classes, shape)
        slots = slice(1, len(rules) + 1)
        new.lengths[slots], new.labels[slots] = lengths, rules.labels
        new.clauses[slots][np.arange(shape[1]) < lengths[:, None]] = rules.clauses
        fill_covers(rules.clauses, rules.starts, problem.index, new.covers[slots])
        for position in range(len(rules)):
            insert(new, position)
        return new

    @classmethod
    def empty(cls, default: int, n_rows: int, n_classes: int, shape: tuple[int, int, int]) -> "RuleList":
        """Only the default, with room for clauses of this `shape`."""
        slots, everything = shape[0], pack(np.ones(n_rows, bool))
        new = cls(
            np.zeros(1, np.int64),
            np.arange(slots, dtype=np.int64),
            np.zeros(slots, np.int64),
            np.zeros(shape, np.int64),
            np.zeros(slots, np.int64),
            np.full(slots, default, np.int64),
            np.empty((slots, len(everything)), np.int64),
            np.zeros(n_rows, np.uint32),
            np.zeros((n_classes, len(everything)), np.int64),
        )
        new.covers[DEFAULT_SLOT] = new.predicted[default] = everything
        return new

    @property
    def slots(self) -> Ints:
        return self.order[: self.size[0]]

    @property
    def default(self) -> int:
        return int(self.labels[DEFAULT_SLOT])

    def rules(self) -> BinRules:
        lengths = self.lengths[self.slots]
        held = np.arange(self.clauses.shape[1]) < lengths[:, None]
        return BinRules.from_lengths(self.clauses[self.slots][held], lengths, self.labels[self.slots])

    def predictions(self) -> Ints:
        return self.labels[self.deciders]


@subkernel
def free_slot(rules: RuleList) -> int:
    """The slot that `insert` takes next, which is the one that `remove` last gave back."""
    return signed(rules.order[rules.size[0] + 1])


@section
def fill_free_slot(rules: RuleList, clauses: Ints, label: int) -> None:
    slot = free_slot(rules)
    for position in range(len(clauses)):
        copy_words(clauses[position], rules.clauses[slot, position])
    rules.lengths[slot], rules.labels[slot] = len(clauses), label


@kernel
def insert(rules: RuleList, position: int) -> None:
    """Put the rule in the free slot, whose cover is filled in, before the rule now at `position`."""
    size, order, positions = rules.size, rules.order, rules.positions
    labels, covers = rules.labels, rules.covers
    deciders, predicted = rules.deciders, rules.predicted
    size[0] += 1
    slot = order[size[0]]
    for moved in range(size[0], position, -1):
        order[moved] = order[moved - 1]
        positions[order[moved]] = moved
    order[position], positions[slot] = slot, position
    label = labels[slot]
    for word in range(covers.shape[1]):
        bits = covers[slot, word]
        while bits:
            row, bit = np.uint64(word * 64 + lowest_bit(bits)), bits & -bits
            bits ^= bit
            if positions[deciders[row]] > position:
                predicted[labels[deciders[row]], word] ^= bit
                predicted[label, word] |= bit
                deciders[row] = slot


@kernel
def remove(rules: RuleList, position: int, loss: Loss) -> float:
    """Take a rule out, and return the loss that it saved. Its slot keeps its contents."""
    size, order, positions = rules.size, rules.order, rules.positions
    labels, covers = rules.labels, rules.covers
    deciders, predicted = rules.deciders, rules.predicted
    slot = order[position]
    for moved in range(position, size[0]):
        order[moved] = order[moved + 1]
        positions[order[moved]] = moved
    order[size[0]] = slot
    size[0] -= 1
    label, saved = labels[slot], 0.0
    for word in range(covers.shape[1]):
        bits, released = covers[slot, word] & predicted[label, word], 0
        while bits:
            if deciders[np.uint64(word * 64 + lowest_bit(bits))] == slot:
                released |= bits & -bits
            bits &= bits - 1
        predicted[label, word] ^= released
        later = position
        while released:
            successor = order[later]
            bits = released & covers[successor, word]
            later += 1
            if bits:
                released ^= bits
                predicted[labels[successor], word] |= bits
            while bits:
                row = np.uint64(word * 64 + lowest_bit(bits))
                bits &= bits - 1
                deciders[row] = successor
                saved += row_saving(loss, row, labels[successor], label)
    return saved


def savings(rules: RuleList, loss: Loss) -> Floats:
    """Per position, how much the loss would rise without that rule."""
    saved = np.empty(rules.size[0])
    for position in range(len(saved)):
        saved[position] = remove(rules, position, loss)
        insert(rules, position)
    return saved


@kernel
def saving_on(rules: RuleList, rows: Bits, position: int, loss: Loss) -> float:
    """What the rule in the free slot would save on these rows, if it stood at `position` and covered them."""
    label, saved = rules.labels[free_slot(rules)], 0.0
    for word in range(len(rows)):
        bits = rows[word] & ~rules.predicted[label, word]
        while bits:
            row = np.uint64(word * 64 + lowest_bit(bits))
            bits &= bits - 1
            if rules.positions[rules.deciders[row]] >= position:
                saved += row_saving(loss, row, rules.labels[rules.deciders[row]], label)
    return saved
