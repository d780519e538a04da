"""The URLs by which a site is searched."""

from urllib.parse import quote_plus

from msgspec import Struct

from trailhound.urls import normalize_url

QUERY_PLACEHOLDER = "{searchTerms}"
"""Stands for the query in a URL template, as it does in OpenSearch."""
# Normalization removes these fragments from links, so only the crawl itself can queue such a URL.
RESULTS_FRAGMENT = "#search-results"
INDEX_FRAGMENT = "#search-index"
DIRECTORY_INDEX_FRAGMENT = "#search-index-dirhtml"
"""Marks the index of a Sphinx site whose page URLs end in a slash."""
SEARCH_FRAGMENTS = (RESULTS_FRAGMENT, INDEX_FRAGMENT, DIRECTORY_INDEX_FRAGMENT)


class SearchEndpoints(Struct, array_like=True, gc=False):
    """The ways to search a site that one page offers."""

    index_urls: list[str] = []
    """Static search indexes, `llms.txt` and OpenSearch descriptions, each with an index fragment."""
    url_template: str | None = None
    """The URL that a search form requests, with QUERY_PLACEHOLDER."""


def build_search_url(url_template: str, query: str) -> str | None:
    """Return the URL to queue to search for `query`, or None if `url_template` is not a web address."""
    url = url_template.replace(QUERY_PLACEHOLDER, quote_plus(query))
    normalized_url = normalize_url(url, url)
    return normalized_url and normalized_url + RESULTS_FRAGMENT


def is_search_url(url: str) -> bool:
    """Return whether `url` is queued to search its site."""
    return url.endswith(SEARCH_FRAGMENTS)
