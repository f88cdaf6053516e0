"""The report with many rules, long names and other scripts: on a phone, on laptops and on paper."""

import pytest

from tests.web import workbench_fixtures as fixtures
from tests.web.browser import find_firefox, firefox
from tests.web.report.making import report, text_of
from treerules import parse

browser, page = fixtures.browser, fixtures.page

PAPER = 688  # A4 within its margins
LABELS = [f"Declined - in{word}" for word in ("sufficient income", "complete documents")]
LABELS += [f"Referred to the underwriter of region {number}" for number in range(24)]
# The elements that stick out or hide text, the numbers broken across lines, the smallest text, the narrowest sentence.
MEASURE = """() => {
  const shown = [...document.querySelectorAll("body *:not(svg *)")].filter(own => own.offsetWidth);
  const cut = own => getComputedStyle(own).overflowX != "visible" && own.scrollWidth > own.clientWidth + 1;
  const texts = shown.flatMap(own => [...own.childNodes]).filter(node => node.nodeType == 3 && node.data.trim());
  const lines = node => { const range = new Range(); range.selectNode(node); return range.getClientRects().length; };
  return {
    outside: shown.filter(own => own.getBoundingClientRect().right > innerWidth || cut(own)).map(own => own.className),
    broken: texts.filter(node => /^[\\d,.%]+$/.test(node.data.trim()) && lines(node) > 1).map(node => node.data),
    smallest: Math.min(...texts.map(node => parseFloat(getComputedStyle(node.parentNode).fontSize))),
    sentence: document.querySelector("#rule-1 p").offsetWidth,
  };
}"""


@pytest.fixture(scope="module", params=[(232, 10), (4, 4), (26, 26)], ids=str)
def large(request, tmp_path_factory):
    n_rules, n_classes = request.param
    names = [f"amount_of_the_claim_{number}" for number in range(12)]
    others = " and ".join(f"{name} > 0" for name in names[1:] if n_rules < 30)
    rules = "target status\n" + "".join(
        f'rule {"r" * 60}{n}: if x = {n} {others and "and " + others} then "{LABELS[n % n_classes]}"\n'
        for n in range(n_rules)
    )
    rules += f'default "{LABELS[0]}"'
    lines = (f"{n % 30},{'14935,' * 12}{LABELS[n % 31 % n_classes]}\n" for n in range(90))
    data = f"x,{','.join(names)},status\n" + "".join(lines)
    old = rules.replace("x = 1 ", "x = 2 ")
    rules = parse(rules).measure({name: [1] * 50 for name in ("x", *names)}, LABELS[:2] * 25).to_text()
    options = ("--rows", "1", "--by", "status", "--drift")
    return report(tmp_path_factory.mktemp("report"), *options, rules=rules, data=data, old=old)


def test_nothing_is_cut_broken_or_tiny(page, large):
    page.goto(large.as_uri())
    for width in (390, 1280, 1366, PAPER):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media="print" if width == PAPER else "screen")
        found = page.evaluate(MEASURE)
        assert (width, found["outside"], found["broken"]) == (width, [], [])
        assert found["sentence"] > 340
        assert found["smallest"] >= (11 if width == 390 else 12)
    assert all(label in text_of(page, ".matrix") for label in LABELS[:4])


def test_findings_come_first_and_every_link_leads_somewhere(page, large):
    page.goto(large.as_uri())
    assert page.get_attribute("section", "id") == "findings"
    links = page.eval_on_selector_all("a", "links => links.map(a => [a.hash, !!document.querySelector(a.hash)])")
    assert all(found for _, found in links)
    sections = page.eval_on_selector_all("section", "all => all.map(own => '#' + own.id)")
    assert [target for target, _ in links[: len(sections)]] == sections


@pytest.mark.skipif(not find_firefox(), reason="Firefox or geckodriver is not on PATH")
@pytest.mark.parametrize("large", [(232, 10)], indirect=True)
def test_firefox_lays_it_out_too(large):
    pytest.importorskip("selenium", reason="Selenium is not installed")
    with firefox() as driver:
        driver.get(large.as_uri())
        for width in (1366, 500):  # its window gets no narrower
            driver.set_window_size(width, 768)
            found = driver.execute_script(f"return ({MEASURE})()")
            assert (found["outside"], found["broken"]) == ([], [])


def test_other_scripts_read_as_written_and_keep_a_comparison_in_order(page, tmp_path):
    rules = (
        'target status input סכום: number input תקרה: number input "نیم\\u200cفاصله": category\n'
        "let יתרה = תקרה - סכום\n"
        'if סכום > תקרה and סכום > תקרה and יתרה < 5 then "bad"\n'
        'if "نیم\\u200cفاصله" in {"東京\\u3000本店", "27\\" screen"} then "bad"\n'
        'default "good"'
    )
    data = "סכום,תקרה,نیم\u200cفاصله,status\n2,1,x,bad\n1,2,x,good\n"
    page.goto(report(tmp_path, rules=rules, data=data).as_uri())
    assert 'نیم\u200cفاصله is one of "東京\u3000本店", “27" screen”' in page.text_content("#rule-2")
    assert "\\" not in page.inner_text("body")
    for place, names in ((".let code", ["תקרה", "סכום"]), ("#findings li:has-text('>')", ["סכום", "תקרה"])):
        first, second = page.locator(place).first.locator("bdi").all()[:2]
        assert [first.inner_text(), second.inner_text()] == names
        assert first.bounding_box()["x"] < second.bounding_box()["x"]
