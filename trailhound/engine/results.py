"""The results of activities.

These structs are stored in workflow histories. A new field needs a default, a renamed field needs an entry in
`rename`, and the fields of an `array_like` struct must keep their order.
"""

from typing import Any, Literal

from msgspec import Struct

from trailhound.engine.plan import CrawlPlan, CrawlRef
from trailhound.frontier.entry import Entry, FetchStatus
from trailhound.frontier.outages import ProbeTarget
from trailhound.objectives.rating_queue import DiscoveredUrl
from trailhound.objectives.state import ObjectiveUpdate

MAX_QUOTED_INPUT_CHARS = 200
"""The length to which an input or URL is truncated in a `Rejection` or a failure message."""


class PageResult(Struct, array_like=True, gc=False):
    """The outcome of one entry of a lease."""

    index: int
    """The entry's index in `FetchJob.entries`."""
    fetch_status: FetchStatus
    updates: list[ObjectiveUpdate] = []
    pending_objectives: list[str | None] = []
    """The objectives for which a model must still extract records. None means the handler of the tag."""
    was_requested: bool = True
    """Whether the page was requested. If not, it does not count against the page limits."""


class HostTiming(Struct, array_like=True):
    """A host's measured request duration and its required delay between requests, in seconds."""

    seconds_per_page: float
    delay_seconds: float


class Rejection(Struct):
    """A seed or signal that was not accepted. The field names are public JSON keys."""

    input: str
    reason: str


class DeferredPage(Struct, array_like=True):
    """A page or sitemap that failed transiently, to be queued again."""

    entry: Entry
    cause: str
    ratings: dict[str, float | None]
    """The ratings of its link, by objective."""


class ResultChunk(
    Struct,
    omit_defaults=True,
    rename={
        "rejected_link_counts": "refused",
        "rejected_seeds": "rejected",
        "lease_number": "lease",
        "pages": "outcomes",
        "urls": "offers",
        "deferred_link_chunks": "reserves",
    },
):
    """A portion of a result that fits in one payload. It is stored under `name` before it is returned."""

    name: str = ""
    lease_number: int = 0
    """The number of the lease that produced the chunk, or 0 for none."""
    pages: list[PageResult] = []
    urls: list[DiscoveredUrl] = []
    rejected_link_counts: dict[str, int] = {}
    """The number of links that the URL filter rejected, by rule."""
    rejected_seeds: list[Rejection] = []
    deferred_link_chunks: list[tuple[str, str]] = []
    """The (site, name) of stored chunks whose links are rated only when no better link is left."""
    deferred_pages: list[DeferredPage] = []
    probe_targets: list[ProbeTarget] = []
    known_pages: list[Entry] = []
    """The pages that a check requests again."""
    round_updates: list[tuple[str, ObjectiveUpdate]] = []
    """The site and the effect of each round of revisits that has closed."""


class ChunkedResult(Struct, omit_defaults=True, rename={"chunks": "parts", "stored_chunk_names": "stored"}):
    """A result of any size: the chunks that fit in the payload, and the names of the others."""

    chunks: list[ResultChunk] = []
    stored_chunk_names: list[str] = []
    """The workflow loads each of these with a `LoadResultChunkJob`."""
    hosts: dict[str, HostTiming] = {}


class CheckpointRef(Struct, rename={"chunk_count": "pieces"}):
    """Identifies a checkpoint in the store. A `chunk_count` of 0 means that there is none."""

    number: int = 0
    chunk_count: int = 0


class OpenCrawlResult(Struct, rename={"stored_matches": "matched"}):
    """What the workflow needs to start or resume a crawl."""

    crawl: CrawlRef
    plan: CrawlPlan
    checkpoint: CheckpointRef
    seeds: ChunkedResult
    stored_matches: list[tuple[str, str]] = []
    """The (site, objective) pairs that have a stored record matching a changed `done_when_record`."""
    has_deferred_pages: bool = False
    """Whether `seeds` requeues pages that failed in an earlier start."""


class FinishCheckResult(Struct):
    """The outcome of a check, or the inputs with which it must run again."""

    outcome: dict[str, Any] | None = None
    """A `CheckOutcome`."""
    next_inputs: str | None = None


class ModelUsage(Struct):
    """A crawl's cumulative usage of the generative model."""

    calls: int = 0
    tokens: int = 0
    usd: float = 0
    version: int = 0
    """Increases with each change, so that totals from concurrent activities can be ordered."""
    has_response: bool = False
    """Whether the model has ever responded in this crawl."""


class ModelResult(
    Struct, kw_only=True, omit_defaults=True, rename={"usage": "spend", "failure_kind": "trouble"}
):
    """The fields common to the results of all model jobs."""

    usage: ModelUsage | None = None
    failure_kind: Literal["budget", "failed"] | None = None
    """`budget` requeues the job. `failed` counts a model failure, and the crawl continues."""
    error: str = ""
    failure_cause: str = ""
    """The `ModelError.cause`, by which the workflow recognizes an outage."""
    retry_after: float = 0


class ExtractResult(ModelResult, rename={"updates": "findings", "stop_requested": "stop"}):
    """The result of running a model or a handler on one page."""

    updates: list[ObjectiveUpdate] = []
    seeds: ChunkedResult | None = None
    """The URLs that the handler queued."""
    stop_requested: bool = False
    """Whether the handler stopped the crawl."""


class RateLinksResult(ModelResult):
    """The ratings of a batch of links."""

    ratings: list[dict[str, float | None]] = []
    """For each of the job's `urls`, the rating by objective. Empty if the URL was already queued."""


class JudgeResult(ModelResult):
    """The verdict on an objective's evidence."""

    met: bool = False
    reason: str | None = None
