import io

import pandas as pd
import pytest

from tests.web import workbench_fixtures as fixtures
from tests.web.report.making import report, text_of
from tests.web.workbench_fixtures import MARKUP, MARKUP_DATA, MARKUP_RULES, RULES, write_files
from treerules import parse
from treerules.cli import main

browser, page = fixtures.browser, fixtures.page


def test_the_page_stands_alone_and_shows_the_rules_their_figures_and_the_changes(page, tmp_path):
    path = report(tmp_path, "--cost", "bad:good=5", rules=RULES.replace("< 30", "< 35"), old=RULES)
    page.goto(path.as_uri())
    assert page.requests == [path.as_uri()]
    assert text_of(page, "#accuracy") == "Accuracy 87.5% +25.00 before: 62.5%"
    assert text_of(page, "#cost") == "Cost 1 -10 before: 11"
    young = page.locator("#rules tbody").nth(1)
    assert 'If age is less than 35, then status is "bad".' in young.inner_text()
    assert "30.1% to 95.4%; 1 error" in young.inner_text()
    widths = "bar => ['::before', '::after'].map(p => parseFloat(getComputedStyle(bar, p).width) / bar.offsetWidth)"
    assert young.locator(".bar").last.evaluate(widths) == pytest.approx([0.75, 0.954 - 0.301], abs=0.02)
    assert "changes on 2 of 8 rows: 2 become right and 0 become wrong" in text_of(page, "#changes")
    assert (page.inner_text("del"), page.inner_text("ins")) == ("30", "35")
    assert "Taking bad as good costs 5. Any other mistake costs 1." in text_of(page, "#costs")
    assert "age a number 12.5% 1 50.0%" in text_of(page, "#inputs")
    assert page.pdf(format="A4").startswith(b"%PDF")


def test_names_and_values_render_as_text(page, tmp_path):
    old = MARKUP_RULES.replace("< 5", "< 0")
    page.goto(report(tmp_path, "--rows", "5", rules=MARKUP_RULES, data=MARKUP_DATA, old=old).as_uri())
    for part in ("h1", ".matrix", "#changes", "#rules", ".mistakes", "#inputs", "#findings"):
        assert MARKUP in page.text_content(part)
    assert page.locator(".injected").count() == 0


@pytest.mark.parametrize(
    ("old", "verdict"),
    [(RULES.replace("young", "youth"), "The two are equivalent"), (RULES.replace("30", "29"), "but other records do")],
)
def test_a_change_that_moves_no_row_is_judged_by_its_logic(old, verdict, tmp_path):
    assert verdict in report(tmp_path, old=old).read_text("utf-8")


def test_it_replaces_an_earlier_report_but_no_other_file(tmp_path, capsys):
    report(tmp_path)
    report(tmp_path)
    rules, data = map(str, write_files(tmp_path))
    (other := tmp_path / "other.html").write_text("mine")
    for output, message in ((rules, "is an input of"), (str(other), "--force")):
        assert main(["report", rules, data, "-o", output]) == 2
        assert message in capsys.readouterr().err
    assert ((tmp_path / "a.rules").read_text(), other.read_text()) == (RULES, "mine")


POLICY = """\
target status
input debt: number
input income: number
input age: number
input home: category
let burden = debt / income
score risk starts at 10
add 5 to risk if age < 30 because "Young"
add -2 to risk if home = "owner"
rule heavy: if burden > 0.5 then "bad" with {queue: "credit"} because "Much debt"
rule minor pinned: if age < 18 then "bad" with {queue: "legal"}
rule risky: if risk > 14 then "bad" with {queue: "risk"}
default "good" with {queue: "none"}
"""
LOANS = "debt,income,age,home,status\n" + "45,100,40,rent,bad\n" * 3 + "1,100,20,rent,bad\n1,100,50,owner,good\n"


