"""Whatever a file holds, reading it gives a ruleset or a TreeRulesError.

For a longer search: `python -m tests.formats.test_fuzz SEED SECONDS`.
"""

import io
import json
import random
import re
import sys
import time
import traceback
from functools import cache, reduce
from pathlib import Path
from zipfile import ZipFile

import pytest
from openpyxl import load_workbook

from treerules.formats.code.sql import importer as sql
from treerules.formats.readable.xlsx import importer as xlsx
from treerules.formats.standards.dmn import importer as dmn
from treerules.formats.targets import export
from treerules.language.formatter import format_model
from treerules.language.parse import parse_model
from treerules.model.errors import TreeRulesError

POLICY = """
ruleset "orders" format 2 version "1"
target status: "decline" means "fraud", "approve" means "fine"
input amount: number between 0 and 1000 missing {-1}
input country: category {"DE", "KP"} required
input grade: ordered {"low", "high"} fixed
input email: text
input opened: date
input seen_at: datetime
input clock: time
input known: boolean
let banned = {"KP"}
let days = days_between(opened, seen_at)
score risk starts at -12
add 0.5 * amount to risk if days < 30 because "New"
rule a pinned: if country in banned or email ends with ".org" or not (clock > 18:00)
    then "decline" with {limit: round(amount / 2, 2)} because "No"
if risk >= 17 and grade <= "low" and known = true and opened between 2024-01-01 and 2024-02-01
    then "decline" with {limit: min(amount, 5)}
default "approve" with {limit: 0}
example {country: "KP"} gives "decline" by a
"""
LEARNED = """
purpose costs {"bad" as "good": 5}
if x < 2 and y in {"a", "b"} or z is missing then "bad" counts {"bad": 70, "good": 30}
default "good" counts {"bad": 40, "good": 360}
held out "accuracy" 0.8 on 500 rows by "folds"
seen 500 rows blank {x: 12}
measured "0123456789abcdef"
"""
WRITTEN_SQL = """
SELECT id, CASE WHEN t.age BETWEEN 18 AND 25 AND COALESCE(debt, 0) / NULLIF(CAST(pay AS FLOAT), 0) > 0.4 THEN 'a'
  WHEN LOWER(mail) LIKE '%.org' OR home NOT IN ('x', 'y') OR flag IS TRUE THEN
    CASE grade WHEN 1 THEN 'b' ELSE 'c' END
  WHEN EXTRACT(YEAR FROM d) = 2024 AND d >= DATE '2024-01-31' AND ROUND(ABS(LEAST(pay, 3)), 2) <> -1 THEN 'd'
  ELSE 'e' END AS verdict FROM t
"""
WORDS = """
    .. >= 0 -0 1e999 1e-999 0.1 007 1,000 10% 0x1 NaN null NULL true missing not and or in between if then
    2024-02-30 0001-01-01T00:00:00+23:00 9999-12-31 24:00 18:00 '' "" min round date amount risk
"""
ODD = [*"(){}[],.-+*/=<!?:;#'\"`\\%&|@\n\0\ufeffé²٣😀", *WORDS.split(), '"\\ud800"', ""]
ODD += ["1e-" + "9" * 30, "9" * 400, "9" * 5000, "(" * 300, "not " * 300, "-" * 2000, "1 + " * 600]
ODD_JSON = [None, True, 0, -1, 1.5, 1e308, 10**400, "", "amount", "\ud800", [], [[]], {}, {"name": "x"}, [None]]
TOKEN = re.compile(r"\s+|[\w.]+|.", re.DOTALL)


def mutated(text, rng):
    tokens = TOKEN.findall(text) or [""]
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, other = rng.randrange(len(tokens) + 1), rng.randrange(len(tokens) + 1)
        new = rng.choice([[], [rng.choice(ODD)], tokens[other : other + 1], tokens[other : other + rng.randrange(9)]])
        tokens[at : at + rng.choice([0, 1, 1, 1, 3])] = new
    return "".join(tokens)


@cache
def sample(target, rules=POLICY, **options):
    return export(parse_model(rules), target, **options)


def read_text(rng):
    text = mutated(rng.choice([POLICY, LEARNED]), rng)
    return text, lambda: parse_model(text)


