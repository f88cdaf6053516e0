import math
import sys
from decimal import Decimal

import numpy as np
import pytest

from treerules.learn.core.thresholds import roundest_time, shortest_decimal


@pytest.mark.parametrize(
    ("below", "above", "expected"),
    [
        (79_999, 80_250, 80_000),
        (95, 100, 97),
        (60, 120, 90),
        (3, 4, 3),
        (0, 1, 0),
        (-1, 0, -1),
        (-1, 5, 2),
        (0.1, 0.2, 0.1),
        (0.123, 0.456, 0.3),
        (-0.456, -0.123, -0.3),
        (5, 1000, 500),
        (1e-300, 4e-300, 2e-300),
        (0.1, math.nextafter(0.1, 1), 0.1),
    ],
)
def test_known_gaps(below, above, expected):
    assert shortest_decimal(float(below), float(above)) == expected


def test_float32_values_fall_on_the_same_side_once_widened():
    assert shortest_decimal(0.3, 0.4) == 0.3  # below float32's 0.3
    assert shortest_decimal(0.3, 0.4, np.float32) == 0.35


@pytest.mark.parametrize(
    ("below", "above"), [(-math.inf, 5.0), (5.0, math.inf), (-math.inf, math.inf), (sys.float_info.max, math.inf)]
)
def test_infinite_neighbours_get_a_finite_threshold(below, above):
    threshold = shortest_decimal(below, above)
    assert below <= threshold < above
    assert math.isfinite(threshold)


def test_no_shorter_or_more_central_decimal_exists():
    rng = np.random.default_rng(0)
    for _ in range(300):
        start = int(rng.integers(1000, 90_000))
        end = start + int(rng.integers(1, 10 ** rng.integers(1, 5)))
        digits = {value: len(Decimal(value).normalize().as_tuple().digits) for value in range(start, end)}
        best = min(digits, key=lambda value: (digits[value], abs(2 * value - start - end)))
        assert shortest_decimal(start / 1000, end / 1000) == best / 1000


def test_times_prefer_whole_days_then_hours():
    hour = 3_600_000_000
    assert roundest_time(20 * hour, 40 * hour) == 24 * hour
    assert roundest_time(hour + 1, 7 * hour) == 4 * hour
    assert roundest_time(7, 8) == 7


def test_between_neighbouring_floats_the_threshold_is_the_lower():
    rng = np.random.default_rng(0)
    for below in [0.3, 0.0, -5e-324, *(rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500)).tolist()]:
        above = math.nextafter(below, math.inf)
        assert shortest_decimal(below, above) == below
        assert shortest_decimal(below, math.nextafter(above, math.inf)) in (below, above)
