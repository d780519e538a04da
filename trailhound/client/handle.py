"""Asynchronous handles that control a crawl, wait for it, and read its records."""

import asyncio
import contextlib
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self, overload

from pydantic import BaseModel
from temporalio.client import WorkflowHandle

from trailhound import errors
from trailhound.client import schedules
from trailhound.client.discovery import connect_crawl_server, may_have_shared_server
from trailhound.client.questions import ask_crawl
from trailhound.client.store_reader import StoredCrawl
from trailhound.client.workflow_client import WorkflowClient, describe_stored_crawl, is_running
from trailhound.engine.mailbox import MAX_SEEDS_PER_UPDATE
from trailhound.progress import (
    CrawlResult,
    EvidenceByObjective,
    ObjectiveProgress,
    Progress,
    StopReason,
    create_initial_progress,
)
from trailhound.questions.types import Answer, parse_question
from trailhound.records.pydantic_models import get_objective_name, to_model_instance
from trailhound.records.types import Change, Record
from trailhound.runtime.embedded import EmbeddedRuntime
from trailhound.runtime.locations import get_crawl_server_directory
from trailhound.spec import Seed
from trailhound.store import crawls
from trailhound.store.database import Store

SeedLike = str | Seed | Mapping[str, Any]
_MAX_UNANSWERED_QUERIES = 3
_POLL_INTERVAL_SECONDS = 0.05
_SEED_BATCH_SIZE = MAX_SEEDS_PER_UPDATE // 10


