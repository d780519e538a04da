"""URL resolution and normalization, based on the WHATWG URL standard."""

import re
import string
from itertools import filterfalse

import ada_url

from trailhound.errors import InputError

MAX_URL_LENGTH = 2083
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
"""Does not match `host:port`."""
_PLAIN_HTTP_HOST = re.compile(r"localhost|[\d.]+|\[.*\]|.*:(?!443$)\d+")
"""The hosts whose default scheme in a seed is http: localhost, IP addresses, and any port but 443."""
# Skips an escape that follows a stray percent sign, because decoding it could create a new escape.
_PERCENT_ESCAPE = re.compile(r"(?<!%)(?<!%[0-9a-f])%[0-9a-f]{2}", re.IGNORECASE)
_UNRESERVED_CHARACTERS = frozenset(string.ascii_letters + string.digits + "-._~")
_PATH_SESSION_ID = re.compile(r";(jsessionid|phpsessid)=[^/;]*", re.IGNORECASE)
_INDEX_FILE = re.compile(r"/(?:index|default)\.(?:s?html?|php|aspx?|jsp|cfm)$", re.IGNORECASE)
# Only names that never select content. `sid` and `session` are excluded: they may identify a story or a talk.
_TRACKING_PARAMETER = re.compile(
    r"(utm_\w+|gclid|gbraid|wbraid|dclid|fbclid|msclkid|yclid|mc_cid|mc_eid|_ga|_gl|_hsenc|_hsmi"
    r"|jsessionid|phpsessid|aspsessionid[a-z]*|oscsid|zenid)(=|$)",
    re.IGNORECASE,
)


def normalize_url(base: str, href: str, *, keeps_routes: bool = False) -> str | None:
    """Resolve `href` against `base`, and return the canonical URL by which the crawl identifies the page.

    Percent escapes are normalized. Session ids, tracking parameters and the fragment are removed, except
    that `keeps_routes` keeps fragments such as `#/a` and `#!a`. Return None if the result is not a valid
    http(s) URL or is longer than MAX_URL_LENGTH.
    """
    url = resolve_request_url(base, href)
    if url is None:
        return None
    url, _, fragment = url.partition("#")
    if "%" in url:
        url = _PERCENT_ESCAPE.sub(_normalize_escape, url)
    url, _, query = url.partition("?")
    if ";" in url:
        url = _strip_path_session_id(url)
    if query and (kept_query := "&".join(filterfalse(_TRACKING_PARAMETER.match, query.split("&")))):
        url = f"{url}?{kept_query}"
    if keeps_routes and fragment.startswith(("/", "!")) and fragment != "!":
        url = f"{url}#{fragment}"
    return url if len(url) <= MAX_URL_LENGTH else None


def resolve_request_url(base: str, href: str) -> str | None:
    """Resolve `href` against `base` as a browser would. Return None if the result is not an http(s) URL.

    All parameters are kept. Credentials and the host's trailing dots are removed.
    """
    url = _join_url(base, href)
    if url is None:
        return None
    scheme, _, authority, rest = url.split("/", 3)
    if "@" not in authority and "." not in (authority[-1], authority.rpartition(":")[0][-1:]):
        return url
    host = re.sub(r"\.+(?=(:\d+)?$)", "", authority.rpartition("@")[2])
    return _join_url(url, f"{scheme}//{host}/{rest}") if host else None


def parse_seed(text: str) -> str:
    """Return the normalized URL for a seed that a user typed, in which the scheme is optional.

    Raise InputError if `text` is not an http(s) URL or contains credentials.
    """
    text = absolute_url = text.strip()
    if not _SCHEME.match(text):
        host = re.split(r"[/?#]", text)[0]
        is_host = "." in host.strip(".") or _PLAIN_HTTP_HOST.fullmatch(host)
        scheme = "http" if _PLAIN_HTTP_HOST.fullmatch(host) else "https"
        absolute_url = f"{scheme}://{text}" if is_host and not host.isdigit() and "@" not in host else ""
    url = normalize_url(absolute_url, absolute_url, keeps_routes=True)
    if url is None:
        raise InputError(
            f"{text[:200]!r} is not a web address such as https://example.com/ "
            f"(http or https, at most {MAX_URL_LENGTH} characters)"
        )
    if "@" in get_host(ada_url.normalize_url(absolute_url)):
        # The message omits the URL, which would reveal the password.
        raise InputError("a URL must not hold a user name or password; give a secret header instead")
    return url


def get_host(url: str) -> str:
    """Return the host of a resolved URL, with its port unless that is the scheme's default."""
    return url.split("/", 3)[2]


def get_origin(url: str) -> str:
    """Return the scheme and host of a resolved URL, such as `https://example.com`."""
    return url[: url.index("/", 8)]


def get_site(url: str) -> str:
    """Return the host of a resolved URL without a leading `www.`."""
    return get_host(url).removeprefix("www.")


def get_path(url: str) -> str:
    """Return the path of a resolved URL, without its query and fragment."""
    return url[url.index("/", 8) :].partition("#")[0].partition("?")[0]


def get_resource_key(url: str) -> str:
    """Return the site and path of a resolved URL, without an index file name or a trailing slash.

    URLs with the same key are one page if their content is equal.
    """
    return get_site(url) + _INDEX_FILE.sub("", get_path(url)).rstrip("/")


def _join_url(base: str, href: str) -> str | None:
    try:
        url = ada_url.join_url(base, href)
    except ValueError:
        return None
    return url if url.startswith(("http://", "https://")) else None


def _normalize_escape(escape: re.Match[str]) -> str:
    """Return the decoded character if it is unreserved, else the escape in upper case."""
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED_CHARACTERS else escape[0].upper()


def _strip_path_session_id(url: str) -> str:
    # Resolve the result again, because `/a/..;jsessionid=1` leaves a dot segment.
    return _join_url(url, _PATH_SESSION_ID.sub("", url)) or url
