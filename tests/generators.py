"""Seeded random rulesets, and records that probe their edges."""

import math
import random
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

from treerules.model.conditions import And, Between, Compare, InSet, IsMissing, Not, Or, iter_tests, literals
from treerules.model.counts import Counts
from treerules.model.expressions import Arithmetic, Constant, Let, Negate, Reference
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, InputType, Schema, Target

PLAIN_WORDS = ["red", "green", "blue", "amber", "north", "south", "east", "west", "gold", "iron", "oak", "elm"]
# No two of these differ only in case, outer spaces or Unicode form.
AWKWARD_WORDS = [
    *["annual income", 'say "hi"', "it's", "a,b", "back`tick", "line\nbreak", "tab\there", "back\\slash", "a.b"],
    *["if", "not", "default", "missing", "select", "class", "true", "None", "007", "1st", "# no comment", "{x}"],
    *["größe", "年齢", "возраст", "आय", "🙂", "<b>&amp;", "[bold]", "=1+1", "100%", "'; DROP TABLE t; --", "$x"],
]
NUMBERS = [-7.5, -1.0, 0.0, 0.1, 0.2, 0.3, 1.0, 2.0, 3.0, 18.0, 42.5, 80000.0]
EXTREME_NUMBERS = [0.1 + 0.2, 1 / 3, 1e-5, 1e-300, 2.0**53, 1e22, -1e300]
OUTCOME_KINDS = ("text", "int", "float", "bool")
FORMAT_1_TYPES = tuple(kind for kind in InputType if kind not in (InputType.TEXT, InputType.TIME))
_ORDERINGS = ["<", "<=", ">", ">="]


def random_model(
    rng: random.Random,
    *,
    n_rules=None,
    n_inputs=None,
    types=FORMAT_1_TYPES,
    outcomes=OUTCOME_KINDS,
    awkward=True,
    extreme_numbers=True,
    markers=True,
    required=True,
    lets=True,
    nesting=True,
    open_categories=True,
    number_categories=True,
    aware=True,
    counts=True,
):
    """A valid model, equal to what its text parses to. Each switch allows a feature; none forces it.

    `types` and `outcomes` list the kinds to draw from. Without `nesting`, rules are conjunctions of tests.
    """
    words = PLAIN_WORDS + AWKWARD_WORDS if awkward else PLAIN_WORDS
    numbers = NUMBERS + EXTREME_NUMBERS if extreme_numbers else NUMBERS
    n_inputs = n_inputs or rng.randint(1, 6)
    names = rng.sample(words + [f"x{index}" for index in range(n_inputs + 3)], n_inputs + 3)
    inputs, pools = [], {}
    for name in names[:n_inputs]:
        kind = InputType(rng.choice(list(types)))
        pools[name] = pool = _pool(rng, kind, words, numbers, number_categories, aware)
        is_open = kind is InputType.CATEGORY and open_categories and rng.random() < 0.25
        listed = kind in (InputType.CATEGORY, InputType.ORDERED) and not is_open
        marked = _markers(rng, kind, pool) if markers and rng.random() < 0.3 else ()
        inputs.append(
            Input(name, kind, tuple(pool) if listed else (), required and rng.random() < 0.15, marked, is_open)
        )

    kinds = {item.name: item.type for item in inputs}
    derived = []
    for name in names[n_inputs : n_inputs + (rng.randint(0, 2) if lets else 0)]:
        operands = [other for other, kind in kinds.items() if kind is InputType.NUMBER]
        if operands:
            derived.append(Let(name, _expression(rng, operands, 2)))
            kinds[name], pools[name] = InputType.NUMBER, rng.sample(NUMBERS, 4)

    classes = _classes(rng, rng.choice(list(outcomes)), words)
    rules = tuple(
        Rule(
            f"{rng.choice(words)}_{index}",
            _condition(rng, kinds, pools, 3) if nesting else _conjunction(rng, kinds, pools),
            rng.choice(classes),
            pinned=rng.random() < 0.1,
            reason=rng.choice(words) if rng.random() < 0.3 else None,
        )
        for index in range(rng.randint(0, 8) if n_rules is None else n_rules)
    )
    model = RuleModel(
        Schema(tuple(inputs), Target(names[-1], tuple(classes)) if rng.random() < 0.7 else None),
        rules,
        Default(rng.choice(classes), rng.choice(words) if rng.random() < 0.3 else None),
        tuple(derived),
        name=rng.choice(words) if rng.random() < 0.5 else None,
    )
    if counts and rng.random() < 0.5:
        weighted = rng.random() < 0.3
        model = model.with_counts([_counts(rng, classes, weighted) for _ in model.deciders])
    return model


