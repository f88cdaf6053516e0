"""Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from treerules.data.files.cells import BATCH_ROWS, Cells, Source

_BATCH_CELLS = 1 << 23


class ParquetSource(Source):
    def __init__(self, path: Path, label: str) -> None:
        super().__init__(label)
        self._path = path
        with self._open() as file:
            self._schema = file.schema_arrow
        self.metadata = self._schema.metadata
        widened = _with_paths(self._schema.empty_table()).schema
        self.headers, self.nested = widened.names, {field.name for field in widened if pa.types.is_nested(field.type)}
        self.n_paths = len(self.headers) - len(self._schema)

    def batches(self) -> Iterator[Cells]:
        done = 0
        size = max(1024, min(4 * BATCH_ROWS, _BATCH_CELLS // max(1, len(self.headers))))
        with self._open() as file:
            for batch in file.iter_batches(size):
                yield Cells(_with_paths(pa.table(batch)).columns, np.arange(done, done + len(batch)))
                done += len(batch)
        if not done:
            yield Cells(_with_paths(self._schema.empty_table()).columns, np.arange(0))

    @contextmanager
    def _open(self) -> Iterator[pyarrow.parquet.ParquetFile]:
        try:
            # Without `pre_buffer=False`, Arrow keeps every row group that it has read.
            with pa.OSFile(str(self._path)) as stream:
                yield pyarrow.parquet.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 16)
        except (pa.ArrowException, OSError) as problem:
            raise self.error(f"This cannot be read as Parquet ({problem}).") from None


def _with_paths(table: pa.Table) -> pa.Table:
    """With a column for each field of a struct, unless a column has that very name."""
    level = table
    while nested := [at for at, field in enumerate(level.schema) if pa.types.is_struct(field.type)]:
        level = level.select(nested).flatten()
        for name, column in zip(level.column_names, level.columns, strict=True):
            if name not in table.column_names:
                table = table.append_column(name, column)
    return table
