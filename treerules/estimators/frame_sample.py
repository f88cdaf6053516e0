"""The typed sample that stands for a lazy frame while a tree grows on all its rows."""

from dataclasses import replace
from typing import Any

from treerules.data.columns import LabelledTable
from treerules.data.lazy.labelled import LabelledFrame, Piece
from treerules.data.training import labelled_table, warn_of_notes
from treerules.estimators.base import LearningClassifier, given_validation
from treerules.learn.trees.cluster.inputs import with_all_categories, with_types_of_all_rows


def read_sample(
    estimator: LearningClassifier,
    frame: LabelledFrame,
    sample: Piece,
    whole: bool,
    X_val: Any,
    y_val: Any,
    sample_weight_val: Any,
) -> tuple[LabelledTable, LabelledTable | None]:
    """The sample, whose inputs list the categories of all rows, and the validation rows. `whole` if it is all rows."""
    stated = {"types": estimator.types, "missing": estimator.missing, "target_name": frame.target_name}
    table = labelled_table(sample.X, sample.y, sample_weight=sample.weights, **stated)
    table = replace(table, weight_column=frame.weight_name)
    if not whole:
        table = with_types_of_all_rows(table, sample, frame, estimator.types, estimator.missing)
        table = with_all_categories(table, sample, frame, estimator.missing)
    warn_of_notes(table.notes)
    return table, given_validation(table, X_val, y_val, sample_weight_val)
