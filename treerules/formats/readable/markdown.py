"""A Markdown page for readers, with GitHub-style tables."""

import re
from collections.abc import Sequence

from treerules.formats.readable import english
from treerules.language.display import printable
from treerules.language.formatter import format_expression
from treerules.language.literals import format_value
from treerules.model.expressions import Let
from treerules.model.rules import Rule, RuleModel

# Markup anywhere in a line, and what GitHub would turn into a link, a mention, an emoji or mathematics.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$@]|:(?=\S)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])", re.IGNORECASE)


def write(model: RuleModel) -> str:
    rules = {
        "Order": [str(number) for number in range(1, len(model.deciders) + 1)],
        "Rule": [rule.name for rule in model.deciders],
        "If": [
            english.describe_condition(rule.condition) if isinstance(rule, Rule) else "no rule above applies"
            for rule in model.deciders
        ],
        f"Then {english.outcome_name(model)} is": [english.describe_given(rule.outcome) for rule in model.deciders],
        **{
            f"And {name} is": [english.describe_given(rule.outputs[at][1]) for rule in model.deciders]
            for at, name in enumerate(model.output_names)
        },
        "Reason": [rule.reason or "" for rule in model.deciders],
        "Right for": [english.describe_accuracy(model, position) for position in range(len(model.deciders))],
    }
    sections = [
        f"# {_escaped(english.title(model))}",
        *map(_escaped, english.about(model)),
        english.HOW_TO_READ,
        _table(rules),
    ]
    if inputs := model.used_inputs:
        columns = {"Input": [item.name for item in inputs], "Is": [english.describe_input(item) for item in inputs]}
        sections += ["## Inputs", _table(columns)]
    if lets := [let for let in model.used_lets if isinstance(let, Let)]:
        columns = {"Name": [let.name for let in lets], "Is": [format_expression(let.expression) for let in lets]}
        sections += ["## Derived numbers", english.ABOUT_LETS, _table(columns)]
    for score in model.used_scores:
        conditions = [english.describe_condition(add.condition) if add.condition else "always" for add in score.adds]
        columns = {
            "If": ["at the start", *conditions],
            "Points": [format_value(score.start), *(format_expression(add.amount) for add in score.adds)],
            "Reason": ["", *(add.reason or "" for add in score.adds)],
        }
        sections += [f"## Score: {_escaped(score.name)}", english.ABOUT_SCORES, _table(columns)]
    return "\n\n".join(sections) + "\n"


def _table(columns: dict[str, list[str]]) -> str:
    """Columns with nothing in them are left out."""
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    rows = [_row(list(filled)), "|" + " --- |" * len(filled), *map(_row, zip(*filled.values(), strict=True))]
    return "\n".join(rows)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))
