import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from tests.support.documents import parse_markup

ORIGIN = "https://shop.example"


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("", "/x/a.html"),
        ('<base href="/docs/">', "/docs/a.html"),
        ('<base target=_top><base href="sub/"><base href="/late/">', "/x/sub/a.html"),
        ('<base href="javascript:0">', "/x/a.html"),
        ('<template><base href="/inert/"></template>', "/x/a.html"),
    ],
)
def test_base_element_sets_base_url(head, expected):
    assert parse_markup(f"{head}<a href=a.html>A</a>").get_link_urls() == [ORIGIN + expected]


def test_link_urls_are_distinct_and_ordered():
    page = parse_markup(
        """<link rel="NEXT prefetch" href=/2><link rel=stylesheet href=/s.css><a href=/a#b>a</a>
        <a href=/a>a</a><iframe src=/i></iframe><map><area href=/m></map>
        <a hidden href="/h?a=1&copy=2">h</a>
        <a name=n>n</a><template><a href=/t>t</a></template><!-- <a href=/c> -->
        <script>"<a href=/s>"</script>"""
    )
    assert page.get_link_urls() == [ORIGIN + path for path in ("/2", "/a", "/i", "/m", "/h?a=1&copy=2")]


def test_link_query_uses_page_encoding():
    page = parse_markup('<meta charset=windows-1251><a href="/я?q=я&#x4e2d;">a</a>'.encode("cp1251"))
    assert page.get_link_urls() == [ORIGIN + "/%D1%8F?q=%FF%26%2320013%3B"]


def test_page_handles_six_megabytes():
    assert parse_markup(f"<p>{'word ' * 1_250_000}</p><p>The end").markdown.endswith("word\n\nThe end")


def test_page_handles_fifty_thousand_links():
    page = parse_markup("<nav>" + "".join(f"<a href=/{n}>Link {n}</a> " for n in range(50_000)))
    links = page.links()
    assert len(page.get_link_urls()) == len(links) == 50_000
    assert max(len(link.context) for link in links) <= 200


@pytest.mark.parametrize("tag", ["div", "span", "blockquote"])
def test_page_handles_deep_nesting(tag):
    page = parse_markup(f"<{tag}>" * 1000 + "<a href=/a>deep</a>" + f"</{tag}>" * 1000 + "<p>after")
    assert [block.text for block in page.blocks] == ["deep", "after"]
    assert f"[deep]({ORIGIN}/a)" in page.markdown


def test_title_falls_back_to_first_heading():
    assert parse_markup("<title> A &amp;\n B</title><h1>C</h1>").title == "A & B"
    assert parse_markup("<body><svg><title>Icon</title></svg><h1>C</h1>").title == "C"


def test_digest_depends_only_on_text_and_links():
    def get_digest(text="a", href="/a", nonce="1"):
        return parse_markup(
            f"<p id={nonce}>{text}<!--{nonce}--><a href={href}>b</a><script>{nonce}</script>"
        ).digest

    assert get_digest() == get_digest(nonce="2")
    assert len({get_digest(), get_digest(text="b"), get_digest(href="/b")}) == 3


TAGS = (
    "a p div table tr td th thead ul ol li dl dt dd pre code h1 nav main header br select svg html body head"
)
MARKUP_FRAGMENTS = [
    *(f"<{slash}{tag}>".encode() for tag in TAGS.split() for slash in ("", "/")),
    *(
        b"<a href=/a>",
        b"<td rowspan=0 colspan=3>",
        b"<table><tr><th>h<th>i<tr><td>",
        b"<tr hidden>",
        b"<?a?>",
    ),
    *(
        b"text",
        b"1",
        b" ",
        b"\0",
        b"\xed\xa0\x80",
        b"\xe2\x82",
        b"&#xD800;",
        b"&#0;",
        b"<!--",
        b"<base href=//>",
    ),
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(MARKUP_FRAGMENTS), min_size=5, max_size=40).map(b"".join))
def test_arbitrary_markup_gives_valid_strings_and_unchanged_tree(body):
    page = parse_markup(body, content_type="text/html; charset=utf-8")
    before = etree.tostring(page.tree)
    strings = [page.title, page.text, page.markdown, page.digest, *page.get_link_urls()]
    strings += [block.text for block in page.blocks] + [link.text + link.context for link in page.links()]
    assert b"\0" not in "".join(strings).encode()
    assert etree.tostring(page.tree) == before
