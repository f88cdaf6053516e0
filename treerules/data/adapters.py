"""The columns of pandas, Polars, PyArrow, numpy and plain Python tables. Imports no library that is not in use.

Each library is read directly. A common layer such as narwhals would need the same branch for each dtype, and
takes three times as long to hand over a small pandas table's columns.
"""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from treerules.data.raw import Coded, Moments, Numbers, RawColumn, from_array, from_objects
from treerules.model.errors import DataError
from treerules.model.fields import named_fields
from treerules.model.values import EXACT_INTEGERS

Item = TypeVar("Item")
Result = TypeVar("Result")
_MANY_ROWS = 200_000
_MOST_THREADS = 8
_FEWEST_TAKEN_TOGETHER, _MOST_ROWS_COPIED = 6, 5_000  # pandas takes as long to hand over one column as to copy these
_MOST_DAYS = 10**8  # that int64 holds as microseconds
_FLOAT64 = np.dtype(np.float64)


@dataclass(frozen=True)
class MemoryTable:
    """Columns are only converted when asked for. An array is not `named`: its names are made up.

    `arrow` gives a column as an Arrow array if its library holds it so, and else None. `at_hand` gives, by position,
    those of some columns that it need not convert. For a caller that reads in place, any Arrow array of float64 is
    among them, as it is.
    """

    names: list[str]
    n_rows: int
    column: Callable[[int], RawColumn]
    named: bool = True
    arrow: Callable[[int], Any] = lambda position: None
    at_hand: Callable[[list[int], bool], dict[int, Any]] = lambda positions, in_place: {}

    def columns_at(self, positions: Iterable[int]) -> Iterable[RawColumn]:
        return self.map_columns(self.column, [*positions])

    def map_columns(self, function: Callable[[Item], Result], items: list[Item]) -> Iterable[Result]:
        """Those of a long table are converted in threads, since Arrow hashes text without holding the GIL."""
        return map_in_threads(function, items) if self.is_long and items[1:] else map(function, items)

    @property
    def is_long(self) -> bool:
        return self.n_rows >= _MANY_ROWS


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> list[Result]:
    """For work in numpy and Arrow, which must not load the compiler to learn the number of threads."""
    if n_jobs == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(n_jobs if n_jobs and n_jobs > 0 else min(_MOST_THREADS, os.cpu_count() or 1)) as pool:
        return list(pool.map(function, items))


def library(value: object) -> str:
    """The package that defines the value's class or, for a user's subclass, its base class."""
    packages = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((name for name in packages if name in ("pandas", "polars", "pyarrow", "scipy", "dask", "pyspark")), "")


def is_lazy(X: object) -> bool:
    """Whether `X` belongs to Dask or Spark, or is a lazy Polars frame."""
    package = library(X)
    return package in ("dask", "pyspark") or (package == "polars" and hasattr(type(X), "collect"))


def open_table(X: Any) -> MemoryTable:
    if isinstance(X, MemoryTable):
        return X
    package = library(X)
    if package == "pandas" and X.ndim == 2:
        return _of_pandas(X)
    if package == "polars" and hasattr(X, "to_series"):
        return _of_polars(X)
    if package == "pyarrow" and hasattr(X, "column_names"):
        return _in_arrow_memory(X.column_names, X.num_rows, lambda at: _arrow(X.column(at)), X.column)
    if package == "scipy":
        raise DataError("A sparse matrix is not supported. Convert it with .toarray().")
    if is_lazy(X):
        raise DataError("This needs a table in memory, but got a lazy or distributed one. Collect it, or a sample.")
    if isinstance(X, Mapping):
        return _of_columns(X)
    if isinstance(X, list | tuple) and X and named_fields(X[0]) is not None:
        return _of_records(X)
    if not package and hasattr(type(X), "__arrow_c_stream__"):  # a query or a stream: reading it twice may differ
        raise DataError(f"This needs a table in memory, but got a {type(X).__name__}. Use pyarrow.table() on it.")
    return _of_array(X)


