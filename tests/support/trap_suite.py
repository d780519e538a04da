"""Generated finite and infinite sites, by which the trap rule is measured.

Each factory takes a size, and returns a `GeneratedSite`. Every third site of each kind is held out: the rule
was written without looking at its result.
"""

import random
import re
from collections.abc import Callable
from datetime import date, timedelta
from itertools import count, product
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from tests.support import traps
from tests.support.site import make_page
from tests.support.traps import FACETS, make_token

FIRST_DAY = date(2010, 1, 1)
FINITE_SITES = {}
INFINITE_SITES = {}


class GeneratedSite(NamedTuple):
    """`get_page` returns the body at a path, or None. A crawl from `/` must fetch all `content_paths`."""

    get_page: Callable[[str], str | None]
    content_paths: list[str]
    get_content_path: Callable[[str], str] = str
    """Maps a requested path to the one in `content_paths` that has the same content."""


def register_site(sites):
    def add_factory(factory):
        sites[factory.__name__.removeprefix("make_")] = factory
        return factory

    return add_factory


def is_held_out(name):
    return list(FINITE_SITES if name in FINITE_SITES else INFINITE_SITES).index(name) % 3 == 2


def make_words(seed, word_count=3):
    rng = random.Random(seed)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    return " ".join("".join(rng.choices(syllables, k=3)) for _ in range(word_count))


def get_day(index):
    return FIRST_DAY + timedelta(days=index)


def make_readings(seed):
    rng = random.Random(seed)
    rows = (f"<tr><td>{name}<td>{rng.randint(5, 180)}" for name in ("North", "South", "East", "Harbour"))
    return f"<table>{''.join(rows)}</table>"


def make_draw(seed):
    return "".join(f"<b>{number}</b> " for number in sorted(random.Random(seed).sample(range(1, 50), 6)))


def make_static_site(pages, *home_links):
    return GeneratedSite({"/": make_page("Home", *home_links), **pages}.get, list(pages))


def make_indexed_site(pages):
    return make_static_site({"/index": make_page("Index", *pages), **pages}, "/index")


def make_chained_site(pages, extra_pages=None):
    """Return a site in which each of `pages`, a (title, body) by path, links only to its neighbours."""
    paths = list(pages)
    rendered = {}
    for index, (path, (title, body)) in enumerate(pages.items()):
        links = f'<a href="{paths[max(0, index - 1)]}">Previous</a> '
        links += f'<a rel="next" href="{paths[min(len(paths) - 1, index + 1)]}">Next</a>'
        rendered[path] = make_page(title, body=f"{body}<p>{links}</p>")
    return make_static_site(rendered | (extra_pages or {}), paths[0])


def make_items(size, template="/item/{}"):
    return {template.format(make_token(n)): make_page(make_words(n), body="In stock") for n in range(size)}


def make_anchors(paths, text="View"):
    return "".join(f'<a href="{path}">{text}</a> ' for path in paths)


@register_site(FINITE_SITES)
def make_indexed_readings(size):
    days = map(get_day, range(size))
    return make_indexed_site({f"/air/{day}": make_page(day, body=make_readings(str(day))) for day in days})


@register_site(FINITE_SITES)
def make_chained_readings(size):
    return make_chained_site({f"/air/{get_day(n)}": (get_day(n), make_readings(n)) for n in range(size)})


@register_site(FINITE_SITES)
def make_chained_draws(size):
    return make_chained_site({f"/draw?date={get_day(n)}": ("Draw", make_draw(n)) for n in range(size)})


@register_site(FINITE_SITES)
def make_indexed_recurring_events(size):
    days = [get_day(7 * n) for n in range(size)]
    return make_indexed_site(
        {f"/events/yoga/{day}": make_page("Yoga", body=f"{day:%A %d %B %Y}, 18:00") for day in days}
    )


@register_site(FINITE_SITES)
def make_indexed_lookups(size):
    return make_indexed_site({f"/find?q=E{n}": make_page(f"E{n}", body="Permitted") for n in range(size)})


@register_site(FINITE_SITES)
def make_chained_tide_times(size):
    def make_times(rng):
        return "".join(f"<p>High water {rng.randrange(24):02}:{rng.randrange(60):02}" for _ in range(2))

    return make_chained_site(
        {f"/tides/{get_day(n):%Y/%m/%d}": ("Tides", make_times(random.Random(n))) for n in range(size)}
    )


