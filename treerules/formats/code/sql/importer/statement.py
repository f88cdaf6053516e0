"""The SQL file: its dialect, the expressions that hold the policy, and errors that point into it."""

import re
from typing import NoReturn

from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from treerules.formats.code.sql.dialects import dialect_named
from treerules.formats.code.sql.importer.idioms import Idioms, Node, condition_templates, value_templates
from treerules.formats.executable import SIGNATURE
from treerules.language.errors import RuleFileError
from treerules.language.lark_parser import Token
from treerules.language.source_text import SourceText
from treerules.model.errors import did_you_mean

_BATCH_END = re.compile(r"^GO(?=\s*\Z)", re.IGNORECASE | re.MULTILINE)  # SQL Server's tools end a script with it
_STATEMENTS = (TokenType.SELECT, TokenType.WITH, TokenType.CREATE, TokenType.UPDATE)
_ROW_CLAUSES = {"where": "WHERE", "group": "GROUP BY", "having": "HAVING", "qualify": "QUALIFY", "with_": "WITH"}
# Nested choices double when they are written out, so the tests that are written are counted.
_MOST_WORK, _WORK_PER_CHARACTER = 200_000, 10
_WORK_PER_COPY = 10


class Statement:
    def __init__(self, content: bytes, filename: str, dialect: str | None) -> None:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise RuleFileError(
                f"Line {line} is not UTF-8 text.", hint="Save it as UTF-8.", filename=filename
            ) from None
        self._source = SourceText(text, filename)
        header = re.search(rf"/\* {SIGNATURE} from the ruleset[^*]*?(?:The SQL dialect is (\w+)\. )?\*/", text)
        self.exported = header is not None
        self.dialect = dialect_named((header and header[1]) or dialect or "standard")
        self.value_idioms = Idioms(self.dialect, value_templates(self.dialect) if self.exported else ())
        self.condition_idioms = Idioms(self.dialect, condition_templates(self.dialect) if self.exported else ())
        self._work_left = _MOST_WORK + _WORK_PER_CHARACTER * len(text)
        self._select = self._parse(_BATCH_END.sub(lambda found: " " * len(found[0]), text))
        nodes = list(self._select.find_all(exp.Column, exp.Table, exp.DecodeCase, exp.SafeDivide, exp.EQ))
        _expand_shorthands(nodes, self)
        for node in nodes:
            if (
                isinstance(node, exp.Column)
                and not node.is_star
                and not all(isinstance(part, exp.Identifier) for part in node.parts)
            ):
                self.fail(node, "This is no name of a column.")
        self._tables = {node.alias_or_name.lower() for node in nodes if isinstance(node, exp.Table)}
        self._owners: dict[str, set[str]] = {}
        for node in (node for item in self._select.expressions if self._tables for node in item.find_all(exp.Column)):
            if node.table.lower() in self._tables:
                self._owners.setdefault(node.name.lower(), set()).add(node.table.lower())

    def path(self, column: Node) -> list[Node]:
        """A column's name, without that of its table unless two tables have such a column."""
        first, *rest = parts = list(column.parts)
        own = rest and first.name.lower() in self._tables and len(self._owners.get(column.name.lower(), ())) < 2
        return rest if own else parts

    def columns(self, chosen: str | None) -> list[tuple[str, Node]]:
        """The names and expressions of the outcome, then of the other columns that hold a CASE."""
        found = [
            (self.dialect.input_name(item.args["alias"]) if item.alias else "", item.unalias())
            for item in self._select.expressions
        ]
        if chosen is not None:
            named = [column for column in found if column[0].lower() == chosen.lower()]
            if not named:
                hint = did_you_mean(chosen, [name for name, _ in found])
                self.fail(self._select, f"The SELECT has no column named {chosen!r}.", hint)
            found = named[:1]
        elif not self.exported:
            found = [column for column in found if column[1].find(exp.Case, exp.If, exp.DecodeCase)]
        if not found:
            self.fail(self._select, "There is no CASE expression to import.")
        self._refuse_assigned_inputs([node for _, node in found])
        return found

    def label(self, condition: Node) -> str | None:
        """The comment with which an export names a rule."""
        start = self._start(condition)
        before = self._source.text[self._source.text.rfind("\n  /*", 0, start) : start]
        found = re.match(r"\n  /\* ([^*:]+) \*/\s+WHEN ", before)
        return found[1] if found and "\n  THEN" not in before else None

    def line(self, node: Node) -> int:
        return self._source.line_of(self._start(node))

    def spend(self, node: Node, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0:
            self.fail(node, "This has too many cases to write out.", "Compute it beforehand.")

    def fail(self, node: Node, message: str, hint: str = "") -> NoReturn:
        self._fail_at(self._start(node), message, hint)

    def _fail_at(self, start: int, message: str, hint: str = "") -> NoReturn:
        word = re.compile(r"\w+").match(self._source.text, start)
        self._source.fail(Token("SQL", "", start, word.end() if word else start + 1), message, hint)

    def _start(self, node: Node) -> int:
        """sqlglot records the places of names, values and functions only."""
        while node is not None:
            for part in node.dfs():
                if part.meta.get("start") is not None:
                    return int(part.meta["start"])
            node = node.parent
        return 0

    def _parse(self, text: str) -> Node:
        grammar = self.dialect.grammar
        other = "If it is written for another database, name that with --dialect."
        try:
            tokens = grammar.tokenize(text)
            if not tokens:
                self._fail_at(0, "There is no CASE expression to import.")
            if tokens[0].token_type not in _STATEMENTS:
                tokens = [*grammar.tokenize("SELECT"), *tokens]
            statements = [s for s in grammar.parser().parse(tokens, text) if s and s.key != "semicolon"]
        except ParseError as error:
            first = error.errors[0] if error.errors else {}
            start = sum(len(line) + 1 for line in text.split("\n")[: (first.get("line") or 1) - 1])
            at = max(text.find(first.get("highlight") or "", start), start)
            cause = re.split(" for <| but got <", str(first.get("description") or error))[0]
            self._fail_at(at, f"This is not SQL that can be read: {cause}.", other)
        except SqlglotError as error:
            quote = max(text.rfind("'"), 0)
            self._fail_at(quote, f"A quote or a comment is never closed: {error.__cause__ or error}.", other)
        except RuleFileError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError) as error:  # sqlglot, on a function's odd arguments
            self._fail_at(0, f"This is not SQL that can be read: {error}.", other)
        if len(statements) > 1:
            self.fail(statements[1], "The file has more than one statement.", "Keep the one with the policy.")
        select: Node = statements[0].expression if isinstance(statements[0], exp.Create) else statements[0]
        self._is_update = isinstance(select, exp.Update)
        if self._is_update and all(isinstance(item, exp.EQ) for item in select.expressions):
            assigned = [exp.alias_(item.expression, item.this.name) for item in select.expressions]
            select = exp.Select(**select.args | {"expressions": assigned})
        if not isinstance(select, exp.Select):
            self.fail(statements[0], "Expected a CASE expression, alone or in one SELECT or UPDATE.")
        for key, words in _ROW_CLAUSES.items():
            if select.args.get(key):
                hint = "Take it out, and prepare the rows before the rules see them."
                self.fail(select.args[key], f"Rules decide each row as it is, so {words} cannot be imported.", hint)
        for source in (select.args.get("from_"), *(select.args.get("joins") or ())):
            if source and source.find(exp.Select):
                self.fail(source, "A subquery cannot be imported.", "Keep the CASE, and make its columns inputs.")
        return select

    def _refuse_assigned_inputs(self, imported: list[Node]) -> None:
        """MySQL assigns from left to right, so a later expression sees the new value."""
        assigned: set[str] = set()
        for item in self._select.expressions if self._is_update and self.dialect.name == "mysql" else ():
            if item.alias.lower() in assigned:
                self.fail(item, f"{item.alias} is set twice.", "Keep the assignment with the policy.")
            for column in item.find_all(exp.Column) if any(item.this is own for own in imported) else ():
                if column.name.lower() in assigned:
                    hint = "Keep only the assignment with the policy, or write the new value's formula in its place."
                    self.fail(column, f"In MySQL, {column.name} has its new value here, which rules cannot see.", hint)
            assigned.add(item.alias.lower())


def _expand_shorthands(nodes: list[Node], statement: Statement) -> None:
    for node in reversed(nodes):
        if isinstance(node, exp.SafeDivide):
            divisor = exp.Nullif(this=node.expression, expression=exp.Literal.number(0))
            node.replace(exp.Div(this=node.this, expression=divisor))
        elif isinstance(node, exp.DecodeCase) and len(node.expressions) > 2:
            subject, *rest = node.expressions
            statement.spend(node, _WORK_PER_COPY * len(rest) * len(list(subject.walk())))
            tests = (exp.NullSafeEQ(this=subject.copy(), expression=value) for value in rest[::2])
            whens = [exp.If(this=test, true=result) for test, result in zip(tests, rest[1::2], strict=False)]
            node.replace(exp.Case(ifs=whens, default=rest[-1] if len(rest) % 2 else None))
        elif isinstance(node, exp.EQ) and isinstance(node.expression, exp.Any):
            array = node.expression.this and node.expression.this.unnest()
            if isinstance(array, exp.Array) and array.expressions:
                node.replace(exp.In(this=node.this, expressions=array.expressions))
