import pickle

import pytest

from treerules import RuleFileError, load, parse
from treerules.language.limits import MAX_CONDITION_DEPTH, MAX_EXPRESSION_DEPTH, MAX_FILE_BYTES


def chain(length, step):
    return "let v0 = a\n" + "".join(f"let v{index + 1} = {step.format(f'v{index}')}\n" for index in range(length))


TOO_MUCH = {
    "parentheses": "if " + "(" * 100_000 + "a > 1" + ")" * 100_000 + " then 1",
    "nots": "if " + "not " * 100_000 + "a > 1 then 1",
    "one not too many": "if " + "not " * (MAX_CONDITION_DEPTH + 1) + "a > 1 then 1",
    "minus signs": "let x = " + "-" * 100_000 + "a",
    "sum": "let x = a" + " + a" * 5_000,
    "endless sum": "let x = a" + " + a" * 2_000_000,
    "let chain": chain(2_000, "{0}"),
    "doubling lets": chain(40, "{0} + {0}"),
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_input_past_a_limit_is_refused(case):
    with pytest.raises(RuleFileError, match=r"too deeply|too long"):
        parse(TOO_MUCH[case] + "\ndefault 0")


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    path = tmp_path / "large.rules"
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(RuleFileError, match="at most 20 MB"):
        load(path)
    with pytest.raises(RuleFileError, match="at most 20 MB"):
        parse(" " * (MAX_FILE_BYTES + 1))


def test_a_ruleset_at_the_limits_works():
    condition = "x > 100"
    for level in range(MAX_CONDITION_DEPTH):
        condition = f"a > 0 and ({condition})" if level % 2 else f"a < {-level} or ({condition})"
    total = "a + (" * MAX_EXPRESSION_DEPTH + "a" + ")" * MAX_EXPRESSION_DEPTH
    rules = parse(f"let x = {total} if {condition} then 1 default 0")
    assert pickle.loads(pickle.dumps(rules)) == rules
    assert [rules.decide({"a": a}).outcome for a in (1, 0.5)] == [1, 0]
    assert list(rules.predict({"a": [1, 0.5]})) == [1, 0]
    assert rules.explain({"a": 1}).to_dict()["outcome"] == 1
    assert "CASE" in rules.export("sql", dialect="duckdb")


def test_flat_conditions_and_sets_have_no_limit():
    rules = parse(f"if {' or '.join(f'a = {index}' for index in range(2000))} then 1 default 0")
    assert rules.n_conditions == 2000
    assert parse(rules.to_text()) == rules


def test_a_large_named_set_cannot_be_multiplied_without_bound():
    listed = ", ".join(map(str, range(10_000)))
    with pytest.raises(RuleFileError, match="named sets are too large"):
        parse(f"let k = {{{listed}}}\n" + "if a in k then 1\n" * 501 + "default 0")


def test_scores_count_toward_the_size_of_what_uses_them():
    lines = (f"score s{n + 1} starts at 0 add s{n} to s{n + 1} add 1 to s{n + 1} if s{n} > 0" for n in range(40))
    with pytest.raises(RuleFileError, match="too long"):
        parse(" ".join(lines) + " default s40")
