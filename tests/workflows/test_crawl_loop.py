"""Continue-as-new, replay and restarts of the Crawl workflow."""

import asyncio

import pytest
from temporalio.worker import Worker

from tests.support.crawls import wait_for_state, wait_until
from tests.support.histories import fetch_histories, replay_histories
from tests.support.site import make_page
from tests.support.tree import RequestGate, count_titles, count_tree_paths, make_tree_route, make_tree_spec
from trailhound.pipeline.plan_builder import Tuning
from trailhound.worker import TrailhoundPlugin

FREQUENT_CONTINUE_AS_NEW = Tuning(continue_as_new_events=30, hot_size=8)


async def run_crawl_with_signals(crawls, site, directories):
    """Run a crawl. Every 8 pages, add a seed, pause, send an invalid signal and resume."""
    crawl = await crawls.start(make_tree_spec(site, keep_open=True))
    workflow = crawls.client.get_workflow_handle(crawl.id)
    for number, directory in enumerate(directories[1:]):
        await wait_until(lambda min_pages=8 * number: len(site.pages) >= min_pages)
        seed = site.make_url(f"/{directory}/0")
        if number % 2:
            await workflow.signal("add_seeds", seed)
        else:
            assert await crawl.add_seeds(seed) == {"accepted": [seed], "rejected": []}
        await workflow.signal("pause")
        await workflow.signal("add_seeds", number)
        await workflow.signal("resume")
    await wait_for_state(crawl, "idle")
    await crawl.stop()
    return crawl, await crawl.result()


async def test_continue_as_new_loses_no_signal_link_or_record_and_replays(crawls, serve):
    crawls.tuning = FREQUENT_CONTINUE_AS_NEW
    site, directories = serve({"*": make_tree_route(20, branches=9)}), "abcdef"
    crawl, result = await run_crawl_with_signals(crawls, site, directories)
    assert count_titles(crawl.records()) == site.hits == count_tree_paths(20, *directories)
    assert result["pages"]["fetched"] == result["objectives"]["titles"]["items"] == 120
    assert [rejection["input"] for rejection in result["rejected"]] == [
        f"add_seeds {number}" for number in range(5)
    ]

    histories = await fetch_histories(crawls.client, crawl.id)
    assert len(histories) > 3
    assert any("page_queue_in" in history.to_json() for history in histories)
    await replay_histories(histories)


async def test_worker_without_workflow_cache_gives_same_result(crawls, serve):
    plugin = TrailhoundPlugin(store=crawls.store, trust_seeds=True, tuning=FREQUENT_CONTINUE_AS_NEW)
    crawls.start_worker = lambda: asyncio.sleep(0)
    site = serve({"*": make_tree_route(14, branches=13)})
    async with Worker(crawls.client, task_queue=crawls.queue, plugins=[plugin], max_cached_workflows=0):
        crawl, _ = await run_crawl_with_signals(crawls, site, "abc")
    assert count_titles(crawl.records()) == site.hits == count_tree_paths(14, *"abc")


async def test_seed_signals_are_batched_and_do_not_postpone_continue_as_new(crawls, serve):
    crawls.tuning, site = Tuning(continue_as_new_events=60), serve({"*": make_tree_route(1)})
    crawl = await crawls.start(make_tree_spec(site, keep_open=True, follow="none"))
    workflow = crawls.client.get_workflow_handle(crawl.id)
    for number in range(150):
        await workflow.signal("add_seeds", site.make_url(f"/{number}/0"))
    await wait_for_state(crawl, "idle")
    await crawl.stop()
    assert (await crawl.result())["pages"]["fetched"] == len(site.pages) == 151
    histories = await fetch_histories(crawls.client, crawl.id)
    assert sum(history.to_json().count("trailhound.admit_seeds") for history in histories) < 150


@pytest.mark.parametrize("command", ["pause", "stop"])
async def test_signal_sent_after_restart_applies_to_new_start(crawls, serve, command):
    site = serve({"*": (gate := RequestGate(make_tree_route(10_000), 2))})
    await crawls.start(make_tree_spec(site))
    await wait_until(gate.is_blocking)
    crawl = await crawls.start(make_tree_spec(site))
    await getattr(crawl, command)()
    gate.allow()
    progress = await wait_for_state(crawl, "paused" if command == "pause" else "finished")
    assert progress["pages"]["fetched"] < 100


async def test_results_larger_than_one_history_are_loaded_over_several_runs(crawls, serve):
    crawls.tuning = Tuning(continue_as_new_bytes=500_000, hot_size=500)
    hub_count, links_per_hub = 4, 1500
    routes = {
        f"/{hub}": make_page("Hub", *(f"/{hub}/{n}{'x' * 500}" for n in range(links_per_hub)))
        for hub in range(hub_count)
    }
    site = serve({"/a/0": make_page("Home", *routes), **routes, "*": make_page("Leaf")})
    crawl = await crawls.start(make_tree_spec(site, limits={"max_pages": 10}))
    result = await crawl.result()
    assert result["pages"]["fetched"] == 10
    assert result["pages"]["queued"] == 1 + hub_count + hub_count * links_per_hub - 10
    assert result["objectives"]["titles"]["items"] == len(site.pages) == 10
    histories = await fetch_histories(crawls.client, crawl.id)
    load_counts = [history.to_json().count('"trailhound.load_report"') for history in histories]
    assert sum(load_counts) > 8 and max(load_counts) <= 4
    await replay_histories(histories)
