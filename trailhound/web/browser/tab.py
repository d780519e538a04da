"""Intercepts every request of one browser page, and fulfills or fails it.

It uses the DevTools protocol's Fetch domain. Playwright's routes would not see redirects, and would answer
CORS preflights themselves.
"""

import asyncio
import math
import re
import time
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Error

from trailhound.spec.fetch import HEADER_VALUE, MANAGED_HEADER
from trailhound.urls import get_origin
from trailhound.web.browser.request_log import LoggedRequest, RequestLog, Role
from trailhound.web.browser.reusable_tab import PausedRequest, ReusableTab
from trailhound.web.browser.subrequests import Subrequest, SubrequestSession, Subresource
from trailhound.web.errors import FetchError
from trailhound.web.http.cookies import get_cookie_scope, use_cookie_scope
from trailhound.web.http.response import Headers, check_status

MAX_SUBREQUESTS = 1000
MAX_PAGE_BYTES = 100 * 2**20
_KINDS_BY_RESOURCE_TYPE = {
    "Script": "script",
    "Stylesheet": "style",
    "XHR": "data",
    "Fetch": "data",
    "Preflight": "data",
    "Document": "data",
}
_ALLOWED_METHODS = ("GET", "HEAD", "POST", "OPTIONS")
_DROPPED_REQUEST_HEADERS = re.compile(r"sec-ch-.*|accept-language")
_DROPPED_RESPONSE_HEADERS = re.compile(r"set-cookie|link|alt-svc|refresh|report.*|nel|x-robots-tag")
_NO_CONTENT = Subresource(204, {}, b"")
_EMPTY_STYLE_SHEET = Subresource(200, {"content-type": "text/css", "access-control-allow-origin": "*"}, b"")
# A failed image would run `onerror` handlers, which replace its URL.
_BLANK_IMAGE = Subresource(
    200, {"content-type": "image/gif"}, b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
)


@dataclass
class TabHooks:
    """What a `TabInterceptor` needs from its renderer."""

    extend_deadline: Callable[[float], None]
    """Called with the seconds of each wait for a host's delay."""
    copy_cookies: Callable[[], Awaitable[None]]
    """Called after a response that sets cookies, before the page receives it."""


