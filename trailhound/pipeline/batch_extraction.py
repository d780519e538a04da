"""Extracts the local model's typed records while a batch of pages is processed, by replay or by detection.

An extraction job costs more than either, so it is left for learning selectors and for checking them.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from trailhound.engine.jobs import ActiveObjectives
from trailhound.extraction.replay.fingerprints import compute_page_fingerprint
from trailhound.extraction.replay.template_state import LearnedTemplate, TemplateState
from trailhound.extraction.replay.verification import replay_selectors
from trailhound.models import local
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.download import Detection, Download, Replay
from trailhound.pipeline.page_processor import ProcessedPage, make_page_records
from trailhound.pipeline.selector_replay import add_sample, load_trusted_templates, update_template_state
from trailhound.pipeline.storage import CrawlStorage
from trailhound.records.types import ExtractionResult
from trailhound.spec import Objective, Selectors
from trailhound.store.session import Session
from trailhound.web.html.page import Page, UnreadableError, parse_page

type _TemplateKey = tuple[str, str]
"""An objective's name and a site."""
type _Templates = tuple[TemplateState, list[tuple[LearnedTemplate, Selectors]]]

_DETECTION_TIMEOUT_SECONDS = 1.0
"""After this time, the other pages of a batch are left to extraction jobs, so that the lease stays short."""
logger = logging.getLogger("trailhound")


async def extract_batch(
    config: CrawlConfig,
    storage: CrawlStorage,
    downloads: Sequence[Download],
    objectives_by_site: Mapping[str, ActiveObjectives],
) -> None:
    """Set the `extractions` of `downloads`, which must have pages. Those parsed here keep their `page`."""
    downloads = [download for download in downloads if download.entry.visit == 0]
    keys = {
        (name, download.entry.site)
        for download in downloads
        for name in objectives_by_site[download.entry.site].names
        if name in config.local_field_objectives
    }
    if keys:
        templates = await storage.read(partial(_load_templates, keys))
        await asyncio.to_thread(_extract_pages, config, templates, downloads)


def accept_extractions(session: Session, config: CrawlConfig, batch_pages: Sequence[ProcessedPage]) -> None:
    """Give each page its extracted records in place of a job, unless it is to learn or check selectors.

    This runs in the transaction that stores the page's body and records, so a template that is disproved
    later finds both, and one that was disproved meanwhile is not used.
    """
    pages_by_key: dict[_TemplateKey, list[ProcessedPage]] = defaultdict(list)
    for page in batch_pages:
        for name in page.download.extractions.keys() & page.pending_objectives:
            pages_by_key[name, page.download.entry.site].append(page)
    for (name, site), site_pages in pages_by_key.items():
        with update_template_state(session, name, site) as state:
            has_learning_job = False
            for page in site_pages:
                url, extraction = page.download.entry.url, page.download.extractions[name]
                if isinstance(extraction, Replay):
                    needs_job = not state.get_template(extraction.template_name).claim_replay(url)
                else:
                    needs_job = not has_learning_job and _is_ready_to_learn(state, extraction)
                    has_learning_job |= needs_job
                    if not needs_job:
                        _keep_sample(session, state, extraction, objective_name=name, url=url)
                if not needs_job:
                    page_records = make_page_records(config, page.download, name, extraction.result)
                    page.records = [*page.records, page_records]
                    page.pending_objectives = [other for other in page.pending_objectives if other != name]


def _is_ready_to_learn(state: TemplateState, detection: Detection) -> bool:
    return detection.fingerprint is not None and state.get_readiness(detection.fingerprint) == "now"


def _keep_sample(
    session: Session, state: TemplateState, detection: Detection, *, objective_name: str, url: str
) -> None:
    """Keep the page to learn from, unless it has refused records or a new template may cover it."""
    result, fingerprint = detection.result, detection.fingerprint
    if (
        fingerprint is not None
        and detection.template_count == len(state.templates)
        and not result.rejected_count
    ):
        records = [record.data for record in result.records]
        add_sample(session, state, objective_name, url=url, fingerprint=fingerprint, records=records)


def _load_templates(keys: set[_TemplateKey], session: Session) -> dict[_TemplateKey, _Templates]:
    return {key: load_trusted_templates(session, *key) for key in keys}


def _extract_pages(
    config: CrawlConfig, templates: dict[_TemplateKey, _Templates], downloads: Sequence[Download]
) -> None:
    # Where links are rated, waiting for the model here would delay the ratings of the batch's links.
    may_detect = not config.rates_links
    if may_detect:
        local.load_model()
    deadline = time.monotonic() + _DETECTION_TIMEOUT_SECONDS
    for (name, site), site_templates in templates.items():
        for download in downloads:
            may_detect = may_detect and time.monotonic() < deadline
            if download.entry.site != site or not (may_detect or site_templates[1]):
                continue
            try:
                page = _parse_download(config, download)
                objective = config.objectives[name]
                if page and (
                    extraction := _extract_page(objective, site_templates, page, may_detect=may_detect)
                ):
                    download.extractions[name] = extraction
            except Exception:  # The page's job will fail in the same way, without failing the lease.
                logger.debug("cannot extract %s in its batch", download.entry.url, exc_info=True)


def _parse_download(config: CrawlConfig, download: Download) -> Page | None:
    if download.page is None and (response := download.response):
        with suppress(UnreadableError):  # The parse stage reports it.
            download.page = parse_page(
                download.entry.url, response.body, response.content_type, keeps_routes=config.keeps_routes
            )
    return download.page


def _extract_page(
    objective: Objective, templates: _Templates, page: Page, *, may_detect: bool
) -> Replay | Detection | None:
    """Return None if a job must extract the page, as it must to compare a template with the model."""
    state, trusted = templates
    for template, selectors in trusted:
        if replay := replay_selectors(objective, selectors, page):
            if template.covers_replay(replay) and not replay.has_equal_records:
                records = local.load_model().attach_origins(objective, page, replay.records)
                return Replay(ExtractionResult(records), template.name)
            may_detect = False
    if not may_detect:
        return None
    model = local.load_model()
    result = model.extract_records(objective, page)
    result = replace(result, records=model.attach_origins(objective, page, result.records))
    fingerprint = compute_page_fingerprint(page) if model.allows_replay(objective) else None
    return Detection(result, fingerprint, len(state.templates))
