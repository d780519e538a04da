"""Reads one page as a crawl would, without Temporal: it calls the pipeline's stages on a temporary store."""

import asyncio
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from trailhound.engine.jobs import ActiveObjectives, ExtractJob, FetchJob, OpenCrawlJob, PendingExtraction
from trailhound.engine.results import ChunkedResult, PageResult
from trailhound.errors import CrawlFailedError
from trailhound.extraction.replay.verification import learn_exact_selectors
from trailhound.frontier.entry import Entry, FetchStatus
from trailhound.frontier.redirects import MAX_REDIRECTS, make_redirect_entry
from trailhound.pipeline.attempt import RetryLaterError
from trailhound.pipeline.batch import BatchRunner
from trailhound.pipeline.context import CrawlContext, CrawlContextCache
from trailhound.pipeline.download import download_entry
from trailhound.pipeline.extract import extract_page
from trailhound.pipeline.plan_builder import Tuning
from trailhound.pipeline.startup import open_crawl
from trailhound.records.types import Record, Refusal
from trailhound.registry import Registry
from trailhound.spec import CrawlSpec, Objective, Seed, Selectors
from trailhound.store import learned_selectors, record_reader
from trailhound.store.database import Store
from trailhound.store.session import Session
from trailhound.store.url_history import UrlHistoryReader
from trailhound.urls import get_site


class ObjectivePreview(Struct):
    """What one page gives for one objective."""

    records: list[Record]
    selectors: list[Selectors]
    """The selectors that were written or learned. Empty if none reproduce a model's records."""
    refusals: list[Refusal]
    rejected_count: int
    nulled_count: int


class PagePreview(Struct):
    """The result of previewing one URL."""

    url: str
    """The URL after any redirects."""
    fetch_status: FetchStatus
    objectives: dict[str, ObjectivePreview]
    """By name. Empty unless the page was fetched."""


@dataclass
class _PreviewAttempt:
    """An `ActivityAttempt` outside Temporal."""

    number: int = 1
    activity_id: str = "preview"
    activity_type: str = "preview"
    workflow_id: str = "preview"
    run_id: str = "preview"

    def is_worker_shutting_down(self) -> bool:
        return False

    async def send_early_result(self, lease_number: int, result: ChunkedResult) -> None:
        """Do nothing: there is no workflow."""


async def preview_page(spec: CrawlSpec, seed: Seed, registry: Registry) -> PagePreview:
    """Fetch `seed` once, following its redirects, and extract the records of each objective of `spec`.

    Raises InputError or ConfigurationError as a crawl's start does, and CrawlFailedError if a model fails.
    """
    spec = spec.model_copy(update={"seeds": [seed], "follow": "none", "notify": None})
    with tempfile.TemporaryDirectory(prefix="trailhound-preview-") as directory:
        store = Store(Path(directory, "store.sqlite"))
        contexts = CrawlContextCache(store, registry, trusts_seeds=True)
        try:
            job = OpenCrawlJob(json.dumps([spec.to_json()]), first_run_id="preview")
            opened = await open_crawl(contexts, Tuning(), job, _PreviewAttempt())
            async with contexts.use_context(opened.crawl) as context:
                return await _read_page(context, spec.normalize_seed(seed))
        finally:
            await contexts.aclose()
            store.close()


async def _read_page(context: CrawlContext, seed: Seed) -> PagePreview:
    entry = Entry(seed.url, get_site(seed.url), tag=seed.tag)
    while (result := await _fetch_entry(context, entry)).fetch_status.status == "moved":
        if len(entry.via) >= MAX_REDIRECTS:
            return PagePreview(entry.url, FetchStatus("failed", "too_many_redirects"), objectives={})
        await context.services.fetcher.wait_for_host_delay(entry.url)
        entry = make_redirect_entry(entry, result.fetch_status)
    if result.fetch_status.status != "fetched":
        return PagePreview(entry.url, result.fetch_status, objectives={})
    for objective_name in result.pending_objectives:
        await _extract_records(context, entry, objective_name)
    objectives = await context.storage.read(lambda session: _load_objectives(context, session, entry.url))
    for name, preview in objectives.items():
        objective = context.config.objectives.get(name)
        if objective and not objective.is_text and preview.records and not preview.selectors:
            preview.selectors = await _learn_page_selectors(context, objective, entry.url, preview.records)
    return PagePreview(entry.url, result.fetch_status, objectives)


async def _learn_page_selectors(
    context: CrawlContext, objective: Objective, url: str, records: list[Record]
) -> list[Selectors]:
    """Return selectors that reproduce a model's `records` on the stored page at `url`, if there are any."""
    if (stored := await context.storage.load_page(url, keeps_routes=context.config.keeps_routes)) is None:
        return []
    samples = [(stored.page, [record.data for record in records])]
    verified = await asyncio.to_thread(learn_exact_selectors, objective, samples, samples)
    return [verified.selectors] if verified else []


async def _fetch_entry(context: CrawlContext, entry: Entry) -> PageResult:
    """Download, parse and commit `entry` as a lease of its own."""
    job = FetchJob(
        number=len(entry.via) + 1,
        entries=[entry],
        slots=1,
        hosts={},
        deadline_seconds=0,
        objectives_by_site={entry.site: ActiveObjectives(context.config.spec.objective_names)},
    )
    await context.sync_shared_state()
    runner = BatchRunner(context, job, attempt_number=1)
    await runner.run_batch([await download_entry(context, 0, entry, previous_row=None)])
    return next(page for chunk, _ in runner.chunks for page in chunk.pages)


async def _extract_records(context: CrawlContext, entry: Entry, objective_name: str | None) -> None:
    """Run the model or the handler on the stored page, with the retries that Temporal would make."""
    extraction = PendingExtraction(
        url=entry.url,
        site=entry.site,
        visit=0,
        depth=0,
        tag=entry.tag,
        objective=objective_name,
        relevant_to=(),
    )
    job = ExtractJob(number=1, extraction=extraction, active_objectives=context.config.spec.objective_names)
    attempt = _PreviewAttempt()
    while True:
        try:
            result = await extract_page(context, job, attempt)
            break
        except RetryLaterError as error:
            attempt.number += 1
            await asyncio.sleep(error.delay_seconds)
    if result.failure_kind:
        raise CrawlFailedError(result.error or "the model budget in limits is too small for this page")


def _load_objectives(context: CrawlContext, session: Session, url: str) -> dict[str, ObjectivePreview]:
    summaries = {
        summary.objective: summary for summary in UrlHistoryReader(session).load_record_summaries(url)
    }
    learned = learned_selectors.load_all_selectors(session)
    previews = {}
    for name in context.config.spec.objective_names:
        objective, summary = context.config.objectives.get(name), summaries.get(name)
        written = objective and objective.selectors
        previews[name] = ObjectivePreview(
            records=list(record_reader.attach_metadata(session, record_reader.iter_records(session, name))),
            selectors=[written] if written else list(learned.get(name, {}).values()),
            refusals=summary.refusals if summary else [],
            rejected_count=summary.rejected_count if summary else 0,
            nulled_count=summary.nulled_count if summary else 0,
        )
    return previews
