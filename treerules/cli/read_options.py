"""The options that settle how a data file is read, the same for every command."""

from typing import Annotated, Any, get_args

import typer

from treerules.data.files.options import ColumnType, DateOrder, Format, ReadOptions
from treerules.model.errors import TreeRulesError, did_you_mean

_TYPE_NAMES = ("number", "category", "text", "boolean", "date", "datetime", "time")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_DECIMAL_NAMES = {"point": ".", "comma": ","}


def one_of(flag: str, value: Any, choices: tuple[str, ...]) -> Any:
    """`value`, which must be None or one of `choices`."""
    if value is not None and value not in choices:
        raise TreeRulesError(
            f"{flag} takes {', '.join(choices)}, not {value!r}. {did_you_mean(value, choices)}".strip()
        )
    return value


def split_pair(flag: str, text: str, form: str) -> tuple[str, str]:
    """The two sides of an option's value, which is split at its last `=`."""
    name, equals, value = text.rpartition("=")
    if not equals:
        raise TreeRulesError(f"{flag} takes {form}, not {text!r}.")
    return name, value


def _option(flag: str, metavar: str, help: str, **limits: Any) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, show_default=False, **limits)


def read_options(
    *,
    read_types: Annotated[
        list[str] | None,
        _option("--type", "COLUMN=TYPE", "number, category, text, boolean, date, datetime, time, or 'low<mid<high'."),
    ] = None,
    read_ignore: Annotated[list[str] | None, _option("--ignore", "COLUMN", "A column to leave out.")] = None,
    read_missing: Annotated[
        list[str] | None,
        _option("--missing", "[COLUMN=]TEXT", "Text that means missing; in categories it replaces ?, NA and the like."),
    ] = None,
    read_keep_case: Annotated[
        bool, typer.Option("--keep-case", help="Keep apart categories that differ only in letter case.")
    ] = False,
    read_dates: Annotated[
        str | None, _option("--dates", "FORM", "dmy, mdy or ymd for 01/02/03; serial for spreadsheet day numbers.")
    ] = None,
    read_first_year: Annotated[
        int | None,
        _option("--first-year", "YEAR", "The earliest year that two digits stand for.", min=1000, max=9900),
    ] = None,
    read_decimal: Annotated[str | None, _option("--decimal", "point|comma", "The decimal mark.")] = None,
    read_units: Annotated[
        list[str] | None, _option("--unit", "TEXT", "A unit to drop from numbers, such as kg.")
    ] = None,
    read_delimiter: Annotated[str | None, _option("--delimiter", "CHAR", "What separates cells, such as tab.")] = None,
    read_encoding: Annotated[str | None, _option("--encoding", "NAME", "Text encoding, such as cp1252.")] = None,
    read_header_row: Annotated[
        int | None, _option("--header-row", "N", "The row that names the columns; 0 for none.")
    ] = None,
    read_sheet: Annotated[str | None, _option("--sheet", "NAME", "The sheet of a workbook.")] = None,
    read_format: Annotated[
        str | None, _option("--data-format", "FORMAT", "csv, tsv, xlsx, parquet, jsonl or arff.")
    ] = None,
) -> ReadOptions:
    return ReadOptions(
        format=one_of("--data-format", read_format, get_args(Format)),
        encoding=read_encoding,
        delimiter=_DELIMITER_NAMES.get(read_delimiter or "", read_delimiter),
        sheet=read_sheet,
        header_row=read_header_row,
        decimal=_DECIMAL_NAMES.get(one_of("--decimal", read_decimal, (*_DECIMAL_NAMES, ".", ",")), read_decimal),
        dates=one_of("--dates", read_dates, get_args(DateOrder)),
        first_year=read_first_year,
        units=read_units or (),
        missing=read_missing or (),
        keep_case=read_keep_case,
        types=dict(map(_column_type, read_types or ())),
        ignore=read_ignore or (),
    )


def _column_type(text: str) -> tuple[str, ColumnType]:
    name, kind = split_pair("--type", text, "COLUMN=TYPE")
    if kind in _TYPE_NAMES:
        return name, kind
    name, _, order = text.partition("=")
    order = order.removeprefix("ordered:")
    # Commas serve for values that hold the sign themselves, such as "<18,18-65,>65".
    values = [value.strip() for value in order.split("," if "," in order else "<")]
    if len(values) < 2 or not all(values):
        known = f"{', '.join(_TYPE_NAMES)}, or an order such as '{name}=low<medium<high'"
        raise TreeRulesError(f"--type takes {known}, not {order!r}. {did_you_mean(order, _TYPE_NAMES)}".strip())
    return name, values
