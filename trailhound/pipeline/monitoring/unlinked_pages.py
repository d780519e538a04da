"""Finds the pages that the seeds and sitemaps no longer lead to."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from trailhound.monitoring.link_graph import find_reachable_urls
from trailhound.store import page_history
from trailhound.store.session import Session
from trailhound.store.staged_pages import StagedPage


class UnlinkedPages(NamedTuple):
    urls: set[str]
    is_certain: bool
    """False if a linked page was stored by an earlier release, which kept only each URL's first link."""


class LinkComparison:
    """The crawl's link graph, with the links that the `staged` pages had before."""

    def __init__(self, session: Session, staged: Mapping[str, StagedPage]) -> None:
        self._links = page_history.load_links(session)
        self._old_links = {url: page.previous_row.links for url, page in staged.items() if page.previous_row}
        self.new_urls = staged.keys() - self._old_links.keys()
        needs_first_links = None in self._links.values() or None in self._old_links.values()
        self._first_links = page_history.load_first_links(session) if needs_first_links else {}
        sitemap_urls = [url for url in self._links if url.endswith("#sitemap")]
        self._root_urls = [*page_history.load_seed_urls(session), *sitemap_urls]
        self.marked_urls = page_history.load_unlinked_urls(session)

    def find_unlinked_pages(self, distrusted_urls: Collection[str]) -> UnlinkedPages:
        """Return the pages that nothing leads to. Those in `distrusted_urls` count with their old links."""
        links = self._links | {url: self._old_links.get(url, b"") for url in distrusted_urls}
        unknown_urls = {url for url, page_links in links.items() if page_links is None}
        graph = links | {url: self._first_links.get(url) for url in unknown_urls}
        reachable_urls = find_reachable_urls(graph, self._root_urls)
        return UnlinkedPages(
            links.keys() - reachable_urls, is_certain=unknown_urls.isdisjoint(reachable_urls)
        )
