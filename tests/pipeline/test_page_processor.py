"""Processing a fetched page. An unexpected exception fails that page only."""

from tests.pipeline.helpers import raise_key_error
from tests.support.site import MockResponse, make_page, make_redirect
from trailhound.pipeline import page_processor
from trailhound.report import explain


async def test_page_is_fetched_once_for_all_objectives(crawls, serve):
    site = serve({"/": make_page("Home", "/a", body="<b>bold</b><i>slanted</i>"), "/a": make_page("A", "/")})
    objectives = [
        {"name": tag, "goal": tag, "selectors": {"each": tag, "fields": {"text": ":scope"}}} for tag in "bi"
    ]
    _, records = await crawls.run({"seeds": [site.make_url()], "objectives": objectives, "follow": "all"})
    assert site.pages == ["/", "/a"]
    assert [(record.objective, record.data["text"]) for record in records] == [
        ("b", "bold"),
        ("i", "slanted"),
    ]


async def test_exception_in_sitemap_or_redirect_fails_only_that_page(crawls, serve, monkeypatch, caplog):
    monkeypatch.setattr(page_processor, "parse_sitemap", raise_key_error)
    monkeypatch.setattr(page_processor, "resolve_redirect", raise_key_error)
    site = serve(
        {
            "/": make_page("Home", "/moved", "/refreshed", "/plain"),
            "/moved": make_redirect("/plain"),
            "/refreshed": '<meta http-equiv="refresh" content="0; url=/plain">',
            "/plain": make_page("Plain"),
            "/sitemap.xml": "<urlset></urlset>",
            "/feed": MockResponse("<rss></rss>", headers={"Content-Type": "application/rss+xml"}),
        }
    )
    crawl = await crawls.start({"seeds": [site.make_url(), site.make_url("/feed")]})
    assert (await crawl.result())["causes"] == {"internal_error": 3}
    assert [record.data["title"] for record in crawl.records()] == ["Home", "Plain"]
    assert explain(crawl.stored, "/sitemap.xml").rule == "internal_error"
    assert "KeyError: 'injected error'" in caplog.text
