from datetime import UTC, datetime, timedelta, timezone

import pyarrow as pa
import pytest

from treerules.data.files.values.dates import date_readings


def read(texts):
    return [iso and datetime.fromisoformat(iso) for iso in date_readings(pa.array(texts))["mdy"].to_pylist()]


@pytest.mark.parametrize("clock", ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p"])
@pytest.mark.parametrize("zone", ["", "%z", " %z"])
def test_clock_times_read_as_strptime_reads_them(clock, zone):
    start, layout = datetime(2024, 1, 31, tzinfo=timezone(timedelta(hours=-3.5))), f"%m/%d/%Y {clock}{zone}"
    texts = [(start + step * timedelta(seconds=1801.25)).strftime(layout) for step in range(48)]
    assert read(texts) == [datetime.strptime(text, layout) for text in texts]


def test_zone_names_are_read_and_impossible_times_are_not():
    texts = ["1/2/2024 9:05 pm UTC", "1/2/2024 21:05Z", "1/2/2024 21:05 GMT"]
    assert read(texts) == [datetime(2024, 1, 2, 21, 5, tzinfo=UTC)] * 3
    impossible = ["24:00", "0:30 AM", "13:00 PM", "1:60", "1:00:60", "1:00+25:00", "1:00+1"]
    assert read([f"1/2/2024 {clock}" for clock in impossible]) == [None] * len(impossible)
