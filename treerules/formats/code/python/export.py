"""A standalone Python module that needs only the standard library."""

import builtins
import keyword
from typing import assert_never

from treerules.formats.case_variants import twin_categories
from treerules.formats.code.python.helpers import helpers_for
from treerules.formats.executable import header, identifier, unique_name
from treerules.formats.lowering import Lowered, holds_numbers, holds_text, lower, negated_match, parts_of, typed_markers
from treerules.model.conditions import And, Compare, CompareNames, InSet, IsMissing, Not, Or, TextMatch
from treerules.model.expressions import (
    Arithmetic,
    Call,
    Computed,
    Constant,
    Derived,
    Expression,
    Given,
    Let,
    Negate,
    Passed,
    Reference,
    precedence,
)
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, InputType, Value
from treerules.model.tolerance import Accuracy
from treerules.model.values import fold

_MODULES = ("datetime", "math", "re", "unicodedata")
_PRELUDE = """\
from collections import namedtuple

Decision = namedtuple("Decision", [{fields}])

# Every missing value is read as MISSING. It fails every comparison and spreads through arithmetic.
MISSING = float("nan")
"""
_MATCHES = {"contains": "{1!r} in {0}", "starts with": "{0}.startswith({1!r})", "ends with": "{0}.endswith({1!r})"}


def write(model: RuleModel) -> str:
    fields = ["outcome", "rule", "reason", *["outputs"] * bool(model.output_names)]
    body = _Writer(model).body(f"Decision({', '.join(['None'] * len(fields))})")
    decide = 'def decide(record):\n    """The Decision for a mapping from input names to values."""\n'
    decide += "".join(f"    {line}\n" for line in body)
    functions = "\n\n".join([decide, *helpers_for(decide)])
    imports = "".join(f"import {module}\n" for module in _MODULES if f"{module}." in functions)
    prelude = imports + _PRELUDE.format(fields=", ".join(f'"{field}"' for field in fields))
    return '"""' + "\n".join(header(model, strict=False)) + f'\n"""\n\n{prelude}\n\n{functions}'


