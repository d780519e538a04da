import gzip

import pytest

from tests.support.fetchers import open_fetcher
from tests.support.site import MockResponse, MockSite
from trailhound.web.errors import FetchError
from trailhound.web.http.sitemaps import MAX_SITEMAP_URLS, Sitemap, parse_sitemap

URL = "http://a.test/sitemap.xml"
PAGE = "http://a.test/%C3%A9?a=1&b=2"
LOC = "<loc>http://a.test/é?a=1&amp;b=2</loc>"
XML = f'<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url>{LOC}</url></urlset>'

VALID_BODIES = {
    "plain": XML.encode(),
    "BOM and blank lines": f"\ufeff\n\n{XML}".encode(),
    "utf-16": XML.replace("?>", ' encoding="UTF-16"?>').encode("utf-16"),
    "latin-1": XML.replace("?>", ' encoding="ISO-8859-1"?>').encode("latin-1"),
    "bare ampersand": XML.replace("&amp;", "&").encode(),
    "cdata": XML.replace(LOC, f"<loc>\n <![CDATA[{PAGE}]]>\n</loc>").encode(),
    "comment": XML.replace("<loc>", "<!-- a --><loc><!-- b -->").encode(),
    "prefix": f'<s:urlset xmlns:s="x"><s:url>{LOC.replace("loc", "s:loc")}</s:url></s:urlset>'.encode(),
    "images": XML.replace(LOC, f"<image:image><image:loc>/a.png</image:loc></image:image>{LOC}").encode(),
    "invalid and duplicate URLs": XML.replace(LOC, f"<loc/><loc>file:///a</loc>{LOC}{LOC}").encode(),
    "truncated": XML.replace("</urlset>", "<url><loc>http://a.test/ha").encode(),
    "text": f"\r\n {PAGE} \r\nnonsense\r\n".encode(),
    "gzip text": gzip.compress(PAGE.encode()),
    "rss": f"<rss><channel><link>/</link><item><link>{PAGE}</link></item></channel></rss>".encode(),
    "atom": f'<feed><entry><link rel="edit" href="/e"/><link href="{PAGE}"/></entry></feed>'.encode(),
}


@pytest.mark.parametrize("case", VALID_BODIES)
def test_parse_sitemap_accepts_every_format(case):
    assert parse_sitemap(URL, VALID_BODIES[case]) == Sitemap([PAGE], [])


def test_parse_sitemap_returns_nested_sitemaps_of_index():
    index = f"<sitemapindex><sitemap>{LOC}</sitemap></sitemapindex>"
    assert parse_sitemap(URL, index.encode()) == Sitemap([], [PAGE])


@pytest.mark.parametrize(("gzip_count", "encoding"), [(1, "identity"), (1, "gzip"), (2, "gzip")])
async def test_sitemap_may_be_gzip_file_gzip_encoded_or_both(gzip_count, encoding):
    body = XML.encode()
    for _ in range(gzip_count):
        body = gzip.compress(body)
    headers = {"Content-Type": "application/x-gzip", "Content-Encoding": encoding}
    with MockSite({"/s.xml.gz": MockResponse(body, headers=headers)}) as site:
        async with open_fetcher(site) as fetcher:
            response = await fetcher.get(site.make_url("/s.xml.gz"))
    assert parse_sitemap(response.url, response.body).pages == [PAGE]


def test_parse_sitemap_does_not_expand_entities(tmp_path):
    (tmp_path / "file").write_text("contents")
    declarations = f'<!DOCTYPE urlset [<!ENTITY a "inner"><!ENTITY b SYSTEM "{tmp_path.as_uri()}/file">]>'
    body = f"{declarations}<urlset><url><loc>/&a;&b;</loc></url></urlset>"
    assert parse_sitemap(URL, body.encode()).pages == ["http://a.test/&a;&b;"]


def test_parse_sitemap_accepts_maximum_url_count():
    urls = "".join(f"<url><loc>/{number}</loc></url>" for number in range(MAX_SITEMAP_URLS))
    assert len(parse_sitemap(URL, f"<urlset>{urls}</urlset>".encode()).pages) == MAX_SITEMAP_URLS


INVALID_BODIES = {
    "empty": (b"", "not_a_sitemap"),
    "html": (b"<!doctype html><html><body>http://a.test/</body></html>", "not_a_sitemap"),
    "prose": (b"Not found", "not_a_sitemap"),
    "broken": (b"<", "not_a_sitemap"),
    "only tags": (b"<urlset>" + b"<a/>" * 3_000_000, "sitemap_too_long"),
    "bomb": (gzip.compress(bytes(2**20)) * 2000, "too_large"),
}


@pytest.mark.parametrize("case", INVALID_BODIES)
def test_parse_sitemap_rejects_invalid_or_oversized_body(case):
    body, cause = INVALID_BODIES[case]
    with pytest.raises(FetchError) as exc_info:
        parse_sitemap(URL, body)
    assert exc_info.value.cause == cause


@pytest.mark.parametrize("template", ["<url><loc>{}</loc></url>", "{}\n"])
def test_parse_sitemap_keeps_the_first_urls_of_a_long_sitemap(template):
    urls = [f"http://a.test/{number}" for number in range(MAX_SITEMAP_URLS + 1)]
    body = "".join(map(template.format, urls))
    body = f"<urlset>{body}</urlset>" if body.startswith("<") else body
    assert parse_sitemap(URL, body.encode()) == Sitemap(urls[:-1], [], is_truncated=True)


@pytest.mark.parametrize("max_tokens", range(5, 12))
def test_parse_sitemap_keeps_only_whole_urls_before_the_tag_limit(monkeypatch, max_tokens):
    monkeypatch.setattr("trailhound.web.http.sitemaps.MAX_MARKUP_TOKENS", max_tokens)
    body = "".join(f"<url><loc>/{number}?a=1&amp;b=2</loc></url>" for number in range(9))
    sitemap = parse_sitemap(URL, f"<urlset>{body}</urlset>".encode())
    assert sitemap.is_truncated and sitemap.pages
    assert all(url.endswith("?a=1&b=2") for url in sitemap.pages)
