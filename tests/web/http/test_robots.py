import asyncio

import pytest

from tests.support.fetchers import expect_fetch_error, make_raw_route, open_fetcher
from tests.support.site import MockResponse, MockSite, make_redirect
from trailhound.web.http.robots import MAX_ROBOTS_BYTES, RobotsRules

ROBOTS_TXT = "User-agent: *\nDisallow: /private\nCrawl-delay: 1.5\nSitemap: /map.xml\n"


@pytest.mark.parametrize(
    ("text", "path", "allowed"),
    [
        ("\ufeffUser-agent: *\nDisallow: /a", "/a", False),
        ("User-agent: *\rDisallow: /a\r", "/a", False),
        ("User-agent: *\nDisallow: /a", "/A", True),
        ("User-agent: *\nDisallow: /a\nAllow: /a/b", "/a/b", True),
        ("User-agent: *\nDisallow: /a\nAllow: /a", "/a", True),
        ("User-agent: *\nDisallow: /*.pdf$", "/a.pdf", False),
        ("User-agent: *\nDisallow: /*.pdf$", "/a.pdf#/route", False),
        ("User-agent: *\nDisallow: /*?sort=", "/a?sort=up", False),
        ("User-agent: *\nDisallow: /é", "/%C3%A9", False),
        ("User-agent: *\nDisallow: /a", "/%61", False),
        ("User-agent: *\nDisallow: /\nUser-agent: TrailHound\nDisallow:", "/a", True),
        ("User-agent: Trailhound/9.9\nDisallow: /", "/a", False),
        ("User-agent: Trail\nAllow: /\nUser-agent: *\nDisallow: /", "/a", False),
        ("User-agent: trailhound\nDisallow: /a\nUser-agent: trailhound\nDisallow: /b", "/a", False),
        ("<html><body>Not here</body></html>", "/a", True),
    ],
)
def test_rules_follow_rfc_9309(text, path, allowed):
    assert (
        RobotsRules("http://a.test/robots.txt", text.encode()).is_allowed(f"http://a.test{path}") == allowed
    )


async def test_robots_txt_is_fetched_once_and_obeyed():
    with MockSite({"/robots.txt": ROBOTS_TXT, "*": "x"}) as site:
        async with open_fetcher(site) as fetcher:
            await asyncio.gather(*(fetcher.get(site.make_url(f"/{number}")) for number in range(8)))
            error = await expect_fetch_error(fetcher.get(site.make_url("/private/a")))
            rules = await fetcher.get_robots_rules(site.make_url())
    assert (error.cause, error.skipped) == ("robots", True)
    assert (rules.delay, rules.sitemaps) == (1.5, [site.make_url("/map.xml")])
    assert (len(site.log), len(site.pages)) == (9, 8)


async def test_expired_rules_are_fetched_again(monkeypatch):
    monkeypatch.setattr("trailhound.web.http.robots.CACHE_TTL_SECONDS", 0)
    with MockSite({"/robots.txt": ROBOTS_TXT, "*": "x"}) as site:
        async with open_fetcher(site) as fetcher:
            await fetcher.get(site.make_url("/a"))
            await fetcher.get(site.make_url("/b"))
    assert [request.path for request in site.log] == ["/robots.txt", "/a", "/robots.txt", "/b"]


async def test_unavailable_robots_txt_blocks_page_requests():
    truncated_reply = make_raw_route(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nUser-agent: *")
    replies = [
        MockResponse(status=503, headers={"Retry-After": "3"}),
        MockResponse(status=429),
        MockResponse(status=500),
        truncated_reply,
    ]
    with MockSite({"*": "x"}) as site:
        async with open_fetcher(site) as fetcher:
            errors = []
            for site.routes["/robots.txt"] in replies:
                errors.append(await expect_fetch_error(fetcher.get(site.make_url())))
            assert site.pages == []
            site.routes["/robots.txt"] = ROBOTS_TXT
            assert (await fetcher.get(site.make_url())).body == b"x"
    assert {(error.cause, error.retryable, error.pause_host) for error in errors} == {
        ("robots_unavailable", True, True)
    }
    assert errors[0].retry_after == 3


@pytest.mark.parametrize(
    "reply",
    [
        MockResponse(ROBOTS_TXT, 404),
        MockResponse(ROBOTS_TXT, 403),
        make_redirect("/robots.txt"),
        make_redirect("a:b"),
    ],
)
async def test_missing_robots_txt_allows_everything(reply):
    with MockSite({"/robots.txt": reply, "*": "x"}) as site:
        async with open_fetcher(site) as fetcher:
            assert (await fetcher.get(site.make_url("/private"))).body == b"x"


async def test_redirected_robots_txt_applies_to_original_origin():
    with (
        MockSite({"/rules": ROBOTS_TXT}) as other,
        MockSite({"/robots.txt": make_redirect(other.make_url("/rules"))}) as site,
    ):
        async with open_fetcher(site, other) as fetcher:
            assert (await expect_fetch_error(fetcher.get(site.make_url("/private")))).cause == "robots"


async def test_long_robots_txt_is_truncated_at_last_complete_line():
    end = "\nDisallow: /private\nAllow: /private"
    text = "User-agent: *\n".ljust(MAX_ROBOTS_BYTES - len(end), "#") + end + "/but-only-this\n" + "#" * 2**20
    with MockSite({"/robots.txt": text}) as site:
        async with open_fetcher(site) as fetcher:
            assert (await expect_fetch_error(fetcher.get(site.make_url("/private")))).cause == "robots"


async def test_cancelled_request_does_not_cancel_shared_download():
    with MockSite({"*": "x"}, latency=0.05) as site:
        async with open_fetcher(site) as fetcher:
            first, second = (asyncio.create_task(fetcher.get(site.make_url())) for _ in range(2))
            await asyncio.sleep(0)
            first.cancel()
            assert (await second).body == b"x"


async def test_disabled_robots_txt_still_provides_sitemaps():
    with MockSite({"/robots.txt": ROBOTS_TXT, "*": "x"}) as site:
        async with open_fetcher(site, robots=False) as fetcher:
            rules = await fetcher.get_robots_rules(site.make_url())
            assert (await fetcher.get(site.make_url("/private"))).body == b"x"
    assert (rules.delay, rules.sitemaps) == (0, [site.make_url("/map.xml")])
