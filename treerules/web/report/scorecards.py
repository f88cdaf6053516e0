"""Each score as a table of points."""

from typing import NamedTuple

import numpy as np

from treerules.analysis.evaluate.ranking import Ranking
from treerules.engine.table.masks import condition_mask
from treerules.model.expressions import Add, Score
from treerules.web.trial import Trial


class Scorecard(NamedTuple):
    """`lines` have the share of rows that they apply to. The `gains` are by this score alone."""

    score: Score
    lines: list[tuple[Add, float]]
    gains: Ranking | None
    old_gains: Ranking | None


def scorecards(trial: Trial, old: Trial | None) -> list[Scorecard]:
    def share(add: Add) -> float:
        if add.condition is None:
            return 1.0
        return float(np.average(condition_mask(add.condition, trial.values), weights=trial.weighting.per_row))

    cards = []
    for score in trial.model.used_scores:
        gains, before = trial.gains(score.name), old.gains(score.name) if old else None
        comparable = gains and before and gains.label == before.label
        cards.append(Scorecard(score, [(add, share(add)) for add in score.adds], gains, before if comparable else None))
    return cards
