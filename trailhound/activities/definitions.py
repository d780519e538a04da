"""The activities of the `Crawl` workflow: one for each type of job in `engine.jobs`."""

from collections.abc import Callable
from typing import Any

from trailhound.activities.attempt import TemporalAttempt
from trailhound.activities.decorator import define_activity
from trailhound.engine import jobs, results
from trailhound.engine.plan import CrawlRef
from trailhound.frontier.entry import Entry
from trailhound.pipeline import checkpoints, seeds, startup
from trailhound.pipeline.context import CrawlContextCache
from trailhound.pipeline.extract import extract_page
from trailhound.pipeline.judge import judge_evidence
from trailhound.pipeline.lease_runner import LeaseRunner, save_halt
from trailhound.pipeline.monitoring.check_completion import finish_check
from trailhound.pipeline.monitoring.revisit_rounds import close_rounds
from trailhound.pipeline.plan_builder import Tuning
from trailhound.pipeline.rate import rate_link_batch
from trailhound.progress import UndeliveredEvents


class CrawlActivities:
    """The activities of one worker. Each is idempotent, because Temporal may run it more than once."""

    def __init__(self, contexts: CrawlContextCache, tuning: Tuning) -> None:
        self._contexts = contexts
        self._tuning = tuning

    def list_activities(self) -> list[Callable[..., Any]]:
        """Return the activities to register with the worker."""
        return [
            self.open_crawl,
            self.admit_seeds,
            self.fetch_pages,
            self.halt_leases,
            self.extract_records,
            self.rate_links,
            self.judge_objective,
            self.load_result_chunk,
            self.save_segment,
            self.load_segment,
            self.write_url_log,
            self.save_checkpoint_chunk,
            self.load_checkpoint_chunk,
            self.commit_checkpoint,
            self.close_round,
            self.finish_check,
            self.deliver_events,
        ]

    @define_activity(jobs.OpenCrawlJob)
    async def open_crawl(self, crawl: None, job: jobs.OpenCrawlJob) -> results.OpenCrawlResult:
        """Validate the spec, and create or resume the crawl in the store."""
        return await startup.open_crawl(self._contexts, self._tuning, job, TemporalAttempt())

    @define_activity(jobs.AdmitSeedsJob)
    async def admit_seeds(self, crawl: CrawlRef, job: jobs.AdmitSeedsJob) -> results.ResultChunk:
        """Validate and store the seeds of an `add_seeds` signal or update."""
        async with self._contexts.use_context(crawl) as context:
            return await seeds.admit_seeds(context, job)

    @define_activity(jobs.FetchJob)
    async def fetch_pages(self, crawl: CrawlRef, job: jobs.FetchJob) -> results.ChunkedResult:
        """Download, parse, process and commit the entries of one lease."""
        async with self._contexts.use_context(crawl) as context:
            return await LeaseRunner(context, job, TemporalAttempt()).run_lease()

    @define_activity(jobs.HaltJob)
    async def halt_leases(self, crawl: CrawlRef, job: jobs.HaltJob) -> None:
        """Tell the running leases to start no more requests."""
        if context := self._contexts.find_context(crawl):
            context.last_halted_lease_number = max(context.last_halted_lease_number, job.last_lease_number)
        storage = await self._contexts.open_storage(crawl)
        await storage.write(lambda session: save_halt(session, job))

    @define_activity(jobs.ExtractJob)
    async def extract_records(self, crawl: CrawlRef, job: jobs.ExtractJob) -> results.ExtractResult:
        """Run a model or a handler on one stored page."""
        async with self._contexts.use_context(crawl) as context:
            return await extract_page(context, job, TemporalAttempt())

    @define_activity(jobs.RateLinksJob)
    async def rate_links(self, crawl: CrawlRef, job: jobs.RateLinksJob) -> results.RateLinksResult:
        """Rate a batch of links against the active objectives."""
        async with self._contexts.use_context(crawl) as context:
            return await rate_link_batch(context, job, TemporalAttempt())

    @define_activity(jobs.JudgeJob)
    async def judge_objective(self, crawl: CrawlRef, job: jobs.JudgeJob) -> results.JudgeResult:
        """Ask the model whether an objective's evidence satisfies its `done_when`."""
        async with self._contexts.use_context(crawl) as context:
            return await judge_evidence(context, job, TemporalAttempt())

    @define_activity(jobs.LoadResultChunkJob)
    async def load_result_chunk(self, crawl: CrawlRef, job: jobs.LoadResultChunkJob) -> results.ResultChunk:
        """Load a chunk that an earlier activity returned by name."""
        async with self._contexts.use_context(crawl) as context:
            return await context.storage.read(
                lambda session: checkpoints.load_result_chunk(session, job, context.deduplicator)
            )

    @define_activity(jobs.SaveSegmentJob)
    async def save_segment(self, crawl: CrawlRef, job: jobs.SaveSegmentJob) -> None:
        """Store entries from the tail of the queue."""
        storage = await self._contexts.open_storage(crawl)
        await storage.write(lambda session: checkpoints.save_segment(session, job))

    @define_activity(jobs.LoadSegmentJob)
    async def load_segment(self, crawl: CrawlRef, job: jobs.LoadSegmentJob) -> list[Entry]:
        """Load the entries of a stored queue segment."""
        storage = await self._contexts.open_storage(crawl)
        return await storage.read(lambda session: checkpoints.load_segment(session, job))

    @define_activity(jobs.WriteUrlLogJob)
    async def write_url_log(self, crawl: CrawlRef, job: jobs.WriteUrlLogJob) -> None:
        """Store why URLs were queued or rejected, and the current progress."""
        storage = await self._contexts.open_storage(crawl)
        await storage.write(lambda session: checkpoints.write_url_log(session, job))

    @define_activity(jobs.SaveCheckpointChunkJob)
    async def save_checkpoint_chunk(self, crawl: CrawlRef, job: jobs.SaveCheckpointChunkJob) -> None:
        """Store one chunk of the next checkpoint."""
        storage = await self._contexts.open_storage(crawl)
        await storage.write(lambda session: checkpoints.save_checkpoint_chunk(session, job))

    @define_activity(jobs.LoadCheckpointChunkJob)
    async def load_checkpoint_chunk(self, crawl: CrawlRef, job: jobs.LoadCheckpointChunkJob) -> bytes:
        """Load one chunk of the current checkpoint."""
        storage = await self._contexts.open_storage(crawl)
        return await storage.read(lambda session: checkpoints.load_checkpoint_chunk(session, job))

    @define_activity(jobs.CloseRoundJob)
    async def close_round(self, crawl: CrawlRef, job: jobs.CloseRoundJob) -> results.ChunkedResult:
        """Write the real changes that a round of revisits has found."""
        async with self._contexts.use_context(crawl) as context:
            return await context.storage.write(lambda session: close_rounds(session, context.config, job))

    @define_activity(jobs.FinishCheckJob)
    async def finish_check(self, crawl: CrawlRef, job: jobs.FinishCheckJob) -> results.FinishCheckResult:
        """Apply what a check has read to its crawl."""
        return await finish_check(self._contexts, crawl, job)

    @define_activity(jobs.DeliverEventsJob)
    async def deliver_events(self, crawl: CrawlRef, job: jobs.DeliverEventsJob) -> UndeliveredEvents | None:
        """Post the pending events to the crawl's webhook."""
        from trailhound.pipeline.webhooks import delivery  # Few crawls need it.

        return await delivery.deliver_events(self._contexts, crawl, job, TemporalAttempt())

    @define_activity(jobs.CommitCheckpointJob)
    async def commit_checkpoint(self, crawl: CrawlRef, job: jobs.CommitCheckpointJob) -> None:
        """Make the saved chunks the current checkpoint. After the last, close the crawl's context."""
        storage = await self._contexts.open_storage(crawl)
        await storage.write(lambda session: checkpoints.commit_checkpoint(session, job))
        if checkpoints.is_final_checkpoint(job):
            await self._contexts.close_context(crawl)
