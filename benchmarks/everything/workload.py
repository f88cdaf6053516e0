"""The synthetic rulesets, tables and files of the benchmark of everything. Each is made when it is first needed."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

import treerules
from benchmarks.engine.policies import ORDERS, make_orders, make_terms, sum_text
from benchmarks.engine.workload import make_rows, make_rules, rule_text
from benchmarks.everything.shapes import Shape, make_table
from treerules.formats.targets import TARGET_BY_SUFFIX

_SCRATCH = TemporaryDirectory(prefix="treerules-benchmark-")


class Case(NamedTuple):
    """`prepare` does the untimed work, and returns the call to time."""

    interface: str
    feature: str
    input: str
    prepare: Callable[[], Callable[[], object]]


@dataclass
class Workload:
    """Rules, rows, and labels that the rules give to nine rows in ten."""

    rules_title: str
    rows_title: str
    make_text: Callable[[], str]
    make_rows: Callable[[], pd.DataFrame]

    def __str__(self):
        return f"{self.rules_title}, {self.rows_title}"

    @cached_property
    def text(self):
        return self.make_text()

    @cached_property
    def rules(self):
        return treerules.parse(self.text)

    @cached_property
    def edited_text(self):
        """Without the first rule or `add` line."""
        return re.sub(r"(?m)^(if|add) .*\n", "", self.text, count=1)

    @cached_property
    def X(self):
        return self.make_rows()

    @cached_property
    def y(self):
        labels, rng = self.rules.predict(self.X), np.random.default_rng(0)
        return pd.Series(np.where(rng.random(len(labels)) < 0.1, rng.permutation(labels), labels), name="label")

    @cached_property
    def measured(self):
        return self.rules.measure(self.X, self.y)

    @cached_property
    def records(self):
        return json.loads(self.X[:10_000].to_json(orient="records"))

    @cached_property
    def record(self):
        return json.loads(self.X[:1].to_json(orient="records"))[0]

    def file(self, name):
        """`old.rules`, `new.rules`, `measured.rules`, `record.json`, or such as `rows.csv` and `export.sql`."""
        path = Path(_SCRATCH.name, str(id(self)), name)
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            if name.startswith("rows."):
                _WRITERS[path.suffix](self.X.assign(label=self.y), path)
            elif name == "record.json":
                path.write_text(json.dumps(self.record))
            elif name.startswith("export."):
                content = self.rules.export(TARGET_BY_SUFFIX[path.suffix])
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
            elif name == "measured.rules":
                self.measured.save(path)
            elif name.endswith(".rules"):
                path.write_text(self.text if name == "old.rules" else self.edited_text)
        return path


_WRITERS = {
    ".csv": partial(pd.DataFrame.to_csv, index=False),
    ".parquet": pd.DataFrame.to_parquet,
    ".jsonl": partial(pd.DataFrame.to_json, orient="records", lines=True),
    ".xlsx": partial(pd.DataFrame.to_excel, index=False),
}


def usual(n_rules, n_rows):
    text, rows = lambda: rule_text(make_rules(n_rules)), partial(make_rows, n_rows)
    return Workload(f"{n_rules:,} rules", f"{n_rows:,} rows", text, rows)


def orders(n_rows):
    def rows():
        frame = make_orders(n_rows).unnest("customer").rename({"country": "customer.country"})
        return frame.cast({"opened": str, "ordered_on": str}).to_pandas()

    return Workload("an order policy", f"{n_rows:,} rows", lambda: ORDERS, rows)


def scores(n_rows, linear=False, copies=1):
    """A scorecard with a cut, or a formula for a number. Each of the `copies` of its lines has other bands."""

    def text():
        terms = [term for seed in range(copies) for term in make_terms(make_rows(1000, seed), linear)]
        cut = f'if total >= {210 * copies} then "high"\ndefault "low"'
        return sum_text(terms) if linear else sum_text(terms).replace("default total", cut)

    title = f"a formula of {26 * copies:,} lines" if linear else f"a scorecard of {82 * copies:,} lines"
    return Workload(title, f"{n_rows:,} rows", text, partial(make_rows, n_rows))


def odd(title, shape, rules):
    """`rules` makes the rules' lines. They declare no inputs, as in a file written by hand."""
    return Workload(
        title, f"{shape.rows:,} rows", lambda: "\n".join([*rules(), 'default "none"', ""]), lambda: make_table(shape)[0]
    )


def wide(n_inputs, n_rows):
    def rule():
        return [f'if {" and ".join(f"n{i} < 3.5" for i in range(n_inputs))} then "usual"', 'if n0 > 0 then "high"']

    return odd(f"a rule of {n_inputs:,} inputs", Shape(n_rows, n_inputs * 4 // 3 + 1), rule)


def many_classes(n_classes, n_rows):
    def rules():
        return (f'if n0 < {6 * i / n_classes - 3:.4f} and n1 < 2 then "class{i}"' for i in range(1, n_classes))

    return odd(f"{n_classes:,} outcomes", Shape(n_rows), rules)


def many_categories(n_categories, n_rows, n_rules=500):
    def rules():
        sets = (", ".join(f'"level{j}"' for j in range(i, n_categories, n_rules)) for i in range(n_rules))
        return (f'if c0 in {{{values}}} and n0 > -1 then "class{i % 3}"' for i, values in enumerate(sets))

    return odd(f"{n_categories:,} categories", Shape(n_rows, categories=n_categories, dtype="string"), rules)


def mostly_blank(n_rows):
    def rules():
        return (f'if n{i} > 0 or c{i % 5} = "level{i % 8}" then "class{i % 3}"' for i in range(15))

    return odd("95% blanks", Shape(n_rows, blank=0.95, dtype="object"), rules)


def timestamps(layout, n_rows):
    def rows():
        seconds = np.random.default_rng(0).integers(1.6e9, 1.7e9, n_rows)
        return pd.DataFrame({"at": pd.to_datetime(seconds, unit="s").strftime(layout)})

    text = 'if at < 2022-01-01T12:00:00 then "early"\ndefault "late"\n'
    workload = Workload(f"times as {layout}", f"{n_rows:,} rows", lambda: text, rows)
    workload.y = "early"
    return workload


SMALL = usual(20, 1000)


class Inputs:
    """The large inputs. `scale` multiplies their rows or, of those for features that take no table, their rules."""

    def __init__(self, scale):
        self.scale, self.rows = scale, 100_000 * scale
        self.long_rules, self.policy = usual(2000 * scale, 10_000), orders(self.rows)
        self.odd_rules = [wide(2000 * scale, 1), many_classes(1000 * scale, 1), many_categories(50_000 * scale, 1)]
        self.format_2_rules = [orders(1000), scores(1000, copies=scale), scores(1000, linear=True, copies=scale)]
        self.medium, self.long_table = usual(200, self.rows), usual(20, 10 * self.rows)
        self.scorecard, self.formula = scores(self.rows), scores(self.rows, linear=True)
        self.format_2 = [self.policy, self.scorecard, self.formula]
        self.odd = [
            wide(2000, 1000 * scale),
            many_classes(1000, self.rows // 10),
            many_categories(50_000, self.rows // 5),
            mostly_blank(self.rows),
        ]

    def shapes(self, *shapes):
        return [shape._replace(rows=shape.rows * self.scale) for shape in shapes]
