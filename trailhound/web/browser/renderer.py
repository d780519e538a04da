"""Runs a fetched page's scripts and `fetch.actions` in Chromium, and returns the resulting HTML."""

import asyncio
import re
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial

from msgspec.structs import replace
from playwright.async_api import BrowserContext, Error
from w3lib.encoding import html_to_unicode

from trailhound.spec.fetch import FetchSpec
from trailhound.urls import get_origin
from trailhound.web import notices
from trailhound.web.browser.actions import ActionRunner
from trailhound.web.browser.chromium import ChromiumProcess
from trailhound.web.browser.completeness import find_page_error, list_page_notices
from trailhound.web.browser.live_page import HTML_CONTENT_TYPE, LivePage, RenderDeadline
from trailhound.web.browser.request_log import Role
from trailhound.web.browser.subrequests import SubrequestSession, Subresource
from trailhound.web.browser.tab import TabHooks, TabInterceptor
from trailhound.web.errors import FetchError, UnreadableError
from trailhound.web.http.client import HttpClient
from trailhound.web.http.response import IncompletePageError, Response
from trailhound.web.http.robots import RobotsCache

_PDF_HEADER = re.compile(rb"^\W*%PDF-", re.MULTILINE)
_SCRIPT_MARKUP = re.compile(rb"<script|\son\w+\s*=", re.IGNORECASE)


class Renderer:
    """Renders the pages of one crawl. Every request that they make goes through the crawl's HTTP client."""

    def __init__(self, settings: FetchSpec, client: HttpClient, robots: RobotsCache) -> None:
        self._settings = settings
        self._transport = client.transport
        self._session = SubrequestSession(settings, client, robots)
        self._chromium = ChromiumProcess(client.headers["user-agent"])

    def get_host_slots(self, url: str) -> AbstractAsyncContextManager[None]:
        return self._session.get_host_slots(url)

    async def render(self, response: Response, *, is_revisit: bool) -> Response:
        """Return `response` with the HTML that its scripts produce, or unchanged if it has none to run.

        If a script navigates, the result has that `location` and an empty body. Raise IncompletePageError
        if a retry would not complete the page, and otherwise FetchError.
        """
        if not _is_html(response):
            return response
        # Chromium would detect an undeclared encoding differently from the parser.
        markup = html_to_unicode(response.content_type, response.body, url=response.url)[1].encode()
        if not (self._settings.actions or _SCRIPT_MARKUP.search(markup)):
            return response
        document = Subresource(200, {"content-type": HTML_CONTENT_TYPE}, markup)
        deadline = RenderDeadline(self._settings.timeout)
        tab = None
        try:
            async with self._chromium.use_tab() as browser_tab, deadline.timeout:
                context = browser_tab.page.context
                hooks = TabHooks(deadline.extend, partial(self._copy_cookies, context, response.url))
                tab = TabInterceptor(response.url, document, self._session, hooks, is_revisit=is_revisit)
                try:
                    deadline.restart()
                    tab.attach(browser_tab)
                    await hooks.copy_cookies()
                    await browser_tab.page.goto(response.url, wait_until="commit", timeout=0)
                    return await self._read_page(LivePage(browser_tab.page, tab, deadline), response)
                finally:
                    await tab.aclose()
        except TimeoutError:
            message = f"The page had not finished loading after {deadline.seconds:g} seconds (fetch.timeout)."
            raise FetchError("render_timeout", message, retryable=True) from None
        except UnreadableError as error:
            raise FetchError(error.cause, str(error)) from None
        except Error:
            raise FetchError("render_failed", "The browser failed on this page.", retryable=True) from None
        finally:
            # The page's slot is released next, and the host's next page is requested at once.
            if tab and tab.has_sent_request and not _is_cancelling():
                await asyncio.sleep(await self._session.get_host_delay(response.url))

    async def aclose(self) -> None:
        await self._chromium.aclose()

    async def _read_page(self, live: LivePage, response: Response) -> Response:
        """Wait for the page, run the actions, and return the result if it is complete."""
        # Omit the ETag and Last-Modified: scripts can load new data into an unchanged document.
        rendered = replace(
            response,
            content_type=HTML_CONTENT_TYPE,
            body=b"",
            etag=None,
            last_modified=None,
            is_rendered=True,
        )
        tab, actions = live.tab, self._settings.actions
        appearance = await live.wait_until_loaded()
        if tab.location:
            return replace(rendered, location=tab.location)
        error = find_page_error(appearance, tab.log)
        runner = ActionRunner(live)
        if actions and not (error and error.retryable):
            rendered.body = await runner.run_actions(actions)
            live.deadline.restart()
            appearance = await live.inspect()
            error = find_page_error(appearance, tab.log)
            error = error if error and error.retryable else runner.error or error
        else:
            rendered.body = await live.serialize()
        if error:
            raise error if error.retryable else IncompletePageError(error, rendered)
        found = [*runner.notices, *list_page_notices(appearance, tab.log)]
        if live.was_cut_while_growing or any(request.role > Role.AUXILIARY for request in tab.log.pending):
            found.append(notices.STILL_LOADING)
        if not any(action.scroll or action.repeat for action in actions) and await _loads_on_scroll(live):
            found.append(notices.UNUSED_SCROLL)
        return replace(rendered, notices=tuple(dict.fromkeys(found)))

    async def _copy_cookies(self, context: BrowserContext, url: str) -> None:
        """Copy the crawl's script-readable cookies for `url` into `context`."""
        for name, value in self._transport.get_script_cookies(url).items():
            with suppress(Error):  # Chromium rejects some cookies that the jar accepts.
                await context.add_cookies([{"name": name, "value": value, "url": get_origin(url)}])


async def _loads_on_scroll(live: LivePage) -> bool:
    """Return whether scrolling to the end would add content. Requests are detected, but are not sent."""
    live.deadline.restart()
    live.tab.is_offline = True
    request_count = live.tab.log.data_request_count
    return bool(await live.call("probeScrolling")) or live.tab.log.data_request_count > request_count


def _is_cancelling() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def _is_html(response: Response) -> bool:
    is_labelled_html = not response.content_type or "html" in response.content_type.lower()
    return is_labelled_html and not _PDF_HEADER.search(response.body[:1024])
