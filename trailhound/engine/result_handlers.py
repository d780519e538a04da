"""Applies the results of fetch, seed and link rating jobs to the crawl's state."""

from collections.abc import Mapping, Sequence

from trailhound.engine.deferred_pages import requeue_deferred_pages
from trailhound.engine.jobs import PendingExtraction, UrlLogEntry
from trailhound.engine.results import (
    MAX_QUOTED_INPUT_CHARS,
    ChunkedResult,
    PageResult,
    Rejection,
    ResultChunk,
)
from trailhound.engine.state import CrawlState
from trailhound.frontier.entry import DUPLICATE, Entry, FetchStatus
from trailhound.frontier.failures import SITEMAP_UNAVAILABLE, TRANSIENT_CAUSES, is_sitemap_unavailable
from trailhound.frontier.seen import SEEN
from trailhound.frontier.traps import NO_NEW_CONTENT, TrapLayer
from trailhound.frontier.traps_v1 import TrapLayerV1
from trailhound.frontier.unreachable import HOST_DOWN
from trailhound.frontier.url_patterns import find_page_number, find_page_offset
from trailhound.objectives.rating_queue import DiscoveredUrl, RatingDecision, evaluate_ratings

BELOW_THRESHOLD = "below_threshold"

_NO_RATING = RatingDecision(rating=None, priority=0, relevant_to=())


def apply_chunks(state: CrawlState, result: ChunkedResult, now: float) -> None:
    """Apply the chunks included in `result`, and queue its stored chunks for loading."""
    state.leases.record_host_timings(result.hosts, now)
    for chunk in result.chunks:
        _apply_chunk_contents(state, chunk, now)
    state.leases.release_unused_slots(chunk.lease_number for chunk in result.chunks)
    # A lease's final result repeats the chunks of its early results.
    known_names = set(state.stored_chunk_names).union(
        *(lease.applied_chunks for lease in state.leases.open.values())
    )
    state.stored_chunk_names.extend(name for name in result.stored_chunk_names if name not in known_names)


def apply_chunk(state: CrawlState, chunk: ResultChunk, now: float) -> list[str | None]:
    """Apply `chunk`, and return for each of its `urls` the rule that rejected it, or None.

    A chunk that its lease has already applied is ignored, and gives an empty list.
    """
    rejection_rules = _apply_chunk_contents(state, chunk, now)
    state.leases.release_unused_slots([chunk.lease_number])
    return rejection_rules


def settle_entry(state: CrawlState, entry: Entry, page: PageResult, now: float) -> None:
    """Pass the outcome of a leased entry to the frontier, or for a probe the failures that it releases."""
    state.leased_by_site[entry.site] -= 1
    if not (entry.is_sitemap or entry.begun):
        # Leasing counted this page against the page limits. Undo that if it was not requested.
        if page.was_requested:
            entry.begun = True
        else:
            state.stats.add_requested_pages(entry.site, -1)
    for settled_entry, status in state.frontier.outages.record_result(entry, page.fetch_status, now):
        is_own_result = settled_entry is entry and status is page.fetch_status
        _apply_outcome(state, settled_entry, page if is_own_result else PageResult(page.index, status), now)


def _apply_outcome(state: CrawlState, entry: Entry, page: PageResult, now: float) -> None:
    """Settle `entry`. If the frontier does not requeue it, count it and queue its extractions."""
    is_page = not entry.is_sitemap
    final_status = state.frontier.top.settle(entry, page.fetch_status, now)
    if final_status and final_status.cause in TRANSIENT_CAUSES and state.plan.frontier.rules_version >= 2:
        # The rule tells the start that requeues the page whether the page limits have counted it.
        rule = final_status.cause if entry.begun or entry.is_sitemap else HOST_DOWN
        state.url_log.append(UrlLogEntry(entry.url, queued=True, rule=rule, tag=entry.tag))
        if entry.is_sitemap and is_sitemap_unavailable(final_status.cause):
            state.stats.record_refused_links({SITEMAP_UNAVAILABLE: 1})
    if page.fetch_status.location:
        _record_redirect(state, entry, page.fetch_status.location, final_status)
    if final_status and final_status.cause == "sitemap_too_long":
        state.stats.record_refused_links({final_status.cause: 1})
    if final_status is None or not is_page:
        return
    if final_status.status != "failed":
        state.stats.deferred_next_pages.pop(entry.url, None)
    if entry.visit > 0:
        state.stats.revisits += 1
    elif final_status.cause == DUPLICATE:
        state.stats.record_failure("skipped", final_status.cause)
    elif final_status.status == "fetched":
        state.stats.fetched += 1
        state.stats.record_notices(final_status.notices)
    else:
        state.stats.record_failure(final_status.status, final_status.cause)
        if entry.is_next_page:
            _record_unread_next_page(state, entry, final_status.cause)
        if not state.stats.first_failure:
            reason = final_status.detail or final_status.cause
            state.stats.first_failure = f"{entry.url[:MAX_QUOTED_INPUT_CHARS]}: {reason}"
    for update in page.updates:
        state.tracker.apply_update(
            entry.site, update, is_revisit=entry.visit > 0, relevant_to=entry.relevant_to
        )
    for objective in page.pending_objectives:
        state.add_extraction(
            PendingExtraction(
                url=entry.url,
                site=entry.site,
                visit=entry.visit,
                depth=entry.depth,
                tag=entry.tag,
                objective=objective,
                relevant_to=entry.relevant_to,
            )
        )


