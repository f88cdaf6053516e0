import math
import random
import sqlite3
from datetime import UTC, datetime
from functools import partial

import pytest
import sqlglot
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from tests.formats import cases, code_cases
from tests.formats.cases import NAN, grid
from tests.formats.databases import run_spark, run_sqlite
from tests.generators import FORMAT_1_TYPES
from tests.spark import spark  # noqa: F401
from treerules.formats.code.sql.dialects import DIALECTS
from treerules.formats.targets import export
from treerules.language.parse import parse_model
from treerules.model.errors import TreeRulesError
from treerules.model.schema import InputType


def check(run, case, dialect, **types):
    kinds = ("outcome", "rule")
    expressions = [export(case.model, "sql", dialect=dialect, gives=gives) for gives in kinds]
    for gives, answers in zip(kinds, run(case, expressions, **types), strict=True):
        case.check(answers, gives)


def decisions(run, case, dialect, **types):
    return list(zip(*run(case, [export(case.model, "sql", dialect=dialect, gives="all")], **types), strict=True))


def is_small(case):
    """Some random policies take megabytes when written out, and databases take minutes to plan those."""
    try:
        return len(export(case.model, "sql", dialect="duckdb", gives="all")) < 100_000
    except TreeRulesError:
        return False


def storable(case, database):
    """Without what MySQL cannot hold: NaN aside, that is infinity, and names that end in a space or hold an emoji."""
    if database != "mysql":
        return case
    if any(item.name.endswith(" ") or max(item.name) > "\uffff" for item in case.model.used_inputs):
        return cases.DEFAULT_ONLY
    return case.keeping(lambda value: not isinstance(value, float) or not math.isinf(value))


DATABASES = ["sqlite", "duckdb", "postgres", "mysql"]
everywhere = pytest.mark.parametrize(
    ("database", "dialect"), [(name, dialect) for name in DATABASES for dialect in (name, "standard")][:-1]
)


@everywhere
def test_written_cases(run, database, dialect):
    for case in [*cases.WRITTEN, cases.INFINITY]:
        if (database, dialect, case) != ("sqlite", "standard", cases.TIMES):
            check(run, storable(case, database), dialect)


def test_sqlite_rejects_a_standard_datetime():
    with pytest.raises(sqlite3.OperationalError, match="syntax error"):
        check(run_sqlite, cases.TIMES, "standard")


@everywhere
def test_generated_rulesets(run, database, dialect):
    types = [kind for kind in FORMAT_1_TYPES if kind != "datetime" or (database, dialect) != ("sqlite", "standard")]
    for case in cases.generated(40, seed=database + dialect, types=types):
        if database in ("postgres", "mysql") and case.model.used_lets:  # they stop with an error at overflow
            case = case.keeping(lambda value: not isinstance(value, float) or not 1e-70 > abs(value) > 0)
            case = case.keeping(lambda value: not isinstance(value, float) or not abs(value) > 1e70)
        if (database, dialect) == ("sqlite", "standard"):  # a column that holds its own name looks absent
            case.records = [record for record in case.records if all(name != v for name, v in record.items())]
        if case.records:
            check(run, storable(case, database), dialect)


@everywhere
def test_integer_columns_divide_as_floats(run, database, dialect):
    check(run, cases.ARITHMETIC, dialect, a="INTEGER", b="SMALLINT")


@everywhere
def test_thresholds_are_read_as_float64(run, database, dialect):
    rng = random.Random(1)
    thresholds = [rng.random() * 10.0 ** rng.choice([-305, -20, -3, 0, 5, 18, 300]) for _ in range(150)]
    thresholds += [0.1, 0.3, 2.0**53, 1e23, 1.7976931348623155e308, 0.002877, 0.005754, 0.011227]
    rules = "".join(f"if x = {threshold!r} then {number}\n" for number, threshold in enumerate(thresholds))
    near = [math.nextafter(threshold, side) for threshold in thresholds for side in (0, threshold, math.inf)]
    check(run, grid(rules + "default -1", x=near), dialect)


@everywhere
@pytest.mark.parametrize("column", ["FLOAT4", "DECIMAL(9, 3)"])
def test_narrow_numbers_are_the_decimals_that_they_print_as(run, database, dialect, column):
    rules = "let y = x * 3 if x in {0.1, 7} then 1 if y = 2.1 then 2 if x > 0.4 then 3 if x >= 0.25 then 4 default 0"
    check(run, grid(rules, x=[0.1, 0.4, 0.7, 0.5, 0.25, 0.0]), dialect, x=column)


