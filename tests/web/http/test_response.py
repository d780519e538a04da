import pytest

from trailhound.web.http.response import build_response, parse_headers


def make_response(*headers, status=200, obey_robots=True):
    return build_response("http://a.test/p", status, parse_headers(headers), b"", obey_robots=obey_robots)


@pytest.mark.parametrize(
    ("tags", "nofollow"),
    [
        ([b"noindex, NoFollow"], True),
        ([b"none"], True),
        ([b"noindex"], False),
        ([b"max-image-preview: none"], False),
        ([b"otherbot: noindex, nofollow"], False),
        ([b"Trailhound: nofollow"], True),
        ([b"otherbot: noindex", b"nofollow"], True),
        ([b"unavailable_after: Fri, 25 Jun 2010 15:00:00 GMT, nofollow"], True),
    ],
)
def test_x_robots_tag_sets_nofollow(tags, nofollow):
    headers = [(b"X-Robots-Tag", tag) for tag in tags]
    assert make_response(*headers).nofollow == nofollow
    assert not make_response(*headers, obey_robots=False).nofollow


@pytest.mark.parametrize(
    ("refresh", "location"),
    [(b"0; url=/q", "/q"), (b"1,URL = '/q'", "/q"), (b"5", None), (b"0;url=/p", None), (b"600;url=/q", None)],
)
def test_refresh_header_with_short_delay_is_redirect(refresh, location):
    assert make_response((b"Refresh", refresh)).location == location


def test_location_is_percent_encoded_and_requires_redirect_status():
    assert make_response((b"Location", b"/\xc3\xa9\xe9"), status=301).location == "/%C3%A9%E9"
    assert make_response((b"Location", b"/q")).location is None
