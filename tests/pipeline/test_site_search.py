"""Crawls, with the real local model, of sites on which only the search leads to the answer."""

import json

import pytest

from tests.support.site import MockResponse, make_page
from trailhound.client.store_reader import StoredCrawl
from trailhound.report.url_explanation import explain

ANSWER = "The frost alarm sounds below 2 degrees."
OBJECTIVE = {"goal": "At what temperature does the frost alarm sound?", "relevant": "frost alarm, limits"}
RESULTS_PATH = "/find?q=frost+alarm"
SEARCH_FORM = '<form action="/find"><input name="q"></form>'


def make_routes(home_body):
    return {
        "/": make_page("Home", ("/jobs", "Jobs"), body=home_body),
        "/jobs": make_page("Jobs", body="<p>We hire gardeners.</p>"),
        "/n7.html": make_page("Note 7", body=f"<p>{ANSWER}</p>"),
        "*": make_page(
            "Results",
            ("/n7.html", "Note 7"),
            ("/find?page=2", "Next"),
            body="<p>You searched for frost alarm.</p>",
        ),
    }


async def run_crawl(crawls, site, **spec):
    _, records = await crawls.run({"seeds": [site.make_url()], "objectives": [OBJECTIVE], **spec})
    return [record.data for record in records]


async def test_crawl_reads_search_index_as_a_page(crawls, serve):
    index = {"docnames": ["jobs", "n7"], "titles": ["Jobs", "Note 7"], "terms": {"frost": 1, "alarm": 1}}
    response = MockResponse(
        f"Search.setIndex({json.dumps(index)})", headers={"Content-Type": "text/javascript"}
    )
    site = serve(make_routes('<script src="_static/doctools.js"></script>') | {"/searchindex.js": response})
    passages = await run_crawl(crawls, site, limits={"max_pages": 3})
    explanation = explain(StoredCrawl(crawls.make_crawl_id(), crawls.store), site.make_url("/searchindex.js"))
    assert (explanation.outcome, explanation.path[-1].anchor) == ("fetched", "Search index")
    assert site.pages == ["/", "/searchindex.js", "/n7.html"]
    assert ANSWER in passages[0]


async def test_crawl_follows_search_results_without_taking_records_from_them(crawls, serve):
    site = serve(make_routes(SEARCH_FORM))
    passages = await run_crawl(crawls, site)
    assert site.pages[1] == RESULTS_PATH
    assert "/find?page=2" not in site.pages
    assert ANSWER in passages[0]
    assert not any("You searched" in passage for passage in passages)


@pytest.mark.parametrize(
    ("robots_text", "spec"),
    [("User-agent: *\nDisallow: /find", {}), ("", {"fetch": {"site_search": False}})],
)
async def test_crawl_sends_no_query_where_forbidden(crawls, serve, robots_text, spec):
    site = serve(make_routes(SEARCH_FORM) | {"/robots.txt": robots_text})
    await run_crawl(crawls, site, **spec)
    assert site.pages == ["/", "/jobs"]
