"""Schedules judge, extraction and link rating jobs under one concurrency limit and one budget."""

from collections.abc import Iterator
from itertools import count

from trailhound.engine import result_handlers
from trailhound.engine.jobs import ExtractJob, JudgeJob, PendingExtraction, RateLinksJob
from trailhound.engine.model_outage import ModelOutage, is_transient_failure
from trailhound.engine.results import ExtractResult, JudgeResult, ModelResult, RateLinksResult
from trailhound.engine.state import CrawlState
from trailhound.frontier.layer import get_earliest_time
from trailhound.objectives.state import ObjectivePlan

ModelJob = ExtractJob | RateLinksJob | JudgeJob
_MIN_TIMER_SECONDS = 1.0
"""The shortest timer of a default Temporal server. A batch that is due sooner is rated immediately."""


class ModelScheduler:
    """Creates model jobs and applies their results.

    A rating group is a key of the rating queue: a partition, or a site if `max_pages_per_site` is set.
    """

    def __init__(self, state: CrawlState) -> None:
        self._state = state
        self._max_running_jobs = state.plan.max_concurrent_model_jobs
        self.running_jobs: list[ModelJob] = []
        self._concurrent_job_ids: set[int] = set()
        """The `id()` of each running job that has overlapped with another job."""
        self.is_budget_exhausted = False
        self._last_turn_by_partition: dict[str, int] = {}
        self._turn_counter = count(1)

    def schedule_jobs(self, now: float, *, may_rate: bool, may_judge: bool) -> Iterator[ModelJob]:
        """Yield jobs up to the concurrency limit, and record them as running.

        Judge jobs come first, because a positive verdict makes the objective's other jobs unnecessary.
        """
        self._defer_inactive_extractions()
        while not self.is_budget_exhausted and len(self.running_jobs) < self._get_job_limit(now):
            judge_job = self._create_judge_job() if may_judge else None
            job = judge_job or self._create_round_robin_job(now, may_rate=may_rate)
            if job is None:
                if self.is_in_outage and may_rate:
                    self._state.stats.model_outage = None  # No job needs the model any more.
                return
            self.running_jobs.append(job)
            if len(self.running_jobs) > 1:
                self._concurrent_job_ids.update(map(id, self.running_jobs))
            yield job

    @property
    def is_in_outage(self) -> bool:
        outage = self._state.stats.model_outage
        return outage is not None and outage.started_at is not None

    @property
    def has_timed_out(self) -> bool:
        outage = self._state.stats.model_outage
        return outage is not None and outage.has_timed_out and not self._state.plan.ignores_outage_timeout

    def get_startup_error(self, *, is_out_of_work: bool) -> str | None:
        """Return the error with which the crawl fails if its model is unavailable and has never responded."""
        stats = self._state.stats
        if stats.model_outage is None or stats.usage.has_response or self.running_jobs:
            return None
        if stats.model_outage.cause == "rate_limit" or not (self.is_in_outage or is_out_of_work):
            return None
        return f"the model has never responded; check that its server is running. {stats.last_model_error}"

    def get_wake_time(self, now: float) -> float | None:
        """Return the next time at which a batch of links is due for rating, or the model is retried."""
        times = list(map(self._get_rating_due_time, self._iter_ratable_groups()))
        if outage := self._state.stats.model_outage:
            times.append(outage.retry_at)
        return get_earliest_time(*(time for time in times if time > now))

    def apply_result(self, job: ModelJob, result: ModelResult, now: float, *, accepts_verdict: bool) -> None:
        """Apply `result`, or requeue `job` if the budget did not cover it or the model is in an outage.

        The verdict of a `JudgeJob` is discarded unless `accepts_verdict` is true.
        """
        stats = self._state.stats
        if result.usage and result.usage.version > stats.usage.version:
            stats.usage = result.usage
        if isinstance(job, ExtractJob) and isinstance(result, ExtractResult):
            self._apply_objective_updates(job, result)
        if result.failure_kind == "budget":
            # Concurrent calls reserve budget that they may not use, so only the failure of a job that ran
            # alone proves that it is exhausted. Run one job at a time from now on.
            if id(job) not in self._concurrent_job_ids:
                self.is_budget_exhausted = True
            self._max_running_jobs = 1
            self.requeue_job(job, now)
            return
        if self._update_outage(result, now):
            self.requeue_job(job, now)
            if isinstance(job, ExtractJob):
                # Try another page next, in case this one causes the failures.
                self._state.extractions.rotate(-1)
            return
        if result.failure_kind == "failed":
            stats.model_failures += 1
            stats.last_model_error = result.error
        self._remove_running_job(job)
        if isinstance(job, ExtractJob) and isinstance(result, ExtractResult):
            self._finish_extraction(job, result, now)
        elif isinstance(job, RateLinksJob) and isinstance(result, RateLinksResult):
            self._state.rating_queue.release_batch(job.urls)
            result_handlers.apply_ratings(self._state, job.urls, result.ratings)
        elif isinstance(job, JudgeJob) and isinstance(result, JudgeResult) and accepts_verdict:
            objective_state = self._state.tracker.get_states(job.partition)[job.objective]
            objective_state.apply_verdict(job.version, result.met, result.reason)

    def requeue_job(self, job: ModelJob, now: float) -> None:
        """Return the input of an incomplete job to its queue. A judgment simply remains due."""
        state = self._state
        self._remove_running_job(job)
        if isinstance(job, ExtractJob):
            state.extractions.appendleft(job.extraction)
        elif isinstance(job, RateLinksJob):
            state.rating_queue.release_batch(job.urls)
            for discovered in job.urls:
                state.rating_queue.add(state.tracker.get_partition(discovered.site), discovered, now)

    def _get_job_limit(self, now: float) -> int:
        """Return the number of jobs that may run. During an outage, one job at a time tests the model."""
        outage = self._state.stats.model_outage
        if outage is None or outage.started_at is None:
            return self._max_running_jobs
        return 0 if self.has_timed_out or now < outage.retry_at else 1

    def _update_outage(self, result: ModelResult, now: float) -> bool:
        """Start, extend or end the model's outage. Return whether `result` failed because of one."""
        state, stats = self._state, self._state.stats
        if state.plan.frontier.rules_version < 2:
            return False
        if not is_transient_failure(result):
            if self.is_in_outage:
                # Those that failed before the outage was recognized.
                state.requeue_deferred_extractions(include_failed=True)
            stats.model_outage = None
            return False
        stats.last_model_error = result.error
        stats.model_outage = stats.model_outage or ModelOutage()
        return stats.model_outage.record_failure(result, state.plan.frontier, now)

    def _remove_running_job(self, job: ModelJob) -> None:
        self.running_jobs = [other for other in self.running_jobs if other is not job]
        self._concurrent_job_ids.discard(id(job))

    def _apply_objective_updates(self, job: ExtractJob, result: ExtractResult) -> None:
        """Count the stored records, even of an incomplete extraction, so that its retry can skip them."""
        extraction = job.extraction
        is_repeat = extraction.visit > 0 or extraction.is_counted
        for update in result.updates:
            self._state.tracker.apply_update(
                extraction.site, update, is_revisit=is_repeat, relevant_to=extraction.relevant_to
            )
            extraction.counted_records += update.added_count
            extraction.is_counted = True

    def _finish_extraction(self, job: ExtractJob, result: ExtractResult, now: float) -> None:
        state, extraction = self._state, job.extraction
        state.finish_extraction(extraction)
        if result.failure_kind == "failed":
            extraction.has_failed = True
            state.deferred_extractions.append(extraction)
        if result.seeds:
            result_handlers.apply_chunks(state, result.seeds, now)

    def _defer_inactive_extractions(self) -> None:
        """Defer the queued extractions whose objective has finished, or whose site has no active one."""
        state = self._state
        for _ in range(len(state.extractions)):
            extraction = state.extractions.popleft()
            active_names = state.tracker.get_active_objectives(extraction.site)
            if active_names and extraction.objective in (None, *active_names):
                state.extractions.append(extraction)
            else:
                state.finish_extraction(extraction)
                state.deferred_extractions.append(extraction)

    def _create_judge_job(self) -> JudgeJob | None:
        """Return a job for the first objective that has unjudged evidence and no running judge job."""
        running = {(job.partition, job.objective) for job in self.running_jobs if isinstance(job, JudgeJob)}
        for partition, name, objective_state in self._state.tracker.iter_pending_judgments():
            if (partition, name) not in running:
                evidence = objective_state.evidence
                return JudgeJob(partition, name, evidence.version, list(evidence.records.values()))
        return None

    def _create_round_robin_job(self, now: float, *, may_rate: bool) -> ExtractJob | RateLinksJob | None:
        """Return a job for the least recently served partition, so that a large site cannot starve others.

        Within a partition, extractions precede ratings.
        """
        state, get_partition = self._state, self._state.tracker.get_partition
        # The next task of each partition: an extraction or a rating group.
        next_tasks: dict[str, PendingExtraction | str] = {}
        for extraction in state.extractions:
            next_tasks.setdefault(get_partition(extraction.site), extraction)
        if may_rate:
            for group in self._iter_due_groups(now):
                next_tasks.setdefault(get_partition(group), group)
        if not next_tasks:
            return None
        partition = min(next_tasks, key=lambda candidate: self._last_turn_by_partition.get(candidate, 0))
        self._last_turn_by_partition[partition] = next(self._turn_counter)
        task = next_tasks[partition]
        return self._create_rating_job(task) if isinstance(task, str) else self._create_extract_job(task)

    def _create_extract_job(self, extraction: PendingExtraction) -> ExtractJob:
        state, name = self._state, extraction.objective
        state.extractions.remove(extraction)
        scores = state.tracker.get_states(extraction.site)[name].evidence.scores if name else []
        return ExtractJob(
            number=state.allocate_job_number(),
            extraction=extraction,
            active_objectives=state.tracker.get_active_objectives(extraction.site),
            best_scores=scores,
        )

    def _create_rating_job(self, group: str) -> RateLinksJob:
        plans = self._get_active_plans(group)
        return RateLinksJob([plan.name for plan in plans], self._state.rating_queue.pop_batch(group, plans))

    def _iter_due_groups(self, now: float) -> Iterator[str]:
        """Yield the ratable groups whose batch is due, or all of them if no more links can arrive."""
        state = self._state
        expects_links = bool(state.leases.open or state.stored_chunk_names)
        for group in self._iter_ratable_groups():
            if not expects_links or self._get_rating_due_time(group) < now + _MIN_TIMER_SECONDS:
                yield group

    def _iter_ratable_groups(self) -> Iterator[str]:
        """Yield the rating groups that can fetch new pages and are not waiting to confirm a verdict.

        The local model uses a page's passages to rate its links, so it waits for the partition's extractions.
        """
        state, tracker = self._state, self._state.tracker
        extracting_partitions = {
            tracker.get_partition(site) for site, urls in state.unfinished_extractions.items() if urls
        }
        for group in state.rating_queue.pending_urls:
            awaits_passages = (
                state.plan.rates_locally and tracker.get_partition(group) in extracting_partitions
            )
            if state.can_fetch_new_pages(group) and not (awaits_passages or tracker.is_confirming(group)):
                yield group

    def _get_rating_due_time(self, group: str) -> float:
        return self._state.rating_queue.get_due_time(group, self._get_active_plans(group))

    def _get_active_plans(self, group: str) -> list[ObjectivePlan]:
        tracker = self._state.tracker
        return [tracker.plans[name] for name in tracker.get_active_objectives(group)]
