"""An HTTP server for sites that static files cannot provide: slow hosts, a million links, a changing page."""

import argparse
import asyncio
import functools
import itertools
from collections.abc import Callable

import uvloop

from benchmarks.speed.sites import get_linked_pages, render_page

PageSource = Callable[[str], str | None]
"""A function that returns the HTML at a path, or None for a 404."""


def get_host_address(index: int) -> str:
    return f"127.0.0.{index + 1}"


def make_multi_host_site(port: int, host_count: int, page_count: int) -> PageSource:
    """Return a site of `page_count` interlinked pages, spread over `host_count` loopback addresses."""

    def get_url(number: int) -> str:
        return f"http://{get_host_address(number % host_count)}:{port}/p/{number}.html"

    return {
        f"/p/{n}.html": render_page(n, list(map(get_url, get_linked_pages(n, page_count))))
        for n in range(page_count)
    }.get


def make_wide_site(page_count: int, hub_count: int = 100) -> PageSource:
    """Return a site whose root links to `hub_count` hubs, which link to `page_count` leaves in total."""

    def get_page(path: str) -> str | None:
        kind, _, number = path.strip("/").partition("/")
        if kind == "hub":
            return render_page(
                int(number), [f"/leaf/{n}" for n in range(int(number), page_count, hub_count)], size=0
            )
        if kind == "leaf":
            return render_page(int(number), [], size=1000)
        return None if kind else render_page(0, [f"/hub/{n}" for n in range(hub_count)], size=0)

    return get_page


def make_changing_site() -> PageSource:
    """Return a site with one page, whose price changes every 100 requests."""
    request_numbers = itertools.count()
    return lambda path: f"<h1>Widget</h1><b>{next(request_numbers) // 100}</b>" if path == "/" else None


async def handle_connection(
    get_page: PageSource, latency: float, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """Respond to the requests of one keep-alive connection, each after `latency` seconds."""
    try:
        while request := await reader.readuntil(b"\r\n\r\n"):
            text = get_page(request.split()[1].decode())
            body = (text or "").encode()
            status = "404 Not Found" if text is None else "200 OK"
            await asyncio.sleep(latency)
            head = f"HTTP/1.1 {status}\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n"
            writer.write(head.encode() + body)
    except asyncio.IncompleteReadError, ConnectionError:
        writer.close()


async def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("port", type=int)
    parser.add_argument("kind", choices=["slow", "wide", "changing"])
    parser.add_argument("--pages", type=int, default=0)
    parser.add_argument("--hosts", type=int, default=1)
    parser.add_argument("--latency", type=float, default=0)
    options = parser.parse_args()
    get_page = {
        "slow": lambda: make_multi_host_site(options.port, options.hosts, options.pages),
        "wide": lambda: make_wide_site(options.pages),
        "changing": make_changing_site,
    }[options.kind]()
    addresses = [get_host_address(index) for index in range(options.hosts)]
    server = await asyncio.start_server(
        functools.partial(handle_connection, get_page, options.latency), addresses, options.port
    )
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main())
