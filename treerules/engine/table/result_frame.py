"""Result columns as a frame of the caller's own library."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from treerules.data.adapters import library
from treerules.engine.table.results import Listed, Result


def arrow_table(columns: Iterable[tuple[str, Result]]) -> Any:
    """Text is dictionary-encoded. A name that is taken gets `_` added."""
    arrays: dict[str, Any] = {}
    for name, column in columns:
        while name in arrays:
            name += "_"
        arrays[name] = arrow_array(column)
    return pa.table(arrays)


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
        codes = np.asarray(distinct.indices).take(codes)
    return pa.DictionaryArray.from_arrays(codes, distinct.dictionary, safe=False)


def without_dictionaries(table: Any) -> Any:
    return pa.table(
        [own.cast(pa.string()) if pa.types.is_dictionary(own.type) else own for own in table], table.column_names
    )


def in_library_of(X: Any, table: Any) -> Any:
    """Any table but one of Polars or PyArrow gives a pandas frame."""
    package = library(X)
    if package == "pyarrow":
        return table
    if package == "polars":
        import polars as pl

        # Polars would hash each row's text again to make a categorical column.
        def series(name: str, array: Any) -> Any:
            if not pa.types.is_dictionary(array.type):
                return pl.Series(name, array)
            texts = array.dictionary.to_pylist()
            return pl.Series(name, texts, pl.Enum(texts)).gather(np.asarray(array.indices).view(np.uint32))

        return pl.DataFrame([series(name, table[name].combine_chunks()) for name in table.column_names])
    frame = table.to_pandas()
    for field in (field for field in table.schema if pa.types.is_list(field.type)):
        frame[field.name] = frame[field.name].map(tuple)
    return frame.set_axis(X.index) if package == "pandas" else frame
