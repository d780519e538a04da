"""The URL log: every URL that a crawl has discovered, and whether it was queued or why it was rejected.

Its queued URLs are the persistent part of the exact seen set.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from trailhound.engine.jobs import UrlLogEntry
from trailhound.store.crawls import to_json_text
from trailhound.store.schema import urls
from trailhound.store.session import Session, build_upsert_clause

# A rejection never overwrites a queued URL, and a URL that is queued again keeps its first `queued_in`.
_UPSERT_ENTRY = build_upsert_clause(
    urls, "url", where="urls.queued_in IS NULL OR excluded.queued_in IS NOT NULL"
).replace("queued_in = excluded.queued_in", "queued_in = COALESCE(urls.queued_in, excluded.queued_in)")
# A link that the trap layer releases is logged without the anchor and ratings that its row already has.
_UPSERT_ENTRY = re.sub(
    r"\b(anchor|ratings) = excluded\.\1", r"\1 = COALESCE(excluded.\1, urls.\1)", _UPSERT_ENTRY
)
_UPSERT_RULE_ONLY = "(crawl, url) DO UPDATE SET rule = excluded.rule, tag = excluded.tag"


def write_entries(session: Session, entries: Iterable[UrlLogEntry], checkpoint: int | None = None) -> None:
    """Write `entries`. `checkpoint` is the number of the first checkpoint that will include the queued ones.

    A queued entry with a rejection reason is a URL that was dropped later. It updates only `rule` and `tag`.
    """
    rows: list[tuple[object, ...]] = []
    dropped_rows: list[tuple[object, ...]] = []
    for entry in entries:
        row = (
            entry.url,
            checkpoint if entry.queued else None,
            entry.parent,
            entry.depth,
            entry.priority,
            entry.rule,
            entry.anchor,
            None if entry.ratings is None else to_json_text(entry.ratings),
            entry.tag,
        )
        if entry.queued and entry.rule:
            dropped_rows.append(row)
        else:
            rows.append(row)
    session.insert(urls, rows, _UPSERT_ENTRY)
    session.insert(urls, dropped_rows, _UPSERT_RULE_ONLY)


def load_queued_flags(session: Session, candidate_urls: Sequence[str]) -> dict[str, bool]:
    """Return whether each of `candidate_urls` was queued. URLs that are not in the URL log are absent."""
    sql = "SELECT url, queued_in FROM urls WHERE crawl = ? AND url IN"
    return {url: queued_in is not None for url, queued_in in session.select_by_keys(sql, candidate_urls)}


def reopen_rejected(session: Session, rule: str) -> Sequence[Any]:
    """Mark the unfetched URLs that `rule` rejected or dropped as not queued, and return their rows."""
    sql = (
        "UPDATE urls SET queued_in = NULL WHERE crawl = ? AND rule = ? AND NOT EXISTS "
        "(SELECT 1 FROM pages WHERE pages.crawl = urls.crawl AND pages.url = urls.url "
        "AND status = 'fetched') RETURNING depth, url, parent, priority"
    )
    return sorted(session.execute(sql, rule), key=lambda row: (row.depth, row.url))


def unmark_queued_after(session: Session, checkpoint: int) -> None:
    """Mark the URLs that were queued after `checkpoint` as not queued.

    A frontier that is restored from that checkpoint lacks them, so they must not be rejected as duplicates.
    """
    session.execute("UPDATE urls SET queued_in = NULL WHERE crawl = ? AND queued_in > ?", checkpoint)
