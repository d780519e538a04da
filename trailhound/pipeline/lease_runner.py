"""Downloads the entries of a lease within its host quotas, and returns those that it has no time for."""

import asyncio
import time
from collections import deque

from trailhound.engine.jobs import FetchJob, HaltJob, HostQuota
from trailhound.engine.results import ChunkedResult, HostTiming
from trailhound.frontier.entry import Entry, FetchStatus
from trailhound.frontier.failures import is_transient_failure
from trailhound.pipeline.attempt import ActivityAttempt
from trailhound.pipeline.batch import BatchRunner
from trailhound.pipeline.context import CrawlContext
from trailhound.pipeline.download import Download, download_entry, make_failed_download
from trailhound.pipeline.download_permits import BATCH_SIZE_PER_SLOT, MIN_BATCH_SIZE, DownloadPermits
from trailhound.pipeline.probes import download_probe
from trailhound.pipeline.result_chunks import build_chunked_result
from trailhound.store import crawls, pages
from trailhound.store.pages import PageRow
from trailhound.store.session import Session
from trailhound.urls import get_host
from trailhound.web.errors import FetchError

_POLL_INTERVAL_SECONDS = 0.05
_FLUSH_INTERVAL_SECONDS = 1.0
"""How long finished downloads wait for slow ones before they are committed and reported."""
_MAX_BATCH_BYTES = 8 * 2**20


class _HostQueue:
    """The entries of one host that the lease has not started, and that host's connections and timing."""

    def __init__(self, quota: HostQuota, now: float) -> None:
        self.entries: deque[tuple[int, Entry]] = deque()
        self.slot_count = self.free_slot_count = quota.slots
        self.ready_at = now + quota.initial_delay_seconds
        self.min_delay = quota.min_delay_seconds
        self._max_consecutive_failures = quota.max_consecutive_failures
        self._consecutive_failures = 0
        self.delay_lock = asyncio.Lock()
        self.delay: float | None = None
        """Seconds between requests. None until robots.txt has been read."""
        self.total_seconds = 0.0
        self.page_count = 0

    @property
    def has_request_in_flight(self) -> bool:
        return self.free_slot_count < self.slot_count

    @property
    def is_failing(self) -> bool:
        """Whether the workflow must probe the host before more of its entries are requested."""
        return 0 < self._max_consecutive_failures <= self._consecutive_failures

    def record_download(self, download: Download) -> None:
        if download.failure and is_transient_failure(download.failure):
            self._consecutive_failures += 1
        elif not self.is_failing:
            self._consecutive_failures = 0


