"""A crawl that hits an unexpected error fails, records the error in the store, and can be resumed."""

import pytest

from tests.support.crawls import wait_for_state, wait_until
from tests.support.tree import count_titles, count_tree_paths, make_tree_route, make_tree_spec
from trailhound.errors import ConfigurationError, CrawlFailedError, PluginError, StoreError
from trailhound.frontier.layer import Layer
from trailhound.store import blobs


async def assert_fails(crawl, error_type, expected_message):
    with pytest.raises(error_type, match=expected_message):
        await crawl.result()
    progress = crawl.stored.load_progress()
    assert progress["state"] == "failed"
    assert expected_message in progress["error"]


async def assert_resumes(crawls, spec):
    result, records = await crawls.run(spec)
    assert count_titles(records) == count_tree_paths(9)
    assert result["pages"]["fetched"] == result["objectives"]["titles"]["items"] == 9


@pytest.mark.parametrize("method_name", ["__init__", "push", "settle", "save"])
async def test_exception_in_layer_fails_crawl(crawls, serve, method_name):
    def raise_key_error(*_):
        raise KeyError("error in the layer")

    layer_class = crawls.registry.layer("faulty")(type("Faulty", (Layer,), {method_name: raise_key_error}))
    spec = make_tree_spec(serve({"*": make_tree_route(9)}), frontier={"layers": ["faulty"]})
    await assert_fails(await crawls.start(spec), CrawlFailedError, "error in the layer")
    delattr(layer_class, method_name)
    await assert_resumes(crawls, spec)


async def test_exception_in_predicate_on_seed_fails_crawl(crawls, serve):
    crawls.registry.predicate("faulty")(lambda link: 1 / 0)
    site = serve({"*": make_tree_route(9)})
    crawl = await crawls.start(make_tree_spec(site, frontier={"predicates": ["faulty"]}))
    await assert_fails(crawl, PluginError, "ZeroDivisionError")
    await assert_resumes(crawls, make_tree_spec(site))


async def test_restart_with_unregistered_predicate_fails_crawl(crawls, serve):
    site = serve({"*": make_tree_route(9)})
    await wait_for_state(await crawls.start(make_tree_spec(site, keep_open=True)), "idle")
    crawl = await crawls.start(make_tree_spec(site, frontier={"predicates": ["missing"]}))
    await assert_fails(crawl, ConfigurationError, "no predicate is registered")
    await assert_resumes(crawls, make_tree_spec(site))
    assert site.hits == count_tree_paths(9)


async def test_store_error_on_checkpoint_commit_fails_crawl(crawls, serve, monkeypatch):
    def raise_store_error(*_):
        raise StoreError("the table is damaged")

    spec = make_tree_spec(serve({"*": make_tree_route(9)}))
    with monkeypatch.context() as patch:
        patch.setattr(blobs, "commit_checkpoint", raise_store_error)
        await assert_fails(await crawls.start(spec), StoreError, "the table is damaged")
    await assert_resumes(crawls, spec)


async def test_checkpoint_of_newer_format_fails_crawl_and_is_preserved(crawls, serve, monkeypatch):
    site = serve({"*": make_tree_route(9)})
    with monkeypatch.context() as patch:
        patch.setattr("trailhound.engine.state.CHECKPOINT_FORMAT", 1000)
        await crawls.run(make_tree_spec(site))
    await assert_fails(await crawls.start(make_tree_spec(site)), StoreError, "newer Trailhound")
    monkeypatch.setattr("trailhound.engine.state.CHECKPOINT_FORMAT", 1000)
    await assert_resumes(crawls, make_tree_spec(site))
    assert site.hits == count_tree_paths(9)


async def test_start_without_seeds_saves_idle_state_to_store(crawls):
    crawl = await crawls.start({"seeds": [], "keep_open": True})
    await wait_for_state(crawl, "idle")
    await wait_until(lambda: crawl.stored.load_progress()["state"] == "idle")
