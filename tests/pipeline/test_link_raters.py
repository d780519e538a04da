"""Link rating by a scripted generative model and by a user's scorer."""

import re

import pytest

from tests.pipeline.helpers import SCHEMA_OBJECTIVE, serve_shop
from tests.support.model_server import rate_by_keyword
from tests.support.objectives import PLANS_OBJECTIVE, get_plan_names, make_pricing_page, make_spec
from tests.support.site import make_page
from trailhound.errors import CrawlFailedError


async def test_model_rating_fetches_best_link_first_and_meets_goal(crawls, serve, model):
    links = [f"/post-{n}" for n in range(199)] + ["/pricing"]
    site = serve(
        {
            "/": make_page("Home", *links),
            "/pricing": make_pricing_page("Pricing", Basic=12),
            "*": make_page("Post"),
        }
    )
    model.rate, model.judge = (
        rate_by_keyword({"pricing": 95}, default_score=55),
        lambda call: (True, "Basic has one."),
    )
    objective = {**PLANS_OBJECTIVE, "done_when": "the Basic plan has a price"}
    result, (record,) = await crawls.run(make_spec(site, model, objective, fetch={"concurrency": 1}))
    assert site.pages[:2] == ["/", "/pricing"] and len(site.pages) <= 3
    progress = result["objectives"]["plans"]
    assert (result["ended_by"], progress["stop_reason"]) == ("objectives", "met")
    assert progress["judge_reason"] == "Basic has one."
    assert (record.data, record.quote) == ({"plan": "Basic", "price": "$12"}, "Basic costs $12")
    assert result["evidence"]["plans"] == [{"data": record.data, "url": record.url, "quote": record.quote}]
    assert (result["model"]["calls"], result["model"]["tokens"]) == (len(model.calls), model.billed_tokens)


async def test_model_rating_is_retried_only_for_unrated_links(crawls, serve, model):
    site, ratings = serve_shop(serve), iter([[80, None, 10], [80]])
    model.rate = lambda call: next(ratings)
    result, records = await crawls.run(make_spec(site, model))
    assert [len(call.links) for call in model.get_calls("rate")] == [3, 1]
    assert get_plan_names(records) == ["Plan0", "Plan1"] and result["model"]["failures"] == 0


async def test_scorer_rates_links_or_defers_to_model(crawls, serve, model):
    site = serve_shop(serve, 4)
    scores = {"/0": -5, "/1": 60, "/2": None, "/3": 1e9}
    crawls.registry.scorer("mine")(lambda link: scores[link.text])
    await crawls.run(
        make_spec(site, model, {**PLANS_OBJECTIVE, "score_with": "mine"}, fetch={"concurrency": 1})
    )
    assert site.pages == ["/", "/3", "/2", "/1"]
    assert [link.url for call in model.get_calls("rate") for link in call.links] == [site.make_url("/2")]


async def test_scorer_exception_fails_crawl_resumably_and_predicate_may_return_truthy_value(crawls, serve):
    site = serve({"/": make_page("Home", "/plans", "/jobs"), "/plans": make_pricing_page("Plans", Basic=12)})
    crawls.registry.state = scores = {}
    crawls.registry.scorer("mine")(lambda link: link.state[link.text])
    crawls.registry.predicate("no_jobs")(lambda link: re.search("/(plans)?$", link.url))
    spec = make_spec(
        site, None, {**SCHEMA_OBJECTIVE, "score_with": "mine"}, frontier={"predicates": ["no_jobs"]}
    )
    with pytest.raises(CrawlFailedError, match=r"mine raised KeyError.*/plans"):
        await crawls.run(spec)
    scores["/plans"] = 70
    _, records = await crawls.run(spec)
    assert get_plan_names(records) == ["Basic"] and site.pages == ["/", "/plans"]
