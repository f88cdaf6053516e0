"""Uses an installed treerules-engine as an application would. Run it with that installation's Python."""

import json
import subprocess
import sys
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

import treerules

MAX_MEGABYTES = 25
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
RULES, DATA = EXAMPLES / "loans.rules", EXAMPLES / "loans.csv"
RECORD = {"age": 19, "income": 30000, "amount": 21000, "debt_ratio": 0.45, "home": "rent", "grade": "B"}
RECORD |= {"late_payments": False}


def run(*arguments):
    return subprocess.run([Path(sys.executable).with_name("treerules"), *arguments], capture_output=True, text=True)


installed = [package for package in distributions() if package.name not in ("pip", "setuptools")]
megabytes = sum(file.locate().stat().st_size for package in installed for file in package.files) / 1e6
print(f"treerules-engine and its dependencies take {megabytes:.1f} MB")
assert megabytes <= MAX_MEGABYTES
assert not find_spec("numpy")

rules = treerules.load(RULES)
decision = rules.decide(RECORD)
assert (decision.outcome, decision.rule) == ("refer", "young"), decision
assert treerules.LiveRules(RULES).decide(RECORD).rule == decision.rule
assert decision.rule in str(rules.explain(RECORD))
assert not rules.check().at_least("error")
assert not rules.diff(treerules.parse('default "good"')).equivalent

exports = ("python", "json", "jsonlogic", "dmn", "pmml", "markdown", "english")
for command in (
    ["--version"],
    ["fmt", "--check", RULES],
    ["check", RULES],
    ["diff", RULES, RULES],
    ["explain", RULES, json.dumps(RECORD)],
    ["export", RULES, "--force", "-o", "rules.xlsx"],
    *(["export", RULES, "--to", target] for target in exports),
):
    ended = run(*command)
    assert ended.returncode == 0, ended

for command in (
    ["learn", DATA, "--target", "status"],
    ["compare", DATA, "--target", "status"],
    ["serve", RULES],
    ["export", RULES, "--to", "sql"],
    ["report", RULES, DATA, "-o", "report.html"],
    *([name, RULES, DATA] for name in ("eval", "predict", "check", "prune", "edit")),
):
    ended = run(*command)
    assert (ended.returncode, ended.stderr.count("\n"), "pip install" in ended.stderr) == (2, 1, True), ended

for call in (
    "treerules.RuleClassifier",
    "treerules.compare",
    "__import__('treerules.learn.trees.measures')",
    "__import__('treerules.web.service')",
    "rules.predict([RECORD])",
    "rules.to_frame()",
    "rules.plot()",
    "rules.export('sql')",
    "rules.diff(rules, [RECORD])",
    *(f"rules.{name}([RECORD], ['bad'])" for name in ("evaluate", "measure", "prune", "rank", "check")),
):
    try:
        eval(call)
    except treerules.TreeRulesError as error:
        message = str(error)
    else:
        message = "no error"
    assert "pip install" in message, (call, message)
