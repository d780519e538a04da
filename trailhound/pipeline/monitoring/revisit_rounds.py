"""Compares and writes a site's staged revisits once its watched pages have all had their visit."""

from collections.abc import Sequence

from trailhound.engine.jobs import CloseRoundJob
from trailhound.engine.results import ChunkedResult, ResultChunk
from trailhound.objectives.state import ObjectiveUpdate
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.download import Download
from trailhound.pipeline.monitoring.comparison import PageComparison
from trailhound.pipeline.monitoring.promoted_duplicates import save_ownership
from trailhound.pipeline.objective_updates import ObjectiveUpdateBuilder
from trailhound.pipeline.result_chunks import build_chunked_result, load_chunks, save_chunks
from trailhound.store import page_history, pages, staged_pages
from trailhound.store.session import Session
from trailhound.store.staged_pages import StagedPage


def close_rounds(session: Session, config: CrawlConfig, job: CloseRoundJob) -> ChunkedResult:
    """Close the round of each site that is not among the job's open ones. A repeat returns the same."""
    name = f"round-{job.number}"
    if not (chunks := load_chunks(session, f"{name}-")):
        sites = staged_pages.load_sites(session) - set(job.open_sites)
        chunks = save_chunks(session, name, ResultChunk(round_updates=_close_sites(session, config, sites)))
    return build_chunked_result(chunks)


def close_overdue_rounds(
    session: Session, config: CrawlConfig, downloads: Sequence[Download]
) -> list[tuple[str, ObjectiveUpdate]]:
    """Close the round of each site on which one of `downloads` begins the next, as in a crawl never idle.

    Then refresh each download's `previous_row`, because closing a round restores the rows of faulty pages.
    """
    entries = [download.entry for download in downloads if download.entry.visit and not download.entry.via]
    staged = staged_pages.load_staged_pages(session, [entry.url for entry in entries])
    sites = {
        entry.site for entry in entries if entry.url in staged and staged[entry.url].visit != entry.visit
    }
    updates = _close_sites(session, config, sites)
    rows = pages.load_pages(session, [download.entry.url for download in downloads if download.previous_row])
    for download in downloads:
        download.previous_row = rows.get(download.entry.url)
    return updates


def discard_open_rounds(session: Session) -> None:
    """Forget what a crawl that was stopped within a round had staged, so that those pages are read again."""
    for site in staged_pages.load_sites(session):
        for page in staged_pages.pop_site_pages(session, site):
            _restore_page(session, page)


def _close_sites(session: Session, config: CrawlConfig, sites: set[str]) -> list[tuple[str, ObjectiveUpdate]]:
    return [(site, update) for site in sorted(sites) for update in _close_site(session, config, site)]


def _close_site(session: Session, config: CrawlConfig, site: str) -> list[ObjectiveUpdate]:
    """Write the real changes among the staged pages of `site`, and return the objectives' updates."""
    staged = staged_pages.pop_site_pages(session, site)
    comparison = PageComparison(
        config, staged, reading=session, stored=session, removes_unlinked=_watches_every_page(session, config)
    )
    updates = ObjectiveUpdateBuilder(config).replace_records(session, comparison.list_records_to_write())
    save_ownership(session, comparison.promotions, comparison.unlinked_urls)
    page_history.save_problems(session, dict.fromkeys(comparison.relinked_urls))
    page_history.save_problems(session, comparison.problems)
    replacement_urls = {page.replacement_url for page in staged}
    for page in staged:
        if page.url in comparison.problems:
            _restore_page(session, page)
            if page.previous_row is None and page.url in replacement_urls:
                # The page that redirects here has the same problem, and only that one is visited again.
                page_history.update_page(session, page.url, problem=None, status="skipped")
    page_history.mark_unlinked(session, comparison.unlinked_urls)
    return updates


def _watches_every_page(session: Session, config: CrawlConfig) -> bool:
    spec = config.spec
    is_limited = spec.max_pages or spec.limits.max_pages_per_site
    return not is_limited and not page_history.has_page_with_other_tag(session, spec.frontier.revisit)


def _restore_page(session: Session, page: StagedPage) -> None:
    """Give the page's row its earlier content, so that the next visit is compared with that."""
    restored: dict[str, object] = dict.fromkeys(pages.CONTENT_COLUMNS) | {"links": b""}
    if previous := page.previous_row:
        restored = {name: getattr(previous, name) for name in pages.CONTENT_COLUMNS}
        restored["digest"] = previous.digest or ""
    page_history.update_page(session, page.url, **restored)
