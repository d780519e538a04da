import hashlib
import random
from datetime import date, timedelta

import pytest

from tests.support.documents import parse_markup
from trailhound.web.html.duplicate_content import compute_fingerprints

COLOURS = ["red", "blue", "green", "black", "white", "grey", "pink", "teal"]
MONTHS = ["janvier", "März", "agosto", "октября", "maggio"]


def make_token(n):
    return hashlib.sha256(str(n).encode()).hexdigest()[:20]


def make_date(n):
    return date(2020, 1, 1) + timedelta(days=17 * n)


def check_pages(make_page, numbers, history=None, **options):
    """Return whether each page has a fingerprint that neither `history` nor an earlier page has."""
    history, results = set() if history is None else history, []
    for path, body in map(make_page, numbers):
        page = parse_markup(f"<nav>Home</nav>{body}", "https://a.example" + path)
        fingerprints = compute_fingerprints(page, is_variant=path.startswith("/shop"), **options)
        hashes = {*fingerprints.texts, *(line for _, line in fingerprints.numeric_lines)}
        results.append(not hashes <= history)
        history |= hashes
    return results


def make_facet_page(n, path="/shop?c={colour}&b={brand}&min={low}"):
    rng = random.Random(n)
    colour, brand, low = rng.choice(COLOURS), f"make{rng.choice('abcdefgh')}", rng.randrange(9999)
    items = "".join(f"<li><h3>Shirt {i}</h3>${i}.50" for i in rng.sample(range(200), 20))
    body = f"<h1>{brand} in {colour} from ${low}</h1><p>{rng.randrange(5000):,} results</p><ul>{items}</ul>"
    counts = f"<p>Showing 1–20 of {n + 20}</p><p>Cotton ({rng.randrange(999)})"
    return path.format(colour=colour, brand=brand, low=low), body + counts


TRAP_PAGES = {
    "months": lambda n: (
        f"/c/{n}",
        f"<h1>{make_date(n):%B <b>%Y</b>}</h1><table><tr><td>{n % 31}<td>Mon</table>",
    ),
    "days": lambda n: (
        f"/c/{n}",
        f"<title>{make_date(n)}</title><p>Free on {make_date(n):%A, %d %B %Y} at 9:{n % 60:02}:{n % 59:02}",
    ),
    "languages": lambda n: (f"/c/{n}", f"<h1>{n % 28 + 1} de {MONTHS[n % 5]} de {2000 + n}</h1>"),
    "japanese": lambda n: (f"/c/{n}", f"<h1>{2000 + n}年{n % 12 + 1}月の予定</h1>"),
    "year and month": lambda n: (
        f"/e?y={2000 + n // 12}&m={n % 12}",
        f"<h1>Events {2000 + n // 12} {n % 12}</h1>",
    ),
    "dated path": lambda n: (
        f"/e/{make_date(n):%Y/%m}",
        f"<h1>Events in {make_date(n):%Y}</h1><a href=x>{make_date(n).year + 1}</a>",
    ),
    "counted months": lambda n: (f"/e?month={n + 24000}", f"<h1>Events: {n + 24000}</h1>"),
    "facets": make_facet_page,
    "facets in the path": lambda n: make_facet_page(n, "/shop/{colour}/{brand}/price-{low}"),
    "sessions": lambda n: (f"/a?sid={make_token(n)}", f"<h1>Welcome</h1><p>You are {make_token(n)}"),
    "sessions in the path": lambda n: (
        f"/{make_token(n)}/a",
        f"<h1>Welcome</h1><p>Session ID: {make_token(n)}",
    ),
    "noise": lambda n: (
        f"/a/{n}",
        f"<p>Made in 0.{n} seconds<script>{n}</script></p><p>Server time: 9:{n % 60:02}",
    ),
}
DISTINCT_PAGES = {
    "numbers": lambda n: (f"/item/{n}", f"<h1>Item {n}</h1><p>In stock"),
    "numbers like years": lambda n: (f"/{make_token(n)}", f"<h1>Set {1900 + n}</h1><p>Added 3 March 2020"),
    "numbers apart": lambda n: (f"/{make_token(n)}", f"<h1>Shop</h1><h2>Item <b>{n}</b></h2>"),
    "numbers of a total": lambda n: (f"/item/{n}", f"<h1>Item {n} of 500</h1>"),
    "ids in the query": lambda n: (
        f"/view?part={make_token(n)}&lang=en&sort=up",
        f"<h1>Part {make_token(n)}</h1>",
    ),
    "ids used again": lambda n: (f"/v?cat={n // 20}&id={n % 20}", f"<h1>Item {n // 20}-{n % 20}</h1>"),
    "routed by query": lambda n: (f"/?q=node/{n}", f"<h1>Node {n}</h1>"),
    "stories": lambda n: (f"/story?sid={n}", f"<h1>Story {n}</h1>"),
    "no heading": lambda n: (f"/{make_token(n)}", f"<div>SKU {n}</div>"),
    "daily figures": lambda n: (
        f"/rates?date={make_date(n)}",
        f"<h1>{make_date(n)}</h1><p>Rate 1.{n + 5000}",
    ),
    "times": lambda n: (f"/tide/{make_date(n)}", f"<p>High water at {n // 60}:{n % 60:02}"),
    "pictures": lambda n: (f"/{make_token(n)}", f"<img src=/{n}.jpg>"),
    "rows of small numbers": lambda n: (f"/{make_date(n)}", f"<table><tr><td>Rain<td>{n % 20}<td>{n // 20}"),
    "prose": lambda n: (f"/{n}", f"<p>{'Lorem ipsum. ' * 60}{n}"),
    "listings": lambda n: (f"/all?page={n}", f"<h1>All</h1><a href=/{n}>Item {n}</a>"),
}


@pytest.mark.parametrize("kind", TRAP_PAGES)
def test_trap_pages_become_duplicates(kind):
    assert not any(check_pages(TRAP_PAGES[kind], range(250))[100:])


@pytest.mark.parametrize("kind", DISTINCT_PAGES)
def test_distinct_pages_are_all_new(kind):
    assert all(check_pages(DISTINCT_PAGES[kind], range(300)))


def test_thin_page_is_new_after_listing_linked_to_it():
    history = set()
    listing = "".join(f"<h2><a href=/item/{n}>Item {n}</a></h2>" for n in range(50))
    check_pages(lambda n: ("/", listing), [0], history)
    assert all(check_pages(DISTINCT_PAGES["numbers"], range(50), history))


def test_suspect_prose_page_is_read_in_full():
    def make_prose_page(n):
        return f"/{make_token(n)}", f"<p>{'Lorem ipsum. ' * 60}<p>Level {n}"

    assert all(check_pages(make_prose_page, range(20), is_suspect=True))


def test_prose_page_is_not_new_for_its_timer():
    assert check_pages(lambda n: (f"/{n}", f"<p>{'Lorem ipsum. ' * 60}<p>0.{n}"), range(3)) == [
        True,
        False,
        False,
    ]
