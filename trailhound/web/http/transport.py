"""Sends single HTTP requests with httpx over aiohttp connections, all checked by the address guard.

httpx is the project's required HTTP library, but it is used below its client layer, in three ways.

`httpx.AsyncClient` would only add redirects, cookies and content decoding. The crawl does all three itself,
under limits that the client lacks, so the transport is called directly.

The transport is httpx-aiohttp's, with an aiohttp session configured here. aiohttp accepts a custom resolver,
so the guard checks the exact addresses that are connected to, and it bounds the size and number of headers.

`httpx.Request` would parse the URL and headers again for every request, which is expensive, and the URL must
be sent exactly as it was resolved. `_UnparsedRequest` skips that and sets only the attributes that the
transport reads, including the private `_content`. It therefore depends on internals of httpx and
httpx-aiohttp: run tests/web/http after upgrading either.
"""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any, ClassVar, NamedTuple, cast
from weakref import WeakSet

import aiohttp
import httpx
import yarl
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.connector import Connection
from aiohttp.helpers import is_ip_address
from cachetools import TTLCache
from httpx_aiohttp import AiohttpTransport
from httpx_aiohttp.transport import AiohttpResponseStream

from trailhound.urls import get_host, get_origin
from trailhound.web.errors import FetchError, make_truncated_error
from trailhound.web.http.address_guard import ALLOW_PRIVATE_VARIABLE, AddressGuard, get_endpoint
from trailhound.web.http.cookies import CookieJar
from trailhound.web.http.descriptors import (
    BudgetedConnector,
    DescriptorError,
    SocketBudget,
    get_socket_budget,
    is_descriptor_exhaustion,
)
from trailhound.web.http.dns import is_lookup_pending, resolve_host
from trailhound.web.http.proxies import EnvironmentProxies
from trailhound.web.http.response import RawHeaders
from trailhound.web.http.secrets import Secrets
from trailhound.web.http.tls import create_ssl_context

MAX_HEADER_BYTES = 64 * 1024
MAX_HEADERS = 256
_CHUNK_BYTES = 256 * 1024
_DNS_CACHE_TTL_SECONDS = 60
_KEEPALIVE_TIMEOUT_SECONDS = 4  # Below the 5-second keep-alive timeout of Apache and Node.

type ResponseReader[T] = Callable[[int, RawHeaders, AsyncIterable[bytes]], Awaitable[T]]
"""A callback that receives a response's status, headers and raw body stream. It may leave the body unread."""


class _Route(NamedTuple):
    """How the requests to one origin are sent."""

    host: str
    port: int
    has_proxy: bool
    transport: AiohttpTransport


