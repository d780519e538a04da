"""Limits on model calls, tokens and cost, and reuse of cached responses."""

import threading

import pytest

from tests.pipeline.helpers import serve_shop
from tests.support.crawls import wait_until
from tests.support.objectives import get_plan_names, make_pricing_page, make_spec


async def test_budget_holds_with_calls_in_flight_and_crawl_resumes_with_larger_one(crawls, serve, model):
    site, extract_plans, barrier = serve_shop(serve, 5), model.extract, threading.Barrier(3, timeout=60)

    def extract_concurrently(call):
        if "costs" in call.text:
            barrier.wait()
        return extract_plans(call)

    model.extract = extract_concurrently
    result, records = await crawls.run(make_spec(site, model, follow="all", limits={"max_model_calls": 4}))
    assert (result["ended_by"], len(records)) == ("budget", 3)
    assert result["model"]["calls"] == len(model.calls) == 4

    model.extract = extract_plans
    result, records = await crawls.run(make_spec(site, model, follow="all", limits={"max_model_calls": 6}))
    assert (result["ended_by"], result["objectives"]["plans"]["items"], len(records)) == ("exhausted", 5, 5)
    assert len(model.calls) == 6 and set(site.hits.values()) == {1}


@pytest.mark.parametrize(
    ("limit", "limit_value", "usage_key"), [("max_tokens", 4000, "tokens"), ("max_usd", 0.0015, "usd")]
)
async def test_budget_reserves_tokens_and_cost_before_each_call(
    crawls, serve, model, limit, limit_value, usage_key
):
    model.scope = lambda call: False
    result, records = await crawls.run(
        make_spec(serve_shop(serve, 60), model, follow="all", limits={limit: limit_value})
    )
    assert result["ended_by"] == "budget" and 0 < result["model"][usage_key] <= limit_value
    assert (
        result["model"]["tokens"] == model.billed_tokens
        and len(records) == len(model.get_calls("extract")) - 1
    )


async def test_page_interrupted_by_budget_is_counted_once_after_resume(crawls, serve, model):
    site, model.output_limit = (
        serve({"/": make_pricing_page("Home", **{f"Plan{n}": n + 1 for n in range(60)})}),
        500,
    )
    result, records = await crawls.run(make_spec(site, model, limits={"max_model_calls": 4}))
    assert result["ended_by"] == "budget" and 0 < result["objectives"]["plans"]["items"] == len(records) < 60
    result, records = await crawls.run(make_spec(site, model))
    progress = result["objectives"]["plans"]
    assert (progress["items"], progress["pages"], len(records), len(set(get_plan_names(records)))) == (
        60,
        1,
        60,
        60,
    )
    assert len({call.prompt for call in model.calls}) == len(model.calls)


async def test_restart_after_terminate_reuses_cached_responses(crawls, serve, model):
    site, release = serve_shop(serve), threading.Event()
    site.routes["/2"] = lambda request: release.wait(60) and make_pricing_page("Page 2", Plan2=12)
    spec = make_spec(site, model)
    crawl = await crawls.start(spec)
    await wait_until(lambda: len(list(crawl.records())) == 2)
    await crawls.client.get_workflow_handle(crawl.id).terminate()
    release.set()
    result, records = await crawls.run(spec)
    assert (
        get_plan_names(records) == ["Plan0", "Plan1", "Plan2"] and result["objectives"]["plans"]["items"] == 3
    )
    assert (len(model.get_calls("rate")), len(model.get_calls("extract"))) == (1, 4)
    assert result["model"]["calls"] == 5
