"""Resolving, filtering and queueing the links of a page."""

from tests.support.site import MockResponse, make_page, make_redirect, make_titled_page
from tests.support.url_log import load_rejection_reasons
from trailhound.pipeline.plan_builder import Tuning


async def test_links_are_resolved_and_deduplicated_as_in_a_browser(crawls, serve):
    unusual_links = [
        "\\",
        "file:///etc/hosts",
        "mailto:desk@a.example",
        "javascript:go()",
        " /two words ",
        "/café",
    ]
    equivalent_links = ["/p#top", "/p?utm_source=x", "/p"]
    site = serve(
        {
            "/": make_page(
                "Home",
                "/x/y",
                "/old",
                "/Ab",
                "/ab",
                "/p?Key=1",
                "/tag",
                "/header",
                *equivalent_links,
                *unusual_links,
            ),
            "/x/y": make_page("Based", "a.html").replace("<head>", '<head><base href="/docs/">'),
            "/old": make_redirect("/new/p"),
            "/new/p": make_page("Moved", "q"),
            "/tag": make_page("Tag", "/never").replace(
                "<head>", '<head><meta name="robots" content="nofollow">'
            ),
            "/header": MockResponse(make_page("Header", "/never"), headers={"X-Robots-Tag": "nofollow"}),
            "*": make_titled_page,
        }
    )
    result, _ = await crawls.run({"seeds": [site.make_url()]})
    expected_paths = ["/docs/a.html", "/new/q", "/Ab", "/ab", "/p?Key=1", "/p", "/two%20words", "/caf%C3%A9"]
    assert sorted(site.pages) == sorted([*site.routes.keys() - {"*"}, *expected_paths])
    assert result["pages"] == {"fetched": 13, "failed": 0, "skipped": 0, "queued": 0}
    assert "/sitemap.xml" in [request.path for request in site.log], (
        "a missing sitemap must not count as a failure"
    )
    assert all(request.headers["user-agent"].startswith("Trailhound/") for request in site.log)


async def test_rejected_links_are_counted_and_logged_with_their_rule(crawls, serve):
    other = serve({"*": make_titled_page})
    expected_rules = {
        other.make_url("/docs/a"): "out_of_scope",
        "/blog": "not_included",
        "/docs/a.zip": "excluded",
        "/docs/draft": "predicate_published",
        "/docs/x/x/x/x/x": "trap_repeated_segment",
    }
    routes = {
        "/": make_page("Home", "/docs/1", *expected_rules),
        "/docs/1": make_page("One", "/docs/2", "/"),
        "*": make_titled_page,
    }
    site = serve({**routes, "/docs/2": make_page("Two", "/docs/3", "/docs/4")})
    crawls.registry.predicate("published")(lambda link: "draft" not in link.url)
    frontier = {"include": ["/docs/*"], "exclude": ["*.zip"], "predicates": ["published"], "max_depth": 2}
    # A seed may omit its scheme, and is crawled once regardless of its tag.
    seeds = [site.origin.removeprefix("http://"), {"url": site.make_url(), "tag": "other"}]
    result, _ = await crawls.run({"seeds": seeds, "frontier": frontier})
    assert site.pages == ["/", "/docs/1", "/docs/2"]
    assert not other.log
    assert result["refused_links"] == {**dict.fromkeys(expected_rules.values(), 1), "max_depth": 2}
    rules_by_url = load_rejection_reasons(crawls.store, crawls.make_crawl_id())
    assert all(
        rules_by_url[site.make_url(link) if link[0] == "/" else link] == rule
        for link, rule in expected_rules.items()
    )

    result, _ = await crawls.run(
        {"seeds": [site.make_url("/docs/3"), site.make_url("/docs/1")], "frontier": frontier}
    )
    assert site.pages[3:] == ["/docs/3"], "the seen set must have fetched URLs, but not those past max_depth"


async def test_links_of_huge_page_are_all_queued_in_order(crawls, serve):
    links = [f"/item/{number}" for number in range(50_000)]
    site = serve({"/": make_page("Home", *links), "*": make_titled_page})
    crawls.tuning = Tuning(hot_size=30_000)
    result, _ = await crawls.run(
        {"seeds": [site.make_url()], "limits": {"max_pages": 21}, "fetch": {"sitemaps": False}}
    )
    assert result["pages"] == {"fetched": 21, "failed": 0, "skipped": 0, "queued": 49_980}
    assert set(site.pages) == {"/", *links[:20]}


async def test_link_rejected_by_predicate_is_checked_again_at_another_depth(crawls, serve):
    crawls.registry.predicate("deep_target")(lambda link: "/target" not in link.url or link.depth > 1)
    site = serve(
        {
            "/": make_page("Home", "/target", "/middle"),
            "/middle": make_page("Middle", "/target"),
            "/target": make_page("Target"),
        }
    )
    await crawls.run({"seeds": [site.make_url()], "frontier": {"predicates": ["deep_target"]}})
    assert site.pages == ["/", "/middle", "/target"]
