"""Keeps in plain text what inline layout shows: raised and lowered text, and the gaps between boxes."""

import re
import unicodedata

from trailhound.web.html.elements import Element, collapse_whitespace, get_text_prefix
from trailhound.web.html.formulas import group_operand

NO_GAP, SIBLING_GAP, BOX_GAP = range(3)
"""What lies between two texts: nothing, the boundary of two sibling elements, or the edge of a box."""

_CENTS_CLASS = re.compile(
    r"(?:(?<![a-zA-Z])|(?<=[a-z])(?=[A-Z]))(?i:cents?|pence|fraction|decimals?)(?![a-z])"
)
_ORDINAL_SUFFIX = re.compile(r"st|nd|rd|th|er|re|ère|e|ème|º|ª|o|a")
_ABBREVIATION_SUFFIX = re.compile(r"TM|SM|MD|MC|me|lle|ème|er")
_SCRIPT_START = re.compile(r"[-+−–±]|\(?[-+−]?\w")
_PHRASE = re.compile(r"[^\W\d]{3,} \w")
_CENTS = re.compile(r"\d\d\W*(?: \w{1,3})?")
_LETTER = re.compile(r"[^\W\d_]")
_FRACTION_SLASHES = ("/", "⁄")
_MAX_SCRIPT_LENGTH = 40


def has_cents_class(element: Element) -> bool:
    """Return whether the class of `element` marks it as the fractional part of a price."""
    return _CENTS_CLASS.search(element.get("class", "")) is not None


def get_script_markers(element: Element, tag: str, previous_text: str) -> tuple[str, str]:
    """Return the texts to put before and after a `sup` or `sub`, as in `10^-4`, `H_2O` or `e^(x+1)`.

    An ordinal suffix, a symbol, a bracketed reference or a currency has no marker.
    """
    text = collapse_whitespace(get_text_prefix(element))
    last_character, tail = previous_text[-1:], element.tail or ""
    if not _SCRIPT_START.match(text) or last_character in _FRACTION_SLASHES:
        return "", ""
    if tag == "sup" and tail.strip() in _FRACTION_SLASHES and element.getnext() is not None:
        return " " if last_character.isdigit() else "", ""
    if len(text) > _MAX_SCRIPT_LENGTH or _PHRASE.match(text):
        return " ", " "
    suffix_pattern = _ORDINAL_SUFFIX if last_character.isdigit() else _ABBREVIATION_SUFFIX
    if tag == "sup" and suffix_pattern.fullmatch(text):
        return "", ""
    if not last_character.strip() or _is_currency_symbol(last_character):
        return "", " " if tail[:1].isdigit() else ""
    marker = "^" if tag == "sup" else "_"
    is_cents = last_character.isdigit() and _CENTS.fullmatch(text)
    if not is_cents and (group_operand(text) != text or tail[:1].isdigit()):
        return f"{marker}(", ")"
    return marker, ""


def needs_space(previous_text: str, text: str, gap: int, *, separates_numbers: bool) -> bool:
    """Return whether a reader sees the non-empty `previous_text` and `text` apart, given the `gap`.

    The page's external style sheets are unknown, so sibling elements are apart if they cannot be one word.
    Digits that may be one price are apart only with `separates_numbers`.
    """
    last, first = previous_text[-1], text[0]
    if last.isspace() or first.isspace() or (len(previous_text) == 1 and len(text) == 1):
        return False
    if last.isdigit() and first.isdigit():
        return separates_numbers or (
            _LETTER.search(previous_text) is not None
            and not any(map(_is_currency_symbol, previous_text[-20:]))
            and len(text) > 2
        )
    if gap == BOX_GAP:
        is_decimal = last in ".," and first.isdigit() and previous_text[-2:-1] in "0123456789"
        is_amount = _is_currency_symbol(last) and previous_text[-2:-1] not in tuple("0123456789")
        is_prefix = is_amount or last in "([“‘/-" or (len(previous_text) == 1 and first.islower())
        return not (is_decimal or is_prefix or first in ".,;:!?%)]”’/")
    if len(previous_text) == 1 or len(text) == 1:
        return False
    if last.isdigit():
        return (first.isupper() and text[1].islower()) or (_is_currency_symbol(first) and text[1].isdigit())
    is_word_end = last.islower() or last in ":!?)%" or (last.isupper() and previous_text[-2].isupper())
    return is_word_end and (first.isupper() or first.isdigit() or _is_currency_symbol(first))


def _is_currency_symbol(character: str) -> bool:
    return unicodedata.category(character) == "Sc"
