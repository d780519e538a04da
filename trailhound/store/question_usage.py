"""Stores what agents' questions have spent on generative models, apart from each crawl's own usage."""

from sqlalchemy import func, select

from trailhound.store.database import Store
from trailhound.store.schema import question_usage
from trailhound.store.session import Session

_ADD_USAGE = (
    "(crawl) DO UPDATE SET tokens = question_usage.tokens + excluded.tokens, "
    "usd = question_usage.usd + excluded.usd"
)


def add_usage(session: Session, *, tokens: int, usd: float) -> None:
    """Add to the usage of the questions on the session's crawl. Negative amounts refund a reservation."""
    session.insert(question_usage, [(tokens, usd)], _ADD_USAGE)


def load_total_usage(store: Store) -> tuple[int, float]:
    """Return the tokens and the US dollars that agents' questions have spent on all crawls."""
    query = select(func.sum(question_usage.c.tokens), func.sum(question_usage.c.usd))
    with store.open_read_connection() as connection:
        tokens, usd = connection.execute(query).one()
    return int(tokens or 0), max(0.0, usd or 0.0)
