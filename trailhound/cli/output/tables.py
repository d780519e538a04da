"""The output of the `list` and `selectors` commands."""

import asyncio
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from trailhound.cli.output.text import print_json, print_message, print_table
from trailhound.client.discovery import load_current_progress
from trailhound.client.store_reader import StoredCrawl
from trailhound.progress import is_closed
from trailhound.runtime.loop import run_async
from trailhound.spec import Selectors
from trailhound.spec.selectors import MAX_TEMPLATES
from trailhound.store import crawls
from trailhound.store.database import Store

_CRAWLS_HEADER = ("ID", "STATE", "ENDED BY", "PAGES", "RECORDS", "UPDATED")


def print_crawls(*, as_json: bool) -> None:
    """Print all crawls in the store, latest first."""
    summaries = run_async(_load_current_summaries(Store()))
    if as_json:
        print_json([_serialize_summary(summary) for summary in summaries])
    elif summaries:
        print_table(_CRAWLS_HEADER, map(_format_crawl_row, summaries))
    else:
        print_message("No crawls yet. `trailhound demo` runs one.")


def serialize_selectors(learned: Iterable[Selectors]) -> dict[str, Any]:
    """Return the selectors of several templates as one value for an objective's `selectors` key."""
    templates = [
        template.model_dump(exclude_defaults=True, exclude={"otherwise"})
        for selectors in learned
        for template in selectors.templates
    ]
    primary, *fallbacks = templates[:MAX_TEMPLATES]
    return {**primary, "otherwise": fallbacks} if fallbacks else primary


async def _load_current_summaries(store: Store) -> list[crawls.CrawlSummary]:
    """Return the summaries of all crawls, with those that no server runs any more marked as interrupted."""

    async def reload_progress(summary: crawls.CrawlSummary) -> None:
        summary.progress = await load_current_progress(StoredCrawl(summary.id, store), warn=print_message)

    summaries = crawls.list_crawls(store)
    await asyncio.gather(
        *(reload_progress(summary) for summary in summaries if not is_closed(summary.progress))
    )
    return summaries


def _serialize_summary(summary: crawls.CrawlSummary) -> dict[str, Any]:
    updated_at = datetime.fromtimestamp(summary.updated_at, UTC).isoformat(timespec="seconds")
    return {"id": summary.id, "updated_at": updated_at, **summary.progress}


def _format_crawl_row(summary: crawls.CrawlSummary) -> list[str]:
    progress = summary.progress
    return [
        summary.id,
        progress["state"],
        progress["ended_by"] or "-",
        str(progress["pages"]["fetched"]),
        str(sum(objective["items"] for objective in progress["objectives"].values())),
        f"{datetime.fromtimestamp(summary.updated_at):%Y-%m-%d %H:%M}",
    ]
