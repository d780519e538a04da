"""The state machine that attributes the transient failures of one host to their URLs or to an outage.

- Healthy: failures use the URL's retries. One that could become final is held until a probe has run.
- Suspect: failures are consecutive, so no page is requested until a probe has run.
- Outage: a probe failed. Entries stay queued and use no retries, and probes repeat with backoff.

A probe requests a page that worked. If it works again, the held failures belong to their URLs.
"""

from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from trailhound.frontier.delayed import Backoff
from trailhound.frontier.entry import Entry, FetchStatus
from trailhound.frontier.failures import ACCESS_DENIED_CAUSES, RATE_LIMIT_CAUSES
from trailhound.frontier.throttle import HostLimits, Throttle

MIN_FAILURE_LIMIT = 8
_MAX_FAILURE_LIMIT = 256
_MAX_UNPROBED_SECONDS = 10
"""A host that has returned only failures for this long is suspect, however few they are."""
_OUTAGE_RECURRENCE_SECONDS = 60
"""An outage this soon after the previous one is treated as a rate limit, whatever its cause."""
_MIN_RECOVERIES_OF_FLAKY_HOST = 2
_MAX_TRACKED_FAILURES = 500
_OVERLOAD_CAUSES = RATE_LIMIT_CAUSES | {"http_503"}
_RETURNED = FetchStatus("returned")


class Settlement(NamedTuple):
    """An entry, and the status to pass to the frontier's `settle` for it."""

    entry: Entry
    fetch_status: FetchStatus


class _FirstFailure(NamedTuple):
    """A URL's first failure, with its host's counters at that time."""

    cause: str
    recovery_count: int
    delay_seconds: float


