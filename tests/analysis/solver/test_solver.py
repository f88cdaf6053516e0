import random
from itertools import product

import pytest

from treerules.analysis.solver import search
from treerules.analysis.solver.search import Solver
from treerules.model.algebra import prefilter as solver_index
from treerules.model.algebra.axes import ListAxis, members, run
from treerules.model.algebra.formulas import ALWAYS, Space
from treerules.model.schema import Input, InputType


def random_formula(rng, space, depth):
    if depth == 0 or rng.random() < 0.2:
        axis = rng.randrange(len(space.axes))
        return space.within(axis, rng.getrandbits(space.axes[axis].size))
    return space.join(rng.random() < 0.8, [random_formula(rng, space, depth - 1) for _ in range(rng.randint(2, 3))])


@pytest.mark.parametrize(("bits", "wide"), [(10**9, False), (100, False), (10**9, True)])
def test_searches_agree_with_trying_every_point(bits, wide, monkeypatch):
    if wide:
        monkeypatch.setattr(search, "WIDE_EFFORT", 0)
        monkeypatch.setattr(search, "STEPS_COMPARED", 0)
    monkeypatch.setattr(solver_index, "MAX_BITS", bits)
    monkeypatch.setattr(solver_index, "_FAN_OUT", 2)
    rng = random.Random(bits)
    proofs = 0
    for _ in range(150):
        space = Space(ListAxis(Input(name, InputType.CATEGORY, tuple("abc"[: rng.randint(1, 3)]))) for name in "wxyz")
        formulas = [random_formula(rng, space, rng.randint(1, 2)) for _ in range(rng.randint(1, 25))]
        goal = random_formula(rng, space, 2) if rng.random() < 0.7 else ALWAYS
        points = [[1 << cell for cell in cells] for cells in product(*map(members, space.possible))]
        points = [point for point in points if goal.holds(point)]
        holding = [sum(1 << at for at, formula in enumerate(formulas) if formula.holds(point)) for point in points]
        solver, everything = Solver(space, formulas), run(0, len(formulas))
        found = solver.search(goal, everything, {rng.randrange(4): rng.randrange(4)})
        if all(holding):
            proofs += 1
            assert all(mask & found.causes for mask in holding)
        else:
            assert holding[points.index(found.point)] == 0
        assert not any(mask & ~solver.index.overlapping(goal, everything) for mask in holding)
    assert 30 < proofs < 120


def test_rules_on_unrelated_inputs_do_not_multiply_the_work():
    space = Space(ListAxis(Input(f"x{at}", InputType.BOOLEAN, required=True)) for at in range(122))
    false, true = 2, 4
    unrelated = [space.all_of(space.within(at, false), space.within(at + 1, false)) for at in range(0, 120, 2)]
    covering = [space.all_of(space.within(120, a), space.within(121, b)) for a, b in product((false, true), repeat=2)]
    assert Solver(space, unrelated + covering).search(ALWAYS, run(0, 64)).causes == run(60, 64)