def open_column(values: Any, role: str) -> RawColumn:
    """One column that stands alone, such as the labels. `role` names it in errors."""
    if isinstance(values, RawColumn):
        return values
    if is_lazy(values):
        raise DataError(f"{role} is lazy or distributed, but the table is in memory. Collect it too.")
    package = library(values)
    if hasattr(values, "columns") and len(values.columns) == 1:
        return open_table(values).column(0)
    if not hasattr(values, "columns"):
        if package == "pandas":
            return _pandas(getattr(values, "array", values))
        if package == "polars":
            return _polars(values)
        if package == "pyarrow":
            return _arrow(values)
    array = _as_array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        got = f"shape {array.shape}" if array.ndim else f"a {type(values).__name__}"
        raise DataError(f"{role} should be a 1d array or column, with one value per row, but got {got}.")
    return _numpy(array)


def _of_pandas(frame: Any) -> MemoryTable:
    import pandas as pd

    labels, n_rows = frame.columns.tolist(), len(frame)
    # Finding a column by its label takes half the time of `iloc`, which counts on a small table.
    by_label = frame.columns.is_unique and all(type(label) is str for label in labels)

    def series(position: int) -> Any:
        return frame[labels[position]] if by_label else frame.iloc[:, position]

    def arrow(position: int) -> Any:
        array = series(position).array
        return array.__arrow_array__() if isinstance(array, pd.arrays.ArrowExtensionArray) else None

    def column(position: int) -> RawColumn:
        own = series(position)
        return _numpy(own.values) if isinstance(own.dtype, np.dtype) else _pandas(own.array)

    def at_hand(positions: list[int], in_place: bool) -> dict[int, Any]:
        if len(positions) < _FEWEST_TAKEN_TOGETHER and n_rows < _MANY_ROWS:
            return {}
        dtypes = frame.dtypes.tolist()
        # An unpickled frame's float64 is another object.
        floats = [at for at in positions if isinstance(dtypes[at], np.dtype) and dtypes[at] == _FLOAT64]
        found = {at: _pandas(series(at).array) for at in positions if isinstance(dtypes[at], pd.CategoricalDtype)}
        if len(floats) < _FEWEST_TAKEN_TOGETHER or n_rows > _MOST_ROWS_COPIED:
            return found | {at: column(at) for at in floats}
        return found | dict(zip(floats, map(Numbers, frame.take(floats, axis=1).to_numpy().T), strict=True))

    return MemoryTable(_names(labels), n_rows, column, True, arrow, at_hand)


def _of_polars(frame: Any) -> MemoryTable:
    def arrow(position: int) -> Any:
        series = frame.to_series(position)
        return _views(series) if type(series.dtype).__name__ in ("String", "Struct", "Float64", "Enum") else None

    return _in_arrow_memory(frame.columns, frame.height, lambda at: _polars(frame.to_series(at)), arrow)


def _in_arrow_memory(
    names: list[str], n_rows: int, column: Callable[[int], RawColumn], arrow: Callable[[int], Any]
) -> MemoryTable:
    def at_hand(positions: list[int], in_place: bool) -> dict[int, Any]:
        found = {}
        for position in positions if n_rows >= _MANY_ROWS else ():
            kind = "" if (array := arrow(position)) is None else str(array.type).partition("<")[0]
            whole = getattr(array, "num_chunks", 1) == 1
            if whole and (kind == "dictionary" or (kind == "double" and not array.null_count)):
                found[position] = column(position)
            elif in_place and kind == "double":
                found[position] = array
        return found

    return MemoryTable(names, n_rows, column, True, arrow, at_hand)


def _names(labels: Iterable[object]) -> list[str]:
    return [str(label) for label in labels]


def _as_array(values: Any) -> Any:
    # Left to itself, numpy would turn the numbers of a mixed list into text.
    return np.asanyarray(values, dtype=None if hasattr(values, "__array__") else object)


