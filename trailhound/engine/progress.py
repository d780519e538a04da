"""Builds the progress and evidence JSON that queries, the workflow result and `status` return."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import chain, islice, zip_longest
from typing import Any, cast

import msgspec

from trailhound.engine.engine import CrawlEngine
from trailhound.engine.waits import iter_site_end_reasons, iter_waits
from trailhound.objectives.state import ObjectiveState
from trailhound.objectives.tracker import ObjectiveTracker
from trailhound.progress import (
    EndReason,
    EvidenceByObjective,
    ObjectiveProgress,
    Progress,
    RunState,
    SiteProgress,
)

_MAX_SITE_PROGRESS_BYTES = 250_000
"""The limit for the `sites` of all objectives together."""
_MAX_EVIDENCE_BYTES = 800_000
_MAX_PAUSED_TAGS = 100
_MAX_WAITS = 100
_MAX_SITE_END_REASONS = 1000
_MAX_JUDGE_REASON_CHARS = 300
_MAX_CONDITION_CHARS = 1000


def build_progress(
    engine: CrawlEngine, ended_by: EndReason | None = None, *, has_ended: bool = False
) -> Progress:
    """Return a snapshot of the crawl's progress. With `has_ended`, its state is `finished` or `failed`."""
    state, stats = engine.state, engine.state.stats
    leased_entries = (entry for lease in state.leases.open.values() for entry in lease.entries.values())
    leased_count = sum(1 for entry in leased_entries if not (entry.is_sitemap or entry.is_probe))
    unread_count = len(state.extractions) + len(state.deferred_extractions)
    progress: Progress = {
        "state": _get_run_state(engine, has_ended=has_ended),
        "ended_by": ended_by,
        "pages": {
            "fetched": stats.fetched,
            "failed": stats.failed,
            "skipped": stats.skipped,
            "queued": len(state.frontier) + leased_count,
        },
        "model": {
            "calls": stats.usage.calls,
            "tokens": stats.usage.tokens,
            "usd": round(stats.usage.usd, 6),
            "failures": stats.model_failures,
        },
        "objectives": {
            name: _build_objective_progress(state.tracker, name, per_site=state.plan.per_site)
            for name in state.tracker.plans
        },
        "rejected": msgspec.to_builtins(stats.rejected),
    }
    for plan in state.plan.objectives:
        if plan.record_condition:
            progress["objectives"][plan.name]["condition"] = plan.record_condition[:_MAX_CONDITION_CHARS]
        if plan.warning:
            progress["objectives"][plan.name]["warning"] = plan.warning[:_MAX_CONDITION_CHARS]
    if engine.error:
        progress["error"] = engine.error
    if stats.causes:
        progress["causes"] = dict(stats.causes)
    if stats.notices:
        progress["notices"] = dict(stats.notices)
    if deferred_count := stats.deferred_count:
        progress["deferred_pages"] = deferred_count
    if stats.deferred_next_pages:
        progress["unfinished_listings"] = len(stats.deferred_next_pages)
    if stats.fetched_before_start:
        progress["fetched_before_start"] = stats.fetched_before_start
    if waits := list(islice(iter_waits(engine), _MAX_WAITS)):
        progress["waits"] = waits
    if ended_by and (reasons := dict(islice(iter_site_end_reasons(state, ended_by), _MAX_SITE_END_REASONS))):
        progress["site_end_reasons"] = reasons
    if refused_counts := state.count_refused_links():
        progress["refused_links"] = refused_counts
    if unrated_count := len(state.rating_queue):
        progress["unrated_links"] = unrated_count
    if unread_count:
        progress["unread_pages"] = unread_count
    if stats.revisits:
        progress["revisits"] = stats.revisits
    if paused_tags := list(state.frontier.pauses.paused_tags)[:_MAX_PAUSED_TAGS]:
        progress["paused_tags"] = paused_tags
    if engine.undelivered_events:
        progress["undelivered_events"] = engine.undelivered_events
    if has_ended and state.plan.notify:
        progress["is_notifying"] = True
    if stats.last_model_error:
        progress["model_error"] = stats.last_model_error
    next_revisit = None if has_ended else state.frontier.revisit.peek_next_entry()
    if next_revisit and not (leased_count or unread_count or len(state.frontier)):
        progress["next_revisit_at"] = datetime.fromtimestamp(next_revisit[0], UTC).isoformat(
            timespec="seconds"
        )
    elif stats.last_url and not has_ended:
        progress["reading"] = stats.last_url
    return progress


