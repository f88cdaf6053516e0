"""What a user should know about rules that were just learned."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from treerules.analysis.evaluate.flagging import counted_flagging
from treerules.analysis.figures import percent
from treerules.data.columns import Column, LabelledTable
from treerules.data.convert import TIME_TYPES, missing_mask, stored
from treerules.learn.learner import given_labels
from treerules.learn.points.outliers import fences
from treerules.learn.settings import Settings
from treerules.model.conditions import Between, Compare, conjuncts
from treerules.model.phrases import listing, series
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome
from treerules.model.size import learned_score

_FEW_CLASSES = 4
_NOTABLE_SHIFT = 0.03  # of the target's deviation


def remarks_on(model: RuleModel, table: LabelledTable, settings: Settings, command: bool = False) -> list[str]:
    """For the `command`, settings are named as its options."""
    if table.numbers is not None:
        return [*_far_targets(table), *_past_windows(model, table, command)]
    aim = _missed_budget(model) if settings.has_budget else _missed_classes(model, table, settings, command)
    return [*aim, *_past_windows(model, table, command)]


def _far_targets(table: LabelledTable) -> Iterator[str]:
    assert table.numbers is not None
    held = table.numbers.clip(*fences(table.numbers))
    excess = table.numbers - held
    if abs(shift := np.average(excess, weights=table.amounts)) > _NOTABLE_SHIFT * held.std() and excess.any():
        yield (
            f"The target's value {table.numbers[np.abs(excess).argmax()]:,.12g} lies far from nearly all others. Such "
            f"values do not shape the lines, but they move every estimate by {float(f'{shift:.2g}'):+,.12g}. "
            "Correct them if they are mistakes."
        )


def _missed_budget(model: RuleModel) -> Iterator[str]:
    if (flagging := counted_flagging(model)) is None:
        return
    wanted, best = flagging.min_precision, model.held_out
    if not flagging.flag_rate:
        yield f"No rule that tells {flagging.label!r} from the other rows fits the budget, so nothing is flagged."
    elif wanted and best and best.metric == "precision" and best.value < wanted:
        yield (
            f"A precision of {percent(wanted)} cannot be met on new rows. These rules are the best that can be found: "
            f"they flag {percent(flagging.flag_rate)} of the rows, with a held-out precision of {percent(best.value)}."
        )
    elif any(rule.pinned for rule in model.rules):
        yield from (f"The pinned rules break the budget: {text}." for text in flagging.breaches(z=0))


def _missed_classes(model: RuleModel, table: LabelledTable, settings: Settings, command: bool) -> Iterator[str]:
    def spelt(setting: str) -> str:
        return "--" + setting.replace("_", "-") if command else setting

    if model.calibration and (cut := model.rules[-1]).counts and not cut.counts.total:
        hint = "--flag-rate 10% or a --cost" if command else "flag_rate=0.1 or costs"
        yield f"No row has the points that make {cut.outcome!r} the better answer. To flag the riskiest, give {hint}."
    given = given_labels(model)
    missed: list[Outcome] = [label for label in table.classes if label not in given]
    if not missed:
        return
    rare, usual = missed[0], given[-1]
    budgets = ["--flag-rate 10%", "--min-precision 25%"] if command else ["flag_rate=0.1", "min_precision=0.25"]
    options = [
        *budgets * (len(table.classes) == 2 and settings.class_weight is None and settings.costs is None),
        *["--class-weight balanced" if command else 'class_weight="balanced"'] * (settings.class_weight is None),
        *[f"a higher {spelt('max_rules')}"] * (settings.max_rules is not None),
        *[f"a lower {spelt('min_support')}"] * (settings.min_support != 1),
        f"a higher {spelt('confidence')}" if settings.method == "c45" else f"a lower {spelt('simplicity')}",
        f"a --cost such as {f'{rare}:{usual}=10'!r}" if command else f"costs such as { {(rare, usual): 10}!r}",
    ]
    as_number = f"give {f'--type {table.target.name}=number'!r}" if command else "use RuleRegressor"
    is_count = len(table.classes) > _FEW_CLASSES and all(type(label) is int for label in table.classes)
    hint = f" If the target is a count, {as_number}." if is_count else ""
    yield f"No rule gives {listing(missed)}. Try {series(options, 'or')}.{hint}"


def _past_windows(model: RuleModel, table: LabelledTable, command: bool) -> Iterator[str]:
    """A birth date may well have an upper bound. One on the date of the event itself can never hold again."""
    ends: dict[str, dict[str, None]] = {}
    columns = table.columns_by_name
    if not any(own.input.type in TIME_TYPES for own in table.columns):
        return
    lines = [(rule.name, rule.condition) for rule in model.rules if not rule.pinned]
    if score := learned_score(model):
        lines += [(score.name, add.condition) for add in score.adds if add.condition]
    for owner, condition in lines:
        for test in conjuncts(condition):
            if isinstance(test, Between):
                end = test.high
            elif isinstance(test, Compare) and test.op in ("<", "<=", "="):
                end = test.value
            else:
                continue
            if isinstance(end, date) and _is_past(end, columns[test.name]):
                ends.setdefault(test.name, {})[owner] = None
    check = "Check with --time" if command else "Check with validate(time=...)"
    for name, rules in ends.items():
        yield (
            f"The dates that {listing(list(rules))} {'asks' if len(rules) == 1 else 'ask'} of {name!r} lie wholly in "
            f"the past. If {name!r} is when a row arises, no new row can meet them. {check}."
        )


def _is_past(end: date, column: Column) -> bool:
    """Before the table's own last date, so that the same table always gets the same note."""
    return bool(stored(end) < column.values[~missing_mask(column)].max())
