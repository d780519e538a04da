"""A page that is open in the browser, and the rule for when it has finished loading."""

import asyncio
import time
from typing import Any

import msgspec
from playwright.async_api import Error, Page

from trailhound.web.browser.completeness import Appearance
from trailhound.web.browser.request_log import LoggedRequest, Role
from trailhound.web.browser.tab import TabInterceptor
from trailhound.web.errors import FetchError, make_too_large_error
from trailhound.web.html.elements import Element
from trailhound.web.html.parser import parse_document
from trailhound.web.html.script_regions import RegionEvidence
from trailhound.web.http.decompression import MAX_BODY_BYTES

HTML_CONTENT_TYPE = "text/html; charset=utf-8"
MIN_IDLE_SECONDS = 0.2
"""A page is idle after this long without a response, a DOM mutation or a timer."""
MIN_PLACEHOLDER_IDLE_SECONDS = 2.0
"""The same for a page that shows only a placeholder: a worker or a database may be about to answer."""
MAX_TIMER_WAIT_SECONDS = 5.0
"""How long after its last response or growth a page's short timers are waited for."""
MAX_AUXILIARY_WAIT_SECONDS = 1.5
MAX_DELAY_WAITS = 300
_MAX_BLOCKING_AUXILIARY_SECONDS = 5.0
_MAX_INSPECTED_LENGTH = 2**21
_POLL_INTERVAL_SECONDS = 0.05


class DocumentState(msgspec.Struct):
    """What `getState` in renderer.js returns."""

    is_parsed: bool = False
    idle_seconds: float = 0
    has_short_timer: bool = False
    next_timer_seconds: float | None = None
    """The shortest delay of the pending timers that are not periodic."""
    has_any_timer: bool = False
    growth_count: int = 0
    version: int = 0
    """The number of batches of DOM mutations."""


