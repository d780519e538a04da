"""The inputs of activities.

These structs are stored in workflow histories. A new field needs a default, a renamed field needs an entry in
`rename`, and the fields of an `array_like` struct must keep their order.
"""

from typing import Any, ClassVar

from msgspec import Struct

from trailhound.engine.results import (
    CheckpointRef,
    ChunkedResult,
    ExtractResult,
    FinishCheckResult,
    JudgeResult,
    OpenCrawlResult,
    RateLinksResult,
    ResultChunk,
)
from trailhound.frontier.entry import Entry
from trailhound.objectives.evidence import EvidenceRecord
from trailhound.objectives.rating_queue import DiscoveredUrl
from trailhound.progress import EvidenceByObjective, Progress, UndeliveredEvents

EARLY_RESULT_SIGNAL = "_lease_report"
"""Sent by a fetch activity, with the pages that it has finished, while it waits for a slow request."""
RESTART_SIGNAL = "_restart"
"""Sent by a client that starts the id of an open crawl, with the new spec."""
STORE_MEMO = "trailhound_store"
"""The key of the workflow memo that identifies the crawl's store."""

_MAX_SUMMARY_VALUE_CHARS = 150


class Job(Struct, omit_defaults=True):
    """The input of one activity."""

    activity: ClassVar[str]
    """The activity type. Histories record it, so it cannot change."""
    result_type: ClassVar[Any] = None

    @property
    def summary(self) -> str:
        """A one-line description for Temporal's web UI."""
        return self.activity.removeprefix("trailhound.").replace("_", " ").capitalize()


class OpenCrawlJob(Job, rename={"first_run_id": "first_run", "store_id": "store"}):
    """Validate the spec, and create or resume the crawl in the store."""

    activity = "trailhound.open_crawl"
    result_type = OpenCrawlResult

    inputs: str
    """The workflow's inputs as unvalidated JSON."""
    first_run_id: str
    """The id of the first run in the continue-as-new chain."""
    store_id: str | None = None
    """The identity of the store that the starting client uses, or None if it did not name one."""
    is_scheduled: bool = False
    """Whether a Temporal Schedule started the workflow."""


class AdmitSeedsJob(Job, rename={"update_number": "ticket"}):
    """Validate and filter a batch of seeds that were added to a running crawl."""

    activity = "trailhound.admit_seeds"
    result_type = ResultChunk

    update_number: int
    """Identifies the update that waits for the outcome. 0 for seeds from a signal."""
    seeds: str
    """An unvalidated JSON list."""


class HostQuota(Struct, array_like=True):
    """The connections that one lease may open to one host."""

    slots: int
    initial_delay_seconds: float = 0
    """The seconds of the host's delay that must still pass before the first request."""
    min_delay_seconds: float = 0
    """The delay between requests to a host that has applied a rate limit."""
    max_consecutive_failures: int = 0
    """After this many transient failures, the host's other entries are returned. 0 means no limit."""


class ActiveObjectives(Struct, omit_defaults=True, rename={"names": "active", "with_full_evidence": "full"}):
    """The names of a site's active objectives, and the subset whose evidence is full."""

    names: list[str]
    with_full_evidence: list[str] = []


class FetchJob(Job, rename={"objectives_by_site": "readers", "deadline_seconds": "seconds"}):
    """Fetch, process and store the entries of one lease."""

    activity = "trailhound.fetch"
    result_type = ChunkedResult

    number: int
    """The lease number."""
    entries: list[Entry]
    slots: int
    """The maximum number of concurrent requests, over all hosts."""
    hosts: dict[str, HostQuota]
    deadline_seconds: float
    """Entries that are not requested within this time are returned to the frontier."""
    objectives_by_site: dict[str, ActiveObjectives]

    @property
    def summary(self) -> str:
        other_count = len(self.entries) - 1
        suffix = f" and {other_count} more" if other_count else ""
        return f"Fetch {self.entries[0].url[:_MAX_SUMMARY_VALUE_CHARS]}{suffix}"


class HaltJob(Job, rename={"last_lease_number": "through"}):
    """Stop all leases up to and including the given number from starting new requests."""

    activity = "trailhound.halt_leases"

    last_lease_number: int


class PendingExtraction(Struct, rename={"counted_records": "counted"}):
    """A stored page that a model or a handler has yet to process."""

    url: str
    site: str
    visit: int
    depth: int
    tag: str
    objective: str | None
    """The objective to extract records for, or None to run the handler of `tag`."""
    relevant_to: tuple[str, ...]
    counted_records: int = 0
    """The number of records that an earlier, incomplete extraction has already counted."""
    is_counted: bool = False
    """Whether such an extraction has already counted the page itself."""
    has_failed: bool = False


