"""Transient failures that a new start or a repeated seed requeues."""

from tests.support.crawls import wait_for_state
from tests.support.site import MockResponse, make_page, make_redirect, make_titled_page

RETRY_POLICY = {"retry": {"count": 0}}


async def test_new_start_requeues_transient_failures_with_exact_counts(crawls, serve):
    routes = {"/": make_page("Home", "/bad", "/gone", "/moved"), "/moved": make_redirect("/target")}
    routes["/gone"] = MockResponse(status=404)
    site = serve({**routes, "*": MockResponse(status=500)})
    dead_site = serve({"/robots.txt": MockResponse(status=503)})
    seeds = [site.make_url(), *(dead_site.make_url(f"/{number}") for number in range(10))]
    spec = {"seeds": seeds, "frontier": RETRY_POLICY, "limits": {"max_pages": 15}}
    result, _ = await crawls.run(spec)
    assert (result["pages"]["failed"], result["deferred_pages"]) == (13, 12)
    site.routes = {**routes, "/bad": make_page("Back", "/x", "/y"), "*": make_titled_page}
    dead_site.routes = {"*": make_titled_page}
    result, records = await crawls.run(spec)
    assert (result["ended_by"], result["causes"]) == ("max_pages", {"http_404": 1})
    assert result["pages"] == {"fetched": 14, "failed": 1, "skipped": 0, "queued": 1}
    assert (len(records), site.hits["/gone"]) == (14, 1)


async def test_add_seeds_requeues_a_failed_url_of_an_open_crawl(crawls, serve):
    site = serve({"/": make_page("Home", "/bad"), "/bad": MockResponse(status=500)})
    crawl = await crawls.start({"seeds": [site.make_url()], "frontier": RETRY_POLICY, "keep_open": True})
    await wait_for_state(crawl, "idle")
    site.routes["/bad"] = make_page("Back")
    assert (await crawl.add_seeds([site.make_url("/bad"), site.make_url()]))["accepted"] == [
        site.make_url("/bad")
    ]
    progress = await wait_for_state(crawl, "idle")
    await crawl.stop()
    assert progress["pages"] == {"fetched": 2, "failed": 0, "skipped": 0, "queued": 0}


async def test_new_start_reads_a_sitemap_that_failed(crawls, serve):
    site = serve({"/sitemap.xml": MockResponse(status=500), "*": make_titled_page})
    spec = {"seeds": [site.make_url()], "frontier": RETRY_POLICY}
    result, _ = await crawls.run(spec)
    assert result["refused_links"] == {"sitemap_unavailable": 1}
    site.routes["/sitemap.xml"] = f"<urlset><url><loc>{site.make_url('/listed')}</loc></url></urlset>"
    result, records = await crawls.run(spec)
    assert (len(records), "refused_links" in result) == (2, False)
