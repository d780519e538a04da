"""Decides when a round of revisits has ended, so that what it read can be compared with the records."""

from trailhound.engine.jobs import CloseRoundJob, FetchJob
from trailhound.engine.state import CrawlState

_MAX_OPEN_SITES = 5000


def open_round(state: CrawlState, job: FetchJob, now: float) -> None:
    """Begin a round, unless one is open or the crawl's first revisit is yet to come. `job` has just ended."""
    if not state.plan.closes_rounds or state.round_started_at is not None:
        return
    if state.stats.revisits or any(entry.visit for entry in job.entries):
        state.round_started_at = now


def create_close_round_job(state: CrawlState) -> CloseRoundJob | None:
    """Return the job that closes the current round, or None if there is none or it continues.

    Call it only when no job is in flight. A round waits for the pages that are due within half an interval
    of its start. Sites that still have pages queued, such as those in an outage, stay open.
    """
    started_at, frontier = state.round_started_at, state.frontier
    if started_at is None or len(state.rating_queue) or state.extractions:
        return None
    if upcoming := frontier.revisit.peek_next_entry():
        due_time, entry = upcoming
        if due_time < started_at + state.plan.frontier.revisit_intervals.get(entry.tag, 0) / 2:
            return None
    keys = [*frontier.queue.iter_queue_keys(), *frontier.retry.iter_delayed_keys()]
    keys += [entry.queue_key for entry in frontier.outages.iter_held_entries()]
    open_sites = {key.site for key in keys if key.kind != "sitemap" and state.can_lease(key)}
    if len(open_sites) > _MAX_OPEN_SITES:
        return None
    state.round_started_at = None
    return CloseRoundJob(state.allocate_job_number(), sorted(open_sites))
