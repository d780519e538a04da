"""Adjusts link ratings by how similar their URLs are to those of pages with and without records."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from trailhound.web.html.types import Link

type UrlFeatures = tuple[str, ...]
"""The features of a URL, from general to specific. Each prefix identifies a group of similar URLs."""

_DIGITS = re.compile(r"\d+(?:[._-]\d+)*")
_FIRST_WORD = re.compile(r"[^\W_]*")
_INDEX_FILENAME = re.compile(r"(?<=/)(?:index|default)\.\w+$")

# A boost is the fraction of the distance to 100 by which a rating increases. Only the largest applies.
_RECORD_PAGE_BOOST = 0.9
_NEXT_PAGE_BOOST = 0.9
_HUB_SIBLING_BOOST = 0.5
_RECORD_DIRECTORY_BOOST = 0.6

_LIKELY_PROBABILITY = 0.5
_MIN_HUB_LINKS = 3
_EMPTY_PAGES_TO_HALVE_RATING = 8
_MIN_RATING_FACTOR = 0.25


class _UrlGroupStats:
    """The number of pages with and without records in each group of similar URLs."""

    def __init__(self, urls_with_records: Sequence[str], urls_without_records: Sequence[str]) -> None:
        self._hit_counts = Counter(group for url in set(urls_with_records) for group in _get_groups(url))
        self._miss_counts = Counter(group for url in set(urls_without_records) for group in _get_groups(url))
        self._hit_subgroup_counts = Counter(group[:-1] for group in self._hit_counts)

    def estimate_record_probability(self, url: str) -> float:
        """Return the probability that `url` has a record. Each group's hit rate is the next one's prior."""
        probability = 0.0
        for group in _get_groups(url):
            hit_count, miss_count = self._hit_counts[group], self._miss_counts[group]
            if not hit_count:
                # If the parent's hits all differ in this feature, as slugs do, a new value is expected.
                parent = group[:-1]
                diversity = self._hit_subgroup_counts[parent] / max(1, self._hit_counts[parent])
                return probability * diversity / (1 + miss_count)
            probability = (hit_count + probability) / (hit_count + miss_count + 1)
        return probability

    def count_empty_pages(self, url: str) -> int:
        """Return the page count of the most specific visited group of `url`, or 0 if that has records."""
        for group in reversed(_get_groups(url)):
            if self._hit_counts[group]:
                break
            if self._miss_counts[group]:
                return self._miss_counts[group]
        return 0


def adjust_ratings(
    links: Sequence[Link],
    ratings: Sequence[float],
    source_urls: Sequence[str],
    urls_with_records: Sequence[str],
    urls_without_records: Sequence[str],
) -> list[float]:
    """Return a new rating from 0 to 100 for each link.

    `ratings` and `source_urls` are parallel to `links`: each link's rating, and the page that contains it.
    `urls_with_records` and `urls_without_records` are the pages that have been processed.
    """
    stats = _UrlGroupStats(urls_with_records, urls_without_records)
    probabilities = [stats.estimate_record_probability(link.url) for link in links]
    hub_urls = _find_hub_urls(links, probabilities, source_urls)
    listing_urls = hub_urls.union(urls_with_records)
    # Exclude hubs in the root directory, whose siblings are all of the site's top-level pages.
    hub_groups = {_get_directory_group(url) for url in hub_urls if _extract_url_features(url)[1]}
    record_directories = {
        url[: url.partition("?")[0].rstrip("/").rindex("/") + 1] for url in urls_with_records
    }
    sibling_ranks = _rank_within_directories(links, ratings)

    def adjust_rating(link: Link, rating: float, probability: float, source_url: str) -> float:
        boost = _RECORD_PAGE_BOOST * probability
        if source_url in listing_urls and _is_pagination_link(link, source_url):
            boost = max(boost, _NEXT_PAGE_BOOST)
        if _INDEX_FILENAME.sub("", link.url) in record_directories:
            boost = max(boost, _RECORD_DIRECTORY_BOOST)
        if probability < _LIKELY_PROBABILITY and _get_directory_group(link.url) in hub_groups:
            boost = max(boost, _HUB_SIBLING_BOOST)
        empty_page_count = stats.count_empty_pages(link.url)
        if 0 < probability < _LIKELY_PROBABILITY:
            # A queued link may never be rated again, so assume now that its better siblings will be empty.
            empty_page_count += sibling_ranks[link.url]
        factor = max(_MIN_RATING_FACTOR, 1 / (1 + empty_page_count / _EMPTY_PAGES_TO_HALVE_RATING))
        return 100 * boost + (1 - boost) * rating * factor

    return list(map(adjust_rating, links, ratings, probabilities, source_urls, strict=True))


@lru_cache(maxsize=8192)
def _extract_url_features(url: str) -> UrlFeatures:
    """Return the host, top directory, depth, other directories, query keys, and last segment of `url`.

    The last segment gives two features: its first word, then all of it. Numbers in the path become 0.
    """
    base_url, _, query = url.partition("?")
    host, _, path = _INDEX_FILENAME.sub("", base_url).split("/", 2)[2].partition("/")
    query_keys = ",".join(sorted({pair.partition("=")[0] for pair in query.split("&")}))
    *directories, last_segment = _DIGITS.sub("0", path).rstrip("/").split("/")
    top_directory, depth = "".join(directories[:1]), str(len(directories))
    first_word = _FIRST_WORD.findall(last_segment)[0]
    return (host, top_directory, depth, *directories[1:], query_keys, first_word, last_segment)


def _get_groups(url: str) -> list[UrlFeatures]:
    """Return every group that contains `url`, from the most general to the most specific."""
    features = _extract_url_features(url)
    return [features[:length] for length in range(1, len(features) + 1)]


def _get_directory_group(url: str) -> UrlFeatures:
    """Return the group of the URLs that have the same directory and query keys as `url`."""
    return _extract_url_features(url)[:-2]


def _rank_within_directories(links: Sequence[Link], ratings: Sequence[float]) -> dict[str, int]:
    """Return, for each URL, how many URLs in its directory group precede it in order of rating."""
    ranks: dict[str, int] = {}
    group_sizes: Counter[UrlFeatures] = Counter()
    for _, link in sorted(zip(ratings, links, strict=True), key=lambda pair: -pair[0]):
        if link.url not in ranks:
            group = _get_directory_group(link.url)
            ranks[link.url] = group_sizes[group]
            group_sizes[group] += 1
    return ranks


def _find_hub_urls(
    links: Sequence[Link], probabilities: Sequence[float], source_urls: Sequence[str]
) -> set[str]:
    """Return the source pages whose main content links to at least _MIN_HUB_LINKS likely record pages."""
    targets_by_source = defaultdict(set)
    for link, probability, source_url in zip(links, probabilities, source_urls, strict=True):
        if link.in_main and probability >= _LIKELY_PROBABILITY:
            targets_by_source[source_url].add(link.url)
    return {source_url for source_url, targets in targets_by_source.items() if len(targets) >= _MIN_HUB_LINKS}


def _is_pagination_link(link: Link, source_url: str) -> bool:
    """Return whether `link` is marked as the next page, or is a page number in its source's directory."""
    directory = source_url.partition("?")[0].rstrip("/").rpartition("/")[0]
    return link.is_next or (link.text.isdigit() and link.url.startswith(directory))
