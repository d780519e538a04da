"""Asynchronous access to the store: off the event loop, and retried during an outage."""

import asyncio
import logging
from collections.abc import Callable
from typing import NamedTuple

from trailhound.errors import StoreOutageError
from trailhound.store import crawls, pages
from trailhound.store.database import Store
from trailhound.store.session import Session
from trailhound.web.html.page import Page, parse_page

_INITIAL_BACKOFF_SECONDS = 0.1
_MAX_BACKOFF_SECONDS = 5.0
logger = logging.getLogger("trailhound")


class StoredPage(NamedTuple):
    """A page that was parsed from its stored body."""

    page: Page
    fetched_at: str


async def retry_on_store_outage[T](operation: Callable[[], T]) -> T:
    """Run `operation` in a thread, retrying on StoreOutageError without limit.

    Only `operation` is repeated, so an outage costs no request and no model call.
    """
    backoff_seconds = _INITIAL_BACKOFF_SECONDS
    while True:
        try:
            return await asyncio.to_thread(operation)
        except StoreOutageError as error:
            logger.warning("%s; retrying in %.1f s", error, backoff_seconds)
            await asyncio.sleep(backoff_seconds)
            backoff_seconds = min(2 * backoff_seconds, _MAX_BACKOFF_SECONDS)


class CrawlStorage:
    """One crawl's part of the store."""

    def __init__(self, store: Store, crawl_id: str, start_number: int | None) -> None:
        self._store = store
        self._crawl_id = crawl_id
        self.start_number = start_number
        """Writes raise SupersededError once the crawl has a later start number. None disables the check."""

    async def read[T](self, operation: Callable[[Session], T]) -> T:
        """Call `operation` with a read session, and return its result."""

        def run_operation() -> T:
            with crawls.open_read_session(self._store, self._crawl_id) as session:
                return operation(session)

        return await retry_on_store_outage(run_operation)

    async def write[T](self, operation: Callable[[Session], T]) -> T:
        """Call `operation` in one transaction, and return its result. After an outage it is called again."""

        def run_operation() -> T:
            with crawls.open_write_session(self._store, self._crawl_id, self.start_number) as session:
                return operation(session)

        return await retry_on_store_outage(run_operation)

    async def load_page(self, url: str, *, keeps_routes: bool) -> StoredPage | None:
        """Parse the stored body of `url`. Return None if the store does not have it."""
        body = await self.read(lambda session: pages.load_body(session, url))
        if body is None:
            return None
        page = await asyncio.to_thread(
            parse_page, url, body.content, body.content_type, keeps_routes=keeps_routes
        )
        return StoredPage(page, body.fetched_at)
