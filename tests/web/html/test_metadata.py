import json

import pytest

from tests.support.documents import make_pdf
from trailhound.records.types import PageMetadata
from trailhound.web.html.metadata import extract_metadata, normalize_date
from trailhound.web.html.page import parse_page

HEADERS = {
    "content-language": "fr",
    "last-modified": "Tue, 03 Mar 2026 10:00:00 GMT",
    "link": '</style.css>; rel=preload, </header>; rel="canonical"',
}


def read_metadata(document, headers=()):
    body = document if isinstance(document, bytes) else f"{document}<p>Text".encode()
    page = parse_page("https://example.com/a/b", body, "text/html")
    return extract_metadata(page.tree, url=page.url, base_url=page.base_url, headers=dict(headers))


def make_json_ld(*nodes):
    return f'<script type="application/ld+json">{json.dumps({"@graph": nodes})}</script>'


def test_document_takes_precedence_over_headers():
    document = """<html lang="EN_gb"><base href="/docs/"><link rel="Canonical" href="page">
        <meta name="Description" content=" One\n two "><meta property="og:description" content="Other">
        <meta property="article:published_time" content="2026-01-02T03:04:05.678+0100">
        <meta name="DCTERMS.modified" content="2026-02-03">"""
    assert read_metadata(document, HEADERS) == PageMetadata(
        description="One two",
        language="en-GB",
        published_at="2026-01-02T03:04:05+01:00",
        modified_at="2026-02-03",
        canonical_url="https://example.com/docs/page",
    )


def test_headers_replace_invalid_values():
    document = '<html lang="{{ lang }}"><link rel=canonical href="javascript:x"><meta name=date content=soon>'
    assert read_metadata(document, HEADERS) == PageMetadata(
        language="fr", modified_at="2026-03-03T10:00:00+00:00", canonical_url="https://example.com/header"
    )


def test_pdf_gives_subject_and_dates():
    info = """/Subject(A "b" <c>)/CreationDate(D:20260102030405+01'00')/ModDate(D:20260203040506Z00'00')"""
    assert read_metadata(make_pdf("Text", info=info)) == PageMetadata(
        description='A "b" <c>',
        published_at="2026-01-02T03:04:05+01:00",
        modified_at="2026-02-03T04:05:06+00:00",
    )


@pytest.mark.parametrize(("post_count", "expected"), [(1, "2026-01-02"), (2, None)])
def test_only_a_sole_nested_post_gives_the_date(post_count, expected):
    document = make_json_ld({"@type": "Blog", "blogPost": [{"datePublished": "2026-01-02"}] * post_count})
    assert read_metadata(document).published_at == expected


def test_json_ld_of_subject_takes_precedence():
    document = make_json_ld(
        {"@type": "WebSite", "description": "The site"},
        {"@type": "WebPage", "datePublished": "2020-01-01", "inLanguage": "zh-hant-tw"},
        {"@type": ["NewsArticle"], "datePublished": "2026-01-02", "description": "A &amp; B\ud800"},
    )
    assert read_metadata(document) == PageMetadata(
        description="A & B", language="zh-Hant-TW", published_at="2026-01-02"
    )


@pytest.mark.parametrize(
    "document",
    [
        '<time itemprop="datePublished" datetime="2026-01-02">Friday</time>',
        '<time itemprop="dateCreated" datetime="2026-01-02"></time>',
        '<meta itemprop="datePublished" content="2026-01-02">',
        '<time class="entry-date published">2 January 2026</time>',
        '<article><time pubdate datetime="2026-01-02"></time><article><time pubdate>2026-05-06</time>',
    ],
)
def test_marked_element_gives_publication_date(document):
    assert read_metadata(document).published_at == "2026-01-02"


@pytest.mark.parametrize(
    "document",
    [
        '<article><p>The concert is on <time datetime="2026-01-02">Friday</time></article>',
        "<li><time pubdate>2026-01-02</time><li><time pubdate>2026-01-03</time>",
        "<aside><time pubdate>2026-01-02</time></aside>",
        '<div itemtype="https://schema.org/Review"><meta itemprop=datePublished content=2026-01-02></div>',
        '<template><meta name="description" content="Inert"></template>',
        '<script type="application/ld+json">{broken</script>',
        pytest.param('<script type="application/ld+json">' + "[" * 200_000 + "</script>", id="nested"),
        make_json_ld(
            {"@type": "Comment", "datePublished": "2026-01-02"}, {"@type": 1, "description": [2]}, 3
        ),
    ],
)
def test_nothing_is_guessed(document):
    assert read_metadata(document, {"content-language": "en, de"}) == PageMetadata()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-01-02 03:04", "2026-01-02T03:04:00"),
        ("2026-01-02 03:04:05 UTC", "2026-01-02T03:04:05+00:00"),
        ("2026-01", "2026-01"),
        ("2026/01/02", "2026-01-02"),
        ("January 2, 2026", "2026-01-02"),
        ("01/02/2026", None),
        ("2026-02-30", None),
        ("0001-01-01T00:00:00Z", None),
        ("Thu, 01 Jan 1970 00:00:00 GMT", None),
        ("3 days ago", None),
    ],
)
def test_date_is_normalized(text, expected):
    assert normalize_date(text) == expected
