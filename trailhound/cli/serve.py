"""Implements `serve`: an embedded Temporal server, its web UI and a worker."""

import json
import shlex

from trailhound.cli.output.text import format_command
from trailhound.errors import ServerError
from trailhound.registry import Registry
from trailhound.runtime.embedded import EmbeddedRuntime
from trailhound.runtime.locations import get_shared_server_directory, get_task_queue
from trailhound.runtime.server import ServerBusyError, get_server_address
from trailhound.store.database import Store

_EXAMPLE_SPEC = {"seeds": ["https://example.com/"], "limits": {"max_pages": 10}}


async def serve_forever(port: int, registry: Registry | None, queue: str | None) -> None:
    """Run the server on `port` and a worker on the task queue `queue`, until cancelled or either fails."""
    store, queue = Store(), queue or get_task_queue()
    try:
        runtime = EmbeddedRuntime(get_shared_server_directory(), port=port, ui=True)
    except ServerBusyError:
        location = get_server_address(get_shared_server_directory()) or "this data directory"
        raise ServerError(f"`trailhound serve` is already running on {location}") from None
    try:
        _check_store_access(store)
        await runtime.connect()
        runtime.start_worker(store, registry, queue)
        print(_format_banner(runtime.address, runtime.server.ui_url, queue), flush=True)
        await runtime.wait_for_failure()
    finally:
        await runtime.aclose()


def _check_store_access(store: Store) -> None:
    """Raise StoreError at startup, and not at the first crawl, if `store` cannot be read."""
    _ = store.identity


def _format_banner(address: str, ui_url: str | None, queue: str) -> str:
    start_arguments = ["temporal", "workflow", "start", "--address", address, "-t", queue, "--type", "Crawl"]
    temporal_command = shlex.join([*start_arguments, "-w", "example", "--input", json.dumps(_EXAMPLE_SPEC)])
    queue_arguments = [] if queue == get_task_queue() else ["--task-queue", queue]
    crawl_command = format_command("crawl", "example.com", *queue_arguments)
    return (
        f"Temporal    {address}\n"
        f"Web UI      {ui_url}\n"
        f"Task queue  {queue}\n\n"
        "Start a crawl here with either of:\n"
        f"  {temporal_command}\n"
        f"  TEMPORAL_ADDRESS={address} {crawl_command}\n\n"
        "Ctrl-C stops the server. Its open crawls continue when it is started again."
    )
