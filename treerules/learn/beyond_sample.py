"""Rules learned from a sample of a lazy frame, measured on all its rows."""

from dataclasses import replace
from typing import Any

from treerules.analysis.evaluate.recount import remeasured
from treerules.analysis.evaluate.tally import tally_table
from treerules.analysis.judging import Terms
from treerules.data.frames import UnknownValues, warn_of_unknown
from treerules.data.inference import MAX_CATEGORIES
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Target


def measure_on_all_rows(model: RuleModel, X: Any, y: Any, sample_weight: Any, target_name: str | None) -> RuleModel:
    """The counts that learning would have given these rules on all rows."""
    unknown: UnknownValues = {}
    tally = tally_table(model, X, y, Terms(sample_weight), unknown)
    inputs = tuple(_with_rare_categories(item, unknown) for item in model.schema.inputs)
    warn_of_unknown(unknown)
    target = Target(target_name, model.outcomes) if target_name else model.schema.target
    model = replace(model, schema=replace(model.schema, inputs=inputs, target=target))
    return remeasured(model, tally, X, Terms(sample_weight))


def _with_rare_categories(item: Input, unknown: UnknownValues) -> Input:
    """Declaring the categories that the sample missed changes no decision, and avoids a warning about each."""
    rare = unknown.get(item.name)
    if not rare or item.type is not InputType.CATEGORY or len(item.categories) + len(rare) > MAX_CATEGORIES:
        return item
    categories: list[Any] = [*item.categories, *unknown.pop(item.name)]
    return replace(item, categories=tuple(sorted(categories)))
