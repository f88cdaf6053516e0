"""MySQL 8.0.17 and later. It casts any text to a number, and much of its SQL depends on the session."""

from treerules.formats.code.sql.dialects.base import ZONE, Dialect, Reading, fill

_VALUE = "NULLIF(TRIM({x}), '')"
# The session's zone would be applied to text with an offset, so the offset is cut off and subtracted.
_OFFSET = "REGEXP_SUBSTR(SUBSTRING(TRIM({x}), 15), '[+-].*')"
_MINUTES = f"REPLACE({_OFFSET}, ':', '')"
_CLOCK = f"CAST(CONCAT(LEFT({_VALUE}, 14), REGEXP_REPLACE(SUBSTRING(TRIM({{x}}), 15), '{ZONE}$', '')) AS DATETIME(6))"
_SHIFT = f"COALESCE(TIME_TO_SEC(CAST(RPAD(REPLACE({_MINUTES}, '+', '0'), 7, '0') AS SIGNED)), 0)"
_IS_TIMESTAMP = "JSON_TYPE(JSON_EXTRACT(JSON_ARRAY({x}), '$[0]')) = 'TIMESTAMP'"  # these show in the session's zone
_SINCE_1970 = "TIMESTAMPADD(MICROSECOND, UNIX_TIMESTAMP({x}) * 1000000, CAST('1970-01-01' AS DATETIME(6)))"


class MySql(Dialect):
    divides_whole = False
    equality_ignores_case = True
    like_ignores_case = True
    like_escape = "\\"

    double = "CAST({x} AS DOUBLE)"
    without_nan = "{x}"
    text = "CONVERT({x} USING utf8mb4) COLLATE utf8mb4_0900_bin"  # the default ignores case and accents
    trimmed = "REGEXP_REPLACE({x}, '^[[:space:]]+|[[:space:]]+$', '')"
    is_number = "JSON_TYPE(JSON_EXTRACT(JSON_ARRAY({x}), '$[0]')) IN ('INTEGER', 'DOUBLE', 'DECIMAL')"
    matches = "{x} REGEXP '^({y})$'"
    timestamp, clock = "DATETIME(6)", "TIME(6)"

    days_between = "DATEDIFF({y}, {x})"
    weekday = "WEEKDAY({x}) + 1"

    def string(self, text: str) -> str:
        if "\\" in text:  # it is an escape or a character, as sql_mode says
            return f"_utf8mb4 X'{text.encode().hex()}'"
        return "'" + text.replace("'", "''") + "'"

    def spellings(self, truth: bool) -> str:
        return f"{super().spellings(truth)}, _utf8mb4 X'0{truth:d}'"  # a BIT(1)

    def reading(self, kind: Reading) -> str:
        if kind == "utc":
            shifted = f"TIMESTAMPADD(SECOND, -{_SHIFT}, {_CLOCK})"
            return f"CASE WHEN {_IS_TIMESTAMP} THEN {_SINCE_1970} ELSE {shifted} END"
        if kind == "date":
            return f"CAST(LEFT({_VALUE}, 10) AS DATE)"
        if kind == "number":
            return fill(self.double, _VALUE)
        # Cast directly to a time, NULLIF gives NULL for every value.
        return f"CAST(CONCAT({_VALUE}) AS {self.clock if kind == 'time' else self.timestamp})"
