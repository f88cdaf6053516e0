"""Seeded random rulesets, and records that probe their edges."""

import math
import random
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

from treerules.model.conditions import (
    And,
    Between,
    Compare,
    CompareNames,
    InSet,
    IsMissing,
    Not,
    Or,
    TextMatch,
    iter_tests,
    literals,
)
from treerules.model.counts import Counts
from treerules.model.expressions import (
    CALENDAR_FUNCTIONS,
    Add,
    Arithmetic,
    Call,
    Computed,
    Constant,
    Let,
    Negate,
    Reference,
    Score,
)
from treerules.model.purpose import HeldOut, Purpose
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, InputType, NamedConstant, Schema, Target

PLAIN_WORDS = ["red", "green", "blue", "amber", "north", "south", "east", "west", "gold", "iron", "oak", "elm"]
# No two of these differ only in case, outer spaces or Unicode form.
AWKWARD_WORDS = [
    *["annual income", 'say "hi"', "it's", "a,b", "back`tick", "line\nbreak", "tab\there", "back\\slash", "a.b"],
    *["if", "not", "default", "missing", "select", "class", "true", "None", "007", "1st", "# no comment", "{x}"],
    *["größe", "年齢", "возраст", "आय", "🙂", "<b>&amp;", "[bold]", "=1+1", "100%", "'; DROP TABLE t; --", "$x"],
]
NUMBERS = [-7.5, -1.0, 0.0, 0.1, 0.2, 0.3, 1.0, 2.0, 3.0, 18.0, 42.5, 80000.0]
EXTREME_NUMBERS = [0.1 + 0.2, 1 / 3, 1e-5, 1e-300, 2.0**53, 1e22, -1e300]
OUTCOME_KINDS = ("text", "int", "float", "bool")
FORMAT_1_TYPES = tuple(kind for kind in InputType if kind not in (InputType.TEXT, InputType.TIME))
FEATURES = (
    "constants",
    "names",
    "functions",
    "calendar",
    "text",
    "scores",
    "outputs",
    "computed",
    "ranges",
    "paths",
    "means",
    "notes",
)
AMOUNTS = [0.1, 0.2, 0.3, 1.005, 2.675, 2.5, -0.5, 19.99, 1234.56]
_ORDERINGS = ["<", "<=", ">", ">="]


def random_model(
    rng: random.Random,
    *,
    n_rules=None,
    n_inputs=None,
    types=FORMAT_1_TYPES,
    outcomes=OUTCOME_KINDS,
    awkward=True,
    extreme_numbers=True,
    markers=True,
    required=True,
    lets=True,
    nesting=True,
    open_categories=True,
    number_categories=True,
    aware=True,
    counts=True,
):
    """A valid model, equal to what its text parses to. Each switch allows a feature; none forces it.

    `types` and `outcomes` list the kinds to draw from. Without `nesting`, rules are conjunctions of tests.
    """
    words = PLAIN_WORDS + AWKWARD_WORDS if awkward else PLAIN_WORDS
    numbers = NUMBERS + EXTREME_NUMBERS if extreme_numbers else NUMBERS
    n_inputs = n_inputs or rng.randint(1, 6)
    names = rng.sample(words + [f"x{index}" for index in range(n_inputs + 3)], n_inputs + 3)
    inputs, pools = [], {}
    for name in names[:n_inputs]:
        kind = InputType(rng.choice(list(types)))
        pools[name] = pool = _pool(rng, kind, words, numbers, number_categories, aware)
        is_open = kind is InputType.CATEGORY and open_categories and rng.random() < 0.25
        listed = kind in (InputType.CATEGORY, InputType.ORDERED) and not is_open
        marked = _markers(rng, kind, pool) if markers and rng.random() < 0.3 else ()
        inputs.append(
            Input(name, kind, tuple(pool) if listed else (), required and rng.random() < 0.15, marked, is_open)
        )

    kinds = {item.name: item.type for item in inputs}
    derived = []
    for name in names[n_inputs : n_inputs + (rng.randint(0, 2) if lets else 0)]:
        operands = [other for other, kind in kinds.items() if kind is InputType.NUMBER]
        if operands:
            derived.append(Let(name, _expression(rng, operands, 2)))
            kinds[name], pools[name] = InputType.NUMBER, rng.sample(NUMBERS, 4)

    classes = _classes(rng, rng.choice(list(outcomes)), words)
    rules = tuple(
        Rule(
            f"{rng.choice(words)}_{index}",
            _condition(rng, kinds, pools, 3) if nesting else _conjunction(rng, kinds, pools),
            rng.choice(classes),
            pinned=rng.random() < 0.1,
            reason=rng.choice(words) if rng.random() < 0.3 else None,
        )
        for index in range(rng.randint(0, 8) if n_rules is None else n_rules)
    )
    model = RuleModel(
        Schema(tuple(inputs), Target(names[-1], tuple(classes)) if rng.random() < 0.7 else None),
        rules,
        Default(rng.choice(classes), rng.choice(words) if rng.random() < 0.3 else None),
        tuple(derived),
        name=rng.choice(words) if rng.random() < 0.5 else None,
    )
    if counts and rng.random() < 0.5:
        weighted = rng.random() < 0.3
        model = model.with_counts([_counts(rng, classes, weighted) for _ in model.deciders])
    return model