class TabInterceptor:
    """The request handler of the page at `url`, whose `document` is already fetched."""

    def __init__(
        self,
        url: str,
        document: Subresource,
        session: SubrequestSession,
        hooks: TabHooks,
        *,
        is_revisit: bool,
    ) -> None:
        self._url = url
        self._document = document
        self._session = session
        self._hooks = hooks
        self._is_revisit = is_revisit
        # Playwright calls the handler from its own task, which does not have the page's context.
        self._cookie_scope = get_cookie_scope()
        self._main_frame_id: str | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._fetch_tasks: dict[LoggedRequest, asyncio.Task[Subresource]] = {}
        self._request_count = self._received_bytes = 0
        self._may_reload = True
        self._may_submit = False
        self.log = RequestLog(url)
        self.location: str | None = None
        """The first other URL that the page tried to navigate to."""
        self.limit_error: FetchError | None = None
        self.has_sent_request = False
        self.is_offline = False
        """If true, requests are logged but not sent."""

    def attach(self, tab: ReusableTab) -> None:
        self._devtools, tab.request_handler = tab.devtools, self._start_handler

    def start_action(self, *, is_click: bool) -> None:
        """Renew the limits on requests. A click may submit a form to the page's origin, or reload it."""
        self._request_count = self._received_bytes = 0
        self._may_reload = self._may_submit = is_click
        self.log.start_action()

    def abandon_request(self, request: LoggedRequest) -> None:
        """Fail the pending `request` with a timeout, so that the page goes on without it."""
        if task := self._fetch_tasks.get(request):
            task.cancel()

    async def aclose(self) -> None:
        self.is_offline = True
        tasks = [*self._tasks, *self._fetch_tasks.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _start_handler(self, event: PausedRequest) -> None:
        with use_cookie_scope(self._cookie_scope):
            task = asyncio.create_task(self._handle_event(event))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _handle_event(self, event: PausedRequest) -> None:
        resource = await self._get_resource(event)
        with suppress(Error):  # The page may have been closed, or may have cancelled the request.
            if resource is None:
                await self._devtools.send(
                    "Fetch.failRequest", {"requestId": event["requestId"], "errorReason": "Failed"}
                )
            else:
                await self._devtools.send(
                    "Fetch.fulfillRequest", {"requestId": event["requestId"], **_encode_response(resource)}
                )

    async def _get_resource(self, event: PausedRequest) -> Subresource | None:
        """Return the response for the browser, or None to fail the request."""
        resource_type, request = event["resourceType"], event["request"]
        if resource_type == "Document":
            return await self._handle_navigation(event)
        if resource_type == "Image":
            return _BLANK_IMAGE
        # Chromium gives the scripts of workers the type `Other`.
        kind = "script" if _is_worker_script(event) else _KINDS_BY_RESOURCE_TYPE.get(resource_type)
        is_stream = _get_headers(event).get("accept") == "text/event-stream"
        if kind is None or is_stream or request["method"] not in _ALLOWED_METHODS:
            return None
        resource = await self._fetch_resource(event, kind)
        if kind == "style" and (resource is None or resource.status >= 400):
            return _EMPTY_STYLE_SHEET  # Bundlers abort loading the page if a style sheet fails.
        return resource

    async def _handle_navigation(self, event: PausedRequest) -> Subresource:
        """Serve the document first. Later, load a postback or a reload, and record any other URL."""
        url, method = event["request"]["url"], event["request"]["method"]
        if self._main_frame_id is None:
            self._main_frame_id = event["frameId"]
            return self._document
        if event["frameId"] != self._main_frame_id:
            return _NO_CONTENT
        if method == "GET" and url != self._url.partition("#")[0]:
            self.location = self.location or url + event["request"].get("urlFragment", "")
        elif (
            self._may_reload
            if method == "GET"
            else self._may_submit and get_origin(url) == get_origin(self._url)
        ):
            self._may_submit, self._may_reload = False, method != "GET"
            if (resource := await self._fetch_resource(event, "data")) and resource.status < 400:
                return resource
        return _NO_CONTENT  # A 204 leaves the frame unchanged.

    async def _fetch_resource(self, event: PausedRequest, kind: str) -> Subresource | None:
        """Send the request of `event`, and log its result."""
        url, method, headers = event["request"]["url"], event["request"]["method"], _get_headers(event)
        content = b"".join(
            b64decode(part.get("bytes", "")) for part in event["request"].get("postDataEntries", [])
        )
        is_prefetch = any("prefetch" in name or value == "prefetch" for name, value in headers.items())
        logged = self.log.start_request(
            url, method=method, content=content, kind=kind, is_prefetch=is_prefetch
        )
        if event["resourceType"] == "Document":
            logged.role = Role.REQUIRED
        if self.is_offline or not self._is_within_limits(logged):
            self.log.pending.discard(logged)
            return None
        request = Subrequest(
            url,
            method,
            _filter_headers(headers, _DROPPED_REQUEST_HEADERS),
            content or None,
            is_static=kind != "data",
            is_auxiliary=logged.role is Role.AUXILIARY and kind != "style",
            is_revisit=self._is_revisit,
        )
        resource, error = None, None
        try:
            resource = await self._await_response(request, logged)
            self._received_bytes += len(resource.body)
            if "set-cookie" in resource.headers:
                await self._hooks.copy_cookies()
            if resource.status >= 400:
                check_status(resource.status, resource.headers, is_conditional=False)
        except FetchError as request_error:
            error = request_error
        self.log.finish_request(logged, error)
        return resource

    async def _await_response(self, request: Subrequest, logged: LoggedRequest) -> Subresource:
        def record_sending() -> None:
            logged.sent_at, self.has_sent_request = time.monotonic(), True

        def record_wait(seconds: float) -> None:
            logged.sent_at = time.monotonic() + seconds
            if math.isfinite(seconds) and not logged.is_poll:
                self._hooks.extend_deadline(seconds)

        task = asyncio.create_task(self._session.fetch(request, on_wait=record_wait, on_send=record_sending))
        self._fetch_tasks[logged] = task
        await asyncio.wait([task])
        del self._fetch_tasks[logged]
        if task.cancelled():
            message = f"No response arrived within {logged.elapsed_seconds:.0f} seconds."
            raise FetchError("timeout", message, retryable=True)
        return task.result()

    def _is_within_limits(self, request: LoggedRequest) -> bool:
        """Count `request`. Past a limit, return False, and fail the page unless the request is auxiliary."""
        self._request_count += 1
        if self._request_count <= MAX_SUBREQUESTS and self._received_bytes <= MAX_PAGE_BYTES:
            return True
        if request.role > Role.AUXILIARY:
            self.limit_error = FetchError(
                "render_limit",
                f"The page requested more than {MAX_SUBREQUESTS} files or {MAX_PAGE_BYTES // 2**20} MiB.",
            )
        return False


def _is_worker_script(event: PausedRequest) -> bool:
    url = event["request"]["url"].partition("?")[0]
    is_prefetch = "sec-purpose" in _get_headers(event)
    return event["resourceType"] == "Other" and url.endswith((".js", ".mjs")) and not is_prefetch


def _get_headers(event: PausedRequest) -> Headers:
    return {name.lower(): value for name, value in event["request"]["headers"].items()}


def _encode_response(resource: Subresource) -> dict[str, Any]:
    """Return `resource` as parameters of Fetch.fulfillRequest."""
    headers = _filter_headers(resource.headers, _DROPPED_RESPONSE_HEADERS)
    return {
        "responseCode": resource.status,
        "responsePhrase": "Status",  # Chromium has no default for a non-standard status.
        "responseHeaders": [{"name": name, "value": value} for name, value in headers.items()],
        "body": b64encode(resource.body).decode(),
    }


def _filter_headers(headers: Headers, excluded_names: re.Pattern[str]) -> Headers:
    """Return the `headers` that are valid, not managed by the client, and not matched by `excluded_names`."""
    return {
        name: value
        for name, value in headers.items()
        if HEADER_VALUE.fullmatch(value)
        and not (MANAGED_HEADER.fullmatch(name) or excluded_names.fullmatch(name))
    }