def _of_columns(columns: Mapping[Any, Any]) -> MemoryTable:
    values = list(columns.values())
    if any(isinstance(column, str) or not hasattr(column, "__len__") for column in values):
        raise DataError("A dict as a table needs a list of values under each name. For one record, use decide().")
    lengths = sorted({len(column) for column in values})
    if len(lengths) > 1:
        raise DataError(f"The columns differ in length: from {lengths[0]:,} to {lengths[-1]:,} values.")
    names = _names(columns)
    return MemoryTable(
        names, sum(lengths), lambda position: open_column(values[position], f"Column {names[position]!r}")
    )


def _of_records(rows: Sequence[Any]) -> MemoryTable:
    records = [fields for row in rows if (fields := named_fields(row)) is not None]
    if len(records) < len(rows):
        raise DataError("Some rows have named fields and others do not. Give all of them in one form.")
    keys = list(dict.fromkeys(key for record in records for key in record))

    def column(position: int) -> RawColumn:
        key = keys[position]
        for row, record in enumerate(records, 1):
            if key not in record:
                raise DataError(f"Record {row:,} has no field {key!r}. Give None for a missing value.", str(key))
        return from_objects([record[key] for record in records])

    return MemoryTable(_names(keys), len(records), column)


def _of_array(X: Any) -> MemoryTable:
    array = _as_array(X)
    if array.dtype.names and array.ndim == 1:
        fields = list(array.dtype.names)
        return MemoryTable(fields, len(array), lambda position: _numpy(array[fields[position]]))
    if array.ndim == 0:
        raise DataError(f"Expected a table, such as a data frame or a 2D array, but got a {type(X).__name__}.")
    if array.shape == (0,):
        array = array.reshape(0, 0)
    if array.ndim != 2:
        raise DataError(
            f"Expected a 2D table with rows of equal length, but got shape {array.shape}. Reshape your data: "
            "array.reshape(-1, 1) if it is one column, array.reshape(1, -1) if it is one row."
        )
    if array.dtype.kind == "c":
        raise DataError("Complex data not supported.")
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    names = [f"x{position}" for position in range(array.shape[1])]
    return MemoryTable(names, len(array), lambda position: _numpy(array[:, position]), named=False)


def _numpy(array: Any) -> RawColumn:
    if type(array).__name__ == "MaskedArray":
        return from_array(array.data, np.ma.getmaskarray(array))
    if array.dtype == object and len(array) >= _MANY_ROWS and any(type(value) is str for value in array[:20]):
        import pyarrow as pa

        with suppress(pa.ArrowException, UnicodeError, OverflowError):  # anything but plain text is read value by value
            if pa.types.is_string((text := pa.array(array, from_pandas=True)).type):
                return _arrow(text)
    return from_array(array)


def _pandas(array: Any) -> RawColumn:
    import pandas as pd

    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        listed = dtype.categories.array
        values = (
            listed.__arrow_array__().to_pylist()
            if isinstance(listed, pd.arrays.ArrowExtensionArray)
            else [*np.asarray(listed)]  # tolist() would widen a float32
            if listed.dtype.kind == "f" and listed.dtype.itemsize < 8
            else dtype.categories.tolist()
        )
        return Coded(array.codes, values, declared=True, ordered=bool(dtype.ordered))
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return _arrow(array.__arrow_array__())
    if isinstance(dtype, pd.DatetimeTZDtype):
        utc, local = (
            np.asarray(clock, "datetime64[us]") for clock in (array.tz_convert(None), array.tz_localize(None))
        )
        return Moments(utc, local)
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        return from_array(array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0)), array.isna())
    return _numpy(np.asarray(array))


def _polars(series: Any) -> RawColumn:
    dtype = series.dtype
    if dtype.is_float():
        long_with_blanks = len(series) >= _MANY_ROWS and series.null_count()  # to_numpy() fills them in slowly
        return from_array((series.fill_null(np.nan) if long_with_blanks else series).to_numpy())
    if type(dtype).__name__ in ("Object", "Int128", "UInt128"):  # Arrow has no such types
        return from_objects(series.to_list())
    if type(dtype).__name__ == "Enum":  # Polars 1 does not tell Arrow that it is ordered
        return Coded(*_dictionary(series.to_arrow()), declared=True, ordered=True)
    if type(dtype).__name__ == "String" and (coded := _few_texts(series)):
        return coded
    return _arrow(series.to_arrow())


