import pytest

from tests.support.documents import parse_markup
from trailhound.web.html.visible_text import get_element_text

TEX = '<annotation encoding="application/x-tex">\\frac{a}{b}</annotation>'


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("10<sup>-4</sup> 1011<sub>2</sub> x<sup>2</sup> H<sub>2</sub>O", "10^-4 1011_2 x^2 H_2O"),
        ("e<sup>x+1</sup> 2<sup><i>n</i></sup> x<sub>1</sub>2", "e^(x+1) 2^n x_(1)2"),
        ("1<sup>st</sup> A<sup>®</sup> b<sup>[1]</sup> <sup>$</sup>9<sup>.50</sup>", "1st A® b[1] $9.50"),
        ("1<sup>1</sup>/<sub>2</sub> cups", "1 1/2 cups"),
        ("10<span style='vertical-align:super'>6</span>", "10^6"),
        ("<math><msup><mn>10</mn><mn>6</mn></msup></math>", "10^6"),
        ("<math><mn>1</mn><mfrac><mn>3</mn><mn>4</mn></mfrac></math>", "1 3/4"),
        ("<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mn>2</mn></mfrac></math>", "(a+1)/2"),
        (
            f"<math><semantics><mi>a</mi>{TEX}</semantics></math><span class=katex-html>ab</span>",
            "\\frac{a}{b}",
        ),
        ("<script type='math/tex'>x^2</script>", "x^2"),
        ("<span>Boat Show 2031</span><span>14 May</span>", "Boat Show 2031 14 May"),
        ("<span>Oslo</span><span>Norway</span>", "Oslo Norway"),
        ("<span class=flex><span>$</span><span>19</span><span>.99</span></span>", "$19.99"),
        ("<span>H</span><span>I</span> <b>un</b><i>done</i>", "HI undone"),
        ("<q>Hi</q> <ruby>漢<rp>(</rp><rt>kan</rt><rp>)</rp></ruby>", "“Hi” 漢(kan)"),
        ("<span class=material-icons>shopping_cart</span> Buy", "Buy"),
    ],
)
def test_inline_markup_keeps_its_meaning_in_page_and_element_text(markup, expected):
    page = parse_markup(f"<p>{markup}</p>")
    assert page.text == get_element_text(page.tree.find(".//p")) == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<del>$64</del> <ins>$41</ins>", "~~$64~~ $41"),
        ("<s>64</s><b>41</b>", "~~64~~ 41"),
        ("<style>.was{text-decoration:line-through}</style><span class=was>$64</span>$41", "~~$64~~ $41"),
        ("<span class=price-old>$64</span> $41", "~~$64~~ $41"),
        ("<span>19</span><span>99</span>", "19 99"),
        ("co&shy;operate", "cooperate"),
        ("<div style='white-space:pre-line'>a\nb</div>", "a\nb"),
        ("<ul><li><i class='fa fa-check'></i> API<li><svg class=icon-x></svg> SSO</ul>", "✓ API\n✗ SSO"),
        ("<ol type=a start=2><li>x</ol><ol type=I><li value=4>y</ol>", "b. x\nIV. y"),
        ("<a href='mailto:a%40b.example?subject=x'>Write</a>", "Write (a@b.example)"),
        (
            "<a href=tel:+15550100><img src=p.png></a> <a href=tel:5550101>555 0101</a>",
            "(+15550100) 555 0101",
        ),
    ],
)
def test_text_marks_what_the_page_only_shows(markup, expected):
    assert parse_markup(markup).text == expected


@pytest.mark.parametrize(
    ("icon", "expected"),
    [
        ("<svg class=icon-check></svg>", "API: yes"),
        ("<i class='fa fa-times'></i>", "API: no"),
        ("<svg><use href='/s.svg#x-circle'/></svg>", "API: no"),
        ("<span class=material-icons>check</span>", "API: yes"),
        ("<img src=/i/tick.png>", "API: yes"),
        ("<input type=checkbox disabled checked>", "API: yes"),
        ("<i class=bi-check aria-label=Included></i>", "API: Included"),
        ("<i class='fa fa-times'></i> 5", "API: 5"),
        ("<button><i class='fa fa-times'></i></button>", ""),
        ("<i class='fa fa-star space-x-2'></i>", ""),
    ],
)
def test_icon_in_cell_is_read_as_yes_or_no(icon, expected):
    (block,) = parse_markup(f"<table><tr><th>Plan<th>API<tr><td>Pro<td>{icon}</table>").blocks
    assert block.text == f"Plan: Pro; {expected}".removesuffix("; ")


@pytest.mark.parametrize(
    "markup",
    [
        "<pre><span class=line-number>1</span>8080:80\n<span class=line-number>2</span>  b</pre>",
        "<pre><span style='user-select:none'>1</span>8080:80<br><span class=ln>2</span>  b</pre>",
        "<pre><span class=q>1</span>8080:80\n<span class=q>2</span>  b</pre>",
        "<pre class=line-numbers><div>8080:80</div><div>  b</div><button>Copy</button></pre>",
        "<table><tr><td class=linenos><pre>1\n2</pre><td><pre>8080:80\n  b</pre></table>",
    ],
)
def test_code_block_has_no_gutter(markup):
    assert parse_markup(markup).markdown == "```\n8080:80\n  b\n```"


def test_numbers_that_are_code_are_kept():
    assert parse_markup("<pre><span class=m>1</span> a\n<span class=m>2</span> b</pre>").text == "1 a\n2 b"


