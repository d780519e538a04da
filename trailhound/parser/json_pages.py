"""What the parse stage computes for a JSON page in place of the rules for HTML."""

import re
from collections.abc import Sequence
from zlib import crc32

from trailhound.frontier.entry import FetchStatus
from trailhound.parser.page_identity import PageIdentity, hash_parts
from trailhound.urls import get_resource_key, normalize_url
from trailhound.web.html.duplicate_content import PageFingerprints
from trailhound.web.json.envelope import find_error_message, iter_hrefs, remove_envelope
from trailhound.web.json.values import format_json

_NOT_FOUND = re.compile(r"not[ _-]?found|does not exist|no such|\b(?:404|410)\b", re.IGNORECASE)


def find_error_status(data: object) -> FetchStatus | None:
    """Return the status of a response that reports an error with HTTP status 200, or None for any other."""
    if (message := find_error_message(data)) is None:
        return None
    detail = f"It has status 200, but its JSON is an error: {message}"
    if _NOT_FOUND.search(message):
        return FetchStatus("skipped", "error_page", detail)
    return FetchStatus("failed", "json_error", detail, retryable=True)


def identify_json_page(url: str, data: object, selected_values: Sequence[object]) -> PageIdentity:
    """Return an identity that two URLs of one path share if they list the same items."""
    fingerprint = hash_parts([get_resource_key(url), format_json([remove_envelope(data), selected_values])])
    return PageIdentity(fingerprint=fingerprint, twin_key=fingerprint)


def compute_json_fingerprints(data: object) -> PageFingerprints:
    """Return a hash without the envelope, so that a listing is stale if it repeats the items of another."""
    return PageFingerprints([crc32(format_json(remove_envelope(data)).encode())], numeric_lines=[])


def list_link_urls(url: str, data: object) -> list[str]:
    """Return the distinct URLs that `data` names outside its envelope."""
    urls = (normalize_url(url, href) for href in dict.fromkeys(iter_hrefs(remove_envelope(data))))
    return list(filter(None, dict.fromkeys(urls)))
