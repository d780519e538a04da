"""Recognises requests that are no part of a page's content, by the generic words in their URLs."""

import re
from urllib.parse import urlsplit

_TRACKER_WORDS = (
    r"\w*(?:analytics|tagmanager|telemetry|syndication)\w*|tracker|tracking|track|beacon|pixel|collect"
    r"|pageviews?|impressions?|rum|gtag|gtm|ad(?:server|services?|system|frame|loader|sense|sby\w+)"
    r"|advert(?:ising|isement)?|prebid|heartbeat|ping|consent"
)
_TRACKER = re.compile(rf"(?<![a-z])(?:{_TRACKER_WORDS})(?![a-z])")
_AMBIGUOUS_TRACKER = re.compile(
    r"(?<![a-z])(?:ads?|adverts|banners?|promos?|sponsors?|stats?|metrics|logs?|hit|counter|chat)(?![a-z])"
)
_LONG_POLL = re.compile(
    r"(?<![a-z])(?:\w*poll(?:ing)?|comet|socket|sockjs|signalr|subscribe|notifications?|presence)(?![a-z])"
)
_AMBIGUOUS_LONG_POLL = re.compile(
    r"(?<![a-z])(?:updates|live|stream|listen|watch|wait|sse|push|hub)(?![a-z])"
)
_API = re.compile(r"(?<![a-z])(?:api|json|graphql|rest|data)(?![a-z])")
_SESSION = re.compile(
    r"(?<![a-z])(?:me|whoami|user|session|auth|token|refresh|account|profile|cart|basket|wishlist)(?![a-z])"
)


def is_tracker_url(url: str, *, includes_ambiguous: bool) -> bool:
    """Return whether the host or path of `url` names an advert or a tracker.

    `includes_ambiguous` adds words that also name content, as `/api/ads` does on a site of classified ads.
    """
    name = _get_host_and_path(url)
    return bool(_TRACKER.search(name) or (includes_ambiguous and _AMBIGUOUS_TRACKER.search(name)))


def is_long_poll_url(url: str, *, includes_ambiguous: bool) -> bool:
    """Return whether `url` names a channel for updates, whose response may never come.

    `includes_ambiguous` adds words that also name content, as `/live/scores` does.
    """
    name = _get_host_and_path(url)
    return bool(_LONG_POLL.search(name) or (includes_ambiguous and _AMBIGUOUS_LONG_POLL.search(name)))


def is_api_url(url: str) -> bool:
    return _API.search(_get_host_and_path(url)) is not None


def is_session_url(url: str) -> bool:
    """Return whether `url` names the visitor's own data, which an anonymous visitor is normally refused."""
    return _SESSION.search(_get_host_and_path(url)) is not None


def _get_host_and_path(url: str) -> str:
    try:
        parts = urlsplit(url.lower())
    except ValueError:
        return ""
    return parts.netloc + parts.path