def random_policy(
    rng: random.Random,
    *,
    features=FEATURES,
    n_rules=None,
    n_inputs=None,
    types=tuple(InputType),
    outcomes=OUTCOME_KINDS,
    awkward=True,
    extreme_numbers=False,
    counts=True,
    whole_points=False,
    **switches,
):
    """A model of format 2, equal to what its text parses to. The other options are those of `random_model`.

    Each of `features` is allowed, not forced: named `constants`; tests of two `names`; number `functions`; `calendar`
    functions; `text` matches; `scores`; `outputs`; `computed` outcomes, outputs and amounts; valid `ranges`; dotted
    `paths` as names; `means`; and `notes`, which decide nothing. With `whole_points`, scores add whole constants.
    """
    words = PLAIN_WORDS + AWKWARD_WORDS if awkward else PLAIN_WORDS
    kinds = rng.choices(list(types), k=2) + [kind for kind in types if kind == "number"]
    options = {"outcomes": outcomes, "awkward": awkward, "extreme_numbers": extreme_numbers, "counts": False}
    base = random_model(rng, n_rules=0, n_inputs=n_inputs or rng.randint(2, 5), types=kinds, **options, **switches)
    draw = _PolicyDraw(rng, features, words, switches.get("nesting", True))
    for item in base.schema.inputs:
        draw.input(item, NUMBERS + EXTREME_NUMBERS * extreme_numbers, switches.get("aware", True))
    for index in range(rng.randint(0, 3)):
        draw.derived(f"d{index}", switches.get("lets", True), whole_points)

    computed = draw.takes("computed", 0.25) and bool({"int", "float"} & set(outcomes))
    classes = _classes(rng, "float" if computed else rng.choice(list(outcomes)), words)
    outputs = {}
    for name in rng.sample(["queue", "limit", "a b" if awkward else "fee"], rng.randint(1, 3) * draw.takes("outputs")):
        outputs[name] = _classes(rng, rng.choice(OUTCOME_KINDS), words)

    def verdict():
        given = tuple((name, draw.given(values, "computed" in features)) for name, values in outputs.items())
        return {"outcome": draw.given(classes, computed), "reason": draw.reason(), "outputs": given}

    count = rng.randint(1, 6) if n_rules is None else n_rules
    rules = tuple(Rule(f"{rng.choice(words)}_{index}", draw.condition(), **verdict()) for index in range(count))
    labels = ["yes", "no"] if not computed and draw.takes("means", 0.3) else None
    means = tuple((outcome, rng.choice(labels)) for outcome in classes) if labels else ()
    target = Target("result", () if computed else tuple(classes), means)
    lets = (*draw.numbers, *draw.lets)
    model = RuleModel(Schema(tuple(draw.inputs), target), rules, Default(**verdict()), lets, name=base.name)
    model = replace(model, constants=tuple(draw.constants))
    if counts and not computed and rng.random() < 0.4:
        model = model.with_counts([_counts(rng, labels or classes, False) for _ in model.deciders])
    if draw.takes("notes"):
        purpose, held_out = _purpose(rng, labels or classes, words), HeldOut("accuracy", 0.75, rng.choice(words), 120)
        model = replace(model, version=rng.choice(words), purpose=purpose, held_out=rng.choice([held_out, None]))
    return model


