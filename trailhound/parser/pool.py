"""Parses one crawl's pages in a thread, and adds subprocesses while parsing is the bottleneck."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import ClassVar
from weakref import WeakSet

from trailhound.parser.launcher import has_spare_process
from trailhound.parser.page_parser import INTERNAL_ERROR, PageParser, ParserConfig, ParseRequest, ParseResult
from trailhound.parser.subprocess_worker import ParserProcess
from trailhound.web.html.page import Page

_MAX_CORES = min(os.process_cpu_count() or 1, 8)
"""The limit for all the crawls of one worker together."""
_MIN_MEASURED_BATCH_SIZE = 8
"""A smaller batch does not count as load, because it comes from a crawl with another bottleneck."""
_LOAD_WINDOW_SECONDS = 0.5
# Load is the average number of batches that are being parsed or waiting for it. The pool adds a subprocess
# when the load exceeds the sum of these limits for its thread and its subprocesses.
_MAX_THREAD_LOAD = 0.3
_MAX_LOAD_PER_PROCESS = 1.6
_IDLE_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 400_000
"""The size at which a batch is split. It is small enough to spread a batch of large pages over all cores."""
_THREAD_PENALTY_BYTES = 400_000
"""Added to the thread's backlog when a chunk is assigned, because this process also fetches and stores."""
_MIN_LARGE_PAGE_BYTES = 50_000
"""Below this average page size, fetching and storing occupy this process, so only subprocesses parse."""


class ParserPool:
    """The thread and subprocesses that parse the pages of one crawl. Idle subprocesses are closed."""

    _instances: ClassVar[WeakSet[ParserPool]] = WeakSet()

    def __init__(self, config: ParserConfig) -> None:
        self._parser = PageParser(config)
        self.processes: list[ParserProcess] = []
        self._backlog_bytes: Counter[ParserProcess | None] = Counter()
        """The size of the unfinished requests of each subprocess. None is the key of the thread."""
        self._reset_load_window()
        self._idle_timer: asyncio.TimerHandle | None = None
        self._instances.add(self)

    async def parse(
        self, requests: list[ParseRequest], parsed_pages: Sequence[Page | None]
    ) -> list[ParseResult]:
        """Return the result for each of `requests`, in order.

        `parsed_pages` has, for each request, the page if it is already parsed, else None. A batch with any
        such page is handled in the thread.
        """
        if any(parsed_pages):
            return await self._parse_in_thread(requests, parsed_pages)
        if not self.processes and has_spare_process():
            self.processes.append(ParserProcess(self._parser.config))
        start_time = time.monotonic()
        are_all_ready = all(process.is_ready for process in self.processes)
        chunk_results = await asyncio.gather(
            *(self._parse_chunk(process, chunk) for process, chunk in self._assign_chunks(requests))
        )
        if len(requests) >= _MIN_MEASURED_BATCH_SIZE:
            self._record_load(time.monotonic() - start_time, may_add_process=are_all_ready)
        return list(chain.from_iterable(chunk_results))

    def close(self) -> None:
        """Kill the subprocesses. The pool remains usable, and starts new ones under load."""
        if self._idle_timer:
            self._idle_timer.cancel()
        while self.processes:
            self.processes.pop().close()

    def _assign_chunks(
        self, requests: list[ParseRequest]
    ) -> Iterator[tuple[ParserProcess | None, list[ParseRequest]]]:
        """Yield each chunk in order, with the subprocess whose backlog is smallest or None for the thread."""
        workers: list[ParserProcess | None] = [process for process in self.processes if process.is_ready]
        if not workers or _sum_body_bytes(requests) >= _MIN_LARGE_PAGE_BYTES * len(requests):
            workers.append(None)
        for chunk in _split_into_chunks(requests):
            worker = min(workers, key=self._get_weighted_backlog)
            self._backlog_bytes[worker] += _sum_body_bytes(chunk)
            yield worker, chunk

    def _get_weighted_backlog(self, worker: ParserProcess | None) -> int:
        return self._backlog_bytes[worker] + (_THREAD_PENALTY_BYTES if worker is None else 0)

    async def _parse_chunk(
        self, process: ParserProcess | None, requests: list[ParseRequest]
    ) -> list[ParseResult]:
        """Parse `requests` in `process`, or in the thread if `process` is None or has exited."""
        try:
            results = await process.parse(requests) if process and process.is_ready else None
            # Subprocesses do not log, so after an unexpected exception parse again here to log its traceback.
            if results is None or any(result.fetch_status.cause == INTERNAL_ERROR for result in results):
                results = await self._parse_in_thread(requests, [None] * len(requests))
            return results
        finally:
            self._backlog_bytes[process] -= _sum_body_bytes(requests)

    async def _parse_in_thread(
        self, requests: list[ParseRequest], parsed_pages: Sequence[Page | None]
    ) -> list[ParseResult]:
        return await asyncio.to_thread(
            lambda: list(map(self._parser.parse, requests, parsed_pages, strict=True))
        )

    def _reset_load_window(self) -> None:
        self._window_start_time, self._window_start_cpu_time = time.monotonic(), time.process_time()
        self._window_batch_seconds = 0.0

    def _record_load(self, batch_seconds: float, *, may_add_process: bool) -> None:
        """Record a batch's duration. At the end of a window, add a subprocess if the pool is overloaded."""
        self._window_batch_seconds += batch_seconds
        if (window_seconds := time.monotonic() - self._window_start_time) < _LOAD_WINDOW_SECONDS:
            return
        load = self._window_batch_seconds / window_seconds
        is_overloaded = load > _MAX_THREAD_LOAD + _MAX_LOAD_PER_PROCESS * len(self.processes)
        used_cores = sum(len(pool.processes) for pool in self._instances)
        if time.process_time() - self._window_start_cpu_time > window_seconds / 2:
            used_cores += 1  # This process needs a core of its own.
        self._reset_load_window()
        if may_add_process and is_overloaded and used_cores < _MAX_CORES:
            with suppress(OSError):  # If no subprocess can be started, the thread continues to parse.
                self.processes.append(ParserProcess(self._parser.config))
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = asyncio.get_running_loop().call_later(_IDLE_TIMEOUT_SECONDS, self.close)


def _split_into_chunks(requests: list[ParseRequest]) -> Iterator[list[ParseRequest]]:
    """Yield consecutive slices of `requests`, each of which ends once its bodies reach _CHUNK_BYTES."""
    start = chunk_bytes = 0
    for end, request in enumerate(requests, 1):
        chunk_bytes += len(request.body)
        if chunk_bytes >= _CHUNK_BYTES or end == len(requests):
            yield requests[start:end]
            start, chunk_bytes = end, 0


def _sum_body_bytes(requests: list[ParseRequest]) -> int:
    return sum(len(request.body) for request in requests)