def build_evidence(tracker: ObjectiveTracker) -> EvidenceByObjective:
    """Return each objective's evidence records, grouped by site.

    Records are selected round-robin over sites and objectives, up to `_MAX_EVIDENCE_BYTES`.
    """
    record_iterators = [
        _iter_evidence_records(partition, name, objective_state)
        for partition, objective_states in tracker.states.items()
        for name, objective_state in objective_states.items()
    ]
    interleaved = filter(None, chain.from_iterable(zip_longest(*record_iterators)))
    partition_indexes = {partition: index for index, partition in enumerate(tracker.states)}
    evidence: EvidenceByObjective = {name: [] for name in tracker.plans}
    for name, record in _take_within_size(interleaved, _MAX_EVIDENCE_BYTES):
        evidence[name].append(record)
    for records in evidence.values():
        records.sort(key=lambda record: partition_indexes[record.get("site", "")])
    return evidence


def _iter_evidence_records(
    partition: str, name: str, objective_state: ObjectiveState
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield `name` with the JSON of each record, which has a `site` key unless the partition is shared."""
    for record in objective_state.evidence.records.values():
        yield name, {**record.to_json(), "site": partition} if partition else record.to_json()


def _take_within_size[T](items: Iterable[T], max_bytes: int) -> Iterator[T]:
    """Yield the leading `items` that fit in `max_bytes` of JSON, with non-ASCII escaped as Temporal does."""
    remaining_bytes = max_bytes
    for item in items:
        remaining_bytes -= len(json.dumps(item))
        if remaining_bytes < 0:
            return
        yield item


def _get_run_state(engine: CrawlEngine, *, has_ended: bool) -> RunState:
    if has_ended:
        return "failed" if engine.error else "finished"
    if engine.control.paused and not engine.state.leases.open:
        return "paused"
    return "idle" if engine.state.plan.keep_open and engine.is_idle else "running"


def _build_objective_progress(tracker: ObjectiveTracker, name: str, *, per_site: bool) -> ObjectiveProgress:
    states_by_site = {site: objective_states[name] for site, objective_states in tracker.states.items()}
    states = states_by_site.values()
    if not per_site:
        (shared_state,) = states
        return cast(ObjectiveProgress, _build_site_progress(shared_state))
    site_items = ((site, _build_site_progress(state)) for site, state in states_by_site.items())
    return {
        "stop_reason": tracker.get_stop_reason(name),
        "items": sum(state.item_count for state in states),
        "pages": sum(state.relevant_page_count for state in states),
        "evidence_omitted": any(state.evidence.has_omissions for state in states),
        "refused": sum(state.rejected_count for state in states),
        "site_count": len(states),
        "sites": dict(_take_within_size(site_items, _MAX_SITE_PROGRESS_BYTES // len(tracker.plans))),
    }


def _build_site_progress(state: ObjectiveState) -> SiteProgress:
    progress: SiteProgress = {
        "stop_reason": state.stop_reason,
        "items": state.item_count,
        "pages": state.relevant_page_count,
        "evidence_omitted": state.evidence.has_omissions,
        "refused": state.rejected_count,
    }
    if state.judge_reason is not None:
        progress["judge_reason"] = state.judge_reason[:_MAX_JUDGE_REASON_CHARS]
    return progress
