"""Other Python processes that take numbered steps from one queue with this one. They return nothing."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from subprocess import DEVNULL

from treerules.support.interrupts import stop_if_interrupted

_MOST_HELPERS = 2
_END = bytes([255])
_HELPER = """
import os, sys
sys.path[:] = sys.argv[1:]
from treerules.support.interrupts import end_with_parent
end_with_parent({parent})
from treerules.support.helper_processes import work_through
from {module} import STEPS, get_ready
get_ready()
work_through(0, STEPS)
os._exit(0)
"""

Step = Callable[[], object]


class Helpers:
    """The queue is a pipe, which gives each byte to one reader."""

    def __init__(self, module: str, cores: int, stack: ExitStack) -> None:
        self.module = module
        self.processes: list[subprocess.Popen[bytes]] = []
        self._queue, self._inlet = os.pipe()
        stack.callback(os.close, self._queue)
        stack.callback(os.close, self._inlet)
        command = [sys.executable, "-c", _HELPER.format(parent=os.getpid(), module=module), *map(str, sys.path)]
        # In a frozen or embedding program, `sys.executable` is not Python.
        is_python = Path(sys.executable or "").name.lower().startswith("python") and not hasattr(sys, "frozen")
        for _ in range(min(cores - 1, _MOST_HELPERS) if is_python else 0):
            with suppress(OSError):
                process = subprocess.Popen(command, stdin=self._queue, stdout=DEVNULL, stderr=DEVNULL)
                self.processes.append(stack.enter_context(process))
                stack.callback(process.kill)

    def run(self, steps: Sequence[Step]) -> None:
        """Returns when all have been tried, which ends the helpers. Without helpers, it does nothing."""
        if self.processes:
            known = sys.modules[self.module].STEPS
            os.write(self._inlet, bytes(map(known.index, steps)) + _END * (len(self.processes) + 1))
            work_through(self._queue, known)
        while self.processes:
            self.processes.pop().wait()


_waiting: ContextVar[Helpers] = ContextVar("waiting")


@contextmanager
def helpers_for(module: str, cores: int) -> Iterator[Helpers]:
    """Helpers that call the module's `get_ready` and wait for its `STEPS`.

    Those of an enclosing block are used, if there are any.
    """
    if (early := _waiting.get(None)) and early.processes and early.module == module:
        yield early
        return
    with ExitStack() as stack:
        helpers = Helpers(module, cores, stack)
        stack.callback(_waiting.reset, _waiting.set(helpers))
        yield helpers


def work_through(queue: int, steps: Sequence[Step]) -> None:
    while (number := os.read(queue, 1)) not in (_END, b""):
        stop_if_interrupted()
        steps[number[0]]()
