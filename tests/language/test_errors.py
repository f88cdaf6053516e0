import pickle

import pytest

from treerules import RuleFileError, parse

DECLARED = """\
target status: "good", "bad"
input age: number
input home: category {"owner", "rent"}
input ok: boolean
input day: date
"""

# The faulty text stands between ⟦ and ⟧. Then come a part of the message and a part of the hint.
UNDECLARED_CASES = [
    ("if a > ⟦1,500⟧ then 1", "thousands", "1500"),
    ("if a > ⟦1 500 000⟧ then 1", "thousands", "1500"),
    ("if a > ⟦0,5⟧ then 1", "comma", "1.5"),
    ("if a in {⟦1,500⟧} then 1", "one number or two", "space"),
    ("if a > ⟦10k⟧ then 1", "unit", "in full"),
    ("if a > ⟦5%⟧ then 1", "percent", "0.4"),
    ("if a > ⟦+⟧5 then 1", "plus", "alone"),
    ("if a = ⟦007⟧ then 1", "extra zero", '"007"'),
    ("if a = ⟦9007199254740993⟧ then 1", "cannot hold", "category"),
    ("if a = ⟦-9007199254740993.0⟧ then 1", "cannot hold", "category"),
    ("if a > ⟦1e999⟧ then 1", "range", ""),
    ("if a > ⟦1e-999⟧ then 1", "range", ""),
    ("if a ⟦=<⟧ 3 then 1", "not a comparison", "<="),
    ("if a ⟦<>⟧ 3 then 1", "not a comparison", "!="),
    ("if a > 1 ⟦&&⟧ b > 1 then 1", "words", "'and'"),
    ("if a > 3 ⟦years⟧ then 1", "expected 'and', 'or' or 'then'", "Remove"),
    ("if a > 3⟦\u200b⟧ then 1", "invisible", "Delete"),
    ("if a > 3 ⟦thn⟧ 1", "Unexpected", "Did you mean 'then'"),
    ("⟦defualt⟧ 1", "new statement", "Did you mean 'default'"),
    ("if a = ⟦“x”⟧ then 1", "Curly", "straight"),
    ("if a = ⟦'x'⟧ then 1", "Single", "double"),
    ('if a = ⟦"x” then "⟧yes"', "no closing quote", "straight"),
    ('if a = ⟦"⟧x then 1', "no closing quote", "same line"),
    ('if a = ⟦"C:\\x"⟧ then 1', "escape", "backslash"),
    ("if ⟦`⟧a > 1 then 1", "backtick", "Add"),
    ("if a = ⟦rent⟧ then 1", "expected a value", '"rent"'),
    ("if a = ⟦null⟧ then 1", "expected a value", "is missing"),
    ('if a = ⟦""⟧ then 1', "missing value", "is missing"),
    ("if annual ⟦income⟧ > 1 then 1", "expected a comparison", "backticks"),
    ("if a ⟦then⟧ 1", "expected a comparison", "a = true"),
    ("if a > 1 and ⟦then⟧ 1", "expected a name", "left out"),
    ("if a > 1 and ⟦<⟧ 5 then 1", "expected a name", "between"),
    ("if (a > 1 ⟦then⟧ 1", "')'", "still open"),
    ("if a > 1 then 1 ⟦else⟧ 2", "Unexpected", "'default'"),
    ("if a in ⟦[⟧1] then 1", "Square", "braces"),
    ("if a in {⟦}⟧ then 1", "expected a value", "at least one"),
    ("if d > ⟦31/01/2024⟧ then 1", "date", "2024-01-31"),
    ("if d > ⟦2024-02-30⟧ then 1", "no such date", "year-month-day"),
    ("if t > ⟦2024-01-01T00:00:00.1234567⟧ then 1", "microsecond", "six"),
    ("if t > 2024-01-01T00:00Z and t < ⟦2025-01-01⟧ then 1", "with and without", "zone"),
    ('if a ⟦<⟧ "x" then 1', "no order", "ordered"),
    ("if a ⟦between⟧ false and true then 1", "no order", "'='"),
    ('if a > 1 then 1\nif a = ⟦"x"⟧ then 1', "is a number", "line 1"),
    ('if a > 1 then 1 if a > 2 then ⟦"x"⟧', "This is text", "all numbers"),
    ("if a > 1 then 1 if a > 2 then ⟦true⟧", "This is a boolean", "all numbers"),
    ("if a > 1 then ⟦2024-01-01⟧", "cannot be a date", "quotes"),
    ("rule r: if a > 1 then 1\nrule ⟦r⟧: if a > 2 then 1", "Two rules", "line 1"),
    ("rule ⟦default⟧: if a > 1 then 1", "default rule", "another"),
    ("let x = ⟦y⟧ + 1 let y = 2", "before it is defined", "above"),
    ("let x = ⟦x⟧", "before it is defined", "above"),
    ("input a: ⟦int⟧", "Unknown type", "Did you mean 'number'"),
    ("input a: ⟦ordered⟧", "needs its values", "lowest first"),
    ("input a: number ⟦{1}⟧", "lists no values", "missing"),
    ('input a: category {"x", ⟦"x"⟧}', "twice", "line 1"),
    ('input a: category {"x", ⟦1⟧}', "all text or all numbers", "quotes"),
    ("input a: number missing {⟦true⟧}", "never holds", "quotes"),
    ("if a > 1 then 1 counts {1: ⟦2.5⟧}", "whole number", ""),
    ("if a > 1 then 1 weights ⟦{1: 2}⟧", "go with", "measure"),
    ('if a > 1 then 1 because "x" ⟦because⟧ "y"', "twice", "line 1"),
    ('ruleset "a" format ⟦3⟧ @@ new syntax', "format 3", "Upgrade"),
    ('input a: number ⟦ruleset⟧ "a"', "comes first", "top"),
    ("default 1 ⟦if⟧ a > 1 then 1", "follow the default", "above"),
    ("default 1 ⟦default⟧ 2", "only one", "line 1"),
    ("if amount > 1 then 1 example {⟦amuont⟧: 2} gives 1", "Unknown input", "Did you mean 'amount'"),
    ("if a > 1 then ⟦bad⟧", "Unknown name", '"bad"'),
    ("if a > 1 then ⟦18-25⟧", "label or a subtraction", "quotes"),
    ("if a > 1 then ⟦default⟧ 0", "expected a value", "left out"),
    ("if a ⟦+⟧ b > 1 then 1", "expected a comparison", "'let'"),
    ("if a > b ⟦*⟧ 2 then 1", "Unexpected", "'let'"),
    ("if a > (b ⟦*⟧ 2) then 1", "Unexpected", "'let'"),
    ("if abs⟦(⟧a) > 1 then 1", "Unexpected", "A function belongs in a 'let'"),
    ("if d < today⟦(⟧) then 1", "Unexpected", "can be repeated"),
    ("let x = days_between(d, ⟦today⟧())", "no today()", "can be repeated"),
    ("let x = days_between(d, ⟦2024-01-31⟧)", "Unexpected", "from inputs"),
    ("let x = ⟦rund⟧(a)", "Unknown function", "Did you mean 'round'"),
    ("let x = ⟦min(a)⟧", "two values or more", "min(amount, 500)"),
    ("let x = min(a, ⟦1,500⟧)", "one number or two", "space"),
    ("let x = max(a - ⟦1,500⟧ * b, 0)", "one number or two", "space"),
    ("let x = round(a, ⟦0.5⟧)", "digits", "whole"),
    ("let x = a ⟦>⟧ 3", "Unexpected", "Conditions stand in rules"),
    ('let x = {"a", ⟦1⟧}', "starts with text", "one kind"),
    ('let x = {"a"} if b = ⟦x⟧ then 1', "is a set", "'in'"),
    ('if e ⟦like⟧ "%x" then 1', "Unexpected", "'contains'"),
    ('if e not ⟦contains⟧ "x" then 1', "Unexpected", "before the whole test"),
    ('if e contains ⟦""⟧ then 1', "empty text", "is not missing"),
    ("if t > ⟦6:00 pm⟧ then 1", "'pm'", "18:00"),
    ("if t > ⟦24:00⟧ then 1", "no such time", "23:59"),
    ("if ⟦t between 22:00 and 06:00⟧ then 1", "No time", "(t >= 22:00 or t <= 06:00)"),
    ("if a > 1 then 1 with {q: 1} if a > 0 then ⟦0⟧", "no output 'q'", "same outputs"),
    ("if a > 1 then 1 with {queue: 1} if a > 0 then 1 with {⟦qeue⟧: 1}", "no output", "Did you mean 'queue'"),
    ('if a > 1 then 1 with {q: 1} if a > 0 then 1 with {q: ⟦"x"⟧}', "is a number", "always"),
    ('if a > 1 then "x" if a > 0 then ⟦a * 2⟧', "This is a number", "all numbers"),
    ('if a > 1 then a * 2 if a > 0 then ⟦"x"⟧', "computed number", "all numbers"),
    ("add 5 to ⟦risk⟧", "not a score", "score risk starts at 0"),
    ("score r ⟦=⟧ 0", "expected 'starts'", "starts at 0"),
    ("score r starts at 0 let x = ⟦r⟧ * 2 add 1 to r", "before it is defined", "complete"),
    ("score r starts at 0 if a > 1 then add ⟦5⟧ to r", "Unexpected", "line of their own"),
    ("input a: number between ⟦5 and 1⟧", "empty", "lower end"),
    ("input a: text between ⟦1 and 5⟧", "no range", "numbers"),
    ('input a: category {"x"} input b: category {1} if a = ⟦b⟧ then 1', "is text", "one type"),
    ('input a: ordered {"x"} input b: ordered {"y"} if a < ⟦b⟧ then 1', "different values", "same list"),
    ("purpose flag rate ⟦10⟧", "share", "0.1"),
    ("purpose weighted purpose ⟦weighted by w⟧", "twice", "line 1"),
    ("rule minor: if a > 1 then 1 example {a: 2} gives 1 by ⟦miner⟧", "No rule", "Did you mean 'minor'"),
]
DECLARED_CASES = [
    ('if ⟦agee⟧ > 1 then "bad"', "Unknown input", "Did you mean 'age'"),
    ('if ⟦zzz⟧ > 1 then "bad"', "Unknown input", '"age", "home"'),
    ('if home in {"owner", ⟦"Rent"⟧} then "bad"', "not a category", "Did you mean 'rent'"),
    ('if age > 1 then ⟦"bda"⟧', "Unknown outcome", "Did you mean 'bad'"),
    ('if age > ⟦"1"⟧ then "bad"', "is a number", "Remove the quotes"),
    ('if home = ⟦1⟧ then "bad"', "is text", '"1"'),
    ('if ok = ⟦1⟧ then "bad"', "is a boolean", "true"),
    ('if day > ⟦2024-01-01T10:00⟧ then "bad"', "is a date", "line 5"),
    ("let x = ⟦home⟧ + 1", "works on numbers", ""),
    ("let ⟦age⟧ = 1", "defined twice", "line 2"),
    ('example {home: ⟦"rnt"⟧} gives "bad"', "not a category", "Did you mean 'rent'"),
    ('example {age: ⟦"old"⟧} gives "bad"', "needs a number", ""),
    ('example {age: 1, ⟦age⟧: 2} gives "bad"', "twice", ""),
    ('let x = age example {⟦x⟧: 1} gives "bad"', "derived", "inputs"),
    ('example {} gives ⟦"god"⟧', "Unknown outcome", "Did you mean 'good'"),
    ('if home = ⟦rent⟧ then "bad"', "Unknown name", 'quotes: "rent"'),
    ('if home = ⟦age⟧ then "bad"', "that of 'age' is number", "quotes"),
    ("if age > 1 then ⟦bad⟧", "Unknown name", 'quotes: "bad"'),
    ('if day < ⟦today⟧ then "bad"', "Unknown name", "can be repeated"),
    ('if home ⟦contains⟧ "e" then "bad"', "works on text", "line 3"),
    ('if age between 1 and ⟦age⟧ then "bad"', "differs from record", "'<='"),
    ('let x = {"rnt"} if home in ⟦x⟧ then "bad"', "not a category", "Did you mean 'rent'"),
    ("let x = ⟦day⟧ - 1", "works on numbers", "days_between"),
    ("let x = hour(⟦day⟧)", "datetime or time", "is date"),
]
CASES = [(f"{text}\ndefault 0", *rest) for text, *rest in UNDECLARED_CASES]
CASES += [(f'{DECLARED}{text}\ndefault "good"', *rest) for text, *rest in DECLARED_CASES]
CASES += [("⟦⟧", "no default", "default"), ("if a > 1 then 1⟦⟧ # c", "no default", ""), ("if a >⟦⟧\n", "too early", "")]


