"""PostgreSQL and its relatives: DuckDB, Redshift, and the standard dialect."""

from datetime import date, datetime, time
from typing import Literal

from treerules.formats.code.sql.dialects.base import SPACES, Dialect, Reading, fill
from treerules.formats.code.sql.dialects.sqlite import exact_number
from treerules.formats.executable import ExportError

_AS_PRINTED = "CAST(CAST({x} AS TEXT) AS DOUBLE PRECISION)"
_IN_SQLITE = "CAST(0.9 AS INT) = 0"  # the others round

_SHORT_MONTHS = "'02-30', '02-31', '04-31', '06-31', '09-31', '11-31'"


def _has_type(*names: str) -> str:
    return f"PG_TYPEOF({{x}}) IN ({', '.join(f'CAST({name!r} AS REGTYPE)' for name in names)})"


def _keeps(text: str) -> str:
    """True for a column of text, since any other type spells this literal differently. It costs nothing per row."""
    return f"CAST(CASE WHEN 1 = 0 THEN {{x}} ELSE '{text}' END AS TEXT) = '{text}'"


class _Family(Dialect):
    subtracts_dates = True
    least_skips_null: bool | None = True
    matches = "{x} SIMILAR TO '{y}'"


class DuckDb(_Family):
    tries_casts = True
    divides_whole = False
    divides_by_zero = True
    composes = True
    trims_slowly = True

    double = "CAST({x} AS DOUBLE)"
    trimmed = r"REGEXP_REPLACE({x}, '^[\s\pZ]+|[\s\pZ]+$', '', 'g')"  # twice as fast as TRIM with a list
    lowered = "LOWER(NFC_NORMALIZE({x}))"
    is_text = "TYPEOF({x}) = 'VARCHAR'"
    is_number = "TYPEOF({x}) SIMILAR TO '.*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*'"
    has_zone = "TYPEOF({x}) = 'TIMESTAMP WITH TIME ZONE'"
    narrow = "CASE WHEN TYPEOF({x}) = 'FLOAT' THEN CAST(CAST({x} AS TEXT) AS DOUBLE) ELSE TRY_CAST({x} AS DOUBLE) END"
    in_utc = "(TRY_CAST({x} AS TIMESTAMPTZ) AT TIME ZONE 'UTC')"

    @property
    def flag(self) -> str:
        return f"CASE WHEN {self.is_text} THEN {self.key} ELSE {self.text} END"


class Postgres(_Family):
    """Text that is no number is an error here, unless it is hexadecimal."""

    trims_slowly = True
    like_escape = "\\"
    folds_names = False
    composes = True
    lowers_only_ascii = True

    text = 'CAST({x} AS TEXT) COLLATE "C"'  # the cast is for enums; LOWER is then the same in every locale
    trimmed = "BTRIM({x}, E' \\t\\r\\n')"
    translated = "TRANSLATE({x}, {y}, {z})"
    is_text = _has_type("text", "varchar", "bpchar")
    is_number = _has_type("int2", "int4", "int8", "float4", "float8", "numeric")
    has_zone = _has_type("timestamptz")
    narrow = f"CASE WHEN {_has_type('float4')} THEN {_AS_PRINTED} ELSE {Dialect.double} END"

    @property
    def key(self) -> str:
        return f"LOWER({fill(self.trimmed, f'NORMALIZE({self.text}, NFKC)')})"

    @property
    def flag(self) -> str:
        return f"LOWER({fill(self.trimmed, self.text)})"

    def unreadable(self, kind: Reading | Literal["boolean", "text"]) -> list[str]:
        return [f"{self.is_text} AND {self.text} ILIKE '%x%'"] if kind == "number" else super().unreadable(kind)

    def column(self, name: str) -> str:
        if len(name.encode()) > 63:
            raise ExportError("PostgreSQL", f"it cuts the name {name!r} to 63 bytes. Shorten the input's name.")
        return super().column(name)

    def path(self, names: list[str]) -> str:
        first, *fields = map(self.column, names)
        return ".".join([f"({first})", *fields]) if fields else first

    def string(self, text: str) -> str:
        plain = super().string(text)
        # An E string means the same whatever standard_conforming_strings is.
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain


