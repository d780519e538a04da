"""HTTP and meta refresh redirects."""

import pytest

from tests.pipeline.helpers import raise_key_error
from tests.support.site import MockResponse, make_page, make_redirect, make_titled_page
from trailhound.errors import CrawlFailedError
from trailhound.frontier.redirects import MAX_REDIRECTS


async def test_redirects_are_followed_or_rejected_with_cause(crawls, serve, monkeypatch):
    def serve_members(request):
        return (
            make_page("Members")
            if "seen=1" in request.headers.get("cookie", "")
            else make_redirect("/welcome")
        )

    outside = serve({"*": make_titled_page}, host="127.0.0.3")
    routes = {
        "/away": make_redirect(outside.make_url()),
        "/loop": make_redirect("/loop2"),
        "/refresh": '<meta http-equiv="refresh" content="0; url=/refreshed">',
        "/to-seen": make_redirect("/"),
        "/to-queued": make_redirect("/queued"),
        "/members": serve_members,
        "/session": make_redirect("/session?PHPSESSID=abc"),
        "/tracked": make_redirect("/landing?utm_source=x"),
        "/to-forbidden": make_redirect("/forbidden"),
        "/nowhere": make_redirect("mailto:desk@a.example"),
    }
    hops = {
        "/loop2": make_redirect("/loop"),
        "/welcome": MockResponse(status=302, headers={"Location": "/members", "Set-Cookie": "seen=1"}),
        "/robots.txt": "User-agent: *\nDisallow: /forbidden",
    }
    site = serve(
        {"/": make_page("Home", *routes, "/queued"), **routes, **hops, "*": make_titled_page},
        host="127.0.0.2",
    )
    seed = serve({"/": make_redirect(site.make_url())})
    monkeypatch.setenv("TRAILHOUND_ALLOW_PRIVATE", "127.0.0.2,127.0.0.3")
    result, records = await crawls.run({"seeds": [seed.make_url()]})
    expected_paths = ["/", "/landing", "/members", "/queued", "/refreshed", "/session"]
    assert sorted(record.url for record in records) == [site.make_url(path) for path in expected_paths]
    assert {record.site for record in records} == {seed.origin.removeprefix("http://")}
    causes = {
        "redirect_out_of_scope": 1,
        "redirect_seen": 2,
        "too_many_redirects": 1,
        "robots": 1,
        "bad_redirect": 1,
    }
    assert result["causes"] == causes
    assert result["pages"] == {"fetched": 6, "failed": 2, "skipped": 4, "queued": 0}
    assert not outside.log
    assert site.hits["/loop"] + site.hits["/loop2"] == MAX_REDIRECTS + 1
    assert [site.hits[path] for path in ("/", "/queued", "/landing?utm_source=x")] == [1, 1, 1]
    assert site.hits["/forbidden"] == 0


async def test_predicate_exception_on_redirect_fails_crawl(crawls, serve):
    crawls.registry.predicate("mine")(lambda link: "/target" not in link.url or raise_key_error())
    site = serve({"/": make_redirect("/target")})
    with pytest.raises(CrawlFailedError, match="mine raised KeyError"):
        await crawls.run({"seeds": [site.make_url()], "frontier": {"predicates": ["mine"]}})
