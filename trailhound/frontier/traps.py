"""The layer that bounds crawler traps: infinite calendars, facets, session ids and pagination.

A trap is a set of pages that bring no new content and link to ever more of their kind. So the layer limits
only *suspect* links: those found on a stale page, and variants of a page's own URL. It holds such a link back
while the budget of its area is spent (see `trap_budget`), and releases it if the area becomes productive.
A queued URL is never dropped, and a held URL is not marked as seen.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from trailhound.frontier.entry import Entry, FetchStatus
from trailhound.frontier.layer import Layer
from trailhound.frontier.quotas import QuotaLayer, QuotaState
from trailhound.frontier.trap_budget import AreaBudget, PatternBudget
from trailhound.frontier.url_patterns import (
    get_next_page_url,
    get_url_directory,
    get_url_pattern,
    get_url_shape,
)
from trailhound.urls import get_host

NO_NEW_CONTENT = "trap_no_new_text"
"""The rejection reason of a link that is held back."""
_MAX_HELD_ENTRIES = 30_000
"""Further links are only in the URL log, from which the crawl's next start offers them again."""
_MAX_AREAS = 5000
_MAX_SESSION_KEYS = 100_000
_MAX_FREE_NEXT_PAGES = 3
"""A listing is followed past this many stale pages, even if another listing has spent the budget."""


class _TrapState(QuotaState):
    area_budgets: dict[str, AreaBudget] = msgspec.field(default_factory=dict)
    session_keys: dict[int, None] = msgspec.field(default_factory=dict)
    """The `Entry.session_key` of the links so far, as an ordered set."""
    dropped_count: int = 0
    """The links that were rejected and are not held, because of _MAX_HELD_ENTRIES."""


