import json
from datetime import datetime, timedelta

import pytest

from tests.formats import cases, policies
from tests.formats.cases import spell_time
from tests.formats.node_consumers import run_in_node
from treerules.formats.targets import export
from treerules.language.parse import parse_model
from treerules.model.errors import TreeRulesError

WRITTEN = [*map(policies.of, cases.WRITTEN), policies.MONEY, policies.CALENDAR, policies.SCORECARD]


def jobs(chosen, dotted):
    """Each export that is not refused, with the records whose text is not padded and whose times are in UTC."""

    def usable(value):
        if isinstance(value, datetime):
            return value.utcoffset() in (None, timedelta(0))
        return not isinstance(value, str) or value.strip(" ") in (value, "")

    for policy in chosen:
        own = policies.Policy(policy.model, [record for record in policy.records if all(map(usable, record.values()))])
        for gives in ("outcome", "rule", *policy.model.output_names):
            try:
                yield own, gives, export(policy.model, "jsonlogic", gives=gives, dotted=dotted)
            except TreeRulesError as error:
                if "letter case" not in str(error) and (dotted or "no operator reads" not in str(error)):
                    raise


def datalogic(text, records):
    rule = pytest.importorskip("datalogic_py", reason="datalogic-py is not installed").Engine().compile(text)
    return [rule.evaluate(record) for record in json.loads(json.dumps(records, default=spell_time))]


def test_json_logic_js():
    chosen = [*WRITTEN, *map(policies.of, [cases.INFINITY, *cases.generated(60, seed=1)])]
    work = list(jobs([*chosen, *policies.generated(100, seed=1, extreme_numbers=False)], None))
    assert len(work) > 200
    answers = run_in_node("jsonlogic", [(text, policy.records) for policy, _, text in work], spell_time)
    for (policy, gives, _), own in zip(work, answers, strict=True):
        policy.check(own, gives)


def test_datalogic():
    chosen = [*WRITTEN, *map(policies.of, cases.generated(60, seed=2))]
    for policy, gives, text in jobs([*chosen, *policies.generated(60, seed=2, extreme_numbers=False)], "key"):
        policy.check(datalogic(text, policy.records), gives)


def test_a_dotted_name_must_be_said_to_be_a_path_or_a_key():
    model = parse_model("if customer.age > 17 then 1 default 0")
    with pytest.raises(TreeRulesError, match=r"'customer.age'.*--dotted"):
        export(model, "jsonlogic")
    records = [{"customer": {"age": 18}}, {"customer": None}]
    assert run_in_node("jsonlogic", [(export(model, "jsonlogic", dotted="path"), records)], None) == [[1, 0]]


def test_tests_on_free_text_are_refused():
    with pytest.raises(TreeRulesError, match="text of 'email' ignores letter case"):
        export(policies.TEXT.model, "jsonlogic")


def test_usual_letter_cases_match_and_padded_text_gives_null():
    answers = datalogic(export(policies.SPELLINGS.model, "jsonlogic"), policies.SPELLINGS.records)
    assert answers == ["rents", "rents", "rents", None, "owns", "missing", None, "other", "missing", "missing"]


def test_a_value_of_another_type_gives_null():
    text = export(parse_model("if n < 5 or b = true or d > 2024-01-31 then 1 default 0"), "jsonlogic")
    records = [{"n": "abc"}, {"n": "1"}, {"b": "true"}, {"d": "01/02/2025"}, {"n": 1}]
    assert run_in_node("jsonlogic", [(text, records)], None) == [[None, None, None, None, 1]]


def test_only_numbers_are_ordered():
    """json-logic-java answers false when asked to order text."""

    def ordered(logic):
        for operator, operands in logic.items() if isinstance(logic, dict) else ():
            yield from operands if operator in ("<", "<=", ">", ">=") else ()
            yield from (found for operand in operands for found in ordered(operand))

    operands = list(ordered(json.loads(export(parse_model("if d < 2024-01-31 then 1 default 0"), "jsonlogic"))))
    assert [list(own) if isinstance(own, dict) else own for own in operands] == [["+"], 20240131]


def test_a_time_outside_utc_gives_null():
    records = [{"t": text} for text in ("2024-01-31T09:00:00Z", "2024-01-31T11:00:00+02:00", None)]
    model = parse_model("if t < 2024-01-31T10:00:00Z then 1 default 0")
    assert datalogic(export(model, "jsonlogic"), records) == [1, None, 0]


def test_a_mix_of_letter_cases_is_never_taken_for_an_unknown_value():
    text = export(policies.SPELLINGS.model, "jsonlogic")
    records = [{"home": home} for home in ("rEnT", "oWNER", "n/A", "Rent\t", "rEnTs", "rEn")]
    expected = [None, None, None, None, "other", "other"]
    assert datalogic(text, records) == run_in_node("jsonlogic", [(text, records)], None)[0] == expected


@pytest.mark.parametrize("gives", ["outcome", "third"])
def test_computed_answers_have_the_digits_of_the_library(gives):
    model, records = policies.PRICES.model, policies.PRICES.records
    decisions = [policies.decide(model, record) for record in records]
    expected = [outputs.get(gives, outcome) for _, outcome, outputs in decisions]
    text = export(model, "jsonlogic", gives=gives)
    assert datalogic(text, records) == run_in_node("jsonlogic", [(text, records)], None)[0] == expected
