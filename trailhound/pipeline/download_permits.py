"""Bounds the downloads that are not committed, which are requested again if the worker dies."""

import asyncio

BATCH_SIZE_PER_SLOT = 4
"""The downloads for each connection that fill a batch. Larger batches cost less per page to commit."""
MIN_BATCH_SIZE = 16


def create_download_semaphore(concurrency: int) -> asyncio.Semaphore:
    """Return the semaphore of one crawl on one worker. It has 168 permits at the default `concurrency`."""
    batch_and_request_count = (BATCH_SIZE_PER_SLOT + 1) * concurrency
    return asyncio.Semaphore(max(batch_and_request_count + 8, 3 * MIN_BATCH_SIZE))


class DownloadPermits:
    """The permits that one lease holds: one for each download, from its request until its commit."""

    def __init__(self, semaphore: asyncio.Semaphore) -> None:
        self._semaphore = semaphore
        self._held_count = 0

    @property
    def is_exhausted(self) -> bool:
        """Whether `acquire` would wait."""
        return self._semaphore.locked()

    async def acquire(self) -> None:
        await self._semaphore.acquire()
        self._held_count += 1

    def release(self, count: int) -> None:
        """Release `count` permits, or all that are held if those are fewer."""
        for _ in range(min(count, self._held_count)):
            self._held_count -= 1
            self._semaphore.release()

    def release_all(self) -> None:
        self.release(self._held_count)