class TrapLayer(QuotaLayer):
    """Holds back the suspect links of an area that has had `max_stale_pages` stale pages in a row."""

    checkpoint_key = "Traps"

    def __init__(
        self, inner: Layer, *, max_stale_pages: int | None, max_per_prefix: int | None, prefix_segments: int
    ) -> None:
        super().__init__(inner, max_per_prefix=max_per_prefix, prefix_segments=prefix_segments)
        self._limit = max_stale_pages
        self._state: _TrapState = _TrapState()
        self._area_keys: dict[str, str] = {}
        """The key of each pattern's area."""
        self._area_keys_by_shape: dict[str, str] = {}
        self._patterns_by_held_url: dict[str, PatternBudget] = {}
        self._changed_area_keys: dict[str, None] = {}
        """An ordered set of the areas that may be able to release a link."""
        self._releasing_url: str | None = None

    @property
    def rejected_count(self) -> int:
        """The number of links that were rejected with NO_NEW_CONTENT and have not been queued since."""
        return len(self._patterns_by_held_url) + self._state.dropped_count

    def reset_dropped_count(self) -> None:
        """Call it at a new start of the crawl, which pushes every rejected link again."""
        self._state.dropped_count = 0

    def push(self, entry: Entry) -> str | None:
        held_pattern = self._patterns_by_held_url.get(entry.url)
        if self._limit is None or not entry.stale_depth or entry.begun:
            if held_pattern is not None:
                del held_pattern.held_entries[entry.url], self._patterns_by_held_url[entry.url]
            return super().push(entry)
        if held_pattern is not None:
            return NO_NEW_CONTENT
        self._record_session_key(entry)
        area, pattern = self._record_link(entry)
        if not self._may_queue(entry, area, pattern, self._limit):
            if self._reserve_held_entry():
                pattern.held_entries[entry.url] = entry
                self._patterns_by_held_url[entry.url] = pattern
                return NO_NEW_CONTENT
            # With no memory left to wait in, queue the link unless there is evidence of a trap.
            if area.is_recursive and (pattern.stale_cost or entry.is_variant):
                self._state.dropped_count += 1
                return NO_NEW_CONTENT
        rejection_reason = super().push(entry)
        if rejection_reason is None:
            area.record_queued(pattern, entry)
        return rejection_reason

    def pop_released_entries(self) -> Iterator[Entry]:
        """Yield the held links that now fit their budget. Push each to the frontier before the next."""
        changed_keys, self._changed_area_keys = self._changed_area_keys, {}
        for area in filter(None, map(self._state.area_budgets.get, changed_keys)):
            while pattern := area.find_releasable_pattern(self._limit):
                self._releasing_url = url = next(iter(pattern.held_entries))
                del self._patterns_by_held_url[url]
                yield pattern.held_entries.pop(url)
        self._releasing_url = None

    def settle(self, entry: Entry, fetch_status: FetchStatus, now: float) -> FetchStatus | None:
        final_status = self.inner.settle(entry, fetch_status, now)
        if entry.stale_depth and entry.visit == 0 and final_status and final_status.status != "moved":
            pattern_key = _get_pattern_key(entry)
            if area_key := self._area_keys.get(pattern_key):
                area = self._state.area_budgets[area_key]
                area.record_settled(area.patterns[pattern_key], entry)
                if final_status.status == "fetched" and not final_status.stale:
                    area.record_productive(pattern_key, get_url_pattern(entry.source_url))
                self._changed_area_keys[area_key] = None
        return final_status

    def restore(self, state: Any) -> None:
        """Load `state`. Of a checkpoint of `rules_version` 1, only the quotas are kept."""
        self._state = msgspec.convert(state, _TrapState, str_keys=True)
        areas = self._state.area_budgets
        self._area_keys = {key: area_key for area_key, area in areas.items() for key in area.patterns}
        self._area_keys_by_shape = {area.shape: area_key for area_key, area in areas.items()}
        self._patterns_by_held_url = {
            url: pattern
            for area in areas.values()
            for pattern in area.patterns.values()
            for url in pattern.held_entries
        }
        self._changed_area_keys = dict.fromkeys(areas)

    def _may_queue(self, entry: Entry, area: AreaBudget, pattern: PatternBudget, limit: int) -> bool:
        if entry.url == self._releasing_url:
            return True
        is_near_content = not entry.is_variant and entry.stale_depth <= min(limit, _MAX_FREE_NEXT_PAGES)
        if is_near_content and entry.url == get_next_page_url(entry.source_url):
            return True
        if entry.rating is None:
            return not pattern.held_entries and area.can_queue(pattern, limit)
        # Links with low ratings can stay queued for the whole crawl, and must not block better ones.
        is_best = area.max_priority is None or entry.priority > area.max_priority
        return is_best or area.has_budget(pattern, limit)

    def _record_session_key(self, entry: Entry) -> None:
        """Clear `entry.session_key` unless an earlier link had it, so that only repeats keep one."""
        session_keys = self._state.session_keys
        if entry.session_key and entry.session_key not in session_keys:
            if len(session_keys) >= _MAX_SESSION_KEYS:
                session_keys.clear()
            session_keys[entry.session_key] = None
            entry.session_key = 0

    def _record_link(self, entry: Entry) -> tuple[AreaBudget, PatternBudget]:
        """Return the area and the pattern of a suspect link, which are created if they are new."""
        pattern_key, source_pattern = _get_pattern_key(entry), get_url_pattern(entry.source_url)
        areas = self._state.area_budgets
        area_key = self._area_keys.get(pattern_key) or self._choose_area_key(entry, source_pattern)
        if area_key not in areas:
            self._evict_idle_area()
            areas[area_key] = AreaBudget(area_key if entry.session_key else get_url_shape(entry.source_url))
            self._area_keys_by_shape[areas[area_key].shape] = area_key
        area = areas[area_key]
        if pattern_key not in area.patterns:
            for key in area.evict_idle_patterns():
                del self._area_keys[key]
        area.record_link(entry, pattern_key, source_pattern)
        self._area_keys[pattern_key] = area_key
        return area, area.patterns[pattern_key]

    def _choose_area_key(self, entry: Entry, source_pattern: str) -> str:
        """Return the key of the area for a link whose pattern is new."""
        if entry.session_key:
            return _get_pattern_key(entry)
        if area_key := self._area_keys.get(source_pattern):
            return area_key
        directory = get_url_directory(entry.source_url)
        if directory in self._state.area_budgets:
            return directory
        return self._area_keys_by_shape.get(get_url_shape(entry.source_url), directory)

    def _evict_idle_area(self) -> None:
        """At _MAX_AREAS, remove the oldest area that has no queued or held link."""
        areas = self._state.area_budgets
        if len(areas) < _MAX_AREAS:
            return
        for area_key, area in areas.items():
            if not (area.pending_count or any(pattern.held_entries for pattern in area.patterns.values())):
                self._area_keys_by_shape.pop(area.shape, None)
                for key in areas.pop(area_key).patterns:
                    del self._area_keys[key]
                return

    def _reserve_held_entry(self) -> bool:
        """Return whether one more link can be held. At the limit, drop those of an exhausted area first."""
        if len(self._patterns_by_held_url) < _MAX_HELD_ENTRIES:
            return True
        for area_key, area in self._state.area_budgets.items():
            if not area.pending_count and area_key not in self._changed_area_keys:
                for pattern in area.patterns.values():
                    self._state.dropped_count += len(pattern.held_entries)
                    while pattern.held_entries:
                        del self._patterns_by_held_url[pattern.held_entries.popitem()[0]]
        return len(self._patterns_by_held_url) < _MAX_HELD_ENTRIES


def _get_pattern_key(entry: Entry) -> str:
    """Return the pattern of `entry`. All links of a host to known pages under new session ids share one."""
    return f"{get_host(entry.first_url)} sessions" if entry.session_key else get_url_pattern(entry.first_url)
