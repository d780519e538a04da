"""Checks of crawls with each kind of objective and each way of ending, and of those of earlier releases."""

import json

import pytest

from tests.support.model_server import ModelServer, find_records
from tests.support.monitor_trial import REVISIT_SECONDS, OfflineMonitor, run_trial
from tests.support.monitored_shop import FAULT_RESPONSES, MonitoredShop, make_spec
from tests.support.site import MockResponse, make_page, make_redirect
from trailhound.cli.output.progress import _ProgressView
from trailhound.spec import parse_spec
from trailhound.store import crawls

STORIES = {
    "/": "Our workshop has built desk lamps by hand since the first winter of the company.",
    "/returns": "You can return any lamp within 30 days of delivery for a full refund.",
    "/team": "Ada bends the brass, and Grace wires each socket before it is packed.",
}


@pytest.fixture
async def monitor():
    async with OfflineMonitor() as monitor:
        yield monitor


async def check_for_changes(monitor, **options):
    """Run a check, and return its changes as (kind, old, new) and the kinds of its problems."""
    outcome = await monitor.run_check(**options)
    changes = monitor.stored.iter_changes(outcome["after_sequence"])
    return [(c.change, c.old, c.new) for c in changes], [problem["kind"] for problem in outcome["problems"]]


def make_story_routes():
    return {
        path: make_page(path.strip("/") or "home", *STORIES, body=f"<p>{text}</p>")
        for path, text in STORIES.items()
    }


def get_names(changes):
    return sorted((kind, (new or old)["name"]) for kind, old, new in changes)


@pytest.mark.parametrize(
    ("fault", "expected_problem"),
    [
        ("outage", "outage"),
        ("maintenance", "maintenance"),
        ("foreign_maintenance", "unexpected_page"),
        ("sign_in", "sign_in"),
        ("sign_in_redirect", "sign_in"),
        ("challenge", "challenge"),
    ],
)
async def test_check_of_whole_pages_names_the_fault_and_keeps_the_text(
    monitor, serve, fault, expected_problem
):
    site = serve({**make_story_routes(), "/login": FAULT_RESPONSES["sign_in"]})
    await monitor.run_crawl({"seeds": [site.make_url()], "frontier": make_spec("")["frontier"]})
    site.routes["/returns"] = FAULT_RESPONSES[fault]
    assert await check_for_changes(monitor) == ([], [expected_problem])
    site.routes["/returns"] = make_story_routes()["/returns"].replace("30 days", "60 days")
    ((kind, old, new),), problems = await check_for_changes(monitor)
    assert (kind, "30 days" in old["text"], "60 days" in new["text"], problems) == ("changed", True, True, [])


async def test_check_of_text_objective_reports_only_the_edited_passage(monitor, serve):
    site = serve(make_story_routes())
    await monitor.run_crawl(
        {"seeds": [site.make_url()], "objectives": [{"goal": "How long can I return a lamp?"}]}
    )
    assert await check_for_changes(monitor) == ([], [])
    site.routes["/returns"] = site.routes["/returns"].replace("30 days", "60 days")
    ((kind, old, new),), _ = await check_for_changes(monitor)
    assert (kind, "30 days" in old, "60 days" in new) == ("changed", True, True)


async def test_check_calls_the_model_only_for_changed_pages(monitor, serve, monkeypatch):
    site = serve({f"/{n}": make_page(f"Plan {n}", body=f"<p>Plan P{n} costs ${n}0</p>") for n in range(1, 4)})
    objective = {"goal": "plans", "fields": {"name": "name", "price": "price"}}
    extract = find_records(r"Plan (?P<name>P\d) costs (?P<price>\S+)")
    with ModelServer(extract=extract).patch_environment(monkeypatch) as model:
        seeds = list(map(site.make_url, site.routes))
        await monitor.run_crawl({"seeds": seeds, "objectives": [objective], "model": model.model})
        model.calls.clear()
        assert (await check_for_changes(monitor), model.calls) == (([], []), [])
        with crawls.open_write_session(monitor.store, monitor.stored.id) as session:
            # As in format 1, which also has no cached response for a page that learned selectors read.
            session.execute("UPDATE pages SET digest = NULL WHERE crawl = ?")
            session.execute("DELETE FROM answers WHERE crawl = ?")
        assert (await check_for_changes(monitor), model.calls) == (([], []), [])
        site.routes["/2"] = site.routes["/2"].replace("$20", "$25")
        changes, _ = await check_for_changes(monitor)
    assert changes == [("changed", {"name": "P2", "price": "$20"}, {"name": "P2", "price": "$25"})]
    assert len(model.calls) == 1


