from tests.web.workbench_fixtures import DATA, RULES, write_files
from treerules.cli import main


def report(folder, *options, rules=RULES, data=DATA, old=None):
    if old:
        (folder / "old.rules").write_text(old, encoding="utf-8")
        options += ("--against", str(folder / "old.rules"))
    assert main(["report", *map(str, write_files(folder, rules, data)), "-o", str(folder / "r.html"), *options]) == 0
    return folder / "r.html"


def text_of(page, selector):
    return " ".join(page.inner_text(selector).split())
