"""The types of a crawl's progress: the JSON that queries, the workflow result and `status` return."""

from typing import Any, Literal, NotRequired, TypedDict

RunState = Literal["running", "paused", "idle", "finished", "failed", "interrupted"]
"""`interrupted` is never stored. A client reports it for an open crawl that no process is running."""
EndReason = Literal["objectives", "exhausted", "max_pages", "max_seconds", "budget", "user", "incomplete"]
SiteEndReason = EndReason | Literal["max_pages_per_site"]
StopReason = Literal["met", "target_items", "target_pages", "stalled"]
EvidenceByObjective = dict[str, list[dict[str, Any]]]


class PageCounts(TypedDict):
    """The number of distinct pages in each state."""

    fetched: int
    failed: int
    skipped: int
    queued: int


class ModelTotals(TypedDict):
    """The usage of the generative model, over all starts of the crawl."""

    calls: int
    tokens: int
    usd: float
    failures: int


class SiteProgress(TypedDict):
    """The progress of one objective on one site."""

    stop_reason: StopReason | None
    items: int
    pages: int
    evidence_omitted: bool
    refused: int
    judge_reason: NotRequired[str]


class ObjectiveProgress(SiteProgress):
    """The progress of one objective over all sites. `site_count` and `sites` need `per_site`."""

    condition: NotRequired[str]
    """The condition on a record into which `done_when` was translated."""
    warning: NotRequired[str]
    """Why `done_when` will stop nothing."""
    site_count: NotRequired[int]
    sites: NotRequired[dict[str, SiteProgress]]


class RejectedInput(TypedDict):
    """A seed or signal that was not accepted."""

    input: str
    reason: str


class Wait(TypedDict, total=False):
    """A host, or the model, whose requests are held back. Times are in ISO 8601."""

    host: str | None
    """None for the model."""
    reason: Literal["outage", "retry_after", "delay", "slowed"]
    cause: str
    """The cause of an outage's latest failure."""
    delay_seconds: float
    next_request_at: str
    ends_at: str
    """When an outage times out, or when the queued pages of a host with a delay will have been fetched."""


class UndeliveredEvents(TypedDict):
    """The events that the receiver of `notify.webhook` has not accepted."""

    count: int
    events: list[dict[str, str]]
    """The `id` and `type` of the first few."""
    reason: str


class Progress(TypedDict):
    """A crawl's state and counts. An optional key is absent when its value is zero or empty."""

    state: RunState
    ended_by: EndReason | None
    pages: PageCounts
    model: ModelTotals
    objectives: dict[str, ObjectiveProgress]
    rejected: list[RejectedInput]
    error: NotRequired[str]
    causes: NotRequired[dict[str, int]]
    notices: NotRequired[dict[str, int]]
    deferred_pages: NotRequired[int]
    unfinished_listings: NotRequired[int]
    fetched_before_start: NotRequired[int]
    waits: NotRequired[list[Wait]]
    site_end_reasons: NotRequired[dict[str, SiteEndReason]]
    refused_links: NotRequired[dict[str, int]]
    unrated_links: NotRequired[int]
    unread_pages: NotRequired[int]
    revisits: NotRequired[int]
    paused_tags: NotRequired[list[str]]
    model_error: NotRequired[str]
    reading: NotRequired[str]
    next_revisit_at: NotRequired[str]
    undelivered_events: NotRequired[UndeliveredEvents]
    is_notifying: NotRequired[bool]
    """Whether the crawl has ended, and its last events are still being delivered."""
    check: NotRequired[dict[str, Any]]
    """In the result of a check, its `CheckOutcome`."""


class CrawlResult(Progress):
    """The result of the `Crawl` workflow: the final progress and the evidence."""

    evidence: EvidenceByObjective


def create_initial_progress() -> Progress:
    """Return the progress of a crawl that has done no work yet."""
    return {
        "state": "running",
        "ended_by": None,
        "pages": {"fetched": 0, "failed": 0, "skipped": 0, "queued": 0},
        "model": {"calls": 0, "tokens": 0, "usd": 0.0, "failures": 0},
        "objectives": {},
        "rejected": [],
    }


def has_run_to_end(progress: Progress) -> bool:
    """Return whether the crawl has finished, and not as `incomplete`."""
    return progress["state"] == "finished" and progress["ended_by"] != "incomplete"


def has_unfollowed_links(progress: Progress) -> bool:
    """Return whether the crawl has links that are queued or not yet rated."""
    return bool(progress["pages"]["queued"] or progress.get("unrated_links"))


def is_closed(progress: Progress) -> bool:
    """Return whether the crawl's workflow has ended, with or without an error."""
    return progress["state"] in ("finished", "failed")


def has_work_to_retry(progress: Progress) -> bool:
    """Return whether a new start would repeat work that failed transiently."""
    has_failed_extractions = progress.get("unread_pages") and progress["model"].get("failures")
    has_deferred_pages = "deferred_pages" in progress or "sitemap_unavailable" in progress.get(
        "refused_links", ()
    )
    return progress["ended_by"] == "incomplete" or has_deferred_pages or bool(has_failed_extractions)
