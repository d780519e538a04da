"""A browser tab that renders one page after another, and keeps nothing of the earlier ones.

Opening a browser context and a renderer process costs several times as much as rendering a small page.
"""

from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from playwright.async_api import BrowserContext, CDPSession, Error, Page

from trailhound.urls import get_origin

type PausedRequest = dict[str, Any]
"""The parameters of a Fetch.requestPaused event."""

_INIT_SCRIPT_PATH = Path(__file__).with_name("renderer.js")
_RESET_PATH = "/trailhound-reset"
_RESET_RESPONSE = {
    "responseCode": 200,
    "responseHeaders": [{"name": "content-type", "value": "text/html"}],
    "body": b64encode(b"<script>sessionStorage.clear(); window.name = ''</script>").decode(),
}


class ReusableTab:
    """The only page of its own browser context. Every request of the page is paused for `request_handler`."""

    def __init__(self, page: Page, devtools: CDPSession) -> None:
        self.page = page
        self.devtools = devtools
        self.use_count = 0
        self.request_handler: Callable[[PausedRequest], None] | None = None

    @classmethod
    async def open(cls, context: BrowserContext) -> Self:
        await context.add_init_script(path=_INIT_SCRIPT_PATH)
        page = await context.new_page()
        tab = cls(page, await context.new_cdp_session(page))
        tab.devtools.on("Fetch.requestPaused", tab._dispatch_request)
        await tab.devtools.send("Fetch.enable")
        await tab.devtools.send("Network.enable", {"maxTotalBufferSize": 0})
        await tab.devtools.send("Network.setCacheDisabled", {"cacheDisabled": True})
        return tab

    async def reset(self) -> None:
        """Unload the page, and delete its cookies, storage and history. No request leaves the browser."""
        origin, self.request_handler = get_origin(self.page.url), None
        # The page's unload handlers may still write, so the data is deleted from an empty page of its origin.
        await self.page.goto(origin + _RESET_PATH, wait_until="domcontentloaded", timeout=0)
        await self.devtools.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "all"})
        await self.devtools.send("Page.resetNavigationHistory")
        await self.page.context.clear_cookies()

    async def _dispatch_request(self, event: PausedRequest) -> None:
        if self.request_handler:
            self.request_handler(event)
            return
        parameters = {"requestId": event["requestId"]}
        with suppress(Error):
            if event["request"]["url"].endswith(_RESET_PATH):
                await self.devtools.send("Fetch.fulfillRequest", parameters | _RESET_RESPONSE)
            else:
                await self.devtools.send("Fetch.failRequest", parameters | {"errorReason": "Aborted"})
