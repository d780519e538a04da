"""Reads what the store has on one URL: how it was discovered, its latest visit and its records."""

from functools import cache

import msgspec
from msgspec import Struct

from trailhound.frontier.entry import to_sitemap_url
from trailhound.records.merge import RecordSource, merge_sources
from trailhound.records.types import Refusal
from trailhound.store import pages
from trailhound.store.pages import PageRow
from trailhound.store.record_writer import WriteResult
from trailhound.store.session import Session


class UrlHistory(Struct):
    """A URL's entry in the URL log, with its latest visit.

    The two are written separately, so in a running crawl either may be missing for about a second.
    """

    url: str
    page: PageRow | None
    was_queued: bool = False
    parent: str | None = None
    """The URL that linked or redirected to it."""
    depth: int = 0
    priority: float = 0
    rejection_reason: str | None = None
    """The reason why it was rejected, or why it was dropped after it was queued."""
    anchor: str | None = None
    ratings: dict[str, float | None] = {}
    """By objective name."""

    @property
    def is_sitemap(self) -> bool:
        return self.url == to_sitemap_url(self.url)

    @property
    def display_url(self) -> str:
        """`url` without the `#sitemap` fragment that marks a sitemap."""
        return self.url.partition("#")[0] if self.is_sitemap else self.url

    @property
    def redirect_target(self) -> str | None:
        """The URL to which the latest visit was redirected, or None."""
        return self.page.detail if self.page and self.page.status == "moved" else None


class PageRecordSummary(
    Struct, rename={"record_count": "records", "rejected_count": "refused", "nulled_count": "nulled"}
):
    """The records on one page for one objective. Its encoded names are keys in `explain --json`."""

    objective: str
    record_count: int
    rejected_count: int
    samples: list[object]
    """The data of the first few records."""
    refusals: list[Refusal] = []
    nulled_count: int = 0
    """The number of values that were set to null."""


class UrlHistoryReader:
    """Loads the histories of a crawl's URLs, and caches them."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.load_history = cache(self._query_history)
        """Return the history of a URL, or None if the crawl has not discovered it."""

    def load_link_path(self, url: str) -> list[UrlHistory]:
        """Return the histories from the seed, or the earliest known ancestor, to `url`."""
        histories: dict[str, UrlHistory] = {}
        current_url: str | None = url
        while current_url and current_url not in histories and (history := self.load_history(current_url)):
            histories[current_url] = history
            current_url = history.parent
        return list(reversed(histories.values()))

    def load_redirect_chain(self, url: str) -> list[str]:
        """Return the successive redirect targets of `url`. A cycle ends before its first repeated URL."""
        chain = [url]
        while (
            (history := self.load_history(chain[-1]))
            and (target := history.redirect_target)
            and target not in chain
        ):
            chain.append(target)
        return chain[1:]

    def is_seed(self, url: str) -> bool:
        return bool(self._session.execute("SELECT 1 FROM seeds WHERE crawl = ? AND url = ?", url))

    def load_record_summaries(self, url: str, max_samples: int = 0) -> list[PageRecordSummary]:
        """Return a summary for each objective that processed the page, sorted by objective name."""
        sql = "SELECT objective, receipt FROM harvests WHERE crawl = ? AND url = ? ORDER BY objective"
        summaries = []
        for objective, result_json in self._session.execute(sql, url):
            result = msgspec.json.decode(result_json, type=WriteResult)
            samples = self._load_record_data(result.record_ids[:max_samples])
            summaries.append(
                PageRecordSummary(
                    objective,
                    record_count=len(result.record_ids),
                    rejected_count=result.rejected_count,
                    samples=samples,
                    refusals=result.refusals,
                    nulled_count=result.nulled_count,
                )
            )
        return summaries

    def _load_record_data(self, identities: list[str]) -> list[object]:
        sql = "SELECT identity, claims FROM records WHERE crawl = ? AND identity IN"
        sources_json = {row.identity: row.claims for row in self._session.select_by_keys(sql, identities)}
        return [
            merge_sources(msgspec.json.decode(sources_json[identity], type=list[RecordSource]))[0]
            for identity in identities
        ]

    def _query_history(self, url: str) -> UrlHistory | None:
        page = pages.load_pages(self._session, [url]).get(url)
        sql = (
            "SELECT queued_in, parent, depth, priority, rule, anchor, ratings FROM urls "
            "WHERE crawl = ? AND url = ?"
        )
        rows = self._session.execute(sql, url)
        if not rows:
            return UrlHistory(url, page, was_queued=True) if page or self.is_seed(url) else None
        row = rows[0]
        return UrlHistory(
            url,
            page,
            was_queued=row.queued_in is not None,
            parent=row.parent,
            depth=row.depth,
            priority=row.priority,
            rejection_reason=row.rule,
            anchor=row.anchor,
            ratings=msgspec.json.decode(row.ratings or "{}"),
        )
