"""Prepares a check: decides whether a start is one, and creates the scratch crawl that it runs in."""

import re
import time
from collections.abc import Sequence
from itertools import batched
from typing import Any

from msgspec.structs import replace
from pydantic import ValidationError

from trailhound.engine.plan import CrawlPlan
from trailhound.engine.results import ResultChunk
from trailhound.errors import CheckRunningError, InputError, UnknownCrawlError
from trailhound.frontier.entry import Entry
from trailhound.frontier.outages import ProbeTarget
from trailhound.pipeline.download import format_current_time
from trailhound.pipeline.monitoring.revisit_rounds import discard_open_rounds
from trailhound.pipeline.result_chunks import SizedChunk, save_chunks
from trailhound.pipeline.url_policy import UrlPolicy
from trailhound.progress import Progress, has_run_to_end, has_unfollowed_links, is_closed
from trailhound.spec import CrawlSpec, parse_spec
from trailhound.spec.base import SpecModel, format_validation_error
from trailhound.spec.compatibility import check_spec_compatibility
from trailhound.spec.crawl import DEFAULT_TAG
from trailhound.store import checks, crawls, scratch_crawls
from trailhound.store.checks import CheckSettings
from trailhound.store.database import Store
from trailhound.store.session import Session
from trailhound.urls import get_host, get_site

_SCHEDULE_SUFFIX = re.compile(r"-\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z$")
_ENTRIES_PER_CHUNK = 100
_MAX_SILENCE_SECONDS = 90
"""Another workflow's check that has saved no progress for this long is taken to have been terminated."""
_DEFAULT_OUTAGE_TIMEOUT_SECONDS = 30
"""Shorter than a crawl's, as the next check reads what this one misses."""


class CheckInput(SpecModel):
    """The input with which the `Crawl` workflow checks a finished crawl."""

    check: str
    """The crawl's id."""
    accept: bool = False
    """Treat inferred problems, such as a changed template, as real changes."""
    is_awaited: bool = False
    """Set by a client that reports the outcome."""
    reads_missing_links: bool = False
    """Set by a check that has to run again. See `CheckSettings`."""


def get_scheduled_crawl_id(workflow_id: str) -> str:
    """Return `workflow_id` without the timestamp that a Temporal Schedule appends to it."""
    return _SCHEDULE_SUFFIX.sub("", workflow_id)


def is_check_input(inputs: list[Any]) -> bool:
    return len(inputs) == 1 and isinstance(inputs[0], dict) and "check" in inputs[0]


def find_check_input(store: Store, inputs: list[Any], scheduled_id: str | None) -> CheckInput | None:
    """Return the check that a start with `inputs` asks for, or None if it starts or continues a crawl.

    A Schedule's run is a check once its crawl, `scheduled_id`, has run to its end.
    """
    if is_check_input(inputs):
        try:
            return CheckInput.model_validate(inputs[0])
        except ValidationError as error:
            raise InputError(format_validation_error(error)) from None
    if scheduled_id is None:
        return None
    try:
        with crawls.open_read_session(store, scheduled_id) as session:
            progress = crawls.load_progress(session)
    except UnknownCrawlError:
        return None
    return CheckInput(check=scheduled_id) if progress and has_run_to_end(progress) else None


def require_finished_crawl(crawl_id: str, progress: Progress | None) -> Progress:
    """Return `progress`, or raise InputError unless it is that of a finished crawl."""
    if progress is None or progress["state"] != "finished":
        state = "failed" if progress and progress["state"] == "failed" else "is running or was interrupted"
        raise InputError(f"the crawl {crawl_id!r} {state}; only a finished crawl can be checked")
    return progress


def load_check_spec(store: Store, crawl_id: str, new_spec: CrawlSpec | None) -> CrawlSpec:
    """Return the spec with which to check a crawl: its own, or the `new_spec` of a Schedule's run."""
    with crawls.open_read_session(store, crawl_id) as session:
        require_finished_crawl(crawl_id, crawls.load_progress(session))
        spec = parse_spec(crawls.load_spec(session))
    if new_spec is not None:
        check_spec_compatibility(spec, new_spec)
        spec = new_spec
    # A registered seen set starts empty, so it would not know the crawl's URLs.
    return spec.model_copy(update={"frontier": spec.frontier.model_copy(update={"seen": "exact"})})


