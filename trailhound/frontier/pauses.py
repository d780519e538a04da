"""The layer that blocks paused tags and hosts."""

from collections.abc import Iterator
from typing import Any

from trailhound.frontier.delayed import Backoff
from trailhound.frontier.entry import Entry, FetchStatus, QueueKey
from trailhound.frontier.layer import Layer, QueueKeyFilter, get_earliest_time


class PauseLayer(Layer):
    """Blocks the tags that a user paused, and the hosts that a status with `pause_host` paused.

    Blocked entries stay in the queue, so they keep their order.
    """

    checkpoint_key = "Pauses"

    def __init__(self, inner: Layer, backoff: Backoff) -> None:
        super().__init__(inner)
        self._backoff = backoff
        self.paused_tags: dict[str, float | None] = {}
        """The time at which each paused tag resumes. None means that it waits for a `resume` signal."""
        self.paused_hosts: dict[str, float] = {}
        """The time at which each paused host resumes."""

    def take(self, now: float, is_eligible: QueueKeyFilter) -> Iterator[Entry]:
        self.paused_tags = {tag: time for tag, time in self.paused_tags.items() if time is None or time > now}
        self.paused_hosts = {host: time for host, time in self.paused_hosts.items() if time > now}

        def is_unpaused_and_eligible(key: QueueKey) -> bool:
            return key.tag not in self.paused_tags and key.host not in self.paused_hosts and is_eligible(key)

        return self.inner.take(now, is_unpaused_and_eligible)

    def settle(self, entry: Entry, fetch_status: FetchStatus, now: float) -> FetchStatus | None:
        if fetch_status.pause_host:
            self.pause_host(entry, fetch_status, now)
        return self.inner.settle(entry, fetch_status, now)

    def pause_host(self, entry: Entry, fetch_status: FetchStatus, now: float) -> None:
        """Block the host of `entry` for the status's `retry_after`, or else for the entry's backoff delay."""
        host = entry.queue_key.host
        delay = fetch_status.retry_after
        if delay is None:
            delay = self._backoff.compute_delay(entry.attempt, host)
        self.paused_hosts[host] = max(self.paused_hosts.get(host, 0), now + delay)

    def get_wake_time(self, now: float) -> float | None:
        resume_times = (*self.paused_tags.values(), *self.paused_hosts.values())
        future_times = (time for time in resume_times if time and time > now)
        return get_earliest_time(*future_times, self.inner.get_wake_time(now))

    def save(self) -> Any:
        return {"tags": self.paused_tags, "hosts": self.paused_hosts}

    def restore(self, state: Any) -> None:
        self.paused_tags, self.paused_hosts = state["tags"], state["hosts"]
