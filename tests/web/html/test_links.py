import pytest

from tests.support.documents import parse_markup
from trailhound.web.html.types import Link

ORIGIN = "https://shop.example"


def test_links_include_heading_and_context():
    page = parse_markup(
        """<nav><a href=/><img alt=Home></a></nav><h2>Plans</h2><p>Hello. See <a href=/p>prices</a> today.</p>
        <table><tr><td>Pro<td><a href=/pro>Buy</a></table><a href=/h hidden>Hidden</a>"""
    )
    assert page.links() == [
        Link(ORIGIN + "/", "Home", in_main=False),
        Link(ORIGIN + "/p", "prices", "Plans", "See prices today."),
        Link(ORIGIN + "/pro", "Buy", "Plans", "Pro Buy"),
    ]


def test_link_that_is_a_term_has_its_definition_as_context():
    page = parse_markup(
        """<p>See <a href=/a>add(1)</a>.<dl><dt><a href=/a>add(1)</a><dd><p>Stages files.<p>More text.
        <dt><a href=/b>Part 1</a><dd><dl><dt><a href=/c>Chapter 1</a></dl>
        <dt>copy(<a href=/d>Path</a>)<dd>Copies a file.</dl>"""
    )
    assert [(link.context, link.has_description) for link in page.links()] == [
        ("add(1): Stages files.", True),
        ("", False),
        ("", False),
        ("copy(Path)", False),
    ]


def test_links_use_most_informative_anchor():
    page = parse_markup("<a href=/a><img></a><p><a href=/a>Read more</a><p><a href=/a#b>Pens</a>")
    assert [link.text for link in page.links()] == ["Pens"]


def test_link_text_spans_nested_blocks():
    assert parse_markup("<a href=/a><h3>Pen</h3><div>$2</div></a>").links()[0].text == "Pen $2"


def test_links_include_frames():
    assert [link.text for link in parse_markup("<frameset><frame src=/a title=Menu></frameset>").links()] == [
        "Menu"
    ]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<a href=/2 rel=next>2</a>", True),
        ("<link rel=next href=/2><a href=/2>2</a>", True),
        ("<a href=/2>Next ›</a>", True),
        ("<a href=/2>Nächste Seite</a>", True),
        ("<a href=/2>下一页</a>", True),
        ("<a href=/2>»</a>", True),
        ("<a href=/2 aria-label='Next page'><svg></svg></a>", True),
        ("<li class=pager-next><a href=/2>2</a>", True),
        ("<a href=/2>Next steps for your team</a>", False),
        ("<a href=/2>Previous</a>", False),
    ],
)
def test_link_is_next_detects_pagination(markup, expected):
    assert [link.is_next for link in parse_markup(markup).links()] == [expected]
