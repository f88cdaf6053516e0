"""How much there is to read in a ruleset."""

from treerules.model.expressions import Computed, Score, names_used
from treerules.model.phrases import plural
from treerules.model.rules import RuleModel


def conditions_in_words(model: RuleModel) -> str:
    """With the listed values, since one condition can list hundreds."""
    listed = f", {plural(model.n_values, 'listed value')}" if model.n_values else ""
    return plural(model.n_conditions, "condition") + listed


def size_in_words(model: RuleModel) -> str:
    lines = sum(len(score.adds) for score in model.used_scores)
    rules = [plural(len(model.rules), "rule")] if model.rules or not lines else []
    return ", ".join([*rules, *[plural(lines, "add line")] * bool(lines), conditions_in_words(model)])


def learned_score(model: RuleModel) -> Score | None:
    """The score that the additive learner would write: that of the `probability` line, or the default's only one."""
    outcome = model.default.outcome
    computed = set(names_used(outcome)) if isinstance(outcome, Computed) else set()
    names = {model.calibration.score} if model.calibration else computed
    scores = [score for score in model.lets if isinstance(score, Score) and score.name in names]
    return scores[0] if len(scores) == 1 else None


def count_rules(model: RuleModel) -> int:
    """As `max_rules` counts them, but with the pinned ones: in a learned score, each `add` line is a rule."""
    score = learned_score(model)
    return len(model.rules) if score is None else len(score.adds) + sum(rule.pinned for rule in model.rules)