@pytest.mark.parametrize(("marked", "message", "hint"), CASES)
def test_each_mistake_has_a_place_a_message_and_a_hint(marked, message, hint):
    before, rest = marked.split("⟦")
    fault, after = rest.split("⟧")
    with pytest.raises(RuleFileError) as caught:
        parse(before + fault + after)
    error, line, column = caught.value, before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1
    assert error.span == (line, column, line, column + len(fault))
    assert message in error.message
    assert hint in error.hint


def test_the_text_of_an_error_underlines_the_fault_and_survives_pickling():
    with pytest.raises(RuleFileError) as caught:
        parse("# Limits\nif 年齢 =< 3 then 1", "limits.rules")
    assert str(caught.value).splitlines() == [
        "limits.rules:2:7: '=<' is not a comparison.",
        "    if 年齢 =< 3 then 1",
        "            ^^",
        "Hint: Write '<='.",
    ]
    pickle.dumps(caught.value.__context__)  # as Dask does when it sends an error from a worker
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.span) == (str(caught.value), caught.value.span)


def test_an_error_is_short_and_holds_no_control_characters():
    with pytest.raises(RuleFileError) as caught:
        parse('if a = "\x1b[2J" ' + "x" * 100_000 + " then 1")
    assert len(str(caught.value)) < 600
    assert "\x1b" not in str(caught.value)
