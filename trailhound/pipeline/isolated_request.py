"""Requests a page with cookies that do not depend on which other links the crawl has followed."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import unquote

from trailhound.frontier.entry import Entry
from trailhound.pipeline.context import CrawlContext
from trailhound.pipeline.page_request import PageResponse
from trailhound.urls import get_path, get_site, resolve_request_url
from trailhound.web.errors import FetchError
from trailhound.web.http.cookies import CookieScope, use_cookie_scope
from trailhound.web.http.response import Response
from trailhound.web.session_urls import is_gate_url, is_preference_url

_MAX_GATE_HOPS = 4
_MAX_REFRESH_PAGE_BYTES = 4096
_REFUSAL_CAUSES = ("http_401", "http_403")


class IsolatedRequest:
    """One entry's request, which `send` performs.

    It carries the cookies of the site's seeds and of the entry's own redirects. Only a seed's response can
    set cookies for other pages.
    """

    def __init__(
        self, context: CrawlContext, entry: Entry, send: Callable[[], Awaitable[PageResponse]]
    ) -> None:
        self._context = context
        self._cookie_store = context.cookie_store
        self._entry = entry
        self._send = send

    async def fetch_page(self) -> PageResponse:
        """Return the entry's response, and store the cookies that later requests need. Raise FetchError."""
        entry, store = self._entry, self._cookie_store
        if login := self._context.login:
            await login.ensure_session(entry.url)  # The seeds' cookies may have to be requested again.
        scope = CookieScope(await store.get_seed_jar(entry.site))
        if entry.via:
            scope.inherited = await store.load_chain_cookies(entry)
        # With the seed's session id, the server could apply the preference to every later page.
        if entry.depth > 0 and scope.seed_jar is not None and is_preference_url(entry.url):
            result = await self._send_without_session(scope)
        else:
            result = await self._send_in_scope(scope)
        if result[0].location is not None:
            result = await self._pass_shared_gate(result[0], scope) or result
        elif scope.inherited and entry.depth > 0 and not self._is_own_chain():
            result = await self._send_without_chain_cookies(scope) or result
        if scope.received:
            await self._save_cookies(result[0], scope)
        return result

    async def _send_in_scope(self, scope: CookieScope) -> PageResponse:
        with use_cookie_scope(scope):
            return await send_with_login(self._context, self._entry.url, self._send)

    async def _send_without_session(self, scope: CookieScope) -> PageResponse:
        """Send the request without the seeds' session ids, and with them only if the server insists."""
        seed_jar = scope.seed_jar
        scope.seed_jar = await self._cookie_store.get_seed_jar(self._entry.site, omits_session_ids=True)
        try:
            return await self._send_in_scope(scope)
        except FetchError as error:
            if error.cause not in _REFUSAL_CAUSES:
                raise
        scope.seed_jar = seed_jar
        await self._wait_for_host_delay()
        return await self._send_in_scope(scope)

    def _is_own_chain(self) -> bool:
        """Return whether the redirects lead back to an earlier URL, or only extend the first one."""
        entry = self._entry
        return entry.url in entry.via or entry.url.startswith((f"{entry.first_url}/", f"{entry.first_url}?"))

    async def _send_without_chain_cookies(self, scope: CookieScope) -> PageResponse | None:
        """Return the page as a direct link would give it, or None if it needs the redirects' cookies."""
        await self._wait_for_host_delay()
        try:
            result = await self._send_in_scope(CookieScope(scope.seed_jar))
        except FetchError as error:
            if error.retryable:
                raise
            return None
        return result if result[0].location is None else None

    async def _pass_shared_gate(self, redirect: Response, scope: CookieScope) -> PageResponse | None:
        """If `redirect` leads to a gate that pages share, get its cookies and return the page behind it.

        The frontier would request the gate's URL only once, for the first of those pages.
        """
        url = resolve_request_url(redirect.url, redirect.location or "")
        path = get_path(self._entry.url)
        if url is None or self._entry.via or (path != "/" and path in unquote(url)):
            return None
        headers = [unquote(header).partition(";")[0] for _, values in scope.received for header in values]
        has_return_cookie = path != "/" and any(path in header for header in headers)
        if not (has_return_cookie or is_gate_url(url)):
            return None
        gate_scope = CookieScope(scope.seed_jar, scope.received)
        with suppress(FetchError), use_cookie_scope(gate_scope):
            await self._follow_gate(url)
        if not gate_scope.received:
            return None
        await self._wait_for_host_delay()
        scope.received = [*scope.received, *gate_scope.received]
        return await self._send_in_scope(scope)

    async def _follow_gate(self, gate_url: str) -> None:
        """Request `gate_url` and its redirects on the entry's host, until one leads to the entry."""
        entry, policy = self._entry, self._context.url_policy
        url: str | None = gate_url
        for _ in range(_MAX_GATE_HOPS):
            if url is None or url == entry.url or get_site(url) != get_site(entry.url):
                return
            if policy.filter.get_rejection_reason(policy.make_candidate(url, entry.depth, entry.tag)):
                return
            await self._wait_for_host_delay()
            location = (await self._context.services.fetcher.get(url)).location
            url = resolve_request_url(url, location) if location else None

    async def _save_cookies(self, response: Response, scope: CookieScope) -> None:
        entry = self._entry
        is_redirect = response.location is not None or (
            len(response.body) <= _MAX_REFRESH_PAGE_BYTES and b"refresh" in response.body.lower()
        )
        if entry.depth == 0:
            await self._cookie_store.save_seed_cookies(entry, scope.received)
        if is_redirect and (entry.depth == 0 or not self._sets_preference(response)):
            await self._cookie_store.save_chain_cookies(entry, scope.received)

    def _sets_preference(self, redirect: Response) -> bool:
        """Return whether the entry is a preference link that redirects to some other page."""
        entry = self._entry
        is_reload = resolve_request_url(entry.url, redirect.location or "") == entry.url
        return not entry.via and not is_reload and is_preference_url(entry.url)

    async def _wait_for_host_delay(self) -> None:
        await self._context.services.fetcher.wait_for_host_delay(self._entry.url)


async def send_with_login(
    context: CrawlContext, url: str, send: Callable[[], Awaitable[PageResponse]]
) -> PageResponse:
    """Return the result of `send`, which requests `url`, under the session of `fetch.login` if it is set."""
    return await (context.login.send_request(url, send) if context.login else send())


async def fetch_auxiliary_url(context: CrawlContext, entry: Entry, url: str) -> Response:
    """Request `url`, such as a sitemap, with the seed cookies of the site of `entry`. It sets no cookie."""

    async def send_request() -> PageResponse:
        with use_cookie_scope(CookieScope(await context.cookie_store.get_seed_jar(entry.site))):
            return await context.services.fetcher.get(url), None

    return (await send_with_login(context, url, send_request))[0]
