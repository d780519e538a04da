import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.documents import parse_markup


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<nav>Home</nav><h2>Plans<br>today</h2><p>a<br>b<br><br>c", "## Plans today\n\na  \nb\n\nc"),
        ("<p>See<a href='../a(1)#b'> this </a>now", "See [this](https://shop.example/a\\(1\\)#b) now"),
        ("<a href=/a><h3>A</h3>$9</a>", "### [A](https://shop.example/a)\n\n$9"),
        ("<a href='javascript:go()'>Go</a>", "Go"),
        ("<ol start=3><li>a<ul><li>b</ul><li><p>c<p>d</ol>", "3. a\n   - b\n4. c\n\n   d"),
        ("<p><b>a </b>b <em>c</em> <del>d</del> <b>Price:</b>9", "**a** b *c* ~~d~~ **Price**:9"),
        (
            "<p>a <img src=/a.png alt='A [b]'><img src=/s.gif alt=''>",
            "a ![A \\[b\\]](https://shop.example/a.png)",
        ),
        (
            "<p>a</p><img src='data:,' data-src=/a.png alt=A><p>b",
            "a\n\n![A](https://shop.example/a.png)\n\nb",
        ),
        ("<p>So <math alttext='\\pi<b'><mi>π</mi></math>", "So $\\pi< b$"),
        ("<pre><code class=language-python>a</code></pre>", "```python\na\n```"),
        ("<p><a href=mailto:a@b.example>Write</a>", "[Write](mailto:a@b.example)"),
        ("<p><img src=/a alt=A> a <img src=/a alt=A>", "![A](https://shop.example/a) a"),
        ("<a href=/b><img src=/t alt=B></a><h2><a href=/b>B</a></h2>", "## [B](https://shop.example/b)"),
        (
            "<p>a <a href=/b><img src=/t alt=B></a>",
            "a [![B](https://shop.example/t)](https://shop.example/b)",
        ),
        ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
        ("<blockquote><p>a<p>b</blockquote>", "> a\n>\n> b"),
        ("<pre>\n```\n <b>a</b> * b\n</pre>", "````\n```\n a * b\n````"),
        ("<p>Use <code>a`*</code> or snake_case", "Use `` a`* `` or snake_case"),
        (
            "<table><tr><th>A<th>B<tr><td rowspan=2>a|b<td><code>|</code><tr><td>2</table>",
            "| A | B |\n| --- | --- |\n| a\\|b | `\\|` |\n| a\\|b | 2 |",
        ),
    ],
)
def test_markdown_renders_document_structure(markup, expected):
    assert parse_markup(markup).markdown == expected


SPECIAL_TOKENS = [*"\\`*_[]()<>!#-+=|~&:. a", "1.", "&amp;", "<b>", "---", "![a](b)"]
TEXT = st.lists(st.sampled_from(SPECIAL_TOKENS), min_size=1, max_size=6).map("".join)
TEMPLATES = [
    "<p>{}<br>{}",
    "<h2>{} {}</h2>",
    "<ul><li>{}<li>{}",
    "<p>{}<a href=/a>{}</a>",
    "<p>{}<b>{}</b>a",
    "<p><i>{}</i><b>{}</b>",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from([*TEMPLATES, "<table><tr><th>A<th>B<tr><td>{}<td>{}"]), TEXT, TEXT)
def test_markdown_escapes_page_text(template, first, second):
    page = parse_markup(template.format(html.escape(first), html.escape(second)))
    rendered = MarkdownIt().enable(["table", "strikethrough"]).render(page.markdown)
    assert parse_markup(rendered).text == page.text
