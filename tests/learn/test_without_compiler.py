"""As plain Python the kernels have their indices checked, which compiled code does not do."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.learn.tables import mixed_table
from treerules import RuleSet
from treerules.data.training import labelled_table
from treerules.learn.compact.tuning import Tuning
from treerules.learn.pipeline import learn_rules
from treerules.learn.settings import Settings


def learned_and_pruned(method):
    X, y = mixed_table(0, n=120)
    tuning = Tuning(n_trees=3, max_synthetic=50, restarts=1, max_residual_trees=1)
    rules = RuleSet(learn_rules(labelled_table(X, y), Settings(method=method, n_jobs=1), tuning=tuning))
    assert rules.rules
    return ascii([rules.to_text(), rules.prune(*mixed_table(0, n=200)).to_text()])


@pytest.mark.parametrize("method", ["compact", "c45"])
def test_the_rules_are_the_same_with_the_compiler_off(method):
    code = f"from tests.learn.test_without_compiler import learned_and_pruned; print(learned_and_pruned({method!r}))"
    environment, root = os.environ | {"NUMBA_DISABLE_JIT": "1"}, Path(__file__).parents[2]
    run = subprocess.run([sys.executable, "-c", code], env=environment, cwd=root, capture_output=True, text=True)
    assert run.stdout.strip() == learned_and_pruned(method), run.stderr
