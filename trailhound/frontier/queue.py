"""The innermost layer: a priority queue whose tail is paged out to the store in immutable segments.

Each `QueueKey` has its own heap, so `take` skips a blocked host or tag without visiting its entries. Entries
in the workflow's memory are *hot*, and those in a segment are *cold*. The queue does no I/O: the engine saves
what `evict_segment` returns, and loads the `required_segment` for `load_segment`.
"""

import heapq
from collections.abc import Iterator
from itertools import count, islice
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from trailhound.frontier.entry import Entry, FetchStatus, QueueKey
from trailhound.frontier.layer import Layer, QueueKeyFilter

QueueOrder = Literal["priority", "fifo", "lifo"]
EntryRank = tuple[float, int]
"""An entry's sort key, lowest first: its negated priority, then its sequence number (negated for `lifo`)."""
_KeyRank = tuple[int, EntryRank]
"""A sub-queue's sort key, lowest first: when its site was last served, then the rank of its head."""
_MAX_SEGMENT_BYTES = 500_000


class QueueSegment(Struct, array_like=True):
    """The in-memory summary of a group of entries that were paged out together."""

    name: str
    page_count: int
    """The number of entries, excluding sitemaps."""
    heads: list[tuple[QueueKey, EntryRank]]
    """The lowest rank that the segment has for each of its keys."""


class _QueueState(Struct, rename={"last_served": "turns"}):
    sequence: int
    entries: list[Entry]
    segments: list[QueueSegment]
    last_served: dict[str, int]


