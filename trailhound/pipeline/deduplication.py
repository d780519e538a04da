"""Answers "was this URL seen?" for every activity.

Invariant: a URL is queued once. The seen set that ensures this has two parts.

- The workflow holds the URLs queued since its run began (`frontier.seen.RecentUrls`).
- The store's URL log holds all URLs that were queued up to the latest checkpoint, and usually later ones.

The workflow cannot read the store, so every URL that an activity sends it carries the store's answer in
`DiscoveredUrl.was_queued`. That answer is only valid until the workflow continues as new and drops its own
part. So a URL that waited, in a stored result chunk or for a rating, is looked up again.

A seen set that the user registered lives entirely in the workflow, and the store then reports no URL as seen.
"""

from collections.abc import Iterable, Sequence

from trailhound.objectives.rating_queue import DiscoveredUrl
from trailhound.pipeline.config import CrawlConfig
from trailhound.store import pages, url_log
from trailhound.store.session import Session

type LinkKey = str | tuple[str, str]
"""A URL, or a URL and its anchor text where links are rated per anchor."""

_MAX_REPORTED_LINKS = 400_000


class UrlDeduplicator:
    """The store's part of the seen set, and a cache that saves most lookups in it."""

    def __init__(self, config: CrawlConfig) -> None:
        self._is_exact = config.has_exact_seen_set
        self._rates_per_anchor = config.rates_per_anchor
        # A user's seen set or layer may decide differently when it is given a link again.
        self._uses_cache = self._is_exact and not config.spec.frontier.layers
        self.reported_links: set[LinkKey] = set()
        """Links in committed results, which are certain to reach the workflow. Only an optimization."""

    def find_queued(self, session: Session, urls: Iterable[str]) -> set[str]:
        """Return those of `urls` that the URL log has as queued."""
        if not self._is_exact:
            return set()
        return {url for url, is_queued in url_log.load_queued_flags(session, list(urls)).items() if is_queued}

    def mark_queued(self, session: Session, discovered_urls: Sequence[DiscoveredUrl]) -> None:
        """Set `was_queued` on each of `discovered_urls` from the URL log."""
        queued = self.find_queued(session, {discovered.url for discovered in discovered_urls})
        for discovered in discovered_urls:
            discovered.was_queued = discovered.url in queued

    def drop_queued(self, session: Session, discovered_urls: Sequence[DiscoveredUrl]) -> list[DiscoveredUrl]:
        """Return `discovered_urls`, marked, without those that the workflow has no use for.

        A queued URL is kept only if its anchor text is rated and it has not been fetched, because a better
        anchor can raise its priority.
        """
        self.mark_queued(session, discovered_urls)
        if not self._rates_per_anchor:
            return [discovered for discovered in discovered_urls if not discovered.was_queued]
        queued = list({discovered.url for discovered in discovered_urls if discovered.was_queued})
        fetched = pages.load_pages(session, queued)
        return [
            discovered
            for discovered in discovered_urls
            if not discovered.was_queued or (discovered.link is not None and discovered.url not in fetched)
        ]

    def find_unknown(self, session: Session, urls: Sequence[str]) -> list[str]:
        """Return those of `urls` that the store has neither as queued, nor as rejected, nor as fetched."""
        logged = url_log.load_queued_flags(session, urls)
        unlogged = [url for url in urls if url not in logged]
        # A page can be fetched before the workflow has written its entry to the URL log.
        fetched = pages.load_pages(session, unlogged)
        return [url for url in unlogged if url not in fetched]

    def add_reported(self, cache: set[LinkKey], keys: set[LinkKey]) -> None:
        """Add `keys` to `cache` once their result is committed.

        `cache` is `reported_links` as the caller first read it, so keys from before `reset_cache` are lost.
        """
        if self._uses_cache:
            if len(cache) > _MAX_REPORTED_LINKS:
                cache.clear()
            cache |= keys

    def discard_reported(self, keys: set[str]) -> None:
        """Let the links in `keys` be reported again."""
        self.reported_links -= keys

    def reset_cache(self) -> None:
        """Let all links be reported again. Call it when the scope grows."""
        self.reported_links = set()
