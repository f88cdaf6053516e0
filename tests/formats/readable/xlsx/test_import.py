import io
from datetime import date, datetime, time

import openpyxl
import pytest
from openpyxl.styles import Font

from tests.formats import cases, policies
from treerules import RuleSet
from treerules.formats.importing import import_model
from treerules.formats.readable.xlsx.importer import read
from treerules.formats.targets import export
from treerules.language.formatter import format_condition, format_model
from treerules.model.errors import TreeRulesError


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def workbook(*rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for area in merged:
        book.active.merge_cells(area)
    return book


def imported(book, **options):
    return read(saved(book), "t.xlsx", **options)


def lines(model):
    return [line for line in format_model(model).splitlines() if line.startswith(("if", "rule ", "default", "add"))]


@pytest.mark.parametrize(
    ("cells", "condition"),
    [
        (["< 18", "<18", "under 18", "Less than 18", "<\u00a018 "], "x < 18"),
        (["18+", "≥ 18", "18 or more", "18 and over", "at least 18", "min. 18"], "x >= 18"),
        (["18..25", "18-25", "18 – 25", "18 to 25", "[18..25]", "Between 18 and 25"], "x between 18 and 25"),
        (["[18..25)", "[18..25[", "[18, 25)", ">= 18 and < 25"], "x >= 18 and x < 25"),
        (["-5..-1", "-5 - -1"], "x between -5 and -1"),
        (["< 1, > 5", "<1 or >5"], "x < 1 or x > 5"),
        (["A, B", "A,B", "A; B", "A or B", '"A", "B"', "A\nB", "“A”, “B”", "in (A, B)"], 'x in {"A", "B"}'),
        (
            ["not A, B", "not(A, B)", "<> A, B", "except A, B", "all except A, B", "is not A, B"],
            'not (x in {"A", "B"})',
        ),
        (["1, 2, 3", "1,2,3"], "x in {1, 2, 3}"),
        (["> 10,000", "> $10,000.00", "over 10 000 €", "> 1e4"], "x > 10000"),
        (["10,000", 10000, "10000"], "x = 10000"),
        (["<= 7.3%", "up to 7.3 %"], "x <= 0.073"),
        (["> 6.250%"], "x > 0.0625"),
        (["Not US", "anything but US"], 'not (x = "US")'),
        (["In progress"], 'x = "In progress"'),
        (['"Not Verified"'], 'x = "Not Verified"'),
        (["Yes, No"], "x in {true, false}"),
        (["5-10%", "5%..10%"], "x between 0.05 and 0.1"),
        ([date(2024, 1, 31), datetime(2024, 1, 31), "2024-01-31"], "x = 2024-01-31"),
        (["2024-01-01 - 2024-01-31"], "x between 2024-01-01 and 2024-01-31"),
        (["after 9:30"], "x > 09:30"),
        ([time(9, 30)], "x = 09:30"),
        ([True, "Yes", "TRUE"], "x = true"),
        (["Trinidad and Tobago"], 'x = "Trinidad and Tobago"'),
        (["self-employed"], 'x = "self-employed"'),
        (["01234"], 'x = "01234"'),
        (["missing", "(blank)"], "x is missing"),
        (["ends with @example.org"], 'x ends with "@example.org"'),
    ],
)
def test_cells_as_people_write_them(cells, condition):
    for cell in cells:
        assert format_condition(imported(workbook(["x", "y"], [cell, "a"])).rules[0].condition) == condition, cell


@pytest.mark.parametrize(
    "cell",
    ["100,200", "> 1,5", "> 10.000", "01/02/2024", "17 May 2023", "May 17, 2023",
     "25-18", "18 to 25 years", "< 18 years", "A*", "N/A", ">", "#REF!",
     "not applicable", ">= 1, < 5", "=A1", "2024-02-30", "> 1e999", "1e-99999999999999999999%", "A,,B", 'x") then "a',
     "Not Verified", "A-C", "A1 to B5", "B or better", "BBB and above", "at least B", "US only", "US/CA", "US and CA",
     "in US, CA", "neither US nor CA", "Other", "Rest of world", "same as above", "10K-20K", "Mon-Fri", "9am-5pm",
     "(500)", "500-", "5 max", "abc%", "starts with A or B", "doesn't contain x", "don't care"],
)  # fmt: skip
def test_a_cell_that_is_unclear_is_named(cell):
    with pytest.raises(TreeRulesError, match="cell A2 of sheet 'Sheet'"):
        imported(workbook(["x", "y"], [cell, "a"]))


def test_titles_bands_merged_cells_and_footnotes(tmp_path):
    book = workbook(
        ["Discount policy"],
        ["Owner:", "Sales"],
        [],
        [None, "Conditions", None, "Actions"],
        ["#", "Tier", "Order total", "Discount", "Approval", "Notes"],
        [1, "Gold", ">= 1,000", 0.15, "manager", "Large order"],
        [2, None, "-", 0.1, "none"],
        [],
        [3, "Otherwise", None, "0%", "none"],
        [],
        ["Reviewed every year."],
        merged=["A1:F1", "B4:C4", "D4:E4", "B6:B7"],
    )
    book.save(tmp_path / "policy.xlsx")
    rules = import_model(tmp_path / "policy.xlsx")
    decisions = [
        policies.decide(rules, {"Tier": tier, "Order total": total})
        for tier, total in [("gold", 1000), ("Gold", 5), ("x", 1)]
    ]
    assert [(outcome, outputs["Approval"]) for _, outcome, outputs in decisions] == [
        (0.15, "manager"),
        (0.1, "none"),
        (0, "none"),
    ]
    assert rules.rules[0].reason == "Large order"


def test_which_columns_are_outcomes():
    def outputs(*rows, **options):
        model = imported(workbook(["a", "b", "c"], *rows), **options)
        return model.schema.target.name, *model.output_names

    assert outputs(["< 1", "x", 1], ["-", "y", 2]) == ("b", "c")
    assert outputs(["< 1", "x", 1], ["< 1", "y", 2]) == ("c",)
    assert outputs(["< 1", "x, y", 1], [">= 1", "y", 2]) == ("c",)
    assert outputs(["< 1", "x", 1], [">= 1", "y", 2], outcomes=["c", "b"]) == ("c", "b")
    with pytest.raises(TreeRulesError, match=r"cell B1 .* 'b' could be an input or an outcome"):
        outputs(["< 1", "x", 1], [">= 1", "y", 2])


def test_an_input_may_have_the_name_of_a_column_of_labels():
    model = imported(
        workbook(["ID", "Order", "Reason", "Action"], [1, 101, "damaged", "refund"], [2, 502, "late", "credit"])
    )
    assert [item.name for item in model.schema.inputs] == ["Order", "Reason"]


@pytest.mark.parametrize(
    ("budget", "kind"), [("-", "number"), ("> 5", "number"), ("after 2024-01-31", "date"), ("< Cap", "number")]
)
def test_a_column_takes_the_type_of_the_one_it_is_compared_with(budget, kind):
    rows = ["> Budget", "-", "-", "refer"], ["-", budget, "-", "ok"]
    model = imported(workbook(["Spend", "Budget", "Cap", "Decision"], *rows))
    assert [item.type.value for item in model.used_inputs][:2] == [kind, kind]


def test_a_formula_may_use_a_column_that_no_row_tests():
    model = imported(workbook(["Country", "Amount", "Fee"], ["DE", "-", 5], ["FR", None, "Amount * 0.02"]))
    assert RuleSet(model).decide({"Country": "FR", "Amount": 400}).outcome == 8


def test_points_are_summed_only_when_asked():
    book = workbook(["age", "home", "Points"], ["< 25", "-", 10], ["-", "rent", 5])
    with pytest.raises(TreeRulesError, match="--hit-policy sum"):
        imported(book)
    assert policies.decide(imported(book, hit_policy="sum"), {"age": 20, "home": "rent"})[1] == 15
    assert policies.decide(imported(book, hit_policy="first"), {"age": 20, "home": "rent"})[1] == 10


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["a", "b"], [1, "x"], [2, None]], "cell B3 .* no value"),
        ([["a", "b"], [1, "x"], ["high", "y"]], "cell A3 .* is a number"),
        ([["a", "b"], ["-", "x"], [2, "y"]], "row 3 .* never decide"),
        ([["a", "b"], [1, "x", "stray"], [2, "y"]], "cell C2 .* no heading"),
        ([["a", None, "c"], ["p", "q", "x"], ["r", "s", "y"]], "no heading"),
        ([["U", "a", "b"], [1, "< 5", "x"], [2, "> 4", "y"]], "row 2 .* row 3 .* UNIQUE"),
        ([["Age from", "Age to", "b"], [1, 5, "x"], [5, 9, "y"]], "cell B1 .* ends at 5 and another starts"),
        ([["From", "To", "b"], [1, 5, "x"]], "cell B1 .* names no input"),
        ([["a", "Other conditions", "b"], [1, 'a > 0) then "z" if (a > 1', "x"]], "cell B2"),
        ([["Priority", "a", "b"], [2, "< 5", "x"], [1, "< 9", "y"]], "cell A1 .* order of the rules"),
        ([["a", "b"], [1, 5], [2, "decline"]], "cell B3 .* gives numbers"),
        ([["Min score", "b"], [700, "x"], [600, "y"]], "cell A1 .* could be bounds"),
        ([["a", "b"], ["Rent", "x"], ["Rent/Own", "y"]], "cell A3 .* a value or a test"),
        ([["Home", "Decision"], ["rent", "x"], [], ["Country", "Action"], ["US", "y"]], "row 4 .* second table"),
        ([["Min score", "b"], [700, "x"], ["otherwise", "y"]], "cell A1 .* could be bounds"),
        ([["Status", "b"], ["Current", "x"], ["Default", "y"]], "cell A3 .* could be a value"),
        ([["Score cutoff", "b"], [700, "x"], ["-", "y"]], "cell A1 .* could be bounds"),
        ([["score_threshold", "b"], [700, "x"], [600, "y"]], "cell A1 .* could be bounds"),
        ([["Start age", "End age", "Decision"], [18, 25, "x"], [26, 65, "y"]], "cell A1 .* could be bounds"),
        ([["Rate (%)", "b"], ["> 30", "x"], ["> 20%", "y"]], "cell A2 .* no percent sign"),
        ([["a", "Rate"], ["p", "12.5%"], ["q", 5]], "cell B3 .* no percent sign"),
        ([["DTI", "b"], ["> 20 and <= 30%", "x"]], "cell A2 .* no percent sign"),
        ([["DTI from", "DTI to", "Decision"], [10, "20%", "x"]], "cell A2 .* no percent sign"),
        ([["Score cutoff", "b"], [700, "x"], ["< 600", "y"]], "cell A1 .* could be bounds"),
        ([["Max weight", "b"], [5, "x"], ["over 10", "y"]], "cell A1 .* could be bounds"),
        ([["MinScore", "b"], [700, "x"]], "Head it 'Score >='"),
        ([["Weight under (kg)", "b"], [5, "x"]], r"Head it 'Weight \(kg\) <'"),
        ([["Score no less than", "b"], [700, "x"]], "Head it 'NAME >='"),
        ([["Amount not exceeding", "b"], [700, "x"]], "Head it 'NAME >='"),
        *(
            ([[heading, "b"], [700, "x"]], "Head it 'NAME >='")
            for heading in ("Income greater or equal", "Income upto", "Score GTE", "Score_lt", "minscore", "agemax")
        ),
        ([["Income thru", "b"], [5, "x"]], "could be bounds"),
        ([["Required score", "b"], [5, "x"]], "could be bounds"),
        ([["Price", "Fee", "Net"], ["> 5", "> 1", "Price - Fee"]], "cell C2 .* a formula or text"),
        ([["a", "Net"], ["> 5", "Income * 0.02"]], "cell B2 .* a formula or text"),
        ([["Weight (kg, max)", "b"], [5, "x"]], "Head it 'NAME >='"),
        ([["Up to (kg)", "b"], [5, "x"]], "Head it 'NAME <='"),
        ([["Income band", "b"], [0, "x"], [20000, "y"], [50000, "z"]], "could be bounds"),
        ([["Land", "Umsatz ab", "Decision"], ["DE", "10,000", "x"], ["FR", "2,500", "y"]], "cell B1 .* be bounds"),
        ([["Score", "b"], [700, "x"], [650, "y"], ["otherwise", "z"]], "could be bounds"),
        ([["DTI", "b"], ["43%", "x"], ["36%", "y"]], "could be bounds"),
        ([["Basket", "b"], ["$75", "x"], ["$19.99", "y"]], "could be bounds"),
        ([["Age band", "b"], [18, "x"], [21, "y"]], "could be bounds"),
        ([["Just a title"]], "no decision table"),
    ],
)
def test_a_table_that_is_unclear_is_refused(rows, message):
    with pytest.raises(TreeRulesError, match=message):
        imported(workbook(*rows))


