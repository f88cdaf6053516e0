"""The steps that other processes compile ahead are those that learning needs."""

import os
import subprocess
import sys

import numpy as np
import pytest

from treerules import RuleClassifier
from treerules.learn.compact import warm_up
from treerules.learn.compact.local_search import improve
from treerules.learn.rules import prune, rank
from treerules.learn.trees import grow
from treerules.support.kernel_cache import awaits_compiling


def test_helpers_succeed_and_the_rules_stay_the_same(monkeypatch):
    labels = [0, 1] * 50
    X = np.random.default_rng(0).normal(size=(100, 3)) + np.array(labels)[:, None]
    expected = RuleClassifier(n_jobs=1).fit(X, labels).ruleset_
    kernels = improve, grow._grow, prune._prune_all, rank._limits
    signatures, helpers, start = [list(kernel.signatures) for kernel in kernels], [], subprocess.Popen
    assert not awaits_compiling(improve)

    def recorded(*arguments, **options):
        helpers.append(start(*arguments, **options))
        return helpers[-1]

    monkeypatch.setattr(warm_up, "awaits_compiling", lambda _: True)
    monkeypatch.setattr(warm_up, "_first_call", warm_up.Lock())
    monkeypatch.setattr(subprocess, "Popen", recorded)
    for _ in range(2):
        assert RuleClassifier(n_jobs=2).fit(X, labels).ruleset_ == expected
    assert [helper.returncode for helper in helpers] == [0]
    warm_up.run_share(0, 1)
    assert [kernel.signatures for kernel in kernels] == signatures


@pytest.mark.skipif(os.name != "posix", reason="Windows does not tell that a parent has ended")
def test_a_helper_ends_without_the_process_that_started_it():
    code = warm_up._HELPER.format(parent=-1, module=warm_up.__name__, share=1, shares=2)
    ended = subprocess.run([sys.executable, "-c", code, *sys.path], capture_output=True)
    assert (ended.returncode, ended.stderr) == (1, b"")
