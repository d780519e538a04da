"""Reads and updates what is known about pages for the comparison of a visit with the one before it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import msgspec
from sqlalchemy import update

from trailhound.monitoring.link_graph import encode_links
from trailhound.monitoring.problems import UNLINKED
from trailhound.records.merge import RecordSource, merge_sources
from trailhound.records.types import ExtractedRecord
from trailhound.store.record_writer import WriteResult
from trailhound.store.schema import pages
from trailhound.store.session import Session

_decode_sources = msgspec.json.Decoder(list[RecordSource]).decode


def load_page_records(session: Session, urls: Sequence[str]) -> dict[str, dict[str, list[ExtractedRecord]]]:
    """Return the records that each of `urls` last gave, by URL and by each objective that read it."""
    sql = "SELECT url, objective, receipt FROM harvests WHERE crawl = ? AND url IN"
    writes = [
        (url, objective, msgspec.json.decode(result_json, type=WriteResult).record_ids)
        for url, objective, result_json in session.select_by_keys(sql, urls)
    ]
    identities = list({identity for _, _, record_ids in writes for identity in record_ids})
    sql = "SELECT identity, claims, score FROM records WHERE crawl = ? AND identity IN"
    stored = {row.identity: row for row in session.select_by_keys(sql, identities)}
    records: dict[str, dict[str, list[ExtractedRecord]]] = defaultdict(dict)
    for url, objective, record_ids in writes:
        records[url][objective] = [
            _get_page_version(url, _decode_sources(stored[identity].claims), stored[identity].score)
            for identity in record_ids
        ]
    return dict(records)


def load_read_objectives(session: Session, urls: Sequence[str]) -> set[tuple[str, str]]:
    """Return the URL and the name of each objective that has read one of `urls`."""
    sql = "SELECT url, objective FROM harvests WHERE crawl = ? AND url IN"
    return {(url, objective) for url, objective in session.select_by_keys(sql, urls)}


def iter_site_sources(session: Session, site: str) -> Iterator[tuple[str, list[RecordSource]]]:
    """Yield the objective and the sources of each current record of `site`."""
    sql = "SELECT objective, claims FROM records WHERE crawl = ? AND site = ? AND sources > 0"
    return ((objective, _decode_sources(claims)) for objective, claims in session.execute(sql, site))


def load_top_scores(session: Session, objective: str, site: str | None, limit: int) -> list[float]:
    """Return the best scores of the objective's passages, on `site` unless that is None."""
    sql = (
        "SELECT score FROM records WHERE crawl = ? AND objective = ? AND site = COALESCE(?, site) "
        "AND sources > 0 AND score IS NOT NULL ORDER BY score DESC LIMIT ?"
    )
    return [score for (score,) in session.execute(sql, objective, site, limit)]


def load_links(session: Session) -> dict[str, bytes | None]:
    """Return the links of every page. They are None for a page that was read before they were stored."""
    sql = "SELECT url, links, status IN ('failed', 'skipped') AND problem IS NULL FROM pages WHERE crawl = ?"
    return {url: links or b"" if has_no_page else links for url, links, has_no_page in session.execute(sql)}


def load_first_links(session: Session) -> dict[str, bytes]:
    """Return, for each page, the links by which the crawl first found other pages."""
    children = defaultdict(list)
    for url, parent in session.execute("SELECT url, parent FROM urls WHERE crawl = ? AND parent IS NOT NULL"):
        children[parent].append(url)
    return {parent: encode_links(urls) for parent, urls in children.items()}


def load_seed_urls(session: Session) -> list[str]:
    return [url for (url,) in session.execute("SELECT url FROM seeds WHERE crawl = ?")]


def load_problems(session: Session) -> dict[str, str]:
    """Return the problem of each page that has one, by URL. Unlinked pages are left out."""
    sql = "SELECT url, problem FROM pages WHERE crawl = ? AND problem != ?"
    return dict(map(tuple, session.execute(sql, UNLINKED)))


def load_unlinked_urls(session: Session) -> set[str]:
    return {
        url for (url,) in session.execute("SELECT url FROM pages WHERE crawl = ? AND problem = ?", UNLINKED)
    }


def save_problems(session: Session, problems: Mapping[str, str | None]) -> None:
    """Set the problem of each page in `problems`. None clears it."""
    for url, problem in problems.items():
        update_page(session, url, problem=problem)


def update_page(session: Session, url: str, **column_values: object) -> None:
    session.connection.execute(
        update(pages).filter_by(crawl=session.crawl_number, url=url).values(column_values)
    )


def mark_unlinked(session: Session, urls: Collection[str]) -> None:
    """Mark `urls` as unlinked, so that they are read in full if they are linked again."""
    session.execute_for_keys(
        f"UPDATE pages SET problem = '{UNLINKED}', digest = NULL, etag = NULL, last_modified = NULL "
        "WHERE crawl = ? AND url IN",
        list(urls),
    )


def has_content(session: Session, first_url: str) -> bool:
    """Return whether the page `first_url`, or one that it redirected to, has been read."""
    sql = "SELECT 1 FROM pages WHERE crawl = ? AND {} = ? AND digest IS NOT NULL"
    return any(session.execute(sql.format(column), first_url) for column in ("url", "first_url"))


def has_page_with_other_tag(session: Session, tags: Collection[str]) -> bool:
    sql = (
        "SELECT 1 FROM pages WHERE crawl = ? AND NOT is_sitemap "
        f"AND COALESCE(tag, '') NOT IN ({', '.join('?' * len(tags))}) LIMIT 1"
    )
    return not tags or bool(session.execute(sql, *tags))


def _get_page_version(url: str, sources: Sequence[RecordSource], score: float | None) -> ExtractedRecord:
    """Return the version of a record that the page `url` gave, or the merged one if that was not kept."""
    source = next((source for source in sources if source.url == url), None)
    if source is None:
        return ExtractedRecord(merge_sources(sources)[0], sources[0].quote, score)
    return ExtractedRecord(source.data, source.quote, score)
