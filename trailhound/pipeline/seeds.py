"""Validates and stores seeds, adds their hosts to the scope, and returns them for the frontier."""

import json

from pydantic import ValidationError

from trailhound.engine.jobs import AdmitSeedsJob, UrlLogEntry
from trailhound.engine.mailbox import encode_json
from trailhound.engine.results import Rejection, ResultChunk
from trailhound.objectives.rating_queue import DiscoveredUrl
from trailhound.pipeline.context import CrawlContext
from trailhound.pipeline.cut_links import save_cut_links
from trailhound.pipeline.deferred_pages import build_deferred_pages
from trailhound.pipeline.result_chunks import SizedChunk, save_chunks
from trailhound.spec import Seed
from trailhound.spec.base import format_validation_error
from trailhound.spec.crawl import DEFAULT_TAG
from trailhound.store import failed_pages, seeds, url_log
from trailhound.store.session import Session
from trailhound.urls import get_host, get_site

_SEED_BATCH_SIZE = 5000
_MAX_REJECTIONS_PER_BATCH = 20


async def admit_seeds(context: CrawlContext, job: AdmitSeedsJob) -> ResultChunk:
    """Store the valid seeds of a signal or an update. Return the accepted URLs and the rejections."""
    valid, invalid = [], []
    for value in json.loads(job.seeds):
        try:
            valid.append(context.config.spec.normalize_seed(Seed.model_validate(value)))
        except ValidationError as error:
            invalid.append(Rejection(encode_json(value)[:200], format_validation_error(error)[:400]))
    await context.storage.write(lambda session: seeds.add_seeds(session, valid))
    chunk = await context.storage.write(lambda session: _filter_seeds(context, session, valid))
    chunk.rejected_seeds[:0] = invalid
    if seen_urls := [seed.url for seed in chunk.urls if seed.was_queued]:
        chunk.deferred_pages = await context.storage.read(
            lambda session: build_deferred_pages(
                context, session, failed_pages.load_failed_urls(session, seen_urls)
            )
        )
    return chunk


def admit_stored_seeds(context: CrawlContext, session: Session) -> list[SizedChunk]:
    """Return every stored seed that is not in the crawl's checkpoint, then the links cut as a trap."""
    chunks, last_number = [], 0
    while rows := seeds.load_unqueued_seeds(session, last_number, _SEED_BATCH_SIZE):
        last_number = rows[-1].number
        batch = [Seed.model_construct(url=row.url, tag=row.tag, priority=row.priority) for row in rows]
        chunk = _filter_seeds(context, session, batch)
        del chunk.rejected_seeds[_MAX_REJECTIONS_PER_BATCH:]
        chunks += save_chunks(session, f"seeds-{session.crawl_row.start}-{last_number}", chunk)
    context.load_shared_state(session)
    return chunks + save_cut_links(session, context.url_policy)


def _filter_seeds(context: CrawlContext, session: Session, batch: list[Seed]) -> ResultChunk:
    """Apply the URL filter to `batch`, and write the rejected seeds to the URL log."""
    context.load_shared_state(session)
    policy, url_filter = context.url_policy, context.url_policy.filter
    chunk, log_entries = ResultChunk(), []
    for seed in batch:
        tag = url_filter.get_tag(seed.url) if seed.tag == DEFAULT_TAG else seed.tag
        candidate = policy.make_candidate(seed.url, depth=0, tag=tag)
        if reason := url_filter.get_rejection_reason(candidate):
            log_entries.append(UrlLogEntry(seed.url, queued=False, rule=reason))
            chunk.rejected_link_counts[reason] = chunk.rejected_link_counts.get(reason, 0) + 1
            chunk.rejected_seeds.append(Rejection(seed.url[:200], reason))
        else:
            site = policy.scope.find_site(get_host(seed.url)) or get_site(seed.url)
            priority = context.config.seed_priority + seed.priority + url_filter.compute_score(candidate)
            chunk.urls.append(DiscoveredUrl(seed.url, site, depth=0, priority=priority, tag=tag))
    context.deduplicator.mark_queued(session, chunk.urls)
    url_log.write_entries(session, log_entries)
    return chunk