class HttpTransport:
    """The connection pools and cookie jar of one crawl. `timeout` limits each request, in seconds.

    Each proxy has its own pool and DNS cache. A proxy from the environment is the operator's choice and may
    be at a private address, but that never makes its address available to a direct request.
    """

    def __init__(self, guard: AddressGuard, timeout: float, secrets: Secrets) -> None:
        self._guard = guard
        self._timeout = timeout
        self._secrets = secrets
        self._environment_proxies = EnvironmentProxies()
        self._ssl_context = create_ssl_context()
        self._transports_by_proxy: dict[str | None, AiohttpTransport] = {}
        self._get_route = lru_cache(maxsize=4096)(self._select_route)
        self._allowed_proxy_targets: TTLCache[tuple[str, int], bool] = TTLCache(4096, _DNS_CACHE_TTL_SECONDS)

    @cached_property
    def cookie_jar(self) -> CookieJar:
        return CookieJar(self._secrets)

    @cached_property
    def _socket_budget(self) -> SocketBudget:
        return get_socket_budget()

    async def send[T](
        self,
        method: str,
        url: str,
        headers: dict[str, str],
        *,
        content: bytes | None,
        read_response: ResponseReader[T],
    ) -> T:
        """Send one request and return the result of `read_response`, then close the response.

        The timeout includes `read_response`, but not the wait for a free file descriptor. Network and
        protocol errors are raised as FetchError.
        """
        try:
            route = self._get_route(get_origin(url))
            request = _UnparsedRequest(method, url, headers, content)
        except httpx.InvalidURL, ValueError:
            raise _make_bad_url_error() from None
        while True:
            try:
                async with self._socket_budget.request_slots, asyncio.timeout(self._timeout):
                    return await self._send_request(route, request, read_response)
            except _REQUEST_ERRORS as error:
                cause = error.__cause__ or error
                if not (isinstance(cause, _CONNECT_ERRORS) and is_descriptor_exhaustion(cause)):
                    # Drop the original exception: its message may contain headers or the proxy's password.
                    raise self._convert_error(cause, error, route, get_host(url)) from None
            await self._socket_budget.wait_for_descriptors()

    def get_script_cookies(self, url: str) -> dict[str, str]:
        """Return the cookies for `url` that scripts may read, which excludes HttpOnly cookies."""
        jar = self.cookie_jar
        http_only_names = {cookie.key for cookie in jar if cookie["httponly"]}
        cookies = jar.filter_cookies(yarl.URL(url, encoded=True))
        return {name: cookie.value for name, cookie in cookies.items() if name not in http_only_names}

    async def aclose(self) -> None:
        for transport in self._transports_by_proxy.values():
            await transport.aclose()

    async def _send_request[T](
        self, route: _Route, request: httpx.Request, read_response: ResponseReader[T]
    ) -> T:
        if route.has_proxy:
            await self._check_proxy_target(route.host, route.port)
        response = await route.transport.handle_async_request(request)
        stream = cast(AiohttpResponseStream, response.stream)
        stream.CHUNK_SIZE = _CHUNK_BYTES
        try:
            return await read_response(response.status_code, response.headers.raw, stream)
        finally:
            await stream.aclose()

    def _select_route(self, origin: str) -> _Route:
        """Return the route to `origin`, or raise FetchError if it must not be contacted.

        IP address literals never reach the resolver, so they are checked here, for the spec's proxy too.
        """
        if "@" in origin:
            raise FetchError("bad_url", "The URL contains a user name or password.", skipped=True)
        if proxy_url := self._secrets.proxy:
            self._check_ip_literal(*get_endpoint(proxy_url), is_proxy=True)
        host, port = get_endpoint(origin)
        self._check_ip_literal(host, port, is_proxy=False)
        proxy_url = proxy_url or self._environment_proxies.get_proxy_url(origin)
        if proxy_url not in self._transports_by_proxy:
            self._transports_by_proxy[proxy_url] = self._create_transport(proxy_url)
        return _Route(host, port, has_proxy=bool(proxy_url), transport=self._transports_by_proxy[proxy_url])

    def _create_transport(self, proxy_url: str | None) -> AiohttpTransport:
        is_operator_proxy = proxy_url is not None and not self._secrets.proxy
        guard = AddressGuard(allow_all=True) if is_operator_proxy else self._guard
        return AiohttpTransport(
            verify=self._ssl_context,
            proxy=_parse_proxy(proxy_url) if proxy_url else None,
            client=partial(self._open_session, _GuardedResolver(guard, is_for_proxy=bool(proxy_url))),
        )

    def _open_session(self, resolver: AbstractResolver) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=BudgetedConnector(
                self._socket_budget,
                resolver=resolver,
                ttl_dns_cache=_DNS_CACHE_TTL_SECONDS,
                keepalive_timeout=_KEEPALIVE_TIMEOUT_SECONDS,
                ssl=self._ssl_context,
            ),
            cookie_jar=self.cookie_jar,
            response_class=_AiohttpResponse,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
        )

    def _check_ip_literal(self, host: str, port: int, *, is_proxy: bool) -> None:
        if is_ip_address(host) and not self._guard.is_allowed(host, port, host):
            raise _make_private_address_error(host, port, is_proxy=is_proxy)

    async def _check_proxy_target(self, host: str, port: int) -> None:
        """Raise FetchError unless every address of `host` is allowed, since the proxy may use any."""
        if self._guard.is_trusted(host, port) or (host, port) in self._allowed_proxy_targets:
            return
        if not all(self._guard.is_allowed(host, port, address) for _, address in await resolve_host(host)):
            raise _make_private_address_error(host, port, is_proxy=False)
        self._allowed_proxy_targets[host, port] = True

    def _convert_error(self, cause: BaseException, error: Exception, route: _Route, host: str) -> FetchError:
        """Convert a library `error`, whose underlying exception is `cause`, to a FetchError."""
        if isinstance(error, TimeoutError | httpx.TimeoutException):
            if is_lookup_pending(route.host):
                message = f"The DNS lookup of {host} took over {self._timeout:g} seconds (fetch.timeout)."
                return FetchError("dns", message, retryable=True)
            message = f"No complete response arrived within {self._timeout:g} seconds (fetch.timeout)."
            return FetchError("timeout", message, retryable=True)
        if isinstance(cause, aiohttp.ClientHttpProxyError):
            message = f"The proxy responded with status {cause.status} to the request for {host}."
            return FetchError("proxy", message, retryable=cause.status >= 500)
        if isinstance(cause, aiohttp.ClientConnectorCertificateError):
            reason = getattr(cause.certificate_error, "verify_message", "it is not valid").rstrip(".")
            return FetchError("tls", f"The certificate of {host} was refused: {reason}.")
        if isinstance(cause, ssl.SSLError):
            return FetchError("tls", f"No secure connection could be made with {host}.", retryable=True)
        if route.has_proxy and isinstance(cause, aiohttp.ClientConnectorError):
            return FetchError("proxy", "The proxy could not be reached.", retryable=True)
        if isinstance(cause, aiohttp.ClientConnectorDNSError | socket.gaierror):
            hint = f" If only the proxy can, add it to {ALLOW_PRIVATE_VARIABLE}." if route.has_proxy else ""
            return FetchError("dns", f"The host name of {host} could not be resolved.{hint}", retryable=True)
        if isinstance(cause, aiohttp.ClientConnectorError):
            return FetchError("connection", f"No connection could be made to {host}.", retryable=True)
        if isinstance(error, httpx.ReadError):
            return make_truncated_error()
        if isinstance(error, httpx.ConnectError | OSError):
            return FetchError("connection", f"{host} dropped the connection.", retryable=True)
        if isinstance(error, httpx.InvalidURL | httpx.UnsupportedProtocol | ValueError):
            return _make_bad_url_error()
        return FetchError("bad_response", "The response is not valid HTTP.", retryable=True)


