"""Starts a crawl, resumes one, or connects to one that is running.

Nothing here imports the Temporal SDK at module level: it is imported while the embedded server boots.
"""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from trailhound.client.crawl_ids import resolve_crawl_id
from trailhound.client.discovery import connect_shared_server, may_have_shared_server
from trailhound.client.store_reader import StoredCrawl
from trailhound.errors import ConfigurationError, ServerError, UnknownCrawlError
from trailhound.parser.launcher import spawn_spare_process
from trailhound.records.conditions.translation import list_done_when_warnings
from trailhound.registry import Registry
from trailhound.runtime.embedded import EmbeddedRuntime
from trailhound.runtime.locations import get_crawl_server_directory, get_task_queue
from trailhound.runtime.server import ServerBusyError
from trailhound.spec import CrawlSpec, parse_spec
from trailhound.spec.compatibility import check_spec_compatibility
from trailhound.store import crawls, seeds
from trailhound.store.database import Store

if TYPE_CHECKING:
    from temporalio.client import Client

    from trailhound.client.handle import CrawlHandle

_MAX_SEEDS_IN_PAYLOAD = 200
_MIN_BULK_PAGES = 50
logger = logging.getLogger("trailhound")


async def start(
    spec: CrawlSpec | Mapping[str, Any],
    *,
    id: str | None = None,
    registry: Registry | None = None,
    client: "Client | None" = None,  # noqa: UP037  (quoted, or inspect.signature raises NameError)
    queue: str | None = None,
    store: Store | None = None,
    guarded: bool = False,
    embedded: bool = False,
) -> "CrawlHandle":  # noqa: UP037
    """Start a crawl, or continue the existing crawl `id`, and return its handle.

    With no `client` and no Temporal server configured, a server and a worker with `registry` run inside this
    process until the crawl ends or the handle is closed. That worker may fetch the private addresses that
    the seeds name, unless `guarded` is set: set it for a spec from an untrusted source. `embedded` ignores a
    configured Temporal server.
    """
    parsed_spec = parse_spec(spec if isinstance(spec, CrawlSpec) else dict(spec))
    store = store or Store()
    stored_crawl = StoredCrawl(resolve_crawl_id(id, parsed_spec, store), store)
    with contextlib.suppress(UnknownCrawlError):
        check_spec_compatibility(stored_crawl.load_spec(), parsed_spec)
    for warning in list_done_when_warnings(parsed_spec):
        logger.warning("%s", warning)
    return await start_workflow(
        stored_crawl,
        lambda: _prepare_workflow_input(stored_crawl, parsed_spec, guarded),
        registry=registry,
        client=client,
        queue=queue,
        embedded=embedded,
        is_bulk_crawl=_is_bulk_crawl(parsed_spec),
    )


async def start_workflow(
    stored_crawl: StoredCrawl,
    prepare_input: Callable[[], dict[str, Any]],
    *,
    registry: Registry | None,
    client: Client | None,
    queue: str | None,
    embedded: bool = False,
    restarts: bool = True,
    is_bulk_crawl: bool = False,
) -> CrawlHandle:
    """Start the workflow of `stored_crawl` on `client`, on a shared server, or else on an embedded one.

    `prepare_input` runs in a thread. With `restarts`, a workflow that is already open receives its result.
    With `is_bulk_crawl`, an embedded worker's first parser subprocess starts together with the server.
    """
    if client is None and not embedded and may_have_shared_server():
        client = await connect_shared_server(stored_crawl.id)
    if client is not None and registry is not None:
        raise ConfigurationError("plugins belong to the worker that runs the crawl; load them there")
    runtime = None if client else _launch_runtime(stored_crawl.id)
    try:
        if runtime and is_bulk_crawl:
            spawn_spare_process()
        workflow_input = await asyncio.to_thread(prepare_input)
        if runtime:
            client = await runtime.connect()
        from trailhound.client.handle import CrawlHandle
        from trailhound.client.workflow_client import start_or_restart_workflow, terminate_superseded_workflow

        assert client is not None
        if runtime:
            await terminate_superseded_workflow(client, stored_crawl)
        workflow = await start_or_restart_workflow(
            client, stored_crawl, workflow_input, queue or get_task_queue(), restarts=restarts
        )
        if runtime:
            runtime.start_worker(stored_crawl.store, registry, queue)
        return CrawlHandle(stored_crawl, workflow, runtime)
    except BaseException:
        if runtime:
            await runtime.aclose()
        raise


def _is_bulk_crawl(spec: CrawlSpec) -> bool:
    """Return whether `spec` may fetch many pages without waiting for their links to be rated."""
    page_count = len(spec.seeds) if spec.follow_mode == "none" else spec.max_pages
    return spec.follow_mode != "relevant" and (page_count is None or page_count >= _MIN_BULK_PAGES)


def _launch_runtime(crawl_id: str) -> EmbeddedRuntime:
    try:
        return EmbeddedRuntime(get_crawl_server_directory(crawl_id))
    except ServerBusyError:
        raise ServerError(f"the crawl {crawl_id!r} is already running in another process") from None


def _prepare_workflow_input(stored_crawl: StoredCrawl, spec: CrawlSpec, guarded: bool) -> dict[str, Any]:
    """Return `spec` as JSON, with at most _MAX_SEEDS_IN_PAYLOAD seeds.

    If it has more, or is `guarded`, first write all seeds to the store, from which the workflow loads them.
    """
    if guarded or len(spec.seeds) > _MAX_SEEDS_IN_PAYLOAD:
        crawls.create_crawl(stored_crawl.store, stored_crawl.id)
        with crawls.open_write_session(stored_crawl.store, stored_crawl.id) as session:
            if guarded:
                crawls.update_crawl(session, guarded=1)
            seeds.add_seeds(session, [spec.normalize_seed(seed) for seed in spec.seeds])
    return spec.model_copy(update={"seeds": spec.seeds[:_MAX_SEEDS_IN_PAYLOAD]}).to_json()
