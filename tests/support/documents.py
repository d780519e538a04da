"""Builds and parses small documents for tests."""

import pickle

import pytest

from trailhound.web.errors import UnreadableError
from trailhound.web.html.page import Page, parse_page

URL = "https://shop.example/x/y"


def parse_markup(markup, url=URL, content_type="text/html", **options) -> Page:
    """Parse `markup`, a string or bytes, as the page at `url`."""
    return parse_page(url, markup.encode() if isinstance(markup, str) else markup, content_type, **options)


def get_parse_error_cause(markup, **options):
    """Return the cause of the UnreadableError that parsing `markup` must raise, and check that it pickles."""
    with pytest.raises(UnreadableError) as exc_info:
        parse_markup(markup, **options)
    assert str(pickle.loads(pickle.dumps(exc_info.value))).endswith(".")
    return exc_info.value.cause


def make_pdf(*lines, title="", link=None, info=""):
    """Return a one-page PDF of `lines`. With `link`, the first line links to that URL.

    `info` holds further entries of the information dictionary.
    """
    text = "".join(f"({line}) Tj T* " for line in lines)
    stream = f"BT /F1 12 Tf 14 TL 72 720 Td {text}ET"
    annotation = f"/Annots[<</Subtype/Link/Rect[70 716 540 732]/A<</S/URI/URI({link})>>>>]" if link else ""
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R{annotation}"
        "/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        f"<</Title({title}){info}>>",
    ]
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R/Info 5 0 R>>\n%%EOF\n".encode()
