"""Rulesets with records of the declared types, and what the reference evaluator makes of them."""

import math
import os
import random
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from itertools import product

from tests.generators import probe_records, random_model
from treerules.language.formatter import format_model
from treerules.language.literals import format_value
from treerules.language.parse import parse_model
from treerules.model.errors import DataError
from treerules.model.reference import first_match
from treerules.model.rules import RuleModel
from treerules.model.schema import InputType

EFFORT = int(os.environ.get("TREERULES_TEST_EFFORT", "1"))  # multiplies the number of generated rulesets
NAN = math.nan


@dataclass
class Case:
    model: RuleModel
    records: list

    def expected(self, gives):
        return [self._answer(record, gives) for record in self.records]

    def _answer(self, record, gives):
        try:
            rule = self.model.deciders[first_match(self.model, record)]
        except DataError as error:
            if "is required" not in str(error):
                raise
            return None
        return rule.outcome if gives == "outcome" else rule.name

    def check(self, answers, gives):
        for record, answer, expected in zip(self.records, answers, self.expected(gives), strict=True):
            assert answer == expected, f"{record}\n{format_model(self.model, counts=False)}"

    def keeping(self, keep):
        """The case with only the records whose every value is one to keep."""
        return replace(self, records=[record for record in self.records if all(map(keep, record.values()))])


def column_type(item):
    if item.type is InputType.DATETIME:
        return "aware" if item.aware else "naive"
    if item.type in (InputType.CATEGORY, InputType.ORDERED):
        return "number" if item.categories and isinstance(item.categories[0], float) else "text"
    return item.type.value


def generated(count, seed, **switches):
    rng = random.Random(seed)
    for _ in range(count * EFFORT):
        model = random_model(rng, **switches)
        records = []
        for probe in probe_records(model, rng, 40, respelt=False, loose_types=False):
            record = {item.name: probe[item.name] for item in model.used_inputs}
            for item in model.used_inputs:
                if rng.random() < 0.08:
                    record[item.name] = rng.choice(_blanks(item))
            records.append(record)
        yield Case(model, records)


def _blanks(item):
    kind = column_type(item)
    if kind == "text":
        return [None, "", "   ", *(marker for marker in item.missing_markers if isinstance(marker, str))]
    return [None, NAN] if kind == "number" else [None]


def grid(text, **values):
    """A ruleset with every combination of these values."""
    return Case(parse_model(text), [dict(zip(values, row, strict=True)) for row in product(*values.values())])


def for_each_value(values):
    """A ruleset that has a rule for each text, gives it as the outcome, and keeps it in names and reasons."""
    rules = "".join(
        f"rule {format_value(value)}: if x = {format_value(value)} then {format_value(value)} "
        f"because {format_value(value)}\n"
        for value in values[::2]
    )
    rest = ", ".join(map(format_value, values[1::2]))
    text = f'ruleset {format_value("".join(values))}\n{rules}if x not in {{{rest}}} then "unknown"\ndefault "listed"'
    return grid(text, x=[*values, "other", None])


def for_each_name(names):
    rules = "".join(f"if {format_value(name)} >= 1 then {number}\n" for number, name in enumerate(names))
    records = [{name: float(name == chosen) for name in names} for chosen in [*names, None]]
    return Case(parse_model(rules + "default -1"), records)


AWKWARD_TEXT = [
    *["it's", "''", '"', "\\", "a\\", "\\'", "\\n", "\\u0041", "a\nb", "a\r\nb", "a\tb", "`", "*/ 1 /*", "-- x", "a;b"],
    *['"""', "'''", "{0}", "%s", "?", ":name", "$1", "]]>", "<a b='c'>", "&amp;", "<r>x</r>", "a|b", "a b", "a  b "],
    *["é", "年齢", "🙂", "a\u2028b", "a\x85b", "a\x7fb", "=1+1", "NULL", "NaN", "1", "1.0", "1d", "24h", "[x](y)"],
]
DEFAULT_ONLY = grid('default "ok"')
ARITHMETIC = grid(
    """
    input a: number
    input b: number missing {-999}
    let ratio = a / b
    let total = 0.1 + 0.2 + a
    let chained = (ratio + 1) / (a - b / 2) - -ratio
    rule half: if ratio = 0.5 then "half"
    rule third: if ratio = 0.3333333333333333 then "third"
    rule rounded: if total > 0.3 and total < 0.31 and b = 2 then "rounded"
    rule undefined: if ratio is missing then "undefined"
    rule chain: if not (chained < 1) then "large"
    rule gap: if chained is missing then "gap"
    default "small"
    """,
    a=[0.0, 1.0, -3.0, 7.0, None],
    b=[0.0, 2.0, 3.0, -999.0, None],
)
MISSING = grid(
    """
    input n: number missing {-999}
    input c: category {"a", "b"} missing {"?", -1}
    input r: boolean required
    if n > 5 and c != "a" then 1
    if not (n >= 0) then 2
    if n not in {1, 2} and c is missing then 3
    if n is missing and c is not missing then 4
    if not (c = "b" or r = true) then 5
    default 0
    """,
    n=[None, NAN, -999.0, -1.0, 1.0, 6.0],
    c=[None, "", "  ", "?", "-1", "a", "b", "z"],
    r=[None, True, False],
)
UNUSUAL = grid(
    """
    input g: ordered {"low", "gone", "high"} missing {-1}
    input n: number missing {0}
    input b: boolean missing {false}
    input d: date missing {1900-01-01}
    rule nothing_below: if g < "low" then 1
    rule reversed: if g between "high" and "low" or n between 2 and 1 then 2
    rule marker: if n = 0 or b = false or d = 1900-01-01 then 3
    rule contradiction: if n > 1 and n < 1 then 4
    rule unknown: if not (g between "gone" and "high") and n != 0 then 5
    rule early: if d < 2000-01-01 or b != false then 6
    default 0
    """,
    g=["low", "high", "other", None],
    n=[0.0, 1.0, 1.5],
    b=[True, False],
    d=[date(1900, 1, 1), date(1900, 1, 2), date(2000, 1, 1)],
)
INFINITY = grid(
    """
    let gap = a - b
    if gap is missing then "undefined"
    if gap > 1e300 then "huge"
    if a != 0 and b < 0 then "negative"
    default "other"
    """,
    a=[math.inf, -math.inf, 1.0],
    b=[math.inf, -math.inf, NAN, 0.0],
)
TIMES = grid(
    """
    input t: datetime missing {1900-01-01T00:00:00Z}
    if t in {2024-01-31T09:30:00.5Z, 2024-01-31T09:30:01Z} then 1
    if t <= 2024-01-31T09:30:00.25Z then 2
    if t != 2024-01-31T09:30:00.75Z then 3
    default 0
    """,
    t=[
        *(datetime(2024, 1, 31, 9, 30, tzinfo=UTC) + timedelta(seconds=step / 4) for step in range(-1, 6)),
        datetime(1900, 1, 1, tzinfo=UTC),
        None,
    ],
)
KEYWORDS = grid("if `true` > 1 and b = true then true default false", true=[0.0, 2.0], b=[True, False])
WRITTEN = [
    KEYWORDS,
    DEFAULT_ONLY,
    MISSING,
    UNUSUAL,
    ARITHMETIC,
    TIMES,
    for_each_value(AWKWARD_TEXT),
    for_each_name(AWKWARD_TEXT),
]


def spell_time(value):
    """ISO text, in each of the forms that exports without time types allow."""
    text = value.isoformat()
    if isinstance(value, datetime) and value.day % 2:
        text = text.replace("+00:00", "Z").replace(".500000", ".5").replace("T", " ")
    return text
