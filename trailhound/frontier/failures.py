"""Classifies the causes of failed requests. Workflow decisions depend on it, so it is replayed."""

from trailhound.frontier.entry import FetchStatus

ACCESS_DENIED_CAUSES = frozenset({"http_403", "blocked"})
"""Either the URL is forbidden, or a firewall rejects the crawler for a while."""
RATE_LIMIT_CAUSES = ACCESS_DENIED_CAUSES | {"http_429"}
TRANSIENT_CAUSES = RATE_LIMIT_CAUSES | {
    "bad_response",
    "connection",
    "dns",
    "host_down",
    "http_408",
    "http_425",
    "json_error",
    "proxy",
    "render_failed",
    "render_timeout",
    "robots_unavailable",
    "session_expired",
    "timeout",
    "tls",
    "too_slow",
    "truncated",
    *(f"http_{status}" for status in range(500, 600) if status not in (501, 505)),
}
"""The causes that may not recur. Every new start of a crawl requeues the URLs that failed with one."""
SITEMAP_UNAVAILABLE = "sitemap_unavailable"
"""The key of `refused_links` that counts the sitemaps for which `is_sitemap_unavailable` holds."""


def is_sitemap_unavailable(cause: str) -> bool:
    """Return whether a sitemap that failed with `cause` may exist. Some servers use 403 in place of 404."""
    return cause in TRANSIENT_CAUSES and cause not in ACCESS_DENIED_CAUSES


def is_transient_failure(fetch_status: FetchStatus) -> bool:
    return fetch_status.status == "failed" and (
        fetch_status.retryable or fetch_status.cause in TRANSIENT_CAUSES
    )
