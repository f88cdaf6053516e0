"""The source of a generated Python function, and its compilation.

The source is made of fixed words, numbers and numbered variables alone. Every name and text of the ruleset reaches
it as an object in its globals, so nothing that a rule file holds can become code.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from treerules.engine.layout import Layout


class Program:
    """Variable `v<i>` holds axis i as `Block.true_rules` takes it, and `w` the warnings.

    A number, date or time is NaN if it is missing. Text that is looked into has its folded form, or None, in `x<i>`.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._globals: dict[str, Any] = {"nan": math.nan}
        self._lines: list[str] = []
        self._indent = "    "
        self._known: dict[str, str] = {}

    def constant(self, value: object) -> str:
        if type(value) is float and math.isfinite(value):
            return f"({value!r})"  # quicker to load than a global
        name = f"k{len(self._globals)}"
        self._globals[name] = value
        return name

    def variable(self, name: str, letter: str = "v") -> str:
        return f"{letter}{self.layout.positions[name]}"

    def add(self, *lines: str) -> None:
        self._lines += [self._indent + line for line in lines]

    def value(self, source: str) -> str:
        """A variable that holds the value of an expression, which is calculated only once."""
        if source not in self._known:
            self._known[source] = f"t{len(self._lines)}"
            self.add(f"{self._known[source]} = {source}")
        return self._known[source]

    @contextmanager
    def block(self, opening: str) -> Iterator[None]:
        self.add(opening)
        outer, n_known = self._indent, len(self._known)
        self._indent += "    "
        yield
        self._indent = outer
        while len(self._known) > n_known:
            self._known.popitem()

    def function(self, parameters: str) -> Callable[..., Any]:
        source = "\n".join([f"def run({parameters}, float=float):", *self._lines])
        exec(compile(source, "<treerules>", "exec"), self._globals)
        function: Callable[..., Any] = self._globals.pop("run")
        return function


def as_tuple(parts: list[str]) -> str:
    return f"({''.join(f'{part}, ' for part in parts)})"
