"""Defers the least promising links of a page that has more than the link rater takes at once."""

import re
from collections.abc import Mapping, Sequence

from trailhound.engine.jobs import ActiveObjectives
from trailhound.engine.results import ResultChunk
from trailhound.models import local
from trailhound.objectives.rating_queue import DiscoveredUrl
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.link_raters import LinkRater
from trailhound.pipeline.result_chunks import save_chunks
from trailhound.spec import Objective
from trailhound.store.session import Session
from trailhound.web.html.types import Link

_MAX_ESTIMATED_LINKS = 2048
"""For each page. The links that share the fewest words with the goal get no estimate, and go last."""
_STEM_LENGTH = 5


class LinkPrefilter:
    """Defers one batch's links. `estimate_ratings` is slow, so it runs before the transaction."""

    def __init__(self, config: CrawlConfig, link_rater: LinkRater) -> None:
        self._objectives = config.objectives
        self._link_rater = link_rater
        self._estimates: dict[str, float] = {}
        self.deferred_sitemap_urls: set[str] = set()
        """Deferred links without anchor text. A page that has text for one may report it again."""

    def estimate_ratings(
        self, urls: Sequence[DiscoveredUrl], objectives_by_site: Mapping[str, ActiveObjectives]
    ) -> None:
        """Estimate the links of each page that has too many."""
        # A registered scorer costs nothing, and takes precedence over the estimates.
        if any(objective.score_with for objective in self._objectives.values()):
            return
        for page_urls in self._group_oversized_pages(urls):
            site_objectives = objectives_by_site.get(page_urls[0].site)
            for name in (site_objectives and site_objectives.names) or self._objectives:
                self._estimate_page(page_urls, self._objectives[name])

    def defer_links(self, session: Session, name_prefix: str, chunk: ResultChunk) -> None:
        """Move the links that need no rating yet from `chunk` to stored chunks, which `chunk` names."""
        self._link_rater.save_inferred_ratings(session, chunk.urls)
        max_links = self._link_rater.max_links_per_page
        estimated = [discovered for discovered in chunk.urls if discovered.url in self._estimates]
        deferred = {
            discovered.url: discovered
            for page_urls in self._group_oversized_pages(estimated)
            for discovered in sorted(page_urls, key=self._get_sort_key)[max_links:]
        }
        if not deferred:
            return
        chunk.urls = [
            discovered for discovered in chunk.urls if deferred.get(discovered.url) is not discovered
        ]
        self.deferred_sitemap_urls = {url for url in deferred if deferred[url].link == Link(url)}
        by_site: dict[str, list[DiscoveredUrl]] = {}
        for discovered in sorted(deferred.values(), key=self._get_sort_key):
            by_site.setdefault(discovered.site, []).append(discovered)
        for site, urls in by_site.items():
            for start in range(0, len(urls), max_links):
                name = f"{name_prefix}-{len(chunk.deferred_link_chunks):05}"
                saved = save_chunks(session, name, ResultChunk(urls=urls[start : start + max_links]))
                chunk.deferred_link_chunks += [(site, sized.chunk.name) for sized in saved]

    def _get_sort_key(self, discovered: DiscoveredUrl) -> tuple[bool, float]:
        is_next_page = bool(discovered.link and discovered.link.is_next)
        return not is_next_page, -discovered.priority - self._estimates[discovered.url]

    def _estimate_page(self, urls: list[DiscoveredUrl], objective: Objective) -> None:
        links = [local.LinkInput(found.link, found.parent or "") for found in urls if found.link]
        candidates = _select_by_shared_words(objective, links)
        if (ratings := self._link_rater.estimate_ratings(objective, candidates)) is None:
            return
        for link_input in links:
            self._estimates.setdefault(link_input.link.url, 0)
        for link_input, rating in zip(candidates, ratings, strict=True):
            self._estimates[link_input.link.url] = max(self._estimates[link_input.link.url], rating)

    def _group_oversized_pages(self, urls: Sequence[DiscoveredUrl]) -> list[list[DiscoveredUrl]]:
        """Return the links to rate of each page that has more than `max_links_per_page`."""
        by_page: dict[str | None, list[DiscoveredUrl]] = {}
        for discovered in urls:
            if discovered.link is not None:
                by_page.setdefault(discovered.parent, []).append(discovered)
        return [group for group in by_page.values() if len(group) > self._link_rater.max_links_per_page]


def _select_by_shared_words(objective: Objective, links: list[local.LinkInput]) -> list[local.LinkInput]:
    if len(links) <= _MAX_ESTIMATED_LINKS:
        return links
    goal_stems = _extract_stems(f"{objective.goal} {objective.relevant or ''}")

    def count_shared_stems(link_input: local.LinkInput) -> int:
        return len(goal_stems & _extract_stems(f"{link_input.link.url} {link_input.link.text}"))

    return sorted(links, key=count_shared_stems, reverse=True)[:_MAX_ESTIMATED_LINKS]


def _extract_stems(text: str) -> set[str]:
    return {word[:_STEM_LENGTH] for word in re.findall(r"[^\W_]{3,}", text.casefold())}
