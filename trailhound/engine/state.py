"""The mutable state of a crawl, and its serialization as a checkpoint."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from trailhound.engine.jobs import PendingExtraction, UrlLogEntry
from trailhound.engine.leases import HostState, LeaseManager, OpenLease
from trailhound.engine.plan import CrawlPlan
from trailhound.engine.stats import CrawlStats, UrlLogBuffer
from trailhound.errors import StoreError
from trailhound.frontier.entry import Entry, QueueKey
from trailhound.frontier.frontier import Frontier
from trailhound.frontier.layer import Layer
from trailhound.frontier.seen import SeenSet
from trailhound.frontier.traps import NO_NEW_CONTENT, TrapLayer
from trailhound.objectives.rating_queue import DiscoveredUrl, RatingQueue
from trailhound.objectives.tracker import ObjectiveTracker, SavedTracker

CHECKPOINT_FORMAT = 1


class _Checkpoint(
    Struct,
    rename={
        "tracker": "board",
        "stats": "tally",
        "unrated_urls": "links",
        "extractions": "readings",
        "deferred_extractions": "parked",
        "deferred_link_chunks": "reserves",
        "last_job_number": "last_number",
        "stored_chunk_names": "stored_parts",
    },
):
    """The persisted form of `CrawlState`."""

    format: int
    frontier: dict[str, Any]
    tracker: SavedTracker
    stats: CrawlStats
    hosts: dict[str, HostState]
    unrated_urls: list[DiscoveredUrl]
    extractions: list[PendingExtraction]
    deferred_extractions: list[PendingExtraction]
    deferred_link_chunks: list[tuple[str, str]]
    last_job_number: int
    stored_chunk_names: list[str]
    leases: dict[int, OpenLease]
    round_started_at: float | None = None


class _CheckpointHeader(Struct):
    """The one field that can be decoded from a checkpoint of any format."""

    format: int


class CrawlState:
    """All state of a crawl that the workflow holds in memory, apart from `ControlState` and running jobs.

    `CrawlEngine`, its two schedulers and `result_handlers` share one instance and write to its attributes.
    A link moves from `rating_queue` (if it needs a rating) to `frontier`, then to `leases`, and then to
    `extractions` (if a model or handler must process the page). `tracker` counts the resulting records.
    """

    def __init__(
        self,
        plan: CrawlPlan,
        seen_set: SeenSet | None = None,
        user_layers: Sequence[Callable[[Layer], Layer]] = (),
    ) -> None:
        self.plan = plan
        self.frontier = Frontier(plan.frontier, self._record_dropped_entry, seen_set, user_layers)
        self.tracker = ObjectiveTracker(plan.objectives, plan.per_site, plan.stop_when)
        self.rating_queue = RatingQueue(
            by_anchor=plan.rates_locally, by_site=plan.max_pages_per_site is not None
        )
        self.leases = LeaseManager(plan, self.frontier.outages.get_limits)
        self.stats = CrawlStats()
        self.url_log = UrlLogBuffer()
        """Not part of a checkpoint. It is flushed to the store before each one."""
        self.extractions: deque[PendingExtraction] = deque()
        """Extractions that wait for a model job."""
        self.deferred_extractions: list[PendingExtraction] = []
        """Extractions that failed or whose objective has finished. The next start requeues them."""
        self.stored_chunk_names: deque[str] = deque()
        """The result chunks to load from the store, in order. The first may be loading."""
        self.deferred_link_chunks: list[tuple[str, str]] = []
        """The (site, name) of stored chunks whose links are rated only when no better link is left."""
        self.leased_by_site: Counter[str] = Counter()
        """The number of leased entries that are not settled."""
        self.unfinished_extractions: dict[str, Counter[str]] = {}
        """The number of queued or running extractions, by site and then by URL."""
        self.last_job_number = 0
        """The counter that numbers leases, queue segments and extractions."""
        self.round_started_at: float | None = None
        """When the first lease of the open round of revisits ended."""
        self._site_page_quota = 0
        """Each site's equal share of `max_pages`."""
        self._reserved_page_count = 0
        """The sum of the unused shares of the sites that still have work."""

    def allocate_job_number(self) -> int:
        self.last_job_number += 1
        return self.last_job_number

    def add_extraction(self, extraction: PendingExtraction) -> None:
        self.extractions.append(extraction)
        self.unfinished_extractions.setdefault(extraction.site, Counter())[extraction.url] += 1

    def finish_extraction(self, extraction: PendingExtraction) -> None:
        """Stop counting `extraction` as unfinished. It must already be removed from `extractions`."""
        self.unfinished_extractions[extraction.site] -= Counter([extraction.url])

    def requeue_deferred_extractions(self, *, include_failed: bool) -> None:
        deferred, self.deferred_extractions = self.deferred_extractions, []
        for extraction in deferred:
            if extraction.has_failed and not include_failed:
                self.deferred_extractions.append(extraction)
            else:
                extraction.has_failed = False
                self.add_extraction(extraction)

    def iter_pending_entries(self) -> Iterator[Entry]:
        """Yield the entries in memory that are queued, delayed, held or leased. Probes are excluded."""
        yield from self.frontier.queue.iter_hot_entries()
        yield from self.frontier.retry.iter_delayed_entries()
        yield from self.frontier.revisit.iter_delayed_entries()
        yield from self.frontier.outages.iter_held_entries()
        for lease in self.leases.open.values():
            yield from (entry for entry in lease.entries.values() if not entry.is_probe)

    def count_unfinished_pages(self, site: str) -> int:
        """Return the number of pages of `site` that are leased, await extraction or have unrated links.

        The last two sets overlap, so only the larger one counts.
        """
        unrated_count = self.rating_queue.count_pending_pages(site) if self.is_below_page_limits(site) else 0
        return self.leased_by_site[site] + max(len(self.unfinished_extractions.get(site, ())), unrated_count)

    def is_below_page_limits(self, site: str) -> bool:
        plan, stats = self.plan, self.stats
        if plan.max_pages is not None and stats.requested >= plan.max_pages:
            return False
        return (
            plan.max_pages_per_site is None or stats.requested_by_site.get(site, 0) < plan.max_pages_per_site
        )

    def can_fetch_new_pages(self, site: str) -> bool:
        """Return whether `site` is below the page limits and has an active objective."""
        return self.is_below_page_limits(site) and bool(self.tracker.get_active_objectives(site))

    def can_lease(self, key: QueueKey) -> bool:
        """Return whether the objectives and page limits allow leasing the entries under `key`.

        The page limits do not apply to a page that was already requested, because it was counted then.
        """
        if key.kind == "begun":
            return bool(self.tracker.get_active_objectives(key.site))
        return self.can_fetch_new_pages(key.site) and not self._would_use_reserved_page(key.site)

    def get_busy_sites(self) -> set[str]:
        """Return the sites that can fetch new pages and have queued or unfinished ones."""
        sites = {key.site for key in self.frontier.queue.iter_queue_keys()}
        sites.update(filter(self.count_unfinished_pages, self.stats.requested_by_site))
        return set(filter(self.can_fetch_new_pages, sites))

    def update_page_reservations(self) -> None:
        """Under `per_site`, reserve an equal share of `max_pages` for each site that still has work.

        Otherwise a fast site could use up the limit before a slow site gets its pages.
        """
        plan, requested_by_site = self.plan, self.stats.requested_by_site
        if plan.per_site and plan.max_pages is not None and self.tracker.states:
            self._site_page_quota = math.ceil(plan.max_pages / len(self.tracker.states))
            waiting_sites = {key.site for key in self.frontier.retry.iter_delayed_keys()}
            waiting_sites.update(site for site, _ in self.deferred_link_chunks)
            active_sites = self.get_busy_sites().union(filter(self.can_fetch_new_pages, waiting_sites))
            self._reserved_page_count = sum(
                max(0, self._site_page_quota - requested_by_site.get(site, 0)) for site in active_sites
            )

    @property
    def referenced_blobs(self) -> list[str]:
        """The names of the queue segments and result chunks that the store must keep for this state."""
        return [
            *self.frontier.queue.segments,
            *self.stored_chunk_names,
            *(name for _, name in self.deferred_link_chunks),
        ]

    def encode_checkpoint(self) -> bytes:
        """Return the state as JSON. No job may be in flight, because running jobs are not included."""
        checkpoint = _Checkpoint(
            format=CHECKPOINT_FORMAT,
            frontier=self.frontier.save(),
            tracker=self.tracker.save(),
            stats=self.stats,
            hosts=self.leases.hosts,
            unrated_urls=self.rating_queue.save(),
            extractions=list(self.extractions),
            deferred_extractions=self.deferred_extractions,
            deferred_link_chunks=self.deferred_link_chunks,
            last_job_number=self.last_job_number,
            stored_chunk_names=list(self.stored_chunk_names),
            leases=self.leases.open,
            round_started_at=self.round_started_at,
        )
        return msgspec.json.encode(checkpoint)

    def restore_checkpoint(self, data: bytes, now: float) -> None:
        """Load the output of `encode_checkpoint` into a new state. Raise StoreError for a newer format."""
        checkpoint_format = msgspec.json.decode(data, type=_CheckpointHeader).format
        if checkpoint_format > CHECKPOINT_FORMAT:
            raise StoreError(
                f"this crawl's checkpoint is from a newer Trailhound (format {checkpoint_format}, "
                f"supported up to {CHECKPOINT_FORMAT}); upgrade the worker"
            )
        checkpoint = msgspec.json.decode(data, type=_Checkpoint)
        self.frontier.restore(checkpoint.frontier)
        self.tracker.restore(checkpoint.tracker)
        self.stats = checkpoint.stats
        self.round_started_at = checkpoint.round_started_at
        self.leases.hosts = checkpoint.hosts
        self.deferred_extractions = checkpoint.deferred_extractions
        self.deferred_link_chunks = checkpoint.deferred_link_chunks
        self.last_job_number = checkpoint.last_job_number
        self.stored_chunk_names = deque(checkpoint.stored_chunk_names)
        self.leases.restore_leases(checkpoint.leases)
        self.leased_by_site = Counter(
            entry.site for lease in checkpoint.leases.values() for entry in lease.entries.values()
        )
        for discovered in checkpoint.unrated_urls:
            self.rating_queue.add(self.tracker.get_partition(discovered.site), discovered, now)
        for extraction in checkpoint.extractions:
            self.add_extraction(extraction)

    def prepare_new_start(self, stored_matches: Sequence[tuple[str, str]]) -> None:
        """Reset what a new start of the crawl's id retries. Continue-as-new does not call this.

        It requeues all deferred extractions, clears tag pauses, forgets the timings of hosts without a delay,
        and repeats the judgments that gave no reason because they failed. `stored_matches` are the (site,
        objective) pairs that have a stored record matching a changed `done_when_record`.
        """
        self.requeue_deferred_extractions(include_failed=True)
        self._reset_trap_counts()
        self.frontier.pauses.paused_tags.clear()
        self.stats.model_outage, self.stats.fetched_before_start = None, self.stats.fetched
        for health in self.frontier.outages.health_by_host.values():
            health.restart_timeout()
        if self.plan.frontier.rules_version >= 2:
            self.frontier.unreachable.reset_rounds()
        self.leases.hosts = {name: host for name, host in self.leases.hosts.items() if host.delay_seconds}
        for objective_states in self.tracker.states.values():
            for objective_state in objective_states.values():
                if objective_state.judge_reason is None:
                    objective_state.judged_version = 0
        for site, name in stored_matches:
            self.tracker.apply_stored_match(site, name)

    def count_refused_links(self) -> dict[str, int]:
        """Return the number of links that were never queued, by rule."""
        counts = Counter(self.stats.refused)
        if isinstance(self.frontier.traps, TrapLayer) and self.frontier.traps.rejected_count:
            counts[NO_NEW_CONTENT] += self.frontier.traps.rejected_count
        return dict(counts)

    def _reset_trap_counts(self) -> None:
        """Stop counting the cut links that the trap layer does not hold, as a new start offers them again."""
        if isinstance(self.frontier.traps, TrapLayer):
            self.frontier.traps.reset_dropped_count()
            self.stats.refused.pop(NO_NEW_CONTENT, None)
            self.stats.skipped -= self.stats.causes.pop(NO_NEW_CONTENT, 0)

    def _would_use_reserved_page(self, site: str) -> bool:
        """Return whether `site` has used its share, and the rest of `max_pages` is reserved for others."""
        if not self._reserved_page_count or self.stats.requested_by_site.get(site, 0) < self._site_page_quota:
            return False
        return self.stats.requested + self._reserved_page_count >= (self.plan.max_pages or 0)

    def _record_dropped_entry(self, entry: Entry, rule: str) -> None:
        """Count and log a queued entry that the trap layer dropped under `rule`."""
        if entry.visit == 0 and not entry.is_sitemap:
            self.stats.record_failure("skipped", rule)
        self.url_log.append(UrlLogEntry(entry.url, queued=True, rule=rule))
