"""Checks of sites on which the same content appears under another URL."""

import json
from itertools import count

import pytest

from tests.support.monitor_trial import OfflineMonitor
from tests.support.monitored_shop import make_spec
from tests.support.site import MockResponse, make_page
from trailhound.registry import Registry

PAGE_SIZE = 2
API_SELECTORS = {"each": "$.items[*]", "fields": {"name": "name", "price": "price"}, "next": "$.next_cursor"}


class CursorApi:
    """A listing that issues a new cursor in each response."""

    def __init__(self, item_count):
        self.prices = {f"Tea {number}": 5 for number in range(item_count)}
        self.offsets = {}
        self.failing_offset = None
        self._cursor_numbers = count()

    def respond(self, request):
        path, _, cursor = request.path.partition("?cursor=")
        if path != "/api" or (cursor and cursor not in self.offsets):
            return MockResponse("Bad request", status=400)
        if cursor and self.offsets[cursor] == self.failing_offset:
            return MockResponse("Bad gateway", status=502)
        end = self.offsets.get(cursor, 0) + PAGE_SIZE
        items = [{"name": name, "price": price} for name, price in self.prices.items()]
        next_cursor = f"c{next(self._cursor_numbers)}" if end < len(items) else None
        self.offsets |= {next_cursor: end}
        body = json.dumps({"items": items[end - PAGE_SIZE : end], "next_cursor": next_cursor})
        return MockResponse(body, headers={"Content-Type": "application/json"})


async def check_for_changes(monitor, field="name"):
    outcome = await monitor.run_check()
    assert outcome["problems"] == []
    changes = monitor.stored.iter_changes(outcome["after_sequence"])
    return sorted((change.change, (change.new or change.old)[field]) for change in changes)


@pytest.mark.parametrize(("key", "expires_cursors"), [([], False), (["name"], True)])
async def test_check_of_api_with_new_cursors_reports_only_the_edits(serve, key, expires_cursors):
    api = CursorApi(12)
    objective = {"goal": "teas", "key": key, "selectors": API_SELECTORS}
    async with OfflineMonitor() as monitor:

        async def check_api():
            if expires_cursors:
                api.offsets.clear()
            changes = await check_for_changes(monitor)
            records = [
                (record.data["name"], record.data["price"]) for record in monitor.stored.iter_records()
            ]
            assert sorted(records) == sorted(api.prices.items())
            return changes

        await monitor.run_crawl(
            {"seeds": [serve({"*": api.respond}).make_url("/api")], "objectives": [objective]}
        )
        assert await check_api() == []
        api.prices["Tea 7"] = 6
        assert await check_api() == [("changed", "Tea 7")]
        del api.prices["Tea 0"]
        assert await check_api() == [("removed", "Tea 0")]
        api.prices = {"Mint": 3, "Sage": 4} | api.prices
        assert await check_api() == [("added", "Mint"), ("added", "Sage")]


@pytest.mark.parametrize("expires_cursors", [False, True])
async def test_outages_within_a_cursor_chain_report_no_false_change(serve, expires_cursors):
    api = CursorApi(8)
    spec = make_spec(serve({"*": api.respond}).make_url("/api"), follow="none")
    spec["objectives"] = [{"goal": "teas", "selectors": API_SELECTORS}]
    async with OfflineMonitor() as monitor:
        await monitor.run_crawl(spec)
        for api.failing_offset, added_names in [(6, []), (4, ["Mint"]), (2, ["Sage"]), (None, [])]:
            api.prices = dict.fromkeys(added_names, 3) | api.prices
            if expires_cursors:
                api.offsets.clear()
            await monitor.run_check()
        changes = [
            (change.change, (change.new or change.old)["name"]) for change in monitor.stored.iter_changes()
        ]
    assert sorted(changes) == [("added", "Mint"), ("added", "Sage")]


@pytest.mark.parametrize("keeps_old_urls", [True, False])
async def test_pages_that_move_to_other_urls_are_no_change(serve, keeps_old_urls):
    def make_routes(directory):
        articles = {
            f"/{directory}/{name}": make_page(
                name, body=f"<p>{name} is picked in spring, and dried. </p>" * 9
            )
            for name in ("Assam", "Sencha", "Oolong", "Rooibos", "Jasmine")
        }
        index = "".join(f'<a href="{path}"></a>' for path in articles)
        return {"/": make_page("Teas", body=f"<p>All our teas.</p>{index}"), **articles}

    site = serve(make_routes("old"))
    async with OfflineMonitor() as monitor:
        await monitor.run_crawl({"seeds": [site.make_url()]})
        if not keeps_old_urls:
            site.routes.clear()
        site.routes |= make_routes("new")
        assert await check_for_changes(monitor, "title") == []
        assert sum("/new/" in record.url for record in monitor.stored.iter_records()) == 5
        site.routes["/new/Assam"] = site.routes["/new/Assam"].replace("spring", "summer")
        assert await check_for_changes(monitor, "title") == [("changed", "Assam")]


async def test_check_runs_the_handler_on_changed_pages_and_follows_its_urls(serve):
    registry = Registry()

    @registry.handler()
    async def collect_teas(page):
        page.collect(await page.extract("teas"))
        page.enqueue("/more")

    def make_listing(*names):
        return make_page("Teas", body="".join(f"<p class=tea><b>{name}</b> <i>$5</i></p>" for name in names))

    site = serve({"/": make_listing("Assam", "Sencha"), "/more": make_listing("Oolong", "Rooibos")})
    selectors = {"each": ".tea", "fields": {"name": "b", "price": "i"}}
    async with OfflineMonitor(registry=registry) as monitor:
        await monitor.run_crawl(
            {
                "seeds": [site.make_url()],
                "objectives": [{"name": "teas", "goal": "teas", "selectors": selectors}],
            }
        )
        assert await check_for_changes(monitor) == []
        site.routes["/more"] = make_page("Teas", body="<p>We are down for maintenance.</p>")
        outcome = await monitor.run_check()
        assert (outcome["removed"], [problem["kind"] for problem in outcome["problems"]]) == (
            0,
            ["maintenance"],
        )
        site.routes["/more"] = make_listing("Oolong", "Mint")
        assert await check_for_changes(monitor) == [("added", "Mint"), ("removed", "Rooibos")]
