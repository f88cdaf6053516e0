"""What the rows were like on which a ruleset was measured, beyond what its counts say."""

from dataclasses import dataclass

from treerules.model.source import Node

Numbered = tuple[tuple[int, int], ...]

# In the order of the text. Each is a field of `Seen`.
BY_NAME, BY_NUMBER, FIGURES = ("blank", "unknown"), ("decided", "added"), ("mean", "spread")
PARTS = (*BY_NAME, *BY_NUMBER, *FIGURES)


@dataclass(frozen=True)
class Seen(Node):
    """`blank` and `unknown` are rows by input, without the inputs that had none.

    `decided` has the rows of each rule and the default, if they have no counts, and `added` those of each `add` line
    that has a condition. Both number the lines from 1. `mean` and `spread` are of scores, of a computed outcome,
    of the inputs that are calculated into these, and of inputs whose small limits would hide their scale.
    """

    rows: int
    blank: tuple[tuple[str, int], ...] = ()
    unknown: tuple[tuple[str, int], ...] = ()
    decided: Numbered = ()
    added: Numbered = ()
    mean: tuple[tuple[str, float], ...] = ()
    spread: tuple[tuple[str, float], ...] = ()

    @property
    def parts(self) -> dict[str, tuple[tuple[str | int, float], ...]]:
        """Those that hold something."""
        return {part: pairs for part in PARTS if (pairs := getattr(self, part))}
