from datetime import date, datetime, time, timedelta
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.formats import cases, policies
from tests.spark import require_java
from treerules.formats.targets import export
from treerules.language.parse import parse_model
from treerules.model.errors import TreeRulesError


@pytest.fixture(scope="module")
def jpmml():
    """Loads a document into JPMML-Evaluator, which runs in a process of its own."""
    library = pytest.importorskip("jpmml_evaluator", reason="jpmml-evaluator is not installed")
    require_java()
    backend = library.make_backend("py4j")
    yield lambda text: library.make_evaluator(text.encode(), backend=backend)
    backend.destroyGateway()


def wire(record):
    return {
        name: cases.spell_time(value) if isinstance(value, date | time) else value for name, value in record.items()
    }


def test_jpmml_agrees_with_the_reference(jpmml):
    for case in [*cases.WRITTEN, cases.INFINITY, *cases.generated(40, seed=1)]:
        evaluator = jpmml(export(case.model, "pmml"))
        target, outcome, rule = (field.name for field in evaluator.getTargetFields() + evaluator.getOutputFields())
        results = [evaluator.evaluate(wire(record), nan_as_missing=False) for record in case.records]
        case.check([result[target] for result in results], "outcome")
        case.check([result.get(outcome) for result in results], "outcome")
        case.check([result.get(rule) for result in results], "rule")


def in_utc(policy):
    times = [[value for value in record.values() if isinstance(value, datetime)] for record in policy.records]
    usable = [all(moment.utcoffset() in (None, timedelta(0)) for moment in own) for own in times]
    return policies.Policy(policy.model, [record for record, kept in zip(policy.records, usable, strict=True) if kept])


def test_jpmml_agrees_on_format_2(jpmml):
    chosen = [policies.MONEY, policies.SPELLINGS, policies.CALENDAR, policies.TEXT, policies.SCORECARD]
    for policy in map(in_utc, [*chosen, *policies.generated(30, seed=1, n_records=12, extreme_numbers=False)]):
        for gives in ("rule", *policy.fixed_answers[-1:]):
            evaluator = jpmml(export(policy.model, "pmml", gives=gives))
            target = evaluator.getTargetFields()[0].name
            policy.check([evaluator.evaluate(wire(own), nan_as_missing=False)[target] for own in policy.records], gives)


def test_outputs_and_computed_values_are_refused_by_name():
    with pytest.raises(TreeRulesError, match="'queue' too"):
        export(policies.SCORECARD.model, "pmml")
    with pytest.raises(TreeRulesError, match="rule 'risky' computes"):
        export(policies.SCORECARD.model, "pmml", gives="most")


def test_pypmml_agrees_with_the_reference():
    library = pytest.importorskip("pypmml", reason="pypmml is not installed")
    require_java()
    # pypmml has no null for a boolean or a whole number, so it cannot tell that a required input is missing.
    written = [case for case in cases.WRITTEN if case is not cases.MISSING]
    written += [policies.MONEY, policies.SPELLINGS, policies.CALENDAR]
    try:
        for case in [*written, *cases.generated(10, seed=2, required=False)]:
            model = library.Model.fromString(export(case.model, "pmml"))
            case.check([model.predict(wire(record))[model.outputNames[0]] for record in case.records], "outcome")
    finally:
        library.Model.close()


def test_empty_text_and_markers_in_inputs_of_other_types(jpmml):
    rules = """
        input n: number missing {"?"}
        input d: date missing {"n/a"}
        input b: boolean
        if n is missing and d is missing and b is missing then 1
        default 0
    """
    case = cases.grid(rules, n=["", "?", "1"], d=["", "n/a", "2024-01-31"], b=[None, True])
    evaluator = jpmml(export(case.model, "pmml"))
    case.check([evaluator.evaluate(dict(record))["predicted_outcome"] for record in case.records], "outcome")


def test_text_that_is_no_number_is_an_error(jpmml):
    with pytest.raises(Exception, match="1,200"):
        jpmml(export(parse_model("if n < 5 then 1 default 0"), "pmml")).evaluate({"n": "1,200"})


def test_a_time_outside_utc_is_an_error(jpmml):
    evaluator = jpmml(export(cases.TIMES.model, "pmml"))
    with pytest.raises(Exception, match=r"11:00:00\+02:00"):
        evaluator.evaluate({"t": "2024-01-31T11:00:00+02:00"})


def test_documents_follow_the_dmg_schema():
    library = pytest.importorskip("jpmml_evaluator", reason="jpmml-evaluator is not installed")
    etree = pytest.importorskip("lxml.etree", reason="lxml is not installed")
    with ZipFile(next(Path(library.__file__).parent.glob("dependencies/pmml-model-[0-9]*.jar"))) as jar:
        schema = etree.XMLSchema(etree.fromstring(jar.read("pmml.xsd")))
    for case in [*cases.WRITTEN, *cases.generated(60, seed=3)]:
        schema.assertValid(etree.fromstring(export(case.model, "pmml").encode()))


def test_a_character_that_xml_lacks_is_refused():
    with pytest.raises(TreeRulesError, match="cannot store"):
        export(parse_model(r'if x = "a\u0001" then 1 default 0'), "pmml")
