"""What the tests do with the workbench's page, as a user would."""

import pytest

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect


def type_over(page, old, new):
    """Finds `old` with the editor's own search, and types `new` in its place."""
    page.focus("#editor .cm-content")
    page.keyboard.press("ControlOrMeta+f")
    page.keyboard.type(old)
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    page.keyboard.type(new)


def text_of(page):
    """Of a text that is short enough for the editor to draw all of it."""
    return "\n".join(page.locator("#editor .cm-line").all_text_contents())


def focused(page, selector):
    return page.evaluate("(selector) => document.activeElement.matches(selector)", selector)
