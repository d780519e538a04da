"""Helpers for fetcher tests. The fetcher can reach only the test's own servers."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import pytest

from trailhound.spec import FetchSpec
from trailhound.web.errors import FetchError
from trailhound.web.fetcher import Fetcher
from trailhound.web.http.address_guard import AddressGuard


@asynccontextmanager
async def open_fetcher(*sites, **settings) -> AsyncIterator[Fetcher]:
    """Yield a Fetcher that is allowed to contact `sites`. `settings` are the fields of FetchSpec."""
    guard = AddressGuard()
    for site in sites:
        guard.allow_url(site.make_url())
    fetcher = Fetcher(FetchSpec(**settings), guard)
    try:
        yield fetcher
    finally:
        await fetcher.aclose()


async def expect_fetch_error(awaitable):
    """Await `awaitable`, and return the FetchError that it must raise."""
    with pytest.raises(FetchError) as exc_info:
        await awaitable
    return exc_info.value


def make_raw_route(data):
    """Return a route that writes `data` verbatim and closes the connection."""

    def write_response(request):
        request.handler.wfile.write(data)

    return write_response
