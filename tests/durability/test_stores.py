"""Crawls whose store is unavailable, full or the wrong one, or no longer has the crawl."""

import asyncio

import pytest
from sqlalchemy import event

import trailhound
from tests.support.crawls import CrawlHarness, wait_for_state, wait_until
from tests.support.tree import RequestGate, count_titles, count_tree_paths, make_tree_route, make_tree_spec
from trailhound.errors import ConfigurationError, WrongStoreError
from trailhound.store import crawls as stored_crawls
from trailhound.store.database import Store


async def assert_each_page_crawled_once(crawl, site, page_count):
    assert (await crawl.result())["pages"] == {"fetched": page_count, "failed": 0, "skipped": 0, "queued": 0}
    assert count_titles(crawl.records()) == site.hits == count_tree_paths(page_count)


async def test_crawl_waits_for_postgres_to_restart(crawls, serve, postgres, caplog):
    crawls.store = Store(postgres.create_database())
    gate = RequestGate(make_tree_route(100), limit=20)
    site = serve({"*": gate})
    crawl = await crawls.start(make_tree_spec(site))
    await wait_until(gate.is_blocking)
    await asyncio.to_thread(postgres.stop)
    try:
        gate.allow()
        await wait_until(lambda: caplog.text.count("the store is unavailable") > 5)
        await crawl.pause()
        await crawl.resume()
        assert (await crawl.progress())["state"] == "running"
    finally:
        await asyncio.to_thread(postgres.start)
    await assert_each_page_crawled_once(crawl, site, 100)


async def test_crawl_waits_for_disk_space(crawls, serve, caplog):
    max_page_count = 1_000_000

    @event.listens_for(crawls.store._write_engine, "checkout")
    def limit_database_size(connection, *_):
        connection.execute(f"PRAGMA max_page_count={max_page_count}")

    gate = RequestGate(make_tree_route(300), limit=20)
    site = serve({"*": gate})
    crawl = await crawls.start(make_tree_spec(site))
    await wait_until(gate.is_blocking)
    max_page_count = 1
    gate.allow()
    await wait_until(lambda: "database or disk is full" in caplog.text)
    assert count_titles(crawl.records()) < count_tree_paths(300)
    max_page_count = 1_000_000
    await assert_each_page_crawled_once(crawl, site, 300)


async def test_worker_with_wrong_store_refuses_to_open_crawl(crawls, serve, tmp_path):
    await crawls.start_worker()
    crawls.store, site = Store(tmp_path / "other.sqlite"), serve({"*": make_tree_route(3)})
    with pytest.raises(ConfigurationError, match="TRAILHOUND_STORE"):
        await crawls.run(make_tree_spec(site))
    assert not site.log


async def test_worker_with_wrong_store_leaves_open_crawl_to_other_workers(temporal_address, serve, tmp_path):
    site = serve({"*": make_tree_route(3)})
    async with CrawlHarness(temporal_address) as original:
        crawl = await original.start(make_tree_spec(site, keep_open=True))
        await wait_for_state(crawl, "idle")
    workflow = original.client.get_workflow_handle(crawl.id)

    async def has_store_error():
        return "TRAILHOUND_STORE" in str((await workflow.describe()).raw_description.pending_activities)

    async with CrawlHarness(temporal_address) as misconfigured:
        misconfigured.queue, misconfigured.store = original.queue, Store(tmp_path / "other.sqlite")
        await misconfigured.start_worker()
        await workflow.signal("add_seeds", site.make_url("/b/0"))
        await wait_until(has_store_error)
    async with CrawlHarness(temporal_address) as restored:
        restored.queue = original.queue
        await restored.start_worker()
        await wait_for_state(crawl, "idle")
    assert count_titles(crawl.records()) == count_tree_paths(3, *"ab")


async def test_client_with_wrong_store_refuses_externally_started_crawl(crawls, serve, tmp_path, monkeypatch):
    await crawls.start_worker()
    spec, other_store = make_tree_spec(serve({"*": make_tree_route(1)})), Store(tmp_path / "other.sqlite")
    await crawls.client.execute_workflow("Crawl", spec, id=crawls.make_crawl_id(), task_queue=crawls.queue)
    monkeypatch.setenv("TEMPORAL_ADDRESS", crawls.address)
    with pytest.raises(WrongStoreError, match="TRAILHOUND_STORE"):
        await trailhound.attach(crawls.make_crawl_id(), store=other_store)
    with pytest.raises(WrongStoreError, match="TRAILHOUND_STORE"):
        await trailhound.start(spec, id=crawls.make_crawl_id(), store=other_store)


async def test_reused_id_of_deleted_crawl_ignores_worker_cache(crawls, serve):
    site = serve({"*": make_tree_route(20)})
    crawl = await crawls.start(make_tree_spec(site, keep_open=True))
    await wait_for_state(crawl, "idle")
    await crawls.client.get_workflow_handle(crawl.id).terminate()
    stored_crawls.delete_crawl(crawls.store, crawl.id)
    _, records = await crawls.run(make_tree_spec(site))
    assert count_titles(records) == count_tree_paths(20)
