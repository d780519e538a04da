"""The trained classifier, on pages of kinds that its public training data lacks."""

import re
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pytest

from tests.support.documents import parse_markup
from trailhound.web.html.main_content import model
from trailhound.web.html.main_content.candidates import drop_menus, find_title
from trailhound.web.html.main_content.outline import Outline
from trailhound.web.html.main_content.structure import (
    complete_selection,
    drop_leading_links,
    find_atomic_ranges,
)
from trailhound.web.html.main_content.tokens import NameTokens, encode_word
from trailhound.web.html.main_content.trees import TreeEnsemble
from trailhound.web.html.main_content.weights import DecisionTree

ENGLISH = "The harbour board met on Tuesday and agreed to dredge the channel before the winter storms. "
JAPANESE = "港湾委員会は火曜日に会合を開き、冬の嵐の前に航路を浚渫することで合意した。"
RUSSIAN = "Совет порта собрался во вторник и решил углубить канал до начала зимних штормов. "


def repeat_markup(template, count):
    return "".join(template.format(index) for index in range(count))


def make_site_page(content, *, uses_landmarks=True):
    """Return `content` inside a site's template, all of whose texts contain DROPPED."""
    header, nav, main, footer = ("header", "nav", "main", "footer") if uses_landmarks else ["div"] * 4
    return f"""<title>Page</title><{header} class=top><a class=logo href=/>DROPPED</a>
        <{nav} class=navbar><ul class=nav-list>
        {repeat_markup("<li class=nav-item><a href=/n{0}>DROPPED {0}</a></li>", 24)}</ul></{nav}></{header}>
        <div class=wrapper><{main} class=content><h1>KEPT title</h1>{content}</{main}></div>
        <{footer} class=footer><ul class=footer-links>
        {repeat_markup("<li><a href=/f{0}>DROPPED f{0}</a></li>", 16)}</ul>
        <p class=copyright>© 2031 DROPPED Ltd</p></{footer}>"""


def build_outline(markup):
    page = parse_markup(markup)
    return Outline(page.tree, [segment for segment in page.segments if segment.text])


@pytest.fixture
def load_model_spy():
    with patch.object(model, "load_model", wraps=model.load_model) as spy:
        yield spy


ARTICLE_METADATA = """<meta property=og:type content=article><meta name=author content=Ann>
    <meta property=article:published_time content=2031-05-14><meta property=article:section content=News>
    <script type=application/ld+json>{"@type": "NewsArticle"}</script>"""
PRODUCT_METADATA = """<meta property=og:type content=product>
    <script type=application/ld+json>{"@type": "Product", "offers": {"@type": "Offer"}}</script>"""
CONTENTS = {
    "one line": "<p>KEPT: closed on Mondays.</p>",
    "article": repeat_markup(f"<h2>KEPT {{0}}</h2><p>KEPT {{0}} {ENGLISH * 3}</p>", 5),
    "Japanese": repeat_markup(f"<h2>KEPT 第{{0}}章</h2><p>KEPT{{0}}{JAPANESE * 2}</p>", 5),
    "Russian": repeat_markup(f"<p>KEPT {{0}} {RUSSIAN * 2}</p>", 6),
    "numbers": "<table><tr><th>KEPT day<th>High<th>Low"
    + repeat_markup("<tr><td>KEPT {0}<td>4.{0}<td>0.{0}", 30)
    + "</table>",
    "link list": f"<ul>{repeat_markup('<li><a href=/r{0}>KEPT annual report {0}</a>', 40)}</ul>",
    "linked dishes": "<div class=food-menu>"
    + repeat_markup("<div class=dish><a href=/d{0}>KEPT soup {0}</a></div>", 12)
    + "</div>",
    "priced dishes": "<ul class=menu>"
    + repeat_markup("<li class=menu-item><h3>KEPT pie {0}</h3><span class=price>KEPT £1{0}</span>", 12)
    + "</ul>",
    "pricing cards": repeat_markup(
        "<div class=card><header><h2>KEPT plan {0}</h2></header><ul><li>KEPT {0} seats<li>KEPT support"
        "</ul><footer>KEPT ${0}9 a month</footer></div>",
        3,
    ),
    "manual": repeat_markup(
        f"<h2>KEPT open{{0}}()</h2><pre>KEPT = open{{0}}(path)</pre><p>KEPT {{0}} {ENGLISH}</p>"
        "<dl><dt>KEPT path{0}<dd>KEPT: a file name.</dl><p>KEPT, see <a href=/c{0}>close{0}()</a>.</p>",
        4,
    ),
}


