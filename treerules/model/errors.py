"""What treerules raises and warns about."""

from collections.abc import Iterable


class TreeRulesError(ValueError):
    """Any error about rules, data or settings."""


class DataError(TreeRulesError):
    """A record or table that cannot be used; `field` names the input at fault, if one is."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class TreeRulesWarning(UserWarning):
    """Something that the user should know, although the work went on."""


class UnknownValueWarning(TreeRulesWarning):
    """A table holds categories that the ruleset does not list."""


class ZeroDivisorWarning(TreeRulesWarning):
    """Rows of a table divide by zero, so a computed number is missing on them."""


def did_you_mean(word: object, known: Iterable[object]) -> str:
    """A hint that names the closest of `known`, or "" if none is close."""
    from difflib import get_close_matches

    spellings = {str(option).casefold(): option for option in known}
    closest = get_close_matches(str(word).casefold(), spellings, n=1)
    return f"Did you mean {spellings[closest[0]]!r}?" if closest else ""
