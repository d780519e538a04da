import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trailhound.errors import InputError
from trailhound.urls import normalize_url, parse_seed, resolve_request_url
from trailhound.web.html.hrefs import HrefResolver

BASE_URL = "https://a.example/x/y?q=1"


@pytest.mark.parametrize(
    ("href", "expected"),
    [
        ("\\", "/"),
        ("..\\b", "/b"),
        ("  a b\n.html\t", "/x/a%20b.html"),
        ("/é", "/%C3%A9"),
        ("/%c3%a9", "/%C3%A9"),
        ("/%7Euser/%41%2f", "/~user/A%2F"),
        ("/100%", "/100%"),
        ("/Ab?Key=1", "/Ab?Key=1"),
        ("/p?b=2&a=1&a=", "/p?b=2&a=1&a="),
        ("/p#top", "/p"),
        ("/p?", "/p"),
        ("/p?utm_source=x", "/p"),
        ("/p?id=1&PHPSESSID=abc&gclid=2", "/p?id=1"),
        ("/p;jsessionid=A1.node2?id=1", "/p?id=1"),
        ("/p;v=2?sid=7&session=3", "/p;v=2?sid=7&session=3"),
        ("", "/x/y?q=1"),
        ("?z", "/x/y?z"),
        ("HTTPS://A.Example:443", "/"),
        ("//a.example./p", "/p"),
        ("https://user:secret@a.example/p", "/p"),
        ("/#/a", "/"),
    ],
)
def test_normalize_url_returns_canonical_form(href, expected):
    assert normalize_url(BASE_URL, href) == "https://a.example" + expected


@pytest.mark.parametrize(
    "href",
    [
        "file:///a",
        "mailto:a@b.example",
        " java\nscript:go()",
        "data:,a",
        "http://[",
        "//./",
        "/" + "a" * 3000,
    ],
)
def test_normalize_url_returns_none_for_unfetchable_href(href):
    assert normalize_url(BASE_URL, href) is None


def test_normalize_url_normalizes_host_and_port():
    assert normalize_url(BASE_URL, "//bücher.example.:8080/") == "https://xn--bcher-kva.example:8080/"
    assert normalize_url(BASE_URL, "http://[::1]:80/") == "http://[::1]/"


def test_normalize_url_keeps_route_fragments():
    urls = [normalize_url(BASE_URL, href, keeps_routes=True) for href in ("/#/a", "/#!b", "/#top")]
    assert urls == ["https://a.example/#/a", "https://a.example/#!b", "https://a.example/"]


def test_resolve_request_url_keeps_parameters_and_strips_credentials():
    assert (
        resolve_request_url(BASE_URL, "//u:p@a.example/%7e;jsessionid=1")
        == "https://a.example/%7e;jsessionid=1"
    )


def test_parse_seed_adds_scheme_and_rejects_invalid_text():
    assert parse_seed(" example.com/a ") == "https://example.com/a"
    assert parse_seed("localhost:8000") == "http://localhost:8000/"
    for invalid_text in ("https://user:secret@example.com/", "ftp://example.com", "prices", ""):
        with pytest.raises(InputError):
            parse_seed(invalid_text)


HREF_TOKENS = [*"/\\.?#%&;:@ \taé", "..", "%2e", "%41", "4", "https:", "http://", "utm_a=1", ";jsessionid=1"]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(HREF_TOKENS), max_size=7).map("".join), st.booleans())
def test_normalize_url_is_idempotent_and_matches_cached_resolver(href, keeps_routes):
    url = normalize_url(BASE_URL, href, keeps_routes=keeps_routes)
    assert url is None or normalize_url(url, url, keeps_routes=keeps_routes) == url
    for base in (BASE_URL, "https://a.example/x/z", "https://a.example/", "http://a.example/x/y?q=2"):
        expected = normalize_url(base, href, keeps_routes=keeps_routes)
        assert HrefResolver(base, "utf-8", keeps_routes).resolve_all([href, href]) == [expected, expected]