class _PolicyDraw:
    """Draws the parts of one policy, each from the names drawn before it."""

    def __init__(self, rng, features, words, nesting):
        self.rng, self.features, self.words, self.nesting = rng, features, words, nesting
        self.inputs, self.lets, self.numbers, self.constants = [], [], [], []
        self.kinds, self.pools, self.families = {}, {}, {}

    def takes(self, feature, chance=0.5):
        return feature in self.features and self.rng.random() < chance

    def reason(self):
        return self.rng.choice(self.words) if self.rng.random() < 0.5 else None

    def input(self, item, numbers, aware):
        """The input, and perhaps a twin to compare it with."""
        rng = self.rng
        marked_number = any(isinstance(marker, float) for marker in item.missing_markers)
        pool = list(item.categories) or _pool(rng, item.type, self.words, numbers, False, aware)
        if item.open and marked_number:
            pool = rng.sample(NUMBERS, 3)
        if item.type in ("number", "date", "datetime", "time") and self.takes("ranges", 0.2):
            item = replace(item, valid=(min(pool), max(pool)))
        if self.takes("notes", 0.2):
            item = replace(item, fixed=True)
        if self.takes("paths", 0.2):
            item = replace(item, name=f"order.f{len(self.inputs)}")
        for own in [item, replace(item, name=f"twin{len(self.inputs)}")][: 1 + self.takes("names")]:
            self.inputs.append(own)
            self.kinds[own.name], self.pools[own.name] = own.type, pool
            self.families[own.name] = None if own.type is InputType.NUMBER else item.name

    def derived(self, name, lets, whole_points):
        rng = self.rng
        if self.takes("scores"):
            points = [-12.0, -3.0, 0.0, 1.0, 5.0, 9.0] if whole_points or rng.random() < 0.5 else AMOUNTS
            adds = tuple(
                Add(
                    self.expression(1) if not whole_points and self.takes("computed", 0.2) else Constant(point),
                    self.condition() if rng.random() < 0.85 else None,
                    self.reason(),
                )
                for point in rng.choices(points, k=rng.randint(0, 5))
            )
            score = Score(name, rng.choice(points), adds)
            fixed = [add.amount.value for add in adds if isinstance(add.amount, Constant)]
            totals = (score.start + sum(rng.sample(fixed, rng.randint(0, len(fixed)))) for _ in range(4))
            self.lets.append(score)
            pool = list(dict.fromkeys(round(total, 6) + 0.0 for total in totals))
        elif lets and not isinstance(expression := self.expression(2), Constant):
            self.lets.append(Let(name, expression))
            pool = rng.sample(NUMBERS, 4)
        else:
            return
        self.kinds[name], self.pools[name], self.families[name] = InputType.NUMBER, pool, None

    def expression(self, depth):
        rng = self.rng
        function = rng.choice(list(CALENDAR_FUNCTIONS))
        dated = [item.name for item in self.inputs if item.type in CALENDAR_FUNCTIONS[function]]
        if dated and self.takes("calendar", 0.4):
            return Call(function, tuple(map(Reference, rng.choices(dated, k=1 + (function == "days_between")))))
        numbers = [name for name, kind in self.kinds.items() if kind is InputType.NUMBER]
        if depth == 0 or rng.random() < 0.15:
            return Reference(rng.choice(numbers)) if numbers and rng.random() < 0.7 else Constant(rng.choice(AMOUNTS))
        first, second, third = (self.expression(depth - 1) for _ in range(3))
        if self.takes("functions"):
            digits = Constant(float(rng.choice([-1, 0, 1, 2])))
            forms = [("min", first, second), ("max", first, second, third), ("abs", first)]
            function, *arguments = rng.choice([*forms, ("round", first), ("round", first, digits)])
            return Call(function, tuple(arguments))
        return Negate(first) if rng.random() < 0.1 else Arithmetic(rng.choice("+-*/"), first, second)

    def given(self, values, may_compute):
        number = not isinstance(values[0], str | bool)
        if may_compute and number and self.rng.random() < 0.6:
            return Computed(self.expression(2))
        return self.rng.choice(values)

    def condition(self):
        if self.nesting:
            return self._varied(_condition(self.rng, self.kinds, self.pools, 2))
        return self._varied(_conjunction(self.rng, self.kinds, self.pools))

    def _varied(self, node):
        """The condition with some of its tests turned into those of format 2."""
        rng = self.rng
        if isinstance(node, And | Or):
            return type(node)(tuple(map(self._varied, node.parts)))
        if isinstance(node, Not):
            return Not(self._varied(node.part))
        name, kind = node.name, self.kinds[node.name]
        others = [other for other, family in self.families.items() if family == self.families[name] and other != name]
        if others and self.takes("names", 0.35):
            ordered = kind not in (InputType.CATEGORY, InputType.BOOLEAN, InputType.TEXT)
            return CompareNames(name, rng.choice(["=", "!=", *_ORDERINGS * ordered]), rng.choice(others))
        if kind is InputType.TEXT and self.takes("text", 0.7):
            word = rng.choice(self.pools[name])
            part = rng.choice([word, word[:2], word[-2:].upper(), word[1:3] or word, "%", "_", " "])
            return TextMatch(name, rng.choice(["contains", "starts with", "ends with"]), part)
        if isinstance(node, Compare | InSet) and self.takes("constants", 0.25):
            value = node.value if isinstance(node, Compare) else node.values
            constant = NamedConstant(f"k{len(self.numbers) + len(self.constants)}", value)
            if isinstance(value, float):
                self.numbers.append(Let(constant.name, Constant(value)))
            else:
                self.constants.append(constant)
            return replace(node, constants=(constant,))
        return node


