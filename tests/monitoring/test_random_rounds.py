"""Rounds of random edits and faults, in which checks and revisits must report exactly the edits."""

import pytest

from tests.support.monitor_trial import REVISIT_SECONDS, OfflineMonitor, run_trial
from tests.support.monitored_shop import MonitoredShop, make_spec


@pytest.mark.parametrize(("key", "has_details", "round_count"), [([], False, 100), (["name"], True, 15)])
async def test_checks_report_exactly_the_edits(serve, key, has_details, round_count):
    shop = MonitoredShop(7, has_details=has_details)
    async with OfflineMonitor() as monitor:
        await monitor.run_crawl(make_spec(serve({"*": shop.respond}).make_url(), key=key))
        counts = await run_trial(shop, monitor.stored, monitor.run_check, round_count=round_count, seed=1)
    assert min(counts[name] for name in ("added", "changed", "removed", "faults")) >= round_count // 10


@pytest.mark.parametrize(("key", "has_details", "round_count"), [([], False, 30), (["name"], True, 15)])
async def test_revisits_report_exactly_the_edits(serve, key, has_details, round_count):
    shop = MonitoredShop(7, has_details=has_details)
    spec = make_spec(serve({"*": shop.respond}).make_url(), key=key)
    spec["frontier"] = {
        "retry": {"count": 0, "initial": 5000, "maximum": 20_000},
        "revisit": {"default": REVISIT_SECONDS},
    }
    async with OfflineMonitor() as monitor:
        await monitor.run_crawl(spec)
        counts = await run_trial(shop, monitor.stored, monitor.run_revisits, round_count=round_count, seed=1)
    assert min(counts[name] for name in ("added", "changed", "removed", "faults")) >= round_count // 10
    assert monitor.progress["objectives"]["products"]["items"] == len(list(monitor.stored.iter_records()))
