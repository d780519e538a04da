"""Sends the requests of rendered pages, under the same robots.txt, delay and address rules as pages."""

import asyncio
import math
import re
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, ExitStack
from functools import partial
from weakref import WeakValueDictionary

from cachetools import TLRUCache
from msgspec import Struct

from trailhound.spec.fetch import FetchSpec
from trailhound.urls import get_host
from trailhound.web.errors import FetchError
from trailhound.web.http.client import HttpClient, StreamedResponse
from trailhound.web.http.response import Headers, check_content_type
from trailhound.web.http.robots import RobotsCache
from trailhound.web.session_urls import is_sign_out_url

MAX_CACHE_TTL_SECONDS = 600
_MAX_CACHE_BYTES = 64 * 2**20
_CACHE_ENTRY_OVERHEAD_BYTES = 512
_MAX_AUXILIARY_SLOT_SECONDS = 1
_MAX_AGE = re.compile(r"(?<![\w-])max-age=(\d{1,12})")


class Subrequest(Struct):
    """A request made by a rendered page."""

    url: str
    method: str
    headers: Headers
    content: bytes | None
    is_static: bool = False
    """Whether it is for a script or a style sheet, which pages may share."""
    is_auxiliary: bool = False
    """Whether its response may never come, so that it must not keep its host's connection slot."""
    is_revisit: bool = False
    """Whether the page is read to detect changes, so that only a `max-age` permits a cached response."""


class Subresource(Struct):
    """The response to a `Subrequest`."""

    status: int
    headers: Headers
    body: bytes


class SubrequestSession:
    """State shared by the rendered pages of one crawl: connection slots and delays by host, and a cache."""

    def __init__(self, settings: FetchSpec, client: HttpClient, robots: RobotsCache) -> None:
        self._settings = settings
        self._client = client
        self._robots = robots
        self._cache: TLRUCache[tuple[str, str], Subresource] = TLRUCache(
            maxsize=_MAX_CACHE_BYTES,
            ttu=lambda _, resource, now: now + _get_cache_ttl(resource),
            getsizeof=lambda resource: len(resource.body) + _CACHE_ENTRY_OVERHEAD_BYTES,
        )
        self._host_slots: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._delay_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def get_host_slots(self, url: str) -> AbstractAsyncContextManager[None]:
        """Return the semaphore that limits the requests to the host of `url` to `fetch.per_host`."""
        return self._host_slots.setdefault(get_host(url), asyncio.Semaphore(self._settings.per_host))

    async def get_host_delay(self, url: str) -> float:
        """Return the delay in seconds for the host of `url`: the larger of the spec's and robots.txt's."""
        robots_delay = (await self._robots.get_rules(url)).delay if self._robots.obey else 0
        return max(self._settings.delay, robots_delay)

    async def fetch(
        self, request: Subrequest, *, on_wait: Callable[[float], None], on_send: Callable[[], None]
    ) -> Subresource:
        """Return the response to `request`, whatever its status. Raise FetchError if there is none.

        `on_wait` gets the seconds of a wait for the host's delay, which are infinite while other requests
        are ahead. `on_send` is called as the request is sent.
        """
        # The response's CORS headers may depend on the Origin.
        cache_key = (request.url, request.headers.get("origin", ""))
        cached = self._cache.get(cache_key) if request.is_static else None
        if cached and (not request.is_revisit or _MAX_AGE.search(cached.headers.get("cache-control", ""))):
            return cached
        if not request.is_static and is_sign_out_url(request.url):
            raise FetchError("sign_out", "It would end the crawl's session.", skipped=True)
        await self._robots.check_url(request.url)
        if delay := await self.get_host_delay(request.url):
            # The whole delay is waited, because a page may have been requested from the host just now.
            on_wait(math.inf)
            async with self._delay_locks.setdefault(get_host(request.url), asyncio.Lock()):
                on_wait(delay)
                await asyncio.sleep(delay)
                resource = await self._send_in_slot(request, on_send)
        else:
            resource = await self._send_in_slot(request, on_send)
        if request.is_static and len(resource.body) < _MAX_CACHE_BYTES // 2:
            self._cache[cache_key] = resource
        return resource

    async def _send_in_slot(self, request: Subrequest, on_send: Callable[[], None]) -> Subresource:
        read_resource = partial(_read_resource, request.url)
        slot_timeout = _MAX_AUXILIARY_SLOT_SECONDS if request.is_auxiliary else None
        with ExitStack() as stack:
            async with self.get_host_slots(request.url):
                on_send()
                task = asyncio.create_task(
                    self._client.request(
                        request.url,
                        request.headers,
                        read_resource,
                        method=request.method,
                        content=request.content,
                    )
                )
                stack.callback(task.cancel)
                await asyncio.wait([task], timeout=slot_timeout)
            return await task


def _get_cache_ttl(resource: Subresource) -> float:
    """Return the seconds for which `resource` may be reused, which is 0 if it must not be."""
    cache_control = resource.headers.get("cache-control", "").lower()
    if resource.status != 200 or "no-cache" in cache_control or "no-store" in cache_control:
        return 0
    max_age = _MAX_AGE.search(cache_control)
    return min(int(max_age[1]), MAX_CACHE_TTL_SECONDS) if max_age else MAX_CACHE_TTL_SECONDS


async def _read_resource(url: str, response: StreamedResponse) -> Subresource:
    """Download the body of `response`. Raise FetchError for a binary type, other than WebAssembly."""
    if "wasm" not in (content_type := response.headers.get("content-type", "")):
        check_content_type(url, content_type)
    return Subresource(response.status, response.headers, await response.read_body())
