"""Rules learned from a sample of a lazy frame, measured on all its rows."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from treerules.analysis.evaluate.distributed import tally_frame
from treerules.analysis.evaluate.recount import with_tally
from treerules.analysis.evaluate.tally import Tally
from treerules.data.columns import LabelledTable
from treerules.data.frames import UnknownValues, warn_of_unknown
from treerules.data.inference import MAX_CATEGORIES
from treerules.data.lazy.labelled import LabelledFrame
from treerules.learn.core.problem import weigh_classes
from treerules.learn.settings import Settings
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Outcome, Target


def measure_on_all_rows(model: RuleModel, frame: LabelledFrame, settings: Settings) -> RuleModel:
    """The counts that learning would have given these rules on all rows, class weights included."""
    unknown: UnknownValues = {}
    tally = tally_frame(model, frame, unknown)
    inputs = tuple(_with_rare_categories(item, unknown) for item in model.schema.inputs)
    warn_of_unknown(unknown)
    target = Target(frame.target_name, model.outcomes) if frame.target_name else model.schema.target
    model = replace(model, schema=replace(model.schema, inputs=inputs, target=target))
    return with_tally(model, tally if settings.class_weight is None else _with_class_weights(tally, settings))


def _with_rare_categories(item: Input, unknown: UnknownValues) -> Input:
    """Declaring the categories that the sample missed changes no decision, and avoids a warning about each."""
    rare = unknown.get(item.name)
    if not rare or item.type is not InputType.CATEGORY or len(item.categories) + len(rare) > MAX_CATEGORIES:
        return item
    categories: list[Any] = [*item.categories, *unknown.pop(item.name)]
    return replace(item, categories=tuple(sorted(categories)))


def _with_class_weights(tally: Tally, settings: Settings) -> Tally:
    amounts = tally.weights or tally.rows
    totals: Counter[Outcome] = Counter()
    for (_, _, label), amount in amounts.items():
        totals.update({label: amount})
    classes = tuple(totals)
    one_row_per_class = LabelledTable(
        (), Target("", classes), np.arange(len(classes), dtype=np.int32), np.array(list(totals.values()), np.float64)
    )
    weighed = weigh_classes(one_row_per_class, settings)
    assert weighed.weights is not None
    factors = {
        classes[code]: new / totals[classes[code]] for code, new in zip(weighed.labels, weighed.weights, strict=True)
    }
    weights = {group: float(amount * factors[group[2]]) for group, amount in amounts.items() if group[2] in factors}
    return Tally(tally.matched, {group: tally.rows[group] for group in weights}, weights)
