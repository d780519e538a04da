"""The base class of the frontier's layers, both built-in and user-defined."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from trailhound.frontier.entry import Entry, FetchStatus, QueueKey

QueueKeyFilter = Callable[[QueueKey], bool]
"""Returns whether entries with a given key may be fetched now."""


class Layer:
    """A wrapper around the frontier that delegates every operation to `inner`. Override what you need.

    A layer runs inside the workflow, so it must be deterministic: no I/O, clock or randomness. Every `now`
    is the workflow's time in seconds.
    """

    checkpoint_key: ClassVar[str]
    """The key of this layer's state in a checkpoint. It is not inherited, and defaults to the class name."""

    def __init__(self, inner: Layer) -> None:
        self.inner = inner
        """The next layer towards the queue."""

    def push(self, entry: Entry) -> str | None:
        """Queue `entry` and return None, or reject it and return the reason as a slug.

        It is called for seeds, links, sitemaps and redirect targets. Retries and revisits are queued again
        by inner layers and do not pass through a user's layer. The reason is counted in the progress under
        `refused_links` and shown by `trailhound explain`. A rejected URL is not marked as seen, so it may be
        pushed again.
        """
        return self.inner.push(entry)

    def take(self, now: float, is_eligible: QueueKeyFilter) -> Iterator[Entry]:
        """Yield the entries to fetch, in order, from the sub-queues whose key `is_eligible` accepts.

        An entry leaves the queue when it is yielded, and the caller may stop at any point. So an override
        must be lazy: an entry that it takes from `inner` and does not yield is never fetched. To delay
        entries without losing them, pass a stricter `is_eligible` to `inner`.
        """
        return self.inner.take(now, is_eligible)

    def settle(self, entry: Entry, fetch_status: FetchStatus, now: float) -> FetchStatus | None:
        """Apply the result of one request for `entry`, which `take` yielded earlier.

        Return the final status of this visit, which the crawl counts, or None if the entry was queued again,
        as for a retry. An override must call `inner.settle`, which schedules retries and revisits, and may
        pass it a different status.
        """
        return self.inner.settle(entry, fetch_status, now)

    def iter_queue_keys(self) -> Iterator[QueueKey]:
        """Yield the key of every entry that `take` can yield now or later. A key may be repeated.

        The crawl uses it to tell whether work remains, so a layer that holds entries must add their keys.
        """
        return self.inner.iter_queue_keys()

    def get_wake_time(self, now: float) -> float | None:
        """Return the next time after `now` at which a delayed entry becomes available, or None.

        The workflow sets a timer for it, so a layer that delays entries must include its own times.
        """
        return self.inner.get_wake_time(now)

    def save(self) -> Any:
        """Return this layer's state, without that of `inner`, as JSON-serializable data for a checkpoint."""
        return None

    def restore(self, state: Any) -> None:
        """Load the `state` that `save` returned, after its round trip through JSON.

        It is called on a new instance when a crawl resumes or its workflow continues as new. Any attribute
        that `save` leaves out is reset at those points.
        """


def get_earliest_time(*times: float | None) -> float | None:
    """Return the minimum of the `times` that are not None, or None if there are none."""
    return min((time for time in times if time is not None), default=None)
