"""Adds events to the outbox. An event's id and body are fixed before its first delivery."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

from trailhound.pipeline.download import format_current_time
from trailhound.records.types import Change
from trailhound.store import record_reader, webhook_events
from trailhound.store.crawls import to_json_text
from trailhound.store.session import Session
from trailhound.store.webhook_events import WebhookEvent

MAX_CHANGES_BYTES = 60_000
"""The most JSON of changes in one event."""
_MAX_CHANGES_PER_TRANSACTION = 2000
_OBJECTIVE_KEYS = ("stop_reason", "items", "pages")


def add_baseline(session: Session) -> None:
    """If the crawl had no webhook so far, exclude the changes that it has already logged."""
    if webhook_events.load_last_change(session) is None:
        baseline = WebhookEvent("baseline", record_reader.load_last_sequence(session), body=None)
        webhook_events.add_events(session, [baseline])


def has_new_changes(session: Session) -> bool:
    return record_reader.load_last_sequence(session) > (webhook_events.load_last_change(session) or 0)


def add_change_events(session: Session) -> None:
    """Add `records.changed` events for the oldest of the changes that have none."""
    changes = record_reader.iter_changes(session, webhook_events.load_last_change(session) or 0)
    events = []
    for batch in _split_changes(list(islice(changes, _MAX_CHANGES_PER_TRANSACTION))):
        last_change = batch[-1]["sequence"]
        events.append(
            _build_event(
                session, "records.changed", {"changes": batch}, key=last_change, last_change=last_change
            )
        )
    webhook_events.add_events(session, events)


def add_end_event(session: Session, progress: dict[str, Any], start_number: int) -> None:
    """Add the event for the final `progress` of a crawl or a check. A check that found nothing has none."""
    key: object
    if outcome := progress.get("check"):
        if outcome["status"] == "complete" and outcome["last_sequence"] == outcome["after_sequence"]:
            return
        event_type = "check.finished" if outcome["status"] == "complete" else f"check.{outcome['status']}"
        data, key = outcome, start_number
    else:
        is_incomplete = progress["ended_by"] == "incomplete"
        event_type = "crawl.incomplete" if is_incomplete else f"crawl.{progress['state']}"
        data = {name: progress.get(name) for name in ("state", "ended_by", "error", "pages")}
        data["objectives"] = {
            name: {field: objective[field] for field in _OBJECTIVE_KEYS}
            for name, objective in progress["objectives"].items()
        }
        # Continuing a finished crawl with nothing to do, as after a crash during delivery, is no new event.
        key = [data, progress.get("revisits")] if event_type == "crawl.finished" else start_number
    last_change = webhook_events.load_last_change(session) or 0
    event = _build_event(session, event_type, data, key=key, last_change=last_change)
    webhook_events.add_events(session, [event])


def _build_event(
    session: Session, event_type: str, data: dict[str, Any], *, key: object, last_change: int
) -> WebhookEvent:
    """Return an event whose id depends only on the crawl, `event_type` and `key`."""
    crawl = session.crawl_row
    identity = json.dumps([crawl.id, crawl.created_at, event_type, key], sort_keys=True)
    event_id = f"msg_{hashlib.sha256(identity.encode()).hexdigest()[:32]}"
    body = {
        "id": event_id,
        "type": event_type,
        "timestamp": format_current_time(),
        "data": {"crawl": crawl.id, **data},
    }
    return WebhookEvent(event_id, last_change, to_json_text(body))


def _split_changes(changes: Iterable[Change]) -> Iterator[list[dict[str, Any]]]:
    """Yield batches of at most MAX_CHANGES_BYTES. A larger change loses its values."""
    batch: list[dict[str, Any]] = []
    batch_bytes = 0
    for change in changes:
        item = msgspec.to_builtins(change)
        if _get_json_size(item) > MAX_CHANGES_BYTES:
            item |= {"old": None, "new": None, "values_omitted": True}
        if _get_json_size(item) > MAX_CHANGES_BYTES:
            item["key"] = {}
        size = _get_json_size(item)
        if batch and batch_bytes + size > MAX_CHANGES_BYTES:
            yield batch
            batch, batch_bytes = [], 0
        batch.append(item)
        batch_bytes += size
    if batch:
        yield batch


def _get_json_size(item: dict[str, Any]) -> int:
    """Return the bytes that `item` adds to a JSON array."""
    return len(msgspec.json.encode(item)) + 1