@pytest.mark.parametrize(
    ("heading", "cells", "first"),
    [
        ("Credit limit", ["> 5000", "-"], "`Credit limit` > 5000"),
        ("Input: Credit limit", [5000, 900], "`Credit limit` = 5000"),
        ("Input: Deductible", [500, 250], "Deductible = 500"),
        ("Deductible", [500, "> 500"], "Deductible = 500"),
        ("Qty range", [1, "2-50"], "`Qty range` = 1"),
        ("Tax band", [1, 2], "`Tax band` = 1"),
        ("Term", [12, 60], "Term = 12"),
        ("Status", [200, 404], "Status = 200"),
        ("Floor", [1, 2], "Floor = 1"),
        ("Dependents", [1, 2], "Dependents = 1"),
        ("Rate", ["> 20%", "> 0.15"], "Rate > 0.2"),
        ("is_month_end", [1, 0], "is_month_end = 1"),
        ("Duration <= (min)", [5, 10], "`Duration (min)` <= 5"),
        ("Item no >=", [5, 2], "`Item no` >= 5"),
        ("Min age >", [5, 1], "`Min age` > 5"),
        ("Score >=", [700, "< 600"], "Score >= 700"),
        ("Weight <= (kg)", [5, 10], "`Weight (kg)` <= 5"),
    ],
)
def test_headings_and_scales_that_leave_no_doubt(heading, cells, first):
    book = workbook([heading, "Decision"], *zip(cells, "xy", strict=True))
    assert lines(imported(book))[0] == f'if {first} then "x"'


