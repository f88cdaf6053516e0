"""What changed between two rulesets, and what difference it makes."""

from typing import Any

from treerules.analysis.arguments import require_table_for
from treerules.analysis.diff.changes import find_changes
from treerules.analysis.diff.equivalence import compare_logic
from treerules.analysis.diff.results import Diff
from treerules.model.costs import Costs
from treerules.model.rules import RuleModel


def diff(
    old: RuleModel,
    new: RuleModel,
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    count: Any = None,
    costs: Costs | None = None,
) -> Diff:
    """Compare the texts and the logic; with a table `X`, the decisions; with labels `y`, accuracy and cost."""
    require_table_for("diff", X, y, costs)
    changes, data = tuple(find_changes(old, new)), None
    if X is not None:
        from treerules.analysis.diff.attribution import with_rows
        from treerules.analysis.diff.changed_rows import cases_of, compare_on_data, decide_both
        from treerules.analysis.judging import Terms

        before, after = decide_both(old, new, X, y)
        # Both are judged on the same terms, or the figures could not be compared.
        terms = Terms.of(new if new.purpose else old, sample_weight, count, costs)
        cases = cases_of(X, terms, optional=y is None and count is None)
        data = compare_on_data(before, after, X, y, terms, cases)
        changes = with_rows(changes, before, after, data.positions, cases)
    return Diff(changes, *compare_logic(old, new), data)
