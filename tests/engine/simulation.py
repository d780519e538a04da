"""Runs the engine against a fake web, store and model. The test chooses the order in which jobs finish."""

import json
from collections import Counter
from dataclasses import dataclass, field

from trailhound.engine import jobs, result_handlers, results
from trailhound.engine.engine import ControlState, CrawlEngine
from trailhound.engine.mailbox import CrawlMessage
from trailhound.engine.progress import build_progress
from trailhound.engine.state import CrawlState
from trailhound.frontier.entry import FetchStatus
from trailhound.objectives.evidence import EvidenceRecord
from trailhound.objectives.rating_queue import DiscoveredUrl
from trailhound.objectives.state import ObjectiveUpdate
from trailhound.pipeline.plan_builder import Tuning, build_plan
from trailhound.registry import Registry
from trailhound.spec import parse_spec
from trailhound.urls import get_site
from trailhound.web.html.types import Link

MODEL_JOB_TYPES = (jobs.ExtractJob, jobs.RateLinksJob, jobs.JudgeJob)
MAX_STEPS = 20_000


@dataclass
class FakePage:
    links: list = field(default_factory=list)
    records: list = field(default_factory=list)
    """Every objective extracts one record for each of these words."""
    rating: float | dict = 80
    """The rating of links to this page: one for all objectives, or one per objective name."""
    fails: bool = False


def make_url(path, site="a"):
    return f"https://{site}.test/{path}"


def make_objective(name="o", **settings):
    return {"name": name, "goal": "find words", "fields": {"word": "a word"}, **settings}


def make_link(url, parent):
    return DiscoveredUrl(
        url, get_site(url), depth=1, priority=0, tag="default", parent=parent, link=Link(url)
    )


def is_objective_met(records):
    """Return the fake judge's verdict on `records`."""
    words = {record.data["word"] for record in records}
    return "yes" in words and "veto" not in words


