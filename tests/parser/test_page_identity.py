"""The fingerprints and kinds of single pages."""

import pytest

from tests.support.site import make_page
from trailhound.parser.page_identity import IdentityRequest, identify_page
from trailhound.web.html.page import parse_page

ARTICLE = "<p>" + "A server sends this status when it has no such resource. " * 20 + "</p>"


def identify_html(html, url="https://a.example/p", values=(), **request):
    return identify_page(
        parse_page(url, html.encode(), "text/html"), IdentityRequest(**request), list(values)
    )


@pytest.mark.parametrize("reader", ["selectors", "text", "handler"])
def test_fingerprint_ignores_url_spelling_and_render_notes(reader):
    urls = ["https://a.example/p", "http://www.a.example/p/", "https://a.example/p/index.html?ref=nav"]
    identities = [
        identify_html(
            make_page("Lamp", body=f"<p>Page generated in 0.{index}s</p><footer>Visitor {index}</footer>"),
            url,
            reader=reader,
        )
        for index, url in enumerate(urls)
    ]
    assert len({identity.fingerprint for identity in identities}) == 1


@pytest.mark.parametrize(
    ("reader", "template"),
    [
        ("selectors", "<p>${}</p>"),
        ("selectors", "<img src={}.jpg>"),
        ("selectors", "<a href='?station=a&day={}'>Next</a>"),
        ("text", "<a href='/p?date=2030-01-0{}'>Next</a>"),
        ("text", "<aside>${}</aside>"),
        ("text", "<a href=/file/{}>Download</a>"),
        ("handler", "<p data-price={}>Lamp</p>"),
    ],
)
def test_fingerprint_differs_with_content_that_the_reader_can_see(reader, template):
    first, second = (identify_html(make_page("Lamp", body=template.format(n)), reader=reader) for n in (1, 2))
    assert first.fingerprint != second.fingerprint


@pytest.mark.parametrize("href", ["?page={}", "?sid=a{}", "?t=190000000{}", "/other?id={}"])
def test_fingerprint_ignores_link_parameters_that_name_no_neighbour(href):
    first, second = (identify_html(make_page("Lamp", (href.format(n), "More"))) for n in (1, 2))
    assert first.fingerprint == second.fingerprint


def test_fingerprint_differs_with_selected_values_and_with_path():
    html = make_page("Lamp")
    identities = [
        identify_html(html),
        identify_html(html, values=[1]),
        identify_html(html, "https://a.example/q"),
    ]
    assert len({identity.fingerprint for identity in identities}) == 3


@pytest.mark.parametrize(
    "title",
    [
        "404 Not Found",
        "Oops! That page can't be found.",
        "Page not found | Lamp shop",
        "Sorry, we couldn't find /p",
        "Error 404",
        "Seite nicht gefunden",
        "Page introuvable",
        "Página no encontrada",
        "Страница не найдена",
        "ページが見つかりません",
        "页面不存在",
    ],
)
def test_error_page_is_recognised_by_title(title):
    assert identify_html(make_page(title)).kind == "error"


@pytest.mark.parametrize(
    ("title", "body", "path"),
    [
        ("How to fix 404 errors", "<p>Page not found?</p>", "/p"),
        ("404 Not Found", ARTICLE, "/p"),
        ("404 Not Found", "", "/status/404"),
        ("Item 404", "<p>$12</p>", "/p"),
        ("Love Not Found", "", "/p"),
        ("Not Found", "<p>9,99 €</p>", "/p"),
        ("Neon sign on a stand", "<header><input type=password></header><p>Blue</p>", "/p"),
        ("SSO add-on", "<p>$12</p><form><input type=password></form>", "/p"),
        ("Login security", ARTICLE + "<input type=password>", "/p"),
        ("Lamp", "<p>$12</p><form><input type=password></form>", "/p"),
    ],
)
def test_page_about_errors_or_with_login_box_is_content(title, body, path):
    assert identify_html(make_page(title, body=body), f"https://a.example{path}").kind == "content"


def test_error_page_with_recommended_products_is_recognised():
    assert identify_html(make_page("Page not found", body="<p>Try our lamp: $12</p>")).kind == "error"


def test_product_page_about_sign_in_is_content_after_redirect():
    url = "https://a.example/products/sso"
    assert identify_html(make_page("Single sign-on"), url, is_redirect_target=True).kind == "content"


def test_location_filter_in_content_is_no_preference_switch():
    body = "<header><a href=?country=DE>DE</a></header><a href=?country=FR>FR</a><a href=?currency=EUR>€</a>"
    links = identify_html(make_page("Offices", body=body), protects_session=True).session_links
    assert set(links) == {"https://a.example/p?country=DE", "https://a.example/p?currency=EUR"}


def test_twin_key_ignores_digits_only_between_schemes():
    urls = ["http://a.example/p", "https://www.a.example/p", "https://a.example/p?id=2"]
    keys = [identify_html(make_page("Lamp", body=f"Visitor {n}"), url).twin_key for n, url in enumerate(urls)]
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize("prefix", ["", "<div>" * 1900, "\x01\uffff"], ids=["plain", "deep", "control"])
def test_fingerprint_covers_text_after_unusual_markup(prefix):
    assert (
        identify_html(f"{prefix}<p>é one</p>").fingerprint
        != identify_html(f"{prefix}<p>é two</p>").fingerprint
    )


@pytest.mark.parametrize(
    ("reader", "fingerprint", "twin_key"),
    [
        ("selectors", "b1a0381aa6790ed09a9eee6a", "16b5fcde8849110b0197a781"),
        ("text", "33fe735ca13f0e03deacfe62", "29245274c3810648ddcdeb94"),
        ("handler", "2638cea505c5ef54a7146c65", "29245274c3810648ddcdeb94"),
    ],
)
def test_stored_hashes_keep_their_values(reader, fingerprint, twin_key):
    """With other values, a crawl that is continued after an upgrade would miss its duplicates."""
    html = (
        "<title>Café</title><nav><a href=/menu>Menu</a></nav><aside>Offers</aside>"
        "<p>Kettle 7, $19 <img src=k.png><a href=https://shop.test/k?day=8#top>Next</a>"
        "<i data-sku=7>Page generated in 0.12 s</i><footer>Legal</footer>"
    )
    identity = identify_html(html, "http://shop.test/k", [{"a": "é"}], reader=reader)
    assert (identity.fingerprint, identity.twin_key) == (fingerprint, twin_key)
