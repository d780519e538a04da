"""The `check`, `changes` and `schedule` commands."""

import csv
import json
import subprocess
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest

from tests.support.command import BackgroundCommand, read_records, run_trailhound
from tests.support.crawls import wait_until
from tests.support.monitored_shop import MonitoredShop, make_spec
from trailhound.cli.commands.monitor import parse_duration, parse_since
from trailhound.client import schedules
from trailhound.client.store_reader import StoredCrawl
from trailhound.errors import ConfigurationError, InputError, UnknownCrawlError
from trailhound.runtime.temporal_install import ensure_temporal_binary


def test_killed_check_resumes_and_reports_each_change_once(serve, tmp_path):
    shop, is_blocked, may_respond = MonitoredShop(), threading.Event(), threading.Event()

    def respond(request):
        if request.path == "/?page=3" and not may_respond.is_set():
            is_blocked.set()
            may_respond.wait(120)
        return shop.respond(request)

    site = serve({"*": respond})
    may_respond.set()
    (tmp_path / "spec.json").write_text(json.dumps(make_spec(site.make_url())))
    run_trailhound("crawl", "--spec", tmp_path / "spec.json", "--id", "shop")
    old_records = [record.data for record in StoredCrawl("shop").iter_records()]
    shop.products["/item/1"] = {**shop.products["/item/1"], "price": "=1+1"}
    del shop.products["/item/2"]

    may_respond.clear()
    with BackgroundCommand("check", "shop") as killed:
        killed.wait_until(is_blocked.is_set)
        assert "is already running" in run_trailhound("check", "shop", expected_status=1).stderr
    assert [record.data for record in StoredCrawl("shop").iter_records()] == old_records
    may_respond.set()

    result = json.loads(run_trailhound("check", "shop", "--json", "-o", tmp_path / "out.jsonl").stdout)
    assert sorted((change["change"], change["key"]["name"]) for change in result["changes"]) == [
        ("changed", "Lamp model 1"),
        ("removed", "Lamp model 2"),
    ]
    assert read_records(tmp_path / "out.jsonl") == result["changes"]
    run_trailhound("changes", "shop", "--since", result["changes"][0]["sequence"], "-o", tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [int(row["sequence"]) for row in rows] == [result["last_sequence"]]

    shop.fault = "maintenance"
    faulty = run_trailhound("check", "shop", expected_status=3)
    assert (faulty.stdout, "Not compared (maintenance): 3 pages" in faulty.stderr) == ("", True)
    status = run_trailhound("status", "shop").stdout
    assert ("Last check, at " in status, "Not compared (maintenance)" in status) == (True, True)
    assert json.loads(run_trailhound("status", "shop", "--json").stdout)["check"]["status"] == "incomplete"


async def test_stock_schedule_of_a_spec_crawls_once_and_then_checks(crawls, serve):
    shop, crawl_id = MonitoredShop(3), crawls.make_crawl_id()
    spec = make_spec(serve({"*": shop.respond}).make_url())
    options = f"--type Crawl --task-queue {crawls.queue} --workflow-id {crawl_id} --interval 1s".split()
    command = [ensure_temporal_binary(), "schedule", "create", "--address", crawls.address, "-s", crawl_id]
    await crawls.start_worker()
    subprocess.run([*command, *options, "--input", json.dumps(spec)], check=True, capture_output=True)
    stored = StoredCrawl(crawl_id, crawls.store)

    def load_last_check():
        try:
            return stored.load_last_check()
        except UnknownCrawlError:
            return None

    try:
        assert (await wait_until(load_last_check)).status == "complete"
        shop.add_product()
        (change,) = await wait_until(lambda: list(stored.iter_changes()))
    finally:
        await schedules.remove_schedule(crawls.client, crawl_id)
    assert (change.change, change.key) == ("added", {"name": "Lamp model 4"})


async def test_schedule_is_created_updated_and_removed(crawls, serve, monkeypatch):
    shop = MonitoredShop(3)
    crawl = await crawls.start(make_spec(serve({"*": shop.respond}).make_url()))
    await crawl.result()
    shop.add_product()
    with pytest.raises(InputError, match="rejected the schedule"):
        await schedules.save_schedule(crawls.client, crawl.stored, "61 * * * *", crawls.queue)
    assert await schedules.save_schedule(crawls.client, crawl.stored, timedelta(days=1), crawls.queue)
    await schedules.save_schedule(crawls.client, crawl.stored, "0 7 * * *", crawls.queue)
    await crawls.client.get_schedule_handle(crawl.id).trigger()
    assert (await wait_until(crawl.stored.load_last_check)).added == 1
    await schedules.remove_schedule(crawls.client, crawl.id)
    with pytest.raises(InputError, match="has no schedule"):
        await schedules.remove_schedule(crawls.client, crawl.id)

    await schedules.save_schedule(crawls.client, crawl.stored, timedelta(days=1), crawls.queue)
    other_store = SimpleNamespace(identity="another store")
    await schedules.remove_check_schedule(crawls.client, StoredCrawl(crawl.id, other_store))
    assert await crawls.client.get_schedule_handle(crawl.id).describe()
    monkeypatch.setenv("TEMPORAL_ADDRESS", crawls.address)
    await crawl.delete()
    with pytest.raises(InputError, match="has no schedule"):
        await schedules.remove_schedule(crawls.client, crawl.id)


async def test_schedule_needs_a_persistent_server():
    with pytest.raises(ConfigurationError, match=r"trailhound serve.*TEMPORAL_ADDRESS"):
        await schedules.connect_persistent_server()


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1d", timedelta(days=1)), ("1h30M", timedelta(minutes=90)), ("5", None), ("1.5h", None), ("-1d", None)],
)
def test_parse_duration(text, expected):
    assert parse_duration(text) == expected


def test_parse_since_takes_a_sequence_number_or_a_time():
    assert parse_since("12") == 12
    assert parse_since("2027-01-31T08:00:00Z").timestamp() == 1801382400
    with pytest.raises(InputError, match=r"--since.*'yesterday'"):
        parse_since("yesterday")
