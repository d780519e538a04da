"""Sends control requests to an open crawl, and waits until the stored progress reflects them."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable

from trailhound.cli.foreground import run_in_background, warn_if_no_worker
from trailhound.cli.output.status import format_rejection
from trailhound.cli.output.text import format_command, print_json, print_message
from trailhound.client.discovery import WorkflowStatus, get_workflow_status
from trailhound.client.handle import CrawlHandle, attach
from trailhound.client.store_reader import StoredCrawl
from trailhound.errors import NotRunningError, ServerError, UnknownCrawlError
from trailhound.frontier.failures import TRANSIENT_CAUSES
from trailhound.progress import Progress, has_work_to_retry, is_closed
from trailhound.report.messages import pluralize
from trailhound.spec import Seed

_POLL_INTERVAL_SECONDS = 0.1
_STORE_POLLS_PER_SERVER_CHECK = 5
_MAX_PRINTED_REJECTIONS = 20


async def pause_crawl(stored_crawl: StoredCrawl, tag: str | None, seconds: float | None) -> None:
    """Pause the crawl or its URLs with `tag`, for `seconds` if given, and wait until that takes effect."""
    if not await _is_open(stored_crawl):
        raise NotRunningError(f"the crawl {stored_crawl.id!r} is not running")
    crawl = await attach(stored_crawl.id, store=stored_crawl.store)
    await crawl.pause(tag, seconds)
    # A short pause may expire before it appears in the stored progress.
    expires_at = time.monotonic() + (math.inf if seconds is None else seconds)
    await _wait_until(crawl, lambda progress: _is_paused(progress, tag) or time.monotonic() > expires_at)


async def resume_if_open(stored_crawl: StoredCrawl, tag: str | None) -> bool:
    """Resume the crawl or its URLs with `tag`. Return False if it is not open and must be restarted."""
    crawl_id = stored_crawl.id
    if not await _is_open(stored_crawl):
        progress = stored_crawl.load_progress()
        if progress["state"] == "finished" and not _can_retry(progress):
            command = format_command("crawl", "--id", crawl_id)
            raise NotRunningError(f"the crawl {crawl_id!r} has finished; to continue it: {command}")
        if tag is not None:
            raise NotRunningError(f"the crawl {crawl_id!r} is not running; resume it without --tag first")
        return False
    crawl = await attach(crawl_id, store=stored_crawl.store)
    await crawl.resume(tag)
    await _wait_until(crawl, lambda progress: not _is_paused(progress, tag))
    return True


async def stop_crawl(stored_crawl: StoredCrawl) -> None:
    """Stop the crawl and wait until its workflow is closed, so that the next command can reuse its id."""
    while await _is_open(stored_crawl):
        crawl = await attach(stored_crawl.id, store=stored_crawl.store)
        try:
            await crawl.stop()
        except NotRunningError:
            # An embedded server starts shortly before its workflow and exits shortly after it.
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
        else:
            await _wait_until_closed(crawl)


async def add_seeds_if_open(stored_crawl: StoredCrawl, seeds: list[Seed], *, as_json: bool) -> bool:
    """Add `seeds` and print the result. Return False if the crawl is not open and must be restarted."""
    if not await _is_open(stored_crawl):
        return False
    crawl = await attach(stored_crawl.id, store=stored_crawl.store)
    try:
        async with run_in_background(warn_if_no_worker(crawl)):
            result = await crawl.add_seeds(seeds)
    except NotRunningError:
        await _wait_until_closed(crawl)
        return False
    if as_json:
        print_json(result)
    else:
        print(f"Added {pluralize(len(result['accepted']), 'seed')}; {len(result['rejected']):,} rejected.")
        for rejection in result["rejected"][:_MAX_PRINTED_REJECTIONS]:
            print_message(format_rejection(rejection))
    return True


async def delete_crawl(stored_crawl: StoredCrawl, *, force: bool) -> None:
    """Delete a crawl that is not running. With `force`, even if it may be open on an unconfigured server."""
    if not force:
        await _check_reachable(stored_crawl)
    crawl = await attach(stored_crawl.id, store=stored_crawl.store)
    await crawl.delete()


async def _check_reachable(stored_crawl: StoredCrawl) -> WorkflowStatus:
    """Return the workflow's status. Raise if the crawl does not exist, or is open on an unknown server."""
    workflow_status = await get_workflow_status(stored_crawl)
    if workflow_status == "open":
        return workflow_status
    progress = stored_crawl.load_progress()
    if workflow_status == "unknown" and not is_closed(progress):
        raise ServerError(
            f"the crawl {stored_crawl.id!r} is open on a Temporal server that is not configured here; "
            "set TEMPORAL_ADDRESS to it"
        )
    return workflow_status


async def _is_open(stored_crawl: StoredCrawl) -> bool:
    return await _check_reachable(stored_crawl) == "open"


def _can_retry(progress: Progress) -> bool:
    # The progress of format 1 has no `deferred_pages`.
    return has_work_to_retry(progress) or not TRANSIENT_CAUSES.isdisjoint(progress.get("causes", ()))


def _is_paused(progress: Progress, tag: str | None) -> bool:
    return progress["state"] == "paused" if tag is None else tag in progress.get("paused_tags", ())


async def _wait_until(crawl: CrawlHandle, predicate: Callable[[Progress], bool]) -> None:
    """Poll until the stored progress satisfies `predicate`, or the workflow is no longer open."""
    async with run_in_background(warn_if_no_worker(crawl)):
        while await get_workflow_status(crawl.stored) == "open":
            for _ in range(_STORE_POLLS_PER_SERVER_CHECK):
                with contextlib.suppress(UnknownCrawlError):
                    if predicate(crawl.stored.load_progress()):
                        return
                await asyncio.sleep(_POLL_INTERVAL_SECONDS)


async def _wait_until_closed(crawl: CrawlHandle) -> None:
    await _wait_until(crawl, lambda progress: False)