def _arrow(array: Any) -> RawColumn:
    import pyarrow as pa

    kind = array.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return _few_texts(array) or Coded(*_dictionary(array.dictionary_encode()))
    if pa.types.is_string_view(kind):
        return _few_texts(array) or _arrow(array.cast(pa.large_string()))
    if pa.types.is_dictionary(kind):
        return Coded(*_dictionary(array), declared=True, ordered=kind.ordered)
    if pa.types.is_floating(kind):
        slow_nulls = len(array) >= _MANY_ROWS and array.null_count and kind.bit_width > 16
        return from_array(np.asarray(array.fill_null(np.nan) if slow_nulls else array))
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        if not array.null_count:
            return from_array(np.asarray(array))
        return from_array(np.asarray(array.fill_null(pa.scalar(0).cast(kind))), np.asarray(array.is_null()))
    if pa.types.is_decimal(kind):
        floats = np.asarray(array.cast(pa.string()).cast(pa.float64()))  # a direct cast may round differently
        if not (np.abs(floats) >= EXACT_INTEGERS).any():
            return from_array(floats)
    if pa.types.is_timestamp(kind) and kind.tz:
        return _pandas(array.to_pandas().array)
    if pa.types.is_date32(kind) and not array.null_count:  # numpy converts between units slowly
        days = np.asarray(array.cast(pa.int32()))
        if max(days.max(initial=0), -int(days.min(initial=0))) < _MOST_DAYS:
            return Moments(np.multiply(days, 86_400_000_000, dtype=np.int64).view("datetime64[us]"))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_duration(kind):
        return from_array(np.asarray(array))
    if pa.types.is_time(kind):
        return Coded(*_dictionary(array.cast(pa.time64("us"), safe=False).dictionary_encode()))
    return from_objects(array.to_pylist())


def _few_texts(column: Any) -> Coded | None:
    if len(column) < _MANY_ROWS or "numba" not in sys.modules:  # it does not pay for loading the compiler
        return None
    from treerules.data.text_codes import code_few_texts

    return code_few_texts(_views(column) if library(column) == "polars" else column)


def _views(series: Any) -> Any:
    """Unlike `to_arrow`, this leaves Polars' texts where they are."""
    import pyarrow as pa

    return pa.chunked_array(series)


def _dictionary(array: Any) -> tuple[Any, list[Any]]:
    array = _in_one_chunk(array)
    indices = array.indices
    if str(indices.type).startswith("uint"):
        width = indices.type.bit_width
        fits = len(array.dictionary) <= 1 << (width - 1)
        indices = indices.view(f"int{width}") if fits else indices.cast("int64")
    codes, blank = buffers_of(indices)
    codes = codes if blank is None else codes | -blank.view(np.int8)  # MISSING_CODE has every bit set
    narrow = str(array.dictionary.type) in ("float", "halffloat")
    return codes, [*np.asarray(array.dictionary)] if narrow else array.dictionary.to_pylist()


def buffers_of(array: Any) -> tuple[Any, Any]:
    """An Arrow array's numbers, and a mask of its nulls or None. The number under a null may be anything."""
    array = _in_one_chunk(array)
    if not array.null_count:
        return array.to_numpy(), None
    (valid, values), first, stop = array.buffers(), array.offset, array.offset + len(array)
    blank = np.unpackbits(~np.frombuffer(valid, np.uint8)[first // 8 : (stop + 7) // 8], bitorder="little")
    numbers = np.frombuffer(values, array.type.to_pandas_dtype(), stop)
    return numbers[first:], blank[first % 8 :][: len(array)].view(np.bool_)


def _in_one_chunk(array: Any) -> Any:
    """Joining chunks also unifies their dictionaries."""
    if not hasattr(array, "num_chunks"):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