def read_json(rng):
    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from places(node[key])

    tree = json.loads(sample("json", rng.choice([POLICY, LEARNED])))
    (node, key), (source, other) = rng.sample(list(places(tree)), 2)
    if rng.random() < 0.2:
        del node[key]
    else:
        node[key] = rng.choice([rng.choice(ODD_JSON), rng.choice(ODD), json.loads(json.dumps(source[other]))])
    text = mutated(json.dumps(tree), rng) if rng.random() < 0.1 else json.dumps(tree)
    return text, lambda: parse_model(text)


def read_sql(rng):
    dialect = rng.choice(["postgres", "duckdb", "mysql", "sqlite", "tsql", "snowflake", "bigquery", "spark"])
    text = mutated(WRITTEN_SQL if rng.random() < 0.9 else sample("sql", LEARNED, dialect=dialect), rng)
    return (dialect, text), lambda: sql.read(text.encode(), "a.sql", dialect=dialect)


def read_dmn(rng):
    text = sample("dmn", rng.choice([POLICY, LEARNED]))
    found = rng.choice(list(re.finditer(r'(?<=>)[^<\s][^<]*|(?<==")[^"]*|<[^<>]*/>', text)))
    edited = mutated(found[0], rng).replace("<", "&lt;") if rng.random() < 0.9 else ""
    text = text[: found.start()] + edited + text[found.end() :]
    return (found[0], edited), lambda: dmn.read(text.encode(), "a.dmn")


def read_xlsx(rng):
    content, saved = io.BytesIO(sample("xlsx", rng.choice([POLICY, LEARNED]))), io.BytesIO()
    if rng.random() < 0.2:
        with ZipFile(content) as old, ZipFile(saved, "w") as new:
            edits = rng.choice(old.namelist())
            for name in old.namelist():
                new.writestr(name, mutated(old.read(name).decode(), rng) if name == edits else old.read(name))
    else:
        book, edits = load_workbook(content), []
        if rng.random() < 0.4:
            del book["Inputs"]
        for _ in range(rng.randint(1, 3)):
            cell = rng.choice([cell for row in rng.choice(book.worksheets).iter_rows() for cell in row])
            text = mutated(str(cell.value or ""), rng).replace("\0", "_x0000_")
            edits.append((cell, rng.choice([text, text, text, None, 1, 1e308, True])))
            if type(cell).__name__ == "Cell":
                cell.value = edits[-1][1]
        book.save(saved)
    return edits, lambda: xlsx.read(saved.getvalue(), "a.xlsx")


READERS = {read_text: 600, read_json: 600, read_sql: 200, read_dmn: 100, read_xlsx: 30}


def is_read(read):
    try:
        model = read()
    except TreeRulesError:
        return False
    assert parse_model(format_model(model)).fingerprint == model.fingerprint
    return True


@pytest.mark.parametrize("reader", READERS)
def test_a_damaged_file_gives_a_ruleset_or_a_clear_error(reader):
    rng = random.Random(1)
    assert {is_read(reader(rng)[1]) for _ in range(READERS[reader])} == {True, False}


@pytest.mark.parametrize(
    "form",
    ["NULLIF({}, b{})", "({} = (b{} > 1))", "CASE WHEN {} > 1 THEN b{} ELSE 2 END", "DECODE({}, 1, 2, 3, 4, b{})"],
)
def test_sql_that_doubles_at_each_level_is_refused(form, monkeypatch):
    monkeypatch.setattr("treerules.formats.code.sql.importer.statement._MOST_WORK", 5000)
    nested = reduce(form.format, range(18), "a")
    with pytest.raises(TreeRulesError, match="too many cases"):
        sql.read(f"CASE WHEN {nested} IS NULL THEN 1 ELSE 0 END".encode(), "a.sql", dialect="snowflake")


def search(seed, seconds):
    seen, rng = set(), random.Random(seed)
    for reader in READERS:
        end, tried, read = time.process_time() + seconds / len(READERS), 0, 0
        while time.process_time() < end:
            (shown, attempt), start, tried = reader(rng), time.process_time(), tried + 1
            try:
                read += is_read(attempt)
            except Exception as error:
                last = traceback.extract_tb(error.__traceback__)[-1]
                if (key := (Path(last.filename).name, last.lineno)) not in seen:
                    seen.add(key)
                    print(ascii(shown)[:1500], traceback.format_exc(-4)[-1200:], sep="\n")
            if time.process_time() - start > 2:
                print("Slow:", ascii(shown)[:1500])
        print(f"{reader.__name__}: {tried} tried, {read} read", flush=True)


if __name__ == "__main__":
    search(int(sys.argv[1]), float(sys.argv[2]))
