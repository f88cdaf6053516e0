from dataclasses import replace

import pytest

from treerules import TreeRulesError
from treerules.language.formatter import format_model
from treerules.language.literals import format_value
from treerules.language.parse import parse_model


def formatted(text, **options):
    return format_model(parse_model(text), **options)


def test_layout_is_canonical():
    untidy = """
    # About this file.

    INPUT `age` : Number missing{-1,} REQUIRED
    Example{age:17.0}Gives"no"
    input default:boolean  # a keyword as a name
    target t:"no","yes"
    # Why.
    rule minor PINNED:IF(age<18.00)THEN"no"BECAUSE"Too young"
    rule both: if age>=8e4 or NOT default==TRUE and age Between 1 and 2 then "yes"
    if age > 3 then "no"   if age > 2 then "no"
    DEFAULT "yes"
    # The end.
    """
    assert formatted(untidy) == (
        """\
# About this file.

target t: "no", "yes"

input age: number required missing {-1}
input default: boolean  # a keyword as a name

# Why.
rule minor pinned: if age < 18 then "no" because "Too young"

rule both:
    if age >= 80000
    or (not (default = true) and age between 1 and 2)
    then "yes"

if age > 3 then "no"
if age > 2 then "no"

default "yes"

example {age: 17} gives "no"

# The end.
"""
    )


def test_comments_stay_beside_what_they_describe():
    text = """\
input a: number
input b: category {"x",  # first
    "y"}

rule r:  # on the name
    if a > 1  # on a
    # about b
    and b = "x"
    then 1  # on the outcome

default 0
"""
    assert formatted(text) == text


def test_a_rule_shortened_by_a_program_keeps_its_comments():
    model = parse_model("if a > 1 and b > 2 # on b\n and c > 3 # on c\n then 1 default 0")
    rule = model.rules[0]
    text = format_model(replace(model, rules=(replace(rule, condition=rule.condition.parts[0]),)))
    assert "# on b" in text
    assert "# on c" in text
    assert parse_model(text).rules[0].condition == rule.condition.parts[0]


def test_long_lines_are_wrapped_but_not_within_between():
    values = ", ".join(f'"value {index}"' for index in range(60))
    ranges = " or ".join(f"x between {index} and {index * 111}" for index in range(30))
    lines = formatted(f"if c in {{{values}}} and ({ranges}) then 1 default 0").splitlines()
    assert max(map(len, lines)) <= 100
    assert all(line.count("between") == line.count(" and ") for line in lines if line.startswith("        or"))


@pytest.mark.parametrize(
    ("value", "text"), [(80000.0, "80000"), (0.00001, "0.00001"), (0.1 + 0.2, "0.30000000000000004"), (1e22, "1e+22")]
)
def test_numbers_are_short_and_exact(value, text):
    assert format_value(value) == text


def test_infinity_is_refused_rather_than_written_unreadably():
    with pytest.raises(TreeRulesError, match="inf"):
        format_value(float("inf"))


@pytest.mark.parametrize("outcome", ["1", "1.0", "-2", "true", '"1"', "9007199254740993"])
def test_outcomes_keep_their_type(outcome):
    assert formatted(f"default {outcome}") == f"default {outcome}\n"


@pytest.mark.parametrize("expression", ["a - (b - c)", "a + (b + c)", "(a + b) * c", "a * b + c", "-(5) * -5 - -a"])
def test_arithmetic_keeps_its_grouping(expression):
    assert formatted(f"let x = {expression} default 0").startswith(f"let x = {expression}\n")


def test_statistics_can_be_left_out():
    assert formatted('default 1 counts {1: 5} measured "x" # note', counts=False) == "default 1\n\n# note\n"
