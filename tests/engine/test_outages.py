"""Host outages and rate limits, in virtual time."""

import heapq
from collections import Counter, deque

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.test_leases import LeaseSimulation, LoggedRequest, RunningLease
from tests.support.frontiers import make_entry
from trailhound.engine.deferred_pages import requeue_deferred_pages
from trailhound.engine.engine import ControlState, CrawlEngine
from trailhound.engine.progress import build_progress
from trailhound.engine.results import ChunkedResult, DeferredPage, HostTiming, PageResult, ResultChunk
from trailhound.engine.state import CrawlState
from trailhound.frontier.entry import FetchStatus
from trailhound.pipeline.download import to_fetch_status
from trailhound.report.progress_messages import describe_omissions
from trailhound.urls import get_host
from trailhound.web.errors import make_status_error

HOST = "a.example"
FAILURES = {
    **{status: to_fetch_status(make_status_error(status)) for status in (403, 429, 500, 502, 503)},
    "blocked": FetchStatus("failed", "blocked"),
    "connection": FetchStatus("failed", "connection", retryable=True),
    "host_down": FetchStatus("failed", "dns", retryable=True, pause_host=True, host_down=True),
}


class OutageSimulation(LeaseSimulation):
    """A crawl in which `get_failure(request)` returns a key of FAILURES, a FetchStatus, or None."""

    def __init__(self, page_counts, get_failure, **options):
        super().__init__(page_counts, **options)
        self.get_failure = get_failure
        self.fetch_counts = Counter()
        self.failure_count = 0

    def get_progress(self):
        return build_progress(self.engine, ended_by := self.engine.get_end_reason(), has_ended=bool(ended_by))

    def restart_crawl(self):
        checkpoint = self.state.encode_checkpoint()
        self.state = CrawlState(self.state.plan)
        self.state.restore_checkpoint(checkpoint, self.now)
        self.state.prepare_new_start(stored_matches=[])
        self.engine = CrawlEngine(self.state, ControlState(started_at=self.now))

    def _execute_lease(self, job):
        pages, timings, end_time = [], {}, self.now
        for host, quota in job.hosts.items():
            delay = max(quota.min_delay_seconds, self.delays.get(host, 0))
            slot_times = [self.now + quota.initial_delay_seconds] * (1 if delay else quota.slots)
            timings[host], consecutive_failures, is_stopped = HostTiming(self.latency, delay), 0, False
            for index, entry in enumerate(job.entries):
                if get_host(entry.url) != host:
                    continue
                if is_stopped or slot_times[0] > self.now + job.deadline_seconds:
                    pages.append(PageResult(index, FetchStatus("returned"), was_requested=False))
                    continue
                end_time = max(end_time, slot_times[0] + self.latency)
                start_time = heapq.heapreplace(slot_times, slot_times[0] + self.latency + delay)
                status = self._send_request(LoggedRequest(start_time, host, entry.url), entry.is_probe)
                pages.append(PageResult(index, status, was_requested=not status.host_down))
                consecutive_failures = consecutive_failures + 1 if status.cause else 0
                is_stopped = status.pause_host or 0 < quota.max_consecutive_failures <= consecutive_failures
        result = ChunkedResult([ResultChunk("chunk", job.number, pages)], hosts=timings)
        return RunningLease(end_time, job.number, job, result)

    def _send_request(self, request, is_probe):
        self.requests.append(request)
        if failure := self.get_failure(request):
            self.failure_count += 1
            return failure if isinstance(failure, FetchStatus) else FAILURES[failure]
        if not is_probe:
            self.fetch_counts[request.url] += 1
        return FetchStatus()


def get_page_number(request):
    return int(request.url.rpartition("/")[2])


def fail_between(start_time, end_time, failure):
    return lambda request: (
        failure if request.host == HOST and start_time <= request.start_time < end_time else None
    )


def assert_complete(crawl, page_count):
    assert crawl.run_to_end() == "exhausted"
    assert crawl.get_progress()["pages"] == {"fetched": page_count, "failed": 0, "skipped": 0, "queued": 0}
    assert sorted(crawl.fetch_counts.values()) == [1] * page_count


@pytest.mark.parametrize("seconds", [2, 20, 120, 590])
@pytest.mark.parametrize("failure", FAILURES)
def test_outage_loses_no_page_and_gets_few_requests(failure, seconds):
    crawl = OutageSimulation({HOST: 400}, fail_between(2.5, 2.5 + seconds, failure))
    assert_complete(crawl, 400)
    assert crawl.failure_count <= 50
    assert crawl.now < seconds + 90


@settings(max_examples=150)
@given(
    failure=st.sampled_from(list(FAILURES)),
    page_count=st.integers(5, 40),
    start_time=st.floats(0.05, 1),
    seconds=st.floats(0.1, 12),
    retry_count=st.integers(1, 3),
)
def test_short_outage_among_the_last_pages_loses_none(failure, page_count, start_time, seconds, retry_count):
    get_failure = fail_between(start_time, start_time + seconds, failure)
    assert_complete(
        OutageSimulation({HOST: page_count}, get_failure, frontier={"retry": retry_count}), page_count
    )


@pytest.mark.parametrize("failure", [403, 429, 503, "blocked", "connection"])
def test_rate_rule_that_triggers_again_slows_the_host_until_it_no_longer_does(failure):
    request_times, ban_times = deque(maxlen=100), [-60]

    def apply_rate_rule(request):
        """Ban for a minute after 100 requests within 30 s."""
        if request.start_time < ban_times[-1] + 60:
            return failure
        request_times.append(request.start_time)
        if len(request_times) == 100 and request.start_time < request_times[0] + 30:
            ban_times.append(request.start_time)
        return None

    crawl = OutageSimulation({HOST: 1500}, apply_rate_rule)
    assert_complete(crawl, 1500)
    assert len(ban_times) <= 8