class RenderDeadline:
    """The timeout for loading a page, or for one step of an action. Waits for a host's delay extend it."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.timeout = asyncio.timeout(None)
        self._wait_count = 0

    @property
    def remaining_seconds(self) -> float:
        return (self.timeout.when() or 0) - asyncio.get_running_loop().time()

    def restart(self) -> None:
        self._wait_count = 0
        self._reschedule(asyncio.get_running_loop().time() + self.seconds)

    def extend(self, seconds: float) -> None:
        """Postpone the deadline by `seconds`, unless it has been postponed MAX_DELAY_WAITS times."""
        self._wait_count += 1
        if self._wait_count <= MAX_DELAY_WAITS:
            self._reschedule((self.timeout.when() or 0) + seconds)

    def _reschedule(self, when: float) -> None:
        if not self.timeout.expired():
            self.timeout.reschedule(when)


class LivePage:
    """A Playwright `page`, with its request handler and its deadline."""

    def __init__(self, page: Page, tab: TabInterceptor, deadline: RenderDeadline) -> None:
        self.page = page
        self.tab = tab
        self.deadline = deadline
        self.state = DocumentState()
        self.was_cut_while_growing = False
        self._grown_at = time.monotonic()

    async def call(self, method: str, *arguments: object) -> Any:
        """Call a method of `__trailhound` in renderer.js, again if a navigation interrupts it."""
        while True:
            try:
                return await self.page.evaluate(
                    "([method, rest]) => __trailhound[method](...rest)", [method, arguments]
                )
            except Error as error:
                if not is_navigation_error(error):
                    raise
                await asyncio.sleep(_POLL_INTERVAL_SECONDS)

    async def serialize(self) -> bytes:
        html = await self.call("serializeHtml", MAX_BODY_BYTES)
        if not isinstance(html, str):
            raise make_too_large_error(MAX_BODY_BYTES)
        return html.encode(errors="replace")

    async def inspect(self) -> Appearance:
        html = str(await self.call("serializeDisplayed", _MAX_INSPECTED_LENGTH)).encode(errors="replace")
        return await asyncio.to_thread(lambda: Appearance.from_tree(parse_snapshot(html)))

    async def wait_until_loaded(self) -> Appearance:
        """Wait until the page is idle or navigates, and longer while it looks unfinished."""
        while True:
            await self.wait_until_idle()
            appearance = await self.inspect()
            if self.tab.location or not self._may_fill_gap(appearance):
                return appearance
            await asyncio.sleep(MIN_IDLE_SECONDS)

    async def wait_until_idle(self, min_idle_seconds: float = MIN_IDLE_SECONDS) -> None:
        """Wait until no request, mutation or timer that may bring content is pending, or it navigates."""
        while not self.tab.location:
            polled_at = time.monotonic()
            await self._update_state()
            if self.tab.limit_error:
                raise self.tab.limit_error
            if self._is_idle(polled_at, min_idle_seconds):
                return
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)

    def may_change(self) -> bool:
        """Return whether a request or a timer could still change the idle page before the deadline."""
        next_timer_seconds = self.state.next_timer_seconds
        if next_timer_seconds is not None and next_timer_seconds < self.deadline.remaining_seconds:
            return True
        if self.tab.log.pending:
            return True
        # A periodic timer may be polling for a result.
        max_seconds = self.deadline.seconds / 3 if self.state.has_any_timer else MIN_PLACEHOLDER_IDLE_SECONDS
        return self._get_seconds_since_progress() < min(max_seconds, self.deadline.seconds / 3)

    async def _update_state(self) -> None:
        try:
            state = msgspec.convert(await self.call("getState"), DocumentState)
        except msgspec.ValidationError:
            raise FetchError("render_incomplete", "The page's scripts prevent reading its state.") from None
        if state.growth_count != self.state.growth_count:
            self._grown_at = time.monotonic()
            self.tab.log.reset_repeats()
        self.state = state

    def _get_seconds_since_progress(self) -> float:
        return time.monotonic() - max(self._grown_at, self.tab.log.last_response_at)

    def _is_idle(self, polled_at: float, min_idle_seconds: float) -> bool:
        state, log = self.state, self.tab.log
        if not state.is_parsed:
            self._abandon_blocking_requests()
            return False
        is_late = self.deadline.remaining_seconds < self.deadline.seconds / 2
        if any(self._is_awaited(request, is_late=is_late) for request in log.pending):
            return False
        network_idle_seconds = polled_at - log.last_response_at
        is_quiet = min(state.idle_seconds, network_idle_seconds) >= min_idle_seconds
        if is_quiet and not state.has_short_timer:
            return True
        if self._get_seconds_since_progress() > MAX_TIMER_WAIT_SECONDS:
            return True
        # A page that never rests is accepted between two requests.
        if (
            self.deadline.remaining_seconds < self.deadline.seconds / 4
            and network_idle_seconds >= _POLL_INTERVAL_SECONDS
        ):
            self.was_cut_while_growing |= time.monotonic() - self._grown_at < self.deadline.seconds / 8
            return True
        return False

    def _is_awaited(self, request: LoggedRequest, *, is_late: bool) -> bool:
        if request.role is Role.AUXILIARY:
            return not (request.is_poll or is_late) and request.elapsed_seconds < MAX_AUXILIARY_WAIT_SECONDS
        return request.role is Role.REQUIRED or request.elapsed_seconds < self.deadline.seconds / 6

    def _abandon_blocking_requests(self) -> None:
        """Fail the slow requests that keep the document from being parsed, unless it requires them."""
        for request in list(self.tab.log.pending):
            max_seconds = self.deadline.seconds / 2
            if request.role is Role.AUXILIARY:
                max_seconds = min(max_seconds / 2, _MAX_BLOCKING_AUXILIARY_SECONDS)
            if not request.is_data and request.role < Role.REQUIRED and request.elapsed_seconds > max_seconds:
                self.tab.abandon_request(request)

    def _may_fill_gap(self, appearance: Appearance) -> bool:
        """Return whether to keep waiting for a page that is idle, because it looks unfinished."""
        log = self.tab.log
        if appearance.is_placeholder:
            has_known_cause = any(request.role > Role.AUXILIARY for request in log.failures)
            return bool(log.pending) if has_known_cause else self.may_change()
        if not appearance.has_gap:
            return False
        if any(request.role > Role.AUXILIARY for request in log.pending):
            return True
        is_clear_gap = appearance.evidence is RegionEvidence.LOADING or appearance.has_little_content
        next_timer_seconds, max_seconds = self.state.next_timer_seconds, self.deadline.seconds / 3
        has_late_timer = next_timer_seconds is not None and next_timer_seconds <= max_seconds
        has_time = self.deadline.remaining_seconds > self.deadline.seconds / 2
        return is_clear_gap and has_late_timer and has_time


def is_navigation_error(error: Error) -> bool:
    return "context was destroyed" in error.message


def parse_snapshot(html: bytes) -> Element:
    """Return the tree of `html` that the browser serialized. Raise UnreadableError if it is too deep."""
    return parse_document("http://snapshot.invalid/", html or b"<html>", HTML_CONTENT_TYPE).tree
