"""Batches the links that need a rating, and turns their ratings into priorities."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec
from msgspec import Struct

from trailhound.objectives.state import ObjectivePlan
from trailhound.web.html.types import Link

UNRATED_PRIORITY = -1e6
"""The priority of a link whose rating failed, which puts it after every rated link."""
_MAX_BATCH_BYTES = 300_000
_RATING_OVERHEAD_BYTES = 10
"""The size of one rating in a rating job's result, excluding the objective's name."""

_LinkKey = tuple[str, str]
"""A URL and its anchor text, or "" if anchor texts are not distinguished."""


class DiscoveredUrl(Struct, array_like=True, gc=False):
    """A seed, link or sitemap that has passed the `UrlFilter` and is not in the frontier yet.

    It is persisted as an array, so a new field must come last and have a default.
    """

    url: str
    site: str
    depth: int
    priority: float
    """The priority before a rating is added."""
    tag: str
    parent: str | None = None
    """The URL of the page or sitemap on which it was found. None for a seed."""
    link: Link | None = None
    """The anchor text and its context if the URL needs a rating, else None."""
    is_sitemap: bool = False
    was_queued: bool = False
    """Whether the URL was queued before, in which case a rating can only increase its priority."""
    stale_depth: int = 0
    """See `Entry.stale_depth`."""
    is_variant: bool = False
    """See `Entry.is_variant`."""
    session_key: int = 0
    """See `Entry.session_key`."""
    is_next_page: bool = False
    """See `Entry.is_next_page`."""
    expects_json: bool = False
    """See `Entry.expects_json`."""


class RatingDecision(NamedTuple):
    """The values with which a rated link is queued."""

    rating: float | None
    priority: float
    """The amount to add to `DiscoveredUrl.priority`."""
    relevant_to: tuple[str, ...]


def evaluate_ratings(
    ratings: Mapping[str, float | None], plans: Mapping[str, ObjectivePlan]
) -> RatingDecision | None:
    """Return how to queue a link with these `ratings` by objective, or None to reject it.

    Each objective applies its own threshold, and the highest accepted rating is used. If none is accepted
    but one is None, the link is queued with UNRATED_PRIORITY.
    """
    accepted = {
        name: rating for name, rating in ratings.items() if rating and rating >= plans[name].min_queue_rating
    }
    if accepted:
        max_rating = max(accepted.values())
        relevant_to = tuple(name for name in accepted if accepted[name] >= plans[name].min_relevant_rating)
        return RatingDecision(rating=max_rating, priority=max_rating, relevant_to=relevant_to)
    if None in ratings.values():
        return RatingDecision(rating=None, priority=UNRATED_PRIORITY, relevant_to=())
    return None


class RatingQueue:
    """The links that need a rating, deduplicated from `add` until `release_batch`.

    With `by_anchor`, links to one URL with different anchor texts are rated separately. Links are batched in
    *groups*: one for each partition, or with `by_site` one for each site, which is needed when each site has
    its own page limit.
    """

    def __init__(self, by_anchor: bool, by_site: bool = False) -> None:
        self._by_site = by_site
        self._by_anchor = by_anchor
        self.pending_urls: dict[str, dict[_LinkKey, DiscoveredUrl]] = {}
        """The links that are not in a batch yet, by group. No group is empty."""
        self._first_add_times: dict[str, float] = {}
        """When each group last became non-empty."""
        self._unreleased_keys: set[_LinkKey] = set()
        self._link_counts: dict[str, Counter[str | None]] = {}
        """The number of unreleased links by site, then by parent URL."""

    def __len__(self) -> int:
        """Return the number of links that are pending or in an unreleased batch."""
        return len(self._unreleased_keys)

    def add(self, partition: str, discovered: DiscoveredUrl, now: float) -> None:
        """Add `discovered` to its group, unless the same link is pending or being rated."""
        key = self._get_key(discovered)
        if key not in self._unreleased_keys:
            group = discovered.site if self._by_site else partition
            self._unreleased_keys.add(key)
            self.pending_urls.setdefault(group, {})[key] = discovered
            self._first_add_times.setdefault(group, now)
            self._link_counts.setdefault(discovered.site, Counter())[discovered.parent] += 1

    def count_pending_pages(self, site: str) -> int:
        """Return the number of pages that have unreleased links to `site`."""
        return len(self._link_counts.get(site, ()))

    def get_due_time(self, group: str, plans: Sequence[ObjectivePlan]) -> float:
        """Return when `group` should be rated: at once if it fills a batch, else after the flush interval."""
        is_full = len(self.pending_urls[group]) >= min(plan.batch_size for plan in plans)
        return self._first_add_times[group] + (0 if is_full else min(plan.flush_seconds for plan in plans))

    def pop_batch(self, group: str, plans: Sequence[ObjectivePlan]) -> list[DiscoveredUrl]:
        """Remove and return the oldest links of `group`, up to the smallest `batch_size` in `plans`.

        The batch also ends once the job or its result would exceed _MAX_BATCH_BYTES.
        """
        pending, batch, remaining_bytes = self.pending_urls[group], [], _MAX_BATCH_BYTES
        result_bytes_per_link = sum(len(plan.name.encode()) + _RATING_OVERHEAD_BYTES for plan in plans)
        for key in list(islice(pending, min(plan.batch_size for plan in plans))):
            discovered = pending.pop(key)
            batch.append(discovered)
            remaining_bytes -= max(len(msgspec.json.encode(discovered)), result_bytes_per_link)
            if remaining_bytes < 0:
                break
        if not pending:
            del self.pending_urls[group], self._first_add_times[group]
        return batch

    def release_batch(self, batch: Sequence[DiscoveredUrl]) -> None:
        """Stop tracking the links in `batch`, whose job has ended, so that they can be added again."""
        for discovered in batch:
            self._unreleased_keys.remove(self._get_key(discovered))
            counts = self._link_counts[discovered.site]
            counts[discovered.parent] -= 1
            if not counts[discovered.parent]:
                del counts[discovered.parent]

    def save(self) -> list[DiscoveredUrl]:
        """Return the links that are not in a batch, for a checkpoint."""
        return [discovered for pending in self.pending_urls.values() for discovered in pending.values()]

    def _get_key(self, discovered: DiscoveredUrl) -> _LinkKey:
        return discovered.url, discovered.link.text if self._by_anchor and discovered.link else ""
