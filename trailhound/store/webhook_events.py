"""The outbox of `notify.webhook`: each event's body until it is delivered, and its id for good."""

from typing import NamedTuple

from trailhound.store.schema import webhook_events
from trailhound.store.session import Session


class WebhookEvent(NamedTuple):
    id: str
    last_change: int
    """The sequence number up to which all changes have an event."""
    body: str | None
    """JSON. None if there is nothing left to deliver."""


def add_events(session: Session, events: list[WebhookEvent]) -> None:
    """Append `events`, except those whose id was added before."""
    session.insert(webhook_events, events)


def load_last_change(session: Session) -> int | None:
    """Return the `last_change` of the latest event, or None if the crawl has none."""
    rows = session.execute(
        "SELECT last_change FROM webhook_events WHERE crawl = ? ORDER BY number DESC LIMIT 1"
    )
    return rows[0].last_change if rows else None


def load_pending_events(session: Session, after_number: int, limit: int) -> list[tuple[int, str, str]]:
    """Return the row number, id and body of the first `limit` undelivered events after `after_number`."""
    sql = "SELECT number, id, body FROM webhook_events WHERE crawl = ? AND number > ? AND body IS NOT NULL"
    return [tuple(row) for row in session.execute(f"{sql} ORDER BY number LIMIT ?", after_number, limit)]


def count_pending_events(session: Session) -> int:
    sql = "SELECT COUNT(*) FROM webhook_events WHERE crawl = ? AND body IS NOT NULL"
    return int(session.execute(sql)[0][0])


def mark_delivered(session: Session, event_id: str) -> None:
    session.execute("UPDATE webhook_events SET body = NULL WHERE crawl = ? AND id = ?", event_id)
