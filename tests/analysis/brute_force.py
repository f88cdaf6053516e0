"""Every kind of record that some rulesets can tell apart, found without the algebra."""

import math
from datetime import date, datetime, time, timedelta
from itertools import product

from treerules.model.conditions import literals
from treerules.model.errors import DataError
from treerules.model.reference import first_match
from treerules.model.schema import InputType


def telling_values(name, *models):
    """Each literal and marker with its neighbours, each category, a stranger, and None."""
    items = [item for model in models for item in model.used_inputs if item.name == name]
    tests = [test for model in models for test in model.used_tests]
    seeds = [value for test in tests if test.name == name for value in literals(test)]
    seeds += [value for item in items for value in (*item.categories, *item.missing_markers, *(item.valid or ()))]
    spare = {
        InputType.NUMBER: [0.0, 1.0, -2.0],
        InputType.BOOLEAN: [False, True],
        InputType.DATE: [date(2001, 1, 1)],
        InputType.DATETIME: [datetime(2001, 1, 1)],
        InputType.TIME: [time(3)],
        InputType.TEXT: ["stranger"],
    }
    values = [None, *(value for item in items for value in spare.get(item.type, ["stranger", 12345.0]))]
    for seed in seeds:
        values.append(seed)
        if isinstance(seed, float):
            values += [math.nextafter(seed, -math.inf), math.nextafter(seed, math.inf)]
        elif isinstance(seed, time):
            moment = datetime.combine(date(2001, 1, 1), seed)
            values += [(moment + timedelta(microseconds=step)).time() for step in (-1, 1)]
        elif isinstance(seed, date):
            step = timedelta(microseconds=1) if isinstance(seed, datetime) else timedelta(days=1)
            values += [seed - step, seed + step]
    return list(dict.fromkeys(values))


def all_records(*models):
    names = list(dict.fromkeys(item.name for model in models for item in model.used_inputs))
    return [dict(zip(names, row, strict=True)) for row in product(*(telling_values(name, *models) for name in names))]


def decider(model, record):
    """None if the record is refused."""
    try:
        return model.deciders[first_match(model, record)]
    except DataError:
        return None


def outcome(model, record):
    rule = decider(model, record)
    return rule and rule.outcome
