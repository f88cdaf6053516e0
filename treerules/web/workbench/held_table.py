"""A data file that is read once, and typed anew whenever an edit changes what the rules say about its columns."""

from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path

from treerules.data.files.cells import Cells, Source, join_cells
from treerules.data.files.opening import open_source
from treerules.data.files.options import ReadOptions
from treerules.data.files.reader import FileTable, TableReader
from treerules.model.errors import DataError
from treerules.model.rules import RuleModel


class HeldTable:
    def __init__(self, path: Path, options: ReadOptions, target: str | None, model: RuleModel | None) -> None:
        """`model` only helps to find the sheet and the header."""
        self._options, self._target = options, target
        wanted = [item.name for item in model.used_inputs] if model else []
        self._source = open_source(path, options, {*wanted, *filter(None, [self._target_of(model)])})
        self._cells = join_cells(list(self._source.batches()))
        self._last: tuple[Hashable, FileTable] | None = None

    @property
    def label(self) -> str:
        return self._source.label

    @property
    def headers(self) -> list[str]:
        return [header for header in self._source.headers if header]

    def typed_for(self, model: RuleModel) -> FileTable:
        """What `read_table` would give for this model."""
        target = self._target_of(model)
        if not target:
            raise DataError("Name the column of true outcomes with a `target` line, or with --target.")
        key = (model.used_inputs, model.schema.inputs, target, repr(model.labels), model.computes_outcome)
        last = self._last
        if last is None or last[0] != key:
            file = TableReader(_HeldSource(self._source, self._cells), self._options, [model])
            last = self._last = key, FileTable(file, [model], file.layout.columns.require(target, "the target"), None)
        return last[1]

    def _target_of(self, model: RuleModel | None) -> str | None:
        return self._target or (model.schema.target.name if model and model.schema.target else None)


class _HeldSource(Source):
    def __init__(self, source: Source, cells: Cells) -> None:
        super().__init__(source.label)
        self.headers, self.delimiter, self.notes = source.headers, source.delimiter, list(source.notes)
        self.n_paths, self.nested = source.n_paths, source.nested
        self.laid_out_by_hand, self.guessed_encoding = source.laid_out_by_hand, source.guessed_encoding
        self._source, self._cells = source, cells

    def batches(self) -> Iterator[Cells]:
        yield self._cells

    def refuse_guesses(self, texts: Iterable[object]) -> None:
        self._source.refuse_guesses(texts)

    def row_number(self, record: int) -> int:
        return self._source.row_number(record)
