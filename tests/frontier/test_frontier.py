"""A stateful property test that compares the frontier with a simple reference model."""

from dataclasses import dataclass
from itertools import count

import msgspec
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.support.frontiers import make_entry, make_plan, round_trip_json
from trailhound.frontier.entry import Entry, FetchStatus
from trailhound.frontier.frontier import Frontier
from trailhound.pipeline.plan_builder import Tuning

HOSTS = ["a.example", "b.example", "c.example"]
TAGS = ["default", "news"]
MAX_RETRIES = 2
DELAY_SECONDS = 2
hosts, tags, priorities = st.sampled_from(HOSTS), st.sampled_from(TAGS), st.integers(0, 3)


@dataclass
class ReferenceEntry:
    """The reference model's state of one URL."""

    host: str
    tag: str
    priority: int
    sequence: int
    attempt: int = 0


class FrontierStateMachine(RuleBasedStateMachine):
    frontier: Frontier

    @initialize(
        order=st.sampled_from(["priority", "fifo", "lifo"]),
        per_site=st.booleans(),
        hot_size=st.integers(1, 8),
    )
    def create_frontier(self, order, per_site, hot_size):
        retry = {"count": MAX_RETRIES, "initial": DELAY_SECONDS, "factor": 1, "jitter": 0}
        self.plan = make_plan(
            Tuning(hot_size=hot_size), per_site=per_site, frontier={"order": order, "retry": retry}
        ).frontier
        self.frontier = Frontier(self.plan, on_pruned=None)
        self.now, self.sequence, self.segments = 0, count(1), {}
        self.entries, self.queued, self.leased, self.retry_times, self.finished = {}, set(), {}, {}, set()
        self.resume_times, self.last_served = {}, {}

    @rule(links=st.lists(st.tuples(hosts, st.integers(0, 20), tags, priorities), min_size=1, max_size=8))
    def push_links(self, links):
        for host, number, tag, priority in links:
            url = f"https://{host}/{number}"
            rejection_reason = self.frontier.top.push(make_entry(url, tag=tag, priority=priority))
            assert rejection_reason == ("seen" if url in self.entries else None)
            if rejection_reason is None:
                self.entries[url] = ReferenceEntry(host, tag, priority, next(self.sequence))
                self.queued.add(url)

    @rule(max_count=st.integers(1, 5), busy_hosts=st.sets(hosts, max_size=2))
    def take_entries(self, max_count, busy_hosts):
        due = sorted(
            (due_time, self.entries[url].sequence, url)
            for url, due_time in self.retry_times.items()
            if due_time <= self.now
        )
        for _, _, url in due:
            del self.retry_times[url]
            self.entries[url].sequence = next(self.sequence)
            self.queued.add(url)
        for _ in range(max_count):
            taken = self._take_next_entry(busy_hosts)
            eligible_urls = [url for url in self.queued if self._is_eligible(self.entries[url], busy_hosts)]
            assert (taken and taken.url) == min(eligible_urls, key=self._get_rank, default=None)
            if taken:
                self.queued.remove(taken.url)
                self.leased[taken.url] = taken
                self.last_served[taken.site] = next(self.sequence) if self.plan.is_round_robin else 0

    @precondition(lambda self: self.leased)
    @rule(index=st.integers(0, 9), status=st.sampled_from(["fetched", "returned", "http_500", "http_429"]))
    def settle_entry(self, index, status):
        url = sorted(self.leased)[index % len(self.leased)]
        reference, has_failed = self.entries[url], status.startswith("http")
        fetch_status = FetchStatus("failed", status, retryable=True) if has_failed else FetchStatus(status)
        if status == "http_429":
            fetch_status.pause_host, fetch_status.retry_after = True, DELAY_SECONDS
            self.resume_times[reference.host] = self.now + DELAY_SECONDS
        final_status = self.frontier.top.settle(self.leased.pop(url), fetch_status, self.now)
        if status == "returned":
            self.queued.add(url)
        elif has_failed and reference.attempt < MAX_RETRIES:
            reference.attempt += 1
            self.retry_times[url] = self.now + DELAY_SECONDS
        else:
            self.finished.add(url)
        assert (final_status is not None) == (url in self.finished)

    @precondition(lambda self: self.queued)
    @rule(index=st.integers(0, 50), priority=st.integers(0, 6))
    def increase_priority(self, index, priority):
        url = sorted(self.queued)[index % len(self.queued)]
        can_increase = url in self.frontier.queue and priority > self.entries[url].priority
        assert self.frontier.queue.increase_priority(url, priority) == can_increase
        if can_increase:
            self.entries[url].priority = priority

    @rule(tag=tags, seconds=st.integers(0, 3))
    def pause_tag(self, tag, seconds):
        self.frontier.pauses.paused_tags[tag] = self.resume_times[tag] = self.now + seconds

    @rule(seconds=st.integers(1, 3))
    def advance_time(self, seconds):
        self.now += seconds

    @rule()
    def page_out_excess(self):
        while self.frontier.queue.excess_count:
            name = f"segment-{next(self.sequence)}"
            self.segments[name] = msgspec.json.encode(self.frontier.queue.evict_segment(name))

    @rule()
    def save_and_restore(self):
        state, self.frontier = round_trip_json(self.frontier.save()), Frontier(self.plan, on_pruned=None)
        self.frontier.restore(state)
        # The exact seen set is not in a checkpoint. In a crawl, the store's URL log holds these URLs.
        for url in self.entries:
            self.frontier.seen.urls.add(url)

    @invariant()
    def check_each_url_is_in_one_state(self):
        assert len(self.frontier) == len(self.queued) + len(self.retry_times)
        assert sorted([*self.queued, *self.leased, *self.retry_times, *self.finished]) == sorted(self.entries)
        expected_keys = {
            (self.entries[url].host, self.entries[url].tag) for url in [*self.queued, *self.retry_times]
        }
        assert {(key.host, key.tag) for key in self.frontier.top.iter_queue_keys()} == expected_keys

    @invariant()
    def check_wake_time_covers_next_retry(self):
        if self.retry_times and min(self.retry_times.values()) > self.now:
            assert self.now < self.frontier.top.get_wake_time(self.now) <= min(self.retry_times.values())

    def _take_next_entry(self, busy_hosts):
        queue = self.frontier.queue
        while not (
            taken := next(self.frontier.top.take(self.now, lambda key: key.host not in busy_hosts), None)
        ):
            if (name := queue.required_segment) is None:
                return None
            queue.load_segment(name, msgspec.json.decode(self.segments.pop(name), type=list[Entry]))
        return taken

    def _is_eligible(self, reference, busy_hosts):
        return (
            reference.host not in busy_hosts
            and max(self.resume_times.get(name, 0) for name in (reference.host, reference.tag)) <= self.now
        )

    def _get_rank(self, url):
        reference = self.entries[url]
        ranks_by_order = {
            "priority": (-reference.priority, reference.sequence),
            "fifo": reference.sequence,
            "lifo": -reference.sequence,
        }
        return self.last_served.get(reference.host, 0), ranks_by_order[self.plan.order]


TestFrontier = FrontierStateMachine.TestCase
TestFrontier.settings = settings(max_examples=80, stateful_step_count=50)
