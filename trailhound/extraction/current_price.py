"""Tells a price from other text, and the current price from an old one that is not struck through."""

import re
from collections.abc import Iterator
from itertools import islice

from trailhound.extraction.detection.price_words import INCIDENTAL_LABEL, OLD_LABEL
from trailhound.extraction.field_types import is_free_price
from trailhound.extraction.price_text import get_price_aware_text, has_strikethrough_markup
from trailhound.text.currencies import CURRENCY_PATTERN
from trailhound.text.numbers import NUMBER_REGEX, parse_number_candidates
from trailhound.web.html.visible_text import Element

_NUMBER = r"\d(?:[\d.,']| (?=\d{3}\b)){0,20}(?<![.,])"
_AMOUNT = re.compile(rf"(?:[A-Z]{{1,2}})?{CURRENCY_PATTERN}\.? ?{_NUMBER}|{_NUMBER} ?{CURRENCY_PATTERN}")
_SALE_LABEL = re.compile(
    r"\b(?:sale|now|(?:sale|special|our|your|offer|promo|deal|discounted|reduced|new|current) price|special"
    r"|jetzt|aktionspreis|sonderpreis|angebot|maintenant|prix (?:soldé|promo)|ahora|oferta|ora|nu)"
    r"(?: only| nur)?[\s:!-]*$",
    re.IGNORECASE,
)
_DISCOUNT_SUFFIX = re.compile(r" ?(?:off|discount|savings?|rebate|rabatt|shipping)\b", re.IGNORECASE)
_SALE_CLASS = re.compile(
    r"(?<![a-z])(?:sale|special|now|final|current|discounted|promo|our|new)", re.IGNORECASE
)
_OTHER_AMOUNT_CLASS = re.compile(r"sav(?:e|ing)|ship|deliver|tax|vat|unit|month|install|badge", re.IGNORECASE)
_UNAVAILABLE = re.compile(
    r"out of stock|sold out|unavailable|not available|discontinued|coming soon|call (?:us|for)|on request"
    r"|contact (?:us|sales)|^(?:custom|tba|tbd|poa|n/a)$"
    r"|ausverkauft|nicht (?:lieferbar|verfügbar)|auf anfrage"
    r"|épuisé|rupture de stock|sur demande|agotado|esaurito|esgotado|uitverkocht",
    re.IGNORECASE,
)
_RECORD_TAGS = ("html", "body", "a", "article", "aside", "li")
_MAX_PRICE_LENGTH = 60
_MAX_CONTEXT_LENGTH = 200
_MAX_CONTEXT_ELEMENTS = 40
_MAX_CONTEXT_LEVELS = 4


def is_price(text: str) -> bool:
    """Return whether `text` has a digit or says that the price is zero."""
    return any(map(str.isdigit, text)) or is_free_price(text)


def is_amount_text(text: str) -> bool:
    """Return whether `text` is short and has a number with a currency."""
    return len(text) <= _MAX_PRICE_LENGTH and _AMOUNT.search(text) is not None


def is_price_placeholder(text: str) -> bool:
    """Return whether `text` stands where a price would, as `Free` and `Out of stock` do."""
    return len(text) <= _MAX_PRICE_LENGTH and (is_free_price(text) or _UNAVAILABLE.search(text) is not None)


def select_sale_amount(text: str) -> str:
    """Return the amount of `text` that the labels leave as the current price, or else `text`."""
    if len(text) > _MAX_CONTEXT_LENGTH or len(_AMOUNT.findall(text)) < 2:
        return text
    amounts = set(_iter_sale_amounts(text)) or {
        amount[0] for amount in _AMOUNT.finditer(text) if not _is_other_amount(text, amount)
    }
    return amounts.pop() if len(amounts) == 1 else text


def _is_other_amount(text: str, amount: re.Match[str]) -> bool:
    """Return whether the words around `amount` mark it as an old price, a saving or a surcharge."""
    label = text[: amount.start()]
    return bool(
        OLD_LABEL.search(label)
        or INCIDENTAL_LABEL.search(label)
        or _DISCOUNT_SUFFIX.match(text, amount.end())
    )


def find_sale_price(element: Element, price: str, scope: Element) -> str | None:
    """Return the lower amount near `element`, within `scope`, that is marked as replacing `price`.

    Raise ValueError if there are several, or if a lower amount is next to `price` with no label, or if
    `price` itself is two amounts.
    """
    if len(set(_AMOUNT.findall(price))) > 1 and not _AMOUNT.sub("", price).strip():
        raise ValueError("it has several amounts, and none is marked as the current price")
    if not (value := _parse_amount(price)):
        return None
    marked: set[str] = set()
    unmarked: set[str] = set()
    for level, container in enumerate(_iter_containers(element, scope)):
        skipped = {
            node
            for node in container.iterdescendants("*")
            if has_strikethrough_markup(node) or _is_other_record(node, element)
        }
        text = get_price_aware_text(container, skipped)
        if len(text) > _MAX_CONTEXT_LENGTH:
            break
        marked.update(_iter_sale_amounts(text))
        for node in container.iterdescendants("*"):
            if not skipped.isdisjoint((node, *node.iterancestors())):
                continue
            classes, amount = node.get("class", ""), get_price_aware_text(node, skipped)
            if _AMOUNT.fullmatch(amount) and not _OTHER_AMOUNT_CLASS.search(classes):
                if node.tag == "ins" or _SALE_CLASS.search(classes):
                    marked.add(amount)
                elif level < 2 and (
                    f"{price} {amount}" in text or f"{price}{amount}" in text or text.startswith(amount)
                ):
                    unmarked.add(amount)
    marked, unmarked = (
        {amount for amount in amounts if 0 < _parse_amount(amount) < value} for amounts in (marked, unmarked)
    )
    if len(marked) == 1:
        return marked.pop()
    if marked or unmarked:
        raise ValueError(
            f"it may be an old price, because the lower {min(marked or unmarked)!r} is next to it"
        )
    return None


def _iter_containers(element: Element, scope: Element) -> Iterator[Element]:
    """Yield the small ancestors of `element` up to `scope`, nearest first. Table cells are other fields."""
    if element is scope or scope not in element.iterancestors():
        return
    for ancestor in islice(element.iterancestors(), _MAX_CONTEXT_LEVELS):
        is_large = next(islice(ancestor.iter("*"), _MAX_CONTEXT_ELEMENTS, None), None) is not None
        if is_large or (ancestor is scope and scope.tag == "tr"):
            return
        yield ancestor
        if ancestor is scope:
            return


def _is_other_record(node: Element, element: Element) -> bool:
    """Return whether `node` is a link or card that does not contain `element`, such as a related product."""
    is_card = node.tag in _RECORD_TAGS and (node.tag != "li" or node.find(".//a") is not None)
    return is_card and node is not element and node not in element.iterancestors()


def _iter_sale_amounts(text: str) -> Iterator[str]:
    for amount in _AMOUNT.finditer(text):
        if _SALE_LABEL.search(text, 0, amount.start()) and not _DISCOUNT_SUFFIX.match(text, amount.end()):
            yield amount[0]


def _parse_amount(text: str) -> float:
    """Return the greatest possible value of the only number in `text`, or 0."""
    numbers = NUMBER_REGEX.findall(text)
    return float(max(parse_number_candidates(numbers[0]), default=0)) if len(numbers) == 1 else 0
