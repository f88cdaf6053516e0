import math
import random
from datetime import UTC, date, datetime, timedelta
from itertools import product

import pytest

from treerules.model import reference
from treerules.model.algebra.axes import make_axis, mask_of, members
from treerules.model.algebra.formulas import ALWAYS, NEVER, Space
from treerules.model.conditions import And, Between, Compare, InSet, IsMissing, Not, Or, iter_tests
from treerules.model.errors import DataError
from treerules.model.schema import Input, InputType, Schema
from treerules.model.values import ValueReader

ABOVE_ONE = math.nextafter(1.0, 2.0)
NOON = datetime(2024, 1, 31, 12)
TICK = timedelta(microseconds=1)
NUMBERS = [-math.inf, -5e-324, -0.0, 5e-324, 1.0, ABOVE_ONE, 7.5, 1.7976931348623157e308, math.inf]
DAYS = [date.min, date(2024, 2, 28), date(2024, 2, 29), date(2024, 3, 5), date.max]
TIMES = [datetime.min, NOON, NOON + TICK, NOON + 2 * TICK, datetime.max]

# Each input with the literals to test it against, and further values that it may take.
CASES = [
    (Input("x", InputType.NUMBER), NUMBERS, [-3.0, 0.5, 2.0, 9.0]),
    (Input("x", InputType.NUMBER, required=True, missing_markers=(1.0, "?")), NUMBERS, [-3.0, 0.5, 2.0, 9.0]),
    (Input("x", InputType.DATE, missing_markers=(DAYS[2],)), DAYS, [date(2024, 3, 1)]),
    (Input("x", InputType.DATETIME, aware=False), TIMES, [NOON - TICK]),
    (Input("x", InputType.DATETIME, aware=True), [time.replace(tzinfo=UTC) for time in TIMES], []),
    (Input("x", InputType.BOOLEAN), [False, True], []),
    (Input("x", InputType.CATEGORY, ("a", "Other", "?"), missing_markers=("?",)), ["a", "Other", "?"], ["z", " A"]),
    (Input("x", InputType.CATEGORY, (0.0, 1.0), missing_markers=(2.0,)), [0.0, 1.0], [2.0, 5.0]),
    (Input("x", InputType.ORDERED, ("low", "mid", "high")), ["low", "mid", "high"], ["z"]),
]


def random_test(rng, item, pool):
    ordered = item.type not in (InputType.CATEGORY, InputType.BOOLEAN)
    options = [
        Compare(item.name, rng.choice(["=", "!="]), rng.choice(pool)),
        InSet(item.name, tuple(rng.sample(pool, 2)), rng.random() < 0.5),
        IsMissing(item.name, rng.random() < 0.5),
    ]
    if ordered:
        options += [Compare(item.name, op, rng.choice(pool)) for op in ("<", "<=", ">", ">=")]
        options.append(Between(item.name, rng.choice(pool), rng.choice(pool)))
    return rng.choice(options)


def random_condition(rng, cases, depth=3):
    if depth == 0 or rng.random() < 0.25:
        return random_test(rng, *rng.choice(cases)[:2])
    parts = tuple(random_condition(rng, cases, depth - 1) for _ in range(rng.randint(2, 3)))
    return rng.choice([And(parts), Or(parts), Not(And(parts)), Not(parts[0])])


def typed_values(item, raws):
    for raw in raws:
        try:
            yield ValueReader(item).read(raw)
        except DataError:
            assert item.required


@pytest.mark.parametrize(("item", "pool", "extra"), CASES)
def test_cells_are_exactly_the_values_that_can_occur(item, pool, extra):
    rng = random.Random(1)
    for _ in range(60):
        tests = [random_test(rng, item, pool) for _ in range(4)]
        axis = make_axis(item, tests)
        examples = [axis.example(cell) for cell in members(axis.possible)]
        assert [axis.cell(value) for value in typed_values(item, examples)] == list(members(axis.possible))
        for value, test in product(typed_values(item, [None, *pool, *extra, *examples]), tests):
            expected = reference.truth(test, {"x": value}, Schema((item,)))
            bit = 1 << axis.cell(value)
            assert bit & axis.possible
            assert bool(bit & axis.where(test, True)) == (expected is True)
            assert bool(bit & axis.where(test, False)) == (expected is False)


def test_formulas_agree_with_the_reference_in_all_three_truth_values():
    rng = random.Random(2)
    for _ in range(150):
        cases = [
            (Input(**{**vars(item), "name": name}), pool)
            for name, (item, pool, _) in zip("ab", rng.sample(CASES, 2), strict=True)
        ]
        condition = random_condition(rng, cases)
        schema = Schema(tuple(item for item, _ in cases))
        space = Space(make_axis(i, [t for t in iter_tests(condition) if t.name == i.name]) for i in schema.inputs)
        true, false = space.formula(condition), space.formula(condition, False)
        rest, hull = space.complement(true), space.hull(true)
        for cells in product(*map(members, space.possible)):
            values = {axis.input.name: axis.example(cell) for axis, cell in zip(space.axes, cells, strict=True)}
            point = [1 << cell for cell in cells]
            expected = reference.truth(condition, values, schema)
            assert (true.holds(point), false.holds(point)) == (expected is True, expected is False)
            assert rest.holds(point) == (expected is not True)
            assert not expected or all(point[axis] & allowed for axis, allowed in hull.items())


def formula(item, condition):
    return Space([make_axis(item, iter_tests(condition))]).formula(condition)


def test_nothing_lies_between_neighbours():
    assert formula(CASES[0][0], And((Compare("x", ">", 1.0), Compare("x", "<", ABOVE_ONE)))) == NEVER
    assert formula(CASES[2][0], And((Compare("x", ">", DAYS[1]), Compare("x", "<", date(2024, 3, 1))))) == NEVER
    assert formula(CASES[3][0], And((Compare("x", ">", NOON), Compare("x", "<", NOON + 2 * TICK)))) != NEVER


def test_a_test_or_its_opposite_is_always_true_only_for_a_required_input():
    either = Or((Compare("x", "<", 5.0), Compare("x", ">=", 5.0)))
    assert formula(Input("x", InputType.NUMBER), either) != ALWAYS
    assert formula(Input("x", InputType.NUMBER, required=True), either) == ALWAYS


def test_examples_are_round_numbers():
    axis = make_axis(CASES[0][0], [Compare("x", "<", 0.25), Compare("x", "<=", 0.4), Compare("x", ">", 80000.0)])
    assert [axis.example(cell) for cell in range(axis.size)] == [None, 0.0, 0.3, 1.0, 80001.0]


@pytest.mark.parametrize("n_members", [0, 1, 31, 32, 33, 1000])
def test_a_mask_has_the_members_that_it_was_made_of(n_members):
    positions = random.Random(n_members).choices(range(5000), k=n_members)
    mask = mask_of(positions)
    assert mask == sum(1 << position for position in set(positions))
    assert list(members(mask)) == sorted(set(positions))
