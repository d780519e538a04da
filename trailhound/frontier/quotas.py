"""The limits on the number of URLs under one prefix, and of sitemaps for one site."""

from typing import Any

from msgspec import Struct

from trailhound.frontier.entry import Entry
from trailhound.frontier.layer import Layer
from trailhound.frontier.url_patterns import get_url_prefix

MAX_SITEMAPS_PER_SITE = 1000


class QuotaState(Struct, rename={"prefix_counts": "per_prefix", "sitemap_counts": "sitemaps"}):
    """The part of a trap layer's checkpoint that every `rules_version` shares."""

    prefix_counts: dict[str, int] = {}
    sitemap_counts: dict[str, int] = {}
    """By site."""


class QuotaLayer(Layer):
    """The base class of the trap layers. It rejects a URL whose prefix or site has used its quota."""

    _state: QuotaState

    def __init__(self, inner: Layer, *, max_per_prefix: int | None, prefix_segments: int) -> None:
        super().__init__(inner)
        self._max_per_prefix = max_per_prefix
        self._prefix_segments = prefix_segments

    def push(self, entry: Entry) -> str | None:
        if entry.is_sitemap and not entry.via:
            counts = self._state.sitemap_counts
            return self._push_within_limit(
                entry, counts, key=entry.site, limit=MAX_SITEMAPS_PER_SITE, limit_reason="sitemap_count"
            )
        if self._max_per_prefix is None or entry.via:
            return self.inner.push(entry)
        prefix, counts = get_url_prefix(entry.url, self._prefix_segments), self._state.prefix_counts
        return self._push_within_limit(
            entry, counts, key=prefix, limit=self._max_per_prefix, limit_reason="trap_prefix_full"
        )

    def save(self) -> Any:
        return self._state

    def _push_within_limit(
        self, entry: Entry, counts: dict[str, int], *, key: str, limit: int, limit_reason: str
    ) -> str | None:
        """Push `entry` and increment `counts[key]`, or return `limit_reason` if that has reached `limit`."""
        if counts.get(key, 0) >= limit:
            return limit_reason
        rejection_reason = self.inner.push(entry)
        if rejection_reason is None:
            counts[key] = counts.get(key, 0) + 1
        return rejection_reason
