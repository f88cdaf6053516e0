import math
import random
import re
from datetime import date, datetime, time
from unicodedata import is_normalized
from xml.etree import ElementTree

import pytest

from tests.formats import cases, policies
from tests.formats.node_consumers import NODE_FOLDER, require_node, run_in_node
from tests.formats.standards.dmn import drools
from treerules.formats.targets import export
from treerules.language.parse import parse_model

WRITTEN = [
    *map(policies.of, [*cases.WRITTEN, cases.for_each_value(["\0", "\x1b[31m", "\ufffe"])]),
    *[policies.MONEY, policies.SPELLINGS, policies.CALENDAR, policies.ZONES, policies.TEXT, policies.SCORECARD],
    policies.PASSING,
]


def in_feel(policy):
    """The policy without the records that FEEL cannot take: it has no infinity, and cannot normalise text."""

    def usable(value):
        return (
            is_normalized("NFKC", value) if isinstance(value, str) else type(value) is not float or math.isfinite(value)
        )

    return policies.Policy(policy.model, [record for record in policy.records if all(map(usable, record.values()))])


@pytest.fixture(scope="module")
def run_in_drools():
    with drools.running() as evaluate:
        yield evaluate


def test_drools_agrees_with_the_reference(run_in_drools):
    """It compiles the document anew for each record, so it gets a sample of them."""
    chosen = [*WRITTEN, *policies.generated(8, seed=1), *policies.generated(8, seed=2, respelt=True, awkward=False)]
    rng = random.Random(0)
    for number, policy in enumerate(map(in_feel, chosen)):
        size = 12 * cases.EFFORT if number < len(WRITTEN) else 6
        policy.records = rng.sample(policy.records, min(size, len(policy.records)))
        gives = "rule" if number >= len(WRITTEN) and number % 2 else None
        text = export(policy.model, "dmn", gives=gives or "outcome")
        policy.check([run_in_drools(text, record) for record in policy.records], gives)


def test_drools_reads_a_dotted_name_as_a_key_and_as_a_path(run_in_drools):
    text = export(parse_model('if customer.age > 17 then "adult" default "other"'), "dmn")
    records = [{"customer.age": 18}, {"customer": {"age": 18}}, {"customer": None}, {}]
    assert [run_in_drools(text, record) for record in records] == ["adult", "adult", "other", "other"]


def test_drools_gives_null_for_a_value_of_another_type(run_in_drools):
    text = export(parse_model('input `n 1`: number missing {"?"}\nif `n 1` < 5 then 1 default 0'), "dmn")
    assert [run_in_drools(text, {"n 1": value}) for value in ("1", "?", 1)] == [None, 0, 1]


def test_drools_takes_names_that_are_parts_of_feel(run_in_drools):
    names = ["index", "lower", "case", "key", "given", "known", "year", "starts", "offset"]
    rules = "".join(f'if {name} = "A" then "{name}"\n' for name in names)
    text = export(parse_model(f'{rules}default "none"'), "dmn")
    assert [run_in_drools(text, dict.fromkeys(names) | {name: "a"}) for name in names] == names


def test_drools_refuses_an_absent_input(run_in_drools):
    with pytest.raises(AssertionError, match="Required dependency 'age' not found"):
        run_in_drools(export(parse_model("if age > 17 then 1 default 0"), "dmn"), {})


def test_feelin_agrees_with_the_reference():
    def spell(value):
        kind = "date and time" if isinstance(value, datetime) else "date" if isinstance(value, date) else "time"
        return {"feel": f'{kind}("{value.isoformat()}")'}

    def coarse(value):  # feelin holds times to the millisecond
        return not isinstance(value, datetime | time) or value.microsecond % 1000 == 0

    chosen = []
    for policy in map(in_feel, [*WRITTEN, *policies.generated(10, seed=3, n_records=8, extreme_numbers=False)]):
        if not re.search(r":\d\d\.\d{3}\d*[1-9]", export(policy.model, "dmn")):
            records = [record for record in policy.records if all(map(coarse, record.values()))]
            chosen.append(policies.Policy(policy.model, records[:: 1 + len(records) // 20]))
    answers = run_in_node("dmn", [(export(own.model, "dmn"), own.records) for own in chosen], spell)
    for policy, own in zip(chosen, answers, strict=True):
        policy.check(own, None)


def test_computed_answers_have_the_digits_of_the_library(run_in_drools):
    model, records = policies.PRICES.model, policies.PRICES.records[:-2]
    decisions = [policies.decide(model, record) for record in records]
    expected, text = [{"outcome": outcome, **outputs} for _, outcome, outputs in decisions], export(model, "dmn")
    assert run_in_node("dmn", [(text, records)], None) == [expected]
    assert [run_in_drools(text, record) for record in records] == expected


def test_nan_gives_no_answer():
    text = export(parse_model("if n is missing then 1 if n != 5 then 2 default 0"), "dmn")
    assert run_in_node("dmn", [(text, [{"n": math.nan}, {"n": None}, {"n": 4}])], None) == [[None, 1, 2]]


def test_documents_follow_the_omg_schema():
    require_node()
    etree = pytest.importorskip("lxml.etree", reason="lxml is not installed")
    schema = etree.XMLSchema(file=str(NODE_FOLDER / "node_modules/dmn-moddle/resources/dmn/xsd/DMN13.xsd"))
    for case in [*WRITTEN, *policies.generated(60, seed=3, n_records=0)]:
        schema.assertValid(etree.fromstring(export(case.model, "dmn").encode()))


def test_plain_rules_make_a_plain_table():
    rules = 'if age >= 18 and age < 25 and income <= 1e-5 and home in {"rent", "other"} then "bad" default "ok"'
    root = ElementTree.fromstring(export(parse_model(rules), "dmn"))
    assert [node.get("label") for node in root.findall(".//{*}decisionTable/{*}input")] == [
        "age",
        "income",
        "home",
        "Other conditions",
    ]
    assert [[text.text for text in rule.findall("*/{*}text")] for rule in root.findall(".//{*}rule")[1:]] == [
        ["[18..25)", "<= 0.00001", '"rent", "other"', "-", '"bad"'],
        ["-", "-", "-", "-", '"ok"'],
    ]


def test_what_camunda_asks_of_a_document():
    """Ids that another ruleset's deployment does not take over, a history time, and no names with spaces."""

    def decisions(header, limit=1):
        rules = f"{header}\nlet x = `annual income` * 2\nif x > {limit} and day > 2024-01-31 then 1 default 0"
        return ElementTree.fromstring(export(parse_model(rules), "dmn")).findall("{*}decision")

    def ids(*arguments):
        return {decision.get("id") for decision in decisions(*arguments)}

    assert ids('ruleset "a b"').isdisjoint(ids('ruleset "a-b"'))
    assert ids("", 1).isdisjoint(ids("", 2))
    assert ids('ruleset "a"', 1) == ids('ruleset "a"', 2)
    for decision in decisions(""):
        assert decision.get("id").isidentifier()
        assert decision.get("name").isidentifier()
        assert decision.get("{http://camunda.org/schema/1.0/dmn}historyTimeToLive") == "180"
        assert not decision.findall(".//{*}inputExpression[@typeRef]")
