"""Selects the pages to lease, given the page limits, the objectives and the unfinished pages."""

from collections.abc import Iterator
from functools import partial

from trailhound.engine import result_handlers
from trailhound.engine.jobs import ActiveObjectives, FetchJob, HaltJob
from trailhound.engine.results import ChunkedResult, PageResult
from trailhound.engine.state import CrawlState
from trailhound.frontier.entry import Entry, FetchStatus, QueueKey
from trailhound.frontier.layer import QueueKeyFilter


class FetchScheduler:
    """Creates a `FetchJob` for each new lease, and closes leases once their results are applied."""

    def __init__(self, state: CrawlState) -> None:
        self._state = state
        self._last_halted_lease = 0

    def schedule_jobs(self, now: float) -> Iterator[FetchJob]:
        """Open leases until no connection or eligible entry is left, and yield a job for each."""
        state, plan = self._state, self._state.plan
        # With pages_per_slot == 1 the fetch order matters, and an unloaded chunk may hold the best links.
        if plan.pages_per_slot == 1 and state.stored_chunk_names:
            return
        take_entries = partial(self._take_entries, now)
        while lease := state.leases.open_lease(
            state.last_job_number + 1, take_entries, state.frontier.queue.key_count, now
        ):
            number = state.allocate_job_number()
            entries = list(lease.entries.values())
            state.stats.last_url = entries[0].url
            sites = dict.fromkeys(entry.site for entry in entries)
            yield FetchJob(
                number=number,
                entries=entries,
                slots=lease.slots,
                hosts=lease.hosts,
                deadline_seconds=2 * plan.lease_seconds,
                objectives_by_site={site: self._get_active_objectives(site) for site in sites},
            )

    def create_halt_job(self) -> HaltJob | None:
        """Return a job that stops the running leases from starting requests, or None if all are halted."""
        last_lease = max(self._state.leases.running_numbers, default=0)
        if last_lease <= self._last_halted_lease:
            return None
        self._last_halted_lease = last_lease
        return HaltJob(last_lease)

    def apply_result(self, job: FetchJob, result: ChunkedResult, now: float) -> None:
        result_handlers.apply_chunks(self._state, result, now)
        self._state.leases.open[job.number].has_ended = True

    def requeue_ended_leases(self, now: float) -> None:
        """Requeue every lease whose activity has ended. Used when a stored chunk cannot be loaded."""
        for number in [number for number, lease in self._state.leases.open.items() if lease.has_ended]:
            self.requeue_lease(number, now)

    def requeue_lease(self, number: int, now: float) -> None:
        """Return the unsettled entries of lease `number` to the frontier, and close the lease."""
        lease = self._state.leases.open[number]
        for index in list(lease.entries):
            page = PageResult(index, FetchStatus("returned"))
            result_handlers.settle_entry(self._state, lease.entries.pop(index), page, now)
        self._state.leases.release_unused_slots([number])
        del self._state.leases.open[number]

    def close_finished_leases(self) -> None:
        leases = self._state.leases.open
        for number in [number for number, lease in leases.items() if lease.has_ended and not lease.entries]:
            del leases[number]

    def has_new_pages(self) -> bool:
        """Return whether an active objective has unrequested pages, ignoring the page limits."""
        state = self._state
        sites = [*state.rating_queue.pending_urls, *(site for site, _ in state.deferred_link_chunks)]
        sites += [key.site for key in state.frontier.top.iter_queue_keys() if key.kind == "new"]
        return any(map(state.tracker.get_active_objectives, sites))

    def is_at_page_limit(self) -> bool:
        """Return whether `max_pages` blocks new pages, and no retry or redirect of an earlier one is left."""
        state, frontier = self._state, self._state.frontier
        if state.plan.max_pages is None or state.stats.requested < state.plan.max_pages:
            return False
        queue_keys = [*frontier.queue.iter_queue_keys(), *frontier.retry.iter_delayed_keys()]
        queue_keys += [entry.queue_key for entry in frontier.outages.iter_held_entries()]
        return self.has_new_pages() and not any(map(state.can_lease, queue_keys))

    def has_pending_urls(self) -> bool:
        """Return whether an unrated or queued URL is allowed by the objectives, limits and outage timeout."""
        state = self._state
        return any(map(state.can_fetch_new_pages, state.rating_queue.pending_urls)) or any(
            state.can_lease(key) and not self._has_timed_out(key.host)
            for key in state.frontier.top.iter_queue_keys()
        )

    def has_timed_out_urls(self) -> bool:
        """Return whether a URL would be fetched if the outage of its host had not timed out."""
        keys = self._state.frontier.top.iter_queue_keys()
        return any(self._has_timed_out(key.host) and self._state.can_lease(key) for key in keys)

    def _has_timed_out(self, host: str) -> bool:
        state = self._state
        return state.frontier.outages.has_timed_out(host) and not state.plan.ignores_outage_timeout

    def _take_probes(self, now: float, has_capacity: QueueKeyFilter) -> Iterator[Entry]:
        """Yield the due probes. A host that has timed out is probed only while the crawl has other work."""
        state = self._state

        def is_eligible(probe: Entry) -> bool:
            key = probe.queue_key
            return has_capacity(key) and (not self._has_timed_out(key.host) or self.has_pending_urls())

        for probe in state.frontier.outages.take_probes(now, is_eligible):
            state.leased_by_site[probe.site] += 1
            yield probe

    def _take_entries(self, now: float, has_capacity: QueueKeyFilter) -> Iterator[Entry]:
        """Yield eligible entries from the frontier, counting each as leased and against the page limits.

        Probes come first. Entries of an unreachable host fail here and are not yielded.
        """
        state, overdue_by_site = self._state, self._state.leases.count_overdue_pages(now)

        def is_eligible(key: QueueKey) -> bool:
            return (
                has_capacity(key)
                and state.can_lease(key)
                and self._is_window_open(key.site, overdue_by_site[key.site])
            )

        yield from self._take_probes(now, has_capacity)
        for entry in state.frontier.top.take(now, is_eligible):
            state.leased_by_site[entry.site] += 1
            if not (entry.begun or entry.is_sitemap):
                state.stats.add_requested_pages(entry.site, +1)
            if state.frontier.unreachable.has_exhausted_retries(entry, now):
                result_handlers.fail_host_down_entry(state, entry, now)
            else:
                yield entry

    def _is_window_open(self, site: str, overdue_count: int) -> bool:
        """Return whether `site` may have one more unfinished page. Overdue pages do not count."""
        state, window_sizes = self._state, self._state.plan.window_sizes
        if state.tracker.is_confirming(site):
            return False
        if not window_sizes:
            return True
        window_size = window_sizes[min(state.stats.requested_by_site.get(site, 0), len(window_sizes) - 1)]
        # With many sites, the per-site windows alone would let fetching outrun a sequential model.
        has_extraction_backlog = len(state.extractions) >= state.plan.concurrency
        unfinished_count = state.count_unfinished_pages(site) - overdue_count
        return unfinished_count < min(window_size, state.plan.concurrency) and not has_extraction_backlog

    def _get_active_objectives(self, site: str) -> ActiveObjectives:
        tracker = self._state.tracker
        names = tracker.get_active_objectives(site)
        return ActiveObjectives(
            names=names,
            with_full_evidence=[
                name for name in names if tracker.get_states(site)[name].evidence.has_omissions
            ],
        )
