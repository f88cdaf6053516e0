"""`RuleSet`: the public face of a rule file.

Each method imports what it needs when called, so that running rules on records never loads numpy.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, overload

from treerules.model.errors import TreeRulesError
from treerules.model.expressions import Computed
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, Outcome
from treerules.model.size import size_in_words
from treerules.support.libraries import naming_missing_libraries, require

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from treerules.analysis.check.findings import CheckResult
    from treerules.analysis.diff.results import Diff
    from treerules.analysis.drift.results import Drift
    from treerules.analysis.evaluate.breakdown import Breakdown
    from treerules.analysis.evaluate.numeric import NumericEvaluation
    from treerules.analysis.evaluate.performance import Evaluation
    from treerules.engine.explain import Explanation
    from treerules.engine.record import Decision, RecordEngine
    from treerules.engine.table import TableEngine
    from treerules.model.costs import Costs
    from treerules.model.purpose import HeldOut, Purpose
    from treerules.suggestions import Suggestions


class RuleSet:
    """A list of rules: the first whose condition is true decides, otherwise the default.

    It is immutable, safe to share between threads, and pickles as its text.
    """

    __slots__ = ("__dict__", "__weakref__", "_decide")  # a slot is quicker to read than a cached property

    def __init__(self, model: RuleModel) -> None:
        if not isinstance(model, RuleModel):
            raise TreeRulesError("Make a RuleSet with treerules.load(path) or treerules.parse(text).")
        self._model = model
        self._decide: Callable[[Any], Decision] | None = None

    @property
    def model(self) -> RuleModel:
        """The frozen model, which the functions of the lower layers take."""
        return self._model

    @property
    def name(self) -> str | None:
        return self._model.name

    @property
    def version(self) -> str | None:
        """The author's label, from the `ruleset` line."""
        return self._model.version

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self._model.schema.inputs

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        """Every outcome that is not computed."""
        return self._model.outcomes

    @property
    def labels(self) -> tuple[Outcome, ...]:
        """The classes in data that the outcomes stand for. They are the columns of `predict_proba`."""
        return self._model.labels

    @property
    def output_names(self) -> tuple[str, ...]:
        """The further outputs that every decision has."""
        return self._model.output_names

    @property
    def rules(self) -> tuple[Rule, ...]:
        """The rules in order, without the default."""
        return self._model.rules

    @property
    def default(self) -> Default:
        return self._model.default

    @property
    def n_conditions(self) -> int:
        """A comparison, set test or missing test is 1; `between` is 2."""
        return self._model.n_conditions

    @property
    def n_terms(self) -> int:
        """The numbers that `score` and `add` lines hold."""
        return self._model.n_terms

    @property
    def n_values(self) -> int:
        """The values that `in` and `not in` list."""
        return self._model.n_values

    @property
    def purpose(self) -> Purpose:
        """The costs, weights and limits that the rules were made for."""
        return self._model.purpose

    @property
    def held_out(self) -> HeldOut | None:
        """How well the rules did on unseen rows. None if that is not recorded, or the logic was edited since."""
        return self._model.fresh_held_out

    @property
    def digest(self) -> str:
        """For an audit log: it changes with anything that a caller can see, names and reasons included."""
        return self._model.digest

    @property
    def fingerprint(self) -> str:
        """A short digest of the logic. Names, reasons, comments, counts and examples are no part of it."""
        return self._model.fingerprint

    @property
    def stale(self) -> bool:
        """Whether the logic was edited after its counts were measured."""
        return self._model.stale

    def decide(self, record: Any) -> Decision:
        """The decision for one record: a mapping, or an object with attributes."""
        decide = self._decide
        if decide is None:
            decide = self._decide = self._record_engine.decide
        return decide(record)

    def prepare(self) -> RuleSet:
        """Do now the work that the first `decide` would wait for. Returns the same ruleset."""
        _ = self._record_engine, self.fingerprint, self.digest
        return self

    def matches(self, record: Any) -> list[str]:
        """The names of all rules that are true for the record, in order."""
        return self._record_engine.matches(record)

    def explain(self, record: Any) -> Explanation:
        """Why the deciding rule holds, and which test stopped each earlier one."""
        from treerules.engine.explain import explain

        return explain(self._model, record, self._record_engine)

    def predict(self, X: Any) -> Any:
        """The outcome for each row: a numpy array, or for a Dask, Spark or lazy Polars frame a lazy result."""
        return self._table_engine.predict(X)

    def apply(self, X: Any) -> Any:
        """The name of the rule that decides each row."""
        return self._table_engine.apply(X)

    def decisions(self, X: Any, *, reasons: bool = False) -> Any:
        """A frame with each row's outcome, rule, confidence, outputs and scores, and its `reasons` if asked."""
        return self._table_engine.decisions(X, reasons)

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """For each row, the probability of each of `outcomes`. Needs fresh counts: see `measure`."""
        return self._table_engine.predict_proba(X)

    @overload
    def evaluate(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        count: Any = None,
        costs: Costs | None = None,
        beta: float = 1.0,
    ) -> Evaluation | NumericEvaluation: ...

    @overload
    def evaluate(
        self, X: Any, y: Any = None, *, by: Any, sample_weight: Any = None, count: Any = None
    ) -> Breakdown: ...

    @naming_missing_libraries()
    def evaluate(
        self,
        X: Any,
        y: Any = None,
        *,
        by: Any = None,
        sample_weight: Any = None,
        count: Any = None,
        costs: Costs | None = None,
        beta: float = 1.0,
    ) -> Evaluation | NumericEvaluation | Breakdown:
        """How well the rules, together and each alone, predict `y`. With `by`, the rates and errors of each group.

        Here and below, the weights, counts and costs that the file records apply unless others are given.
        """
        from treerules.analysis.evaluate import evaluate
        from treerules.analysis.evaluate.by_group import evaluate_by

        if by is not None:
            if costs or beta != 1:
                raise TreeRulesError("costs and beta are for the whole table: the figures by group use neither.")
            return evaluate_by(self._model, X, y, by, sample_weight=sample_weight, count=count)
        return evaluate(self._model, X, y, sample_weight=sample_weight, count=count, costs=costs, beta=beta)

    @naming_missing_libraries()
    def measure(self, X: Any, y: Any, *, sample_weight: Any = None, count: Any = None) -> RuleSet:
        """The same rules with counts taken from these rows."""
        from treerules.analysis.evaluate.recount import measure

        return RuleSet(measure(self._model, X, y, sample_weight=sample_weight, count=count))

    @naming_missing_libraries()
    def drift(self, X: Any, *, sample_weight: Any = None, count: Any = None) -> Drift:
        """How these rows differ from those that the rules were learned or measured on. Needs no labels."""
        from treerules.analysis.drift.watch import drift

        return drift(self._model, X, sample_weight=sample_weight, count=count)

    @naming_missing_libraries()
    def prune(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        count: Any = None,
        confidence: float = 0.25,
        costs: Costs | None = None,
    ) -> RuleSet:
        """These rules without what the data speaks against. The cost on these rows never rises."""
        from treerules.learn.revise.refit import refit

        return RuleSet(refit(self._model, X, y, sample_weight, costs, confidence, count=count, ranking=False))

    @naming_missing_libraries()
    def rank(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        count: Any = None,
        confidence: float = 0.25,
        costs: Costs | None = None,
    ) -> RuleSet:
        """These rules in the order that the learner would give them on this data."""
        from treerules.learn.revise.refit import refit

        return RuleSet(refit(self._model, X, y, sample_weight, costs, confidence, count=count, pruning=False))

    @naming_missing_libraries()
    def suggest(
        self,
        X: Any,
        y: Any,
        *,
        top: int = 5,
        sample_weight: Any = None,
        count: Any = None,
        costs: Costs | None = None,
        flag_rate: float | None = None,
        min_precision: float | None = None,
        monotone: Mapping[str, str | int] | None = None,
        default_class: Any = None,
        group: Any = None,
        time: Any = None,
        test: Any = None,
    ) -> Suggestions:
        """The edits that would help most, best first, if their gain on held-out rows is beyond luck.

        The options are those of learning and validating. Each suggestion's `edit` is placed in `to_text()`.
        """
        from treerules.suggestions import suggest

        aims: dict[str, Any] = {"costs": costs, "flag_rate": flag_rate, "min_precision": min_precision}
        rows = {"sample_weight": sample_weight, "count": count, "group": group, "time": time, "test": test}
        found = suggest(self.to_text(), X, y, top=top, monotone=monotone, default_class=default_class, **aims, **rows)
        return found.noting_lines_of("to_text()")

    @naming_missing_libraries()
    def check(
        self,
        X: Any = None,
        y: Any = None,
        *,
        overlaps: bool = False,
        sample_weight: Any = None,
        count: Any = None,
        costs: Costs | None = None,
    ) -> CheckResult:
        """Faults in the logic and, given data, rules that decide nothing or do harm."""
        from treerules.analysis.check import check

        return check(self._model, X, y, overlaps=overlaps, sample_weight=sample_weight, count=count, costs=costs)

    @naming_missing_libraries()
    def diff(
        self,
        other: RuleSet,
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        count: Any = None,
        costs: Costs | None = None,
    ) -> Diff:
        """What changes from these rules to `other` and, given data, which decisions do."""
        from treerules.analysis.diff import diff

        if not isinstance(other, RuleSet):
            raise TreeRulesError(f"diff compares with a RuleSet, not with {type(other).__name__}. Use load() first.")
        return diff(self._model, other.model, X, y, sample_weight=sample_weight, count=count, costs=costs)

    @naming_missing_libraries()
    def to_frame(self) -> Any:
        """A pandas frame with one row per rule."""
        from treerules.analysis.rule_frame import to_frame

        return to_frame(self._model)

    def plot(self, ax: Any = None) -> Any:
        """Draw the rules with matplotlib, and return the axes."""
        from treerules.formats.pictures.rule_table import plot_rules

        return plot_rules(self._model, ax)

    def to_graphviz(self) -> str:
        """The rules in Graphviz's DOT language."""
        from treerules.formats.pictures.rule_table import rules_dot

        return rules_dot(self._model)

    @naming_missing_libraries()
    def export(self, target: str, **options: Any) -> str | bytes:
        """The rules in another language or format, such as `export("sql", dialect="sqlite")`."""
        from treerules.formats.targets import export

        return export(self._model, target, **options)

    def to_text(self, *, counts: bool = True) -> str:
        """The canonical text, with its comments."""
        from treerules.language.formatter import format_model

        return format_model(self._model, counts=counts)

    def save(self, path: str | PathLike[str], *, overwrite: bool = True) -> None:
        """Write the rules to a file, whole or not at all: as JSON if its name ends in `.json`, else as text."""
        from treerules.support.atomic import write_text

        is_json = fspath(path).lower().endswith(".json")
        write_text(path, str(self.export("json")) if is_json else self.to_text(), overwrite=overwrite)

    # Two threads may each build an engine at first use; both are complete and either will do.
    @cached_property
    def _record_engine(self) -> RecordEngine:
        from treerules.engine.record import RecordEngine

        return RecordEngine(self._model)

    @cached_property
    def _table_engine(self) -> TableEngine:
        require("numpy", "numba", "pandas", "pyarrow")
        from treerules.engine.table import TableEngine

        return TableEngine(self._model)

    def __eq__(self, other: object) -> bool:
        """Equal but for comments and layout."""
        if not isinstance(other, RuleSet):
            return NotImplemented
        # The fingerprint tells the outcomes 1, 1.0 and true apart, which Python's == does not.
        same_logic = self.fingerprint == other.fingerprint
        return same_logic and self._model == other._model

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __reduce__(self) -> tuple[Callable[[str], RuleSet], tuple[str]]:
        return parse, (self.to_text(),)

    def __copy__(self) -> RuleSet:
        return self

    def __deepcopy__(self, memo: object) -> RuleSet:
        return self

    def __str__(self) -> str:
        return self.to_text().rstrip("\n")

    def _repr_html_(self) -> str:
        from treerules.formats.pictures.rule_table import rules_html

        return rules_html(self._model)

    def __repr__(self) -> str:
        name = "" if self.name is None else f" {self.name!r}"
        size = size_in_words(self._model)
        default = "computed" if isinstance(self.default.outcome, Computed) else repr(self.default.outcome)
        return f"<RuleSet{name}: {size}, default {default}{', stale counts' * self.stale}>"


def parse(text: str, filename: str | None = None) -> RuleSet:
    """Read a ruleset from its text, or from its JSON export. Errors name `filename`."""
    from treerules.language.parse import parse_model

    return RuleSet(parse_model(text, filename))


def load(path: str | PathLike[str]) -> RuleSet:
    """Read a ruleset from a `.rules` file, or from its JSON export."""
    from treerules.language.parse import load_model

    return RuleSet(load_model(path))


@naming_missing_libraries()
def import_rules(path: str | PathLike[str], **options: Any) -> RuleSet:
    """Read a policy from a `.sql`, `.dmn` or `.xlsx` file. What cannot be translated exactly is an error."""
    from treerules.formats.importing import import_model

    return RuleSet(import_model(path, **options))
