"""A generated shop, as product pages or as a paginated list, and a model script that extracts from it."""

import random
import re
from collections.abc import Iterable
from typing import Any

FIELDS = {"name": "the product's name", "price": "its price"}
_KINDS = ("Desk lamp", "Floor lamp", "Wall light", "Lantern", "Reading light", "Spotlight")
_FINISHES = ("Brass", "Oak", "Linen", "Copper", "Slate", "Glass", "Walnut")
_WORDS = (
    "shade cable switch warm light steady base finish room evening wipe clean cloth bulb fitting arm turns "
    "stands shelf table made lasts years parts replaced screws included with the and a for of its every soft"
)
_NAME_PATTERN = r"[A-Z][a-z]+ [A-Z][a-z]+(?: [a-z]+)? No\d+"


def get_product_name(number: int) -> str:
    return f"{_FINISHES[number % len(_FINISHES)]} {_KINDS[number % len(_KINDS)]} No{number}"


def get_product_price(number: int) -> str:
    return f"${10 + number * 37 % 190}.{number * 13 % 100:02}"


def extract_products(call: Any) -> list[dict[str, str]]:
    """Return each product name in a `ModelServer` call's text, with the price that follows it."""
    return [
        match.groupdict()
        for match in re.finditer(rf"(?P<name>{_NAME_PATTERN})\s+(?P<price>\$[\d.]+)", call.text)
    ]


def make_product_page(number: int, extra_html: str = "") -> str:
    """Return the page of product `number`, with `extra_html` after its price."""
    rng = random.Random(number)
    details = "".join(
        f"<tr><th>{label}</th><td>{rng.randint(5, 90)} cm</td></tr>" for label in ("Height", "Cable")
    )
    reviews = "".join(f'<li class="review">{_make_sentence(rng, 50)}</li>' for _ in range(rng.randint(2, 6)))
    return _render_layout(
        get_product_name(number),
        f'<article class="product"><h1>{get_product_name(number)}</h1>'
        f'<p class="price">{get_product_price(number)}</p>{extra_html}'
        f'<div class="about"><p>{_make_sentence(rng, 90)}</p><p>{_make_sentence(rng, 90)}</p></div>'
        f"<h2>Details</h2><table>{details}</table><h2>Reviews</h2><ul>{reviews}</ul></article>",
    )


def make_list_page(numbers: Iterable[int], next_path: str | None = None, extra_html: str = "") -> str:
    """Return a page that lists the products `numbers`, with `extra_html` at the end of the list."""
    cards = "".join(
        f'<li class="card"><h3>{get_product_name(number)}</h3>'
        f'<span class="price">{get_product_price(number)}</span>'
        f"<p>{_make_sentence(random.Random(number), 14)}</p></li>"
        for number in numbers
    )
    pager = f'<a rel="next" href="{next_path}">Next</a>' if next_path else ""
    return _render_layout("All lamps", f'<h1>All lamps</h1><ul class="cards">{cards}{extra_html}</ul>{pager}')


def make_product_pages(count: int) -> dict[str, str]:
    """Return the routes of an index page and `count` product pages."""
    numbers = range(1, count + 1)
    links = "".join(
        f'<li><a href="/lamps/{number}">{get_product_name(number)}</a></li>' for number in numbers
    )
    index = _render_layout("Lamps", f"<h1>Lamps</h1><ul>{links}</ul>")
    return {"/": index} | {f"/lamps/{number}": make_product_page(number) for number in numbers}


def make_list_pages(count: int, rows: int = 20) -> dict[str, str]:
    """Return the routes of `count` linked list pages with `rows` products each."""
    return {
        f"/list/{page_number}": make_list_page(
            range((page_number - 1) * rows + 1, page_number * rows + 1),
            f"/list/{page_number + 1}" if page_number < count else None,
        )
        for page_number in range(1, count + 1)
    }


def _make_sentence(rng: random.Random, word_count: int) -> str:
    return " ".join(rng.choices(_WORDS.split(), k=word_count)).capitalize() + "."


def _render_layout(title: str, main_html: str) -> str:
    return (
        f"<html><head><title>{title} | Lamp shop</title></head><body><header>Lamp shop</header>"
        f"<main>{main_html}</main><footer><p>Free returns within 30 days.</p></footer></body></html>"
    )
