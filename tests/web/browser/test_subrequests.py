import pytest

from tests.support.fetchers import open_fetcher
from tests.support.site import MockResponse, MockSite
from trailhound.web.browser.subrequests import Subrequest


@pytest.mark.parametrize(
    ("cache_control", "options", "expected_count"),
    [
        ("", {"is_static": True}, 1),
        ("", {}, 2),
        ("no-store", {"is_static": True}, 2),
        ("max-age=0", {"is_static": True}, 2),
        ("", {"is_static": True, "is_revisit": True}, 2),
        ("public, max-age=60", {"is_static": True, "is_revisit": True}, 1),
    ],
)
async def test_only_fresh_scripts_and_styles_are_cached(cache_control, options, expected_count):
    with MockSite({"/a.js": MockResponse("x", headers={"Cache-Control": cache_control})}) as site:
        async with open_fetcher(site, render="always") as fetcher:
            for _ in range(2):
                request = Subrequest(site.make_url("/a.js"), "GET", {}, None, **options)
                resource = await fetcher._renderer._session.fetch(
                    request, on_wait=print, on_send=lambda: None
                )
                assert resource.body == b"x"
    assert site.hits["/a.js"] == expected_count
