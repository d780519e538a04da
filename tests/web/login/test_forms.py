from email import message_from_bytes
from urllib.parse import parse_qsl

import pytest

from trailhound.web.html.page import parse_page
from trailhound.web.login.forms import select_login_form

VALUES = {"user": "ada", "password": "pä ss&"}
INPUTS = '<input name="user"><input type="password" name="password">'


def build_request(html, charset="utf-8"):
    page = parse_page(
        "https://shop.test/account/in?a=1", html.encode(charset), f"text/html; charset={charset}"
    )
    return select_login_form(page, VALUES).build_request(VALUES, charset)


@pytest.mark.parametrize(
    "other_form",
    [
        '<form action="/search"><input name="user"></form>',
        f'<form action="/join">{INPUTS}<input type="password" name="again"></form>',
        f'<form action="/join">{INPUTS}<input name="email"></form>',
        '<form action="/join"><input name="user"><input type="password" name="password"'
        ' autocomplete="new-password"></form>',
        '<form action="/staff"><input name="id"><input type="password" name="pin"></form>',
    ],
)
def test_select_login_form_skips_other_forms(other_form):
    assert build_request(f'{other_form}<form action="/in">{INPUTS}</form>').url == "https://shop.test/in"


def test_build_request_sends_successful_controls():
    request = build_request(f"""<form id="f" method="POST">{INPUTS}
        <input type="hidden" name="csrf" value="a&amp;b"><input name="off" value="1" disabled>
        <input type="checkbox" name="keep" checked><input type="checkbox" name="news">
        <select name="realm"><option>a</option><option selected value="2">b</option></select>
        <button name="do" value="reset">Forgot it?</button><button name="do" value="in">Sign in</button>
        </form><input form="f" type="hidden" name="outside" value="1">""")
    assert (request.method, request.url) == ("POST", "https://shop.test/account/in?a=1")
    defaults = {"csrf": "a&b", "keep": "on", "realm": "2", "do": "in", "outside": "1"}
    assert parse_qsl(request.body.decode()) == [*defaults.items(), *VALUES.items()]


def test_build_request_applies_base_and_button_overrides():
    button = '<button formaction="go" formmethod="post">Go</button>'
    request = build_request(f'<base href="/app/"><form action="/other">{INPUTS}{button}</form>')
    assert (request.method, request.url) == ("POST", "https://shop.test/app/go")


def test_build_request_reads_form_misnested_in_table():
    row = f'<tr><td>{INPUTS}<input type="hidden" name="t" value="1"></td></tr>'
    assert build_request(f'<table><form method="post">{row}</form></table>').body.startswith(b"t=1&user=ada")


def test_build_request_uses_page_charset():
    assert build_request(f"<form>{INPUTS}</form>", "windows-1252").body == b"user=ada&password=p%E4+ss%26"


def test_build_request_encodes_multipart():
    request = build_request(f'<form method="post" enctype="multipart/form-data">{INPUTS}</form>')
    message = message_from_bytes(f"Content-Type: {request.content_type}\n\n".encode() + request.body)
    assert {
        part.get_param("name", header="content-disposition"): part.get_payload(decode=True).decode()
        for part in message.get_payload()
    } == VALUES
