"""Reads the fields whose values follow from a record's links, images and amounts."""

import re
from collections.abc import Sequence

from trailhound.extraction.detection.amounts import Amount
from trailhound.extraction.detection.candidates import ValueCandidate
from trailhound.extraction.detection.groups import Item
from trailhound.extraction.detection.page_facts import PageFacts
from trailhound.extraction.detection.text_tree import Node
from trailhound.models.local.records.field_scores import get_members, read_value
from trailhound.models.local.records.record_query import FieldQuery
from trailhound.models.local.records.values import FoundValue
from trailhound.urls import normalize_url

DERIVED_KINDS = ("price", "salary", "currency", "period", "url", "image")
"""The kinds of field whose values are not candidates."""
_PAY_LABEL = re.compile(r"\b(?:salary|pay|wage|gehalt|salaire|salario)(?: range| is)?[\s:]*$", re.IGNORECASE)
_BENEFIT = re.compile(r"bonus|budget|allowance|sign[- ]?on|relocation|referral|funding|raised", re.IGNORECASE)
_IMAGE_ATTRIBUTES = ("data-src", "data-original", "data-lazy-src", "src")


def make_value(facts: PageFacts, field: FieldQuery, candidate: ValueCandidate, score: float) -> FoundValue:
    members = tuple(facts.text_tree.get_text(start, end) for start, end in get_members(candidate))
    return FoundValue(
        read_value(field, candidate), candidate.text, score, members=members, offset=candidate.start
    )


def make_title_value(title: ValueCandidate) -> FoundValue:
    """Return the text of `title`, or the `title` attribute of its element if the text is cut short."""
    stem = title.text.removesuffix("...").removesuffix("…").strip()
    full_text = " ".join(title.node.element.get("title", "").split())
    text = full_text if stem != title.text and full_text.startswith(stem) else title.text
    return FoundValue(text, text)


def find_link(facts: PageFacts, item: Item, title_node: Node | None) -> FoundValue | None:
    """Return the URL of the link around or in `title_node`, or else the only URL that `item` links to."""
    title_links = (
        [*title_node.element.iterancestors("a"), *title_node.element.iter("a")] if title_node else []
    )
    item_links = [link for node in item for link in node.element.iter("a")]
    for links in (title_links, item_links):
        hrefs = [
            href for link in links if (href := link.get("href", "").strip()) and not href.startswith("#")
        ]
        urls = {url: href for href in hrefs if (url := normalize_url(facts.page.base_url, href))}
        if len(urls) == 1:
            (url,) = urls
            return FoundValue(url, url)
    return None


def find_image(facts: PageFacts, item: Item) -> FoundValue | None:
    """Return the URL of the first image of `item`."""
    images = (image for node in item for image in node.element.iter("img"))
    for source in (image.get(name) for image in images for name in _IMAGE_ATTRIBUTES):
        if source and (url := normalize_url(facts.page.base_url, source)):
            return FoundValue(url, url)
    return None


def find_contact_link(field: FieldQuery, item: Item) -> FoundValue | None:
    """Return the only target of the `mailto:` or `tel:` links of `item`, for an email or phone `field`."""
    scheme = {"email": "mailto:", "phone": "tel:"}.get(field.kind)
    hrefs = {link.get("href", "").partition("?")[0] for node in item for link in node.element.iter("a")}
    targets = [href for href in hrefs if scheme and href.startswith(scheme) and len(href) > len(scheme) + 4]
    return FoundValue(targets[0].partition(":")[2].strip(), targets[0]) if len(targets) == 1 else None


def find_salary(amounts: Sequence[Amount]) -> FoundValue | None:
    """Return the only amount of a record that is labelled as pay, or else the only one that stands alone."""
    amounts = [amount for amount in amounts if amount.currency]
    usable = {amount.text for amount in amounts if _PAY_LABEL.search(amount.label)} or {
        amount.text
        for amount in amounts
        if amount.extra_length < 60
        and not (_BENEFIT.search(amount.label) or _BENEFIT.search(" ".join(amount.suffix.split()[:2])))
    }
    return FoundValue(text := usable.pop(), text) if len(usable) == 1 else None


def describe_price(facts: PageFacts, field: FieldQuery, price: FoundValue | None) -> FoundValue | None:
    """Return the currency or the period of `price`, as `field` asks."""
    if price is None or price.amount is None:
        return None
    amount = price.amount
    if field.kind == "currency":
        return FoundValue(amount.currency, price.context) if amount.currency else None
    return (
        FoundValue(amount.suffix.strip("/ "), price.context)
        if amount.period and 0 < len(amount.suffix) < 25
        else None
    )
