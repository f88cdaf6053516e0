"""Limits such as `rate > 12.5` on an input in which 12.5% is 0.125."""

from collections.abc import Iterator

from treerules.analysis.check.findings import Finding
from treerules.language.literals import format_name, format_value
from treerules.model.conditions import iter_tests
from treerules.model.magnitudes import limit_of
from treerules.model.rules import RuleModel

_LARGEST_RATIO = 2  # 150% is a usual limit for a loan-to-value ratio, and 250% for few things


def percent_limits(model: RuleModel) -> Iterator[Finding]:
    """A rule that decided rows when it was last measured has shown that its limits are meant."""
    unproven = (rule for rule in model.rules if model.stale or not (rule.counts and rule.counts.total))
    conditions = [(rule.name, rule.condition) for rule in unproven]
    if model.stale or model.seen is None:
        conditions += [("", add.condition) for score in model.used_scores for add in score.adds if add.condition]
    for name, condition in conditions:
        for test in iter_tests(condition):
            item, limit = model.schema.by_name.get(test.name), limit_of(test)
            if (
                item
                and limit
                and abs(limit) > _LARGEST_RATIO
                and item.valid is None
                and "percent" in item.written_parts
            ):
                meant = format_value(float(f"{limit / 100:.12g}"))
                message = (
                    f"In {format_name(item.name)}, 12% is 0.12, so {format_value(limit)} is {limit * 100:,g}%. "
                    f"For {format_value(limit)}%, write {meant}. If it is right, give the input a valid range."
                )
                yield Finding("percent-limit", "warning", message, name or None, test.span)
