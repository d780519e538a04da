"""The crawl's counters, and the buffer of unwritten URL log entries."""

from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from trailhound.engine.jobs import UrlLogEntry
from trailhound.engine.model_outage import ModelOutage
from trailhound.engine.results import ModelUsage, Rejection
from trailhound.frontier.failures import TRANSIENT_CAUSES

_MAX_REJECTIONS = 20
_MAX_URL_LOG_BATCH_BYTES = 500_000


class CrawlStats(Struct, rename={"first_failure": "first_miss", "usage": "spend"}):
    """The counters of a crawl, over all of its starts. They are stored in checkpoints."""

    fetched: int = 0
    failed: int = 0
    skipped: int = 0
    revisits: int = 0
    requested: int = 0
    """The number of distinct pages requested or leased. The page limits apply to this count."""
    requested_by_site: dict[str, int] = {}
    causes: dict[str, int] = {}
    """The number of failed and skipped pages, by cause."""
    refused: dict[str, int] = {}
    """The number of links that were never queued, by rule."""
    usage: ModelUsage = field(default_factory=ModelUsage)
    model_failures: int = 0
    last_model_error: str | None = None
    rejected: list[Rejection] = []
    """The most recent rejections, up to `_MAX_REJECTIONS`."""
    last_url: str | None = None
    """The first URL of the most recent lease."""
    first_failure: str | None = None
    """The URL and cause of the first failed or skipped page, to explain a crawl that fetched nothing."""
    model_outage: ModelOutage | None = None
    """Set while the latest model jobs have failed transiently."""
    fetched_before_start: int = 0
    """The value of `fetched` when the crawl's id was last started."""
    notices: dict[str, int] = {}
    """The number of fetched pages that may have more content than was read, by notice."""
    deferred_next_pages: dict[str, bool] = {}
    """The `expects_json` of each next page that failed transiently, by URL. Its listing is unfinished."""

    @property
    def deferred_count(self) -> int:
        """The number of failed pages that the next start requeues."""
        return sum(count for cause, count in self.causes.items() if cause in TRANSIENT_CAUSES)

    def add_requested_pages(self, site: str, page_count: int) -> None:
        """Count pages against the page limits, or release them if `page_count` is negative."""
        self.requested += page_count
        self.requested_by_site[site] = self.requested_by_site.get(site, 0) + page_count

    def record_failure(self, status: str, cause: str) -> None:
        if status == "failed":
            self.failed += 1
        elif status == "skipped":
            self.skipped += 1
        self.causes[cause] = self.causes.get(cause, 0) + 1

    def remove_failure(self, cause: str) -> bool:
        """Stop counting one page that failed transiently. Return False if no such page is counted.

        A page whose host went down may be counted under another transient cause than its stored `cause`.
        """
        counted_cause = (
            cause if cause in self.causes else min(TRANSIENT_CAUSES & set(self.causes), default="")
        )
        if not counted_cause:
            return False
        self.failed -= 1
        self.causes[counted_cause] -= 1
        if not self.causes[counted_cause]:
            del self.causes[counted_cause]
        return True

    def record_notices(self, notices: Iterable[str]) -> None:
        for notice in notices:
            self.notices[notice] = self.notices.get(notice, 0) + 1

    def record_refused_links(self, counts_by_rule: Mapping[str, int]) -> None:
        for rule, count in counts_by_rule.items():
            self.refused[rule] = self.refused.get(rule, 0) + count

    def record_rejection(self, rejection: Rejection) -> None:
        self.rejected = [*self.rejected, rejection][-_MAX_REJECTIONS:]


class UrlLogBuffer(list[UrlLogEntry]):
    """The URL log entries that are not yet written to the store, oldest first."""

    def pop_batch(self) -> list[UrlLogEntry]:
        """Remove and return the oldest entries, until their estimated size reaches the batch limit."""
        remaining_bytes, count = _MAX_URL_LOG_BATCH_BYTES, 0
        while count < len(self) and remaining_bytes > 0:
            entry = self[count]
            remaining_bytes -= len(entry.url) + len(entry.parent or "") + (2000 if entry.ratings else 30)
            count += 1
        batch = self[:count]
        del self[:count]
        return batch
