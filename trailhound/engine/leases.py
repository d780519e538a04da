"""Batches frontier entries into leases, and allocates connections so that limits hold across workers.

A lease is the set of entries given to one fetch activity. A slot is one concurrent connection.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec import Struct

from trailhound.engine.jobs import HostQuota
from trailhound.engine.plan import CrawlPlan
from trailhound.engine.results import HostTiming
from trailhound.frontier.entry import Entry, QueueKey
from trailhound.frontier.layer import QueueKeyFilter, get_earliest_time
from trailhound.frontier.throttle import HostLimits

_TARGET_CONCURRENT_LEASES = 4
"""More than one, so that connections stay busy between one lease's result and the start of the next."""
_MANY_HOSTS_FACTOR = 3
"""A crawl has many hosts if their combined `per_host` is at least this multiple of `concurrency`."""
_MAX_LEASE_BYTES = 150_000
_MAX_ACTIVITY_DELAY_SECONDS = 1.0
"""The shortest timer of a default Temporal server. The activity itself sleeps for shorter delays."""
_MAX_TRACKED_HOSTS = 2000
_OVERDUE_SECONDS = 5.0
"""After this time, a lease's unsettled pages no longer count against their site's window."""


class HostState(Struct, array_like=True):
    """The most recent timing of a host."""

    seconds_per_page: float
    """The duration of a request plus `delay_seconds`."""
    delay_seconds: float
    ready_at: float
    """The earliest time of the next request."""


class OpenLease(Struct, rename={"applied_chunks": "parts"}):
    """A lease whose results are not fully applied, and the slots that it holds."""

    entries: dict[int, Entry]
    """The unsettled entries, by their index in the `FetchJob`."""
    slots: int
    hosts: dict[str, HostQuota]
    overdue_at: float
    applied_chunks: set[str] = set()
    """The names of the chunks applied so far. A chunk may arrive by signal and again in the final result."""
    has_ended: bool = False
    """Whether the activity has returned. The lease stays open until its stored chunks are loaded."""


