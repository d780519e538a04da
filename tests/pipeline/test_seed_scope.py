"""What a seed's redirect brings into the default scope."""

import pytest

from tests.support.site import make_page, make_redirect, make_titled_page
from trailhound.frontier.host_scope import HostScope
from trailhound.pipeline.seed_scope import get_scope_prefix, is_https_upgrade


@pytest.mark.parametrize(
    ("seed", "target", "expected_prefix"),
    [
        ("shop.acme.com/", "www.acme.com/a/b", "www.acme.com"),
        ("acme.de/", "acme.co.uk/a/b", "acme.co.uk"),
        ("acme.com/", "acme.helpdesk.com/hc/1", "acme.helpdesk.com"),
        ("acme.com/a/b", "other.com/a/b/", "other.com"),
        ("acme.com/", "other.com/en-us/home.html", "other.com"),
        ("acme.com/", "other.com/?from=acme.com", "other.com"),
        ("127.0.0.1:81/", "127.0.0.1:82/", "127.0.0.1:82"),
        ("127.0.0.1:81/", "127.0.0.1:82/acme", "127.0.0.1:82/acme"),
        ("acme.com/", "social.com/acme/?hl=en", "social.com/acme/"),
        ("bp.com/", "social.com/bp", "social.com/bp"),
        ("acme.com/", "market.com/shop/acme", "market.com/shop/acme"),
        ("acme.com/", "social.com/profile.php?id=7", "social.com/profile.php?id=7"),
        ("acme.com/", "parking.com/?domain=acme.com", "parking.com/?domain=acme.com"),
        ("ann.blogs.com/", "blogs.com/@ann", "blogs.com/@ann"),
        ("a.github.io/", "b.github.io/project", "b.github.io/project"),
    ],
)
def test_get_scope_prefix(seed, target, expected_prefix):
    assert get_scope_prefix(f"https://{seed}", f"https://{target}") == f"https://{expected_prefix}"


@pytest.mark.parametrize(
    ("seed_host", "host", "is_in_scope"),
    [
        ("www.gov.uk", "www.gov.uk", True),
        ("www.gov.uk", "hmrc.gov.uk", False),
        ("github.io", "a.github.io", False),
        ("amazonaws.com", "a.s3.amazonaws.com", False),
        ("www.a.co.uk", "docs.a.co.uk", True),
        ("localhost:8000", "docs.localhost:8000", True),
    ],
)
def test_public_suffix_does_not_widen_scope(seed_host, host, is_in_scope):
    scope = HostScope(None)
    scope.add_host(seed_host, "site")
    assert scope.contains_host(host) == is_in_scope


def test_https_upgrade_requires_same_host_name():
    assert is_https_upgrade("http://wiki:8080/", "https://wiki:8443/a")
    assert not is_https_upgrade("http://wiki/", "https://other/")
    assert not is_https_upgrade("http://wiki/", "http://wiki:6379/")


async def test_seed_redirects_do_not_bring_foreign_hosts_into_scope(crawls, serve, monkeypatch):
    monkeypatch.setenv("TRAILHOUND_ALLOW_PRIVATE", "127.0.0.0/8")
    landing_pages = {
        "/acme": make_page("Acme", "/acme/photos", "/acme-rival", "/explore"),
        "/login": make_page("Sign in", "/signup", body="<input type=password>"),
        "/": make_page("acme.example", "/domains", body="<p>This domain is for sale.</p>"),
    }
    targets = {path: serve({path: page, "*": make_titled_page}) for path, page in landing_pages.items()}
    seeds = [serve({"/": make_redirect(site.make_url(path), 301)}) for path, site in targets.items()]
    result, records = await crawls.run({"seeds": [seed.make_url() for seed in seeds]})
    assert [site.pages for site in targets.values()] == [["/acme", "/acme/photos"], ["/login"], ["/"]]
    assert [record.data["title"] for record in records] == ["Acme", "Page /acme/photos"]
    assert result["causes"] == {"login_required": 1, "parked_domain": 1}
    assert result["refused_links"] == {"foreign_site": 2}
