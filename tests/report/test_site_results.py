import openpyxl
from lxml import html
from msgspec.structs import replace

from tests.support.stored_crawls import make_page_records, make_page_row, store_crawl
from trailhound.cli.output.records import render_best_records
from trailhound.records.types import Refusal
from trailhound.report import write_report
from trailhound.report.report_data import MAX_RECORDS, load_report_data

SITES = ["large.example", "small.example", "empty.example", "down.example", "queued.example"]
FIELDS = [f"field_{number}" for number in range(10)]
REFUSAL = Refusal("field_1", "<b>=Ask us</b>", "it has no number", is_record_dropped=True)
EXPECTED_REASONS = {
    "empty.example": (
        "No record found (pages read: 1). Refused field_1: it has no number. Not read: robots (1)."
    ),
    "down.example": "Not read (dns). The host name did not resolve.",
    "queued.example": "No page was read. Pages were still queued when it ended (max_pages).",
}


def make_site_records(site, record_count, **changes):
    records = [(dict.fromkeys(FIELDS, f"{site} {index}"), "quote") for index in range(record_count)]
    return replace(make_page_records("items", f"https://{site}/", *records), site=site, **changes)


def store_per_site_crawl(large_count=3):
    objective = {"name": "items", "goal": "list items", "fields": dict.fromkeys(FIELDS, "a value")}
    page_rows = [
        *(make_page_row(f"https://{site}/") for site in SITES[:3]),
        make_page_row("https://www.empty.example/prices", "skipped", "robots"),
        make_page_row("https://down.example/", "failed", "dns", "The host name did not resolve."),
    ]
    page_records = [
        make_site_records("large.example", large_count),
        make_site_records("small.example", 2),
        make_site_records("empty.example", 0, refusals=[REFUSAL], rejected_count=1),
    ]
    return store_crawl(
        {"seeds": SITES, "per_site": True, "objectives": [objective]},
        page_rows=page_rows,
        page_records=page_records,
        site_end_reasons={"queued.example": "max_pages"},
    )


def test_summary_has_line_for_each_site_and_lists_refusals():
    stored = store_per_site_crawl()
    output = "\n".join(map(str, render_best_records(stored, stored.load_spec(), stored.load_progress())))
    lines = {site: rest.strip() for site, _, rest in (line.partition(" ") for line in output.splitlines())}
    assert {site: lines[site] for site in EXPECTED_REASONS} == EXPECTED_REASONS
    assert [lines[site][0] for site in SITES[:2]] == ["3", "2"]
    assert "Record dropped: field_1 “<b>=Ask us</b>”: it has no number" in output


def test_workbook_lists_sites_apart_from_records(tmp_path):
    assert store_per_site_crawl().export_records(tmp_path / "out.xlsx") == 5
    workbook = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert workbook["Records"].max_row == 6
    header, *rows = workbook["Sites"].values
    assert header == ("site", "records", "pages", "stop_reason", "reason")
    assert [(row[0], row[-1]) for row in rows] == [(site, EXPECTED_REASONS.get(site)) for site in SITES]


def test_report_shares_record_limit_between_sites():
    (section,) = load_report_data(store_per_site_crawl(large_count=MAX_RECORDS + 1)).sections
    assert [record.site for record in section.records] == [SITES[0]] * (MAX_RECORDS - 2) + [SITES[1]] * 2


async def test_report_fits_ten_fields_and_shows_sites_and_refusals(tmp_path, browser_page):
    path = tmp_path / "report.html"
    write_report(store_per_site_crawl(), path)
    text = html.parse(path).getroot().get_element_by_id("findings").text_content()
    assert all(expected in text for expected in [*EXPECTED_REASONS.values(), REFUSAL.value])
    await browser_page.goto(path.as_uri())
    assert await browser_page.locator(".scroll").first.evaluate("box => box.scrollWidth <= box.clientWidth")
    assert not browser_page.errors
