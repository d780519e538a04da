"""Recognises a site's error page in any language: it is what the site also returns for an unknown URL."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from hashlib import blake2b

from cachetools import LRUCache

from trailhound.frontier.entry import Entry
from trailhound.parser.page_identity import PageIdentity, compute_signature
from trailhound.urls import get_origin, get_path, get_resource_key, get_site
from trailhound.web.errors import PageError
from trailhound.web.html.fingerprint import get_comparable_text
from trailhound.web.html.page import parse_page
from trailhound.web.http.response import Response

_MAX_SIGNATURES = 20_000
_MAX_ORIGINS = 10_000
_MIN_PATH_DEPTHS = 3


class ErrorSignatures:
    """The signatures of the pages that one worker has read, and of each origin's response to an unknown URL.

    That URL is requested only once two paths have had the same content, so an ordinary site never gets
    the request. Without `may_probe`, a signature must occur at _MIN_PATH_DEPTHS path depths instead, as it
    does when an error page has relative links.
    """

    def __init__(self, *, may_probe: bool) -> None:
        self._may_probe = may_probe
        self._first_urls: dict[str, str] = {}
        self._path_depths: LRUCache[str, set[int]] = LRUCache(_MAX_SIGNATURES)
        self._probe_signatures: LRUCache[str, str] = LRUCache(_MAX_ORIGINS)
        self._lock = asyncio.Lock()

    async def mark_error_pages(
        self, pages: Sequence[tuple[Entry, PageIdentity]], fetch: Callable[[Entry, str], Awaitable[Response]]
    ) -> None:
        """Set `kind` to `error` for each of `pages` that is its site's error page.

        Seeds and home pages are exempt, because a site may return its home page for an unknown URL.
        """
        if len(self._first_urls) > _MAX_SIGNATURES:
            self._first_urls.clear()
        candidates = [page for page in pages if page[1].signature and page[1].kind == "content"]
        for entry, identity in candidates:
            key = _get_content_key(entry, identity)
            first_url = self._first_urls.setdefault(key, entry.url)
            if first_url != entry.url and get_resource_key(first_url) != get_resource_key(entry.url):
                depths = self._path_depths.setdefault(key, {get_path(first_url).count("/")})
                depths.add(get_path(entry.url).count("/"))
        if not self._path_depths:
            return
        for entry, identity in candidates:
            depths = self._path_depths.get(_get_content_key(entry, identity), set())
            if not depths or entry.depth == 0 or "/" not in get_resource_key(entry.url):
                continue
            if self._may_probe:
                is_error = identity.signature == await self._probe_origin(entry, fetch)
            else:
                is_error = len(depths) >= _MIN_PATH_DEPTHS
            if is_error:
                identity.kind = "error"

    async def _probe_origin(self, entry: Entry, fetch: Callable[[Entry, str], Awaitable[Response]]) -> str:
        """Return the signature of the response to an unknown URL on the origin of `entry`, or ""."""
        origin = get_origin(entry.url)
        async with self._lock:
            if origin not in self._probe_signatures:
                url = f"{origin}/trailhound-probe-{blake2b(origin.encode(), digest_size=6).hexdigest()}"
                try:
                    response = await fetch(entry, url)
                    signature = await asyncio.to_thread(_compute_response_signature, response)
                except PageError:
                    signature = ""
                self._probe_signatures[origin] = signature
            return self._probe_signatures[origin]


def _get_content_key(entry: Entry, identity: PageIdentity) -> str:
    """Return a key that differs between pages whose selected values, sidebars or JSON-LD differ."""
    return get_site(entry.url) + identity.signature + identity.detail_hash


def _compute_response_signature(response: Response) -> str:
    if response.location is not None:
        return ""
    page = parse_page(response.url, response.body, response.content_type)
    return compute_signature(page, get_comparable_text(page))
