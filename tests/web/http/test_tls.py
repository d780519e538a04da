import ssl
import subprocess

import pytest

from tests.support.fetchers import expect_fetch_error, open_fetcher
from tests.support.site import make_redirect
from trailhound.errors import ConfigurationError
from trailhound.web.http.tls import create_ssl_context

NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"


@pytest.fixture
def https_site(serve, tmp_path):
    """A site whose CA, in `tmp_path/store`, has no keyUsage extension."""
    (tmp_path / "store").mkdir()
    (tmp_path / "extensions").write_text("subjectAltName=IP:127.0.0.1")
    for arguments in (
        f"req -x509 {NEW_KEY} -keyout ca.key -out store/ca.pem -subj /CN=authority",
        f"req {NEW_KEY} -keyout site.key -out site.csr -subj /CN=site",
        "x509 -req -in site.csr -CA store/ca.pem -CAkey ca.key -extfile extensions -out site.pem",
        "rehash store",
    ):
        subprocess.run(["openssl", *arguments.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "site.pem", tmp_path / "site.key")
    site = serve({"/": "x"})
    site._server.socket = context.wrap_socket(site._server.socket, server_side=True)
    site.origin = site.origin.replace("http", "https")
    return site


@pytest.mark.parametrize(("variable", "path"), [("SSL_CERT_FILE", "store/ca.pem"), ("SSL_CERT_DIR", "store")])
async def test_plain_openssl_authority_is_trusted(https_site, tmp_path, monkeypatch, variable, path):
    monkeypatch.setenv(variable, str(tmp_path / path))
    async with open_fetcher(https_site) as fetcher:
        assert (await fetcher.get(https_site.make_url())).body == b"x"
    https_site.origin = https_site.origin.replace("127.0.0.1", "localhost")
    async with open_fetcher(https_site) as fetcher:
        assert (await expect_fetch_error(fetcher.get(https_site.make_url()))).cause == "tls"


async def test_system_store_is_trusted(https_site, tmp_path, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    paths = ssl.get_default_verify_paths()._replace(cafile=str(tmp_path / "store/ca.pem"), capath=None)
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    async with open_fetcher(https_site) as fetcher:
        assert (await fetcher.get(https_site.make_url())).body == b"x"


def test_missing_certificate_file_is_a_configuration_error(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    with pytest.raises(ConfigurationError, match=r"SSL_CERT_FILE .*missing\.pem"):
        create_ssl_context()


async def test_private_seed_may_redirect_to_https_on_its_own_host(
    https_site, serve, crawls, tmp_path, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "store/ca.pem"))
    seed = serve({"*": make_redirect(https_site.make_url(), 301)})
    _, records = await crawls.run({"seeds": [seed.make_url()]})
    assert [record.url for record in records] == [https_site.make_url()]
