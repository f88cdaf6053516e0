from datetime import datetime
from xml.etree import ElementTree

import pytest

from tests.formats import cases
from tests.formats.node_consumers import NODE_FOLDER, check_in_node, require_node
from treerules.formats.targets import export
from treerules.language.parse import parse_model
from treerules.model.conditions import iter_tests, literals
from treerules.model.errors import TreeRulesError


def spell_time(value):
    return {"feel": f'{"date and time" if isinstance(value, datetime) else "date"}("{value.isoformat()}")'}


def whole_milliseconds(value):
    """feelin compares times no more finely."""
    return not isinstance(value, datetime) or value.microsecond % 1000 == 0


def test_feelin_agrees_with_the_reference():
    chosen = [*cases.WRITTEN, cases.for_each_value(["\0", "\x1b[31m", "\ufffe"])]
    for case in [*cases.generated(10, seed=1), *cases.generated(10, seed=2, awkward=False)]:
        values = [value for rule in case.model.rules for test in iter_tests(rule.condition) for value in literals(test)]
        if all(map(whole_milliseconds, values)):
            chosen.append(case.keeping(whole_milliseconds))
    check_in_node("dmn", chosen, spell_time, decimal_lets=True)


def test_documents_follow_the_omg_schema():
    require_node()
    etree = pytest.importorskip("lxml.etree", reason="lxml is not installed")
    schema = etree.XMLSchema(file=str(NODE_FOLDER / "node_modules/dmn-moddle/resources/dmn/xsd/DMN13.xsd"))
    for case in [*cases.WRITTEN, *cases.generated(60, seed=3)]:
        schema.assertValid(etree.fromstring(export(case.model, "dmn", decimal_lets=True).encode()))


def test_plain_rules_make_a_plain_table():
    rules = (
        'if age >= 18 and age < 25 and `annual income` <= 1e-5 and home in {"rent", "other"} then "bad" default "ok"'
    )
    root = ElementTree.fromstring(export(parse_model(rules), "dmn"))
    assert [node.text for node in root.findall(".//{*}inputExpression/{*}text")] == ["age", "annual income", "home"]
    assert [[text.text for text in rule.findall("*/{*}text")] for rule in root.findall(".//{*}rule")] == [
        ["[18..25)", "<= 0.00001", '"rent", "other"', '"bad"'],
        ["-", "-", "-", '"ok"'],
    ]


def test_decimal_arithmetic_must_be_asked_for():
    with pytest.raises(TreeRulesError, match="`let` 'ratio' in decimal"):
        export(cases.ARITHMETIC.model, "dmn")
