"""The layer that probes failing hosts, and blocks them during an outage. See `host_health` for the rules."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from trailhound.frontier.delayed import Backoff
from trailhound.frontier.entry import Entry, FetchStatus, QueueKey
from trailhound.frontier.failures import is_transient_failure
from trailhound.frontier.host_health import MIN_FAILURE_LIMIT, HostHealth, Settlement
from trailhound.frontier.layer import Layer, QueueKeyFilter, get_earliest_time
from trailhound.frontier.pauses import PauseLayer
from trailhound.frontier.throttle import HostLimits
from trailhound.urls import get_host

_HEALTHY_LIMITS = HostLimits(max_consecutive_failures=MIN_FAILURE_LIMIT)
_NO_LIMITS = HostLimits()


class ProbeTarget(NamedTuple):
    """A page that was fetched successfully."""

    url: str
    site: str


class _OutageLayerState(Struct):
    probe_targets: dict[str, list[ProbeTarget]] = {}
    health_by_host: dict[str, HostHealth] = {}


class OutageLayer(Layer):
    """Tracks the health of each host that has returned a page.

    The engine passes each result to `record_result` before the frontier's `settle`, and takes probes from
    `take_probes`. So the other layers never see a probe, and settle each entry once for each `take`.
    With an `outage_timeout` of None, the layer does nothing.
    """

    checkpoint_key = "HostHealth"

    def __init__(
        self, inner: Layer, pauses: PauseLayer, backoff: Backoff, outage_timeout: float | None
    ) -> None:
        super().__init__(inner)
        self._pauses = pauses
        self._backoff = backoff
        self._outage_timeout = outage_timeout
        self.probe_targets: dict[str, list[ProbeTarget]] = {}
        """By host, its latest two pages, which are the least likely to be cached. A probe uses the first."""
        self.health_by_host: dict[str, HostHealth] = {}

    def __len__(self) -> int:
        """Return the number of held pages, excluding sitemaps."""
        return sum(1 for entry in self.iter_held_entries() if not entry.is_sitemap)

    def iter_held_entries(self) -> Iterator[Entry]:
        return (entry for health in self.health_by_host.values() for entry, _ in health.held)

    def add_probe_target(self, target: ProbeTarget) -> None:
        """Use `target` for its host, unless the host has one."""
        self.probe_targets.setdefault(get_host(target.url), [target])

    def get_limits(self, host: str) -> HostLimits:
        if health := self.health_by_host.get(host):
            return health.limits
        return _HEALTHY_LIMITS if host in self.probe_targets else _NO_LIMITS

    def has_timed_out(self, host: str) -> bool:
        health = self.health_by_host.get(host)
        return health is not None and health.has_timed_out

    def get_probe_time(self, host: str) -> float:
        """Return the earliest time of the next probe of `host`, which must have a `HostHealth`."""
        return max(self.health_by_host[host].next_probe_at, self._pauses.paused_hosts.get(host, 0))

    def record_result(self, entry: Entry, fetch_status: FetchStatus, now: float) -> list[Settlement]:
        """Return what to settle now: the entry unless it is held, or the failures that a probe releases."""
        settlement = Settlement(entry, fetch_status)
        if self._outage_timeout is None:
            return [settlement]
        host = get_host(entry.url)
        if entry.is_probe:
            return self._record_probe_result(host, settlement, self._outage_timeout, now)
        if fetch_status.status == "fetched" and not entry.is_sitemap:
            target = ProbeTarget(entry.exact_url or entry.url, entry.site)
            self.probe_targets[host] = [target, *self.probe_targets.get(host, [])[:1]]
        if not is_transient_failure(fetch_status):
            if fetch_status.status != "returned" and (health := self.health_by_host.get(host)):
                health.record_response(entry.url, self._backoff, now)
            return [settlement]
        if host not in self.probe_targets:
            return [settlement]
        if fetch_status.pause_host:
            self._pauses.pause_host(entry, fetch_status, now)
        health = self.health_by_host.setdefault(host, HostHealth())
        immediate = health.record_failure(settlement, self._backoff, now)
        return [] if immediate is None else [immediate]

    def take_probes(self, now: float, is_eligible: Callable[[Entry], bool]) -> Iterator[Entry]:
        """Yield the probes that are due and that `is_eligible` accepts, and record each as in flight."""
        for host, health in self.health_by_host.items():
            if health.needs_probe and self.get_probe_time(host) <= now:
                url, site = self.probe_targets[host][0]
                # Both targets may have broken, so every third probe requests a URL that is waiting.
                if health.is_in_outage and health.failed_probe_count % 3 == 0 < health.failed_probe_count:
                    url = health.failed_url
                probe = Entry(url, site, begun=True, is_probe=True)
                if is_eligible(probe):
                    health.probed_count = len(health.held)
                    yield probe

    def take(self, now: float, is_eligible: QueueKeyFilter) -> Iterator[Entry]:
        blocked_hosts = {host for host, health in self.health_by_host.items() if health.is_blocked}
        if not blocked_hosts:
            return self.inner.take(now, is_eligible)
        return self.inner.take(now, lambda key: key.host not in blocked_hosts and is_eligible(key))

    def iter_queue_keys(self) -> Iterator[QueueKey]:
        yield from self.inner.iter_queue_keys()
        yield from (entry.queue_key for entry in self.iter_held_entries())

    def get_wake_time(self, now: float) -> float | None:
        probe_times = (health.next_probe_at for health in self.health_by_host.values() if health.needs_probe)
        return get_earliest_time(*(time for time in probe_times if time > now), self.inner.get_wake_time(now))

    def save(self) -> Any:
        return _OutageLayerState(self.probe_targets, self.health_by_host)

    def restore(self, state: Any) -> None:
        saved = msgspec.convert(state, _OutageLayerState)
        self.probe_targets, self.health_by_host = saved.probe_targets, saved.health_by_host

    def _record_probe_result(
        self, host: str, result: Settlement, outage_timeout: float, now: float
    ) -> list[Settlement]:
        health, (probe, fetch_status) = self.health_by_host[host], result
        if fetch_status.status == "returned":
            health.probed_count = None
            return []
        if not is_transient_failure(fetch_status):
            return health.record_probe_success(self._backoff, now)
        if fetch_status.retry_after is not None:
            self._pauses.pause_host(probe, fetch_status, now)
        self.probe_targets[host].reverse()
        if not (health.is_in_outage or health.failed_probe_count or fetch_status.cause == health.cause):
            # The target may have a fault of its own, so try the other one first.
            health.probed_count, health.failed_probe_count = None, 1
            return []
        return health.record_probe_failure(fetch_status.cause, self._backoff, outage_timeout, now)
