import re
from datetime import date
from itertools import product
from xml.sax.saxutils import escape

import pytest

from tests.formats import cases, policies
from tests.formats.standards.dmn import drools
from treerules.formats.standards.dmn.importer import read
from treerules.formats.targets import export
from treerules.language.formatter import format_model
from treerules.model.errors import TreeRulesError


def document(policy, inputs, outputs, *rows, more=""):
    """`inputs` maps expressions to types, and `outputs` names to further XML. Row n is on line n + 1."""
    names = dict.fromkeys(name for name in inputs if name.replace(" ", "").isalpha())
    data = "".join(
        f'<inputData id="i{n}" name="{k}"><variable name="{k}" typeRef="{inputs[k]}"/></inputData>'
        for n, k in enumerate(names)
    )
    needs = "".join(
        f'<informationRequirement><requiredInput href="#i{n}"/></informationRequirement>' for n in range(len(names))
    )
    heads = "".join(f"<input><inputExpression><text>{name}</text></inputExpression></input>" for name in inputs)
    heads += "".join(f'<output name="{name}">{inner}</output>' for name, inner in outputs.items())
    tags = ["inputEntry"] * len(inputs) + ["outputEntry"] * len(outputs)
    rules = "".join(
        "\n<rule>"
        + "".join(f"<{tag}><text>{escape(cell)}</text></{tag}>" for tag, cell in zip(tags, row, strict=True))
        + "</rule>"
        for row in rows
    )
    kind, _, aggregation = policy.partition("+")
    attributes = f'hitPolicy="{kind}"' + f' aggregation="{aggregation}"' * bool(aggregation)
    return (
        f'<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="m" name="m" namespace="urn:m">'
        f"{data}{more}"
        f'<decision id="d" name="d"><variable name="d"/>{needs}<decisionTable {attributes}>{heads}{rules}'
        "</decisionTable></decision></definitions>"
    )


def imported(text, **options):
    return read(text.encode(), "t.dmn", **options)


def listing(values):
    return f"<outputValues><text>{values}</text></outputValues>"


PEOPLE = {"Age": "number", "Risk Class": "string"}
OTHERWISE = '<defaultOutputEntry><text>"none"</text></defaultOutputEntry>'
TABLES = [
    document(
        "UNIQUE", PEOPLE, {"r": OTHERWISE}, ("<18", "-", '"a"'), ("[18..65)", '"x","y"', '"b"'), (">=18", '"z"', '"c"')
    ),
    document("ANY", PEOPLE, {"r": OTHERWISE}, ("<=18", "-", '"a"'), ("]0..30]", '"x"', '"a"'), ("> 30", "null", '"b"')),
    document(
        "FIRST",
        PEOPLE,
        {"r": ""},
        ("not(18, 65)", 'not("x")', "1"),
        ("? != null and ? > 17 and ? != 65", "-", "Age * 2"),
        ("-", "-", "3"),
    ),
    document(
        "FIRST",
        {**PEOPLE, "Age * 2": ""},
        {"r": ""},
        ("-", "not(null)", "36, > 100", "1"),
        ("< 18, null", "-", "-", "2.5"),
    ),
    document(
        "PRIORITY",
        PEOPLE,
        {"r": listing('"high", "low"'), "rate": listing("2, 1")},
        ("-", "-", '"low"', "1"),
        (">17", "-", '"high"', "1"),
        (">17", '"x"', '"high"', "2"),
    ),
    document(
        "FIRST", {**PEOPLE, "Age > 17": ""}, {"r": OTHERWISE}, ("-", '"x"', "true", '"a"'), ("-", "-", "false", '"b"')
    ),
    document("COLLECT+SUM", PEOPLE, {"r": ""}, (">17", "-", "0.1"), ("-", '"x"', "0.2"), (">=65", '"y"', "-5")),
]


def test_tables_decide_as_in_drools():
    ages, risks = [0, 17, 18, 30, 65, None], ["x", "y", "z", None]
    records = [dict(zip(PEOPLE, values, strict=True)) for values in product(ages, risks)]
    with drools.running() as evaluate:
        for text in TABLES:
            policies.Policy(imported(text), records).check([evaluate(text, record) for record in records], None)


