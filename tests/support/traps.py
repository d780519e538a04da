"""Site sections for testing trap detection: infinite URL spaces, and a large finite catalogue."""

import hashlib
import random
import re
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from tests.support.site import make_page

FACETS = {
    "colour": ["red", "blue", "green", "black", "white", "grey"],
    "size": ["small", "medium", "large", "tall"],
    "brand": ["acme", "nordic", "delta", "orbit", "pixel"],
    "cloth": ["wool", "linen", "silk", "denim"],
    "sort": ["newest", "cheapest", "popular"],
}
TOPICS = [
    first + second
    for first in ("oak", "elm", "ash", "fir", "yew")
    for second in ("wood", "leaf", "bark", "root", "seed", "sap")
]
_session_numbers = count()


class TrapSection(NamedTuple):
    """An infinite URL space. `get_page` returns the HTML at a path, or None for a path outside it."""

    start_path: str
    get_page: Callable[[str], str | None]


class CatalogueSection(NamedTuple):
    """A finite section, all of whose `item_paths` a crawl must fetch."""

    start_path: str
    get_page: Callable[[str], str | None]
    item_paths: list[str]


def make_token(text):
    return hashlib.sha256(str(text).encode()).hexdigest()[:16]


def make_calendar(prefix):
    """Return a calendar of empty months under `prefix`, each linked to the adjacent months and years."""

    def get_page(path):
        if path.startswith(prefix) and (match := re.fullmatch(r"(\d{4})\D+(\d+)", path.removeprefix(prefix))):
            month = 12 * int(match[1]) + int(match[2]) - 1
            links = [
                (f"{prefix}{(month + step) // 12}/{(month + step) % 12 + 1:02}", "Go")
                for step in (-12, -1, 1, 12)
            ]
            return make_page(f"Events {match[1]}-{match[2]}", *links, body="<p>Nothing is planned.</p>")
        return None

    return TrapSection(f"{prefix}2024/05", get_page)


def _make_faceted_search(prefix, format_facet):
    """Return a faceted search under `prefix`, whose URLs list the facets in the order of selection.

    `format_facet(path, key, value)` returns the suffix that selecting a facet appends to `path`.
    """

    def get_page(path):
        selected = [value for values in FACETS.values() for value in values if value in path]
        if path != prefix and not (path.startswith(prefix) and selected):
            return None
        unselected = [(key, values) for key, values in FACETS.items() if not set(values) & set(selected)]
        links = [
            (path + format_facet(path, key, value), value) for key, values in unselected for value in values
        ]
        shirts = "".join(f"<p>Shirt {number}</p>" for number in random.Random(path).sample(range(60), 12))
        return make_page("Shirts", *links, body=shirts)

    return TrapSection(prefix, get_page)


def make_query_facets(prefix):
    return _make_faceted_search(
        prefix, lambda path, key, value: f"{'&' if '?' in path else '?'}{key}={value}"
    )


def make_path_facets(prefix):
    return _make_faceted_search(prefix, lambda path, key, value: f"/{value}")


def make_session_pages(template):
    """Return topic pages whose links have a new session id in every response.

    `template` is a path with the placeholders TOPIC and SID.
    """

    def get_page(path):
        match = re.fullmatch(
            re.escape(template).replace("TOPIC", r"(?P<topic>[a-z]+)").replace("SID", r"\w+"), path
        )
        if not match or match["topic"] not in TOPICS:
            return None
        session_template = template.replace("SID", make_token(next(_session_numbers)))
        return make_page(
            f"All about {match['topic']}",
            *((session_template.replace("TOPIC", topic), topic) for topic in TOPICS),
        )

    return TrapSection(template.replace("SID", make_token("first")).replace("TOPIC", TOPICS[0]), get_page)


def make_catalogue(item_prefix, size, per_page=50):
    """Return a paginated catalogue of `size` items, whose paths start with `item_prefix`."""
    items = {f"{item_prefix}{make_token(number)}": number for number in range(size)}
    item_paths = list(items)

    def get_page(path):
        if path in items:
            return make_page(f"Item {items[path]}", body="<p>In stock</p>")
        if path.startswith("/all/"):
            offset = int(path.removeprefix("/all/"))
            links = [(item, f"Item {items[item]}") for item in item_paths[offset : offset + per_page]]
            return make_page("Catalogue", *links, (f"/all/{min(offset + per_page, size - 1)}", "Next"))
        return None

    return CatalogueSection("/all/0", get_page, item_paths)


def combine_sections(*sections):
    """Return a function from a path to its HTML, for a site whose home page links to `sections`."""

    def get_page(path):
        if path == "/":
            return make_page("Home", *((section.start_path, "Section") for section in sections))
        return next(filter(None, (section.get_page(path) for section in sections)), None)

    return get_page