def _purpose(rng, classes, words):
    settings = {
        "costs": (((classes[0], classes[1]), 5.0), ((classes[1], classes[0]), 0.5)),
        "class_weights": ((classes[0], 3.0),),
        "weight_column": rng.choice(words),
        "weighted": True,
        "count_column": rng.choice(words),
        "flagged": classes[0],
        "flag_rate": 0.1,
        "min_precision": 0.25,
    }
    return Purpose(**dict(rng.sample(list(settings.items()), rng.randint(0, 3))))


def _pool(rng, kind, words, numbers, number_categories, aware):
    """The literals that tests on one input draw from: few, so that rules overlap."""
    if kind is InputType.NUMBER:
        return rng.sample(numbers, 4)
    if kind is InputType.BOOLEAN:
        return [False, True]
    if kind is InputType.DATE:
        return [date(2024, 2, 28) + timedelta(days) for days in rng.sample([-20000, -59, 0, 1, 2, 307], 3)]
    if kind is InputType.DATETIME:
        start = datetime(2024, 2, 29, tzinfo=UTC if aware and rng.random() < 0.5 else None)
        return [start + timedelta(seconds=offset) for offset in rng.sample([-2e9, -1, 0, 1e-6, 34200.5, 86400], 3)]
    if kind is InputType.TIME:
        return rng.sample([time(0), time(6, 30), time(12), time(18), time(18, 0, 1), time(23, 59, 59, 500000)], 3)
    if kind is InputType.TEXT:
        return rng.sample(words, 3)
    return rng.sample(NUMBERS if number_categories and rng.random() < 0.2 else words, rng.randint(1, 5))