def test_each_edit_is_in_plain_words_with_its_decisions_and_its_tag(page, tmp_path):
    heavy, minor, risky = POLICY.splitlines(keepends=True)[9:12]
    new = POLICY.replace(heavy + minor + risky, risky.replace("14", "13") + heavy + minor)
    new = new.replace("debt / income", "debt / income * 1.2").replace('"none"', '"fast"')
    page.goto(report(tmp_path, "--rows", "1", rules=new, data=LOANS, old=POLICY).as_uri())
    assert [" ".join(text.split()) for text in page.locator(".edit h4").all_text_contents()] == [
        "Changed definition of burden has a part in 3 changed decisions",
        "Changed rule risky has a part in 0 changed decisions",
        "Moved rule risky from position 3 to 1 has a part in 0 changed decisions",
        "Changed default has a part in 1 changed decision",
    ]
    assert page.locator(".edit ins").all_text_contents() == [" * 1.2", "13", '"fast"']
    assert text_of(page, "#by-outcome tbody tr") == "good bad 3 3 0"
    tags = [rule.locator(".tag").all_inner_texts() for rule in page.locator("#rules tbody").all()]
    assert tags == [["changed", "moved"], ["uses changed burden"], ["pinned"], ["changed"]]
    assert text_of(page, ".let .tag") == "changed"
    assert text_of(page, "#changes .cases p:last-child") == "debt 45 income 100 burden 0.45 → 0.54"
    assert "4 of 5 rows: 3 become right and 0 become wrong. The outcome itself changes on 3." in text_of(page, "body")


def test_changed_rows_show_each_kind_of_change_before_a_second_of_one(page, tmp_path):
    new = POLICY.replace("> 0.5", "> 0.4").replace("> 14", "> 15").replace('"none"', '"fast"')
    data = LOANS.replace("status\n", "status\n1,100,50,owner,good\n")
    page.goto(report(tmp_path, "--rows", "3", rules=new, data=data, old=POLICY).as_uri())
    assert page.locator("#changes .cases b").all_inner_texts() == ["Row 2", "Row 5", "Row 3"]


def test_a_policy_shows_its_outputs_reasons_points_and_gains(page, tmp_path):
    page.goto(report(tmp_path, rules=POLICY, data=LOANS).as_uri())
    assert 'status is "bad" and queue is "credit". Reason: Much debt' in text_of(page, "#rule-1")
    assert text_of(page, ".points tbody") == (
        'At the start 10 age is less than 30 Reason: Young +5 20.0% home is "owner" -2 20.0%'
    )
    assert "AUC 1.000" in page.get_attribute("#scores .gains", "aria-label")
    assert "relearning keeps it" in text_of(page, "#rules")


def test_a_numeric_target_has_errors_in_place_of_the_matrix(page, tmp_path):
    rules = "target price input size: number if size > 20 then size * 2 + 4 default size * 2 - 1"
    data = "size,price\n" + "".join(f"{size},{2 * size}\n" for size in range(1, 41))
    page.goto(report(tmp_path, "--rows", "1", rules=rules, data=data, old=rules.replace("4", "6")).as_uri())
    assert text_of(page, "#mae") == "Mean error 2.5 -1 before: 3.5"
    assert "too low for 50.0% of the rows and too high for 50.0%. It is within 1 of" in text_of(page, "#errors")
    assert text_of(page, "#errors tbody") == "10 10 11 1 10 30 31 1 10 55 51 4 10 75 71 4"
    assert "20 come closer to the true number and 0 move further off" in text_of(page, "#changes")
    assert page.locator(".matrix").count() == 0


def test_the_old_rules_are_judged_by_the_costs_that_the_page_states(page, tmp_path):
    old, new = (RULES.replace("input age", f'purpose costs {{"bad" as "good": {cost}}} input age') for cost in (9, 5))
    page.goto(report(tmp_path, rules=new, old=old).as_uri())
    assert text_of(page, "#cost") == "Cost 11 before: 11"
    assert text_of(page, ".edit .after span") == 'Taking "bad" as "good" costs 5.'


