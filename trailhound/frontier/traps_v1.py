"""The trap layer of `rules_version` 1. It exists only to replay histories that were recorded under it.

A page is *stale* if it has no new main text. The layer counts consecutive stale pages for each URL pattern
and for each area (see `url_patterns`), and prunes a pattern whose count reaches its limit.
"""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from trailhound.frontier.entry import Entry, FetchStatus
from trailhound.frontier.layer import Layer, QueueKeyFilter
from trailhound.frontier.quotas import QuotaLayer, QuotaState
from trailhound.frontier.traps import NO_NEW_CONTENT
from trailhound.frontier.url_patterns import get_url_area, get_url_pattern

_MAX_TRACKED_KEYS = 5000
"""The capacity of the table of patterns, and of the table of areas."""
_MAX_RECENT_STALE_URLS = 1000
_STALE_ALLOWANCE = 3
"""In a stale area, a pattern may have this many consecutive stale pages for each of its new pages.

A pattern whose links are not suspect gets this many more.
"""


class _PatternStats(Struct, array_like=True):
    new_page_count: int = 0
    stale_streak: int = 0
    """The number of consecutive stale pages."""


class _TrapLayerState(
    QuotaState,
    Struct,
    rename={
        "pattern_stats": "families",
        "area_stale_streaks": "areas",
        "recent_stale_urls": "stale_pages",
        "max_stale_streak": "longest_run",
        "prefix_counts": "per_prefix",
        "sitemap_counts": "sitemaps",
    },
):
    pattern_stats: dict[str, _PatternStats] = {}
    area_stale_streaks: dict[str, int] = {}
    recent_stale_urls: dict[str, None] = {}
    """An ordered set. Links from these pages get `Entry.is_suspect`."""
    max_stale_streak: int = 0
    """The longest streak so far of any pattern or area. Nothing is pruned below `max_stale_pages`."""


class TrapLayerV1(QuotaLayer):
    """Rejects the URLs of a pruned pattern or a full prefix, and drops queued entries of a pruned pattern.

    A false positive loses content, which is worse than fetching more of a trap. So suspect links are counted
    separately from other links of the same pattern, and a pattern that has had new pages has a higher limit
    in a stale area. `on_pruned` receives each dropped entry and the rejection reason.
    """

    checkpoint_key = "Traps"

    def __init__(
        self,
        inner: Layer,
        *,
        max_stale_pages: int | None,
        max_per_prefix: int | None,
        prefix_segments: int,
        on_pruned: Callable[[Entry, str], None],
    ) -> None:
        super().__init__(inner, max_per_prefix=max_per_prefix, prefix_segments=prefix_segments)
        self._max_stale_pages = max_stale_pages
        self._on_pruned = on_pruned
        self._state: _TrapLayerState = _TrapLayerState()

    def is_stale_page(self, url: str | None) -> bool:
        """Return whether `url` is one of the last _MAX_RECENT_STALE_URLS stale pages."""
        return url in self._state.recent_stale_urls

    def push(self, entry: Entry) -> str | None:
        return NO_NEW_CONTENT if self._is_pruned(entry) else super().push(entry)

    def take(self, now: float, is_eligible: QueueKeyFilter) -> Iterator[Entry]:
        for entry in self.inner.take(now, is_eligible):
            if self._is_pruned(entry):
                self._on_pruned(entry, NO_NEW_CONTENT)
            else:
                yield entry

    def settle(self, entry: Entry, fetch_status: FetchStatus, now: float) -> FetchStatus | None:
        if fetch_status.status == "fetched" and entry.visit == 0 and not entry.is_sitemap:
            if fetch_status.stale:
                self._record_stale_page(entry)
            elif self._state.max_stale_streak:
                self._record_new_page(entry)
        return self.inner.settle(entry, fetch_status, now)

    def restore(self, state: Any) -> None:
        self._state = msgspec.convert(state, _TrapLayerState)

    def _is_pruned(self, entry: Entry) -> bool:
        state, limit = self._state, self._max_stale_pages
        # A seed (depth 0) is never pruned, because the user asked for that exact URL.
        if limit is None or state.max_stale_streak < limit or entry.depth == 0 or entry.is_sitemap:
            return False
        stats = state.pattern_stats.get(_get_pattern_key(entry)) or _PatternStats()
        if state.area_stale_streaks.get(get_url_area(entry.url), 0) >= limit:
            allowance_count = stats.new_page_count if entry.is_suspect else stats.new_page_count + 1
            limit = min(limit, _STALE_ALLOWANCE * allowance_count)
        return stats.stale_streak >= limit

    def _record_stale_page(self, entry: Entry) -> None:
        state, stats, area = self._state, self._get_or_create_stats(entry), get_url_area(entry.url)
        stats.stale_streak += 1
        area_streak = state.area_stale_streaks.get(area, 0) + 1
        _set_lru_item(state.area_stale_streaks, area, area_streak, _MAX_TRACKED_KEYS)
        state.max_stale_streak = max(state.max_stale_streak, area_streak, stats.stale_streak)
        _set_lru_item(state.recent_stale_urls, entry.url, None, _MAX_RECENT_STALE_URLS)

    def _record_new_page(self, entry: Entry) -> None:
        stats = self._get_or_create_stats(entry)
        stats.new_page_count += 1
        stats.stale_streak = 0
        # Reset the area's streak only while this pattern's allowance is at most max_stale_pages.
        # Otherwise a large catalogue would keep resetting it and hide a trap in the same area.
        if _STALE_ALLOWANCE * stats.new_page_count <= (self._max_stale_pages or 0):
            self._state.area_stale_streaks.pop(get_url_area(entry.url), None)

    def _get_or_create_stats(self, entry: Entry) -> _PatternStats:
        """Return the stats of the entry's pattern, and mark them as the most recently used."""
        key = _get_pattern_key(entry)
        stats = self._state.pattern_stats.get(key) or _PatternStats()
        _set_lru_item(self._state.pattern_stats, key, stats, _MAX_TRACKED_KEYS)
        return stats


def _get_pattern_key(entry: Entry) -> str:
    """Return the entry's key in `pattern_stats`. Checkpoints contain it, so its format must not change."""
    pattern = get_url_pattern(entry.url)
    return f"{pattern} doubted" if entry.is_suspect else pattern


def _set_lru_item[T](cache: dict[str, T], key: str, value: T, max_size: int) -> None:
    """Set `cache[key]` as the newest item, and evict the oldest one if `cache` exceeds `max_size`."""
    cache.pop(key, None)
    cache[key] = value
    if len(cache) > max_size:
        del cache[next(iter(cache))]
