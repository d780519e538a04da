"""The engine's leases, executed by simulated workers on a simulated clock."""

import heapq
from collections import Counter, deque
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.frontiers import make_entry, make_plan
from trailhound.engine.engine import ControlState, CrawlEngine
from trailhound.engine.jobs import CloseRoundJob, FetchJob
from trailhound.engine.results import ChunkedResult, HostTiming, PageResult, ResultChunk
from trailhound.engine.state import CrawlState
from trailhound.frontier.entry import FetchStatus
from trailhound.urls import get_host

HOST_DOWN_STATUS = FetchStatus("failed", "connection", retryable=True, pause_host=True, host_down=True)


class RunningLease(NamedTuple):
    end_time: float
    number: int
    job: FetchJob
    result: ChunkedResult


class LoggedRequest(NamedTuple):
    start_time: float
    host: str
    url: str


class LeaseSimulation:
    """A crawl with `page_counts[host]` queued pages. It checks the slot limits after each scheduling step."""

    def __init__(self, page_counts, delays=None, dead_hosts=(), latency=0.1, **spec):
        self.state = CrawlState(make_plan(**spec))
        self.engine = CrawlEngine(self.state, ControlState(started_at=0))
        self.delays, self.dead_hosts, self.latency = delays or {}, dead_hosts, latency
        self.now = 0.0
        self.running_leases = []
        """A heap, ordered by end time."""
        self.requests = []
        self.used_slot_samples = []
        for host, page_count in page_counts.items():
            for number in range(page_count):
                self.state.frontier.top.push(make_entry(f"https://{host}/{number}"))

    def run_to_end(self):
        """Return the end reason."""
        while True:
            self.start_leases()
            if ended_by := self.engine.get_end_reason():
                return ended_by
            wake_time = self.engine.get_wake_time(self.now)
            if self.running_leases and (wake_time is None or self.running_leases[0].end_time <= wake_time):
                lease = heapq.heappop(self.running_leases)
                self.now = lease.end_time
                self.engine.apply_result(lease.job, lease.result, self.now)
            else:
                self.now = wake_time + 0.002

    def start_leases(self):
        """Start the leases that are due, and return the jobs of all running leases."""
        for job in self.engine.schedule_jobs(self.now):
            if isinstance(job, FetchJob):
                heapq.heappush(self.running_leases, self._execute_lease(job))
            elif isinstance(job, CloseRoundJob):
                self.engine.apply_result(job, ChunkedResult(), self.now)
                return self.start_leases()
        jobs = [lease.job for lease in self.running_leases]
        self.used_slot_samples.append(sum(job.slots for job in jobs))
        assert self.used_slot_samples[-1] <= self.state.plan.concurrency
        for host in {host for job in jobs for host in job.hosts}:
            host_slots = [job.hosts[host].slots for job in jobs if host in job.hosts]
            assert 0 < min(host_slots) <= sum(host_slots) <= self.state.plan.per_host
        return jobs

    def get_request_times(self, host):
        return sorted(request.start_time for request in self.requests if request.host == host)

    def _execute_lease(self, job: FetchJob):
        # Heaps of the time at which each slot is next free: for the whole lease, and for each host.
        slot_times = [self.now] * job.slots
        host_slot_times = {
            host: [self.now + quota.initial_delay_seconds] * (1 if host in self.delays else quota.slots)
            for host, quota in job.hosts.items()
        }
        remaining_indexes = {host: deque() for host in job.hosts}
        for index, leased_entry in enumerate(job.entries):
            remaining_indexes[get_host(leased_entry.url)].append(index)
        pages = []
        while candidates := [
            (max(slot_times[0], host_slot_times[host][0]), indexes[0], host)
            for host, indexes in remaining_indexes.items()
            if indexes
        ]:
            start_time, _, host = min(candidates)
            index, is_dead = remaining_indexes[host].popleft(), host in self.dead_hosts
            if start_time > self.now + job.deadline_seconds:
                pages.append(PageResult(index, FetchStatus("returned"), was_requested=False))
                continue
            heapq.heapreplace(slot_times, start_time + self.latency)
            heapq.heapreplace(host_slot_times[host], start_time + self.latency + self.delays.get(host, 0))
            self.requests.append(LoggedRequest(start_time, host, job.entries[index].url))
            pages.append(
                PageResult(index, HOST_DOWN_STATUS if is_dead else FetchStatus(), was_requested=not is_dead)
            )
        timings = {
            host: HostTiming(self.latency, self.delays.get(host, 0))
            for host in job.hosts
            if host not in self.dead_hosts
        }
        result = ChunkedResult([ResultChunk("chunk", job.number, pages)], hosts=timings)
        return RunningLease(max(slot_times), job.number, job, result)


