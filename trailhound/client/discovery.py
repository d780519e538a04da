"""Finds the Temporal server that runs a crawl, and detects crawls that were interrupted.

The Temporal SDK is slow to import, so it is imported only when there is a server to query.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from trailhound.client.store_reader import StoredCrawl
from trailhound.errors import ServerError
from trailhound.progress import Progress, RunState, is_closed
from trailhound.runtime.locations import (
    get_crawl_server_directory,
    get_shared_server_directory,
    has_temporal_config,
)
from trailhound.runtime.server import get_server_address

if TYPE_CHECKING:
    from temporalio.client import Client

WorkflowStatus = Literal["open", "closed", "unknown"]
"""`unknown`: no local server has run the crawl, so it belongs to a server that is not configured here."""

_MTIME_TOLERANCE_SECONDS = 30


def may_have_shared_server() -> bool:
    """Return whether a server may be configured or `serve` is running, without importing the SDK."""
    return bool(has_temporal_config() or get_server_address(get_shared_server_directory()))


async def connect_shared_server(crawl_id: str) -> Client | None:
    """Connect to the configured server, or else to the server of `serve` if `crawl_id` is open there."""
    from trailhound.client.workflow_client import describe_workflow, is_running
    from trailhound.runtime.temporal_client import connect_client, connect_embedded_client, load_client_config

    if config := load_client_config():
        return await connect_client(config)
    if address := get_server_address(get_shared_server_directory()):
        client = await connect_embedded_client(address)
        return client if is_running(await describe_workflow(client, crawl_id)) else None
    return None


async def connect_crawl_server(crawl_id: str) -> Client | None:
    """Connect to the embedded server of `crawl_id` if it is running, or else to a shared server."""
    if address := get_server_address(get_crawl_server_directory(crawl_id)):
        from trailhound.runtime.temporal_client import connect_embedded_client

        return await connect_embedded_client(address)
    return await connect_shared_server(crawl_id)


async def get_workflow_status(stored_crawl: StoredCrawl) -> WorkflowStatus:
    """Return whether a server is running the crawl's workflow, regardless of the stored state."""
    if get_server_address(get_crawl_server_directory(stored_crawl.id)):
        return "open"
    if may_have_shared_server():
        from trailhound.client.workflow_client import describe_stored_crawl, is_running
        from trailhound.runtime.temporal_client import load_client_config

        client = await connect_shared_server(stored_crawl.id)
        if client and is_running(await describe_stored_crawl(client, stored_crawl)):
            return "open"
        if load_client_config():
            return "closed"
    return "closed" if _has_run_locally(stored_crawl) else "unknown"


async def load_current_progress(stored_crawl: StoredCrawl, warn: Callable[[str], None]) -> Progress:
    """Return the stored progress, marked as interrupted if no server is running the crawl any more.

    If the server cannot be queried, call `warn` with a message and return the stored progress unchanged.
    """
    progress = stored_crawl.load_progress()
    try:
        if is_closed(progress) or await get_workflow_status(stored_crawl) != "closed":
            return progress
    except ServerError as error:
        warn(f"The state of {stored_crawl.id!r} is the last that was stored: {error}")
        return progress
    # Reload the progress: the crawl may have ended while the server was being queried.
    return mark_interrupted(stored_crawl.load_progress())


def mark_interrupted(progress: Progress) -> Progress:
    """Return the progress of a crawl whose workflow is closed: `interrupted`, unless it records an end."""
    return progress if is_closed(progress) else override_state(progress, "interrupted")


def override_state(progress: Progress, state: RunState) -> Progress:
    """Return a copy of `progress` with `state`, for a crawl that stopped before it could store that state.

    The stale `ended_by`, `reading` and `error` values are cleared.
    """
    updated: Progress = {**progress, "state": state, "ended_by": None}
    updated.pop("reading", None)
    updated.pop("error", None)
    return updated


def _has_run_locally(stored_crawl: StoredCrawl) -> bool:
    if get_crawl_server_directory(stored_crawl.id).exists():
        return True
    # `serve` does not record which crawls it ran, but it cannot have run a crawl whose progress is newer
    # than the last write to its database.
    mtimes = [path.stat().st_mtime for path in get_shared_server_directory().glob("temporal.db*")]
    return bool(mtimes) and stored_crawl.load_updated_at() < max(mtimes) + _MTIME_TOLERANCE_SECONDS