class _Writer:
    def __init__(self, model: RuleModel) -> None:
        self._model, self._tolerance = model, model.tolerance
        self._inputs = {item.name: item for item in model.used_inputs}
        self._twins = {item.name: twin_categories(item) for item in model.used_inputs}
        taken = {*keyword.kwlist, *vars(builtins), *_MODULES, "record", "Decision", "MISSING"}
        derived = [let.name for let in (*model.used_lets, *self._tolerance.scales.values())]
        self._names = {name: unique_name(identifier(name), taken) for name in (*self._inputs, *derived)}

    def body(self, no_answer: str) -> list[str]:
        model = self._model
        lines = [f"{self._names[item.name]} = {self._reading(item)}" for item in model.used_inputs]
        for item in model.used_inputs:
            variable = self._names[item.name]
            if item.required:
                lines += [f"if not _present({variable}):", f"    return {no_answer}"]
            if item.valid:
                low, high = item.valid
                lines += [
                    f"if _present({variable}) and not {low!r} <= {variable} <= {high!r}:",
                    f"    return {no_answer}",
                ]
        for test in model.name_comparisons:
            if test.name in self._inputs and self._inputs[test.name].type is InputType.DATETIME:
                names = (test.name, test.other)
                lines.append(f"_refuse_mixed_zones({', '.join(self._names[name] for name in names)}, {names!r})")
        for let in model.used_lets:
            lines += self._definition(let, tolerant=True)
            if scale := self._tolerance.scales.get(let.name):
                lines += self._definition(scale, tolerant=False)
        for rule in model.rules:
            lines += [
                f"if {self._condition(lower(rule.condition, model.schema))}:",
                f"    return {self._decision(rule)}",
            ]
        return [*lines, f"return {self._decision(model.default)}"]

    def _reading(self, item: Input) -> str:
        twins = self._twins[item.name]
        arguments = [repr(item.name), f"_category({twins!r})" if twins else _converter(item)]
        spellings = (*typed_markers(item), *item.missing_markers)
        if markers := tuple(dict.fromkeys(fold(m) if isinstance(m, str) else m for m in spellings)):
            known = tuple(value for value in item.categories if isinstance(value, str) and fold(value) in markers)
            arguments += [repr(markers), *[repr(known)] * bool(known)]
        return f"_read(record, {', '.join(arguments)})"

    def _definition(self, let: Derived, tolerant: bool) -> list[str]:
        variable = self._names[let.name]
        if isinstance(let, Let):
            return [f"{variable} = {self._number(let.expression, tolerant)}"]
        lines = [f"{variable} = {float(let.start)!r}"]
        for add in let.adds:
            amount = self._number(add.amount, tolerant)
            step = f"{variable} += {amount if isinstance(add.amount, Constant) else f'_added({amount})'}"
            test = add.condition and self._condition(lower(add.condition, self._model.schema))
            lines += [f"if {test}:", f"    {step}"] if test else [step]
        return lines

    def _decision(self, rule: Rule | Default) -> str:
        outputs = ", ".join(f"{name!r}: {self._given(given)}" for name, given in rule.outputs)
        fields = [self._given(rule.outcome), repr(rule.name), repr(rule.reason), *[f"{{{outputs}}}"] * bool(outputs)]
        return f"Decision({', '.join(fields)})"

    def _given(self, given: Given) -> str:
        if not isinstance(given, Computed):
            return repr(given)
        if isinstance(given, Passed):
            name = given.expression.name
            known = {fold(str(own)): own for own in self._inputs[name].categories if own not in self._twins[name]}
            return f"_passed({self._names[name]}, _field(record, {name!r}), {known!r})"
        number = self._number(given.expression)
        if self._tolerance.accuracy(given.expression) is not Accuracy.EXACT:
            number = f"_on_paper({number}, {self._scale(given.expression)})"
        return f"_given({number})"

    def _scale(self, expression: Expression) -> str:
        return self._number(self._tolerance.scale(expression), tolerant=False)

    def _number(self, expression: Expression, tolerant: bool = True) -> str:
        """Within a scale, which is not `tolerant`, divisors and `round` get no slack."""
        match expression:
            case Constant(value):
                return repr(float(value))
            case Reference(name):
                return self._names[name]
            case Negate(operand):
                return f"-({self._number(operand, tolerant)})"
            case Arithmetic(op, left, right):
                first, second = self._number(left, tolerant), self._number(right, tolerant)
                if op == "/" and tolerant and self._tolerance.divisor_slack(right):
                    second = f"_divisor({second}, {self._scale(right)})"
                elif op == "/":
                    second = f"({second} or MISSING)"
                elif precedence(right) <= precedence(expression):
                    second = f"({second})"
                return f"{f'({first})' if precedence(left) < precedence(expression) else first} {op} {second}"
            case Call(function, arguments):
                parts = [self._number(argument, tolerant) for argument in arguments]
                if function == "round":
                    return f"_round({parts[0]}, {expression.digits}, {self._scale(arguments[0]) if tolerant else 0.0})"
                if function in ("min", "max"):
                    return f"_extreme({function}, {', '.join(parts)})"
                return f"{'_' * (function != 'abs')}{function}({', '.join(parts)})"
        assert_never(expression)

    def _condition(self, condition: Lowered) -> str:
        if isinstance(condition, Or):
            return " or ".join(map(self._condition, parts_of(condition))) or "False"
        if isinstance(condition, And):
            parts = parts_of(condition)
            return " and ".join(f"({self._condition(p)})" if isinstance(p, Or) else self._condition(p) for p in parts)
        test = negated_match(condition) if isinstance(condition, Not) else condition
        variable = self._names[test.name]
        present = f"_present({variable})"
        match test:
            case IsMissing(_, negated):
                return present if negated else f"not {present}"
            case TextMatch(_, match):
                return (
                    f"{present} and {'not ' * (test is not condition)}{_MATCHES[match].format(variable, test.needle)}"
                )
            case InSet(name, values, negated):
                return f"{present} and " * negated + self._membership(name, values, negated)
            case Compare(name, op, value):
                guard = "" if isinstance(value, float) else f"{present} and "
                return f"{guard}{self._snapped(variable, repr(value), name)} {op} {value!r}"
            case CompareNames(name, op, other):
                guard = f"{present} and _present({self._names[other]})"
                left, right = (
                    f"_loosely({self._names[n]})" if self._twins.get(n) else self._names[n] for n in (name, other)
                )
                return f"{guard} and {self._snapped(left, right, name, other)} {'==' if op == '=' else op} {right}"
        assert_never(test)

    def _membership(self, name: str, values: tuple[Value, ...], negated: bool) -> str:
        variable, twins = self._names[name], self._twins.get(name, ())
        members = [repr((v,) if v in twins else fold(v) if isinstance(v, str) else v) for v in values]
        if len(members) > 1 and name not in self._tolerance.scales:
            return f"{variable} {'not in' if negated else 'in'} {{{', '.join(members)}}}"
        tests = [f"{self._snapped(variable, member, name)} {'!=' if negated else '=='} {member}" for member in members]
        return tests[0] if len(tests) == 1 else f"({(' and ' if negated else ' or ').join(tests)})"

    def _snapped(self, left: str, right: str, *names: str) -> str:
        scales = [self._names[self._tolerance.scales[name].name] for name in names if name in self._tolerance.scales]
        return f"_near({left}, {right}, {' + '.join(scales)})" if scales else left


def _converter(item: Input) -> str:
    if holds_text(item):
        return "_text" if item.categories or item.type is InputType.TEXT else "_anything"
    if item.type is InputType.DATETIME and item.aware is not None:
        return "_zoned" if item.aware else "_unzoned"
    return "_number" if holds_numbers(item) else f"_{item.type.value}"
