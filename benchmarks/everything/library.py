"""The cases of the benchmark of everything that call Python."""

import pickle
from functools import cache, partial

import polars as pl
import pyarrow as pa
from sklearn.tree import DecisionTreeClassifier

import treerules
from benchmarks.engine.workload import CATEGORIES
from benchmarks.everything.shapes import Shape, make_table
from benchmarks.everything.workload import LONG_RULES, LONG_TABLE, MEDIUM, ODD, SHAPES, SMALL, Case, usual
from treerules import RuleClassifier, TreeClassifier, parse
from treerules.formats.targets import TARGETS


def warm(function, *arguments):
    function(*arguments)
    return partial(function, *arguments)


def export(target, w):
    options = {"dialect": "postgres"} if target == "sql" else {}
    SMALL.rules.export(target, **options)  # imports its libraries
    return partial(w.rules.export, target, **options)


ON_RULES = {
    "parse": lambda w: partial(parse, w.text),
    "parse JSON": lambda w: partial(parse, w.rules.export("json")),
    "to_text": lambda w: w.rules.to_text,
    "pickle": lambda w: partial(pickle.dumps, w.rules),
    "first decide": lambda w: partial(
        lambda model, record: treerules.RuleSet(model).decide(record), w.rules.model, w.record
    ),
    "decide": lambda w: warm(w.rules.decide, w.record),
    "matches": lambda w: warm(w.rules.matches, w.record),
    "explain": lambda w: partial(w.rules.explain, w.record),
    "check": lambda w: w.rules.check,
    "diff": lambda w: partial(w.rules.diff, parse(w.edited_text)),
    "to_frame": lambda w: w.rules.to_frame,
}
ON_ROWS = {
    "predict": lambda w: warm(w.rules.predict, w.X),
    "predict_proba": lambda w: warm(w.rules.measure(w.X, w.y).predict_proba, w.X),
    "evaluate": lambda w: partial(w.rules.evaluate, w.X, w.y),
    "measure": lambda w: partial(w.rules.measure, w.X, w.y),
}
EDITS_ON_ROWS = {
    "check with data": lambda w: partial(w.rules.check, w.X, w.y),
    "diff with data": lambda w: partial(w.rules.diff, parse(w.edited_text), w.X, w.y),
    "prune": lambda w: partial(warm(SMALL.rules.prune, SMALL.X, SMALL.y) and w.rules.prune, w.X, w.y),
    "rank": lambda w: partial(warm(SMALL.rules.rank, SMALL.X, SMALL.y) and w.rules.rank, w.X, w.y),
}
TABLE_KINDS = {
    "string columns": lambda X: X.astype(dict.fromkeys(CATEGORIES, "string[pyarrow]")),
    "object columns": lambda X: X.astype(dict.fromkeys(CATEGORIES, object)),
    "Polars": pl.from_pandas,
    "Arrow": pa.table,
}
LEARNERS = {"fit compact": RuleClassifier, "fit c45": partial(RuleClassifier, method="c45"), "fit tree": TreeClassifier}
STUDIES = {
    "frontier": lambda X, y: partial(treerules.frontier, X, y, max_rules=4),
    "relearn": lambda X, y: partial(treerules.relearn, RuleClassifier().fit(X, y).ruleset_, X, y),
    "compare": lambda X, y: partial(treerules.compare, X, y),
    "size_curve": lambda X, y: partial(treerules.size_curve, TreeClassifier(), X, y),
    "error_estimates": lambda X, y: partial(treerules.error_estimates, TreeClassifier(), X, y),
    "tree predict": lambda X, y: warm(TreeClassifier().fit(X, y).predict, X),
    "from_sklearn": lambda X, y: partial(treerules.from_sklearn, DecisionTreeClassifier().fit(X.filter(like="n"), y)),
}


@cache
def load_kernels(learner):
    learner().fit(*make_table(Shape(500)))


def fit(learner, shape):
    load_kernels(learner)
    return partial(learner().fit, *make_table(shape))


def study(prepare, shape):
    for learner in LEARNERS.values():
        load_kernels(learner)
    return prepare(*make_table(shape))


def python_cases():
    case = partial(Case, "Python")
    for feature, prepare in ON_RULES.items():
        for w in (SMALL, LONG_RULES, *ODD[:3]):
            yield case(feature, w.rules_title, partial(prepare, w))
    exported = SMALL, usual(2000, 0)
    for target in TARGETS:
        for w in exported:
            yield case(f"export {target}", w.rules_title, partial(export, target, w))
    for feature, prepare in ON_ROWS.items():
        for w in (SMALL, LONG_TABLE, LONG_RULES, *ODD):
            yield case(feature, str(w), partial(prepare, w))
    for kind, convert in TABLE_KINDS.items():
        prepare = partial(lambda convert: warm(LONG_TABLE.rules.predict, convert(LONG_TABLE.X)), convert)
        yield case("predict", f"{LONG_TABLE}, {kind}", prepare)
    for feature, prepare in EDITS_ON_ROWS.items():
        for w in (SMALL, MEDIUM, *ODD):
            yield case(feature, str(w), partial(prepare, w))
    for feature, learner in LEARNERS.items():
        for title, shape in SHAPES.items():
            yield case(feature, title, partial(fit, learner, shape))
    for feature, prepare in STUDIES.items():
        yield case(feature, "2,000 rows", partial(study, prepare, Shape(2000)))
