"""Cross-validating one learner at rising limits on its size."""

from collections.abc import Callable, Sequence
from functools import partial

from treerules.learn.learner import Progress
from treerules.selection.cross_validation import HeldOut, Trial, cross_validate
from treerules.selection.splits import Plan, Split

Limit = int | None  # None is no limit


def rising_limits(largest: int, growth: float) -> list[int]:
    """From 0 to `largest`: every small limit, then ever wider steps, so that the work grows with the logarithm."""
    limits = [0]
    while limits[-1] < largest:
        limits.append(min(max(limits[-1] + 1, int(limits[-1] * growth)), largest))
    return limits


def sweep(
    run: Callable[[Limit, Split], Trial], limits: Sequence[Limit], plan: Plan, progress: Progress | None = None
) -> list[HeldOut]:
    """Every limit meets the same splits, so that their figures can be compared."""
    results = []
    for number, limit in enumerate(limits, 1):
        if progress:
            progress(f"Measuring held-out accuracy (ruleset {number} of {len(limits)})")
        results.append(cross_validate(partial(run, limit), plan))
    return results
