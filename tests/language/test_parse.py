import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from tests.generators import probe_records, random_model
from treerules import TreeRulesError
from treerules.language.formatter import format_model
from treerules.language.lark_parser import SPELLINGS, scan
from treerules.language.parse import load_model, parse_model
from treerules.model.conditions import And, Between, Compare, Not, Or
from treerules.model.rules import Example
from treerules.model.source import Span


def condition(text):
    return parse_model(f"if {text} then 1 default 0").rules[0].condition


def test_not_binds_tighter_than_and_and_that_than_or():
    a, b = Compare("a", "=", 1.0), Between("b", -1.0, 2.0)
    assert condition("a == 1 OR not a = 1 and b between -1 and 2 and a = 1") == Or((a, And((Not(a), b, a))))


def test_types_follow_from_literals():
    model = parse_model(
        'let d = n / 2 if m is missing or c = "x" or b = true or day > 2024-01-31 or k in {1, 2} or d > 1 '
        "or t > 2024-01-31 or t < 2024-02-01T09:30 or late is missing or late > 1 then 1 default 0"
    )
    assert {item.name: (item.type, item.open) for item in model.schema.inputs} == {
        **dict.fromkeys(["n", "k", "late"], ("number", False)),
        **dict.fromkeys(["m", "c"], ("category", True)),
        "b": ("boolean", False),
        "day": ("date", False),
        "t": ("datetime", False),
    }
    assert not model.schema.declared


def test_times_with_a_zone_are_held_in_utc():
    assert condition("t > 2024-01-31 09:30:00.5+02:00").value == datetime(2024, 1, 31, 7, 30, 0, 500000, UTC)
    assert condition("t > 2024-01-31").value == date(2024, 1, 31)


def test_backticks_hold_any_name():
    assert condition("`a``b\\n\r\nc` > 1").name == "a`b\\n\nc"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_spans_ignore_the_byte_order_mark_and_kind_of_line_end(newline):
    rule = parse_model(f"\ufeffif a > 1{newline}  and (b = 2) then 1 # c{newline}default 0").rules[0]
    assert rule.span == Span(1, 1, 2, 21)
    assert [part.span for part in rule.condition.parts] == [Span(1, 4, 1, 9), Span(2, 8, 2, 13)]


def test_generated_names_survive_unrelated_edits():
    [name] = [rule.name for rule in parse_model('if a > 1 then "x" default "y"').rules]
    edited = parse_model('if b > 2 then "z"\n# note\nrule pinned: IF a>1.0 then "x" because "r" default "z"')
    assert edited.rules[1].name == name
    assert (edited.rules[1].pinned, edited.rules[1].named) == (True, False)


def test_generated_names_are_unique():
    [name] = [rule.name for rule in parse_model("if a > 1 then 1 default 0").rules]
    model = parse_model(f"if a > 1 then 1 if a > 1 then 1 rule {name}_2: if a > 2 then 1 if a > 1 then 1 default 0")
    assert [rule.name for rule in model.rules] == [name, f"{name}_3", f"{name}_2", f"{name}_4"]


def test_an_example_may_hold_what_a_caller_may_send():
    text = 'input d: number missing {"?"} input c: category {"rent"} default 0 example {"d": "?", c: "boat"} gives 0'
    assert parse_model(text).examples[0].record == (("d", "?"), ("c", "boat"))


def test_a_file_that_is_not_utf8_is_refused_at_the_first_bad_byte(tmp_path):
    path = tmp_path / "a.rules"
    path.write_bytes('# ok\ndefault "größe"'.encode("cp1252"))
    with pytest.raises(TreeRulesError, match=r"a\.rules:2:12: The file is not UTF-8"):
        load_model(path)


def test_threads_can_parse_at_once():
    models = [random_model(random.Random(seed)) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(parse_model, map(format_model, models))) == models


def mutated(rng, text):
    odd = [
        *SPELLINGS.values(),
        '"',
        "`",
        "\\",
        "#",
        "\0",
        "\r",
        "1e999",
        "0001-01-01T00:00+01:00",
        "9" * 5000,
        '"\\u12"',
        "é",
    ]
    if rng.random() < 0.3:
        at = rng.randrange(len(text))
        return text[:at] + rng.choice(["", *odd]) + text[at + rng.choice([0, 1, 5, 9999]) :]
    tokens = list(scan(text))
    token = rng.choice(tokens)
    alike = [other.text for other in tokens if other.type in ("NAME", "STRING", "NUMBER", "DATE", "TRUE")]
    return f"{text[: token.start]} {rng.choice(rng.choice([odd, alike, alike, ['']]))} {text[token.end :]}"


@pytest.mark.parametrize("seed", range(20))
def test_any_text_gives_a_model_or_a_located_error(seed):
    rng = random.Random(seed)
    model = random_model(rng, n_rules=2, n_inputs=3)
    [record] = probe_records(model, rng, 1, missing=False, unknown=False, respelt=False, loose_types=False)
    text = format_model(replace(model, examples=(Example(tuple(record.items()), model.default.outcome),)))
    if seed % 2:
        text = "\n".join(line for line in text.splitlines() if not line.startswith("input"))
    for _ in range(60):
        changed = mutated(rng, text)
        try:
            parsed = parse_model(changed)
        except TreeRulesError as error:
            located = error.span or changed.lstrip().startswith("{")
        else:
            located = True
            assert parse_model(format_model(parsed)) == parsed
        assert located


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_file_that_powershell_redirected_opens(tmp_path, encoding):
    (tmp_path / "a.rules").write_text('\ufeffif x > 1 then "été"\r\ndefault "b"\r\n', encoding, newline="")
    assert load_model(tmp_path / "a.rules").rules[0].outcome == "été"
