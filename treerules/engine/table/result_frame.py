"""Result columns as a frame of the caller's own library."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from treerules.data.adapters import library
from treerules.engine.table.results import Listed, Result


def arrow_table(columns: Mapping[str, Result]) -> Any:
    """Text is dictionary-encoded."""
    return pa.table({name: arrow_array(column) for name, column in columns.items()})


def arrow_array(column: Result) -> Any:
    if not isinstance(column, Listed):
        return pa.array(column, from_pandas=bool(np.isnan(column.min(initial=0.0))))
    values, codes = column
    if not values or isinstance(values[0], tuple):
        return pa.array(values, pa.list_(pa.string())).take(codes)
    if all(value is None for value in values):
        return pa.nulls(len(codes), pa.float64())
    listed = pa.array(values)
    if not isinstance(values[0], str):
        return listed.take(codes)
    distinct = listed.dictionary_encode()
    if len(distinct.dictionary) < len(listed):
        codes = distinct.indices.take(codes)
    return pa.DictionaryArray.from_arrays(codes, distinct.dictionary, safe=False)


def without_dictionaries(table: Any) -> Any:
    return pa.table(
        [own.cast(pa.string()) if pa.types.is_dictionary(own.type) else own for own in table], table.column_names
    )


def in_library_of(X: Any, columns: Mapping[str, Result]) -> Any:
    """Any table but one of Polars or PyArrow gives a pandas frame."""
    package = library(X)
    if package == "pyarrow":
        return arrow_table(columns)
    if package == "polars":
        import polars as pl

        return pl.DataFrame([_polars_series(name, column) for name, column in columns.items()])
    import pandas as pd

    arrays = {name: _pandas_array(column) for name, column in columns.items()}
    return pd.DataFrame(arrays, X.index if package == "pandas" else None, copy=False)


def _polars_series(name: str, column: Result) -> Any:
    import polars as pl

    if not isinstance(column, Listed) or not column.values or not isinstance(column.values[0], str):
        return pl.Series(name, arrow_array(column))
    texts = pl.Series(name, column.values, pl.Enum([text for text in dict.fromkeys(column.values) if text is not None]))
    return texts.gather(pl.Series(column.codes.view(np.uint32)))


def _pandas_array(column: Result) -> Any:
    if not isinstance(column, Listed):
        return column
    if not column.values or isinstance(column.values[0], tuple):
        return np.fromiter(column.values, object).take(column.codes)
    return arrow_array(column).to_pandas().array
