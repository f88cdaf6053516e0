"""Compiling the compact method's kernels on several cores, the first time after installing.

numba compiles one function at a time in a process. So other processes each run some steps of the method on a toy table,
which leaves those steps' kernels in the cache. If one fails, its kernels are simply compiled when they are called.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Lock

import numpy as np

from treerules.learn.compact.boosting import boost
from treerules.learn.compact.candidates import candidate_rules
from treerules.learn.compact.local_search import improve
from treerules.learn.compact.schedule import ListBuilder, Solution
from treerules.learn.compact.soft_labels import with_hard_labels
from treerules.learn.compact.tuning import DEFAULT_TUNING
from treerules.learn.core.binning import Bins, grid_of
from treerules.learn.core.clauses import MASK, BinRules
from treerules.learn.core.problem import Problem
from treerules.learn.rules.finish import finish
from treerules.learn.trees.grow import GrownTree
from treerules.model.schema import Input, InputType
from treerules.support.interrupts import stop_if_interrupted
from treerules.support.kernel_cache import awaits_compiling

_NO_RULES = BinRules(np.zeros((0, MASK), np.int64), np.zeros(1, np.int64), np.zeros(0, np.int64))
_first_call = Lock()
_HELPER = """
import sys
sys.path[:] = sys.argv[1:]
from treerules.support.interrupts import end_with_parent
end_with_parent({parent})
from {module} import run_share
run_share({share}, {shares})
"""


@contextmanager
def warming_up(cores: int) -> Iterator[None]:
    """Starts the other processes, and on leaving does this one's share and waits. Only if the cache is empty."""
    # In a frozen or embedding program, `sys.executable` is not Python.
    is_python = Path(sys.executable or "").name.lower().startswith("python") and not hasattr(sys, "frozen")
    if cores < 2 or not (is_python and _first_call.acquire(blocking=False) and awaits_compiling(improve)):
        yield
        return
    shares = min(cores, len(_STEPS))
    with ExitStack() as helpers:
        for share in range(1, shares):
            code = _HELPER.format(parent=os.getpid(), module=__name__, share=share, shares=shares)
            command, silent = [sys.executable, "-c", code, *map(str, sys.path)], subprocess.DEVNULL
            with suppress(OSError):
                helper = helpers.enter_context(subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent))
                helpers.push(partial(_kill_on_error, helper))
        yield
        run_share(0, shares)


def _kill_on_error(helper: "subprocess.Popen[bytes]", error: type[BaseException] | None, *_: object) -> None:
    if error:
        helper.kill()


def run_share(share: int, shares: int) -> None:
    classes, ones = np.arange(2, dtype=np.uint16), np.ones(2)
    bins = [Bins(Input("x", InputType.NUMBER), classes, classes)]
    toy = Problem(grid_of(classes[None], bins), bins, classes, ones, ones, 1 - np.eye(2), ones, max_conditions=1)
    for step in _STEPS[share::shares]:
        stop_if_interrupted()
        step(toy)


def _grow_trees(problem: Problem) -> None:
    boost(problem, problem.index, 1, DEFAULT_TUNING)


def _search_list(problem: Problem) -> None:
    ListBuilder(with_hard_labels(problem), _NO_RULES, DEFAULT_TUNING).build(Solution(_NO_RULES, 0), 1.0, [])
    finish(_NO_RULES, 0, problem)


def _prune_paths(problem: Problem) -> None:
    zero = np.zeros(1, np.int64)
    candidate_rules([GrownTree(zero - 1, zero, zero, np.zeros((1, MASK), np.int64), np.ones((1, 2)))], problem)


_STEPS = _grow_trees, _search_list, _prune_paths  # the second takes about as long as the others together