def fail_host_down_entry(state: CrawlState, entry: Entry, now: float) -> None:
    """Fail an entry whose host is down, without a request."""
    status = FetchStatus("failed", cause=HOST_DOWN, detail="The host is down.", host_down=True)
    settle_entry(state, entry, PageResult(index=0, fetch_status=status, was_requested=False), now)
    if state.plan.frontier.rules_version < 2:
        state.url_log.append(UrlLogEntry(entry.first_url, queued=True, rule=HOST_DOWN))


def release_held_links(state: CrawlState) -> None:
    """Queue the links that the trap layer has held back and now allows."""
    if not isinstance(state.frontier.traps, TrapLayer):
        return
    for entry in state.frontier.traps.pop_released_entries():
        if (rule := state.frontier.top.push(entry)) != SEEN:
            discovered = DiscoveredUrl(
                entry.url, entry.site, entry.depth, entry.priority, tag=entry.tag, parent=entry.source_url
            )
            _log_url(state, discovered, rule=rule, priority=entry.priority, ratings=None)


def apply_ratings(
    state: CrawlState, urls: Sequence[DiscoveredUrl], ratings_by_url: Sequence[Mapping[str, float | None]]
) -> None:
    """Queue, promote or reject each of `urls`, according to the ratings at the same index."""
    for discovered, ratings in zip(urls, ratings_by_url, strict=True):
        if not ratings:
            continue
        decision = evaluate_ratings(ratings, state.tracker.plans)
        if is_url_seen(state, discovered):
            _promote_url(state, discovered, decision, ratings)
        elif decision is None:
            _log_url(state, discovered, rule=BELOW_THRESHOLD, priority=discovered.priority, ratings=ratings)
        else:
            _enqueue_url(state, discovered, decision, ratings)


def is_url_seen(state: CrawlState, discovered: DiscoveredUrl) -> bool:
    """Return whether the URL has been queued at any time in this crawl.

    This is the workflow's half of the check. The in-memory seen set covers the URLs queued since the last
    continue-as-new. For older ones, an activity looks in the URL log and sets `was_queued`. See
    `pipeline.deduplication` for the invariant that makes the two halves complete.
    """
    return discovered.was_queued or discovered.url in state.frontier.seen.urls


def _apply_chunk_contents(state: CrawlState, chunk: ResultChunk, now: float) -> list[str | None]:
    if lease := state.leases.open.get(chunk.lease_number):
        if chunk.name in lease.applied_chunks:
            return []
        lease.applied_chunks.add(chunk.name)
        for page in chunk.pages:
            if entry := lease.entries.pop(page.index, None):
                settle_entry(state, entry, page, now)
    state.stats.record_refused_links(chunk.rejected_link_counts)
    for rejection in chunk.rejected_seeds:
        state.stats.record_rejection(rejection)
    for target in chunk.probe_targets:
        state.frontier.outages.add_probe_target(target)
    requeue_deferred_pages(state, chunk.deferred_pages)
    for entry in chunk.known_pages:
        state.frontier.queue.push(entry)
    for site, update in chunk.round_updates:
        state.tracker.apply_update(site, update, is_revisit=True, relevant_to=())
    state.deferred_link_chunks.extend(chunk.deferred_link_chunks)
    return [_add_discovered_url(state, discovered, now) for discovered in chunk.urls]


