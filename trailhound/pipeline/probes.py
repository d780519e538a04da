"""Requests a page again to test whether its host is available."""

import asyncio
from functools import partial

from msgspec.structs import replace

from trailhound.frontier.entry import Entry, FetchStatus
from trailhound.pipeline.context import CrawlContext
from trailhound.pipeline.download import Download, make_failed_download
from trailhound.pipeline.isolated_request import IsolatedRequest
from trailhound.pipeline.page_request import request_page
from trailhound.web.errors import FetchError, UnreadableError
from trailhound.web.html.page import parse_page


async def download_probe(context: CrawlContext, index: int, entry: Entry) -> Download:
    """Return a download that has a status but no response, so it gives no records and no links."""
    fetcher, fetch_spec = context.services.fetcher, context.config.spec.fetch
    send = partial(request_page, fetcher, entry.url, fetch_spec, context.services.extract_with_selectors)
    try:
        # At depth 0, the response could set cookies for the site's other pages.
        response, page = await IsolatedRequest(context, replace(entry, depth=1), send).fetch_page()
        if page is None and response.location is None:
            # Only the parser recognizes a bot challenge that has status 200.
            await asyncio.to_thread(parse_page, entry.url, response.body, response.content_type)
    except FetchError as error:
        return make_failed_download(index, entry, None, error)
    except UnreadableError as error:
        return Download(index, entry, failure=FetchStatus("failed", error.cause, str(error)))
    return Download(index, entry)
