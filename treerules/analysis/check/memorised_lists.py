"""Lists of categories that fit single rows, such as ticket numbers, and so say nothing about new ones."""

from collections.abc import Callable, Iterator

from treerules.analysis.check.findings import Finding, Severity
from treerules.language.literals import format_name
from treerules.model.conditions import InSet, conjuncts, iter_tests
from treerules.model.phrases import plural
from treerules.model.rules import Rule, RuleModel
from treerules.model.schema import InputType

_FEWEST_VALUES = 8
_FEW_ROWS = 2  # per value


def lists_by_counts(model: RuleModel) -> Iterator[Finding]:
    """Earlier rules may have taken some rows of the values, so this is only a sign."""
    for rule in () if model.stale else model.rules:
        for test in _lists(model, rule):
            rows = rule.counts.total if rule.counts else 0
            if not test.negated and test in conjuncts(rule.condition) and 0 < rows <= _FEW_ROWS * len(test.values):
                yield _finding(rule, test, f"but decided only {plural(rows, 'row')}")
                break


def lists_by_rows(model: RuleModel, rows_by_value: Callable[[InSet], list[int]]) -> Iterator[Finding]:
    for rule in model.rules:
        for test in _lists(model, rule):
            rare = sum(0 < rows <= _FEW_ROWS for rows in rows_by_value(test))
            if 2 * rare >= len(test.values):
                yield _finding(rule, test, f"and {rare:,} of them occur in only one or two rows")


def _lists(model: RuleModel, rule: Rule) -> Iterator[InSet]:
    """Pinned rules and named lists are policy, such as a list of blocked customers."""
    for test in () if rule.pinned else iter_tests(rule.condition):
        if isinstance(test, InSet) and len(test.values) >= _FEWEST_VALUES and not any(test.constants):
            item = model.schema.by_name.get(test.name)
            if item is not None and item.type is InputType.CATEGORY:
                yield test


def _finding(rule: Rule, test: InSet, evidence: str) -> Finding:
    severity: Severity = "warning" if rule.reason is None else "info"
    message = (
        f"Rule {format_name(rule.name)} lists {len(test.values):,} values of {format_name(test.name)}, {evidence}: "
        "the list may only repeat those rows. If it is policy, pin the rule or name the list with `let`."
    )
    return Finding("memorised-list", severity, message, rule.name, test.span or rule.span)
