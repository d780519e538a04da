"""The hosts, and the sections of other sites, that a crawl may fetch from. This module is not replayed."""

from collections.abc import Iterator, Sequence

from trailhound.urls import get_host, get_site
from trailhound.web.domains import is_ip_host, owns_subdomain, strip_port

OUT_OF_SCOPE = "out_of_scope"
FOREIGN_SITE = "foreign_site"
"""The rejection reason of a URL on a host of which only the section that a seed redirects to is in scope."""


class HostScope:
    """The hosts that a crawl may fetch from, and the site that each belongs to.

    The scope is `allow_hosts` if that is not None, else the added hosts and sections. Hosts include their
    subdomains, but an added host never includes those across a public suffix.
    """

    def __init__(self, allow_hosts: Sequence[str] | None) -> None:
        self._allowed_hosts = None if allow_hosts is None else frozenset(allow_hosts)
        self._sites_by_host: dict[str, str] = {}
        self._sections_by_host: dict[str, frozenset[str]] = {}

    def add_host(self, host: str, site: str) -> None:
        """Attribute `host`, a seed's host or redirect target, to `site`, unless it has a site already."""
        self._sites_by_host.setdefault(host.removeprefix("www."), site)

    def add_prefix(self, prefix: str, site: str) -> None:
        """Add the host of `prefix` if it is an origin. If it has a path, add only the URLs at or below it."""
        if prefix.count("/") == 2:
            self.add_host(get_host(prefix), site)
        else:
            host = get_site(prefix)
            section = "/" + prefix.split("/", 3)[3].rstrip("/")
            self._sections_by_host[host] = self._sections_by_host.get(host, frozenset()) | {section}

    def find_site(self, host: str) -> str | None:
        """Return the site of `host` or of its nearest added parent domain, or None."""
        host = host.removeprefix("www.")
        if site := self._sites_by_host.get(host):
            return site
        parent = next((domain for domain in _iter_domains(host) if domain in self._sites_by_host), None)
        return self._sites_by_host[parent] if parent and owns_subdomain(parent, host) else None

    def contains_host(self, host: str) -> bool:
        """Return whether all of `host` is in scope. An allowed host without a port matches every port."""
        if self._allowed_hosts is None:
            return self.find_site(host) is not None
        return not self._allowed_hosts.isdisjoint([*_iter_domains(host), *_iter_domains(strip_port(host))])

    def get_rejection_reason(self, url: str, depth: int) -> str | None:
        """Return None if `url` is in scope. The default scope admits every redirect of a seed (depth 0)."""
        if self.contains_host(get_host(url)):
            return None
        if self._allowed_hosts is not None:
            return OUT_OF_SCOPE
        if depth == 0:
            return None
        if (sections := self._sections_by_host.get(get_site(url))) is None:
            return OUT_OF_SCOPE
        target = url[url.index("/", 8) :]
        is_in_section = any(
            target.startswith(section) and target[len(section) :][:1] in ("", "/", "?", "&", "#")
            for section in sections
        )
        return None if is_in_section else FOREIGN_SITE


def _iter_domains(host: str) -> Iterator[str]:
    """Yield `host` and then its parent domains, each with the port of `host`. An IP address has none."""
    yield host
    if not is_ip_host(host):
        while "." in host:
            host = host.partition(".")[2]
            yield host
