"""How each SQL dialect spells names and values. sqlglot quotes and names types; the overrides keep results exact."""

import math
import re
import sqlite3
from contextlib import closing
from datetime import date, datetime
from fractions import Fraction

from sqlglot import Dialect, exp

from treerules.formats.executable import ExportError
from treerules.model.errors import TreeRulesError, did_you_mean
from treerules.model.schema import Outcome, Value


def _shortest(value: float) -> str:
    """A fraction gets an exponent, or most databases would read a decimal, and some round that twice."""
    if value.is_integer() and abs(value) < 2**31:
        return str(int(value))
    digits = repr(value)
    return digits if "e" in digits else f"{digits}e0"


class Standard:
    """SQL that DuckDB, PostgreSQL and, given numbers stored as numbers and no datetimes, SQLite all read alike."""

    # Whether a database sorts NaN above all numbers or compares it with none, NaN fails both tests.
    without_nan = "CASE WHEN {0} <= 0 OR -{0} < 0 THEN {0} END"
    type_name: str | None = None
    folds_names = True
    ignores_trailing_spaces = False
    longest_case: int | None = None
    true, false = "TRUE", "FALSE"

    def __init__(self, name: str) -> None:
        self.name = name
        self._generator = Dialect.get_or_raise("postgres" if name == "standard" else name).generator()
        self._double, self._text = (self._generator.sql(exp.cast(exp.var("{}"), to)) for to in ("DOUBLE", "TEXT"))

    def refuse_unparsable(self, sql: str) -> None:
        """Raises if the database is known to reject this expression."""

    def column(self, name: str) -> str:
        if not name:
            raise ExportError("SQL", "a column needs a name.")
        return self._generator.sql(exp.to_identifier(name, quoted=True))

    def double(self, sql: str) -> str:
        return self._double.format(sql)

    def cast_to_text(self, sql: str) -> str:
        return self._text.format(sql)

    def stored(self, column: str, text_markers: tuple[str, ...]) -> str:
        """A column of any type but text, as it is before conversion."""
        return column

    def text_column(self, column: str) -> str:
        return column

    def date_column(self, column: str) -> str:
        return column

    def datetime_column(self, column: str) -> str:
        return column

    def literal(self, value: Value | Outcome) -> str:
        if isinstance(value, bool):
            return self.true if value else self.false
        if isinstance(value, str):
            return self.string(value)
        if isinstance(value, datetime):
            return self.datetime_literal(value)
        if isinstance(value, date):
            return self.date_literal(value)
        return str(value) if isinstance(value, int) else self.number(value)

    def string(self, text: str) -> str:
        return self._generator.sql(exp.Literal.string(text))

    def number(self, value: float) -> str:
        """SQLite rounds twice as it reads a number, so it gets digits that lie well inside the right float64."""
        if 0 < abs(value) < 2.0**-600:
            return f"({self.double(self.number(value * 2.0**500))} * {self.double(self.number(2.0**-500))})"
        if abs(Fraction(repr(value)) - Fraction(value)) > Fraction(math.ulp(math.nextafter(value, 0))) * 49 / 100:
            return f"{value:.17e}"
        return _shortest(value)

    def date_literal(self, value: date) -> str:
        return f"'{value}'"

    def datetime_literal(self, value: datetime) -> str:
        return f"TIMESTAMP{' WITH TIME ZONE' if value.tzinfo else ''} '{value}'"


class Typed(Standard):
    """A dialect that has date and time types, and reads numbers exactly."""

    naive_type, aware_type = "TIMESTAMP", "TIMESTAMPTZ"

    def number(self, value: float) -> str:
        return _shortest(value)

    def date_column(self, column: str) -> str:
        return f"CAST({column} AS DATE)"

    def date_literal(self, value: date) -> str:
        return f"CAST('{value}' AS DATE)"

    def datetime_literal(self, value: datetime) -> str:
        return f"CAST('{value}' AS {self.aware_type if value.tzinfo else self.naive_type})"


class Sqlite(Standard):
    """Any column may hold text, and dates are ISO text. NaN is stored as NULL."""

    without_nan = "{0}"
    true, false = "1", "0"  # a column named "true" would hide the keyword

    def refuse_unparsable(self, sql: str) -> None:
        with closing(sqlite3.connect(":memory:")) as connection:
            try:
                connection.execute(f"EXPLAIN SELECT {sql}")
            except sqlite3.Error as error:
                if not str(error).startswith("no such column"):  # reported only once the whole has been parsed
                    cause = f"a condition or `let` is nested too deeply for version {sqlite3.sqlite_version} ({error})."
                    raise ExportError("SQLite", cause) from None

    def column(self, name: str) -> str:
        # SQLite takes a name in double quotes for a string if there is no such column.
        return "`" + name.replace("`", "``") + "`"

    def stored(self, column: str, text_markers: tuple[str, ...]) -> str:
        if not text_markers:
            return f"NULLIF({column} COLLATE RTRIM, '')"
        blanks = ", ".join(map(self.string, ("", *text_markers)))
        return f"CASE WHEN {column} COLLATE RTRIM NOT IN ({blanks}) THEN {column} END"

    def date_column(self, column: str) -> str:
        return f"SUBSTR({column}, 1, 10)"

    def datetime_column(self, column: str) -> str:
        # DATETIME() converts to UTC but rounds to milliseconds, so the fraction goes round it.
        seconds = f"DATETIME(SUBSTR({column}, 1, 19) || LTRIM(SUBSTR({column}, 20), '.0123456789'))"
        return f"({seconds} || SUBSTR(PRINTF('%.6f', CAST('0' || SUBSTR({column}, 20, 7) AS REAL)), 2))"

    def datetime_literal(self, value: datetime) -> str:
        return f"'{value.replace(tzinfo=None).isoformat(' ', 'microseconds')}'"


