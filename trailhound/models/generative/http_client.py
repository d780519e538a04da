"""The HTTP client that every provider's SDK uses, with the same proxies and certificates as pages."""

import httpx2

from trailhound.web.http.proxies import EnvironmentProxies
from trailhound.web.http.tls import create_ssl_context

_TIMEOUT = httpx2.Timeout(600, connect=5)
_PROTOCOL_HEADERS = frozenset(
    {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}
)


class _ProxySelectingTransport(httpx2.AsyncBaseTransport):
    """Selects the proxy for each request. httpx2's own rules would send loopback through a proxy."""

    def __init__(self) -> None:
        self._proxies = EnvironmentProxies()
        self._ssl_context = create_ssl_context()
        self._transports_by_proxy: dict[str | None, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy_url = self._proxies.get_proxy_url(str(request.url))
        if proxy_url not in self._transports_by_proxy:
            try:
                transport = httpx2.AsyncHTTPTransport(verify=self._ssl_context, proxy=proxy_url)
            except ImportError, ValueError, httpx2.InvalidURL:
                # Drop the original exception: its message may contain the proxy's password.
                raise httpx2.ConnectError(
                    "http_proxy, https_proxy or all_proxy is not an HTTP proxy"
                ) from None
            self._transports_by_proxy[proxy_url] = transport
        return await self._transports_by_proxy[proxy_url].handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._transports_by_proxy.values():
            await transport.aclose()


def create_http_client() -> httpx2.AsyncClient:
    """Return a client for a provider's own service. The caller closes it."""
    return httpx2.AsyncClient(transport=_ProxySelectingTransport(), timeout=_TIMEOUT)


def create_self_hosted_http_client(api_key: str) -> httpx2.AsyncClient:
    """Return a client that sends only the protocol's headers and `api_key`. The caller closes it.

    The OpenAI SDK adds headers from OPENAI_CUSTOM_HEADERS, OPENAI_ORG_ID and OPENAI_PROJECT_ID to every
    request, whatever its base URL is. The first of these can also replace the Authorization header.
    """

    async def remove_openai_headers(request: httpx2.Request) -> None:
        for name in set(request.headers) - _PROTOCOL_HEADERS - {"authorization"}:
            del request.headers[name]
        # Credentials in the base URL take precedence, and a redirect to another origin has none.
        if "authorization" in request.headers and not request.url.userinfo:
            request.headers["authorization"] = f"Bearer {api_key}"

    client = create_http_client()
    client.event_hooks["request"].append(remove_openai_headers)
    return client
