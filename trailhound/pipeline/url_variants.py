"""Finds the links of a page that probably show known content again: other filters, orders or sessions.

Each page of a faceted listing links to many such variants. If those of every productive page were queued,
they would outnumber the content, so the trap layer budgets them like the links of a stale page.
"""

import re
from collections import Counter
from collections.abc import Sequence
from zlib import crc32

from trailhound.frontier.url_patterns import find_page_number, find_page_offset
from trailhound.web.html.url_terms import UrlTermFilter

_MIN_PATH_FACETS = 5
_MAX_SEQUENCE_LINKS = 4
"""First, previous, next and last."""
_MIN_LINKS_PER_SESSION = 3
_ID_PARAMETER = re.compile(r"(?:[^=]*id|p|t|no|nr|item|product|sku|title|topic|slug)=", re.I)
_NUMBER = re.compile(r"\d+")
_OPAQUE_TOKEN = re.compile(r"[/=(](?=[a-zA-Z\d]{12,64}+(?![\w-]))(?![a-zA-Z]++\b|\d++\b)\w+", re.ASCII)
_SESSION_PARAMETER = re.compile(r"[?&;](?:s|sid|token|\w*sess\w*)=[\w-]{8,}", re.I)


def find_variant_urls(source_url: str, urls: Sequence[str]) -> dict[str, int]:
    """Return the variants among `urls`, the links of `source_url`, each with its `Entry.session_key`."""
    facet_urls = (
        _find_query_facets(source_url, urls) if "?" in source_url else _find_path_facets(source_url, urls)
    )
    if facet_urls and UrlTermFilter(source_url).is_dated:
        facet_urls = set()
    return dict.fromkeys(facet_urls, 0) | _find_session_keys(source_url, urls)


def is_other_page_of_listing(source_url: str, url: str) -> bool:
    """Return whether `url` differs from `source_url` only in its page number or offset."""
    return _remove_page_number(url) == _remove_page_number(source_url)


def _remove_page_number(url: str) -> set[str]:
    """Return the path and the parameters of `url`, without its page number."""
    if match := find_page_number(url) or find_page_offset(url):
        url = f"{url[: match.start()]}{'' if match[0][0] == '/' else '&'}{url[match.end() :]}"
    return {part.rstrip("/") for part in re.split(r"[?&]", url) if part}


def _find_query_facets(source_url: str, urls: Sequence[str]) -> set[str]:
    """Return the URLs on the same path that combine several parameters, or extend a parameter's value."""
    path, _, query = source_url.partition("?")
    parameters, facet_urls = set(query.split("&")), set()
    for url in urls:
        other_path, _, other_query = url.partition("?")
        if other_path == path:
            other_parameters = set(other_query.split("&"))
            is_extension = url.startswith(source_url) and not url[len(source_url) :].isalnum()
            has_other_id = any(map(_ID_PARAMETER.match, other_parameters - parameters))
            if (len(other_parameters) > 1 or is_extension) and not has_other_id:
                facet_urls.add(url)
    other_urls = facet_urls - {source_url}
    if len(other_urls) <= _MAX_SEQUENCE_LINKS and all(
        _is_sequence_step(source_url, url) for url in other_urls
    ):
        return set()
    return facet_urls


def _is_sequence_step(source_url: str, url: str) -> bool:
    """Return whether `url` differs only in numbers other than a page number, as `?station=a&run=2` does."""
    has_same_template = _NUMBER.sub("0", url) == _NUMBER.sub("0", source_url)
    return has_same_template and not is_other_page_of_listing(source_url, url)


def _find_path_facets(source_url: str, urls: Sequence[str]) -> set[str]:
    """Return the URLs that append a word to a path of several segments, if there are enough of them."""
    prefix = source_url.removesuffix("/") + "/"
    if prefix.count("/") < 5:
        return set()
    facet_urls = {
        url for url in urls if url.startswith(prefix) and url[len(prefix) : len(prefix) + 1].isalpha()
    }
    return facet_urls if len(facet_urls) >= _MIN_PATH_FACETS else set()


def _find_session_keys(source_url: str, urls: Sequence[str]) -> dict[str, int]:
    """Return the URLs that have a session id which `source_url` lacks, each with a hash of the rest of it.

    A session id is a parameter with such a name, or an opaque token that several of `urls` share.
    """
    text = " ".join(urls)
    token_counts = Counter(_OPAQUE_TOKEN.findall(text))
    shared_tokens = [token for token, count in token_counts.items() if count >= _MIN_LINKS_PER_SESSION]
    named_tokens = _SESSION_PARAMETER.findall(text) if "=" in text else []
    new_tokens = {token for token in [*shared_tokens, *named_tokens] if token not in source_url}
    if not new_tokens:
        return {}

    def remove_new_token(match: re.Match[str]) -> str:
        return "" if match[0] in new_tokens else match[0]

    remainders = {
        url: _OPAQUE_TOKEN.sub(remove_new_token, _SESSION_PARAMETER.sub(remove_new_token, url))
        for url in urls
    }
    return {url: crc32(rest.encode()) or 1 for url, rest in remainders.items() if rest != url}
