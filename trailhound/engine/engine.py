"""Decides which jobs run next and when the crawl ends."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from trailhound.engine import deferred_pages, result_handlers
from trailhound.engine.fetch_scheduler import FetchScheduler
from trailhound.engine.jobs import (
    AdmitSeedsJob,
    CloseRoundJob,
    FetchJob,
    HaltJob,
    Job,
    JudgeJob,
    LoadResultChunkJob,
    LoadSegmentJob,
    SaveSegmentJob,
)
from trailhound.engine.mailbox import CrawlMessage
from trailhound.engine.model_scheduler import ModelJob, ModelScheduler
from trailhound.engine.results import (
    MAX_QUOTED_INPUT_CHARS,
    ChunkedResult,
    ExtractResult,
    Rejection,
    ResultChunk,
)
from trailhound.engine.revisit_rounds import create_close_round_job, open_round
from trailhound.engine.state import CrawlState
from trailhound.frontier.layer import get_earliest_time
from trailhound.frontier.seen import SEEN
from trailhound.progress import EndReason, UndeliveredEvents

_MAX_UNWRITTEN_ENTRIES = 50_000
"""Above this many queue and URL log entries awaiting a store write, no job that adds more is started."""


class ControlState(Struct):
    """The start time and the user's pause and stop requests.

    It survives continue-as-new, and is reset when the crawl's id is started again.
    """

    started_at: float
    paused: bool = False
    paused_until: float | None = None
    stopped: bool = False


class AddSeedsResult(Struct):
    """The result of the `add_seeds` update. The field names are its JSON keys."""

    accepted: list[str] = []
    rejected: list[Rejection] = []


class CrawlEngine:
    """Applies messages and activity results to a `CrawlState`, and schedules jobs from it.

    The caller runs each job from `schedule_jobs` and passes its outcome to `apply_result` or `apply_failure`.
    A `HaltJob` is the exception: nothing waits for it.
    """

    def __init__(self, state: CrawlState, control: ControlState) -> None:
        self.state = state
        self.control = control
        self.is_draining = False
        """Set before a checkpoint, so that jobs in flight finish and no fetch or model job starts."""
        self.error: str | None = None
        """The message of the first job that failed."""
        self.restart_inputs: str | None = None
        """The JSON inputs of a pending restart."""
        self.undelivered_events: UndeliveredEvents | None = None
        """The result of the latest `DeliverEventsJob`, for the progress."""
        self._update_results: dict[int, AddSeedsResult] = {}
        """The accepted and rejected seeds so far, by update number."""
        self._fetch_scheduler = FetchScheduler(state)
        self._model_scheduler = ModelScheduler(state)
        self._queued_seed_jobs: list[AdmitSeedsJob] = []
        self._store_jobs: dict[type[Job], Job] = {}
        """Store jobs in flight. The limit of one per type bounds the payloads of a workflow task."""
        self._must_halt = False
        self._is_past_deadline = False
        self.last_schedule_time = control.started_at

    def apply_message(self, message: CrawlMessage, now: float) -> None:
        paused_until = None if message.seconds is None else now + message.seconds
        if message.rejection is not None:
            self.state.stats.record_rejection(message.rejection)
        elif message.kind == "seeds":
            self._queued_seed_jobs.append(AdmitSeedsJob(message.update_number, message.body))
        elif message.kind == "stop":
            self.control.stopped = True
        elif message.kind == "restart":
            self.restart_inputs = message.body
        elif message.tag is None:
            self.control.paused = message.kind == "pause"
            self.control.paused_until = paused_until
        elif message.kind == "pause":
            self.state.frontier.pauses.paused_tags[message.tag] = paused_until
            self._must_halt = True
        else:
            self.state.frontier.pauses.paused_tags.pop(message.tag, None)

    def schedule_jobs(self, now: float) -> list[Job]:
        """Return the jobs to start now, in order, and record them as in flight."""
        control, plan = self.control, self.state.plan
        self.last_schedule_time = now
        if self.state.stats.model_outage and not (self.error or control.stopped):
            self.error = self._model_scheduler.get_startup_error(is_out_of_work=self.is_idle)
        if control.paused_until is not None and control.paused_until <= now:
            control.paused, control.paused_until = False, None
        self._is_past_deadline = plan.max_seconds is not None and now >= control.started_at + plan.max_seconds
        is_crawling = not (self._is_ending or self.is_draining or self.restart_inputs or control.paused)
        if is_crawling:
            result_handlers.release_held_links(self.state)
        jobs: list[Job] = []
        if not (self.error or self.is_draining or self.restart_inputs):
            jobs += self._model_scheduler.schedule_jobs(
                now, may_rate=is_crawling, may_judge=not control.stopped
            )
        if is_crawling and not self._has_write_backlog and CloseRoundJob not in self._store_jobs:
            self.state.update_page_reservations()
            jobs += self._fetch_scheduler.schedule_jobs(now)
        if (self._must_halt or not is_crawling) and (halt_job := self._fetch_scheduler.create_halt_job()):
            jobs.append(halt_job)
        self._must_halt = False
        if is_crawling and (chunk_name := self._pop_deferred_link_chunk()):
            self.state.stored_chunk_names.append(chunk_name)
        jobs += self._schedule_store_jobs(is_crawling)
        may_close_round = not (self.is_busy or self.error or self.is_draining or self.restart_inputs)
        if may_close_round and (round_job := create_close_round_job(self.state)):
            self._store_jobs[CloseRoundJob] = round_job
            jobs.append(round_job)
        return jobs

    def apply_result(self, job: Job, result: Any, now: float) -> None:
        """Apply `result`, an instance of `job.result_type`, to the state."""
        self._store_jobs.pop(type(job), None)
        if isinstance(job, FetchJob):
            self._fetch_scheduler.apply_result(job, result, now)
            open_round(self.state, job, now)
            if any(page.fetch_status.pause_host for chunk in result.chunks for page in chunk.pages):
                self._must_halt = True
        elif isinstance(job, ModelJob):
            accepts_verdict = not (self.control.stopped or self.error)
            self._model_scheduler.apply_result(job, result, now, accepts_verdict=accepts_verdict)
            if isinstance(result, ExtractResult) and result.stop_requested:
                self.control.stopped = True
        elif isinstance(job, AdmitSeedsJob):
            self._apply_seeds(job.update_number, result, now)
        elif isinstance(job, LoadResultChunkJob):
            self.state.stored_chunk_names.popleft()
            result_handlers.apply_chunk(self.state, result, now)
        elif isinstance(job, CloseRoundJob):
            result_handlers.apply_chunks(self.state, result, now)
        elif isinstance(job, LoadSegmentJob):
            self.state.frontier.queue.load_segment(job.name, result)
        self._fetch_scheduler.close_finished_leases()

    def apply_early_result(self, lease_number: int, result: ChunkedResult, now: float) -> None:
        """Apply the finished pages that a lease signals while it still waits for a slow request."""
        if lease_number in self.state.leases.open:
            result_handlers.apply_chunks(self.state, result, now)

    def apply_failure(self, job: Job, error: str, now: float) -> bool:
        """Fail the crawl with `error`, and return whether the state is consistent enough to checkpoint."""
        self.error = self.error or error
        self._store_jobs.pop(type(job), None)
        if isinstance(job, ModelJob):
            self._model_scheduler.requeue_job(job, now)
            return True
        if isinstance(job, FetchJob):
            self._fetch_scheduler.requeue_lease(job.number, now)
        elif isinstance(job, AdmitSeedsJob):
            rejection = Rejection(job.seeds[:MAX_QUOTED_INPUT_CHARS], error)
            self._apply_seeds(job.update_number, ResultChunk(rejected_seeds=[rejection]), now)
        elif isinstance(job, LoadResultChunkJob):
            self.state.stored_chunk_names.clear()
            self._fetch_scheduler.requeue_ended_leases(now)
        # A failed lease may have stored links that it never returned, but its pages will be fetched again.
        return isinstance(job, FetchJob | HaltJob | AdmitSeedsJob)

    @property
    def is_busy(self) -> bool:
        """Whether a job is in flight, or seeds or stored result chunks still have to be applied."""
        state = self.state
        # Stored chunks may exceed the size of a history, so continue-as-new leaves them to the next run.
        must_load_chunks = not self.is_draining and (state.stored_chunk_names or state.leases.open)
        return bool(
            state.leases.running_numbers
            or self._model_scheduler.running_jobs
            or self._store_jobs
            or self._queued_seed_jobs
            or must_load_chunks
        )

    @property
    def is_idle(self) -> bool:
        """Whether the engine is not busy and has no page left to rate, fetch or extract."""
        return not (
            self.is_busy or self._fetch_scheduler.has_pending_urls() or self._model_scheduler.is_in_outage
        )

    def pop_update_results(self) -> dict[int, AddSeedsResult]:
        """Remove and return, by update number, the results of updates whose seeds are all processed."""
        jobs = [*self._queued_seed_jobs, self._store_jobs.get(AdmitSeedsJob)]
        pending_numbers = {job.update_number for job in jobs if isinstance(job, AdmitSeedsJob)}
        return {
            number: self._update_results.pop(number)
            for number in list(self._update_results)
            if number not in pending_numbers
        }

    def get_end_reason(self) -> EndReason | None:
        """Return why the crawl has ended, or None if it continues or has failed.

        The value is valid only directly after `schedule_jobs`.
        """
        if self.is_busy or self.is_draining or self.restart_inputs or self.error:
            return None
        if self.control.stopped:
            return "user"
        if self.state.tracker.is_done:
            return "objectives"
        if self._model_scheduler.is_budget_exhausted:
            return "budget"
        if self._is_past_deadline:
            return "max_seconds"
        if self._model_scheduler.has_timed_out:
            return "incomplete"
        if self.control.paused or self._model_scheduler.is_in_outage:
            return None
        if self._fetch_scheduler.is_at_page_limit():
            return "max_pages"
        if self._fetch_scheduler.has_pending_urls() or self.state.plan.keep_open:
            return None
        # A check reports an unfinished listing among its problems.
        has_unfinished_listing = self.state.stats.deferred_next_pages and not self.state.plan.is_check
        if self._fetch_scheduler.has_timed_out_urls() or has_unfinished_listing:
            return "incomplete"
        return "max_pages" if self._fetch_scheduler.has_new_pages() else "exhausted"

    def get_wake_time(self, now: float) -> float | None:
        """Return when `schedule_jobs` must run again even if no result or message arrives, or None."""
        plan, state = self.state.plan, self.state
        deadline = None if plan.max_seconds is None else self.control.started_at + plan.max_seconds
        return get_earliest_time(
            deadline if deadline and deadline > now else None,
            self.control.paused_until,
            state.frontier.top.get_wake_time(now),
            state.leases.get_wake_time(now),
            self._model_scheduler.get_wake_time(now),
        )

    @property
    def _is_ending(self) -> bool:
        models = self._model_scheduler
        is_at_limit = models.is_budget_exhausted or models.has_timed_out or self._is_past_deadline
        return self.control.stopped or bool(self.error) or is_at_limit or self.state.tracker.is_done

    @property
    def _has_write_backlog(self) -> bool:
        return self.state.frontier.queue.excess_count + len(self.state.url_log) > _MAX_UNWRITTEN_ENTRIES

    def _pop_deferred_link_chunk(self) -> str | None:
        """Remove and return the name of a deferred link chunk to load now, or None.

        A chunk is loaded only when its partition has no queued or unfinished page and no running judge job.
        """
        state, get_partition = self.state, self.state.tracker.get_partition
        if (
            not state.deferred_link_chunks
            or state.stored_chunk_names
            or self._queued_seed_jobs
            or AdmitSeedsJob in self._store_jobs
        ):
            return None
        judged_sites = [
            job.partition for job in self._model_scheduler.running_jobs if isinstance(job, JudgeJob)
        ]
        busy_partitions = set(map(get_partition, [*state.get_busy_sites(), *judged_sites]))
        for index, (site, chunk_name) in enumerate(state.deferred_link_chunks):
            if get_partition(site) not in busy_partitions and state.can_fetch_new_pages(site):
                del state.deferred_link_chunks[index]
                return chunk_name
        return None

    def _schedule_store_jobs(self, is_crawling: bool) -> Iterator[Job]:
        """Yield the jobs that admit seeds, load result chunks, and load or save queue segments."""
        state, queue, running = self.state, self.state.frontier.queue, self._store_jobs
        jobs: list[Job] = []
        may_add_urls = bool(self.error) or not self._has_write_backlog
        if self._queued_seed_jobs and AdmitSeedsJob not in running and may_add_urls:
            jobs.append(self._queued_seed_jobs.pop(0))
        if (
            state.stored_chunk_names
            and LoadResultChunkJob not in running
            and may_add_urls
            and not self.is_draining
        ):
            jobs.append(LoadResultChunkJob(state.stored_chunk_names[0]))
        save_job = running.get(SaveSegmentJob)
        is_being_saved = isinstance(save_job, SaveSegmentJob) and save_job.name == queue.required_segment
        if is_crawling and queue.required_segment and not is_being_saved and LoadSegmentJob not in running:
            jobs.append(LoadSegmentJob(queue.required_segment))
        if queue.excess_count and save_job is None:
            name = f"segment-{state.allocate_job_number()}"
            jobs.append(SaveSegmentJob(name, queue.evict_segment(name)))
        for job in jobs:
            running[type(job)] = job
            yield job

    def _apply_seeds(self, update_number: int, chunk: ResultChunk, now: float) -> None:
        """Queue the seeds in `chunk`, and record their outcomes if an update waits for them."""
        result = AddSeedsResult()
        if update_number:
            result = self._update_results.setdefault(update_number, result)
        result.rejected += chunk.rejected_seeds
        retried_pages = deferred_pages.drop_possibly_queued(self.state, chunk.deferred_pages)
        retried_entries = deferred_pages.requeue_deferred_pages(self.state, retried_pages)
        retried_urls = {url for entry in retried_entries for url in (entry.url, entry.first_url)}
        rejection_rules = result_handlers.apply_chunk(self.state, replace(chunk, deferred_pages=[]), now)
        for seed, rule in zip(chunk.urls, rejection_rules, strict=True):
            if rule is None or seed.url in retried_urls:
                result.accepted.append(seed.url)
            else:
                reason = "seen before" if rule == SEEN else rule
                rejection = Rejection(seed.url[:MAX_QUOTED_INPUT_CHARS], reason)
                result.rejected.append(rejection)
                self.state.stats.record_rejection(rejection)
        # A new seed may have reopened a stalled objective whose extractions were deferred.
        self.state.requeue_deferred_extractions(include_failed=False)
