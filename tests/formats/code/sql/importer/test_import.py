import random
import re
from datetime import date, datetime

import pytest

import treerules
from tests.formats import cases, code_cases
from tests.formats.cases import grid
from treerules import RuleFileError
from treerules.cli import main
from treerules.formats.code.sql.dialects import DIALECTS
from treerules.formats.code.sql.importer import read
from treerules.formats.executable import ExportError
from treerules.formats.targets import export
from treerules.language.formatter import format_model
from treerules.language.parse import parse_model

DATABASES = ["sqlite", "duckdb", "postgres", "mysql"]
TABLE = grid(
    'if a > 0 and b > 0 and c = "x" and f = true then 1 default 0',
    a=[None, -7.0, 0.0, 2.0, 7.0],
    b=[None, -2.0, 2.0, 3.0],
    c=[None, "red", "blue", "a_b@example.org"],
    f=[None, True, False],
)
POLICIES = [
    "CASE WHEN a > 0 THEN CASE WHEN b > 2 THEN 'x' WHEN NOT b > 2 THEN 'y' END WHEN f THEN 'z' END",
    "CASE c WHEN 'red' THEN 'x' WHEN NULL THEN 'y' WHEN 'blue' THEN NULL ELSE 'z' END",
    "CASE WHEN a NOT IN (2, NULL) THEN 'x' WHEN a IN (7, NULL) THEN 'y' WHEN b NOT IN (a, 3) THEN 'z' END",
    "CASE WHEN COALESCE(a, b, 5) > 2 THEN 'x' WHEN COALESCE(c, '') = '' THEN 'y' WHEN c <> '' THEN 'z' END",
    "CASE WHEN f IS NOT TRUE AND (a > 0) IS NOT FALSE THEN 'x' WHEN a = NULL OR NULLIF(b, 2) IS NULL THEN 'y' END",
    "CASE WHEN a / NULLIF(b, 0) = 3 THEN 'x' WHEN a / 2 < -3 THEN 'y' WHEN 1.0 * a / 2 > 3 THEN 'z' END",
    "CASE WHEN LOWER(c) LIKE '%@example.org' THEN 'x' WHEN UPPER(c) NOT LIKE 'R%' THEN 'y' END",
    "CASE WHEN LOWER(c) LIKE '%!_%' ESCAPE '!' THEN 'x' WHEN c IS NULL OR TRIM(c) = '' THEN 'y' END",
    "CASE WHEN a + CASE WHEN f THEN 3 WHEN b > 2 THEN 1 END - COALESCE(b, 1) >= 2 THEN 'x' ELSE 'y' END",
    "CASE WHEN NOT CASE WHEN a > 0 THEN b > 2 ELSE f END THEN 'x' WHEN b NOT BETWEEN a AND 2 THEN 'y' END",
    "CASE WHEN ABS(a - b) > 4 THEN 'x' WHEN ROUND(a * 0.25, 1) = 1.8 THEN 'y' WHEN 2 < b THEN 'z' END",
    "CASE WHEN COALESCE(LOWER(c), '') NOT LIKE 'r%' THEN 'x' ELSE 'y' END",
    "CASE WHEN COALESCE(LOWER(c), '') LIKE '%e' THEN 'x' ELSE 'y' END",
    "CASE WHEN COALESCE(ABS(CASE WHEN f THEN a END), 9) > 7 THEN 'x' WHEN -NULLIF(a, 2) * b > 0 THEN 'y' END",
]


def imported(sql, **options):
    return read(sql.encode(), "policy.sql", **options)


def check_against(run, database, policies):
    options = {"dialect": database, "default": "none"}
    for sql, answers in zip(policies, run(TABLE, policies, a="INTEGER", b="INTEGER"), strict=True):
        model = imported(sql, **options, types={name: "integer" for name in "ab" if re.search(rf"\b{name}\b", sql)})
        found = [code_cases.decision(model, record)[0] for record in TABLE.records]
        assert found == [answer or "none" for answer in answers], f"{sql}\n{format_model(model)}"


@pytest.mark.parametrize("database", DATABASES)
def test_imported_rules_decide_as_the_database_does(run, database):
    least = "MIN" if database == "sqlite" else "LEAST"
    policies = [*POLICIES, f"CASE WHEN {least}(a, b, 2) >= 2 THEN 'x' END"]
    check_against(run, database, policies)


