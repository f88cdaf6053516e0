"""Runs the SQL export in a Trino server of your own: python -m tests.formats.try_trino http://127.0.0.1:8080"""

import sys

import httpx

from tests.formats import cases, code_cases
from treerules.formats.executable import ExportError
from treerules.formats.targets import export

TYPES = {"text": "VARCHAR", "number": "DOUBLE", "naive": "TIMESTAMP(6)", "aware": "TIMESTAMP(6) WITH TIME ZONE"}


def query(client, sql):
    rows, answer = [], client.post("/v1/statement", content=sql.encode()).json()
    while True:
        if "error" in answer:
            raise RuntimeError(answer["error"]["message"][:300])
        rows += answer.get("data", [])
        if "nextUri" not in answer:
            return rows
        answer = client.get(answer["nextUri"]).json()


def cell(value, kind):
    text = "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"
    return f"CAST({'NaN()' if value != value else text} AS {kind})"


def check(client, case, as_text=False):
    inputs = case.model.used_inputs
    kinds = ["VARCHAR" if as_text else TYPES.get(kind, kind) for kind in map(cases.column_type, inputs)]
    rows = ", ".join(
        f"({n}, {', '.join(cell(record[item.name], kind) for item, kind in zip(inputs, kinds, strict=True))})"
        for n, record in enumerate(case.records)
    )
    names = ", ".join(f'"{item.name}"' for item in inputs)
    sql = export(case.model, "sql", dialect="trino", gives="all")
    # With the filter, Trino compiles the expression. Without it, it would be interpreted while planning.
    source = f"(VALUES {rows}) AS t(row_position, {names}) WHERE RANDOM() < 2 ORDER BY row_position"
    code_cases.check_decisions(case, query(client, f"SELECT {sql} FROM {source}"))


def largest(rule, **values):
    """The longest list of such rules that the export takes."""
    for count in range(400, 0, -5):
        case = cases.grid("".join(rule.format(n=n) for n in range(count)) + " default -1", **values)
        try:
            export(case.model, "sql", dialect="trino")
        except ExportError:
            continue
        return case


def main(address):
    typed = [cases.MISSING, cases.UNUSUAL, cases.ARITHMETIC, cases.TIMES, *code_cases.WRITTEN]
    long = [largest("if x > {n}.1 then {n} ", x=[0.0, 5.0]), largest('if x = "v{n}" then {n} ', x=["v1", "w"])]
    failed = 0
    with httpx.Client(base_url=address, headers={"X-Trino-User": "tests"}, timeout=120, trust_env=False) as client:
        for number, case in enumerate([*long, *typed, *code_cases.AS_TEXT]):
            try:
                check(client, case, as_text=any(case is own for own in code_cases.AS_TEXT))
                print(number, "agrees,", len(case.model.rules), "rules", flush=True)
            except ExportError as error:
                print(number, error, flush=True)
            except (AssertionError, RuntimeError) as error:
                failed += 1
                print(number, "FAILED", str(error)[:300], flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
