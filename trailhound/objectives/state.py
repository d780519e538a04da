"""One objective's settings, its state in one partition, and the updates that pages make to that state."""

from msgspec import Struct, field

from trailhound.objectives.evidence import Evidence, EvidenceRecord
from trailhound.progress import StopReason


class ObjectivePlan(
    Struct,
    rename={
        "conditions_hash": "conditions",
        "min_relevant_rating": "relevant_from",
        "min_queue_rating": "queue_from",
        "min_pages_by_score": "least_pages",
    },
):
    """The settings of an objective that the workflow needs."""

    name: str
    conditions_hash: str = ""
    """A hash of the stop conditions, which detects that a resumed crawl has changed them."""
    target_items: int | None = None
    target_pages: int | None = None
    stall_after: int | None = None
    is_judged: bool = False
    """Whether a generative model decides if the evidence meets `done_when`."""
    min_relevant_rating: float = 50
    """The minimum rating at which a link's page counts towards `target_pages`, with or without records."""
    min_queue_rating: float = 50
    """The minimum rating at which a link is queued."""
    batch_size: int = 256
    """The maximum number of links in a rating job."""
    flush_seconds: float = 0
    """How long a partial batch of links waits for more."""
    min_pages_by_score: list[int] = []
    """The pages to process before stalling, indexed by the best passage's score.

    The last item applies to all higher scores. An empty list means no minimum.
    """
    min_pages_with_records: int | None = None
    """Replaces `min_pages_by_score` once there is a record. For typed records, which have no score."""
    record_condition: str = ""
    """The description of the condition into which `done_when` was translated, for progress."""
    warning: str = ""
    """Why `done_when` will stop nothing, for progress."""


class ObjectiveUpdate(
    Struct,
    omit_defaults=True,
    rename={
        "added_count": "added",
        "rejected_count": "refused",
        "is_progress": "progress",
        "is_first_contribution": "is_first",
        "has_match": "matched",
        "records": "exhibits",
        "has_omissions": "omitted",
        "removed_ids": "withdrawn",
        "removed_count": "removed",
    },
):
    """The effect of one page on one objective. It is created only after the page's records are stored."""

    objective: str
    added_count: int = 0
    """The number of records that are new to the crawl."""
    rejected_count: int = 0
    """The number of extracted records that failed validation."""
    is_progress: bool = False
    """Whether the page resets the count towards `stall_after`."""
    is_first_contribution: bool = True
    """Whether no earlier visit of the page added a record."""
    has_match: bool = False
    """Whether a record matches `done_when_record` or a translated `done_when`."""
    records: list[EvidenceRecord] = []
    has_omissions: bool = False
    """Whether `records` leaves out some of the page's records because of a size limit."""
    removed_ids: list[str] = []
    """The identities of the records that a revisit removed. The list may be truncated."""
    removed_count: int = 0
    """The total number of removed records."""


class ObjectiveState(
    Struct,
    rename={
        "item_count": "items",
        "relevant_page_count": "pages",
        "rejected_count": "refused",
        "processed_page_count": "pages_read",
        "pages_without_progress": "without_progress",
        "is_confirming": "confirming",
    },
):
    """The counts, evidence and stop reason of one objective in one partition."""

    item_count: int = 0
    """The number of stored records, which is compared with `target_items`."""
    relevant_page_count: int = 0
    """The number of pages that were rated relevant or added a record, compared with `target_pages`."""
    rejected_count: int = 0
    """The number of extracted records that failed validation."""
    processed_page_count: int = 0
    """The number of updates applied, revisits included."""
    pages_without_progress: int = 0
    """The number of consecutive pages without progress, which is compared with `stall_after`."""
    stop_reason: StopReason | None = None
    evidence: Evidence = field(default_factory=Evidence)
    judged_version: int = 0
    """The `Evidence.version` of the last verdict."""
    judge_reason: str | None = None
    is_confirming: bool = False
    """Whether the last verdict was positive but about older evidence.

    No new page is fetched until the current evidence has been judged.
    """

    def apply_update(
        self, plan: ObjectivePlan, update: ObjectiveUpdate, *, is_revisit: bool, is_rated_relevant: bool
    ) -> None:
        """Apply the `update` from one successfully processed page, and check the stop conditions."""
        self.item_count += update.added_count - update.removed_count
        self.rejected_count += update.rejected_count
        self.processed_page_count += 1
        if is_rated_relevant:
            if not is_revisit:
                self.relevant_page_count += 1
        elif update.added_count and update.is_first_contribution:
            self.relevant_page_count += 1
        self.pages_without_progress = 0 if update.is_progress else self.pages_without_progress + 1
        for identity in update.removed_ids:
            self.evidence.remove(identity)
        for record in update.records:
            self.evidence.add(record)
        if update.has_omissions:
            self.evidence.has_omissions = True
        if update.has_match and self._can_be_met:
            self.stop_reason = "met"
        self.stop_reason = self.stop_reason or self._compute_stop_reason(plan)

    def needs_judgment(self, plan: ObjectivePlan) -> bool:
        """Return whether the evidence has changed since the last verdict and could meet the objective."""
        has_changed = self.evidence.version != self.judged_version and bool(self.evidence.records)
        return plan.is_judged and has_changed and self._can_be_met and not self.evidence.has_omissions

    def apply_verdict(self, version: int, is_met: bool, reason: str | None) -> None:
        """Apply a verdict about evidence `version`. Only current, complete evidence meets the objective."""
        self.judged_version, self.judge_reason = version, reason
        if (
            is_met
            and version == self.evidence.version
            and not self.evidence.has_omissions
            and self._can_be_met
        ):
            self.stop_reason = "met"
        self.is_confirming = is_met and self.stop_reason is None

    def reset_stop_conditions(self, plan: ObjectivePlan) -> None:
        """Evaluate the changed stop conditions of `plan` from scratch. The totals and evidence are kept."""
        self.pages_without_progress = self.judged_version = 0
        self.judge_reason, self.is_confirming = None, False
        self.stop_reason = self._compute_stop_reason(plan)

    def clear_stall(self) -> None:
        """Make the objective active again if it has stalled."""
        if self.stop_reason == "stalled":
            self.stop_reason, self.pages_without_progress = None, 0

    @property
    def _can_be_met(self) -> bool:
        """A stall is not final: it can occur while an earlier page is still being extracted or judged."""
        return self.stop_reason in (None, "stalled")

    def _compute_stop_reason(self, plan: ObjectivePlan) -> StopReason | None:
        """Return the first count-based stop condition that holds, or None."""
        if plan.target_items is not None and self.item_count >= plan.target_items:
            return "target_items"
        if plan.target_pages is not None and self.relevant_page_count >= plan.target_pages:
            return "target_pages"
        if plan.stall_after is not None and self.pages_without_progress >= plan.stall_after:
            return "stalled" if self.processed_page_count >= self._get_min_pages_before_stall(plan) else None
        return None

    def _get_min_pages_before_stall(self, plan: ObjectivePlan) -> int:
        if self.item_count and plan.min_pages_with_records is not None:
            return plan.min_pages_with_records
        if not plan.min_pages_by_score:
            return 0
        max_score = int(max(self.evidence.scores, default=0))
        return plan.min_pages_by_score[min(max_score, len(plan.min_pages_by_score) - 1)]
