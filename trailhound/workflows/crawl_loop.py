"""The main loop of one workflow run: open the crawl, run jobs, checkpoint, and continue as new or end."""

import contextlib
from collections.abc import Sequence
from typing import Any, cast

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from temporalio import workflow
from temporalio.common import SearchAttributeKey
from temporalio.exceptions import ActivityError, ApplicationError

from trailhound.engine import result_handlers
from trailhound.engine.engine import AddSeedsResult, ControlState, CrawlEngine
from trailhound.engine.jobs import (
    RESTART_SIGNAL,
    STORE_MEMO,
    AdmitSeedsJob,
    CommitCheckpointJob,
    FinishCheckJob,
    OpenCrawlJob,
    WriteUrlLogJob,
)
from trailhound.engine.mailbox import CrawlMessage, Mailbox, create_rejection_message, encode_start_inputs
from trailhound.engine.plan import CrawlPlan, CrawlRef
from trailhound.engine.progress import build_evidence, build_progress
from trailhound.engine.results import CheckpointRef, ChunkedResult, FinishCheckResult, OpenCrawlResult
from trailhound.engine.state import CrawlState
from trailhound.errors import InputError
from trailhound.frontier.frontier import RULES_VERSION
from trailhound.progress import EndReason, EvidenceByObjective, Progress, create_initial_progress
from trailhound.registry import Registry
from trailhound.workflows.activity_calls import execute_job, load_checkpoint_chunks, save_checkpoint_chunks
from trailhound.workflows.input_decoder import decode_inputs
from trailhound.workflows.job_runner import JobRunner, get_error_message
from trailhound.workflows.ui_details import describe_empty_crawl, describe_progress

_CHECKPOINT_INTERVAL_SECONDS_PER_CHUNK = 5.0
"""For a crawl that is waiting for a timer. The interval grows with the size of the last checkpoint."""
_MAX_RESTART_ERROR_CHARS = 400
_SCHEDULE_ID = SearchAttributeKey.for_keyword("TemporalScheduledById")
_TAG_FIELD = "$kind"
_CONTINUE_AS_NEW_TAG = "rollover"


class ContinueAsNewInput(
    Struct, tag_field=_TAG_FIELD, tag=_CONTINUE_AS_NEW_TAG, rename={"control": "orders", "messages": "mail"}
):
    """The input that one run passes to the next. The crawl's state is in the store, at `checkpoint`."""

    crawl: CrawlRef
    plan: CrawlPlan
    checkpoint: CheckpointRef
    control: ControlState
    messages: list[CrawlMessage]
    progress: Progress
    """Queries return this and `evidence` until the checkpoint is loaded."""
    evidence: EvidenceByObjective


def parse_continue_as_new_input(inputs: Sequence[Any]) -> ContinueAsNewInput | None:
    """Return the first of the decoded `inputs` as a `ContinueAsNewInput`, or None if it lacks the tag."""
    if inputs and isinstance(inputs[0], dict) and inputs[0].get(_TAG_FIELD) == _CONTINUE_AS_NEW_TAG:
        return msgspec.convert(inputs[0], ContinueAsNewInput)
    return None


