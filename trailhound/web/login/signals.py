"""Recognizes the responses that a site gives to a signed-out client. All functions are pure."""

import re
from enum import Enum, auto
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from trailhound.urls import normalize_url, resolve_request_url
from trailhound.web.errors import UnreadableError
from trailhound.web.html.page import Page, parse_page
from trailhound.web.html.page_kinds import is_sign_in_page, is_site_wide
from trailhound.web.http.response import Response
from trailhound.web.json.envelope import find_error_message
from trailhound.web.login.forms import find_forms
from trailhound.web.session_urls import is_sign_in_url, is_sign_out_label, is_sign_out_url

_MAX_SIGN_IN_TEXT_LENGTH = 800
_PAGE_MARKER = re.compile(rb"type\s*=\s*[\"']?password|http-equiv\s*=\s*[\"']?refresh", re.IGNORECASE)
_EXPIRY_WORD = re.compile(r"expired|timed?[-_]?out|unauthori[sz]ed|denied|(logged|signed)[-_]?out", re.I)
_SESSION_WORD = re.compile(
    r"auth(?!or\b)|session|token|(log|sign)\w*[-_ ]?[io]n\b|forbidden|\b40[13]\b", re.I
)
_MAX_SHORT_BODY_BYTES = 2048
_SCRIPT_REDIRECT = re.compile(rb"location(?:\.href\s*=|\s*=|\.replace\(|\.assign\()\s*[\"']([ -!#-&(-~]+)")


class Signal(Enum):
    """Evidence that a request had no valid session. A page that is forbidden to the user can give any."""

    LOGIN_DEMANDED = auto()
    """The response is the login's form page or a redirect to it, or has status 401."""
    DENIED = auto()
    """The response has status 403, is a JSON denial, or redirects to another sign-in or error page."""
    PUBLIC_VIEW = auto()
    """The page has content, but offers to sign in and not to sign out."""


SIGNALS_BY_CAUSE = {
    "http_401": Signal.LOGIN_DEMANDED,
    "http_403": Signal.DENIED,
    "http_419": Signal.DENIED,
    "http_440": Signal.DENIED,
    "render_incomplete": Signal.DENIED,  # The page's request for its data may have been denied.
}


class LoginMarkers(Struct):
    """What identifies a site's login in its responses."""

    urls: list[str]
    """The form page, the URLs that redirect to it, and the form's action."""
    password_names: list[str]
    detects_public_view: bool = True
    """False if the site offers to sign in even to a signed-in user."""

    def is_login_url(self, url: str | None) -> bool:
        """Return whether `url` is one of `urls`, with any query that does not select another page."""
        return url is not None and any(_is_same_page(url, login_url) for login_url in self.urls)


def detect_signal(response: Response, markers: LoginMarkers) -> Signal | None:
    """Return the evidence in `response` that the client is signed out, or None."""
    if response.location is not None:
        return _classify_redirect(response.url, response.location, markers)
    body = response.body
    is_short = len(body) <= _MAX_SHORT_BODY_BYTES
    if is_short and _is_json_denial(body):
        return Signal.DENIED
    script_redirect = _SCRIPT_REDIRECT.search(body) if is_short else None
    paths = [urlsplit(url).path.strip("/").rpartition("/")[2].encode() for url in markers.urls]
    may_link_login = markers.detects_public_view and any(path and path in body for path in paths)
    if not (script_redirect or may_link_login or _PAGE_MARKER.search(body)):
        return None
    try:
        page = parse_page(response.url, body, response.content_type)
    except UnreadableError:
        return None
    if page.refresh_url:
        return _classify_redirect(page.url, page.refresh_url, markers)
    if script_redirect and len(page.text) < 100:
        return _classify_redirect(page.base_url, script_redirect[1].decode(), markers)
    return detect_page_signal(page, markers)


def detect_page_signal(page: Page, markers: LoginMarkers) -> Signal | None:
    """Return the evidence in `page` that the client is signed out, or None."""
    forms = [
        form
        for form in find_forms(page)
        if form.password_names == markers.password_names != [] and not form.is_registration
    ]
    # A form with another action may confirm a change with the user's password.
    forms = [form for form in forms if markers.is_login_url(form.action) or form.is_labelled_sign_in]
    if is_sign_in_page(page, is_redirect_target=False):
        return Signal.LOGIN_DEMANDED
    if has_sign_out_control(page):
        return None
    is_short = forms and sum(len(block.text) for block in page.blocks) <= _MAX_SIGN_IN_TEXT_LENGTH
    if is_short and markers.detects_public_view and not all(is_site_wide(form.element) for form in forms):
        return Signal.LOGIN_DEMANDED
    has_link = any(has_sign_in_path(url) and markers.is_login_url(url) for url in page.get_link_urls())
    return Signal.PUBLIC_VIEW if markers.detects_public_view and (forms or has_link) else None


def has_sign_in_path(url: str) -> bool:
    """Return whether `url` is a sign-in URL even without its host, which may be `account.example.com`."""
    return is_sign_in_url(urlsplit(url)._replace(netloc="host").geturl())


def has_sign_out_control(page: Page) -> bool:
    """Return whether `page` has a link, button or form that signs out."""
    for element in page.tree.iter("a", "button", "form"):
        target = element.get("href") or element.get("action")
        if target and is_sign_out_url(normalize_url(page.base_url, target) or ""):
            return True
        if element.tag != "form" and is_sign_out_label("".join(map(str, element.itertext())).strip()):
            return True
    return False


def _is_json_denial(body: bytes) -> bool:
    """Return whether `body` is a JSON error about the session. Some APIs send it with status 200."""
    try:
        message = find_error_message(msgspec.json.decode(body))
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        return False
    return bool(message and (_EXPIRY_WORD.search(message) or _SESSION_WORD.search(message)))


def _classify_redirect(url: str, location: str, markers: LoginMarkers) -> Signal | None:
    if (target := resolve_request_url(url, location)) is None:
        return None
    parts = urlsplit(target)
    # Where the home page has the form, a redirect to it is usually an ordinary one.
    if markers.is_login_url(target):
        return Signal.LOGIN_DEMANDED if parts.path != "/" or is_sign_in_url(target) else Signal.DENIED
    is_sign_in = has_sign_in_path(target) if parts.netloc == urlsplit(url).netloc else is_sign_in_url(target)
    is_denied = is_sign_in or _EXPIRY_WORD.search(f"{parts.path}?{parts.query}")
    return Signal.DENIED if is_denied else None


def _is_same_page(url: str, login_url: str) -> bool:
    parts, login_parts = urlsplit(url), urlsplit(login_url)
    if (parts.netloc, parts.path.rstrip("/")) != (login_parts.netloc, login_parts.path.rstrip("/")):
        return False
    # In `/index.php?route=account/login`, the first parameter selects the page.
    selector = "" if has_sign_in_path(login_url.partition("?")[0]) else login_parts.query.partition("&")[0]
    return not selector or selector in parts.query.split("&")
