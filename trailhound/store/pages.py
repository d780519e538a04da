"""Stores the latest visit of each URL, and the page bodies that models and handlers read."""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import delete, select

from trailhound.store.schema import bodies, page_records, pages, summaries, text_index
from trailhound.store.session import Session, build_upsert_clause

_UPSERT_PAGE = build_upsert_clause(
    pages,
    "url",
    where="excluded.visit > pages.visit OR (excluded.visit = pages.visit AND pages.status != 'fetched')",
)
_UPSERT_BODY = build_upsert_clause(bodies, "url")
CONTENT_COLUMNS = ("title", "digest", "etag", "last_modified", "metadata", "links")
"""The columns that describe a page as it was last read."""


class PageRow(NamedTuple):
    """A row of `pages`. The fields are interpolated into SQL, so they must match the columns, in order."""

    url: str
    first_url: str | None
    """The URL that was originally queued, if it redirected to `url`."""
    visit: int
    status: str
    cause: str | None
    detail: str | None
    """The error message, or the target of a redirect."""
    is_sitemap: bool
    fetched_at: str
    title: str | None = None
    rating: float | None = None
    digest: str | None = None
    """A hash of the content. A first visit that only selectors read has none."""
    changed: bool = False
    etag: str | None = None
    last_modified: str | None = None
    metadata: str | None = None
    """A `PageMetadata` as JSON, without the title."""
    site: str | None = None
    tag: str | None = None
    links: bytes | None = None
    """See `link_graph.encode_links`. Like `site` and `tag`, it is None in rows from before format 3."""
    problem: str | None = None
    """Why the latest check or revisit kept the page's earlier records. See `monitoring.problems`."""


class StoredBody(NamedTuple):
    """A page's uncompressed response body."""

    content_type: str
    fetched_at: str
    content: bytes


def save_pages(session: Session, rows: Sequence[PageRow]) -> None:
    """Store each row, unless the URL has a row from a later visit or a `fetched` row from the same visit.

    So the first successful attempt of a visit is final, whatever a repeated attempt finds.
    """
    session.insert(pages, rows, _UPSERT_PAGE)


def load_pages(session: Session, urls: Sequence[str]) -> dict[str, PageRow]:
    """Return the stored rows by URL. URLs without a row are absent."""
    sql = f"SELECT {', '.join(PageRow._fields)} FROM pages WHERE crawl = ? AND url IN"
    return {row.url: PageRow(*row) for row in session.select_by_keys(sql, urls)}


def reset_old_redirect_targets(session: Session, final_urls: Mapping[str, str]) -> list[tuple[str, str]]:
    """Find the pages that revisited URLs no longer lead to, and clear their digest and cache validators.

    `final_urls` maps each revisited URL to the URL at which its redirects now end. Return pairs of a
    revisited URL and its previous final URL. A target that was also queued by another link is left unchanged.
    """
    select_targets_sql = (
        "SELECT pages.first_url, pages.url FROM pages "
        "LEFT JOIN urls ON urls.crawl = pages.crawl AND urls.url = pages.url "
        "WHERE pages.crawl = ? AND pages.digest IS NOT NULL "
        "AND (urls.queued_in IS NULL OR urls.parent = pages.first_url) AND pages.first_url IN"
    )
    select_unredirected_sql = "SELECT url, url FROM pages WHERE crawl = ? AND digest IS NOT NULL AND url IN"
    first_urls = list(final_urls)
    stored_pairs = [
        *session.select_by_keys(select_targets_sql, first_urls),
        *session.select_by_keys(select_unredirected_sql, first_urls),
    ]
    outdated_pairs = list(
        dict.fromkeys((first_url, url) for first_url, url in stored_pairs if url != final_urls[first_url])
    )
    # If a later redirect leads to one of these pages again, it must be processed as a new page.
    session.execute_for_keys(
        "UPDATE pages SET digest = NULL, etag = NULL, last_modified = NULL, problem = NULL "
        "WHERE crawl = ? AND url IN",
        [url for _, url in outdated_pairs],
    )
    return outdated_pairs


def reset_visit_numbers(session: Session) -> None:
    """Set every stored visit number to 0.

    A crawl that resumes from a checkpoint reuses the visit numbers after it. Without the reset, its writes
    would be ignored as outdated.
    """
    for table in (pages, page_records):
        session.execute(f"UPDATE {table.name} SET visit = 0 WHERE crawl = ? AND visit > 0")


def save_body(session: Session, url: str, body: StoredBody) -> None:
    row = (url, body.content_type, body.fetched_at, zlib.compress(body.content, level=1))
    session.insert(bodies, [row], _UPSERT_BODY)


def load_body(session: Session, url: str) -> StoredBody | None:
    sql = "SELECT content_type, fetched_at, compressed FROM bodies WHERE crawl = ? AND url = ?"
    rows = session.execute(sql, url)
    if not rows:
        return None
    content_type, fetched_at, compressed = rows[0]
    return StoredBody(content_type, fetched_at, zlib.decompress(compressed))


def expire_bodies(session: Session, finished_before: float) -> None:
    """Delete the bodies of every crawl that finished by `finished_before` with no extraction pending.

    This applies to the whole store, not only to the session's crawl. The search index of those crawls has
    the same text, so it is deleted too.
    """
    expired_crawls = select(summaries.c.crawl).where(
        summaries.c.is_spent, summaries.c.updated_at <= finished_before
    )
    crawls_with_bodies = select(bodies.c.crawl).where(bodies.c.crawl.in_(expired_crawls))
    session.connection.execute(delete(text_index).where(text_index.c.crawl.in_(crawls_with_bodies)))
    session.connection.execute(delete(bodies).where(bodies.c.crawl.in_(expired_crawls)))