class CrawlLoop:
    """Drives the engine for one workflow run. A restart within the run replaces the engine."""

    _registry: Registry
    _history_usage_at_load: tuple[int, int]
    _checkpoint: CheckpointRef
    """The last committed checkpoint."""
    _checkpoint_time: float
    _has_unsaved_changes: bool

    def __init__(self, previous_run: ContinueAsNewInput | None) -> None:
        self._previous_run = previous_run
        self.mailbox = Mailbox(previous_run.messages if previous_run else ())
        self.early_results: list[tuple[str, int, ChunkedResult]] = []
        """The (run id, lease number, result) of each early result that is not applied yet."""
        self.update_results: dict[int, AddSeedsResult] = {}
        """By update number. Each update's handler removes its own result."""
        self._crawl_ref = previous_run.crawl if previous_run else None
        self._runner: JobRunner | None = None
        self._engine: CrawlEngine | None = None
        """While this is None, queries return the progress and evidence of the last checkpoint."""
        self._progress = previous_run.progress if previous_run else create_initial_progress()
        self._evidence = previous_run.evidence if previous_run else {}

    def get_progress(self) -> Progress:
        """Return the current progress. A crawl with unprocessed seeds or a pending restart is not `idle`."""
        progress = build_progress(self._engine) if self._engine else self._progress
        if progress["state"] == "idle" and self.mailbox.has_message("seeds", "restart"):
            return {**progress, "state": "running"}
        return progress

    def get_evidence(self) -> EvidenceByObjective:
        return build_evidence(self._engine.state.tracker) if self._engine else self._evidence

    async def run_crawl(self, inputs: Sequence[Any], registry: Registry) -> ContinueAsNewInput | None:
        """Run the crawl. Return the input to continue as new with, or None if the crawl has ended."""
        self._registry = registry
        try:
            if previous := self._previous_run:
                runner = await self._load_state(
                    previous.crawl, previous.plan, previous.checkpoint, previous.control
                )
            else:
                runner = await self._open_crawl(encode_start_inputs(decode_inputs(inputs)))
            return await self._run_main_loop(runner)
        # Temporal would retry the workflow task forever on an unexpected exception. Fail the workflow
        # instead: the user sees the error, and can resume by starting the same id.
        except Exception as error:
            message = get_error_message(error)
            await self._record_failure(message)
            if self._runner:
                await self._runner.notifier.deliver_end_event(self._progress)
            raise ApplicationError(message, type=_get_error_type(error), non_retryable=True) from error

    async def _run_main_loop(self, runner: JobRunner) -> ContinueAsNewInput | None:
        # Loading a large checkpoint adds many events, which must not count toward the next continue-as-new.
        self._history_usage_at_load = _get_history_usage()
        while True:
            engine = runner.engine
            ended_by = await self._run_until_checkpoint(runner)
            await self._save_checkpoint(runner, ended_by)
            has_ended = bool(ended_by or engine.error)
            if engine.restart_inputs:
                self.update_results.update(engine.pop_update_results())
                runner = await self._restart_crawl(runner, engine.restart_inputs)
            elif has_ended and engine.state.plan.is_check:
                if (next_inputs := await self._finish_check(runner)) is None:
                    await runner.notifier.deliver_end_event(self._progress)
                    return None
                runner = await self._open_crawl(next_inputs)
            elif (has_ended or engine.is_draining) and not self._has_blocking_messages(has_ended):
                self.update_results.update(engine.pop_update_results())
                if has_ended and engine.state.plan.notify:
                    self._engine = None
                    await runner.notifier.deliver_end_event(self._progress)
                    if self._has_blocking_messages(has_ended):
                        self._engine = engine
                        continue
                await workflow.wait_condition(workflow.all_handlers_finished)
                self._engine = None
                return None if has_ended else self._build_continue_as_new_input(runner)

    async def _open_crawl(self, inputs_json: str) -> JobRunner:
        """Begin a new start of the crawl's id: open it in the store, load its state and queue its seeds."""
        control = ControlState(started_at=workflow.time())
        job = OpenCrawlJob(
            inputs_json,
            workflow.info().first_execution_run_id,
            workflow.memo_value(STORE_MEMO, None),
            is_scheduled=bool(workflow.info().typed_search_attributes.get(_SCHEDULE_ID)),
        )
        result: OpenCrawlResult = await execute_job(None, job)
        runner = await self._load_state(result.crawl, result.plan, result.checkpoint, control)
        runner.engine.state.prepare_new_start(result.stored_matches)
        result_handlers.apply_chunks(runner.engine.state, result.seeds, workflow.time())
        self._has_unsaved_changes = True
        if result.has_deferred_pages:
            # Once a page is fetched, the store no longer lists it as failed. After a terminate, only this
            # checkpoint can tell that its links are still to be followed.
            await self._save_checkpoint(runner, ended_by=None)
        return runner

    async def _finish_check(self, runner: JobRunner) -> str | None:
        """Apply the check to its crawl. Return None, or the inputs with which the check must run again."""
        result: FinishCheckResult = await execute_job(runner.crawl_ref, FinishCheckJob(runner.engine.error))
        if result.outcome is not None:
            self._engine = None
            self._progress["check"] = result.outcome
            if error := result.outcome["error"]:
                self._progress["state"], self._progress["error"] = "failed", error
        return result.next_inputs

    async def _restart_crawl(self, runner: JobRunner, inputs_json: str) -> JobRunner:
        """Return the runner of a new start. If its spec is invalid, reject the signal and return `runner`."""
        try:
            return await self._open_crawl(inputs_json)
        except ActivityError as error:
            if _get_error_type(error) != InputError.__name__:
                raise
            reason = get_error_message(error)[:_MAX_RESTART_ERROR_CHARS]
            self.mailbox.post_messages(create_rejection_message(RESTART_SIGNAL, (), reason))
            runner.engine.restart_inputs = None
            return runner

    async def _load_state(
        self, crawl_ref: CrawlRef, plan: CrawlPlan, checkpoint: CheckpointRef, control: ControlState
    ) -> JobRunner:
        """Create the engine, with its state restored from `checkpoint`, and return a runner for it."""
        self._crawl_ref = crawl_ref
        if workflow.memo_value(STORE_MEMO, None) is None:
            workflow.upsert_memo({STORE_MEMO: crawl_ref.store_id})
        seen_set = self._registry.seen_set.require(plan.seen_set)() if plan.seen_set else None
        state = CrawlState(plan, seen_set, [self._registry.layer.require(name) for name in plan.layers])
        if checkpoint.chunk_count:
            state.restore_checkpoint(await load_checkpoint_chunks(crawl_ref, checkpoint), workflow.time())
        self._checkpoint, self._checkpoint_time = checkpoint, workflow.time()
        self._has_unsaved_changes = False
        self._engine = CrawlEngine(state, control)
        if self._runner:
            self._runner.notifier.cancel_delivery()
        self._runner = JobRunner(crawl_ref, self._engine)
        return self._runner

    async def _run_until_checkpoint(self, runner: JobRunner) -> EndReason | None:
        """Run jobs until a checkpoint is due. Return the end reason, or None if the crawl has none yet."""
        engine = runner.engine
        while True:
            engine.is_draining = self._is_continue_as_new_due(engine.state.plan)
            had_messages = self._apply_due_messages(runner)
            runner.advance_jobs(self._checkpoint.number + 1, had_messages=had_messages)
            if had_messages or engine.is_busy:
                self._has_unsaved_changes = True
            if ended_by := engine.get_end_reason():
                return ended_by
            checkpoint_time = self._get_next_checkpoint_time(engine)
            if checkpoint_time is not None and checkpoint_time <= workflow.time():
                return None
            # Withhold update results while draining. Otherwise a caller could send one update after another
            # and postpone continue-as-new indefinitely.
            if not engine.is_draining:
                self.update_results.update(engine.pop_update_results())
            await runner.wait_for_event(
                lambda: bool(self.early_results or self._get_due_messages(runner)), deadline=checkpoint_time
            )

    def _get_next_checkpoint_time(self, engine: CrawlEngine) -> float | None:
        """Return when to save a checkpoint: 0 for now, or None if the engine is busy or nothing changed."""
        if engine.is_busy:
            return None
        if engine.is_draining or engine.error or engine.restart_inputs:
            return 0
        if not self._has_unsaved_changes:
            return None
        if engine.control.paused or engine.is_idle:
            return 0
        interval = _CHECKPOINT_INTERVAL_SECONDS_PER_CHUNK * max(1, self._checkpoint.chunk_count)
        return self._checkpoint_time + interval

    async def _save_checkpoint(self, runner: JobRunner, ended_by: EndReason | None) -> None:
        """Flush the URL log, and commit the state, progress and evidence.

        If a failure left the state inconsistent, only the progress is saved. A crawl that ran out of pages
        without fetching any fails here.
        """
        engine, state, number = runner.engine, runner.engine.state, self._checkpoint.number + 1
        await runner.flush_url_log(number)
        if ended_by in ("exhausted", "max_pages") and not (state.stats.fetched or state.plan.is_check):
            engine.error = engine.error or describe_empty_crawl(state.stats)
        checkpoint = None
        if runner.is_consistent:
            checkpoint = await save_checkpoint_chunks(runner.crawl_ref, number, state.encode_checkpoint())
        progress = build_progress(engine, ended_by, has_ended=bool(ended_by or engine.error))
        evidence = build_evidence(state.tracker)
        job = CommitCheckpointJob(
            checkpoint=checkpoint,
            last_lease_number=state.last_job_number,
            referenced_blobs=state.referenced_blobs,
            progress=dict(progress),
            evidence=evidence,
        )
        await execute_job(runner.crawl_ref, job)
        self._progress, self._evidence = progress, evidence
        self._checkpoint, self._checkpoint_time = checkpoint or self._checkpoint, workflow.time()
        self._has_unsaved_changes = False
        workflow.set_current_details(describe_progress(progress))

    async def _record_failure(self, error: str) -> None:
        """Try to mark the crawl as failed in the store. The last checkpoint remains the current one."""
        last_job_number = self._engine.state.last_job_number if self._engine else 0
        changes = {"state": "failed", "ended_by": None, "error": error}
        self._engine, self._progress = None, cast(Progress, {**self._progress, **changes})
        if runner := self._runner:
            # A running WriteUrlLogJob would overwrite the failure with its older progress.
            await workflow.wait_condition(lambda: not runner.is_running(WriteUrlLogJob))
        if self._crawl_ref:
            job = CommitCheckpointJob(
                checkpoint=None,
                last_lease_number=last_job_number,
                referenced_blobs=[],
                progress=changes,
                evidence={},
            )
            with contextlib.suppress(ActivityError):
                await execute_job(self._crawl_ref, job)

    def _get_due_messages(self, runner: JobRunner) -> list[CrawlMessage]:
        if runner.engine.restart_inputs:
            return []
        # A stream of seed signals must neither cost one activity each nor postpone continue-as-new.
        will_continue_as_new = runner.engine.is_draining and not runner.engine.error
        may_defer_seeds = will_continue_as_new or runner.is_running(AdmitSeedsJob)
        return self.mailbox.get_due_messages(may_defer_seeds=may_defer_seeds)

    def _apply_due_messages(self, runner: JobRunner) -> bool:
        """Apply the early results of this run and the due messages. Return whether any had arrived."""
        now, early_results, messages = workflow.time(), self.early_results, self._get_due_messages(runner)
        self.early_results = []
        self.mailbox.remove_messages(messages)
        for run_id, lease_number, result in early_results:
            if run_id == workflow.info().run_id:
                runner.engine.apply_early_result(lease_number, result, now)
        for message in messages:
            runner.engine.apply_message(message, now)
        return bool(early_results or messages)

    def _has_blocking_messages(self, has_ended: bool) -> bool:
        """Return whether messages that arrived during the checkpoint must be applied before the run ends."""
        if has_ended:
            return self.mailbox.has_message("seeds", "restart", "rejected")
        return not self.mailbox.can_carry_over

    def _is_continue_as_new_due(self, plan: CrawlPlan) -> bool:
        event_count, byte_count = _get_history_usage()
        events_at_load, bytes_at_load = self._history_usage_at_load
        return (
            event_count - events_at_load >= plan.continue_as_new_events
            or byte_count - bytes_at_load >= plan.continue_as_new_bytes
        )

    def _build_continue_as_new_input(self, runner: JobRunner) -> ContinueAsNewInput:
        """Return the next run's input. That run has no history to replay, so it gets the current rules."""
        plan = runner.engine.state.plan
        return ContinueAsNewInput(
            crawl=runner.crawl_ref,
            plan=replace(
                plan,
                frontier=replace(plan.frontier, rules_version=RULES_VERSION),
                closes_rounds=bool(plan.frontier.revisit_intervals),
            ),
            checkpoint=self._checkpoint,
            control=runner.engine.control,
            messages=self.mailbox.messages,
            progress=self._progress,
            evidence=self._evidence,
        )


def _get_history_usage() -> tuple[int, int]:
    """Return the number of events and the number of bytes in this run's history."""
    return workflow.info().get_current_history_length(), workflow.info().get_current_history_size()


def _get_error_type(error: Exception) -> str | None:
    """Return the class name of `error`, or for an ActivityError that of the exception in the activity."""
    return getattr(error.cause, "type", None) if isinstance(error, ActivityError) else type(error).__name__
