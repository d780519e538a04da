"""Retries of failing URLs, and hosts that are down."""

import threading
from itertools import pairwise

from tests.pipeline.helpers import make_hub_routes
from tests.support.site import MockResponse, make_page, make_titled_page

QUICK_RETRIES = {"retry": {"count": 1, "initial": 0.01, "outage_timeout": 2}}


async def test_retries_apply_only_to_failing_url_with_exponential_backoff(crawls, serve):
    flaky_responses = iter([MockResponse(status=500), MockResponse(status=502), make_page("At last")])
    routes = {
        "/bad": MockResponse(status=500),
        "/flaky": lambda _: next(flaky_responses),
        "/gone": MockResponse(status=404),
    }
    site = serve({"/": make_page("Home", "/a", *routes, "/b"), **routes, "*": make_titled_page})
    result, _ = await crawls.run({"seeds": [site.make_url()], "frontier": {"retry": {"initial": 0.2}}})
    assert (site.hits["/gone"], site.hits["/bad"]) == (1, 4)
    assert site.hits["/flaky"] >= 3
    max_probe_count = 5
    assert len(site.pages) <= 11 + max_probe_count
    assert result["pages"] == {"fetched": 4, "failed": 2, "skipped": 0, "queued": 0}
    times = [request.started_at for request in site.log if request.path == "/bad"]
    assert all(
        later - earlier >= min_delay
        for (earlier, later), min_delay in zip(pairwise(times), [0.2, 0.4, 0.8], strict=True)
    )


async def test_retries_end_for_pages_that_never_complete(crawls, serve):
    release = threading.Event()

    def stream_slowly(request):
        request.handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
        while not release.wait(0.5):
            request.handler.wfile.write(b"x")

    site = serve(
        make_hub_routes(
            9,
            **{
                "/1": lambda _: release.wait(60) and None,
                "/2": MockResponse(status=500),
                "/3": stream_slowly,
            },
        )
    )
    result, _ = await crawls.run(
        {"seeds": [site.make_url()], "fetch": {"timeout": 2}, "frontier": QUICK_RETRIES}
    )
    release.set()
    assert result["pages"] == {"fetched": 7, "failed": 3, "skipped": 0, "queued": 0}


async def test_retries_end_for_dead_hosts_without_affecting_others(crawls, serve):
    def fail_after_response(request):
        dying.routes = {"*": lambda _: None, "/robots.txt": lambda _: None}
        return make_hub_routes(2000)["/"]

    dead, dying, live = (
        serve({"/robots.txt": MockResponse(status=503)}),
        serve({"/": fail_after_response}),
        serve(make_hub_routes(20)),
    )
    broken = serve(make_hub_routes(60, **{f"/{number}": lambda _: None for number in range(40)}))
    seeds = [
        *(dead.make_url(f"/{number}") for number in range(500)),
        dying.make_url(),
        live.make_url(),
        broken.make_url(),
    ]
    result, _ = await crawls.run({"seeds": seeds, "frontier": QUICK_RETRIES})
    assert result["pages"] == {"fetched": 1 + 21 + 21, "failed": 500 + 40, "skipped": 0, "queued": 2000}
    assert result["ended_by"] == "incomplete"
    assert result["causes"]["host_down"] > 400
    assert not dead.pages
    assert len(dead.log) + len(dying.log) < 100


async def test_probe_sends_the_seed_cookies_and_sets_none(crawls, serve):
    def serve_home(request):
        cookie = "currency=EUR" if site.hits["/"] > 1 else "currency=USD"
        return MockResponse(make_page("Home", "/members"), headers={"Set-Cookie": cookie})

    site = serve({"/": serve_home, "/members": MockResponse(status=403)})
    result, _ = await crawls.run({"seeds": [site.make_url()], "fetch": {"sitemaps": False}})
    assert (result["ended_by"], site.pages) == ("exhausted", ["/", "/members", "/", "/members", "/"])
    assert [request.headers.get("cookie") for request in site.log[-4:]] == ["currency=USD"] * 4
