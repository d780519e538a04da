"""Shares one Chromium among the tests of a module, because a launch takes longer than most tests."""

import pytest
import pytest_asyncio

from trailhound.web.browser.chromium import ChromiumProcess


class SharedChromiumProcess(ChromiumProcess):
    async def aclose(self):
        """Keep the browser open when a fetcher closes."""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared_chromium():
    """Make every renderer use one browser for each user agent. Tests must run on the module's event loop."""
    processes = {}

    def get_process(user_agent):
        return processes.setdefault(user_agent, SharedChromiumProcess(user_agent))

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("trailhound.web.browser.renderer.ChromiumProcess", get_process)
        yield
    for process in processes.values():
        await ChromiumProcess.aclose(process)
