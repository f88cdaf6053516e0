"""Long work that gives way to Ctrl-C at once.

Python handles a signal only between bytecodes of the main thread, and a kernel or its compiling may take seconds.
So the work runs in other threads while the main one waits. When the wait is cut short they are left behind, and end
at their next `stop_if_interrupted`.
"""

import os
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from functools import partial, wraps
from threading import Event, Thread, current_thread, main_thread
from typing import ParamSpec, TypeVar

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

_WAKE_SECONDS = 0.1  # on Windows, no signal ends a wait
_interrupted: ContextVar[Event] = ContextVar("interrupted")


def interruptible(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`function` must change nothing that its caller holds, since it may run on for a moment after an interrupt."""

    @wraps(function)
    def waiting(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        task = partial(function, *arguments, **keywords)
        return in_background([task], 1)[0] if current_thread() is main_thread() else task()

    return waiting


def stop_if_interrupted() -> None:
    if (interrupted := _interrupted.get(None)) and interrupted.is_set():
        raise KeyboardInterrupt


def end_with_parent(parent: int) -> None:
    """For a child process, which an interrupted parent may have no time to kill. Windows does not tell."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WAKE_SECONDS)
        os._exit(1)

    if os.name == "posix":
        Thread(target=watch, daemon=True).start()


def in_background(tasks: Sequence[Callable[[], Result]], threads: int) -> list[Result]:
    """Their results, or the error of the first that fails. A `ThreadPoolExecutor` would hold up Python's exit."""
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    queue, interrupted = iter(range(len(tasks))), _interrupted.get(None) or Event()

    def work() -> None:
        _interrupted.set(interrupted)
        while not errors and (at := next(queue, None)) is not None:
            try:
                results[at] = tasks[at]()
            except BaseException as error:
                errors[at] = error

    workers = [Thread(target=copy_context().run, args=[work], daemon=True) for _ in tasks[:threads]]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            while worker.is_alive():
                worker.join(_WAKE_SECONDS)
    except BaseException:
        interrupted.set()
        raise
    if errors:
        # A task that cannot start its own threads interrupts the others, and theirs is not the error to tell.
        raise errors.pop(min(errors, key=lambda at: (isinstance(errors[at], KeyboardInterrupt), at)))
    return [results[at] for at in range(len(tasks))]
