"""Derives the columns of a page's row that checks and revisits compare: its links and its problem."""

from collections.abc import Sequence

from trailhound.frontier.entry import FetchStatus
from trailhound.frontier.failures import is_transient_failure
from trailhound.monitoring.link_graph import encode_links, merge_links
from trailhound.monitoring.problems import GONE_CAUSES, UNLINKED, classify_failure
from trailhound.pipeline.page_processor import ProcessedPage
from trailhound.store import page_history
from trailhound.store.session import Session


def get_links(page: ProcessedPage) -> bytes | None:
    """Return the page's links. One that was not read keeps its earlier links, as it may come back."""
    status, previous = page.fetch_status, page.download.previous_row
    old_links = previous.links if previous and (previous.links or previous.digest is not None) else b""
    if status.location:
        return merge_links(old_links, encode_links([status.location]))
    if status.status == "fetched" and (page.urls or page.parsed or page.download.entry.is_sitemap):
        return encode_links(page.linked_urls)
    return merge_links(old_links, encode_links(page.urls)) if page.urls else old_links


def find_problem(page: ProcessedPage, *, is_check: bool) -> str | None:
    """Return why a page that had content, or that a check found, gave none. A page that is gone has none."""
    status, previous = page.fetch_status, page.download.previous_row
    if previous and previous.problem == UNLINKED:
        return UNLINKED
    if not _is_failure(status):
        return None
    if previous is None:
        is_problem = is_check and is_transient_failure(status) and not page.download.entry.is_sitemap
    else:
        is_problem = previous.status == "fetched" or previous.problem is not None
    return classify_failure(status.cause) if is_problem else None


def mark_redirect_problems(session: Session, pages: Sequence[ProcessedPage]) -> None:
    """Give a problem to each page that had content, and now redirects to one of `pages` that failed."""
    for page in pages:
        entry, status = page.download.entry, page.fetch_status
        if (
            entry.visit
            and entry.via
            and _is_failure(status)
            and page_history.has_content(session, entry.first_url)
        ):
            page_history.save_problems(session, {entry.first_url: classify_failure(status.cause)})


def _is_failure(status: FetchStatus) -> bool:
    return status.status in ("failed", "skipped") and status.cause not in GONE_CAUSES
