"""Starts and controls crawls for an agent. Every such crawl is `guarded`.

The worker of a crawl that the user started may fetch the private addresses that its seeds name. An agent may
therefore read such a crawl, but may not add seeds to it, stop it or restart it.
"""

import asyncio
import contextlib
import secrets
from typing import Any, NamedTuple

from trailhound.client.crawl_ids import validate_crawl_id
from trailhound.client.discovery import get_workflow_status, mark_interrupted
from trailhound.client.handle import CrawlHandle, attach
from trailhound.client.questions import ask_crawl
from trailhound.client.start import start
from trailhound.client.store_reader import StoredCrawl
from trailhound.errors import InputError, NotRunningError, TrailhoundError, UnknownCrawlError
from trailhound.mcp_server.agent_policy import AgentPolicy, CrawlSpend
from trailhound.progress import Progress, RunState, is_closed
from trailhound.questions.types import Answer
from trailhound.registry import Registry
from trailhound.spec import CrawlSpec, Limits, Seed
from trailhound.store import crawls, model_cache, question_usage
from trailhound.store.database import Store

MAX_EMBEDDED_CRAWLS = 4
"""Each embedded crawl runs its own Temporal server."""
_POLL_INTERVAL_SECONDS = 0.25
_TRANSITION_TIMEOUT_SECONDS = 20
"""How long to wait for a crawl to open or close. The first crawl may take longer, to download a model."""


class _StartedCrawl(NamedTuple):
    """A crawl that this process started, and the task that awaits its end."""

    handle: CrawlHandle
    result_task: asyncio.Task[None]
    limits: Limits


