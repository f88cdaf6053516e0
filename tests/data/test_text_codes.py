import random

import pyarrow as pa
import pytest

from treerules import parse
from treerules.data import adapters as sources
from treerules.data.text_codes import code_few_texts


def decoded(coded):
    return [None if code < 0 else coded.values[code] for code in coded.codes]


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_texts_come_back_from_slices_and_chunks(kind):
    rng = random.Random(0)
    for _ in range(200):
        # Texts that differ only late, or only by a zero byte at the end.
        stem = "x" * rng.randrange(56)
        texts = [stem * rng.randrange(2) + "".join(rng.choices("aé\0", k=rng.randrange(5))) for _ in range(120)]
        whole = pa.array(rng.choices(texts + [None] * rng.choice([0, 20]), k=300), kind)
        cut = rng.randrange(300)
        for array in (whole, whole[cut:], pa.chunked_array([whole[cut:], whole[:0], whole[:cut]])):
            coded = code_few_texts(array)
            assert decoded(coded) == array.to_pylist()
            assert coded.values == array.drop_null().unique().to_pylist()


def test_many_or_long_texts_are_left_to_arrow():
    for texts in ([str(number) for number in range(127)], ["x" * 64], ["", ""], [None]):
        assert decoded(code_few_texts(pa.array(texts, pa.string()))) == texts
    assert code_few_texts(pa.array(map(str, range(128)))) is None
    assert code_few_texts(pa.array(["x" * 65])) is None


def test_a_long_table_is_decided_by_these_codes(monkeypatch):
    monkeypatch.setattr(sources, "_MANY_ROWS", 1)
    table = pa.table({"c": ["b", None, "A ", "a", ""]})
    assert sources.open_table(table).column(0).codes.itemsize == 1
    assert parse('if c = "a" then 1\nif c is missing then 2\ndefault 0').predict(table).tolist() == [0, 2, 1, 1, 2]
