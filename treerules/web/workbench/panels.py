"""The workbench's lower right panel. A view is a small dict that says what it shows; links hold the next one."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

import numpy as np

from treerules.analysis.evaluate.performance import RuleScore
from treerules.engine.explain import explain
from treerules.model.errors import DataError
from treerules.web.histogram_chart import chart_of
from treerules.web.rendering import Palette, render
from treerules.web.trial import ClassTrial, TrialPair

View = dict[str, Any]

RULES_PER_PAGE = 500
ROWS_PER_PAGE = 25
MOST_COLUMNS = 40

# What most needs a look comes first.
_ORDERS: dict[str, Callable[[RuleScore], float]] = {
    "rows": lambda score: -score.decided,
    "errors": lambda score: -(score.errors or 0),
    "precision": lambda score: inf if score.precision is None else score.precision,
    "removal": lambda score: -score.removal.accuracy_change if score.removal else inf,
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


def render_panel(view: View, *, trial: ClassTrial, comparison: TrialPair | None, colour: Palette) -> str:
    name = view["name"]
    if name == "rule" and (position := _find_rule(view, trial)) is not None:
        values = _rule(view, trial, position)
    elif name == "changed":
        values = _changed(view, trial, comparison)
    elif name == "record":
        values = _record(view, trial)
    else:
        view = view if name == "rules" else {"name": "rules"}
        values = _rules(view, trial)
    return render(f"panel_{view['name']}.html", view=view, trial=trial, comparison=comparison, colour=colour, **values)


def _rules(view: View, trial: ClassTrial) -> dict[str, Any]:
    scores = trial.evaluation.rules
    positions = list(range(len(scores)))
    if key := _ORDERS.get(view.get("order", "")):
        positions.sort(key=lambda position: key(scores[position]))
    page = Page.of(view, len(positions), RULES_PER_PAGE)
    return {"page": page, "positions": positions[page.start : page.end]}


def _find_rule(view: View, trial: ClassTrial) -> int | None:
    """By name. Editing a rule that has none changes its made-up name, so then its place has to do."""
    names = [rule.name for rule in trial.model.deciders]
    if view["rule"] in names:
        return names.index(view["rule"])
    return int(view["position"]) if view["among"] == len(names) else None


def _column_names(trial: ClassTrial, leading: list[str]) -> list[str]:
    return list(dict.fromkeys((*leading, *trial.columns, *trial.table.X)))[:MOST_COLUMNS]


def _rule(view: View, trial: ClassTrial, position: int) -> dict[str, Any]:
    mistakes = bool(view.get("mistakes")) and trial.evaluation.rules[position].errors is not None
    rows = trial.rows_of(position, mistakes=mistakes)
    page = Page.of(view, len(rows), ROWS_PER_PAGE)
    rules = trial.model.rules
    histograms = trial.histograms(rules[position].condition, position) if position < len(rules) else []
    return {
        "position": position,
        "mistakes": mistakes,
        "charts": [chart_of(histogram, trial.classes) for histogram in histograms],
        "page": page,
        "rows": trial.show(rows[page.start : page.end], _column_names(trial, trial.inputs_of(position))),
    }


def _changed(view: View, trial: ClassTrial, comparison: TrialPair | None) -> dict[str, Any]:
    changed = comparison.changed if comparison else np.zeros(0, np.intp)
    page = Page.of(view, len(changed), ROWS_PER_PAGE)
    rows = changed[page.start : page.end]
    leading = [name for position in trial.first[rows].tolist() for name in trial.inputs_of(position)]
    old = comparison.old if comparison else None
    if old:
        leading += [name for at in old.first[rows].tolist() for name in old.inputs_of(at) if name in trial.table.X]
    return {"page": page, "rows": trial.show(rows, _column_names(trial, leading), old)}


def _record(view: View, trial: ClassTrial) -> dict[str, Any]:
    row = explanation = error = None
    record = {name: view.get("record", {}).get(name, "") for name in trial.columns}
    if 0 <= view.get("row", -1) < len(trial.table):
        record = trial.record(view["row"])
        (row,) = trial.show(np.array([view["row"]]), []).rows
    if row or "record" in view:
        try:
            explanation = explain(trial.model, record)
        except DataError as refusal:
            error = refusal
    return {"record": record, "row": row, "explanation": explanation, "error": error}
