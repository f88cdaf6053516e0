"""Finding the mistakes in a ruleset."""

from collections.abc import Iterator
from typing import Any

from treerules.analysis.arguments import require_table_for
from treerules.analysis.check.findings import CheckResult, Finding
from treerules.analysis.check.memorised_lists import lists_by_counts
from treerules.analysis.check.percent_limits import percent_limits
from treerules.analysis.check.reachability import logic_findings
from treerules.analysis.check.run_examples import failing_examples
from treerules.analysis.check.zero_divisors import zero_divisors
from treerules.language.literals import format_name
from treerules.model.costs import Costs
from treerules.model.expressions import Let, Score
from treerules.model.rules import RuleModel


def check(
    model: RuleModel,
    X: Any = None,
    y: Any = None,
    *,
    overlaps: bool = False,
    sample_weight: Any = None,
    count: Any = None,
    costs: Costs | None = None,
) -> CheckResult:
    """Check the logic; with a table `X`, also its use there; with labels `y`, also whether a rule does harm."""
    require_table_for("check", X, y, costs)
    on_data: list[Finding] = []
    if X is not None:
        from treerules.analysis.check.on_data import data_findings

        on_data = list(data_findings(model, X, y, sample_weight, count, costs))
    logic = list(logic_findings(model, overlaps))
    dead = {finding.rule for finding in logic if finding.kind in ("never-true", "shadowed")} - {None}
    on_data = [finding for finding in on_data if finding.rule not in dead]
    memorised = {finding.rule for finding in on_data if finding.kind == "memorised-list"}
    by_counts = (finding for finding in lists_by_counts(model) if finding.rule not in memorised)
    others = (*_unused(model), *_stale(model), *zero_divisors(model), *by_counts, *failing_examples(model))
    return CheckResult.of((*logic, *on_data, *others, *percent_limits(model)))


def _unused(model: RuleModel) -> Iterator[Finding]:
    used = (
        {item.name for item in model.used_inputs} | {let.name for let in model.used_lets} | model.used_constants.keys()
    )
    for item in model.schema.inputs if model.schema.declared else ():
        if item.name not in used:
            option = "`required`" if item.required else "its valid range"
            unenforced = f", so {option} has no effect" * (item.required or item.valid is not None)
            message = f"No rule uses the input {format_name(item.name)}{unenforced}."
            yield Finding("unused-input", "info", message, span=item.span, related=(item.name,))
    for let in (*model.lets, *model.constants):
        if let.name not in used:
            kind = "derived number" if isinstance(let, Let) else "score" if isinstance(let, Score) else "constant"
            message = f"No rule uses the {kind} {format_name(let.name)}."
            yield Finding("unused-let", "info", message, span=let.span, related=(let.name,))


def _stale(model: RuleModel) -> Iterator[Finding]:
    if model.stale:
        message = (
            "The counts were not measured on these rules as they now stand, so decisions have no confidence. "
            "Measure them again with `treerules eval RULES DATA --update`."
        )
        first = next(rule for rule in model.deciders if rule.counts)
        yield Finding("stale-statistics", "warning", message, span=first.span)
