"""The file changes on disk while it is being edited in a browser."""

import pytest

from tests.web.workbench.driving import expect, text_of, type_over
from tests.web.workbench_fixtures import RULES

MINE = RULES.replace("< 30", "< 35")
THEIRS = RULES.replace("Keep this comment", "From a colleague")


@pytest.fixture
def path(page, start):
    """After a save that was refused."""
    path = start().workbench.path
    type_over(page, "30", "35")
    path.write_text(THEIRS)
    page.click("#save")
    expect(page.locator("#conflict")).to_be_visible()
    assert path.read_text() == THEIRS
    return path


def test_both_versions_are_shown_and_can_be_merged(page, path):
    expect(page.locator(".cm-merge-a .cm-changedLine")).to_contain_text(["From a colleague", "age < 30"])
    expect(page.locator(".cm-merge-b .cm-changedLine")).to_contain_text(["Keep this comment", "age < 35"])
    with page.expect_download() as download:
        page.click("[value=download-theirs]")
    assert download.value.path().read_text() == THEIRS
    page.locator(".cm-merge-revert button").first.press("Enter")
    page.click("text=Save your text")
    expect(page.locator("#save-state")).to_have_text("Saved")
    expect(page.locator("#notice")).to_be_hidden()
    assert path.read_text() == text_of(page) == THEIRS.replace("< 30", "< 35")


def test_edits_that_were_set_aside_are_not_lost_or_saved_unasked(page, path):
    page.click("text=Load the file, in place")
    expect(page.locator("#notice")).to_contain_text("loaded from disk")
    assert text_of(page) == THEIRS
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        page.evaluate("location.reload()")
    page.keyboard.press("ControlOrMeta+z")
    assert text_of(page) == MINE
    expect(page.locator("#notice")).to_be_hidden()
    page.keyboard.press("ControlOrMeta+s")
    expect(page.locator("#conflict")).to_be_visible()
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        page.click("header >> text=Download")
    assert (download.value.path().read_text(), path.read_text()) == (MINE, THEIRS)


def test_a_further_change_while_the_versions_are_shown_is_asked_about_too(page, path):
    path.write_text(latest := THEIRS + "# And more.\n")
    page.click("text=Save your text")
    expect(page.locator(".cm-merge-a")).to_contain_text("And more")
    assert path.read_text() == latest


def test_coming_back_to_the_window_shows_that_the_file_has_changed(page, start):
    start().workbench.path.write_text(THEIRS)
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#save-state")).to_have_text("Changed on disk")
    page.click("#compare")
    page.click("text=Load the file, in place")
    expect(page.locator("#save-state")).to_have_text("Saved")
    assert text_of(page) == THEIRS


def test_the_figures_stand_beside_the_file_that_is_on_disk_now(page, start):
    start().workbench.path.write_text(MINE)
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#changed")).to_contain_text("0 now right, 2 now wrong")


def test_leaving_asks_about_edits_made_in_the_dialog_alone(page, start):
    start().workbench.path.write_text(THEIRS)
    page.evaluate("dispatchEvent(new Event('focus'))")
    page.click("#compare")
    page.get_by_label("Your text", exact=True).press("#")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        page.evaluate("location.reload()")
