"""The budget that the suspect links of one area of a site share.

A *pattern* is the URLs of one page template. It joins the area of the page that first links to it, so a
calendar's months, weeks and days share one budget wherever their URLs are.
"""

from collections.abc import Iterator

from msgspec import Struct

from trailhound.frontier.entry import Entry

_MIN_WINDOW_SIZE = 32
"""The links of an area that may be queued at once. Each productive page of a pattern adds one."""
_SAMPLE_COST = 3
"""What a pattern may spend after its area's budget is used, and again for each of its productive pages."""
_MAX_OVERDRAFT = 1.2
"""The multiple of the budget at which patterns without a productive page are no longer sampled."""
_MAX_ACYCLIC_PATTERNS = 4
"""A longer path of patterns counts as a cycle, because a trap can produce new patterns without end."""
_MAX_PATTERNS = 2000


class PatternBudget(Struct, array_like=True):
    """What the suspect links of one pattern have cost, and those that are held back."""

    source_pattern: str
    """The pattern of the page that first linked to this one."""
    stale_cost: int = 0
    """The cost of its stale pages since it last had a productive page, or led to one."""
    pending_cost: int = 0
    """The cost of its links that are queued and not settled."""
    productive_count: int = 0
    held_entries: dict[str, Entry] = {}
    """By URL, oldest first."""

    @property
    def cost(self) -> int:
        return self.stale_cost + self.pending_cost


class AreaBudget(Struct, array_like=True):
    """The patterns of one area, and the sums of their counters."""

    shape: str
    """The shape of the page that first linked into it. A page of that shape in another directory joins it."""
    patterns: dict[str, PatternBudget] = {}
    cost: int = 0
    pending_count: int = 0
    is_recursive: bool = False
    """Whether its pages link to more of their own pattern. Otherwise it is finite, and has no limit."""
    max_priority: float | None = None
    """The highest priority of any link that it has queued."""

    def record_link(self, entry: Entry, pattern_key: str, source_pattern: str) -> None:
        """Add the pattern of `entry` if it is new, and set `is_recursive` if the link closes a cycle."""
        if pattern_key not in self.patterns:
            self.patterns[pattern_key] = PatternBudget(source_pattern)
        if not self.is_recursive:
            ancestors = list(self._iter_ancestors(source_pattern))
            self.is_recursive = (
                pattern_key in ancestors
                or len(ancestors) > _MAX_ACYCLIC_PATTERNS
                or (entry.is_variant and entry.stale_depth > 1)
            )

    def can_queue(self, pattern: PatternBudget, limit: int) -> bool:
        """Return whether one more link of `pattern` fits the window and the budget `limit`."""
        return self.pending_count < _MIN_WINDOW_SIZE + pattern.productive_count and self.has_budget(
            pattern, limit
        )

    def has_budget(self, pattern: PatternBudget, limit: int) -> bool:
        if not self.is_recursive or self.cost < limit:
            return True
        if pattern.cost >= min(limit, _SAMPLE_COST * (pattern.productive_count + 1)):
            return False
        return pattern.productive_count > 0 or self.cost < _MAX_OVERDRAFT * limit

    def find_releasable_pattern(self, limit: int | None) -> PatternBudget | None:
        """Return the pattern with the lowest cost that has a held link and may queue it, or None."""
        candidates = (
            pattern
            for pattern in self.patterns.values()
            if pattern.held_entries and (limit is None or self.can_queue(pattern, limit))
        )
        return min(candidates, key=lambda pattern: pattern.cost, default=None)

    def record_queued(self, pattern: PatternBudget, entry: Entry) -> None:
        self.pending_count += 1
        self.cost += _get_cost(entry)
        pattern.pending_cost += _get_cost(entry)
        if self.max_priority is None or entry.priority > self.max_priority:
            self.max_priority = entry.priority

    def record_settled(self, pattern: PatternBudget, entry: Entry) -> None:
        """Count a queued link as stale. For a productive page, call `record_productive` afterwards."""
        if cost := min(_get_cost(entry), pattern.pending_cost):
            self.pending_count -= 1
            pattern.pending_cost -= cost
            pattern.stale_cost += cost

    def record_productive(self, pattern_key: str, source_pattern: str) -> None:
        """Refund the stale pages of `pattern_key`, and of the patterns that led to its productive page."""
        for key in dict.fromkeys([pattern_key, *self._iter_ancestors(source_pattern)]):
            if pattern := self.patterns.get(key):
                self.cost -= pattern.stale_cost
                pattern.stale_cost = 0
                pattern.productive_count += 1

    def evict_idle_patterns(self) -> list[str]:
        """Above _MAX_PATTERNS, remove the patterns without a queued or held link, and return their keys."""
        if len(self.patterns) <= _MAX_PATTERNS or len(self.patterns) % 100:
            return []
        keys = [key for key, item in self.patterns.items() if not (item.pending_cost or item.held_entries)]
        for key in keys:
            self.cost -= self.patterns.pop(key).stale_cost
        return keys

    def _iter_ancestors(self, pattern_key: str) -> Iterator[str]:
        """Yield `pattern_key`, then the pattern that first linked to it, and so on, up to a fixed count."""
        for _ in range(_MAX_ACYCLIC_PATTERNS + 1):
            yield pattern_key
            if pattern_key not in self.patterns:
                return
            pattern_key = self.patterns[pattern_key].source_pattern


def _get_cost(entry: Entry) -> int:
    """Return 2 for a variant and else 1: a long gap is likelier in an archive than among facets."""
    return 2 if entry.is_variant else 1
