import ntpath
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trailhound.exports.page_paths import PAGE_FILE_NAME, build_page_path

SUFFIXES = [
    *("", "index", "index.html", "a", "A", "a/", "a//", "a/b", "a%2Fb", "a.md", "a.md/b", "a?x=1", "a?x=2"),
    *("a#/route", "../../up", "%2E%2E/%2E%2E/up", "..%5C..%5Cup", "%00%0A%1B/x", "con/x", "NUL.txt/x"),
    *("com%C2%B9/x", "a%3A%2A%3F%22%3C%3E%7C/x", "dot./space%20/x", ".git/config", "-rf", "%FF%FE"),
    *("caf%C3%A9", "cafe%CC%81", "x" * 2000, "x" * 2001, "%E6%97%A5" * 200, "segment/" * 200),
]
ORIGINS = [
    "https://a.example",
    "http://a.example",
    "https://a.example:8443",
    "http://[::1]:81",
    "http://aux.io",
]


def assert_is_safe(path):
    assert not path.is_absolute()
    assert len(str(path).encode()) <= 200
    assert PAGE_FILE_NAME.fullmatch(path.name)
    assert not any("." in name for name in path.parts[1:-1])
    for name in path.parts:
        assert name.isprintable()
        assert not name.startswith((".", "-"))
        assert "\\" not in name
        assert not ntpath.isreserved(name)


@pytest.mark.parametrize(
    ("url", "expected_prefix"),
    [
        ("https://example.com/", "example.com/index"),
        ("https://example.com/Docs/Getting_Started.html", "example.com/docs/getting-started"),
        ("http://example.com:8080/blog/?page=2", "example.com_8080/blog-page-2"),
        ("https://example.com/%E6%97%A5%E6%9C%AC/caf%C3%A9", "example.com/日本/café"),
    ],
)
def test_path_is_readable(url, expected_prefix):
    assert str(build_page_path(url)).rpartition("-")[0] == expected_prefix


def test_path_is_stable_across_releases():
    assert str(build_page_path("https://example.com/")) == "example.com/index-0f115db062b7c0dd.md"


def test_similar_urls_get_distinct_safe_paths():
    paths = [build_page_path(f"{origin}/{suffix}") for origin in ORIGINS for suffix in SUFFIXES]
    assert len({unicodedata.normalize("NFD", str(path)).casefold() for path in paths}) == len(paths)
    for path in paths:
        assert_is_safe(path)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.text(), max_size=8))
def test_any_url_gets_safe_path(segments):
    assert_is_safe(build_page_path("https://example.com/" + "/".join(segments)))
