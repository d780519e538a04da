"""Resolves host names with the system's resolver, so that a lookup that hangs delays no other.

getaddrinfo cannot be cancelled, and the event loop's thread pool is small (uvloop runs two lookups at a
time). Each lookup therefore gets its own daemon thread, which does not delay the process's exit either.
"""

import asyncio
import socket
import threading
from concurrent.futures import Future

from trailhound.web.http.descriptors import DescriptorError, is_descriptor_exhaustion

type ResolvedAddress = tuple[socket.AddressFamily, str]

_pending_lookups: dict[str, Future[list[ResolvedAddress]]] = {}
_pending_lock = threading.Lock()


async def resolve_host(host: str) -> list[ResolvedAddress]:
    """Return the addresses of `host`, or raise OSError. Concurrent calls for one host share a thread."""
    if host.rstrip(".").endswith(".localhost"):
        host = "localhost"  # RFC 6761 reserves these names for loopback, but not every resolver knows them.
    with _pending_lock:
        if (lookup := _pending_lookups.get(host)) is None:
            lookup = Future()
            lookup.set_running_or_notify_cancel()  # Cancelling one caller must not cancel the others.
            threading.Thread(target=_run_lookup, args=(host, lookup), name="dns", daemon=True).start()
            _pending_lookups[host] = lookup
    return await asyncio.wrap_future(lookup)


def is_lookup_pending(host: str) -> bool:
    return host in _pending_lookups


def _run_lookup(host: str, lookup: Future[list[ResolvedAddress]]) -> None:
    try:
        try:
            infos = socket.getaddrinfo(
                host, None, socket.AF_UNSPEC, socket.SOCK_STREAM, 0, socket.AI_ADDRCONFIG
            )
        finally:
            with _pending_lock:
                del _pending_lookups[host]
    except Exception as error:
        lookup.set_exception(DescriptorError() if is_descriptor_exhaustion(error) else error)
    else:
        lookup.set_result([(family, _format_address(address)) for family, _, _, _, address in infos])


def _format_address(socket_address: tuple[object, ...]) -> str:
    """Return the IP address in `socket_address`, with the scope id that a link-local IPv6 address needs."""
    address, _, *ipv6_fields = socket_address
    return f"{address}%{ipv6_fields[1]}" if ipv6_fields and ipv6_fields[1] else str(address)