@pytest.mark.parametrize("database", ["duckdb", "postgres", "mysql"])
def test_decimal_casts_round_as_the_database_does(run, database):
    casts = [f"CAST(a * 0.25 AS DECIMAL({size}))" for size in ("10, 1", "10")]
    check_against(run, database, [f"CASE WHEN {x} >= 1.8 THEN 'x' WHEN {x} > 0.5 THEN 'y' END" for x in casts])


@pytest.mark.parametrize(
    ("database", "parts"),
    [
        ("postgres", ["EXTRACT(ISODOW FROM paid)", "CAST(paid AS DATE) - CAST(due AS DATE)"]),
        ("duckdb", ["ISODOW(paid)", "YEAR(paid) - 2023", "MONTH(paid)", "HOUR(paid)", "paid::DATE - due::DATE"]),
        ("mysql", ["YEAR(paid) - 2023", "MONTH(paid)", "HOUR(paid)", "DATEDIFF(paid, due)"]),
    ],
)
def test_calendar_functions_agree_with_the_database(run, database, parts):
    moments = [None, datetime(2023, 12, 31, 23), datetime(2024, 1, 1, 1), datetime(2024, 1, 2)]
    table = grid("input paid: datetime input due: datetime if paid > due then 1 default 0", paid=moments, due=moments)
    policies = [f"CASE WHEN {part} = 1 THEN 'x' WHEN {part} > 1 THEN 'y' ELSE 'z' END" for part in parts]
    for sql, answers in zip(policies, run(table, policies), strict=True):
        model = imported(sql, dialect=database, types={name: "datetime" for name in ("paid", "due") if name in sql})
        assert [code_cases.decision(model, record)[0] for record in table.records] == answers, sql


def test_an_output_that_can_be_null_stays_missing():
    sql = """SELECT CASE WHEN a > 0 THEN 'x' ELSE 'y' END AS band,
                    CASE WHEN a > 0 THEN NULLIF(b, 2) * 2 ELSE 0 END AS fee FROM t"""
    rules = treerules.RuleSet(imported(sql))
    assert [rules.decide({"a": 1, "b": b}).outputs["fee"] for b in (3, 2, None)] == [6, None, None]
    assert treerules.RuleSet(imported(sql, column="FEE")).decide({"a": 1, "b": 3}).outcome == 6


def test_a_field_of_a_composite_column_in_postgres(run_postgres):
    sql = export(parse_model("if person.age > 17 then 1 default 0"), "sql", dialect="postgres", dotted="path")
    ages = [17.0, 18.0, None]
    nested = f"(SELECT {sql} FROM (SELECT person FROM (SELECT age) AS person) AS outer_row)"
    assert run_postgres(grid("if age > 0 then 1 default 0", age=ages), [nested]) == [[0, 1, 0]]
    rules = treerules.RuleSet(imported(sql))
    assert [rules.decide({"person": {"age": age}}).outcome for age in ages] == [0, 1, 0]


def random_number(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "a", "b", "2", "0", "-2"])
    x, y = (random_number(rng, rng.randrange(depth)) for _ in range(2))
    when = f"CASE WHEN {random_condition(rng, depth - 1)} THEN {x}"
    forms = [f"({x} + {y})", f"({x} * {y})", f"COALESCE({x}, {y})", f"NULLIF({x}, {y})", f"{when} END"]
    return rng.choice([*forms, f"{when} ELSE {y} END"])


def random_condition(rng, depth):
    if depth and rng.random() < 0.5:
        x, y = (random_condition(rng, depth - 1) for _ in range(2))
        return rng.choice([f"({x} AND {y})", f"({x} OR {y})", f"(NOT {x})", f"(({x}) IS NOT TRUE)"])
    x, y = (random_number(rng, rng.randint(0, depth)) for _ in range(2))
    tests = [f"{x} < {y}", f"{x} = {y}", f"{x} IS NULL", f"{x} NOT IN (2, {y})", f"{x} BETWEEN 0 AND {y}"]
    return f"({rng.choice([*tests, 'f', 'NOT f', 'c IS NULL', '''c <> 'red' '''])})"


