"""Stores model responses and model usage, so that all workers and restarts share one cache and budget."""

import hashlib
from collections.abc import Mapping, Sequence

from trailhound.engine.results import ModelUsage
from trailhound.spec import Limits
from trailhound.store import crawls
from trailhound.store.schema import model_responses
from trailhound.store.session import Session


def make_cache_key(kind: str, objective: str, url: str) -> str:
    """Return the cache key for a `kind` of response. Stores contain it, so its format must not change."""
    return f"{kind} " + hashlib.sha256(f"{objective}\n{url}".encode()).hexdigest()[:32]


def load_responses(session: Session, keys: Sequence[str]) -> dict[str, str]:
    """Return the cached responses by key. Keys that are not cached are absent."""
    rows = session.select_by_keys("SELECT key, answer FROM answers WHERE crawl = ? AND key IN", keys)
    return {row.key: row.answer for row in rows}


def has_responses(session: Session) -> bool:
    return bool(session.execute("SELECT 1 FROM answers WHERE crawl = ? LIMIT 1"))


def save_responses(session: Session, responses: Mapping[str, str]) -> None:
    """Cache `responses` by key. A key that is already cached keeps its first response."""
    session.insert(model_responses, list(responses.items()))


def get_usage(session: Session) -> ModelUsage:
    """Return the crawl's total model usage at the time when `session` was opened."""
    row = session.crawl_row
    return ModelUsage(row.calls, row.tokens, row.usd, row.spend_version)


def reserve_budget(session: Session, limits: Limits, tokens: int, usd: float) -> bool:
    """Add one call to the usage at its maximum cost, `tokens` and `usd`.

    Return False and add nothing if a total would exceed `limits`.
    """
    usage = get_usage(session)
    totals = (usage.calls + 1, usage.tokens + tokens, usage.usd + usd)
    max_totals = (limits.max_model_calls, limits.max_tokens, limits.max_usd)
    if any(limit is not None and total > limit for total, limit in zip(totals, max_totals, strict=True)):
        return False
    add_usage(session, calls=1, tokens=tokens, usd=usd)
    return True


def add_usage(session: Session, calls: int, tokens: int, usd: float) -> None:
    """Add to the crawl's model usage. Negative amounts refund part of a reservation.

    The sums start from `get_usage`, so a second call in the same session overwrites the first.
    """
    usage = get_usage(session)
    crawls.update_crawl(
        session,
        calls=usage.calls + calls,
        tokens=usage.tokens + tokens,
        usd=max(0.0, usage.usd + usd),
        spend_version=usage.version + 1,
    )