class LeaseRunner:
    """Runs one `FetchJob`. Each connection slot is a task, and finished downloads are run in batches."""

    def __init__(self, context: CrawlContext, job: FetchJob, attempt: ActivityAttempt) -> None:
        self._context = context
        self._job = job
        self._attempt = attempt
        self._is_retry = attempt.number > 1
        self._batch_runner = BatchRunner(context, job, attempt.number)
        now = time.monotonic()
        self._hosts = {name: _HostQueue(quota, now) for name, quota in job.hosts.items()}
        self._deadline = now + job.deadline_seconds
        self._previous_rows: dict[str, PageRow] = {}
        self._batch: list[Download] = []
        self._batch_bytes = 0
        self._batch_permit_count = 0
        self._permits = DownloadPermits(context.download_semaphore)
        self._batch_lock = asyncio.Lock()
        self._batch_tasks: list[asyncio.Task[None]] = []
        """The batch in progress, if there is one."""
        self._sent_chunk_count: int | None = None
        self._is_host_paused = False
        """A host asked for a pause. The lease ends, so that the workflow can halt the other leases too."""
        self._last_request_at = 0.0

    async def run_lease(self) -> ChunkedResult:
        """Download, parse, process and commit the entries. Return what happened to each, and the new URLs."""
        await self._queue_entries()
        slots = [asyncio.create_task(self._run_slot()) for _ in range(self._job.slots)]
        try:
            await self._monitor_slots(slots)
            self._return_unstarted_entries()
            await self._flush_batch()
            await asyncio.gather(*slots, *self._batch_tasks)
        finally:
            for task in (*slots, *self._batch_tasks):
                task.cancel()
            self._permits.release_all()
        return self._build_result(first_chunk_index=0)

    async def _queue_entries(self) -> None:
        """Queue, by host, the entries that no earlier attempt has committed."""
        await self._context.sync_shared_state()
        if self._is_retry:
            await self._batch_runner.take_over_lease()
        committed = {page.index for chunk, _ in self._batch_runner.chunks for page in chunk.pages}
        for index, entry in enumerate(self._job.entries):
            if index not in committed:
                self._hosts[get_host(entry.url)].entries.append((index, entry))
        if revisited_urls := [entry.url for entry in self._job.entries if entry.visit > 0]:
            self._previous_rows = await self._context.storage.read(
                lambda session: pages.load_pages(session, revisited_urls)
            )

    async def _monitor_slots(self, slots: list[asyncio.Task[None]]) -> None:
        """Until `slots` are done, poll for a halt, and flush so that slow pages do not delay the others."""
        flush_at = time.monotonic() + _FLUSH_INTERVAL_SECONDS
        while (await asyncio.wait(slots, timeout=_POLL_INTERVAL_SECONDS))[1]:
            for task in (*slots, *self._batch_tasks):
                if task.done():
                    task.result()
            has_unstarted = any(host.entries for host in self._hosts.values())
            if has_unstarted:
                await self._context.sync_shared_state(if_stale=True)
            if time.monotonic() >= flush_at:
                if not self._can_start_request():
                    self._return_unstarted_entries()
                await self._flush_batch()
                if not has_unstarted and time.monotonic() >= self._last_request_at + _FLUSH_INTERVAL_SECONDS:
                    await self._send_early_result()
                flush_at = time.monotonic() + _FLUSH_INTERVAL_SECONDS / 2

    async def _run_slot(self) -> None:
        while host := await self._acquire_next_host():
            index, entry = host.entries.popleft()
            host.free_slot_count -= 1
            self._last_request_at = time.monotonic()
            download = await self._download_after_delay(host, index, entry)
            host.free_slot_count += 1
            download.was_requested |= self._is_retry
            host.record_download(download)
            if host.is_failing:
                self._return_host_entries(host)
            if download.failure and download.failure.pause_host and not entry.is_probe:
                self._is_host_paused = True
            self._batch.append(download)
            self._batch_permit_count += 1
            self._batch_bytes += len(download.response.body) if download.response else 0
            if self._is_batch_full():
                await self._flush_batch(only_if_full=True)

    async def _acquire_next_host(self) -> _HostQueue | None:
        """Return the host of the next request, holding a permit for it, or None if the slot is done."""
        await self._permits.acquire()
        if self._can_start_request() and (host := self._select_next_host()):
            return host
        self._permits.release(1)
        return None

    def _is_batch_full(self) -> bool:
        # The batches of many small leases could otherwise hold every permit without being full.
        min_size = 0 if self._permits.is_exhausted else MIN_BATCH_SIZE
        batch_size = max(min_size, BATCH_SIZE_PER_SLOT * self._job.slots)
        return len(self._batch) >= batch_size or self._batch_bytes >= _MAX_BATCH_BYTES

    def _is_halted(self) -> bool:
        is_halted_by_workflow = self._job.number <= self._context.last_halted_lease_number
        return is_halted_by_workflow or self._is_host_paused or self._attempt.is_worker_shutting_down()

    def _can_start_request(self) -> bool:
        # The first request ignores the deadline. Otherwise a slow machine would make no progress.
        return not self._is_halted() and (not self._last_request_at or time.monotonic() < self._deadline)

    def _select_next_host(self) -> _HostQueue | None:
        """Return the host with a free slot whose next entry comes first in the lease."""
        available = (host for host in self._hosts.values() if host.entries and host.free_slot_count)
        return min(available, key=lambda host: host.entries[0][0], default=None)

    async def _download_after_delay(self, host: _HostQueue, index: int, entry: Entry) -> Download:
        """Download `entry` once the host's Crawl-delay or `fetch.delay` has passed."""
        if host.delay is None:
            try:
                rules = await self._context.services.fetcher.get_robots_rules(entry.url)
            except FetchError as error:
                return make_failed_download(index, entry, self._previous_rows.get(entry.url), error)
            host.delay = max(rules.delay, self._context.config.spec.fetch.delay, host.min_delay)
        if not host.delay:
            return await self._download_and_time(host, index, entry)
        async with host.delay_lock:
            if host.page_count and host.ready_at > self._deadline:
                return self._make_returned_download(index, entry)
            await asyncio.sleep(host.ready_at - time.monotonic())
            if self._is_halted():
                return self._make_returned_download(index, entry)
            download = await self._download_and_time(host, index, entry)
            if download.was_requested:
                host.ready_at = time.monotonic() + host.delay
            return download

    async def _download_and_time(self, host: _HostQueue, index: int, entry: Entry) -> Download:
        started_at = time.monotonic()
        if entry.is_probe:
            download = await download_probe(self._context, index, entry)
        else:
            download = await download_entry(self._context, index, entry, self._previous_rows.get(entry.url))
        host.total_seconds += time.monotonic() - started_at
        host.page_count += 1
        return download

    def _make_returned_download(self, index: int, entry: Entry) -> Download:
        # An attempt that crashed may have requested the entry, so on a retry it counts against the limits.
        return Download(index, entry, failure=FetchStatus("returned"), was_requested=self._is_retry)

    def _return_unstarted_entries(self) -> None:
        for host in self._hosts.values():
            self._return_host_entries(host)

    def _return_host_entries(self, host: _HostQueue) -> None:
        self._batch += [self._make_returned_download(index, entry) for index, entry in host.entries]
        host.entries.clear()

    async def _flush_batch(self, *, only_if_full: bool = False) -> None:
        """Wait for the previous batch to be committed, then start the next in the background."""
        async with self._batch_lock:
            if only_if_full and not self._is_batch_full():
                return  # Another slot has started this batch while this one waited for the lock.
            if self._batch_tasks:
                await self._batch_tasks[-1]
            if self._batch:
                batch = sorted(self._batch, key=lambda download: download.index)
                self._batch_tasks = [asyncio.create_task(self._run_batch(batch, self._batch_permit_count))]
                self._batch, self._batch_bytes, self._batch_permit_count = [], 0, 0

    async def _run_batch(self, batch: list[Download], permit_count: int) -> None:
        await self._batch_runner.run_batch(batch)
        self._permits.release(permit_count)

    async def _send_early_result(self) -> None:
        """Signal the chunks that are committed but not sent. The final result repeats all of them."""
        await asyncio.gather(*self._batch_tasks)
        # The first is sent even with no chunk: the workflow limits a host until it knows the host's delay.
        if len(self._batch_runner.chunks) != self._sent_chunk_count:
            result = self._build_result(first_chunk_index=self._sent_chunk_count or 0)
            self._sent_chunk_count = len(self._batch_runner.chunks)
            await self._attempt.send_early_result(self._job.number, result)

    def _build_result(self, first_chunk_index: int) -> ChunkedResult:
        share = self._job.slots / self._context.config.spec.fetch.concurrency
        result = build_chunked_result(self._batch_runner.chunks[first_chunk_index:], share)
        result.hosts = {
            name: HostTiming(
                host.total_seconds / host.page_count if host.page_count else self._job.deadline_seconds,
                host.delay,
            )
            for name, host in self._hosts.items()
            if host.delay is not None and (host.page_count or host.has_request_in_flight)
        }
        return result


def save_halt(session: Session, job: HaltJob) -> None:
    """Tell the leases on other workers, which poll the store, to start no more requests."""
    crawls.update_crawl(session, halted_through=max(session.crawl_row.halted_through, job.last_lease_number))
