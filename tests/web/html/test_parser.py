import html
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.documents import get_parse_error_cause, make_pdf, parse_markup


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        ("\ufeff<p>Привет".encode(), "text/html; charset=windows-1251", "Привет"),
        ("<p>Привет".encode("utf-16"), "text/html", "Привет"),
        ("<meta charset=utf-8><p>Привет".encode("cp1251"), "text/html; charset=windows-1251", "Привет"),
        (f"<!--{' ' * 2000}--><p>café".encode(), "text/html", "café"),
        ('<?xml version="1.0" encoding="UTF-8"?><html><p>café'.encode(), "text/html", "café"),
        ("<meta charset=Shift_JIS><p>日本語".encode("shift_jis"), "text/html", "日本語"),
        (b"<p>\x93a\x94", "text/html; charset=iso-8859-1", "“a”"),
        (b"<p>a\xffb", "text/html; charset=utf-8", "a\ufffdb"),
        (b"<p>a\0b&#xD800;", "text/html; charset=nonsense", "ab\ufffd"),
        (b"<html><p>a <![CDATA[<b> & c]]></p></html>", "application/xhtml+xml", "a <b> & c"),
        (b"<!DOCTYPE html><p>a", "application/octet-stream", "a"),
        (b"<html><p>Sign in", "application/pdf", "Sign in"),
        (b"a <b>\r\nc\r\n\r\nd", "text/plain", "a <b>\nc\nd"),
        (b"plain", "", "plain"),
        (b"<p>Files start with %PDF-1.4", "text/html", "Files start with %PDF-1.4"),
        (b"", "text/html", ""),
    ],
)
def test_parser_detects_format_and_encoding(body, content_type, text):
    assert parse_markup(body, content_type=content_type).text == text


def test_parser_rejects_unsupported_types():
    assert get_parse_error_cause(b"a {}", content_type="text/css") == "unsupported_type"
    assert get_parse_error_cause(b"\x89PNG\r\n\x1a\n") == "unsupported_type"
    assert get_parse_error_cause(b"\1\2\3", content_type="") == "unsupported_type"


def test_parser_is_thread_safe():
    bodies = [make_pdf(f"Text {n}") if n % 2 else f"<p>Text {n}" for n in range(200)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda body: parse_markup(body).text, bodies)) == [
            f"Text {n}" for n in range(200)
        ]


def test_parser_drops_unclosed_styling_tags_past_depth_limit():
    assert parse_markup("<font size=2>line<br>" * 3000).text.count("line") == 3000


def test_parser_rejects_nesting_past_depth_limit():
    assert get_parse_error_cause("<div>" * 3000 + "lost") == "too_deep"
    assert parse_markup("<p>next").text == "next"


@pytest.mark.parametrize(
    "markup",
    [
        "<html><body><p>a</p></body></html><p>b</p>",
        "<p>a</p></body><p>b</p>",
        "<title>t</title><main><p>a</p></main><p>b",
    ],
)
def test_parser_moves_misplaced_content_into_body(markup):
    assert parse_markup(markup).tree.xpath("/html/body//p/text()") == ["a", "b"]


def obfuscate_email(address, key=0x5A):
    return bytes([key, *(byte ^ key for byte in address.encode())]).hex()


def test_obfuscated_emails_are_read_as_in_a_browser():
    path, placeholder = "/cdn-cgi/l/email-protection", "[email&#160;protected]"
    page = parse_markup(
        f'<p>Write to <a href="{path}" data-cfemail="{obfuscate_email("zoë@shop.test")}">{placeholder}</a>.'
        f'<p><a href="{path}#{obfuscate_email("sales@shop.test", 7)}">'
        f'<span data-cfemail="{obfuscate_email("sales@shop.test")}">{placeholder}</span></a>'
        f'<p><a href="{path}#{obfuscate_email("jobs@shop.test?subject=CV")}">Apply</a>'
    )
    assert page.text == "Write to zoë@shop.test.\nsales@shop.test\nApply (jobs@shop.test)"
    assert page.tree.xpath("//a/@href") == ["mailto:sales@shop.test", "mailto:jobs@shop.test?subject=CV"]
    assert page.get_link_urls() == []


@pytest.mark.parametrize("code", ["", "5a", "5a1", "xyz0", "00ff", "0000"])
def test_invalid_email_code_is_left_as_it_is(code):
    assert parse_markup(f'<p><span data-cfemail="{code}">hidden</span>').text == "hidden"


def make_frame(markup, attributes=""):
    return f'<iframe {attributes} srcdoc="{html.escape(markup)}">No frames</iframe>'


def test_frame_srcdoc_is_read_in_its_position():
    frame = make_frame(f"<p>Basic costs $9. <a href=/buy>Buy</a></p>{make_frame('Taxes included')}")
    page = parse_markup(f"<p>Plans</p>{frame}<p>Contact</p>{make_frame('Secret', 'hidden')}")
    assert page.text == "Plans\nBasic costs $9. Buy\nTaxes included\nContact"
    assert [link.text for link in page.links()] == ["Buy"]
    assert page.markdown.startswith("Plans\n\nBasic costs $9. [Buy](")


def test_frame_srcdoc_does_not_change_the_settings_of_its_page():
    settings = (
        "<title>Frame</title><base href=//other.test/><style>p {display: none}</style>"
        '<meta name=robots content=nofollow><meta http-equiv=refresh content="0;url=/away">'
    )
    page = parse_markup(f"<p>Plans</p>{make_frame(f'{settings}<p>Basic</p>{settings}')}")
    assert (page.title, page.text, page.base_url) == ("", "Plans\nBasic", page.url)
    assert not page.nofollow and page.refresh_url is None
