"""A table to learn from, whole or in parts."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import LabelledTable
from treerules.engine.table import TableEngine
from treerules.learn.pipeline import learn_rules
from treerules.learn.settings import Settings
from treerules.model.rules import RuleModel

NO_CLASS = -1

Rows = NDArray[np.intp]
Progress = Callable[[str], None]


class Learner:
    """Learns from all rows of a table, or from some in order to predict others."""

    def __init__(self, table: LabelledTable) -> None:
        self.table = table

    def learn(self, settings: Settings, progress: Progress | None = None) -> RuleModel:
        return learn_rules(self.table, settings, progress)

    def predict_held_out(self, settings: Settings, learned_from: Rows, held_out: Rows) -> NDArray[np.intp]:
        """The position among the classes of each held-out row's outcome, or NO_CLASS."""
        model = learn_rules(self.table.take(learned_from), settings)
        columns = self.table.take(held_out).columns_by_name
        return self.class_codes(model)[TableEngine(model).match_columns(columns, len(held_out))]

    def class_codes(self, model: RuleModel) -> NDArray[np.intp]:
        positions = {label: position for position, label in enumerate(self.table.classes)}
        return np.array([positions.get(rule.outcome, NO_CLASS) for rule in model.deciders], np.intp)