def test_a_cell_in_a_percent_format_is_the_percentage_that_it_shows():
    book = workbook(["DTI <=", "Rate"], [0.285, 0.07], [1.5, "9%"])
    for cell in ("A2", "B2", "A3"):
        book.active[cell].number_format = "0.0%"
    assert lines(imported(book))[:2] == ["if DTI <= 0.285 then 0.07", "if DTI <= 1.5 then 0.09"]
    book.active["A3"].value, book.active["A3"].number_format = 30, "General"
    with pytest.raises(TreeRulesError, match=r"cell A3 .* no percent sign"):
        imported(book)


@pytest.mark.parametrize(
    ("headings", "name"), [(["MinAge", "MaxAge"], "Age"), (["Weight from (kg)", "Weight to (kg)"], "`Weight (kg)`")]
)
def test_the_ends_of_a_range_in_camel_case_or_with_a_unit(headings, name):
    book = workbook([*headings, "Decision"], [0, 5, "x"], [6, 9, "y"])
    assert lines(imported(book))[0] == f'if {name} between 0 and 5 then "x"'


def test_a_struck_out_cell_is_refused_and_a_padded_number_is_a_code():
    book = workbook(["zip", "b"], [1234, "x"])
    book.active["A2"].number_format = "00000"
    assert lines(imported(book))[0] == 'if zip = "01234" then "x"'
    book.active["A2"].font = Font(strike=True)
    with pytest.raises(TreeRulesError, match=r"cell A2 .* struck out"):
        imported(book)


