"""Finds the URLs that failed transiently, and pages with which to probe their hosts."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from trailhound.frontier.failures import TRANSIENT_CAUSES
from trailhound.frontier.unreachable import HOST_DOWN
from trailhound.store.session import Session
from trailhound.store.url_history import UrlHistoryReader

_MAX_PROBE_CANDIDATES = 100_000
_COLUMNS = "u.url, u.depth, u.priority, u.rule, u.ratings, u.tag, p.first_url, p.status, p.cause"
_JOIN = "p.crawl = u.crawl AND p.url = u.url"


class FailedUrl(NamedTuple):
    """A queued URL whose first visit has had only transient failures."""

    url: str
    first_url: str
    """The URL that was originally queued, before any redirect."""
    cause: str
    rule: str | None
    """HOST_DOWN if it was never requested, else `cause`. None if no final failure was logged."""
    depth: int
    priority: float
    ratings_json: str | None
    tag: str | None
    """None if the failure was stored in format 1."""


def load_failed_urls(session: Session, urls: Sequence[str] | None = None) -> list[FailedUrl]:
    """Return the transient failures among `urls` and their redirect targets, or all if `urls` is None.

    The result includes URLs that the workflow is still retrying.
    """
    attempted_sql = (
        f"SELECT {_COLUMNS} FROM pages p JOIN urls u ON {_JOIN} "
        "WHERE p.crawl = ? AND p.status = 'failed' AND p.visit = 0 AND u.queued_in IS NOT NULL"
    )
    unattempted_sql = (
        f"SELECT {_COLUMNS} FROM urls u LEFT JOIN pages p ON {_JOIN} WHERE u.crawl = ? "
        f"AND u.rule = '{HOST_DOWN}' AND u.queued_in IS NOT NULL AND (p.url IS NULL OR p.status = 'moved')"
    )
    failed_urls: dict[str, FailedUrl] = {}
    for sql in (attempted_sql, unattempted_sql):
        rows = (
            session.execute(sql)
            if urls is None
            else [
                *session.select_by_keys(f"{sql} AND u.url IN", urls),
                *session.select_by_keys(f"{sql} AND p.first_url IN", urls),
            ]
        )
        for row in rows:
            if failed_url := _convert_row(session, row):
                failed_urls.setdefault(failed_url.url, failed_url)
    return list(failed_urls.values())


def load_seed_tags(session: Session, urls: Collection[str]) -> dict[str, str]:
    """Return the tags of those of `urls` that are seeds."""
    rows = session.select_by_keys("SELECT url, tag FROM seeds WHERE crawl = ? AND url IN", list(urls))
    return {row.url: row.tag for row in rows}


def iter_fetched_urls(session: Session) -> Iterator[str]:
    """Yield the URLs of the most recently fetched pages, newest first."""
    sql = (
        "SELECT url FROM pages WHERE crawl = ? AND status = 'fetched' AND NOT is_sitemap "
        "ORDER BY number DESC LIMIT ?"
    )
    return (url for (url,) in session.execute(sql, _MAX_PROBE_CANDIDATES))


def _convert_row(session: Session, row: Any) -> FailedUrl | None:
    url, cause = row.url, row.cause or HOST_DOWN
    if row.status == "moved":
        # Format 1 logged `host_down` under the URL that redirected to the unreachable one.
        reader = UrlHistoryReader(session)
        url = [url, *reader.load_redirect_chain(url)][-1]
        target = reader.load_history(url)
        if target is None or target.page is not None:
            return None
    if cause not in TRANSIENT_CAUSES or row.rule not in (None, *TRANSIENT_CAUSES):
        return None
    return FailedUrl(
        url=url,
        first_url=row.first_url or row.url,
        cause=cause,
        rule=row.rule,
        depth=row.depth or 0,
        priority=row.priority or 0,
        ratings_json=row.ratings,
        tag=row.tag,
    )
