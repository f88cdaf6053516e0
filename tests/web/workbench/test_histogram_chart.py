import numpy as np
import pytest

from treerules.analysis.evaluate.histogram import threshold_histograms
from treerules.data.frames import read_columns
from treerules.language.parse import parse_model
from treerules.web.rendering import Palette
from treerules.web.workbench.histogram_chart import BASELINE, TOP, chart_of, groups_of
from treerules.web.workbench.literal_spans import literal_span


def drawn(text, values, labels=None, own=None):
    model, labels = parse_model(text), np.zeros(len(values), int) if labels is None else np.array(labels)
    classes, columns = list(range(labels.max() + 1)), read_columns({"x": values}, model)
    found = threshold_histograms(model.rules[0].condition, columns, labels, len(classes), np.ones(len(values), bool))
    colour = Palette()
    assert len(set(map(colour, classes[:10]))) == len(classes[:10])
    groups = groups_of(found, classes, colour, own)
    return chart_of(found[0], groups), groups, model


def test_the_axis_is_true_and_a_bar_at_zero_leaves_the_others_their_height():
    gains = [0] * 9000 + list(range(100, 15_000, 15)) + [99_999] * 50
    chart, _, _ = drawn("if x > 7000 then 1\ndefault 0", gains)
    places = {tick.text: tick.x for tick in chart.ticks}
    assert (chart.handles[0].x - places["0"]) / (places["10,000"] - places["0"]) == pytest.approx(0.7, abs=0.01)
    assert [text[0] for text, x in places.items() if x == 100] == ["≥"]
    assert chart.beyond == ["the last bar goes up to 99,999"]
    assert chart.bars[0].size.text.startswith("9,0")
    assert min(bar.blocks[0].height for bar in chart.bars[2:]) > (BASELINE - TOP) / 10


@pytest.mark.parametrize("n_classes", [10, 40])
def test_no_two_classes_look_alike_and_the_rules_own_is_never_among_the_rest(n_classes):
    labels = list(range(n_classes)) * 3
    _, groups, _ = drawn("if x > 5 then 1\ndefault 0", labels, labels, own=n_classes - 1)
    assert len({group.colour for group in groups}) == len(groups) >= 10
    assert groups[0].classes == [n_classes - 1]
    assert sorted(at for group in groups for at in group.classes) == list(range(n_classes))


@pytest.mark.parametrize(
    ("text", "values", "written"),
    [
        ("if `x`>-1.50 # low\nthen 1", [-3, 0.5, 7], ["-1.50"]),
        ("if not (x between - 2 # and\n and 5e0) then 1", [-3.25, 1 / 3, 7], ["- 2", "5e0"]),
        ("let cap = (40)\nif x < cap then 1", [1, 100], ["40"]),
        ("let last = 2024-03-01\nif x <= last then 1", ["2024-01-01", "2024-12-31"], ["2024-03-01"]),
        ("if x > 18:00 then 1", ["00:00", "23:59:59"], ["18:00"]),
        ("if x < 2024-01-02T09:30:00Z then 1", ["2024-01-01T00:00Z", "2024-02-01T08:00Z"], ["2024-01-02T09:30:00Z"]),
        ('input x: ordered {"😀", "b", "c"}\nif x between "😀" and "b" then 1', ["😀", "c"], ['"😀"', '"b"']),
    ],
)
def test_a_cut_of_any_type_can_be_moved_to_each_of_its_stops(text, values, written):
    text += "\ndefault 0"
    chart, _, model = drawn(text, values)
    for handle, literal in zip(chart.handles, written, strict=True):
        span, lines = literal_span(handle.cut, model, text), text.split("\n")
        line = lines[span.line - 1]
        assert line[span.column - 1 : span.end_column - 1] == literal
        assert len(handle.stops) > 1
        for stop, (_, value) in list(zip(handle.cut.stops, handle.stops, strict=True))[::9]:
            lines[span.line - 1] = line[: span.column - 1] + value + line[span.end_column - 1 :]
            assert stop.value in [own.cut.value for own in drawn("\n".join(lines), values)[0].handles]


def test_neither_end_of_a_range_can_be_moved_past_the_other():
    low, high = drawn("if x between 20 and 60 then 1\ndefault 0", list(range(100)))[0].handles
    assert (low.stops[-1][1], high.stops[0][1]) == ("60", "20")
