import json

import pytest

from trailhound.web.site_search.formats import (
    is_opensearch_description,
    parse_opensearch_template,
    parse_search_index,
)

SPHINX_INDEX = {
    "docnames": ["index", "care/cells"],
    "titles": ["Home", "<code>Cells</code> &amp; power"],
    "terms": {"batteri": 1, "replac": [0, 1]},
    "titleterms": {"home": 0},
}
SPHINX_BODY = f"Search.setIndex({json.dumps(SPHINX_INDEX)})"


def search_index(body, *words, page_suffix=".html"):
    index = parse_search_index(body.encode(), page_suffix=page_suffix)
    return [(document.href, document.title) for document, _ in index.rank_documents(dict.fromkeys(words, 1))]


def test_sphinx_index_matches_stems_and_builds_hrefs():
    assert search_index(SPHINX_BODY, "battery", "replacing") == [
        ("./care/cells.html", "Cells & power"),
        ("./index.html", "Home"),
    ]
    assert search_index(SPHINX_BODY, "home", page_suffix="/") == [("./", "Home")]


@pytest.mark.parametrize(
    ("body", "expected_href"),
    [
        ('Search.setIndex({docnames:["a"],titles:["Cells"],terms:{batteri:0,"b,c:":0}})', "./a.html"),
        ('{"docs": [{"location": "a/#b", "title": "Cells", "text": "<p>Batteries</p>"}]}', "a/#b"),
        ('{"0": {"url": "/a", "title": "Cells", "content": "Two batteries"}}', "/a"),
        ('[{"permalink": "/a", "title": "Cells", "summary": "batteries", "tags": []}, 3]', "/a"),
        ("# Site\n\n- [Cells](/a.md): about batteries\n- [Jobs](/b.md)", "/a.md"),
    ],
)
def test_parse_search_index_reads_each_format(body, expected_href):
    assert search_index(body, "batteries") == [(expected_href, "Cells")]


def test_rank_documents_prefers_short_document_to_one_with_every_word():
    long_text = " ".join(f"w{number}" for number in range(500))
    documents = [{"url": "long", "text": f"frost alarm {long_text}"}, {"url": "short", "text": "frost alarm"}]
    assert [href for href, _ in search_index(json.dumps(documents), "frost", "alarm")] == ["short", "long"]


def test_parse_search_index_merges_sections_of_a_page():
    documents = [
        {"url": "a", "title": "Care"},
        {"url": "a#1", "text": "frost"},
        {"url": "a#2", "text": "alarm"},
    ]
    assert search_index(json.dumps(documents), "frost", "alarm") == [("a", "Care")]


def test_rank_documents_matches_text_without_spaces():
    documents = [{"url": "a", "text": "採用情報です"}, {"url": "b", "text": "月額料金について"}]
    assert search_index(json.dumps(documents), "料金") == [("b", "")]


@pytest.mark.parametrize(
    "body",
    [b"", b"<html>Not found", b"{", b"[]", b'{"docs": 1}', b"Search.setIndex({})", b'["\xff"]', b"[" * 10**5],
)
def test_parse_search_index_returns_none_for_other_content(body):
    assert parse_search_index(body, page_suffix=".html") is None


def test_parse_opensearch_template_selects_html_results():
    body = b"""<?xml version="1.0"?><OpenSearchDescription>
        <Url type="application/json" template="https://example.com/api?q={searchTerms}"/>
        <Url type="text/html" template="https://example.com/s?q={searchTerms}&amp;p={startPage?}"/>"""
    assert is_opensearch_description(body)
    assert parse_opensearch_template(body) == "https://example.com/s?q={searchTerms}&p="
