"""Reads what identifies a page's content: its canonical URL, and its text without per-request noise."""

import re
from collections.abc import Iterator

from lxml import etree
from stringzilla import contains

from trailhound.urls import get_path, normalize_url
from trailhound.web.html.page import Page
from trailhound.web.html.tag_index import iter_elements

_RENDER_NOTE_WORDS = (b"enerated", b"endered", b"erved in ", b"equest", b"erver time")
_RENDER_NOTE = re.compile(
    r"(?:enerated|endered)(?: in| at| on|:) \d[\d:/TZ ,.+-]*|erved in \d[\d.,]* ?m?s(?:ec|\b)"
    r"|equest[ -](?:id|ID):? [\w-]+|erver time:? [\d:/TZ ,.+-]+"
)


def _compile_text_filter(templates: str) -> etree.XSLT:
    """Return a transform that writes a tree's text nodes, except where the XSLT `templates` match.

    XSLT walks the tree once in C. It is several times as fast as XPath predicates or a walk in Python.
    """
    return etree.XSLT(
        etree.XML(
            f"""<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
            <output method="text" encoding="utf-8"/>{templates}</stylesheet>"""
        )
    )


_COMPARABLE_TEXT = _compile_text_filter(
    """<template match="script|style|nav|aside|footer"/>
    <template match="img"><value-of select="concat(' ', @src, ' ', @data-src)"/></template>"""
)
_DELIMITED_TEXT = _compile_text_filter(
    """<template match="script[not(@type='application/ld+json')]|style|nav"/>
    <template match="footer[not(ancestor::main or ancestor::article or ancestor::li)]"/>
    <template match="text()"><copy/>&#127;</template>"""
)
_DATA_ATTRIBUTES = etree.XPath(
    "//@*[starts-with(name(), 'data-')] | //*[@itemprop]/@content | //script/text()", smart_strings=False
)
_SEQUENCE_PARAMETER = re.compile(
    r"(?:^|&)(?!(?:page|paged|offset|start|ref)=)(\w+=(?:\d{1,8}|\d{4}-\d\d(?:-\d\d)?))(?=&|#|$)"
)
_ORIGIN = re.compile(r"\n(?:https?:)?//[^/\n]*")
_QUERY_OR_FRAGMENT = re.compile(r"[?#].*")


def find_canonical_url(page: Page) -> str | None:
    """Return the normalized target of the page's first `<link rel=canonical>`, or None."""
    for link in iter_elements(page.tree, "link"):
        if link.get("rel", "").lower() == "canonical" and (href := link.get("href")):
            return normalize_url(page.base_url, href)
    return None


def find_neighbour_parameters(page: Page) -> list[str]:
    """Return the number and date parameters, such as `day=8`, of the page's links to its own path.

    Two days of an archive may have equal values, but their links to the previous and next day differ.
    """
    path, parameters = get_path(page.url), set()
    for href in [href for href in page.anchor_hrefs.values() if href and "?" in href]:
        target, _, query = href.partition("?")
        if path.endswith(target) or target.endswith(path):
            parameters.update(_SEQUENCE_PARAMETER.findall(query))
    return sorted(parameters)


def get_comparable_text(page: Page) -> bytes:
    """Return the text and image URLs outside scripts, styles and boilerplate tags, with text nodes joined.

    The text is UTF-8, because it is only hashed.
    """
    return _extract_text(page, _COMPARABLE_TEXT)


def iter_detailed_content(page: Page, *, includes_data: bool) -> Iterator[bytes]:
    """Yield what `get_comparable_text` omits: text node boundaries, sidebars, JSON-LD and the paths of links.

    `includes_data` adds data attributes and scripts, which a handler may read.
    """
    yield _extract_text(page, _DELIMITED_TEXT).removesuffix(b"\x7f").replace(b"\x7f", b"\0")
    menu_anchors = {anchor for menu in iter_elements(page.tree, "nav") for anchor in menu.iter("a")}
    hrefs = [
        href for anchor, href in page.anchor_hrefs.items() if href is not None and anchor not in menu_anchors
    ]
    yield _QUERY_OR_FRAGMENT.sub("", _ORIGIN.sub("\n", "\n".join(["", *hrefs])))[1:].encode()
    if includes_data:
        yield from map(str.encode, _DATA_ATTRIBUTES(page.tree))


def _extract_text(page: Page, text_filter: etree.XSLT) -> bytes:
    """Return the text that `text_filter` writes, without what differs between two requests for `page`."""
    try:
        text: bytes = bytes(text_filter(page.tree))  # type: ignore[call-overload]  # It is a buffer.
    except etree.XSLTApplyError:  # The tree is deeper than libxslt's recursion limit.
        text = etree.tostring(page.tree, method="text", encoding="utf-8")
    return _remove_render_notes(text).replace(b"https:", b"http:")


def _remove_render_notes(text: bytes) -> bytes:
    """Remove notes such as "generated in 0.12s", which differ between two requests for one page."""
    has_note = any(contains(text, word) for word in _RENDER_NOTE_WORDS)
    return _RENDER_NOTE.sub("", text.decode(errors="replace")).encode() if has_note else text
