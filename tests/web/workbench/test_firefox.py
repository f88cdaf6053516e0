"""One session in a second browser: what differs most between engines is pointers, focus, history and dialogs."""

import pytest

from tests.web.browser import find_firefox, firefox
from tests.web.workbench_fixtures import RULES, open_workbench, serving

pytestmark = pytest.mark.skipif(not find_firefox(), reason="Firefox and geckodriver are not on PATH")
webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")


def test_a_cut_is_dragged_a_name_completed_and_a_conflict_resolved(tmp_path):
    from selenium.webdriver.support.wait import WebDriverWait

    with serving(open_workbench(tmp_path)) as server, firefox() as browser:

        def find(selector, text=""):
            script = (
                "return [...document.querySelectorAll(arguments[0])].find(e => e.textContent.includes(arguments[1]))"
            )
            return WebDriverWait(browser, 20, 0.05).until(lambda _: browser.execute_script(script, selector, text))

        act, keys, path = lambda: webdriver.ActionChains(browser, 0), webdriver.Keys, server.workbench.path
        browser.get(server.url)
        find("#problems", "finding")
        find("#rules button", "young").click()
        act().drag_and_drop_by_offset(find(".cut"), find(".plot").rect["width"] * 6 / 42, 0).perform()
        find(".detail", "less than 36")
        act().send_keys(keys.LEFT).perform()
        find(".detail", "less than 35")
        browser.back()
        find("#rules", "age < 35")
        find("#editor .cm-content").click()
        act().key_down(keys.CONTROL).send_keys(keys.END).key_up(keys.CONTROL).send_keys("example {ho").perform()
        find(".cm-completionLabel", "home")
        act().send_keys(keys.TAB, ': "rent"} gives "good"').perform()
        path.write_text(RULES + "# Theirs.\n")
        find("#save").click()
        find(".cm-merge-a", "Theirs")
        find("[value=mine]").click()
        find("#save-state", "Saved")
        assert path.read_text() == RULES.replace("< 30", "< 35") + 'example {home: "rent"} gives "good"'
