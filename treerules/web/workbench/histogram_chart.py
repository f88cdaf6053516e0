"""Where the parts of a histogram are drawn: x in percent of the width, y in pixels from the top."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, time
from itertools import accumulate, pairwise
from typing import NamedTuple

from treerules.analysis.evaluate.histogram import Cut, Histogram
from treerules.language.display import printable, value_text
from treerules.model.schema import Outcome, Value

TOP, BASELINE = 14, 96
OTHER = "class-other"  # the colour of the classes that share a block

_LETTER_WIDTH = 2.3  # in percent of the narrowest chart
_MARGIN = 3  # beside the chart, which text may reach into
_MOST_COLOURS = 12
_LEAST_BLOCK = 0.75
# Up to this many bars are cut off if they are that many times as tall as all others.
_MOST_TOWERS, _TOWERING = 2, 3


class Group(NamedTuple):
    """Classes that are drawn as one, by their positions."""

    name: str
    colour: str
    classes: list[int]


class Block(NamedTuple):
    colour: str
    y: float
    height: float


class Mark(NamedTuple):
    x: float
    text: str
    anchor: str

    @property
    def extent(self) -> tuple[float, float]:
        width = (len(self.text) + 1) * _LETTER_WIDTH
        left = self.x - width * {"start": 0, "middle": 0.5, "end": 1}[self.anchor]
        return left, left + width


class Bar(NamedTuple):
    """A bar that is too tall to be drawn in full has its `size` written on it."""

    x: float
    width: float
    title: str
    blocks: list[Block]
    size: Mark | None


class Handle(NamedTuple):
    """A cut, with its label on the `line` from the top. `stops` are the x and the text of values to move it to."""

    cut: Cut
    label: Mark
    line: int
    x: float
    stops: list[tuple[float, str]]


class Shade(NamedTuple):
    x: float
    width: float
    for_all: bool


class Chart(NamedTuple):
    name: str
    rows: int
    missing: int
    bars: list[Bar]
    handles: list[Handle]
    passing: list[Shade]
    ticks: list[Mark]
    beyond: list[str]
    top: int = TOP
    baseline: int = BASELINE


def groups_of(
    histograms: Sequence[Histogram], classes: Sequence[Outcome], colour: Callable[[Outcome], str], own: Outcome | None
) -> list[Group]:
    """The rule's `own` class, then the commonest, each in a colour that no other has; then the rest as one."""
    bars = (counts for histogram in histograms for counts in histogram.counts)
    sizes = list(map(sum, zip(*bars, strict=True)))
    present = sorted((at for at, size in enumerate(sizes) if size), key=lambda at: (classes[at] != own, -sizes[at]))
    groups: dict[str, Group] = {}
    rest = []
    for at in present:
        if len(groups) == _MOST_COLOURS or (shown := colour(classes[at])) in groups:
            rest.append(at)
        else:
            groups[shown] = Group(printable(classes[at]), shown, [at])
    name = printable(classes[rest[0]]) if len(rest) == 1 else f"{len(rest):,} other classes"
    return [*groups.values(), *[Group(name, OTHER, rest)] * bool(rest)]


