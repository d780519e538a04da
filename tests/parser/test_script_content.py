import pytest

from trailhound.parser.script_content import is_content_scripted, list_script_notices
from trailhound.records.types import ExtractedRecord, ExtractionResult
from trailhound.web.html.page import parse_page

SCRIPT = "<script src=/app.js></script>"
INTRO = "<h1>Lamps</h1><p>All our lamps.</p>"
ARTICLE = "<h1>Lamps</h1>" + "<p>A lamp gives light to a room, and this sentence describes how.</p>" * 12
ITEMS = "<ul>" + "<li>A lamp for $10</li>" * 3 + "</ul>"
NO_RECORDS = ExtractionResult([])
RECORDS = ExtractionResult([ExtractedRecord({"name": "Lamp", "price": "$10"}, quote="")])
NULL_PRICES = ExtractionResult([ExtractedRecord({"name": "Lamp", "price": None}, quote="")])


def parse_markup(markup):
    return parse_page("https://example.com/", markup.encode(), "text/html")


def list_notices(markup, extraction=RECORDS):
    return list_script_notices(parse_markup(markup), [extraction], can_render=False, render_notices=None)


@pytest.mark.parametrize(
    ("markup", "extraction", "expected"),
    [
        (f"{INTRO}<ul id=x></ul>{SCRIPT}", NO_RECORDS, True),
        (f"{INTRO}{SCRIPT}", None, True),
        (f"{ARTICLE}<div class=productGrid></div>{SCRIPT}", None, True),
        (f"{ARTICLE}<table><tr><th>Name</tr><tbody></tbody></table>{SCRIPT}", None, True),
        (f"{ARTICLE}<div id=x></div><script>draw('#x')</script>", None, True),
        (f"{ARTICLE}<div id=x></div>{SCRIPT}", NO_RECORDS, True),
        (f"{ARTICLE}<p>{{{{ item.name }}}}</p>{SCRIPT}", None, True),
        (f"{ARTICLE}<div>Wird geladen …</div>{SCRIPT}", RECORDS, True),
        (f"{ARTICLE}<span class=price></span>{SCRIPT}", NULL_PRICES, True),
        (f"{ARTICLE}<span class=price></span>{SCRIPT}", RECORDS, False),
        (f"{INTRO}<ul id=x></ul>", NO_RECORDS, False),
        (f"{INTRO}<ul id=x></ul><script src=/analytics.js></script>", NO_RECORDS, False),
        (f"{ARTICLE}{SCRIPT}", NO_RECORDS, False),
        (
            f"{ARTICLE}<div id=ad-list></div><div class=clearfix></div><nav><ul></ul></nav>{SCRIPT}",
            None,
            False,
        ),
        (f"{ARTICLE}<div class='inset-0 pointer-events-none'></div>{SCRIPT}", None, False),
        (f"{ARTICLE}<div id=loginError></div><script>draw('#loginError')</script>", None, False),
        (f"{ARTICLE}<ul class=pagination-list></ul><div class=product-badges></div>{SCRIPT}", None, False),
        (f"{ARTICLE}<p>Loading docks and ramps</p>{SCRIPT}", None, False),
    ],
)
def test_auto_renders_where_a_script_probably_draws_the_content(markup, extraction, expected):
    assert is_content_scripted(parse_markup(markup), [extraction]) is expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "indicator",
    [
        *(f"<p>{text}</p>" for text in ("LOADING…", "Please Wait", "Ładowanie", "Загрузка...", "加载中")),
        *(f'<div class="{name}"></div>' for name in ("priceSpinner", "Skeleton", "animate-spin")),
        "<div aria-busy=true></div>",
    ],
)
def test_loading_indicator_is_found_beside_complete_records(indicator, encoding):
    page = parse_page("https://example.com/", f"{ARTICLE}{indicator}{SCRIPT}".encode(encoding), "text/html")
    assert is_content_scripted(page, [RECORDS])


@pytest.mark.parametrize(
    "control",
    [
        *(
            f"<button><span>{label}</span></button>"
            for label in ("Load more", "Show 20 more", "Weitere Artikel laden", "Voir plus", "もっと見る")
        ),
        "<a href='#'>Cargar más</a>",
        "<input type=button value='Показать ещё'>",
        "<div class=load-more>Next 10</div>",
    ],
)
def test_unused_load_more_button_is_noticed(control):
    assert list_notices(f"{ITEMS}<div>{control}</div>{SCRIPT}") == ("unused_load_more",)


@pytest.mark.parametrize(
    "markup",
    [
        f"{ITEMS}<a class=load-more href='?page=2'>Load more</a>",
        f"{ITEMS}<button disabled>Load more</button>",
        f"{ITEMS}<div hidden><button>Load more</button></div>",
        f"{ITEMS}<button>Read more</button>",
        f"{ARTICLE}<button>Show more</button>",
        f"<aside>{ITEMS}<button>Show more</button></aside>{ARTICLE}",
        f"{ITEMS}<script>new IntersectionObserver(([image]) => image.target.src = 'a.png')</script>",
    ],
)
def test_other_controls_are_not_noticed(markup):
    assert list_notices(markup + SCRIPT) == ()


def test_unrendered_list_and_infinite_scroll_are_noticed():
    assert list_notices(f"{INTRO}<div id=x></div>{SCRIPT}", NO_RECORDS) == ("needs_scripts",)
    assert list_notices(f"{INTRO}{SCRIPT}", NO_RECORDS) == ()
    assert list_notices(f"{ARTICLE}<ul id=x></ul>{SCRIPT}", None) == ("needs_scripts",)
    assert list_notices(f"<div>{ARTICLE}</div><div><div><ul id=x></ul></div></div>{SCRIPT}", None) == ()
    script = "<script>onscroll = () => scrollY > 500 && fetch('/more')</script>"
    assert list_notices(ITEMS + script) == ("unused_scroll",)
    assert list_notices(f"{ITEMS}<div id=sentinel></div>{SCRIPT}") == ("unused_scroll",)
