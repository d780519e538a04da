"""Holds back the records of pages that are read again, until they can be compared as a whole.

A record may move between pages, and a fault shows in many pages at once, so one page is not enough. A check
compares when it ends. A crawl with revisits compares when a site's pages have all had their visit.
"""

from collections.abc import Sequence

from trailhound.frontier.entry import DUPLICATE
from trailhound.monitoring.link_graph import decode_links, hash_url
from trailhound.monitoring.listing_edges import list_later_pages
from trailhound.pipeline.page_processor import ProcessedPage
from trailhound.store import checks, crawls, page_history, pages, staged_pages
from trailhound.store.checks import CheckSettings
from trailhound.store.record_writer import PageRecords
from trailhound.store.session import Session
from trailhound.store.staged_pages import StagedPage

_MAX_LATER_PAGES = 50


def select_links(page: ProcessedPage, check: CheckSettings | None) -> list[str]:
    """Return the URLs to follow from `page`. For a page that was read before, those are its new links.

    If the checked crawl left links unfollowed, an unknown URL need not be a new page. So the check then
    follows no link of a new page, or of one whose earlier links are not stored.
    """
    previous, entry = page.download.previous_row, page.download.entry
    if check is None or not page.urls:
        return page.urls
    if previous is None or not previous.links:
        is_complete = check.is_exhaustive or (previous is None and entry.is_sitemap)
        return page.urls if is_complete or (previous and previous.links == b"") else []
    old_links = decode_links(previous.links)
    return [url for url in page.urls if hash_url(url) not in old_links]


def stage_pages(session: Session, batch_pages: Sequence[ProcessedPage], *, has_revisits: bool) -> None:
    """Move the records of revisited pages, and of the new pages that those lead to, to the staging table.

    Call it after the pages' rows are saved.
    """
    stages_new_pages = session.crawl_row.check_settings or (session.crawl_row.revisiting and has_revisits)
    selected = [
        page
        for page in batch_pages
        if (stages_new_pages or page.download.entry.visit)
        and page.fetch_status.status != "returned"
        and not page.download.entry.is_probe
    ]
    if not selected:
        return
    urls = {url for page in selected for url in (page.download.entry.url, *(r.url for r in page.records))}
    staged, rows = staged_pages.load_staged_pages(session, list(urls)), pages.load_pages(session, list(urls))
    for page in selected:
        entry, previous = page.download.entry, page.download.previous_row
        has_new_links = decode_links(rows[entry.url].links) != decode_links(previous and previous.links)
        if page.records or page.pending_objectives or page.owner_url or has_new_links or entry.url in staged:
            _stage_page(
                staged.setdefault(entry.url, StagedPage(entry.url, entry.site, entry.visit, previous)), page
            )
        for records in page.records:
            if records.url != entry.url:
                old_target = StagedPage(records.url, entry.site, entry.visit, rows[records.url])
                old_target = staged.setdefault(records.url, old_target)
                old_target.is_gone, old_target.replacement_url = True, entry.url
            staged[records.url].records[records.objective] = records
        page.records = []
    staged_pages.save_staged_pages(session, list(staged.values()))


def drop_unread_objectives(session: Session, batch_pages: Sequence[ProcessedPage]) -> None:
    """In a check, keep an objective from reading a page that it skipped because it had finished.

    That page's records would be new to the crawl, but not to the site. A page that is known to be
    unchanged from its stored body is not read either.
    """
    settings = checks.get_check_settings(session)
    known_pages = [
        page for page in batch_pages if (row := page.download.previous_row) and row.status == "fetched"
    ]
    if settings is None or not known_pages:
        return
    checked_crawl = crawls.join_session(session, settings.crawl_id)
    read = page_history.load_read_objectives(checked_crawl, [page.download.entry.url for page in known_pages])
    for page in known_pages:
        url = page.download.entry.url
        if _has_stored_body(checked_crawl, page):
            page.pending_objectives = []
        page.records = [records for records in page.records if (url, records.objective) in read]
        page.pending_objectives = [
            name for name in page.pending_objectives if name is None or (url, name) in read
        ]


def _has_stored_body(checked_crawl: Session, page: ProcessedPage) -> bool:
    """Return whether `page`, which an earlier release stored without a digest, is the same byte for byte."""
    previous, response = page.download.previous_row, page.download.response
    if not (page.pending_objectives and previous and response) or previous.digest:
        return False
    body = pages.load_body(checked_crawl, previous.url)
    return body is not None and body.content == response.body


def stage_extraction(session: Session, batch: Sequence[PageRecords], objective: str | None) -> bool:
    """Stage what a model or a handler extracted from one page. Return False if the caller must write it.

    `objective` is that of the pending extraction, or None for a handler.
    """
    if not batch or not (session.crawl_row.revisiting or session.crawl_row.check_settings):
        return False
    url = batch[0].url
    page = staged_pages.load_staged_pages(session, [url]).get(url)
    if page is None:
        # The page's round has closed, or the page was fetched before the first. A faulty one stays unwritten.
        row = pages.load_pages(session, [url]).get(url)
        return bool(session.crawl_row.check_settings or (row and row.problem))
    if page.visit == batch[0].visit:
        page.records |= {records.objective: records for records in batch}
        page.pending_objectives = [name for name in page.pending_objectives if name != objective]
        staged_pages.save_staged_pages(session, [page])
    return True


def _stage_page(staged: StagedPage, page: ProcessedPage) -> None:
    """Update `staged` from `page`. Two URLs may redirect to one page, which is then read twice."""
    has_own_records = any(records.url == staged.url for records in page.records)
    is_duplicate = page.fetch_status.cause == DUPLICATE
    staged.owner_url = page.owner_url
    if has_own_records or page.pending_objectives:
        staged.is_gone = page.parsed is None or is_duplicate
        staged.replacement_url = page.owner_url
        staged.pending_objectives = list(page.pending_objectives)
    staged.later_page_urls = (
        [link.url for link in page.next_pages if link.url]
        or list_later_pages(staged.url, page.urls)[:_MAX_LATER_PAGES]
        or staged.later_page_urls
    )
    if not is_duplicate or has_own_records:
        staged.snapshot = page.snapshot or staged.snapshot
