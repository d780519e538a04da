import asyncio
import resource
from contextlib import suppress

import pytest

from tests.support.dns import install_dns_table
from tests.support.fetchers import open_fetcher
from trailhound.spec import FetchSpec
from trailhound.web.fetcher import Fetcher
from trailhound.web.http import descriptors
from trailhound.web.http.address_guard import AddressGuard


async def test_open_connections_stay_within_half_of_the_limit(monkeypatch):
    open_writers, connection_counts = set(), []

    async def serve_connection(reader, writer):
        open_writers.add(writer)
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while await reader.readuntil(b"\r\n\r\n"):
                await asyncio.sleep(0.01)
                connection_counts.append(len(open_writers))
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nx")
        open_writers.remove(writer)
        writer.close()

    monkeypatch.setattr(descriptors, "_raise_descriptor_limit", lambda: 32)
    hosts = [f"host{index}.test" for index in range(120)]
    install_dns_table(monkeypatch, dict.fromkeys(hosts, "127.0.0.1"))
    async with await asyncio.start_server(serve_connection, "127.0.0.1") as server:
        port = server.sockets[0].getsockname()[1]
        fetcher = Fetcher(FetchSpec(), AddressGuard(["127.0.0.1"]))
        responses = await asyncio.gather(*(fetcher.get(f"http://{host}:{port}/") for host in hosts))
        await fetcher.aclose()
    assert [response.body for response in responses] == [b"x"] * 120
    # The server sees a close later than the client makes it, so allow for one round of requests.
    assert max(connection_counts) <= 16 + 12


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_request_waits_for_a_free_descriptor(serve, host, caplog):
    site = serve({"/": "x"})
    site.origin = site.origin.replace("127.0.0.1", host)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    descriptors.get_socket_budget()
    async with open_fetcher(site) as fetcher:
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        try:
            task = asyncio.create_task(fetcher.get(site.make_url()))
            while "no free file descriptor" not in caplog.text and not task.done():
                await asyncio.sleep(0.01)
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        assert (await task).body == b"x"
    assert site.pages == ["/"]
