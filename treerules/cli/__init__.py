"""The command line."""

import os
import signal
import sys
import threading

_STOPPED = 128 + signal.SIGINT, 128 + signal.SIGTERM


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit code."""
    try:
        if arguments is None:
            # Left to itself, SIGTERM would end the process at once, and a half-written temporary file would stay.
            signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
        from treerules.cli.shell import run

        code = run(arguments)
    except KeyboardInterrupt:
        code = 130
    if arguments is None and code in _STOPPED and threading.active_count() > 1:
        os._exit(code)  # a usual exit would take the compiler apart under the learner, which has not stopped yet
    return code
