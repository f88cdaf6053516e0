"""Compiling the compact method's kernels on several cores, the first time after installing.

numba compiles one function at a time in a process. So other processes each run some steps of the method on a few rows,
which leaves those steps' kernels in the cache. If one fails, its kernels are simply compiled when they are called.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock

import numpy as np

from treerules.learn.compact.boosting import boost
from treerules.learn.compact.candidates import candidate_rules
from treerules.learn.compact.local_search import improve
from treerules.learn.compact.schedule import ListBuilder, Solution
from treerules.learn.compact.soft_labels import with_hard_labels
from treerules.learn.compact.tuning import DEFAULT_TUNING
from treerules.learn.core.clauses import BinRules, clause_width
from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import GrownTree
from treerules.support.interrupts import stop_if_interrupted
from treerules.support.kernel_cache import awaits_compiling

Step = Callable[[Problem], None]

_ROWS = 50
_HELPER = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import run_sent_steps; run_sent_steps()"
_first_call = Lock()


def warm_up(problem: Problem) -> None:
    """Does nothing but in the first call of a process that finds the cache empty."""
    # In a frozen or embedding program, `sys.executable` is not Python.
    is_python = Path(sys.executable or "").name.lower().startswith("python") and not hasattr(sys, "frozen")
    if problem.threads < 2 or not (is_python and _first_call.acquire(blocking=False) and awaits_compiling(improve)):
        return
    sample = replace(problem.with_rows(np.arange(min(len(problem), _ROWS))), bins=[], threads=1)
    sample.prepare()
    steps = [_grow_trees, _search_list, _prune_paths]
    own, *others = (steps[first :: problem.threads] for first in range(min(problem.threads, len(steps))))
    with ExitStack() as helpers:
        for sent in others:
            with suppress(OSError):
                helpers.enter_context(_start(sent, sample))
        for step in own:
            stop_if_interrupted()
            step(sample)


def _start(steps: list[Step], sample: Problem) -> "subprocess.Popen[bytes]":
    # Through a file, since writing to a pipe would wait until the helper has started.
    with TemporaryFile() as message:
        pickle.dump((steps, sample), message, protocol=5)
        message.seek(0)
        command = [sys.executable, "-c", _HELPER, *sys.path]
        return subprocess.Popen(command, stdin=message, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def run_sent_steps() -> None:
    steps, sample = pickle.load(sys.stdin.buffer)
    for step in steps:
        step(sample)


def _grow_trees(problem: Problem) -> None:
    boost(problem, problem.index, 1, DEFAULT_TUNING)


def _search_list(problem: Problem) -> None:
    none = np.zeros(0, np.int64)
    no_rules = BinRules.from_lengths(np.zeros((0, clause_width(problem.grid)), np.int64), none, none)
    ListBuilder(with_hard_labels(problem), no_rules, DEFAULT_TUNING).build(Solution(no_rules, 0), 1.0, [])


def _prune_paths(problem: Problem) -> None:
    zero, clauses = np.zeros(1, np.int64), np.zeros((1, clause_width(problem.grid)), np.int64)
    candidate_rules([GrownTree(zero - 1, zero, zero, clauses, problem.class_weights[None])], problem)
