"""The pessimistic error rate: the exact upper confidence limit of a binomial proportion.

It is written out, and tested against scipy, because cached kernels cannot call scipy.
"""

import math

from treerules.support.compiled import kernel, subkernel


@kernel
def error_limit(errors: float, total: float, confidence: float) -> float:
    """The rate p at which `errors` or fewer in `total` have probability `confidence`. Counts may be fractional."""
    if total - errors <= 1e-9:
        return 1.0
    if errors <= 1e-9:
        return float(1.0 - confidence ** (1.0 / total))
    # The 1 - confidence quantile of Beta(a, b), by Halley's method inside a shrinking bracket.
    a, b = errors + 1.0, total - errors
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    low, high = 0.0, 1.0
    p = min(rough_error_limit(errors, total, confidence), 1.0 - 1e-9)
    for _ in range(60):
        front = math.exp(a * math.log(p) + b * math.log1p(-p) - log_beta)
        if p < (a + 1.0) / (a + b + 2.0):
            excess = front * _continued_fraction(a, b, p) / a - (1.0 - confidence)
        else:
            excess = confidence - front * _continued_fraction(b, a, 1.0 - p) / b
        low, high = (low, p) if excess > 0 else (p, high)
        step = excess * p * (1.0 - p) / max(front, 1e-300)
        step /= 1.0 - 0.5 * min(1.0, step * ((a - 1.0) / p - (b - 1.0) / (1.0 - p)))
        if not low <= p - step <= high or p - step >= 1.0 or p - step <= 0.0:
            p = (low + high) / 2
            if high - low < 1e-14:
                break
        elif abs(step) < 1e-3 * p * (1.0 - p) / math.sqrt(min(a, b + 1.0)):
            return p - step  # the method is cubic, so the error left is about a billionth
        else:
            p -= step
    return p


@kernel
def rough_error_limit(errors: float, total: float, confidence: float) -> float:
    """Within 4% of `error_limit`, by Paulson's cube-root approximation of the F distribution."""
    a, b = errors + 1.0, max(total - errors, 1e-9)
    t = math.sqrt(-2.0 * math.log(min(confidence, 1.0 - confidence)))
    z = t - (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t))  # the normal quantile
    z = z if confidence < 0.5 else -z
    u, v = 1.0 / (9.0 * a), 1.0 / (9.0 * b)
    below = (1.0 - v) * (1.0 - v) - z * z * v
    if errors > 1e-9 and b > 1.0 and below > 0.1:
        spread = u * (1.0 - v) * (1.0 - v) + v * (1.0 - u) * (1.0 - u) - z * z * u * v
        root = max(((1.0 - u) * (1.0 - v) + z * math.sqrt(spread)) / below, 1e-3)
        return a * root * root * root / (a * root * root * root + b)
    return float((1.0 - confidence ** (1.0 / b)) ** (1.0 / a))  # exact where a or b is 1


@subkernel
def _continued_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22), by the forward recurrence."""
    top_before, top, bottom_before = 0.0, 1.0, 1.0
    for m in range(100_000):
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1.0))
        even = (m + 1.0) * (b - m - 1.0) * x / ((a + 2 * m + 1.0) * (a + 2 * m + 2.0))
        top_middle, bottom_middle = top + odd * top_before, 1.0 + odd * bottom_before
        scale = 1.0 / (bottom_middle + even)
        value = (top_middle + even * top) * scale
        if abs(value - top) < 1e-11 * abs(value):
            return value
        top_before, top, bottom_before = top_middle * scale, value, bottom_middle * scale
    return top
