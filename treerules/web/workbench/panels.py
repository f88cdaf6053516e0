"""The workbench's lower right panel. A view is a small dict that says what it shows; links hold the next one."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from math import inf
from typing import Any, NamedTuple

import numpy as np

from treerules.analysis.diff.attribution import names_tested
from treerules.analysis.evaluate.histogram import Histogram
from treerules.analysis.evaluate.ranking import Ranking
from treerules.analysis.verdicts import names_given
from treerules.engine.explain import explain
from treerules.engine.table.masks import condition_mask
from treerules.language.formatter import format_add
from treerules.model.conditions import iter_tests
from treerules.model.errors import DataError
from treerules.model.expressions import Add, Computed, Score, names_used
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Outcome
from treerules.web.rendering import Palette, render
from treerules.web.trial import Positions, Trial, TrialPair
from treerules.web.workbench.following import Line, bookmark, find_line
from treerules.web.workbench.histogram_chart import chart_of, groups_of
from treerules.web.workbench.literal_spans import literal_span

View = dict[str, Any]

RULES_PER_PAGE = 500
ROWS_PER_PAGE = 25
MOST_COLUMNS = 40

# What most needs a look comes first.
_CLASS_ORDERS: dict[str, Callable[[Any], float]] = {
    "rows": lambda score: -score.decided,
    "errors": lambda score: -(score.errors or 0),
    "precision": lambda score: inf if score.precision is None else score.precision,
    "removal": lambda score: -score.removal.accuracy_change if score.removal else inf,
    "saving": lambda score: score.removal.cost_change if score.removal else inf,
}
_NUMERIC_ORDERS: dict[str, Callable[[Any], float]] = {
    "rows": lambda score: -score.decided,
    "mae": lambda score: -(score.mae or 0),
    "rmse": lambda score: -(score.rmse or 0),
    "bias": lambda score: -abs(score.bias or 0),
}


class Page(NamedTuple):
    """Items `start` up to `end` of `total`."""

    number: int
    start: int
    end: int
    total: int

    @classmethod
    def of(cls, view: View, total: int, size: int) -> "Page":
        number = max(0, min(int(view.get("page", 0)), (total - 1) // size))
        return cls(number, number * size, min(total, (number + 1) * size), total)


class Scene(NamedTuple):
    """The `text` in the editor, its trial, and that beside the saved file's."""

    text: str
    trial: Trial
    comparison: TrialPair | None
    colour: Palette


def render_panel(view: View, scene: Scene) -> tuple[View, str]:
    """The view as it has to be asked for after the next edit, and its HTML."""
    name = view["name"] if view["name"] in _PANELS else "rules"
    values = {**scene._asdict(), "view": view, "template": name, **_PANELS[name](view, scene)}
    return values["view"], render(f"panels/{values.pop('template')}.html", **values)


def _rules(view: View, scene: Scene) -> dict[str, Any]:
    scores = scene.trial.evaluation.rules
    positions = list(range(len(scores)))
    if key := (_NUMERIC_ORDERS if scene.trial.numeric else _CLASS_ORDERS).get(view.get("order", "")):
        positions.sort(key=lambda position: key(scores[position]))
    page = Page.of(view, len(positions), RULES_PER_PAGE)
    return {"page": page, "positions": positions[page.start : page.end]}


def _rule(view: View, scene: Scene) -> dict[str, Any]:
    trial, model = scene.trial, scene.trial.model
    lines = [*(Line(rule.name, rule.condition, rule.named) for rule in model.rules), Line("default", None, True)]
    if (position := find_line(lines, view)) is None:
        return {"template": "gone"}
    rule, score = model.deciders[position], trial.evaluation.rules[position]
    histograms = trial.histograms(rule.condition, position) if isinstance(rule, Rule) else []
    own = None if isinstance(rule.outcome, Computed) else model.label_of(rule.outcome)
    judged = getattr(score, "errors", 0) is not None
    return {
        "view": view | bookmark(lines, position),
        "rule": rule,
        "score": score,
        **_charts(histograms, scene, own),
        **_rows(view, trial, trial.rows_of(position), _names_of(rule), judged),
    }


def _adds(model: RuleModel) -> list[tuple[Score, Add, Line]]:
    pairs = ((score, add) for score in model.used_scores for add in score.adds)
    return [
        (score, add, Line(format_add(Add(add.amount, add.condition), score.name), add.condition, False))
        for score, add in pairs
    ]


def _added_to(add: Add, trial: Trial) -> Positions:
    return np.flatnonzero(condition_mask(add.condition, trial.values)) if add.condition else np.arange(len(trial.table))


def _scorecard(view: View, scene: Scene) -> dict[str, Any]:
    trial, adds = scene.trial, _adds(scene.trial.model)
    page = Page.of(view, len(adds), RULES_PER_PAGE)
    old, lines = scene.comparison and scene.comparison.old, []
    for position in range(page.start, page.end):
        score, add, line = adds[position]
        lines.append((position, score, add, line.name, int(trial.cases[_added_to(add, trial)].sum())))
    gains = {
        score.name: (_gains(trial, score.name), _gains(old, score.name) if old and old is not trial else None)
        for score in trial.model.used_scores
    }
    return {"page": page, "lines": lines, "gains": gains}