_REQUEST_ERRORS = (
    httpx.HTTPError,
    httpx.InvalidURL,
    aiohttp.ClientError,
    aiohttp.http.HttpProcessingError,
    OSError,
    ValueError,
)
_CONNECT_ERRORS = (aiohttp.ClientConnectorError, DescriptorError)
"""The errors that can mean a lack of file descriptors. No request has been sent, so a retry is safe."""


class _UnparsedUrl(str):
    """A URL string with the one attribute of `httpx.URL` that the transport reads."""

    @property
    def scheme(self) -> str:
        return self.partition(":")[0]


class _UnparsedRequest(httpx.Request):
    """A request that sends a resolved URL verbatim, without parsing it or the headers again."""

    def __init__(self, method: str, url: str, headers: dict[str, str], content: bytes | None) -> None:
        if not url.isascii() or " " in url:
            raise httpx.InvalidURL("url must be ASCII and contain no spaces")
        self.method = method
        self.url = cast(httpx.URL, _UnparsedUrl(url))
        self.headers = cast(httpx.Headers, headers)
        self.extensions = {}
        self._content = content or b""


class _GuardedResolver(AbstractResolver):
    """A DNS resolver that returns only allowed addresses.

    Connections use the addresses that were checked, which prevents DNS rebinding.
    """

    def __init__(self, guard: AddressGuard, *, is_for_proxy: bool) -> None:
        self._guard = guard
        self._is_for_proxy = is_for_proxy

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        flags = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
        if allowed_results := [
            ResolveResult(hostname=host, host=address, port=port, family=address_family, proto=0, flags=flags)
            for address_family, address in await resolve_host(host)
            if self._guard.is_allowed(host, port, address)
        ]:
            return allowed_results
        raise _make_private_address_error(host, port, is_proxy=self._is_for_proxy)

    async def close(self) -> None:
        pass


class _AiohttpResponse(aiohttp.ClientResponse):
    """A response that lets aiohttp retry a dropped request only on a reused connection."""

    _used_connections: ClassVar[WeakSet[Any]] = WeakSet()

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        is_reused = connection.protocol in self._used_connections
        if not is_reused:
            self._used_connections.add(connection.protocol)
        try:
            await super().start(connection)
        except aiohttp.ServerDisconnectedError, aiohttp.ClientOSError:
            # aiohttp retries after these two errors, which is correct only if an idle connection expired.
            if is_reused:
                raise
            raise aiohttp.ClientConnectionError from None
        self.reason = None  # AiohttpTransport fails on a reason phrase that is not UTF-8.
        return self


def _parse_proxy(url: str) -> httpx.Proxy:
    """Return the proxy at `url`, or raise FetchError. The message omits `url`, which may hold a password."""
    with suppress(httpx.InvalidURL, ValueError):
        proxy = httpx.Proxy(url)
        if proxy.url.scheme in ("http", "https") and proxy.url.host:
            return proxy
    raise FetchError(
        "proxy",
        "The proxy in http_proxy, https_proxy or all_proxy must be an http or https URL, not SOCKS.",
    )


def _make_bad_url_error() -> FetchError:
    return FetchError("bad_url", "The URL cannot be requested.", skipped=True)


def _make_private_address_error(host: str, port: int, *, is_proxy: bool) -> FetchError:
    endpoint = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return FetchError(
        "private_address",
        f"{'The proxy' if is_proxy else endpoint} is not at a public address; "
        f"to allow it, add it to {ALLOW_PRIVATE_VARIABLE} in the worker's environment.",
        skipped=True,
    )
