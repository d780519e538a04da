"""Checks of finished crawls, on a real Temporal server."""

import pytest

import trailhound
from tests.support.histories import fetch_histories, replay_histories
from tests.support.model_server import HttpErrorReply, ModelServer, find_records
from tests.support.monitored_shop import MonitoredShop, make_spec
from tests.support.site import make_page
from trailhound.errors import CrawlFailedError, InputError


async def check_crawl(crawls, crawl, **options):
    return await trailhound.check(
        crawl.id, client=crawls.client, queue=crawls.queue, store=crawls.store, **options
    )


def summarize_changes(changes):
    return sorted((change.change, (change.new or change.old)["name"]) for change in changes)


async def test_check_reports_each_edit_once_with_conditional_requests(crawls, serve):
    shop = MonitoredShop(has_details=True)
    site = serve({"*": shop.respond})
    crawl = await crawls.start(make_spec(site.make_url()))
    await crawl.result()
    site.log.clear()
    first = await check_crawl(crawls, crawl)
    assert (first.changes, first.outcome.status, first.outcome.checked_pages) == ([], "complete", 13)
    assert all(
        "if-none-match" in request.headers for request in site.log if request.path in shop.list_paths()
    )

    shop.products["/item/6"]["price"] = "$1.00"
    del shop.products["/item/7"]
    shop.unlisted["/item/9"] = shop.products.pop("/item/9")
    shop.add_product()
    second = await check_crawl(crawls, crawl)
    assert summarize_changes(second.changes) == [
        ("added", "Lamp model 11"),
        ("changed", "Lamp model 6"),
        ("removed", "Lamp model 7"),
        ("removed", "Lamp model 9"),
    ]
    assert {record.data["name"]: record.data for record in crawl.records()} == shop.get_records()
    assert list(crawl.changes(since=second.outcome.after_sequence)) == second.changes
    assert crawl.stored.load_progress()["objectives"]["products"]["items"] == 9
    evidence = crawl.stored.load_evidence()["products"]
    assert {record["data"]["name"]: record["data"] for record in evidence} == shop.get_records()
    assert (await check_crawl(crawls, crawl)).changes == []
    await replay_histories(await fetch_histories(crawls.client, f"{crawl.id}@check"))


async def test_failed_check_changes_nothing_and_the_next_reports_the_edit(crawls, serve, monkeypatch):
    site = serve({"/": make_page("Plans", body="<p>Basic costs $5</p>")})
    objective = {"goal": "plans", "fields": {"name": "name", "price": "price"}}
    extract = find_records(r"(?P<name>Basic) costs (?P<price>\S+)")
    with ModelServer(extract=extract).patch_environment(monkeypatch) as model:
        crawl = await crawls.start(
            {"seeds": [site.make_url()], "objectives": [objective], "model": model.model}
        )
        await crawl.result()
        site.routes["/"] = site.routes["/"].replace("$5", "$6")
        model.extract = lambda call: HttpErrorReply(401)
        with pytest.raises(CrawlFailedError):
            await check_crawl(crawls, crawl)
        assert crawl.stored.load_last_check().status == "failed"
        assert [record.data["price"] for record in crawl.records()] == ["$5"]
        model.extract = extract
        assert summarize_changes((await check_crawl(crawls, crawl)).changes) == [("changed", "Basic")]


async def test_open_crawl_cannot_be_checked(crawls):
    crawl = await crawls.start({"seeds": [], "keep_open": True})
    await crawl.opened()
    with pytest.raises(InputError, match="only a finished crawl can be checked"):
        await check_crawl(crawls, crawl)
    await crawl.stop()
