"""The synthetic rulesets, tables and files of the benchmark of everything. Each is made when it is first needed."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

import treerules
from benchmarks.engine.workload import make_rows, make_rules, rule_text
from benchmarks.everything.shapes import Shape, make_table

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
        """Without the first rule."""
        lines = self.text.splitlines(keepends=True)
        del lines[next(number for number, line in enumerate(lines) if line.startswith("if "))]
        return "".join(lines)

    @cached_property
    def X(self):
        return self.make_rows()

    @cached_property
    def y(self):
        labels, rng = self.rules.predict(self.X), np.random.default_rng(0)
        return pd.Series(np.where(rng.random(len(labels)) < 0.1, rng.permutation(labels), labels), name="label")

    @cached_property
    def records(self):
        return json.loads(self.X[:10_000].to_json(orient="records"))

    @cached_property
    def record(self):
        return json.loads(self.X[:1].to_json(orient="records"))[0]

    def file(self, name):
        """`old.rules`, `new.rules`, `record.json`, or the labelled rows as `rows.csv` and the like."""
        path = Path(_SCRATCH.name, str(id(self)), name)
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            if name.startswith("rows."):
                _WRITERS[path.suffix](self.X.assign(label=self.y), path)
            elif name == "record.json":
                path.write_text(json.dumps(self.record))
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


def odd(title, shape, rules):
    """`rules` makes the rules' lines. They declare no inputs, as in a file written by hand."""
    return Workload(
        title, f"{shape.rows:,} rows", lambda: "\n".join([*rules(), 'default "none"', ""]), lambda: make_table(shape)[0]
    )


def wide(n_inputs=2000):
    def rule():
        return [f'if {" and ".join(f"n{i} < 3.5" for i in range(n_inputs))} then "usual"', 'if n0 > 0 then "high"']

    return odd(f"a rule of {n_inputs:,} inputs", Shape(1000, n_inputs * 4 // 3 + 1), rule)


def many_classes(n_classes=1000):
    def rules():
        return (f'if n0 < {6 * i / n_classes - 3:.4f} and n1 < 2 then "class{i}"' for i in range(1, n_classes))

    return odd(f"{n_classes:,} outcomes", Shape(100_000), rules)


def many_categories(n_categories=50_000, n_rules=500):
    def rules():
        sets = (", ".join(f'"level{j}"' for j in range(i, n_categories, n_rules)) for i in range(n_rules))
        return (f'if c0 in {{{values}}} and n0 > -1 then "class{i % 3}"' for i, values in enumerate(sets))

    return odd(f"{n_categories:,} categories", Shape(100_000, categories=n_categories, dtype="string"), rules)


def mostly_blank():
    def rules():
        return (f'if n{i} > 0 or c{i % 5} = "level{i % 8}" then "class{i % 3}"' for i in range(15))

    return odd("95% blanks", Shape(100_000, blank=0.95, dtype="object"), rules)


def timestamps(layout):
    def rows():
        seconds = np.random.default_rng(0).integers(1.6e9, 1.7e9, 100_000)
        return pd.DataFrame({"at": pd.to_datetime(seconds, unit="s").strftime(layout)})

    text = 'if at < 2022-01-01T12:00:00 then "early"\ndefault "late"\n'
    workload = Workload(f"times as {layout}", "100,000 rows", lambda: text, rows)
    workload.y = "early"
    return workload


SMALL, MEDIUM, LONG_TABLE, LONG_RULES = usual(20, 1000), usual(200, 100_000), usual(20, 10**6), usual(20_000, 10_000)
ODD = [wide(), many_classes(), many_categories(), mostly_blank()]

SHAPES = {
    "500 rows": Shape(500),
    "5,000 rows": Shape(),
    "50,000 rows": Shape(50_000),
    "1,000 rows, 1,000 columns": Shape(1000, 1000),
    "5,000 rows, 50 classes": Shape(classes=50),
    "20,000 rows, 2,000 categories as text": Shape(20_000, categories=2000, dtype="object"),
    "20,000 rows, 95% blanks": Shape(20_000, blank=0.95),
}
