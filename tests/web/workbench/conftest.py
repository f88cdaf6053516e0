from contextlib import ExitStack

import pytest

from tests.web import workbench_fixtures as fixtures

browser, page = fixtures.browser, fixtures.page


@pytest.fixture
def start(page, tmp_path):
    """Serves a workbench on these files, and opens it in the `page`."""
    with ExitStack() as stack:

        def opened(rules=fixtures.RULES, data=fixtures.DATA):
            server = stack.enter_context(fixtures.serving(fixtures.open_workbench(tmp_path, rules, data)))
            page.goto(server.url)
            page.wait_for_selector("#rules")
            return server

        yield opened
