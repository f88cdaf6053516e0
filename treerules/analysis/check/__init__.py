"""Finding the mistakes in a ruleset."""

from collections.abc import Iterator
from typing import Any

from treerules.analysis.arguments import require_table_for
from treerules.analysis.check.findings import CheckResult, Finding
from treerules.analysis.check.reachability import logic_findings
from treerules.analysis.check.run_examples import failing_examples
from treerules.language.formatter import format_name
from treerules.model.costs import Costs
from treerules.model.rules import RuleModel


def check(
    model: RuleModel, X: Any = None, y: Any = None, *, overlaps: bool = False, costs: Costs | None = None
) -> CheckResult:
    """Check the logic; with a table `X`, also its use there; with labels `y`, also whether a rule does harm."""
    require_table_for("check", X, y, costs)
    on_data: list[Finding] = []
    if X is not None:
        from treerules.analysis.check.on_data import data_findings

        on_data = list(data_findings(model, X, y, costs))
    logic = list(logic_findings(model, overlaps))
    dead = {finding.rule for finding in logic if finding.kind in ("never-true", "shadowed")}
    on_data = [finding for finding in on_data if finding.rule not in dead]
    return CheckResult.of((*_unused(model), *_stale(model), *logic, *on_data, *failing_examples(model)))


def _unused(model: RuleModel) -> Iterator[Finding]:
    used = {item.name for item in model.used_inputs} | {let.name for let in model.used_lets}
    for item in model.schema.inputs if model.schema.declared else ():
        if item.name not in used:
            unenforced = ", so `required` has no effect" * item.required
            message = f"No rule uses the input {format_name(item.name)}{unenforced}."
            yield Finding("unused-input", "info", message, span=item.span, related=(item.name,))
    for let in model.lets:
        if let.name not in used:
            message = f"No rule uses the derived number {format_name(let.name)}."
            yield Finding("unused-let", "info", message, span=let.span, related=(let.name,))


def _stale(model: RuleModel) -> Iterator[Finding]:
    if model.stale:
        message = (
            "The counts were not measured on these rules as they now stand, so decisions have no confidence. "
            "Measure them again with `treerules eval RULES DATA --update`."
        )
        first = next(rule for rule in model.deciders if rule.counts)
        yield Finding("stale-statistics", "warning", message, span=first.span)
