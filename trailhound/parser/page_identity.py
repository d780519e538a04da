"""Computes what the pipeline needs to recognise duplicates, stand-in pages and links that end a session."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any, Literal

import msgspec
import stringzilla
from msgspec import Struct

from trailhound.frontier.url_filter import PREFERENCE_SWITCH, SIGN_OUT
from trailhound.urls import get_path, get_resource_key, get_site, normalize_url
from trailhound.web.html.fingerprint import (
    find_canonical_url,
    find_neighbour_parameters,
    get_comparable_text,
    iter_detailed_content,
)
from trailhound.web.html.page import Page
from trailhound.web.html.page_kinds import (
    is_error_page,
    is_parked_page,
    is_sign_in_page,
    is_site_wide,
    remove_url_echo,
)
from trailhound.web.html.visible_text import get_element_text
from trailhound.web.session_urls import is_location_query, is_preference_url, is_sign_out_label

type PageKind = Literal["content", "error", "sign_in", "parked"]
type ContentReader = Literal["selectors", "text", "handler"]

_MIN_SIGNATURE_LENGTH = 30
_MAX_TEXT_LENGTH_WITH_LINKS = 2000
_MAX_UTF8_CHARACTER_BYTES = 4


class IdentityRequest(Struct, array_like=True, gc=False):
    """How to identify a page."""

    reader: ContentReader = "text"
    """What reads the crawl's pages, which determines the differences between two pages that matter."""
    is_redirect_target: bool = False
    """Whether a redirect led here from another page, not only from another spelling of this URL."""
    is_seed: bool = False
    protects_session: bool = False


class PageIdentity(Struct, array_like=True, gc=False):
    """What a page is, independent of the URL by which it was reached."""

    fingerprint: str = ""
    """Equal for two pages if their canonical (or else own) resource key and their content are equal."""
    twin_key: str = ""
    """See `_compute_twin_key`."""
    is_canonical: bool = False
    signature: str = ""
    """See `compute_signature`."""
    kind: PageKind = "content"
    session_links: dict[str, str] = {}
    """The rejection reason of each link that would end or change a signed-in session."""
    detail_hash: str = ""
    """A hash of the content that `signature` omits and the reader can see, without echoes of the URL."""


def identify_page(page: Page, request: IdentityRequest, selected_values: list[Any]) -> PageIdentity:
    """Return the identity of `page`. `selected_values` is the data that the crawl's selectors extract."""
    canonical_url, text = find_canonical_url(page), get_comparable_text(page)
    values = msgspec.json.encode(selected_values).replace(b"https:", b"http:")
    details = [values]
    if request.reader != "selectors":
        details += iter_detailed_content(page, includes_data=request.reader == "handler")
    neighbours = [] if canonical_url else find_neighbour_parameters(page)
    resource_key = get_resource_key(canonical_url or page.url)
    return PageIdentity(
        fingerprint=hash_parts([resource_key, text, *details, *neighbours]),
        twin_key=_compute_twin_key(page, request.reader, text, values),
        is_canonical=canonical_url == page.url,
        signature=compute_signature(page, text),
        kind=_classify_page(page, request),
        session_links=_find_session_links(page) if request.protects_session else {},
        detail_hash=_hash_in_memory(remove_url_echo(b"\0".join(details), page.url)),
    )


def compute_signature(page: Page, text: bytes) -> str:
    """Return a hash of the comparable `text` without echoes of the URL, as a site's error pages share it.

    Return "" if the text is too short to be a message, or if the title names the path as its subject.
    """
    text = remove_url_echo(text, page.url)
    length = len(text[: _MAX_UTF8_CHARACTER_BYTES * _MAX_TEXT_LENGTH_WITH_LINKS].decode(errors="replace"))
    if length < _MIN_SIGNATURE_LENGTH:
        return ""
    if length < _MAX_TEXT_LENGTH_WITH_LINKS:
        # Listings may differ only in where their links lead.
        text += remove_url_echo(
            "\n".join([href or "" for href in page.anchor_hrefs.values()]), page.url
        ).encode()
    title = remove_url_echo(page.title, page.url)
    return "" if title != page.title and len(title.split()) < 3 else _hash_in_memory(text)


def _compute_twin_key(page: Page, reader: ContentReader, text: bytes, values: bytes) -> str:
    """Return a hash that two spellings of one URL share even if a line differs between their responses.

    If selectors read the page, their `values` and the title must agree. Otherwise all text but digits must,
    and the URLs may differ only in the scheme and `www.`.
    """
    target = page.url[page.url.index("/", 8) :]
    if reader == "selectors" and values != b"[]":
        query = target.removeprefix(get_path(page.url))
        return hash_parts([get_resource_key(page.url), query, page.title, values])
    return hash_parts([get_site(page.url), target, text.translate(None, b"0123456789"), values])


def _classify_page(page: Page, request: IdentityRequest) -> PageKind:
    if is_error_page(page, is_redirect_target=request.is_redirect_target):
        return "error"
    if is_sign_in_page(page, is_redirect_target=request.is_redirect_target):
        return "sign_in"
    return "parked" if request.is_seed and request.is_redirect_target and is_parked_page(page) else "content"


def _find_session_links(page: Page) -> dict[str, str]:
    """Return the links that are labelled as a sign-out, or that reload `page` with another preference."""
    reasons = {}
    for anchor in page.tree.iter("a"):
        url = normalize_url(page.base_url, anchor.get("href", ""), keeps_routes=True)
        if url is None or url == page.url:
            continue
        labels = [get_element_text(anchor), anchor.get("aria-label"), anchor.get("title")]
        labels += [image.get("alt") for image in anchor.iter("img")]
        if any(is_sign_out_label(label) for label in labels if label):
            reasons[url] = SIGN_OUT
        elif get_path(url) in (get_path(page.url), "/") and is_preference_url(url):
            # In the page's content, `/offices?country=FR` filters a listing.
            is_filter = is_location_query(url) and not is_site_wide(anchor)
            if not is_filter:
                reasons.setdefault(url, PREFERENCE_SWITCH)
    return reasons


def _hash_in_memory(text: bytes) -> str:
    """Return a fast hash of `text`. It may differ between releases, so it must not be stored."""
    return f"{stringzilla.hash(text):016x}"


def hash_parts(parts: Iterable[str | bytes]) -> str:
    encoded = [part.encode(errors="replace") if isinstance(part, str) else part for part in parts]
    return sha256(b"\0".join(encoded)).hexdigest()[:24]
