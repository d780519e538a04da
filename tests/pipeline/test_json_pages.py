"""Crawls of JSON APIs, and of HTML that links to JSON or embeds it."""

import json
from hashlib import sha256
from urllib.parse import parse_qs, quote, urlsplit

import pytest

from tests.support.model_server import find_records
from tests.support.site import MockResponse, make_page
from trailhound.report.messages import describe_crawl_state

ITEM_SELECTORS = {"each": "$.items[*]", "fields": {"id": "id"}}


def make_json(data, content_type="application/json", **headers):
    body = data if isinstance(data, str | bytes) else json.dumps(data)
    return MockResponse(body, headers={"Content-Type": content_type, **headers})


def get_parameter(request, name, default=None):
    return parse_qs(urlsplit(request.path).query).get(name, [default])[0]


def make_cursor(number):
    return f"/{sha256(str(number).encode()).hexdigest()[:24]}+=&{number}"


def make_cursor_api(page_count, empty_pages=()):
    def serve_page(request):
        number = int(get_parameter(request, "cursor", "&0").rpartition("&")[2])
        items = [] if number in empty_pages else [{"id": 2 * number}, {"id": 2 * number + 1}]
        return make_json(
            {"items": items, "next_cursor": make_cursor(number + 1) if number + 1 < page_count else None}
        )

    return serve_page


def make_spec(site, path="/api", follow="none", **selectors):
    objective = {"goal": "list the items", "selectors": {**ITEM_SELECTORS, **selectors}}
    return {"seeds": [site.make_url(path)], "objectives": [objective], "follow": follow, "model": None}


def get_ids(records):
    return sorted(record.data["id"] for record in records)


