"""A decision table from DMN or a workbook, turned into a ruleset.

The cells become the lines of a rule file, which is then parsed. So they pass every check and limit of the language,
and each error can name the cell that its line came from.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, NoReturn

from treerules.formats.executable import identifier, unique_name
from treerules.formats.importing import checked
from treerules.formats.overlaps import MAX_RULES, overlapping_pairs
from treerules.language.declarations import TYPE_OF_LITERAL
from treerules.language.errors import RuleFileError
from treerules.language.literals import format_name, format_outcome, format_value
from treerules.language.parse import parse_model
from treerules.model.rules import DEFAULT_RULE_NAME, RuleModel
from treerules.model.schema import Outcome, Value

NO_MATCH = "no match"


class Cell(NamedTuple):
    """Text in the rule language, and where it came from."""

    text: str
    place: str


@dataclass
class Row:
    """All its `tests` must hold. `results` has the outcome, then the further outputs."""

    place: str
    tests: list[Cell]
    results: list[Cell]
    name: str | None = None
    reason: str | None = None


@dataclass
class Draft:
    """Collects the statements of a rule file. `types` is for the inputs that no statement in `inputs` declares."""

    filename: str
    name: str | None = None
    version: str | None = None
    target: Cell | None = None
    inputs: dict[str, Cell] = field(default_factory=dict)
    types: dict[str, Cell] = field(default_factory=dict)
    derived: dict[str, list[Cell]] = field(default_factory=dict)
    literals: dict[str, list[Value]] = field(default_factory=dict)
    _lets: dict[str, str] = field(default_factory=dict)
    _partners: dict[str, list[str]] = field(default_factory=dict)
    _ordered: set[str] = field(default_factory=set)

    def let(self, formula: str, place: str) -> str:
        """The name of a `let` for a formula that is tested."""
        if formula not in self._lets:
            name = self._lets[formula] = self.unused_name(identifier(formula))
            self.derived[name] = [Cell(f"let {format_name(name)} = {formula}", place)]
        return self._lets[formula]

    def fail(self, place: str, message: str, hint: str = "") -> NoReturn:
        raise RuleFileError(f"{place}: {message}", hint=hint, filename=self.filename) from None

    def literal(self, name: str, value: Value, place: str) -> str:
        """The text of a value that `name` is compared with. The first such value gives the input its type."""
        self.suggest_type(name, TYPE_OF_LITERAL[type(value)].value, place)
        self.literals.setdefault(name, []).append(value)
        return format_value(value)

    def suggest_type(self, name: str, kind: str, place: str) -> None:
        known = self.types.get(name)
        if known is None or not known.text or (known.text, kind) in (("date", "datetime"), ("category", "text")):
            self.types[name] = Cell(kind, place)

    def pair(self, name: str, op: str, other: str, place: str) -> None:
        """Names that are compared have one type, which a later cell may be the first to show."""
        for one, partner in ((name, other), (other, name)):
            self.suggest_type(one, "", place)
            self._partners.setdefault(one, []).append(partner)
        if op not in ("=", "!="):
            self._ordered.add(name)

    def add_score(self, name: str, start: Cell, rows: Iterable[Row]) -> None:
        lines = [Cell(f"score {format_name(name)} starts at {start.text}", start.place)]
        for row in rows:
            amount = row.results[0]
            lines += [Cell(f"add {amount.text} to {format_name(name)}", amount.place), *_condition(row), *_reason(row)]
        self.derived[name] = lines

    def unused_name(self, wanted: str) -> str:
        return unique_name(wanted, {*self.inputs, *self.types, *self.derived})

    def finish(self, rows: list[Row], names: Sequence[str], policy: str, default: Row | Outcome | None) -> RuleModel:
        """The ruleset in which the first of `rows` that matches decides. `names` are those of their results.

        With the `policy` UNIQUE or ANY, no two rows may match one record (ANY: unless they give the same).
        """
        if policy in ("UNIQUE", "ANY") and len(rows) > MAX_RULES:
            message = f"At most {MAX_RULES:,} rows can be checked for the hit policy {policy}."
            self.fail(rows[MAX_RULES].place, message, "Use the hit policy FIRST.")
        always = next((position for position, row in enumerate(rows) if not row.tests), None)
        if always is None:
            rules, last = rows, default if isinstance(default, Row) else self._fallback(rows, names, default)
        else:
            rules, last = rows[:always], rows[always]
            for other in rows:
                if other is not last and _conflict(policy, other, last):
                    self._refuse_overlap(policy, other, last)
            if policy == "FIRST" and rows[always + 1 :]:
                message = f"It can never decide, because {last.place} comes first and matches every record."
                self.fail(rows[always + 1].place, message, "Move that row to the end.")
        model = self._parsed(rules, last, names)
        if policy in ("UNIQUE", "ANY"):
            for first, second in overlapping_pairs(model):
                if _conflict(policy, rules[first], rules[second]):
                    self._refuse_overlap(policy, rules[first], rules[second])
        return checked(model, self.filename, [row.place for row in (*rules, last)])

    def _refuse_overlap(self, policy: str, one: Row, other: Row) -> NoReturn:
        message = f"It may match the same record as {other.place}, which the hit policy {policy} forbids."
        self.fail(one.place, message, "Keep the two apart, or use the hit policy FIRST.")

    def _fallback(self, rows: list[Row], names: Sequence[str], default: Outcome | None) -> Row:
        """Where no row matches, a table gives nothing: the text "no match", or a missing number."""
        results = [] if default is None else [Cell(format_outcome(default), "the default")]
        for name, (example, place) in list(zip(names, rows[0].results, strict=True))[len(results) :]:
            if example in ("true", "false"):
                hint = "Add a last row that matches every record" + ("." if results else ", or give --default.")
                self.fail(place, f"The table does not say whether {name!r} is true or false if no row matches.", hint)
            results.append(Cell(format_value(NO_MATCH) if example.startswith('"') else "0 / 0", "the default"))
        return Row("the default", [], results, reason="No row of the table matches")

    def _inferred_types(self) -> dict[str, str]:
        """From the names that each is compared with. Where none has a type, an order makes them numbers."""
        known = {name: kind for name, (kind, _) in self.types.items() if kind} | dict.fromkeys(self.derived, "number")
        inferred: dict[str, str] = {}
        for start, kind in (*known.items(), *((name, "number") for name in self._ordered)):
            waiting = [start]
            while waiting:
                if (name := waiting.pop()) not in inferred:
                    inferred[name] = kind
                    waiting += self._partners.get(name, ())
        return inferred

    def _parsed(self, rules: list[Row], last: Row, names: Sequence[str]) -> RuleModel:
        version = "" if self.version is None else f" version {format_value(self.version)}"
        lines = [Cell(f"ruleset {format_value(self.name or '')} format 2{version}", "the title")]
        lines.append(self.target or Cell(f"target {format_name(names[0])}", "the outcome's name"))
        lines += self.inputs.values()
        inferred = self._inferred_types()
        for name, (kind, place) in self.types.items():
            if name not in self.inputs and name not in self.derived:
                lines.append(Cell(f"input {format_name(name)}: {kind or inferred.get(name, 'category')}", place))
        lines += (line for statement in self.derived.values() for line in statement)
        taken = {DEFAULT_RULE_NAME}
        for row in rules:
            if row.name:
                lines.append(Cell(f"rule {format_name(unique_name(row.name, taken))}:", row.place))
            lines += [*_condition(row), *_verdict("then", row, names)]
        lines += _verdict("default", last, names)
        try:
            model = parse_model("\n".join(line.text for line in lines), self.filename)
        except RuleFileError as error:
            if error.span is None:
                raise
            hint = "" if re.search(r"\bline\b", error.hint) else error.hint  # nobody sees the lines of this text
            text, place = lines[min(error.span.line, len(lines)) - 1]
            self.fail(place, f"{error.message} As a rule file, it would read: {text[:200]}", hint)
        return replace(model, name=self.name)


def _conflict(policy: str, one: Row, other: Row) -> bool:
    differ = [cell.text for cell in one.results] != [cell.text for cell in other.results]
    return policy == "UNIQUE" or (policy == "ANY" and differ)


def _condition(row: Row) -> list[Cell]:
    return [Cell(f"{'and' if at else 'if'} ({test.text})", test.place) for at, test in enumerate(row.tests)]


def _verdict(keyword: str, row: Row, names: Sequence[str]) -> list[Cell]:
    outcome, *outputs = row.results
    lines = [Cell(f"{keyword} {outcome.text}", outcome.place)]
    for at, (name, output) in enumerate(zip(names[1:], outputs, strict=True), 1):
        before, after = "with {" * (at == 1), "}" if at == len(outputs) else ","
        lines.append(Cell(f"{before}{format_name(name)}: {output.text}{after}", output.place))
    return lines + _reason(row)


def _reason(row: Row) -> list[Cell]:
    return [Cell(f"because {format_value(row.reason)}", row.place)] if row.reason else []
