"""A list of records gets the answers that `decide` gives each, whatever the order of their fields."""

import sqlite3
from collections import namedtuple
from contextlib import closing
from dataclasses import make_dataclass
from types import SimpleNamespace

import pandas as pd
import pydantic
import pytest

from treerules import TreeRulesError, parse

RULES = parse('input a: number input b: number if a > 1 then "a" if b > 1 then "b" default "neither"')


def database_row(b, a):
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        return database.execute("SELECT ? AS b, ? AS a", (b, a)).fetchone()


@pytest.mark.parametrize(
    "record",
    [
        namedtuple("Row", "b a"),
        make_dataclass("Row", ["b", "a"], slots=True),
        pydantic.create_model("Row", b=(int, ...), a=(int, ...)),
        SimpleNamespace,
        database_row,
        lambda **fields: pd.Series(fields),
    ],
)
def test_fields_are_matched_by_name(record):
    records = [record(b=5, a=0), record(b=0, a=5)]
    assert RULES.predict(records).tolist() == [RULES.decide(each).outcome for each in records] == ["b", "a"]


def test_rows_without_names_are_matched_by_position():
    assert RULES.predict([(5, 0)]).tolist() == RULES.predict([pd.Series([5, 0])]).tolist() == ["a"]
    with pytest.raises(TreeRulesError, match="in one form"):
        RULES.predict([{"a": 5, "b": 0}, (5, 0)])
