"""Counts and lists in messages."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from treerules.model.values import shown


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(values: Sequence[Any], limit: int = 5, show: Callable[[Any], str] = shown) -> str:
    """`'a', 'b' and 7 more`: the first values, and how many are left."""
    first = ", ".join(map(show, values[:limit]))
    return first if len(values) <= limit else f"{first} and {len(values) - limit:,} more"


def series(words: Iterable[str], conjunction: str) -> str:
    """`a, b or c`, of one word or more."""
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last
