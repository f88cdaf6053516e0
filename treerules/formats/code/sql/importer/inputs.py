"""The inputs of imported rules. SQL declares no types, so a first reading gathers how each column is used."""

import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime, time
from typing import NamedTuple

from treerules.formats.code.sql.importer.idioms import Node
from treerules.formats.code.sql.importer.statement import Statement
from treerules.model.errors import TreeRulesError, did_you_mean
from treerules.model.schema import Input, InputType, Value
from treerules.model.values import as_boolean, as_datetime, as_number, as_time, fold

# Uses of a column, with the type that each suggests. An earlier one outweighs a later one.
_TYPE_BY_USE = {
    "boolean": InputType.BOOLEAN,
    "number": InputType.NUMBER,
    "text": InputType.TEXT,
    "category": InputType.CATEGORY,
    "time": InputType.TIME,
    "utc": InputType.DATETIME,
    "naive": InputType.DATETIME,
    "date": InputType.DATE,
    "ordered": InputType.NUMBER,
}
_NAMED_TYPES = {kind.value: kind for kind in InputType if kind is not InputType.ORDERED} | {"integer": InputType.NUMBER}


class Field(NamedTuple):
    """A column, and what the SQL has done to it."""

    name: str
    case: str | None = None  # lower, upper, folded or exact
    as_day: bool = False
    markers: tuple[Value, ...] = ()
    cast: str | None = None  # text or time