@everywhere
@pytest.mark.parametrize("rules", ["if x = 9007199254740992", "if x = y", "let gap = x - y if gap = 0"])
def test_an_integer_that_float64_would_round_gives_no_answer(run, database, dialect, rules):
    model = parse_model(f"input x: number input y: number {rules} then 1 default 0")
    sql = [export(model, "sql", dialect=dialect)]
    large = [{"x": 2**53 + 1, "y": 2**53}, {"x": 5, "y": 6}]
    assert run(cases.Case(model, large), sql, x="BIGINT", y="BIGINT") == [[None, 0]]
    assert run(cases.Case(model, [{"x": 2.0**53, "y": 2.0**53}]), sql) == [[1]]


@everywhere
def test_format_2(run, database, dialect):
    plain = (database, dialect) == ("sqlite", "standard")  # it has no LEAST, no date functions and no times
    switches = {"features": ("names", "text", "scores", "outputs", "computed")} if plain else {}
    switches["types"] = [kind for kind in InputType if not plain or kind not in ("datetime", "time")]
    for case in [*code_cases.WRITTEN, *code_cases.policies(12, n_rules=2, seed=database + dialect, **switches)]:
        # The standard dialect leaves the letter case of two columns to the database, and here that knows only ASCII.
        if dialect == "standard" and database != "duckdb" and case is code_cases.COUNTRIES:
            continue
        if (
            is_small(case)
            and (case := storable(case, database)).records
            and not (plain and (case is code_cases.IN_UTC or case is code_cases.INVOICES))
        ):
            try:
                code_cases.check_decisions(case, decisions(run, case, dialect))
            except (TreeRulesError, sqlite3.OperationalError) as error:  # before 3.46, its parser has a small stack
                if "parser stack overflow" not in str(error) or any(case is own for own in code_cases.WRITTEN):
                    raise


@pytest.mark.parametrize("database", DATABASES)
def test_invoices_are_settled_to_the_cent(run, database):
    case = code_cases.INVOICES
    for record, (_, rule, _) in zip(case.records, decisions(run, case, database), strict=True):
        owed = round(100 * (record["total"] - record["first"] - record["second"]))
        assert rule == {0: "settled", 1: "short", -1: "default"}[owed]
    assert decisions(run, code_cases.ROUNDING, database)[:3] == [
        (1.01, "default", 0, 1.205),
        (-2.68, "default", 0, -2.475),
        (0.1, "default", 0, 0.3),
    ]


@everywhere
def test_columns_of_text_give_the_answer_of_the_library_or_none(run, database, dialect):
    for case in [*code_cases.AS_TEXT, code_cases.SPACES]:
        if dialect != "standard" and database != "postgres":
            code_cases.check_decisions(case, decisions(run, case, dialect, x="TEXT"))
            continue
        answered = 0
        for record in case.records:  # one at a time, since these may stop with an error
            try:
                [found] = decisions(run, cases.Case(case.model, [record]), dialect, x="TEXT")
            except Exception as error:
                if not type(error).__module__.lstrip("_").startswith(("sqlite3", "duckdb", "psycopg")):
                    raise
                continue
            answered += found[0] is not None
            if found[0] is not None:
                assert list(found) == code_cases.decision(case.model, record), record
        assert answered or dialect == "standard"


@pytest.mark.parametrize("zone", ["+00:00", "-08:00"])
@pytest.mark.parametrize("mode", ["DEFAULT", "'NO_BACKSLASH_ESCAPES,ANSI'"])
def test_mysql_answers_alike_in_every_session(run_mysql, zone, mode):
    run_mysql.execute(f"SET time_zone = '{zone}', sql_mode = {mode}")
    try:
        for case in (cases.for_each_value(cases.AWKWARD_TEXT), cases.TIMES, code_cases.TEXTS):
            check(run_mysql, case, "mysql")
        case = code_cases.IN_UTC
        run_mysql.execute("SET time_zone = '+00:00'")
        run_mysql(case, ["1"], t="TIMESTAMP(6)")
        run_mysql.execute(f"SET time_zone = '{zone}'")
        run_mysql.execute(f"SELECT {export(case.model, 'sql', dialect='mysql')} FROM records ORDER BY row_position")
        assert run_mysql.execute.__self__.fetchall() == ((3,), (23,), (23,))
    finally:
        run_mysql.execute("SET time_zone = '+05:45', sql_mode = DEFAULT")


