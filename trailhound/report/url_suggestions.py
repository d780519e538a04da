"""Expands a URL that a user typed into the URLs that it may refer to."""

from itertools import product

from trailhound.spec import CrawlSpec, Seed
from trailhound.urls import get_host, get_origin, parse_seed


def get_url_candidates(user_input: str, spec: CrawlSpec) -> list[str]:
    """Return the normalized URLs that `user_input` may refer to, most likely first.

    A bare path is resolved against the first seed's origin. With no scheme, both schemes are candidates.
    """
    user_input = user_input.strip()
    if user_input.startswith("/") and spec.seeds:
        user_input = (
            user_input[2:] if user_input.startswith("//") else get_origin(spec.seeds[0].url) + user_input
        )
    url = spec.normalize_seed(Seed(url=parse_seed(user_input))).url
    if user_input.lower().startswith(("http:", "https:")):
        return [url]
    return list(dict.fromkeys([url, *(scheme + url[url.index(":") :] for scheme in ("https", "http"))]))


def get_url_variants(url: str) -> list[str]:
    """Return the URLs that differ from `url` only in the scheme, `www.` or a trailing slash."""
    host = get_host(url).removeprefix("www.")
    path, separator, query = url.removeprefix(get_origin(url)).partition("?")
    paths = (path.rstrip("/") or "/", path.rstrip("/") + "/")
    combinations = product(("https://", "http://"), (host, f"www.{host}"), paths, [separator + query])
    return [variant for variant in dict.fromkeys(map("".join, combinations)) if variant != url]
