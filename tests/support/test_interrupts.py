"""Ctrl-C ends a wait for work that Python itself cannot interrupt, and the work stops soon after."""

import signal
import sys
from threading import Event, main_thread

import pytest

from treerules.support.compiled import map_threads
from treerules.support.interrupts import interruptible


@pytest.mark.skipif(sys.platform == "win32", reason="needs pthread_kill")
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_does_not_wait_for_running_work_and_no_further_work_starts(threads):
    released, ended, started = Event(), Event(), []

    def stuck(item):
        started.append(item)
        if item == 0:
            signal.pthread_kill(main_thread().ident, signal.SIGINT)
        released.wait(30)

    @interruptible
    def work():
        try:
            map_threads(stuck, range(10), threads)
        finally:
            ended.set()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        signal.signal(signal.SIGINT, previous)
    assert not ended.is_set()
    released.set()
    assert ended.wait(30)
    assert len(started) <= threads
    assert interruptible(map_threads)(abs, [-1, -2, -3], threads) == [1, 2, 3]


def test_an_error_is_not_hidden_by_the_interrupt_that_it_causes():
    failed = Event()

    def task(item):
        if item:
            failed.set()
            raise RuntimeError("can't start new thread")
        failed.wait(30)
        raise KeyboardInterrupt

    with pytest.raises(RuntimeError, match="new thread"):
        map_threads(task, [0, 1], 2)


def test_the_error_of_the_first_failing_item_is_raised():
    with pytest.raises(ValueError, match="'a'"):
        interruptible(map_threads)(int, ["1", "a", "b", "2"], 3)
