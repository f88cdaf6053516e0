"""What the text in a column means."""

import re
from datetime import UTC, date, datetime

import pandas as pd
import pytest

from treerules import TreeRulesError, parse
from treerules.data.files.options import ReadOptions
from treerules.data.files.reader import read_table


@pytest.fixture
def read(tmp_path):
    def read(cells, beside=None, rules=None, delimiter=",", **options):
        path = tmp_path / "table.csv"
        columns = {"x": cells, "other": beside or ["k"] * len(cells), "y": ["a"] * len(cells)}
        pd.DataFrame(columns).to_csv(path, sep=delimiter, index=False)
        model = rules and parse(rules + '\ndefault "a"').model
        return read_table(path, ReadOptions(**options), model, target="y")

    return read


def column(table):
    return [None if pd.isna(value) else value for value in table.X["x"]]


def learned_input(table):
    return table.for_learning().columns[0].input


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2.5", "1e3", "", "+4", ".5"], [1, -2.5, 1000, None, 4, 0.5]),
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6]),
        (["1.234,5", "1.000.000", "0,25"], [1234.5, 1e6, 0.25]),
        (["1\u00a0234,5", "1 000", "\u22123"], [1234.5, 1000, -3]),
        (["1'234.50", "12,34,567"], [1234.5, 1234567]),
        (["$1,200.50", "-$5", "($7.25)"], [1200.5, -5, -7.25]),
        ([" $ 1,200.50 ", " $ -   ", " $ (7.25)", "-"], [1200.5, 0, -7.25, None]),
        ([" 1,200.00 ", " -   ", " (50.00)", "-7.00 "], [1200, 0, -50, -7]),
        ([" 12 ", " - "], [12, None]),
        ([" 1,200 ", " - "], [1200, 0]),
        ([" 12  ", " -   ", " 7   "], [12, None, 7]),
        (["1.468,56-", "29,60", "28.000,-"], [-1468.56, 29.6, 28000]),
        (["(9.4)%", "(1%)", "%9.8"], [-0.094, -0.01, 0.098]),
        (["12,5 €", "3 €", "-   €"], [12.5, 3, 0]),
        (["\uff11\uff12\uff0e\uff15", "3"], [12.5, 3]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1,234", "20"], [1234, 20]),
        ([" 1 ", "?", "NA", "n/a", "-", "inf"], [1, None, None, None, None, float("inf")]),
        (["0.1234567890123456789", "9007199254740991"], [0.1234567890123456789, 9007199254740991]),
    ],
)
def test_numbers(read, cells, expected):
    assert column(read(cells)) == expected
    assert column(read(cells, rules='if x > 1 then "a"')) == expected


@pytest.mark.parametrize(("cell", "as_point", "as_comma"), [("1.250", 1.25, 1250), ("1,250", 1250, 1.25)])
def test_doubtful_decimal_mark_is_settled_by_other_columns_or_by_the_user(read, cell, as_point, as_comma):
    with pytest.raises(TreeRulesError, match=rf"row 3: In column 'x', '{cell}' .* --decimal point or --decimal comma"):
        read(["7", cell], delimiter=";")
    assert column(read([cell], delimiter=";", decimal=".")) == [as_point]
    assert column(read([cell], delimiter=";", decimal=",")) == [as_comma]
    assert column(read([cell], ["0.5"], delimiter=";")) == [as_point]
    assert column(read([cell], ["0,5"], rules='if x > 1 then "a"', delimiter=";")) == [as_comma]


@pytest.mark.parametrize(("delimiter", "mark", "decimal"), [(",", ",", "comma"), (";", ".", "point")])
def test_one_slip_does_not_decide_the_decimal_mark(read, delimiter, mark, decimal):
    cells = [f"{n}{mark}250" for n in range(1, 30)] + [f"12{mark}5"]
    with pytest.raises(TreeRulesError, match=rf"row 31: .*'12.5' has a decimal {decimal}, .* --decimal {decimal}"):
        read(cells, delimiter=delimiter)
    assert column(read(cells, delimiter=delimiter, decimal=mark))[0] == 1.25


def test_two_decimal_marks_in_one_column_are_refused(read):
    with pytest.raises(TreeRulesError, match=r"row 4: In column 'x', '3.5' is no number with a decimal comma"):
        read(["1,5", "2,5", "3.5"])


@pytest.mark.parametrize("number", ["{}.5", "{},5", "${}"])
def test_a_stray_word_never_makes_categories(read, number):
    cells = [number.format(n) for n in range(20)] + ["?", "tbd"]
    with pytest.raises(TreeRulesError, match=r"row 23: Column 'x' holds numbers, but also 'tbd'.*--missing"):
        read(cells)
    assert learned_input(read(cells, missing=["tbd"])).missing_markers == ("tbd", "?")
    assert learned_input(read(cells, types={"x": "category"})).categories[-1] == "tbd"


@pytest.mark.parametrize(("layout", "unit"), [("{}.5 kg", "kg"), ("USD {}.5", "USD"), ("R$ {},5", "R$")])
def test_units(read, layout, unit):
    cells = [layout.format(n) for n in range(20)]
    with pytest.raises(TreeRulesError, match=re.escape(f"--unit '{unit}'")):
        read(cells)
    with pytest.raises(TreeRulesError, match=re.escape(f"--unit '{unit}'.")):
        read(cells[:1], rules='if x > 1 then "a"')
    assert column(read(cells, units=[unit])) == [n + 0.5 for n in range(20)]
    assert learned_input(read(["36 months", "60 months"])).categories == ("36 months", "60 months")


