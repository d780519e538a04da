"""Launches the user's Chromium without network access of its own."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from playwright.async_api import Browser, Error, Playwright, async_playwright

from trailhound.errors import ConfigurationError
from trailhound.web.browser.reusable_tab import ReusableTab

MAX_TABS = 8
_COMMAND_TIMEOUT_SECONDS = 60
_RESET_TIMEOUT_SECONDS = 5
_MAX_PAGES_PER_TAB = 50
EXECUTABLE_VARIABLE = "TRAILHOUND_CHROMIUM"
SANDBOX_VARIABLE = "TRAILHOUND_CHROMIUM_SANDBOX"

_EXECUTABLE_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
# Request interception misses sockets, prefetches and shared workers. These flags route all such traffic,
# loopback included, to a proxy whose host name cannot be resolved.
_NO_NETWORK_FLAGS = (
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
)
# The first line avoids renderer processes for each window's own interface. The flag replaces Playwright's, so
# the other lines repeat those of its features that affect interception or cause background requests.
_DISABLED_FEATURES_FLAG = (
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,SpareRendererForSitePerProcess,"
    "AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,"
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,PaintHolding,ThirdPartyStoragePartitioning,LensOverlay,"
    "MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,AimEnabled,PreconnectToSearch"
)
_DISABLE_PEER_CONNECTIONS_SCRIPT = """
for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) delete window[name];
"""
# The browser runs untrusted scripts, so it inherits only these variables, and no keys or secrets.
_INHERITED_VARIABLE_PREFIXES = (
    "PATH",
    "HOME",
    "TMP",
    "TEMP",
    "LANG",
    "LC_",
    "TZ",
    "XDG_",
    "LD_",
    "FONTCONFIG",
    "SYSTEMROOT",
)


class ChromiumProcess:
    """A Chromium process that is launched on first use, and again after a crash."""

    def __init__(self, user_agent: str) -> None:
        self._executable_path = _find_executable()
        self._user_agent = user_agent
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._idle_tabs: list[ReusableTab] = []
        self._launch_lock = asyncio.Lock()
        self._tab_semaphore = asyncio.Semaphore(MAX_TABS)

    @asynccontextmanager
    async def use_tab(self) -> AsyncIterator[ReusableTab]:
        """Yield a tab without cookies or storage, for one page. Wait while MAX_TABS tabs are in use."""
        async with self._tab_semaphore:
            browser = await self._ensure_browser()
            tab = self._idle_tabs.pop() if self._idle_tabs else await self._open_tab(browser)
            is_reusable = False
            try:
                yield tab
                is_reusable = await _reset_tab(tab)
            finally:
                if is_reusable and browser is self._browser:
                    self._idle_tabs.append(tab)
                else:
                    with suppress(Error, TimeoutError):
                        async with self._stop_on_failure(browser):
                            await tab.page.context.close()

    async def aclose(self) -> None:
        async with self._launch_lock:
            await self._stop_driver()

    async def _open_tab(self, browser: Browser) -> ReusableTab:
        async with self._stop_on_failure(browser):
            context = await browser.new_context(
                user_agent=self._user_agent, service_workers="block", accept_downloads=False
            )
            await context.add_init_script(_DISABLE_PEER_CONNECTIONS_SCRIPT)
            return await ReusableTab.open(context)

    async def _stop_driver(self) -> None:
        """Stop Playwright's driver process, which closes or kills its browser."""
        playwright, self._browser, self._playwright = self._playwright, None, None
        self._idle_tabs.clear()
        if playwright:
            with suppress(Error):
                await playwright.stop()

    @asynccontextmanager
    async def _stop_on_failure(self, browser: Browser) -> AsyncIterator[None]:
        """Stop `browser` if a command to it fails or hangs, so that the next page launches another."""
        try:
            async with asyncio.timeout(_COMMAND_TIMEOUT_SECONDS):
                yield
        except Error, TimeoutError:
            async with self._launch_lock:
                if self._browser is browser:
                    await self._stop_driver()
            raise

    async def _ensure_browser(self) -> Browser:
        async with self._launch_lock:
            if self._browser is None or not self._browser.is_connected():
                self._browser = await self._launch_browser()
            return self._browser

    async def _launch_browser(self) -> Browser:
        await self._stop_driver()
        self._playwright = await async_playwright().start()
        try:
            return await self._playwright.chromium.launch(
                executable_path=self._executable_path,
                args=[*_NO_NETWORK_FLAGS, _DISABLED_FEATURES_FLAG],
                chromium_sandbox=_is_sandbox_enabled(),
                env={
                    name: value
                    for name, value in os.environ.items()
                    if name.startswith(_INHERITED_VARIABLE_PREFIXES)
                },
                # The worker handles these signals, and lets pages in flight finish.
                handle_sigint=False,
                handle_sigterm=False,
            )
        except Error as error:
            raise ConfigurationError(
                f"{self._executable_path} did not start ({error.message.splitlines()[0]}); "
                f"name another in {EXECUTABLE_VARIABLE}, or set {SANDBOX_VARIABLE}=false "
                "if this system cannot run Chromium's sandbox"
            ) from None


async def _reset_tab(tab: ReusableTab) -> bool:
    """Prepare `tab` for another page, and return whether that succeeded."""
    tab.use_count += 1
    has_popup = len(tab.page.context.pages) > 1
    if has_popup or tab.use_count >= _MAX_PAGES_PER_TAB or not tab.page.url.startswith("http"):
        return False
    try:
        await asyncio.wait_for(tab.reset(), _RESET_TIMEOUT_SECONDS)
    except Error, TimeoutError:
        return False
    return True


def _find_executable() -> str:
    """Return the path of the executable in TRAILHOUND_CHROMIUM, or else of the first one installed."""
    configured = os.environ.get(EXECUTABLE_VARIABLE)
    for candidate in [configured] if configured else _EXECUTABLE_NAMES:
        if path := shutil.which(candidate):
            return path
    raise ConfigurationError(
        f"{EXECUTABLE_VARIABLE} is {configured!r}, which is not an executable"
        if configured
        else f"fetch.render needs Chromium or Chrome: install it, or give its path in {EXECUTABLE_VARIABLE}"
    )


def _is_sandbox_enabled() -> bool:
    """Return whether to enable the sandbox. Chromium cannot run it as root."""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    return not is_root and os.environ.get(SANDBOX_VARIABLE, "").lower() not in ("0", "false")
