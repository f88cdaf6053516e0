"""The export targets. Each is a module of this package with a function `write(model, **options)`."""

from importlib import import_module
from inspect import signature

from treerules.model.errors import TreeRulesError, did_you_mean
from treerules.model.rules import RuleModel

TARGET_BY_SUFFIX = {
    ".sql": "sql",
    ".py": "python",
    ".json": "json",
    ".jsonlogic": "jsonlogic",
    ".dmn": "dmn",
    ".pmml": "pmml",
    ".md": "markdown",
    ".txt": "english",
    ".xlsx": "xlsx",
}
_MODULES = {
    "sql": "code.sql.export",
    "python": "code.python.export",
    "json": "json",
    "jsonlogic": "standards.jsonlogic",
    "dmn": "standards.dmn.export",
    "pmml": "standards.pmml.export",
    "markdown": "readable.markdown",
    "english": "readable.english",
    "xlsx": "readable.xlsx.export",
}
TARGETS = tuple(_MODULES)


def export(model: RuleModel, target: str, **options: object) -> str | bytes:
    """The ruleset in another language: bytes for `xlsx`, otherwise text."""
    name = str(target).lower()
    name = TARGET_BY_SUFFIX.get(f".{name}", name)
    if name not in TARGETS:
        message = f"There is no export to {target!r}; choose from {', '.join(TARGETS)}. {did_you_mean(target, TARGETS)}"
        raise TreeRulesError(message.strip())
    write = import_module(f"treerules.formats.{_MODULES[name]}").write
    accepted = list(signature(write).parameters)[1:]
    for option in options:
        if option not in accepted:
            raise TreeRulesError(
                f"The {name} export has no option {option!r}; it takes {', '.join(accepted) or 'none'}."
            )
    written: str | bytes = write(model, **options)
    return written
