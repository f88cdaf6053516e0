"""The workbench as an analyst uses it: by keyboard and mouse in a real browser."""

import re

from tests.web.workbench.driving import expect, focused, text_of, type_over
from tests.web.workbench_fixtures import DATA, MARKUP, MARKUP_DATA, MARKUP_RULES, RULES, open_workbench, serving
from treerules import load

EDITED = RULES.replace("< 30", "< 35")


def rule_cells(page, name):
    return page.locator(f"#rules tbody tr:has(button:has-text('{name}')) td")


def test_typing_changes_the_figures_and_saving_writes_the_file(page, start):
    server = start()
    expect(page.locator("#accuracy b")).to_have_text("62.5%")
    expect(page.locator(".tok-comment")).to_have_text("# Keep this comment.")
    expect(page.locator(".tok-keyword").first).to_have_text("target")
    type_over(page, "30", "35")
    expect(page.locator("#accuracy")).to_contain_text("87.5% +25.00 saved 62.5%")
    expect(page.locator(".matrix td")).to_have_text(["3", "1", "0saved 2", "4saved 2"])
    expect(rule_cells(page, "young")).to_have_text(["bad", "4saved 2", "1", "75.0%", "-25.00"])
    page.click("text=Changed rows")
    expect(page.locator(".rows tbody button")).to_have_text(["3", "4"])
    assert server.workbench.path.read_text() == RULES
    page.click("#save")
    expect(page.locator("#save-state")).to_have_text("Saved")
    expect(page.locator("#changed b")).to_have_text("0")
    assert server.workbench.path.read_text() == EDITED
    assert all(url.startswith(server.url) for url in page.requests)


def test_invalid_text_is_marked_in_place_makes_the_figures_old_and_is_not_saved(page, start):
    server = start(RULES.replace("rule young", "rule `😀young`"))
    type_over(page, "age <", "agee <")
    expect(page.locator(".cm-lintRange-error")).to_have_text("agee")
    expect(page.locator("#problems")).to_contain_text("Did you mean")
    expect(page.locator("#old")).to_be_visible()
    expect(page.locator("#accuracy b")).to_have_text("62.5%")
    page.keyboard.press("ControlOrMeta+s")
    expect(page.locator("#notice")).to_contain_text("Not saved: the text has an error in line 8")
    assert "agee" not in server.workbench.path.read_text(encoding="utf-8")
    page.click("#rules >> text=renter")
    expect(page.locator(".head")).to_contain_text("renter")
    expect(page.locator("#old")).to_be_visible()
    type_over(page, "agee", "age ")
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator("#old")).to_be_hidden()
    expect(page.locator(".cm-lintRange-error")).to_have_count(0)


def test_completion_and_findings(page, start):
    start()
    type_over(page, 'default "good"', "if ho")
    expect(page.locator(".cm-completionLabel")).to_have_text(["home"])
    page.click(".cm-completionLabel")
    page.keyboard.type(' = "ow')
    expect(page.locator(".cm-completionLabel")).to_have_text(['"owner"'])
    page.click(".cm-completionLabel")
    page.keyboard.type(' and age < 10 then "good"\ndefault "good"')
    expect(page.locator("#problems")).to_contain_text("never decides")
    expect(page.locator(".cm-line:has(.cm-lintRange)")).to_have_text('if home = "owner" and age < 10 then "good"')


def test_a_rule_leads_to_its_histogram_its_mistakes_and_their_explanations(page, start):
    start()
    page.click("#rules >> text=Errors")
    expect(page.locator("#rules tbody button")).to_have_text(["default", "young", "renter"])
    page.click("#rules >> text=young")
    expect(page.locator(".cm-activeLine")).to_contain_text("rule young")
    expect(page.locator(".cut-label")).to_have_text("< 30")
    cut = page.locator(".histogram .cut").bounding_box()["x"] + 10
    assert [bar.bounding_box()["x"] < cut for bar in page.locator(".rows-bar rect").all()] == [True] * 2 + [False] * 4
    expect(page.locator(".rows tbody button")).to_have_text(["1", "2"])
    page.click("text=Its mistakes")
    expect(page.locator(".rows tbody button")).to_have_text(["2"])
    page.click("text=secret-2")
    expect(page.locator(".verdict")).to_contain_text(re.compile("bad by young.*actual outcome is good"))
    expect(page.locator("#reasons")).to_have_text("Too young")
    expect(page.locator("#explanation")).to_contain_text('renter home = "rent" is false')
    for age, verdict in (("old", "needs a number"), ("45", "good by default")):
        page.get_by_label("age").fill(age)
        page.keyboard.press("Enter")
        expect(page.locator(".verdict")).to_contain_text(verdict)
    page.click("text=Back")
    expect(page.locator(".rows tbody button")).to_have_text(["2"])


def test_leaving_warns_only_with_unsaved_edits(page, start):
    start()
    warnings = []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.click(".cm-content")
    page.reload()
    assert warnings == []
    type_over(page, "30", "35")
    page.reload()
    assert warnings == ["beforeunload"]