@pytest.mark.parametrize("database", DATABASES)
def test_random_sql(run, database):
    rng = random.Random(database)
    policies = [
        "CASE WHEN {} THEN CASE WHEN {} THEN 'x' END WHEN {} THEN 'y' ELSE 'z' END".format(
            *(random_condition(rng, 2) for _ in range(3))
        )
        for _ in range(15 * cases.EFFORT)
    ]
    check_against(run, database, policies)


def test_a_select_with_outputs_and_dates():
    rules = treerules.RuleSet(
        imported("""
            CREATE VIEW v AS SELECT o.id,
              CASE WHEN o.placed > '2024-01-31' THEN 'late'
                   WHEN Opened < DATE '2020-01-01' THEN 'old' ELSE 'ok' END AS act,
              CASE WHEN o.placed > '2024-01-31' THEN amount * 0.1
                   WHEN opened < DATE '2020-01-01' THEN 5 ELSE 0 END AS fee
            FROM orders o;
        """)
    )
    assert {item.name: item.type for item in rules.inputs} == {
        "placed": "datetime",
        "Opened": "date",
        "amount": "number",
    }
    decision = rules.decide({"placed": datetime(2024, 1, 31, 10), "Opened": date(2021, 1, 1), "amount": 3})
    assert (decision.outcome, decision.outputs, decision.rule) == ("late", {"fee": 0.3}, "line_3")


def test_the_time_of_day_counts_between_two_columns():
    rules = treerules.RuleSet(imported("CASE WHEN paid > due AND due >= '2020-01-01' THEN 'late' ELSE 'ok' END"))
    assert rules.decide({"paid": datetime(2024, 1, 31, 10), "due": date(2024, 1, 31)}).outcome == "late"


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("CAST(a AS DECIMAL(10, 2)) / 2 > 2", "no such type"),
        ("CAST(d AS DATE) = '2024-01-31' AND a > 1", "no such type"),
        ("d <= '2024-01-31' AND a > 1", "dates as text"),
        ("ROUND(a) / 2 = 2", "divide integers"),
        ("COALESCE(a, 0.0) / 2 = 2", "divide integers"),
        ("MAX(a, 0.5) / 2 = 2", "divide integers"),
    ],
)
def test_what_sqlite_means_otherwise(when, cause):
    with pytest.raises(RuleFileError, match=cause):
        imported(f"CASE WHEN {when} THEN 1 ELSE 0 END", dialect="sqlite", types={"a": "integer"})


def test_spark_counts_calendar_days_only_without_a_unit():
    rules = treerules.RuleSet(imported("IF(DATEDIFF(paid, due) = 1, 1, 0)", dialect="spark"))
    assert rules.decide({"due": datetime(2024, 1, 1, 23), "paid": datetime(2024, 1, 2, 1)}).outcome == 1
    with pytest.raises(RuleFileError, match="cannot say exactly"):
        imported("IF(DATEDIFF(DAY, due, paid) = 1, 1, 0)", dialect="spark")


def test_a_comparison_that_is_never_null_needs_no_default():
    rules = treerules.RuleSet(imported("CASE WHEN a > 1 THEN 5 ELSE 0 END > 2"))
    assert [rules.decide({"a": a}).outcome for a in (2, 0, None)] == [True, False, False]


@pytest.mark.parametrize("dialect", ["standard", "duckdb", "postgres"])
def test_an_export_that_lists_the_categories_keeps_their_spelling(dialect):
    model = parse_model('input c: category {"Verified", "Not Verified", "n/a"} if c = "Verified" then 1 default 0')
    assert 'c = "Verified"' in format_model(imported(export(model, "sql", dialect=dialect)))


@pytest.mark.parametrize(("dialect", "outcome"), [("mysql", 1), ("tsql", 1), ("postgres", 0)])
def test_two_texts_compare_as_in_the_database(dialect, outcome):
    model = imported("CASE WHEN COALESCE(c, 'Unknown') = 'unknown' THEN 1 ELSE 0 END", dialect=dialect)
    assert treerules.RuleSet(model).decide({"c": None}).outcome == outcome


@pytest.mark.parametrize(("dialect", "outcome"), [("sqlite", 14), ("duckdb", 10)])
def test_sqlite_rounds_to_no_less_than_whole_numbers(dialect, outcome):
    model = imported("CASE WHEN a > 0 THEN ROUND(a, -1) ELSE 0 END", dialect=dialect)
    assert treerules.RuleSet(model).decide({"a": 14.2}).outcome == outcome


