"""Checks on the values of settings."""

import math
from numbers import Integral, Real
from typing import Any

from treerules.model.errors import TreeRulesError


def require(settings: object, name: str, valid: bool, expected: str) -> None:
    if not valid:
        raise TreeRulesError(f"{name} must be {expected}, not {getattr(settings, name)!r}.")


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def is_whole(value: Any, least: float) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least
