"""Fetches pages, subject to robots.txt, the address guard and the size and time limits."""

import asyncio
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import TYPE_CHECKING

from trailhound.errors import ConfigurationError, make_missing_extra_error
from trailhound.spec.fetch import FetchSpec
from trailhound.web.errors import FetchError
from trailhound.web.http.address_guard import AddressGuard
from trailhound.web.http.client import HttpClient, StreamedResponse
from trailhound.web.http.response import Response, build_response, check_content_type, check_status
from trailhound.web.http.robots import RobotsCache, RobotsRules

if TYPE_CHECKING:
    from trailhound.web.browser.renderer import Renderer

__all__ = ["Fetcher", "Response", "RobotsRules"]

_JSON_ACCEPT = "application/json,text/html;q=0.9,*/*;q=0.8"
"""Some APIs answer a browser's Accept header with HTML or XML."""


class Fetcher:
    """Fetches and renders the pages of one crawl, and holds its cookies.

    A worker has one instance for each crawl, shared by that crawl's leases on one event loop.
    """

    def __init__(self, settings: FetchSpec, guard: AddressGuard, *, prefers_json: bool = False) -> None:
        self._settings = settings
        self._page_headers = {"accept": _JSON_ACCEPT} if prefers_json else {}
        self.client = HttpClient(settings, guard)
        self._robots = RobotsCache(self.client, obey=settings.robots)
        self._renderer = None if settings.render == "never" else self._make_renderer()

    async def get_robots_rules(self, url: str) -> RobotsRules:
        """Return the robots.txt rules for the origin of `url`.

        Raise FetchError if robots.txt is unavailable. A failure is not cached, so the next call requests it
        again.
        """
        if self._settings.robots or self._settings.sitemaps:
            return await self._robots.get_rules(url)
        return RobotsRules()

    async def wait_for_host_delay(self, url: str) -> None:
        """Sleep for the Crawl-delay of the host of `url`, or for `fetch.delay`, before an extra request."""
        rules = await self.get_robots_rules(url)
        await asyncio.sleep(max(rules.delay, self._settings.delay))

    async def get(self, url: str, *, etag: str | None = None, last_modified: str | None = None) -> Response:
        """Send one GET request, conditional if `etag` or `last_modified` is given.

        A redirect is returned in `Response.location`, not followed. Only FetchError is raised.
        """
        await self._robots.check_url(url)
        headers = {"if-none-match": etag} if etag else {}
        if last_modified:
            headers["if-modified-since"] = last_modified
        try:
            response = await self.client.request(
                url,
                self._page_headers | headers,
                partial(self._read_response, url=url, is_conditional=bool(headers)),
            )
        except FetchError as error:
            self._robots.record_result(url, has_failed=error.retryable)
            raise
        self._robots.record_result(url, has_failed=False)
        return response

    async def render(self, response: Response, *, is_revisit: bool = False) -> Response:
        """Return `response` after running its scripts and `fetch.actions`, or unchanged if it is not HTML."""
        return await self._get_renderer().render(response, is_revisit=is_revisit)

    def get_host_slots(self, url: str) -> AbstractAsyncContextManager[None]:
        """Return the limit on requests to the host of `url`, which pages share with their scripts."""
        return self._get_renderer().get_host_slots(url)

    async def aclose(self) -> None:
        if self._renderer:
            await self._renderer.aclose()
        await self._robots.aclose()
        await self.client.transport.aclose()

    async def _read_response(self, response: StreamedResponse, *, url: str, is_conditional: bool) -> Response:
        check_status(response.status, response.headers, is_conditional=is_conditional)
        body = b""
        if response.status < 300:
            check_content_type(url, response.headers.get("content-type", ""))
            body = await response.read_body()
        return build_response(url, response.status, response.headers, body, obey_robots=self._settings.robots)

    def _get_renderer(self) -> Renderer:
        if self._renderer is None:
            raise ConfigurationError("pages cannot be rendered while fetch.render is 'never'")
        return self._renderer

    def _make_renderer(self) -> Renderer:
        try:
            from trailhound.web.browser.renderer import Renderer
        except ModuleNotFoundError:
            raise make_missing_extra_error("fetch.render", "render") from None
        return Renderer(self._settings, self.client, self._robots)