class Inputs:
    def __init__(self, statement: Statement, given: Mapping[str, str]) -> None:
        self._statement = statement
        self.settled = False
        self._given = {name.lower(): str(kind).lower() for name, kind in given.items()}
        for kind in self._given.values():
            if kind not in _NAMED_TYPES:
                raise TreeRulesError(f"There is no type {kind!r}; choose from {', '.join(_NAMED_TYPES)}.")
        self._names: dict[str, str] = {}
        self._uses: dict[str, set[str]] = defaultdict(set)
        self._spellings: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self._listed: dict[str, dict[str, None]] = defaultdict(dict)
        self._tested: dict[str, dict[str, None]] = defaultdict(dict)
        self._usual: dict[str, dict[str, str]] = {}
        self._markers: dict[str, tuple[Value, ...]] = {}

    @property
    def names(self) -> list[str]:
        return list(self._names.values())

    def field(self, column: Node) -> Field:
        dialect, parts = self._statement.dialect, self._statement.path(column)
        name = ".".join(map(dialect.input_name, parts))
        exact = parts[-1].args.get("quoted") and not dialect.folds_names
        return Field(self._names.setdefault(name if exact else name.lower(), name))

    def note(self, name: str, use: str) -> None:
        if not self.settled:
            self._uses[name].add(use)

    def note_categories(self, name: str, listed: list[str]) -> None:
        """An export lists the spellings in which an output passes a category on."""
        self.note(name, "category")
        for text in listed:
            self._listed[name][text] = self._spellings[name, fold(text)][text] = None

    def note_usual(self, name: str, listed: list[str]) -> None:
        """An export tests in small letters, but may list the user's own spellings as a shortcut."""
        if name not in self._usual:
            self._usual[name] = {fold(text): text for text in listed}

    def link(self, one: Field, other: Field, node: Node) -> None:
        """Columns that are compared have one type."""
        first, second = self._uses[one.name], self._uses[other.name]
        first |= second
        self._uses.update({name: first for name, uses in self._uses.items() if uses is second})
        if self._statement.exported:
            return
        if {one.case, other.case} == {"lower", "upper"} and not self._statement.dialect.equality_ignores_case:
            self._statement.fail(node, "One side is in capitals and the other in small letters.")
        if not (one.as_day or other.as_day):
            self.note(one.name, "paired")
        for field in (one, other) if self.settled else ():
            kind = self.type(field.name)
            cut = kind is InputType.DATE or (kind is InputType.TIME and "cut to time" in first)
            if cut and not (field.as_day or field.cast or field.name.lower() in self._given):
                hint = f"If it does not, add --type {field.name}={kind}."
                self._statement.fail(node, f"{field.name} may hold more than a {kind}, which would count here.", hint)

    def settle(self) -> None:
        for name, kind in self._given.items():
            own = [known for known in self.names if known.lower() == name]
            if not own:
                raise TreeRulesError(f"The SQL has no column {name!r}. {did_you_mean(name, self.names)}".strip())
            self._uses[own[0]].add({"integer": "number", "datetime": "naive"}.get(kind, kind))
        self.settled = True

    def type(self, name: str) -> InputType:
        if name.lower() in self._given:
            return _NAMED_TYPES[self._given[name.lower()]]
        kind = next((kind for use, kind in _TYPE_BY_USE.items() if use in self._uses[name]), InputType.CATEGORY)
        # Between two columns the time of day counts, if they have one.
        return InputType.DATETIME if kind is InputType.DATE and "paired" in self._uses[name] else kind

    def is_named_date(self, name: str) -> bool:
        return self._given.get(name.lower()) == "date"

    def is_whole(self, name: str) -> bool | None:
        return {"integer": True, "number": False}.get(self._given.get(name.lower(), ""))

    def use(self, field: Field, node: Node) -> None:
        """Checks that this use of the column fits its input."""
        if not self.settled:
            return
        kind = self.type(field.name)
        if field.as_day and kind is not InputType.DATE:
            message = f"{field.name} is cut to its date here, but elsewhere it is a {kind}."
            self._statement.fail(node, message, f"If it holds no time of day, add --type {field.name}=date.")
        textual = kind in (InputType.CATEGORY, InputType.TEXT)
        if not (textual or self._statement.exported) and (field.case or field.cast == "text"):
            self._statement.fail(node, f"{field.name} is read as text here, but elsewhere it is a {kind}.")
        if field.markers or not (textual or kind is InputType.BOOLEAN):
            markers = tuple(dict.fromkeys(field.markers))
            first = self._markers.setdefault(field.name, markers)
            if kind is InputType.BOOLEAN:
                self._markers[field.name] = max(first, markers, key=len)
            elif set(first) != set(markers):
                self._statement.fail(node, f"Other values of {field.name} count as missing here than above.")

    def literal(self, field: Field, value: Value | int, op: str, node: Node) -> Value:
        """A value that the column is compared with, as its input holds it."""
        name = field.name
        if not self.settled:
            self.note(name, _use(field, value, op))
            ignores_case = self._statement.dialect.equality_ignores_case and field.case != "exact"
            if isinstance(value, str) and field.case in (None, "exact") and not ignores_case:
                self._spellings[name, fold(value)][value] = None
            return float(value) if type(value) is int else value
        kind, typed = self.type(name), self._typed(name, value)
        if typed is None:
            hint = f"If that is wrong, name its type with --type {name}=TYPE."
            self._statement.fail(node, f"{name} is a {kind} input, which cannot be compared with {value!r}.", hint)
        if op not in ("=", "!=") and kind in (InputType.CATEGORY, InputType.TEXT, InputType.BOOLEAN):
            self._statement.fail(node, f"Rules cannot put the values of {name} in order.", "List them with IN.")
        as_text = self._statement.dialect.lacks_types and not self._statement.exported
        if as_text and kind is InputType.DATETIME and len(str(value)) == len("2024-01-31") and op not in (">=", "<"):
            message = "SQLite compares dates as text, so even a timestamp at midnight is after its date."
            self._statement.fail(node, message, f"If it holds no time of day, add --type {name}=date.")
        return self._spelt(field, typed, node) if isinstance(typed, str) else typed

    def _typed(self, name: str, value: object) -> Value | None:
        kind = self.type(name)
        if kind is InputType.NUMBER:
            return as_number(value)
        if kind is InputType.BOOLEAN:
            return as_boolean(value)
        if kind is InputType.TIME:
            return as_time(value)
        if kind in (InputType.DATE, InputType.DATETIME):
            moment = as_datetime(value) if re.match(r"\d{4}-", str(value)) else None
            if moment is None or kind is InputType.DATE:
                return moment.date() if moment and moment.time() == time() and not moment.tzinfo else None
            if moment.tzinfo:
                return moment.astimezone(UTC)
            return moment.replace(tzinfo=UTC) if "utc" in self._uses[name] and self._statement.exported else moment
        return value if isinstance(value, str) else as_number(value) if kind is InputType.CATEGORY else None

    def _spelt(self, field: Field, text: str, node: Node) -> str:
        self.refuse_unmatchable(field, text, node)
        spellings = self._spellings[field.name, fold(text)]
        exact = field.case in (None, "exact") and text in spellings
        if len(spellings) > 1 and not (exact and self.type(field.name) is InputType.CATEGORY):
            both = " and ".join(map(repr, spellings))
            self._statement.fail(node, f"{field.name} is tested both with and without regard to case, as in {both}.")
        if not spellings:
            spellings[self._usual.get(field.name, {}).get(text, text)] = None
        spelt = text if exact else next(iter(spellings))
        self._tested[field.name][spelt] = None
        return spelt

    def refuse_unmatchable(self, field: Field, text: str, node: Node) -> None:
        cased = {"lower": text.lower(), "folded": text.lower(), "upper": text.upper()}.get(field.case or "", text)
        if cased != text and not (field.case != "folded" and self._statement.dialect.equality_ignores_case):
            message = f"After its letter case is changed, {field.name} never matches {text!r}."
            self._statement.fail(node, message, f"Write {cased!r}, or take the test out.")

    def declared(self, name: str) -> Input:
        kind = self.type(name)
        if self._listed[name].keys() - self._tested[name].keys():
            categories = tuple(self._listed[name] | self._tested[name])
            return Input(name, kind, categories=categories, missing_markers=self._markers.get(name, ()))
        return Input(name, kind, missing_markers=self._markers.get(name, ()), open=kind is InputType.CATEGORY)


def _use(field: Field, value: object, op: str) -> str:
    if not isinstance(value, str):
        return "boolean" if isinstance(value, bool) else "number"
    if re.fullmatch(r"\d\d?:\d\d(:[\d.]+)?", value) and not field.case:
        return "time"
    moment = as_datetime(value) if re.match(r"\d{4}-\d\d-\d\d", value) and not field.case else None
    if moment is None:
        return "category"
    # A date and a timestamp of that day are on the same side of its midnight only for these two.
    same_for_timestamps = field.as_day or op in (">=", "<")
    return "date" if same_for_timestamps and moment == datetime.combine(moment.date(), time()) else "naive"
