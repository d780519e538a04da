"""Duplicates and seed cookies after `terminate`, on both SQLite and PostgreSQL."""

import threading

from tests.support.crawls import wait_until
from tests.support.site import MockResponse, make_page
from trailhound.store.database import Store


async def test_duplicate_gives_no_record_after_terminate(crawls, serve, location):
    crawls.store, release = Store(location), threading.Event()

    def serve_lamp(request):
        return make_page(f"Lamp {request.headers['cookie']}")

    site = serve(
        {
            "/": MockResponse(make_page("Home", "/p?ref=nav", "/p"), headers={"Set-Cookie": "region=uk"}),
            "/p?ref=nav": serve_lamp,
            "/p": lambda request: release.wait(60) and serve_lamp(request),
        }
    )
    spec = {"seeds": [site.make_url()]}
    crawl = await crawls.start(spec)
    await wait_until(lambda: site.hits["/p"] and len(list(crawl.records())) == 2)
    await crawls.client.get_workflow_handle(crawl.id).terminate()
    release.set()
    result, records = await crawls.run(spec)
    assert [(record.url, record.data["title"]) for record in records] == [
        (site.make_url(), "Home"),
        (site.make_url("/p"), "Lamp region=uk"),
    ]
    assert result["causes"] == {"duplicate": 1} and result["objectives"]["pages"]["items"] == 2