def test_badge_belongs_to_its_own_card():
    page = parse_markup(
        "<main><div><h3>Basic</h3><p>$5</div><div><span>Most popular</span><div><h3>Pro</h3></div><p>$9</div>"
        "<p>Prices exclude tax</p><h3>Help</h3></main>"
    )
    assert [(block.text, block.headings) for block in page.all_blocks if block.kind != "heading"][:3] == [
        ("$5", ("Basic",)),
        ("Most popular", ("Pro",)),
        ("$9", ("Pro",)),
    ]


@pytest.mark.parametrize(
    "markup",
    [
        "<h3><button aria-controls=a>Yearly</button></h3><div id=a hidden>$90</div>",
        "<button aria-controls=a>Yearly</button><p>Other</p><div id=a role=tabpanel hidden>$90</div>",
        "<b role=tab id=t>Yearly</b><p>Other</p><div role=tabpanel aria-labelledby=t hidden>$90</div>",
        "<a href=#a>Yearly</a><p>Other</p><div id=a class=tab-pane>$90</div>",
        "<button data-target=#a>Yearly</button><p>Other</p><div id=a style='display:none'>$90</div>",
        "<button onclick=\"show('a')\">Yearly</button><p>Other</p><dialog id=a>$90</dialog>",
        "<button popovertarget=a>Yearly</button><p>Other</p><div id=a popover>$90</div>",
        "<style>.p{display:none}</style><button class=accordion>Yearly</button><div class=p>$90</div>",
        "<details><summary>Yearly</summary><p>$90</p></details>",
    ],
)
def test_openable_content_is_under_its_label(markup):
    blocks = parse_markup(f"<h1>Plans</h1>{markup}").all_blocks
    assert [block.headings for block in blocks if block.text == "$90"] == [("Plans", "Yearly")]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<div style='display:none'><h1>Pens</h1>TEXT</div><p>Loading</p><script>show()</script>", True),
        ("<div style='visibility:hidden'><p>TEXT</p></div><script src=a.js></script>", True),
        ("<style>.s{display:none}.s.on{display:block}</style><p>a<p class=s>TEXT", True),
        ("<style>.s{display:none}</style><p>a<p class=s>TEXT<script>$('.s').show()</script>", True),
        (
            "<h1>Pens</h1><div hidden><p>TEXT that is longer than the page</p></div><script>a()</script>",
            False,
        ),
        ("<button>Add to cart</button><div hidden>TEXT</div>", False),
        (f"{'<div>' * 8}<div hidden><h1>Pens</h1>TEXT</div><script src=a.js></script>", True),
        ("<h1>A shop for pens</h1><main hidden><p>TEXT</main><script src=a.js></script>", True),
        ("<style>.c{visibility:hidden}</style><div class=c><h1>A</h1><p class=c>TEXT</div><script>", True),
        (f"<p>{'Wait. ' * 9}<div id=a hidden><p>TEXT{' word' * 12}</div><script>$('#a').show()", True),
        ("<p>Pens<div class='fixed bottom-0'>We use cookies. TEXT <button>Accept</button></div>", False),
        ("<p>Pens<div class='fixed bottom-0'>TEXT <button>OK</button></div>", True),
        ("<dl><dt>Pets?<dd style='display:none'>TEXT</dl>", True),
        ("<div class=question>Pets?</div><div hidden>TEXT</div>", True),
        ("<button @click='open = !open'>Pets</button><div x-show=open hidden>TEXT</div>", True),
        ("<button @click='send()'>Send</button><div x-show=error hidden>TEXT</div>", False),
        ("<p>a</p><dialog id=d>TEXT</dialog>", False),
        ("<p>a</p><div id=onetrust-banner-sdk>TEXT</div>", False),
        ("<p>a</p><div class=cookie-bar>We use cookies. TEXT</div>", False),
        ("<p>a</p><div role=dialog>TEXT Cookies<button>Alle akzeptieren</button></div>", False),
        ("<p>a</p><div class=cookie-bar>Oat cookies TEXT<button>Buy</button></div>", True),
        ("<div class=cookie-notice><h1>Policy</h1>We use cookies. TEXT</div>", True),
    ],
)
def test_only_text_that_a_visitor_can_reach_is_read(markup, expected):
    assert ("TEXT" in parse_markup(markup).text) is expected


def test_all_blocks_include_boilerplate_without_leaking_headings():
    page = parse_markup("<h1>Pens</h1><aside><h2>Offer</h2>$5</aside><p>Blue</p><footer>Call 555</footer>")
    headings = {block.text: block.headings for block in page.all_blocks}
    assert (headings["$5"][-1], headings["Blue"]) == ("Offer", ("Pens",))
    assert "Call 555" in headings


def test_short_page_with_challenge_title_is_read():
    assert (
        "quiz" in parse_markup("<title>Are you a robot?</title><h1>Are you a robot?</h1><p>A fun quiz.").text
    )


def test_page_about_javascript_needs_no_rendering():
    markup = "<p>Course 101 requires JavaScript and HTML. Fee: $200</p><script src=a.js></script>"
    assert not parse_markup(markup).needs_rendering


def test_long_table_keeps_all_rows_although_only_the_first_are_classified():
    rows = "".join(f"<tr><td>{number}<td>x" for number in range(3000))
    page = parse_markup(f"<main><table><tr><th>A<th>B{rows}</table></main><footer>Legal</footer>")
    assert page.markdown.endswith("| 2999 | x |")
    assert len(page.blocks) == len(page.all_blocks) - 1 == 3000