@settings(max_examples=40)
@given(
    page_counts=st.lists(st.integers(1, 60), min_size=1, max_size=8),
    delay=st.sampled_from([0.05, 0.7, 5]),
    concurrency=st.integers(1, 40),
    per_host=st.integers(1, 12),
    order=st.sampled_from(["priority", "lifo"]),
    max_pages=st.none() | st.integers(1, 100),
    max_pages_per_site=st.none() | st.integers(1, 30),
)
def test_leases_respect_slot_limits_delays_and_page_limits(
    page_counts, delay, concurrency, per_host, order, max_pages, max_pages_per_site
):
    crawl = LeaseSimulation(
        {f"h{number}.example": count for number, count in enumerate(page_counts)},
        delays={"h0.example": delay},
        fetch={"concurrency": concurrency, "per_host": per_host},
        frontier={"order": order},
        limits={"max_pages": max_pages, "max_pages_per_site": max_pages_per_site},
    )
    ended_by = crawl.run_to_end()
    expected_count = min(
        max_pages or 1000, sum(min(count, max_pages_per_site or count) for count in page_counts)
    )
    distinct_urls = {request.url for request in crawl.requests}
    assert len(crawl.requests) == len(distinct_urls) == crawl.state.stats.fetched == expected_count
    assert max(Counter(request.host for request in crawl.requests).values()) <= (max_pages_per_site or 1000)
    assert ended_by == ("exhausted" if expected_count == sum(page_counts) else "max_pages")
    assert all(later - earlier >= delay for earlier, later in pairwise(crawl.get_request_times("h0.example")))


def test_leases_keep_all_slots_busy_with_fifty_hosts():
    crawl = LeaseSimulation({f"h{number}.example": 200 for number in range(50)})
    crawl.run_to_end()
    assert mean(crawl.used_slot_samples[: len(crawl.used_slot_samples) * 3 // 4]) >= 31
    assert crawl.now < 1.3 * 10_000 * crawl.latency / 32


def test_host_with_long_delay_does_not_starve_other_hosts():
    crawl = LeaseSimulation({"slow.example": 50, "quick.example": 400}, delays={"slow.example": 10})
    crawl.run_to_end()
    assert crawl.get_request_times("quick.example")[-1] < 1.3 * 400 * crawl.latency / 4
    assert crawl.get_request_times("slow.example")[-1] < 50 * 10.2


def test_per_site_leases_sites_round_robin():
    crawl = LeaseSimulation(
        {"big.example": 500, "small.example": 5},
        per_site=True,
        fetch={"concurrency": 1},
        frontier={"order": "lifo"},
    )
    crawl.run_to_end()
    assert Counter(request.host for request in crawl.requests[:10])["small.example"] == 5


def test_dead_host_fails_quickly_and_does_not_count_against_max_pages():
    page_counts = {"dead.example": 5000, "live.example": 100}
    crawl = LeaseSimulation(page_counts, dead_hosts={"dead.example"}, limits={"max_pages": 110})
    assert crawl.run_to_end() == "exhausted"
    assert (crawl.state.stats.fetched, crawl.state.stats.failed) == (100, 5000)
    assert len(crawl.get_request_times("dead.example")) <= 16
    assert crawl.now < 10


def test_page_of_recovered_host_counts_against_max_pages_once_requested():
    crawl = LeaseSimulation({"a.example": 20}, dead_hosts={"a.example"}, limits={"max_pages": 6})
    crawl.start_leases()
    crawl.dead_hosts = ()
    assert crawl.run_to_end() == "max_pages"
    assert crawl.state.stats.fetched == 6


def test_overdue_page_does_not_block_its_site_window():
    crawl = LeaseSimulation({"a.example": 1, "b.example": 1}, latency=30, objectives=[{"goal": "prices"}])
    crawl.state.frontier.top.push(make_entry("https://a.example/next"))
    job = crawl.start_leases()[0]
    early_result = ChunkedResult(hosts={"a.example": HostTiming(seconds_per_page=3, delay_seconds=0)})
    crawl.engine.apply_early_result(job.number, early_result, now=1)
    crawl.run_to_end()
    assert crawl.get_request_times("a.example")[1] < 10
