"""Outputs that pass on a category, through every way of deciding."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import treerules
from tests.formats import code_cases
from tests.formats.code.sql.test_export import DATABASES, decisions
from tests.formats.policies import PASSING, decide
from treerules.cli import main
from treerules.formats.code.sql.dialects import DIALECTS

pytestmark = pytest.mark.filterwarnings("ignore::treerules.UnknownValueWarning")
RULES = treerules.RuleSet(PASSING.model)
COUNTRIES = [decide(PASSING.model, record)[2]["country"] for record in PASSING.records]


def test_a_known_category_is_spelt_as_declared_and_another_as_it_came():
    assert set(COUNTRIES) == {"DE", "Fr", "Mars ", "It", "none", None}
    assert [RULES.decide(record).outputs["country"] for record in PASSING.records] == COUNTRIES


def test_tables():
    records = PASSING.records
    assert RULES.decisions(pa.Table.from_pylist(records))["country"].to_pylist() == COUNTRIES
    assert RULES.decisions(pl.DataFrame(records))["country"].to_list() == COUNTRIES
    assert RULES.decisions(pl.LazyFrame(records)).collect()["country"].to_list() == COUNTRIES
    assert [own if pd.notna(own) else None for own in RULES.decisions(pd.DataFrame(records))["country"]] == COUNTRIES


def test_the_command(tmp_path):
    RULES.save(tmp_path / "a.rules")
    (tmp_path / "in.csv").write_text("ship,bill,amount\nfr,It,50\nfr,It,5\nfr,,5\n")
    main(["predict", str(tmp_path / "a.rules"), str(tmp_path / "in.csv"), "-o", str(tmp_path / "out.csv")])
    assert pl.read_csv(tmp_path / "out.csv")["country"].to_list() == ["Fr", "It", None]


def test_diff():
    other = treerules.parse(RULES.to_text().replace("country: bill", "country: ship"))
    assert RULES.diff(other).verdict == "different"
    changed = [RULES.decide(record).outputs != other.decide(record).outputs for record in PASSING.records]
    assert RULES.diff(other, PASSING.records).data.changed == sum(changed) > 0


@pytest.mark.parametrize("declared", ['{"de", "Fr"}', '{"DE", "Fr", "It"}', '{"DE"}'])
def test_diff_sees_a_change_of_the_declared_spellings(declared):
    other = treerules.parse(RULES.to_text().replace('{"DE", "Fr"}', declared))
    assert RULES.diff(other).verdict == other.diff(RULES).verdict == "different"


@pytest.mark.parametrize("database", DATABASES)
def test_sql(run, database):
    code_cases.check_decisions(PASSING, decisions(run, PASSING, database))


def test_python():
    module = {}
    exec(RULES.export("python"), module)
    assert [module["decide"](record).outputs["country"] for record in PASSING.records] == COUNTRIES


def test_an_imported_select(tmp_path):
    columns = "IF(a > 1, 'x', 'y') AS verdict, IF(a > 1, ship, 'none') AS country"
    (tmp_path / "a.sql").write_text(f"SELECT {columns} FROM t")
    rules = treerules.import_rules(tmp_path / "a.sql", dialect="mysql")
    assert rules.decide({"a": 2, "ship": "De"}).outputs == {"country": "De"}


@pytest.mark.parametrize(
    ("target", "options"), [("dmn", {}), ("xlsx", {}), *(("sql", {"dialect": own, "gives": "all"}) for own in DIALECTS)]
)
def test_exports_import_again(target, options, tmp_path):
    content, path = RULES.export(target, **options), tmp_path / f"a.{target}"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    PASSING.check_import(treerules.import_rules(path).model)


def test_without_input_lines_and_as_json():
    rules = treerules.parse('if a > 1 then 1 with {c: home} if home = "x" then 2 with {c: "y"} default 0 with {c: ""}')
    assert treerules.parse(rules.export("json")).decide({"a": 2, "home": "X"}).outputs == {"c": "x"}


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("input c: category {1, 2} default 0 with {o: c}", "are numbers"),
        ("input c: text default 0 with {o: c}", "only that of a category"),
        ("input c: category if c is missing then 1 with {o: 2} default 0 with {o: c}", "This is text"),
    ],
)
def test_what_cannot_be_passed_on(rules, cause):
    with pytest.raises(treerules.TreeRulesError, match=cause):
        treerules.parse(rules)


@pytest.mark.parametrize("target", ["jsonlogic", "pmml"])
def test_targets_that_cannot_say_it_refuse(target):
    with pytest.raises(treerules.TreeRulesError, match="Cannot export"):
        RULES.export(target, gives="country")