def create_scratch_crawl(store: Store, check: CheckInput, workflow_id: str) -> None:
    """Create the scratch crawl of `check`, in place of any that an abandoned check has left.

    Raise CheckRunningError if another workflow is checking the crawl.
    """
    scratch_id = crawls.get_scratch_id(check.check)
    crawls.create_crawl(store, scratch_id)
    with crawls.open_write_session(store, scratch_id) as scratch:
        crawl = crawls.join_session(scratch, check.check, locks=True)
        progress = require_finished_crawl(check.check, crawls.load_progress(crawl))
        if other := checks.get_check_settings(scratch):
            _refuse_overlap(scratch, other, workflow_id)
            scratch_crawls.copy_shared_rows(scratch, crawl)
        crawls.clear_crawl(scratch)
        settings = CheckSettings(
            crawl_id=check.check,
            crawl_start=crawl.crawl_row.start,
            workflow_id=workflow_id,
            started_at=format_current_time(),
            is_exhaustive=_is_exhaustive(progress),
            accepts_problems=check.accept,
            is_awaited=check.is_awaited,
            reads_missing_links=check.reads_missing_links,
        )
        crawls.update_crawl(
            scratch, check_settings=crawls.to_json_text(settings), guarded=crawl.crawl_row.guarded
        )
        discard_open_rounds(crawl)
        scratch_crawls.fill_scratch_crawl(crawl, scratch)
        if check.reads_missing_links:
            scratch_crawls.clear_validators_without_links(scratch)


def build_check_plan(plan: CrawlPlan, spec: CrawlSpec) -> CrawlPlan:
    """Return `plan` without stop conditions, revisits or waiting for seeds. Limits apply to new pages."""
    frontier = replace(plan.frontier, revisit_intervals={})
    if "outage_timeout" not in spec.frontier.retry.model_fields_set:
        frontier = replace(frontier, outage_timeout=_DEFAULT_OUTAGE_TIMEOUT_SECONDS)
    objectives = [
        replace(objective, target_items=None, target_pages=None, stall_after=None, is_judged=False)
        for objective in plan.objectives
    ]
    return replace(
        plan, frontier=frontier, objectives=objectives, keep_open=False, closes_rounds=False, is_check=True
    )


def save_known_page_chunks(url_policy: UrlPolicy, scratch: Session) -> list[SizedChunk]:
    """Store and return chunks with an entry for each page that the checked crawl has requested."""
    settings = checks.get_check_settings(scratch)
    assert settings is not None
    rows = scratch_crawls.load_pages_to_check(crawls.join_session(scratch, settings.crawl_id))
    read_urls = {row.url for row in rows if row.status in ("fetched", "moved") and not row.is_sitemap}
    entries = (
        Entry(
            url=row.url,
            site=row.site or url_policy.scope.find_site(get_host(row.url)) or get_site(row.url),
            depth=row.depth,
            priority=row.priority,
            tag=url_policy.filter.get_tag(row.url) if row.tag in (None, DEFAULT_TAG) else row.tag,
            is_sitemap=bool(row.is_sitemap),
            begun=True,
            visit=scratch_crawls.CHECK_VISIT,
            rating=row.rating,
            is_next_page=bool(row.has_depth_of_parent and not row.parent.endswith("#sitemap")),
        )
        for row in rows
    )
    return [
        saved
        for index, batch in enumerate(batched(entries, _ENTRIES_PER_CHUNK, strict=False))
        for saved in save_chunks(scratch, f"known-{index:06}", _build_chunk(batch, read_urls))
    ]


def _build_chunk(entries: Sequence[Entry], read_urls: set[str]) -> ResultChunk:
    """Return `entries` with a probe target for each host, so that one that is down meets `outage_timeout`."""
    targets = {
        get_host(entry.url): ProbeTarget(entry.url, entry.site)
        for entry in reversed(entries)
        if entry.url in read_urls
    }
    return ResultChunk(known_pages=list(entries), probe_targets=list(targets.values()))


def _is_exhaustive(progress: Progress) -> bool:
    return progress["ended_by"] in ("exhausted", "objectives") and not has_unfollowed_links(progress)


def _refuse_overlap(scratch: Session, other: CheckSettings, workflow_id: str) -> None:
    progress = crawls.load_progress(scratch)
    is_recent = time.time() < crawls.load_updated_at(scratch) + _MAX_SILENCE_SECONDS
    if other.workflow_id != workflow_id and is_recent and not (progress and is_closed(progress)):
        raise CheckRunningError(other.crawl_id)
