from functools import partial

import numpy as np

from treerules.data.training import labelled_table
from treerules.learn.learner import Part
from treerules.selection.baselines import ConstantGuess
from treerules.selection.cross_validation import cross_validate, try_model
from treerules.selection.splits import Plan, Split


def test_a_plan_may_leave_rows_untested_and_test_the_others_in_any_order():
    table = labelled_table({"x": range(8)}, [0, 0, 1, 1, 1, 1, 0, 1])
    later, earlier = (
        Split(Part(np.arange(6)), Part(np.array([7, 6]))),
        Split(Part(np.arange(2)), Part(np.array([2, 3]))),
    )
    trials = cross_validate(partial(try_model, ConstantGuess(), table, table), Plan("by time", (later, earlier), table))
    assert trials.answers().actual.tolist() == [1, 0, 1, 1]
    assert trials.answers().predicted.tolist() == [1, 1, 0, 0]
    assert [trials.error(slice(1)), trials.error(slice(1, 2))] == [0.5, 1]
