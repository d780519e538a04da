"""Builds links that scroll to a quote, using URL text fragments (`#:~:text=`)."""

import re
from typing import Any
from urllib.parse import quote as percent_encode

_EXCERPT_SEPARATOR = re.compile(r"\n| \| ")
_MAX_EXCERPTS = 3
_BOUNDARY_WORD_COUNT = 5
_MAX_TERM_LENGTH = 150


def build_quote_link(url: str, quote: str, data: Any = None) -> str:
    """Return `url` with text directives for excerpts of `quote`.

    A browser highlights each excerpt that it finds, and scrolls to the first. It cannot match an excerpt that
    spans two blocks, so the longest value of the record `data` is added as a fallback.
    """
    excerpts = [excerpt for excerpt in _EXCERPT_SEPARATOR.split(quote) if excerpt.strip()]
    # Prefer long excerpts: a short one, such as a heading, may also appear elsewhere on the page.
    excerpts = sorted(excerpts, key=len, reverse=True)[:_MAX_EXCERPTS]
    values = data.values() if isinstance(data, dict) else ()
    quoted_values = [value for value in values if isinstance(value, str) and value.strip() and value in quote]
    excerpts += sorted(quoted_values, key=len)[-1:]
    directives = "&".join(dict.fromkeys(map(_build_directive, excerpts)))
    return f"{url}{'' if '#' in url else '#'}:~:{directives}" if directives else url


def _build_directive(excerpt: str) -> str:
    """Return the `text=` directive for `excerpt`. A long excerpt is given by its first and last words."""
    words = excerpt.split()
    is_long = len(words) > 2 * _BOUNDARY_WORD_COUNT
    boundaries = [words[:_BOUNDARY_WORD_COUNT], words[-_BOUNDARY_WORD_COUNT:]] if is_long else [words]
    terms = (
        percent_encode(" ".join(boundary)[:_MAX_TERM_LENGTH], safe="").replace("-", "%2D")
        for boundary in boundaries
    )
    return f"text={','.join(terms)}"