TYPES = {"a": "number", "b": "number", "s": "string", "t": "string", "f": "boolean", "day": "date"}
VALUES = {
    "number": [-2.5, 1, 2.5],
    "string": ["ab", "cd"],
    "boolean": [True, False],
    "date": [date(2024, 1, 31), date(2023, 6, 4)],
}
NULL_SAFE = [
    *("1 < a", "a in [1..2.5)", "a in (null, 1)", "a = b", "a != b", "a < b", "s = t", "s != t", "f or a > 1"),
    *("not(f)", "f != true", "-(a + b) < -2", "a * 2 = b + 1", "a + b = null", "day.year = 2024", "day.weekday = 7"),
    'day >= @"2024-01-31"',
]
# Given null, Drools reports an error for these, or takes a bound for false.
NEED_VALUES = [
    *("a between 1 and b", "a in (1, > 2)", "min(a, b) = 1", "max([a, b]) > 2", "abs(a) > 2"),
    *("round half up(a, 0) = -3", 'contains(lower case(s), "b")', 'starts with(lower case(t), "c")'),
]


def test_conditions_are_true_false_or_null_as_in_drools():
    with drools.running() as evaluate:
        for condition in NULL_SAFE + NEED_VALUES:
            types = {name: kind for name, kind in TYPES.items() if re.search(rf"\b{name}\b", condition)}
            rows = [(*"-" * len(types), truth, f'"{truth}"') for truth in ("true", "false")]
            text = document("FIRST", {**types, escape(condition): ""}, {"r": OTHERWISE}, *rows)
            choices = (VALUES[kind] + [None] * (condition in NULL_SAFE) for kind in types.values())
            records = [dict(zip(types, values, strict=True)) for values in product(*choices)]
            policies.Policy(imported(text), records).check([evaluate(text, record) for record in records], None)


def test_a_structure_gives_its_fields_their_types_and_allowed_values():
    types = (
        '<itemDefinition name="tRisk"><typeRef>string</typeRef><allowedValues><text>"x", "y"</text></allowedValues>'
        '</itemDefinition><itemDefinition name="tPerson">'
        '<itemComponent name="age"><typeRef>number</typeRef></itemComponent>'
        '<itemComponent name="risk"><typeRef>tRisk</typeRef></itemComponent></itemDefinition>'
        '<inputData id="p" name="person"><variable name="person" typeRef="tPerson"/></inputData>'
    )
    row = (">17", '"x"', '"yes"')
    model = imported(document("FIRST", {"person.age": "", "person.risk": ""}, {"r": OTHERWISE}, row, more=types))
    assert {item.name: (item.type, item.categories) for item in model.schema.inputs} == {
        "person.age": ("number", ()),
        "person.risk": ("category", ("x", "y")),
    }
    assert [policies.decide(model, {"person": {"age": 18, "risk": risk}})[1] for risk in "xy"] == ["yes", "none"]


@pytest.mark.parametrize(
    ("allowed", "answers"), [("&gt; 0", [None, 1, 1]), ("[0..5)", [1, 1, None]), ("1, 5", [None, 1, 1])]
)
def test_allowed_values_become_the_valid_range(allowed, answers):
    text = document("FIRST", {"n": "number"}, {"r": ""}, ("< 9", "1"))
    model = imported(text.replace("</input>", f"<inputValues><text>{allowed}</text></inputValues></input>"))
    assert [policies.decide(model, {"n": n})[1] for n in (0, 1, 5)] == answers


