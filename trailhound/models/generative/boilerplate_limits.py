"""Bounds the boilerplate in an extraction prompt, since it repeats on every page of a site."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from trailhound.web.html.types import Block

type _Category = Literal["fact", "text", "menu"]

_MAX_LENGTHS: dict[_Category, int] = {"fact": 4000, "text": 2000, "menu": 800}
"""In characters. Each category has its own limit, so that a long menu cannot displace a phone number."""
_DIGIT = re.compile(r"\d")
_CONTACT_OR_PRICE = re.compile(r"\w@\w|(?:\d[ ()./-]{0,2}){7}|[$€£¥₹] ?\d|\d ?[$€£¥₹]")


def limit_boilerplate(blocks: Sequence[Block]) -> list[Block]:
    """Return `blocks` in order, with all the main content and a bounded length of boilerplate.

    Menus are kept from the top of the page, and other boilerplate from the bottom, where the footer is.
    """
    kept = {index: block for index, block in enumerate(blocks) if block.in_main}
    categories = {index: _categorize_block(block) for index, block in enumerate(blocks) if not block.in_main}
    for category, max_length in _MAX_LENGTHS.items():
        indexes = [index for index in categories if categories[index] == category]
        seen_menu_texts: set[str] = set()
        remaining_length = max_length
        for index in indexes if category == "menu" else reversed(indexes):
            block = blocks[index]
            if remaining_length <= 0:
                break
            if block.text not in seen_menu_texts:
                kept[index] = replace(block, text=block.text[:max_length])
                remaining_length -= len(block.text)
            if category == "menu":
                seen_menu_texts.add(block.text)
    return [kept[index] for index in sorted(kept)]


def is_menu_item(block: Block) -> bool:
    """Return whether `block` is a link in boilerplate, without an email address, phone number or price."""
    return (
        block.is_link
        and not block.in_main
        and block.kind != "heading"
        and not _CONTACT_OR_PRICE.search(block.text)
    )


def _categorize_block(block: Block) -> _Category:
    """Return `fact` for what may be a contact, price, postal address or opening time."""
    if is_menu_item(block):
        return "menu"
    return "fact" if _DIGIT.search(block.text) or _CONTACT_OR_PRICE.search(block.text) else "text"
