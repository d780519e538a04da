import asyncio
import threading
from datetime import timedelta

import pytest

import trailhound
from tests.support.objectives import PLAN_SELECTORS, Plan, make_pricing_page, make_spec
from trailhound.client import workflow_client
from trailhound.errors import ConfigurationError, InputError, NotRunningError, ServerError
from trailhound.runtime.locations import get_crawl_server_directory
from trailhound.runtime.server import get_server_address

TYPED_OBJECTIVE = {
    "goal": "find plans",
    "name": "offers",
    "schema": Plan,
    "selectors": PLAN_SELECTORS,
    "target_items": 1,
}
BASIC_PLAN = Plan(plan="Basic", price=12)


def make_typed_spec(site, **overrides):
    return make_spec(site, None, TYPED_OBJECTIVE, follow="none", **overrides)


async def test_objective_handle_works_by_class_or_name_during_and_after_crawl(crawls, serve):
    release_event = threading.Event()
    site = serve({"/": lambda request: release_event.wait(60) and make_pricing_page("Home", Basic=12)})
    crawl = await crawls.start(make_typed_spec(site))
    assert list(crawl.records()) == [] and await crawl.objective(Plan).records() == []
    assert (await crawl.objective("offers").progress())["items"] == 0
    with pytest.raises(InputError, match="no objective 'Plans'; the crawl has offers"):
        await crawl.objective("Plans").stop_reason()
    release_event.set()
    result = await crawl.result()
    for handle in (crawl, await trailhound.attach(crawl.id, store=crawls.store)):
        assert await handle.objective(Plan).stop_reason() == "target_items"
        assert await handle.objective(Plan).records() == [BASIC_PLAN]
        assert await handle.objective("offers").records() == [BASIC_PLAN.model_dump()]
        assert await handle.result() == result
        with pytest.raises(NotRunningError):
            await handle.add_seeds(site.make_url("/more"))


@pytest.mark.parametrize("has_run_before", [False, True])
async def test_handle_methods_raise_error_of_rejected_start(crawls, serve, has_run_before):
    site = serve({"/": make_pricing_page("Home", Basic=12)})
    if has_run_before:
        await crawls.run(make_typed_spec(site))
    crawl = await crawls.start(make_typed_spec(site, frontier={"predicates": ["missing"]}))
    plans = crawl.objective(Plan)
    for method in (
        plans.progress,
        plans.records,
        crawl.progress,
        crawl.stop_reason,
        crawl.result,
        crawl.result,
    ):
        with pytest.raises(ConfigurationError, match="no predicate is registered as 'missing'"):
            await method()


async def test_objective_progress_raises_if_no_worker_responds(crawls, serve, monkeypatch):
    monkeypatch.setattr(workflow_client, "QUERY_TIMEOUT", timedelta(seconds=0.2))
    options = {"client": crawls.client, "queue": crawls.queue, "store": crawls.store}
    crawl = await trailhound.start(make_typed_spec(serve()), id=crawls.make_crawl_id(), **options)
    with pytest.raises(ServerError, match="no worker"):
        await crawl.objective(Plan).progress()


async def test_aclose_stops_embedded_server_and_start_sync_resumes_crawl(serve):
    spec = make_typed_spec(serve({"/": make_pricing_page("Home", Basic=12)}))
    crawl = await trailhound.start(spec, id="embedded")
    await crawl.aclose()
    assert get_server_address(get_crawl_server_directory("embedded")) is None
    with pytest.raises(InputError, match="embedded"):
        await crawl.result()

    def resume_crawl():
        with trailhound.start_sync(spec, id="embedded") as resumed_crawl:
            assert "items" in resumed_crawl.objective(Plan).progress()
            assert resumed_crawl.result()["ended_by"] == "objectives"
        return trailhound.attach_sync("embedded").objective(Plan).records()

    assert await asyncio.to_thread(resume_crawl) == [BASIC_PLAN]
