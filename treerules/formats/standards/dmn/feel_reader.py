"""The part of FEEL that the rule language can say, translated with FEEL's meaning of null."""

import json
import math
import re
import sys
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache
from typing import Any, NoReturn

from lark import Lark, Tree
from lark.exceptions import LarkError

from treerules.formats.case_variants import caseless
from treerules.formats.decision_table import Draft
from treerules.language.errors import shorten
from treerules.language.literals import format_name, format_value
from treerules.model.conditions import MIRRORED, OPPOSITE
from treerules.model.schema import Value

_GRAMMAR = r"""
tests: test ("," test)*
?test: or | COMPARATOR sum -> bound
?or: and | or "or" and -> either
?and: comparison | and "and" comparison -> both
?comparison: sum | sum COMPARATOR sum -> compare
    | sum "between" sum "and" sum -> between
    | sum "in" "(" test ("," test)+ ")" -> among
    | sum "in" sum -> among
?sum: product | sum SIGN product -> arithmetic
?product: factor | product TIMES factor -> arithmetic
?factor: atom | SIGN atom -> signed
?atom: NUMBER -> number | STRING -> string | "@" STRING -> moment | NAME -> name | "?" -> subject
    | NAME "(" (test ("," test)*)? ")" -> call
    | "(" test ")"
    | "[" test ("," test)* "]" -> list
    | range
    | atom "." NAME -> member
range: "(" sum ".." sum end -> open_range | "]" sum ".." sum end -> open_range | "[" sum ".." sum end -> closed_range
!end: "]" | ")" | "["

COMPARATOR: "<=" | ">=" | "!=" | "<" | ">" | "="
SIGN: "+" | "-"
TIMES: "*" | "/"
NUMBER: /(\d+(\.\d+)?|\.\d+)([eE][+-]?\d+)?/
STRING: /"([^"\\]|\\.)*"/
NAME: /date and time(?=\s*\()|`[^`]+`|(?!KEYWORD)[^\W\d]\w*( +(?!KEYWORD)\w+)*/
%ignore /\s+|\/\/[^\n]*|\/\*(.|\n)*?\*\//
""".replace("KEYWORD", r"(?:and|or|in|between|if|then|else)\b")
_CONSTANTS = {"true": True, "false": False, "null": None}
_TIMES: dict[str, Any] = {"date": date, "date and time": datetime, "time": time}
_MATCHES = ("contains", "starts with", "ends with")
_NOT_A_VALUE: Any = object()

Node = Any  # a tree of the grammar above, whose children are trees and tokens
# The name in the rule file for a name in FEEL, or None for a slack, which the rule language adds by itself.
Resolve = Callable[[str], str | None]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start="tests")