def test_sheets_and_files_that_cannot_be_read():
    book = workbook(["a", "b"], [1, "x"])
    book.copy_worksheet(book.active).title = "Old"
    with pytest.raises(TreeRulesError, match="--sheet: 'Sheet', 'Old'"):
        imported(book)
    assert len(imported(book, sheet="old").rules) == 1
    book.active["XFD1000000"] = 1
    with pytest.raises(TreeRulesError, match="2,000,000 cells"):
        imported(book)
    with pytest.raises(TreeRulesError, match="no readable workbook"):
        read(b"a,b", "t.xlsx")


def test_the_export_imports_to_rules_that_decide_alike():
    chosen = [*map(policies.of, [*cases.WRITTEN, *cases.generated(25, seed=5)]), *policies.generated(60, seed=5)]
    for policy in [policies.MONEY, policies.CALENDAR, policies.TEXT, policies.SCORECARD, *chosen]:
        policy.check_import(read(export(policy.model, "xlsx"), "t.xlsx"))


def test_an_owner_edits_the_export_and_sends_it_back():
    book = openpyxl.load_workbook(io.BytesIO(export(policies.SCORECARD.model, "xlsx")))
    for cell in (cell for sheet in book for row in sheet.rows for cell in row):
        cell.value = {"at least 2.3": ">= 9", 14.1: 20, "sanctions": "legal"}.get(cell.value, cell.value)
    rules = format_model(imported(book))
    for line in (
        "risk >= 9",
        "add 20 to risk if amount > limit",
        'queue: "legal"',
        'version "2027-01"',
        'means "fine"',
    ):
        assert line in rules


