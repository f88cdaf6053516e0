"""The rows that a rule decided, by class, and the probabilities that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from treerules.model.schema import Outcome

# Pseudo-counts, spread evenly over the classes. For two classes this is Laplace's estimate.
PRIOR_ROWS = 2.0


@dataclass(frozen=True)
class Counts:
    """Real row counts and, where weights were used, weighted totals. Classes with no row are left out."""

    rows: tuple[tuple[Outcome, int], ...] = ()
    weights: tuple[tuple[Outcome, float], ...] | None = None

    @classmethod
    def of(cls, classes: Sequence[Outcome], rows: Sequence[int], weights: Sequence[float] | None = None) -> "Counts":
        """From one number per class. Weighted totals keep six digits, so that the text stays short."""
        present = [index for index, count in enumerate(rows) if count]
        return cls(
            tuple((classes[index], int(rows[index])) for index in present),
            None if weights is None else tuple((classes[index], float(f"{weights[index]:.6g}")) for index in present),
        )

    @property
    def total(self) -> int:
        return sum(count for _, count in self.rows)

    def probabilities(self, classes: Sequence[Outcome]) -> tuple[float, ...]:
        """Smoothed class shares. Weights set the shares; real rows set how far they are trusted."""
        amounts: dict[Outcome, float] = dict(self.rows if self.weights is None else self.weights)
        whole = sum(amounts.values())
        rows = self.total if whole else 0
        scale = rows / whole if whole else 0.0
        prior = PRIOR_ROWS / len(classes)
        return tuple((amounts.get(label, 0) * scale + prior) / (rows + PRIOR_ROWS) for label in classes)
