"""Rules that imitate another model, and how faithfully they do."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError

from treerules.analysis.figures import decimals, percent
from treerules.data.adapters import open_table
from treerules.data.columns import LabelledTable
from treerules.data.labels import MAX_CLASSES
from treerules.data.suspects import suspect_notes
from treerules.estimators.rule_classifier import RuleClassifier
from treerules.estimators.rule_regressor import RuleRegressor
from treerules.language.display import TextResult
from treerules.model.errors import DataError, TreeRulesError, did_you_mean
from treerules.model.purpose import HeldOut
from treerules.model.size import size_in_words
from treerules.ruleset import RuleSet
from treerules.selection.cross_validation import Answers, cross_validate, try_model
from treerules.selection.design import Arguments
from treerules.selection.held_out import FEWEST_ROWS
from treerules.selection.splits import plan_validation


@dataclass(frozen=True)
class Distilled(TextResult):
    """`fidelity` is the share of held-out rows that get the model's class, or the R² against the model's numbers.

    `baseline` is what a constant answer gets. `by_class` has the fidelity on the rows that the model gives each class.
    """

    ruleset: RuleSet
    fidelity: float
    standard_error: float
    baseline: float
    by_class: Mapping[Any, float]
    rows: int
    method: str

    def to_dict(self) -> dict[str, Any]:
        figures = {name: getattr(self, name) for name in ("fidelity", "standard_error", "baseline", "rows", "method")}
        return {**figures, "by_class": list(map(list, self.by_class.items())), "rules": self.ruleset.to_text()}

    def parts(self) -> list[str]:
        fidelity = f"R² {decimals(self.fidelity)} +/- {self.standard_error:.3f} against the model's numbers"
        lines = []
        if self.by_class:
            fidelity = f"the model's class on {percent(self.fidelity)} +/- {100 * self.standard_error:.1f} of the rows"
            classes = ", ".join(f"{label!r} {percent(share)}" for label, share in self.by_class.items())
            lines = [f"By the model's class: {classes}. Always its commonest class: {percent(self.baseline)}"]
        head = f"{size_in_words(self.ruleset.model)}\nFidelity: {fidelity}, by {self.method} on {self.rows:,} rows"
        return [head, *lines]

    def _repr_html_(self) -> str:
        return self.ruleset._repr_html_() + super()._repr_html_()

    def __repr__(self) -> str:
        return f"<Distilled: {size_in_words(self.ruleset.model)}, fidelity {self.fidelity:.3f}>"


def distill(
    model: Any,
    X: Any,
    *,
    target: str | None = None,
    sample_weight: Any = None,
    group: Any = None,
    time: Any = None,
    types: Mapping[Any, Any] | None = None,
    missing: Any = None,
    numeric: bool | None = None,
    **settings: Any,
) -> Distilled:
    """Rules learned from what `model` predicts for `X`, with their fidelity on rows that they were not learned from.

    `model` has a `predict` method, or is a function, and gets `X` as it is. `target` names what it predicts. `settings`
    are those of `RuleClassifier` or `RuleRegressor`; see `validate` for the rest.
    """
    if (n_rows := open_table(X).n_rows) < FEWEST_ROWS:
        raise DataError(f"Fidelity needs at least {FEWEST_ROWS} rows, so that some can be held out.")
    answers, guessed = _answers_of(model, X, n_rows)
    if numeric is None and guessed is None and len(np.unique(answers)) > MAX_CLASSES:
        raise DataError(
            f"The model gives over {MAX_CLASSES:,} different whole numbers. If they are quantities, give numeric=True."
        )
    if numeric and answers.dtype.kind in "USb":
        raise DataError(f"numeric=True needs a model that gives numbers, but this one gives {answers[0].item()!r}.")
    numeric = bool(guessed) if numeric is None else numeric
    student = RuleRegressor() if numeric else RuleClassifier()
    for name in sorted(settings.keys() - (known := student.get_params().keys())):
        kind = "numbers" if numeric else "classes"
        raise TreeRulesError(f"There is no setting {name!r} for a model of {kind}. {did_you_mean(name, known)}".strip())
    student.set_params(**settings)
    given = Arguments(X, answers, sample_weight, None, group, time)
    table = given.table(types=types, missing=missing, target_name=target, numeric=numeric)
    # That a column gives the model's answer away is no leak, but what is being looked for.
    suspects = suspect_notes(table.columns, table.labels)
    notes = (note.replace("use RuleRegressor", "give numeric=True") for note in table.notes if note not in suspects)
    table, design = given.design(replace(table, notes=tuple(notes)))
    plan = plan_validation(table, design)
    held_out = cross_validate(partial(try_model, student, table, table), plan).answers()
    fidelity, error, baseline, by_class = _fidelity(held_out, table)
    rows = int(held_out.cases.sum())
    record = HeldOut("fidelity R2" if numeric else "fidelity", round(fidelity, 4), plan.method, rows)
    learned = student.fit_table(table).ruleset_.model
    ruleset = RuleSet(replace(learned, held_out=record, measured=learned.fingerprint))
    return Distilled(ruleset, fidelity, error, baseline, by_class, rows, plan.method)


def _answers_of(model: Any, X: Any, n_rows: int) -> tuple[NDArray[Any], bool | None]:
    """The model's predictions, and whether they are quantities: None for whole numbers, if it does not say."""
    predict = getattr(model, "predict", model)
    if isinstance(model, type) or not callable(predict):
        raise TreeRulesError(f"distill takes a fitted model with a predict method, or a function, not {model!r:.60}.")
    try:
        answers = np.asarray(predict(X))
    except NotFittedError:
        raise TreeRulesError("The model is not fitted yet.") from None
    known = isinstance(model, BaseEstimator) and (is_classifier(model) or is_regressor(model))
    if answers.ndim == 2 and answers.shape[1] == 1:
        answers = answers[:, 0]
    elif answers.ndim == 2 and not known and answers.dtype.kind == "f" and np.allclose(answers.sum(axis=1), 1):
        answers = answers.argmax(axis=1)  # probabilities, as LightGBM's Booster and Keras give
    if answers.shape != (n_rows,):
        raise DataError(f"Rules imitate one prediction for each of the {n_rows:,} rows, but got shape {answers.shape}.")
    if known or hasattr(model, "classes_"):
        return answers, not hasattr(model, "classes_") and is_regressor(model)
    if answers.dtype == object and all(isinstance(answer, float) for answer in answers):
        answers = answers.astype(float)
    if answers.dtype.kind not in "iuf":
        return answers, False
    return answers, bool((answers != answers.round()).any()) or None


def _fidelity(answers: Answers, table: LabelledTable) -> tuple[float, float, float, dict[Any, float]]:
    if table.numbers is not None:
        r2, error, _, _ = answers.errors()
        return 1.0 if r2 is None else r2, error or 0.0, 0.0, {}
    sizes, right = (np.bincount(answers.actual, answers.amounts * own) for own in (1, answers.right))
    by_class = {table.classes[code]: float(right[code] / sizes[code]) for code in np.flatnonzero(sizes)}
    baseline = float(sizes.max() / sizes.sum())
    return answers.mean(answers.right), answers.standard_error(answers.right), baseline, by_class