@pytest.mark.parametrize("uses_landmarks", [True, False])
@pytest.mark.parametrize("kind", CONTENTS)
def test_markdown_has_all_content_and_no_template(kind, uses_landmarks, load_model_spy):
    markup = make_site_page(CONTENTS[kind], uses_landmarks=uses_landmarks)
    markdown = parse_markup(markup).markdown
    assert load_model_spy.called
    assert markdown.count("KEPT") == markup.count("KEPT")
    assert "DROPPED" not in markdown


def test_article_excludes_sharing_related_posts_and_comments():
    related = repeat_markup("<h3><a href=/p{0}>DROPPED other story {0}</a></h3>", 4)
    comments = repeat_markup("<li class=comment><p>DROPPED {0}: I agree with all of this.</p></li>", 4)
    content = f"""<article class=post><div class=entry-content>
        {repeat_markup(f"<p>KEPT {{0}} {ENGLISH * 3}</p>", 8)}</div>
        <div class=share-buttons><a href=/s>DROPPED share</a> <a href=/t>DROPPED post</a></div></article>
        <div class=related-posts>{related}</div>
        <div id=comments class=comments-area><ol class=comment-list>{comments}</ol></div>"""
    page = parse_markup(ARTICLE_METADATA + make_site_page(content))
    assert (page.markdown.count("KEPT"), page.markdown.count("DROPPED")) == (9, 0)
    assert sum("I agree" in block.text for block in page.blocks) == 4  # Goals do not use the model.


def test_repeated_images_and_thumbnails_are_dropped_but_figures_are_kept():
    image = "<p><img src=/{0}.png alt='{1}'></p>"
    images = [
        image.format("map", "A map of the channel"),
        image.format("map-small", "A map of the channel"),
        image.format("step1", "Screenshot"),
        image.format("step2", "Screenshot"),
        f"<a href=/tides>{image.format('thumbnail', 'Tides')}</a>",
    ]
    paragraph = f"<p>{{0}} {ENGLISH * 2}<a href=/tides>Tides</a>.</p>"
    content = "".join(paragraph.format(index) + markup for index, markup in enumerate([*images, ""]))
    markdown = parse_markup(make_site_page(content)).markdown
    assert re.findall(r"([\w-]+)\.png", markdown) == ["map", "step1", "step2"]


def render_between_paragraphs(markup):
    """Return the Markdown of an article that has `markup` in the middle."""
    paragraphs = [f"<p>{index} {ENGLISH * 4}</p>" for index in range(6)]
    return parse_markup(make_site_page("".join([*paragraphs[:3], markup, *paragraphs[3:]]))).markdown


