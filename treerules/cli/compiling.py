"""The first run after installing, which is spent compiling."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from numba.core import event

from treerules.support.compiled import thread_count
from treerules.support.helper_processes import helpers_for
from treerules.support.kernel_cache import cache_is_new


def starting_helpers(jobs: int | None) -> AbstractContextManager[object]:
    """The processes that will help to compile take as long to start as this one takes to read the table."""
    return helpers_for("treerules.learn.warm_up", thread_count(jobs) if cache_is_new() else 1)


@contextmanager
def announcing_compiles(show: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
    """Yields `show`, extended: while numba compiles, the current step says so."""
    steps = ["Learning"]

    def step(name: str) -> None:
        steps[0] = name
        show(name)

    class Announcer(event.Listener):  # type: ignore[misc]
        depth = 0

        def on_start(self, _: Any) -> None:
            self.depth += 1
            show(f"{steps[0]}: compiling, which only the first run needs")

        def on_end(self, _: Any) -> None:
            self.depth -= 1
            if not self.depth:
                show(steps[0])

    with event.install_listener("numba:compile", Announcer()):
        yield step
