"""Patterns for dates and amounts as people write them, in the syntax that Python and Arrow share."""

_MONTH = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})\.?"
_DAY_OF_MONTH = r"\d\d?(?:st|nd|rd|th|\.)?"

WEEKDAY = r"(?:(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6})\.?,? )?"
NAMED_DAY = (
    rf"{_DAY_OF_MONTH}[- /]?{_MONTH},?[- /]?\d{{2,4}}"
    rf"|{_MONTH}[- /]{_DAY_OF_MONTH},?[- /]\d{{4}}"
    rf"|\d{{4}}[- /]{_MONTH}[- /]\d\d?"
)
CURRENCIES = "$€£¥₹₩₽₺₪"
CURRENCY_WORDS = "[A-Z]{3}|kr|zł|Kč|Ft|lei|Fr|Rs|Rp|RM|R"
_SPACES = " \u00a0\u202f"
DIGITS = rf"\d[\d.,'’]*(?:[{_SPACES}]\d{{3}}[\d.,]*)*"
# Cents, or groups of three, tell an amount from a code such as UAL 500.
MONEY = rf"(?:[1-9]\d{{0,2}}(?:[,.'’{_SPACES}]\d{{3}})+[.,]\d\d|[1-9]\d{{0,2}}(?:,\d{{3}})+|\d+[.,]\d\d)"
MANY_AMOUNTS = 12  # fewer values with one unit, such as "36 months" and "60 months", are categories
