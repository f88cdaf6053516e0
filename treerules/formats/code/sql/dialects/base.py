"""What a dialect is: how it spells names and values, and a template for each step that databases do differently.

A template is SQL with holes such as `{x}`. The export fills them, and the import recognises them.
"""

import re
from datetime import date, datetime, time
from typing import Literal

import sqlglot
from sqlglot import exp

from treerules.formats.executable import ExportError
from treerules.model.schema import Outcome, Value
from treerules.model.tolerance import DECADES, EPSILON, MOST_NUDGE, MOST_SLACK, WHOLE_FROM
from treerules.model.values import EXACT_INTEGERS

# How a column that is not text is read. `utc` takes a time with a zone to UTC, and one without as it is.
Reading = Literal["number", "date", "naive", "utc", "time"]
SPACES = " \t\r\n\xa0\u3000"

_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = "([01]?[0-9]|2[0-3]):[0-9]{2}(:[0-5][0-9]([.][0-9]{1,6})?)?"
ZONE = "(Z|[+-][0-9]{2}(:?[0-9]{2}){0,2})"
ZONED = f"{_DAY}[ T]{_CLOCK}{ZONE}"
FORMS: dict[Reading, str] = {
    "number": "[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?",
    "date": f"{_DAY}([ T]{_CLOCK}{ZONE}?)?",
    "naive": f"{_DAY}([ T]{_CLOCK})?",
    "utc": f"{_DAY}([ T]{_CLOCK}{ZONE}?)?",
    "time": _CLOCK,
}
_HOLE = re.compile(r"\{([a-z])\}")


def fill(template: str, x: str, **others: str) -> str:
    """The template with these holes filled. Other holes stay, so templates can be built from templates."""
    parts = {"x": x, **others}
    return _HOLE.sub(lambda hole: parts.get(hole[1], hole[0]), template)


def shortest(value: float) -> str:
    """A fraction gets an exponent, or most databases would read a decimal, and some round that twice."""
    if float(value).is_integer() and abs(value) < 2**31:
        return str(int(value))
    digits = repr(float(value))
    return digits if "e" in digits else f"{digits}e0"


