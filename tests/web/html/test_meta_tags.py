import pytest

from tests.support.documents import parse_markup

ORIGIN = "https://shop.example"


@pytest.mark.parametrize(
    ("content", "target"),
    [
        ("0; URL=/a", "/a"),
        ("1.5,url = '/a b'junk", "/a%20b"),
        ("0;\n/a", "/a"),
        ("0", None),
        ("0; url=y#top", None),
        ("600; url=/signed-out", None),
        ("soon; url=/a", None),
        ("0; url=javascript:go()", None),
    ],
)
def test_meta_refresh_gives_target_url(content, target):
    assert parse_markup(f'<META HTTP-EQUIV=Refresh CONTENT="{content}">').refresh_url == (
        target and ORIGIN + target
    )


def test_meta_refresh_in_noscript_is_ignored():
    assert (
        parse_markup('<noscript><meta http-equiv=refresh content="0;url=/sorry"></noscript><p>a').refresh_url
        is None
    )


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("ROBOTS", "noindex,NoFollow", True),
        ("trailhound", "none", True),
        ("otherbot", "nofollow", False),
        ("robots", "noindex, max-image-preview: none", False),
    ],
)
def test_meta_robots_sets_nofollow(name, content, expected):
    assert parse_markup(f'<meta name={name} content="{content}">').nofollow is expected
