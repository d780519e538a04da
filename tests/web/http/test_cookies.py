"""Tests of the cookie jar in isolation. No request is sent."""

import pytest
from yarl import URL

from trailhound.spec import parse_spec
from trailhound.web.http.cookies import CookieJar
from trailhound.web.http.secrets import Secrets


def is_cookie_sent(source_host, domain, target_host):
    jar = CookieJar(Secrets(parse_spec({"seeds": ["a.example"]}).fetch))
    jar.update_cookies_from_headers([f"id=1; Domain={domain}"], URL(f"https://{source_host}/"))
    return "id" in jar.filter_cookies(URL(f"https://{target_host}/"))


@pytest.mark.parametrize(
    ("source_host", "domain", "other_host"),
    [
        ("a.com", "com", "b.com"),
        ("a.com", ".com", "b.com"),
        ("a.co.uk", "co.uk", "b.co.uk"),
        ("a.co.uk", "uk", "b.org.uk"),
        ("a.github.io", "github.io", "b.github.io"),
        ("github.io", "github.io", "b.github.io"),
        ("a.unlisted", "unlisted", "b.unlisted"),
        ("a.any.ck", "any.ck", "b.any.ck"),
        ("a.s3.amazonaws.com", "amazonaws.com", "b.s3.amazonaws.com"),
        ("a.xn--55qx5d.cn", "xn--55qx5d.cn", "b.xn--55qx5d.cn"),
    ],
)
async def test_cookie_for_public_suffix_is_host_only(source_host, domain, other_host):
    assert not is_cookie_sent(source_host, domain, other_host)
    assert is_cookie_sent(source_host, domain, source_host)


@pytest.mark.parametrize("site", ["a.com", "a.co.uk", "a.github.io", "a.unlisted", "www.ck", "a.any.ck"])
async def test_cookie_is_shared_between_hosts_of_one_site(site):
    assert is_cookie_sent(f"login.{site}", site, f"www.{site}")
    assert is_cookie_sent(site, f".{site}", f"www.{site}")