def test_a_weighted_matrix_has_shares_of_the_weight(page, tmp_path):
    rules, data = 'target y: "a", "b" if x > 1 then "b" default "a"', "x,w,y\n1,300,a\n2,100,a\n3,600,b\n"
    page.goto(report(tmp_path, "--weight", "w", rules=rules, data=data).as_uri())
    assert text_of(page, ".matrix tbody") == "a 30.0% 10.0% b 0 60.0%"
    assert page.get_attribute(".matrix td", "style") == "--share:0.75"


def test_counted_lines_give_the_figures_of_their_cases(page, tmp_path):
    rules, data = 'target y if x > 1 then "b" default "a"', "x,n,y\n,30,a\n2,50,b\n3,20,b\n"
    page.goto(report(tmp_path, "--count", "n", rules=rules, data=data, old=rules.replace("1", "2")).as_uri())
    assert "changes on 50 of 100 rows" in text_of(page, "#changes")
    assert text_of(page, "#inputs tbody") == "x a number 30.0% 1 70.0%"


def test_groups_and_drift_have_bars_as_long_as_their_figures(page, tmp_path):
    def lengths(place):
        return [float(bar.get_attribute("style").split(":")[1]) for bar in page.locator(f"{place} .bar").all()]

    rules = parse("target y input x: number default x * 2").measure({"x": [1, 3] * 20}, [2, 6] * 20).to_text()
    data = "x,shop,y\n" + "4,north,8\n16,south,30\n" * 20
    page.goto(report(tmp_path, "--by", "shop", "--drift", rules=rules, data=data).as_uri())
    assert text_of(page, "#groups tbody") == "north 20 8 8 to 8 0.25 south 20 32 32 to 32 1.00"
    assert lengths("#groups > div:first-of-type") == [0.25, 1]
    assert text_of(page, "#drift tbody tr") == "Mean of x 2 10"
    assert lengths("#drift tbody tr:first-child") == [0.2, 1]
    assert "2 shifts" in text_of(page, "#findings")


def test_the_held_out_figure_is_shown_until_an_edit_makes_it_stale(page, tmp_path):
    measured = parse(POLICY).measure(pd.read_csv(io.StringIO(LOANS)), ["bad"] * 4 + ["good"]).to_text()
    rules = measured.replace("\nmeasured", '\nheld out "accuracy" 0.8, "AUC" 0.75 on 50 rows by "a test"\nmeasured')
    page.goto(report(tmp_path, rules=rules, data=LOANS).as_uri())
    assert text_of(page, "#held-out b") == "80.0%"
    assert "50 rows, by a test. Held-out AUC: 0.75." in text_of(page, "body")
    page.goto(report(tmp_path, rules=rules.replace("> 14", "> 13"), data=LOANS).as_uri())
    assert text_of(page, "#held-out b") == "Stale"


def test_counted_rows_stand_for_their_cases_and_show_the_test_that_was_dropped(page, tmp_path):
    old = 'target status\npurpose counted by n\nrule young: if age < 30 and home = "rent" then "bad"\ndefault "good"\n'
    data = "age,home,n,status\n21,own,0,good\n20,own,7,good\n22,own,5,bad\n50,own,30,good\n20,rent,1,bad\n"
    new = old.replace(' and home = "rent"', "")
    page.goto(report(tmp_path, "--rows", "1", rules=new, data=data, old=old).as_uri())
    assert "changes on 12 of 43 rows: 5 become right and 7 become wrong." in text_of(page, "#changes")
    assert text_of(page, ".effect") == "changes 12 decisions"
    assert text_of(page, "#changes .cases p:last-child") == "age 20 home own"
    assert text_of(page, "#rule-1 .mistakes").startswith("Its 7 mistakes Row 2 stands for 7")
