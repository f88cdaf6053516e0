"""The page at the widths of a phone and of two laptops, with ten long class names and many inputs."""

import pytest

from tests.web.workbench.driving import expect, type_over

KINDS = ["insufficient income", "incomplete documents", *(f"reason number {number}" for number in range(8))]
CLASSES = [f"Declined - {kind}" for kind in KINDS]
NAMES = [f"measurement_{number}" for number in range(30)]
RULES = "\n".join(
    [
        "target status",
        *(f'rule r{at}: if {NAMES[at]} > {80 - at} then "{CLASSES[at % 10]}"' for at in range(30)),
        f'default "{CLASSES[0]}"',
    ]
)
ROWS = [[*(str(row * (at + 7) % 101) for at in range(30)), CLASSES[row % 10]] for row in range(400)]
DATA = "\n".join(map(",".join, [[*NAMES, "status"], *ROWS]))

OVERFLOWS = "(element) => element.scrollWidth > element.clientWidth + 1"


@pytest.mark.parametrize("size", [(390, 844), (1280, 720), (1366, 768)])
def test_nothing_is_cut_off_or_out_of_sight(page, start, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    start(RULES, DATA)
    for selector in ("html", "#matrix", ".scroll", "#rules tbody .outcome >> nth=0"):
        assert not page.locator(selector).evaluate(OVERFLOWS), selector
    expect(page.locator(".matrix tbody tr:first-child td")).to_have_count(10)
    assert page.locator("#matrix").evaluate("(box) => box.scrollHeight <= box.clientHeight + 1")
    page.locator("#panel").scroll_into_view_if_needed()
    page.click("#rules >> text=r0")
    for first_row in ("Rows 26", "Rows 51"):
        page.click("text=Next")
        expect(page.locator(".pager")).to_contain_text(first_row)
        expect(page.locator(".rows tbody tr").first).to_be_in_viewport()
        page.locator(".rows tbody tr").last.scroll_into_view_if_needed()
        for heading in (".rows thead th >> nth=0", ".head", "text=Next"):
            expect(page.locator(heading)).to_be_in_viewport()
    page.click("#tabs >> text=Explain a record")
    page.get_by_label(NAMES[-1]).fill("99")
    expect(page.locator(".verdict")).to_contain_text("by r29")
    expect(page.locator(".verdict")).to_be_in_viewport(ratio=1)
    assert not page.locator("html").evaluate(OVERFLOWS)
    type_over(page, "> 80", "> 5")
    page.click("#tabs >> text=Changed rows")
    expect(page.locator(".rows thead >> text=Now")).to_be_in_viewport(ratio=0.9)
