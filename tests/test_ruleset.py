import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import treerules
from treerules import RuleSet, TreeRulesError, load, parse

LOANS = Path(__file__).parents[1] / "examples" / "loans.rules"
TEXT = (
    '# Policy\nrule minor: if age < 18 then "no"\n\nrule young: if age between 10 and 25 then "no"\n\ndefault "yes"\n'
)
X, Y = {"age": [5, 20, 40, 50]}, ["no", "no", "yes", "no"]


def test_the_facade_reaches_each_layer():
    rules = parse(TEXT)
    assert (len(rules.rules), rules.n_conditions, rules.outcomes) == (2, 3, ("no", "yes"))
    assert rules.decide({"age": 12}).rule == rules.explain({"age": 12}).to_dict()["rule"] == "minor"
    assert rules.matches({"age": 12}) == ["minor", "young"]
    assert list(rules.predict(X)) == ["no", "no", "yes", "yes"]
    assert list(rules.apply(X)) == ["minor", "young", "default", "default"]
    assert rules.evaluate(X, Y).accuracy == 0.75
    assert not [finding for finding in rules.check() if finding.severity == "error"]
    assert "young" in str(rules.diff(parse(TEXT.replace("25", "45")), X, Y))
    assert len(rules.to_frame()) == 3


def test_an_edit_makes_counts_stale():
    measured = parse(TEXT).measure(X, Y)
    assert measured.predict_proba(X)[0].tolist() == pytest.approx([2 / 3, 1 / 3])
    assert not parse(measured.to_text().replace("minor", "child")).stale
    edited = parse(measured.to_text().replace("age < 18", "age < 17"))
    assert edited.stale
    assert edited.decide({"age": 5}).confidence is None
    assert repr(edited) == "<RuleSet: 2 rules, 3 conditions, default 'yes', stale counts>"


@pytest.mark.parametrize("name", ["a.rules", "a.json"])
def test_saving_and_loading_changes_nothing(tmp_path, name):
    rules = load(LOANS)
    rules.save(tmp_path / name)
    assert load(tmp_path / name) == rules
    assert (tmp_path / name).read_text().startswith("{" if name.endswith("json") else "#")
    with pytest.raises(TreeRulesError, match="exists"):
        rules.save(tmp_path / name, overwrite=False)


def test_it_pickles_as_its_text():
    rules = parse(TEXT).prepare()
    assert TEXT.encode() in pickle.dumps(rules)
    assert pickle.loads(pickle.dumps(rules)).to_text() == TEXT == f"{rules}\n"
    assert copy.deepcopy(rules) is rules


def test_equality_ignores_comments_but_not_the_type_of_outcomes():
    assert len({parse(TEXT), parse(TEXT.replace("# Policy", ""))}) == 1
    assert parse("default 1") != parse("default 1.0") != parse("default true") != parse("default 1")


def test_threads_share_a_new_ruleset():
    rules = parse(TEXT)
    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(lambda age: rules.decide({"age": age}).outcome, range(200)))
    assert outcomes == ["no"] * 26 + ["yes"] * 174


@pytest.mark.parametrize("misuse", [lambda: RuleSet(TEXT), lambda: parse(LOANS), lambda: parse(TEXT).diff("a.rules")])
def test_misuse_says_what_to_call(misuse):
    with pytest.raises(TreeRulesError, match="load"):
        misuse()


@pytest.mark.parametrize("name", treerules.__all__)
def test_every_public_name_resolves(name):
    assert getattr(treerules, name).__name__ == name


def test_running_rules_imports_no_heavy_library():
    script = f"""
import sys, treerules
from treerules.cli import main
rules = treerules.load({str(LOANS)!r})
record = dict.fromkeys(item.name for item in rules.inputs) | {{"age": 19}}
rules.decide(record), rules.matches(record), rules.explain(record), rules.to_text()
treerules.LiveRules({str(LOANS)!r}).decide(record)
assert main(["fmt", "--check", {str(LOANS)!r}]) < 2 and main(["check", {str(LOANS)!r}]) < 2
print(sorted({{"numpy", "pandas", "numba", "sklearn", "fastapi"}} & set(sys.modules)))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[-1] == "[]"


def test_prune_and_rank_reach_the_learner():
    rules = parse('rule a: if age < 30 and shoe > 0 then "no" rule b: if age > 99 then "no" default "yes"')
    X = {"age": list(range(60)), "shoe": [0 if age == 7 else 1 for age in range(60)]}
    y, costs = ["no"] * 30 + ["yes"] * 30, {("no", "yes"): 2}
    assert rules.prune(X, y, costs=costs).rules[0].condition == rules.rules[0].condition.parts[0]
    assert [rule.name for rule in rules.rank(X, y, costs=costs).rules] == ["a", "b"]


def test_a_subclass_that_overrides_decide_runs_on_every_call():
    class Logged(RuleSet):
        def decide(self, record):
            seen.append(record)
            return super().decide(record)

    seen, rules = [], Logged(treerules.parse('if x < 1 then "low"\ndefault "high"').model)
    assert [rules.decide({"x": x}).outcome for x in (0, 1, 2)] == ["low", "high", "high"]
    assert len(seen) == 3
