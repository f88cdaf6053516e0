from functools import partial

import numpy as np

from treerules.data.training import labelled_table
from treerules.selection.baselines import MajorityGuess
from treerules.selection.cross_validation import cross_validate, try_model
from treerules.selection.splits import Plan, Split


def test_a_plan_may_leave_rows_untested_and_test_the_others_in_any_order():
    table = labelled_table({"x": range(8)}, [0, 0, 1, 1, 1, 1, 0, 1])
    later, earlier = Split(np.arange(6), np.array([7, 6])), Split(np.arange(2), np.array([2, 3]))
    held_out = cross_validate(partial(try_model, MajorityGuess(), table), Plan("by time", (later, earlier)))
    assert held_out.rows.tolist() == [2, 3, 6, 7]
    assert held_out.predicted.tolist() == [0, 0, 1, 1]
    assert held_out.split_errors(table) == [0.5, 1]
