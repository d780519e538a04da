"""Finds what a page is about, and which of its parts describe other things."""

import math
import re
from functools import cached_property

from trailhound.extraction.detection.candidates import ValueCandidate
from trailhound.extraction.detection.markup import Entity
from trailhound.extraction.detection.page_facts import PageFacts
from trailhound.extraction.detection.text_tree import Node
from trailhound.models.local.records.record_query import RecordQuery
from trailhound.models.local.records.vocabulary import MARKUP_TYPES
from trailhound.web.html.visible_text import HEADING_TAGS

_MIN_TITLE_SCORE = 2.0
PRICE_PROPERTIES = (
    "offers.price",
    "offers.lowPrice",
    "offers.priceSpecification.price",
    "offers.offers.price",
    "hasVariant.offers.price",
    "price",
)


class PageSubject:
    """The title and the markup of the one thing that a page is about."""

    def __init__(self, query: RecordQuery, facts: PageFacts) -> None:
        self._query = query
        self._facts = facts
        self.entity = _find_main_entity(query, facts)
        self.title = self._find_title()

    def is_entity_name(self, text: str) -> bool:
        names = self.entity.get_values("name", "headline", "title") if self.entity else []
        words = _split_words(text)
        return any(
            2 * len(words & _split_words(name)) > min(len(words), len(_split_words(name))) for name in names
        )

    def _find_title(self) -> ValueCandidate | None:
        """Return the text that names the page's subject: it is a heading, in `title` and in the markup."""
        page_title = self._facts.page.title.casefold()
        title_words = _split_words(page_title)
        names = (
            {name.casefold() for name in self.entity.get_values("name", "headline", "title")[:1]}
            if self.entity
            else set()
        )
        best, best_score = None, _MIN_TITLE_SCORE
        for candidate in self._facts.page_candidates:
            text, node = candidate.text.casefold(), candidate.node
            if len(text) > 250 or candidate.line_count > 2 or not (words := _split_words(text)):
                continue
            is_h1 = "h1" in candidate.tags
            overlap = len(words & title_words)
            if not (is_h1 or overlap or text in names):
                continue
            ancestors = list(node.iter_ancestors())[:5]
            weighted_features = (
                (is_h1, 2.2),
                (not is_h1 and any(each.tag in HEADING_TAGS for each in ancestors), 0.8),
                (text in names, 1.5),
                (not candidate.words.isdisjoint(("name", "title")), 0.5),
                (page_title.startswith(text), 0.4),
                (candidate.is_part, -0.5),
                (candidate.line_count > 1, -0.8),
                (node.is_boilerplate, -1.5),
                (node.is_hidden, -0.5),
                (any(each.tag == "a" for each in ancestors), -1.0),
                (
                    any(
                        not each.words.isdisjoint(("logo", "breadcrumb", "breadcrumbs", "crumbs"))
                        for each in ancestors
                    ),
                    -1.5,
                ),
            )
            score = sum(weight for is_present, weight in weighted_features if is_present)
            score += 1.2 * overlap / len(words) + 1.5 * overlap / max(len(title_words), 1)
            if score > best_score:
                best, best_score = candidate, score
        return best

    @cached_property
    def _card_nodes(self) -> set[Node]:
        """The items of the lists of other records: those that link to different pages."""
        nodes: set[Node] = set()
        for group in self._facts.groups:
            if group.is_transposed:
                continue
            items = [
                item
                for item in group.items
                if not (self.title and item[0].start <= self.title.start < item[-1].end)
            ]
            cards = [
                (item, href)
                for item in items
                if (href := _get_first_href(item[0]) or _get_first_href(item[-1]))
            ]
            if self._query.price_field:
                cards = [
                    (item, href)
                    for item, href in cards
                    if any(
                        not amount.is_incidental and amount.extra_length < 60
                        for amount in self._facts.get_amounts(item)
                    )
                ]
                values = {amount.value for item, _ in cards for amount in self._facts.get_amounts(item)}
                if len(group.items) == 2 and len(values) == 1:
                    continue  # Two boxes of one product repeat its price.
            elif len(cards) < 3 or len(cards[0][0][0].children) < 2:
                continue
            if len({href for _, href in cards}) > 1 and 2 * len(cards) > len(group.items):
                nodes.update(node for item in items for node in item)
        return nodes

    def is_in_card(self, node: Node) -> bool:
        return not self._card_nodes.isdisjoint(node.iter_ancestors())

    def score_distance(self, node: Node, offset: int) -> float:
        """Return from 1.5 for a text just after the title, down to -2 for one that is far from it."""
        if self.title is None:
            return 0
        distance = offset - self.title.end if offset >= self.title.start else 3 * (self.title.start - offset)
        return max(1.5 - 0.55 * math.log2(1 + max(distance, 0) / 120), -2)


def _find_main_entity(query: RecordQuery, facts: PageFacts) -> Entity | None:
    """Return the entity of the query's type that the page is about. Several different ones are a list."""
    types = set(MARKUP_TYPES.get(query.record_type, "").split())
    if query.record_type == "other":
        types = {word.rstrip("s") for word in _split_words(query.objective.goal)} - {"website", "webpage"}
        types |= set(MARKUP_TYPES["product"].split()) if query.price_field else set()
    entities = [entity for entity in facts.entities if not types.isdisjoint(entity.types)]
    declared = [entity for entity in entities if not entity.is_open_graph]
    if len({name for entity in declared for name in entity.get_values("name")[:1]}) > 1:
        title_words = _split_words(facts.page.title)
        declared = [
            entity
            for entity in declared
            if (words := _split_words("".join(entity.get_values("name")[:1])))
            and len(words & title_words) > 0.7 * len(words)
        ]
    return max(declared, key=lambda entity: bool(entity.get_values(*PRICE_PROPERTIES)), default=None) or next(
        (entity for entity in entities if entity.is_open_graph), None
    )


def _get_first_href(node: Node) -> str:
    hrefs = (link.get("href", "") for link in node.element.iter("a"))
    return next((href for href in hrefs if href and not href.startswith(("#", "javascript:"))), "")


def _split_words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.casefold()))
