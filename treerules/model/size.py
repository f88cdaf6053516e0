"""How much there is to read in a ruleset."""

from treerules.model.phrases import plural
from treerules.model.rules import RuleModel


def conditions_in_words(model: RuleModel) -> str:
    """With the listed values, since one condition can list hundreds."""
    listed = f", {plural(model.n_values, 'listed value')}" if model.n_values else ""
    return plural(model.n_conditions, "condition") + listed


def size_in_words(model: RuleModel) -> str:
    return f"{plural(len(model.rules), 'rule')}, {conditions_in_words(model)}"
