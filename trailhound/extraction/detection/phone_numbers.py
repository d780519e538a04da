"""Checks a sequence of digits against the numbering plans of the countries that a page may be from."""

import re
from urllib.parse import urlsplit

from trailhound.web.html.page import Page

_ENGLISH_REGIONS = ("US", "GB", "AU", "IN", "IE", "NZ", "ZA")
_DISTINCTIVE_FORMAT = re.compile(r"[+(]|(?:1[-. ])?\d{3}[-.]\d{3}[-.]\d{4}$")


def is_phone_number(text: str, page: Page) -> bool:
    """Return whether `text` has a format that only phone numbers have, or is valid in a region of `page`."""
    if _DISTINCTIVE_FORMAT.match(text):
        return True
    from phonenumbers import PhoneNumberMatcher

    return any(
        match.raw_string == text
        for region in _find_regions(page)
        for match in PhoneNumberMatcher(text, region)
    )


def _find_regions(page: Page) -> set[str]:
    """Return the country codes that the page's `lang` and its top-level domain suggest."""
    from babel.core import get_global

    language, *subtags = re.split(r"[-_]", page.tree.get("lang", "").lower() or "en")
    likely_region = str(get_global("likely_subtags").get(language, "")).rpartition("_")[2]
    top_level_domain = (urlsplit(page.url).hostname or "").rpartition(".")[2]
    regions = {code.upper() for code in (*subtags, likely_region, top_level_domain) if len(code) == 2}
    return regions.union(_ENGLISH_REGIONS) if language == "en" else regions