class FeelReader:
    """Reads one text. `subject` is the column's name in the rule file, or None in a column of conditions."""

    def __init__(self, draft: Draft, resolve: Resolve, text: str, place: str, subject: str | None = None) -> None:
        self._draft, self._resolve, self._text, self._place, self._subject = draft, resolve, text, place, subject
        try:
            self._parts: list[Node] = _parser().parse(text).children
        except LarkError:
            self._fail("It is beyond the FEEL that can be imported")
        self._node: Node = self._parts[0] if len(self._parts) == 1 else Tree("list", self._parts)

    def cell(self) -> str:
        """The condition under which the unary tests hold."""
        if self._subject is None:
            return self._holds(self._node, True)
        node, wanted = self._node, True
        if _is_call(node, "not"):
            node, wanted = Tree("list", node.children[1:]), False
        return self._passes(self._subject, node, wanted)

    def is_condition(self) -> bool:
        kinds = ("either", "both", "compare", "between", "among")
        return self._node.data in kinds or any(_is_call(self._node, function) for function in ("not", *_MATCHES))

    def condition(self, wanted: bool) -> str:
        return self._holds(self._node, wanted)

    def values(self) -> list[Value] | None:
        """The listed values, or None if it is no plain list."""
        values = [self._value(part) for part in self._parts]
        return None if any(value is _NOT_A_VALUE or value is None for value in values) else values

    def extent(self) -> tuple[Value, Value]:
        """The lowest and the highest value that a range, a bound or a list of numbers allows."""
        node, parts = self._node, self._node.children
        values = self.values()
        if values and all(type(value) is float for value in values):
            return min(values), max(values)
        ends = [(_NOT_A_VALUE, False)] * 2  # each with whether it is left out
        if node.data in ("open_range", "closed_range"):
            ends = [
                (self._value(parts[0]), node.data == "open_range"),
                (self._value(parts[1]), not _is_closed(parts[2])),
            ]
        elif node.data == "bound" and parts[0][0] in "<>" and type(self._value(parts[1])) is float:
            given = (self._value(parts[1]), "=" not in parts[0])
            ends = [given, (sys.float_info.max, False)] if ">" in parts[0] else [(-sys.float_info.max, False), given]
        if any(end is _NOT_A_VALUE or end is None or (out and type(end) is not float) for end, out in ends):
            self._fail("These allowed values cannot be imported")
        (low, above), (high, below) = ends
        return math.nextafter(low, math.inf) if above else low, math.nextafter(high, -math.inf) if below else high

    def name(self) -> str | None:
        """The name in the rule file, if the text is no more than a name."""
        return self._name(self._node)

    def result(self) -> str | None:
        """An outcome or a formula; None for null."""
        value = self._value(self._node)
        if isinstance(value, date | time):
            self._fail("An outcome cannot be a date or time")
        if isinstance(value, float) and re.fullmatch(r"-?\d+\.0+", self._text.strip()):
            return f"{format_value(value)}.0" if abs(value) < 1e15 else format_value(value)
        return None if value is None else self._formula(self._node) if value is _NOT_A_VALUE else format_value(value)

    def _fail(self, cause: str) -> NoReturn:
        self._draft.fail(self._place, f"{cause}: {shorten(self._text.strip())}")

    def _passes(self, name: str, test: Node, wanted: bool) -> str:
        """When the unary test on this name comes out as `wanted`. It may also come out null, which is neither."""
        written, kind = format_name(name), test.data
        if kind == "list":
            values = [self._value(part) for part in test.children]
            plain = [self._literal(name, value) for value in values if value is not _NOT_A_VALUE and value is not None]
            others = [part for part, value in zip(test.children, values, strict=True) if value is _NOT_A_VALUE]
            parts = [self._passes(name, part, wanted) for part in others]
            if plain:
                among = f"{written} {'not ' * (not wanted)}in {{{', '.join(plain)}}}"
                among = among if plain[1:] else f"{written} {'=' if wanted else '!='} {plain[0]}"
                parts.insert(0, among if wanted or None in values else f"{among} or {written} is missing")
            if None in values and (wanted or not parts):
                parts.append(f"{written} is {'not ' * (not wanted)}missing")
            return _joined(parts, "or" if wanted else "and")
        if kind == "bound":
            return self._compare(name, str(test.children[0]), test.children[1], wanted)
        if kind in ("open_range", "closed_range"):
            low, high, end = test.children
            above, below = ">=" if kind == "closed_range" else ">", "<=" if _is_closed(end) else "<"
            bounds = [self._compare(name, above, low, wanted), self._compare(name, below, high, wanted)]
            return _joined(bounds, "and" if wanted else "or")
        if any(True for _ in test.find_data("subject")):
            return self._holds(test, wanted)
        return self._compare(name, "=", test, wanted)

    def _holds(self, node: Node, wanted: bool) -> str:
        parts = node.children
        if node.data in ("either", "both"):
            word = "and" if (node.data == "both") == wanted else "or"
            flat: list[Node] = []
            while node.data == ("both" if (word == "and") == wanted else "either"):
                node, last = node.children
                flat.append(last)
            return _joined([self._holds(part, wanted) for part in (node, *reversed(flat))], word)
        if _is_call(node, "not") and len(parts) == 2:
            return self._holds(parts[1], not wanted)
        if node.data == "compare":
            left, op, right = parts
            if self._value(left) is not _NOT_A_VALUE:
                left, op, right = right, MIRRORED[op], left
            return self._compare(self._operand(left), str(op), right, wanted)
        if node.data == "between":
            return self._passes(self._operand(parts[0]), Tree("closed_range", [*parts[1:], Tree("end", ["]"])]), wanted)
        if node.data == "among":
            return self._passes(self._operand(parts[0]), Tree("list", parts[1:]), wanted)
        if node.data == "call" and parts[0] in _MATCHES and len(parts) == 3:
            return self._text_match(node, wanted)
        if name := self._name(node):
            return f"{format_name(name)} = {self._literal(name, wanted)}"
        self._fail("It is no condition that can be imported")

    def _text_match(self, node: Node, wanted: bool) -> str:
        function, text, needle = node.children[0], node.children[1], self._value(node.children[2])
        if not isinstance(needle, str):
            self._fail("The text to look for must be written out")
        lowered = _is_call(text, "lower case") and len(text.children) == 2 and needle.strip() == caseless(needle)
        if not lowered and needle.lower() != needle.upper():
            self._fail(f"FEEL minds letter case here and rules do not. Write {function}(lower case(...), ...) for")
        name = self._operand(text.children[1] if lowered else text)
        self._draft.suggest_type(name, "text", self._place)
        return f"{'not ' * (not wanted)}{format_name(name)} {function} {format_value(needle)}"

    def _compare(self, name: str, op: Any, other: Node, wanted: bool) -> str:
        """In FEEL, null equals null and differs from all else, but is neither less nor more than anything."""
        if other.data == "arithmetic" and other.children[1] in "+-" and self._is_slack(other.children[2]):
            other = other.children[0]
        op, written, value = op if wanted else OPPOSITE[op], format_name(name), self._value(other)
        if value is None and op in ("=", "!="):
            self._draft.suggest_type(name, "", self._place)
            return f"{written} is {'not ' * (op == '!=')}missing"
        if value is not _NOT_A_VALUE and value is not None:
            test = f"{written} {op} {self._literal(name, value)}"
            return f"{test} or {written} is missing" if op == "!=" else test
        second = self._operand(other)
        self._draft.pair(name, op, second, self._place)
        right = format_name(second)
        if op == "=":
            return f"{written} = {right} or ({written} is missing and {right} is missing)"
        if op == "!=":
            pairs = ((written, right), (right, written))
            return " or ".join(
                [f"{written} != {right}", *(f"({a} is missing and {b} is not missing)" for a, b in pairs)]
            )
        return f"{written} {op} {right}"

    def _literal(self, name: str, value: Value) -> str:
        return self._draft.literal(name, value, self._place)

    def _is_slack(self, node: Node) -> bool:
        return node.data == "name" and self._value(node) is _NOT_A_VALUE and self._resolve(node.children[0]) is None

    def _name(self, node: Node) -> str | None:
        if node.data == "subject":
            return self._subject
        steps = []
        while node.data == "member":
            node, step = node.children
            steps.append(step.strip("`"))
        if node.data != "name" or node.children[0] in _CONSTANTS:
            return None
        root = self._resolve(" ".join(node.children[0].strip("`").split()))
        if root is None or (steps and self._draft.types.get(root, ("",))[0] in ("date", "datetime", "time")):
            return None
        return self._resolve(".".join([root, *reversed(steps)])) if steps else root

    def _operand(self, node: Node) -> str:
        """The name to test: the node's own, or that of a new `let`."""
        return self._name(node) or self._draft.let(self._formula(node), self._place)

    def _formula(self, node: Node) -> str:
        parts, value = node.children, self._value(node)
        if isinstance(value, float):
            return format_value(value)
        if name := self._name(node):
            self._draft.suggest_type(name, "number", self._place)
            return format_name(name)
        if node.data == "arithmetic":
            return f"({self._formula(parts[0])} {parts[1]} {self._formula(parts[2])})"
        if node.data == "signed" and parts[0] == "-":
            return f"-({self._formula(parts[1])})"
        if (
            node.data == "member"
            and parts[1] in ("year", "month", "weekday", "hour")
            and (name := self._name(parts[0]))
        ):
            return f"{parts[1]}({format_name(name)})"
        if node.data == "call" and parts[0] in ("min", "max", "abs", "round half up"):
            arguments = parts[1].children if len(parts) == 2 and parts[1].data == "list" else parts[1:]
            return f"{parts[0].split()[0]}({', '.join(map(self._formula, arguments))})"
        self._fail("It is no number, name or formula that can be imported")

    def _value(self, node: Node) -> Any:
        parts = node.children
        if node.data == "number":
            number = float(parts[0])
            if re.search(r"[eE][+-]?\d{5}", parts[0]) or Decimal(repr(number)) != Decimal(parts[0]):
                self._fail("float64 cannot hold this number exactly")
            return number
        if node.data == "signed" and parts[0] == "-" and parts[1].data == "number":
            return -self._value(parts[1])
        if node.data == "string":
            return self._string(parts[0])
        if node.data == "name":
            return _CONSTANTS.get(parts[0], _NOT_A_VALUE)
        if node.data == "moment":
            text = self._string(parts[0])
            return self._moment(datetime if "T" in text else time if ":" in text else date, text)
        if node.data == "call" and parts[0] in _TIMES and len(parts) == 2 and parts[1].data == "string":
            return self._moment(_TIMES[parts[0]], self._string(parts[1].children[0]))
        return _NOT_A_VALUE

    def _string(self, token: str) -> str:
        try:
            return str(json.loads(re.sub(r"\\(.)", lambda m: "'" if m[1] == "'" else m[0], token), strict=False))
        except ValueError:
            self._fail("The text has an unknown escape")

    def _moment(self, kind: Any, text: str) -> Any:
        try:
            moment = kind.fromisoformat(text)
        except ValueError:
            self._fail("It is no date or time that can be imported")
        if (kind is time and moment.tzinfo) or re.search(r"\.\d{7}", text):
            self._fail("A time of day has no zone, and a time is exact to the microsecond")
        return moment.astimezone(UTC) if kind is datetime and moment.tzinfo else moment


def _is_closed(end: Node) -> bool:
    return bool(end.children == ["]"])


def _is_call(node: Node, function: str) -> bool:
    return bool(node.data == "call" and node.children[0] == function)


def _joined(parts: list[str], word: str) -> str:
    return parts[0] if len(parts) == 1 else f" {word} ".join(f"({part})" for part in parts)
