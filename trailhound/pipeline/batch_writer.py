"""The commit stage: writes a batch's pages, records and result in one transaction.

So a page is stored if and only if the workflow will receive its result, with its links.
"""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from trailhound.engine.jobs import FetchJob
from trailhound.engine.results import PageResult
from trailhound.frontier.entry import DUPLICATE
from trailhound.monitoring.problems import GONE_CAUSES
from trailhound.objectives.state import ObjectiveUpdate
from trailhound.pipeline.batch_extraction import accept_extractions
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.content_history import ContentHistory
from trailhound.pipeline.deduplication import UrlDeduplicator
from trailhound.pipeline.duplicate_pages import mark_duplicates
from trailhound.pipeline.link_collector import LinkCollector
from trailhound.pipeline.link_prefilter import LinkPrefilter
from trailhound.pipeline.monitoring import staging
from trailhound.pipeline.monitoring.page_rows import find_problem, get_links, mark_redirect_problems
from trailhound.pipeline.monitoring.revisit_rounds import close_overdue_rounds
from trailhound.pipeline.objective_updates import ObjectiveUpdateBuilder
from trailhound.pipeline.page_processor import ProcessedPage, make_page_records
from trailhound.pipeline.redirects import commit_redirects
from trailhound.pipeline.result_chunks import SizedChunk, load_chunks, save_chunks
from trailhound.pipeline.trap_evidence import mark_trap_evidence
from trailhound.records.types import ExtractionResult
from trailhound.store import crawls, pages, seeds
from trailhound.store.crawls import SupersededError
from trailhound.store.pages import PageRow, StoredBody
from trailhound.store.record_writer import PageRecords
from trailhound.store.session import Session


class ProcessedBatch(Struct):
    """The output of the process stage."""

    pages: list[ProcessedPage]
    links: LinkCollector
    prefilter: LinkPrefilter | None = None


class BatchWriter:
    """Writes the batches of one attempt of one lease. Raises SupersededError once a later one exists."""

    def __init__(
        self,
        config: CrawlConfig,
        deduplicator: UrlDeduplicator,
        job: FetchJob,
        attempt_number: int,
        *,
        content_history: ContentHistory,
    ) -> None:
        self._content_history = content_history
        self._config = config
        self._deduplicator = deduplicator
        self._job = job
        self._attempt_number = attempt_number
        full_evidence = [
            (config.get_partition(site), name)
            for site, objectives in job.objectives_by_site.items()
            for name in objectives.with_full_evidence
        ]
        self._update_builder = ObjectiveUpdateBuilder(config, full_evidence=full_evidence)

    def take_over_lease(self, session: Session) -> list[SizedChunk]:
        """Record this attempt as the lease's latest, and return the chunks that earlier ones committed."""
        self._check_is_latest_attempt(session)
        attempts = {
            **msgspec.json.decode(session.crawl_row.attempts),
            str(self._job.number): self._attempt_number,
        }
        crawls.update_crawl(session, attempts=crawls.to_json_text(attempts))
        return load_chunks(session, f"lease-{self._job.number}-")

    def write_batch(self, name: str, batch: ProcessedBatch, session: Session) -> list[SizedChunk]:
        """Write `batch`, and return its result, which is stored in chunks whose names start with `name`."""
        self._check_is_latest_attempt(session)
        round_updates = []
        if session.crawl_row.revisiting and not session.crawl_row.check_settings:
            round_updates = close_overdue_rounds(
                session, self._config, [page.download for page in batch.pages]
            )
        if self._config.detects_traps:
            judged_pages = mark_trap_evidence(session, self._content_history, batch.pages, batch.links)
            batch = replace(batch, pages=judged_pages)
        statuses = commit_redirects(
            session, self._deduplicator, [(page.download.entry, page.fetch_status) for page in batch.pages]
        )
        batch_pages = [
            replace(page, fetch_status=status) for page, status in zip(batch.pages, statuses, strict=True)
        ]
        if session.crawl_row.check_settings:
            staging.drop_unread_objectives(session, batch_pages)
        mark_duplicates(session, self._config, batch_pages, self._make_empty_records)
        batch.links.drop_counted_pages(
            {page.download.entry.url for page in batch_pages if page.fetch_status.cause == DUPLICATE}
        )
        _save_pages(session, batch_pages)
        accept_extractions(session, self._config, batch_pages)
        self._remove_records_of_old_redirect_targets(session, batch_pages)
        staging.stage_pages(session, batch_pages, has_revisits=bool(self._config.spec.frontier.revisit))
        all_records = [page_records for page in batch_pages for page_records in page.records]
        updates = iter(self._update_builder.write_records(session, all_records))
        chunk = batch.links.build_chunk(session)
        chunk.lease_number = self._job.number
        chunk.round_updates = round_updates
        chunk.pages = [
            PageResult(
                index=page.download.index,
                fetch_status=page.fetch_status,
                updates=[next(updates) for _ in page.records] or self._make_unchanged_updates(page),
                pending_objectives=page.pending_objectives,
                was_requested=page.download.was_requested,
            )
            for page in batch_pages
        ]
        if batch.prefilter is not None:
            batch.prefilter.defer_links(session, f"reserve-{name}", chunk)
        return save_chunks(session, name, chunk)

    def _remove_records_of_old_redirect_targets(
        self, session: Session, batch_pages: list[ProcessedPage]
    ) -> None:
        """Where a revisited URL now leads elsewhere, add an empty extraction for its previous target."""
        revisited = {
            page.download.entry.first_url: page
            for page in batch_pages
            if page.download.entry.visit
            and not (page.download.entry.is_sitemap or page.download.entry.is_probe)
            and (page.fetch_status.status == "fetched" or page.fetch_status.cause in GONE_CAUSES)
        }
        targets = {first_url: page.download.entry.url for first_url, page in revisited.items()}
        for first_url, old_target in pages.reset_old_redirect_targets(session, targets):
            page = revisited[first_url]
            empty_records = [replace(records, url=old_target) for records in self._make_empty_records(page)]
            page.records = [*page.records, *empty_records]

    def _make_empty_records(self, page: ProcessedPage) -> list[PageRecords]:
        """Return an empty extraction for each objective, which removes the page's records when written."""
        return [
            make_page_records(self._config, page.download, name, ExtractionResult([]))
            for name in self._job.objectives_by_site[page.download.entry.site].names
        ]

    def _make_unchanged_updates(self, page: ProcessedPage) -> list[ObjectiveUpdate]:
        """Return empty updates for a page that a revisit found unchanged, which counts as no progress."""
        entry = page.download.entry
        if page.fetch_status.status != "fetched" or page.has_changed or entry.is_sitemap:
            return []
        return [ObjectiveUpdate(name) for name in self._job.objectives_by_site[entry.site].names]

    def _check_is_latest_attempt(self, session: Session) -> None:
        latest = msgspec.json.decode(session.crawl_row.attempts).get(str(self._job.number), 0)
        if latest > self._attempt_number or self._job.number <= session.crawl_row.closed_through:
            raise SupersededError(
                f"attempt {self._attempt_number} of lease {self._job.number} was replaced by a later one"
            )