class HostHealth(Struct, omit_defaults=True):
    """The state of a host that has had a transient failure. It is stored in checkpoints."""

    cause: str = ""
    """The cause of the latest failure."""
    failed_url: str = ""
    failing_since: float | None = None
    """The time of the first failure after the last progress. The outage timeout counts from it."""
    failure_count: int = 0
    """The number of consecutive failures."""
    failure_limit: int = MIN_FAILURE_LIMIT
    """The `failure_count` at which the host is suspect. It doubles with each probe that disproves that."""
    is_suspect: bool = False
    is_in_outage: bool = False
    has_timed_out: bool = False
    held: list[Settlement] = []
    probed_count: int | None = None
    """The number of `held` failures that precede the probe in flight, or None if there is no such probe."""
    failed_probe_count: int = 0
    next_probe_at: float = 0
    recovered_at: float | None = None
    first_failures: dict[str, _FirstFailure] = {}
    """By URL, for the URLs that are being retried."""
    recovery_count: int = 0
    """The number of URLs that have succeeded after a failure."""
    throttle: Throttle = field(default_factory=Throttle)

    @property
    def is_blocked(self) -> bool:
        return self.is_suspect or self.is_in_outage

    @property
    def needs_probe(self) -> bool:
        return self.probed_count is None and (self.is_blocked or bool(self.held))

    @property
    def limits(self) -> HostLimits:
        return HostLimits(self.throttle.max_slots, self.throttle.delay_seconds, self.failure_limit)

    def record_response(self, url: str, backoff: Backoff, now: float) -> None:
        """Record a result for `url` that is not a transient failure."""
        if not self.is_blocked:
            self._reset_failures()
        self.throttle.record_response(now)
        if first_failure := self.first_failures.pop(url, None):
            self.recovery_count += 1
            # The URL is not forbidden, so the host limited the rate. One episode doubles the delay once.
            is_same_rate = first_failure.delay_seconds == self.throttle.delay_seconds
            if first_failure.cause in _OVERLOAD_CAUSES and is_same_rate:
                self.throttle.increase_delay(backoff.maximum, now)

    def record_failure(self, failure: Settlement, backoff: Backoff, now: float) -> Settlement | None:
        """Record a transient failure. Return how to settle it now, or None if it is held for a probe."""
        entry, status = failure
        self.failed_url = entry.url
        if self.is_in_outage:
            return _requeue_without_retry(entry)
        self.cause = status.cause
        self.failure_count += 1
        if self.failing_since is None:
            self.failing_since = now
        self._track_failure(entry.url, status.cause)
        if status.cause == "http_429" and not self.throttle.delay_seconds:
            self.throttle.increase_delay(backoff.maximum, now)
        if self.failure_count >= self.failure_limit or now >= self.failing_since + _MAX_UNPROBED_SECONDS:
            self.is_suspect = True
        # The last two attempts are both probed, so a final failure lies between two successful probes.
        has_spare_retries = status.retryable and entry.attempt + 1 < backoff.count
        if has_spare_retries and not (self.is_suspect or status.host_down):
            # The host's pause is the delay. A retry directly after it shows whether the rate is too high.
            return _retry_in_order(entry) if status.pause_host else failure
        self.held.append(failure)
        return None

    def record_probe_success(self, backoff: Backoff, now: float) -> list[Settlement]:
        """End the outage, or release the failures that precede the probe and return how to settle them."""
        probed_count, self.probed_count = self.probed_count or 0, None
        if self.is_in_outage:
            # `failing_since` remains until a page succeeds, so a URL that crashes its host times out.
            self.is_in_outage = self.has_timed_out = False
            self.recovered_at = now
            self.throttle.ramp_up_page_count = 0
            return []
        if self.is_suspect:
            self.failure_limit = min(2 * self.failure_limit, _MAX_FAILURE_LIMIT)
        self.is_suspect = False
        self._reset_failures()
        released, self.held = self.held[:probed_count], self.held[probed_count:]
        return [self._attribute_to_url(failure, backoff) for failure in released]

    def record_probe_failure(
        self, cause: str, backoff: Backoff, timeout_seconds: float, now: float
    ) -> list[Settlement]:
        """Start or extend an outage. Return the settlements that requeue the held entries."""
        if not self.is_in_outage:
            is_recurring = (
                self.recovered_at is not None and now < self.recovered_at + _OUTAGE_RECURRENCE_SECONDS
            )
            if cause in RATE_LIMIT_CAUSES or is_recurring:
                self.throttle.increase_delay(backoff.maximum, now)
        self.cause, self.is_in_outage, self.is_suspect, self.probed_count = cause, True, False, None
        self.failure_count, self.failure_limit = 0, MIN_FAILURE_LIMIT
        self.first_failures.clear()
        if self.failing_since is None:
            self.failing_since = now
        timeout_at = self.failing_since + timeout_seconds
        self.has_timed_out = now >= timeout_at
        self.next_probe_at = backoff.compute_probe_time(self.failed_probe_count, timeout_at, now)
        self.failed_probe_count += 1
        released, self.held = self.held, []
        return [_requeue_without_retry(entry) for entry, _ in released]

    def restart_timeout(self) -> None:
        """Probe immediately, and count the outage timeout from the next failure."""
        self._reset_failures()
        self.has_timed_out, self.next_probe_at = False, 0

    def _reset_failures(self) -> None:
        self.failing_since, self.failure_count, self.failed_probe_count = None, 0, 0

    def _track_failure(self, url: str, cause: str) -> None:
        if url not in self.first_failures:
            self.first_failures[url] = _FirstFailure(cause, self.recovery_count, self.throttle.delay_seconds)
            if len(self.first_failures) > _MAX_TRACKED_FAILURES:
                del self.first_failures[next(iter(self.first_failures))]

    def _attribute_to_url(self, failure: Settlement, backoff: Backoff) -> Settlement:
        """Return how to settle a held failure after a successful probe."""
        entry, status = failure
        if status.cause in ACCESS_DENIED_CAUSES:
            # A rate limit may have admitted only the probe, so confirm once. A host that is known to have
            # a rate limit gets all retries.
            if entry.attempt == 0 and backoff.count:
                return _retry_in_order(entry)
            status = replace(status, retryable=self.throttle.delay_seconds > 0)
        is_final = not status.retryable or entry.attempt >= backoff.count
        first_failure = self.first_failures.pop(entry.url, None) if is_final else None
        if first_failure and backoff.count and self._has_been_flaky_since(first_failure):
            return _requeue_without_retry(entry)
        return Settlement(entry, replace(status, host_down=False, pause_host=False, retry_after=None))

    def _has_been_flaky_since(self, first_failure: _FirstFailure) -> bool:
        """Return whether other URLs have recovered or the rate has dropped, so more retries may succeed."""
        return (
            self.recovery_count - first_failure.recovery_count >= _MIN_RECOVERIES_OF_FLAKY_HOST
            or self.throttle.delay_seconds > first_failure.delay_seconds
        )


def _retry_in_order(entry: Entry) -> Settlement:
    """Use one of the retries of `entry`, which keeps its position in the queue."""
    return Settlement(replace(entry, attempt=entry.attempt + 1), _RETURNED)


def _requeue_without_retry(entry: Entry) -> Settlement:
    return Settlement(replace(entry, attempt=0), _RETURNED)
