"""What the executable targets share: their header, their answers, and how they refuse."""

import re
from collections.abc import Iterator

from treerules.model.conditions import InSet, IsMissing, Test, iter_tests, literals
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel
from treerules.model.schema import InputType, Outcome


class ExportError(TreeRulesError):
    """A target cannot express the ruleset exactly."""

    def __init__(self, target: str, cause: str) -> None:
        super().__init__(f"Cannot export to {target}: {cause}")
        self._arguments = (target, cause)

    def __reduce__(self) -> tuple[type["ExportError"], tuple[str, str]]:
        return type(self), self._arguments


def header(model: RuleModel, *notes: str, times_as_text: bool = False) -> list[str]:
    """Lines that say what an export expects. They hold no text from the ruleset, so they fit any comment."""
    lines = [
        f"Exported by treerules from the ruleset with fingerprint {model.fingerprint}.",
        "Takes values of the declared types, with categories and missing markers spelt as declared.",
        "Null, NaN, empty text and the markers are missing values.",
    ]
    if any(item.required for item in model.used_inputs):
        lines.append("Gives null where a required input is missing.")
    if times_as_text and any(item.type in (InputType.DATE, InputType.DATETIME) for item in model.used_inputs):
        lines.append("Dates are text such as 2024-01-31, and datetimes such as 2024-01-31T09:30:00.25, with seconds.")
        lines.append("A datetime with a time zone must be in UTC, and end in Z or +00:00.")
    return [*lines, *notes]


def answers(model: RuleModel, gives: str) -> list[Outcome]:
    """What to answer for each decider."""
    if gives not in ("outcome", "rule"):
        raise TreeRulesError(f"An export gives 'outcome' or 'rule', not {gives!r}.")
    return [rule.outcome if gives == "outcome" else rule.name for rule in model.deciders]


def notices_blanks(test: Test) -> bool:
    """Whether a lowered test would take NaN or blank text for a value, unless it is made null first."""
    return isinstance(test, IsMissing) or (isinstance(test, InSet) and test.negated)


def refuse_characters(model: RuleModel, given: list[Outcome], forbidden: re.Pattern[str], target: str) -> None:
    """Refuses if a name or value that the target must keep exactly holds a character that it cannot."""
    for text in (*given, *_names_and_values(model)):
        if isinstance(text, str) and (found := forbidden.search(text)):
            raise ExportError(target, f"{text!r} holds the character {found.group()!r}, which it cannot store.")


def _names_and_values(model: RuleModel) -> Iterator[object]:
    for item in model.used_inputs:
        yield from (item.name, *item.categories, *item.missing_markers)
    for rule in model.rules:
        for test in iter_tests(rule.condition):
            yield from literals(test)


def unique_name(wanted: str, taken: set[str]) -> str:
    """`wanted`, or a variant of it that is not yet taken; the result is added to `taken`."""
    name = wanted
    while name in taken:
        name = f"{name}_{len(taken)}"
    taken.add(name)
    return name


def identifier(name: str) -> str:
    """A plain ASCII identifier that resembles `name`."""
    word = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:40]
    return word if word[:1].isalpha() else f"x{word}"
