"""Tests that launch a browser of their own, or none."""

import sys
from contextlib import suppress

import psutil
import pytest

from tests.support.browser import (
    make_app_html,
    render_url,
)
from tests.support.fetchers import expect_fetch_error, open_fetcher
from tests.support.site import MockSite
from trailhound.errors import ConfigurationError
from trailhound.spec import FetchSpec
from trailhound.web.browser.chromium import ChromiumProcess
from trailhound.web.fetcher import Fetcher
from trailhound.web.http.address_guard import AddressGuard


@pytest.fixture
def site():
    with MockSite() as server:
        yield server


@pytest.mark.parametrize("process_name", ["chrom", "node"])
async def test_killed_browser_fails_page_transiently_and_is_relaunched(site, process_name):
    earlier_processes = set(psutil.Process().children(recursive=True))

    def kill_browser(request):
        for process in set(psutil.Process().children(recursive=True)) - earlier_processes:
            with suppress(psutil.NoSuchProcess):
                if process_name in process.cmdline()[0].rpartition("/")[2]:
                    process.kill()

    site.routes = {"/": make_app_html("load('/data')"), "/data": kill_browser}
    async with open_fetcher(site, render="always") as fetcher:
        error = await expect_fetch_error(render_url(fetcher, site.make_url()))
        site.routes["/data"] = "fine"
        page = await render_url(fetcher, site.make_url())
    assert (error.cause, error.retryable) == ("render_failed", True)
    assert b"[fine]" in page.body


async def test_chromium_blocks_request_that_is_not_intercepted(site):
    chromium = ChromiumProcess("Trailhound")
    try:
        async with chromium.use_tab() as tab:
            with pytest.raises(Exception, match="ERR_PROXY_CONNECTION_FAILED"):
                await (await tab.page.context.new_page()).goto(site.make_url())
    finally:
        await chromium.aclose()
    assert site.log == []


def test_missing_browser_or_extra_raises_configuration_error(monkeypatch):
    monkeypatch.setenv("TRAILHOUND_CHROMIUM", "no-such-browser")
    with pytest.raises(ConfigurationError, match="TRAILHOUND_CHROMIUM"):
        Fetcher(FetchSpec(render="auto"), AddressGuard())
    monkeypatch.delitem(sys.modules, "trailhound.web.browser.renderer")
    monkeypatch.setitem(sys.modules, "playwright.async_api", None)
    with pytest.raises(ConfigurationError, match=r"\[render\]"):
        Fetcher(FetchSpec(render="auto"), AddressGuard())
