"""What a user can settle about a file. Every field overrides a guess."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Format = Literal["csv", "tsv", "xlsx", "parquet", "jsonl", "arff"]
DateOrder = Literal["dmy", "mdy", "ymd", "serial"]
ColumnType = str | Sequence[str]  # a type's name, or the values of an ordered column from lowest to highest

STANDARD_STREAM = "-"
FORMAT_BY_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".arff": "arff",
}


@dataclass(frozen=True)
class ReadOptions:
    """`missing` holds markers for all columns, such as `-999`, or for one, such as `debt=-999`."""

    format: Format | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_row: int | None = None  # 0 for a file without a header
    decimal: str | None = None
    dates: DateOrder | None = None
    first_year: int | None = None
    units: Sequence[str] = ()
    missing: Sequence[str] = ()
    keep_case: bool = False
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    ignore: Sequence[str] = ()
