"""Rising limits on the size of a model."""

Limit = int | None  # None is no limit


def rising_limits(largest: int, growth: float) -> list[int]:
    """From 0 to `largest`: every small limit, then ever wider steps, so that the work grows with the logarithm."""
    limits = [0]
    while limits[-1] < largest:
        limits.append(min(max(limits[-1] + 1, int(limits[-1] * growth)), largest))
    return limits