class CrawlHandle:
    """Controls one crawl and reads its results. `start` and `attach` return one.

    Use `async with`, or await `result()`, so that an embedded server is shut down.
    """

    def __init__(
        self,
        stored_crawl: StoredCrawl,
        workflow: WorkflowHandle[Any, Any] | None,
        embedded_runtime: EmbeddedRuntime | None = None,
    ) -> None:
        self.id = stored_crawl.id
        self.stored = stored_crawl
        self.is_embedded = embedded_runtime is not None
        self._workflow = WorkflowClient(stored_crawl.id, workflow)
        self._supervisor_task = (
            asyncio.create_task(self._supervise_runtime(embedded_runtime)) if embedded_runtime else None
        )

    async def result(self) -> CrawlResult:
        """Wait until the crawl ends, and return its progress with the evidence, or raise its error."""
        if self._supervisor_task is None:
            await self._workflow.wait_until_closed()
        else:
            await asyncio.wait([self._supervisor_task])
            if not self._supervisor_task.cancelled() and (error := self._supervisor_task.exception()):
                raise error
        if self._workflow.failure:
            raise self._workflow.failure
        return self._workflow.result or await asyncio.to_thread(self._load_result)

    async def progress(self) -> Progress:
        """Return the progress from the workflow, or from the store if the workflow does not respond."""
        return await self._workflow.query_progress() or await self._load_progress()

    async def evidence(self) -> EvidenceByObjective:
        """Return the evidence from the workflow, or from the store if the workflow does not respond."""
        evidence = await self._workflow.query_evidence()
        return await self._read_store(self.stored.load_evidence, default={}) if evidence is None else evidence

    async def opened(self) -> Progress:
        """Wait until a worker has accepted the spec, and return the progress.

        Raise the worker's error if it rejected the spec, or ServerError if no worker responds.
        """
        unanswered_count = 0
        while True:
            queried_progress = await self._workflow.query_progress()
            progress = queried_progress or await self._load_progress()
            if progress["objectives"] or not self._workflow.is_open:
                return progress
            unanswered_count = 0 if queried_progress or self.is_embedded else unanswered_count + 1
            if unanswered_count >= _MAX_UNANSWERED_QUERIES:
                raise errors.ServerError(
                    f"no worker has opened the crawl {self.id!r}; run `trailhound worker`"
                )
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)

    async def stop_reason(self) -> dict[str, StopReason | None]:
        """Return the stop reason of each objective by name. It is None while the objective is active."""
        objectives = (await self.opened())["objectives"]
        return {name: objective["stop_reason"] for name, objective in objectives.items()}

    async def has_worker(self) -> bool:
        """Return whether a worker responds to a query within a few seconds, or the crawl is closed."""
        return await self._workflow.query_progress() is not None or not self._workflow.is_open

    async def add_seeds(self, seeds: SeedLike | Sequence[SeedLike]) -> dict[str, list[Any]]:
        """Add `seeds` to the running crawl. Return the `accepted` URLs, and `rejected` seeds with reasons."""
        seed_list = [seeds] if isinstance(seeds, str | Seed | Mapping) else seeds
        json_seeds = [
            seed.model_dump(exclude_defaults=True) if isinstance(seed, Seed) else seed for seed in seed_list
        ]
        result: dict[str, list[Any]] = {"accepted": [], "rejected": []}
        for offset in range(0, len(json_seeds), _SEED_BATCH_SIZE):
            batch = json_seeds[offset : offset + _SEED_BATCH_SIZE]
            for key, items in (await self._workflow.execute_update("add_seeds", batch)).items():
                result[key] += items
        return result

    async def pause(self, tag: str | None = None, seconds: float | None = None) -> None:
        """Pause the crawl, or only the URLs with `tag`, until `resume` or for `seconds`."""
        await self._workflow.send_signal("pause", {"tag": tag, "seconds": seconds})

    async def resume(self, tag: str | None = None) -> None:
        """Resume the paused crawl, or only the URLs with `tag`."""
        await self._workflow.send_signal("resume", {"tag": tag})

    async def stop(self) -> None:
        """Signal the crawl to finish the work in flight and end. `result()` waits for the end."""
        await self._workflow.send_signal("stop")

    def records(self, objective: str | None = None) -> Iterator[Record]:
        """Yield the records stored so far, of `objective` or of all objectives."""
        try:
            yield from self.stored.iter_records(objective)
        except errors.UnknownCrawlError as error:
            if not self._workflow.is_open:
                raise self._workflow.failure or error from None

    def changes(self, since: int | datetime = 0) -> Iterator[Change]:
        """Yield what checks and revisits found after the sequence number or from the time `since`."""
        return self.stored.iter_changes(since)

    async def export(self, path: str | Path, objective: str | None = None) -> int:
        """Write the records to `path`, a file with a format's extension or `DIRECTORY/`; return the count."""
        return await asyncio.to_thread(self.stored.export_records, path, objective)

    async def ask(
        self,
        /,
        question: str,
        *,
        fields: Mapping[str, str] | None = None,
        model: str = "local",
        **limits: float,
    ) -> Answer:
        """Answer `question` from the stored pages: as passages, or with `fields` as records.

        `limits` are `max_pages`, `max_model_calls`, `max_tokens` and `max_usd`. Raise InputError if the
        crawl kept no text.
        """
        values = {"question": question, "fields": fields, "model": model, **limits}
        return await ask_crawl(self.stored, parse_question(values).build_spec())

    @overload
    def objective[M: BaseModel](self, kind: type[M]) -> ObjectiveHandle[M]: ...
    @overload
    def objective(self, kind: str) -> ObjectiveHandle[Any]: ...
    def objective(self, kind: Any) -> ObjectiveHandle[Any]:
        """Return a handle on the objective whose record class or name is `kind`."""
        return ObjectiveHandle(self, kind)

    async def delete(self) -> None:
        """Delete the crawl's data, server directory and schedule. Raise InputError if it runs elsewhere."""
        if self._workflow.is_open and self._supervisor_task is None:
            raise errors.InputError(f"the crawl {self.id!r} is running; stop it first")
        await self.aclose()
        if may_have_shared_server():
            # Nothing is scheduled without a server, and the crawl can be deleted while the server is down.
            with contextlib.suppress(errors.ConfigurationError, errors.ServerError):
                await schedules.remove_check_schedule(
                    await schedules.connect_persistent_server(), self.stored
                )
        await asyncio.to_thread(crawls.delete_crawl, self.stored.store, self.id)
        shutil.rmtree(get_crawl_server_directory(self.id), ignore_errors=True)

    async def aclose(self) -> None:
        """Interrupt an embedded crawl, which the same `start` call resumes. Any other crawl continues."""
        if self._supervisor_task:
            # Let the task start: a task that is cancelled before its first step skips its `finally` block.
            await asyncio.sleep(0)
            if self._workflow.is_open:
                self._supervisor_task.cancel()
            await asyncio.gather(self._supervisor_task, return_exceptions=True)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _supervise_runtime(self, runtime: EmbeddedRuntime) -> None:
        """Wait until the workflow closes or `runtime` fails, and then shut `runtime` down."""
        workflow_task = asyncio.create_task(self._workflow.wait_until_closed())
        failure_task = asyncio.create_task(runtime.wait_for_failure())
        try:
            done, _ = await asyncio.wait([workflow_task, failure_task], return_when=asyncio.FIRST_COMPLETED)
            if workflow_task not in done:
                raise errors.ServerError(f"the embedded worker has stopped: {failure_task.exception()}")
            await workflow_task
        finally:
            has_closed = not self._workflow.is_open
            self._workflow.mark_closed()
            workflow_task.cancel()
            failure_task.cancel()
            await runtime.aclose(discard=has_closed)

    async def _load_progress(self) -> Progress:
        return await self._read_store(self.stored.load_progress, default=create_initial_progress())

    async def _read_store[T](self, load: Callable[[], T], default: T) -> T:
        """Return `load()`, or `default` if the workflow is open but has stored nothing yet."""
        # The data of an earlier start must not hide that the worker rejected this start.
        if isinstance(self._workflow.failure, errors.InputError):
            raise self._workflow.failure
        try:
            return await asyncio.to_thread(load)
        except errors.UnknownCrawlError as error:
            if self._workflow.is_open:
                return default
            raise self._workflow.failure or error from None

    def _load_result(self) -> CrawlResult:
        """Return the stored result of a finished crawl. Raise if the crawl failed or was interrupted."""
        progress = self.stored.load_progress()
        if progress["state"] == "finished":
            return {**progress, "evidence": self.stored.load_evidence()}
        if "error" in progress:
            raise errors.CrawlFailedError(progress["error"])
        raise self._workflow.make_not_running_error()


