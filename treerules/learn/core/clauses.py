"""Conditions on bins, as the kernels hold them.

A clause is a row of integers: column, kind, cut, then a bitmask of bins. Every kind but MISSING fails
on a missing value, as in the rule language.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.learn.core.arrays import Ints, signed
from treerules.learn.core.binning import NOMINAL, NUMERIC, Grid
from treerules.support.compiled import kernel, subkernel

COLUMN, KIND, CUT, MASK = range(4)
AT_MOST, ABOVE, AMONG, MISSING, KNOWN = range(5)


def clause_width(grid: Grid, multiway: bool = False) -> int:
    """A multiway tree may give each level of an ordered column a branch, which takes a mask too."""
    masked = grid.scales != NUMERIC if multiway else grid.scales == NOMINAL
    return MASK + (int(grid.n_bins[masked].max(initial=0)) + 63) // 64


@dataclass(frozen=True)
class BinRules:
    """Conjunctions of clauses, each with a class. Rule r is `clauses[starts[r]:starts[r + 1]]`."""

    clauses: Ints
    starts: Ints
    labels: Ints

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rule: int) -> Ints:
        return self.clauses[self.starts[rule] : self.starts[rule + 1]]

    @property
    def lengths(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    @classmethod
    def from_lengths(cls, clauses: Ints, lengths: Ints, labels: Ints) -> "BinRules":
        starts = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=starts[1:])
        return cls(clauses, starts, labels)

    @classmethod
    def join(cls, parts: "list[BinRules]") -> "BinRules":
        return cls.from_lengths(
            np.concatenate([part.clauses for part in parts]),
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.labels for part in parts]),
        )

    def take(self, rules: NDArray[Any]) -> "BinRules":
        """The rules at these positions, in this order, or where this mask is true."""
        lengths = self.lengths[rules]
        shifts = np.repeat(self.starts[:-1][rules] - (lengths.cumsum() - lengths), lengths)
        return self.from_lengths(self.clauses[shifts + np.arange(len(shifts))], lengths, self.labels[rules])


@subkernel
def set_clause(clause: Ints, column: int, kind: int, cut: int) -> None:
    clause[COLUMN], clause[KIND], clause[CUT] = column, kind, cut
    for word in range(MASK, len(clause)):
        clause[word] = 0


@kernel
def copy_words(source: Ints, destination: Ints) -> None:
    """A loop compiles many times faster than slice assignment."""
    for word in range(len(source)):
        destination[word] = source[word]


@subkernel
def has_bin(clause: Ints, code: int) -> bool:
    return bool((clause[MASK + (code >> 6)] >> (code & 63)) & 1)


@subkernel
def flip_bin(clause: Ints, code: int) -> None:
    clause[MASK + (code >> 6)] ^= signed(1) << (code & 63)


@subkernel
def add_clause(rule: Ints, length: int, clause: Ints) -> int:
    """Add to the first `length` clauses of `rule`, merging it with one on the same column. Returns the new length."""
    for position in range(length):
        held = rule[position]
        if held[COLUMN] != clause[COLUMN]:
            continue
        if held[KIND] == KNOWN:  # any other test on the column implies it
            copy_words(clause, held)
            return length
        if clause[KIND] == KNOWN:
            return length
        if held[KIND] == clause[KIND]:
            held[CUT] = min(held[CUT], clause[CUT]) if held[KIND] == AT_MOST else max(held[CUT], clause[CUT])
            for word in range(MASK, len(held)):
                held[word] &= clause[word]
            return length
    copy_words(clause, rule[length])
    return length + 1


@subkernel
def against_direction(kind: int, direction: int, label: int) -> bool:
    """Whether a bound of this kind, in a rule for `label`, could break a monotone direction.

    If rules for class 1 can only start to match as a value rises, and rules for class 0 can only
    stop, then the first match can only move towards class 1, whatever the order of the rules.
    """
    return direction != 0 and kind <= ABOVE and (kind == ABOVE) != ((direction > 0) == (label == 1))
