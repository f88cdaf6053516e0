"""The command line."""

import signal
import sys


def main(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit code."""
    try:
        if arguments is None:
            # Left to itself, SIGTERM would end the process at once, and a half-written temporary file would stay.
            signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
        from treerules.cli.shell import run

        return run(arguments)
    except KeyboardInterrupt:
        return 130
