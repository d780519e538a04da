"""Converts a PDF's title, paragraphs and links to simple HTML."""

import ctypes
import html
import re
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from trailhound.web.errors import UnreadableError

MAX_PDF_PAGES = 5000
MAX_PDF_CHARACTERS = 20_000_000

# PDFium is not thread-safe, even across different documents.
_pdfium_lock = threading.Lock()
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]")


def convert_pdf_to_html(body: bytes) -> str:
    """Return the PDF `body` as HTML. Raise UnreadableError if it is locked, corrupt, too long or textless."""
    import pypdfium2

    try:
        with _pdfium_lock, closing(pypdfium2.PdfDocument(body)) as document:
            title = document.get_metadata_value("Title")
            meta_tags = "".join(_iter_meta_tags(document))
            content = "".join(_iter_html_elements(document))
    except (pypdfium2.PdfiumError, UnicodeError) as error:
        if getattr(error, "err_code", None) == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise UnreadableError("locked_pdf", "The PDF needs a password.") from error
        raise UnreadableError("bad_pdf", "The PDF is damaged and cannot be opened.") from error
    if not content:
        raise UnreadableError("scanned_pdf", "The PDF contains no text; it may be a scan.")
    return f"<title>{html.escape(title)}</title>{meta_tags}<body>{content}"


def _iter_meta_tags(document: Any) -> Iterator[str]:
    """Yield a `meta` element for the subject and each date in the information dictionary of `document`."""
    for key, name in (("Subject", "description"), ("CreationDate", "dc.created"), ("ModDate", "dc.modified")):
        with suppress(UnicodeError):  # An undecodable value must not make the text unreadable.
            if value := document.get_metadata_value(key):
                yield f'<meta name="{name}" content="{html.escape(value)}">'


def _iter_html_elements(document: Any) -> Iterator[str]:
    """Yield an HTML element for each paragraph and link of `document`, page by page."""
    character_count = 0
    for index in range(len(document)):
        with closing(document[index]) as page, closing(page.get_textpage()) as text_page:
            character_count += text_page.count_chars()
            if len(document) > MAX_PDF_PAGES or character_count > MAX_PDF_CHARACTERS:
                limits = f"{MAX_PDF_PAGES:,} pages or {MAX_PDF_CHARACTERS:,} characters"
                raise UnreadableError("long_pdf", f"The PDF has more than {limits}.")
            for paragraph in _split_paragraphs(_LINE_END_HYPHEN.sub("", text_page.get_text_range())):
                yield f"<p>{html.escape(paragraph)}</p>\n"
            for url, label in _iter_links(document, page, text_page):
                yield f'<div><a href="{html.escape(url)}" title="{html.escape(label)}"></a></div>'


def _split_paragraphs(text: str) -> Iterator[str]:
    """Yield the paragraphs of `text`. A PDF has only lines, so a short line ends a paragraph."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    width = max(map(len, lines), default=0)
    start = 0
    for end, line in enumerate(lines, 1):
        min_width_ratio = 0.85 if line.endswith((".", "!", "?", ":", "。")) else 0.5
        if len(line) < width * min_width_ratio or end == len(lines):
            yield " ".join(lines[start:end])
            start = end


def _iter_links(document: Any, page: Any, text_page: Any) -> Iterator[tuple[str, str]]:
    """Yield the URL and the covered text of each link annotation on `page`."""
    from pypdfium2 import raw

    position, link, box = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page, ctypes.byref(position), ctypes.byref(link)):
        action = raw.FPDFLink_GetAction(link)
        if size := raw.FPDFAction_GetURIPath(document, action, None, 0):
            url = ctypes.create_string_buffer(size)
            raw.FPDFAction_GetURIPath(document, action, url, size)
            raw.FPDFLink_GetAnnotRect(link, box)
            yield (
                url.value.decode(errors="replace"),
                text_page.get_text_bounded(box.left, box.bottom, box.right, box.top),
            )
