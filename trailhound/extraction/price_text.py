"""Reads element text in which a price spans several elements, and detects struck-through prices."""

import re
from collections.abc import Container
from itertools import islice

from trailhound.text.currencies import CURRENCY_PATTERN
from trailhound.text.numbers import get_decimal_mark
from trailhound.web.html.layout import get_layout
from trailhound.web.html.old_prices import is_old_price
from trailhound.web.html.visible_text import (
    BLOCK_TAGS,
    START,
    TEXT,
    Element,
    collapse_whitespace,
    get_element_text,
    has_cents_class,
    walk_visible_tree,
)

AMBIGUOUS_DIGIT_BOUNDARY = "\0"
"""Inserted between the digits of a price that may be one number or two. It never occurs in page text."""

_LINE_BREAK = "\u2028"
_AMOUNT_BEFORE = re.compile(rf"{CURRENCY_PATTERN}\.?\s*\d[\d.,'’{AMBIGUOUS_DIGIT_BOUNDARY}]*(?: \d{{3}})*$")
_AMOUNT_AFTER = re.compile(rf"[\d.,]+\s*{CURRENCY_PATTERN}")
_TRAILING_INTEGER = re.compile(
    rf"(?<![\d.,^{AMBIGUOUS_DIGIT_BOUNDARY}])(?:\d+|\d{{1,3}}([.,])(?:\d{{2,3}}\1)*\d{{3}})$"
)
_LEADING_DIGIT = re.compile(r"[\s^]*\d")
_CENTS = re.compile(rf"[\s^]*\d\d\s*{CURRENCY_PATTERN}?[\s*]*")
_DECIMAL_MARK_BY_GROUP_SEPARATOR = {",": ".", ".": ","}
_MAX_CONTEXT_LENGTH = 40
_MAX_CONTEXT_FRAGMENTS = 8

_STRIKETHROUGH_TAGS = ("del", "s", "strike")
_STRIKETHROUGH_STYLE = re.compile(r"(?:^|;)\s*text-decoration(?:-line)?\s*:[^;]*line-through", re.IGNORECASE)


def get_price_aware_text(
    element: Element,
    skipped: Container[Element] = (),
    digit_separator: str = "",
    *,
    keeps_lines: bool = False,
) -> str:
    """Return the visible text of `element` without the `skipped` descendants, repairing split prices.

    Cents in an element of their own get a decimal mark, and other adjacent digits of a price get
    `AMBIGUOUS_DIGIT_BOUNDARY`.
    A non-empty `digit_separator` is instead inserted wherever digits touch across an element boundary.
    With `keeps_lines`, the non-empty lines are separated by newlines.
    """
    if not len(element):
        return collapse_whitespace(element.text or "")
    fragments: list[str] = []
    boundaries = []
    last_character, previous_event, previous_owner = "", START, element
    for event, value, owner in walk_visible_tree(element, skipped):
        if event == TEXT:
            if last_character.isdigit() and _LEADING_DIGIT.match(value):
                is_highlight = "mark" in (owner.tag, previous_owner.tag)
                boundaries.append((len(fragments), owner, previous_event == START, is_highlight))
            previous_owner = owner
            fragments.append(value)
            last_character = value.rstrip()[-1:] or last_character
        elif value in BLOCK_TAGS or value == "br":
            fragments.append(_LINE_BREAK)
        previous_event = event
    for index, owner, starts_element, is_highlight in boundaries:
        if not digit_separator:
            _repair_split_price(fragments, index, owner, starts_element)
            if not is_highlight and _may_be_two_numbers(fragments, index, starts_element):
                fragments[index] = " " + fragments[index]
        elif _has_adjacent_digits(fragments, index):
            fragments[index] = digit_separator + fragments[index]
    text = "".join(fragments)
    if keeps_lines:
        return "\n".join(filter(None, map(collapse_whitespace, text.split(_LINE_BREAK))))
    return collapse_whitespace(text)


def _may_be_two_numbers(fragments: list[str], index: int, starts_element: bool) -> bool:
    """Return whether digits touch at `fragments[index]`, except in a counter of single digits."""
    if not _has_adjacent_digits(fragments, index) or len(fragments[index - 1]) == len(fragments[index]) == 1:
        return False
    return starts_element or _CENTS.fullmatch(fragments[index]) is not None


def _has_adjacent_digits(fragments: list[str], index: int) -> bool:
    return fragments[index - 1][-1:].isdigit() and fragments[index][0].isdigit()


def _repair_split_price(fragments: list[str], index: int, owner: Element, starts_element: bool) -> None:
    """Insert a decimal mark or `AMBIGUOUS_DIGIT_BOUNDARY` before `fragments[index]` if it continues a price.

    `starts_element` is whether the fragment is the first text inside `owner`.
    """
    before = collapse_whitespace("".join(fragments[max(0, index - _MAX_CONTEXT_FRAGMENTS) : index]))[
        -_MAX_CONTEXT_LENGTH:
    ]
    after = collapse_whitespace("".join(fragments[index : index + _MAX_CONTEXT_FRAGMENTS]))
    after = after[:_MAX_CONTEXT_LENGTH].removeprefix("^")
    owner_and_ancestors = [owner, *islice(owner.iterancestors(), 2)]
    wrappers = owner_and_ancestors[:2] if starts_element else []
    is_adjacent = _has_adjacent_digits(fragments, index)
    is_marked_as_cents = starts_element and has_cents_class(owner)
    is_superscript = fragments[index].startswith("^")
    is_price = (
        (is_marked_as_cents and is_superscript)
        or _AMOUNT_BEFORE.search(before)
        or _AMOUNT_AFTER.match(after)
        or any("price" in element.get("class", "").lower() for element in owner_and_ancestors)
    )
    if not is_price:
        return
    has_cents_markup = is_marked_as_cents or any(
        wrapper.tag == "sup" or (wrapper.tag == "small" and (is_adjacent or is_superscript))
        for wrapper in wrappers
    )
    is_cents_fragment = has_cents_markup and _CENTS.fullmatch(fragments[index]) and not after[2:3].isdigit()
    if is_cents_fragment and (integer_part := _TRAILING_INTEGER.search(before)):
        language = owner.getroottree().getroot().get("lang", "")
        mark = _DECIMAL_MARK_BY_GROUP_SEPARATOR.get(integer_part[1]) or get_decimal_mark(language) or "."
        fragments[index] = mark + fragments[index].lstrip().removeprefix("^")
        while not fragments[index - 1].strip():
            index -= 1
            fragments[index] = ""
        fragments[index - 1] = fragments[index - 1].rstrip()
    elif is_adjacent:
        fragments[index] = AMBIGUOUS_DIGIT_BOUNDARY + fragments[index]


def is_struck_through(element: Element | None) -> bool:
    """Return whether `element` or an ancestor is struck through, like the price before a sale."""
    return element is not None and any(map(has_strikethrough_markup, (element, *element.iterancestors())))


def has_strikethrough_markup(element: Element) -> bool:
    """Return whether the tag, style or class of `element` itself marks its content as struck through."""
    return (
        element.tag in _STRIKETHROUGH_TAGS
        or bool(_STRIKETHROUGH_STYLE.search(element.get("style", "")))
        or is_old_price(element, get_element_text)
        or _is_struck_by_style_sheet(element)
    )


def _is_struck_by_style_sheet(element: Element) -> bool:
    box = get_layout(element).get_box(element, is_root=True)
    return box is not None and "del" in box.tags
