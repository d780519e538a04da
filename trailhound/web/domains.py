"""Registrable domains, by the Public Suffix List. The list is loaded on first use."""

from functools import cache, lru_cache
from typing import Any


@cache
def load_suffix_list() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def strip_port(host: str) -> str:
    return host if host.endswith("]") else host.rsplit(":", 1)[0]


def is_ip_host(host: str) -> bool:
    """Return whether `host`, which may have a port, is an IP address."""
    return host.startswith("[") or host.partition(":")[0].replace(".", "").isdigit()


@lru_cache(4096)
def get_registrable_domain(host: str) -> str | None:
    """Return the public suffix of `host` with one more label, or None for an IP address or a suffix."""
    domain: str | None = None if is_ip_host(host) else load_suffix_list().privatesuffix(strip_port(host))
    return domain


@lru_cache(4096)
def owns_subdomain(parent: str, host: str) -> bool:
    """Return whether no public suffix separates the domain `parent` from its subdomain `host`.

    A single label that is not on the list, such as `localhost`, owns its subdomains.
    """
    parent = strip_port(parent)
    suffix = load_suffix_list().publicsuffix(strip_port(host), accept_unknown=False)
    return len(parent) > len(suffix or "")
