"""Streams a crawl's records and changes from the store."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import select

from trailhound.records.merge import RecordSource, merge_sources
from trailhound.records.types import Change, PageMetadata, Record, SourceQuote
from trailhound.store.fingerprints import load_preferred_urls
from trailhound.store.schema import changes, pages, records
from trailhound.store.session import Session

_decode_sources = msgspec.json.Decoder(list[RecordSource]).decode
_decode_metadata = msgspec.json.Decoder(PageMetadata).decode
_ROWS_PER_FETCH = 500
_RECORDS_PER_METADATA_QUERY = 100


class PageRecordStats(NamedTuple):
    """What the latest visit of a page added to one objective."""

    url: str
    added_count: int
    """The number of records that were new to the crawl."""
    score: float | None
    """The score of the page's best passage."""


def iter_records(session: Session, objective: str) -> Iterator[Record]:
    """Yield the objective's unranked records in insertion order, then its passages by descending score."""
    base_query = select(records.c.site, records.c.claims, records.c.score).where(
        records.c.crawl == session.crawl_number, records.c.objective == objective, records.c.sources > 0
    )
    unranked_query = base_query.where(records.c.score.is_(None)).order_by(records.c.number)
    ranked_query = base_query.where(records.c.score.is_not(None)).order_by(
        records.c.score.desc(), records.c.number
    )
    preferred_urls = load_preferred_urls(session)
    for query in (unranked_query, ranked_query):
        for site, sources_json, score in _stream_rows(session, query):
            sources = _decode_sources(sources_json)
            data, filling_sources = merge_sources(sources)
            first_source = sources[0]
            yield Record(
                objective=objective,
                data=data,
                url=preferred_urls.get(first_source.url, first_source.url),
                site=site,
                quote=first_source.quote,
                fetched_at=first_source.fetched_at,
                score=score,
                filled_from=[SourceQuote(source.url, source.quote) for source in filling_sources],
            )


def attach_metadata(session: Session, source_records: Iterable[Record]) -> Iterator[Record]:
    """Yield `source_records` with `metadata` set. A page that format 1 stored has only its title."""
    sql = "SELECT url, title, metadata FROM pages WHERE crawl = ? AND url IN"
    for batch in batched(source_records, _RECORDS_PER_METADATA_QUERY, strict=False):
        rows = session.select_by_keys(sql, list({record.url for record in batch}))
        metadata_by_url = {
            url: msgspec.structs.replace(_decode_metadata(metadata_json or "{}"), title=title or None)
            for url, title, metadata_json in rows
        }
        for record in batch:
            record.metadata = metadata_by_url.get(record.url)
            yield record


def iter_gone_urls(session: Session) -> Iterator[str]:
    """Yield the URLs whose latest visit got the status 404 or 410."""
    return _iter_page_urls(session, pages.c.cause.in_(["http_404", "http_410"]))


def iter_read_urls(session: Session) -> Iterator[str]:
    """Yield the URLs whose latest visit got a page or a redirect."""
    return _iter_page_urls(session, pages.c.status.in_(["fetched", "moved"]))


def _iter_page_urls(session: Session, condition: Any) -> Iterator[str]:
    query = select(pages.c.url).where(pages.c.crawl == session.crawl_number, condition)
    return (url for (url,) in _stream_rows(session, query))


def iter_changes(
    session: Session, after_sequence: int = 0, last_sequence: int | None = None
) -> Iterator[Change]:
    """Yield the changes with `after_sequence` < `sequence` <= `last_sequence`, oldest first."""
    query = select(changes.c.number, changes.c.change).where(
        changes.c.crawl == session.crawl_number, changes.c.number > after_sequence
    )
    if last_sequence is not None:
        query = query.where(changes.c.number <= last_sequence)
    for sequence, change_json in _stream_rows(session, query.order_by(changes.c.number)):
        yield msgspec.structs.replace(msgspec.json.decode(change_json, type=Change), sequence=sequence)


def load_last_sequence(session: Session) -> int:
    """Return the `sequence` of the crawl's latest change, or 0 if it has none."""
    return int(session.execute("SELECT COALESCE(MAX(number), 0) FROM changes WHERE crawl = ?")[0][0])


def count_records_by_site(session: Session) -> defaultdict[str, dict[str, int]]:
    """Return the number of current records by objective and site."""
    counts: defaultdict[str, dict[str, int]] = defaultdict(dict)
    sql = "SELECT objective, site, COUNT(*) FROM records WHERE crawl = ? AND sources > 0 GROUP BY 1, 2"
    for objective, site, count in session.execute(sql):
        counts[objective][site] = count
    return counts


def load_latest_page_stats(session: Session, objective: str, limit: int) -> list[PageRecordStats]:
    """Return the stats of the last `limit` pages that were processed for `objective`, oldest first."""
    sql = (
        "SELECT url, added, score FROM harvests WHERE crawl = ? AND objective = ? "
        "ORDER BY number DESC LIMIT ?"
    )
    return [PageRecordStats(*row) for row in reversed(session.execute(sql, objective, limit))]


def _stream_rows(session: Session, query: Any) -> Iterator[Any]:
    yield from session.connection.execute(query.execution_options(yield_per=_ROWS_PER_FETCH))
