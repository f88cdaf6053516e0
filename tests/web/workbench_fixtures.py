"""A small loan book, a running workbench and a browser."""

import secrets
import threading
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import pytest

from tests.web.browser import LAPTOP, chromium, find_chromium
from treerules.cli.common import parse_costs
from treerules.data.files.options import ReadOptions
from treerules.web.server import listen, make_server, url_of
from treerules.web.workbench.actions import Workbench
from treerules.web.workbench.app import create_app

RULES = """\
# Keep this comment.
target status: "good", "bad"
input age: number
input home: category {"owner", "rent"}
input grade: ordered {"low", "medium", "high"}

rule renter: if home = "rent" and grade <= "low" then "bad"
rule young: if age < 30 then "bad" because "Too young"
default "good"
"""
DATA = """\
id,age,home,grade,status
secret-1,20,owner,high,bad
secret-2,25,owner,high,good
secret-3,33,owner,high,bad
secret-4,34,rent,high,bad
secret-5,40,rent,low,bad
secret-6,50,owner,medium,good
secret-7,,owner,low,good
secret-8,60,rent,medium,good
"""
# Markup in every place where a user's text can stand: a name, a category, an outcome, a reason and a cell.
MARKUP = "<b class=injected>'x'&amp;"
MARKUP_RULES = f"""\
ruleset "{MARKUP}"
target status
input `{MARKUP}`: category {{"{MARKUP}", "plain"}}
input `n{MARKUP}`: number
input `unused{MARKUP}`: number
rule `{MARKUP}`: if `{MARKUP}` = "{MARKUP}" and `n{MARKUP}` < 5 then "{MARKUP}" because "{MARKUP}"
default "good"
"""
MARKUP_DATA = f"{MARKUP},n{MARKUP},status\n{MARKUP},1,{MARKUP}\n{MARKUP},2,good\nother{MARKUP},9,good\n"


def write_files(folder, rules=RULES, data=DATA):
    (folder / "a.rules").write_bytes(rules.encode())
    (folder / "a.csv").write_text(data, encoding="utf-8")
    return folder / "a.rules", folder / "a.csv"


def open_workbench(folder, rules=RULES, data=DATA, costs=None):
    return Workbench(*write_files(folder, rules, data), ReadOptions(), None, partial(parse_costs, costs))


@contextmanager
def serving(workbench):
    token = secrets.token_urlsafe(24)
    server = make_server(create_app(workbench, token))
    with listen("127.0.0.1", 0, protected=True) as listener:
        url, address = f"{url_of(listener)}/{token}/", listener.getsockname()
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield SimpleNamespace(workbench=workbench, token=token, url=url, server_address=address)
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright", reason="Playwright is not installed")
    if not find_chromium():
        pytest.skip("Chromium is not on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A tab that must end with no script error. `page.requests` are the addresses that it asked for."""
    from playwright.sync_api import expect

    expect.set_options(timeout=20_000)
    tab, errors = browser.new_page(viewport=LAPTOP), []
    tab.requests = []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("request", lambda request: tab.requests.append(request.url))
    yield tab
    tab.context.close()
    assert errors == []
