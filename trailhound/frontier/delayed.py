"""The layers that queue an entry again after a delay: retries and revisits."""

import heapq
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from trailhound.frontier.entry import Entry, FetchStatus, QueueKey
from trailhound.frontier.layer import Layer, QueueKeyFilter, get_earliest_time

_MIN_PROBE_INTERVAL_SECONDS = 0.25
_MAX_PROBE_EXPONENT = 30


class Backoff(Struct, frozen=True):
    """An exponential backoff policy. Its fields are named as in the spec's `frontier.retry`."""

    count: int
    """The maximum number of retries."""
    initial: float
    """The delay in seconds before the first retry."""
    factor: float
    maximum: float
    """The maximum delay in seconds, jitter included."""
    jitter: float
    """The maximum fraction by which a delay is lengthened."""

    def compute_delay(self, attempt: int, jitter_key: str) -> float:
        """Return the seconds to wait after the zero-based `attempt`.

        The jitter is a hash of `attempt` and `jitter_key`, so a replay computes the same delay.
        """
        fraction = zlib.crc32(f"{attempt} {jitter_key}".encode()) / 2**32
        return min(self.initial * self.factor**attempt * (1 + self.jitter * fraction), self.maximum)

    def compute_probe_time(self, attempt: int, timeout_at: float, now: float) -> float:
        """Return when to test for the end of an outage after `attempt`. One test falls on `timeout_at`."""
        delay = max(self.compute_delay(min(attempt, _MAX_PROBE_EXPONENT), ""), _MIN_PROBE_INTERVAL_SECONDS)
        return min(now + delay, timeout_at) if now < timeout_at else now + delay


class DelayedLayer(Layer):
    """A layer that holds entries in memory and pushes each to `inner` at its due time."""

    def __init__(self, inner: Layer) -> None:
        super().__init__(inner)
        self._heap: list[tuple[float, int, Entry]] = []
        """The due time, the sequence number and the entry."""

    def __len__(self) -> int:
        """Return the number of delayed pages, excluding sitemaps."""
        return sum(1 for _, _, entry in self._heap if not entry.is_sitemap)

    def peek_next_entry(self) -> tuple[float, Entry] | None:
        """Return the entry that is due first, after its due time, or None if there is none."""
        return (self._heap[0][0], self._heap[0][2]) if self._heap else None

    def schedule_entry(self, entry: Entry, due_time: float) -> None:
        heapq.heappush(self._heap, (due_time, entry.sequence, entry))

    def take(self, now: float, is_eligible: QueueKeyFilter) -> Iterator[Entry]:
        while self._heap and self._heap[0][0] <= now:
            self.inner.push(heapq.heappop(self._heap)[2])
        return self.inner.take(now, is_eligible)

    def iter_queue_keys(self) -> Iterator[QueueKey]:
        yield from self.inner.iter_queue_keys()
        yield from self.iter_delayed_keys()

    def iter_delayed_keys(self) -> Iterator[QueueKey]:
        """Yield the key of each entry that this layer holds."""
        return (entry.queue_key for entry in self.iter_delayed_entries())

    def iter_delayed_entries(self) -> Iterator[Entry]:
        return (entry for _, _, entry in self._heap)

    def get_wake_time(self, now: float) -> float | None:
        # An entry that is already due needs no timer: the next `take` pushes it.
        due_time = self._heap[0][0] if self._heap and self._heap[0][0] > now else None
        return get_earliest_time(due_time, self.inner.get_wake_time(now))

    def save(self) -> Any:
        return self._heap

    def restore(self, state: Any) -> None:
        self._heap = msgspec.convert(state, list[tuple[float, int, Entry]])


class RetryLayer(DelayedLayer):
    """Retries each entry that had a retryable failure, up to `backoff.count` times."""

    checkpoint_key = "Retry"

    def __init__(self, inner: Layer, backoff: Backoff) -> None:
        super().__init__(inner)
        self._backoff = backoff

    def settle(self, entry: Entry, fetch_status: FetchStatus, now: float) -> FetchStatus | None:
        if not fetch_status.retryable or entry.attempt >= self._backoff.count:
            return self.inner.settle(entry, fetch_status, now)
        delay = max(self._backoff.compute_delay(entry.attempt, entry.url), fetch_status.retry_after or 0)
        self.schedule_entry(replace(entry, attempt=entry.attempt + 1), now + delay)
        return None


class RevisitLayer(DelayedLayer):
    """Queues a page again, under its `first_url`, after the seconds that `intervals` gives for its tag."""

    checkpoint_key = "Revisit"

    def __init__(self, inner: Layer, intervals: Mapping[str, float]) -> None:
        super().__init__(inner)
        self._intervals = intervals

    def settle(self, entry: Entry, fetch_status: FetchStatus, now: float) -> FetchStatus | None:
        interval = self._intervals.get(entry.tag)
        status = fetch_status.status
        # A skipped revisit is scheduled again, because the page may be blocked or redirected temporarily.
        is_recurring = status in ("fetched", "failed") or (status == "skipped" and entry.visit > 0)
        if interval is not None and is_recurring and not entry.is_sitemap:
            next_visit = replace(
                entry, url=entry.first_url, exact_url="", via=(), attempt=0, visit=entry.visit + 1
            )
            self.schedule_entry(next_visit, now + interval)
        return self.inner.settle(entry, fetch_status, now)
