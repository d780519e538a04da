"""Parses the refresh and robots meta tags."""

import re
from collections.abc import Iterable

from trailhound.web.html.visible_text import Element

MAX_REFRESH_SECONDS = 10
"""A refresh with a longer delay, such as an idle sign-out, is not a redirect: the page has content."""

_REFRESH = re.compile(
    r"\s*+(?=[\d.])(\d*+)[\d.]*+(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*=\s*)?(.*)", re.I | re.S | re.A
)


def get_refresh_href(meta_tags: Iterable[Element]) -> str | None:
    """Return the unresolved target of the first meta refresh, if its delay is at most MAX_REFRESH_SECONDS.

    A refresh inside `noscript` is ignored, because it leads from the content to a "JavaScript required" page.
    """
    for meta in meta_tags:
        if meta.get("http-equiv", "").strip().lower() != "refresh":
            continue
        match = _REFRESH.match(meta.get("content", ""))
        if match and next(meta.iterancestors("noscript"), None) is None:
            return _strip_quotes(match[2]) if float(match[1] or 0) <= MAX_REFRESH_SECONDS else None
    return None


def _strip_quotes(target: str) -> str:
    return target[1:].partition(target[0])[0] if target.startswith(("'", '"')) else target


def has_nofollow(meta_tags: Iterable[Element]) -> bool:
    """Return whether a robots meta tag for this crawler has the rule `nofollow` or `none`."""
    return any(
        not {"nofollow", "none"}.isdisjoint(_split_rules(meta.get("content", "")))
        for meta in meta_tags
        if meta.get("name", "").strip().lower() in ("robots", "trailhound")
    )


def _split_rules(content: str) -> list[str]:
    # The `none` of `max-image-preview: none` is a value, not a rule.
    return re.split(r"[\s,;]+", re.sub(r":\s*", ":", content.lower()))