class QueueLayer(Layer):
    """Orders the entries. It has no `inner` layer and rejects nothing."""

    checkpoint_key = "Queue"

    def __init__(self, order: QueueOrder, *, is_round_robin: bool, hot_size: int) -> None:
        self._order = order
        self._is_round_robin = is_round_robin
        self._hot_size = hot_size
        self._sequence = 0
        self._hot_heaps: dict[QueueKey, list[tuple[EntryRank, Entry]]] = {}
        self._hot_count = 0
        self._hot_entries_by_url: dict[str, Entry] = {}
        self._cold_heads: dict[QueueKey, list[tuple[EntryRank, str]]] = {}
        """For each key, the sorted head ranks and names of the segments that have entries with that key."""
        self._last_served: dict[str, int] = {}
        """For each site, the sequence number at which an entry was last taken. Only for round-robin."""
        self._key_heap: list[tuple[_KeyRank, QueueKey]] = []
        """The keys by rank, with lazy deletion: an item is valid only if `_key_ranks` has the same rank."""
        self._key_ranks: dict[QueueKey, _KeyRank] = {}
        self.segments: dict[str, QueueSegment] = {}
        self.required_segment: str | None = None
        """The name of the segment that holds the next entry. `take` stops there until it is paged in."""

    def __len__(self) -> int:
        """Return the number of hot and cold pages, excluding sitemaps."""
        sitemap_count = sum(len(heap) for key, heap in self._hot_heaps.items() if key.kind == "sitemap")
        cold_count = sum(segment.page_count for segment in self.segments.values())
        return self._hot_count - sitemap_count + cold_count

    def __contains__(self, url: str) -> bool:
        """Return whether `url` is among the hot entries."""
        return url in self._hot_entries_by_url

    def push(self, entry: Entry) -> None:
        # A redirect's target keeps the sequence number of its source, so that it does not wait twice.
        if not entry.via or entry.attempt:
            self._sequence += 1
            entry.sequence = self._sequence
        self._insert_entry(entry)

    def take(self, now: float, is_eligible: QueueKeyFilter) -> Iterator[Entry]:
        blocked_keys = []
        try:
            while self._key_heap:
                key_rank, key = heapq.heappop(self._key_heap)
                if self._key_ranks.get(key) != key_rank:
                    continue
                del self._key_ranks[key]
                if self._compute_key_rank(key) != key_rank:
                    self._index_key(key)
                elif not is_eligible(key):
                    blocked_keys.append(key)
                elif (cold_heads := self._cold_heads.get(key)) and cold_heads[0][0] == key_rank[1]:
                    blocked_keys.append(key)
                    self.required_segment = cold_heads[0][1]
                    return
                else:
                    yield self._pop_entry(key)
        finally:
            for key in blocked_keys:
                self._index_key(key)

    def settle(self, entry: Entry, fetch_status: FetchStatus, now: float) -> FetchStatus | None:
        if fetch_status.status != "returned":
            return fetch_status
        self._insert_entry(entry)
        return None

    def increase_priority(self, url: str, priority: float, **changes: Any) -> bool:
        """Increase the priority of the hot entry for `url`, and set the fields in `changes`.

        Return False and change nothing if the URL is not hot or its priority is at least `priority`.
        """
        entry = self._hot_entries_by_url.get(url)
        if entry is None or priority <= entry.priority:
            return False
        self._remove_entries([entry])
        self._insert_entry(replace(entry, priority=priority, **changes))
        return True

    def iter_hot_entries(self) -> Iterator[Entry]:
        return (entry for heap in self._hot_heaps.values() for _, entry in heap)

    def iter_queue_keys(self) -> Iterator[QueueKey]:
        yield from self._hot_heaps
        yield from self._cold_heads

    def get_wake_time(self, now: float) -> None:
        return None

    @property
    def key_count(self) -> int:
        """The number of sub-queues that have entries."""
        return len(self._key_ranks)

    @property
    def excess_count(self) -> int:
        """The number of hot entries above `hot_size`, which should be paged out."""
        return max(0, self._hot_count - self._hot_size)

    def evict_segment(self, name: str) -> list[Entry]:
        """Remove and return the entries furthest from the heads of their sub-queues, as the segment `name`.

        A segment has at most a quarter of `hot_size` entries, and ends once it exceeds _MAX_SEGMENT_BYTES.
        """
        tails = heapq.merge(*map(_iter_from_tail, self._hot_heaps.values()), reverse=True)
        entries: list[Entry] = []
        heads: dict[QueueKey, EntryRank] = {}
        remaining_bytes = _MAX_SEGMENT_BYTES
        for _, (rank, entry) in islice(tails, max(1, self._hot_size // 4)):
            entries.append(entry)
            heads[entry.queue_key] = rank
            remaining_bytes -= len(msgspec.json.encode(entry))
            if remaining_bytes < 0:
                break
        self._remove_entries(entries)
        page_count = sum(1 for entry in entries if not entry.is_sitemap)
        self._add_segment(QueueSegment(name, page_count, list(heads.items())))
        return entries

    def load_segment(self, name: str, entries: list[Entry]) -> None:
        """Replace the segment `name` with its `entries`, which become hot."""
        for key, rank in self.segments.pop(name).heads:
            self._cold_heads[key].remove((rank, name))
            if not self._cold_heads[key]:
                del self._cold_heads[key]
        for entry in entries:
            self._insert_entry(entry)
        self.required_segment = None

    def save(self) -> Any:
        entries = list(self.iter_hot_entries())
        return _QueueState(self._sequence, entries, list(self.segments.values()), self._last_served)

    def restore(self, state: Any) -> None:
        saved = msgspec.convert(state, _QueueState)
        self._sequence, self._last_served = saved.sequence, saved.last_served
        for segment in saved.segments:
            self._add_segment(segment)
        for entry in saved.entries:
            self._insert_entry(entry)

    def _insert_entry(self, entry: Entry) -> None:
        priority = entry.priority if self._order == "priority" else 0
        rank = (-priority, -entry.sequence if self._order == "lifo" else entry.sequence)
        key = entry.queue_key
        heap = self._hot_heaps.setdefault(key, [])
        heapq.heappush(heap, (rank, entry))
        self._hot_count += 1
        self._hot_entries_by_url[entry.url] = entry
        if heap[0][1] is entry:
            self._index_key(key)

    def _pop_entry(self, key: QueueKey) -> Entry:
        _, entry = heapq.heappop(self._hot_heaps[key])
        if not self._hot_heaps[key]:
            del self._hot_heaps[key]
        self._hot_count -= 1
        self._hot_entries_by_url.pop(entry.url, None)
        if self._is_round_robin:
            self._sequence += 1
            self._last_served[key.site] = self._sequence
        self._index_key(key)
        return entry

    def _remove_entries(self, entries: list[Entry]) -> None:
        sequences = {entry.sequence for entry in entries}
        for key in dict.fromkeys(entry.queue_key for entry in entries):
            heap = self._hot_heaps[key]
            self._hot_heaps[key] = sorted(item for item in heap if item[1].sequence not in sequences)
            if not self._hot_heaps[key]:
                del self._hot_heaps[key]
        self._hot_count -= len(entries)
        for entry in entries:
            self._hot_entries_by_url.pop(entry.url, None)

    def _add_segment(self, segment: QueueSegment) -> None:
        self.segments[segment.name] = segment
        for key, rank in segment.heads:
            self._cold_heads[key] = sorted([*self._cold_heads.get(key, ()), (rank, segment.name)])
            self._index_key(key)

    def _compute_key_rank(self, key: QueueKey) -> _KeyRank | None:
        """Return the rank of the sub-queue by its first entry, hot or cold, or None if it is empty."""
        heap, cold_heads = self._hot_heaps.get(key), self._cold_heads.get(key)
        if heap and not (cold_heads and cold_heads[0][0] < heap[0][0]):
            return self._last_served.get(key.site, 0), heap[0][0]
        return (self._last_served.get(key.site, 0), cold_heads[0][0]) if cold_heads else None

    def _index_key(self, key: QueueKey) -> None:
        """Push `key` onto `_key_heap` at its current rank, unless it is there already or has no entries."""
        key_rank = self._compute_key_rank(key)
        if key_rank is not None and self._key_ranks.get(key) != key_rank:
            self._key_ranks[key] = key_rank
            heapq.heappush(self._key_heap, (key_rank, key))


def _iter_from_tail(heap: list[tuple[EntryRank, Entry]]) -> Iterator[tuple[int, tuple[EntryRank, Entry]]]:
    """Yield the items of `heap` in descending order, each with its distance from the head.

    This sorts `heap` in place. A sorted list is still a valid heap, and is fast to sort again.
    """
    heap.sort()
    return zip(count(len(heap) - 1, -1), reversed(heap), strict=False)
