"""Makes Ctrl-C and SIGTERM end a command by an exception, so that it removes a file that it has half written."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_REPEAT_SECONDS = 0.2


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # a shell's background job ignores Ctrl-C
            signal.signal(number, lambda number, _frame: _stop(number))
    try:
        yield
    finally:
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_REAL, 0)


def _stop(number: int) -> None:
    # The exception is lost if it lands in a finaliser or a library's bare `except`, as Cython's modules have while
    # they load. So it is raised again until the command ends. Windows has no such timer.
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, lambda *_: None if _is_cleaning_up() else _stop(number))
        signal.setitimer(signal.ITIMER_REAL, _REPEAT_SECONDS, _REPEAT_SECONDS)
        sys.unraisablehook = lambda _: None  # or Python would print each loss in a finaliser
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def _is_cleaning_up() -> bool:
    """Whether an `except` or `finally` block is running for any exception: a library may have changed its type."""
    return sys.exc_info()[1] is not None
