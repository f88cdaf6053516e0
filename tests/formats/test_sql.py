import math
import random
import sqlite3
from datetime import UTC, datetime

import pytest
import sqlglot

from tests.formats import cases
from tests.formats.cases import NAN, grid
from tests.formats.databases import duckdb_runner, postgres_runner, run_spark, run_sqlite
from tests.generators import FORMAT_1_TYPES
from tests.spark import spark  # noqa: F401
from treerules.formats.code.sql.dialects import DIALECTS
from treerules.formats.targets import export
from treerules.language.parse import parse_model
from treerules.model.errors import TreeRulesError


@pytest.fixture(scope="module")
def run_postgres():
    with postgres_runner() as run:
        yield run


@pytest.fixture(scope="module")
def run_duckdb():
    with duckdb_runner() as run:
        yield run


def runner(request, database):
    return run_sqlite if database == "sqlite" else request.getfixturevalue(f"run_{database}")


def check(run, case, dialect, **types):
    kinds = ("outcome", "rule")
    expressions = [export(case.model, "sql", dialect=dialect, gives=gives) for gives in kinds]
    for gives, answers in zip(kinds, run(case, expressions, **types), strict=True):
        case.check(answers, gives)


DATABASES = ["sqlite", "duckdb", "postgres"]
everywhere = pytest.mark.parametrize(
    ("database", "dialect"), [(name, dialect) for name in DATABASES for dialect in (name, "standard")]
)


@everywhere
def test_written_cases(request, database, dialect):
    for case in [*cases.WRITTEN, cases.INFINITY]:
        if (database, dialect, case) != ("sqlite", "standard", cases.TIMES):
            check(runner(request, database), case, dialect)


def test_sqlite_rejects_a_standard_datetime():
    with pytest.raises(sqlite3.OperationalError, match="syntax error"):
        check(run_sqlite, cases.TIMES, "standard")


@everywhere
def test_generated_rulesets(request, database, dialect):
    types = [kind for kind in FORMAT_1_TYPES if kind != "datetime" or (database, dialect) != ("sqlite", "standard")]
    run = runner(request, database)
    for case in cases.generated(40, seed=database + dialect, types=types):
        if database == "postgres" and case.model.used_lets:  # it stops with an error at overflow and underflow
            case = case.keeping(lambda value: not isinstance(value, float) or not 1e-70 > abs(value) > 0)
            case = case.keeping(lambda value: not isinstance(value, float) or not abs(value) > 1e70)
        check(run, case, dialect)


@everywhere
def test_integer_columns_divide_as_floats(request, database, dialect):
    check(runner(request, database), cases.ARITHMETIC, dialect, a="INTEGER", b="SMALLINT")


@everywhere
def test_thresholds_are_read_as_float64(request, database, dialect):
    rng = random.Random(1)
    thresholds = [rng.random() * 10.0 ** rng.choice([-305, -20, -3, 0, 5, 18, 300]) for _ in range(150)]
    thresholds += [0.1, 0.3, 2.0**53, 1e23, 1.7976931348623155e308, 0.002877, 0.005754, 0.011227]
    rules = "".join(f"if x = {threshold!r} then {number}\n" for number, threshold in enumerate(thresholds))
    near = [math.nextafter(threshold, side) for threshold in thresholds for side in (0, threshold, math.inf)]
    check(runner(request, database), grid(rules + "default -1", x=near), dialect)


@pytest.mark.parametrize("database", ["duckdb", "postgres"])
@pytest.mark.parametrize(("column", "tenth"), [("REAL", 0.10000000149011612), ("DECIMAL(9, 3)", 0.1)])
def test_other_number_columns_are_widened(request, database, column, tenth):
    case = grid('if x in {0.1, 7} then "equal" if x > 0.1 then "more" default "less"', x=[tenth, 0.5, 0.0])
    check(runner(request, database), case, database, x=column)


@pytest.mark.parametrize("database", DATABASES)
def test_an_input_of_unstated_type_may_be_any_column(request, database):
    rules = "if x is missing then 1 default 0"
    check(runner(request, database), grid(rules, x=[NAN, 1.0, None]), database, x="DOUBLE PRECISION")
    check(runner(request, database), grid(rules, x=["NaN", "", None]), database)


@pytest.mark.parametrize("database", DATABASES)
def test_long_and_deep_rulesets(request, database):
    many = "".join(f"if x > {2000 - n} and x != {n} then {n}\n" for n in range(2000))
    wide = "if " + " or ".join(f"x = {-n}" for n in range(1, 1200)) + " then -1\n"
    deep = "if " + "x < 0.5 and (x > 0.75 or (" * 12 + "x > 0" + "))" * 12 + " then -2\n"
    case = grid(f"{deep}{wide}{many}default -3", x=[0.25, 0.0, -1199.0, 1.5, 1000.0, 5000.0, None])
    case.check(runner(request, database)(case, [export(case.model, "sql", dialect=database)])[0], "outcome")


