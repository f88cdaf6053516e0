"""The steps that other processes compile ahead are those that learning needs."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

from treerules import RuleClassifier, RuleRegressor
from treerules.learn import warm_up
from treerules.learn.compact.local_search import improve
from treerules.support import helper_processes
from treerules.support.helper_processes import helpers_for
from treerules.support.kernel_cache import awaits_compiling

LABELS = np.array([0, 1] * 50)
X = np.random.default_rng(0).normal(size=(100, 3)) + LABELS[:, None]


@pytest.fixture
def started(monkeypatch):
    helpers, start = [], subprocess.Popen

    def recorded(*arguments, **options):
        helpers.append(start(*arguments, **options))
        return helpers[-1]

    monkeypatch.setattr(warm_up, "_untried", dict(warm_up._METHODS))
    monkeypatch.setattr(subprocess, "Popen", recorded)
    return helpers


def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("treerules.learn.")]
    kernels = {own for module in modules for own in vars(module).values() if isinstance(own, Dispatcher)}
    return {kernel: len(kernel.signatures) for kernel in kernels if kernel.signatures}


def test_the_steps_compile_no_kernel_for_other_types_than_learning_does():
    for method in ("compact", "c45", "points"):
        RuleClassifier(method, n_jobs=1).fit(X, LABELS)
    RuleRegressor(n_jobs=1).fit(X[:, 1:], X[:, 0])
    before = signatures()
    for step in warm_up.STEPS:
        step()
    assert improve in before
    assert before.items() <= signatures().items()


def test_helpers_start_once_and_the_rules_stay_the_same(monkeypatch, started):
    expected = RuleClassifier(n_jobs=1).fit(X, LABELS).ruleset_
    assert not awaits_compiling(improve)
    monkeypatch.setattr(warm_up, "awaits_compiling", lambda _: True)
    assert RuleClassifier(n_jobs=1).fit(X, LABELS).ruleset_ == expected
    assert not started
    for _ in range(2):
        assert RuleClassifier(n_jobs=2).fit(X, LABELS).ruleset_ == expected
    assert [helper.returncode for helper in started] == [0]


def test_each_step_is_taken_once_by_helpers_that_were_started_early(tmp_path, monkeypatch, started):
    (tmp_path / "some_steps.py").write_text(
        "import functools, pathlib, tempfile\n"
        "def get_ready(): pass\n"
        "here = pathlib.Path(__file__).parent\n"
        "STEPS = [functools.partial(tempfile.mkdtemp, prefix=f'step{n}', dir=here) for n in range(9)]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    import some_steps

    with helpers_for("some_steps", 8), helpers_for("some_steps", 8) as helpers:
        helpers.run(some_steps.STEPS[2:])
    assert sorted(path.name[4] for path in tmp_path.glob("step*")) == list("2345678")
    assert [helper.returncode for helper in started] == [0, 0]


def test_helpers_that_get_no_steps_are_ended(started):
    with helpers_for(warm_up.__name__, 2):
        assert [helper.poll() for helper in started] == [None]
    assert started[0].returncode


@pytest.mark.skipif(os.name != "posix", reason="Windows does not tell that a parent has ended")
def test_a_helper_ends_without_the_process_that_started_it():
    code = helper_processes._HELPER.format(parent=-1, module=warm_up.__name__)
    ended = subprocess.run([sys.executable, "-c", code, *sys.path], capture_output=True)
    assert (ended.returncode, ended.stderr) == (1, b"")
