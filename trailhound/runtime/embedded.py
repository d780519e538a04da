"""Runs an embedded Temporal server and a worker for the lifetime of this process."""

import asyncio
import contextlib
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from trailhound.parser.launcher import kill_spare_process
from trailhound.registry import Registry
from trailhound.runtime.locations import get_task_queue
from trailhound.runtime.server import EmbeddedServer
from trailhound.store.database import Store

if TYPE_CHECKING:
    from temporalio.client import Client
    from temporalio.worker import Worker

_DRAIN_SECONDS = 2


class EmbeddedRuntime:
    """An embedded server, a client connected to it, and optionally a worker."""

    def __init__(self, directory: Path, *, port: int | None = None, ui: bool = False) -> None:
        """Launch the server without waiting, so that it boots while the caller imports other modules."""
        self._directory = directory
        self.server = EmbeddedServer(directory, port=port, ui=ui)
        self.server.launch()
        self._worker: Worker | None = None
        self._tasks: list[asyncio.Task[None]] = []

    async def connect(self) -> Client:
        """Wait for the server, set `address` and `client`, and restart the server whenever it exits."""
        import trailhound.worker  # noqa: F401  (slow, so imported while the server boots)
        from trailhound.runtime.temporal_client import connect_embedded_client

        self.address = await self.server.wait_until_ready()
        self.client = await connect_embedded_client(self.address)
        self._tasks.append(asyncio.create_task(self.server.restart_on_exit()))
        return self.client

    def start_worker(self, store: Store, registry: Registry | None, queue: str | None = None) -> None:
        """Start a worker on the task queue `queue` in the background. Call `connect` first."""
        from trailhound.worker import TrailhoundPlugin, make_worker

        plugin = TrailhoundPlugin(registry, store=store, trust_seeds=True)
        self._worker = make_worker(
            self.client, plugin, queue or get_task_queue(), drain_seconds=_DRAIN_SECONDS
        )
        self._tasks.append(asyncio.create_task(self._worker.run()))

    async def wait_for_failure(self) -> None:
        """Wait until the worker or the server fails, and raise its error."""
        done, _ = await asyncio.wait(self._tasks, return_when=asyncio.FIRST_EXCEPTION)
        for task in done:
            task.result()

    async def aclose(self, *, discard: bool = False) -> None:
        """Stop the worker and the server.

        `discard` also deletes the server directory. Set it once the crawl has closed, as the store then has
        all the state that a resume needs.
        """
        try:
            if self._worker and not self._tasks[-1].done():
                await self._worker.shutdown()
        finally:
            for task in self._tasks:
                task.cancel()
            kill_spare_process()
            self.server.stop(discard=discard)
            if discard:
                shutil.rmtree(self._directory, ignore_errors=True)
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.gather(*self._tasks, return_exceptions=True)