def _save_pages(session: Session, batch_pages: list[ProcessedPage]) -> None:
    """Save each page's row, and the bodies that a model or a handler has yet to read."""
    if not session.crawl_row.revisiting and any(page.download.entry.visit for page in batch_pages):
        crawls.update_crawl(session, revisiting=1)
    attempted = [
        page
        for page in batch_pages
        if page.fetch_status.status != "returned" and not page.download.entry.is_probe
    ]
    is_check = session.crawl_row.check_settings is not None
    pages.save_pages(session, [_build_page_row(page, is_check=is_check) for page in attempted])
    mark_redirect_problems(session, attempted)
    for page in attempted:
        if page.scope_prefix:
            seeds.add_scope_prefix(session, page.scope_prefix, page.download.entry.site)
        if page.pending_objectives and (response := page.download.response):
            body = StoredBody(response.content_type, page.download.fetched_at, response.body)
            pages.save_body(session, page.download.entry.url, body)


def _build_page_row(page: ProcessedPage, *, is_check: bool) -> PageRow:
    download, status = page.download, page.fetch_status
    entry, response, previous = download.entry, download.response, download.previous_row
    row = PageRow(
        url=entry.url,
        first_url=entry.via[0] if entry.via else None,
        visit=entry.visit,
        status="skipped" if status.cause == DUPLICATE else status.status,
        cause=None if status.status == "moved" else status.cause or None,
        detail=status.detail or status.location or None,
        is_sitemap=entry.is_sitemap,
        fetched_at=download.fetched_at,
        title=page.parsed.title if page.parsed else None,
        rating=entry.rating,
        digest=page.digest,
        changed=page.has_changed,
        etag=response.etag if response else None,
        last_modified=response.last_modified if response else None,
        metadata=page.parsed.metadata if page.parsed else None,
        site=entry.site,
        tag=entry.tag,
        links=get_links(page),
        problem=find_problem(page, is_check=is_check),
    )
    if previous is None or page.digest is not None or page.records:
        return row
    # After a 304 or a transient failure, the page stays as it was last read.
    return row._replace(
        title=previous.title,
        digest=previous.digest,
        etag=previous.etag,
        last_modified=previous.last_modified,
        metadata=previous.metadata,
    )
