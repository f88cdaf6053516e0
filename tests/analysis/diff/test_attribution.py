"""How many decisions each edit changes."""

import itertools

import pandas as pd
import pytest

from treerules import parse

RULES = """\
input a: number
input b: number
input kind: category
let limit = 7
let odd = {"x"}
let sum = a + b
let twice = sum * 2
score s starts at 0
add 3 to s if a > 4
add 2 to s if b > 5 because "b"
rule one: if a > limit and kind in odd then "p" with {cap: 1}
rule two: if twice > 30 then "q" with {cap: 1}
rule three: if s >= 5 and not (b > 8) then "r" with {cap: 1}
rule four: if a < 2 then "p" with {cap: b * 2}
default "z" with {cap: 1}
"""
ONE, TWO = (line + "\n" for line in RULES.splitlines()[10:12])
EDITS = [
    ("limit = 7", "limit = 5"),
    ('{"x"}', '{"x", "y"}'),
    ("a + b", "a + b + 1"),
    ("starts at 0", "starts at 2"),
    ("add 3", "add 5"),
    ("b > 5", "b > 3"),
    ("twice > 30", "twice > 26"),
    ("add 3 to s if a > 4\n", ""),
    ("a < 2", "a < 3"),
    ("b * 2", "b * 3"),
    ('then "r"', 'then "t"'),
    ('default "z"', 'default "y"'),
    ("rule four", 'rule new: if b = 0 then "n" with {cap: 1}\nrule four'),
    ("b: number", "b: number missing {7}"),
    (ONE + TWO, TWO + ONE),
    (TWO, ""),
]
ROWS = pd.DataFrame(itertools.product([*range(10), None], range(10), "xyz"), columns=["a", "b", "kind"])


def counts(*edits):
    text = RULES
    for old, new in edits:
        text = text.replace(old, new)
    result = parse(RULES).diff(parse(text), ROWS)
    return [change.rows for change in result.changes], result


@pytest.mark.parametrize("edit", EDITS)
def test_a_single_edit_accounts_for_every_changed_row(edit):
    rows, result = counts(edit)
    assert rows == [result.data.changed] != [0]
    assert f": changes {rows[0]} decision" in str(result)
    assert result.to_dict()["changes"][0]["rows"] == rows[0]


def test_no_changed_row_is_left_without_an_edit():
    for pair in itertools.combinations(EDITS, 2):
        rows, result = counts(*pair)
        assert max(rows) <= result.data.changed <= sum(rows), pair


def test_edits_on_separate_rows_count_what_each_changes_alone():
    edits = [("limit = 7", "limit = 6"), ("a < 2", "a < 3"), ("rule three", "rule third")]
    assert sorted(counts(*edits)[0]) == sorted(counts(edit)[1].data.changed for edit in edits) == [0, 10, 30]


def test_a_line_that_pushes_the_other_way_has_no_part():
    rows, result = counts(("add 3", "add 2"), ("add 2 to s if b", "add 2.5 to s if b"))
    assert rows == [result.data.changed, 0] != [0, 0]


def test_an_edit_that_moves_a_number_or_a_cut_to_no_effect_has_no_part():
    rows, result = counts(("add 3", "add 1"), ("s >= 5", "s >= 4"))
    assert rows == [result.data.changed, 0] != [0, 0]
    old = 'let d = a + 1 score s starts at 0 add 5 to s if d < 90 if s > 4 then "p" default "z"'
    result = parse(old).diff(parse(old.replace("+ 1", "+ 2").replace("add 5", "add 3")), ROWS)
    assert [change.rows for change in result.changes] == [0, 300]


def test_there_is_no_count_without_rows_or_for_what_decides_nothing():
    assert parse(RULES).diff(parse(RULES.replace(*EDITS[0]))).changes[0].rows is None
    assert counts(("let limit", "let unused = a * 2\nlet limit"))[0] == [None]


def test_counted_rows_give_the_figures_of_their_cases():
    old, new = parse(RULES), parse(RULES.replace(*EDITS[0]).replace(*EDITS[6]))
    rows = ROWS.assign(n=ROWS.index % 4, y=["p", "q", "z"] * 110)
    cases = rows.loc[rows.index.repeat(rows["n"])].reset_index(drop=True)
    counted, plain = old.diff(new, rows, rows["y"], count="n"), old.diff(new, cases, cases["y"])
    assert str(counted) == str(plain)
    assert "has a part in" in str(counted)
    assert rows["n"][counted.data.positions].min() == 1


def test_rows_without_labels_need_no_recorded_count_column():
    old, new = (parse(f'purpose counted by n if a > {cut} then "p" default "z"') for cut in (7, 8))
    assert old.diff(new, ROWS).data.changed == 30
    assert old.diff(new, ROWS.assign(n=2)).data.changed == 60


def test_a_rule_that_would_have_caught_the_row_has_a_part():
    old = parse('rule one: if a > 7 then "p" rule two: if a > 8 then "p" rule three: if a > 7 then "z" default "z"')
    result = old.diff(parse('input a: number default "z"'), ROWS)
    assert [change.rows for change in result.changes if change.subject == "rule"] == [60, 30, 0]


def test_every_line_that_moves_a_computed_outcome_has_a_part():
    old = "score s starts at 0 add 3 to s if a > 4 add 20 to s if b > 5 default s"
    result = parse(old).diff(parse(old.replace("add 3", "add 4").replace("add 20", "add 10")), ROWS)
    assert [change.rows for change in result.changes] == [(ROWS["a"] > 4).sum(), (ROWS["b"] > 5).sum()]
