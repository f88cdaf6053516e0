"""Builds the typed model of a file from its syntax."""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import pairwise
from typing import Any

from treerules.language.calculations import Calculations
from treerules.language.comments import attach_comments
from treerules.language.constants import constant_values
from treerules.language.declarations import Outcomes, build_input, distinct
from treerules.language.examples import ExampleReader
from treerules.language.formatter import format_condition, format_given
from treerules.language.lark_parser import Branch, Token
from treerules.language.literals import read_name, read_text
from treerules.language.logic import build_condition
from treerules.language.provenance import build_calibration, build_held_out, build_purpose, build_seen
from treerules.language.scope import Scope
from treerules.language.source_text import SourceText
from treerules.language.syntax import Syntax
from treerules.language.undeclared_inputs import infer_inputs
from treerules.language.verdicts import VerdictBuilder
from treerules.model.conditions import Condition
from treerules.model.expressions import Given, Score
from treerules.model.rules import DEFAULT_RULE_NAME, Default, Example, Rule, RuleModel
from treerules.model.schema import Input, NamedConstant, Schema
from treerules.model.source import Comments

_NO_COMMENTS = Comments()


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
        target = self._only("target", self._outcomes.build_target)
        inputs, constants = self._names()
        scope = Scope(source, inputs, constants, declared=bool(statements["input"]))
        calculations = Calculations(scope)
        # A constant that is a number is a `let` too, so that calculations can use it.
        others = {name: constant for name, constant in constants.items() if not isinstance(constant.value, float)}
        lets = calculations.build(self._calculated(others), self._origin)
        verdicts = VerdictBuilder(source, self._outcomes, calculations)
        rules = self._rules(scope, verdicts)
        default = self._default(verdicts)
        scope.check_partners()
        held_out = self._only("held_out", partial(build_held_out, source))
        scores = [let.name for let in lets if isinstance(let, Score)]
        calibration = self._only("probability", partial(build_calibration, source, self._outcomes, scores=scores))
        model = RuleModel(
            Schema(tuple(inputs), target, scope.declared),
            rules,
            default,
            lets,
            name=self._text_after("header", "RULESET"),
            measured=self._text_after("measured", "MEASURED"),
            version=self._text_after("header", "VERSION"),
            constants=tuple(others.values()),
            purpose=build_purpose(source, self._outcomes, statements["purpose"], self._comments),
            held_out=held_out,
            seen=self._only("seen", partial(build_seen, source)),
            calibration=calibration,
            comments=self._file_comments,
        )
        if calibration and (len(model.labels) < 2 or model.computes_outcome):
            hint = 'Name both, as in: target status: "bad", "good"'
            source.fail(statements["probability"][0].children[0], "A probability needs two classes or more.", hint)
        if (monotone := model.purpose.monotone) and (monotone.raised is None) != model.computes_outcome:
            line = next(node for node in statements["purpose"] if node.children[1].type == "monotone")
            if model.computes_outcome:
                source.fail(line, "These rules compute their outcome, so there is no class to name.", "Delete `for …`.")
            source.fail(line, "Say which class an increasing input makes more likely.", 'End the line as in: for "bad"')
        if not statements["example"]:
            return model
        reader = ExampleReader(source, model)
        return replace(model, examples=tuple(self._example(reader, node) for node in statements["example"]))

    def _check_place(self, statement: Branch) -> None:
        kind, seen, keyword = statement.type, self._statements, statement.first
        if kind in ("header", "target", "default", "probability", "held_out", "seen", "measured") and seen[kind]:
            hint = f"The first is on line {self._source.line_of(seen[kind][0].start)}."
            self._source.fail(keyword, f"A file has only one {keyword.text.lower()!r} line.", hint)
        if kind == "header" and statement is not self._syntax.statements[0]:
            self._source.fail(keyword, "The 'ruleset' line comes first.", "Move it to the top.")
        if kind == "header" and len(statement.children) == 1:
            self._source.fail(keyword, "The ruleset's name is left out.", 'Write, for example: ruleset "loans"')
        # This also means that a file which is cut short and still parses has lost none of its rules.
        if kind in ("target", "purpose", "input", "let", "score", "add", "rule") and seen["default"]:
            self._source.fail(keyword, "Only examples may follow the default.", "Move this above the 'default' line.")

    def _origin(self, statement: Branch) -> dict[str, Any]:
        return {"span": self._source.span(statement), "comments": self._comments.get(statement, _NO_COMMENTS)}

    def _only(self, kind: str, build: Callable[..., Any]) -> Any:
        return next((build(node, **self._origin(node)) for node in self._statements[kind]), None)

    def _text_after(self, kind: str, keyword: str) -> str | None:
        pairs = (pair for statement in self._statements[kind] for pair in pairwise(statement.children))
        found = (text for word, text in pairs if (word.type, text.type) == (keyword, "STRING"))
        return next((read_text(self._source, text) for text in found), None)

    def _of_kinds(self, *kinds: str) -> list[Branch]:
        return [node for node in self._syntax.statements if node.type in kinds]

    def _names(self) -> tuple[list[Input], dict[str, NamedConstant]]:
        source, declarations = self._source, self._statements["input"]
        tokens = [node.children[1] for node in self._of_kinds("input", "let", "score")]
        defined = set(
            distinct(source, ((read_name(source, name), name) for name in tokens), "The name {} is defined twice.")
        )
        logic = self._of_kinds("let", "add") + self._of_kinds("rule", "default")
        values = constant_values(
            source, logic, defined, declared=bool(declarations), format_version=self._syntax.format_version
        )
        named = (
            NamedConstant(read_name(source, let.children[1]), value, **self._origin(let))
            for let, value in values.items()
        )
        constants = {constant.name: constant for constant in named}
        if declarations:
            return [build_input(source, node, **self._origin(node)) for node in declarations], constants
        return infer_inputs(source, [node for node in logic if node not in values], defined, constants), constants

    def _calculated(self, constants: Container[str]) -> list[Branch]:
        lines = self._of_kinds("let", "score", "add")
        return [
            node for node in lines if node.type != "let" or read_name(self._source, node.children[1]) not in constants
        ]

    def _example(self, reader: ExampleReader, statement: Branch) -> Example:
        _, record, _, outcome, *by = statement.children
        given = reader.record(record), self._outcomes.outcome(outcome)
        return Example(*given, reader.rule(by[1]) if by else None, **self._origin(statement))

    def _rules(self, scope: Scope, verdicts: VerdictBuilder) -> tuple[Rule, ...]:
        source, statements = self._source, self._statements["rule"]
        labels: list[Sequence[Token]] = [
            node.first.children[1:-1] if node.first.type == "label" else () for node in statements
        ]
        tokens = [label[0] if label and label[0].type != "PINNED" else None for label in labels]
        found = ((read_name(source, token), token) for token in tokens if token)
        names = distinct(source, found, "Two rules are named {}.")
        if DEFAULT_RULE_NAME in names:
            source.fail(names[DEFAULT_RULE_NAME], "'default' is the name of the default rule.", "Choose another name.")
        taken = dict.fromkeys(names, 1)
        rules = []
        for statement, label, token in zip(statements, labels, tokens, strict=True):
            tested, _, verdict = statement.children[-3:]
            condition = build_condition(scope, tested)
            outcome, reason, counts, outputs = verdicts.build(verdict)
            name = read_name(source, token) if token else _generate_name(condition, outcome, taken)
            pinned = bool(label) and label[-1].type == "PINNED"
            origin = self._origin(statement)
            rules.append(Rule(name, condition, outcome, pinned, reason, counts, bool(token), outputs, **origin))
        return tuple(rules)

    def _default(self, verdicts: VerdictBuilder) -> Default:
        if not self._statements["default"]:
            end = self._syntax.statements[-1].end if self._syntax.statements else self._source.start
            hint = 'End the rules with the outcome for all other records, as in: default "ok"'
            self._source.fail(Token("$END", "", end, end), "The ruleset has no default.", hint)
        statement = self._statements["default"][0]
        return Default(*verdicts.build(statement.children[1]), **self._origin(statement))


def _generate_name(condition: Condition, outcome: Given, taken: dict[str, int]) -> str:
    """A name that follows from the rule alone, so that edits elsewhere leave it as it is."""
    digest = sha256(f"{format_condition(condition)} then {format_given(outcome)}".encode()).hexdigest()
    name = stem = f"rule_{digest[:6]}"
    while name in taken:
        taken[stem] += 1
        name = f"{stem}_{taken[stem]}"
    taken[name] = 1
    return name
