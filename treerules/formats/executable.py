"""What the executable targets share: their header, their answers, and how they refuse."""

import re
from collections.abc import Iterable, Iterator

from treerules.model.conditions import TextMatch, literals
from treerules.model.errors import TreeRulesError
from treerules.model.expressions import Given
from treerules.model.rules import RuleModel
from treerules.model.schema import InputType

SIGNATURE = "Exported by treerules"


class ExportError(TreeRulesError):
    """A target cannot express the ruleset exactly."""

    def __init__(self, target: str, cause: str) -> None:
        super().__init__(f"Cannot export to {target}: {cause}")
        self._arguments = (target, cause)

    def __reduce__(self) -> tuple[type["ExportError"], tuple[str, str]]:
        return type(self), self._arguments


def header(model: RuleModel, *notes: str, times_as_text: bool = False, strict: bool = True) -> list[str]:
    """Lines that say what an export expects. They hold no text from the ruleset, so they fit any comment.

    A `strict` export does not read other spellings of a value, as treerules does.
    """
    lines = [f"{SIGNATURE} from the ruleset with fingerprint {model.fingerprint}."]
    if strict:
        lines.append("Takes values of the declared types, with categories and missing markers spelt as declared.")
    lines.append("Null, NaN, empty text and the markers are missing values.")
    if any(item.required for item in model.used_inputs):
        lines.append("Gives null where a required input is missing.")
    if any(item.valid for item in model.used_inputs):
        lines.append("Gives null where a value is outside its input's valid range.")
    if times_as_text and any(item.type in (InputType.DATE, InputType.DATETIME) for item in model.used_inputs):
        lines.append("Dates are text such as 2024-01-31, and datetimes such as 2024-01-31T09:30:00.25, with seconds.")
        lines.append("A datetime with a time zone must be in UTC, and end in Z or +00:00.")
    return [*lines, *notes]


def answers(model: RuleModel, gives: str) -> list[Given]:
    """What to answer for each decider: its outcome, its name, or one of its outputs."""
    if gives in ("outcome", "rule"):
        return [rule.outcome if gives == "outcome" else rule.name for rule in model.deciders]
    if gives not in model.output_names:
        choices = " or ".join(map(repr, ("outcome", "rule", *model.output_names)))
        raise TreeRulesError(f"An export gives {choices}, not {gives!r}.")
    return [dict(rule.outputs)[gives] for rule in model.deciders]


def refuse_characters(model: RuleModel, given: Iterable[Given], forbidden: re.Pattern[str], target: str) -> None:
    """Refuses if a name or value that the target must keep exactly holds a character that it cannot."""
    for text in (*given, *_names_and_values(model)):
        if isinstance(text, str) and (found := forbidden.search(text)):
            raise ExportError(target, f"{text!r} holds the character {found.group()!r}, which it cannot store.")


def _names_and_values(model: RuleModel) -> Iterator[object]:
    for item in model.used_inputs:
        yield from (item.name, *item.categories, *item.missing_markers)
    for test in model.used_tests:
        yield from (test.value,) if isinstance(test, TextMatch) else literals(test)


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