class Redshift(_Family):
    checks_numbers = False
    like_escape = "\\"
    ignores_trailing_spaces = True

    text = "CAST({x} AS VARCHAR(MAX))"
    trimmed = "BTRIM({x}, ' ' || CHR(9) || CHR(10) || CHR(13) || CHR(160) || CHR(12288))"
    narrow = (
        f"CASE WHEN {Dialect.double} = CAST({{x}} AS REAL) AND ABS({Dialect.double}) < 1000000"
        f" THEN {fill(Dialect.double, text)} ELSE {Dialect.double} END"
    )
    log10 = "LOG({x})"
    weekday = "(EXTRACT(DOW FROM {x}) + 6) % 7 + 1"

    @property
    def flag(self) -> str:
        return "CASE WHEN {x} THEN '1' WHEN NOT {x} THEN '0' END"  # a boolean cannot be cast to text


class Standard(_Family):
    """SQL that DuckDB and PostgreSQL read alike. SQLite gives the same answer, an error or NULL."""

    divides_whole = None
    least_skips_null = None
    lowers_only_ascii = True

    trims_slowly = True

    # Nothing common to the three tells a column's type, and printing is slow. So only a possible float32 is printed.
    narrow = (
        f"CASE WHEN {_IN_SQLITE} OR ABS({Dialect.double}) NOT BETWEEN 1e-44 AND 3e38 THEN {Dialect.double}"
        f" WHEN CAST({{x}} AS REAL) = {Dialect.double}"
        f" AND (FLOOR({Dialect.double}) <> {Dialect.double} OR ABS({Dialect.double}) > 1e7)"
        f" THEN {_AS_PRINTED} ELSE {Dialect.double} END"
    )
    narrow_between = (
        f"CASE WHEN NOT {_IN_SQLITE} AND {Dialect.double} BETWEEN {{y}} AND {{z}}"
        f" THEN {_AS_PRINTED} ELSE {Dialect.double} END"
    )
    least = "CASE WHEN {x} < {y} THEN {x} ELSE {y} END"  # SQLite has no LEAST
    days_between = "({y}::DATE - {x}::DATE)"  # SQLite would subtract the years; it rejects `::`

    def extreme(self, smallest: bool) -> str:
        picked = Dialect.least if smallest else Dialect.greatest
        return f"CASE WHEN {{x}} IS NOT NULL AND {{y}} IS NOT NULL THEN {picked} END"

    @property
    def flag(self) -> str:
        return f"CASE WHEN {self.text} IN ('true', 'false', '1', '0') THEN {self.text} ELSE {self.key} END"

    def number(self, value: float) -> str:
        return exact_number(value, self.double)

    def moment(self, value: date | time) -> str:
        return super().moment(value) if isinstance(value, datetime | time) else f"'{value}'"

    def reading(self, kind: Reading) -> str:
        if kind == "date":
            return f"CASE WHEN {_keeps('2000-1-1')} THEN DATE(SUBSTR(TRIM({self.text}), 1, 10)) ELSE DATE({{x}}) END"
        return super().reading(kind)

    def malformed(self, kind: Reading) -> str | None:
        if kind == "date":
            text = f"TRIM({self.text})"
            day, year = f"SUBSTR({text}, 6, 5)", f"CAST(SUBSTR({text}, 1, 4) AS INT)"
            common = f"{year} % 4 <> 0 OR {year} % 100 = 0 AND {year} % 400 <> 0"
            unreal = f"{day} IN ({_SHORT_MONTHS}) OR {day} = '02-29' AND ({common})"  # SQLite would take these
            return f"{_keeps('2000-1-1')} AND ({text} NOT LIKE '____-__-__%' OR {_IN_SQLITE} AND ({unreal}))"
        return super().malformed(kind)

    def unreadable(self, kind: Reading | Literal["boolean", "text"]) -> list[str]:
        if kind == "number":  # SQLite casts any text to a number, even the name of a column that is absent
            numbers = ", ".join(fill(self.text, cast) for cast in (self.double, "CAST({x} AS BIGINT)"))
            lenient = f"REPLACE(LOWER({self.text}), '_', 'x') LIKE '%x%'"  # the others take 0x10 or 1_000
            return [
                f"CASE WHEN {_IN_SQLITE} THEN {self.text} NOT IN ({numbers}) WHEN {_keeps('00')} THEN {lenient} END"
            ]
        if kind == "text":  # the three share no way to write these spaces but as they are
            other_spaces = f"TRIM({self.text}, '{SPACES}') <> TRIM({self.text})"
            return [other_spaces, f"{_IN_SQLITE} AND {self.text} = {{n}}"]
        return super().unreadable(kind)
