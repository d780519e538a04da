"""The layer that rejects duplicate URLs, and the sets that it can use."""

from typing import Any, Protocol

from trailhound.frontier.entry import Entry
from trailhound.frontier.layer import Layer

SEEN = "seen"
"""The rejection reason of a URL that was queued before."""


class SeenSet(Protocol):
    """A set of the URLs that were queued, which can replace the default exact set.

    It runs inside the workflow, so it must be deterministic. `save` and `restore` work like a `Layer`'s.
    """

    def __contains__(self, url: str) -> bool: ...

    def add(self, url: str) -> None: ...

    def save(self) -> Any: ...

    def restore(self, state: Any) -> None: ...


class RecentUrls(set[str]):
    """The in-memory part of the exact set: the URLs that were queued in the current workflow run.

    Older URLs are in the store's URL log, where activities look them up. So there is no state to save, and a
    checkpoint does not grow with the crawl.
    """

    def save(self) -> None:
        return None

    def restore(self, state: Any) -> None:
        self.clear()


class SeenLayer(Layer):
    """Rejects a URL that is in `urls`, and adds each URL that the inner layers accept."""

    checkpoint_key = "Seen"

    def __init__(self, inner: Layer, urls: SeenSet) -> None:
        super().__init__(inner)
        self.urls = urls

    def push(self, entry: Entry) -> str | None:
        # A revisit follows its redirects again, and a site may redirect back to a URL after setting a cookie.
        may_repeat = entry.visit > 0 or entry.url in entry.via
        if entry.url in self.urls and not may_repeat:
            return SEEN
        rejection_reason = self.inner.push(entry)
        if rejection_reason is None:
            self.urls.add(entry.url)
        return rejection_reason

    def save(self) -> Any:
        return self.urls.save()

    def restore(self, state: Any) -> None:
        self.urls.restore(state)