@pytest.mark.parametrize(
    ("markup", "expected_alt_texts"),
    [
        ("<img src=/a.png alt='A dredger at dawn'>", ["A dredger at dawn"]),
        ("<img src=/a.png alt='The harbour board'>", ["The harbour board"]),
        ("<img src=/a.png alt='Tea'><p>Steam rises.</p>", ["Tea"]),
        ("<a href=/large.jpg?w=9><img src=/a.png alt=Dredger></a>", ["Dredger"]),
        ("<figure><a href=/photo><img src=/a.png alt='New logo'></a></figure>", ["New logo"]),
        ("<img src=/a.png alt='The logo as it was painted in 1950'>", ["The logo as it was painted in 1950"]),
        (f"<p>{ENGLISH} Press <img src=/a.png width=40 alt='Save icon'> to save.</p>", ["Save icon"]),
        (
            "<figure><img src=/a.png alt='A dredger'></figure><p>The photo shows a dredger at dawn.</p>",
            [""],
        ),
        ("<img src=/a.png alt=IMG_2031.JPG><img src=/b.png alt=new-dredger-at-dawn>", ["", ""]),
        ("<a href=/subscribe><img src=/a.png alt='Subscribe now'></a>", []),
        ("<img src=/a.png alt='Acme logo'><img src=/b.png alt=Ann class=user-avatar>", []),
        ("<img src=/a.png alt=Ann width=64>", []),
    ],
)
def test_content_images_are_kept_with_the_alt_text_that_adds_to_the_page(markup, expected_alt_texts):
    assert re.findall(r"!\[(.*?)\]", render_between_paragraphs(markup)) == expected_alt_texts


@pytest.mark.parametrize(
    ("metadata", "title", "has_headline"),
    [
        (ARTICLE_METADATA, "Kept: Title | Harbour News", False),
        (ARTICLE_METADATA, "Harbour News", True),
        (ARTICLE_METADATA, "Kept titles", True),
        (PRODUCT_METADATA, "KEPT title | Harbour Shop", True),
    ],
)
def test_only_an_article_loses_the_headline_that_its_title_repeats(metadata, title, has_headline):
    markup = make_site_page(CONTENTS["article"]).replace("<title>Page", f"{metadata}<title>{title}")
    markdown = parse_markup(markup).markdown
    assert markdown.startswith("# KEPT title" if has_headline else "## KEPT 0")


def test_article_with_only_a_headline_keeps_it():
    markup = make_site_page("").replace("<title>Page", f"{ARTICLE_METADATA}<title>KEPT title")
    assert "# KEPT title" in parse_markup(markup).markdown


def test_only_regions_of_mostly_links_are_hidden_from_the_model():
    links = repeat_markup("<li><a href=/{0}>link</a>", 4)
    notes = repeat_markup(f"<p><a href=#r{{0}}>{{0}}</a> {ENGLISH}", 4)
    markup = f"<nav>{links}</nav><ul>{links}</ul><aside>{notes}</aside><footer><a href=/buy>$9</a></footer>"
    segments = build_outline(markup).segments
    assert drop_menus(segments) == segments[4:]


@pytest.mark.parametrize(
    ("markup", "expected_index"),
    [
        ("<h1><a href=/>Home</a></h1><h1>Other</h1>", 1),
        ("<h1>Sign in</h1><h1>Harbour tides</h1>", 1),
        ("<p><a href=/>News</a><div>Harbour tides</div>", 1),
        ("<p>News<h2>Other</h2>", None),
    ],
)
def test_title_is_the_heading_or_text_that_resembles_the_page_title(markup, expected_index):
    assert find_title(build_outline(markup).segments, "Harbour tides | News") == expected_index


@pytest.mark.parametrize(
    ("leading_markup", "is_kept"),
    [
        ("<p><a href=/>Home</a>", False),
        ("<p>By <a href=/>Ann</a>", True),
        ("<p><a href=/>Item</a>" * 4, True),
    ],
)
def test_a_few_links_above_the_title_are_dropped(leading_markup, is_kept):
    segments = build_outline(f"{leading_markup}<h1>Title</h1>").segments
    flags = [True] * len(segments)
    drop_leading_links(segments, flags, title_index=len(segments) - 1)
    assert flags == [is_kept] * (len(segments) - 1) + [True]


def test_names_are_split_into_lower_case_words_of_at_most_seven_letters():
    div = ("div", "relatedPosts <md:p-4 größe", "SIDE_bar2", "")
    tokens = NameTokens([div, ("p", "", "", "note"), div])
    expected_words = ["<div", "side", "bar", "related", "posts", "md", "p", "gr", "e", "<p", "note"]
    assert tokens.words.tolist() == list(map(encode_word, expected_words))
    assert (tokens.row_starts.tolist(), tokens.node_rows.tolist()) == ([0, 9], [0, 1, 0])


