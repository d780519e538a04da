"""Searches a site for the goals of a crawl, with the site's own search index or search form.

Each request is a page in the frontier. Its URL ends in a fragment that says how to read the response.
"""

from collections.abc import Iterator, Sequence
from urllib.parse import unquote_plus

from msgspec.structs import replace

from trailhound.frontier.entry import Entry
from trailhound.models import local
from trailhound.pipeline.plan_builder import rates_locally
from trailhound.spec import CrawlSpec, Objective
from trailhound.urls import get_path, normalize_url
from trailhound.web.html.types import Link
from trailhound.web.site_search import formats
from trailhound.web.site_search.endpoints import (
    DIRECTORY_INDEX_FRAGMENT,
    INDEX_FRAGMENT,
    RESULTS_FRAGMENT,
    SearchEndpoints,
    build_search_url,
)
from trailhound.web.site_search.index import SiteSearchIndex

_MAX_INDEX_RESULTS = 48
_MAX_FORM_RESULTS = 20
_HALF_SCORE_RANK = 5
_MAX_TITLE_LENGTH = 200


class SiteSearch:
    """Turns search endpoints and their responses into links. It keeps no state between pages."""

    def __init__(self, spec: CrawlSpec) -> None:
        is_allowed = spec.fetch.site_search and rates_locally(spec)
        self._objectives = [
            objective
            for objective in spec.objectives
            if is_allowed and objective.is_text and not objective.has_selectors
        ]

    @property
    def is_enabled(self) -> bool:
        return bool(self._objectives)

    def build_endpoint_links(self, endpoints: SearchEndpoints | None) -> list[Link]:
        """Return a link to each index of `endpoints`, and to the results of its form for each goal."""
        if endpoints is None:
            return []
        links = [Link(url, "Search index") for url in endpoints.index_urls]
        return [*links, *self._iter_query_links(endpoints.url_template)]

    def read_index(self, entry: Entry, body: bytes) -> list[Link] | None:
        """Return links to the best matches in the index `body`, or None if its format is unknown."""
        if formats.is_opensearch_description(body):
            return list(self._iter_query_links(formats.parse_opensearch_template(body)))
        page_suffix = "/" if entry.first_url.endswith(DIRECTORY_INDEX_FRAGMENT) else ".html"
        if (index := formats.parse_search_index(body, page_suffix=page_suffix)) is None:
            return None
        links = [
            link for objective in self._objectives for link in _search_index(index, entry.url, objective)
        ]
        return sorted(links, key=lambda link: link.search_score)  # Of two links to a URL, the last is kept.

    def is_results_page(self, entry: Entry) -> bool:
        """Return whether `entry` lists search results. A site may redirect a search to its only result."""
        if not entry.first_url.endswith(RESULTS_FRAGMENT):
            return False
        query_string = unquote_plus(entry.url.partition("?")[2])
        queries = (query for objective in self._objectives for query in _build_queries(objective))
        return not entry.via or any(query in query_string for query in queries)

    def _iter_query_links(self, url_template: str | None) -> Iterator[Link]:
        for objective in self._objectives if url_template else ():
            for query in _build_queries(objective):
                if url := build_search_url(url_template or "", query):
                    yield Link(url, f"Search for {query}")


def is_search_index(entry: Entry) -> bool:
    return entry.first_url.endswith((INDEX_FRAGMENT, DIRECTORY_INDEX_FRAGMENT))


def score_result_links(results_url: str, links: Sequence[Link]) -> list[Link]:
    """Return the first links of a results page's main content, scored by their rank.

    Links to the same path are omitted: they lead to further results, or to the same ones in another order.
    """
    results = [link for link in links if link.in_main and get_path(link.url) != get_path(results_url)]
    return [
        replace(link, search_score=_HALF_SCORE_RANK / (_HALF_SCORE_RANK + rank))
        for rank, link in enumerate(results[:_MAX_FORM_RESULTS])
    ]


def _build_queries(objective: Objective) -> list[str]:
    return local.load_model().build_search_queries(objective)


def _search_index(index: SiteSearchIndex, index_url: str, objective: Objective) -> list[Link]:
    """Return a link to each of the best pages, with its title and its score relative to the best."""
    ranked = index.rank_documents(local.load_model().weigh_search_words(objective))
    base_url = normalize_url(index_url, index.base_href) or index_url
    links: dict[str, Link] = {}
    for document, score in ranked:
        if len(links) == _MAX_INDEX_RESULTS:
            break
        if (url := normalize_url(base_url, document.href)) and url not in links:
            links[url] = Link(
                url, document.title[:_MAX_TITLE_LENGTH], search_score=round(score / ranked[0][1], 3)
            )
    return list(links.values())