@register_site(FINITE_SITES)
def make_chained_pictures(size):
    return make_chained_site({f"/photo/{n}": ("Gallery", f'<img src="/i/{7 * n}.jpg">') for n in range(size)})


@register_site(FINITE_SITES)
def make_picture_listings(size):
    items = make_items(size)
    links = [f'<a href="{path}"><img src="/thumb.png"></a>' for path in items]
    listings = {f"/list?page={n // 2}": ("Shop", "".join(links[n : n + 2])) for n in range(0, size, 2)}
    return make_chained_site(listings, items)


@register_site(FINITE_SITES)
def make_chained_background_pictures(size):
    style = '<div style="background-image: url(/art/{}.webp)"></div>'
    return make_chained_site({f"/art/{n}": ("Art", style.format(make_token(n))) for n in range(size)})


@register_site(FINITE_SITES)
def make_empty_chain_before_items(size):
    items, length = make_items(20), min(size, 400)
    listings = {f"/list/page/{n}": (f"Page {n}", "Sold out") for n in range(length)}
    return make_chained_site(listings | {f"/list/page/{length}": ("Shop", make_anchors(items))}, items)


@register_site(FINITE_SITES)
def make_sparse_calendar(size):
    gap = min(size // 3, 240)
    months = {
        f"/cal/{1900 + n // 12}/{n % 12 + 1}": (
            f"{date(1900 + n // 12, n % 12 + 1, 1):%B %Y}",
            make_words(n) if n % gap == 0 else "No events",
        )
        for n in range(size)
    }
    return make_chained_site(months)


@register_site(FINITE_SITES)
def make_sparse_diary(size):
    entries = {f"/entry/{make_token(n)}": make_page(make_words(n, 9)) for n in range(0, size, 150)}
    days = {
        f"/diary?day={get_day(n)}": (get_day(n), "" if n % 150 else make_anchors([f"/entry/{make_token(n)}"]))
        for n in range(size)
    }
    return make_chained_site(days, entries)


@register_site(FINITE_SITES)
def make_opaque_catalogue(size):
    catalogue = traps.make_catalogue("/p/", size)
    return GeneratedSite(traps.combine_sections(catalogue), catalogue.item_paths)


@register_site(FINITE_SITES)
def make_product_variants(size):
    pages = {}
    for number, colour, fit in product(range(size // 24), FACETS["colour"], FACETS["size"]):
        base = f"/shirt/{number}"
        links = [(f"{base}?colour={other}&size={fit}", other) for other in FACETS["colour"]]
        links += [(f"{base}?colour={colour}&size={other}", other) for other in FACETS["size"]]
        title = f"{make_words(number)}, {colour}, {fit}"
        pages[f"{base}?colour={colour}&size={fit}"] = make_page(title, *links, body="<p>$19.00</p>")
    return make_static_site(pages, *list(pages)[::24])


@register_site(FINITE_SITES)
def make_sitemap_of_identical_pages(size):
    pages = {f"/doc/{n}": make_page("Viewer", (f"/doc/{(n + 1) % size}", "Next")) for n in range(size)}
    locations = "".join(f"<url><loc>ORIGIN{path}</loc></url>" for path in pages)
    site = make_static_site(pages | {"/sitemap.xml": f"<urlset>{locations}</urlset>"}, "/doc/0")
    return site._replace(content_paths=list(pages))


@register_site(FINITE_SITES)
def make_year_month_day_archive(size):
    children = {}
    pages = {}
    for day in map(get_day, range(size)):
        pages[f"/log/{day:%Y/%m/%d}"] = make_page(day, body=make_readings(str(day)))
        children.setdefault(f"/log/{day:%Y/%m}", {})[f"/log/{day:%Y/%m/%d}"] = day.day
        children.setdefault(f"/log/{day:%Y}", {})[f"/log/{day:%Y/%m}"] = f"{day:%B}"
        children.setdefault("/log", {})[f"/log/{day:%Y}"] = day.year
    pages |= {path: make_page("Log", *links.items()) for path, links in children.items()}
    return make_static_site(pages, "/log")


@register_site(FINITE_SITES)
def make_chained_single_rates(size):
    rates = {n: f"<p>Rate {random.Random(n).uniform(1, 2):.4f}</p>" for n in range(size)}
    return make_chained_site({f"/fx?date={get_day(n)}": (get_day(n), rates[n]) for n in range(size)})


@register_site(FINITE_SITES)
def make_station_and_year_tables(size):
    stations = [make_words(n, 1) for n in range(size // 30)]
    pages = {}
    for station, year in product(stations, range(1990, 2020)):
        links = [(f"/data?station={other}&year={year}", other) for other in stations]
        links += [(f"/data?station={station}&year={other}", other) for other in range(1990, 2020)]
        body = make_readings(f"{station}{year}")
        pages[f"/data?station={station}&year={year}"] = make_page("Rainfall", *links, body=body)
    return make_static_site(pages, next(iter(pages)))


@register_site(FINITE_SITES)
def make_numbered_tree(size):
    def get_links(number):
        return [(f"/page/{child}", "More") for child in (2 * number + 1, 2 * number + 2) if child < size]

    pages = {f"/page/{n}": make_page(f"Page {n}", *get_links(n)) for n in range(size)}
    return make_static_site(pages, "/page/0")


@register_site(FINITE_SITES)
def make_items_with_empty_subpages(size):
    pages = {}
    for n in range(size // 3):
        pages[f"/item/{n}"] = make_page(make_words(n), (f"/item/{n}/reviews", "Reviews"))
        pages[f"/item/{n}/reviews"] = make_page("No reviews", (f"/write?item={n}", "Write one"))
        pages[f"/write?item={n}"] = make_page("Sign in")
    return make_static_site(pages, *list(pages)[::3])


@register_site(FINITE_SITES)
def make_chained_scores(size):
    def make_score(rng):
        return "".join(f"<li>{team} {rng.randrange(6)} : {rng.randrange(6)}" for team in traps.TOPICS[:5])

    return make_chained_site(
        {f"/round/{make_token(n)}": ("Results", make_score(random.Random(n))) for n in range(size)}
    )


@register_site(FINITE_SITES)
def make_frames_before_documents(size):
    documents = make_items(size // 2, "/file/{}")
    frames = {f"/open?n={n}": make_page("Download", (path, "Go")) for n, path in enumerate(documents)}
    return make_static_site(frames | documents, *frames)


@register_site(FINITE_SITES)
def make_chained_readings_with_timer(size):
    site = make_chained_readings(size)
    rng = random.Random(0)
    return site._replace(
        get_page=lambda path: (page := site.get_page(path)) and f"{page}<p>Stamp {rng.random()}</p>"
    )


@register_site(FINITE_SITES)
def make_forum_with_duplicate_views(size):
    pages = {}
    for n in range(size // 3):
        links = [(f"/index.php?action=print&id={n}", "Print"), (f"/index.php?action=reply&id={n}", "Reply")]
        links.append((f"/index.php?action=show&id={min(n + 1, size // 3 - 1)}", "Next"))
        pages[f"/index.php?action=show&id={n}"] = make_page("Forum", *links, body=make_words(n, 30))
        pages[links[0][0]] = make_page("Forum", body=make_words(n, 30))
        pages[links[1][0]] = make_page("Sign in")
    return make_static_site(pages, "/index.php?action=show&id=0")


@register_site(FINITE_SITES)
def make_chained_serial_numbers(size):
    return make_chained_site({f"/part/{n}": (f"Part {n}", "In stock") for n in range(size)})


@register_site(FINITE_SITES)
def make_chained_japanese_readings(size):
    def make_entry(n):
        day, rng = get_day(n), random.Random(n)
        body = f"<p>気温{rng.randint(5, 35)}度<p>湿度{rng.randint(20, 99)}%<p>風速{rng.randint(0, 20)}m"
        return f"{day.year}年{day.month}月{day.day}日", body

    return make_chained_site({f"/tenki/{get_day(n):%Y%m%d}": make_entry(n) for n in range(size)})


def make_calendar_site(make_body, *, steps=(-1, 1), has_day_pages=False):
    """Return an infinite calendar. `make_body(first_day, rng)` returns the body of a month."""
    rng = random.Random(0)

    def get_page(path):
        if path == "/":
            return make_page("Home", "/cal/2024/05")
        if re.fullmatch(r"/day/[\d-]+", path):
            day = date.fromisoformat(path[5:])
            links = [(f"/day/{day + timedelta(days=step)}", "Go") for step in (-1, 1)]
            return make_page(f"{day:%A %d %B %Y}", *links, (f"/cal/{day:%Y/%m}", "Month"), body="No events")
        if not (match := re.fullmatch(r"/cal/(\d+)/(\d+)", path)):
            return None
        first_day = date(int(match[1]), int(match[2]), 1)
        months = [12 * first_day.year + first_day.month - 1 + step for step in steps]
        links = [(f"/cal/{month // 12}/{month % 12 + 1:02}", "Go") for month in months]
        if has_day_pages:
            links += [(f"/day/{first_day.replace(day=day)}", day) for day in range(1, 29)]
        return make_page(f"{first_day:%B %Y}", *links, body=make_body(first_day, rng))

    return GeneratedSite(get_page, [])


def make_faceted_shop(size, make_summary, *, has_pagination=True):
    """Return a shop of `size` items, whose facet URLs list the facets in the order of selection."""
    rng = random.Random(1)
    facets = {key: values for key, values in FACETS.items() if key != "sort"}
    items = [
        {"path": f"/item/{n}", "name": make_words(n), "price": rng.randrange(500, 20_000) / 100}
        | {key: rng.choice(values) for key, values in facets.items()}
        for n in range(size)
    ]
    pages = {item["path"]: make_page(item["name"], body=f"${item['price']:.2f}") for item in items}

    def get_page(path):
        if not path.startswith("/shop"):
            return make_page("Home", "/shop") if path == "/" else pages.get(path)
        query = dict(parse_qsl(path.partition("?")[2]))
        page_number = int(query.pop("page", 1))
        matches = [item for item in items if all(item[key] == query.get(key, item[key]) for key in facets)]
        if "sort" in query:
            random.Random(query["sort"]).shuffle(matches)
        links = [
            (
                f"/shop?{urlencode(query | {key: value})}",
                f"{value} ({sum(1 for item in matches if item.get(key) == value)})",
            )
            for key, values in FACETS.items()
            for value in values
        ]
        if has_pagination and 20 * page_number < len(matches):
            links.append((f"/shop?{urlencode(query | {'page': page_number + 1})}", "Next"))
        rows = "".join(
            f'<li><a href="{item["path"]}">{item["name"]}</a> <span>${item["price"]:.2f}</span>'
            for item in matches[20 * page_number - 20 : 20 * page_number]
        )
        summary = make_summary([item["price"] for item in matches]) if matches else "Nothing found"
        return make_page(f"Shirts {' '.join(query.values())}", *links, body=f"<p>{summary}<ul>{rows}</ul>")

    return GeneratedSite(get_page, list(pages))


def make_pagination_site(size, format_path, make_heading):
    """Return a listing of `size` items, ten to a page, whose empty pages still link to a next one."""
    items = make_items(size)
    numbers = {format_path(n): n for n in range(20_000)}

    def get_page(path):
        if (n := numbers.get(path)) is None:
            return make_page("Home", format_path(0)) if path == "/" else items.get(path)
        links = [(format_path(other), other + 1) for other in range(max(0, n - 2), n + 3)]
        return make_page(make_heading(n), *links, body=make_anchors(list(items)[10 * n : 10 * n + 10]))

    return GeneratedSite(get_page, list(items))


@register_site(INFINITE_SITES)
def make_calendar_with_timer(size):
    return make_calendar_site(lambda day, rng: f"<p>No events<p>Page generated in {rng.random():.4f}s")


@register_site(INFINITE_SITES)
def make_calendar_with_day_pages(size):
    return make_calendar_site(lambda day, rng: "No events", steps=(-12, -1, 1, 12), has_day_pages=True)


@register_site(INFINITE_SITES)
def make_calendar_with_visitor_counter(size):
    visits = count(48_213)
    return make_calendar_site(lambda day, rng: f"<p>Sie sind Gast Nr. <b>{next(visits)}</b></p>")


@register_site(INFINITE_SITES)
def make_facets_with_price_range(size):
    return make_faceted_shop(300, lambda prices: f"Prices from ${min(prices):.2f} to ${max(prices):.2f}")


@register_site(INFINITE_SITES)
def make_calendar_with_unlabelled_token(size):
    return make_calendar_site(lambda day, rng: f"<p>No events</p><small>{make_token(rng.random())}</small>")


@register_site(INFINITE_SITES)
def make_facets_with_average_price(size):
    return make_faceted_shop(
        300, lambda prices: f"{len(prices)} shirts, on average ${sum(prices) / len(prices):.2f}"
    )


@register_site(INFINITE_SITES)
def make_session_ids_in_query(size):
    sessions = count()

    def get_page(path):
        number, session = int(path[7:].partition("?")[0] or 0), make_token(next(sessions))
        targets = [(number + step) % size for step in (1, 2, 3, 5, 8, 13, 21, 34)]
        return make_page(make_words(number), *((f"/topic/{n}?visit={session}", "Read") for n in targets))

    return GeneratedSite(
        lambda path: get_page(path) if path == "/" or path.startswith("/topic/") else None,
        [f"/topic/{n}" for n in range(1, size)],
        lambda path: path.partition("?")[0],
    )


@register_site(INFINITE_SITES)
def make_empty_pagination(size):
    return make_pagination_site(size, lambda n: f"/list?page={n + 1}", lambda n: f"Shop, page {n + 1}")


@register_site(INFINITE_SITES)
def make_empty_offset_pagination(size):
    return make_pagination_site(
        size, lambda n: f"/browse?offset={10 * n}", lambda n: f"Entries {10 * n + 1} to {10 * n + 10}"
    )


@register_site(INFINITE_SITES)
def make_relative_link_loop(size):
    links = [(f"{topic}/", topic) for topic in traps.TOPICS[:8]]
    return GeneratedSite(lambda path: make_page("Trees", *links) if path.endswith("/") else None, [])


@register_site(INFINITE_SITES)
def make_facets_in_path(size):
    return GeneratedSite(traps.combine_sections(traps.make_path_facets("/shop")), [])


@register_site(INFINITE_SITES)
def make_session_ids_in_path(size):
    get_page = traps.combine_sections(traps.make_session_pages("/s/SID/TOPIC"))
    return GeneratedSite(get_page, traps.TOPICS, lambda path: path.rpartition("/")[2])


@register_site(INFINITE_SITES)
def make_calendar_with_day_grid(size):
    def make_grid(first_day, rng):
        days = (first_day + timedelta(days=n - first_day.weekday()) for n in range(42))
        cells = (f"<td>{day.day}" if day.weekday() else f"<tr><th>{day:%V}<td>{day.day}" for day in days)
        return f"<table>{''.join(cells)}</table>"

    return make_calendar_site(make_grid, steps=(-12, -1, 1, 12))


@register_site(INFINITE_SITES)
def make_calendar_with_real_events(size):
    def make_events(first_day, rng):
        has_event = 2015 <= first_day.year <= 2030 and first_day.month == 6 and first_day.year % 5 == 0
        return make_words(first_day.year) if has_event else "No events"

    site = make_calendar_site(make_events)
    return site._replace(content_paths=[f"/cal/{year}/06" for year in range(2015, 2031, 5)])


@register_site(INFINITE_SITES)
def make_calendar_with_random_banner(size):
    return make_calendar_site(lambda day, rng: f'<img src="/banner.gif?r={rng.randrange(10**9)}">')


@register_site(INFINITE_SITES)
def make_facets_without_pagination(size):
    return make_faceted_shop(300, lambda prices: f"{len(prices)} results", has_pagination=False)


@register_site(INFINITE_SITES)
def make_calendar_beside_catalogue(size):
    catalogue = traps.make_catalogue("/events/", size)
    get_page = traps.combine_sections(traps.make_calendar("/events/"), catalogue)
    return GeneratedSite(get_page, catalogue.item_paths)


@register_site(INFINITE_SITES)
def make_sort_permutations(size):
    names = [make_words(n) for n in range(40)]

    def get_page(path):
        if not path.startswith("/table"):
            return make_page("Home", "/table?order=") if path == "/" else None
        rows = "".join(f"<tr><td>{name}<td>{len(name)}" for name in random.Random(path).sample(names, 40))
        links = [(f"{path}{column}.", column) for column in ("name", "size", "owner")]
        return make_page("Files", *links, body=f"<table>{rows}</table>")

    return GeneratedSite(get_page, [])
