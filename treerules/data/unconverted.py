"""Dates and amounts that are still text as people write it, and would pass for categories."""

import re
from collections.abc import Collection

from treerules.data.convert import CellError
from treerules.data.raw import Coded
from treerules.data.written import CURRENCIES, CURRENCY_WORDS, MANY_AMOUNTS, MONEY, NAMED_DAY, WEEKDAY
from treerules.model.values import fold, shown

_PEEKS = 16  # values in the first, quick look
_PROBES = 1_000  # values in the second look
_SHARE = 0.8  # of the probed rows must hold a date or an amount
_NUMERIC_DAY = r"\d\d?(?P<mark>[./-])\d\d?(?P=mark)(19|20)\d\d|(19|20)\d\d/\d\d?/\d\d?|\d\d?/\d\d?/\d\d"
_CLOCK = r"\d\d?:\d\d(:\d\d)?\s*[AaPp][Mm]\s*$"
_DAY = re.compile(rf"\s*{WEEKDAY}({_NUMERIC_DAY}|{NAMED_DAY}|{_CLOCK})([\s,:]|$)")
_DIGITS = r"(\d{1,3}(,\d{3})+(\.\d+)?|\d{1,3}(\.\d{3})+,\d+|\d+([.,]\d+)?)"
_AMOUNT = re.compile(rf"\s*[-+(]?([{CURRENCIES}] ?-?)?{_DIGITS}(\s?[{CURRENCIES}%])?\)?\s*$")
_PLAIN = re.compile(r"\s*[-+]?\d+(\.\d+)?\s*")
_MARKED = re.compile(f"[{CURRENCIES}%,]")  # (1) and (2) are more likely codes
_CURRENCY = rf"([A-Z]{{0,2}}[{CURRENCIES}]|({CURRENCY_WORDS})\.?)"
# With a currency's letters, the side of a ledger, or a multiple such as K.
_LETTERED = re.compile(
    rf"\s*[-+(]?({_CURRENCY}?\s?[-(]?{MONEY}[-)]?\s?({_CURRENCY}|CR|DR)?"
    rf"|[{CURRENCIES}] ?{_DIGITS} ?(?i:k|m|b|bn|mn))\)?\s*$"
)
_EITHER = re.compile(f"{_DAY.pattern}|{_AMOUNT.pattern}|{_LETTERED.pattern}")


def refuse_unconverted(name: str, raw: Coded, markers: Collection[str], keep_dates: bool = False) -> None:
    """Such text is refused: only the file reader can work out its decimal mark and its order of day and month."""
    peeks = raw.values[:: len(raw.values) // _PEEKS + 1]
    if raw.ordered or not any(
        type(text) is str and _EITHER.match(text) and not _PLAIN.fullmatch(text) for text in peeks
    ):
        return
    counts = raw.counts()
    probes = range(0, len(raw.values), len(raw.values) // _PROBES + 1)
    texts = {at: str(raw.values[at]) for at in probes if counts[at]}
    texts = {at: text for at, text in texts.items() if text.strip() and fold(text) not in markers}
    enough = _SHARE * counts[list(texts)].sum()
    dates = [at for at, text in texts.items() if _DAY.match(text) and not keep_dates]
    amounts = [at for at, text in texts.items() if _AMOUNT.match(text) or _LETTERED.match(text)]
    written = [at for at in amounts if not _PLAIN.fullmatch(texts[at])]
    many = len(written) > MANY_AMOUNTS and counts[amounts].sum() >= enough
    only = all(map(_AMOUNT.match, texts.values())) and any(_MARKED.search(texts[at]) for at in written)
    if dates and counts[dates].sum() >= enough:
        found, what, how = dates, "dates or times that are not in ISO form", "text such as 2024-01-31 or 14:05"
    elif (many or only) and not raw.declared:
        found, what, how = written, "amounts written as text", "numbers"
    else:
        return
    row = raw.first_row(found) or 0
    advice = f"Convert them to {how}, or give the column the type category."
    raise CellError(f"Column {name!r} holds {what}, such as {shown(raw.values[raw.codes[row]])}. {advice}", name, row)