def test_values_that_the_sql_tells_apart_by_case_stay_apart():
    rules = treerules.RuleSet(imported("CASE g WHEN 'a' THEN 1 WHEN 'A' THEN 2 ELSE 0 END"))
    assert [rules.decide({"g": value}).outcome for value in "aAb"] == [1, 2, 0]


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("a / b > 1", "divide integers"),
        ("a % 2 = 1", "cannot say exactly"),
        ("CAST(a AS INT) = 1", "cannot say exactly"),
        ("d > CURRENT_DATE", "cannot say exactly"),
        ("a IN (SELECT 1)", "cannot say exactly"),
        ("c LIKE 'A%'", "capitals"),
        ("c ILIKE 'a_b%'", "pattern"),
        ("c ILIKE ' a%'", "outer spaces"),
        ("c = ''", "empty text"),
        ("c > 'm'", "in order"),
        ("LOWER(c) = 'Red'", "never matches"),
        ("LEAST(a, b) > 1", "skip a NULL"),
        ("a > 1 AND a = 'x'", "cannot be compared"),
        ("a = 9007199254740993", "float64"),
        ("CAST(a AS TEXT) > '10' OR a > 100", "read as text"),
        ("LOWER(c) = UPPER(e)", "capitals"),
        ("d >= CAST('2024-01-31 10:00' AS DATE)", "more than a date"),
        ("paid > CAST(due AS DATE)", "paid may hold more than a date"),
        ("CAST(paid AS TIME) > '09:00' AND paid > due", "paid may hold more than a time"),
        ("a > 1 AND", "not SQL"),
        ("a > 1 THEN NULL WHEN a > 0", "can give NULL"),
    ],
)
def test_what_is_not_exact_is_an_error_that_names_the_line(when, cause):
    with pytest.raises(RuleFileError, match=f"policy.sql:3:.*{cause}"):
        imported(f"CASE\r\n WHEN z > 0 THEN 1\r\n WHEN {when} THEN 2\r\n ELSE 0 END")


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("", "no CASE"),
        ("SELECT a FROM t", "no CASE"),
        ('CASE WHEN date("") > 1 THEN 1 ELSE 2 END', "not SQL that can be read"),
        ("CASE WHEN a > 1 THEN 1 END", "--default"),
        ("CASE WHEN a = 'x THEN 1 END", "never closed"),
        ("CASE WHEN a > 1 THEN 1 ELSE 'x' END", "Line 1.*Outcomes are all"),
        ("SELECT CASE WHEN a > 1 THEN 1 ELSE 0 END FROM t WHERE b", "WHERE"),
        ("SELECT CASE WHEN a > 1 THEN 1 ELSE 0 END; SELECT 1", "more than one"),
        ("SELECT CASE WHEN a > 1 THEN 1 ELSE 0 END x, CASE WHEN a > 2 THEN 1 ELSE 0 END y", "--column"),
        ("CASE WHEN " + "(" * 5000 + "a" + ")" * 5000 + " THEN 1 ELSE 0 END", "too deeply|recursion depth"),
    ],
    ids=lambda text: text[:30],
)
def test_files_that_hold_no_policy(sql, cause):
    with pytest.raises(RuleFileError, match=f"(?s){cause}"):
        imported(sql)


@pytest.mark.parametrize("dialect", sorted(set(DIALECTS) - {"databricks"}))
def test_exports_import_to_rules_that_decide_alike(dialect):
    grouped = grid("".join(f"if x < {n} then {n}\n" for n in range(60)) + "default -1", x=[0.0, 55.5, 99.0, None])
    written = [cases.MISSING, cases.UNUSUAL, cases.ARITHMETIC, cases.TIMES, cases.for_each_value(cases.AWKWARD_TEXT)]
    drawn = [*cases.generated(3, seed=dialect, n_rules=3), *code_cases.policies(4, seed=dialect, n_rules=3)]
    for case in [*written, *code_cases.WRITTEN, *code_cases.AS_TEXT, grouped, *drawn]:
        try:
            sql = export(case.model, "sql", dialect=dialect, gives="all" if case.model.output_names else "outcome")
        except ExportError:
            continue
        if len(sql) > 60_000:  # sqlglot is slow on these
            continue
        model = imported(sql)
        for record in case.records[:100]:
            expected, found = (code_cases.decision(rules, record) for rules in (case.model, model))
            if expected[1] is not None:
                close = [pytest.approx(value) if isinstance(value, float) else value for value in expected]
                assert found[:1] + found[2:] == close[:1] + close[2:], (
                    f"{record} {found} {expected}\n{format_model(model)}"
                )


