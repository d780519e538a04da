"""The cookies that outlive one request: those of a site's seeds, and those of a chain of redirects."""

import asyncio
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
from cachetools import LRUCache

from trailhound.frontier.entry import Entry
from trailhound.pipeline.storage import CrawlStorage
from trailhound.store import cookies
from trailhound.store.cookies import SEED_CHAIN
from trailhound.store.session import Session
from trailhound.urls import get_host
from trailhound.web.errors import FetchError
from trailhound.web.fetcher import Fetcher
from trailhound.web.http.cookies import CookieScope, SetCookies, SiteCookieJar, use_cookie_scope

_MAX_UNSTORED_RESPONSES = 10_000
_MAX_SEED_RESPONSES = 32
_SESSION_ID_COOKIE = re.compile(r"[^=]*(sess|id|token|visit|cart)[^=]*=|[^=]*=[^;]{16}", re.IGNORECASE)


class CookieStore:
    """Shares cookies between workers through the store.

    In a crawl with credentials, a cookie may itself be a credential. The store then has only the URL that set
    it, and a worker that lacks the value requests that URL again.
    """

    def __init__(self, storage: CrawlStorage, fetcher: Fetcher, *, has_credentials: bool) -> None:
        self._storage = storage
        self._fetcher = fetcher
        self._has_credentials = has_credentials
        self._last_number = 0
        self._seed_rows: dict[str, dict[str, Any]] = {}
        """By site and URL. An inner dictionary is replaced and never modified, as threads load the rows."""
        self._seed_jars: dict[tuple[str, bool], tuple[object, SiteCookieJar]] = {}
        self._unstored_headers: LRUCache[str, Sequence[str]] = LRUCache(_MAX_UNSTORED_RESPONSES)
        self._lock = asyncio.Lock()

    def load_seed_cookies(self, session: Session) -> None:
        """Load the seeds' cookies that any worker has stored since the last call."""
        for row in cookies.load_cookies(session, SEED_CHAIN, self._last_number):
            self._seed_rows[row.site] = {**self._seed_rows.get(row.site, {}), row.url: row}
            self._last_number = max(self._last_number, row.number)

    async def get_seed_jar(self, site: str, *, omits_session_ids: bool = False) -> SiteCookieJar | None:
        """Return the cookies that the seeds of `site` have set, or None if there are none."""
        if (rows := self._seed_rows.get(site)) is None:
            return None
        cached = self._seed_jars.get((site, omits_session_ids))
        if cached is None or cached[0] is not rows:
            responses = await self._resolve_rows(list(rows.values()))
            if omits_session_ids:
                responses = [
                    SetCookies(url, [header for header in headers if not _SESSION_ID_COOKIE.match(header)])
                    for url, headers in responses
                ]
            cached = self._seed_jars[site, omits_session_ids] = rows, SiteCookieJar(responses)
        return cached[1]

    async def load_chain_cookies(self, entry: Entry) -> list[SetCookies]:
        """Return the cookies that the redirects to `entry` have set."""
        rows = await self._storage.read(lambda session: cookies.load_cookies(session, entry.first_url))
        return await self._resolve_rows(rows)

    async def save_chain_cookies(self, entry: Entry, responses: Sequence[SetCookies]) -> None:
        await self._save_cookies(entry.first_url, entry.site, responses)

    async def save_seed_cookies(self, entry: Entry, responses: Sequence[SetCookies]) -> None:
        """Store the `responses` that set a new cookie or renew their own, so seeds rarely cause a write."""
        rows = self._seed_rows.get(entry.site, {})
        known_names = _get_cookie_names(await self._resolve_rows(list(rows.values())))
        has_capacity = len(rows) < _MAX_SEED_RESPONSES
        new_responses = [
            response
            for response in responses
            if response.url in rows or (has_capacity and _get_cookie_names([response]) - known_names)
        ]
        if new_responses:
            await self._save_cookies(SEED_CHAIN, entry.site, new_responses)
            await self._storage.read(self.load_seed_cookies)

    async def _save_cookies(self, chain: str, site: str, responses: Sequence[SetCookies]) -> None:
        headers_by_url: dict[str, list[str]] = {}
        for url, headers in responses:
            headers_by_url.setdefault(url, []).extend(headers)
        for url, headers in headers_by_url.items():
            if self._has_credentials:
                self._unstored_headers[url] = headers
            stored_headers = None if self._has_credentials else headers
            await self._storage.write(
                partial(cookies.save_cookies, chain=chain, site=site, url=url, headers=stored_headers)
            )

    async def _resolve_rows(self, rows: Sequence[Any]) -> list[SetCookies]:
        responses: list[SetCookies] = []
        for row in rows:
            headers = msgspec.json.decode(row.headers) or await self._obtain_headers(row.url, responses)
            responses.append(SetCookies(row.url, headers))
        return responses

    async def _obtain_headers(self, url: str, inherited: Sequence[SetCookies]) -> Sequence[str]:
        """Return the Set-Cookie headers of `url` from memory, or else request it. Raise FetchError."""
        async with self._lock:
            if url not in self._unstored_headers:
                scope = CookieScope(inherited=inherited)
                try:
                    with use_cookie_scope(scope):
                        await self._fetcher.get(url)
                except FetchError as error:
                    if error.retryable:
                        raise
                self._unstored_headers[url] = [header for _, headers in scope.received for header in headers]
            return self._unstored_headers[url]


def _get_cookie_names(responses: Sequence[SetCookies]) -> set[tuple[str, str]]:
    """Return the host and name of each cookie in `responses`."""
    return {(get_host(url), header.partition("=")[0]) for url, headers in responses for header in headers}
