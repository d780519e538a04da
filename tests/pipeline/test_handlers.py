"""Page handlers that a user registers."""

import re

from tests.pipeline.helpers import SCHEMA_OBJECTIVE
from tests.support.objectives import PLANS_OBJECTIVE, Plan, get_plan_names, make_pricing_page, make_spec
from tests.support.site import make_page


async def test_handler_determines_which_records_are_evidence(crawls, serve, model):
    site = serve(
        {
            "/": make_pricing_page("Home", Basic=12, Grower=39),
            "/unlinked": make_pricing_page("More", Nursery=120),
        }
    )
    crawls.registry.state = {"max_price": 20}

    @crawls.registry.handler(tag="list")
    async def collect_cheap_plans(page):
        plans = await page.extract("plans")
        page.collect([plan for plan in plans if int(plan["price"][1:]) <= page.state["max_price"]])
        page.enqueue("/unlinked")
        page.enqueue("http://127.0.0.2:1/out-of-scope")

    seeds = [{"url": site.make_url(), "tag": "list"}]
    result, records = await crawls.run(make_spec(site, model, PLANS_OBJECTIVE, seeds=seeds))
    assert [record.quote for record in records] == ["Basic costs $12", "Nursery costs $120"]
    assert len(result["evidence"]["plans"]) == 2 and result["refused_links"] == {"out_of_scope": 1}
    assert not model.get_calls("rate")


async def test_sync_handler_collects_own_records_with_quotes(crawls, serve):
    site = serve(
        {
            "/": make_pricing_page("Home", "/next", Basic=12, Grower=12, Nursery=120),
            "/next": make_page("Next"),
        }
    )

    @crawls.registry.handler
    def rewrite_records(page):
        basic, *_ = page.extract_sync(Plan)
        basic.plan, basic.price = "Nursery", 120
        page.collect([basic, Plan(plan="Grower", price=12), {"plan": "Unstated", "price": 7}])
        page.stop()

    result, records = await crawls.run(make_spec(site, None, SCHEMA_OBJECTIVE, follow="none"))
    assert [record.quote for record in records] == ["Nursery costs $120", "Grower costs $12", ""]
    assert result["ended_by"] == "user"


async def test_handler_exception_stores_nothing_and_page_is_retried_on_restart(crawls, serve):
    site, record = serve({"/": make_pricing_page("Home", Basic=12)}), {"plan": "Basic", "prize": 12}

    @crawls.registry.handler()
    async def collect_invalid_record(page):
        page.collect(await page.extract(Plan))
        page.collect(record)

    spec = make_spec(site, None, SCHEMA_OBJECTIVE, follow="none")
    result, records = await crawls.run(spec)
    assert (records, result["unread_pages"]) == ([], 1)
    assert re.search("handler of the tag 'default' raised .* is not a record", result["model_error"])

    record["price"] = record.pop("prize")
    _, records = await crawls.run(spec)
    assert get_plan_names(records) == ["Basic", "Basic"] and site.pages == ["/"]
