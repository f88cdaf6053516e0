"""SQLite, in which any column may hold text, dates are ISO text, and NaN is stored as NULL."""

import math
import sqlite3
from contextlib import closing
from datetime import date, datetime, time
from fractions import Fraction

from treerules.formats.code.sql.dialects.base import SPACES, Dialect, Reading, fill, shortest
from treerules.formats.executable import ExportError

TINY = 2.0**-500
_TWO = "[0-9][0-9]"
_VALUE = "NULLIF(TRIM({x}), '')"
_ZONE = "LTRIM(SUBSTR(TRIM({x}), 17), ':.0123456789')"
# DATETIME() converts to UTC but rounds to milliseconds, so the fraction goes round it.
_SECONDS = "DATETIME(SUBSTR(TRIM({x}), 1, 19) || LTRIM(SUBSTR(TRIM({x}), 20), '.0123456789'))"
_MOMENT = f"({_SECONDS} || SUBSTR(PRINTF('%.6f', CAST('0' || SUBSTR(TRIM({{x}}), 20, 7) AS REAL)), 2))"


def exact_number(value: float, double: str) -> str:
    """SQLite rounds twice as it reads a number, so it gets digits that lie well inside the right float64."""
    if 0 < abs(value) < 2.0**-600:
        return f"({fill(double, exact_number(value / TINY, double))} * {fill(double, exact_number(TINY, double))})"
    if abs(Fraction(repr(value)) - Fraction(value)) > Fraction(math.ulp(math.nextafter(value, 0))) * 49 / 100:
        return f"{value:.17e}"
    return shortest(value)


class Sqlite(Dialect):
    rounds_to_tens = False
    lacks_types = True
    like_ignores_case = True
    lowers_only_ascii = True
    true, false = "1", "0"  # a column named "true" would hide the keyword

    double = "CAST({x} AS REAL)"
    without_nan = "{x}"
    text = "({x} || '')"  # unlike CAST, this drops the column's collation
    trimmed = f"TRIM({{x}}, CHAR({', '.join(str(ord(space)) for space in SPACES)}))"
    # There is no TRANSLATE, and the parser takes only a few nested REPLACEs.
    translated = (
        "CASE WHEN {x} GLOB '*[^ -~]*' THEN (WITH RECURSIVE folding(done, rest) AS (SELECT '', {x} UNION ALL"
        " SELECT done || SUBSTR(SUBSTR(rest, 1, 1) || {z}, INSTR({y}, SUBSTR(rest, 1, 1)) + 1, 1), SUBSTR(rest, 2)"
        " FROM folding WHERE rest <> '') SELECT done FROM folding WHERE rest = '') ELSE {x} END"
    )

    least, greatest = "MIN({x}, {y})", "MAX({x}, {y})"
    day = "SUBSTR({x}, 1, 10)"
    days_between = "(JULIANDAY({y}) - JULIANDAY({x}))"
    year, month, hour = "SUBSTR({x}, 1, 4)", "SUBSTR({x}, 6, 2)", "SUBSTR({x}, 12, 2)"
    weekday = "STRFTIME('%w', {x}, '-1 day') + 1"

    def refuse_unparsable(self, sql: str) -> None:
        with closing(sqlite3.connect(":memory:")) as connection:
            try:
                connection.execute(f"EXPLAIN SELECT {sql}")
            except sqlite3.Error as error:
                if not str(error).startswith("no such"):  # reported only once the whole has been parsed
                    cause = f"a condition or `let` is nested too deeply for version {sqlite3.sqlite_version} ({error})."
                    raise ExportError("SQLite", cause) from None

    def column(self, name: str) -> str:
        # SQLite takes a name in double quotes for a string if there is no such column.
        return "`" + name.replace("`", "``") + "`"

    def number(self, value: float) -> str:
        return exact_number(value, self.double)

    def moment(self, value: date | time) -> str:
        if isinstance(value, time):
            value = datetime.combine(date(1970, 1, 1), value)
        return f"'{value.isoformat(' ', 'microseconds') if isinstance(value, datetime) else value}'"

    @property
    def untyped(self) -> str:
        return f"CASE WHEN TYPEOF({{x}}) = 'real' THEN PRINTF('%.17g', {{x}}) ELSE {self.key} END"

    def reading(self, kind: Reading) -> str:
        if kind == "number":
            return "CAST(NULLIF({x} COLLATE RTRIM, '') AS REAL)"
        if kind == "date":
            return f"SUBSTR({_VALUE}, 1, 10)"
        if kind == "time":
            return fill(_MOMENT, f"'1970-01-01 ' || SUBSTR('0', 1, INSTR(TRIM({{x}}), ':') = 2) || {_VALUE}")
        # The two differ only in how the importer tells them apart.
        return _MOMENT if kind == "utc" else _MOMENT.replace("DATETIME(", "STRFTIME('%Y-%m-%d %H:%M:%S', ")

    def malformed(self, kind: Reading) -> str:
        if kind == "number":  # the comparison makes a number of the text only if all of it is one
            return "TRIM({x}) <> CAST(TRIM({x}) AS REAL) AND TYPEOF({x}) IN ('text', 'blob')"
        if kind == "time":
            return f"TRIM({{x}}) GLOB '*[^0-9:.]*' OR TRIM({{x}}) NOT GLOB '*:{_TWO}*' OR TRIM({{x}}) >= '24' AND " + (
                "INSTR(TRIM({x}), ':') = 3"
            )
        # Without a modifier, DATE() would pass the 30th of February.
        unreal = "DATE(SUBSTR(TRIM({x}), 1, 10), '+0 days') IS NOT SUBSTR(TRIM({x}), 1, 10) OR DATE(TRIM({x})) IS NULL"
        return f"{unreal} OR {_ZONE} <> ''" if kind == "naive" else unreal
