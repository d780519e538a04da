import base64
import html
import json
import re
from urllib.parse import quote_plus

import pytest

from tests.support.fetchers import open_fetcher
from tests.support.site import MockResponse, MockSite, make_redirect
from trailhound.errors import ConfigurationError, InputError
from trailhound.spec import FetchSpec, parse_spec
from trailhound.web.http.secrets import Secrets

TOKEN = "c2VjcmV0LXRva2Vu"
AUTHORIZATION = {"Authorization": {"secret": "shop"}}


@pytest.fixture
def set_secret(monkeypatch):
    def set_variables(origins, value=f"Bearer {TOKEN}"):
        monkeypatch.setenv("TRAILHOUND_SECRET_SHOP", value)
        monkeypatch.setenv("TRAILHOUND_SECRET_SHOP_ORIGINS", origins)

    return set_variables


@pytest.mark.parametrize("header", ["Authorization", "Cookie"])
async def test_secret_is_sent_only_to_its_origins(set_secret, header):
    with (
        MockSite({"*": "x"}) as other,
        MockSite({"/robots.txt": make_redirect(other.make_url("/r")), "/": "x"}) as site,
    ):
        set_secret(f"https://example.com/, {site.origin}", f"id={TOKEN}")
        async with open_fetcher(site, other, headers={header: {"secret": "shop"}}) as fetcher:
            await fetcher.get(site.make_url())
            await fetcher.get(other.make_url())
    assert {request.headers[header.lower()] for request in site.log} == {f"id={TOKEN}"}
    assert len(other.log) == 3
    assert TOKEN not in str([request.headers for request in other.log])


async def test_secret_in_set_cookie_is_not_stored(set_secret):
    with (
        MockSite({"/": MockResponse(headers={"Set-Cookie": f"id={TOKEN}"})}) as site,
        MockSite({"/": "x"}) as other_port,
    ):
        set_secret(site.origin, f"id={TOKEN}")
        async with open_fetcher(site, other_port, headers={"Cookie": {"secret": "shop"}}) as fetcher:
            await fetcher.get(site.make_url())
            await fetcher.get(other_port.make_url())
    assert "cookie" not in other_port.log[-1].headers


async def test_secret_cookie_is_merged_with_site_cookies(set_secret):
    with MockSite({"*": MockResponse(headers={"Set-Cookie": "seen=1"})}) as site:
        set_secret(site.origin, f"id={TOKEN}==; lang=en")
        async with open_fetcher(site, headers={"Cookie": {"secret": "shop"}}) as fetcher:
            await fetcher.get(site.make_url("/a"))
            await fetcher.get(site.make_url("/b"))
    assert set(site.log[-1].headers["cookie"].split("; ")) == {f"id={TOKEN}==", "lang=en", "seen=1"}


@pytest.mark.parametrize("value", [TOKEN, f"Bearer {TOKEN}", f"a_long_cookie_name={TOKEN}==; lang=en"])
async def test_echoed_secret_is_masked(set_secret, value):
    with MockSite({"/": MockResponse(f"a_long_cookie_name: {TOKEN}", headers={"ETag": TOKEN})}) as site:
        set_secret(site.origin, value)
        async with open_fetcher(site, headers=AUTHORIZATION) as fetcher:
            response = await fetcher.get(site.make_url())
    assert TOKEN not in repr(response)
    assert response.body.startswith(b"a_long_cookie_name: *")


@pytest.mark.parametrize(
    ("origins", "value", "proxy", "expected_message"),
    [
        ("https://a.test", "", None, "set TRAILHOUND_SECRET_SHOP for"),
        ("", TOKEN, None, "SHOP_ORIGINS"),
        ("a.test", TOKEN, None, "SHOP_ORIGINS"),
        ("https://a.test/admin", TOKEN, None, "SHOP_ORIGINS"),
        ("https://*.a.test", TOKEN, None, "SHOP_ORIGINS"),
        ("https://a.test", f"{TOKEN}\nX: y", None, "one line"),
        ("http://a.test", TOKEN, "http://proxy.test", "proxy could read"),
        ("https://a.test", TOKEN, {"secret": "shop"}, "must be a proxy's URL"),
    ],
)
def test_invalid_secret_error_omits_value(set_secret, origins, value, proxy, expected_message):
    set_secret(origins, value)
    with pytest.raises(ConfigurationError, match=expected_message) as exc_info:
        Secrets(FetchSpec(headers=AUTHORIZATION, proxy=proxy))
    assert TOKEN not in str(exc_info.value)


@pytest.mark.parametrize(
    ("fetch", "expected_message"),
    [
        *[
            ({"headers": {name: TOKEN}}, "TRAILHOUND_SECRET_")
            for name in ("Authorization", "cookie", "X-API-Key", "apikey", "Private-Token", "X-Auth")
        ],
        ({"headers": {"X-Who": f"Bearer {TOKEN}"}}, "TRAILHOUND_SECRET_"),
        ({"proxy": f"http://crawl:{TOKEN}@proxy.test"}, "TRAILHOUND_SECRET_"),
        ({"proxy": "socks5://proxy.test"}, "http or https proxy"),
        ({"headers": {"X-A": f"a\r\nX-B: {TOKEN}"}}, "one line"),
        ({"headers": {f"X-A: {TOKEN}": "a"}}, "one word"),
        ({"headers": {"X-A": 1}}, "text in quotes"),
        ({"headers": {"Host": "a.test"}}, "managed"),
        ({"headers": {"X-A": "a", "x-a": "b"}}, "twice"),
        ({"headers": {"X-A": {"secret": f"Bearer {TOKEN}"}}}, "name, not its value"),
    ],
)
def test_spec_rejects_credentials_and_malformed_headers(fetch, expected_message):
    with pytest.raises(InputError, match=expected_message) as exc_info:
        parse_spec({"seeds": ["https://a.test/"], "fetch": fetch})
    assert TOKEN not in str(exc_info.value)


def test_spec_round_trips_plain_headers_and_secret_names():
    fetch = {
        "headers": {"Accept-Language": "de", "X-Author": "desk", **AUTHORIZATION},
        "proxy": "http://p.test:1",
    }
    assert parse_spec({"seeds": ["https://a.test/"], "fetch": fetch}).to_json()["fetch"] == fetch


@pytest.mark.parametrize(
    "encode",
    [
        quote_plus,
        html.escape,
        lambda text: json.dumps(text).replace("/", "\\/"),
        *(
            lambda text, prefix=prefix: base64.b64encode(f"{prefix}{text}!".encode()).decode()
            for prefix in ("", "a", "ab")
        ),
    ],
)
def test_encoded_echo_is_masked(monkeypatch, encode):
    monkeypatch.setenv("TRAILHOUND_SECRET_SHOP", value := 'k/e+y&"0123456789abcdef')
    monkeypatch.setenv("TRAILHOUND_SECRET_SHOP_ORIGINS", "https://shop.test")
    secrets = Secrets(FetchSpec(headers={"Authorization": {"secret": "SHOP"}}))
    masked = secrets.mask_bytes(f"<p>{encode(value)}</p>".encode())
    assert re.fullmatch(rb"<p>.{0,3}\*{23,}.{0,6}</p>", masked)
