"""Crawls on a real Temporal server, with a worker in the test's own process."""

import asyncio
import contextlib
import inspect
import uuid

from temporalio.client import Client

import trailhound
from trailhound.pipeline.plan_builder import Tuning
from trailhound.worker import TrailhoundPlugin, make_worker


async def wait_until(condition, timeout=60):
    """Poll the sync or async `condition` for up to `timeout` seconds, and return its first truthy result."""
    async with asyncio.timeout(timeout):
        while True:
            value = condition()
            if inspect.isawaitable(value):
                value = await value
            if value:
                return value
            await asyncio.sleep(0.03)


async def wait_for_state(crawl, state):
    """Wait until the crawl is in `state`, and return its progress."""

    async def get_progress_if_in_state():
        progress = await crawl.progress()
        return progress if progress["state"] == state else None

    return await wait_until(get_progress_if_in_state)


class CrawlHarness:
    """Starts crawls on a task queue of its own, with an in-process worker.

    Set `registry`, `tuning`, `trust_seeds` or `store` before the first crawl, which starts the worker.
    """

    def __init__(self, address):
        self.address = address
        self.queue = f"queue-{uuid.uuid4().hex}"
        self.registry = trailhound.Registry()
        self.tuning = Tuning()
        self.trust_seeds = True
        self.store = trailhound.Store()
        self._stack = contextlib.AsyncExitStack()
        self._has_worker = False

    def make_crawl_id(self, name="crawl"):
        """Return a crawl id for `name` that no other test on the shared server uses."""
        return f"{name}-{self.queue[-12:]}"

    async def start_worker(self):
        if not self._has_worker:
            options = {"store": self.store, "trust_seeds": self.trust_seeds, "tuning": self.tuning}
            plugin = TrailhoundPlugin(self.registry, **options)
            await self._stack.enter_async_context(
                make_worker(self.client, plugin, self.queue, drain_seconds=0)
            )
            self._has_worker = True

    async def start(self, spec, name="crawl"):
        """Start a crawl, and the worker if necessary, and return the crawl's handle."""
        await self.start_worker()
        options = {"client": self.client, "queue": self.queue, "store": self.store}
        return await trailhound.start(spec, id=self.make_crawl_id(name), **options)

    async def run(self, spec, name="crawl"):
        """Run a crawl to completion, and return its result and its records."""
        crawl = await self.start(spec, name)
        return await crawl.result(), list(crawl.records())

    async def __aenter__(self):
        self.client = await Client.connect(self.address)
        return self

    async def __aexit__(self, *_):
        await self._stack.aclose()
        self.store.close()
