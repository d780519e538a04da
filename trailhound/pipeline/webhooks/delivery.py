"""Delivers the events in the outbox, oldest first. One that fails stays there for a later attempt."""

import json
from functools import partial

from trailhound.engine.jobs import DeliverEventsJob
from trailhound.engine.plan import CrawlRef
from trailhound.errors import ConfigurationError
from trailhound.pipeline.attempt import ActivityAttempt, RetryLaterError
from trailhound.pipeline.context import CrawlContextCache
from trailhound.pipeline.storage import CrawlStorage
from trailhound.pipeline.webhooks import events
from trailhound.progress import UndeliveredEvents
from trailhound.spec.notify import NotifySpec
from trailhound.store import crawls, seeds, webhook_events
from trailhound.store.session import Session
from trailhound.web.errors import FetchError
from trailhound.web.http.address_guard import ALLOW_PRIVATE_VARIABLE, AddressGuard
from trailhound.web.webhook import TIMEOUT_SECONDS, WebhookEndpoint, create_webhook_client

INITIAL_BACKOFF_SECONDS = 0.5
_MAX_BACKOFF_SECONDS = 8.0
_MAX_RETRY_AFTER_SECONDS = 15.0
_MAX_ATTEMPTS = 6
_MAX_ATTEMPTS_ON_TIMEOUT = 3
_MAX_LISTED_EVENTS = 5
_EVENTS_PER_READ = 20
_BODY_REJECTION_CAUSES = ("http_400", "http_413", "http_422")
"""These may concern one event only, so the later ones are still sent."""


async def prepare_webhook(contexts: CrawlContextCache, crawl_id: str, settings: NotifySpec) -> None:
    """Start the outbox of `crawl_id`. Raise ConfigurationError if a secret is missing or invalid."""
    WebhookEndpoint(settings)
    await _open_outbox(contexts, crawl_id).write(events.add_baseline)


async def deliver_events(
    contexts: CrawlContextCache, crawl: CrawlRef, job: DeliverEventsJob, attempt: ActivityAttempt
) -> UndeliveredEvents | None:
    """Add the events that are due to the outbox, and send all that it holds. Return those that remain.

    Raise RetryLaterError while the receiver makes progress or attempts are left.
    """
    await contexts.check_store(crawl.id, crawl.store_id)
    storage = _open_outbox(contexts, crawl.id)
    while await storage.read(events.has_new_changes):
        await storage.write(events.add_change_events)
    if job.final_progress:
        await storage.write(
            partial(events.add_end_event, progress=job.final_progress, start_number=crawl.start_number)
        )
    reason = ""
    if pending_count := await storage.read(webhook_events.count_pending_events):
        try:
            guard = await storage.read(partial(_create_guard, trusts_seeds=contexts.trusts_seeds))
            await _send_pending_events(storage, WebhookEndpoint(NotifySpec.model_validate(job.notify)), guard)
        except ConfigurationError as error:
            reason = str(error)
        except FetchError as error:
            reason = _describe_failure(error)
            has_progressed = await storage.read(webhook_events.count_pending_events) < pending_count
            if (delay := _get_retry_delay(error, attempt.number, has_progressed=has_progressed)) is not None:
                raise RetryLaterError(FetchError(error.cause, reason), delay) from None
    undelivered = await storage.read(partial(_load_undelivered, reason=reason))
    if job.final_progress:
        await storage.write(partial(_save_undelivered, undelivered=undelivered))
    return undelivered


def _open_outbox(contexts: CrawlContextCache, crawl_id: str) -> CrawlStorage:
    """Return the storage that has the outbox. It is not fenced, as any start may deliver any event."""
    return CrawlStorage(contexts.store, crawls.get_checked_id(crawl_id), start_number=None)


def _create_guard(session: Session, *, trusts_seeds: bool) -> AddressGuard:
    guard = AddressGuard.from_environment()
    if trusts_seeds and not session.crawl_row.guarded:
        for _, origin, _, is_seed in seeds.load_hosts_after(session, 0):
            if is_seed:
                guard.allow_url(origin)
    return guard


async def _send_pending_events(storage: CrawlStorage, endpoint: WebhookEndpoint, guard: AddressGuard) -> None:
    """Send the undelivered events. Raise the FetchError of the last one that failed."""
    client, last_number, rejection = create_webhook_client(guard), 0, None
    try:
        while pending := await storage.read(
            partial(webhook_events.load_pending_events, after_number=last_number, limit=_EVENTS_PER_READ)
        ):
            last_number = pending[-1][0]
            for _, event_id, body in pending:
                try:
                    await endpoint.post_event(client, event_id, body)
                except FetchError as error:
                    if error.cause not in _BODY_REJECTION_CAUSES:
                        raise
                    rejection = error
                else:
                    await storage.write(partial(webhook_events.mark_delivered, event_id=event_id))
    finally:
        await client.transport.aclose()
    if rejection:
        raise rejection


def _get_retry_delay(error: FetchError, attempt_number: int, *, has_progressed: bool) -> float | None:
    """Return the seconds until the next attempt, or None to give up."""
    is_final = error.skipped or error.cause == "http_410" or error.cause.startswith("http_3")
    max_attempts = _MAX_ATTEMPTS_ON_TIMEOUT if error.cause == "timeout" else _MAX_ATTEMPTS
    retry_after = error.retry_after or 0
    if is_final or retry_after > _MAX_RETRY_AFTER_SECONDS:
        return None
    if has_progressed:
        return max(INITIAL_BACKOFF_SECONDS, retry_after)
    if attempt_number >= max_attempts:
        return None
    return max(min(INITIAL_BACKOFF_SECONDS * 2.0 ** (attempt_number - 1), _MAX_BACKOFF_SECONDS), retry_after)


def _describe_failure(error: FetchError) -> str:
    """Return the reason for `error` without the receiver's host, which may be part of a secret."""
    if error.cause == "private_address":
        return f"the receiver is not at a public address; add it to {ALLOW_PRIVATE_VARIABLE}"
    if error.cause == "timeout":
        return f"the receiver did not answer within {TIMEOUT_SECONDS:g} seconds"
    if error.cause.startswith("http_"):
        suffix = ", and redirects are not followed" if error.cause.startswith("http_3") else ""
        return f"the receiver answered with status {error.cause.removeprefix('http_')}{suffix}"
    return f"the receiver could not be reached ({error.cause})"


def _load_undelivered(session: Session, reason: str) -> UndeliveredEvents | None:
    if not (pending := webhook_events.load_pending_events(session, 0, _MAX_LISTED_EVENTS)):
        return None
    return {
        "count": webhook_events.count_pending_events(session),
        "events": [{"id": event_id, "type": json.loads(body)["type"]} for _, event_id, body in pending],
        "reason": reason,
    }


def _save_undelivered(session: Session, undelivered: UndeliveredEvents | None) -> None:
    if progress := crawls.load_progress(session):
        progress.pop("is_notifying", None)
        progress.pop("undelivered_events", None)
        if undelivered:
            progress["undelivered_events"] = undelivered
        crawls.save_progress(session, progress)