def test_postgres_enums_and_padded_text(run_postgres):
    rules = 'if x in {"red", "green"} then 1 if x != "pink" then 2 default 0'
    check(run_postgres, grid(rules, x=["red", "blue", None]), "postgres", x="colour")
    check(run_postgres, grid(rules, x=["red", "pink", ""]), "postgres", x="CHAR(9)")


def test_sqlite_tables_imported_from_text():
    rules = """
        input n: number missing {"?"}
        input d: date
        input t: datetime
        if n < 10 then 1
        if d <= 2024-01-31 then 2
        if t = 2024-01-31T09:30:00.9996Z then 3
        if t < 2024-01-31T09:30:01Z then 4
        if n is missing and d is missing and t is missing then 5
        default 0
    """
    times = ["2024-01-31T09:30:00.9996Z", "2024-01-31 15:00:00.999600+05:30", "2024-01-31T11:30+02:00", ""]
    days = ["2024-01-31 23:59:00-08:00", "2024-02-01", "", "  "]
    case = grid(rules, n=["9", "10", "", " ", "?"], d=days, t=[*times, datetime(2024, 1, 31, 9, 30, 1, tzinfo=UTC)])
    check(run_sqlite, case, "sqlite", n="TEXT")


def test_sqlite_gets_no_expression_that_it_cannot_parse():
    case = grid(f"let y = {'x - (' * 98}x - 1{')' * 98} if y > 1 then 1 default 0", x=[0.0, 3.0])
    if sqlite3.sqlite_version_info >= (3, 46):  # its parser's stack grows from this version on
        check(run_sqlite, case, "sqlite")
    else:
        with pytest.raises(TreeRulesError, match="nested too deeply"):
            export(case.model, "sql", dialect="sqlite")


def test_sqlite_reports_an_absent_column():
    sql = export(parse_model('if absent != "x" then 1 default 0'), "sql", dialect="sqlite")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sqlite3.connect(":memory:").execute(f"SELECT {sql}")


def test_spark(spark):  # noqa: F811
    variables = cases.for_each_value(["${java:os.name}", "${spark.app.name}", "$"])
    rules = "".join(f"if x < {n} then {n}\n" for n in range(110))
    grouped = grid(f"input x: number required {rules} default -1", x=[0.0, 49.5, 60.0, 108.0, 200.0, NAN])
    for case in [
        *cases.WRITTEN,
        cases.INFINITY,
        variables,
        grouped,
        *cases.generated(6, seed=2, n_inputs=8, n_rules=10),
    ]:
        check(lambda case, expressions: run_spark(spark, case, expressions), case, "spark")


@pytest.mark.parametrize("dialect", sorted(set(DIALECTS) - {"standard", "spark", "databricks"}))
def test_every_dialect_parses_and_keeps_its_text(dialect):
    for case in cases.generated(8, seed=3, awkward=False):
        sqlglot.parse_one(f"SELECT {export(case.model, 'sql', dialect=dialect)}", dialect)
    sql = export(cases.for_each_value(cases.AWKWARD_TEXT).model, "sql", dialect=dialect)
    texts = {token.text for token in sqlglot.tokenize(sql, dialect) if "STRING" in token.token_type.name}
    assert texts - {"", "unknown", "listed"} == set(cases.AWKWARD_TEXT)


def test_sql_server_gets_no_backslash_before_a_line_break():
    sql = export(parse_model(r'if x = "a\\\nb" then 1 default 0'), "sql", dialect="tsql")
    assert "(N'a\\' + N'\nb')" in sql


@pytest.mark.parametrize(
    ("rules", "dialect", "cause"),
    [
        (r'if x = "a\u0000" then 1', "sqlite", "cannot store"),
        ("if age > 1 and Age > 1 then 1", "duckdb", "same column"),
        (f"if {'é' * 32} > 1 then 1", "postgres", "63 bytes"),
        ("if `${x}` > 1 then 1", "spark", "for a variable"),
        *(
            ('if x = "a" then 1 if x = "a " then 2', name, "same value of 'x'")
            for name in ("mysql", "redshift", "tsql")
        ),
        ("if x > 1 then 1", "postgers", "Did you mean 'postgres'"),
    ],
)
def test_refusals_name_the_cause(rules, dialect, cause):
    with pytest.raises(TreeRulesError, match=cause):
        export(parse_model(f"{rules} default 0"), "sql", dialect=dialect)
