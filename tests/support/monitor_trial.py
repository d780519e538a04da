"""Rounds of random edits and faults on a `MonitoredShop`, and a driver that needs no Temporal server."""

import json
import random
from collections import Counter, defaultdict, deque
from types import SimpleNamespace

from tests.support.monitored_shop import FAULTS
from trailhound.client.store_reader import StoredCrawl
from trailhound.engine import jobs, result_handlers
from trailhound.engine.engine import ControlState, CrawlEngine
from trailhound.engine.progress import build_progress
from trailhound.engine.state import CrawlState
from trailhound.pipeline import checkpoints
from trailhound.pipeline.context import CrawlContextCache
from trailhound.pipeline.extract import extract_page
from trailhound.pipeline.lease_runner import LeaseRunner
from trailhound.pipeline.monitoring.check_completion import finish_check
from trailhound.pipeline.monitoring.revisit_rounds import close_rounds
from trailhound.pipeline.plan_builder import Tuning
from trailhound.pipeline.rate import rate_link_batch
from trailhound.pipeline.startup import open_crawl
from trailhound.registry import Registry
from trailhound.store import crawls, url_log
from trailhound.store.database import Store

REVISIT_SECONDS = 100_000
_CRAWL_ID = "shop"


async def _discard_early_result(*_):
    pass


class OfflineMonitor:
    """Runs one crawl and its checks with the real engine, pipeline, store and HTTP, on a simulated clock."""

    def __init__(self, location=None, registry=None):
        self.store = Store(location)
        self.stored = StoredCrawl(_CRAWL_ID, self.store)
        self._contexts = CrawlContextCache(self.store, registry or Registry(), trusts_seeds=True)
        self._attempt = SimpleNamespace(
            number=1,
            activity_id="1",
            activity_type="",
            workflow_id=_CRAWL_ID,
            run_id="run",
            is_worker_shutting_down=lambda: False,
            send_early_result=_discard_early_result,
        )
        self._now = 0
        self.progress = None

    async def run_crawl(self, workflow_input):
        """Run until the crawl ends or waits for its first revisit."""
        job = jobs.OpenCrawlJob(json.dumps([workflow_input]), "run", None)
        opened = await open_crawl(self._contexts, Tuning(), job, self._attempt)
        self._crawl, self._now = opened.crawl, 0
        self._engine = CrawlEngine(CrawlState(opened.plan), ControlState(started_at=0))
        result_handlers.apply_chunks(self._engine.state, opened.seeds, 0)
        await self._run_jobs(until=REVISIT_SECONDS / 2)

    async def run_revisits(self):
        await self._run_jobs(until=self._now + REVISIT_SECONDS)

    async def run_check(self, **options):
        """Check the crawl, and return the outcome as a dict."""
        workflow_input = {"check": _CRAWL_ID, **options}
        while True:
            await self.run_crawl(workflow_input)
            await self._contexts.close_context(self._crawl)
            result = await finish_check(self._contexts, self._crawl, jobs.FinishCheckJob())
            if result.outcome:
                return result.outcome
            (workflow_input,) = json.loads(result.next_inputs)

    async def _run_jobs(self, until):
        engine, running_jobs = self._engine, deque()
        async with self._contexts.use_context(self._crawl) as context:
            while self._now < until:
                running_jobs += engine.schedule_jobs(self._now)
                if running_jobs:
                    job = running_jobs.popleft()
                    engine.apply_result(job, await self._execute_job(context, job), self._now)
                elif engine.get_end_reason():
                    break
                else:
                    self._now = min(engine.get_wake_time(self._now), until)
                if entries := engine.state.url_log.pop_batch():
                    await context.storage.write(lambda session: url_log.write_entries(session, entries, 1))
            ended_by = engine.get_end_reason()
            self.progress = build_progress(engine, ended_by, has_ended=bool(ended_by))
            await context.storage.write(lambda session: crawls.save_progress(session, self.progress))

    async def _execute_job(self, context, job):
        match job:
            case jobs.FetchJob():
                for quota in job.hosts.values():
                    quota.initial_delay_seconds = quota.min_delay_seconds = 0
                return await LeaseRunner(context, job, self._attempt).run_lease()
            case jobs.CloseRoundJob():
                return await context.storage.write(lambda session: close_rounds(session, context.config, job))
            case jobs.ExtractJob():
                return await extract_page(context, job, self._attempt)
            case jobs.RateLinksJob():
                return await rate_link_batch(context, job, self._attempt)
            case jobs.LoadResultChunkJob():
                return await context.storage.read(
                    lambda session: checkpoints.load_result_chunk(session, job, context.deduplicator)
                )

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self._contexts.aclose()
        self.store.close()


async def run_trial(shop, stored_crawl, read_site, *, round_count, seed, faults=FAULTS):
    """Edit `shop`, break it in some rounds, and call `read_site` in each. Return counts of what happened.

    Every reported change must lead from the last reported state to a true one. After a round without a
    fault, the two states must be equal.
    """
    generator, counts = random.Random(seed), Counter()
    reported, known_paths, last_sequence = shop.get_records(), shop.list_paths(), 0
    true_versions = defaultdict(list)
    for number in range(round_count):
        for _ in range(edit_count := generator.choice([0, 1, 1, 2, 3])):
            shop.edit_randomly(generator)
        shop.fault = generator.choice(faults) if generator.random() < 0.4 else None
        paths = [path for path in known_paths if path in shop.list_paths()]
        shop.faulty_paths = generator.choice([None, generator.sample(paths, 1), generator.sample(paths, 2)])
        await read_site()
        truth, context = shop.get_records(), f"round {number}, {shop.fault} on {shop.faulty_paths}"
        for name, data in truth.items():
            true_versions[name].append(data)
        for change in stored_crawl.iter_changes(last_sequence):
            name, last_sequence = (change.new or change.old)["name"], change.sequence
            assert change.old == reported.pop(name, None), (context, change)
            assert change.new in true_versions[name] if change.new else name not in truth, (context, change)
            reported |= {name: change.new} if change.new else {}
            counts[change.change] += 1
        records = [record.data for record in stored_crawl.iter_records()]
        assert sorted(records, key=str) == sorted(reported.values(), key=str), context
        problems = stored_crawl.load_problems()
        if shop.fault is None:
            differences = [name for name in reported | truth if reported.get(name) != truth.get(name)]
            assert not (differences or problems), (context, differences, problems)
            known_paths = shop.list_paths()
        elif shop.faulty_paths is None:
            assert problems, context
        counts.update(edits=edit_count, **{"faults": 1} if shop.fault else {})
    return counts
