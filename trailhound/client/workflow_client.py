"""Calls to a crawl's workflow on a Temporal server, with SDK errors converted to `trailhound.errors`."""

import asyncio
from collections.abc import Awaitable
from datetime import timedelta
from typing import Any

from temporalio.client import (
    Client,
    WorkflowExecutionDescription,
    WorkflowExecutionStatus,
    WorkflowFailureError,
    WorkflowHandle,
    WorkflowQueryFailedError,
    WorkflowQueryRejectedError,
)
from temporalio.common import QueryRejectCondition
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from trailhound import errors
from trailhound.client.store_reader import StoredCrawl
from trailhound.engine.jobs import RESTART_SIGNAL, STORE_MEMO
from trailhound.payloads import to_payload
from trailhound.progress import CrawlResult, EvidenceByObjective, Progress
from trailhound.store import crawls

QUERY_TIMEOUT = timedelta(seconds=5)
_WORKFLOW_TASK_TIMEOUT = timedelta(seconds=8)
_RECONNECT_DELAY_SECONDS = 1
_FAILURE_CLASSES = (errors.InputError, errors.ConfigurationError, errors.StoreError, errors.PluginError)
"""The errors that keep their class when they fail a workflow. Any other becomes CrawlFailedError."""


class WorkflowClient:
    """Queries, signals and awaits one crawl's workflow. `workflow` is None for a crawl that is not open."""

    def __init__(self, crawl_id: str, workflow: WorkflowHandle[Any, Any] | None) -> None:
        self._crawl_id = crawl_id
        self._workflow = workflow
        self.result: CrawlResult | None = None
        self.failure: errors.TrailhoundError | None = None

    @property
    def is_open(self) -> bool:
        """Whether the workflow was open at the last contact. This does not query the server."""
        return self._workflow is not None

    def mark_closed(self) -> None:
        self._workflow = None

    async def wait_until_closed(self) -> None:
        """Wait until the workflow has closed, and set `result` or `failure`."""
        while self._workflow:
            try:
                self.result = await self._workflow.result()
            except WorkflowFailureError as failure:
                self.failure = _convert_workflow_failure(failure)
            except RPCError as error:
                if error.status in (RPCStatusCode.NOT_FOUND, RPCStatusCode.PERMISSION_DENIED):
                    raise _convert_rpc_error(error) from None
                # A crawl survives a server outage, so retry without limit.
                await asyncio.sleep(_RECONNECT_DELAY_SECONDS)
                continue
            self.mark_closed()

    async def query_progress(self) -> Progress | None:
        """Return the progress, or None if the workflow has closed or no worker responds."""
        progress: Progress | None = await self._run_query("progress")
        return progress

    async def query_evidence(self) -> EvidenceByObjective | None:
        """Return the evidence, or None if the workflow has closed or no worker responds."""
        evidence: EvidenceByObjective | None = await self._run_query("evidence")
        return evidence

    async def send_signal(self, name: str, *arguments: Any) -> None:
        await self._await_rpc(self._get_open_workflow().signal(name, args=arguments))

    async def execute_update(self, name: str, argument: Any) -> Any:
        return await self._await_rpc(self._get_open_workflow().execute_update(name, argument))

    def make_not_running_error(self) -> errors.NotRunningError:
        return errors.NotRunningError(
            f"the crawl {self._crawl_id!r} is not running; start its id again to continue it"
        )

    async def _run_query(self, name: str) -> Any:
        if self._workflow is None:
            return None
        try:
            return await self._workflow.query(
                name, reject_condition=QueryRejectCondition.NOT_OPEN, rpc_timeout=QUERY_TIMEOUT
            )
        except WorkflowQueryRejectedError as rejection:
            if rejection.status is not WorkflowExecutionStatus.CONTINUED_AS_NEW:
                await self.wait_until_closed()
        except RPCError, WorkflowQueryFailedError:
            pass
        return None

    async def _await_rpc(self, call: Awaitable[Any]) -> Any:
        """Return the result of `call`, converting RPCError to NotRunningError or ServerError."""
        try:
            return await call
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                raise self.make_not_running_error() from None
            raise _convert_rpc_error(error) from None

    def _get_open_workflow(self) -> WorkflowHandle[Any, Any]:
        if self._workflow is None:
            raise self.make_not_running_error()
        return self._workflow


