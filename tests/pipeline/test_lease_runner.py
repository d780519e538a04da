"""Per-host delays, connection limits and backoff, checked against the servers' request logs."""

import threading
import time
from email.utils import formatdate
from itertools import pairwise

from tests.pipeline.helpers import make_hub_routes
from tests.support.crawls import wait_until
from tests.support.site import MockResponse, make_page, make_titled_page
from trailhound.pipeline.plan_builder import Tuning


def make_scripted_route(*responses):
    """Return a route that serves `responses` in order, and a titled page after that."""
    remaining = list(responses)
    return lambda request: remaining.pop(0) if remaining else make_titled_page(request)


def get_request_gaps(site):
    """Return the seconds between each response and the next request, ignoring robots.txt."""
    requests = [request for request in site.log if request.path != "/robots.txt"]
    return [later.started_at - earlier.ended_at for earlier, later in pairwise(requests)]


async def test_host_delay_holds_across_leases_and_rollovers(crawls, serve):
    with_crawl_delay = serve(make_hub_routes(4, **{"/robots.txt": "User-agent: *\nCrawl-delay: 0.4"}))
    without_crawl_delay = serve(make_hub_routes(8))
    crawls.tuning = Tuning(lease_seconds=0.3, continue_as_new_events=60)
    await crawls.run(
        {
            "seeds": [
                with_crawl_delay.make_url(),
                with_crawl_delay.make_url("/0"),
                without_crawl_delay.make_url(),
            ],
            "fetch": {"delay": 0.15},
        }
    )
    assert (len(with_crawl_delay.pages), len(without_crawl_delay.pages)) == (5, 9)
    assert min(get_request_gaps(with_crawl_delay)) >= 0.4
    assert min(get_request_gaps(without_crawl_delay)) >= 0.15


async def test_per_host_limit_is_reached_and_never_exceeded(crawls, serve):
    sites = [serve(make_hub_routes(60), latency=0.03) for _ in range(3)]
    crawls.tuning = Tuning(lease_seconds=0.2)
    await crawls.run({"seeds": [site.make_url() for site in sites], "fetch": {"per_host": 3}})
    assert max(site.get_peak_concurrency() for site in sites) == 3


async def test_retry_after_delays_one_host_while_others_continue(crawls, serve):
    def serve_rate_limited(value, **headers):
        return serve(
            make_hub_routes(
                3,
                **{
                    "/0": make_scripted_route(
                        MockResponse(status=429, headers={"Retry-After": value, **headers})
                    )
                },
            )
        )

    now = time.time()
    min_delays = {
        serve_rate_limited("2"): 2,
        serve_rate_limited(formatdate(now + 2, usegmt=True), Date=formatdate(now, usegmt=True)): 2,
        serve_rate_limited("-5"): 0.5,
    }
    blocked_for_an_hour, other = serve_rate_limited("3600"), serve(make_hub_routes(3))
    robots_unavailable = serve(
        make_hub_routes(
            3,
            **{
                "/robots.txt": make_scripted_route(
                    *[MockResponse(status=503)] * 2, "User-agent: *\nDisallow: /1"
                )
            },
        )
    )
    sites = [*min_delays, blocked_for_an_hour, other, robots_unavailable]
    crawl = await crawls.start(
        {"seeds": [site.make_url() for site in sites], "fetch": {"per_host": 1, "sitemaps": False}}
    )
    await wait_until(lambda: [len(site.pages) for site in sites] == [5, 5, 5, 2, 4, 3])
    await crawl.stop()
    assert (await crawl.result())["pages"] == {"fetched": 20, "failed": 0, "skipped": 1, "queued": 3}
    assert all(get_request_gaps(site)[1] >= min_delay for site, min_delay in min_delays.items())
    assert [request.path for request in robots_unavailable.log] == ["/robots.txt"] * 3 + ["/", "/0", "/2"]


async def test_slow_url_blocks_no_other_and_is_requested_once(crawls, serve):
    release = threading.Event()

    def block_until_released(request):
        release.wait(100)
        return make_titled_page(request)

    chain = {f"/{number}": make_page(f"Step {number}", f"/{number + 1}") for number in range(3)}
    site = serve(
        {
            "/slow": block_until_released,
            "/": make_page("Home", "/slow-too", "/0"),
            "/slow-too": block_until_released,
            **chain,
            "*": make_titled_page,
        }
    )
    crawl = await crawls.start({"seeds": [site.make_url("/slow")], "fetch": {"timeout": 120}})
    await wait_until(lambda: site.pages)
    await crawl.add_seeds(site.make_url())
    await wait_until(lambda: "/3" in site.pages)
    release.set()
    assert (await crawl.result())["pages"]["fetched"] == len(site.pages) == 7