def _pool(rng, kind, words, numbers, number_categories, aware):
    """The literals that tests on one input draw from: few, so that rules overlap."""
    if kind is InputType.NUMBER:
        return rng.sample(numbers, 4)
    if kind is InputType.BOOLEAN:
        return [False, True]
    if kind is InputType.DATE:
        return [date(2024, 2, 28) + timedelta(days) for days in rng.sample([-20000, -59, 0, 1, 2, 307], 3)]
    if kind is InputType.DATETIME:
        start = datetime(2024, 2, 29, tzinfo=UTC if aware and rng.random() < 0.5 else None)
        return [start + timedelta(seconds=offset) for offset in rng.sample([-2e9, -1, 0, 1e-6, 34200.5, 86400], 3)]
    return rng.sample(NUMBERS if number_categories and rng.random() < 0.2 else words, rng.randint(1, 5))


def _markers(rng, kind, pool):
    options = ["?", "n/a"]
    if isinstance(pool[0], float):
        options.append(-999.0)
    if kind is InputType.DATE:
        options.append(date(1900, 1, 1))
    return tuple(rng.sample(options, rng.randint(1, 2)))


def _classes(rng, kind, words):
    options = {"text": words, "int": [-1, 0, 1, 2, 10], "float": [-0.5, 0.0, 1.0, 2.5], "bool": [False, True]}[kind]
    return rng.sample(options, rng.randint(2, min(4, len(options))))


def _counts(rng, classes, weighted):
    rows = [rng.choice([0, 1, 7, 120]) for _ in classes]
    return Counts.of(classes, rows, [count * rng.uniform(0.1, 3) for count in rows] if weighted else None)


def _expression(rng, operands, depth):
    draw = rng.random()
    if depth == 0 or draw < 0.15:
        return Reference(rng.choice(operands)) if rng.random() < 0.7 else Constant(rng.choice(NUMBERS))
    if draw < 0.3:
        return Negate(_expression(rng, operands, depth - 1))
    return Arithmetic(rng.choice("+-*/"), _expression(rng, operands, depth - 1), _expression(rng, operands, depth - 1))


def _conjunction(rng, kinds, pools):
    tests = tuple(_test(rng, kinds, pools) for _ in range(rng.randint(1, 4)))
    return And(tests) if len(tests) > 1 else tests[0]


def _condition(rng, kinds, pools, depth):
    draw = rng.random()
    if depth == 0 or draw < 0.75 - 0.18 * depth:
        return _test(rng, kinds, pools)
    if draw > 0.88:
        return Not(_condition(rng, kinds, pools, depth - 1))
    parts = tuple(_condition(rng, kinds, pools, depth - 1) for _ in range(rng.randint(2, 3)))
    return And(parts) if rng.random() < 0.65 else Or(parts)


def _test(rng, kinds, pools):
    name = rng.choice(list(kinds))
    pool, draw = pools[name], rng.random()
    if draw < 0.12:
        return IsMissing(name, rng.random() < 0.5)
    if draw < 0.3:
        return InSet(name, tuple(rng.sample(pool, rng.randint(1, min(3, len(pool))))), rng.random() < 0.4)
    if draw < 0.45 or kinds[name] in (InputType.CATEGORY, InputType.BOOLEAN):
        return Compare(name, rng.choice(["=", "!="]), rng.choice(pool))
    if draw < 0.57:
        order = pool.index if kinds[name] is InputType.ORDERED else None
        return Between(name, *sorted(rng.choices(pool, k=2), key=order))
    return Compare(name, rng.choice(_ORDERINGS), rng.choice(pool))


