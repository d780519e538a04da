"""Runs `fetch.actions` on a page that has loaded."""

import asyncio
import time
from collections.abc import Sequence

from playwright.async_api import Error

from trailhound.spec.actions import PageAction, to_browser_selector
from trailhound.web import notices
from trailhound.web.browser.live_page import MIN_IDLE_SECONDS, LivePage, is_navigation_error, parse_snapshot
from trailhound.web.browser.request_log import Role
from trailhound.web.browser.snapshots import SnapshotMerger
from trailhound.web.errors import FetchError
from trailhound.web.http.decompression import MAX_BODY_BYTES

ACTIONS_TIMEOUT_FACTOR = 10
"""All actions on one page may take this many times `fetch.timeout`."""
_MAX_FRUITLESS_CLICKS = 2
"""One part of a list may have nothing new, so a single click without effect does not end a repeat."""
_INVALID_SELECTOR_MESSAGES = ("while parsing", "not a valid", "Unknown engine", "Unsupported token")


class _BoundReachedError(Exception):
    """The page reached a bound on all of its actions. `args[0]` is the notice."""


class ActionRunner:
    """Runs actions on `live`, and collects everything that the page shows meanwhile."""

    def __init__(self, live: LivePage) -> None:
        self._live = live
        self._ends_at = time.monotonic() + ACTIONS_TIMEOUT_FACTOR * live.deadline.seconds
        self._merger: SnapshotMerger | None = None
        self._last_html = b""
        self._merged_bytes = 0
        self._max_text_length = 0
        self._links: list[str] = []
        self.notices: list[str] = []
        self.error: FetchError | None = None
        """Set if an action failed in a way that a retry would repeat."""

    async def run_actions(self, actions: Sequence[PageAction]) -> bytes:
        """Run `actions` in order, and return the page's HTML with every item that it showed."""
        await self._take_snapshot(is_paging=False)
        try:
            for action in actions:
                if action.click:
                    await self._click(action.click, action.limit if action.repeat else None)
                elif action.wait_for:
                    await self._wait_for(action.wait_for)
                else:
                    await self._scroll(action.limit)
        except _BoundReachedError as bound:
            self.notices.append(bound.args[0])
        except FetchError as error:
            if error.retryable:
                raise
            self.error = error
        assert self._merger is not None
        return await asyncio.to_thread(self._merger.serialize, self._links)

    async def _click(self, selector: str, limit: int | None) -> None:
        """Click once if `limit` is None, and otherwise until nothing can be clicked or nothing is added."""
        fruitless_count = 0
        for _ in range(limit or 1):
            self._start_step(is_click=True)
            if not (match_count := await self._click_element(selector, clicks=True)):
                return
            has_progress = await self._finish_step(is_paging=limit is not None)
            fruitless_count = 0 if has_progress else fruitless_count + 1
            if self._take_location() or self._has_failed_request():
                break
            if fruitless_count >= max(_MAX_FRUITLESS_CLICKS, match_count):
                break
        else:
            if limit and await self._click_element(selector, clicks=False):
                self.notices.append(notices.ACTION_LIMIT)
        await self._click_element(selector, clicks=False)  # Marks an element that the click created anew.
        await self._take_snapshot(is_paging=False)

    async def _scroll(self, limit: int) -> None:
        """Scroll to the end, and again whenever that loads more, at most `limit` times."""
        live, load_count = self._live, 0
        while load_count < limit:
            self._start_step(is_click=False)
            request_count, growth_count = live.tab.log.data_request_count, live.state.growth_count
            if has_moved := await live.call("scrollStep"):
                version = live.state.version
                await live.wait_until_idle(min_idle_seconds=0)
                if live.tab.log.data_request_count == request_count:
                    has_progress = live.state.version != version and await self._take_snapshot(
                        is_paging=False
                    )
                else:
                    has_progress = await self._finish_step(is_paging=False)
            elif not (has_progress := await self._finish_step(is_paging=False)):
                await live.call("scrollToEndAgain")
                has_progress = await self._finish_step(is_paging=False)
            if self._take_location() or self._has_failed_request() or not (has_moved or has_progress):
                return
            # A virtualised list shows new rows at every step, which is no loading.
            has_loaded = (
                live.tab.log.data_request_count > request_count or live.state.growth_count > growth_count
            )
            if has_progress and has_loaded:
                load_count += 1
        self.notices.append(notices.ACTION_LIMIT)

    async def _wait_for(self, selector: str) -> None:
        """Wait for an element. Raise FetchError as soon as the page has none and can no longer change."""
        live = self._live
        live.deadline.restart()
        has_waited = False
        while not await self._evaluate_on_matches(selector, "elements => elements.length"):
            await live.wait_until_idle()
            is_late = live.deadline.remaining_seconds < live.deadline.seconds / 10
            if has_waited and (is_late or not live.may_change() or live.tab.location):
                if await self._evaluate_on_matches(selector, "elements => elements.length"):
                    break
                message = f"No element matches {selector[:100]!r}, which fetch.actions waits for."
                raise FetchError("wait_for_missing", message)
            has_waited = True
            await asyncio.sleep(MIN_IDLE_SECONDS)
        if has_waited:
            await self._finish_step(is_paging=False)

    def _start_step(self, *, is_click: bool) -> None:
        if time.monotonic() > self._ends_at:
            raise _BoundReachedError(notices.ACTION_TIMEOUT)
        if self._merged_bytes > MAX_BODY_BYTES // 2:
            raise _BoundReachedError(notices.ACTION_SIZE)
        self._live.deadline.restart()
        self._live.tab.start_action(is_click=is_click)

    async def _finish_step(self, *, is_paging: bool) -> bool:
        """Wait for the effects of a step, and return whether it added content."""
        await self._live.wait_until_loaded()
        return await self._take_snapshot(is_paging=is_paging)

    async def _take_snapshot(self, *, is_paging: bool) -> bool:
        """Merge the page's state into the result, and return whether it adds or displays content."""
        html, text_length = await self._live.serialize(), int(await self._live.call("getTextLength"))
        # A few more characters may only be a counter or a clock.
        has_more_text = text_length > self._max_text_length + 20
        self._max_text_length = max(self._max_text_length, text_length)
        if html == self._last_html:
            return has_more_text
        self._last_html = html
        return await asyncio.to_thread(self._merge_snapshot, html, is_paging=is_paging) or has_more_text

    def _merge_snapshot(self, html: bytes, *, is_paging: bool) -> bool:
        if self._merger is None:
            self._merger = SnapshotMerger(parse_snapshot(html))
            return True
        has_progress = self._merger.add_snapshot(parse_snapshot(html), is_paging=is_paging)
        self._merged_bytes = len(self._merger.serialize())
        return has_progress

    def _take_location(self) -> bool:
        """Turn a navigation to another URL into a link, so that scope, limits and deduplication apply."""
        tab = self._live.tab
        if tab.location is None:
            return False
        self._links.append(tab.location)
        self.notices.append(notices.ACTION_LINK)
        tab.location = None
        return True

    def _has_failed_request(self) -> bool:
        """Return whether a step lost a part of the list. The next click could skip that part."""
        failures = self._live.tab.log.failures
        return any(request.follows_action and request.role is Role.REQUIRED for request in failures)

    async def _click_element(self, selector: str, *, clicks: bool) -> int:
        """Return the number of clickable matches of `selector`. With `clicks`, click one."""
        script = "(elements, clicks) => __trailhound.click(elements, clicks)"
        return await self._evaluate_on_matches(selector, script, clicks)

    async def _evaluate_on_matches(self, selector: str, script: str, argument: object = None) -> int:
        try:
            return int(
                await self._live.page.locator(to_browser_selector(selector)).evaluate_all(script, argument)
            )
        except Error as error:
            if is_navigation_error(error):
                return 1 if argument else 0
            if not any(text in error.message for text in _INVALID_SELECTOR_MESSAGES):
                raise
        raise FetchError(
            "bad_action", f"The browser rejects the selector {selector[:100]!r} in fetch.actions."
        )