async def test_cursor_chain_passes_empty_pages_depth_limit_and_trap_rule(crawls, serve):
    site = serve({"*": make_cursor_api(30, empty_pages=(3, 4))})
    frontier = {"max_depth": 0, "include": ["/products/*"], "traps": {"max_stale_pages": 3}}
    result, records = await crawls.run({**make_spec(site, next="$.next_cursor"), "frontier": frontier})
    assert get_ids(records) == [number for number in range(60) if number // 2 not in (3, 4)]
    assert site.pages[1] == f"/api?cursor={quote(make_cursor(1), safe='')}"
    assert len(site.pages) == 30 and not result["rejected"]
    assert site.log[-1].headers["accept"].startswith("application/json")


async def test_link_header_is_followed_and_loop_ends(crawls, serve):
    def make_route(number, target):
        return make_json(
            [{"id": number}], Link=f'</api?x=9>; rel="last", <{target}>; title="a, b"; rel="next"'
        )

    site = serve(
        {"/api": make_route(1, "?x=2"), "/api?x=2": make_route(2, "?x=3"), "/api?x=3": make_route(3, "?x=2")}
    )
    _, records = await crawls.run(make_spec(site, each="$[*]"))
    assert get_ids(records) == [1, 2, 3] and len(site.pages) == 3


async def test_endless_cursors_over_same_items_give_records_once(crawls, serve):
    site = serve({"*": lambda request: make_json({"items": [{"id": 1}], "next": f"?c={len(site.log)}"})})
    spec = {**make_spec(site, next="next"), "frontier": {"traps": {"max_stale_pages": 3}}}
    result, records = await crawls.run(spec)
    assert get_ids(records) == [1] and len(site.pages) < 20
    assert result["refused_links"] == {"trap_no_new_text": 1}


async def test_page_numbers_end_when_last_page_repeats(crawls, serve):
    site = serve(
        {"*": lambda request: make_json({"items": [{"id": min(int(get_parameter(request, "page", 1)), 3)}]})}
    )
    _, records = await crawls.run(make_spec(site, next={"parameter": "page"}))
    assert get_ids(records) == [1, 2, 3] and len(site.pages) == 4


async def test_next_page_that_cannot_be_followed_is_reported(crawls, serve):
    other = serve({"*": make_json({"items": [{"id": 9}]})}, host="127.0.0.2")
    site = serve(
        {
            "/token": make_json({"items": [{"id": 1}], "next": "abc"}),
            "/away": make_json({"items": [{"id": 2}], "next": other.make_url()}),
            "/moved": make_json({"items": [{"id": 3}], "next": "/redirect"}),
            "/redirect": MockResponse(status=302, headers={"Location": other.make_url()}),
        }
    )
    seeds = [site.make_url(path) for path in ("/token", "/away", "/moved")]
    result, records = await crawls.run({**make_spec(site, next="$.next"), "seeds": seeds})
    assert get_ids(records) == [1, 2, 3] and not other.log
    reasons = {rejection["input"].rpartition("/")[2]: rejection["reason"] for rejection in result["rejected"]}
    assert '"parameter": NAME' in reasons["token"] and "out_of_scope" in reasons["away"]
    assert result["causes"] == {"redirect_out_of_scope": 1}


async def test_failed_next_page_leaves_crawl_incomplete_until_it_is_continued(crawls, serve):
    site = serve({"/api": make_json({"items": [{"id": 1}], "next": "/2"}), "/2": MockResponse(status=500)})
    spec = {**make_spec(site, next="next"), "frontier": {"retry": {"count": 1, "initial": 0.01}}}
    result, records = await crawls.run(spec)
    assert (result["ended_by"], result["unfinished_listings"], get_ids(records)) == ("incomplete", 1, [1])
    assert "a next page failed in 1 listing" in describe_crawl_state(result)

    responses = iter([make_page("Back soon"), make_json({"items": [{"id": 2}], "next": "/3"})])
    site.routes |= {"/2": lambda _: next(responses), "/3": make_json({"items": [{"id": 3}]})}
    result, records = await crawls.run(spec)
    assert (result["ended_by"], get_ids(records)) == ("exhausted", [1, 2, 3])
    assert "unfinished_listings" not in result


async def test_next_page_that_fails_permanently_is_named_unless_it_is_past_the_end(crawls, serve):
    site = serve(
        {
            "/cursor": make_json({"items": [{"id": 1}], "next": "/cursor?after=abc"}),
            "/cursor?after=abc": MockResponse(status=400),
            "/numbered": make_json({"items": [{"id": 2}], "next": "/numbered?page=2"}),
            "/numbered?page=2": MockResponse(status=404),
        }
    )
    seeds = [site.make_url("/cursor"), site.make_url("/numbered")]
    result, records = await crawls.run({**make_spec(site, next="$.next"), "seeds": seeds})
    (rejection,) = result["rejected"]
    assert rejection["input"] == site.make_url("/cursor?after=abc") and "http_400" in rejection["reason"]
    assert get_ids(records) == [1, 2]


async def test_bad_bodies_fail_with_their_cause_and_transient_ones_are_retried(crawls, serve):
    flaky = iter(['{"error": "rate limit"}', '{"items": [{"id": 7}, {"i'])
    routes = {
        "/flaky": lambda _: make_json(next(flaky, '\ufeff{"items": [{"id": 1}]}'), "text/plain"),
        "/error": make_json({"success": False, "message": "bad key", "items": []}),
        "/gone": make_json({"error": {"code": 404, "message": "Not found"}}),
        "/deep": make_json("[" * 5000 + "]" * 5000),
        "/html": make_json("<h1>Hello</h1>"),
    }
    site = serve(routes)
    spec = {**make_spec(site), "seeds": list(map(site.make_url, routes))}
    result, records = await crawls.run({**spec, "frontier": {"retry": {"count": 2, "initial": 0.01}}})
    assert get_ids(records) == [1]
    assert result["causes"] == {"json_error": 1, "error_page": 1, "too_deep": 1, "invalid_json": 1}


async def test_generative_model_reads_one_line_for_each_item(crawls, serve, model):
    site = serve({"/api": make_json({"plans": [{"name": "Basic", "usd": 9}, {"name": "Pro", "usd": 20}]})})
    model.extract = find_records(r"name: (?P<plan>\w+); usd: (?P<price>\d+)")
    objective = {"goal": "find plans", "fields": {"plan": "plan name", "price": "price"}}
    _, records = await crawls.run(
        {"seeds": [site.make_url("/api")], "objectives": [objective], "model": model.model}
    )
    assert [record.data for record in records] == [
        {"plan": "Basic", "price": "9"},
        {"plan": "Pro", "price": "20"},
    ]
    assert [request.headers["accept"][:16] for request in site.log if request.path == "/api"] == [
        "application/json"
    ]


async def test_handler_reads_values_of_json_seed(crawls, serve):
    @crawls.registry.handler()
    def collect_items(page):
        page.collect(page.document.json.data["items"])

    site = serve({"/api": make_json('{"items": [{"price": 1.50}]}')})
    _, records = await crawls.run({"seeds": [site.make_url("/api")]})
    assert [(record.data, record.quote) for record in records] == [({"price": 1.5}, "price: 1.50")]


async def test_linked_json_is_read_only_where_spec_asks_for_it(crawls, serve):
    routes = {"/data.json": make_json({"items": [{"id": 1}]}), "/broken.json": make_json("{")}
    site = serve({"/": make_page("Home", *routes), **routes})
    result, records = await crawls.run({"seeds": [site.make_url()]}, "pages")
    assert [record.data["title"] for record in records] == ["Home"] and result["causes"] == {
        "unsupported_type": 2
    }
    _, records = await crawls.run(make_spec(site, "/", follow="all", each="items"), "css")
    assert not records
    _, records = await crawls.run(make_spec(site, "/", follow="all"), "paths")
    assert get_ids(records) == [1]


async def test_json_seed_without_objectives_gives_a_record_for_each_page(crawls, serve):
    site = serve({"*": make_cursor_api(2)})
    _, records = await crawls.run({"seeds": [site.make_url("/api")]})
    assert [json.loads(record.data["text"])["items"][0]["id"] for record in records] == [0, 2]
    assert "/sitemap.xml" not in [request.path for request in site.log]


@pytest.mark.parametrize("is_embedded", [False, True])
async def test_next_follows_html_pages(crawls, serve, is_embedded):
    def serve_page(request):
        number = int(get_parameter(request, "n", 1))
        href = f"?n={number + 1}" if number < 4 else "#"
        if is_embedded:
            state = json.dumps({"items": [{"id": str(number)}], "more": href})
            return (
                f'<div id="root"></div><script>window.STATE = {state};</script><script src="/a.js"></script>'
            )
        return make_page(
            "Shop", "/about", body=f'<p><b>{number}</b></p><i class="next"><a href="{href}">›</a></i>'
        )

    site = serve({"*": serve_page})
    selectors = {"next": "$.more"} if is_embedded else {"each": "p", "fields": {"id": "b"}, "next": ".next"}
    _, records = await crawls.run(make_spec(site, "/shop", **selectors))
    assert get_ids(records) == list("1234") and len(site.pages) == 4
