"""Turns the lists of objects in a page's embedded JSON into a page, so that they are read like any list."""

import json
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree, html

from trailhound.extraction.detection.text_tree import convert_to_words
from trailhound.web.html.page import Page
from trailhound.web.html.parser import Document
from trailhound.web.html.visible_text import Element

_MAX_SCRIPT_LENGTH = 2_000_000
_MAX_DEPTH = 14
_MAX_LISTS = 40
_MAX_VALUE_LENGTH = 500
_MIN_MINOR_UNIT_DIGITS = 3
_ASSIGNMENT = re.compile(r"\s*(?:window\.|self\.|var |let |const )[\w.$]+\s*=\s*(?=[\[{])")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_PRICE_KEY = re.compile(r"(?:price|cost|amount|monthly|yearly|annual)\w*$", re.IGNORECASE)
_CURRENCY_KEY = re.compile(r"currency(?:_?code)?$", re.IGNORECASE)
_PERIOD_KEY = re.compile(r"(?:interval|period|unitText|billingDuration|billing)$", re.IGNORECASE)
_WRAPPER_KEYS = ("item", "node", "offers", "priceSpecification")
_PERIODS = {"P1M": "month", "MON": "month", "P1Y": "year", "ANN": "year"}


def build_embedded_page(page: Page, *, includes_scripts: bool) -> Page | None:
    """Return a page with a list for each list in the JSON-LD, or None if there is none.

    `includes_scripts` adds the data of other scripts, from which an application renders its pages.
    """
    root = html.Element("html", lang="en")
    etree.SubElement(etree.SubElement(root, "head"), "title").text = _CONTROL_CHARACTERS.sub(" ", page.title)
    body = etree.SubElement(root, "body")
    for script in page.tree.iter("script"):
        is_json_ld = "ld+json" in script.get("type", "").lower()
        for key, members in _iter_lists(_load_json(script), "", 0) if is_json_ld or includes_scripts else ():
            rows = [dict(_iter_scalars(member, "", 0)) for member in members]
            if len(body) < _MAX_LISTS and (is_json_ld or not _may_have_minor_units(rows)):
                _append_list(body, key, rows)
    return Page(page.url, Document(root, "utf-8"), keeps_routes=False) if len(body) else None


def _load_json(script: Element) -> Any:
    text = script.text or ""
    assignment = _ASSIGNMENT.match(text)
    if len(text) > _MAX_SCRIPT_LENGTH or not (assignment or "json" in script.get("type", "")):
        return None
    try:
        decoder = json.JSONDecoder(strict=False, parse_float=str, parse_int=str)
        return decoder.raw_decode(text[assignment.end() :] if assignment else text.strip())[0]
    except ValueError, RecursionError:
        return None


def _iter_lists(value: Any, key: str, depth: int) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Yield each list of two or more objects, with its key."""
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _iter_lists(member, name, depth + 1)
    elif isinstance(value, list):
        objects = [member for member in value if isinstance(member, dict)]
        if len(objects) > 1 and len({str(member.get("@type")) for member in objects}) == 1:
            yield key, objects
        for member in objects:
            yield from _iter_lists(member, key, depth + 1)


def _iter_scalars(value: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    for name, member in value.items():
        if isinstance(member, dict) and depth < 3:
            yield from _iter_scalars(
                member, prefix if name in _WRAPPER_KEYS else f"{prefix}{name}.", depth + 1
            )
        elif isinstance(member, str) and not name.startswith(("@", "_")) and len(member) <= _MAX_VALUE_LENGTH:
            key = prefix.rstrip(".") if prefix and name == "name" else prefix + name
            yield _CONTROL_CHARACTERS.sub(" ", key), _CONTROL_CHARACTERS.sub(" ", member)


def _may_have_minor_units(rows: list[dict[str, str]]) -> bool:
    """Return whether the prices may be in cents: all are large integers."""
    prices = [
        text for row in rows for key, text in row.items() if _PRICE_KEY.search(key) and text[:1].isdigit()
    ]
    prices = [price for price in prices if price != "0"]
    return bool(prices) and all(
        price.isdecimal() and len(price) >= _MIN_MINOR_UNIT_DIGITS for price in prices
    )


def _append_list(body: Element, key: str, rows: list[dict[str, str]]) -> None:
    section = etree.SubElement(body, "section")
    etree.SubElement(section, "h2").text = convert_to_words(_CONTROL_CHARACTERS.sub(" ", key))
    for row in rows:
        item = etree.SubElement(section, "article", {"class": f"list{len(body)}"})
        currency = next((text for name, text in row.items() if _CURRENCY_KEY.search(name)), "")
        period = next(
            (_PERIODS.get(text, text) for name, text in row.items() if _PERIOD_KEY.search(name)), ""
        )
        for name, text in row.items():
            if name in ("name", "title", "headline"):
                heading = etree.SubElement(item, "h3")
                etree.SubElement(heading, "a", href=row.get("url", "#")).text = text
                continue
            pair = etree.SubElement(item, "dl")
            etree.SubElement(pair, "dt").text = words = convert_to_words(name)
            is_price = _PRICE_KEY.search(name) and text[:1].isdigit()
            definition = etree.SubElement(pair, "dd", {"class": f"{words} price" if is_price else words})
            definition.text = f"{text} {currency}{f' / {period}' if period else ''}" if is_price else text
