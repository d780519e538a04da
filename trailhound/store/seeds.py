"""Stores a crawl's seeds, and the hosts that they bring into its scope."""

from collections.abc import Sequence
from typing import Any

from trailhound.spec import Seed
from trailhound.store.schema import hosts, seeds
from trailhound.store.session import Session
from trailhound.urls import get_origin, get_site


def add_seeds(session: Session, new_seeds: Sequence[Seed]) -> None:
    """Store the seeds and their origins. A URL that is already a seed keeps its first tag and priority."""
    session.insert(seeds, [(seed.url, seed.tag, seed.priority) for seed in new_seeds])
    origins = dict.fromkeys(get_origin(seed.url) for seed in new_seeds)
    is_seed = True
    session.insert(hosts, [(origin, get_site(origin), is_seed) for origin in origins])


def add_scope_prefix(session: Session, prefix: str, site: str, *, is_seed: bool = False) -> None:
    """Attribute `prefix`, the origin or the section to which a seed redirects, to that seed's `site`."""
    session.insert(hosts, [(prefix, site, is_seed)])


def load_hosts_after(session: Session, number: int) -> Sequence[Any]:
    """Return the `(number, origin, site, is_seed)` rows after the row `number`, in insertion order."""
    sql = "SELECT number, origin, site, is_seed FROM hosts WHERE crawl = ? AND number > ? ORDER BY number"
    return session.execute(sql, number)


def load_unqueued_seeds(session: Session, after_number: int, limit: int) -> Sequence[Any]:
    """Return up to `limit` `(number, url, tag, priority)` rows of seeds that are not marked as queued.

    Those are the seeds that the last checkpoint lacks: new ones, and any added just before a `terminate`.
    """
    sql = (
        "SELECT s.number, s.url, s.tag, s.priority FROM seeds s "
        "LEFT JOIN urls u ON u.crawl = s.crawl AND u.url = s.url "
        "WHERE s.crawl = ? AND s.number > ? AND u.queued_in IS NULL ORDER BY s.number LIMIT ?"
    )
    return session.execute(sql, after_number, limit)


def load_first_seeds(session: Session, limit: int) -> list[Seed]:
    sql = "SELECT url, tag, priority FROM seeds WHERE crawl = ? ORDER BY number LIMIT ?"
    return [Seed(**row._asdict()) for row in session.execute(sql, limit)]
