"""Dask, Spark and lazy Polars frames: our functions go to the rows, and only their results come back."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

from numpy.typing import NDArray

from treerules.data.adapters import library
from treerules.data.convert import CellError
from treerules.model.errors import DataError, TreeRulesError, did_you_mean

Result = TypeVar("Result")
# Takes a partition's number and its rows, as one or more tables in memory.
PartitionFunction = Callable[[int, Iterable[Any]], Result]
RowFunction = Callable[[Any], NDArray[Any]]
Add = Callable[[Result, Result], Result]
_Total = Callable[[Iterable[Any]], Any]
_FAN_IN = 4
_JOINED_BYTES = 2**24
_SPARK_TYPES = {
    "string": "string",
    "int64": "long",
    "double": "double",
    "bool": "boolean",
    "list<item: string>": "array<string>",
}


class LazyFrame(ABC):
    """Columns are addressed by position, since each engine reads some characters of a name as syntax."""

    def __init__(self, frame: Any, names: Iterable[object]) -> None:
        self.frame = frame
        self.names = [str(name) for name in names]

    def unused_name(self, name: str, added: Iterable[str] = ()) -> str:
        taken = {name.lower() for name in (*self.names, *added)}  # Spark ignores case
        while name.lower() in taken:
            name += "_"
        return name

    def locate(self, column: Any, role: str) -> "tuple[LazyFrame, int]":
        """The position of the column of this name or, in a frame that has it added, of this expression."""
        names = self.names
        if isinstance(column, str):
            if names.count(column) != 1:
                problem = "several columns have that name." if column in names else "there is no such column."
                hint = "" if column in names else did_you_mean(column, names)
                raise DataError(f"{role} names {column!r}, but {problem} {hint}".strip(), column)
            return self, names.index(column)
        if (widened := self.with_column(self.unused_name(role), column)) is None:
            raise DataError(f"With a lazy or distributed table, {role} is the name of one of its columns.")
        return widened, len(names)

    def map_partitions(self, positions: Sequence[int], function: PartitionFunction[Result]) -> list[Result]:
        """Run now, on these columns. An error about the data is raised here, whichever process met it."""
        results = self._map_partitions(positions, partial(_result_or_error, function))
        for result in results:
            if isinstance(result, TreeRulesError):
                raise result
        return results

    def sum_partitions(
        self, positions: Sequence[int], function: PartitionFunction[Result | None], add: Add[Result]
    ) -> Result | None:
        """As `map_partitions`, but the engine adds up the results, so only one comes back. None adds nothing."""
        total: Result | None = self._sum_partitions(
            positions, partial(_result_or_error, function), partial(_sum_or_error, add)
        )
        if isinstance(total, TreeRulesError):
            raise total
        return total

    def map_rows(self, positions: Sequence[int], function: RowFunction, name: str, like: NDArray[Any]) -> Any:
        """A lazy result with one value per row, of the type of those in `like`."""
        return self._map_rows(positions, partial(_without_row_number, function), self.unused_name(name), like)

    def map_to_columns(self, positions: Sequence[int], function: Callable[[Any], Any], schema: Any) -> Any:
        """The frame with more columns. `function` gives them as an Arrow table of this schema."""
        import pyarrow as pa

        fields: list[Any] = []
        for field in schema:
            fields.append(field.with_name(self.unused_name(field.name, [own.name for own in fields])))
        renamed = partial(_renamed, function, [field.name for field in fields])
        return self._map_to_columns(positions, partial(_without_row_number, renamed), pa.schema(fields))

    @abstractmethod
    def _map_to_columns(self, positions: Sequence[int], function: Callable[[Any], Any], schema: Any) -> Any: ...

    @abstractmethod
    def with_column(self, name: str, column: Any) -> "LazyFrame | None":
        """The frame with one more column; None if `column` is no column or expression of this engine."""

    @staticmethod
    @abstractmethod
    def concat(tables: list[Any]) -> Any:
        """Tables that partition functions were given, as one."""

    @abstractmethod
    def _map_partitions(self, positions: Sequence[int], function: PartitionFunction[Any]) -> list[Any]: ...

    def _sum_partitions(self, positions: Sequence[int], function: PartitionFunction[Any], total: _Total) -> Any:
        return total(self._map_partitions(positions, function))

    def _map_rows(self, positions: Sequence[int], function: RowFunction, name: str, like: NDArray[Any]) -> Any:
        import pyarrow as pa

        field = pa.field(name, pa.array(like.tolist()).type)
        return self._map_to_columns(positions, partial(_one_column, function, field), pa.schema([field]))


def open_lazy(X: Any) -> LazyFrame:
    """`X` is something that `is_lazy` accepts."""
    package = library(X)
    if package == "polars":
        return _Polars(X, X.collect_schema().names())
    if package == "dask" and hasattr(X, "columns") and X.ndim == 2:
        return _Dask(X, X.columns)
    if package == "pyspark" and hasattr(type(X), "mapInArrow"):
        return _Spark(X, X.columns)
    hint = "Convert it with .to_spark()." if package == "pyspark" else "Convert it to a Dask DataFrame."
    raise DataError(f"A {type(X).__module__}.{type(X).__name__} is not a table that rules can run on. {hint}")


def rows_at(table: Any, rows: NDArray[Any]) -> Any:
    """Of a table that a partition function was given."""
    return table[rows] if library(table) == "polars" else table.take(rows)


def _without_row_number(function: Callable[..., Result], *arguments: Any) -> Result:
    try:
        return function(*arguments)
    except CellError as error:  # its row is counted within one piece of the table
        raise DataError(error.reason, error.field) from None


def _renamed(function: Callable[[Any], Any], names: list[str], rows: Any) -> Any:
    return function(rows).rename_columns(names)


def _one_column(function: RowFunction, field: Any, rows: Any) -> Any:
    import pyarrow as pa

    return pa.table({field.name: pa.array(function(rows), field.type, from_pandas=True)})


def _result_or_error(function: PartitionFunction[Any], number: int, tables: Iterable[Any]) -> Any:
    try:
        return _without_row_number(function, number, tables)
    except TreeRulesError as error:
        return error


def _sum_or_error(add: Add[Any], results: Iterable[Any]) -> Any:
    def added(total: Any, result: Any) -> Any:
        if total is None or isinstance(result, TreeRulesError):
            return result
        return total if result is None or isinstance(total, TreeRulesError) else add(total, result)

    return reduce(added, results, None)


class _Dask(LazyFrame):
    def with_column(self, name: str, column: Any) -> LazyFrame | None:
        if library(column) != "dask" or column.ndim != 1:
            return None
        return _Dask(self.frame.assign(**{name: column}), [*self.names, name])

    @staticmethod
    def concat(tables: list[Any]) -> Any:
        from dask.dataframe.dispatch import concat  # unlike pandas.concat, it unites the partitions' categories

        return concat(tables, ignore_index=True)

    def _select(self, positions: Sequence[int]) -> Any:
        return self.frame[self.frame.columns[list(positions) or [0]].tolist()]

    def _map_partitions(self, positions: Sequence[int], function: PartitionFunction[Any]) -> list[Any]:
        import dask

        return list(dask.compute(*self._tasks(positions, function)))

    def _sum_partitions(self, positions: Sequence[int], function: PartitionFunction[Any], total: _Total) -> Any:
        import dask

        tasks, summed = self._tasks(positions, function), dask.delayed(total, traverse=False)
        while len(tasks) > 1:
            tasks = [summed(tasks[start : start + _FAN_IN]) for start in range(0, len(tasks), _FAN_IN)]
        return tasks[0].compute()

    def _tasks(self, positions: Sequence[int], function: PartitionFunction[Any]) -> list[Any]:
        import dask

        task = dask.delayed(function, traverse=False)
        return [task(number, [part]) for number, part in enumerate(self._select(positions).to_delayed())]

    def _map_rows(self, positions: Sequence[int], function: RowFunction, name: str, like: NDArray[Any]) -> Any:
        import pandas as pd

        dtype = pd.Series(like).dtype

        def as_series(part: Any) -> Any:
            return pd.Series(function(part), part.index, dtype, name)

        return self._select(positions).map_partitions(as_series, meta=(name, dtype))

    def _map_to_columns(self, positions: Sequence[int], function: Callable[[Any], Any], schema: Any) -> Any:
        def as_frame(part: Any) -> Any:
            return function(part).to_pandas().set_axis(part.index)

        meta = schema.empty_table().to_pandas()
        added = self._select(positions).map_partitions(as_frame, meta=meta)
        return self.frame.assign(**{name: added[name] for name in schema.names})


class _Spark(LazyFrame):
    def with_column(self, name: str, column: Any) -> LazyFrame | None:
        if library(column) != "pyspark" or not hasattr(type(column), "isNull"):
            return None
        return _Spark(self.frame.withColumn(name, column), [*self.names, name])

    @staticmethod
    def concat(tables: list[Any]) -> Any:
        import pyarrow as pa

        return pa.Table.from_batches(tables)

    def _run(self, positions: Sequence[int], function: Callable[[Iterator[Any]], Iterator[Any]], added: Any) -> Any:
        """`mapInArrow` under safe names. `function` sees the real ones."""
        names = [self.names[position] for position in positions]
        renamed = self.frame.toDF(*(f"c{position}" for position in range(len(self.names))))
        selected = renamed.select(*(f"c{position}" for position in positions))

        def run(batches: Iterator[Any]) -> Iterator[Any]:
            return function(batch.rename_columns(names) for batch in batches)

        return selected.mapInArrow(run, added(selected.schema))

    def _map_partitions(self, positions: Sequence[int], function: PartitionFunction[Any]) -> list[Any]:
        return [pickle.loads(row[0]) for row in self._pickled_results(positions, function).collect()]

    def _sum_partitions(self, positions: Sequence[int], function: PartitionFunction[Any], total: _Total) -> Any:
        def run(batches: Iterator[Any]) -> Iterator[Any]:
            import pyarrow as pa

            results = (pickle.loads(cell.as_py()) for batch in batches for cell in batch.column(0))
            yield pa.record_batch([[pickle.dumps(total(results))]], ["result"])

        # Not `coalesce`, which would also read the whole frame in one task.
        results = self._pickled_results(positions, lambda number, batches: function(number, _joined(batches)))
        summed = results.repartition(1).mapInArrow(run, "result binary")
        return total(pickle.loads(row[0]) for row in summed.collect())

    def _pickled_results(self, positions: Sequence[int], function: PartitionFunction[Any]) -> Any:
        def run(batches: Iterator[Any]) -> Iterator[Any]:
            import pyarrow as pa
            from pyspark import TaskContext

            context = TaskContext.get()
            result = function(context.partitionId() if context else 0, batches)
            for _ in batches:  # Spark expects its input to be read to the end
                pass
            yield pa.record_batch([[pickle.dumps(result)]], ["result"])

        return self._run(positions, run, lambda _: "result binary")

    def _map_to_columns(self, positions: Sequence[int], function: Callable[[Any], Any], schema: Any) -> Any:
        import pyarrow as pa
        from pyspark.sql import functions, types

        names = [self.names[position] for position in positions]
        safe_names = [f"c{position}" for position in range(len(self.names) + len(schema))]
        own, new = safe_names[: len(self.names)], safe_names[len(self.names) :]
        added = types.StructType.fromDDL(
            ", ".join(f"{n} {_SPARK_TYPES[str(t)]}" for n, t in zip(new, schema.types, strict=True))
        )

        def extend(batches: Iterator[Any]) -> Iterator[Any]:
            for batch in batches:
                results = [column.combine_chunks() for column in function(batch).columns]
                yield pa.record_batch([*batch.columns, *results], safe_names)

        def results(*columns: Any) -> Any:
            table = function(pa.table(list(columns), names or [""]))
            return pa.StructArray.from_arrays([column.combine_chunks() for column in table.columns], new)

        if hasattr(functions, "arrow_udf"):  # from Spark 4.1. Only the used columns leave the JVM.
            used = [own[position] for position in positions] or [functions.lit(0)]
            results.__annotations__ = {"columns": pa.Array, "return": pa.Array}  # which is how Spark tells its kind
            call = functions.arrow_udf(results, added)(*used)
            frame = self.frame.toDF(*own).withColumn("added", call).select(*own, "added.*")
        else:
            frame = self._run(range(len(own)), extend, lambda kept: types.StructType([*kept.fields, *added.fields]))
        return frame.toDF(*self.names, *schema.names)


def _joined(batches: Iterable[Any]) -> Iterator[Any]:
    """Spark's batches as larger tables, since each table costs a result of its own."""
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        size += batch.nbytes
        if size >= _JOINED_BYTES:
            yield _Spark.concat(waiting)
            waiting, size = [], 0
    if waiting:
        yield _Spark.concat(waiting)


class _Polars(LazyFrame):
    def with_column(self, name: str, column: Any) -> LazyFrame | None:
        if library(column) != "polars" or type(column).__name__ not in ("Expr", "Series"):
            return None
        return _Polars(self.frame.with_columns(column.alias(name)), [*self.names, name])

    @staticmethod
    def concat(tables: list[Any]) -> Any:
        import polars as pl

        return pl.concat(tables)

    def _map_partitions(self, positions: Sequence[int], function: PartitionFunction[Any]) -> list[Any]:
        import polars as pl

        return [function(0, self.frame.select(pl.nth(positions)).collect_batches())]

    def _map_to_columns(self, positions: Sequence[int], function: Callable[[Any], Any], schema: Any) -> Any:
        import polars as pl

        dtype, name = pl.Struct(pl.DataFrame(schema.empty_table()).schema), self.unused_name("added", schema.names)
        column = pl.struct(pl.nth(positions or [0])).map_batches(
            lambda rows: pl.DataFrame(function(rows.struct.unnest())).to_struct(), dtype, is_elementwise=True
        )
        return self.frame.with_columns(column.alias(name)).unnest(name)
