"""The cases of the benchmark of everything that call Python."""

import pickle
from functools import cache, partial

import polars as pl
import pyarrow as pa
from sklearn.tree import DecisionTreeClassifier

import treerules
from benchmarks.engine.workload import CATEGORIES
from benchmarks.everything.shapes import Shape, make_table
from benchmarks.everything.workload import SMALL, Case
from treerules import RuleClassifier, RuleRegressor, TreeClassifier, parse
from treerules.formats.importing import IMPORTER_BY_SUFFIX
from treerules.formats.targets import TARGETS


def warm(function, *arguments):
    function(*arguments)
    return partial(function, *arguments)


def export(target, w):
    options = {"dialect": "postgres"} if target == "sql" else {}
    SMALL.rules.export(target, **options)  # imports its libraries
    return partial(w.rules.export, target, **options)


def import_from(suffix, w):
    treerules.import_rules(SMALL.file(f"export{suffix}"))  # imports its libraries
    return partial(treerules.import_rules, w.file(f"export{suffix}"))


@cache
def load_revising(method):
    getattr(parse(SMALL.edited_text), method)(SMALL.X, SMALL.y)


def revise(method, w):
    load_revising(method)
    rules = parse(w.edited_text) if method == "suggest" else w.rules  # so that there is something to suggest
    return partial(getattr(rules, method), w.X, w.y)


def amounts(X):
    """A numeric target."""
    return (3 * X.n0 + X.n1.abs() * (X.n2 > 0) + X.n3 * X.n4 / 2).fillna(0).rename("amount")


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
    "decisions": lambda w: warm(w.rules.decisions, w.X),
    "evaluate": lambda w: partial(w.rules.evaluate, w.X, w.y),
    "measure": lambda w: partial(w.rules.measure, w.X, w.y),
    "drift": lambda w: partial(w.measured.drift, w.X),
    "check with data": lambda w: partial(w.rules.check, w.X, w.y),
    "diff with data": lambda w: partial(w.rules.diff, parse(w.edited_text), w.X, w.y),
}
ON_CLASSES = {
    "predict_proba": lambda w: warm(w.measured.predict_proba, w.X),
    "decisions with reasons": lambda w: partial(w.rules.decisions, w.X, reasons=True),
    "evaluate by group": lambda w: partial(w.rules.evaluate, w.X, w.y, by=w.X.index.to_numpy() % 50),
    "prune": lambda w: revise("prune", w),
    "rank": lambda w: revise("rank", w),
    "suggest": lambda w: revise("suggest", w),
}
TABLE_KINDS = {
    "string columns": lambda X: X.astype(dict.fromkeys(CATEGORIES, "string[pyarrow]")),
    "object columns": lambda X: X.astype(dict.fromkeys(CATEGORIES, object)),
    "Polars": pl.from_pandas,
    "Arrow": pa.table,
}
LEARNERS = {
    "fit compact": RuleClassifier,
    "fit c45": partial(RuleClassifier, "c45"),
    "fit tree": TreeClassifier,
    "fit points": partial(RuleClassifier, "points"),
    "fit a number": RuleRegressor,
}
AIMS = {"flag_rate": 0.1, "min_precision": 0.95, "costs": {("class1", "class0"): 5}}
SHAPES = [
    Shape(),
    Shape(50_000),
    Shape(1000, 1000),
    Shape(classes=50),
    Shape(20_000, categories=2000, dtype="object"),
    Shape(20_000, blank=0.95),
]
STUDIES = {
    "fit with counts": lambda X, y: partial(RuleClassifier().fit, X, y, count=1 + X.index.to_numpy() % 5),
    "validate": lambda X, y: partial(treerules.validate, X, y),
    "validate by group": lambda X, y: partial(treerules.validate, X, y, group=X.index.to_numpy() // 7),
    "validate by time": lambda X, y: partial(treerules.validate, X, y, time=X.index.to_numpy()),
    "distill": lambda X, y: partial(treerules.distill, TreeClassifier().fit(X, y), X),
    "compare on a number": lambda X, y: partial(treerules.compare, X, amounts(X)),
    "frontier": lambda X, y: partial(treerules.frontier, X, y, max_rules=4),
    "relearn": lambda X, y: partial(treerules.relearn, RuleClassifier().fit(X, y).ruleset_, X, y),
    "compare": lambda X, y: partial(treerules.compare, X, y),
    "size_curve": lambda X, y: partial(treerules.size_curve, TreeClassifier(), X, y),
    "error_estimates": lambda X, y: partial(treerules.error_estimates, TreeClassifier(), X, y),
    "tree predict": lambda X, y: warm(TreeClassifier().fit(X, y).predict, X),
    "from_sklearn": lambda X, y: partial(treerules.from_sklearn, DecisionTreeClassifier().fit(X.filter(like="n"), y)),
}


def fit(learner, shape):
    load_kernels(learner)
    return partial(learner().fit, *table_for(learner, shape))


def table_for(learner, shape):
    X, y = make_table(shape)
    return X, amounts(X) if learner is RuleRegressor else y


@cache
def load_kernels(learner):
    learner().fit(*table_for(learner, Shape(500)))


def study(prepare, shape):
    for learner in LEARNERS.values():
        load_kernels(learner)
    return prepare(*make_table(shape))


def python_cases(large):
    yield from cases_on_rules(large)
    yield from cases_on_rows(large)
    yield from learning_cases(large)


def cases_on_rules(large):
    exports = {f"export {target}": partial(export, target) for target in TARGETS}
    imports = {f"import {suffix[1:]}": partial(import_from, suffix) for suffix in IMPORTER_BY_SUFFIX}
    for feature, prepare in (ON_RULES | exports | imports).items():
        for w in (SMALL, large.long_rules, *large.format_2_rules, *(large.odd_rules if feature in ON_RULES else [])):
            yield Case("Python", feature, w.rules_title, partial(prepare, w))


def cases_on_rows(large):
    for feature, prepare in (ON_ROWS | ON_CLASSES).items():
        quick = [large.long_table, large.long_rules] if feature in ("predict", "evaluate", "measure") else []
        for w in (SMALL, large.medium, *quick, *large.format_2, *large.odd):
            if feature in ON_ROWS or w is not large.formula:
                yield Case("Python", feature, str(w), partial(prepare, w))
    w = large.long_table
    for kind, convert in TABLE_KINDS.items():
        yield Case("Python", "predict", f"{w}, {kind}", lambda convert=convert: warm(w.rules.predict, convert(w.X)))


def learning_cases(large):
    for feature, learner in LEARNERS.items():
        for shape in (Shape(500), *large.shapes(*SHAPES)):
            if shape.classes == 2 or feature not in ("fit points", "fit a number"):
                yield Case("Python", feature, str(shape), partial(fit, learner, shape))
    for aim, value in AIMS.items():
        for shape in (Shape(500), *large.shapes(Shape(20_000))):
            learner = partial(RuleClassifier, **{aim: value})
            yield Case("Python", f"fit with {aim}", str(shape), partial(fit, learner, shape))
    for feature, prepare in STUDIES.items():
        for shape in large.shapes(Shape(2000)):
            yield Case("Python", feature, str(shape), partial(study, prepare, shape))
