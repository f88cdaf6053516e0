"""Tells whether a changed rule file that parses may still be only the start of the file being written.

The default is required and follows every rule, so such a file has all its rules. What it can have lost is the end
of the default (`default 10` becomes `default 1`, `default a + b` becomes `default a`), the examples that would have
failed, and the `held out`, `seen` and `measured` lines.
"""

import re
from typing import NamedTuple

from treerules.language.formatter import format_given
from treerules.language.parse import is_json
from treerules.model.expressions import Computed
from treerules.model.rules import RuleModel

END_MARK = "# end"


class Version(NamedTuple):
    text: str
    model: RuleModel


def why_cut_short(new: Version, old: Version) -> str | None:
    """The sign that `new` is incomplete, judged by how `old`, the version in service, ends. None if there is none."""
    if is_json(new.text) or _last_line(new) == END_MARK:
        return None
    if _last_line(old) == END_MARK:
        return f"it no longer ends with {END_MARK!r}"
    if not _ends_line(new) and (_ends_line(old) or re.search(r"[\d.]\Z", new.text) or _ends_in_sum(new)):
        return "its last line has no line break"
    if _ends_with_stamp(new) and (_ends_with_stamp(old) or old.model.measured is None):
        return None  # the formatter writes this line last
    if _lacks_stamp(new) and not _lacks_stamp(old):
        return "it has counts but no 'measured' line"
    if len(new.model.examples) < len(old.model.examples):
        return f"it has only {len(new.model.examples)} of {len(old.model.examples)} examples"
    if old.model.default.reason is not None and new.model.default.reason is None and not new.model.examples:
        return "it ends with a default that has lost its reason"
    if old.model.output_names and not new.model.output_names and not new.model.rules:
        return "it ends with a default that has lost its outputs"
    if _spans_lines(old) and not new.model.examples and _continues(old, new):
        return "it ends with a default that has lost the rest of its calculation"
    return None


def _last_line(version: Version) -> str:
    return version.text.rstrip().rpartition("\n")[2].strip().lower()


def _ends_line(version: Version) -> bool:
    return version.text.rstrip(" \t").endswith(("\n", "\r"))


def _ends_in_sum(version: Version) -> bool:
    """Whether the file ends in the default's calculation, which may go on."""
    outcome = version.model.default.outcome
    return (
        isinstance(outcome, Computed) and not version.model.examples and bool(re.search(r"[\w)`]\s*\Z", version.text))
    )


def _spans_lines(version: Version) -> bool:
    outcome = version.model.default.outcome
    return isinstance(outcome, Computed) and outcome.span is not None and outcome.span.end_line > outcome.span.line


def _continues(old: Version, new: Version) -> bool:
    return format_given(old.model.default.outcome).startswith(format_given(new.model.default.outcome) + " ")


def _ends_with_stamp(version: Version) -> bool:
    return version.model.measured is not None and _last_line(version).startswith("measured")


def _lacks_stamp(version: Version) -> bool:
    model = version.model
    return model.measured is None and any((model.held_out, model.seen, *(rule.counts for rule in model.deciders)))