def _add_discovered_url(state: CrawlState, discovered: DiscoveredUrl, now: float) -> str | None:
    """Add a URL to the frontier, or to the rating queue if it has a `link` to rate.

    Return the rule that rejected it, or None. A URL with a `link` always gives None.
    """
    is_seen = is_url_seen(state, discovered)
    if discovered.link is None:
        return SEEN if is_seen else _enqueue_url(state, discovered, _NO_RATING, ratings=None)
    if not is_seen or (state.plan.rates_locally and discovered.url in state.frontier.queue):
        # Set was_queued now. Otherwise the rating activity finds the URL in the URL log, skips it as a
        # duplicate, and its priority is never increased.
        discovered.was_queued = is_seen
        state.rating_queue.add(state.tracker.get_partition(discovered.site), discovered, now)
    return None


def _enqueue_url(
    state: CrawlState,
    discovered: DiscoveredUrl,
    decision: RatingDecision,
    ratings: Mapping[str, float | None] | None,
) -> str | None:
    """Push a URL to the frontier and log the outcome. Return the rule that rejected it, or None."""
    entry = Entry(
        url=discovered.url,
        site=discovered.site,
        depth=discovered.depth,
        priority=discovered.priority + decision.priority,
        tag=discovered.tag,
        is_sitemap=discovered.is_sitemap,
        rating=decision.rating,
        relevant_to=decision.relevant_to,
        is_suspect=discovered.stale_depth > 0,
        stale_depth=discovered.stale_depth,
        is_variant=discovered.is_variant,
        session_key=discovered.session_key,
        source_url=(discovered.parent or "") if discovered.stale_depth else "",
        is_next_page=discovered.is_next_page,
        expects_json=discovered.expects_json,
    )
    if isinstance(state.frontier.traps, TrapLayerV1):
        entry.is_suspect = state.frontier.traps.is_stale_page(discovered.parent)
        entry.stale_depth = 0
    rule = state.frontier.top.push(entry)
    _log_url(state, discovered, rule=rule, priority=entry.priority, ratings=ratings)
    if rule is None and discovered.parent is None:
        state.tracker.reopen_stalled_objectives(discovered.site)
    return rule


def _promote_url(
    state: CrawlState,
    discovered: DiscoveredUrl,
    decision: RatingDecision | None,
    ratings: Mapping[str, float | None],
) -> None:
    """Increase the priority of a queued URL if the local model rated another link to it higher."""
    if decision is None or not state.plan.rates_locally:
        return
    priority = discovered.priority + decision.priority
    if state.frontier.queue.increase_priority(
        discovered.url, priority, rating=decision.rating, relevant_to=decision.relevant_to
    ):
        _log_url(state, discovered, rule=None, priority=priority, ratings=ratings)


def _log_url(
    state: CrawlState,
    discovered: DiscoveredUrl,
    *,
    rule: str | None,
    priority: float,
    ratings: Mapping[str, float | None] | None,
) -> None:
    """Record in the URL log that a URL was rejected by `rule`, or queued if `rule` is None."""
    # `TrapLayer` counts its own rejections, because it may release those links later.
    if rule is not None and not (rule == NO_NEW_CONTENT and isinstance(state.frontier.traps, TrapLayer)):
        state.stats.record_refused_links({rule: 1})
    state.url_log.append(
        UrlLogEntry(
            url=discovered.url,
            queued=rule is None,
            parent=discovered.parent,
            depth=discovered.depth,
            priority=priority,
            rule=rule,
            anchor=discovered.link.text if discovered.link else None,
            ratings=None if ratings is None else dict(ratings),
        )
    )


def _record_unread_next_page(state: CrawlState, entry: Entry, cause: str) -> None:
    """Record that a listing ends early at `entry`, unless it is a numbered page past the listing's end."""
    is_missing = cause in ("http_404", "http_410", "error_page")
    if cause in TRANSIENT_CAUSES:
        state.stats.deferred_next_pages[entry.url] = entry.expects_json
    elif not (is_missing and (find_page_number(entry.url) or find_page_offset(entry.url))):
        reason = f"this next page was not read ({cause}), so the later pages of its listing were not either"
        state.stats.record_rejection(Rejection(entry.url[:MAX_QUOTED_INPUT_CHARS], reason))


def _record_redirect(state: CrawlState, entry: Entry, target: str, final_status: FetchStatus | None) -> None:
    """Log a redirect to `target`. `final_status` is None if the frontier follows it."""
    if final_status is None:
        if entry.visit == 0 and target not in entry.via and target != entry.url:
            state.url_log.append(
                UrlLogEntry(target, queued=True, parent=entry.url, depth=entry.depth, priority=entry.priority)
            )
        return
    state.url_log.append(UrlLogEntry(entry.first_url, queued=True, rule=final_status.cause))
    # The target may already be queued with a lower priority than the entry that redirected to it.
    state.frontier.queue.increase_priority(target, entry.priority)