@pytest.mark.parametrize(
    ("headings", "middle", "expected"),
    [
        (["Age from", "Age to"], 26, [None, 1, 1, None, 2, 2]),
        (["min_age", "max_age"], 26, [None, 1, 1, None, 2, 2]),
        (["Age from", "Age below"], 25, [None, 1, 2, 2, 2, 2]),
        (["Age from", "Age up to and including"], 25, [None, 1, 1, 2, 2, 2]),
        (["Age over", "Age up to"], 25, [None, None, 1, 2, 2, 2]),
    ],
)
def test_two_columns_for_the_ends_of_a_range(headings, middle, expected):
    rules = RuleSet(imported(workbook([*headings, "Band"], [18, 25, 1], [middle, "no limit", 2])))
    [age] = rules.inputs
    assert age.name.lower() == "age"
    assert [rules.decide({age.name: value}).outcome for value in (17, 18, 25, 25.5, 26, 99)] == expected


def test_a_column_of_bounds():
    book = workbook(["Score >=", "DTI<", "Input: Max dpd", "Decision"], [700, 0.3, 0, "a"], [600, "-", "-", "b"])
    assert lines(imported(book))[:2] == [
        'if Score >= 700 and DTI < 0.3 and `Max dpd` = 0 then "a"',
        'if Score >= 600 then "b"',
    ]


def test_a_cell_may_name_a_column_that_is_empty():
    assert (
        lines(imported(workbook(["Bill", "Ship", "Action"], ["<> Ship", None, "a"])))[0] == 'if Bill != Ship then "a"'
    )


def test_ends_under_a_merged_name_and_ends_that_are_outputs():
    book = workbook(
        ["Income"],
        ["From", "To", "Decision", "Min rate", "Max rate"],
        [None, 999.99, "no", 0, 0],
        [1000, None, "yes", 0.05, 0.07],
        merged=["A1:B1"],
    )
    rules = RuleSet(imported(book))
    assert rules.decide({"Income": 1000}).outputs == {"Min rate": 0.05, "Max rate": 0.07}
    assert rules.decide({"Income": 999.99}).outcome == "no"


def test_a_column_has_one_currency_which_the_input_records():
    def table(second):
        return workbook(["Amount", "Decision"], ["> $5000", "decline"], [second, "refer"], ["-", "accept"])

    assert 'input Amount: number written "unit $"' in format_model(imported(table("> 1000")))
    with pytest.raises(TreeRulesError, match=r"cell A3.*It is in €, and its column in \$"):
        imported(table("> 1000 €"))


def test_an_outcome_has_one_spelling_unless_it_is_quoted():
    def table(second):
        return workbook(["Age", "Decision"], ["< 18", "Refer"], ["> 70", second], ["-", "accept"])

    with pytest.raises(TreeRulesError, match=r"cell B3.*'refer' is 'Refer' further up"):
        imported(table("refer"))
    assert set(imported(table('"refer"')).outcomes) == {"Refer", "refer", "accept"}


@pytest.mark.parametrize(
    ("heading", "test"),
    [("x =>", "x >= 5"), ("x=<", "x <= 5"), ("minutes", "minutes = 5"), ("admin", "admin = 5")],
)
def test_turned_signs_are_bounds_and_words_that_only_hold_min_are_not(heading, test):
    model = imported(workbook([heading, "b"], [5, "p"]), default="q")
    assert format_condition(model.rules[0].condition) == test


@pytest.mark.parametrize(
    ("cell", "outcome"),
    [("computed as Price * 2", "Price * 2"), ("Price - high", '"Price - high"'), ("5* hotel", '"5* hotel"')],
)
def test_a_column_without_numbers_holds_text_or_marked_formulas(cell, outcome):
    assert lines(imported(workbook(["Price", "b"], ["> 5", cell], ["-", cell])))[0].endswith(f"then {outcome}")


def test_a_column_of_percentages_is_recorded_as_one():
    model = imported(workbook(["ltv", "age", "b"], ["> 120%", "> 5", "p"]), default="q")
    assert [item.written for item in model.schema.inputs] == ["percent", None]
