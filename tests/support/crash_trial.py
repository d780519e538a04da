"""Crawls whose worker and Temporal server are killed at random times, compared with a baseline crawl."""

import asyncio
import contextlib
import json
import math
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, cast

from temporalio.client import WorkflowQueryFailedError, WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.service import RPCError

from tests.support.command import BackgroundCommand
from tests.support.crash_site import (
    PAGES_PER_SECTION,
    RECORDS_PER_PAGE,
    build_spec,
    get_seed_url,
    start_model_server,
    start_site,
)
from trailhound.client.store_reader import StoredCrawl
from trailhound.progress import CrawlResult
from trailhound.runtime.server import EmbeddedServer
from trailhound.runtime.temporal_client import connect_embedded_client
from trailhound.store.database import Store

FAILURE_METRICS = (
    "records lost",
    "records doubled or invented",
    "acknowledged seeds lost",
    "crawls with wrong counts",
)
"""The keys of the totals of `run_crash_trials` that must be zero."""
_KILL_TARGETS = ("worker", "server", "both")
_ROLLOVER_EVENTS = 150
_WAIT_TIMEOUT_SECONDS = 600
_RPC_TIMEOUT = timedelta(seconds=3)


@dataclass
class CrashTrialResult:
    """What one crawl produced, in a form that can be compared between trials."""

    records: Counter[str]
    """The records as JSON, without the port and the timestamp, which differ between trials."""
    counts: dict[str, int]
    """The page counts, and each objective's item count."""
    lost_seed_count: int
    refetch_count: int


class CrashTrial:
    """One crawl with its own Temporal server, worker and store, disturbed by signals and kills."""

    def __init__(self, directory: Path, random_seed: int) -> None:
        self._directory = directory
        self._random = random.Random(random_seed)
        self._site = start_site()
        self._model = start_model_server()
        self._server = EmbeddedServer(directory / "server")
        self._acknowledged_seeds: list[str] = []

    async def run(self, seed_count: int, kill_count: int) -> CrashTrialResult:
        """Add `seed_count` seeds one by one, with a kill after each of the first `kill_count`."""
        targets = [_KILL_TARGETS[index % len(_KILL_TARGETS)] for index in range(kill_count)]
        self._random.shuffle(targets)
        async with self._start_crawl():
            for section in range(1, seed_count + 1):
                await self._send_seed(get_seed_url(self._site, section))
                await self._send_random_signals()
                if targets:
                    await self._wait_for_kill_time()
                    self._kill(targets.pop())
            await self._wait_until(self._is_idle)
            await self._retry_rpc(lambda: self._crawl.signal("stop"))
            return self._build_result(await self._retry_rpc(self._crawl.result))

    @contextlib.asynccontextmanager
    async def _start_crawl(self) -> AsyncIterator[None]:
        """Start the Temporal server, the worker and the workflow. Stop all processes on exit."""
        with self._site, self._model, contextlib.ExitStack() as stack:
            self._server.launch()
            stack.callback(self._server.stop)
            self._address = await self._server.wait_until_ready()
            client = await connect_embedded_client(self._address)
            stack.callback(asyncio.create_task(self._server.restart_on_exit()).cancel)
            self._start_worker()
            stack.callback(self._kill_worker)
            spec = build_spec(self._site, self._model)
            await client.start_workflow("Crawl", spec, id="trial", task_queue="trailhound")
            self._crawl = client.get_workflow_handle("trial")
            yield

    def _start_worker(self) -> None:
        environment = {
            **self._model.env,
            "TEMPORAL_ADDRESS": self._address,
            "TRAILHOUND_HOME": str(self._directory),
            "TRAILHOUND_ALLOW_PRIVATE": self._site.origin.removeprefix("http://"),
            "TRAILHOUND_ROLLOVER_EVENTS": str(_ROLLOVER_EVENTS),
        }
        self._worker = BackgroundCommand("worker", env=environment)

    def _kill_worker(self) -> None:
        self._worker.__exit__()

    async def _send_seed(self, url: str) -> None:
        is_update = self._random.random() < 0.3
        send = self._crawl.execute_update if is_update else self._crawl.signal
        await self._retry_rpc(lambda: send("add_seeds", url, rpc_timeout=_RPC_TIMEOUT))
        self._acknowledged_seeds.append(url)

    async def _send_random_signals(self) -> None:
        """Send zero or more signals that must not change the crawl's result."""
        for name in self._random.choice([(), (), ("pause", "resume"), ("no_such_signal",)]):
            await self._retry_rpc(partial(self._crawl.signal, name))

    async def _wait_for_kill_time(self) -> None:
        """Wait until shortly after a random request of the crawl.

        One time in five, wait for a random duration instead, which may end during recovery from a kill.
        """
        is_timed = self._random.random() < 0.2
        request_count = self._random.randint(1, PAGES_PER_SECTION)
        fraction = self._random.random()
        if not is_timed:
            target_count = len(self._site.log) + request_count

            async def is_target_reached() -> bool:
                return (
                    len(self._site.log) >= target_count or len(self._site.hits) == self._expected_page_count
                )

            await self._wait_until(is_target_reached, interval=0.01)
        await asyncio.sleep(fraction * (4 if is_timed else 0.3))

    @property
    def _expected_page_count(self) -> int:
        return PAGES_PER_SECTION * (1 + len(self._acknowledged_seeds))

    def _kill(self, target: str) -> None:
        """Kill one of `_KILL_TARGETS`. The worker is restarted here, and the server by its own task."""
        request_count = len(self._site.pages)
        print(f"{self._directory.name}: killing {target} after {request_count} requests", file=sys.stderr)
        if target != "worker" and self._server.pid:
            os.kill(self._server.pid, signal.SIGKILL)
        if target != "server":
            self._kill_worker()
            self._start_worker()

    async def _is_idle(self) -> bool:
        progress = await self._retry_rpc(lambda: self._crawl.query("progress", rpc_timeout=_RPC_TIMEOUT))
        assert progress["state"] != "failed", progress
        return bool(progress["state"] == "idle")

    async def _wait_until(self, condition: Callable[[], Awaitable[bool]], interval: float = 0.3) -> None:
        deadline = time.monotonic() + _WAIT_TIMEOUT_SECONDS
        while not await condition():
            self._check_health(deadline)
            await asyncio.sleep(interval)

    async def _retry_rpc(self, call: Callable[[], Awaitable[Any]]) -> Any:
        """Return the result of `call`, retrying while the server or the worker is unavailable."""
        deadline = time.monotonic() + _WAIT_TIMEOUT_SECONDS
        while True:
            with contextlib.suppress(
                RPCError, WorkflowUpdateRPCTimeoutOrCancelledError, WorkflowQueryFailedError
            ):
                return await call()
            self._check_health(deadline)
            await asyncio.sleep(0.2)

    def _check_health(self, deadline: float) -> None:
        assert self._worker.process.poll() is None, f"the worker has exited\n{self._worker.stderr[-4000:]}"
        assert time.monotonic() < deadline, (
            f"timed out after {_WAIT_TIMEOUT_SECONDS} s\n{self._worker.stderr[-4000:]}"
        )

    def _build_result(self, result: CrawlResult) -> CrashTrialResult:
        with contextlib.closing(Store(self._directory / "store.sqlite")) as store:
            records = list(StoredCrawl("trial", store).iter_records())
        encoded_records = (
            json.dumps(
                [record.objective, record.data, record.url.removeprefix(self._site.origin), record.quote]
            )
            for record in records
        )
        item_counts = {name: objective["items"] for name, objective in result["objectives"].items()}
        return CrashTrialResult(
            records=Counter(encoded_records),
            counts=cast("dict[str, int]", result["pages"]) | item_counts,
            lost_seed_count=len(set(self._acknowledged_seeds) - {record.url for record in records}),
            refetch_count=len(self._site.pages) - len(self._site.hits),
        )