def test_counts_can_be_brought_up_to_date(page, start):
    path = start().workbench.path
    page.click("header >> text=Update counts")
    expect(page.locator(".cm-content")).to_contain_text("measured")
    type_over(page, "< 30", "< 35")
    page.click("#problems >> text=Update counts")
    expect(page.locator("#problems")).to_contain_text("No findings")
    page.click("#save")
    expect(page.locator("#save-state")).to_have_text("Saved")
    assert not load(path).model.stale
    assert dict(load(path).rules[1].counts.rows) == {"bad": 3, "good": 1}


def test_figures_are_marked_old_once_the_server_is_gone(page, tmp_path):
    with serving(open_workbench(tmp_path)) as server:
        page.goto(server.url)
        page.wait_for_selector("#rules")
    type_over(page, "30", "35")
    expect(page.locator("#notice")).to_contain_text("no longer running")
    expect(page.locator("#old")).to_be_visible()


def test_names_and_values_render_as_text(page, start):
    start(MARKUP_RULES, MARKUP_DATA)
    expect(page.locator("#problems")).to_contain_text(f"other{MARKUP}")
    type_over(page, "< 5", "< 2")
    steps = [
        ("text=Changed rows", ".rows"),
        (".rows tbody tr", "#explanation"),
        (".tabs >> text=Rules", "#rules"),
        ("#rules tbody tr", ".histogram"),
    ]
    expect(page.locator("#changed b")).to_have_text("1")
    for link, shown in steps:
        page.locator(link).first.click()
        expect(page.locator(shown)).to_contain_text(re.compile(re.escape(MARKUP)))
        assert page.locator(".injected").count() == 0


def test_completion_keys_leave_the_text_whole(page, start):
    start(RULES.replace('home = "rent"', 'home in {"rent"}'))
    type_over(page, "grade <=", "grde <=")
    for key in ["ArrowLeft"] * 5 + ["a", "Tab"]:
        page.keyboard.press(key)
    assert "and grade <=" in text_of(page)
    type_over(page, '{"rent', '{"ow')
    expect(page.locator(".cm-completionLabel")).to_have_text(['"owner"'])
    page.keyboard.press("Tab")
    page.keyboard.type(",")
    expect(page.locator(".cm-completionLabel")).to_have_count(2)
    page.keyboard.press("Enter")
    expect(page.locator(".cm-completionLabel")).to_have_count(0)
    assert re.search(r'home in {"owner",\n *} and grade', text_of(page))
    assert focused(page, ".cm-content")
    for key in ("Escape", "Tab"):
        page.keyboard.press(key)
    assert not focused(page, ".cm-content")


def test_a_record_is_answered_as_it_is_typed_and_outlasts_the_tabs(page, start):
    rules = RULES.replace(
        "rule renter", 'input id: category\nrule noted: if id = "two\\r\\nlines" then "good"\nrule renter'
    )
    start(rules, DATA.replace("secret-1", '"two\r\nlines"'))
    page.click("#rules >> text=noted")
    page.click(".rows tbody button")
    expect(page.locator("#answer")).to_contain_text(re.compile("Row 1.*good by noted", re.DOTALL))
    page.get_by_label("age").press_sequentially("1")
    expect(page.locator("#answer")).to_contain_text(re.compile("Typed record.*good by noted", re.DOTALL))
    expect(page.locator("#answer")).not_to_contain_text("actual")
    page.get_by_label("age").fill("21")
    page.locator("textarea").fill("x")
    expect(page.locator(".verdict")).to_contain_text("bad by young")
    page.click("#tabs >> text=Changed rows")
    expect(page.locator("#panel")).to_contain_text("same outcome")
    page.click("#tabs >> text=Explain a record")
    expect(page.get_by_label("age")).to_have_value("21")
    expect(page.locator(".verdict")).to_contain_text("bad by young")


def test_the_keyboard_keeps_its_place_and_back_stays_on_the_page(page, start):
    start(RULES.replace("rule young", 'if age < 0 and age > 1 then "bad"\n' * 30 + "rule young"))
    expect(page.locator("#problems li").nth(29)).to_be_attached()
    assert page.locator("#problems li button:not([tabindex='-1'])").count() == 1
    page.focus("#rules tbody button")
    for key in ("End", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".head")).to_contain_text("young")
    expect(page.locator("text=All rules")).to_be_focused()
    page.go_back()
    expect(page.locator("#rules button:has-text('young')")).to_be_focused()
    page.click("#measure")
    expect(page.locator("#save-state")).to_have_text("Unsaved changes")
    page.keyboard.press("ControlOrMeta+z")
    expect(page.locator("#save-state")).to_have_text("Saved")


