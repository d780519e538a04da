import asyncio

from tests.support.crawls import wait_until
from tests.support.site import make_titled_page
from trailhound.pipeline.batch import BatchRunner


async def test_at_most_200_downloads_wait_for_their_commit(crawls, serve, monkeypatch):
    site = serve({"*": make_titled_page})
    may_commit, committed_counts, run_batch = asyncio.Event(), [], BatchRunner.run_batch

    async def block_batches_after_warm_up(runner, downloads):
        if sum(committed_counts) >= 100:
            await may_commit.wait()
        committed_counts.append(sum(download.response is not None for download in downloads))
        await run_batch(runner, downloads)

    monkeypatch.setattr(BatchRunner, "run_batch", block_batches_after_warm_up)
    seeds = [site.make_url(f"/{number}") for number in range(800)]
    crawl = await crawls.start({"seeds": seeds, "follow": "none", "fetch": {"per_host": 32}})
    await wait_until(lambda: sum(committed_counts) >= 100 and len(site.pages) > sum(committed_counts))
    await asyncio.sleep(1)
    uncommitted_count = len(site.pages) - sum(committed_counts)
    may_commit.set()
    await crawl.result()
    assert uncommitted_count <= 200
    assert len(site.pages) == len(list(crawl.records())) == 800
