"""Where the parts of a histogram are drawn: x in percent of the width, y in pixels from the top."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from treerules.analysis.evaluate.histogram import Histogram
from treerules.language.display import printable, value_text
from treerules.model.schema import Outcome, Value

TOP, BASELINE = 18, 100
_LETTER_WIDTH = 3  # in percent of the narrowest chart


class Block(NamedTuple):
    label: Outcome
    y: float
    height: float


class Bar(NamedTuple):
    x: float
    width: float
    title: str
    blocks: list[Block]


class Mark(NamedTuple):
    x: float
    text: str
    anchor: str


class Chart(NamedTuple):
    name: str
    rows: int
    missing: int
    bars: list[Bar]
    cuts: list[float]
    labels: list[Mark]
    ticks: list[Mark]
    baseline: int = BASELINE


def chart_of(histogram: Histogram, classes: Sequence[Outcome]) -> Chart:
    edges = histogram.edges

    def x_of(place: float) -> float:
        return round((place - edges[0]) / (edges[-1] - edges[0]) * 100, 2)

    scale = (BASELINE - TOP) / max(1, *map(sum, histogram.counts))
    bars, ticks = [], []
    for left, right, counts, held in zip(edges, edges[1:], histogram.counts, histogram.ranges, strict=False):
        if held is None:
            continue
        present = [(label, count) for label, count in zip(classes, counts, strict=True) if count]
        heights = [max(count * scale, 0.75) for _, count in present]
        blocks = [
            Block(label, round(BASELINE - top, 2), round(height, 2))
            for (label, _), height, top in zip(present, heights, accumulate(heights), strict=True)
        ]
        values = " to ".join(dict.fromkeys(map(_short, held)))
        title = f"{values}: {', '.join(f'{printable(label)} {count:,}' for label, count in present)}"
        width = x_of(right) - x_of(left)
        gap = min(width / 8, 1)
        bars.append(Bar(round(x_of(left) + gap / 2, 2), round(width - gap, 2), title, blocks))
        ticks.append((x_of(left), x_of(right), held))
    cuts = sorted((x_of(cut.place), f"{cut.op} {value_text(cut.value)}") for cut in histogram.cuts)
    rows = sum(map(sum, histogram.counts))
    return Chart(histogram.name, rows, histogram.missing, bars, [x for x, _ in cuts], _labels(cuts), _ticks(ticks))


def _mark(x: float, text: str) -> Mark:
    """Centred, unless that would take it outside the chart."""
    half = len(text) * _LETTER_WIDTH / 2
    return Mark(0, text, "start") if x < half else Mark(100, text, "end") if x > 100 - half else Mark(x, text, "middle")


def _labels(cuts: list[tuple[float, str]]) -> list[Mark]:
    """A label over each cut, or one for all where they would overlap."""
    if any(right - left < len(one + other) * _LETTER_WIDTH for (left, one), (right, other) in pairwise(cuts)):
        return [_mark((cuts[0][0] + cuts[-1][0]) / 2, ", ".join(text for _, text in cuts))]
    return [_mark(*cut) for cut in cuts]


def _ticks(bars: list[tuple[float, float, tuple[Value, Value]]]) -> list[Mark]:
    """Few bars of one value each are all named; otherwise the lowest and the highest value are."""
    if len(bars) <= 10 and all(low == high and right - left > 7 for left, right, (low, high) in bars):
        return [Mark((left + right) / 2, _short(low), "middle") for left, right, (low, _) in bars]
    (left, _, (lowest, _)), (_, right, (_, highest)) = bars[0], bars[-1]
    if right - left < 30:
        text = " to ".join(dict.fromkeys(map(_short, (lowest, highest))))
        return [_mark((left + right) / 2, text)]
    return [Mark(left, _short(lowest), "start"), Mark(right, _short(highest), "end")]


def _short(value: Value) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.{3 if abs(value) < 1 else 4}g}"
    return printable(value)
