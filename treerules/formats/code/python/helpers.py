"""The source of the functions that an exported module may need. They read and round values as the library does."""

import re

from treerules.model.tolerance import DECADES, EPSILON, GRIDS, MOST_NUDGE, MOST_SLACK, WHOLE_FROM

_SOURCE = f'''
def _read(record, name, convert, markers=(), known=()):
    value = _field(record, name)
    if _is_blank(value):
        return MISSING
    if isinstance(value, str) and markers and value not in known and _fold(value) in markers:
        return MISSING
    try:
        value = convert(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"Input {{name!r}} cannot be {{value!r}}: {{error}}") from None
    return MISSING if not isinstance(value, str) and value in markers else value


def _field(record, name):
    """A dotted name is a path into nested mappings, unless there is a key of that very name."""
    root = name
    while root and root not in record:
        root = root.rpartition(".")[0]
    if root in (name, ""):
        return record[name]
    return None if _is_blank(record[root]) else _field(record[root], name[len(root) + 1 :])


def _is_blank(value):
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ == "NAType" or value != value


def _present(value):
    return value == value


def _fold(text):
    """Without the differences of letter case, outer spaces and Unicode form."""
    if text.isascii():
        return text.lower().strip()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()


def _text(value):
    if not isinstance(value, str):
        raise TypeError("it needs text")
    return _fold(value)


def _category(twins):
    """Values that differ only in case or spaces are told apart by their exact spelling, which is kept in a tuple."""
    return lambda value: (value,) if value in twins else _text(value)


def _loosely(value):
    return _fold(value[0]) if isinstance(value, tuple) else value


def _anything(value):
    if isinstance(value, (str, bool)) or not hasattr(value, "__float__"):
        return _fold(str(value))
    number = _number(value) if not isinstance(value, int) else value
    return str(int(number) if number % 1 == 0 else number)


def _number(value):
    if type(value) is float:
        return value
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if type(value).__name__ == "timedelta64":
        return float(value / type(value)(1, "s"))
    text = str(value).strip()  # so a float32 is the decimal that it prints as
    if not isinstance(value, float) and not re.fullmatch(r"[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?", text):
        if isinstance(value, str) or text.lstrip("-") != "inf":
            raise TypeError("it needs a number")
    if text.lstrip("+-").isdigit() and float(text) != int(text):
        raise ValueError("it needs a number that float64 holds exactly")
    return float(text)


def _boolean(value):
    text = str(value).strip().lower()
    if text not in ("true", "yes", "1", "1.0", "false", "no", "0", "0.0"):
        raise TypeError("it needs true or false")
    return text in ("true", "yes", "1", "1.0")


def _moment(value):
    return datetime.datetime.fromisoformat(str(value).strip().replace("Z", "+00:00"))


def _date(value):
    return _moment(value).date()


def _datetime(value):
    moment = _moment(value)
    return moment.astimezone(datetime.timezone.utc) if moment.tzinfo else moment


def _zoned(value):
    moment = _datetime(value)
    if not moment.tzinfo:
        raise ValueError("it needs a time zone")
    return moment


def _unzoned(value):
    moment = _moment(value)
    if moment.tzinfo:
        raise ValueError("it needs a time without a zone")
    return moment


def _refuse_mixed_zones(left, right, names):
    if _present(left) and _present(right) and (left.tzinfo is None) != (right.tzinfo is None):
        raise ValueError(f"The rules compare {{names[0]!r}} with {{names[1]!r}}, but only one has a time zone.")


def _time(value):
    text = str(value).strip()
    if ":" not in text:
        raise ValueError("it needs a time of day such as 09:30")
    return _moment("1970-01-01 " + "0" * (text[1:2] == ":") + text if ":" in text[:3] else text).time()


def _slack(scale):
    return min({EPSILON!r} * scale, {MOST_SLACK!r}) if _present(scale) else 0.0


def _near(value, other, scale):
    """`other` if the two are equal on paper, or else `value`."""
    return other if abs(value - other) <= _slack(scale) else value


def _divisor(value, scale):
    return value if abs(value) > _slack(scale) else MISSING


def _extreme(pick, *values):
    return pick(values) if all(map(_present, values)) else MISSING


def _round(value, digits, scale):
    """Halves go away from zero."""
    unit, slack = float(10 ** abs(digits)), {EPSILON!r} * scale if _present(scale) else 0.0
    size, nudge = (abs(value) * unit, slack * unit) if digits >= 0 else (abs(value) / unit, slack / unit)
    if not size < {WHOLE_FROM!r}:
        return value
    whole = math.floor(size + (0.5 + min(nudge, {MOST_NUDGE!r})))
    return math.copysign(whole / unit if digits >= 0 else whole * unit, value) + 0.0


def _on_paper(value, scale):
    """To 14 digits of its scale: 0.3, and not 0.30000000000000004."""
    if not (_present(value) and {DECADES[0]!r} <= scale < {DECADES[-1]!r}):
        return value
    digits = {len(str(int(GRIDS[1]))) - 1} - sum(float(f"1e{{power}}") <= scale for power in range(-8, 12))
    return round(value * float(10**digits)) / float(10**digits)


def _given(value):
    return value if _present(value) else None


def _passed(value, raw, known):
    """A known category is spelt as declared, and any other as it came."""
    return known.get(value, raw if isinstance(raw, str) else value) if _present(value) else None


def _added(amount):
    return amount if _present(amount) else 0.0


def _days_between(first, last):
    return float(last.toordinal() - first.toordinal()) if _present(first) and _present(last) else MISSING


def _year(day):
    return float(day.year) if _present(day) else MISSING


def _month(day):
    return float(day.month) if _present(day) else MISSING


def _weekday(day):
    return float(day.isoweekday()) if _present(day) else MISSING


def _hour(moment):
    return float(moment.hour) if _present(moment) else MISSING
'''
_FUNCTIONS = {source[4 : source.index("(")]: source + "\n" for source in _SOURCE.strip().split("\n\n\n")}


def helpers_for(code: str) -> list[str]:
    """The source of each function that the code names, directly or through another."""
    needed: set[str] = set()
    pending = [code]
    while pending:
        found = _FUNCTIONS.keys() & re.findall(r"\b_[a-z_]+", pending.pop())
        pending += [_FUNCTIONS[name] for name in found - needed]
        needed |= found
    return [source for name, source in _FUNCTIONS.items() if name in needed]
