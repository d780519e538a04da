"""The plain Playwright script that rendering is compared with: one browser context, and a tab for each page.

Usage: playwright_script.py WAIT CONCURRENCY URL... It prints the items of all pages as a JSON list.
WAIT is `networkidle`, which suits any site, or `selector`, which needs to know the site's markup.
"""

import asyncio
import json
import os
import shutil
import sys

from playwright.async_api import BrowserContext, async_playwright


async def read_items(context: BrowserContext, url: str, wait: str, slots: asyncio.Semaphore) -> list[str]:
    async with slots, await context.new_page() as page:
        await page.goto(url, wait_until="networkidle" if wait == "networkidle" else "commit")
        await page.wait_for_selector(".card")
        return await page.locator(".card h2").all_text_contents()


async def main(wait: str, concurrency: str, *urls: str) -> None:
    executable_path = shutil.which(os.environ.get("TRAILHOUND_CHROMIUM", "chromium"))
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=executable_path)
        context, slots = await browser.new_context(), asyncio.Semaphore(int(concurrency))
        pages = await asyncio.gather(*(read_items(context, url, wait, slots) for url in urls))
        await browser.close()
    print(json.dumps([item for items in pages for item in items]))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