@lru_cache(maxsize=4)
def _gains(trial: Trial, score: str) -> Ranking | None:
    """Kept, so that the saved rules are not ranked again after each keystroke."""
    return trial.gains(score)


def _add(view: View, scene: Scene) -> dict[str, Any]:
    trial, adds = scene.trial, _adds(scene.trial.model)
    lines = [line for _, _, line in adds]
    if (position := find_line(lines, view)) is None:
        return {"template": "gone"}
    score, add, _ = adds[position]
    leading = [*(names_tested(add.condition) if add.condition else ()), *names_used(Computed(add.amount))]
    return {
        "view": view | bookmark(lines, position),
        "score": score,
        "add": add,
        **_charts(trial.histograms(add.condition) if add.condition else [], scene, None),
        **_rows(view, trial, _added_to(add, trial), leading, True),
    }


def _charts(histograms: Sequence[Histogram], scene: Scene, own: Outcome | None) -> dict[str, Any]:
    groups = groups_of(histograms, scene.trial.classes, scene.colour, own)
    return {
        "charts": [chart_of(histogram, groups) for histogram in histograms],
        "groups": groups,
        "span_of": partial(literal_span, model=scene.trial.model, text=scene.text),
    }


def _rows(view: View, trial: Trial, every: Positions, leading: list[str], judged: bool) -> dict[str, Any]:
    """A page of these rows or, if they can be `judged`, of the mistakes among them."""
    mistakes = bool(view.get("mistakes")) and judged
    rows = trial.mistakes_among(every) if mistakes else every
    page = Page.of(view, len(rows), ROWS_PER_PAGE)
    return {
        "n_rows": int(trial.cases[every].sum()),
        "n_mistakes": int(trial.cases[every] @ (trial.misses[every] > 0)) if judged else None,
        "mistakes": mistakes,
        "page": page,
        "rows": trial.show(rows[page.start : page.end], _column_names(trial, leading)),
    }


def _names_of(rule: Rule | Default, unlike: Rule | Default | None = None) -> list[str]:
    """Those that it tests, and those in its outcome and outputs. With `unlike`, only where the two rules differ."""
    shared = set(iter_tests(unlike.condition)) if isinstance(unlike, Rule) else set()
    tests = [test for test in iter_tests(rule.condition) if test not in shared] if isinstance(rule, Rule) else []
    gives_alike = unlike and (unlike.outcome, unlike.outputs) == (rule.outcome, rule.outputs)
    return [*(name for test in tests for name in names_tested(test)), *(() if gives_alike else names_given(rule))]


def _column_names(trial: Trial, leading: list[str]) -> list[str]:
    """Each of the `leading` names is followed by the inputs that it is made from. Constants are left out."""
    behind = trial.model.inputs_behind
    first = (name for own in leading for name in (own, *behind.get(own, ())) if name in behind or name in trial.table.X)
    return list(dict.fromkeys((*first, *trial.columns, *trial.table.X)))[:MOST_COLUMNS]


def _changed(view: View, scene: Scene) -> dict[str, Any]:
    trial, comparison = scene.trial, scene.comparison
    changed = comparison.changed if comparison else np.zeros(0, np.intp)
    page = Page.of(view, len(changed), ROWS_PER_PAGE)
    rows = changed[page.start : page.end]
    old = comparison.old if comparison else None
    leading = _explaining(trial, old, rows) if old else []
    return {"page": page, "rows": trial.show(rows, _column_names(trial, leading), old)}


def _explaining(new: Trial, old: Trial, rows: Positions) -> list[str]:
    """The names in the rules that decide these rows, before and after. Those in the edited parts come first."""
    edited, every = [], []
    for trial, other in ((new, old), (old, new)):
        namesakes = {rule.name: rule for rule in other.model.deciders}
        for rule in (trial.model.deciders[at] for at in dict.fromkeys(trial.first[rows].tolist())):
            edited += _names_of(rule, namesakes.get(rule.name))
            every += _names_of(rule)
    return edited + every


def _record(view: View, scene: Scene) -> dict[str, Any]:
    """`view["record"]` holds only the fields that were typed, so the form cannot alter a row's other values."""
    trial = scene.trial
    row = explanation = error = None
    from_row = 0 <= view.get("row", -1) < len(trial.table)
    start = trial.record(view["row"]) if from_row else dict.fromkeys(trial.columns, "")
    record = {name: view.get("record", {}).get(name, value) for name, value in start.items()}
    if from_row and record == start:
        (row,) = trial.show(np.array([view["row"]]), []).rows
    if from_row or "record" in view:
        try:
            explanation = explain(trial.model, record)
        except DataError as refusal:
            error = refusal
    return {"record": record, "row": row, "explanation": explanation, "error": error}


_PANELS: dict[str, Callable[[View, Scene], dict[str, Any]]] = {
    "rules": _rules,
    "rule": _rule,
    "scorecard": _scorecard,
    "add": _add,
    "changed": _changed,
    "suggestions": lambda view, scene: {},  # they take longer, so the page asks for them apart
    "record": _record,
}
