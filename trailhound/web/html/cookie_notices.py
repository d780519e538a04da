"""Recognizes cookie consent notices, but not pages about cookies."""

import re

from trailhound.web.html.elements import Element, find_descendant, get_source_text

_CONSENT_MANAGER = re.compile(
    r"onetrust-(?:banner|consent|pc)|cybotcookiebotdialog|didomi-(?:host|notice|popup)|usercentrics|qc-cmp"
    r"|osano-cm|iubenda-cs|cmplz-cookiebanner|truste[-_]|cc-window|sp_message_container"
)
NOTICE_NAME = re.compile(
    r"cookie|consent|gdpr|onetrust|didomi|usercentrics|qc-cmp|osano|iubenda|truste|cc-window|sp_message"
)
"""Matches the lower-case class or id of an element that `is_cookie_notice` should examine."""
_OVERLAY_NAME = re.compile(
    r"banner|notice|notif|consent|pop-?up|modal|dialog|overlay|bar\b|law|alert|message"
)
_NOTICE_TEXT = re.compile(
    r"\b(?:uses?|using|accept|allow|verwende[nt]|nutz(?:en|t)|utili[sz]\w+|usa(?:mos)?|gebruik\w*)"
    r" (?:\w+ ){0,3}cookies\b|cookie (?:policy|settings|preferences)",
    re.IGNORECASE,
)
_ACCEPT_LABEL = re.compile(
    r"\b(?:ac+e[pt]t|aceit|agree|allow|reject|decline|got it|ok\b|understand|akzept|zustimm|akkoord)", re.I
)
_MAX_NOTICE_LENGTH = 6000
_MAX_PLAIN_NOTICE_LENGTH = 600


def is_cookie_notice(element: Element) -> bool:
    """Return whether `element`, which is a dialog or has a NOTICE_NAME, is a cookie consent notice."""
    if element.tag in ("main", "article") or find_descendant(element, "main", "article") is not None:
        return False
    names = f"{element.get('class', '')} {element.get('id', '')}".lower()
    if _CONSENT_MANAGER.search(names):
        return True
    text = get_source_text(element)
    if len(text) > _MAX_NOTICE_LENGTH or find_descendant(element, "h1") is not None:
        return False
    has_accept_control = any(
        _ACCEPT_LABEL.search(control.get("value") or get_source_text(control))
        for control in element.iter("a", "button", "input")
    )
    if has_accept_control:
        return "cookie" in f"{names} {text.lower()}"
    is_overlay = _OVERLAY_NAME.search(names) is not None and len(text) <= _MAX_PLAIN_NOTICE_LENGTH
    return is_overlay and _NOTICE_TEXT.search(text) is not None
