"""Builds the typed model of a file from its syntax."""

from collections import defaultdict
from dataclasses import replace
from hashlib import sha256
from typing import Any

from treerules.language.comments import attach_comments
from treerules.language.declarations import Outcomes, build_input, distinct, entries
from treerules.language.examples import ExampleReader
from treerules.language.formatter import format_condition, format_outcome
from treerules.language.lark_parser import Branch, Token
from treerules.language.literals import read_name, read_outcome, read_text, read_value
from treerules.language.logic import LetBuilder, build_condition
from treerules.language.scope import Scope, infer_inputs
from treerules.language.source_text import SourceText
from treerules.language.syntax import Syntax
from treerules.model.conditions import Condition
from treerules.model.counts import Counts
from treerules.model.rules import DEFAULT_RULE_NAME, Default, Example, Rule, RuleModel
from treerules.model.schema import Input, Outcome, Schema
from treerules.model.source import Comments


class ModelBuilder:
    """Builds the model of one file from its syntax."""

    def __init__(self, source: SourceText, syntax: Syntax) -> None:
        self._source = source
        self._syntax = syntax
        self._comments, self._file_comments = attach_comments(source, syntax)
        self._outcomes = Outcomes(source)
        self._statements: dict[str, list[Branch]] = defaultdict(list)
        for statement in syntax.statements:
            self._check_place(statement)
            self._statements[statement.type].append(statement)

    def build(self) -> RuleModel:
        source, statements = self._source, self._statements
        targets = [self._outcomes.build_target(node, **self._origin(node)) for node in statements["target"]]
        inputs = self._inputs()
        scope = Scope(source, inputs, declared=bool(statements["input"]))
        let_builder = LetBuilder(scope, statements["let"])
        lets = tuple(let_builder.build(node, **self._origin(node)) for node in statements["let"])
        rules = self._rules(scope)
        model = RuleModel(
            Schema(tuple(inputs), targets[0] if targets else None, scope.declared),
            rules,
            self._default(),
            lets,
            name=self._text_of("header"),
            measured=self._text_of("measured"),
            comments=self._file_comments,
        )
        if not statements["example"]:
            return model
        reader = ExampleReader(source, model)
        examples = tuple(
            Example(reader.record(node.children[1]), self._outcomes.outcome(node.children[3]), **self._origin(node))
            for node in statements["example"]
        )
        return replace(model, examples=examples)

    def _check_place(self, statement: Branch) -> None:
        kind, seen, keyword = statement.type, self._statements, statement.children[0]
        if kind in ("header", "target", "default", "measured") and seen[kind]:
            hint = f"The first is on line {self._source.line_of(seen[kind][0].start)}."
            self._source.fail(keyword, f"A file has only one {keyword.text.lower()!r} line.", hint)
        if kind == "header" and statement is not self._syntax.statements[0]:
            self._source.fail(keyword, "The 'ruleset' line comes first.", "Move it to the top.")
        # This also means that a file which is cut short and still parses has lost none of its rules.
        if kind in ("target", "input", "let", "rule") and seen["default"]:
            self._source.fail(keyword, "Only examples may follow the default.", "Move this above the 'default' line.")

    def _origin(self, statement: Branch) -> dict[str, Any]:
        return {"span": self._source.span(statement), "comments": self._comments.get(statement, Comments())}

    def _text_of(self, kind: str) -> str | None:
        return next((read_text(self._source, node.children[1]) for node in self._statements[kind]), None)

    def _inputs(self) -> list[Input]:
        source, statements = self._source, self._statements
        names = [node.children[1] for node in self._syntax.statements if node.type in ("input", "let")]
        distinct(source, ((read_name(source, name), name) for name in names), "The name {} is defined twice.")
        if not statements["input"]:
            return infer_inputs(source, statements["let"], statements["rule"])
        return [build_input(source, node, **self._origin(node)) for node in statements["input"]]

    def _rules(self, scope: Scope) -> tuple[Rule, ...]:
        source, statements = self._source, self._statements["rule"]
        labels: list[list[Token]] = [
            node.children[0].children[1:-1] if node.children[0].type == "label" else [] for node in statements
        ]
        tokens = [label[0] if label and label[0].type != "PINNED" else None for label in labels]
        found = ((read_name(source, token), token) for token in tokens if token)
        names = distinct(source, found, "Two rules are named {}.")
        if DEFAULT_RULE_NAME in names:
            source.fail(names[DEFAULT_RULE_NAME], "'default' is the name of the default rule.", "Choose another name.")
        taken = dict.fromkeys(names, 1)
        rules = []
        for statement, label, token in zip(statements, labels, tokens, strict=True):
            condition = build_condition(scope, statement.children[-3])
            outcome, reason, counts = self._verdict(statement.children[-1])
            name = read_name(source, token) if token else _generate_name(condition, outcome, taken)
            pinned = bool(label) and label[-1].type == "PINNED"
            rules.append(Rule(name, condition, outcome, pinned, reason, counts, bool(token), **self._origin(statement)))
        return tuple(rules)

    def _default(self) -> Default:
        if not self._statements["default"]:
            end = self._syntax.tokens[-1].end if self._syntax.tokens else self._source.start
            hint = 'End the rules with the outcome for all other records, as in: default "ok"'
            self._source.fail(Token("$END", "", end, end), "The ruleset has no default.", hint)
        statement = self._statements["default"][0]
        return Default(*self._verdict(statement.children[1]), **self._origin(statement))

    def _verdict(self, verdict: Branch) -> tuple[Outcome, str | None, Counts | None]:
        value, *rest = verdict.children
        outcome = self._outcomes.outcome(value)
        if not rest:
            return outcome, None, None
        distinct(self._source, ((note.children[0].type, note.children[0]) for note in rest), "'{}' is given twice.")
        notes = {note.children[0].type: note.children[1] for note in rest}
        reason = read_text(self._source, notes["BECAUSE"]) if "BECAUSE" in notes else None
        if "COUNTS" not in notes:
            if "WEIGHTS" in notes:
                self._source.fail(notes["WEIGHTS"], "'weights' go with 'counts'.", "Remove them, and measure again.")
            return outcome, reason, None
        weights = self._totals(notes["WEIGHTS"], float) if "WEIGHTS" in notes else None
        return outcome, reason, Counts(self._totals(notes["COUNTS"], int), weights)

    def _totals(self, mapping: Branch, kind: type) -> tuple[tuple[Outcome, Any], ...]:
        pairs = entries(mapping)
        found = ((self._outcomes.label(key), key) for key, _ in pairs)
        labels: dict[Outcome, Any] = distinct(self._source, found, "{} is counted twice.")
        amounts = []
        for _, node in pairs:
            amount = (read_outcome if kind is int else read_value)(self._source, node)
            if node.type != "NUMBER" or type(amount) is not kind:
                self._source.fail(node, f"Expected a {'whole ' if kind is int else ''}number of 0 or more.")
            amounts.append(amount)
        return tuple(zip(labels, amounts, strict=True))


def _generate_name(condition: Condition, outcome: Outcome, taken: dict[str, int]) -> str:
    """A name that follows from the rule alone, so that edits elsewhere leave it as it is."""
    digest = sha256(f"{format_condition(condition)} then {format_outcome(outcome)}".encode()).hexdigest()
    name = stem = f"rule_{digest[:6]}"
    while name in taken:
        taken[stem] += 1
        name = f"{stem}_{taken[stem]}"
    taken[name] = 1
    return name
