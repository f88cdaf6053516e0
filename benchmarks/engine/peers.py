"""The benchmark's rules, written for each peer in the fastest form that we found."""

import json
import operator
from functools import reduce

import datalogic_py
import duckdb
import numpy as np
import polars as pl
import zen

from benchmarks.engine.workload import CATEGORIES, DEFAULT, NUMBERS, OUTCOMES, WITH_BLANKS

_COMPARE = {"<=": operator.le, ">": operator.gt}
_ALL_OUTCOMES = [*OUTCOMES, DEFAULT]


def _condition(rule, test, all_of, any_of):
    return all_of([any_of([*map(test, clause)]) if len(clause) > 1 else test(clause[0]) for clause in rule.clauses])


def _with_operators(rule, test):
    return _condition(rule, test, lambda parts: reduce(operator.and_, parts), lambda parts: reduce(operator.or_, parts))


def datalogic(rules):
    def test(one):
        plain = {one.op: [{"var": one.name}, one.value]}
        null_passes = one.op != "in" and one.name in WITH_BLANKS and _COMPARE[one.op](0, one.value)
        return {"and": [plain, {"!==": [{"var": one.name}, None]}]} if null_passes else plain

    branches = []
    for rule in rules:
        branches += [_condition(rule, test, lambda parts: {"and": parts}, lambda parts: {"or": parts}), rule.outcome]
    engine = datalogic_py.Engine()
    compiled, session = engine.compile({"if": [*branches, DEFAULT]}), engine.session()
    return lambda record: session.evaluate(compiled, record)


def zen_engine(rules):
    """A decision table with a column per input. A clause with `or` goes into a column of whole expressions."""

    def test(one):
        text = f"{one.name} {one.op} {json.dumps(one.value)}"
        return f"({one.name} != null and {text})" if one.name in WITH_BLANKS else text

    names = sorted({one.name for rule in rules for clause in rule.clauses for one in clause})
    columns = [{"id": name, "name": name, "field": name} for name in names]
    columns.append({"id": "choices", "name": "choices"})
    rows = []
    for number, (clauses, outcome) in enumerate([*rules, ([], DEFAULT)]):
        row = {column["id"]: "" for column in columns} | {"_id": str(number), "out": json.dumps(outcome)}
        for name, op, value in (clause[0] for clause in clauses if len(clause) == 1):
            row[name] = ", ".join(map(json.dumps, value)) if op == "in" else f"{op} {value}"
        row["choices"] = " and ".join(f"({' or '.join(map(test, clause))})" for clause in clauses if len(clause) > 1)
        rows.append(row)
    table = {"hitPolicy": "first", "inputs": columns, "outputs": [{"id": "out", "name": "out", "field": "out"}]}
    graph = {
        "nodes": [
            {"id": "in", "name": "in", "type": "inputNode"},
            {"id": "table", "name": "table", "type": "decisionTableNode", "content": table | {"rules": rows}},
            {"id": "out", "name": "out", "type": "outputNode"},
        ],
        "edges": [
            {"id": "a", "sourceId": "in", "targetId": "table"},
            {"id": "b", "sourceId": "table", "targetId": "out"},
        ],
    }
    engine = zen.ZenEngine({"loader": {"type": "static", "content": {"rules": graph}}})
    return lambda record: engine.evaluate("rules", record)["result"]["out"]


def polars_frame(frame):
    text = pl.from_pandas(frame.astype(dict.fromkeys(CATEGORIES, object)))
    if frame["c0"].dtype != "category":
        return text.rechunk()
    return text.cast({name: pl.Enum(levels) for name, levels in CATEGORIES.items()}).rechunk()


def polars(rules, frame):
    def test(one):
        return pl.col(one.name).is_in(one.value) if one.op == "in" else _COMPARE[one.op](pl.col(one.name), one.value)

    kind, groups = pl.Enum(_ALL_OUTCOMES), []
    for start in range(0, len(rules), 50):
        chain = pl
        for rule in rules[start : start + 50]:
            chain = chain.when(_with_operators(rule, test)).then(pl.lit(rule.outcome, kind))
        groups.append(chain)
    query = polars_frame(frame).lazy().select(pl.coalesce(*groups, pl.lit(DEFAULT, kind)))
    return lambda: query.collect().to_series()


def duck(rules, frame):
    """The rows are loaded into a table beforehand, which is not timed."""

    def test(one):
        return (
            f"{one.name} IN ({str(one.value)[1:-1]})" if one.op == "in" else f"{one.name} {one.op} {one.value}::DOUBLE"
        )

    connection = duckdb.connect()
    connection.register("frame", frame)
    connection.execute("CREATE TABLE t AS SELECT * FROM frame")
    branches = " ".join(
        f"WHEN {_condition(rule, test, ' AND '.join, lambda parts: '(' + ' OR '.join(parts) + ')')} "
        f"THEN {OUTCOMES.index(rule.outcome)}"
        for rule in rules
    )
    connection.execute(f"PREPARE q AS SELECT CASE {branches} ELSE {len(OUTCOMES)} END AS code FROM t")
    return lambda: np.array(_ALL_OUTCOMES, object).take(connection.execute("EXECUTE q").fetchnumpy()["code"])


def numpy_select(rules, frame):
    def run():
        numbers = {name: frame[name].to_numpy() for name in NUMBERS}
        codes = {name: frame[name].astype("category").array for name in CATEGORIES}

        def test(one):
            if one.op != "in":
                return _COMPARE[one.op](numbers[one.name], one.value)
            column = codes[one.name]
            wanted = [column.categories.get_loc(level) for level in one.value if level in column.categories]
            return reduce(operator.or_, [column.codes == code for code in wanted or [-2]])

        choices = [np.int8(OUTCOMES.index(rule.outcome)) for rule in rules]
        picked = np.select([_with_operators(rule, test) for rule in rules], choices, np.int8(len(OUTCOMES)))
        return np.array(_ALL_OUTCOMES, object).take(picked)

    return run