@pytest.mark.parametrize("rules", ["if absent < 5", 'if absent != "x"', "if absent is not missing", "if absent = true"])
def test_the_standard_dialect_gives_sqlite_no_answer_for_an_absent_column(rules):
    sql = export(parse_model(f"{rules} then 1 default 0"), "sql")
    assert sqlite3.connect(":memory:").execute(f"SELECT {sql}").fetchall() == [(None,)]


def test_struct_columns():
    duckdb = pytest.importorskip("duckdb")
    sql = export(parse_model("if a.b > 1 then 1 default 0"), "sql", dialect="duckdb", dotted="path")
    assert duckdb.sql(f"SELECT {sql} FROM (VALUES ({{b: 2}}), (NULL)) AS t(a)").fetchall() == [(1,), (0,)]


def test_snowflake_finds_columns_that_were_created_without_quotes():
    sql = export(parse_model("if age > 1 and date > 1 and `a b` > 1 then 1 default 0"), "sql", dialect="snowflake")
    tree = sqlglot.parse_one(f"SELECT {sql}", "snowflake")
    assert {column.name for column in normalize_identifiers(tree, "snowflake").find_all(sqlglot.exp.Column)} == {
        "AGE",
        "DATE",
        "a b",
    }


@pytest.mark.parametrize("database", DATABASES)
def test_an_input_of_unstated_type_may_be_any_column(run, database):
    rules = "if x is missing then 1 default 0"
    check(run, grid(rules, x=[NAN, 1.0, None]), database, x="DOUBLE PRECISION")
    check(run, grid(rules, x=["NaN", "", None]), database)


@pytest.mark.parametrize("database", DATABASES)
def test_long_and_deep_rulesets(run, database):
    many = "".join(f"if x > {2000 - n} and x != {n} then {n}\n" for n in range(2000))
    wide = "if " + " or ".join(f"x = {-n}" for n in range(1, 1200)) + " then -1\n"
    deep = "if " + "x < 0.5 and (x > 0.75 or (" * 12 + "x > 0" + "))" * 12 + " then -2\n"
    case = grid(f"{deep}{wide}{many}default -3", x=[0.25, 0.0, -1199.0, 1.5, 1000.0, 5000.0, None])
    case.check(run(case, [export(case.model, "sql", dialect=database)])[0], "outcome")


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
    run = partial(run_spark, spark)
    variables = cases.for_each_value(["${java:os.name}", "${spark.app.name}", "$"])
    rules = "".join(f"if x < {n} then {n}\n" for n in range(110))
    grouped = grid(f"input x: number required {rules} default -1", x=[0.0, 49.5, 60.0, 108.0, 200.0, NAN])
    for case in [
        *cases.WRITTEN,
        cases.INFINITY,
        variables,
        grouped,
        *cases.generated(2, seed=2, n_inputs=8, n_rules=5),
    ]:
        check(run, case, "spark")
    computed = grid("".join(f"if x < {n} then {n} / (x - 60)\n" for n in range(70)) + "default 0", x=[1.0, 60.0, 80.0])
    for case in [*code_cases.WRITTEN, computed, *code_cases.policies(1, seed=2, n_rules=2)]:
        code_cases.check_decisions(case, decisions(run, case, "spark"))
    for case in code_cases.AS_TEXT:
        code_cases.check_decisions(case, decisions(run, case, "spark", x="TEXT"))
    check(run, grid("if x > 0.4 then 1 default 0", x=[0.4, 0.5]), "spark", x="REAL")


@pytest.mark.parametrize("dialect", sorted(set(DIALECTS) - {"standard", "spark", "databricks", *DATABASES}))
def test_every_dialect_parses_and_keeps_its_text(dialect):
    for case in cases.generated(8, seed=3, awkward=False):
        sqlglot.parse_one(f"SELECT {export(case.model, 'sql', dialect=dialect)}", dialect)
    sql = export(cases.for_each_value(cases.AWKWARD_TEXT).model, "sql", dialect=dialect)
    texts = {token.text for token in sqlglot.tokenize(sql, dialect) if "STRING" in token.token_type.name}
    assert texts >= set(cases.AWKWARD_TEXT[::2])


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
        *(('if x = "a" then 1 if x = "a " then 2', name, "same value of 'x'") for name in ("redshift", "tsql")),
        ("".join(f"if x > {n} then 1 " for n in range(450)), "trino", "operations"),
        ("if x > 1 then 1", "postgers", "Did you mean 'postgres'"),
    ],
)
def test_refusals_name_the_cause(rules, dialect, cause):
    with pytest.raises(TreeRulesError, match=cause):
        export(parse_model(f"{rules} default 0"), "sql", dialect=dialect)