class ExtractJob(Job, rename={"extraction": "reading", "active_objectives": "active"}):
    """Run a model or a handler on one stored page."""

    activity = "trailhound.extract"
    result_type = ExtractResult

    number: int
    extraction: PendingExtraction
    active_objectives: list[str]
    """The names of the active objectives of the page's site."""
    best_scores: list[float] = []
    """The scores of the passages that the objective's evidence already holds."""

    @property
    def summary(self) -> str:
        url = self.extraction.url[:_MAX_SUMMARY_VALUE_CHARS]
        return f"Read {url} for {self.extraction.objective or 'its handler'}"


class RateLinksJob(Job, rename={"urls": "offers"}):
    """Rate a batch of links for each of `objectives`."""

    activity = "trailhound.rate_links"
    result_type = RateLinksResult

    objectives: list[str]
    urls: list[DiscoveredUrl]

    @property
    def summary(self) -> str:
        return f"Rate {len(self.urls)} links for {', '.join(self.objectives)[:_MAX_SUMMARY_VALUE_CHARS]}"


class JudgeJob(Job, rename={"partition": "site"}):
    """Decide whether `evidence` satisfies an objective's `done_when`."""

    activity = "trailhound.judge"
    result_type = JudgeResult

    partition: str
    """The partition that the evidence belongs to."""
    objective: str
    version: int
    """The version of the evidence, used to detect a stale verdict."""
    evidence: list[EvidenceRecord]

    @property
    def summary(self) -> str:
        return f"Judge {self.objective} on {len(self.evidence)} records"


class LoadResultChunkJob(Job):
    """Load a result chunk that an activity left in the store."""

    activity = "trailhound.load_report"
    result_type = ResultChunk

    name: str


class SaveSegmentJob(Job):
    """Save queue entries that do not fit in the workflow's memory."""

    activity = "trailhound.page_queue_out"

    name: str
    entries: list[Entry]


class LoadSegmentJob(Job):
    """Load the queue entries that a `SaveSegmentJob` saved."""

    activity = "trailhound.page_queue_in"
    result_type = list[Entry]

    name: str


class UrlLogEntry(Struct, array_like=True, gc=False):
    """A row of the URL log: whether a URL was queued, and why. `explain` and deduplication read it."""

    url: str
    queued: bool
    parent: str | None = None
    depth: int = 0
    priority: float = 0
    rule: str | None = None
    """The rule that rejected the URL, or that dropped it after it was queued."""
    anchor: str | None = None
    ratings: dict[str, float | None] | None = None
    tag: str | None = None
    """Set for a transient failure, so that a later start requeues the URL with its tag."""


class WriteUrlLogJob(Job, rename={"entries": "decisions", "checkpoint_number": "checkpoint"}):
    """Append entries to the URL log, and save the current progress."""

    activity = "trailhound.write_ledger"

    checkpoint_number: int
    """The number of the next checkpoint. The entries are provisional until it is committed."""
    entries: list[UrlLogEntry]
    progress: Progress


class SaveCheckpointChunkJob(Job, rename={"checkpoint_number": "checkpoint"}):
    """Save one chunk of a serialized `CrawlState`."""

    activity = "trailhound.save_checkpoint"

    checkpoint_number: int
    index: int
    data: bytes


class CommitCheckpointJob(Job, rename={"last_lease_number": "last_lease", "referenced_blobs": "keep"}):
    """Make a saved checkpoint the current one, and save the progress and evidence."""

    activity = "trailhound.commit_checkpoint"

    checkpoint: CheckpointRef | None
    """None keeps the previous checkpoint, and only updates the progress."""
    last_lease_number: int
    referenced_blobs: list[str]
    """The names of the segments and result chunks that the checkpoint references. All others are deleted."""
    progress: dict[str, Any]
    """A complete `Progress`, or after a failure only the keys that changed."""
    evidence: EvidenceByObjective


class CloseRoundJob(Job):
    """Compare the pages of a round of revisits with the records, and write the real changes."""

    activity = "trailhound.close_round"
    result_type = ChunkedResult

    number: int
    open_sites: list[str]
    """The sites whose round has not ended."""


class FinishCheckJob(Job):
    """Apply what a check has read to its crawl."""

    activity = "trailhound.finish_check"
    result_type = FinishCheckResult

    error: str | None = None
    """Why the check failed. Nothing is applied then."""


class DeliverEventsJob(Job):
    """Post the crawl's pending events to its webhook."""

    activity = "trailhound.deliver_events"
    result_type = UndeliveredEvents | None

    notify: dict[str, Any]
    """The spec's `notify` section."""
    final_progress: dict[str, Any] | None = None
    """The `Progress` of a crawl or a check that has ended, which gives one more event."""


class LoadCheckpointChunkJob(Job, rename={"checkpoint_number": "checkpoint"}):
    """Load one chunk of a serialized `CrawlState`."""

    activity = "trailhound.load_checkpoint"
    result_type = bytes

    checkpoint_number: int
    index: int
