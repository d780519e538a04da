import datetime
import ipaddress
import socket
import ssl
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.fetchers import expect_fetch_error, open_fetcher
from tests.support.site import MockResponse, MockSite, make_redirect


def alias_site(site, host):
    """Return an object like `site` whose URLs use `host` in place of 127.0.0.1."""
    return SimpleNamespace(make_url=lambda path="/": site.make_url(path).replace("127.0.0.1", host))


@pytest.mark.parametrize("robots", [True, False])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:7f00:1]"])
async def test_private_address_receives_no_request(host, robots):
    with MockSite({"/": "x"}) as site:
        async with open_fetcher(robots=robots) as fetcher:
            error = await expect_fetch_error(fetcher.get(alias_site(site, host).make_url()))
    assert (error.cause, error.skipped, error.retryable) == ("private_address", True, False)
    assert "TRAILHOUND_ALLOW_PRIVATE" in str(error)
    assert site.log == []


@pytest.mark.parametrize("host", ["127.1", "2130706433", "0x7f.0.0.1", "user:word@127.0.0.1"])
async def test_alternative_address_notations_are_blocked(host):
    with MockSite({"/": "x"}) as site:
        async with open_fetcher() as fetcher:
            assert (await expect_fetch_error(fetcher.get(alias_site(site, host).make_url()))).skipped
    assert site.log == []


async def test_allowed_url_covers_only_its_host_and_port():
    with MockSite({"/": "x"}) as site, MockSite({"/": "x"}) as other:
        async with open_fetcher(alias_site(site, "localhost")) as fetcher:
            assert (await fetcher.get(alias_site(site, "localhost").make_url())).body == b"x"
            assert (
                await expect_fetch_error(fetcher.get(alias_site(other, "localhost").make_url()))
            ).cause == "private_address"


async def test_robots_txt_redirect_is_checked_by_guard():
    with (
        MockSite() as private_site,
        MockSite({"/robots.txt": make_redirect(private_site.make_url("/robots.txt"))}) as site,
    ):
        async with open_fetcher(site) as fetcher:
            assert (await expect_fetch_error(fetcher.get(site.make_url()))).cause == "private_address"
    assert private_site.log == site.pages == []


async def test_closed_port_raises_connection_error():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        closed = SimpleNamespace(make_url=lambda: f"http://127.0.0.1:{reserved.getsockname()[1]}/")
        async with open_fetcher(closed) as fetcher:
            error = await expect_fetch_error(fetcher.get(closed.make_url()))
    assert (error.cause, error.retryable) == ("connection", True)


async def test_unresolvable_host_raises_dns_error(monkeypatch):
    def raise_gaierror(*_):
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    monkeypatch.setattr(socket, "getaddrinfo", raise_gaierror)
    async with open_fetcher() as fetcher:
        assert (await expect_fetch_error(fetcher.get("http://shop.invalid/"))).cause == "dns"


@pytest.fixture
def certificate(tmp_path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (path := tmp_path / "site.pem").write_bytes(signed.public_bytes(pem) + private)
    return path


async def test_certificates_are_verified(certificate, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with MockSite({"/": "x"}) as site:
        site._server.socket = context.wrap_socket(site._server.socket, server_side=True)
        site.origin = site.origin.replace("http", "https")
        async with open_fetcher(site) as fetcher:
            error = await expect_fetch_error(fetcher.get(site.make_url()))
        assert (error.cause, error.retryable, site.log) == ("tls", False, [])
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        async with open_fetcher(site) as fetcher:
            assert (await fetcher.get(site.make_url())).body == b"x"


async def test_requests_use_configured_proxy():
    with MockSite() as site, MockSite({site.make_url(): "by proxy"}) as proxy:
        async with open_fetcher(site, proxy, proxy=proxy.origin) as fetcher:
            assert (await fetcher.get(site.make_url())).body == b"by proxy"
    assert site.log == []


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("allowed", ["site", "proxy"])
async def test_proxy_and_target_are_both_checked_by_guard(allowed, host):
    with MockSite() as site, MockSite({"*": MockResponse()}) as proxy:
        endpoints = {"site": alias_site(site, host), "proxy": alias_site(proxy, host)}
        async with open_fetcher(endpoints[allowed], proxy=endpoints["proxy"].make_url()) as fetcher:
            assert (
                await expect_fetch_error(fetcher.get(endpoints["site"].make_url()))
            ).cause == "private_address"
    assert site.log == proxy.log == []


async def test_proxy_password_is_sent_but_not_in_error_message(monkeypatch):
    with MockSite() as site, MockSite({"*": "x"}) as proxy:
        monkeypatch.setenv("TRAILHOUND_SECRET_EXIT", proxy.origin.replace("//", "//crawl:hunter2@"))
        async with open_fetcher(site, proxy, proxy={"secret": "EXIT"}) as fetcher:
            await fetcher.get(site.make_url())
            error = await expect_fetch_error(fetcher.get(site.make_url().replace("http", "https")))
    assert proxy.log[0].headers["proxy-authorization"] == "Basic Y3Jhd2w6aHVudGVyMg=="
    assert (error.cause, error.__cause__) == ("proxy", None)
    assert "hunter2" not in str(error)
