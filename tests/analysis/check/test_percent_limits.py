import pytest

from treerules import parse


def warnings_of(declaration, line):
    rules = parse(f"input rate: number {declaration}\n{line}\ndefault 0")
    return [finding.message for finding in rules.check() if finding.kind == "percent-limit"]


@pytest.mark.parametrize(
    "line", ["if rate > 12.5 then 1", "score s starts at 0\nadd 1 to s if rate between 0 and 12.5\nif s > 0 then 1"]
)
def test_a_limit_in_points_on_a_fraction_is_pointed_out(line):
    (message,) = warnings_of('written "decimal comma; percent"', line)
    assert "12.5 is 1,250%. For 12.5%, write 0.125." in message


@pytest.mark.parametrize(
    ("declaration", "limit"),
    [('written "percent"', 1.5), ('written "unit %"', 12.5), ("", 12.5), ('between 0 and 20 written "percent"', 12.5)],
)
def test_other_limits_pass(declaration, limit):
    assert not warnings_of(declaration, f"if rate > {limit} then 1")
