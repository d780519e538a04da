"""Requeues pages that failed transiently, and removes them from the count of failed pages."""

from collections.abc import Sequence

from trailhound.engine.results import DeferredPage
from trailhound.engine.state import CrawlState
from trailhound.frontier.entry import Entry
from trailhound.frontier.failures import SITEMAP_UNAVAILABLE
from trailhound.objectives.rating_queue import evaluate_ratings


def requeue_deferred_pages(state: CrawlState, pages: Sequence[DeferredPage]) -> list[Entry]:
    """Queue each of `pages` that is not pending in memory, and return the queued entries.

    Like a retry, an entry bypasses the layers that accepted it when it was first queued.
    """
    if not pages:
        return []
    pending_urls = {entry.url for entry in state.iter_pending_entries()}
    requeued = []
    for page in pages:
        entry = page.entry
        if (expects_json := state.stats.deferred_next_pages.pop(entry.url, None)) is not None:
            entry.is_next_page, entry.expects_json = True, expects_json
        if entry.url in pending_urls or not (entry.is_sitemap or state.stats.remove_failure(page.cause)):
            continue
        if entry.is_sitemap:
            # A start requeues all such sitemaps, and those that fail again are counted again.
            state.stats.refused.pop(SITEMAP_UNAVAILABLE, None)
        # Format 1 does not record whether a connection failed for the page or for robots.txt.
        entry.begun = entry.begun and bool(entry.via or state.stats.requested_by_site.get(entry.site))
        ratings = {name: rating for name, rating in page.ratings.items() if name in state.tracker.plans}
        if ratings and (decision := evaluate_ratings(ratings, state.tracker.plans)):
            entry.rating, entry.relevant_to = decision.rating, decision.relevant_to
        # The queue assigns a sequence number only to an entry without `via`.
        via, entry.via = entry.via, ()
        state.frontier.queue.push(entry)
        entry.via = via
        requeued.append(entry)
    return requeued


def drop_possibly_queued(state: CrawlState, pages: Sequence[DeferredPage]) -> list[DeferredPage]:
    """Return `pages` without those that a queue segment may hold, which the workflow cannot look up."""
    cold_keys = {key for segment in state.frontier.queue.segments.values() for key, _ in segment.heads}
    return [page for page in pages if page.entry.queue_key not in cold_keys]