def test_hidden_wrapper_around_a_long_page_without_scripts_is_read():
    assert ENGLISH in parse_markup(f"<div style=visibility:hidden><p>{ENGLISH * 20}</p></div>").markdown


def test_large_page_of_only_navigation_is_not_empty():
    links = repeat_markup("<li class=c{0}><a href=/{0}>Chapter {0}</a>", 60)
    assert "Chapter 30" in parse_markup(f"<nav><ul>{links}</ul></nav>").markdown


@pytest.mark.parametrize("row", ["<tr><td>KEPT<td><img src=/a.png>", "<tr><td><img src=/a.png><td>KEPT"])
def test_long_table_with_image_cells_keeps_all_rows(row):
    assert parse_markup(f"<table><tr><th>A<th>B{row * 5100}</table>").markdown.count("KEPT") == 5100


def test_deeply_nested_page_keeps_its_text():
    content = repeat_markup(f"<div class=level><p>KEPT {{0}} {ENGLISH}</p>", 300)
    assert parse_markup(make_site_page(content)).markdown.count("KEPT") == 301


def test_simple_page_does_not_import_numpy():
    program = """import sys
from trailhound.web.html.page import parse_page
page = parse_page("http://a.test/", b"<nav>Home</nav><p>Text", "text/html")
print(page.markdown, "numpy" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "Text False\n"


def test_tree_ensemble_sums_the_leaves_that_the_splits_select():
    # if x0 <= 1: (10 if x1 <= 5 else 20) else 30
    tree = DecisionTree(features=[1, 0], thresholds=[5, 1], left_leaves=[0b1, 0b11], leaf_values=[10, 20, 30])
    constant = DecisionTree(features=[], thresholds=[], left_leaves=[], leaf_values=[1])
    matrix = np.tile(np.array([[1, 1, 2, 2], [5, 6, 5, 6]], np.float32), 200)
    assert TreeEnsemble([tree, constant]).predict_log_odds(matrix).tolist() == [11, 21, 31, 31] * 200


def test_data_tables_and_plain_lists_are_atomic_but_lists_of_cards_are_not():
    outline = build_outline(
        "<p>0</p><ul><li>1<ul><li>2</ul><li>3</ul><table><tr><th>4<th>5<tr><td>6<td>7</table>"
        "<ul><li><h3>8</h3><p>9</p><li><h3>10</h3><p>11</p></ul>"
    )
    assert find_atomic_ranges(outline) == [(1, 4), (4, 8)]


@pytest.mark.parametrize(
    ("markup", "selected", "expected"),
    [
        ("<h2>a</h2><h2>b</h2><h3>c</h3><p>d</p>", "d", "bcd"),
        ("<p>a</p><pre>b</pre><pre>c</pre><p>d</p>", "a", "abc"),
        ("<ol><li>a<li><p>b<p>c<li>d<li>e</ol>", "ad", "abcd"),
        ("<p>a<p>b<table><tr><th>c<th>d<tr><td>e<td>f</table><p>g<p>h<p>i", "agi", "abcdefgi"),
        ("<pre>a</pre><p>b<dl><dt>c<dd>d</dl><p>e<p>f<p>g", "abeg", "abcdefg"),
        ("<pre>a</pre><p><a href=/>b</a><p>c<aside>d</aside><p>e", "ace", "ace"),
    ],
)
def test_selection_gains_its_headings_code_tables_and_list_items(markup, selected, expected):
    outline = build_outline(markup)
    texts = [segment.text for segment in outline.segments]
    flags = [text in selected for text in texts]
    complete_selection(outline, flags, title_index=None)
    assert "".join(text for text, flag in zip(texts, flags, strict=True) if flag) == expected
