"""BigQuery, Snowflake, Trino and SQL Server."""

import re

from sqlglot import exp

from treerules.formats.code.sql.dialects.base import SPACES, ZONED, Dialect, Reading, fill
from treerules.formats.executable import ExportError

_CODES = [ord(space) for space in SPACES]
_TRINO_MOST_CALLS = 1500  # Trino 434 fails somewhere between this and 2,500
# Snowflake's reserved words, as far as sqlglot does not know them as keywords.
_SNOWFLAKE_WORDS = frozenset(
    "ACCOUNT CHECK CONNECT CONNECTION CURRENT FOLLOWING GRANT GSCLUSTER INCREMENT ISSUE LOCALTIME LOCALTIMESTAMP MINUS "  # noqa: SIM905
    "OF ORGANIZATION REVOKE ROW ROWS SAMPLE START TO TRIGGER WHENEVER CAST TRY_CAST GROUP ORDER BY".split()
)


class BigQuery(Dialect):
    """Its casts take only ISO dates and plain numbers, and raise an error for other text."""

    nan_is_largest = False
    divides_whole = False
    like_escape = "\\"
    composes = True

    double = "CAST({x} AS FLOAT64)"
    without_nan = "IF(IS_NAN({x}), NULL, {x})"
    text = "CAST({x} AS STRING)"
    lowered = "NORMALIZE_AND_CASEFOLD({x}, NFKC)"
    timestamp = "DATETIME"

    days_between = "DATE_DIFF({y}, {x}, DAY)"
    weekday = "MOD(EXTRACT(DAYOFWEEK FROM {x}) + 5, 7) + 1"

    def column(self, name: str) -> str:
        if found := re.search(r"[`\\\n\r]", name):
            raise ExportError("BigQuery", f"a column's name cannot hold {found.group()!r}, as {name!r} does.")
        return super().column(name)

    def like(self, before: str, needle: str, after: str) -> str:
        return self.string(before + re.sub(r"[%_\\]", r"\\\g<0>", needle) + after)

    def reading(self, kind: Reading) -> str:
        return "DATETIME(CAST({x} AS TIMESTAMP), 'UTC')" if kind == "utc" else super().reading(kind)


class Snowflake(Dialect):
    subtracts_dates = True
    divides_whole = False

    double = "CAST({x} AS DOUBLE)"
    text = "COLLATE(CAST({x} AS VARCHAR), '')"
    trimmed = f"TRIM({{x}}, {' || '.join(f'CHR({code})' for code in _CODES)})"
    is_text = "TYPEOF(TO_VARIANT({x})) = 'VARCHAR'"
    is_number = "TYPEOF(TO_VARIANT({x})) IN ('INTEGER', 'DECIMAL', 'DOUBLE')"
    matches = "{x} RLIKE '{y}'"
    timestamp = "TIMESTAMP_NTZ"
    in_utc = "CAST(CONVERT_TIMEZONE('UTC', CAST({x} AS TIMESTAMP_TZ)) AS TIMESTAMP_NTZ)"

    log10 = "LOG(10, {x})"
    days_between = "DATEDIFF(DAY, {x}, {y})"
    weekday = "DAYOFWEEKISO({x})"

    def column(self, name: str) -> str:
        """A column that was created without quotes is stored in capitals, and found by a name without them."""
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            return super().column(name)
        return super().column(name.upper()) if self._is_keyword(name) else name

    def input_name(self, identifier: exp.Identifier) -> str:
        return identifier.name.lower() if identifier.quoted and self._is_keyword(identifier.name) else identifier.name

    def _is_keyword(self, name: str) -> bool:
        return name.upper() in _SNOWFLAKE_WORDS or name.upper() in self.grammar.tokenizer_class.KEYWORDS

    @property
    def zoned(self) -> str:
        return f"TYPEOF(TO_VARIANT({{x}})) IN ('TIMESTAMP_TZ', 'TIMESTAMP_LTZ') OR {self.fits(ZONED)}"