class AgentCrawlManager:
    """The crawl operations behind the MCP tools, with their access checks."""

    def __init__(self, registry: Registry | None) -> None:
        self._policy = AgentPolicy.from_environment()
        self.store = Store()
        self._registry = registry
        self._started_crawls: dict[str, _StartedCrawl] = {}
        self._start_lock = asyncio.Lock()

    def get_stored_crawl(self, crawl_id: str) -> StoredCrawl:
        return StoredCrawl(validate_crawl_id(crawl_id), self.store)

    def is_read_only(self, crawl_id: str) -> bool:
        """Return whether the crawl exists and the user, not an agent, started it."""
        with (
            contextlib.suppress(UnknownCrawlError),
            crawls.open_read_session(self.store, validate_crawl_id(crawl_id)) as session,
        ):
            return not session.crawl_row.guarded
        return False

    async def start_crawl(self, spec: CrawlSpec, crawl_id: str | None) -> str:
        """Start a crawl, wait for a worker to accept `spec`, and return the id. Raise if it is rejected."""
        # Do not derive the id from the spec: the user's command with the same spec would get the same id.
        crawl_id = crawl_id or f"agent-{secrets.token_hex(4)}"
        async with self._start_lock:
            await self._check_writable(crawl_id)
            self._check_can_start(crawl_id)
            self._policy.check_spec(spec)
            if spec.is_generative:
                spends = await asyncio.to_thread(self._load_spends, excluded_id=crawl_id)
                spec = self._policy.apply_budget(spec, spends)
            handle = await start(spec, id=crawl_id, registry=self._registry, store=self.store, guarded=True)
            result_task = asyncio.create_task(_wait_for_end(handle))
            self._started_crawls[crawl_id] = _StartedCrawl(handle, result_task, spec.limits)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_TRANSITION_TIMEOUT_SECONDS):
                await handle.opened()
        return crawl_id

    async def ask_question(self, crawl_id: str, question_spec: CrawlSpec) -> Answer:
        """Answer from any crawl's stored pages, within the agents' allow-list of models and their budget."""
        crawl = self.get_stored_crawl(crawl_id)
        self._policy.check_spec(question_spec)
        if not question_spec.is_generative:
            return await ask_crawl(crawl, question_spec)
        # The lock keeps a crawl or another question from being given the same remainder of the budget.
        async with self._start_lock:
            spends = await asyncio.to_thread(self._load_spends, excluded_id=None)
            return await ask_crawl(crawl, self._policy.apply_budget(question_spec, spends), is_agent=True)

    async def add_seeds(self, crawl_id: str, seeds: list[Seed]) -> dict[str, Any]:
        """Add `seeds` to a running crawl, or restart a closed one with them. Return the tool's response."""
        await self._check_writable(crawl_id)
        try:
            return await (await self._get_handle(crawl_id)).add_seeds(seeds)
        except NotRunningError:
            if crawl_id in self._started_crawls:
                await asyncio.wait([self._started_crawls[crawl_id].result_task])
            spec = await asyncio.to_thread(self.get_stored_crawl(crawl_id).load_spec)
            await self.start_crawl(spec.model_copy(update={"seeds": seeds}), crawl_id)
            return {"restarted": True}

    async def stop_crawl(self, crawl_id: str) -> None:
        """Signal the crawl to stop. Do nothing if it is not running."""
        await self._check_writable(crawl_id)
        with contextlib.suppress(NotRunningError):
            await (await self._get_handle(crawl_id)).stop()

    async def wait_for_progress(
        self, crawl_id: str, timeout_seconds: float, *, until_closed: bool = False
    ) -> Progress:
        """Return the progress once the state is not `running`, or after `timeout_seconds`.

        With `until_closed`, also wait while the state is `paused` or `idle`.
        """
        handle = await self._get_handle(crawl_id)
        loop = asyncio.get_running_loop()
        deadline = loop.time() + timeout_seconds
        waiting_states = ("running", "paused", "idle") if until_closed else ("running",)
        while True:
            progress = await self._get_progress(handle)
            if progress["state"] not in waiting_states or loop.time() >= deadline:
                return progress
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)

    async def get_state(self, crawl_id: str, stored_progress: Progress) -> RunState:
        """Return the state in `stored_progress`, or `interrupted` if no server runs the crawl any more."""
        if not is_closed(stored_progress) and await _is_workflow_closed(self.get_stored_crawl(crawl_id)):
            return mark_interrupted(stored_progress)["state"]
        return stored_progress["state"]

    async def aclose(self) -> None:
        """Interrupt the embedded crawls, which stay resumable."""
        started_crawls = list(self._started_crawls.values())
        await asyncio.gather(*(crawl.handle.aclose() for crawl in started_crawls))
        for crawl in started_crawls:
            crawl.result_task.cancel()

    def _load_spends(self, excluded_id: str | None) -> list[CrawlSpend]:
        """Return the model spend of agents' questions and of each guarded crawl, or its limits if open."""
        # The store lacks the spec of a crawl that no worker has opened yet.
        running_limits = {
            crawl_id: crawl.limits
            for crawl_id, crawl in self._started_crawls.items()
            if not crawl.result_task.done()
        }
        spends = {crawl_id: CrawlSpend() for crawl_id in running_limits}
        for summary in crawls.list_crawls(self.store):
            with (
                contextlib.suppress(UnknownCrawlError),
                crawls.open_read_session(self.store, summary.id) as session,
            ):
                if not session.crawl_row.guarded:
                    continue
                usage = model_cache.get_usage(session)
                spend = CrawlSpend(usage.tokens, usage.usd)
                if not is_closed(summary.progress) and (document := crawls.load_spec(session)):
                    spend = spend.include_limits(Limits(**document.get("limits", {})))
                spends[summary.id] = spend
        crawl_spends = [
            spend.include_limits(running_limits.get(crawl_id, Limits()))
            for crawl_id, spend in spends.items()
            if crawl_id != excluded_id
        ]
        return [*crawl_spends, CrawlSpend(*question_usage.load_total_usage(self.store))]

    async def _get_progress(self, handle: CrawlHandle) -> Progress:
        is_started_here = handle.id in self._get_running_handles()
        is_workflow_closed = not is_started_here and await _is_workflow_closed(handle.stored)
        progress = await handle.progress()
        if is_started_here and is_closed(progress):
            # Wait for the embedded server to exit, so that the agent can restart the id once it sees the end.
            result_task = self._started_crawls[handle.id].result_task
            await asyncio.wait([result_task], timeout=_TRANSITION_TIMEOUT_SECONDS)
            return await handle.progress()
        return mark_interrupted(progress) if is_workflow_closed else progress

    async def _get_handle(self, crawl_id: str) -> CrawlHandle:
        if handle := self._get_running_handles().get(crawl_id):
            return handle
        return await attach(validate_crawl_id(crawl_id), store=self.store)

    def _get_running_handles(self) -> dict[str, CrawlHandle]:
        return {
            crawl_id: crawl.handle
            for crawl_id, crawl in self._started_crawls.items()
            if not crawl.result_task.done()
        }

    async def _check_writable(self, crawl_id: str) -> None:
        if await asyncio.to_thread(self.is_read_only, crawl_id):
            raise InputError(
                f"the user started the crawl {crawl_id!r}, so an agent may only read it; "
                "start a crawl under another id"
            )

    def _check_can_start(self, crawl_id: str) -> None:
        """Raise InputError if `crawl_id` is running in this process, or MAX_EMBEDDED_CRAWLS others are."""
        embedded_ids = [handle.id for handle in self._get_running_handles().values() if handle.is_embedded]
        if crawl_id in embedded_ids:
            raise InputError(f"the crawl {crawl_id!r} is running; add seeds to it, or stop it first")
        if len(embedded_ids) >= MAX_EMBEDDED_CRAWLS:
            raise InputError(
                f"{len(embedded_ids)} crawls are running ({', '.join(embedded_ids)}); stop one first"
            )


async def _is_workflow_closed(stored_crawl: StoredCrawl) -> bool:
    return await get_workflow_status(stored_crawl) == "closed"


async def _wait_for_end(handle: CrawlHandle) -> None:
    """Wait until the crawl ends. Ignore a failure, which the crawl's progress reports."""
    with contextlib.suppress(TrailhoundError):
        await handle.result()
