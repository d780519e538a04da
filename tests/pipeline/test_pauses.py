"""Stopping or pausing a crawl, and pausing a tag."""

import threading

import pytest

from tests.support.crawls import wait_for_state, wait_until
from tests.support.site import make_page, make_titled_page


@pytest.mark.parametrize("command", ["stop", "pause"])
async def test_stop_and_pause_complete_only_requests_in_flight(crawls, serve, command):
    release = threading.Event()

    def block_until_released(request):
        release.wait(60)
        return make_titled_page(request)

    site = serve(
        {"/": make_page("Home", *(f"/{number}" for number in range(200))), "*": block_until_released}
    )
    crawl = await crawls.start({"seeds": [site.make_url()], "fetch": {"concurrency": 4, "sitemaps": False}})
    await wait_until(lambda: len(site.pages) > 1)
    await getattr(crawl, command)()
    await crawl.progress()
    request_count = len(site.pages)
    release.set()
    progress = await (crawl.result() if command == "stop" else wait_for_state(crawl, "paused"))
    assert len(site.pages) <= request_count + 4
    assert progress["pages"]["fetched"] == len(site.pages) == len(list(crawl.records()))
    if command == "pause":
        await crawl.resume()
        assert (await crawl.result())["pages"]["fetched"] == len(site.pages) == 201


async def test_paused_tag_keeps_its_order_while_other_tags_continue(crawls, serve):
    links = [f"/{kind}/{number}" for number in range(4) for kind in ("news", "docs")]
    site = serve({"/": make_page("Home", *links), "*": make_titled_page})
    spec = {
        "seeds": [],
        "keep_open": True,
        "frontier": {"tags": {"news": "/news/*"}},
        "fetch": {"concurrency": 1},
    }
    crawl = await crawls.start(spec)
    await crawl.pause("news")
    await crawl.add_seeds(site.make_url())
    await wait_until(lambda: len(site.pages) >= 5)
    assert site.pages == ["/", *links[1::2]]
    await crawl.resume("news")
    await wait_for_state(crawl, "idle")
    assert site.pages[5:] == links[::2]
    await crawl.stop()
    await crawl.result()
