"""Lists the stored pages that have text, and stores the search index that questions build from them."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from trailhound.records.merge import RecordSource
from trailhound.store.schema import text_index
from trailhound.store.session import Session

# After a transient failure, a page keeps the text that it last had.
_HAS_CURRENT_BODY = (
    "COALESCE(pages.status, '') NOT IN ('moved', 'skipped') "
    "AND COALESCE(pages.cause, '') NOT IN ('http_404', 'http_410', 'error_page')"
)


class IndexRow(NamedTuple):
    """A row of `text_index`."""

    version: str
    url: str
    fetched_at: str
    terms: bytes
    content: bytes


def list_body_versions(session: Session) -> list[tuple[str, str]]:
    """Return the URL of each current body in fetch order, and a string that changes when the body does."""
    sql = (
        "SELECT bodies.url, bodies.fetched_at, length(bodies.compressed), pages.digest FROM bodies "
        "LEFT JOIN pages ON pages.crawl = bodies.crawl AND pages.url = bodies.url "
        f"WHERE bodies.crawl = ? AND {_HAS_CURRENT_BODY} ORDER BY COALESCE(pages.number, 0), bodies.url"
    )
    return [(row[0], " ".join(map(str, row))) for row in session.execute(sql)]


def list_record_versions(session: Session, objective: str) -> list[tuple[str, str]]:
    """Return the identity of each record of `objective`, and a string that changes when the record does."""
    sql = (
        "SELECT identity, revision FROM records WHERE crawl = ? AND objective = ? AND sources > 0 "
        "ORDER BY number"
    )
    return [(identity, f"{identity} {revision}") for identity, revision in session.execute(sql, objective)]


def load_record_source(session: Session, identity: str) -> RecordSource | None:
    """Return the first source of the record `identity`, or None if the record was removed."""
    sql = "SELECT claims FROM records WHERE crawl = ? AND identity = ? AND sources > 0"
    rows = session.execute(sql, identity)
    return msgspec.json.decode(rows[0].claims, type=list[RecordSource])[0] if rows else None


def list_fetched_urls(session: Session) -> list[str]:
    """Return the URLs of the pages that were read, without sitemaps, redirects and duplicates."""
    sql = "SELECT url FROM pages WHERE crawl = ? AND status = 'fetched' AND NOT is_sitemap"
    return [url for (url,) in session.execute(sql)]


def load_terms(session: Session) -> dict[str, tuple[str, str, bytes]]:
    """Return the `url`, `fetched_at` and `terms` of every row, by version."""
    rows = session.execute("SELECT version, url, fetched_at, terms FROM text_index WHERE crawl = ?")
    return {version: (url, fetched_at, bytes(terms)) for version, url, fetched_at, terms in rows}


def load_content(session: Session, version: str) -> bytes | None:
    rows = session.execute("SELECT content FROM text_index WHERE crawl = ? AND version = ?", version)
    return bytes(rows[0].content) if rows else None


def save_rows(session: Session, rows: Sequence[IndexRow]) -> None:
    session.insert(text_index, rows)


def delete_rows(session: Session, versions: Sequence[str]) -> None:
    session.execute_for_keys("DELETE FROM text_index WHERE crawl = ? AND version IN", versions)
