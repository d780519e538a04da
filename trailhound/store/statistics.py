"""Aggregate queries over a whole crawl, for the HTML report. They do not load the records' data."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from trailhound.records.types import Change
from trailhound.store.record_reader import count_records_by_site
from trailhound.store.record_writer import WriteResult
from trailhound.store.session import Session

_decode_write_result = msgspec.json.Decoder(WriteResult).decode


class PageContribution(NamedTuple):
    """What one page contributed to one objective, compared with the pages that were fetched before it."""

    page_number: int
    """The page's position among the fetched pages, starting at 1."""
    objective: str
    new_record_count: int
    """The number of its records that no earlier page contains."""
    score: float | None
    """The score of its best passage."""


class UrlSample(NamedTuple):
    """A URL that failed, was skipped or was rejected, with the error message if there is one."""

    url: str
    detail: str | None


def count_records(session: Session) -> dict[str, int]:
    """Return the number of records by objective. Objectives without records are absent."""
    return {objective: sum(counts.values()) for objective, counts in count_records_by_site(session).items()}


def iter_page_contributions(session: Session) -> Iterator[PageContribution]:
    """Yield the contribution of each page to each objective, in the order in which pages were fetched."""
    sql = (
        "SELECT p.number, p.status, h.objective, h.receipt, h.score FROM pages p "
        "LEFT JOIN harvests h ON h.crawl = p.crawl AND h.url = p.url "
        "WHERE p.crawl = ? AND NOT p.is_sitemap ORDER BY p.number"
    )
    seen_ids: dict[str, set[str]] = defaultdict(set)
    fetched_count, previous_row_number = 0, None
    for row_number, status, objective, result_json, score in session.execute(sql):
        # The join repeats a page for each objective.
        if row_number != previous_row_number and status == "fetched":
            fetched_count += 1
        previous_row_number = row_number
        if objective is not None:
            previous_count = len(seen_ids[objective])
            seen_ids[objective].update(_decode_write_result(result_json).record_ids)
            yield PageContribution(fetched_count, objective, len(seen_ids[objective]) - previous_count, score)


def load_url_samples(session: Session, limit: int) -> dict[str, list[UrlSample]]:
    """Return up to `limit` URLs for each failure cause and rejection reason, the first in URL order."""
    failed_sql = (
        "SELECT cause AS slug, url, detail FROM pages "
        "WHERE crawl = ? AND cause IS NOT NULL AND NOT is_sitemap"
    )
    rejected_sql = "SELECT rule AS slug, url, NULL AS detail FROM urls WHERE crawl = ? AND rule IS NOT NULL"
    samples: dict[str, list[UrlSample]] = defaultdict(list)
    for subquery in (failed_sql, rejected_sql):
        ranked_sql = (
            f"SELECT *, ROW_NUMBER() OVER (PARTITION BY slug ORDER BY url) AS url_rank FROM ({subquery}) AS s"
        )
        sql = f"SELECT * FROM ({ranked_sql}) AS r WHERE url_rank <= ?"
        for slug, url, detail, _ in session.execute(sql, limit):
            if len(samples[slug]) < limit and all(sample.url != url for sample in samples[slug]):
                samples[slug].append(UrlSample(url, detail))
    return samples


def load_latest_changes(session: Session, limit: int) -> tuple[int, list[Change]]:
    """Return the total number of changes, and the last `limit` changes, newest first."""
    ((change_count,),) = session.execute("SELECT COUNT(*) FROM changes WHERE crawl = ?")
    rows = session.execute("SELECT change FROM changes WHERE crawl = ? ORDER BY number DESC LIMIT ?", limit)
    return change_count, [msgspec.json.decode(change_json, type=Change) for (change_json,) in rows]
