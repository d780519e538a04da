import shutil

import pytest
from playwright.async_api import async_playwright


@pytest.fixture
async def browser_page():
    """A Chromium page. `errors` collects its console messages and errors, `requested_urls` its requests."""
    async with async_playwright() as playwright:
        chromium = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await (await chromium.new_context()).new_page()
        page.errors, page.requested_urls = [], []
        page.on("console", lambda message: page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(error))
        page.on("request", lambda request: page.requested_urls.append(request.url))
        yield page
        await chromium.close()
