"""An in-process DNS table, so that tests send no query."""

import socket
import threading
from ipaddress import ip_address


def install_dns_table(monkeypatch, addresses_by_host):
    """Replace getaddrinfo. A host maps to an address, or to an Event that the lookup blocks on."""
    real_getaddrinfo = socket.getaddrinfo

    def get_address_info(host, port, *args, **kwargs):
        entry = addresses_by_host.get(host, host)
        if isinstance(entry, threading.Event):
            entry.wait(60)
        try:
            ip_address(entry)
        except ValueError:
            raise socket.gaierror(socket.EAI_NONAME, "unknown host") from None
        return real_getaddrinfo(entry, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)

    monkeypatch.setattr(socket, "getaddrinfo", get_address_info)