def _markers(rng, kind, pool):
    options = ["?", "n/a"]
    if isinstance(pool[0], float):
        options.append(-999.0)
    if kind is InputType.DATE:
        options.append(date(1900, 1, 1))
    return tuple(rng.sample(options, rng.randint(1, 2)))


def _classes(rng, kind, words):
    options = {"text": words, "int": [-1, 0, 1, 2, 10], "float": [-0.5, 0.0, 1.0, 2.5], "bool": [False, True]}[kind]
    return rng.sample(options, rng.randint(2, min(4, len(options))))


def _counts(rng, classes, weighted):
    rows = [rng.choice([0, 1, 7, 120]) for _ in classes]
    return Counts.of(classes, rows, [count * rng.uniform(0.1, 3) for count in rows] if weighted else None)


def _expression(rng, operands, depth):
    draw = rng.random()
    if depth == 0 or draw < 0.15:
        return Reference(rng.choice(operands)) if rng.random() < 0.7 else Constant(rng.choice(NUMBERS))
    if draw < 0.3:
        return Negate(_expression(rng, operands, depth - 1))
    return Arithmetic(rng.choice("+-*/"), _expression(rng, operands, depth - 1), _expression(rng, operands, depth - 1))


def _conjunction(rng, kinds, pools):
    tests = tuple(_test(rng, kinds, pools) for _ in range(rng.randint(1, 4)))
    return And(tests) if len(tests) > 1 else tests[0]


def _condition(rng, kinds, pools, depth):
    draw = rng.random()
    if depth == 0 or draw < 0.75 - 0.18 * depth:
        return _test(rng, kinds, pools)
    if draw > 0.88:
        return Not(_condition(rng, kinds, pools, depth - 1))
    parts = tuple(_condition(rng, kinds, pools, depth - 1) for _ in range(rng.randint(2, 3)))
    return And(parts) if rng.random() < 0.65 else Or(parts)


def _test(rng, kinds, pools):
    name = rng.choice(list(kinds))
    pool, draw = pools[name], rng.random()
    if draw < 0.12:
        return IsMissing(name, rng.random() < 0.5)
    if draw < 0.3:
        return InSet(name, tuple(rng.sample(pool, rng.randint(1, min(3, len(pool))))), rng.random() < 0.4)
    if draw < 0.45 or kinds[name] in (InputType.CATEGORY, InputType.BOOLEAN, InputType.TEXT):
        return Compare(name, rng.choice(["=", "!="]), rng.choice(pool))
    if draw < 0.57:
        order = pool.index if kinds[name] is InputType.ORDERED else None
        return Between(name, *sorted(rng.choices(pool, k=2), key=order))
    return Compare(name, rng.choice(_ORDERINGS), rng.choice(pool))