async def run_crash_trials(kill_count: int, crawl_count: int, random_seed: int) -> Counter[str]:
    """Spread `kill_count` kills over `crawl_count` concurrent crawls, and return totals by metric name.

    Each crawl is compared with a baseline crawl that gets the same seeds and no kills.
    """
    seed_count = math.ceil(kill_count / crawl_count)
    kills_per_crawl = [len(range(index, kill_count, crawl_count)) for index in range(crawl_count)]
    baseline, *results = await asyncio.gather(
        *(
            _run_trial(1000 * random_seed + index, seed_count, kills)
            for index, kills in enumerate([0, *kills_per_crawl])
        )
    )
    assert len(baseline.records) == (seed_count + 1) * PAGES_PER_SECTION * RECORDS_PER_PAGE, baseline
    totals = Counter({"kills": kill_count, "crawls": crawl_count})
    for result in results:
        totals["records"] += result.records.total()
        totals["pages fetched again"] += result.refetch_count
        totals["records lost"] += (baseline.records - result.records).total()
        totals["records doubled or invented"] += (result.records - baseline.records).total()
        totals["acknowledged seeds lost"] += result.lost_seed_count
        totals["crawls with wrong counts"] += 0 if result.counts == baseline.counts else 1
    return totals


async def _run_trial(random_seed: int, seed_count: int, kill_count: int) -> CrashTrialResult:
    with tempfile.TemporaryDirectory(prefix="trailhound-crashes-") as directory:
        return await CrashTrial(Path(directory), random_seed).run(seed_count, kill_count)
