"""Lists what a crawl is waiting for, and why each site still has queued URLs, for the progress."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from trailhound.engine.engine import CrawlEngine
from trailhound.engine.state import CrawlState
from trailhound.progress import EndReason, SiteEndReason, Wait

_MIN_REPORTED_DELAY_SECONDS = 5
_MAX_TIMESTAMP = 250e9
"""About the year 9900. `datetime` ends at 9999."""


def iter_waits(engine: CrawlEngine) -> Iterator[Wait]:
    """Yield the model's outage, then the hosts that have URLs left and are blocked or slowed."""
    state = engine.state
    if (outage := state.stats.model_outage) and outage.started_at is not None:
        yield {"host": None, **_describe_outage(engine, outage.cause, outage.started_at, outage.retry_at)}
    frontier = state.frontier
    delayed_hosts = [
        name for name, host in state.leases.hosts.items() if host.delay_seconds >= _MIN_REPORTED_DELAY_SECONDS
    ]
    hosts = dict.fromkeys([*frontier.outages.health_by_host, *frontier.pauses.paused_hosts, *delayed_hosts])
    if not hosts:
        return
    pending_hosts = {key.host for key in frontier.top.iter_queue_keys() if state.can_lease(key)}
    pending_hosts.update(host for lease in state.leases.open.values() for host in lease.hosts)
    page_counts = Counter(
        entry.queue_key.host for entry in (state.iter_pending_entries() if delayed_hosts else ())
    )
    for host in hosts:
        if host in pending_hosts and (wait := _describe_host_wait(engine, host, page_counts[host])):
            yield {"host": host, **wait}


def iter_site_end_reasons(state: CrawlState, ended_by: EndReason) -> Iterator[tuple[str, SiteEndReason]]:
    """Yield each site that has queued pages, with the reason why they were not fetched."""
    reasons: dict[str, SiteEndReason] = {}
    site_limit = state.plan.max_pages_per_site
    for key in state.frontier.top.iter_queue_keys():
        if key.kind == "sitemap":
            continue
        if not state.tracker.get_active_objectives(key.site):
            reasons[key.site] = "objectives"
        elif state.frontier.outages.has_timed_out(key.host) and state.can_lease(key):
            reasons[key.site] = "incomplete"
        elif site_limit is not None and state.stats.requested_by_site.get(key.site, 0) >= site_limit:
            reasons.setdefault(key.site, "max_pages_per_site")
        else:
            is_at_limit = ended_by == "incomplete" and not state.can_lease(key)
            reasons.setdefault(key.site, "max_pages" if is_at_limit else ended_by)
    yield from reasons.items()


def _describe_host_wait(engine: CrawlEngine, host: str, page_count: int) -> Wait | None:
    state, now = engine.state, engine.last_schedule_time
    outages = state.frontier.outages
    health, timing = outages.health_by_host.get(host), state.leases.hosts.get(host)
    if health and health.is_in_outage:
        started_at = now if health.failing_since is None else health.failing_since
        return _describe_outage(engine, health.cause, started_at, outages.get_probe_time(host))
    resume_time = state.frontier.pauses.paused_hosts.get(host, 0)
    if resume_time >= now + _MIN_REPORTED_DELAY_SECONDS:
        return {"reason": "retry_after", "next_request_at": _format_time(resume_time)}
    throttle_delay = health.throttle.delay_seconds if health else 0
    if (
        timing
        and timing.delay_seconds >= _MIN_REPORTED_DELAY_SECONDS
        and timing.delay_seconds > throttle_delay
    ):
        return {
            "reason": "delay",
            "delay_seconds": timing.delay_seconds,
            "next_request_at": _format_time(timing.ready_at),
            "ends_at": _format_time(timing.ready_at + max(0, page_count - 1) * timing.seconds_per_page),
        }
    return {"reason": "slowed", "delay_seconds": throttle_delay} if throttle_delay else None


def _describe_outage(engine: CrawlEngine, cause: str, started_at: float, retry_at: float) -> Wait:
    wait: Wait = {"reason": "outage", "cause": cause, "next_request_at": _format_time(retry_at)}
    if not engine.state.plan.ignores_outage_timeout:
        wait["ends_at"] = _format_time(max(retry_at, started_at + engine.state.plan.frontier.outage_timeout))
    return wait


def _format_time(timestamp: float) -> str:
    return datetime.fromtimestamp(int(min(timestamp, _MAX_TIMESTAMP)), UTC).isoformat()
