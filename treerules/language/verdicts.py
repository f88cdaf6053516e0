"""Builds what follows `then` and `default`: the outcome, outputs, reason and counts."""

from typing import Any, NamedTuple

from treerules.language.calculations import Calculations
from treerules.language.declarations import KINDS, Outcomes, distinct, entries
from treerules.language.errors import shorten
from treerules.language.lark_parser import Branch
from treerules.language.literals import read_name, read_outcome, read_text, read_value
from treerules.language.source_text import SourceText
from treerules.model.counts import Counts
from treerules.model.errors import did_you_mean
from treerules.model.expressions import Computed, Given, Outputs, Passed
from treerules.model.phrases import listing
from treerules.model.schema import Outcome

_LITERALS = frozenset({"STRING", "NUMBER", "negative", "TRUE", "FALSE", "DATE"})


class Verdict(NamedTuple):
    outcome: Given
    reason: str | None = None
    counts: Counts | None = None
    outputs: Outputs = ()


class VerdictBuilder:
    """The first verdict of a file sets the names, order and kinds of the outputs."""

    def __init__(self, source: SourceText, outcomes: Outcomes, calculations: Calculations) -> None:
        self._source = source
        self._outcomes = outcomes
        self._calculations = calculations
        self._first: Branch | None = None
        self._output_kinds: dict[str, str] = {}

    def build(self, verdict: Branch) -> Verdict:
        value, *rest = verdict.children
        outcome = self._outcome(value)
        self._first = self._first or verdict
        if not rest and not self._output_kinds:
            return Verdict(outcome)
        distinct(self._source, ((note.children[0].type, note.children[0]) for note in rest), "'{}' is given twice.")
        notes = {note.children[0].type: note.children[1] for note in rest}
        reason = read_text(self._source, notes["BECAUSE"]) if "BECAUSE" in notes else None
        return Verdict(outcome, reason, self._counts(notes), self._outputs(verdict, notes.get("WITH")))

    def _outcome(self, node: Any) -> Given:
        if node.type in _LITERALS:
            return self._outcomes.outcome(node)
        computed = self._calculations.computed(node)
        self._outcomes.allow_computed(node)
        return computed

    def _outputs(self, verdict: Branch, listed: Branch | None) -> Outputs:
        source, kinds = self._source, self._output_kinds
        if not listed and not kinds:
            return ()
        pairs = entries(listed) if listed else []
        keys = distinct(source, ((read_name(source, key), key) for key, _ in pairs), "{} is given twice.")
        given: dict[str, Given] = {}
        for (name, key), (_, node) in zip(keys.items(), pairs, strict=True):
            given[name] = value = (
                read_outcome(source, node) if node.type in _LITERALS else self._calculations.output(node)
            )
            kind = KINDS[str if isinstance(value, Passed) else float if isinstance(value, Computed) else type(value)]
            if verdict is self._first:
                kinds[name] = kind
            elif name not in kinds:
                hint = did_you_mean(shorten(name), kinds.keys() - keys) or self._same_outputs()
                source.fail(key, f"The first rule has no output {shorten(name)!r}.", hint)
            elif kind != kinds[name]:
                message = f"This is {kind}, but in the first rule {shorten(name)!r} is {kinds[name]}."
                source.fail(node, message, "An output is always text, always a number or always a boolean.")
        if absent := [name for name in kinds if name not in given]:
            source.fail(listed or verdict.children[0], f"This gives no output {listing(absent)}.", self._same_outputs())
        return tuple((name, given[name]) for name in kinds)

    def _same_outputs(self) -> str:
        return "Every rule and the default give the same outputs, after the outcome: with {name: value}."

    def _counts(self, notes: dict[str, Any]) -> Counts | None:
        if "COUNTS" not in notes:
            if "WEIGHTS" in notes:
                self._source.fail(notes["WEIGHTS"], "'weights' go with 'counts'.", "Remove them, and measure again.")
            return None
        weights = totals(self._source, self._outcomes, notes["WEIGHTS"], float) if "WEIGHTS" in notes else None
        return Counts(totals(self._source, self._outcomes, notes["COUNTS"], int), weights)


def totals(source: SourceText, outcomes: Outcomes, mapping: Branch, kind: type) -> tuple[tuple[Outcome, Any], ...]:
    """A number of 0 or more for each class."""
    pairs = entries(mapping)
    labels = distinct(source, ((outcomes.label(key), key) for key, _ in pairs), "{} is counted twice.")
    amounts = []
    for _, node in pairs:
        amount = (read_outcome if kind is int else read_value)(source, node)
        if node.type != "NUMBER" or type(amount) is not kind:
            source.fail(node, f"Expected a {'whole ' if kind is int else ''}number of 0 or more.")
        amounts.append(amount)
    return tuple(zip(labels, amounts, strict=True))
