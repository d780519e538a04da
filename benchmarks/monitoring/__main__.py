"""Check a shop many times on a real Temporal server, with random edits and faults between the checks."""

import argparse
import asyncio
import os
import tempfile
from collections import Counter

import trailhound
from tests.support.crawls import CrawlHarness
from tests.support.monitor_trial import run_trial
from tests.support.monitored_shop import MonitoredShop, make_spec
from tests.support.site import MockSite
from tests.support.temporal import run_temporal_server


async def run_checks(address: str, round_count: int, product_count: int, seed: int) -> Counter[str]:
    """Return the counts of edits, faults and changes. Raise AssertionError at the first wrong report."""
    shop = MonitoredShop(product_count, has_details=True)
    with MockSite({"*": shop.respond}) as site:
        async with CrawlHarness(address) as crawls:
            crawl = await crawls.start(make_spec(site.make_url()))
            await crawl.result()

            async def check_shop() -> None:
                await trailhound.check(crawl.id, client=crawls.client, queue=crawls.queue, store=crawls.store)

            return await run_trial(shop, crawl.stored, check_shop, round_count=round_count, seed=seed)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.monitoring", description=__doc__)
    parser.add_argument("--rounds", type=int, default=200, help="number of checks")
    parser.add_argument("--products", type=int, default=24, help="initial number of products")
    parser.add_argument("--seed", type=int, default=2, help="random seed")
    options = parser.parse_args()

    for name in [name for name in os.environ if name.startswith(("TRAILHOUND_", "TEMPORAL_"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as home, run_temporal_server() as address:
        os.environ["TRAILHOUND_HOME"] = home
        counts = asyncio.run(run_checks(address, options.rounds, options.products, options.seed))
    for name, count in sorted(counts.items()):
        print(f"{name:10}{count:6}")


if __name__ == "__main__":
    main()