class Dialect:
    """The defaults are those of the SQL standard."""

    # What a policy that was written for this database means. None where it depends on the database.
    divides_whole: bool | None = True  # 7 / 2 is 3
    divides_by_zero = False  # 1 / 0 is infinity
    least_skips_null: bool | None = False
    rounds_to_tens = True  # ROUND(14, -1) is 10
    subtracts_dates = False  # to give a number of days
    lacks_types = False  # dates are text, and a cast to a date or a decimal gives any leading number
    equality_ignores_case = False
    like_ignores_case = False
    like_escape: str | None = None
    wildcards = "%_"

    folds_names = True
    nan_is_largest = True
    ignores_trailing_spaces = False
    lowers_only_ascii = False
    trims_slowly = False  # whether it pays to look for the declared spellings first
    composes = False  # whether `key` joins a letter and its accent into one character
    tries_casts = False  # whether TRY_CAST gives NULL for what cannot be read
    checks_numbers = True  # false where casting text that is no number is an error anyway
    refuses_zones = True  # false where `has_zone` is also true of the usual type for a time without one
    longest_case: int | None = None
    true, false = "TRUE", "FALSE"

    double = "CAST({x} AS DOUBLE PRECISION)"
    without_nan = "NULLIF({x}, 'NaN')"
    text = "CAST({x} AS TEXT)"  # compared letter by letter
    trimmed = "TRIM({x})"
    lowered = "LOWER({x})"
    translated: str | None = None  # each character of {y} replaced by its fellow in {z}
    is_text: str | None = None
    is_number: str | None = None
    has_zone: str | None = None  # by the column's type
    matches: str | None = None  # the whole of {x} fits the regular expression {y}

    narrow: str | None = None  # reads a number, but a float32 as the decimal that it prints as
    narrow_between: str | None = None  # the same but quicker, since it does so only from {y} to {z}
    timestamp, clock = "TIMESTAMP", "TIME"
    in_utc = "(CAST({x} AS TIMESTAMP WITH TIME ZONE) AT TIME ZONE 'UTC')"

    least, greatest = "LEAST({x}, {y})", "GREATEST({x}, {y})"
    log10 = "LOG10({x})"
    day = "CAST({x} AS DATE)"
    days_between = "({y} - {x})"
    year, month = "EXTRACT(YEAR FROM {x})", "EXTRACT(MONTH FROM {x})"
    weekday, hour = "EXTRACT(ISODOW FROM {x})", "EXTRACT(HOUR FROM {x})"

    def __init__(self, name: str) -> None:
        self.name = name
        self.grammar = sqlglot.Dialect.get_or_raise("postgres" if name == "standard" else name)
        self._generator = self.grammar.generator()

    def refuse_unparsable(self, sql: str) -> None:
        """Raises if the database is known to reject this expression."""

    def column(self, name: str) -> str:
        if not name:
            raise ExportError("SQL", "a column needs a name.")
        return self._generator.sql(exp.to_identifier(name, quoted=True))

    def path(self, names: list[str]) -> str:
        """A field within a struct column."""
        return ".".join(map(self.column, names))

    def input_name(self, identifier: exp.Identifier) -> str:
        """The inverse of `column`."""
        return identifier.name

    def as_compared(self, text: str) -> str:
        """What of a text counts when this database compares it with another."""
        text = text.rstrip(" ") if self.ignores_trailing_spaces else text
        return text.lower() if self.equality_ignores_case else text

    def literal(self, value: Value | Outcome) -> str:
        if isinstance(value, bool):
            return self.true if value else self.false
        if isinstance(value, str):
            return self.string(value)
        if isinstance(value, date | time):
            return self.moment(value.replace(tzinfo=None) if isinstance(value, datetime) else value)
        return str(value) if isinstance(value, int) else self.number(value)

    def string(self, text: str) -> str:
        return self._generator.sql(exp.Literal.string(text))

    def number(self, value: float) -> str:
        return shortest(value)

    def moment(self, value: date | time) -> str:
        kind = self.timestamp if isinstance(value, datetime) else "DATE" if isinstance(value, date) else self.clock
        return f"CAST('{value}' AS {kind})"

    def like(self, before: str, needle: str, after: str) -> str:
        """The right side of LIKE, with `needle` as plain text between two wildcards or none."""
        if not re.search(r"[%_\\\[]", needle):
            return self.string(before + needle + after)
        escaped = "".join("!" * (char in self.wildcards + "!") + char for char in needle)
        return self.string(before + escaped + after) + " ESCAPE '!'"

    @property
    def key(self) -> str:
        """Text without its outer spaces and its capitals."""
        return fill(self.lowered, fill(self.trimmed, self.text))

    @property
    def untyped(self) -> str:
        """A column of any type as text, in which 1 equals 1.0 and NaN is NULL."""
        if self.is_number is None:
            return f"NULLIF({self.key}, 'nan')"
        number = fill(self.text, fill(self.without_nan, fill(self.double, self.text)))
        return f"CASE WHEN {self.is_number} THEN {number} ELSE {self.key} END"

    @property
    def flag(self) -> str:
        """Text from which a boolean is read."""
        return self.key

    def reading(self, kind: Reading) -> str:
        """A column, typed or of text, as a value of this kind."""
        if kind == "utc":
            return f"CASE WHEN {self.zoned} THEN {self.in_utc} ELSE {self.reading('naive')} END"
        named = {"naive": self.timestamp, "time": self.clock}.get(kind, "DATE")
        return "TRY_" * self.tries_casts + (self.double if kind == "number" else f"CAST({{x}} AS {named})")

    @property
    def zoned(self) -> str:
        return f"{self.has_zone} OR ({self.is_text} AND {self.fits(ZONED)})" if self.has_zone else self.fits(ZONED)

    def fits(self, form: str) -> str:
        assert self.matches
        return fill(self.matches, f"TRIM({self.text})", y=form)

    def malformed(self, kind: Reading) -> str | None:
        """True for text that the database would read otherwise than treerules does, or that treerules refuses."""
        if self.matches is None or (kind == "number" and not self.checks_numbers):
            return None
        unfit = f"NOT ({self.fits(FORMS[kind])})"
        unfit = f"({self.is_text} AND {unfit})" if self.is_text else unfit
        return f"{unfit} OR {self.has_zone}" if kind == "naive" and self.has_zone and self.refuses_zones else unfit

    def unreadable(self, kind: Reading | Literal["boolean", "text"]) -> list[str]:
        """Conditions under which there is no answer, since the column holds no value of this kind."""
        if kind == "text":
            return []
        if kind == "boolean":
            return [f"{self.flag} NOT IN ('', {self.spellings(True)}, {self.spellings(False)})"]
        malformed = self.malformed(kind)
        return [f"({malformed} OR {self.reading(kind)} IS NULL) AND TRIM({self.text}) <> ''"] if malformed else []

    @property
    def too_long(self) -> str:
        """True for a whole number of a size at which float64 has gaps. A float of that size prints with . or e."""
        large = f"ABS({self.reading('number')}) BETWEEN {self.number(float(EXACT_INTEGERS))} AND 1e38"
        return f"{large} AND REPLACE(LOWER({self.text}), '.', 'e') NOT LIKE '%e%'"

    def shortcut(self, usual: str) -> str:
        """`usual` if the column {c} holds one of the texts {l}, and else {x}. In `usual`, {c} is the column too."""
        return f"CASE WHEN {fill(self.text, '{c}')} IN ({{l}}) THEN {usual} ELSE {{x}} END"

    @property
    def quick_key(self) -> str:
        return self.shortcut(f"LOWER({fill(self.text, '{c}')})")

    @property
    def quick_guard(self) -> str:
        return self.shortcut("1 = 0")

    @property
    def passed(self) -> str:
        """Where {x} is present: the declared spelling {y}, or else the text of the column {c}."""
        return f"CASE WHEN {{x}} IS NOT NULL THEN COALESCE({{y}}, {fill(self.text, '{c}')}) END"

    def spellings(self, truth: bool) -> str:
        return "'true', 'yes', '1', '1.0'" if truth else "'false', 'no', '0', '0.0'"

    def is_truth(self, truth: bool) -> str:
        return f"{self.flag} IN ({self.spellings(truth)})"

    @property
    def boolean(self) -> str:
        return f"CASE WHEN {self.is_truth(True)} THEN {self.true} WHEN {self.is_truth(False)} THEN {self.false} END"

    @property
    def slack(self) -> str:
        """How far apart two computed numbers of the scale {x} may be, and still be equal."""
        return fill(self.least, f"{EPSILON!r} * {{x}}", y=shortest(MOST_SLACK))

    @property
    def nonzero(self) -> str:
        """A divisor of the scale {s}."""
        return f"CASE WHEN ABS({{x}}) > {fill(self.slack, '{s}')} THEN {{x}} END"

    def extreme(self, smallest: bool) -> str:
        """The smaller or the larger of {x} and {y}, and NULL if either is."""
        picked = self.least if smallest else self.greatest
        if self.least_skips_null:
            return f"CASE WHEN {{x}} IS NOT NULL AND {{y}} IS NOT NULL THEN {picked} END"
        return picked

    def rounded(self, fraction: bool) -> str:
        """{x}, of the scale {s}, to a multiple of 1 / {u} if `fraction`, or else of {u}."""
        there, back = "*/" if fraction else "/*"
        size = f"ABS({{x}}) {there} {{u}}"
        nudge = fill(self.least, f"{EPSILON!r} * {{s}} {there} {{u}}", y=shortest(MOST_NUDGE))
        result = f"SIGN({{x}}) * FLOOR({size} + (0.5e0 + {nudge})) {back} {{u}}"
        return f"CASE WHEN {size} < {shortest(WHOLE_FROM)} THEN {result} ELSE {{x}} END"

    @property
    def on_paper(self) -> str:
        """{x} to 14 digits of its scale {s}."""
        grid = f"POWER({fill(self.double, '10')}, 13 - FLOOR({fill(self.log10, '{s}')}))"
        within = f"{{s}} >= {shortest(DECADES[0])} AND {{s}} < {shortest(DECADES[-1])}"
        return f"CASE WHEN {within} THEN FLOOR({{x}} * {grid} + 0.5e0) / {grid} ELSE {{x}} END"
