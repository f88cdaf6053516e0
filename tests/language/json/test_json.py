import json
import random
from importlib.resources import files

import pytest

from tests.formats import cases
from tests.generators import random_policy
from treerules.formats.targets import export
from treerules.language.formatter import format_model
from treerules.language.limits import MAX_CONDITION_DEPTH, MAX_EXPRESSION_DEPTH
from treerules.language.parse import parse_model
from treerules.model.errors import TreeRulesError

RULES = """
ruleset "loans" format 1
target status: "good", "bad"
input age: number required
input debt: number missing {-999}
input home: category {"owner", "rent"}
input seen: datetime
let burden = -debt / (age - 17)
rule young pinned: if age between 18 and 25 and not (home in {"owner"} or seen is missing) then "bad" because "Risk"
rule late: if burden > 0.4 or seen < 2024-01-31T09:30:00Z then "bad" counts {"bad": 4} weights {"bad": 2.5}
default "good"
example {age: 17, seen: 2024-01-31T00:00:00Z} gives "bad"
measured "0123"
"""
DEEPEST = (
    f"let y = {'x - (' * (MAX_EXPRESSION_DEPTH - 1)}x - 1{')' * (MAX_EXPRESSION_DEPTH - 1)}\n"
    f"let z = x{' + x' * MAX_EXPRESSION_DEPTH}\n"
    f"if {'not ' * MAX_CONDITION_DEPTH} y > 1 then 1 default 0"
)


@pytest.fixture(scope="module")
def schema():
    jsonschema = pytest.importorskip("jsonschema", reason="jsonschema is not installed")
    published = json.loads(files("treerules.grammar").joinpath("rules.schema.json").read_text("utf-8"))
    jsonschema.Draft202012Validator.check_schema(published)
    return jsonschema.Draft202012Validator(published)


def models(count):
    yield from (case.model for case in [*cases.WRITTEN, *cases.generated(count, seed=1)])
    yield from (random_policy(random.Random(seed)) for seed in range(count))
    yield from (parse_model(RULES), cases.for_each_value(["\ud800", "\0"]).model)


def test_round_trip():
    for model in [*models(150), parse_model(DEEPEST)]:
        text = export(model, "json")
        loaded = parse_model(text.encode().decode())
        assert loaded == model
        assert export(loaded, "json") == text  # also tells 1 from 1.0 and true


def test_exports_follow_the_schema(schema):
    for model in models(20):
        schema.validate(json.loads(export(model, "json")))


def test_the_smallest_document():
    model = parse_model('{"format": 1, "rules": [{"if": {"name": "x", "op": "<", "value": 1}, "then": 1}],'
                        ' "default": {"then": 0}}')  # fmt: skip
    assert model == parse_model("if x < 1 then 1 default 0")
    assert model.rules[0].span is None  # there is no text to point into


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 3, "novelty": 0', "format 3"),
        ('"format": 1,', "", "no 'format'"),
        ('"format": 1', '"format": 1, "format": 1', "twice"),
        ('"format": 1,', '"format": 1', "loans.json:3:3: This is not valid JSON"),
        ('"rules"', '"rule"', "Did you mean 'rules'"),
        ('"name": "burden", "op"', '"name": "burdn", "op"', r"(?s)At rules\[1\]: Unknown input.*Did you mean 'burden'"),
        ('"values": ["owner"]', '"values": ["ownr"]', "Did you mean 'owner'"),
        ('"values": ["owner"]', '"values": []', r"At rules\[0\].if.and\[1\].not.or\[0\].values: .* empty"),
        ('"name": "late"', '"name": "young"', "Two rules are named young"),
        ("0.4", '"0.4"', "is a number, but this is text"),
        ("0.4", "1e999", "beyond the range"),
        ("0.4", "9007199254740993", "exactly"),
        ("0.4", "NaN", "no number NaN"),
        ("0.4", "null", "not null"),
        ("0.4", '{"date": "2024-01-31 or age > 1"}', "is not a date"),
        ('"op": ">"', '"op": "> 1 or age <"', "Choose from"),
        ("0.4", "[" * 100_000, "nested too deeply"),
        ('{"name": "seen", "op": "is missing"}', '{"not": ' * 40 + '{"name": "seen", "op": "is missing"}' + "}" * 40,
         "nested too deeply"),
        ('{"name": "debt"}', '{"negate": ' * 500 + "1" + "}" * 500, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)  # fmt: skip
def test_faults_are_named(old, new, message):
    text = export(parse_model(RULES), "json")
    assert old in text
    with pytest.raises(TreeRulesError, match=message):
        parse_model(text.replace(old, new), "loans.json")


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def test_any_change_gives_a_ruleset_or_a_clear_error(schema):
    rng = random.Random(1)
    texts = [export(model, "json") for model in [parse_model(RULES), *models(10)] if len(model.rules) < 6]
    strange = [
        None,
        True,
        -1,
        0.5,
        10**30,
        "",
        "and",
        "not",
        "a\nb",
        "\ud800",
        '" #',
        [],
        {},
        [[]],
        {"date": "0000-00-00"},
    ]
    loaded = 0
    for attempt in range(3000 * cases.EFFORT):
        document = json.loads(rng.choice(texts))
        everywhere = list(places(document))
        (parent, key), (other, other_key) = rng.choices(everywhere, k=2)
        if attempt % 5:
            parent[key] = json.loads(json.dumps(rng.choice([rng.choice(strange), other[other_key]])))
        else:
            del parent[key]
        text = json.dumps(document)
        if attempt % 7 == 0:
            cut = rng.randrange(1, len(text))
            text = text[:cut] + text[cut + rng.randint(1, 3) :]
        try:
            model = parse_model(text)
        except TreeRulesError:
            continue
        loaded += 1
        assert parse_model(format_model(model)) == model
        if loaded % 10 == 0:
            schema.validate(json.loads(text))
    assert loaded > 100
