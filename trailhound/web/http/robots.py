"""Fetches, caches and applies robots.txt, according to RFC 9309."""

import asyncio
import re

from cachetools import TTLCache
from protego import Protego

from trailhound.urls import get_origin, normalize_url, resolve_request_url
from trailhound.web.errors import FetchError
from trailhound.web.http.client import HttpClient, StreamedResponse
from trailhound.web.http.response import PRODUCT_TOKEN, check_status, get_redirect_location

MAX_ROBOTS_BYTES = 500 * 1024
MAX_ROBOTS_REDIRECTS = 10
MAX_CRAWL_DELAY_SECONDS = 86_400.0
CACHE_TTL_SECONDS = 24 * 3600
MAX_CACHE_BYTES = 16 * 2**20
MAX_CONSECUTIVE_FAILURES = 16
_CACHE_ENTRY_OVERHEAD_BYTES = 512

_USER_AGENT_LINE = re.compile(
    r"^([ \t]*user[- ]?agent[ \t]*:[ \t]*)([a-z_-]+).*", re.IGNORECASE | re.MULTILINE
)
_MISSING_FILE_CAUSE = re.compile(r"http_(3\d\d|4(?!07|08|25|29)\d\d)|blocked")
_HOST_ERROR_CAUSES = ("private_address", "bad_url", "dns", "connection", "tls", "proxy")


class RobotsRules:
    """The rules, crawl delay (in seconds) and sitemap URLs that one robots.txt gives this crawler.

    With `obey` false, only the sitemap URLs are used.
    """

    def __init__(self, url: str = "", body: bytes = b"", *, obey: bool = True) -> None:
        parsed = Protego.parse(_preprocess_body(body))
        self._parsed = parsed if obey and body else None
        self.delay: float = (
            min(parsed.crawl_delay(PRODUCT_TOKEN) or 0.0, MAX_CRAWL_DELAY_SECONDS) if obey else 0.0
        )
        sitemap_urls = (normalize_url(url, sitemap) for sitemap in parsed.sitemaps)
        self.sitemaps: list[str] = list(dict.fromkeys(filter(None, sitemap_urls)))
        self.size_bytes = len(body)

    def is_allowed(self, url: str) -> bool:
        return self._parsed is None or self._parsed.can_fetch(url, PRODUCT_TOKEN)


class RobotsCache:
    """Caches the robots.txt rules of each origin. Concurrent callers share one download."""

    def __init__(self, client: HttpClient, *, obey: bool) -> None:
        self._client = client
        self.obey = obey
        self._cache: TTLCache[str, RobotsRules] = TTLCache(
            maxsize=MAX_CACHE_BYTES,
            ttl=CACHE_TTL_SECONDS,
            getsizeof=lambda rules: rules.size_bytes + _CACHE_ENTRY_OVERHEAD_BYTES,
        )
        self._load_tasks: dict[str, asyncio.Task[RobotsRules | FetchError]] = {}
        self._consecutive_failures: dict[str, int] = {}

    def record_result(self, url: str, *, has_failed: bool) -> None:
        """Count consecutive failed requests to the origin of `url`, and evict its rules at the limit.

        Fetching robots.txt again then distinguishes a host that is down from individual pages that fail.
        """
        origin = get_origin(url)
        failure_count = self._consecutive_failures.pop(origin, 0) + 1
        if has_failed and failure_count < MAX_CONSECUTIVE_FAILURES:
            self._consecutive_failures[origin] = failure_count
        elif has_failed:
            self._cache.pop(origin, None)

    async def check_url(self, url: str) -> None:
        """Raise FetchError if robots.txt is obeyed, and disallows `url` or is unavailable."""
        if self.obey and not (await self.get_rules(url)).is_allowed(url):
            raise FetchError("robots", "The site's robots.txt forbids this URL.", skipped=True)

    async def get_rules(self, url: str) -> RobotsRules:
        """Return the rules for the origin of `url`. Raise FetchError if its robots.txt is unavailable."""
        origin = get_origin(url)
        try:
            return self._cache[origin]  # Runs for every request, and is faster than TTLCache.get.
        except KeyError:
            pass
        if origin not in self._load_tasks:
            self._load_tasks[origin] = asyncio.create_task(self._load_rules(origin))
        # The task is shared, so cancelling one caller must not cancel it for the others.
        result = await asyncio.shield(self._load_tasks[origin])
        if isinstance(result, FetchError):
            raise _make_unavailable_error(result)
        return result

    async def aclose(self) -> None:
        tasks = list(self._load_tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _load_rules(self, origin: str) -> RobotsRules | FetchError:
        """Download, parse and cache the rules of `origin`. An error is returned, and is not cached."""
        url, body = f"{origin}/robots.txt", b""
        try:
            url, body = await self._download_file(url)
        except FetchError as error:
            if self.obey and not _MISSING_FILE_CAUSE.fullmatch(error.cause):
                return error
        finally:
            del self._load_tasks[origin]
        rules = RobotsRules(url, body, obey=self.obey)
        self._cache[origin] = rules
        return rules

    async def _download_file(self, url: str) -> tuple[str, bytes]:
        """Return the final URL and body of a robots.txt, following redirects.

        An invalid redirect, or more than MAX_ROBOTS_REDIRECTS, counts as an empty file.
        """
        for _ in range(MAX_ROBOTS_REDIRECTS + 1):
            location, body = await self._client.request(url, {"accept": "text/plain,*/*"}, _read_response)
            if location is None:
                return url, body
            if (target := resolve_request_url(url, location)) is None:
                break
            url = target
        return url, b""


async def _read_response(response: StreamedResponse) -> tuple[str | None, bytes]:
    """Return the redirect location, or else None and the body. One extra byte reveals truncation."""
    check_status(response.status, response.headers, is_conditional=False)
    location = get_redirect_location(response.status, response.headers)
    return location, b"" if location else await response.read_body(truncate_at=MAX_ROBOTS_BYTES + 1)


def _preprocess_body(body: bytes) -> str:
    """Decode the complete lines within MAX_ROBOTS_BYTES of `body`, and normalize the User-agent lines."""
    lines = body[:MAX_ROBOTS_BYTES].splitlines()
    if len(body) > MAX_ROBOTS_BYTES and body[MAX_ROBOTS_BYTES - 1] not in b"\r\n":
        lines.pop()  # A truncated rule would match more URLs than the complete rule.
    return _USER_AGENT_LINE.sub(_normalize_user_agent, b"\n".join(lines).decode("utf-8-sig", "replace"))


def _normalize_user_agent(line: re.Match[str]) -> str:
    """Return a User-agent `line` that names either exactly this crawler or an unrelated one.

    protego would apply a group for `Trail` to this crawler, and miss one for `Trailhound/1.0`.
    """
    return line[1] + (PRODUCT_TOKEN if line[2].lower() == PRODUCT_TOKEN else "another")


def _make_unavailable_error(error: FetchError) -> FetchError:
    """Return the error for a page whose robots.txt request failed with `error`.

    An error that concerns the whole host keeps its cause; any other becomes `robots_unavailable`.
    """
    if error.cause in _HOST_ERROR_CAUSES:
        return FetchError(
            error.cause,
            str(error),
            retryable=error.retryable,
            skipped=error.skipped,
            pause_host=error.retryable,
            host_down=not error.skipped,
        )
    return FetchError(
        "robots_unavailable",
        f"No page is requested until robots.txt can be read: {error.format_as_clause()}",
        retryable=True,
        pause_host=True,
        retry_after=error.retry_after,
        host_down=True,
    )