class LeaseManager:
    """Tracks the open leases and the slots that they hold, in total and per host."""

    def __init__(self, plan: CrawlPlan, get_host_limits: Callable[[str], HostLimits]) -> None:
        self._plan = plan
        self._get_host_limits = get_host_limits
        self.open: dict[int, OpenLease] = {}
        """By lease number."""
        self.hosts: dict[str, HostState] = {}
        """By host name, least recently updated first."""
        self._used_slots = 0
        self._used_slots_by_host: Counter[str] = Counter()
        self._average_seconds_per_page = plan.lease_seconds
        """A moving average over all hosts, used as the estimate for a host without a timing."""

    @property
    def running_numbers(self) -> list[int]:
        """The numbers of the leases whose activity has not returned."""
        return [number for number, lease in self.open.items() if not lease.has_ended]

    def open_lease(
        self,
        number: int,
        take_entries: Callable[[QueueKeyFilter], Iterator[Entry]],
        queue_key_count: int,
        now: float,
    ) -> OpenLease | None:
        """Open and return lease `number`, or return None if no slot is free or no entry is eligible.

        `take_entries` must evaluate its filter lazily, before each entry, because the filter's result changes
        as the lease fills. `queue_key_count` is the estimate of how many hosts have queued entries.
        """
        plan = self._plan
        if plan.pages_per_slot > 1:
            max_slots = math.ceil(plan.concurrency / _TARGET_CONCURRENT_LEASES)
        else:
            max_slots = plan.concurrency
        slots = min(plan.concurrency - self._used_slots, max_slots)
        if slots <= 0:
            return None
        max_hosts = max(slots, queue_key_count // _TARGET_CONCURRENT_LEASES)
        page_counts: Counter[str] = Counter()

        def has_capacity(key: QueueKey) -> bool:
            page_count = page_counts[key.host]
            max_pages = min(slots, self._count_free_slots(key.host, now)) * self._get_pages_per_slot(key.host)
            return page_count < max_pages and (page_count > 0 or len(page_counts) < max_hosts)

        entries, estimated_bytes, filled_slots = [], 0, 0.0
        for entry in take_entries(has_capacity):
            host = entry.queue_key.host
            entries.append(entry)
            page_counts[host] += 1
            estimated_bytes += (
                len(entry.url) + len(entry.exact_url) + len(entry.site) + sum(map(len, entry.via)) + 60
            )
            filled_slots += 1 / self._compute_pages_per_slot(
                self.hosts[host].seconds_per_page if host in self.hosts else self._average_seconds_per_page
            )
            if filled_slots >= slots - 1e-9 or estimated_bytes > _MAX_LEASE_BYTES:
                break
        if not entries:
            return None
        quotas = self._allocate_host_quotas(page_counts, slots, queue_key_count, now)
        self.open[number] = lease = OpenLease(
            entries=dict(enumerate(entries)),
            slots=min(slots, sum(quota.slots for quota in quotas.values())),
            hosts=quotas,
            overdue_at=now + _OVERDUE_SECONDS,
        )
        self._update_used_slots(lease, sign=+1)
        return lease

    def restore_leases(self, leases: Mapping[int, OpenLease]) -> None:
        self.open = dict(leases)
        for lease in leases.values():
            self._update_used_slots(lease, sign=+1)

    def release_unused_slots(self, numbers: Iterable[int]) -> None:
        """Release the slots that these leases no longer have entries for. Unknown numbers are ignored."""
        for lease in filter(None, map(self.open.get, dict.fromkeys(numbers))):
            self._update_used_slots(lease, sign=-1)
            page_counts = Counter(entry.queue_key.host for entry in lease.entries.values())
            lease.slots = min(lease.slots, len(lease.entries))
            lease.hosts = {
                host: HostQuota(min(lease.hosts[host].slots, count)) for host, count in page_counts.items()
            }
            self._update_used_slots(lease, sign=+1)

    def record_host_timings(self, timings: Mapping[str, HostTiming], now: float) -> None:
        """Store `timings`, and evict the oldest hosts above `_MAX_TRACKED_HOSTS` whose delay has passed."""
        for host, timing in timings.items():
            self.hosts.pop(host, None)
            self.hosts[host] = HostState(
                seconds_per_page=timing.seconds_per_page + timing.delay_seconds,
                delay_seconds=timing.delay_seconds,
                ready_at=now + timing.delay_seconds,
            )
            self._average_seconds_per_page = (
                0.8 * self._average_seconds_per_page + 0.2 * timing.seconds_per_page
            )
        excess_count = max(0, len(self.hosts) - _MAX_TRACKED_HOSTS)
        for host in [host for host in list(self.hosts)[:excess_count] if self.hosts[host].ready_at <= now]:
            del self.hosts[host]

    def count_overdue_pages(self, now: float) -> Counter[str]:
        """Return, by site, the number of leased pages that are too slow for other pages to wait for."""
        overdue_leases = (lease for lease in self.open.values() if lease.overdue_at <= now)
        return Counter(entry.site for lease in overdue_leases for entry in lease.entries.values())

    def get_wake_time(self, now: float) -> float | None:
        """Return the next time at which a delayed host can be leased or a lease becomes overdue."""
        times = [host.ready_at - _MAX_ACTIVITY_DELAY_SECONDS for host in self.hosts.values()]
        if self._plan.window_sizes:
            times += [lease.overdue_at for lease in self.open.values()]
        return get_earliest_time(*(time for time in times if time > now))

    def _count_free_slots(self, host: str, now: float) -> int:
        host_state, used_slots = self.hosts.get(host), self._used_slots_by_host[host]
        limits = self._get_host_limits(host)
        max_slots = (
            1 if limits.delay_seconds else min(self._plan.per_host, limits.max_slots or self._plan.per_host)
        )
        if host_state is None:
            # The host's robots.txt may specify a delay, which can only be enforced within a single lease.
            return 0 if used_slots else max_slots
        if host_state.delay_seconds:
            return 0 if used_slots or host_state.ready_at > now + _MAX_ACTIVITY_DELAY_SECONDS else 1
        return max(0, max_slots - used_slots)

    def _get_pages_per_slot(self, host: str) -> int:
        return self._compute_pages_per_slot(self.hosts[host].seconds_per_page) if host in self.hosts else 1

    def _compute_pages_per_slot(self, seconds_per_page: float) -> int:
        """Return how many pages one connection fetches in `lease_seconds`, from 1 to `pages_per_slot`."""
        page_count = int(self._plan.lease_seconds / max(seconds_per_page, 1e-6))
        return max(1, min(page_count, self._plan.pages_per_slot))

    def _allocate_host_quotas(
        self, page_counts: Mapping[str, int], slots: int, queue_key_count: int, now: float
    ) -> dict[str, HostQuota]:
        """Give each host the slots that its pages require, plus an equal share of the remaining `slots`."""
        required_slots = {
            host: math.ceil(count / self._get_pages_per_slot(host)) for host, count in page_counts.items()
        }
        extra_slots = math.ceil(max(0, slots - sum(required_slots.values())) / len(page_counts))
        # With many hosts, one more slot each keeps a lease from ending on a single host's last pages.
        if queue_key_count * self._plan.per_host >= _MANY_HOSTS_FACTOR * self._plan.concurrency:
            extra_slots += 1
        return {
            host: HostQuota(
                slots=min(required_slots[host] + extra_slots, count, self._count_free_slots(host, now)),
                initial_delay_seconds=max(0, self.hosts[host].ready_at - now) if host in self.hosts else 0,
                min_delay_seconds=self._get_host_limits(host).delay_seconds,
                max_consecutive_failures=self._get_host_limits(host).max_consecutive_failures,
            )
            for host, count in page_counts.items()
        }

    def _update_used_slots(self, lease: OpenLease, *, sign: int) -> None:
        """Add the slots of `lease` to the totals if `sign` is +1, or subtract them if it is -1."""
        self._used_slots += sign * lease.slots
        for host, quota in lease.hosts.items():
            self._used_slots_by_host[host] += sign * quota.slots
            if not self._used_slots_by_host[host]:
                del self._used_slots_by_host[host]