class CrawlSimulation:
    """A crawl of `web`, which maps URLs to `FakePage`s. The default seed is its first URL."""

    def __init__(self, web, *objectives, seeds=None, **spec):
        self.web = web
        self.now = 0.0
        self.pending_jobs = []
        self.fetched_urls = []
        self.extraction_counts = Counter()
        """By (URL, objective name)."""
        self.rating_counts = Counter()
        """By (URL, objective name)."""
        self.judgments = []
        self.stored_record_counts = Counter()
        self.model_call_count = 0
        self.max_model_calls = None
        self.stores_fetch_results = False
        """Whether fetch jobs return the name of a stored chunk instead of the chunk."""
        self.stored_chunks = {}
        self.start_count = 1
        self._logged_urls = set()
        """The URLs that the store's URL log has as queued."""
        self.spec = {"model": "ollama:x", "objectives": list(objectives) or [make_objective()], **spec}
        self.spec["seeds"] = seeds or [next(iter(web))]
        self.engine = CrawlEngine(CrawlState(self._build_plan()), ControlState(started_at=0))
        result_handlers.apply_chunk(self.state, self._admit_seeds(self.spec["seeds"]), self.now)
        self.schedule_jobs()

    @property
    def state(self):
        return self.engine.state

    @property
    def progress(self):
        return build_progress(self.engine, self.engine.get_end_reason())

    def get_objective_state(self, name="o", site=""):
        return self.state.tracker.get_states(site)[name]

    def get_pending_jobs(self, *job_types):
        return [job for job in self.pending_jobs if isinstance(job, job_types)]

    def schedule_jobs(self):
        self.pending_jobs += [
            job for job in self.engine.schedule_jobs(self.now) if not isinstance(job, jobs.HaltJob)
        ]

    def send_message(self, kind, *seeds):
        self.engine.apply_message(CrawlMessage(kind, json.dumps(seeds)), self.now)
        self.schedule_jobs()

    def finish_job(self, job, failure_kind=None):
        self.pending_jobs = [other for other in self.pending_jobs if other is not job]
        self.engine.apply_result(job, self._execute_job(job, failure_kind), self.now)
        self.schedule_jobs()

    def fail_job(self, job):
        """Fail the job's activity with a non-retryable error."""
        self.pending_jobs = [other for other in self.pending_jobs if other is not job]
        assert self.engine.apply_failure(job, "refused", self.now)
        self.schedule_jobs()

    def run_jobs(self, is_blocked=lambda job: False):
        """Finish jobs in order and advance the clock until only blocked jobs remain. Return the progress."""
        for _ in range(MAX_STEPS):
            if runnable_jobs := [job for job in self.pending_jobs if not is_blocked(job)]:
                self.finish_job(runnable_jobs[0])
            elif (
                self.pending_jobs
                or self.engine.get_end_reason()
                or self.engine.error
                or self.engine.is_draining
            ):
                return self.progress
            else:
                self.advance_clock()
        raise AssertionError(f"the crawl did not end within {MAX_STEPS} steps")

    def advance_clock(self):
        wake_time = self.engine.get_wake_time(self.now)
        assert wake_time is not None, "deadlock: the engine has no wake time"
        self.now = wake_time + 0.002
        self.schedule_jobs()

    def drain_jobs(self):
        self.engine.is_draining = True
        self.run_jobs()

    def reload_checkpoint(self, control):
        """Replace the engine with one that is restored from a checkpoint of the current state."""
        self._logged_urls |= {entry.url for entry in self.state.url_log if entry.queued}
        checkpoint = self.state.encode_checkpoint()
        self.engine = CrawlEngine(CrawlState(self._build_plan()), control)
        self.state.restore_checkpoint(checkpoint, self.now)

    def restart_crawl(self, **spec_changes):
        self.drain_jobs()
        self.spec |= spec_changes
        self.start_count += 1
        self.reload_checkpoint(ControlState(started_at=self.now))
        self.state.prepare_new_start(stored_matches=[])
        result_handlers.apply_chunk(self.state, self._admit_seeds(self.spec["seeds"]), self.now)
        self.schedule_jobs()

    def _build_plan(self):
        return build_plan(parse_spec(self.spec), Registry(), Tuning())

    def _execute_job(self, job, failure_kind):
        if isinstance(job, jobs.FetchJob):
            return self._fetch_pages(job)
        if isinstance(job, jobs.AdmitSeedsJob):
            return self._admit_seeds(json.loads(job.seeds))
        if isinstance(job, jobs.LoadResultChunkJob):
            chunk = self.stored_chunks.pop(job.name)
            for discovered in chunk.urls:
                discovered.was_queued = discovered.url in self._logged_urls
            return chunk
        if self.max_model_calls is not None and self.model_call_count >= self.max_model_calls:
            failure_kind = "budget"
        if failure_kind != "budget":
            self.model_call_count += 1
        call_model = {
            jobs.ExtractJob: self._extract_records,
            jobs.RateLinksJob: self._rate_links,
            jobs.JudgeJob: self._judge_evidence,
        }[type(job)]
        result = call_model(job, failure_kind)
        result.failure_kind = failure_kind
        result.usage = results.ModelUsage(calls=self.model_call_count, version=self.model_call_count)
        return result

    def _admit_seeds(self, urls):
        seeds = [
            DiscoveredUrl(
                url, get_site(url), depth=0, priority=100, tag="default", was_queued=url in self._logged_urls
            )
            for url in urls
        ]
        return results.ResultChunk(urls=seeds)

    def _fetch_pages(self, job: jobs.FetchJob):
        chunk = results.ResultChunk(f"lease-{job.number}", job.number)
        for index, entry in enumerate(job.entries):
            if entry.is_probe:
                chunk.pages.append(results.PageResult(index, FetchStatus()))
                continue
            page = self.web.get(entry.url, FakePage())
            self.fetched_urls.append(entry.url)
            if page.fails:
                status = FetchStatus("failed", "http_500", retryable=True)
                chunk.pages.append(results.PageResult(index, status))
                continue
            objectives = job.objectives_by_site[entry.site].names
            chunk.pages.append(results.PageResult(index, FetchStatus(), pending_objectives=objectives))
            chunk.urls += [make_link(url, entry.url) for url in page.links if url not in self._logged_urls]
        timings = {host: results.HostTiming(seconds_per_page=0.01, delay_seconds=0) for host in job.hosts}
        if not self.stores_fetch_results:
            return results.ChunkedResult([chunk], hosts=timings)
        self.stored_chunks[chunk.name] = chunk
        return results.ChunkedResult(stored_chunk_names=[chunk.name], hosts=timings)

    def _extract_records(self, job, failure_kind):
        if failure_kind:
            return results.ExtractResult()
        url, name = job.extraction.url, job.extraction.objective
        words = self.web.get(url, FakePage()).records
        self.extraction_counts[url, name] += 1
        self.stored_record_counts[name] += len(words)
        records = [
            EvidenceRecord(f"{url} {index}", {"word": word}, url, word) for index, word in enumerate(words)
        ]
        return results.ExtractResult(
            updates=[ObjectiveUpdate(name, added_count=len(words), is_progress=bool(words), records=records)]
        )

    def _rate_links(self, job, failure_kind):
        def rate_url(url, name):
            if failure_kind:
                return None
            self.rating_counts[url, name] += 1
            rating = self.web.get(url, FakePage()).rating
            return rating[name] if isinstance(rating, dict) else rating

        urls = [discovered.url for discovered in job.urls]
        ratings = [
            {} if url in self._logged_urls else {name: rate_url(url, name) for name in job.objectives}
            for url in urls
        ]
        return results.RateLinksResult(ratings=ratings)

    def _judge_evidence(self, job, failure_kind):
        if failure_kind:
            return results.JudgeResult()
        self.judgments.append((job.partition, job.objective, job.version))
        return results.JudgeResult(met=is_objective_met(job.evidence), reason="Simulated.")