@pytest.mark.parametrize("ending", ["target_items", "max_pages", "met"])
async def test_check_of_partial_crawl_does_not_report_unread_pages_as_new(monitor, serve, ending):
    shop = MonitoredShop(20)
    site = serve({"*": shop.respond})
    spec = make_spec(site.make_url(), limits={"max_pages": 2} if ending == "max_pages" else {})
    spec["objectives"][0] |= {
        "target_items": {"target_items": 8},
        "met": {"done_when_record": {"properties": {"name": {"const": "Lamp model 7"}}}},
    }.get(ending, {})
    await monitor.run_crawl(spec)
    shop.products["/item/6"]["price"] = "$1.00"
    changes, problems = await check_for_changes(monitor)
    assert (get_names(changes), problems) == ([("changed", "Lamp model 6")], [])

    # The first page's last product moves to the second, and the second's last to a page that was not read.
    shop.add_product(is_first=True)
    changes, problems = await check_for_changes(monitor)
    assert (get_names(changes), problems) == ([("added", "Lamp model 21")], [])
    del shop.products["/item/2"]
    changes, problems = await check_for_changes(monitor)
    assert (get_names(changes), problems) == ([("removed", "Lamp model 2")], [])


async def test_check_finds_a_page_that_only_the_sitemap_lists(monitor, serve):
    site = serve(make_story_routes())
    await monitor.run_crawl({"seeds": [site.make_url()]})
    site.routes["/hidden"] = make_page("Hidden", body="<p>A new page.</p>")
    sitemap = f"<urlset><url><loc>{site.make_url('/hidden')}</loc></url></urlset>"
    site.routes["/sitemap.xml"] = MockResponse(sitemap, headers={"Content-Type": "application/xml"})
    changes, _ = await check_for_changes(monitor)
    assert [(kind, new["title"]) for kind, _, new in changes] == [("added", "Hidden")]
    assert await check_for_changes(monitor) == ([], [])


async def test_check_keeps_sites_apart_under_per_site(monitor, serve):
    shops = [MonitoredShop(3), MonitoredShop(3)]
    sites = [serve({"*": shop.respond}, host=f"127.0.0.{index + 1}") for index, shop in enumerate(shops)]
    await monitor.run_crawl(make_spec("", seeds=[site.make_url() for site in sites], per_site=True))
    shops[0].fault = "maintenance"
    del shops[1].products["/item/2"]
    changes, problems = await check_for_changes(monitor)
    assert (get_names(changes), problems) == ([("removed", "Lamp model 2")], ["maintenance"])


@pytest.mark.parametrize(
    "response",
    [
        MockResponse(status=410),
        make_redirect("/"),
        make_page("Shop", body="<p>This product is no longer available.</p>"),
    ],
)
async def test_product_that_disappears_in_two_steps_is_one_removal(monitor, serve, response):
    shop = MonitoredShop(3, has_details=True)
    site = serve({"*": shop.respond})
    await monitor.run_crawl(make_spec(site.make_url()))
    product = shop.products["/item/2"]
    site.routes["/item/2"] = response
    assert await check_for_changes(monitor) == ([], [])
    del shop.products["/item/2"]
    assert await check_for_changes(monitor) == ([("removed", product, None)], [])


async def test_site_that_is_not_found_is_a_problem_until_accepted(monitor, serve):
    site = serve({"*": MonitoredShop(3, has_details=True).respond})
    await monitor.run_crawl(make_spec(site.make_url()))
    site.routes.clear()
    assert await check_for_changes(monitor) == ([], ["pages_missing"])
    changes, problems = await check_for_changes(monitor, accept=True)
    assert ([kind for kind, _, _ in changes], problems) == (["removed"] * 3, [])


async def test_one_value_that_becomes_null_is_a_change(monitor, serve):
    shop = MonitoredShop(3)
    await monitor.run_crawl(make_spec(serve({"*": shop.respond}).make_url()))
    shop.products["/item/2"]["price"] = ""
    ((kind, _, new),), problems = await check_for_changes(monitor)
    assert (kind, new["price"], problems) == ("changed", None, [])


