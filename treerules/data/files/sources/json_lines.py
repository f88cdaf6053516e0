"""JSON Lines, and one JSON array of objects."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from treerules.data.files.cells import BLOCK_CHARACTERS, Cells, arrow_type, cells_from_values, kinds_of
from treerules.data.files.sources.text import TextSource
from treerules.model.json_objects import refusing_repeats
from treerules.model.phrases import listing, plural
from treerules.model.values import EXACT_INTEGERS, fold

Record = dict[str, Any]

_KINDS: dict[Any, set[type]] = {
    pa.null(): set(),
    pa.string(): {str},
    pa.bool_(): {bool},
    pa.int64(): {int},
    pa.float64(): {float},
}


class JsonLinesSource(TextSource):
    """Any record may bring a new key or kind of value, so a first pass collects them.

    Arrow parses a block of flat, uniform records. All else goes through `json`, which also finds the faults.
    """

    def __init__(self, path: Path, label: str, encoding: str | None) -> None:
        super().__init__(path, label, encoding)
        with self.open() as stream:
            self._is_array = stream.read(4096).lstrip().startswith("[")
        self._kinds: dict[str, set[type]] = {}
        present: Counter[str] = Counter()
        own_keys: dict[str, None] = {}
        total = 0
        for block in self._blocks(use_arrow=True):
            if isinstance(block, list):
                own_keys |= dict.fromkeys(chain.from_iterable(block))
                block = list(map(_with_paths, block))
                keys = dict(Counter(chain.from_iterable(block)))
                kinds = {key: kinds_of([record.get(key) for record in block]) for key in keys}
            else:
                own_keys |= dict.fromkeys(block.column_names)
                keys = dict.fromkeys(block.column_names, len(block))
                kinds = {field.name: _KINDS[field.type] for field in block.schema}
            for key, own in kinds.items():
                self._kinds.setdefault(key, set()).update(own)
            present.update(keys)
            total += len(block)
        if not self._kinds:
            raise self.error("The file is empty.")
        self.headers = [*own_keys, *(key for key in self._kinds if key not in own_keys)]
        self.n_paths = len(self.headers) - len(own_keys)
        self.nested = {key for key, kinds in self._kinds.items() if kinds & {dict, list}}
        # An inner object is never written, and a rule can only ask whether it is missing: it need not become text.
        self._inner = {key for key in self.nested if key not in own_keys and self._kinds[key] == {dict}}
        self._kinds = {key: {str} if key in self._inner else self._kinds[key] for key in self.headers}
        spelt: dict[str, str] = {}
        for key in self.headers:
            if (other := spelt.setdefault(fold(key), key)) != key and min(present[key], present[other]) < total:
                raise self.error(f"Some records have the key {other!r} and others {key!r}. Spell it one way.", key)
        if broken := [key for key in self.headers if any("\ud800" <= character <= "\udfff" for character in key)]:
            raise self.error(f"The key {broken[0]!r} is not valid Unicode.")
        if sparse := [f"{key!r} in {plural(total - n, 'record')}" for key, n in present.items() if n < total]:
            self.note(f"Read absent keys as missing values: {listing(sparse, show=str)}.")

    def batches(self) -> Iterator[Cells]:
        done = 0
        types = {key: arrow_type(kinds) for key, kinds in self._kinds.items()}
        for block in self._blocks(use_arrow=None not in types.values()):
            if isinstance(block, list):
                records = list(map(_with_paths, block)) if self.n_paths else block
                columns = [[record.get(key) for record in records] for key in self.headers]
                for at in map(self.headers.index, self._inner):
                    columns[at] = [None if value is None else "{...}" for value in columns[at]]
                try:
                    cells = cells_from_values(columns, list(self._kinds.values()), done)
                except (UnicodeError, pa.ArrowException) as problem:
                    raise self.error(f"A value cannot be read ({problem}).") from None
            else:
                own, absent = dict(zip(block.column_names, block.columns, strict=True)), pa.nulls(len(block))
                columns = [own.get(key, pa.chunked_array([absent])).cast(kind) for key, kind in types.items()]
                cells = Cells(columns, np.arange(done, done + len(block)))
            yield cells
            done += len(block)

    def row_number(self, record: int) -> int:
        if self._is_array:
            return record + 1
        with self.open() as stream:
            return next(islice((number for number, line in enumerate(stream, 1) if line.strip()), record, None))

    def _blocks(self, use_arrow: bool) -> Iterator[list[Record] | pa.Table]:
        with self.open() as stream:
            if self._is_array:
                items = self._decode(1, stream.read(), _CHECKING)
                yield [self._as_record(number, item) for number, item in enumerate(items, 1)]
                return
            first = 1
            while lines := stream.readlines(BLOCK_CHARACTERS):
                table = _uniform_records(lines) if use_arrow else None
                numbered = ((number, line) for number, line in enumerate(lines, first) if line.strip())
                yield [self._record(*line) for line in numbered] if table is None else table
                first += len(lines)

    def _record(self, number: int, line: str) -> Record:
        record = self._as_record(number, self._decode(number, line, _PLAIN))
        if line.count('":') != len(record):  # only then can a key be repeated
            self._decode(number, line, _CHECKING)
        return record

    def _as_record(self, number: int, item: object) -> Record:
        if not isinstance(item, dict):
            raise self.error(f'Row {number} is not a JSON object such as {{"age": 30}}.')
        return item

    def _decode(self, number: int, text: str, decoder: json.JSONDecoder) -> Any:
        try:
            return decoder.decode(text)
        except json.JSONDecodeError as problem:
            line = number + (problem.lineno - 1 if self._is_array else 0)
            hint = "" if self._is_array else " Each line must hold one whole object."
            raise self.error(f"Line {line} is not valid JSON ({problem.msg}).{hint}") from None
        except (ValueError, RecursionError) as problem:
            where = "The array" if self._is_array else f"Line {number}"
            raise self.error(f"{where} cannot be read ({problem}).") from None


def _with_paths(record: Record) -> Record:
    """With a key for each field of a nested object. A key of that very name comes first."""
    if dict not in map(type, record.values()):
        return record
    paths: Record = {}
    waiting = [(key, value) for key, value in record.items() if type(value) is dict]
    for parent, fields in waiting:
        for key, value in fields.items():
            paths.setdefault(f"{parent}.{key}", value)
            if type(value) is dict:
                waiting.append((f"{parent}.{key}", value))
    return paths | record


def _uniform_records(lines: list[str]) -> pa.Table | None:
    """The lines as a table if each is one flat object with the same keys and Arrow reads it exactly, else None."""
    data = "".join(lines).encode()
    try:
        first = json.loads(lines[0])
        if not isinstance(first, dict) or data.count(b'":') != len(first) * len(lines):
            return None
        if data.count(b"{") != len(lines) or b"[" in data:  # nothing nested
            return None
        # Left to itself, Arrow would turn some text into timestamps.
        texts = pa.schema([(key, pa.string()) for key, value in first.items() if isinstance(value, str)])
        for _ in range(2):
            table = pyarrow.json.read_json(
                pa.BufferReader(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                pyarrow.json.ParseOptions(explicit_schema=texts),
            )
            if not (timed := [field.name for field in table.schema if pa.types.is_timestamp(field.type)]):
                break
            texts = pa.schema([*texts, *((key, pa.string()) for key in timed)])
        table.validate(full=True)
    except (ValueError, RecursionError, pa.ArrowException):
        return None
    if table.shape != (len(lines), len(first)) or any(kind not in _KINDS for kind in table.schema.types):
        return None
    for column in table.columns:
        if _KINDS[column.type] & {int, float}:
            extremes = pc.min_max(column).as_py().values()
            if not all(abs(extreme) < EXACT_INTEGERS for extreme in extremes):
                return None
    return table.select(list(first))


_PLAIN = json.JSONDecoder()
_CHECKING = json.JSONDecoder(object_pairs_hook=refusing_repeats(lambda key: ValueError(f"duplicate key {key!r}")))
