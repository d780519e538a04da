"""The trap rule in real crawls."""

from tests.support.site import MockResponse
from tests.support.trap_suite import FINITE_SITES, INFINITE_SITES
from tests.support.url_log import load_rejection_reasons

CUT = "trap_no_new_text"


def serve_generated_site(serve, generated):
    return serve({"*": lambda request: generated.get_page(request.path) or MockResponse(status=404)})


def list_cut_urls(crawls):
    reasons = load_rejection_reasons(crawls.store, crawls.make_crawl_id())
    return [url for url, reason in reasons.items() if reason == CUT]


async def test_default_rule_finds_every_item_behind_facets_and_counts_what_it_cuts(crawls, serve):
    generated = INFINITE_SITES["facets_with_price_range"](0)
    site = serve_generated_site(serve, generated)
    result, _ = await crawls.run({"seeds": [site.make_url()]})
    assert result["ended_by"] == "exhausted"
    assert all(site.hits[path] == 1 for path in generated.content_paths)
    assert len(site.pages) < 1000
    assert 0 < len(list_cut_urls(crawls)) == result["refused_links"][CUT]


async def test_line_that_changes_on_every_request_costs_one_request_and_no_record(crawls, serve):
    site = serve_generated_site(serve, INFINITE_SITES["calendar_with_unlabelled_token"](0))
    result, records = await crawls.run(
        {"seeds": [site.make_url()], "frontier": {"traps": {"max_stale_pages": 10}}}
    )
    assert result["ended_by"] == "exhausted"
    assert len(site.pages) - 1 == len(site.hits) == result["pages"]["fetched"] < 130
    assert sorted(record.url for record in records) == sorted(map(site.make_url, site.hits))


async def test_continuing_with_rule_off_fetches_what_was_cut(crawls, serve):
    generated = FINITE_SITES["empty_chain_before_items"](12)
    site = serve_generated_site(serve, generated)
    spec = {"seeds": [site.make_url()], "frontier": {"traps": {"max_stale_pages": 5}}}
    for _ in range(2):
        result, _ = await crawls.run(spec)
        assert result["refused_links"] == {CUT: 1}
        assert list_cut_urls(crawls) == [site.make_url("/list/page/7")]
    result, _ = await crawls.run({**spec, "frontier": {"traps": {"max_stale_pages": None}}})
    assert all(site.hits[path] == 1 for path in generated.content_paths)
    assert "refused_links" not in result
    assert not list_cut_urls(crawls)
