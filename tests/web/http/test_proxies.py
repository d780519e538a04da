import pytest

from tests.support.dns import install_dns_table
from tests.support.fetchers import expect_fetch_error, open_fetcher
from trailhound.spec import FetchSpec
from trailhound.web.fetcher import Fetcher
from trailhound.web.http.address_guard import AddressGuard
from trailhound.web.http.proxies import EnvironmentProxies

PROXY = "http://proxy.test:3128"


@pytest.mark.parametrize(
    ("variables", "url", "expected"),
    [
        ({"HTTP_PROXY": PROXY}, "http://a.test/", PROXY),
        ({"HTTP_PROXY": PROXY}, "https://a.test/", None),
        ({"https_proxy": "proxy.test:3128"}, "https://a.test/", PROXY),
        ({"ALL_PROXY": PROXY}, "https://a.test/", PROXY),
        ({"http_proxy": PROXY, "HTTP_PROXY": "x", "all_proxy": "y"}, "http://a.test/", PROXY),
        *(
            ({"all_proxy": PROXY}, f"http://{host}:81/", None)
            for host in ("localhost", "app.localhost.", "127.9.0.1", "[::1]", "[::ffff:7f00:1]", "0.0.0.0")
        ),
        *(
            ({"all_proxy": PROXY, "NO_PROXY": f"b.test, {entry}"}, "http://www.a.test/", None)
            for entry in ("*", "a.test", ".A.test", "*.a.test", "www.a.test:80")
        ),
        ({"all_proxy": PROXY, "no_proxy": "a.test,data.test:81"}, "http://data.test/", PROXY),
        ({"all_proxy": PROXY, "no_proxy": "192.0.2.0/24"}, "http://192.0.2.7/", None),
        ({"all_proxy": PROXY, "no_proxy": "2.7,192.0.3.0/24"}, "http://192.0.2.7/", PROXY),
    ],
)
def test_get_proxy_url(monkeypatch, variables, url, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert EnvironmentProxies().get_proxy_url(url) == expected


@pytest.mark.parametrize("proxy_host", ["127.0.0.1", "localhost"])
async def test_environment_proxy_does_not_weaken_the_address_guard(monkeypatch, serve, proxy_host):
    proxy = serve({"*": "by proxy"})
    proxy_origin = proxy.origin.replace("127.0.0.1", proxy_host)
    addresses = {"localhost": "127.0.0.1", "allowed.test": "127.0.0.2", "private.test": "127.0.0.3"}
    install_dns_table(monkeypatch, addresses)
    monkeypatch.setenv("HTTP_PROXY", proxy_origin.replace("//", "//crawl:hunter2@"))
    fetcher = Fetcher(FetchSpec(robots=False), AddressGuard(["127.0.0.2/32"]))
    assert (await fetcher.get("http://allowed.test/")).body == b"by proxy"
    errors = [
        await expect_fetch_error(fetcher.get(url))
        for url in ("http://private.test/", f"{proxy_origin}/", "http://unknown.test/")
    ]
    await fetcher.aclose()
    assert [error.cause for error in errors] == ["private_address", "private_address", "dns"]
    assert [request.path for request in proxy.log] == ["http://allowed.test/"]
    assert proxy.log[0].headers["proxy-authorization"] == "Basic Y3Jhd2w6aHVudGVyMg=="


async def test_loopback_bypasses_environment_proxy(monkeypatch, serve):
    site, proxy = serve({"/": "direct"}), serve({"*": "by proxy"})
    monkeypatch.setenv("http_proxy", proxy.origin)
    async with open_fetcher(site) as fetcher:
        assert (await fetcher.get(site.make_url())).body == b"direct"
    assert proxy.log == []


async def test_unsupported_proxy_is_an_error_and_not_a_direct_connection(monkeypatch, serve):
    site = serve({"/": "direct"})
    site.origin = site.origin.replace("127.0.0.1", "shop.test")
    install_dns_table(monkeypatch, {"shop.test": "127.0.0.1"})
    monkeypatch.setenv("all_proxy", site.origin.replace("http://", "socks5://crawl:hunter2@"))
    async with open_fetcher(site) as fetcher:
        error = await expect_fetch_error(fetcher.get(site.make_url()))
    assert (error.cause, error.retryable, site.log) == ("proxy", False, [])
    assert "hunter2" not in str(error)