async def describe_workflow(client: Client, crawl_id: str) -> WorkflowExecutionDescription | None:
    """Return the description of the latest run of `crawl_id`, or None if the server has none."""
    try:
        return await client.get_workflow_handle(crawl_id).describe()
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND:
            return None
        raise _convert_rpc_error(error) from None


async def describe_stored_crawl(
    client: Client, stored_crawl: StoredCrawl
) -> WorkflowExecutionDescription | None:
    """Return what `describe_workflow` does, but raise WrongStoreError if the workflow uses another store."""
    description = await describe_workflow(client, stored_crawl.id)
    await _check_same_store(description, stored_crawl)
    return description


def is_running(description: WorkflowExecutionDescription | None) -> bool:
    return description is not None and description.status == WorkflowExecutionStatus.RUNNING


async def start_or_restart_workflow(
    client: Client, stored_crawl: StoredCrawl, spec: dict[str, Any], queue: str, *, restarts: bool = True
) -> WorkflowHandle[Any, Any]:
    """Start the crawl's workflow on the task queue `queue`, and return its handle.

    With `restarts`, an open workflow receives `spec` in a signal, as its seeds and limits may have changed.
    """
    await _check_same_store(await describe_workflow(client, stored_crawl.id), stored_crawl)
    # Temporal's default converter sorts keys, but the order of fields and of tag patterns is significant.
    payload = to_payload(spec)
    memo = {STORE_MEMO: stored_crawl.store.identity}
    while True:
        try:
            try:
                return await client.start_workflow(
                    "Crawl",
                    payload,
                    id=stored_crawl.id,
                    task_queue=queue,
                    memo=memo,
                    task_timeout=_WORKFLOW_TASK_TIMEOUT,
                )
            except WorkflowAlreadyStartedError:
                workflow = client.get_workflow_handle(stored_crawl.id)
                if restarts:
                    await workflow.signal(RESTART_SIGNAL, payload)
                return workflow
        except RPCError as error:
            # NOT_FOUND means a missing namespace, or a workflow that closed between the start and the signal.
            has_just_closed = error.status == RPCStatusCode.NOT_FOUND and "amespace" not in error.message
            if not has_just_closed:
                raise _convert_rpc_error(error) from None


async def terminate_superseded_workflow(client: Client, stored_crawl: StoredCrawl) -> None:
    """Terminate an interrupted workflow whose crawl has since been deleted or started on another server."""
    description = await describe_workflow(client, stored_crawl.id)
    if description is None or not is_running(description):
        return
    try:
        with crawls.open_read_session(stored_crawl.store, stored_crawl.id) as session:
            opened_by = session.crawl_row.opened_by or ""
    except errors.UnknownCrawlError:
        opened_by = ""
    if not opened_by.startswith(description.raw_info.first_run_id):
        await client.get_workflow_handle(stored_crawl.id).terminate(reason="superseded")


async def _check_same_store(
    description: WorkflowExecutionDescription | None, stored_crawl: StoredCrawl
) -> None:
    if description is None:
        return
    if await description.memo_value(STORE_MEMO, default=None) not in (None, stored_crawl.store.identity):
        raise errors.WrongStoreError(stored_crawl.id)


def _convert_rpc_error(error: RPCError) -> errors.ServerError:
    return errors.ServerError(f"Temporal returned an error: {error.message}")


def _convert_workflow_failure(failure: WorkflowFailureError) -> errors.TrailhoundError:
    class_name = getattr(failure.cause, "type", None)
    error_class = next(
        (candidate for candidate in _FAILURE_CLASSES if candidate.__name__ == class_name),
        errors.CrawlFailedError,
    )
    return error_class(getattr(failure.cause, "message", None) or str(failure.cause))
