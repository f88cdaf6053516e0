"""What the list is fitted to: the labels, softened by the committee's vote, on real and imagined rows."""

from dataclasses import dataclass, replace

import numpy as np

from treerules.learn.compact.augmentation import blend_rows
from treerules.learn.compact.boosting import convene
from treerules.learn.compact.rule_list import Stakes
from treerules.learn.core.arrays import Codes
from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import GrownTree

_COMMITTEE_SIZE = 60
# Imagined rows matter where real ones are few, and together never outweigh them.
_IMAGINED_PER_REAL = 20
_MAX_IMAGINED = 5000
_ENOUGH_REAL = 15_000
# A real row's own label counts for the rest, so that many rows can overrule a committee that has missed something.
_VOTE_SHARE = 0.5
# Smaller tables gain most from the committee and cost least, so they get twice the trees and imagined rows.
_SMALL_TABLE = 2000


@dataclass(frozen=True)
class Guidance:
    """`problem` holds the `n_real` real rows, then the imagined ones, whose labels mean nothing."""

    problem: Problem
    row_codes: Codes  # (rows, columns)
    stakes: Stakes
    n_real: int


def by_labels(problem: Problem) -> Guidance:
    return Guidance(problem, np.ascontiguousarray(problem.grid.codes.T), Stakes.of(problem), len(problem))


def by_committee(problem: Problem) -> tuple[Guidance, list[GrownTree]]:
    n_real, row_codes, widened = len(problem), np.ascontiguousarray(problem.grid.codes.T), problem
    effort = 2 if n_real < _SMALL_TABLE else 1
    if n_real < _ENOUGH_REAL:
        count = effort * min(_IMAGINED_PER_REAL * n_real, _MAX_IMAGINED)
        imagined = blend_rows(problem.grid, row_codes, problem.weights, problem.n_classes, count)
        row_codes = np.concatenate([row_codes, imagined])
        weights = np.concatenate([problem.weights, np.full(count, min(1.0, n_real / count))])
        widened = replace(
            problem,
            grid=problem.grid._replace(codes=np.ascontiguousarray(row_codes.T)),
            labels=np.pad(problem.labels, (0, count)),
            weights=weights * (n_real / weights.sum()),
        )
    trees, shares = convene(problem, widened.index, effort * _COMMITTEE_SIZE)
    shares[:n_real] *= _VOTE_SHARE
    shares[np.arange(n_real), problem.labels] += 1 - _VOTE_SHARE
    stakes = Stakes(widened.weights, np.arange(len(widened), dtype=np.uint32), shares @ problem.costs)
    return Guidance(widened, row_codes, stakes, n_real), trees