class Trino(Dialect):
    tries_casts = True
    nan_is_largest = False
    composes = True

    double = "CAST({x} AS DOUBLE)"
    without_nan = "IF(IS_NAN({x}), NULL, {x})"
    text = "CAST({x} AS VARCHAR)"
    is_text = "TYPEOF({x}) LIKE '%char%'"
    is_number = "REGEXP_LIKE(TYPEOF({x}), 'int$|^integer|^real|^double|^decimal')"
    has_zone = "TYPEOF({x}) LIKE '%with time zone'"
    matches = "REGEXP_LIKE({x}, '^({y})$')"
    narrow = f"IF(TYPEOF({{x}}) = 'real', CAST({text} AS DOUBLE), TRY_CAST({{x}} AS DOUBLE))"
    timestamp, clock = "TIMESTAMP(6)", "TIME(6)"
    in_utc = (
        f"CAST(AT_TIMEZONE(TRY_CAST(REGEXP_REPLACE(TRIM({text}), '^(.{{10}})T', '$1 ') AS TIMESTAMP(6) WITH TIME ZONE),"
        " 'UTC') AS TIMESTAMP(6))"
    )

    days_between = "DATE_DIFF('day', {x}, {y})"
    weekday = "DAY_OF_WEEK({x})"

    def refuse_unparsable(self, sql: str) -> None:
        """Trino compiles an expression into one Java method, which may not pass 64 KB."""
        calls = len(re.findall(r"\w\(| (?:AND|OR|WHEN|LIKE|[-+*/<>=]+) ", sql))
        if calls > _TRINO_MOST_CALLS:
            size = f"the expression has {calls:,} operations, and it is sure to compile only {_TRINO_MOST_CALLS:,}."
            raise ExportError("Trino", f"{size} Use fewer rules, or compute `let`s beforehand.")

    @property
    def key(self) -> str:
        return f"LOWER(TRIM(NORMALIZE({self.text}, NFKC)))"

    def reading(self, kind: Reading) -> str:
        if kind == "date":
            return f"TRY_CAST(SUBSTR(TRIM({self.text}), 1, 10) AS DATE)"
        if kind == "naive":
            return f"TRY_CAST(REPLACE(TRIM({self.text}), 'T', ' ') AS TIMESTAMP(6))"
        if kind == "time":
            return f"TRY_CAST(TRIM({self.text}) AS TIME(6))"
        return super().reading(kind)


class SqlServer(Dialect):
    """SQL Server 2022 and later. It casts empty text to 0, and to the year 1900."""

    least_skips_null = True
    equality_ignores_case = True
    like_ignores_case = True
    wildcards = "%_["
    ignores_trailing_spaces = True
    true, false = "1", "0"

    double = "CAST({x} AS FLOAT)"
    without_nan = "{x}"
    # On a VARCHAR, this collation would drop all letters but the Latin ones. The default ignores case.
    text = "CAST({x} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2"
    trimmed = f"TRIM({' + '.join(f'NCHAR({code})' for code in _CODES)} FROM {{x}})"
    _present = "CASE WHEN TRIM(CAST({x} AS NVARCHAR(MAX))) <> '' THEN {x} END"
    narrow = (
        f"CASE WHEN DATALENGTH({{x}}) = 4 AND {fill(double, _present)} = CAST({{x}} AS REAL)"
        f" AND ABS({double}) < 1e7 THEN CAST(FORMAT(CAST({{x}} AS REAL), 'R', 'en-US') AS FLOAT)"
        f" ELSE {fill(double, _present)} END"
    )
    timestamp = "DATETIME2"

    days_between = "DATEDIFF(DAY, {x}, {y})"
    year, month, hour = "YEAR({x})", "MONTH({x})", "DATEPART(HOUR, {x})"
    weekday = "DATEDIFF(DAY, CAST('0001-01-01' AS DATE), {x}) % 7 + 1"

    def string(self, text: str) -> str:
        # Within one literal, a backslash before a line break would join the lines and vanish with the break.
        pieces = ["N" + Dialect.string(self, piece) for piece in re.split(r"(?<=\\)(?=[\r\n])", text)]
        return pieces[0] if len(pieces) == 1 else f"({' + '.join(pieces)})"

    def reading(self, kind: Reading) -> str:
        if kind == "utc":
            return f"CAST(SWITCHOFFSET(CAST({self._present} AS DATETIMEOFFSET), 0) AS DATETIME2)"
        return fill(super().reading(kind), self._present)

    def malformed(self, kind: Reading) -> str | None:
        # Other ways to write a date are read as the session's DATEFORMAT says.
        return None if kind in ("number", "time") else "TRIM(CONVERT(NVARCHAR(MAX), {x}, 126)) NOT LIKE '____-__-__%'"
