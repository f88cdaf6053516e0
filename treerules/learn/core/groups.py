"""Rows of one customer, patient or the like. They confirm each other's luck, so are less evidence than they seem."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import LabelledTable
from treerules.data.convert import missing_mask
from treerules.data.roles import with_blanks_apart
from treerules.data.suspects import FEWEST_ENTITIES, MOST_ROWS_EACH, names_an_entity
from treerules.learn.core.arrays import Floats, Labels
from treerules.learn.core.binning import NOMINAL, Grid
from treerules.learn.core.copies import row_keys
from treerules.learn.core.near_copies import find_near_copies
from treerules.model.phrases import series

Groups = NDArray[np.intp]

LARGEST_GROUP = 0.2  # of the rows; groups that were only guessed must leave the folds about equal
_LEAST_EFFECT = 1.1


class Tie(NamedTuple):
    """A guess at the groups. If it `is_input`, its column may as well name shops that rules are meant to list."""

    reason: str
    groups: Groups
    is_input: bool = False


def guessed_ties(table: LabelledTable) -> Iterator[Tie]:
    """By columns whose values each stand for a customer or the like, and by what the other columns give away."""
    named = {
        name: np.where(missing_mask(own), -1, numbered(own.values))
        for name, own in table.columns_by_name.items()
        if own.learnable and names_an_entity(name)
    }
    for name, codes in sorted((named | dict(table.identifiers)).items()):
        groups, left_out = numbered(with_blanks_apart(codes)), name in table.identifiers
        entities, sure = int(groups.max()) + 1, left_out and names_an_entity(name)
        if FEWEST_ENTITIES <= entities < len(table) and (sure or len(table) <= MOST_ROWS_EACH * entities):
            yield Tie(f"rows of one {name!r}", groups, not left_out)
    if table.counts is None and (near := find_near_copies(table)):
        yield Tie(f"rows of one {series(list(map(repr, near.names)), 'and')}", numbered(with_blanks_apart(near.groups)))


def with_groups(table: LabelledTable) -> LabelledTable:
    """With its groups as given, or else the widest that can be guessed."""
    groups = table.groups
    if groups is None:
        guesses = (own.groups for own in guessed_ties(table) if not own.is_input)
        groups = min((own for own in guesses if _is_even(own)), key=np.max, default=None)
    return table if groups is None else replace(table, groups=in_content_order(numbered(groups), table))


def _is_even(groups: Groups) -> bool:
    return bool(np.bincount(groups).max() <= LARGEST_GROUP * len(groups))


def in_content_order(groups: Groups, table: LabelledTable) -> Groups:
    """Renumbered by what they hold, so that the order of the rows changes nothing."""
    keys = np.zeros(int(groups.max()) + 1, np.uint64)
    np.add.at(keys, groups, row_keys(table))
    return keys.argsort().argsort()[groups]


def numbered(values: NDArray[Any]) -> Groups:
    return np.unique(values, return_inverse=True)[1]


def design_effects(grid: Grid, labels: Labels, groups: Groups) -> Floats | None:
    """Per column, how many rows are worth one independent row, by Moulton's factor.

    That is 1 + (group size - 1) x the correlation of the class within groups x that of the column. So a customer's
    age has a case for each customer, while the amount of a purchase keeps one for each row. None if the groups
    hardly matter, or are too few to tell.
    """
    sizes = np.bincount(groups).astype(float)
    pairs = float(sizes @ (sizes - 1))

    def agreement(codes: NDArray[Any]) -> float:
        """Of two rows of one group, beyond chance."""
        shares = np.bincount(codes) / len(codes)
        alike = np.unique(groups * len(shares) + codes, return_counts=True)[1].astype(float)
        chance = float(shares @ shares)
        return (float(alike @ (alike - 1)) / pairs - chance) / max(1 - chance, 1e-12)

    def correlation(codes: NDArray[Any]) -> float:
        centred = codes - codes.mean()
        sums, squares = np.bincount(groups, centred), centred**2
        return float(sums @ sums - squares.sum()) / max(float(squares @ (sizes[groups] - 1)), 1e-12)

    if not pairs or np.count_nonzero(sizes) < FEWEST_ENTITIES:
        return None
    own = [
        (agreement if scale == NOMINAL else correlation)(codes)
        for codes, scale in zip(grid.codes, grid.scales, strict=True)
    ]
    effects = 1 + pairs / len(groups) * np.clip(agreement(labels), 0, 1) * np.clip(own, 0, 1)
    return effects if effects.max(initial=1) >= _LEAST_EFFECT else None
