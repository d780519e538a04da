"""Tracks the requests of one rendered page, and decides which of them its content depends on. No I/O."""

import re
import time
from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum

from trailhound.urls import get_host
from trailhound.web.auxiliary_urls import is_api_url, is_long_poll_url, is_session_url, is_tracker_url
from trailhound.web.domains import get_registrable_domain
from trailhound.web.errors import FetchError

MAX_AWAITED_REPEATS = 2
"""A request that has succeeded this often since the page last grew is a poll, and is not waited for."""
_NUMBER = re.compile(r"\b(?:0\.\d{6,}|(?P<seconds>\d{10})(?:\d{3})?)\b")
_MAX_CLOCK_SKEW_SECONDS = 120
_LIST_QUERY = re.compile(r"graphql|[?&](?:cursor=|(?:offset|page)=\d{1,6}(?:&|$))")
_QUERY_WORDS = re.compile(rb"graphql|query|search|list|page|offset|cursor|filter", re.IGNORECASE)


class Role(IntEnum):
    """How likely the page's content is to depend on a request."""

    AUXILIARY = 0
    """An advert, a tracker, a style sheet, a prefetch or a poll."""
    POSSIBLE = 1
    """If it fails, the page decides: it is incomplete if it looks so."""
    REQUIRED = 2
    """If it fails transiently, the page is incomplete however it looks."""


@dataclass(eq=False)
class LoggedRequest:
    """One request of a page, with its redirects counted separately."""

    url: str
    key: tuple[str, str, bytes]
    """Equal for repeats of one request."""
    role: Role
    is_data: bool
    is_poll: bool
    follows_action: bool
    sent_at: float = field(default_factory=time.monotonic)
    """In the future while it waits for its host's delay."""
    error: FetchError | None = None

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self.sent_at


class RequestLog:
    """The pending and the failed requests of the page at `url`."""

    def __init__(self, url: str) -> None:
        self._domain = _get_domain_or_host(url)
        self._success_counts: Counter[tuple[str, str, bytes]] = Counter()
        self._data_endpoints: set[str] = set()
        self._failures: dict[tuple[str, str, bytes], LoggedRequest] = {}
        self._has_acted = False
        self.pending: set[LoggedRequest] = set()
        self.last_response_at = time.monotonic()
        self.data_request_count = 0
        """The number of requests for data that may be content, without repeats."""

    @property
    def failures(self) -> list[LoggedRequest]:
        """The requests whose latest attempt failed, the likeliest to matter first."""
        return sorted(self._failures.values(), key=lambda request: -request.role)

    @property
    def has_loaded_data(self) -> bool:
        return bool(self._data_endpoints)

    def start_request(
        self, url: str, *, method: str, content: bytes | None, kind: str, is_prefetch: bool = False
    ) -> LoggedRequest:
        """Log a request whose `kind` is `script`, `style` or `data`."""
        key = (method, _remove_cache_buster(url), content or b"")
        success_count = self._success_counts[key]
        if success_count or is_prefetch or kind == "style":
            role = Role.AUXILIARY
        else:
            role = self._get_role(url, method, content, is_data=kind == "data")
        request = LoggedRequest(
            url,
            key,
            role,
            is_data=kind == "data",
            is_poll=success_count >= MAX_AWAITED_REPEATS,
            follows_action=self._has_acted,
        )
        self.pending.add(request)
        if request.is_data and role > Role.AUXILIARY:
            self.data_request_count += 1
        return request

    def finish_request(self, request: LoggedRequest, error: FetchError | None) -> None:
        self.pending.discard(request)
        is_repeated_failure = error is not None and request.key in self._failures
        if not (request.is_poll or is_repeated_failure):
            self.last_response_at = time.monotonic()
        if error is None:
            self._success_counts[request.key] += 1
            self._failures.pop(request.key, None)
            if request.is_data and request.role > Role.AUXILIARY:
                self._data_endpoints.add(_get_endpoint(request.url))
        elif not self._success_counts[request.key]:
            request.error, self._failures[request.key] = error, request

    def reset_repeats(self) -> None:
        """Wait for repeated requests again: the page has grown, so they may be what extends it."""
        self._success_counts = Counter(dict.fromkeys(self._success_counts, 1))

    def start_action(self) -> None:
        """Treat every later request as new: a button may send the same one for each part of a list."""
        self._has_acted = True
        self._success_counts.clear()

    def is_own_site(self, url: str) -> bool:
        return _get_domain_or_host(url) == self._domain

    def _get_role(self, url: str, method: str, content: bytes | None, *, is_data: bool) -> Role:
        if is_data and _get_endpoint(url) in self._data_endpoints and method == "GET":
            is_channel = is_long_poll_url(url, includes_ambiguous=True) and not self._has_acted
            return Role.POSSIBLE if is_channel else Role.REQUIRED
        is_own = self.is_own_site(url)
        # The site's own domain says nothing about a request, even if it has a word such as "analytics".
        name = f"/{url.split('/', 3)[-1]}" if is_own else url
        if is_tracker_url(name, includes_ambiguous=not (is_own and is_data)):
            return Role.AUXILIARY
        if is_long_poll_url(name, includes_ambiguous=False) and is_data:
            return Role.AUXILIARY
        if not is_data:
            return Role.REQUIRED if is_own else Role.POSSIBLE
        is_read = method == "GET" or _QUERY_WORDS.search(url.encode() + (content or b"")[:40])
        is_unlikely = (
            is_session_url(name)
            or is_tracker_url(name, includes_ambiguous=True)
            or is_long_poll_url(name, includes_ambiguous=True)
        )
        continues_list = self._has_acted and (is_api_url(url) or _get_endpoint(url) in self._data_endpoints)
        is_content = is_own or continues_list or _LIST_QUERY.search(url)
        return Role.REQUIRED if is_content and is_read and not is_unlikely else Role.POSSIBLE


def _get_domain_or_host(url: str) -> str:
    host = get_host(url)
    return get_registrable_domain(host) or host


def _get_endpoint(url: str) -> str:
    return re.sub(r"/\d+(?=/|\.|$)", "/", url.partition("?")[0])


def _remove_cache_buster(url: str) -> str:
    """Return `url` without random fractions and timestamps of the present."""

    def replace_number(match: re.Match[str]) -> str:
        is_other_time = (
            match["seconds"] and abs(int(match["seconds"]) - time.time()) > _MAX_CLOCK_SKEW_SECONDS
        )
        return match[0] if is_other_time else ""

    return _NUMBER.sub(replace_number, url)
