"""The reduced request rate of a host that applied a rate limit or has just recovered from an outage."""

from typing import NamedTuple

from msgspec import Struct

_INITIAL_DELAY_SECONDS = 0.025
_DELAY_HALF_LIFE_SECONDS = 600
_PAGES_PER_ADDED_SLOT = 4
_RAMP_UP_PAGES = 256


class HostLimits(NamedTuple):
    """The limits that a host's recent failures put on a lease, in addition to those of the spec."""

    max_slots: int | None = None
    delay_seconds: float = 0
    max_consecutive_failures: int = 0
    """After this many transient failures, the lease returns the host's other entries. 0 means no limit."""


class Throttle(Struct, omit_defaults=True):
    """The delay between the requests to one host, and the ramp-up of its connections."""

    delay_seconds: float = 0
    changed_at: float = 0
    ramp_up_page_count: int | None = None
    """The number of responses since the last outage, or None once the ramp-up is complete."""

    @property
    def max_slots(self) -> int | None:
        page_count = self.ramp_up_page_count
        return None if page_count is None else 1 + page_count // _PAGES_PER_ADDED_SLOT

    def increase_delay(self, max_seconds: float, now: float) -> None:
        """Double the delay, up to `max_seconds`."""
        self.delay_seconds = max(_INITIAL_DELAY_SECONDS, min(2 * self.delay_seconds, max_seconds))
        self.changed_at = now

    def record_response(self, now: float) -> None:
        """Advance the ramp-up, and halve a delay that has not changed for `_DELAY_HALF_LIFE_SECONDS`."""
        if self.ramp_up_page_count is not None:
            page_count = self.ramp_up_page_count + 1
            self.ramp_up_page_count = page_count if page_count < _RAMP_UP_PAGES else None
        if self.delay_seconds and now >= self.changed_at + _DELAY_HALF_LIFE_SECONDS:
            self.delay_seconds = self.delay_seconds / 2 if self.delay_seconds > _INITIAL_DELAY_SECONDS else 0
            self.changed_at = now
