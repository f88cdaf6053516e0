"""Choosing terms by adding, dropping and swapping, on a quadratic loss, with all amounts refitted at each step."""

import numpy as np

from treerules.learn.core.arrays import Flags, Floats, Ints
from treerules.support.compiled import kernel, subkernel

_TOLERANCE = 1e-3  # of a price


@kernel
def stepwise(matrix: Floats, chosen: Flags, prices: Floats, signs: Ints, most_terms: int, most_adds: int) -> None:
    """`matrix` is the Hessian, bordered by the right-hand side of the normal equations. Term 0 always stays.

    It is swept on the chosen terms, so that its last row ends up with their amounts. A term of infinite price is
    never added, and one whose amount goes against its sign is dropped for good.
    """
    size, pulls = len(chosen), matrix[-1]
    members, n_members = np.empty(size, np.int64), 0
    for term in range(size):
        if chosen[term]:
            _sweep(matrix, term)
    for _ in range(4 * size):
        n_members = 0
        for term in range(1, size):
            members[n_members] = term
            n_members += chosen[term]
        best, leaving, entering = 0.0, -1, -1
        for at in range(n_members):
            old = members[at]
            saved = prices[old] * (1 - _TOLERANCE) + pulls[old] ** 2 / (2 * matrix[old, old])
            if pulls[old] * signs[old] < 0:
                saved = prices[old] = np.inf
            if saved > best:
                best, leaving = saved, old
        for at in range(n_members if leaving < 0 else 0):
            old = members[at]
            links, inverse = matrix[old], 1 / matrix[old, old]
            saved = prices[old] * (1 - _TOLERANCE) + pulls[old] ** 2 * inverse / 2
            for new in range(1, size):
                pull = pulls[new] - links[new] * pulls[old] * inverse
                curve, needed = matrix[new, new] - links[new] ** 2 * inverse, best + prices[new] - saved
                if pull * pull > 2 * curve * needed and not chosen[new] and pull * signs[new] >= 0:
                    best, leaving, entering = saved + pull * pull / (2 * curve) - prices[new], old, new
        if leaving < 0 and most_adds > 0 and n_members < most_terms:
            best, most_adds = 1.0, most_adds - 1
            for new in range(1, size):
                worth = pulls[new] ** 2 / (2 * matrix[new, new] * prices[new])
                if worth > best * (1 + _TOLERANCE) and not chosen[new] and pulls[new] * signs[new] >= 0:
                    best, entering = worth, new
        if leaving < 0 and entering < 0:
            return
        for step in range(2):
            term = entering if step else leaving
            if term >= 0:
                _sweep(matrix, term)
                chosen[term] = not chosen[term]


@subkernel
def _sweep(matrix: Floats, pivot: int) -> None:
    """The symmetric sweep operator, or its inverse if the pivot is swept already."""
    own, inverse = matrix[pivot], 1 / matrix[pivot, pivot]
    for at in range(len(matrix)):
        if at != pivot:
            row, factor = matrix[at], own[at] * inverse
            for other in range(len(row)):
                row[other] -= factor * own[other]
    for at in range(len(matrix)):
        own[at] = matrix[at, pivot] = own[at] * abs(inverse)
    own[pivot] = -inverse
