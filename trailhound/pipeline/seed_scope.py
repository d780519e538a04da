"""Decides how much of another host a seed's redirect brings into the default scope. It is pure."""

import re
from urllib.parse import unquote

from trailhound.urls import get_host, get_origin, get_path, get_site
from trailhound.web.domains import get_registrable_domain, strip_port

_LOCALE = (
    r"[a-z]{2}[-_][a-z]{2}|ar|at|au|be|br|ca|ch|cn|cs|cz|da|de|dk|el|en|es|eu|fi|fr|gb|he|hu|id|ie|in|it|ja|jp"
    r"|ko|kr|mx|nb|nl|no|nz|pl|pt|ro|ru|se|sk|sv|th|tr|tw|ua|uk|us|vi|zh"
)
_GENERIC_SEGMENT = re.compile(
    rf"({_LOCALE}|index|default|home(page)?|start(seite)?|welcome|landing|main|portal|site|www"
    r"|web|new|global|intl|accueil|inicio|shop|store|catalog(ue)?|products|pricing|about|blog|news|docs"
    r"|latest|stable)(\.\w+)?",
    re.IGNORECASE,
)


def get_scope_prefix(seed_url: str, final_url: str) -> str:
    """Return the origin of `final_url` if the site of `seed_url` has moved there, or else `final_url`.

    It has moved if the domains are related, if the redirect keeps the path, or if it leads to a home page.
    Any other page may be a profile or a shop on someone else's site, so only its section is in scope.
    """
    path, query = get_path(final_url), final_url.partition("?")[2]
    if _are_hosts_related(get_site(seed_url), get_site(final_url)) and not _is_tenant_page(seed_url, path):
        return get_origin(final_url)
    has_new_query = query not in ("", seed_url.partition("?")[2])
    keeps_path = path.rstrip("/") == get_path(seed_url).rstrip("/")
    is_home_page = all(_GENERIC_SEGMENT.fullmatch(segment) for segment in path.split("/") if segment)
    if (keeps_path or is_home_page) and not (has_new_query and _selects_tenant(query, seed_url)):
        return get_origin(final_url)
    names_file = "." in path.rpartition("/")[2] or path == "/"
    return final_url if names_file else get_origin(final_url) + path


def is_https_upgrade(seed_url: str, target_url: str) -> bool:
    """Return whether `target_url` is https on the host name of the http `seed_url`."""
    has_same_name = strip_port(get_host(seed_url)) == strip_port(get_host(target_url))
    return has_same_name and seed_url.startswith("http:") and target_url.startswith("https:")


def _are_hosts_related(seed_host: str, final_host: str) -> bool:
    """Return whether the seed's domain name is a label of `final_host`, left of its public suffix."""
    seed_domain, final_domain = get_registrable_domain(seed_host), get_registrable_domain(final_host)
    if seed_domain is None or final_domain is None:
        return False
    labels = strip_port(final_host).removesuffix(final_domain.partition(".")[2]).replace("-", "").split(".")
    return seed_domain.partition(".")[0].replace("-", "") in labels


def _is_tenant_page(seed_url: str, final_path: str) -> bool:
    """Return whether the seed's subdomain became a path, as `ann.example.com` becomes `example.com/@ann`."""
    host = strip_port(get_site(seed_url))
    label = host.partition(".")[0]
    is_name = host != get_registrable_domain(host) and not _GENERIC_SEGMENT.fullmatch(label)
    return is_name and label in re.split(r"[/@~]", final_path.lower())


def _selects_tenant(query: str, seed_url: str) -> bool:
    """Return whether `query` selects one of a platform's customers, as `shop=17` or `domain=a.com` does."""
    pattern = r"(^|&)(d|domain|host|id|(shop|store|seller|user|profile|tenant)\w*)="
    is_referral = re.match(r"(from|ref\w*|source|redirect\w*)=", query) is not None
    names_seed = strip_port(get_site(seed_url)) in unquote(query) and not is_referral
    return names_seed or re.search(pattern, query, re.IGNORECASE) is not None
