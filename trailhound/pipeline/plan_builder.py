"""Derives the `CrawlPlan`, the settings that the workflow acts on, from a spec."""

import hashlib
import os

from msgspec import Struct

from trailhound.engine.plan import CrawlPlan
from trailhound.frontier.delayed import Backoff
from trailhound.frontier.frontier import RULES_VERSION, FrontierPlan
from trailhound.models.local.crawl_limits import DEFAULT_STALL_AFTER, get_min_pages, get_window_size
from trailhound.objectives.state import ObjectivePlan
from trailhound.records.conditions.translation import find_condition, find_done_when_warning
from trailhound.registry import Registry
from trailhound.spec import CrawlSpec, Objective
from trailhound.spec.crawl import LOCAL_MODEL, PAGES_OBJECTIVE
from trailhound.spec.objective import STOP_CONDITIONS

MAX_CONCURRENT_MODEL_JOBS = 4
_BULK_PAGES_PER_SLOT = 64
_WINDOW_TABLE_SIZE = 400


class Tuning(Struct, frozen=True):
    """Sizes that suit Temporal's limits. Tests shrink them, to reach continue-as-new and paging quickly."""

    continue_as_new_events: int = 6000
    continue_as_new_bytes: int = 8 * 2**20
    hot_size: int = 16_384
    lease_seconds: float = 3.0

    @classmethod
    def from_environment(cls) -> Tuning:
        """Return the defaults, with TRAILHOUND_ROLLOVER_EVENTS applied if it is set."""
        events = os.environ.get("TRAILHOUND_ROLLOVER_EVENTS", "")
        return cls(continue_as_new_events=max(1, int(events))) if events.isdecimal() else cls()


def build_plan(spec: CrawlSpec, registry: Registry, tuning: Tuning) -> CrawlPlan:
    """Return the plan for `spec`. It is recorded in the history, so a changed default still replays."""
    frontier, traps = spec.frontier, spec.frontier.traps
    return CrawlPlan(
        frontier=FrontierPlan(
            order=frontier.order,
            backoff=build_backoff(spec),
            revisit_intervals=frontier.revisit,
            max_stale_pages=traps.max_stale_pages,
            max_per_prefix=traps.max_per_prefix,
            prefix_segments=traps.prefix_segments,
            is_round_robin=spec.per_site,
            hot_size=tuning.hot_size,
            rules_version=RULES_VERSION,
            outage_timeout=frontier.retry.outage_timeout,
        ),
        seen_set=None if frontier.seen == "exact" else frontier.seen,
        layers=frontier.layers,
        objectives=[_build_objective_plan(spec, objective) for objective in spec.objectives]
        or [ObjectivePlan(PAGES_OBJECTIVE)],
        per_site=spec.per_site,
        stop_when=spec.stop_when,
        keep_open=spec.keep_open,
        concurrency=spec.fetch.concurrency,
        per_host=spec.fetch.per_host,
        max_pages=spec.max_pages,
        max_pages_per_site=spec.limits.max_pages_per_site,
        max_seconds=spec.limits.max_seconds,
        pages_per_slot=1 if _needs_small_leases(spec, registry) else _BULK_PAGES_PER_SLOT,
        lease_seconds=tuning.lease_seconds,
        window_sizes=_build_windows(spec, registry),
        max_concurrent_model_jobs=MAX_CONCURRENT_MODEL_JOBS,
        rates_locally=rates_locally(spec),
        continue_as_new_events=tuning.continue_as_new_events,
        continue_as_new_bytes=tuning.continue_as_new_bytes,
        closes_rounds=bool(frontier.revisit),
        notify=spec.notify.model_dump(mode="json") if spec.notify else None,
    )


def build_backoff(spec: CrawlSpec) -> Backoff:
    return Backoff(**spec.frontier.retry.model_dump(exclude={"outage_timeout"}))


def rates_locally(spec: CrawlSpec) -> bool:
    """Return whether the local model rates the links."""
    return spec.model == LOCAL_MODEL and spec.follow_mode == "relevant"


