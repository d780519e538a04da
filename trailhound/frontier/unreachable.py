"""The layer that limits retries per unreachable host, so that its URLs do not each use their own retries.

It sees only hosts that never returned a page, except when a history with `rules_version` 1 is replayed.
"""

from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from trailhound.frontier.delayed import Backoff
from trailhound.frontier.entry import Entry, FetchStatus
from trailhound.frontier.layer import Layer
from trailhound.urls import get_host

HOST_DOWN = "host_down"
_EXTRA_ROUNDS = 4
"""The additional rounds for a host that has responded before.

Such a host is more likely to recover, and has more queued URLs that would fail.
"""


class _Outage(Struct, array_like=True):
    """The consecutive failures of one host. All the failures within one backoff delay are one round."""

    round_count: int = 0
    round_end_time: float = -1


class _UnreachableHostLayerState(Struct, rename={"responsive_hosts": "has_answered"}):
    outages: dict[str, _Outage] = {}
    responsive_hosts: dict[str, None] = {}
    """An ordered set of the hosts that have responded at least once."""


class UnreachableHostLayer(Layer):
    """Counts the rounds of `host_down` failures per host, and makes them final after the last round."""

    checkpoint_key = "Outages"

    def __init__(self, inner: Layer, backoff: Backoff) -> None:
        super().__init__(inner)
        self._backoff = backoff
        self._state = _UnreachableHostLayerState()

    def has_exhausted_retries(self, entry: Entry, now: float) -> bool:
        """Return whether `entry` should fail without a request, because its host has no rounds left.

        This lasts until the current round ends. An entry that is taken after that tries the host again.
        """
        if not self._state.outages:
            return False
        host = get_host(entry.url)
        outage = self._state.outages.get(host)
        return (
            outage is not None
            and now <= outage.round_end_time
            and outage.round_count >= self._get_max_rounds(host)
        )

    def reset_rounds(self) -> None:
        self._state.outages.clear()

    def settle(self, entry: Entry, fetch_status: FetchStatus, now: float) -> FetchStatus | None:
        host = get_host(entry.url)
        if fetch_status.host_down:
            fetch_status = self._record_failure(host, fetch_status, now)
        elif fetch_status.status != "returned":
            self._state.outages.pop(host, None)
            self._state.responsive_hosts[host] = None
        return self.inner.settle(entry, fetch_status, now)

    def save(self) -> Any:
        return self._state

    def restore(self, state: Any) -> None:
        self._state = msgspec.convert(state, _UnreachableHostLayerState)

    def _record_failure(self, host: str, fetch_status: FetchStatus, now: float) -> FetchStatus:
        """Return `fetch_status` with a retry at the end of the round, or with none after the last round."""
        outage = self._state.outages.setdefault(host, _Outage())
        if now > outage.round_end_time:
            attempt = min(outage.round_count, self._backoff.count + _EXTRA_ROUNDS)
            delay = max(self._backoff.compute_delay(attempt, host), fetch_status.retry_after or 0)
            outage.round_count += 1
            outage.round_end_time = now + delay
        if outage.round_count >= self._get_max_rounds(host):
            return replace(fetch_status, retryable=False, pause_host=False)
        return replace(fetch_status, retry_after=outage.round_end_time - now)

    def _get_max_rounds(self, host: str) -> int:
        max_rounds = self._backoff.count + 1
        return max_rounds + _EXTRA_ROUNDS if host in self._state.responsive_hosts else max_rounds
