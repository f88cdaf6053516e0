"""A data file that is read once, and typed anew whenever an edit changes what the rules say about its columns."""

from collections.abc import Hashable
from copy import copy
from pathlib import Path

from treerules.data.files.cells import join_cells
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
            source = copy(self._source)
            source.notes = list(source.notes)  # those on one typing must not stay for the next
            file = TableReader(source, self._options, [model], [self._cells])
            last = self._last = key, FileTable(file, [model], file.layout.columns.require(target, "the target"), None)
        return last[1]

    def _target_of(self, model: RuleModel | None) -> str | None:
        return self._target or (model.schema.target.name if model and model.schema.target else None)
