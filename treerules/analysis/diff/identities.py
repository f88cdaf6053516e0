"""Numbers for calculations and conditions, equal where two rulesets ask the same under whatever names."""

from collections import Counter
from collections.abc import Hashable
from typing import assert_never

from treerules.model.conditions import MIRRORED, And, CompareNames, Condition, IsMissing, Not, Or, TextMatch, constraint
from treerules.model.expressions import Arithmetic, Call, Constant, Derived, Expression, Let, Negate, Reference
from treerules.model.rules import RuleModel
from treerules.model.schema import InputType


class Identities:
    """Those of one ruleset. `numbers` is shared with the other."""

    def __init__(self, model: RuleModel, numbers: dict[Hashable, int]) -> None:
        self._numbers = numbers
        self._inputs = {item.name: item for item in model.used_inputs}
        self.lets: dict[str, int] = {}
        for let in model.used_lets:
            self.lets[let.name] = self._of_let(let)

    def of_expression(self, node: Expression) -> int:
        if isinstance(node, Arithmetic):
            operands = self.of_expression(node.left), self.of_expression(node.right)
            return self._number(node.op, *(sorted(operands) if node.op in "+*" else operands))
        if isinstance(node, Call):
            arguments = [self.of_expression(argument) for argument in node.arguments]
            return self._number(node.function, *(sorted(arguments) if node.function in ("min", "max") else arguments))
        if isinstance(node, Negate):
            return self._number("negate", self.of_expression(node.operand))
        if isinstance(node, Constant):
            return self._number("constant", node.value)
        if isinstance(node, Reference):
            item = self._inputs.get(node.name)
            if item and item.categories:  # an output passes it on in the spelling that is declared
                return self._number("spelt", self._of_name(node.name), frozenset(item.categories))
            return self._of_name(node.name)
        assert_never(node)

    def of_condition(self, node: Condition) -> int:
        if isinstance(node, And | Or):
            return self._number(type(node).__name__, frozenset(map(self.of_condition, node.parts)))
        if isinstance(node, Not):
            return self._number("not", self.of_condition(node.part))
        name = self._of_name(node.name)
        if isinstance(node, TextMatch):
            return self._number(node.op, name, node.needle)
        if isinstance(node, CompareNames):
            other = self._of_name(node.other)
            return self._number(*min((node.op, name, other), (MIRRORED[node.op], other, name)))
        asked = constraint(node)
        # Which spellings match a category depends on the other categories.
        categories = frozenset(item.categories) if (item := self._inputs.get(node.name)) else None
        return self._number(
            type(asked).__name__, name, asked.negated if isinstance(asked, IsMissing) else asked, categories
        )

    def _of_let(self, let: Derived) -> int:
        if isinstance(let, Let):
            return self.of_expression(let.expression)
        adds = Counter((self.of_expression(a.amount), a.condition and self.of_condition(a.condition)) for a in let.adds)
        return self._number("score", let.start, frozenset(adds.items()))

    def _of_name(self, name: str) -> int:
        """An input is the same where both rulesets read it alike."""
        if name in self.lets:
            return self.lets[name]
        item = self._inputs[name]
        markers = frozenset(item.missing_markers)
        if item.type is InputType.NUMBER:  # a word that only one ruleset takes for missing is refused by the other
            markers = frozenset(marker for marker in markers if isinstance(marker, float))
        listing = (
            item.categories if item.type is InputType.ORDERED or markers else frozenset(map(type, item.categories))
        )
        return self._number("input", name, item.type, markers, listing)

    def _number(self, *key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))
