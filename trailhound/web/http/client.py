"""The HTTP client: adds the crawl's headers and secrets to requests, and masks secrets in responses."""

from collections.abc import AsyncIterable, Awaitable, Callable
from importlib.metadata import version

from trailhound.spec.fetch import FetchSpec
from trailhound.urls import get_origin
from trailhound.web.errors import make_too_large_error
from trailhound.web.http.address_guard import AddressGuard
from trailhound.web.http.decompression import ACCEPT_ENCODING, MAX_BODY_BYTES, read_body
from trailhound.web.http.response import PRODUCT_TOKEN, Headers, RawHeaders, parse_headers
from trailhound.web.http.secrets import Secrets
from trailhound.web.http.transport import HttpTransport

USER_AGENT = f"Trailhound/{version('trailhound')}"
_DEFAULT_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


class StreamedResponse:
    """A response whose status and headers have arrived. The body is downloaded on demand."""

    def __init__(
        self,
        status: int,
        raw_headers: RawHeaders,
        chunks: AsyncIterable[bytes],
        *,
        secrets: Secrets,
        grace_seconds: float,
    ) -> None:
        self.status = status
        self.headers = parse_headers(secrets.mask_headers(raw_headers))
        self._chunks = chunks
        self._secrets = secrets
        self._grace_seconds = grace_seconds
        self._raw_headers = raw_headers

    @property
    def set_cookies(self) -> list[str]:
        """The Set-Cookie headers, not masked."""
        values = (value for name, value in self._raw_headers if name.lower() == b"set-cookie")
        return [value.decode(errors="replace") for value in values]

    def copy_unmasked(self) -> StreamedResponse:
        """Return the response without masking. Nothing from it may be stored or shown."""
        no_secrets = Secrets(FetchSpec())
        return StreamedResponse(
            self.status,
            self._raw_headers,
            self._chunks,
            secrets=no_secrets,
            grace_seconds=self._grace_seconds,
        )

    async def read_body(self, truncate_at: int | None = None) -> bytes:
        """Download the body and return it decompressed, with secrets masked.

        With `truncate_at`, stop after that many bytes, whatever the Content-Length is.
        """
        content_length = self.headers.get("content-length", "")
        if not truncate_at and content_length.isdecimal() and int(content_length) > MAX_BODY_BYTES:
            raise make_too_large_error(MAX_BODY_BYTES)
        encoding = self.headers.get("content-encoding", "").replace("\n", ",")
        body = await read_body(
            self._chunks, encoding, grace_seconds=self._grace_seconds, truncate_at=truncate_at
        )
        return self._secrets.mask_bytes(body)


class HttpClient:
    """Sends single HTTP requests for one crawl. It neither follows redirects nor checks robots.txt."""

    def __init__(self, settings: FetchSpec, guard: AddressGuard) -> None:
        self.secrets = Secrets(settings)
        self._grace_seconds = settings.timeout / 3
        self.headers = _build_default_headers(settings)
        self.transport = HttpTransport(guard, settings.timeout, self.secrets)

    async def request[T](
        self,
        url: str,
        headers: Headers,
        read_response: Callable[[StreamedResponse], Awaitable[T]],
        *,
        method: str = "GET",
        content: bytes | None = None,
    ) -> T:
        """Send one request and return the result of `read_response`, which may leave the body unread.

        The spec's headers override `headers`, and the secret headers of the origin override both. The
        fragment of `url` is not sent.
        """
        headers = {
            "accept": _DEFAULT_ACCEPT,
            **headers,
            **self.headers,
            **self.secrets.get_headers(get_origin(url)),
        }

        def read_raw_response(
            status: int, raw_headers: RawHeaders, chunks: AsyncIterable[bytes]
        ) -> Awaitable[T]:
            return read_response(
                StreamedResponse(
                    status, raw_headers, chunks, secrets=self.secrets, grace_seconds=self._grace_seconds
                )
            )

        return await self.transport.send(
            method, url.partition("#")[0], headers, content=content, read_response=read_raw_response
        )


def _build_default_headers(settings: FetchSpec) -> Headers:
    """Return the non-secret headers of every request. The User-Agent always includes the product token."""
    configured = {name.lower(): value for name, value in settings.headers.items() if isinstance(value, str)}
    user_agent = configured.get("user-agent", "")
    user_agent = user_agent if PRODUCT_TOKEN in user_agent.lower() else f"{user_agent} {USER_AGENT}".lstrip()
    return {**configured, "accept-encoding": ACCEPT_ENCODING, "user-agent": user_agent}
