"""The command line."""

import os
import signal
import threading
from contextlib import nullcontext

from treerules.cli.signals import stopping_on_signals

_STOPPED = 128 + signal.SIGINT, 128 + signal.SIGTERM


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit code."""
    try:
        with stopping_on_signals() if arguments is None else nullcontext():
            from treerules.cli.shell import run

            code = run(arguments)
    except KeyboardInterrupt:
        code = 130
    if arguments is None and code in _STOPPED and threading.active_count() > 1:
        from treerules.support.temporary import remove_copies

        remove_copies()
        os._exit(code)  # a usual exit would take the compiler apart under the learner, which has not stopped yet
    return code
