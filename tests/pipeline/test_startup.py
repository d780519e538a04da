"""Validation when a crawl starts, and restarting a crawl with a changed spec."""

import pytest

from tests.pipeline.helpers import SELECTOR_OBJECTIVE, SEQUENTIAL_CRAWL, serve_shop
from tests.support.objectives import PLAN_SELECTORS, PLANS_OBJECTIVE, make_pricing_page, make_spec
from tests.support.site import make_page, make_titled_page
from trailhound.errors import ConfigurationError, InputError


@pytest.mark.parametrize(
    ("changes", "message"),
    [({}, "OPENAI_API_KEY"), ({"model": "ollama:qwen3", "limits": {"max_usd": 1}}, "no known price")],
)
async def test_startup_rejects_unusable_model_before_any_request(
    crawls, serve, model, monkeypatch, changes, message
):
    monkeypatch.delenv("OPENAI_API_KEY")
    site = serve_shop(serve)
    with pytest.raises(ConfigurationError, match=message):
        await crawls.run({**make_spec(site, model), **changes})
    assert not site.log and not model.calls


async def test_startup_ignores_api_key_unless_spec_names_model(crawls, serve, model):
    site = serve_shop(serve)
    spec = {
        "seeds": [site.make_url()],
        "follow": "all",
        "objectives": [{**PLANS_OBJECTIVE, "selectors": PLAN_SELECTORS}],
    }
    _, records = await crawls.run(spec)
    assert len(records) == 3 and not model.calls


async def test_startup_rejects_async_predicate(crawls, serve):
    @crawls.registry.predicate
    async def never(link):
        return False

    with pytest.raises(ConfigurationError, match="never must be a plain function"):
        await crawls.run({"seeds": [serve().make_url()], "frontier": {"predicates": ["never"]}})


async def test_restart_applies_narrower_spec_to_queued_urls(crawls, serve):
    site = serve({"/": make_page("Home", "/shop/1", "/blog/1", "/blog/2"), "*": make_titled_page})
    await crawls.run({"seeds": [site.make_url()], "limits": {"max_pages": 1}})
    result, _ = await crawls.run({"seeds": [site.make_url()], "frontier": {"exclude": ["/blog/*"]}})
    assert (site.pages, result["causes"]) == (["/", "/shop/1"], {"excluded": 2})


async def test_restart_continues_finished_crawl_with_new_seeds_and_stop_conditions(crawls, serve):
    site = serve({f"/{n}": make_pricing_page("Page", f"/{n + 1}", **{f"Plan{n}": n}) for n in range(3)})
    other = serve(
        {"/": make_pricing_page("Other", "/next"), "/next": make_pricing_page("Next", Other=5)},
        host="127.0.0.2",
    )

    async def run_crawl(seeds=(), name="crawl", **conditions):
        spec = make_spec(
            site,
            None,
            {**SELECTOR_OBJECTIVE, **conditions},
            seeds=[site.make_url("/0"), *seeds],
            **SEQUENTIAL_CRAWL,
        )
        result, records = await crawls.run(spec, name)
        assert result["objectives"]["plans"]["items"] == len(records) == len(result["evidence"]["plans"])
        return result["objectives"]["plans"]["stop_reason"], len(records)

    assert await run_crawl(target_items=1) == await run_crawl(target_items=1) == ("target_items", 1)
    assert await run_crawl(done_when_record={"properties": {"plan": {"const": "Plan0"}}}) == ("met", 1)
    assert await run_crawl([other.make_url()]) == (None, 4)
    assert set(site.hits.values()) == set(other.hits.values()) == {1}
    with pytest.raises(InputError, match="the goal of objective 'plans' was 'find plans' and is now 'other'"):
        await run_crawl(goal="other")
    assert await run_crawl(name="fresh", target_items=2) == ("target_items", 2)
