"""Runs the engine's jobs as activities, and waits for their results and for the engine's timers."""

import asyncio
from collections.abc import Callable

from temporalio import workflow
from temporalio.exceptions import ActivityError

from trailhound.engine.engine import CrawlEngine
from trailhound.engine.jobs import HaltJob, Job, WriteUrlLogJob
from trailhound.engine.plan import CrawlRef
from trailhound.engine.progress import build_progress
from trailhound.errors import TrailhoundError
from trailhound.frontier.layer import get_earliest_time
from trailhound.workflows.activity_calls import execute_job, start_halt_activity
from trailhound.workflows.notifier import WebhookNotifier
from trailhound.workflows.ui_details import describe_progress

_PROGRESS_INTERVAL_SECONDS = 1.0
_URL_LOG_FLUSH_ENTRIES = 4000
"""With this many buffered entries, the URL log is written without waiting for the progress interval."""
_TIMER_MARGIN_SECONDS = 0.002
"""Added to each timer, so that rounding cannot make it fire before the wake time."""
_MAX_ERROR_CHARS = 2000


def get_error_message(error: BaseException) -> str:
    """Return the truncated message of `error`, or of its cause if it is an ActivityError."""
    cause = error.cause if isinstance(error, ActivityError) and error.cause else error
    fallback = str(cause) if isinstance(cause, TrailhoundError) else repr(cause)
    return str(getattr(cause, "message", None) or fallback)[:_MAX_ERROR_CHARS]


class JobRunner:
    """Owns the activity tasks and the timer of one engine, and periodically saves its progress."""

    def __init__(self, crawl_ref: CrawlRef, engine: CrawlEngine) -> None:
        self.crawl_ref = crawl_ref
        self.engine = engine
        self.notifier = WebhookNotifier(crawl_ref, engine)
        self._jobs_by_task: dict[asyncio.Task[object], Job] = {}
        self._timer: asyncio.Task[None] | None = None
        self._timer_deadline = 0.0
        self._next_progress_time = workflow.time() + _PROGRESS_INTERVAL_SECONDS
        self._is_progress_stale = False
        """Whether the progress in the store, which `status` reads, is out of date."""
        self.is_consistent = True
        """False once a failed job has left the state unusable for a checkpoint."""

    def advance_jobs(self, next_checkpoint_number: int, *, had_messages: bool) -> None:
        """Apply the results of finished jobs, start the due jobs, and write the URL log if that is due."""
        now = workflow.time()
        if had_messages or self.notifier.has_result:
            self._is_progress_stale = True
        for task in [task for task in self._jobs_by_task if task.done()]:
            finished_job = self._jobs_by_task.pop(task)
            if not isinstance(finished_job, WriteUrlLogJob):
                self._is_progress_stale = True
            self._apply_task_outcome(finished_job, task, now)
        for job in self.engine.schedule_jobs(now):
            self._start_job(job)
        self.notifier.schedule_delivery()
        url_log = self.engine.state.url_log
        is_write_due = len(url_log) >= _URL_LOG_FLUSH_ENTRIES or (
            self._is_progress_stale and now >= self._next_progress_time
        )
        if is_write_due and self.is_consistent and not self.is_running(WriteUrlLogJob):
            self._next_progress_time = now + _PROGRESS_INTERVAL_SECONDS
            self._is_progress_stale = False
            progress = build_progress(self.engine)
            workflow.set_current_details(describe_progress(progress))
            self._start_job(WriteUrlLogJob(next_checkpoint_number, url_log.pop_batch(), progress))

    def is_running(self, job_type: type[Job]) -> bool:
        return any(isinstance(job, job_type) and not task.done() for task, job in self._jobs_by_task.items())

    async def wait_for_event(self, has_messages: Callable[[], bool], deadline: float | None) -> None:
        """Wait until a job finishes, `has_messages()` is true, or the timer fires.

        The timer is set to the earliest of the engine's wake time, the next progress write and `deadline`.
        """
        now = workflow.time()
        if self._timer and self._timer.done():
            self._timer = None
        must_write_progress = self._is_progress_stale and self._next_progress_time > now
        wake_time = get_earliest_time(
            self.engine.get_wake_time(now),
            self._next_progress_time if must_write_progress else None,
            deadline,
        )
        # Each timer adds history events, so keep a single one and replace it only with an earlier one.
        if wake_time is not None and (self._timer is None or wake_time < self._timer_deadline):
            self._cancel_timer()
            self._timer = asyncio.create_task(workflow.sleep(wake_time - now + _TIMER_MARGIN_SECONDS))
            self._timer_deadline = wake_time
        tasks = [*self._jobs_by_task, *filter(None, [self._timer])]
        await workflow.wait_condition(
            lambda: has_messages() or self.notifier.has_result or any(task.done() for task in tasks)
        )

    async def flush_url_log(self, next_checkpoint_number: int) -> None:
        """Wait for the writes in flight, then write the rest of the URL log. The engine must not be busy."""
        await workflow.wait_condition(lambda: all(task.done() for task in self._jobs_by_task))
        while self._jobs_by_task:
            task, job = self._jobs_by_task.popitem()
            self._apply_task_outcome(job, task, workflow.time())
        while self.is_consistent and (entries := self.engine.state.url_log.pop_batch()):
            await execute_job(
                self.crawl_ref, WriteUrlLogJob(next_checkpoint_number, entries, build_progress(self.engine))
            )

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _start_job(self, job: Job) -> None:
        if isinstance(job, HaltJob):
            start_halt_activity(self.crawl_ref, job)
        else:
            self._jobs_by_task[asyncio.create_task(execute_job(self.crawl_ref, job))] = job

    def _apply_task_outcome(self, job: Job, task: asyncio.Task[object], now: float) -> None:
        if error := task.exception():
            if not self.engine.apply_failure(job, get_error_message(error), now):
                self.is_consistent = False
        else:
            self.engine.apply_result(job, task.result(), now)
