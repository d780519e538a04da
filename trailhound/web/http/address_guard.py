"""SSRF protection: only public IP addresses, and those that the operator allows, may be contacted."""

import os
import re
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from urllib.parse import urlsplit

from trailhound.errors import ConfigurationError
from trailhound.urls import normalize_url

ALLOW_PRIVATE_VARIABLE = "TRAILHOUND_ALLOW_PRIVATE"

_HOST_AND_PORT = re.compile(r"(?P<host>[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>\d{1,5}))?", re.IGNORECASE)
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Networks that `is_global` accepts in some Python releases, and the address of Azure's host agent.
_EXTRA_PRIVATE_NETWORKS = [
    ip_network(cidr) for cidr in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "3fff::/20")
]


class AddressGuard:
    """Decides whether a connection to a host, port and IP address is allowed.

    Each entry of `allowed` is a host, a host:port pair or a CIDR block that is allowed although it is not
    public. `allow_all` disables the check.
    """

    def __init__(self, allowed: Iterable[str] = (), *, allow_all: bool = False) -> None:
        self._allow_all = allow_all
        self._networks: list[IPv4Network | IPv6Network] = []
        self._endpoints: set[tuple[str, int | None]] = set()
        for entry in allowed:
            try:
                self._networks.append(ip_network(entry, strict=False))
            except ValueError:
                self._endpoints.add(_parse_endpoint(entry))

    @classmethod
    def from_environment(cls) -> AddressGuard:
        """Create a guard from TRAILHOUND_ALLOW_PRIVATE, which is a boolean or a list of `allowed` entries."""
        setting = os.environ.get(ALLOW_PRIVATE_VARIABLE, "").strip().lower()
        if setting in ("1", "true", "yes", "on"):
            return cls(allow_all=True)
        if setting in ("0", "false", "no", "off"):
            return cls()
        return cls(setting.replace(",", " ").split())

    def allow_url(self, url: str) -> None:
        """Add the host and port of the normalized `url` to the allowed endpoints."""
        self._endpoints.add(get_endpoint(url))

    def is_trusted(self, host: str, port: int) -> bool:
        """Return whether `host` is allowed on `port` regardless of the addresses it resolves to."""
        return self._allow_all or (host, port) in self._endpoints or (host, None) in self._endpoints

    def is_allowed(self, host: str, port: int, address: str) -> bool:
        """Return whether `host` may be contacted at `address`, an IP address that it resolved to."""
        if self.is_trusted(host, port) or self.is_trusted(address, port):
            return True
        destination = _unwrap_ipv4(ip_address(address))
        return _is_public(destination) or any(destination in network for network in self._networks)


def get_endpoint(url: str) -> tuple[str, int]:
    """Return the host (without IPv6 brackets) and the port that `url` connects to."""
    parts = urlsplit(url)
    default_port = 443 if parts.scheme == "https" else 80
    return parts.hostname or "", default_port if parts.port is None else parts.port


def _parse_endpoint(entry: str) -> tuple[str, int | None]:
    """Parse a host or host:port `entry`. A port of None stands for all ports."""
    match = _HOST_AND_PORT.fullmatch(entry)
    url = normalize_url(f"http://{entry}/", "/") if match else None
    if match is None or url is None:
        raise ConfigurationError(
            f"{ALLOW_PRIVATE_VARIABLE} must be true, or a list of hosts, host:port pairs and CIDR blocks "
            f"separated by commas; {entry!r} is none of these"
        )
    host, port = get_endpoint(url)
    return host, port if match["port"] else None


def _unwrap_ipv4(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Return the IPv4 address embedded in an IPv4-mapped, NAT64 or 6to4 `address`, or else `address`."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    is_unicast = address in _GLOBAL_UNICAST if address.version == 6 else not address.is_multicast
    return (
        is_unicast
        and address.is_global
        and not any(address in network for network in _EXTRA_PRIVATE_NETWORKS)
    )