def probe_records(model, rng, n, *, missing=True, unknown=True, respelt=True, loose_types=True):
    """`n` valid records with every input, drawn from each literal and its nearest neighbours.

    - `missing`: None and the input's markers; with `loose_types` also NaN, blank text, pd.NA and NaT.
    - `unknown`: categories that no rule or declaration lists.
    - `respelt`: categories in another case, padded, or in another Unicode form.
    - `loose_types`: numbers as int, Decimal or text, booleans as 0/1 or words, dates as text.

    Turn the last two off for exports, which take values of the declared types and spelling.
    A required input is never missing.
    """
    used = {item.name: item for item in model.used_inputs}
    seen = {}
    for rule in model.rules:
        for test in iter_tests(rule.condition):
            seen.setdefault(test.name, []).extend(literals(test))
    columns = {}
    for declared in model.schema.inputs:
        item = used.get(declared.name, declared)
        values = [v for v in _edge_values(item, seen.get(item.name, []), unknown) if v not in item.missing_markers]
        blanks = _missing_forms(item, loose_types) if missing and not item.required else []
        # Whole shuffled rounds, so that every value is tried once `n` is large enough.
        column = []
        while len(column) < n:
            batch = values + [_disguise(rng, item, value, respelt, loose_types) for value in values]
            batch += rng.sample(blanks, min(len(blanks), 1 + len(values) // 2))
            column += rng.sample(batch, len(batch))
        columns[item.name] = column
    return [{name: column[row] for name, column in columns.items()} for row in range(n)]


def _edge_values(item, seen, unknown):
    seen = list(dict.fromkeys(seen))
    if item.type is InputType.NUMBER:
        # Zero has no neighbours here but the smallest normal floats: databases refuse or flush subnormals.
        near = [math.nextafter(v, side) if v else math.copysign(2.3e-308, side) for v in seen for side in _SIDES]
        return [*seen, *near, 0.0, 1.0, -2.0, 3.0]
    if item.type is InputType.BOOLEAN:
        return [False, True]
    if item.type is InputType.DATE:
        return [day + timedelta(step) for day in seen or [date(2024, 1, 31)] for step in (-1, 0, 1)]
    if item.type is InputType.DATETIME:
        moments = seen or [datetime(2024, 1, 31, 9, 30)]
        return [moment + timedelta(microseconds=step) for moment in moments for step in (-1, 0, 1)]
    known = list(item.categories) or ["anything"]
    return known + ([12345.0 if isinstance(known[0], float) else "never seen"] if unknown else [])


_SIDES = (-math.inf, math.inf)


def _missing_forms(item, loose_types):
    if not loose_types:
        numeric = item.type is InputType.NUMBER or any(isinstance(value, float) for value in item.categories)
        own = float if numeric else date if item.type is InputType.DATE else str
        fits = item.type not in (InputType.BOOLEAN, InputType.DATETIME)
        return [None, *(marker for marker in item.missing_markers if fits and type(marker) is own)]
    import pandas as pd

    return [None, math.nan, "", "  ", pd.NA, pd.NaT, *item.missing_markers]


def _disguise(rng, item, value, respelt, loose_types):
    """Another way to write the same value."""
    forms = [value]
    if isinstance(value, str):
        if respelt:
            forms += [value.upper(), f" {value} ", value.replace("ö", "o\u0308").replace("e", "\uff45")]
    elif loose_types and isinstance(value, bool):
        forms += [int(value), "TRUE" if value else "False", "yes" if value else "No"]
    elif loose_types and isinstance(value, float):
        forms += [repr(value), Decimal(value), *([int(value)] if value.is_integer() else [])]
    elif loose_types and isinstance(value, datetime):
        forms += [value.isoformat(), *([value.astimezone(timezone(timedelta(hours=5.5)))] if value.tzinfo else [])]
    elif loose_types:
        forms += [value.isoformat(), datetime(value.year, value.month, value.day, 23, 59)]
    return rng.choice(forms)
