"""Selects the proxy for a URL from `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy`."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.request import getproxies_environment

from trailhound.web.http.address_guard import get_endpoint


class EnvironmentProxies:
    """A snapshot of the proxy variables. A lower-case variable overrides its upper-case form."""

    def __init__(self) -> None:
        self._variables = getproxies_environment()
        self._exclusions = self._variables.get("no", "").lower().replace(",", " ").split()

    def get_proxy_url(self, url: str) -> str | None:
        """Return the URL of the proxy for `url`, or None for a direct connection.

        Loopback is always direct, because the proxy would connect to its own machine.
        """
        proxy = (self._variables.get(url.partition(":")[0]) or self._variables.get("all", "")).strip()
        if not proxy:
            return None
        host, port = get_endpoint(url)
        host = host.rstrip(".")
        if _is_loopback(host) or any(_matches_exclusion(host, port, entry) for entry in self._exclusions):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"


def _parse_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    if address := _parse_address(host):
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def _matches_exclusion(host: str, port: int, entry: str) -> bool:
    """Return whether a `no_proxy` entry matches: `*`, a domain, an address, a CIDR block or host:port."""
    if entry == "*":
        return True
    if address := _parse_address(host):
        with suppress(ValueError):
            return address in ip_network(entry.strip("[]"), strict=False)
        return entry in (f"{host}:{port}", f"[{host}]:{port}")
    domain = entry.removesuffix(f":{port}").removeprefix("*").strip(".")
    return host == domain or host.endswith(f".{domain}")