def probe_records(model, rng, n, *, missing=True, unknown=True, respelt=True, loose_types=True):
    """`n` valid records with every input, drawn from each literal and its nearest neighbours.

    - `missing`: None and the input's markers; with `loose_types` also NaN, blank text, pd.NA and NaT.
    - `unknown`: categories that no rule or declaration lists.
    - `respelt`: categories in another case, padded, or in another Unicode form.
    - `loose_types`: numbers as int, Decimal or text, booleans as 0/1 or words, dates as text.

    Turn the last two off for exports, which take values of the declared types and spelling.
    A required input is never missing.
    """
    used = {item.name: item for item in model.used_inputs}
    seen = {}
    for condition in model.used_conditions:
        for test in iter_tests(condition):
            matched = [test.value, f"a{test.value}", f"{test.value}z"] if isinstance(test, TextMatch) else []
            seen.setdefault(test.name, []).extend([*literals(test), *matched])
    for test in model.name_comparisons:  # so that the two are sometimes equal
        seen[test.name] = seen[test.other] = seen[test.name] + seen.get(test.other, [])
    calculates = model.format_version > 1 and bool(model.used_lets or model.computed)
    columns = {}
    for declared in model.schema.inputs:
        item = used.get(declared.name, declared)
        values = _edge_values(item, [*seen.get(item.name, []), *(item.valid or ())], unknown)
        values += AMOUNTS if calculates and item.type is InputType.NUMBER else []
        values = [v for v in values if v not in item.missing_markers]
        values = [v for v in values if not item.valid or item.valid[0] <= v <= item.valid[1]]
        blanks = _missing_forms(item, loose_types) if missing and not item.required else []
        # Whole shuffled rounds, so that every value is tried once `n` is large enough.
        column = []
        while len(column) < n:
            batch = values + [_disguise(rng, item, value, respelt, loose_types) for value in values]
            batch += rng.sample(blanks, min(len(blanks), 1 + len(values) // 2))
            column += rng.sample(batch, len(batch))
        columns[item.name] = column
    return [{name: column[row] for name, column in columns.items()} for row in range(n)]


def _edge_values(item, seen, unknown):
    seen = list(dict.fromkeys(seen))
    if item.type is InputType.NUMBER:
        # Zero has no neighbours here but the smallest normal floats: databases refuse or flush subnormals.
        near = [math.nextafter(v, side) if v else math.copysign(2.3e-308, side) for v in seen for side in _SIDES]
        return [*seen, *near, 0.0, 1.0, -2.0, 3.0]
    if item.type is InputType.BOOLEAN:
        return [False, True]
    if item.type is InputType.DATE:
        return [day + timedelta(step) for day in seen or [date(2024, 1, 31)] for step in (-1, 0, 1)]
    if item.type is InputType.DATETIME:
        moments = seen or [datetime(2024, 1, 31, 9, 30, tzinfo=UTC if item.aware else None)]
        return [moment + timedelta(microseconds=step) for moment in moments for step in (-1, 0, 1)]
    if item.type is InputType.TIME:
        moments = [datetime.combine(date(2024, 1, 31), at) for at in seen or [time(9, 30)]]
        return [(moment + timedelta(microseconds=step)).time() for moment in moments for step in (-1, 0, 1)]
    if item.type is InputType.TEXT:
        return [*(text for text in seen if text.strip()), "never seen"]
    known = list(item.categories) or ["anything"]
    return known + ([12345.0 if isinstance(known[0], float) else "never seen"] if unknown else [])


_SIDES = (-math.inf, math.inf)


def _missing_forms(item, loose_types):
    if not loose_types:
        numeric = item.type is InputType.NUMBER or any(isinstance(value, float) for value in item.categories)
        own = float if numeric else date if item.type is InputType.DATE else str
        fits = item.type not in (InputType.BOOLEAN, InputType.DATETIME, InputType.TIME)
        return [None, *(marker for marker in item.missing_markers if fits and type(marker) is own)]
    import pandas as pd

    return [None, math.nan, "", "  ", pd.NA, pd.NaT, *item.missing_markers]


def _disguise(rng, item, value, respelt, loose_types):
    """Another way to write the same value."""
    forms = [value]
    if isinstance(value, str):
        if respelt:
            forms += [value.upper(), f" {value} ", value.replace("ö", "o\u0308").replace("e", "\uff45")]
    elif loose_types and isinstance(value, bool):
        forms += [int(value), "TRUE" if value else "False", "yes" if value else "No"]
    elif loose_types and isinstance(value, float):
        forms += [repr(value), Decimal(value), *([int(value)] if value.is_integer() else [])]
    elif loose_types and isinstance(value, datetime):
        forms += [value.isoformat(), *([value.astimezone(timezone(timedelta(hours=5.5)))] if value.tzinfo else [])]
    elif loose_types and isinstance(value, time):
        forms.append(value.isoformat())
    elif loose_types:
        forms += [value.isoformat(), datetime(value.year, value.month, value.day, 23, 59)]
    return rng.choice(forms)
