"""Stores the cookies that seeds and redirects set, so that every worker sends the same ones."""

from collections.abc import Sequence
from typing import Any

from trailhound.store.crawls import to_json_text
from trailhound.store.schema import cookies
from trailhound.store.session import Session

SEED_CHAIN = ""
"""The `chain` of the cookies that a seed set for its whole site."""


def save_cookies(session: Session, *, chain: str, site: str, url: str, headers: Sequence[str] | None) -> None:
    """Store the Set-Cookie `headers` of `url` under a new row number. None records only that it set some."""
    session.execute("DELETE FROM cookies WHERE crawl = ? AND chain = ? AND url = ?", chain, url)
    session.insert(cookies, [(chain, url, site, to_json_text(headers))])


def load_cookies(session: Session, chain: str, after_number: int = 0) -> Sequence[Any]:
    """Return the `(number, site, url, headers)` rows of `chain`, oldest first. `headers` is JSON."""
    sql = "SELECT number, site, url, headers FROM cookies WHERE crawl = ? AND chain = ? AND number > ?"
    return session.execute(f"{sql} ORDER BY number", chain, after_number)