def uses_local_model(spec: CrawlSpec) -> bool:
    return rates_locally(spec) or (
        spec.model == LOCAL_MODEL and not all(objective.has_selectors for objective in spec.objectives)
    )


def get_default_stall_after(spec: CrawlSpec, objective: Objective) -> int | None:
    """Return the `stall_after` of an objective that sets none. Only the local model's objectives have one."""
    # A crawl with revisits must continue through the rounds in which nothing changes.
    if spec.model != LOCAL_MODEL or spec.frontier.revisit or objective.has_selectors:
        return None
    if objective.is_text:
        return DEFAULT_STALL_AFTER
    # Seeds are fetched first, and a run of seeds without records says nothing about the others.
    extra_seed_count = 0 if spec.per_site else max(len(spec.seeds) - 1, 0)
    return DEFAULT_STALL_AFTER + extra_seed_count if rates_locally(spec) else None


def _build_objective_plan(spec: CrawlSpec, objective: Objective) -> ObjectivePlan:
    is_local = spec.model == LOCAL_MODEL
    default_stall_after = get_default_stall_after(spec, objective)
    stalls_by_default = default_stall_after is not None and objective.stall_after is None
    conditions = objective.model_dump_json(include=set(STOP_CONDITIONS))
    # The translation is hashed too, so that stored records are tested against a new or a changed one.
    record_condition = str(find_condition(spec, objective) or "")
    return ObjectivePlan(
        name=objective.name,
        record_condition=record_condition,
        warning=find_done_when_warning(spec, objective),
        conditions_hash=hashlib.sha256((conditions + record_condition).encode()).hexdigest()[:16],
        target_items=objective.target_items,
        target_pages=objective.target_pages,
        stall_after=objective.stall_after or default_stall_after,
        min_pages_by_score=[get_min_pages(score) for score in range(100)] if stalls_by_default else [],
        min_pages_with_records=0 if stalls_by_default and not objective.is_text else None,
        is_judged=spec.is_generative and objective.done_when is not None,
        min_relevant_rating=objective.relevance_threshold,
        min_queue_rating=0 if is_local and objective.threshold is None else objective.relevance_threshold,
        batch_size=objective.rating_batch_size,
        flush_seconds=objective.rating_flush_ms / 1000,
    )


def _has_extraction_jobs(spec: CrawlSpec, registry: Registry) -> bool:
    """Return whether a model or a handler reads pages after they are fetched."""
    return bool(registry.handlers) or not all(objective.has_selectors for objective in spec.objectives)


def _needs_small_leases(spec: CrawlSpec, registry: Registry) -> bool:
    """Return whether one page can change the order or end the crawl, so that few should be leased."""
    frontier = spec.frontier
    reorders = frontier.order == "lifo" or (frontier.order == "priority" and bool(frontier.score))
    can_finish = any(
        getattr(objective, name) is not None for objective in spec.objectives for name in STOP_CONDITIONS
    )
    is_guided = spec.follow_mode == "relevant" or reorders or bool(frontier.layers)
    # Learned selectors soon replace most of the local model's jobs for typed records.
    has_passages = any(objective.is_text for objective in spec.objectives)
    has_slow_jobs = spec.is_generative or has_passages or bool(registry.handlers)
    return is_guided or can_finish or (has_slow_jobs and _has_extraction_jobs(spec, registry))


def _build_windows(spec: CrawlSpec, registry: Registry) -> list[int]:
    """Return how many of a site's pages may be unfinished, by pages requested. Empty means no limit."""
    if rates_locally(spec):
        return [get_window_size(fetched) for fetched in range(_WINDOW_TABLE_SIZE)]
    if spec.is_generative and (spec.follow_mode == "relevant" or _has_extraction_jobs(spec, registry)):
        return [max(MAX_CONCURRENT_MODEL_JOBS, spec.fetch.per_host)]
    return (
        [spec.fetch.concurrency]
        if spec.follow_mode == "relevant" or _has_extraction_jobs(spec, registry)
        else []
    )
