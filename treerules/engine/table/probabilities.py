"""Each row's probabilities: by the `probability` line where that applies, else by the deciding rule's counts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.model.calibration import MOST_LOG_ODDS
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel


def require_probabilities(model: RuleModel) -> None:
    if None in model.probability_lines:
        edited = model.stale or model.measured not in (None, model.fingerprint)
        why = "were measured before the rules were edited" if edited else "are not there for every rule"
        raise TreeRulesError(
            f"Probabilities come from the rules' counts, which {why}. "
            "Measure them with `rules.measure(X, y)` or `treerules eval RULES DATA --update`."
        )


def row_probabilities(model: RuleModel, deciders: NDArray[Any], scores: dict[str, NDArray[Any]]) -> NDArray[np.float64]:
    """(rows, labels). `scores` need hold only that of `model.fresh_calibration`."""
    require_probabilities(model)
    bases, gains = np.array(model.probability_lines, np.float64).transpose(2, 0, 1)
    return _on_lines(model, bases, gains, deciders, scores)


def row_confidences(model: RuleModel, deciders: NDArray[Any], scores: dict[str, NDArray[Any]]) -> NDArray[np.float64]:
    """NaN where there is none."""
    bases, gains = np.array([line or (np.nan, 0) for line in model.confidence_lines], np.float64).T
    return _on_lines(model, bases[:, None], gains[:, None], deciders, scores)[:, 0]


def _on_lines(
    model: RuleModel, bases: NDArray[Any], gains: NDArray[Any], deciders: NDArray[Any], scores: dict[str, NDArray[Any]]
) -> NDArray[np.float64]:
    found: NDArray[np.float64] = bases.take(deciders, axis=0)
    if line := model.fresh_calibration:
        # A score is missing only if infinities cancel. It then counts as the anchor.
        points = np.nan_to_num(scores[line.score] - line.anchor, posinf=1e150, neginf=-1e150, copy=False)
        log_odds = (line.anchor_log_odds + line.slope * points).clip(-MOST_LOG_ODDS, MOST_LOG_ODDS)
        found += gains.take(deciders, axis=0) / (1 + np.exp(-log_odds))[:, None]
    return found
