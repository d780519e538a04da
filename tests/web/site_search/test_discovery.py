import pytest

from trailhound.web.html.page import parse_page
from trailhound.web.site_search.discovery import find_search_endpoints
from trailhound.web.site_search.endpoints import build_search_url

SITE = "https://example.com"
SPHINX_SCRIPT = '<script src="../_static/documentation_options.js?v=1"></script>'
SEARCH_FORM = '<form action="/find?old=1"><input name="q"><input type="hidden" name="in" value="a b"></form>'


def find_endpoints(html, includes_forms=True):
    page = parse_page(f"{SITE}/docs/guide/start.html", f"<html><body>{html}".encode(), "text/html")
    return find_search_endpoints(page, includes_forms=includes_forms)


@pytest.mark.parametrize(
    ("html", "expected_path"),
    [
        (SPHINX_SCRIPT + SEARCH_FORM, "/docs/searchindex.js#search-index"),
        (
            SPHINX_SCRIPT + '<link rel="search" href="../search/">',
            "/docs/searchindex.js#search-index-dirhtml",
        ),
        ('<script src="../search/main.js"></script>', "/docs/search/search_index.json#search-index"),
        (
            '<script src="../assets/javascripts/bundle.1a.min.js"></script><div data-md-component="search">',
            "/docs/search/search_index.json#search-index",
        ),
        ('<script src="/assets/js/just-the-docs.js"></script>', "/assets/js/search-data.json#search-index"),
        ('<link rel="alternate" href="/llms.txt">', "/llms.txt#search-index"),
        (
            '<link rel="search" type="application/opensearchdescription+xml" href="/o.xml">',
            "/o.xml#search-index",
        ),
    ],
)
def test_find_search_endpoints_locates_index(html, expected_path):
    endpoints = find_endpoints(html)
    assert (endpoints.index_urls, endpoints.url_template) == ([SITE + expected_path], None)


def test_search_url_keeps_hidden_fields_and_encodes_query():
    url = build_search_url(find_endpoints(SEARCH_FORM).url_template, "r&d #1")
    assert url == f"{SITE}/find?in=a+b&q=r%26d+%231#search-results"


@pytest.mark.parametrize(
    "html",
    [
        '<form method="post" action="/search"><input name="q"></form>',
        '<form action="/subscribe"><input name="address"></form>',
        '<form action="/search"><input name="q"><input type="password" name="p"></form>',
        '<form action="/search"><input name="from"><input name="to"></form>',
        '<form action="javascript:search()"><input name="q"></form>',
        '<script src="/assets/javascripts/bundle.min.js"></script>',
    ],
)
def test_find_search_endpoints_ignores_other_forms_and_scripts(html):
    endpoints = find_endpoints(html)
    assert (endpoints.index_urls, endpoints.url_template) == ([], None)


def test_find_search_endpoints_omits_form_on_request():
    assert find_endpoints(SEARCH_FORM, includes_forms=False).url_template is None
