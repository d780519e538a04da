"""Revisits, and change tracking by record key."""

from tests.support.crawls import wait_until
from tests.support.site import MockResponse, make_page, make_redirect

PLANS_OBJECTIVE = {
    "name": "plans",
    "goal": "plans",
    "key": ["name"],
    "selectors": {"each": "p", "fields": {"name": ":scope", "price": "b::attr(title)"}},
}


async def test_revisits_are_conditional_and_include_failed_pages(crawls, serve):
    def serve_news(request):
        has_etag = request.headers.get("if-none-match") == '"1"'
        return (
            MockResponse(status=304)
            if has_etag
            else MockResponse(make_page("News", "/about"), headers={"ETag": '"1"'})
        )

    late_responses = iter([MockResponse(status=404)])
    site = serve(
        {
            "/news": serve_news,
            "/same": make_page("Same"),
            "/late": lambda _: next(late_responses, make_page("Late")),
            "/about": make_page("About"),
        }
    )
    seeds = [{"url": site.make_url(path), "tag": "news"} for path in ("/news", "/same", "/late")]
    crawl = await crawls.start(
        {"seeds": seeds, "frontier": {"revisit": {"news": 0.5}}, "limits": {"max_pages": 4}}
    )
    await wait_until(lambda: min(site.hits[path] for path in ("/news", "/same", "/late")) >= 3)
    await crawl.stop()
    result = await crawl.result()
    news_requests = [request for request in site.log if request.path == "/news"]
    assert [request.headers.get("if-none-match") for request in news_requests[:3]] == [None, '"1"', '"1"']
    assert news_requests[1].started_at - news_requests[0].ended_at >= 0.5
    assert site.hits["/about"] == 1
    assert sorted(record.data["title"] for record in crawl.records()) == ["About", "Late", "News", "Same"]
    assert result["objectives"]["pages"]["items"] == 4
    assert [(change.change, change.new["title"]) for change in crawl.changes()] == [("added", "Late")]


async def test_revisits_report_added_changed_and_removed_records(crawls, serve):
    def make_versioned_route(*versions):
        """Serve each version once, then repeat the last. Prices are in an attribute, not in the text."""
        pages = [
            make_page(
                "Plans", body="".join(f"<p>{name}<b title={price}></b></p>" for name, price in plans.items())
            )
            if plans
            else MockResponse(status=404)
            for plans in versions
        ]
        return lambda _: pages.pop(0) if len(pages) > 1 else pages[0]

    site = serve(
        {
            "/price": make_versioned_route({"Basic": 5}, {"Basic": 6}),
            "/to": make_versioned_route({"Team": 9}, {"Team": 9, "Solo": 2, "Moving": 7}),
            "/from": make_versioned_route(
                {"Old": 1, "Moving": 7}, {"Old": 1, "Moving": 7}, {"Old": 1, "Moving": 7}, {"Old": 1}
            ),
            "/gone": make_versioned_route({"Trial": 3}, None),
        }
    )
    seeds = [site.make_url(path) for path in site.routes]
    spec = {
        "seeds": seeds,
        "objectives": [PLANS_OBJECTIVE],
        "follow": "none",
        "frontier": {"revisit": {"default": 0.2}},
    }
    crawl = await crawls.start(spec)
    await wait_until(lambda: min(site.hits[path] for path in site.routes) >= 4)
    await crawl.stop()
    await crawl.result()
    changes = sorted((change.change, change.key["name"]) for change in crawl.changes())
    assert changes == [("added", "Solo"), ("changed", "Basic"), ("removed", "Trial")]
    current = {record.data["name"]: (record.data["price"], record.url) for record in crawl.records()}
    assert sorted(current) == ["Basic", "Moving", "Old", "Solo", "Team"]
    assert (current["Basic"][0], current["Moving"][1]) == ("6", site.make_url("/to"))


async def test_revisit_takes_records_from_new_redirect_target(crawls, serve):
    def make_pricing_page(price):
        return make_page("Plans", body=f"<p>Basic<b title={price}></b></p>")

    site = serve({"/": make_pricing_page(1), "/new": make_pricing_page(2), "/newer": make_pricing_page(3)})
    unkeyed = {**PLANS_OBJECTIVE, "name": "plain", "key": []}
    spec = {"seeds": [site.make_url()], "objectives": [PLANS_OBJECTIVE, unkeyed], "follow": "none"}
    crawl = await crawls.start({**spec, "frontier": {"revisit": {"default": 0.1}}})
    for price, route in [
        ("1", make_pricing_page(1)),
        ("2", make_redirect("/new")),
        ("3", make_redirect("/newer")),
        ("1", make_pricing_page(1)),
    ]:
        site.routes["/"] = route
        await wait_until(
            lambda price=price: [record.data["price"] for record in crawl.records()] == [price] * 2,
            timeout=20,
        )
    await crawl.stop()
    assert [progress["items"] for progress in (await crawl.result())["objectives"].values()] == [1, 1]
    changes = [
        (change.change, change.new["price"]) for change in crawl.changes() if change.objective == "plans"
    ]
    assert changes == [("changed", price) for price in "231"]


async def test_revisit_keeps_records_of_former_redirect_target_that_is_a_seed(crawls, serve):
    site = serve({"/": make_page("Home"), "/deal": make_page("Deal")})
    seeds = [site.make_url(), {"url": site.make_url("/deal"), "tag": "deals"}]
    crawl = await crawls.start({"seeds": seeds, "frontier": {"revisit": {"deals": 0.1}}})
    for route in [make_page("Deal"), make_redirect("/"), make_page("Deal")]:
        site.routes["/deal"], hit_count = route, site.hits["/deal"]
        await wait_until(lambda hit_count=hit_count: site.hits["/deal"] > hit_count + 2)
    await crawl.stop()
    await crawl.result()
    assert sorted(record.data["title"] for record in crawl.records()) == ["Deal", "Home"]