def test_a_cut_is_moved_by_dragging_and_by_keys_and_each_move_is_one_undo(page, start):
    start()
    page.click("#rules >> text=young")
    box, plot = page.locator(".cut").bounding_box(), page.locator(".plot").bounding_box()
    page.mouse.move(box["x"] + 10, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + 10 + plot["width"] * 7 / 42, box["y"] + 40, steps=3)
    expect(page.locator(".cut-label")).to_have_text("< 37")
    expect(page.locator("#accuracy b")).to_have_text("87.5%")
    assert text_of(page) == RULES
    page.mouse.up()
    expect(page.locator("#first-row")).to_contain_text("Its rows 4")
    assert text_of(page) == RULES.replace("< 30", "< 37")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".detail")).to_contain_text("less than 35")
    assert text_of(page) == EDITED
    assert focused(page, ".cut")
    for _ in range(3):
        page.keyboard.press("ControlOrMeta+z")
    assert text_of(page) == RULES


def test_a_suggestion_is_applied_by_one_click_and_undone_by_undo(page, start):
    rows = (f"{at},{18 + at % 50},owner,high,{'bad' if at % 50 < 22 else 'good'}\n" for at in range(400))
    start(data="id,age,home,grade,status\n" + "".join(rows))
    page.click("#tabs >> text=Suggestions")
    # The first suggestion after an installation waits for the kernels to compile.
    expect(page.locator("#suggestions ins").first).to_contain_text("age < 40", timeout=180_000)
    page.locator("#suggestions .button").first.click()
    expect(page.locator("#accuracy b")).to_have_text("100.0%")
    assert text_of(page) == RULES.replace("< 30", "< 40")
    expect(page.locator("#suggestions")).to_contain_text("No edit gains")
    page.click("#undo")
    assert text_of(page) == RULES


def test_a_scorecard_is_a_table_of_points_with_its_gains(page, start):
    start("""target status
        score risk starts at -1
        add 3 to risk if age < 35 because "Young"
        add 2 to risk if home = "rent"
        rule high: if risk > 0 then "bad" with {limit: age * 10} because "High risk"
        default "good" with {limit: 1000}
    """)
    expect(page.locator("#rules")).to_contain_text("limit: age * 10")
    page.click("#tabs >> text=Scorecard")
    expect(page.locator(".points td")).to_have_text(["-1", "", "+3", "50.0%", "+2", "37.5%"])
    expect(page.locator(".gains")).to_be_visible()
    expect(page.locator("#auc")).to_have_text("AUC 0.844")
    page.click(".points >> text=age < 35")
    page.locator(".cut").press("ArrowLeft")
    expect(page.locator(".detail")).to_contain_text("Add 3 if age is less than 34")
    page.locator(".rows tbody button").first.click()
    expect(page.locator("#outputs")).to_have_text("limit: 200")
    expect(page.locator("#reasons li")).to_have_text(["High risk", "Young"])


def test_computed_outcomes_show_their_errors_in_place_of_the_matrix(page, start):
    start(
        "target price\nrule big: if area > 10 then area * 3\ndefault area * 2", "area,price\n5,11\n10,20\n20,63\n,7\n"
    )
    expect(page.locator("#mae b")).to_have_text("1.333")
    expect(page.locator("#errors .rows-bar")).to_have_count(3)
    expect(page.locator("#summary")).to_contain_text("1 row for which the outcome is missing")
    assert page.locator(".matrix").count() == 0
    type_over(page, "* 3", "* 3.15")
    expect(page.locator("#changed")).to_contain_text("1 closer, 0 further off")
    page.click("#rules >> text=big")
    page.click(".rows tbody button")
    expect(page.locator(".verdict")).to_contain_text("63 by big")
    page.click("#measure")
    expect(page.locator("#editor")).to_contain_text("seen 4 rows")


def test_a_right_to_left_name_does_not_turn_its_comparison_round(page, start):
    start(RULES.replace("age", "سن"), DATA.replace("age", "سن"))
    line = page.locator(".cm-line:has-text('rule young')")
    places = [line.locator(part).bounding_box()["x"] for part in ("[dir=rtl]", ".tok-operator", ".tok-number")]
    assert places == sorted(places)
    expect(page.locator("#rules th small bdi")).to_have_text("سن")
    page.click("#rules >> text=young")
    page.click(".rows tbody button")
    expect(page.locator("#explanation li >> text=< 30 >> bdi")).to_have_text(["سن", "سن"])


def test_the_verdict_of_a_check_is_withdrawn_until_the_edited_text_is_checked(page, start):
    start()
    expect(page.locator("#problems")).to_have_attribute("aria-busy", "false")
    page.route("**/findings", lambda route: None)
    with page.expect_request("**/findings"):
        type_over(page, "30", "35")
    expect(page.locator("#problems h2")).to_have_text("Checking…")


def test_one_letter_finds_a_value_whose_quote_was_not_typed(page, start):
    start()
    type_over(page, 'home = "rent"', "home = o")
    expect(page.locator(".cm-completionLabel")).to_have_text(['"owner"'])
    expect(page.locator(".cm-completionMatchedText")).to_have_text("o")
    page.click(".cm-completionLabel")
    assert 'if home = "owner" and grade' in text_of(page)