def test_where_no_row_matches():
    text = document("FIRST", {"Day": "date"}, {"r": ""}, ('< date("2024-01-31")', '"early"'))
    assert policies.decide(imported(text), {"Day": date(2024, 1, 31)})[1] == "no match"
    assert policies.decide(imported(text, default="late"), {"Day": date(2024, 1, 31)})[1] == "late"
    assert policies.decide(imported(text), {"Day": date(2024, 1, 30)})[1] == "early"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *(
            (document(policy, PEOPLE, {"r": ""}, ("1", "-", "1")), f"hit policy {policy.replace('+', ' ')} cannot")
            for policy in ("RULE ORDER", "OUTPUT ORDER", "COLLECT", "COLLECT+MIN", "COLLECT+COUNT")
        ),
        (
            document("UNIQUE", PEOPLE, {"r": ""}, ("<=18", "-", "1"), (">=18", '"x"', "1")),
            "line 2: .* line 3, .* UNIQUE",
        ),
        (document("ANY", PEOPLE, {"r": ""}, ("<=18", "-", "1"), ("-", "-", "2")), "line 2: .* line 3, .* ANY"),
        (document("PRIORITY", PEOPLE, {"r": ""}, ("1", "-", "1")), "lists its values"),
        (document("FIRST", PEOPLE, {"r": ""}, ("1", "-", "1"), ("odd(?)", "-", "1")), r"line 3: .*odd\(\?\)"),
        (document("FIRST", PEOPLE, {"r": ""}, ("-", 'contains(?, "x")', "1")), "line 2: FEEL minds letter case"),
        (document("FIRST", PEOPLE, {"r": ""}, ('"x"', "-", "1")), "line 2: 'Age' is a number"),
        (document("FIRST", PEOPLE, {"r": ""}, ("> Limit", "-", "1")), "line 2: .*no input 'Limit'"),
        (document("FIRST", PEOPLE, {"r": ""}, ("> 0.10000000000000000001", "-", "1")), "line 2: float64"),
        (document("FIRST", PEOPLE, {"r": ""}, ("1", "-", "null")), "line 2: The entry gives no value"),
        (document("FIRST", PEOPLE, {"r": ""}, ("1", "-", "true")), "--default"),
        (document("FIRST", PEOPLE, {"r": ""}, ("1", "-", "Age + " * 5000 + "1")), "too deeply"),
        ('<!DOCTYPE a [<!ENTITY e "e">]>' + TABLES[0], "line 1: A DOCTYPE"),
        (TABLES[0][:-5], "not XML"),
        ("<html/>", "no DMN decision"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_translated_is_named(text, message):
    with pytest.raises(TreeRulesError, match=message):
        imported(text)


def test_one_of_several_decisions_is_chosen():
    other = '<decision id="e" name="e"><decisionTable><output/></decisionTable></decision>'
    text = document("FIRST", PEOPLE, {"r": ""}, ("-", "-", "7"), more=other)
    with pytest.raises(TreeRulesError, match="--decision: 'e', 'd'"):
        imported(text)
    assert imported(text, decision="d").default.outcome == 7


def test_the_export_imports_to_rules_that_decide_alike():
    chosen = [*map(policies.of, [*cases.WRITTEN, *cases.generated(30, seed=4)]), *policies.generated(80, seed=4)]
    for policy in [policies.MONEY, policies.CALENDAR, policies.TEXT, policies.SCORECARD, *chosen]:
        policy.check_import(imported(export(policy.model, "dmn")))


def test_edits_to_the_export_count():
    text = export(policies.SCORECARD.model, "dmn").replace("&gt;= 2.3", "&gt;= 9").replace("<text>14.1<", "<text>20<")
    rules = format_model(imported(text.replace('<text>"KP"<', '<text>"KP", "IR"<')))
    for line in ("risk >= 9", "add 20 to risk if amount > limit", 'country in {"KP", "IR"}', 'version "2027-01"'):
        assert line in rules
    with pytest.raises(TreeRulesError, match=r"line \d+: It is beyond the FEEL"):
        imported(text.replace("limit_read", "limit").replace("limit / 2", "limit / 3"))


def test_an_output_of_a_required_table_is_not_taken_for_an_input():
    first = '<decision id="r" name="r"><decisionTable><output name="risk_band"/></decisionTable></decision>'
    needs = '<informationRequirement><requiredDecision href="#r"/></informationRequirement><decisionTable h'
    text = document("FIRST", {"risk_band": "string"}, {"y": ""}, ['"high"', "1"], more=first)
    with pytest.raises(TreeRulesError, match="output of the required decision 'r'"):
        read(text.replace("<decisionTable h", needs).encode(), "a.dmn")
