"""Rules learned from a sample of a lazy frame, measured on all its rows."""

from dataclasses import replace
from typing import Any

from treerules.analysis.drift.recording import with_frame_seen
from treerules.analysis.evaluate.distributed import tally_frame
from treerules.analysis.evaluate.recount import with_tally
from treerules.data.frames import UnknownValues, warn_of_unknown
from treerules.data.inference import MAX_CATEGORIES
from treerules.data.lazy.labelled import LabelledFrame
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Target


def measure_on_all_rows(model: RuleModel, frame: LabelledFrame) -> RuleModel:
    """The counts that learning would have given these rules on all rows."""
    unknown: UnknownValues = {}
    tally = tally_frame(model, frame, unknown)
    inputs = tuple(_with_rare_categories(item, unknown) for item in model.schema.inputs)
    warn_of_unknown(unknown)
    target = Target(frame.target_name, model.outcomes) if frame.target_name else model.schema.target
    model = replace(model, schema=replace(model.schema, inputs=inputs, target=target))
    return with_frame_seen(with_tally(model, tally), frame)


def _with_rare_categories(item: Input, unknown: UnknownValues) -> Input:
    """Declaring the categories that the sample missed changes no decision, and avoids a warning about each."""
    rare = unknown.get(item.name)
    if not rare or item.type is not InputType.CATEGORY or len(item.categories) + len(rare) > MAX_CATEGORIES:
        return item
    categories: list[Any] = [*item.categories, *unknown.pop(item.name)]
    return replace(item, categories=tuple(sorted(categories)))
