"""Decodes the email addresses that Cloudflare obfuscates, as its script does in a browser."""

import html

from stringzilla import contains

from trailhound.web.html.elements import Element, compile_xpath

_LINK_PATH = "/cdn-cgi/l/email-protection"
_MARKERS = (b"data-cfemail", f"{_LINK_PATH}#".encode())
_PROTECTED_TEXTS = compile_xpath("descendant::*[@data-cfemail]")
_PROTECTED_LINKS = compile_xpath(f"descendant::a[contains(@href, '{_LINK_PATH}#')]")


def restore_emails(tree: Element, markup: bytes) -> None:
    """Put the addresses back into the texts and links of `tree`, which was parsed from `markup`."""
    if not any(contains(markup, marker) for marker in _MARKERS):
        return
    for anchor in _PROTECTED_LINKS(tree):
        if address := _decode_address(anchor.get("href").rpartition("#")[2]):
            anchor.set("href", f"mailto:{address}")
    for element in _PROTECTED_TEXTS(tree):
        if not len(element) and (address := _decode_address(element.get("data-cfemail"))):
            element.text = address
            if element.tag == "template" or element.get("href", "").endswith(_LINK_PATH):
                element.tag = "span"  # The address was plain text in the original page.
                element.attrib.pop("href", "")


def _decode_address(code: str) -> str:
    """Return the text of the hexadecimal `code`, whose first byte is an XOR key, or "" if it is invalid."""
    try:
        key, *data = bytes.fromhex(code)
        address = html.unescape(bytes([byte ^ key for byte in data]).decode())
    except ValueError:
        return ""
    return address if address.isprintable() else ""
