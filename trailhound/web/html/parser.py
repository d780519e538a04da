"""Parses an HTML, plain text or PDF response body into an HTML tree."""

import re
import threading
from contextlib import suppress
from typing import Literal

from lxml import etree
from msgspec import Struct
from w3lib.encoding import html_encoding, html_to_unicode

from trailhound.web.errors import UnreadableError
from trailhound.web.html.elements import Element
from trailhound.web.html.pdf import convert_pdf_to_html
from trailhound.web.html.protected_emails import restore_emails
from trailhound.web.html.text_files import convert_text_to_html

MAX_DEPTH = 2048
"""libxml2's limit on element nesting."""
_SNIFF_BYTES = 1445
_MAX_FRAME_DEPTH = 3

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_TEXT_TYPES = ("text/plain", "text/markdown", "text/x-markdown", "text/x-rst")
_UNKNOWN_TYPES = ("", "unknown/unknown", "application/unknown", "*/*")
_UNRELIABLE_TYPES = ("application/octet-stream", "application/pdf", "application/xml", "text/xml")
_PDF_SIGNATURE = re.compile(rb"\A(\xef\xbb\xbf)?\s*%PDF-|[\r\n]%PDF-\d\.\d[\r\n]+%[\x80-\xff]")
_HTML_SIGNATURE = re.compile(
    rb"(\xef\xbb\xbf)?(?>\s+|<\?xml.*?>|<!--.*?-->)*"
    rb"<(!doctype\s+html|html|head|meta|script|iframe|h1|div|font|table|a|style|title|b|body|br|p)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_BINARY_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|PK\x03\x04|\x1f\x8b|RIFF....WEBP|\xd0\xcf\x11|\0\0\0.ftyp"
)
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_CDATA = re.compile(rb"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_DOCUMENT_END = re.compile(rb"</(?:body|html)(?:\s[^<>]*)?>", re.IGNORECASE)
_STYLING_TAG = re.compile(rb"</?(?:font|b|i|u|em|strong|small|big|wbr)(?:\s[^<>]*)?>", re.IGNORECASE)
_HEAD_TAGS = frozenset(("title", "base", "link", "meta", "style", "script", "noscript", "template"))


class _ThreadLocalParsers(threading.local):
    """One parser for each thread, because threads that share an lxml parser block each other."""

    def __init__(self) -> None:
        self.html = etree.HTMLParser(
            encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True, collect_ids=False
        )


_parsers = _ThreadLocalParsers()


class Document(Struct, frozen=True):
    """A parsed response body."""

    tree: Element
    encoding: str
    source_text: str | None = None
    """The content of a Markdown or plain text file."""
    markup: bytes = b""
    """The source of an HTML page, in UTF-8."""


def parse_document(url: str, body: bytes, content_type: str) -> Document:
    """Return `body` as an HTML tree.

    Raise UnreadableError if the format is unsupported or the document cannot be parsed.
    """
    media_type = content_type.partition(";")[0].partition(",")[0].strip().lower()
    document_format = _detect_format(media_type, body[:_SNIFF_BYTES])
    if document_format == "pdf":
        return Document(_parse_html(convert_pdf_to_html(body).encode(errors="replace")), "utf-8")
    encoding = html_encoding(content_type, body, url=url)
    if encoding != "utf-8":
        body = html_to_unicode(content_type, body, url=url)[1].encode()
    body = body.removeprefix(b"\xef\xbb\xbf")
    if document_format == "text":
        text = body.decode(errors="replace").replace("\0", "")
        markup = convert_text_to_html(text, url, media_type).encode(errors="replace")
        return Document(_parse_html(markup), encoding, source_text=text)
    if media_type.endswith("xml"):
        body = _CDATA.sub(lambda section: section[1].replace(b"&", b"&amp;").replace(b"<", b"&lt;"), body)
    tree = _parse_html(body)
    _insert_frame_documents(tree)
    restore_emails(tree, body)
    return Document(tree, encoding, markup=body)


def _detect_format(media_type: str, prefix: bytes) -> Literal["html", "text", "pdf"]:
    """Return the format of a body from its declared `media_type` and its first bytes, `prefix`."""
    if b"%PDF-" in prefix and _PDF_SIGNATURE.search(prefix):
        return "pdf"
    if _BINARY_SIGNATURE.match(prefix):
        raise UnreadableError("unsupported_type", "The response is an image, archive or other binary file.")
    if media_type in _HTML_TYPES or (
        media_type in _UNKNOWN_TYPES + _UNRELIABLE_TYPES and _HTML_SIGNATURE.match(prefix)
    ):
        return "html"
    if media_type in _TEXT_TYPES or (media_type in _UNKNOWN_TYPES and not _BINARY_BYTE.search(prefix)):
        return "text"
    if media_type == "application/pdf":
        return "pdf"
    label = repr(media_type[:80]) if media_type else "unknown"
    raise UnreadableError("unsupported_type", f"The media type is {label}, not HTML, plain text or PDF.")


def _parse_html(markup: bytes) -> Element:
    """Parse `markup`, moving into `body` the content that browsers put there but libxml2 does not."""
    markup = markup.replace(b"\0", b"")
    root = _parse_with_libxml2(markup)
    if root is None:  # Old pages open a `font` tag on every line and never close it.
        markup = _STYLING_TAG.sub(b"", markup)
    if root is None or _has_content_after_body(root):
        root = _parse_with_libxml2(_DOCUMENT_END.sub(b"", markup))
    if root is None:
        raise UnreadableError("too_deep", f"The page nests its tags more than {MAX_DEPTH:,} deep.")
    head = next(root.iterchildren("head"), ())
    if misplaced := [child for child in head if child.tag not in _HEAD_TAGS]:
        body = root.find("body")
        (etree.SubElement(root, "body") if body is None else body)[:0] = misplaced
    return root


def _insert_frame_documents(tree: Element, depth: int = 1) -> None:
    """Give each `iframe` of `tree` the body of its `srcdoc` as a child, to _MAX_FRAME_DEPTH levels.

    The frame's title, metadata, styles and scripts are omitted, because they do not apply to the page.
    """
    for frame in [frame for frame in tree.iter("iframe") if frame.get("srcdoc")]:
        with suppress(UnreadableError):
            body = _parse_html(frame.get("srcdoc", "").encode()).find("body")
            if body is None:
                continue
            etree.strip_elements(body, *_HEAD_TAGS - {"noscript", "template"}, with_tail=False)
            if depth < _MAX_FRAME_DEPTH:
                _insert_frame_documents(body, depth + 1)
            body.tag, body.tail, frame.text = "div", None, None
            body.attrib.clear()
            frame.append(body)


def _parse_with_libxml2(markup: bytes) -> Element | None:
    """Return the root element, or None if libxml2 reached MAX_DEPTH and dropped the rest of `markup`."""
    parser = _parsers.html
    root: Element | None = etree.fromstring(markup, parser)
    error = parser.error_log.last_error
    if error is not None and error.type_name == "ERR_RESOURCE_LIMIT":
        return None
    return etree.Element("html") if root is None else root


def _has_content_after_body(root: Element) -> bool:
    if root.getnext() is not None:
        return True
    body = next(root.iterchildren("body"), None)
    return body is not None and (body.getnext() is not None or bool((body.tail or "").strip()))