async def test_check_of_crawl_without_stored_links_reads_them_before_a_removal(monitor, serve):
    shop = MonitoredShop(6, has_details=True)
    site = serve({"*": shop.respond})
    await monitor.run_crawl(make_spec(site.make_url()))
    with crawls.open_write_session(monitor.store, monitor.stored.id) as session:
        session.execute("UPDATE pages SET links = NULL, site = NULL, tag = NULL WHERE crawl = ?")
    site.log.clear()
    assert await check_for_changes(monitor) == ([], [])
    assert all(
        "if-none-match" in request.headers for request in site.log if request.path in shop.list_paths()
    )
    shop.unlisted["/item/6"] = shop.products.pop("/item/6")
    changes, problems = await check_for_changes(monitor)
    assert (get_names(changes), problems) == ([("removed", "Lamp model 6")], [])


@pytest.mark.parametrize("source", ["examples", "fields"])
async def test_check_without_selectors_or_key_reports_an_edit_as_one_change(monitor, serve, source):
    shop = MonitoredShop(8)
    url = serve({"*": shop.respond}).make_url()
    examples = [{"url": url, "data": {"name": f"Lamp model {n}", "price": f"${n}.50"}} for n in (1, 2)]
    values = {"examples": examples, "fields": {"name": "product name", "price": "price"}}
    await monitor.run_crawl(
        {"seeds": [url], "objectives": [{"goal": "list the lamps", source: values[source]}]}
    )
    shop.products["/item/6"]["price"] = "$1.00"
    shop.fault = "maintenance"
    assert await check_for_changes(monitor) == ([], ["maintenance"])
    shop.fault = None
    changes, problems = await check_for_changes(monitor)
    assert (get_names(changes), problems) == ([("changed", "Lamp model 6")], [])


async def test_check_of_json_api_follows_changed_cursors(monitor, serve):
    items = [{"name": f"Lamp {letter}", "price": 5} for letter in "ABCDE"]

    def respond(request):
        names, cursor = [item["name"][-1] for item in items], request.path.partition("=")[2]
        if cursor and cursor not in names:
            return MockResponse("Unknown cursor", status=400)
        start = names.index(cursor) if cursor else 0
        next_url = f"/api?from={names[start + 2]}" if start + 2 < len(items) else None
        body = json.dumps({"items": items[start : start + 2], "next": next_url})
        return MockResponse(body, headers={"Content-Type": "application/json"})

    site = serve({"*": respond})
    selectors = {"each": "$.items[*]", "fields": {"name": "$.name", "price": "$.price"}, "next": "$.next"}
    await monitor.run_crawl(
        {"seeds": [site.make_url("/api")], "objectives": [{"goal": "lamps", "selectors": selectors}]}
    )
    assert await check_for_changes(monitor) == ([], [])
    del items[2]
    items[3]["price"] = 6
    changes, problems = await check_for_changes(monitor)
    assert (get_names(changes), problems) == ([("changed", "Lamp E"), ("removed", "Lamp C")], [])
    for body in ['{"error": "backend down"}', json.dumps({"data": items})]:
        site.routes["/api"] = MockResponse(body, headers={"Content-Type": "application/json"})
        changes, problems = await check_for_changes(monitor)
        assert (changes, len(problems)) == ([], 1)


async def test_checks_on_postgresql(postgres, serve):
    shop = MonitoredShop(7, has_details=True)
    async with OfflineMonitor(postgres.create_database()) as monitor:
        await monitor.run_crawl(make_spec(serve({"*": shop.respond}).make_url()))
        counts = await run_trial(shop, monitor.stored, monitor.run_check, round_count=5, seed=1)
    assert counts["removed"]


async def test_live_view_between_revisits_has_next_time_and_current_values(monitor, serve):
    shop = MonitoredShop(2)
    spec = make_spec(
        serve({"*": shop.respond}).make_url(), frontier={"revisit": {"default": REVISIT_SECONDS}}
    )
    await monitor.run_crawl(spec)
    view = _ProgressView(monitor.stored, parse_spec(spec))
    for price in ("$1.50", "$7.00"):
        shop.products["/item/1"]["price"] = price
        await monitor.run_revisits()
        view.reload_progress()
        frame = "\n".join(line.plain for line in view.render_frame().renderables)
        assert (price in frame, "check at" in frame, "Reading" in frame) == (True, True, False)
