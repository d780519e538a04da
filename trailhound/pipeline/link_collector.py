"""Filters the links of a batch of pages, and keeps those that the workflow has not been sent."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence

from trailhound.engine.jobs import UrlLogEntry
from trailhound.engine.results import Rejection, ResultChunk
from trailhound.extraction.next_page import NextPageLink
from trailhound.frontier.entry import Entry, to_sitemap_url
from trailhound.frontier.url_filter import MAX_DEPTH_EXCEEDED
from trailhound.objectives.rating_queue import DiscoveredUrl
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.deduplication import LinkKey, UrlDeduplicator
from trailhound.pipeline.url_policy import UrlPolicy
from trailhound.store import url_log
from trailhound.store.session import Session
from trailhound.urls import get_host
from trailhound.web.html.types import Link

MAX_SITEMAP_DEPTH = 5
SITEMAP_TOO_DEEP = "sitemap_depth"
_MAX_PRIORITIZED_SITEMAPS = 8


class LinkCollector:
    """Filters one batch's links. Call `build_chunk` in the transaction, and `mark_reported` after it."""

    def __init__(self, config: CrawlConfig, url_policy: UrlPolicy, deduplicator: UrlDeduplicator) -> None:
        self._config = config
        self._url_policy = url_policy
        self._deduplicator = deduplicator
        self._reported_links = deduplicator.reported_links
        self._keys: set[LinkKey] = set()
        self.suspect_urls: set[str] = set()
        """Never cached as reported: the trap rule may reject these, and accept them from another page."""
        self.urls: list[DiscoveredUrl] = []
        self._rejected: dict[str, UrlLogEntry] = {}
        self._pagination_errors: list[Rejection] = []
        self._counted_pages: list[DiscoveredUrl] = []

    def add_next_page(self, source: Entry, next_page: NextPageLink) -> None:
        """Add the page that continues `source`, unrated, with the depth, tag and priority of `source`.

        If it cannot be followed, the listing is incomplete, so the reason goes to the progress.
        """
        url, error = next_page.url, next_page.error
        candidate = self._url_policy.make_candidate(url, source.depth, source.tag)
        if url and (rule := self._url_policy.filter.get_rejection_reason(candidate, is_next_page=True)):
            self._rejected[url] = UrlLogEntry(
                url, queued=False, parent=source.url, depth=source.depth, rule=rule
            )
            error = f"{url[:200]} is refused by the rule {rule}"
        if error:
            self._pagination_errors.append(Rejection(f"the page after {source.url[:200]}", error))
            return
        site = self._url_policy.scope.find_site(get_host(url)) or source.site
        discovered = DiscoveredUrl(
            url, site, source.depth, source.priority, tag=source.tag, parent=source.url, is_next_page=True
        )
        discovered.expects_json = next_page.expects_json
        self.urls.append(discovered)
        self._keys.add(url)
        if next_page.is_counted:
            self._counted_pages.append(discovered)

    def drop_counted_pages(self, duplicate_urls: Container[str]) -> None:
        """Stop counting after a duplicate page. Many sites repeat their last page for any higher number."""
        for discovered in self._counted_pages:
            if discovered.parent in duplicate_urls and discovered in self.urls:
                self.urls.remove(discovered)

    def add_page_links(self, source: Entry, urls: Sequence[str], links: Mapping[str, Link]) -> None:
        """Add the `urls` that the page or sitemap `source` links to. `links` has their anchor texts."""
        reported, per_anchor = self._reported_links, self._config.rates_per_anchor
        keys = self._keys
        depth = 1 if source.is_sitemap else source.depth + 1
        for url in urls if per_anchor else [url for url in urls if url not in reported]:
            link = (links.get(url) or Link(url)) if self._config.rates_links else None
            key = (url, link.text) if link and per_anchor else url
            # A search result's text is often that of a reported link, but its score is new.
            if (key not in reported and key not in keys) or (link and link.search_score):
                reason = self.add_url(url, parent=source.url, site=source.site, depth=depth, link=link)
                # These two depend on the depth or the anchor, so another link to the URL may be accepted.
                if reason != MAX_DEPTH_EXCEEDED and not (reason or "").startswith("predicate_"):
                    keys.add(key)

    def add_sitemaps(self, source: Entry, urls: Sequence[str]) -> None:
        """Add the sitemaps that `source` names. The URL filter applies to their pages, not to them."""
        # Numbered sitemaps tend to be archives. Among rated links, hundreds of them must not all go first.
        ordered = sorted(urls, key=_has_numbered_name) if self._config.rates_links else urls
        depth = source.depth + 1 if source.is_sitemap else 0
        for index, url in enumerate(ordered):
            if depth > MAX_SITEMAP_DEPTH:
                self._rejected[url] = UrlLogEntry(
                    url, queued=False, parent=source.url, depth=depth, rule=SITEMAP_TOO_DEEP
                )
            elif (key := to_sitemap_url(url)) not in self._reported_links and key not in self._keys:
                self._keys.add(key)
                priority = self._config.seed_priority if index < _MAX_PRIORITIZED_SITEMAPS else 0
                self.urls.append(
                    DiscoveredUrl(
                        key, source.site, depth, priority, tag=source.tag, parent=source.url, is_sitemap=True
                    )
                )

    def add_url(
        self,
        url: str,
        *,
        parent: str,
        site: str,
        depth: int,
        link: Link | None = None,
        tag: str | None = None,
        priority: float = 0,
    ) -> str | None:
        """Add `url` if the URL filter accepts it. Otherwise return the rejection reason."""
        policy, url_filter = self._url_policy, self._url_policy.filter
        candidate = policy.make_candidate(
            url, depth, tag or url_filter.get_tag(url), link.text if link else ""
        )
        if reason := url_filter.get_rejection_reason(candidate):
            self._rejected[url] = UrlLogEntry(
                url, queued=False, parent=parent, depth=depth, rule=reason, anchor=link.text if link else None
            )
            return reason
        self._rejected.pop(url, None)
        site = policy.scope.find_site(get_host(url)) or site
        priority += url_filter.compute_score(candidate)
        self.urls.append(
            DiscoveredUrl(url, site, depth, priority, tag=candidate.tag, parent=parent, link=link)
        )
        return None

    def build_chunk(self, session: Session) -> ResultChunk:
        """Return the URLs for the workflow, and write the newly rejected ones to the URL log."""
        unknown_urls = self._deduplicator.find_unknown(session, list(self._rejected))
        rejected = [self._rejected[url] for url in unknown_urls]
        url_log.write_entries(session, rejected)
        return ResultChunk(
            urls=self._deduplicator.drop_queued(session, self.urls),
            rejected_link_counts=dict(Counter(entry.rule or "" for entry in rejected)),
            rejected_seeds=self._pagination_errors,
        )

    def mark_reported(self) -> None:
        """Let later batches skip these links. Call it only once the chunk is committed."""
        keys = self._keys
        if self.suspect_urls:
            keys = {key for key in keys if (key if isinstance(key, str) else key[0]) not in self.suspect_urls}
        self._deduplicator.add_reported(self._reported_links, keys)


def _has_numbered_name(url: str) -> bool:
    return any(map(str.isdigit, url.rpartition("/")[2]))
