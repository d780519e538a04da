"""Stores what a check or a revisit has read, until it is compared with the crawl's records."""

import zlib
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from trailhound.store.pages import PageRow
from trailhound.store.record_writer import PageRecords
from trailhound.store.schema import staged_pages
from trailhound.store.session import Session, build_upsert_clause
from trailhound.web.html.notices import PageSnapshot

_UPSERT_PAGE = build_upsert_clause(staged_pages, "url")


class StagedPage(Struct):
    """One visit of a page, whose records are not written yet."""

    url: str
    site: str
    visit: int
    previous_row: PageRow | None
    records: dict[str, PageRecords] = {}
    """By objective name."""
    pending_objectives: list[str | None] = []
    """The objectives that a model has yet to extract. None is the handler."""
    snapshot: PageSnapshot | None = None
    later_page_urls: list[str] = []
    """For a listing, the links to its later pages."""
    is_gone: bool = False
    replacement_url: str | None = None
    """For a page that is gone, the page to which it redirects or of which it is a duplicate."""
    owner_url: str | None = None
    """For a duplicate, even a new one, the page that had the same content when it was read."""


def save_staged_pages(session: Session, pages: Sequence[StagedPage]) -> None:
    rows = [(page.url, page.site, zlib.compress(msgspec.json.encode(page), level=1)) for page in pages]
    session.insert(staged_pages, rows, _UPSERT_PAGE)


def load_staged_pages(session: Session, urls: Sequence[str]) -> dict[str, StagedPage]:
    """Return the staged pages among `urls`, by URL."""
    rows = session.select_by_keys("SELECT url, data FROM staged_pages WHERE crawl = ? AND url IN", urls)
    return {url: _decode_page(data) for url, data in rows}


def pop_site_pages(session: Session, site: str) -> list[StagedPage]:
    """Delete and return the staged pages of `site`, sorted by URL."""
    rows = session.execute("DELETE FROM staged_pages WHERE crawl = ? AND site = ? RETURNING data", site)
    return sorted((_decode_page(data) for (data,) in rows), key=lambda page: page.url)


def load_sites(session: Session) -> set[str]:
    """Return the sites that have staged pages."""
    return {site for (site,) in session.execute("SELECT DISTINCT site FROM staged_pages WHERE crawl = ?")}


def _decode_page(data: bytes) -> StagedPage:
    # Not strict, because SQLite returns the booleans of `previous_row` as integers.
    return msgspec.json.decode(zlib.decompress(data), type=StagedPage, strict=False)