@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_edited_export(dialect):
    text = """
        input debt: number missing {-999}
        input income: number required
        let burden = debt / income
        rule high: if burden > 0.4 and income < 5000 then "refer"
        default "ok"
    """
    sql = export(parse_model(text), "sql", dialect=dialect)
    assert sql.count("0.4e0") == sql.count("5000") == 1
    rules = treerules.RuleSet(imported(sql.replace("0.4e0", "0.55").replace("5000", "7000")))
    records = [{"debt": debt, "income": 6000} for debt in (3300, 3301, -999)]
    assert [rules.decide(record).rule for record in records] == ["default", "high", "default"]
    assert [(item.required, item.missing_markers) for item in rules.inputs] == [(True, ()), (False, (-999,))]


def test_an_update_sees_its_earlier_assignments_only_in_mysql():
    sql = "UPDATE t SET b = b + 5, x = CASE WHEN b > 1 THEN 1 ELSE 2 END"
    assert treerules.RuleSet(imported(sql, dialect="postgres")).decide({"b": 0}).outcome == 2
    with pytest.raises(RuleFileError, match="b has its new value here"):
        imported(sql, dialect="mysql")
    assert imported("UPDATE t SET b = CASE WHEN b > 1 THEN 1 ELSE 2 END, c = b", dialect="mysql").rules
    assert imported(sql, dialect="mysql", column="b").computes_outcome
    with pytest.raises(RuleFileError, match="b has its new value here"):
        imported("UPDATE t SET b = b + 5, x = b * 2", dialect="mysql", column="x")
    with pytest.raises(RuleFileError, match="set twice"):
        imported("UPDATE t SET x = CASE WHEN b > 1 THEN 1 ELSE 2 END, x = 3", dialect="mysql")


def test_a_call_that_sqlglot_cannot_write_back_is_still_named():
    with pytest.raises(RuleFileError, match=r"cannot say exactly.*DATEDIFF"):
        imported("CASE WHEN DATEDIFF(x) > 5 THEN 1 ELSE 2 END", dialect="tsql")


def test_the_command(tmp_path):
    source, target = tmp_path / "policy.sql", tmp_path / "policy.rules"
    source.write_text("CASE WHEN debt / income > 0.4 THEN 'refer' END", encoding="utf-8-sig")
    assert main(["import", str(source), "-o", str(target)]) == 2
    assert not target.exists()
    assert main(["import", str(source), "-o", str(target), "--default", "ok", "--type", "debt=number"]) == 0
    assert treerules.load(target) == treerules.import_rules(source, default="ok", types={"debt": "number"})
    assert treerules.load(target).decide({"debt": 1, "income": 2}).outcome == "refer"


@pytest.mark.parametrize(
    ("dialect", "sql", "rules"),
    [
        ("postgres", "UPDATE t SET band = CASE WHEN a > 1 THEN 'x' ELSE 'y' END", "if a > 1"),
        ("tsql", "SELECT band = IIF(a > 1, 'x', 'y') FROM t WITH (NOLOCK)\nGO\n", "if a > 1"),
        ("postgres", "CASE WHEN c = ANY(ARRAY['p', 'q']) THEN 'x' ELSE 'y' END", 'if c in {"p", "q"}'),
        ("snowflake", "SELECT DECODE(c, 'p', 'x', NULL, 'x', 'y') FROM t", 'if c = "p" or c is missing'),
        ("bigquery", "IF(SAFE_DIVIDE(a, b) > 1, 'x', 'y')", "let r = a / b if r > 1"),
        ("mysql", "SELECT IF(t.a > u.b, 'x', 'y') FROM t JOIN u ON t.a = u.a", "if a > b"),
        ("mysql", "SELECT IF(t.a > u.a, 'x', 'y') FROM t JOIN u ON t.id = u.id", "if t.a > u.a"),
    ],
)
def test_shorthands_and_other_statements(dialect, sql, rules):
    expected = treerules.parse(f'{rules} then "x" default "y"')
    assert treerules.RuleSet(imported(sql, dialect=dialect)).diff(expected).verdict == "equivalent"
