"""Numbers as people write them: decimal commas, thousands separators, currency signs, percentages and units."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treerules.data.written import CURRENCIES, CURRENCY_WORDS, DIGITS, MONEY
from treerules.model.values import EXACT_INTEGERS

Mask = NDArray[np.bool_]
# For each way to read a column's distinct texts: those texts as a program writes them, and null where they do not fit.
Readings = dict[str, pa.Array]

POINT_OR_THOUSANDS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_UNIT_AFTER = re.compile(rf"[-+(]?{DIGITS}\)?\s?([^\d\s.,()]{{1,8}}\.?)\)?")
_CURRENCY = rf"[A-Z]{{0,2}}[{CURRENCIES}]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|Rs\.?|Rp\.?|kr\.?"
_CURRENCY_BEFORE = re.compile(rf"[-(]?({_CURRENCY}|(?:{CURRENCY_WORDS})\.?(?=\s?[-(]?{MONEY}\)?$))\s?[-(]?{DIGITS}\)?")
_PLAIN = re.compile(r"([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?", re.ASCII)
_SAMPLE_CELLS = 32


def matches(text: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def plain_numbers(text: pa.ChunkedArray) -> tuple[NDArray[np.float64], bool] | None:
    """A shortcut for a column of nothing but plain numbers and blanks: its values, and whether it has decimals.

    None if a closer look is needed, as with 007, nothing but the likes of 1.250, or a number too long for float64.
    """
    sample = [cell or "" for cell in text.slice(0, _SAMPLE_CELLS).to_pylist()]
    if not all(map(_PLAIN.fullmatch, sample)):
        return None
    decimals = any("." in cell and not re.match(POINT_OR_THOUSANDS, cell) for cell in sample)
    filled = pc.binary_length(text).cast(pa.bool_())
    if not pc.all(filled).as_py():
        text = pc.if_else(filled, text, None)
    if text.null_count == len(text) or (not decimals and pc.any(pc.match_substring(text, ".")).as_py()):
        return None
    try:
        values = np.asarray(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    if np.count_nonzero(np.abs(values) < EXACT_INTEGERS) + text.null_count < len(values):
        return None
    if not decimals and has_padded_code(text.filter(pc.starts_with(text, "0")).unique()):
        return None
    return values, decimals


def has_padded_code(text: pa.Array) -> bool:
    """Whether a value such as 007 would lose its zeros as a number."""
    return bool(matches(text, r"^0\d+$").any())


def number_readings(text: pa.Array, units: Sequence[str] = ()) -> Readings:
    """By decimal mark. A percentage is a share of 1, unless % is among the units."""
    percent = None
    if matches(text, r"[^-+\d.,]|.-$").any():
        if "%" not in units and (found := matches(text, r"^[^eE]*\d\)?\PL?%\)?$|^-?%[\d.,]+$")).any():
            percent, units = pa.array(found), [*units, "%"]
        text = _undecorated(text, units)
    readings = {}
    for decimal, thousands in (".,", ",."):
        # Thousands come in groups of three, or as in India.
        grouped = rf"[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+|[1-9]\d?([{thousands}]\d\d)+[{thousands}]\d{{3}}"
        digits = rf"(\d+|{grouped})([{decimal}]\d*)?|[{decimal}]\d+"
        fits = pc.match_substring_regex(text, rf"^[+-]?(({digits})([eE][+-]?\d+)?|(?i:inf|infinity))$")
        plain = pc.if_else(fits, text, None)
        for old, new in (*((separator, "") for separator in thousands + " '’"), (",", ".")):
            plain = pc.replace_substring(plain, old, new)
        if percent is not None:  # in text, because dividing by 100 would round a second time
            plain = pc.if_else(percent, pc.binary_join_element_wise(plain, "e-2", ""), plain)
        readings[decimal] = plain
    return readings


def currency_signs(text: pa.Array) -> list[str]:
    signed = text.filter(pc.match_substring_regex(text, f"[{CURRENCIES}]"))
    return [sign for sign in CURRENCIES if pc.any(pc.match_substring(signed, sign)).as_py()]


def _undecorated(text: pa.Array, units: Sequence[str]) -> pa.Array:
    """Without the stated units and one currency sign."""
    if matches(text, "[\uff10-\uff19]").any():
        text = pc.utf8_normalize(text, "NFKC")
    text = pc.replace_substring_regex(text, "[\u00a0\u202f\u2009]", " ")
    text = pc.replace_substring(text, "\u2212", "-")
    signs = currency_signs(text)
    amounts = signs or any(pc.any(pc.match_substring(text, unit)).as_py() for unit in units)
    for unit in [*sorted(units, key=len, reverse=True), *signs[:1]]:
        literal = rf"\Q{unit}\E"
        if unit in signs:  # Excel's accounting format shows zero as a dash
            text = pc.replace_substring_regex(text, rf"^({literal} *-|- *{literal})$", "0")
        text = pc.replace_substring_regex(text, rf"^([-+(]?){literal} *([-+(\d.,])", r"\1\2")
        text = pc.replace_substring_regex(text, rf"(\d[-)]?|[.,][-–]) *{literal}(\)?)$", r"\1\2")
    text = pc.replace_substring_regex(text, r"(\d[.,])[-–]{1,2}$", r"\100")  # 25,- has no cents
    # Ledgers put the minus last. Without cents, 2- may be a grade, and a dash only closes a sum of yen.
    text = pc.replace_substring_regex(text, r"^(\d[\d.,' ]*[.,]\d\d)-$", r"-\1")
    if amounts or matches(text, r"^\(.*[.,].*\)$").any():  # accountants put negative amounts in brackets
        text = pc.replace_substring_regex(text, r"^\((\d[^()]*)\)$", r"-\1")
    return text


def shared_unit(text: pa.Array) -> str | None:
    """A unit, such as kg or USD, if nearly every text is a number with that unit or with some currency."""
    sample = text.slice(0, 1000).to_pylist()
    after = [found[1] for cell in sample if (found := _UNIT_AFTER.fullmatch(cell))]
    before = [found[1] for cell in sample if (found := _CURRENCY_BEFORE.fullmatch(cell))]
    units = after if len(set(after)) == 1 else before
    return str(units[0]) if units and len(units) >= 0.9 * len(sample) else None
