"""Sorting, filtering and fitting a page's tables, in Chromium."""

import pytest

from cjlink.report.blocks import Table
from cjlink.report.page import Page
from cjlink.report.sections import Report, Section
from tests.workflows.test_browser import column

GRADES = ["towards", "expected", '"<deep>"']
CLASSES = ["Class 1", "Class 2", "Class 10", "Class 20"]
CHANCES = ["under 0.1%", "0.1%", "9.5%", "50.0%", "99.9%", "over 99.9%"]
HEADINGS = ["item", "set", "grade", "class", "room", "name", "chance", "95% interval"]
PUPILS = [
    [
        f"2024-essay-{at:03d}",
        "2024",
        GRADES[at % 3] if at else "",
        CLASSES[at % 4],
        str(at % 2 + 1),
        f"Zoë {at}",
        CHANCES[at * 5 % 6] if at else "–",
        f"{at % 3 - 1:.1f} to {1100 - 10 * at:,}",
    ]
    for at in range(24)
]
LINES_OF_TEXT = """cell => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    return range.getClientRects().length;
}"""


def page_of(browser, table):
    sections = [Section(""), Section("Pupils", [table])]
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_content(Page(Report(kind="", title="", standing="", sections=sections)).html())
    return page


@pytest.fixture
def page(browser):
    table = Table(HEADINGS, PUPILS, text_columns=6, orders={"grade": GRADES})
    with page_of(browser, table) as page:
        yield page


def sorted_by(page, heading):
    page.locator("th", has_text=heading).get_by_role("button").click()
    return list(dict.fromkeys(column(page, heading)))


def test_a_column_sorts_by_what_it_means_with_the_missing_last(page):
    assert sorted_by(page, "grade") == [*GRADES, ""]
    assert sorted_by(page, "grade") == [*GRADES[::-1], ""]
    assert sorted_by(page, "chance") == [*CHANCES, "–"]
    assert sorted_by(page, "chance") == [*CHANCES[::-1], "–"]
    assert sorted_by(page, "class") == CLASSES
    assert sorted_by(page, "95% interval")[:2] == ["-1.0 to 890", "-1.0 to 920"]


def test_a_search_finds_what_was_meant(page):
    def found(typed, heading):
        page.get_by_role("searchbox").fill(typed)
        return set(column(page, heading))

    assert found("Class 2", "class") == {"Class 2"}
    assert found("room 2", "room") == {"2"}
    assert found("Class 4", "class") == set()
    assert found("zoe 2", "name") == {"Zoë 2"}
    assert found("essay-02", "item") == {f"2024-essay-02{n}" for n in range(4)}
    assert found("expected zoe", "grade") == {"expected"}
    assert len(found("", "item")) == len(PUPILS)


def test_a_column_whose_values_each_occur_twice_has_a_menu(browser):
    rows = [[year, f"grade {at}"] for year in ("2024", "2025") for at in range(7)]
    with page_of(browser, Table(["set", "grade"], rows, text_columns=2)) as page:
        menus = page.get_by_role("combobox").all()
        assert [menu.get_attribute("aria-label") for menu in menus] == ["set", "grade"]


def test_menus_filter_together_and_a_printed_page_says_how(page):
    menus = page.get_by_role("combobox")
    assert [menu.get_attribute("aria-label") for menu in menus.all()] == ["grade", "class", "room"]
    assert menus.first.locator("option").all_text_contents() == ["all", *GRADES, "(blank)"]
    menus.nth(1).select_option("Class 2")
    assert column(page, "class") == ["Class 2"] * 6
    menus.first.select_option(GRADES[2])
    assert sorted_by(page, "item") == ["2024-essay-005", "2024-essay-017"]

    page.emulate_media(media="print")
    assert page.inner_text("output") == f"2 of 24 rows: grade is {GRADES[2]}, class is Class 2"
    assert page.locator("output").is_visible() and not page.locator("select").first.is_visible()
    assert len(column(page, "item")) == 2


def test_on_a_phone_every_cell_is_on_the_screen_and_no_id_is_broken(page):
    assert page.locator("table.fitted").count() == 0
    page.set_viewport_size({"width": 360, "height": 740})
    cells = page.locator("table.fitted tbody tr").nth(1).locator("td")
    cells.first.wait_for()
    boxes = dict(zip(HEADINGS, (cell.bounding_box() for cell in cells.all()), strict=True))
    assert all(0 <= box["x"] <= 360 - box["width"] for box in boxes.values())
    assert boxes["chance"]["y"] == boxes["item"]["y"] < boxes["95% interval"]["y"]
    assert cells.first.evaluate(LINES_OF_TEXT) == 1
    assert "95% interval" in cells.last.evaluate("x => getComputedStyle(x, '::before').content")

    page.get_by_role("searchbox").fill("Class 2")
    assert len(column(page, "item")) == 6
    page.emulate_media(media="print")
    assert cells.last.evaluate("x => getComputedStyle(x).display") == "table-cell"
