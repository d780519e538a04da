"""Checks a finished crawl for changes."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from trailhound.client.crawl_ids import validate_crawl_id
from trailhound.client.start import start_workflow
from trailhound.client.store_reader import StoredCrawl
from trailhound.errors import CheckRunningError, CrawlFailedError, UnknownCrawlError
from trailhound.monitoring.outcome import CheckOutcome
from trailhound.records.types import Change
from trailhound.registry import Registry
from trailhound.runtime.locations import get_crawl_server_directory
from trailhound.store import checks, crawls, record_reader
from trailhound.store.database import Store

if TYPE_CHECKING:
    from temporalio.client import Client

    from trailhound.client.handle import CrawlHandle

_MAX_INTERRUPTION_SECONDS = 3600
"""After a longer interruption, the pages that were read are too old to be compared with the others."""


class CheckResult(Struct):
    """The outcome of a check, and the changes that no earlier call has returned."""

    outcome: CheckOutcome
    changes: list[Change]


async def check(
    crawl_id: str,
    *,
    accept: bool = False,
    registry: Registry | None = None,
    client: "Client | None" = None,  # noqa: UP037  (quoted, or inspect.signature raises NameError)
    queue: str | None = None,
    store: Store | None = None,
) -> CheckResult:
    """Read the site of the finished crawl `crawl_id` again, update its records, and return the changes.

    Pages with a problem keep their records, and are listed in the outcome. `accept` treats inferred problems
    as real changes. The other options are those of `start`. Raise CheckRunningError if the crawl is being
    checked already, and CrawlFailedError if the check fails.
    """
    stored_crawl = StoredCrawl(validate_crawl_id(crawl_id), store)
    async with run_check(
        stored_crawl, accept=accept, registry=registry, client=client, queue=queue
    ) as result:
        return result


@contextlib.asynccontextmanager
async def run_check(
    stored_crawl: StoredCrawl,
    *,
    accept: bool,
    registry: Registry | None,
    client: Client | None,
    queue: str | None,
    on_start: Callable[
        [CrawlHandle], contextlib.AbstractAsyncContextManager[object]
    ] = contextlib.nullcontext,
) -> AsyncIterator[CheckResult]:
    """Run a check inside the context `on_start`, and yield its result.

    The changes count as reported only if the block raises nothing. Otherwise the next check has them too.
    """
    stored_crawl.check_exists()
    scratch = StoredCrawl(crawls.get_scratch_id(stored_crawl.id), stored_crawl.store)
    with _lock_check(stored_crawl.id):
        _discard_old_scratch_crawl(scratch)
        workflow_input = {"check": stored_crawl.id, "accept": accept, "is_awaited": True}
        handle = await start_workflow(
            scratch, lambda: workflow_input, registry=registry, client=client, queue=queue, restarts=False
        )
        async with handle, on_start(handle):
            await handle.result()
        result = await asyncio.to_thread(_load_result, stored_crawl)
        yield result
        with crawls.open_write_session(stored_crawl.store, stored_crawl.id) as session:
            checks.mark_reported(session, result.outcome.number)


@contextlib.contextmanager
def _lock_check(crawl_id: str) -> Iterator[None]:
    """Exclude other checks of the crawl on this machine. A killed process releases the lock."""
    from filelock import FileLock, Timeout

    lock_path = get_crawl_server_directory(crawls.get_scratch_id(crawl_id)).with_suffix(".lock")
    lock = FileLock(lock_path, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise CheckRunningError(crawl_id) from None
    try:
        yield
    finally:
        lock.release()


def _discard_old_scratch_crawl(scratch: StoredCrawl) -> None:
    """Delete the scratch crawl of a check that was interrupted long ago, so that it is not resumed."""
    with (
        contextlib.suppress(UnknownCrawlError),
        crawls.open_write_session(scratch.store, scratch.id) as session,
    ):
        if time.time() > crawls.load_updated_at(session) + _MAX_INTERRUPTION_SECONDS:
            crawls.delete_crawl_rows(session)


def _load_result(stored_crawl: StoredCrawl) -> CheckResult:
    """Return the latest awaited outcome, extended by the changes of those that were never reported."""
    with crawls.open_read_session(stored_crawl.store, stored_crawl.id) as session:
        outcomes = checks.load_unreported_outcomes(session)
        if not outcomes:
            raise CrawlFailedError(f"the check of {stored_crawl.id!r} ended without an outcome")
        changes = [
            change
            for outcome in outcomes
            for change in record_reader.iter_changes(session, outcome.after_sequence, outcome.last_sequence)
        ]
    *earlier, latest = outcomes
    for outcome in earlier:
        latest.added += outcome.added
        latest.changed += outcome.changed
        latest.removed += outcome.removed
    latest.after_sequence = outcomes[0].after_sequence
    return CheckResult(latest, changes)
