import itertools
import os

import pytest
from lxml import html

from tests.support.site import make_page
from tests.support.stored_crawls import (
    HOME_URL,
    make_page_records,
    make_page_row,
    make_url_log_entry,
    store_crawl,
)
from trailhound import Store
from trailhound.errors import InputError, TrailhoundError
from trailhound.report import explain, write_report
from trailhound.report.report_data import MAX_RECORDS, load_report_data
from trailhound.report.text_fragments import build_quote_link

MARKUP = "\"'></td></title></script><img src=/x onerror=alert(1)><script>alert(1)</script>{{7*7}}"
ITEMS_OBJECTIVE = {"name": "items", "goal": "list the items", "selectors": {"fields": {"name": "h1"}}}


def store_catalogue_crawl(count, **options):
    """Store `count` pages with one record each, in a tree with ten children per page."""
    urls = [f"{HOME_URL}{number}" for number in range(count)]
    log_entries = [
        make_url_log_entry(url, urls[index // 10 - 1] if index >= 10 else HOME_URL)
        for index, url in enumerate(urls)
    ]
    page_records = [
        make_page_records("items", url, ({"name": f"Item {n}"}, f"Item {n}")) for n, url in enumerate(urls)
    ]
    return store_crawl(
        {"objectives": [ITEMS_OBJECTIVE]},
        log_entries,
        [make_page_row(url) for url in [HOME_URL, *urls]],
        page_records,
        **options,
    )


def store_markup_crawl(**options):
    """Store a crawl with MARKUP in every text that the report displays."""
    url, other_url = HOME_URL + "a?b=\"'><img>", HOME_URL + "other"
    objectives = [
        {"name": MARKUP, "goal": MARKUP, "selectors": {"fields": {MARKUP: "h1"}}},
        {"name": "text", "goal": MARKUP},
    ]
    page_records = [
        make_page_records(MARKUP, url, ({"id": MARKUP, MARKUP: MARKUP, "more": None}, MARKUP), key=["id"]),
        make_page_records(MARKUP, other_url, ({"id": MARKUP, "more": MARKUP}, MARKUP), key=["id"]),
        make_page_records(
            MARKUP, url, ({"id": MARKUP, MARKUP: MARKUP + "!", "more": None}, MARKUP), key=["id"], visit=1
        ),
        make_page_records("text", url, (MARKUP, MARKUP, 80.0)),
    ]
    log_entries = [
        make_url_log_entry(url, anchor=MARKUP, ratings={MARKUP: 80, "text": None}),
        make_url_log_entry(url + "2", rule=MARKUP),
    ]
    page_rows = [make_page_row(url, title=MARKUP), make_page_row(url + "3", "failed", "dns", MARKUP)]
    site_progress = {"stop_reason": "met", "items": 1, "judge_reason": MARKUP}
    progress = {
        "state": "failed",
        "error": MARKUP,
        "causes": {"dns": 1},
        "refused_links": {MARKUP: 1},
        "objectives": {MARKUP: {**site_progress, "site_count": 1, "sites": {MARKUP: site_progress}}},
    }
    return store_crawl(
        {"objectives": objectives}, log_entries, page_rows, page_records, id=MARKUP, **progress, **options
    )


@pytest.fixture
def render_report(tmp_path):
    def write(stored):
        write_report(stored, tmp_path / "report.html")
        return tmp_path / "report.html"

    return write


async def test_report_escapes_markup_and_loads_no_resources(browser_page, render_report):
    uri = render_report(store_markup_crawl()).as_uri()
    await browser_page.set_viewport_size({"width": 360, "height": 700})
    await browser_page.goto(uri)
    for selector in (
        "h1",
        "h3",
        "thead",
        "td",
        "blockquote",
        "del",
        "ins",
        ".branch",
        ".failure",
        "figcaption",
    ):
        assert MARKUP in await browser_page.locator(selector).first.text_content(), selector
    assert (await browser_page.locator("img").count(), await browser_page.locator("script").count()) == (0, 1)
    assert (browser_page.errors, browser_page.requested_urls) == ([], [uri])
    assert await browser_page.evaluate("document.documentElement.scrollWidth") == 360

    await browser_page.evaluate(
        "document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))"
    )
    assert await browser_page.evaluate("window.ran") is None


async def test_report_limits_paginates_and_filters_records(browser_page, render_report):
    path = render_report(store_catalogue_crawl(MAX_RECORDS + 500))
    assert path.stat().st_size < 2**20
    await browser_page.goto(path.as_uri())
    assert "The first 2,000 of 2,500 are here" in await browser_page.inner_text("#findings")
    assert "2,500 records by page 2,501" in await browser_page.inner_text("figcaption")
    await browser_page.get_by_role("button", name="Next").click()
    assert await browser_page.locator("td:first-child").all_inner_texts() == [
        f"Item {n}" for n in range(10, 20)
    ]
    await browser_page.get_by_label("Filter").fill("ITEM 1999")
    assert await browser_page.locator("td:first-child").all_inner_texts() == ["Item 1999"]
    assert browser_page.errors == []


async def test_quote_link_scrolls_to_the_quote(browser_page, serve):
    sentence = "Probes, well-made & cheap, last for two years in wet soil and for five years in dry soil."
    cases = {
        sentence: (sentence, None),
        "<h3>Grower plan</h3><p>$39</p>": ("Grower plan $39", {"plan": "Grower plan", "price": "$39"}),
    }
    site = serve()
    for number, (markup, (quote, data)) in enumerate(cases.items()):
        site.routes[f"/{number}"] = make_page(
            "Probes", body=f"<p style='height: 5000px'>Probes, $39</p>{markup}"
        )
        await browser_page.goto(build_quote_link(site.make_url(f"/{number}"), quote, data))
        await browser_page.wait_for_function("scrollY > 4000")
        assert await browser_page.evaluate("location.hash") == ""


def test_report_limits_the_total_size_of_records(render_report):
    wide_records = ({f"{field}": f"{number} " + "x" * 1500 for field in range(40)} for number in range(300))
    path = render_report(
        store_crawl(
            {"objectives": [ITEMS_OBJECTIVE]},
            page_records=[make_page_records("items", HOME_URL, *((data, "x") for data in wide_records))],
        )
    )
    assert path.stat().st_size < 5 * 2**20
    assert " of 300 are here" in path.read_text()


def test_quote_link_keeps_a_route_fragment():
    assert build_quote_link(HOME_URL + "#/a", "b-c") == HOME_URL + "#/a:~:text=b%2Dc"
    assert build_quote_link(HOME_URL, " ") == HOME_URL


def test_report_collapses_a_long_path():
    urls = [HOME_URL, *(f"{HOME_URL}{number}" for number in range(1500))]
    log_entries = [make_url_log_entry(url, parent) for parent, url in itertools.pairwise(urls)]
    page_records = [make_page_records("items", urls[-1], ({"name": "Last"}, "Last"))]
    (branch,) = load_report_data(
        store_crawl({"objectives": [ITEMS_OBJECTIVE]}, log_entries, [make_page_row(urls[-1])], page_records)
    ).path_trees
    nodes = [node if isinstance(node, int) else node.step.url for node in branch.nodes]
    assert nodes == [*urls[:2], 1496, *urls[-3:]]


def test_report_handles_a_crawl_with_no_records(render_report):
    assert "Nothing was found." in render_report(store_crawl()).read_text()


def test_report_shows_notices(render_report):
    report = render_report(store_crawl(notices={"unused_load_more": 2})).read_text()
    assert "Perhaps read in part: unused_load_more (2)." in report


def test_report_data_is_equal_on_postgresql_and_sqlite(postgres):
    store = Store(postgres.create_database())
    postgres_crawl, sqlite_crawl = store_markup_crawl(store=store), store_markup_crawl()
    assert load_report_data(postgres_crawl) == load_report_data(sqlite_crawl)
    assert explain(postgres_crawl, "/other") == explain(sqlite_crawl, "/other")
    store.close()


def test_write_report_keeps_the_old_file_on_failure(render_report, tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left")

    before = render_report(store_crawl()).read_bytes()
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(TrailhoundError, match="No space left"):
        render_report(store_catalogue_crawl(3, id="other"))
    assert (tmp_path / "report.html").read_bytes() == before


def test_write_report_rejects_other_extensions(tmp_path):
    with pytest.raises(InputError, match=r"must end in \.html"):
        write_report(store_crawl(), tmp_path / "records.csv")


@pytest.mark.parametrize(
    ("per_site", "hosts", "shows_hosts"),
    [
        (True, ["shop.example", "other.example:8080"], True),
        (True, ["shop.example"], True),
        (False, ["shop.example", "other.example"], True),
        (False, ["shop.example"], False),
    ],
)
def test_report_paths_show_hosts_for_several_sites(render_report, per_site, hosts, shows_hosts):
    urls = [f"https://{host}/" for host in hosts]
    spec = {"seeds": urls, "objectives": [ITEMS_OBJECTIVE], "per_site": per_site}
    page_records = [make_page_records("items", url, ({"name": url}, "Item")) for url in urls]
    stored = store_crawl(spec, [], [make_page_row(url, title="Pricing") for url in urls], page_records)
    paths = html.parse(render_report(stored)).getroot().get_element_by_id("paths").text_content()
    assert [host in paths for host in hosts] == [shows_hosts] * len(hosts)
