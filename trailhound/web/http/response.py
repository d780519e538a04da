"""The `Response` type, and the interpretation of HTTP statuses and headers."""

import re
from urllib.parse import quote

from lxml import etree
from msgspec import Struct

from trailhound.urls import normalize_url
from trailhound.web.errors import FetchError, make_status_error, make_truncated_error, parse_retry_after
from trailhound.web.html.meta_tags import get_refresh_href

PRODUCT_TOKEN = "trailhound"
"""The name by which robots.txt groups and X-Robots-Tag rules address this crawler."""
REDIRECT_STATUSES = (300, 301, 302, 303, 307, 308)

RawHeaders = list[tuple[bytes, bytes]]
Headers = dict[str, str]
"""Header values by lower-case name."""

_LIST_HEADERS = {"content-encoding", "x-robots-tag", "link"}
_METADATA_HEADERS = ("content-language", "last-modified", "link")
_RANGE_FROM_START = re.compile(r"bytes 0-(\d{1,18})/(\d{1,18})")
_VALIDATOR = re.compile(r"[ -~]{1,256}")
_RULES_WITH_VALUES = ("max-", "unavailable_after")
_BINARY_MEDIA_TYPE = re.compile(
    r"(image|video|audio|font|model)/|text/event-stream|multipart/x-mixed-replace"
    r"|application/(x-)?(zip|tar|gtar|bzip2?|xz|zstd|7z|rar|vnd\.rar|java-archive|msdownload|msi|wasm|ogg"
    r"|font|iso9660|apple-diskimage|rpm|vnd\.debian|vnd\.android)"
)
_BINARY_FILE_EXTENSION = re.compile(
    r"\.(tar\.\w+|tgz|zip|7z|rar|xz|bz2|iso|dmg|exe|msi|deb|rpm|whl|mp[34])$", re.I
)


class Response(Struct):
    """A downloaded response, with the headers that the crawl uses."""

    url: str
    status: int
    content_type: str = ""
    body: bytes = b""
    location: str | None = None
    """The target of a redirect, a Refresh header or a script navigation, not yet resolved against `url`."""
    etag: str | None = None
    last_modified: str | None = None
    nofollow: bool = False
    """Whether an X-Robots-Tag forbids following the page's links."""
    metadata_headers: Headers = {}
    """Those of the headers that page metadata is read from."""
    is_rendered: bool = False
    notices: tuple[str, ...] = ()
    """What rendering left out of the page, as slugs of `web.notices`."""


class IncompletePageError(FetchError):
    """A rendered page lacks content that a retry would not bring. `response` is good for its links only."""

    def __init__(self, error: FetchError, response: Response) -> None:
        super().__init__(error.cause, str(error))
        self.response = response


def parse_headers(raw_headers: RawHeaders) -> Headers:
    """Decode `raw_headers` into a dictionary.

    The last value of a repeated header wins, except that those in _LIST_HEADERS are joined by newlines.
    """
    headers: Headers = {}
    for raw_name, raw_value in raw_headers:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1").strip(" \t")
        headers[name] = f"{headers[name]}\n{value}" if name in _LIST_HEADERS and name in headers else value
    return headers


def check_status(status: int, headers: Headers, *, is_conditional: bool) -> None:
    """Raise FetchError unless `status` is a complete 2xx, a redirect, or a 304 to a conditional request."""
    if status == 206 and not _is_complete_range(headers.get("content-range", "")):
        raise make_truncated_error()
    if 200 <= status < 300 or (status == 304 and is_conditional) or get_redirect_location(status, headers):
        return
    if status == 403 and headers.get("cf-mitigated") == "challenge":
        raise FetchError("blocked", "The site responded with a bot challenge.")
    raise make_status_error(
        status, parse_retry_after(headers.get("retry-after", ""), headers.get("date", ""))
    )


def check_content_type(url: str, content_type: str) -> None:
    """Raise FetchError (skipped) if `content_type` and the file extension of `url` indicate a binary file."""
    media_type = content_type.lower()
    if media_type.startswith("text/html"):
        return
    is_download = any(word in media_type for word in ("octet-stream", "gzip"))
    if _BINARY_MEDIA_TYPE.match(media_type) or (
        is_download and _BINARY_FILE_EXTENSION.search(url.partition("?")[0])
    ):
        message = f"The Content-Type {media_type.partition(';')[0][:100]!r} has no text to parse."
        raise FetchError("unsupported_type", message, skipped=True)


def get_redirect_location(status: int, headers: Headers) -> str | None:
    """Return the Location header if `status` is a redirect, or else None."""
    return (
        _percent_encode(headers["location"])
        if status in REDIRECT_STATUSES and headers.get("location")
        else None
    )


def build_response(url: str, status: int, headers: Headers, body: bytes, *, obey_robots: bool) -> Response:
    return Response(
        url=url,
        status=status,
        content_type=headers.get("content-type", ""),
        body=body,
        location=get_redirect_location(status, headers) or _parse_refresh_header(url, headers.get("refresh")),
        etag=_sanitize_validator(headers.get("etag")),
        last_modified=_sanitize_validator(headers.get("last-modified")),
        nofollow=obey_robots and "x-robots-tag" in headers and _has_nofollow(headers["x-robots-tag"]),
        metadata_headers={name: headers[name] for name in _METADATA_HEADERS if name in headers},
    )


def _is_complete_range(content_range: str) -> bool:
    match = _RANGE_FROM_START.fullmatch(content_range)
    return match is not None and int(match[1]) + 1 == int(match[2])


def _percent_encode(value: str) -> str:
    """Percent-encode the non-ASCII and control bytes of a header `value`, whatever their encoding."""
    return re.sub(r"[^\t -~]+", lambda match: quote(match[0], encoding="latin-1"), value)


def _sanitize_validator(value: str | None) -> str | None:
    """Return an ETag or Last-Modified `value` if it is 1 to 256 printable ASCII characters, or else None."""
    return value if value and _VALIDATOR.fullmatch(value) else None


def _parse_refresh_header(url: str, value: str | None) -> str | None:
    """Return the target of the Refresh header `value`, or None if it reloads `url` or has a long delay."""
    if not value:
        return None
    target = get_refresh_href(
        [etree.Element("meta", {"http-equiv": "refresh", "content": _percent_encode(value)})]
    )
    return target if target and normalize_url(url, target) not in (None, normalize_url(url, "")) else None


def _has_nofollow(header_value: str) -> bool:
    """Return whether an X-Robots-Tag has `nofollow` or `none` for this crawler or for all crawlers."""
    for line in header_value.lower().split("\n"):
        agent = PRODUCT_TOKEN
        for rule in line.split(","):
            name, has_colon, rest = (part.strip() for part in rule.partition(":"))
            if name.startswith(_RULES_WITH_VALUES):
                continue
            if has_colon and " " not in name:
                agent, rule = name, rest
            if agent in (PRODUCT_TOKEN, "*", "robots") and not {"nofollow", "none"}.isdisjoint(rule.split()):
                return True
    return False
