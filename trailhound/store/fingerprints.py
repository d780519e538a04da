"""Stores each page's fingerprint. Of the URLs that share one, only the owner has records."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from trailhound.store.schema import fingerprints
from trailhound.store.session import Session, build_upsert_clause

_UPSERT = build_upsert_clause(fingerprints, "url")
_SELECT = "SELECT url, fingerprint, twin_key, is_owner, is_canonical FROM fingerprints WHERE crawl = ?"


class FingerprintRow(NamedTuple):
    """A row of `fingerprints`."""

    url: str
    fingerprint: str
    twin_key: str
    is_owner: bool
    is_canonical: bool
    """Whether the page names its own URL with `rel=canonical`."""


def save_rows(session: Session, rows: Sequence[FingerprintRow]) -> None:
    session.insert(fingerprints, rows, _UPSERT)


def delete_rows(session: Session, urls: Sequence[str]) -> None:
    session.execute_for_keys("DELETE FROM fingerprints WHERE crawl = ? AND url IN", urls)


def load_rows(session: Session, urls: Sequence[str]) -> dict[str, FingerprintRow]:
    sql = f"{_SELECT} AND url IN"
    return {row.url: FingerprintRow(*row) for row in session.select_by_keys(sql, urls)}


def load_owners(
    session: Session, column: Literal["fingerprint", "twin_key"], keys: Sequence[str]
) -> dict[str, FingerprintRow]:
    """Return the owner's row for each of `keys`, which are values of `column`, that has an owner."""
    sql = f"{_SELECT} AND is_owner AND {column} IN"
    return {getattr(row, column): FingerprintRow(*row) for row in session.select_by_keys(sql, keys)}


def load_preferred_urls(session: Session) -> dict[str, str]:
    """Return, by owner, the best of the URLs of each page that has duplicates. Fetch order has no effect."""
    sql = (
        "SELECT o.url, o.is_canonical, d.url, d.is_canonical FROM fingerprints d JOIN fingerprints o "
        "ON o.crawl = d.crawl AND o.fingerprint = d.fingerprint AND o.is_owner "
        "WHERE d.crawl = ? AND NOT d.is_owner"
    )
    best_ranks: dict[str, tuple[bool, bool, bool, int, str]] = {}
    for owner, is_owner_canonical, url, is_canonical in session.execute(sql):
        best_rank = best_ranks.get(owner) or _rank_url(owner, is_canonical=is_owner_canonical)
        best_ranks[owner] = min(best_rank, _rank_url(url, is_canonical=is_canonical))
    return {owner: rank[-1] for owner, rank in best_ranks.items()}


def _rank_url(url: str, *, is_canonical: bool) -> tuple[bool, bool, bool, int, str]:
    """Return a sort key that prefers the canonical URL, then https, then no query, then a shorter URL."""
    return not is_canonical, url.startswith("http:"), "?" in url, len(url), url