@pytest.mark.parametrize(
    "layout",
    [
        *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%d/%m/%y"),
        *("%A, %B %d, %Y", "%a %d/%m/%Y", "%d%b%Y", "%dst %B %Y", "%b-%d-%Y", "%Y-%b-%d"),
    ],
)
def test_dates(read, layout):
    days = [date(2024, 1, 31), date(2023, 2, 1)]
    table = read([day.strftime(layout) for day in days] + ["", "NA"])
    assert column(table) == [*map(pd.Timestamp, days), None, None]
    assert learned_input(table).type == "date"


def test_times(read):
    assert column(read(["Sun, 01 Sep 2024 14:05:00 GMT"])) == [datetime(2024, 9, 1, 14, 5, tzinfo=UTC)]
    assert column(read(["Sept 1, 2024 at 2:05 PM", "01SEP2024:14:05:00"])) == [datetime(2024, 9, 1, 14, 5)] * 2
    assert column(read(["1/31/2024 2:05 PM", "2024-02-01"])) == [datetime(2024, 1, 31, 14, 5), datetime(2024, 2, 1)]
    assert column(read(["2024-01-31T23:30:00-05:00"])) == [datetime(2024, 2, 1, 4, 30, tzinfo=UTC)]
    rules = 'if x = 2024-01-31 then "own day"'
    table = read(["2024-01-31T23:30:00-05:00"], rules=rules)
    assert parse(rules + '\ndefault "a"').predict(table.X).tolist() == ["own day"]


def test_doubtful_order_of_day_and_month(read):
    with pytest.raises(TreeRulesError, match=r"row 3: In column 'x', '01/02/2024'.*--dates dmy or --dates mdy"):
        read(["01/01/2024", "01/02/2024"])
    assert column(read(["01/02/2024"], dates="dmy")) == [datetime(2024, 2, 1)]
    assert column(read(["01/02/2024"], ["12/31/2024"])) == [datetime(2024, 1, 2)]
    with pytest.raises(TreeRulesError, match="'12/31/2024' is no date with the day first"):
        read(["31/12/2024", "12/31/2024"])
    with pytest.raises(TreeRulesError, match="row 22: Column 'x' holds dates, but also '31/02/2024'"):
        read([f"{day}/01/2024" for day in range(1, 21)] + ["31/02/2024"])


def test_spreadsheet_day_numbers(read):
    cells = [str(45322 + n) for n in range(10)]
    assert "--type 'x=date' --dates serial" in read(cells).notes[0]
    assert column(read([*cells, ""], types={"x": "date"}, dates="serial"))[::10] == [datetime(2024, 1, 31), None]


def test_codes_stay_text(read):
    assert learned_input(read(["007", "12", "7"])).categories == ("007", "12", "7")
    assert learned_input(read(["1.2.10", "1.3.11"])).type == "category"
    assert learned_input(read(["1", "2"], types={"x": "category"})).categories == (1, 2)
    assert learned_input(read(["1", "2"], types={"x": "text"})).categories == ("1", "2")
    assert not read([str(2**60 + n) for n in range(20)]).for_learning().columns[0].learnable


def test_declared_types_drive_the_reading(read):
    table = read(["007", "7", "NA", "?"], rules='if x in {"007", "NA"} then "a"')
    assert column(table) == ["007", "7", "NA", "?"]
    assert column(read(["NA"], rules='if x != "EU" then "a"', missing=["x=NA"])) == [None]
    assert column(read(["007", "1.0"], rules='if x > 1 then "a"')) == [7, 1]
    assert column(read(["Yes", "0", "NA", "1.0"], rules='if x = true then "a"')) == [True, False, None, True]
    with pytest.raises(TreeRulesError, match="row 3: Input 'x' needs a number that float64 holds exactly"):
        read(["1", "9007199254740993"], rules='if x > 1 then "a"')


def test_learning_saves_the_markers_that_it_assumed(read):
    item = learned_input(read(["EU", "NA", " ?"]))
    assert (item.categories, item.missing_markers) == (("EU",), ("?", "NA"))
    item = learned_input(read(["EU", "NA", "?"], missing=["?"]))
    assert (item.categories, item.missing_markers) == (("EU", "NA"), ("?",))
    assert learned_input(read(["EU", "NA"], missing=["x="])).categories == ("EU", "NA")
    table = read(["1", "-999.0"], missing=["x=-999"])
    assert (column(table), learned_input(table).missing_markers) == ([1, None], (-999,))


def test_spellings_merge_into_the_commonest(read):
    table = read(["Rent", "rent", "rent", " rent", "own"])
    assert learned_input(table).categories == ("own", "rent")
    assert table.for_learning().notes == ("Merged spellings in 'x': read 'Rent' as 'rent'.",)
    assert learned_input(read(["a", "A"], keep_case=True)).categories == ("A", "a")
    assert column(read(["a", "A"], rules='if x = "a" or x != "A" then "a"')) == ["a", "A"]
    assert "may be a slip" in read(["rent"] * 20 + ["rent."]).for_learning().notes[0]


def test_a_stated_order(read):
    item = learned_input(read(["High", "low"], types={"x": ["low", "mid", "high"]}))
    assert (item.type, item.categories) == ("ordered", ("low", "mid", "high"))
    with pytest.raises(TreeRulesError, match=r"row 3: .*'hihg'. Did you mean 'high'"):
        learned_input(read(["low", "hihg"], types={"x": ["low", "high"]}))


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["1", "0", "1.0"], (0, 1)),
        (["TRUE", "false"], (False, True)),
        (["01", "1"], ("01", "1")),
        (["1", "x"], ("1", "x")),
    ],
)
def test_labels_keep_their_type(tmp_path, cells, classes):
    path = tmp_path / "table.csv"
    path.write_text("x,y\n" + "".join(f"1,{cell}\n" for cell in cells))
    found = read_table(path, target="y").for_learning().classes
    assert [(label, type(label)) for label in found] == [(label, type(label)) for label in classes]