class ObjectiveHandle[T]:
    """Reads the progress and records of one objective, identified by its record class or its name.

    Each method first waits for a worker to open the crawl, and raises the error if the spec was rejected.
    """

    def __init__(self, crawl: CrawlHandle, class_or_name: Any) -> None:
        self._crawl = crawl
        self._class_or_name = class_or_name

    async def progress(self) -> ObjectiveProgress:
        """Return the objective's entry in the crawl's progress."""
        objectives = (await self._crawl.opened())["objectives"]
        name = await asyncio.to_thread(self._resolve_name)
        if name not in objectives:
            # The crawl was interrupted before it first stored its progress. `result` raises that error.
            await self._crawl.result()
        return objectives[name].copy()

    async def stop_reason(self) -> StopReason | None:
        """Return why the objective stopped, or None while it is active."""
        return (await self.progress())["stop_reason"]

    async def records(self) -> list[T]:
        """Return the records stored so far: instances of the class, or plain data for a handle by name."""
        await self._crawl.opened()
        return await asyncio.to_thread(self._load_records)

    def _load_records(self) -> list[Any]:
        records = self._crawl.records(self._resolve_name())
        if isinstance(self._class_or_name, str):
            return [record.data for record in records]
        return [to_model_instance(self._class_or_name, record.data) for record in records]

    def _resolve_name(self) -> str:
        """Return the objective's name, or raise InputError if the stored spec has no such objective."""
        stored_crawl = self._crawl.stored
        requested_name = get_objective_name(self._class_or_name, stored_crawl.load_spec().objectives)
        (name,) = stored_crawl.load_objective_names(requested_name)
        return name


async def attach(crawl_id: str, *, store: Store | None = None) -> CrawlHandle:
    """Return a handle on the existing crawl `crawl_id`, whether or not it is running."""
    stored_crawl = StoredCrawl(crawl_id, store)
    client = await connect_crawl_server(crawl_id)
    if client and is_running(await describe_stored_crawl(client, stored_crawl)):
        return CrawlHandle(stored_crawl, client.get_workflow_handle(crawl_id))
    stored_crawl.check_exists()
    return CrawlHandle(stored_crawl, workflow=None)
