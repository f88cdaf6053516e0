"""Spark SQL and Databricks. Spark replaces `${variable}` anywhere in a query before it parses it."""

import re
from datetime import date, datetime, time

from treerules.formats.code.sql.dialects.base import SPACES, Dialect, Reading
from treerules.formats.executable import ExportError


def _escaped(found: re.Match[str]) -> str:
    return f"\\u{ord(found.group()):04x}"


class Spark(Dialect):
    divides_whole = False
    least_skips_null = True
    like_escape = "\\"
    tries_casts = True
    refuses_zones = False
    longest_case = 50  # one CASE of 2,000 rules exhausts the driver's default memory

    double = "CAST({x} AS DOUBLE)"
    without_nan = "NANVL({x}, NULL)"
    text = "CAST({x} AS STRING)"
    trimmed = f"BTRIM({{x}}, '{re.sub('[^ ]', _escaped, SPACES)}')"
    is_text = "TYPEOF({x}) = 'string'"
    is_number = "TYPEOF({x}) RLIKE 'int$|^float|^double|^decimal'"
    has_zone = "TYPEOF({x}) = 'timestamp'"
    matches = "{x} RLIKE '^({y})$'"
    narrow = "CASE WHEN TYPEOF({x}) = 'float' THEN CAST(CAST({x} AS STRING) AS DOUBLE) ELSE TRY_CAST({x} AS DOUBLE) END"
    timestamp = "TIMESTAMP_NTZ"
    # Going by the instant avoids the hour that the session's clock shows twice.
    in_utc = (
        "(CAST('1970-01-01' AS TIMESTAMP_NTZ)"
        " + MAKE_DT_INTERVAL(0, 0, 0, 0.000001) * UNIX_MICROS(TRY_CAST({x} AS TIMESTAMP)))"
    )

    days_between = "DATEDIFF({y}, {x})"
    weekday = "WEEKDAY({x}) + 1"

    def column(self, name: str) -> str:
        if "${" in name:
            raise ExportError("Spark SQL", f"it would take part of the name {name!r} for a variable.")
        return super().column(name)

    def string(self, text: str) -> str:
        return "'" + re.sub(r"[\\'$\x00-\x1f]", _escaped, text) + "'"

    def moment(self, value: date | time) -> str:
        return super().moment(datetime.combine(date(1970, 1, 1), value) if isinstance(value, time) else value)

    def reading(self, kind: Reading) -> str:
        if kind == "time":  # Spark has no type for it, so the column is text
            return f"TRY_CAST(CONCAT('1970-01-01 ', NULLIF(TRIM({self.text}), '')) AS TIMESTAMP_NTZ)"
        return super().reading(kind)