@pytest.mark.parametrize("failure", [403, 429, 503])
@pytest.mark.parametrize("rate", [1, 5, 20])
def test_token_bucket_that_admits_probes_loses_no_page(failure, rate):
    bucket = {"tokens": 10, "time": 0}

    def take_token(request):
        elapsed = max(0, request.start_time - bucket["time"])
        bucket.update(tokens=min(10, bucket["tokens"] + rate * elapsed), time=bucket["time"] + elapsed)
        if bucket["tokens"] < 1:
            return failure
        bucket["tokens"] -= 1
        return None

    crawl = OutageSimulation({HOST: 500}, take_token)
    assert_complete(crawl, 500)
    assert crawl.failure_count < 250


@pytest.mark.parametrize(("failure", "requests_per_url"), [(403, 2), (500, 4)])
def test_run_of_failing_urls_is_not_an_outage(failure, requests_per_url):
    crawl = OutageSimulation(
        {HOST: 500}, lambda request: failure if get_page_number(request) >= 100 else None
    )
    assert crawl.run_to_end() == "exhausted"
    progress = crawl.get_progress()
    assert (progress["pages"]["fetched"], progress["causes"]) == (100, {f"http_{failure}": 400})
    assert crawl.failure_count == 400 * requests_per_url
    assert len(crawl.requests) - crawl.failure_count < 100 + 50
    assert crawl.now < 60


@pytest.mark.parametrize("max_pages", [None, 150])
def test_outage_timeout_ends_incomplete_after_other_hosts_and_a_new_start_continues(max_pages):
    get_failure = fail_between(0.5, 700, 502)
    crawl = OutageSimulation({HOST: 100, "b.example": 100}, get_failure, limits={"max_pages": max_pages})
    assert crawl.run_to_end() == "incomplete"
    progress = crawl.get_progress()
    assert 600 < crawl.now < 605
    assert crawl.get_request_times("b.example")[-1] < 5
    assert progress["pages"]["failed"] == 0
    assert progress["pages"]["fetched"] + progress["pages"]["queued"] == 200
    assert progress["site_end_reasons"][HOST] == "incomplete"
    assert describe_omissions(progress)[0] == "a.example is unavailable (http_502)."
    crawl.restart_crawl()
    assert crawl.run_to_end() == ("max_pages" if max_pages else "exhausted")
    assert crawl.state.stats.fetched == len(crawl.fetch_counts) == (max_pages or 200)


def test_many_hosts_that_time_out_do_not_keep_the_crawl_open():
    hosts = {f"h{number}.example": 20 for number in range(60)}
    crawl = OutageSimulation(
        hosts, lambda request: "connection" if request.start_time > 300 else None, latency=30
    )
    assert crawl.run_to_end() == "incomplete"


def test_crawl_that_keeps_revisiting_outlasts_the_outage_timeout():
    settings = {"frontier": {"revisit": {"default": 1000}}, "limits": {"max_seconds": 3500}}
    crawl = OutageSimulation({HOST: 5}, fail_between(500, 3000, 502), **settings)
    assert crawl.run_to_end() == "max_seconds"
    assert sorted(crawl.fetch_counts.values()) == [2] * 5


def test_probe_target_that_breaks_does_not_prolong_the_outage():
    def get_failure(request):
        is_broken = request.start_time >= 0.5 and request.url in crawl.fetch_counts
        return 502 if is_broken or 0.5 <= request.start_time < 20 else None

    crawl = OutageSimulation({HOST: 100}, get_failure)
    assert_complete(crawl, 100)
    assert crawl.now < 150


def test_requeued_failure_is_counted_once():
    crawl = OutageSimulation(
        {HOST: 9}, lambda request: 500 if get_page_number(request) == 4 else None, limits={"max_pages": 6}
    )
    assert crawl.run_to_end() == "max_pages"
    crawl.get_failure = lambda request: None
    crawl.restart_crawl()
    for expected_count in (1, 0):
        page = DeferredPage(make_entry("/4", begun=True), "http_500", ratings={})
        assert len(requeue_deferred_pages(crawl.state, [page])) == expected_count
    assert crawl.run_to_end() == "max_pages"
    assert crawl.get_progress()["pages"] == {"fetched": 6, "failed": 0, "skipped": 0, "queued": 3}


def test_progress_names_long_waits_with_their_end():
    def get_failure(request):
        return to_fetch_status(make_status_error(429, retry_after=3000)) if request.host == HOST else None

    page_counts = {HOST: 3, "b.example": 3}
    crawl = OutageSimulation(
        page_counts, get_failure, delays={"b.example": 86_400}, limits={"max_seconds": 60}
    )
    crawl.run_to_end()
    assert describe_omissions(build_progress(crawl.engine)) == [
        "a.example asked for a pause (Retry-After). The next request is at 1970-01-01 00:50:00 UTC.",
        "b.example gets one request every 86,400 s (Crawl-delay in its robots.txt, or fetch.delay). The next "
        "request is at 1970-01-02 00:00:00 UTC, and its queued pages take until 1970-01-03 00:00:00 UTC.",
    ]


def test_progress_gives_each_site_its_end_reason():
    crawl = OutageSimulation(
        {HOST: 100, "b.example": 100}, fail_between(0.25, 700, 502), limits={"max_pages_per_site": 50}
    )
    crawl.run_to_end()
    assert crawl.get_progress()["site_end_reasons"] == {HOST: "incomplete", "b.example": "max_pages_per_site"}