class DuckDb(Typed):
    without_nan = "NULLIF({0}, 'NaN')"
    type_name = "TYPEOF({0})"


class Postgres(DuckDb):
    type_name = "CAST(PG_TYPEOF({0}) AS TEXT)"
    folds_names = False

    def column(self, name: str) -> str:
        if len(name.encode()) > 63:
            raise ExportError("PostgreSQL", f"it cuts the name {name!r} to 63 bytes. Shorten the input's name.")
        return super().column(name)

    def text_column(self, column: str) -> str:
        return self.cast_to_text(column)  # an enum refuses to be compared with a value that it lacks

    def string(self, text: str) -> str:
        plain = super().string(text)
        # An E string means the same whatever standard_conforming_strings is.
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain


class Spark(Typed):
    """Spark replaces `${variable}` anywhere in a query before it parses it."""

    without_nan = "NANVL({0}, NULL)"
    longest_case = 50  # one CASE of 2,000 rules exhausts the driver's default memory
    type_name = "TYPEOF({0})"
    naive_type, aware_type = "TIMESTAMP_NTZ", "TIMESTAMP"

    def column(self, name: str) -> str:
        if "${" in name:
            raise ExportError("Spark SQL", f"it would take part of the name {name!r} for a variable.")
        return super().column(name)

    def string(self, text: str) -> str:
        return "'" + re.sub(r"[\\'$\x00-\x1f]", lambda found: f"\\u{ord(found.group()):04x}", text) + "'"


class BigQuery(Typed):
    naive_type, aware_type = "DATETIME", "TIMESTAMP"

    def column(self, name: str) -> str:
        if found := re.search(r"[`\\\n\r]", name):
            raise ExportError("BigQuery", f"a column's name cannot hold {found.group()!r}, as {name!r} does.")
        return super().column(name)


class Redshift(Typed):
    ignores_trailing_spaces = True


class Snowflake(Typed):
    type_name = "TYPEOF(TO_VARIANT({0}))"
    folds_names = False
    naive_type, aware_type = "TIMESTAMP_NTZ", "TIMESTAMP_TZ"


class Trino(Typed):
    type_name = "TYPEOF({0})"
    naive_type, aware_type = "TIMESTAMP(6)", "TIMESTAMP(6) WITH TIME ZONE"


class MySql(Typed):
    without_nan = "{0}"
    ignores_trailing_spaces = True

    def text_column(self, column: str) -> str:
        return f"CONVERT({column} USING utf8mb4) COLLATE utf8mb4_bin"  # the default ignores case and accents

    def datetime_literal(self, value: datetime) -> str:
        return f"TIMESTAMP '{value}'"


class SqlServer(Typed):
    without_nan = "{0}"
    ignores_trailing_spaces = True
    true, false = "1", "0"
    naive_type, aware_type = "DATETIME2", "DATETIMEOFFSET"

    def text_column(self, column: str) -> str:
        return f"{column} COLLATE Latin1_General_BIN2"  # the default ignores case

    def string(self, text: str) -> str:
        # Within one literal, a backslash before a line break would join the lines and vanish with the break.
        pieces = ["N" + Typed.string(self, piece) for piece in re.split(r"(?<=\\)(?=[\r\n])", text)]
        return pieces[0] if len(pieces) == 1 else f"({' + '.join(pieces)})"


DIALECTS: dict[str, type[Standard]] = {
    "standard": Standard,
    "sqlite": Sqlite,
    "duckdb": DuckDb,
    "postgres": Postgres,
    "spark": Spark,
    "bigquery": BigQuery,
    "databricks": Spark,
    "mysql": MySql,
    "redshift": Redshift,
    "snowflake": Snowflake,
    "trino": Trino,
    "tsql": SqlServer,
}
_OTHER_NAMES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql"}


def dialect_named(name: str) -> Standard:
    key = str(name).lower()
    key = _OTHER_NAMES.get(key, key)
    if key not in DIALECTS:
        message = f"There is no SQL dialect {name!r}; choose from {', '.join(DIALECTS)}. {did_you_mean(name, DIALECTS)}"
        raise TreeRulesError(message.strip())
    return DIALECTS[key](key)
