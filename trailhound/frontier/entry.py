"""The frontier's value types: a queued URL, the key of its queue, and the result of a request for it."""

from typing import Literal, NamedTuple

from msgspec import Struct

from trailhound.urls import get_host

EntryKind = Literal["new", "begun", "sitemap"]
DUPLICATE = "duplicate"
"""The cause of a page that was fetched, but whose records another URL has given."""


class QueueKey(NamedTuple):
    """The key of one sub-queue of the frontier. Entries with the same key are eligible or blocked together.

    It is persisted as an array, so its fields must keep their order.
    """

    host: str
    """The URL's host, with its port unless that is the scheme's default."""
    site: str
    """See `Entry.site`."""
    tag: str
    """See `Entry.tag`."""
    kind: EntryKind
    """`new` for a page that has not been requested, `begun` for one that has, or `sitemap`.

    Only `new` pages count against a page limit.
    """


class Entry(Struct, array_like=True, gc=False):
    """A URL in the frontier.

    It is persisted as an array, so a new field must come last and have a default.
    """

    url: str
    """The normalized URL. That of a sitemap ends in `#sitemap`."""
    site: str
    """The seed's site that the URL is attributed to: a host without `www.`."""
    depth: int = 0
    """The number of links between the seed and the URL. A redirect does not increase it."""
    priority: float = 0
    """The sum of the seed's priority, the scorers and the link's rating. Higher is fetched first.

    The `fifo` and `lifo` orders ignore it.
    """
    tag: str = "default"
    """The tag that selects the URL's handler and revisit interval, and by which it can be paused."""
    sequence: int = 0
    """The position in the order of insertion. It is 0 until the innermost layer assigns it."""
    is_sitemap: bool = False
    """Whether the URL is a sitemap and not a page."""
    begun: bool = False
    """Whether the page, or a URL that redirected to it, has been requested and counted against the limits."""
    attempt: int = 0
    """The number of retries so far in this visit. A redirect resets it to 0."""
    visit: int = 0
    """0 for the first visit, and one more for each revisit."""
    via: tuple[str, ...] = ()
    """The URLs that redirected to `url`, in order. The first is the one that was originally queued."""
    rating: float | None = None
    """The link's highest accepted rating, from 0 to 100, or None if it was not rated."""
    relevant_to: tuple[str, ...] = ()
    """The names of the objectives whose relevance threshold the link's rating reached."""
    exact_url: str = ""
    """The URL to request in place of `url`, or "".

    It is set when a redirect's target has session or tracking parameters that normalization removes.
    """
    is_suspect: bool = False
    """Whether the trap rule budgets the link: it was found on a stale page, or is a variant."""
    is_probe: bool = False
    """Whether the request only tests the host. It gives no records or links, and is not counted or stored."""
    stale_depth: int = 0
    """For a suspect link, the number of consecutive suspect links that led to it, with itself. Else 0."""
    is_variant: bool = False
    """Whether the URL seems to select other filters, another order or another session of a known page."""
    source_url: str = ""
    """For a suspect link, the URL of the page on which it was found. Else ""."""
    session_key: int = 0
    """A hash of the URL without its session id, or 0. The trap layer clears it for the first such URL."""
    is_next_page: bool = False
    """Whether the page continues a listing. It has the depth of the listing's first page, but is no seed."""
    expects_json: bool = False
    """Whether the page continues a JSON listing, so that any other response is a failure."""

    @property
    def queue_key(self) -> QueueKey:
        """The key of the sub-queue that holds this entry."""
        kind: EntryKind = "sitemap" if self.is_sitemap else "begun" if self.begun else "new"
        return QueueKey(get_host(self.url), self.site, self.tag, kind)

    @property
    def first_url(self) -> str:
        """The URL that was originally queued, before any redirect."""
        return self.via[0] if self.via else self.url


class FetchStatus(Struct, omit_defaults=True, gc=False):
    """The result of one request for an `Entry`."""

    status: Literal["fetched", "failed", "skipped", "moved", "returned"] = "fetched"
    """One of:

    - `fetched`: the request succeeded.
    - `failed`: the request or the parsing failed.
    - `skipped`: a rule excluded the page, such as robots.txt or an unsupported content type.
    - `moved`: the page redirects to `location`.
    - `returned`: the lease ended without a result for the entry, which is queued again at its old position.
    """
    cause: str = ""
    """The slug of the reason for `failed` or `skipped`, such as `http_404`.

    With `fetched` it is `duplicate`: the page's links are followed, but it is counted as skipped.
    """
    detail: str = ""
    """The cause as a message for the user."""
    retryable: bool = False
    """Whether the failure may be transient, so that `frontier.retry` applies."""
    pause_host: bool = False
    """Whether to pause all requests to the host, for `retry_after` seconds or else the backoff delay."""
    retry_after: float | None = None
    """The minimum delay in seconds before the next attempt, such as that of a `Retry-After` header."""
    stale: bool = False
    """Whether the page had no new content. The trap layer counts such pages."""
    location: str = ""
    """The normalized target of a redirect."""
    location_site: str = ""
    """The site that `location` is attributed to."""
    exact_location: str = ""
    """The target before normalization, if that differs. It becomes the target's `Entry.exact_url`."""
    host_down: bool = False
    """Whether the host is unreachable: its robots.txt could not be fetched, so the page was not requested."""
    notices: tuple[str, ...] = ()
    """With `fetched`, why the page may have more content than was read, as slugs of `web.notices`."""


def to_sitemap_url(url: str) -> str:
    """Return the URL under which the sitemap at `url` is queued.

    No page URL has the fragment `#sitemap`, so a page and a sitemap at one URL are not duplicates.
    """
    return url.partition("#")[0] + "#sitemap"
