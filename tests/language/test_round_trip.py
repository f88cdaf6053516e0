import math
import random
import struct

import pytest

from tests.generators import random_model, random_policy
from treerules.language.formatter import format_model
from treerules.language.lark_parser import SPELLINGS, scan
from treerules.language.literals import format_name, format_value
from treerules.language.parse import parse_model


@pytest.mark.parametrize("draw", [random_model, random_policy])
@pytest.mark.parametrize("seed", range(150))
def test_text_reads_back_as_the_same_model(seed, draw):
    model = draw(random.Random(seed))
    text = format_model(model)
    parsed = parse_model(text)
    assert parsed == model
    assert (parsed.fingerprint, parsed.digest, parsed.stale) == (model.fingerprint, model.digest, False)
    assert list(map(type, parsed.outcomes)) == list(map(type, model.outcomes))
    assert format_model(parsed) == text
    assert parse_model("\ufeff" + text.replace("\n", "\r\n")) == model


@pytest.mark.parametrize("draw", [random_model, random_policy])
@pytest.mark.parametrize("seed", range(100))
def test_comments_survive_between_any_two_tokens(seed, draw):
    rng = random.Random(seed)
    model = draw(rng)
    pieces, comments = [], []
    for token in ["", *(token.text for token in scan(format_model(model)))]:
        pieces.append(token + rng.choice([" ", " ", "\n", "\n\n\t"]))
        while rng.random() < (0.3 if seed % 2 else 0.03):
            comments.append(f'# {len(comments)} "{{ `')
            pieces.append(comments[-1] + rng.choice(["\n", "\n\n"]))
    text = format_model(parse_model("".join(pieces)))
    assert [token.text for token in scan(text) if token.type == "COMMENT"] == comments
    assert parse_model(text) == model
    assert format_model(parse_model(text)) == text


def test_any_float_reads_back_exactly():
    rng = random.Random(0)
    numbers = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(1000)]
    numbers += [rng.uniform(-1, 1) * 10.0**power for power in range(-12, 25)] + [-0.0, 5e-324, 2.0**53 + 2, 2.0**63]
    numbers = [number for number in numbers if math.isfinite(number)]
    model = parse_model(f"if x in {{{', '.join(map(format_value, numbers))}}} then 1 default 0")
    assert [value.hex() for value in model.rules[0].condition.values] == [number.hex() for number in numbers]


@pytest.mark.parametrize(
    "name",
    [*SPELLINGS.values(), "", " ", "`", "``a", "a\r\nb", "\x1b[31m", "\ud800", "٣x", "²", "e\u0301", "NOT", "\u202e"],
)
def test_any_name_works_in_every_place(name):
    word = format_name(name)
    rule = "r" if name == "default" else word
    text = f"target {word} input {word}: number let twice = 2 * {word} rule {rule}: if {word} > 1 and {word} < 5 then 1"
    model = parse_model(f"{text} default 0 example {{{word}: 3}} gives 1")
    assert model.schema.target.name == model.schema.inputs[0].name == model.examples[0].record[0][0] == name
    assert word.isprintable()
    assert parse_model(format_model(model)) == model