def chart_of(histogram: Histogram, groups: Sequence[Group]) -> Chart:
    edges = histogram.edges

    def x_of(place: float) -> float:
        return round((place - edges[0]) / (edges[-1] - edges[0]) * 100, 2)

    tallest = _tallest_drawn(list(map(sum, histogram.counts)))
    bars = []
    for (left, right), counts, held in zip(pairwise(map(x_of, edges)), histogram.counts, histogram.ranges, strict=True):
        if held:
            sizes = [(group, size) for group in groups if (size := sum(counts[at] for at in group.classes))]
            bars.append(_bar(left, right, held, sizes, tallest))
    handles: list[Handle] = []
    for cut in sorted(histogram.cuts, key=lambda cut: cut.place):
        constant = cut.test.constant(cut.operand, cut.value)
        named = f" ({constant.name})" if constant else ""
        label = _mark(x_of(cut.place), f"{cut.op} {value_text(cut.value)}{named}")
        taken = {other.line for other in handles if _overlap(other.label, label)}
        line = min(set(range(len(handles) + 1)) - taken)
        stops = [(x_of(stop.place), value_text(stop.value)) for stop in cut.stops]
        handles.append(Handle(cut, label, line, x_of(cut.place), stops))
    passing = [Shade(x_of(a), round(x_of(b) - x_of(a), 2), for_all) for a, b, for_all in histogram.passing]
    open_ends, beyond = _open_ends(histogram)
    ticks = _apart([*open_ends, *(_mark(x_of(tick.place), _short(tick.value)) for tick in histogram.ticks)])
    rows = sum(map(sum, histogram.counts))
    return Chart(histogram.name, rows, histogram.missing, bars, handles, passing, ticks, beyond)


def _tallest_drawn(sizes: list[int]) -> float:
    """The rows of a bar of full height. One value that most rows have, often zero, must not flatten the rest."""
    sizes = sorted(filter(None, sizes), reverse=True) or [1]
    for towers in range(min(_MOST_TOWERS, len(sizes) - 3), 0, -1):
        if sizes[towers - 1] > _TOWERING * sizes[towers]:
            return sizes[towers] * 1.3
    return sizes[0]


def _bar(left: float, right: float, held: tuple[Value, Value], sizes: list[tuple[Group, int]], tallest: float) -> Bar:
    rows = sum(size for _, size in sizes)
    heights = [max(size * (BASELINE - TOP) / max(tallest, rows), _LEAST_BLOCK) for _, size in sizes]
    blocks = [
        Block(group.colour, round(BASELINE - top, 2), round(height, 2))
        for (group, _), height, top in zip(sizes, heights, accumulate(heights), strict=True)
    ]
    lines = [" to ".join(dict.fromkeys(map(_short, held))), *(f"{group.name}: {size:,}" for group, size in sizes)]
    gap = min((right - left) / 8, 1)
    size = _mark((left + right) / 2, f"{rows:,} rows") if rows > tallest else None
    return Bar(round(left + gap / 2, 2), round(right - left - gap, 2), "\n".join(lines), blocks, size)


def _open_ends(histogram: Histogram) -> tuple[list[Mark], list[str]]:
    """For each outer bar that also holds values from beyond the axis: its tick, and a note on how far they go."""
    (below, above), first, last = histogram.overflows, histogram.ranges[0], histogram.ranges[-1]
    ticks, notes = [], []
    if below and first:
        ticks.append(Mark(0, f"≤ {_short(first[1])}", "start"))
        notes.append(f"the first bar goes down to {_short(first[0])}")
    if above and last:
        ticks.append(Mark(100, f"≥ {_short(last[0])}", "end"))
        notes.append(f"the last bar goes up to {_short(last[1])}")
    return ticks, notes


def _mark(x: float, text: str) -> Mark:
    """Centred, unless that would take it outside the chart."""
    half = len(text) * _LETTER_WIDTH / 2 - _MARGIN
    return Mark(x, text, "start" if x < min(half, 50) else "end" if x > 100 - half else "middle")


def _overlap(one: Mark, other: Mark) -> bool:
    return one.extent[0] < other.extent[1] and other.extent[0] < one.extent[1]


def _apart(marks: Iterable[Mark]) -> list[Mark]:
    """Without those that would overlap an earlier one."""
    kept: list[Mark] = []
    for mark in marks:
        if not any(_overlap(mark, other) for other in kept):
            kept.append(mark)
    return kept


def _short(value: Value) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 and value.is_integer() else f"{value:,.7g}"
    if isinstance(value, datetime | time):
        return value.replace(tzinfo=None).isoformat().removesuffix(":00").removesuffix("T00:00").replace("T", " ")
    return printable(value)
