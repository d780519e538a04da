"""Replacing model extraction with selectors learned from the model's records."""

import pytest

from tests.support import lamp_shop
from tests.support.model_server import ModelServer
from trailhound.pipeline import extract
from trailhound.pipeline.storage import CrawlStorage
from trailhound.store.model_cache import make_cache_key


@pytest.fixture
def model_server(monkeypatch):
    with ModelServer(extract=lamp_shop.extract_products) as model_server:
        yield model_server.patch_environment(monkeypatch)


async def crawl_shop(crawls, site, model_server, *, seed="/"):
    """Crawl the lamp shop, and return the extracted prices by name and the learned selectors."""
    objectives = [{"name": "lamps", "goal": "list the lamps", "fields": lamp_shop.FIELDS, "key": "name"}]
    crawl = await crawls.start(
        {"seeds": [site.make_url(seed)], "objectives": objectives, "model": model_server.model}
    )
    result = await crawl.result()
    prices = {record.data["name"]: record.data["price"] for record in crawl.records()}
    assert result["objectives"]["lamps"]["items"] == len(prices)
    return prices, crawl.stored.load_selectors()


def get_expected_prices(numbers):
    return {lamp_shop.get_product_name(n): lamp_shop.get_product_price(n) for n in numbers}


async def test_replay_is_not_attempted_on_small_site(crawls, serve, model_server):
    prices, selectors = await crawl_shop(crawls, serve(lamp_shop.make_product_pages(6)), model_server)
    assert (prices, selectors) == (get_expected_prices(range(1, 7)), {})
    assert [call.task for call in model_server.calls if call.task != "rate"] == ["extract"] * 7
    assert not model_server.get_calls("scope")


async def test_replay_extracts_regular_pages_and_leaves_others_to_model(crawls, serve, model_server):
    routes = lamp_shop.make_product_pages(20)
    routes["/lamps/17"] = lamp_shop.make_product_page(
        17, f"<div>{lamp_shop.get_product_name(99)} {lamp_shop.get_product_price(99)}</div>"
    )
    routes["/lamps/18"] = lamp_shop.make_list_page([18, 98])
    prices, selectors = await crawl_shop(crawls, serve(routes), model_server)
    assert prices == get_expected_prices([*range(1, 21), 98, 99])
    assert len(model_server.get_calls("extract")) < 14
    assert len(model_server.get_calls("scope")) == len(selectors["lamps"]) == 1


async def test_replay_follows_pagination_without_extraction_or_rating_calls(crawls, serve, model_server):
    prices, _ = await crawl_shop(
        crawls, serve(lamp_shop.make_list_pages(14, rows=4)), model_server, seed="/list/1"
    )
    assert prices == get_expected_prices(range(1, 57))
    assert len(model_server.get_calls("extract")) < 10
    assert len(model_server.get_calls("rate")) < 12


async def test_replay_is_disabled_for_filtering_goal(crawls, serve, model_server):
    model_server.scope = lambda call: False
    model_server.extract = lambda call: [
        record
        for record in lamp_shop.extract_products(call)
        if record["name"] in get_expected_prices(range(13))
    ]
    prices, selectors = await crawl_shop(crawls, serve(lamp_shop.make_product_pages(16)), model_server)
    assert (prices, selectors) == (get_expected_prices(range(1, 13)), {})
    assert len(model_server.get_calls("scope")) == 1


async def test_replay_check_failure_reextracts_replayed_pages(crawls, serve, model_server, monkeypatch):
    write, failed = CrawlStorage.write, set()

    async def write_and_fail_once(storage, operation):
        result = await write(storage, operation)
        if getattr(operation, "func", None) is extract._write_output and not failed:
            _, job, output = operation.args
            if output.corrections:
                failed.add(job.extraction.url)
                raise RuntimeError("the worker failed before returning its result")
        return result

    monkeypatch.setattr(CrawlStorage, "write", write_and_fail_once)
    model_server.extract = lambda call: [
        record
        for record in lamp_shop.extract_products(call)
        if record["name"] in get_expected_prices(range(16))
    ]
    prices, selectors = await crawl_shop(crawls, serve(lamp_shop.make_product_pages(40)), model_server)
    assert failed
    assert (prices, selectors) == (get_expected_prices(range(1, 16)), {})


def test_sample_cache_key_is_stable():
    key = make_cache_key("sample", "lamps", "https://shop.example/1")
    assert key == "sample c66b84cecd7ec5cf5afd07a0bddc7300"
