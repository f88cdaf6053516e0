"""The export targets. Each is a module of this package with a function `write(model, **options)`."""

from collections.abc import Iterable
from importlib import import_module
from inspect import signature

from treerules.model.errors import TreeRulesError, did_you_mean
from treerules.model.rules import RuleModel

# The suffix of each one's files, and its module.
_TARGETS = {
    "sql": (".sql", "code.sql.export"),
    "python": (".py", "code.python.export"),
    "json": (".json", "json"),
    "jsonlogic": (".jsonlogic", "standards.jsonlogic"),
    "dmn": (".dmn", "standards.dmn.export"),
    "pmml": (".pmml", "standards.pmml.export"),
    "markdown": (".md", "readable.markdown"),
    "english": (".txt", "readable.english"),
    "xlsx": (".xlsx", "readable.xlsx.export"),
}
TARGETS = tuple(_TARGETS)
TARGET_BY_SUFFIX = {suffix: name for name, (suffix, _) in _TARGETS.items()}


def export(model: RuleModel, target: str, **options: object) -> str | bytes:
    """The ruleset in another language: bytes for `xlsx`, otherwise text."""
    name = str(target).lower()
    name = TARGET_BY_SUFFIX.get(f".{name}", name)
    if name not in TARGETS:
        message = f"There is no export to {target!r}; choose from {', '.join(TARGETS)}. {did_you_mean(target, TARGETS)}"
        raise TreeRulesError(message.strip())
    write = import_module(f"treerules.formats.{_TARGETS[name][1]}").write
    refuse_unknown_options(f"The {name} export", options, list(signature(write).parameters)[1:])
    written: str | bytes = write(model, **options)
    return written


def refuse_unknown_options(subject: str, given: Iterable[str], accepted: list[str]) -> None:
    for option in given:
        if option not in accepted:
            raise TreeRulesError(f"{subject} has no option {option!r}; it takes {', '.join(accepted) or 'none'}.")
