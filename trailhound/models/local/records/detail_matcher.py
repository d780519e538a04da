"""Reads the one record that a whole page describes, such as a product, a job or a company's contacts."""

import re
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from trailhound.extraction.detection.amounts import Amount
from trailhound.extraction.detection.candidates import ValueCandidate
from trailhound.extraction.detection.page_facts import PageFacts
from trailhound.extraction.detection.phone_numbers import is_phone_number
from trailhound.extraction.detection.text_tree import Node
from trailhound.models.local.records import item_values
from trailhound.models.local.records.field_scores import SELF_EVIDENT_KINDS, read_value, score_candidates
from trailhound.models.local.records.page_subject import PRICE_PROPERTIES, PageSubject
from trailhound.models.local.records.price_choice import choose_price
from trailhound.models.local.records.record_query import FieldQuery, RecordQuery
from trailhound.models.local.records.sections import MIN_UNRELATED_SCORE
from trailhound.models.local.records.values import FoundRecord, FoundValue
from trailhound.urls import normalize_url

_MIN_VALUE_SCORE = 1.25
_MAX_SCORED_CANDIDATES = 80
_MAX_SIDEBAR_LENGTH = 800
_MIN_PRICE_HEADING_SIMILARITY = 0.6
_CONTACT_KINDS = ("email", "phone", "address")
_GENERAL_MAILBOX = re.compile(r"(?:info|contact|kontakt|hello|office|mail|enquiries)@", re.IGNORECASE)
_BUY_BUTTON = re.compile(
    r"add[ _-]?to[ _-]?(?:my |shopping )?(?:cart|bag|basket)|buy (?:it )?now|warenkorb|au panier|al carr"
    r"|à cesta"
    r"|ao carrinho|koszyka|winkelwagen|košík|в корзину|купить|カート|购物车|sold out|out of stock",
    re.IGNORECASE,
)


class DetailMatch(NamedTuple):
    """The record of a page."""

    record: FoundRecord
    is_certain: bool
    """Whether the page is about this record, so that its lists are only related items."""
    is_declared: bool = False
    """Whether the markup says so too."""


def match_detail(query: RecordQuery, facts: PageFacts) -> DetailMatch | None:
    """Return the record that the page as a whole describes, or None if it describes none."""
    return _DetailReader(query, facts).match_page()


class _DetailReader:
    """Reads the fields of a page's subject."""

    def __init__(self, query: RecordQuery, facts: PageFacts) -> None:
        self._query = query
        self._facts = facts
        self._subject = PageSubject(query, facts)
        self._entity = self._subject.entity
        self._title = self._subject.title

    def match_page(self) -> DetailMatch | None:
        query, title = self._query, self._title
        values: dict[str, FoundValue] = {}
        if query.title_field:
            if (name := self._read_name(query.title_field)) is None:
                return None
            values[query.title_field.name] = name
        for field in sorted(query.fields, key=lambda field: field.kind != "price"):
            if field is not query.title_field and (value := self._read_field(field, values)):
                values[field.name] = value
        record = FoundRecord(values)
        if query.price_field and query.record_type != "event":
            return self._judge_priced_record(record, query.price_field)
        evidence = [
            values[field.name]
            for field in query.fields
            if field.name in values and field is not query.title_field and field.kind not in ("url", "image")
        ]
        if query.title_field is None or query.record_type == "organization":
            return DetailMatch(record, is_certain=False) if evidence else None
        if (
            self._entity
            and not self._entity.is_open_graph
            and title
            and "h1" in title.tags
            and self._subject.is_entity_name(title.text)
        ):
            return DetailMatch(record, is_certain=True, is_declared=True)
        if (
            title is None
            or self._is_unrelated_heading(title.text)
            or not evidence
            or 2 * len(values) <= len(query.fields)
        ):
            return None
        labelled_count = sum(1 for value in evidence if value.score >= 2.5)
        type_probability = query.space.classify_values([title.text]).get(query.record_type, 0)
        if type_probability > 0.5 or (
            labelled_count and (type_probability > 0.2 or query.record_type == "other")
        ):
            return DetailMatch(record, is_certain=query.expects_single_record or labelled_count > 1)
        return None

    def _judge_priced_record(self, record: FoundRecord, field: FieldQuery) -> DetailMatch | None:
        price = record.values.get(field.name)
        amount = price.amount if price else None
        if self._query.record_type == "plan":
            return None
        has_markup = self._entity is not None and (
            self._title is None or self._subject.is_entity_name(self._title.text)
        )
        if price is None:
            has_offer = self._entity is not None and bool(
                self._entity.get_values("sku", "offers.availability", "offers.price")
            )
            return (
                DetailMatch(record, is_certain=self._query.expects_single_record)
                if (has_markup and has_offer) or self._has_stock_notice()
                else None
            )
        if amount is None:
            return DetailMatch(
                record,
                is_certain=self._query.expects_single_record
                or (
                    len(self._marked_prices) == 1
                    and not (self._entity and self._entity.get_values("offers.lowPrice"))
                ),
            )
        title = self._title
        is_near_title = title is not None and "h1" in title.tags and 0 <= amount.start - title.end < 150
        if not (has_markup or self._query.expects_single_record or self._has_buy_button(amount)) and (
            self._is_in_subsection(amount) or _is_filter_option(amount)
        ):
            return None
        is_prominent = price.score > 3 or (
            price.score > 2 and (is_near_title or self._has_buy_button(amount))
        )
        is_certain = has_markup or is_prominent or self._query.expects_single_record
        return DetailMatch(record, is_certain, has_markup) if is_certain or price.score > 2 else None

    def _is_in_subsection(self, amount: Amount) -> bool:
        """Return whether `amount` is not named as a price, and its heading is about something else."""
        if self._title is None or "price" in amount.words:
            return False
        heading = self._facts.get_last_heading(self._title.end, amount.start)
        if heading:
            return self._query.space.score_field_kinds(heading)["price"] < _MIN_PRICE_HEADING_SIMILARITY
        return self._is_unrelated_heading(self._title.text)

    def _is_unrelated_heading(self, text: str) -> bool:
        topic, score = self._query.space.classify_heading(text)
        return topic in self._query.unrelated_topics and score >= MIN_UNRELATED_SCORE

    def _read_name(self, field: FieldQuery) -> FoundValue | None:
        if self._query.record_type == "organization":
            return self._read_markup(field) or self._read_site_name()
        if self._title:
            return FoundValue(self._title.text, self._title.text)
        names = self._entity.get_values("name") if self._entity and not self._entity.is_open_graph else []
        return FoundValue(names[0], f"name: {names[0]}") if names else None

    def _read_site_name(self) -> FoundValue | None:
        names = self._facts.page.tree.xpath("//meta[@property='og:site_name']/@content")
        return (
            FoundValue(name, f"og:site_name: {name}") if names and (name := str(names[0]).strip()) else None
        )

    @cached_property
    def _marked_prices(self) -> list[float]:
        entities = (
            [self._entity, *(each for each in self._facts.entities if each.is_open_graph)]
            if self._entity
            else []
        )
        texts = [text for entity in entities for text in entity.get_values(*PRICE_PROPERTIES)]
        numbers = (re.sub(r"[^\d.]", "", re.sub(r",(?=\d\d?(?!\d))", ".", text)) for text in texts)
        return list(
            dict.fromkeys(
                float(number)
                for number in numbers
                if re.fullmatch(r"\d+(?:\.\d+)?", number) and float(number)
            )
        )

    @cached_property
    def _buy_offsets(self) -> list[int]:
        text_tree = self._facts.text_tree
        return [
            match.start()
            for match in _BUY_BUTTON.finditer(text_tree.text)
            if not self._subject.is_in_card(text_tree.get_owner(match.start()))
        ]

    def _has_buy_button(self, amount: Amount) -> bool:
        if any(-100 < offset - amount.start < 700 for offset in self._buy_offsets):
            return True
        wrappers = [node for node in amount.owner.iter_ancestors() if node.end - node.start < 2000]
        controls = wrappers[-1].element.iter("input", "img", "button") if wrappers else ()
        return any(_BUY_BUTTON.search(" ".join(control.values())[:500]) for control in controls)

    def _has_stock_notice(self) -> bool:
        """Return whether a price or stock element just after the `h1` has a text such as "Out of stock"."""
        title = self._title
        if title is None or "h1" not in title.tags or self._query.record_type != "product":
            return False
        end = min(
            [title.end + 100, *(each.start for each in self._facts.headings if each.start >= title.end)]
        )
        owners = (
            self._facts.text_tree.get_owner(offset)
            for offset in self._buy_offsets
            if title.end <= offset < end
        )
        return any(
            owner.tag != "label" and not owner.words.isdisjoint(("price", "stock", "availability"))
            for owner in owners
        )

    def _is_in_buy_box(self, amount: Amount) -> bool:
        """Return whether `amount` is in a small sidebar that has a buy button after it."""
        sidebar = _find_sidebar(amount.owner)
        return sidebar is not None and any(amount.end <= offset < sidebar.end for offset in self._buy_offsets)

    def _read_price(self, field: FieldQuery) -> FoundValue | None:
        """Return the visible price. The markup may confirm it, and counts alone if none is visible."""

        def score_position(amount: Amount) -> float:
            is_marked = amount.value in self._marked_prices
            weighted_features = (
                (is_marked, 2.0),
                (is_marked and amount.value == self._marked_prices[0], 0.3),
                (self._subject.is_in_card(amount.owner), -5),
                (amount.owner.is_boilerplate and not self._is_in_buy_box(amount), -2.5),
                (amount.value == 0 and not amount.is_word, -5),
                (amount.is_word, -1.0),
                (amount.period is not None and field.period is None, -1.0),
                (
                    any(
                        node.tag == "a" and node.element.get("href", "#")[:1] != "#"
                        for node in amount.owner.iter_ancestors()
                    ),
                    -1.2,
                ),
                (any(0 < offset - amount.start < 500 for offset in self._buy_offsets), 0.6),
            )
            score = sum(weight for is_present, weight in weighted_features if is_present)
            return score + self._subject.score_distance(amount.owner, amount.start)

        price = choose_price(self._facts.text_tree, field, self._facts.amount_index.amounts, score_position)
        has_buy_button = price is not None and price.amount is not None and self._has_buy_button(price.amount)
        if price and price.score >= (0.2 if has_buy_button else 1.2 if self._marked_prices else 0.6):
            return price
        if field.is_old_price or field.period or self._entity is None or not self._marked_prices:
            return None
        if any(
            amount.is_old
            and amount.value == self._marked_prices[0]
            and not self._subject.is_in_card(amount.owner)
            for amount in self._facts.amount_index.amounts
        ):
            return None
        text = f"{self._marked_prices[0]:.2f}".removesuffix(".00")
        currency = "".join(
            self._entity.get_values("offers.priceCurrency", "hasVariant.offers.priceCurrency")[:1]
        )
        return FoundValue(f"{text} {currency}".strip(), f"offers.price: {text} {currency}".strip())

    def _read_field(self, field: FieldQuery, values: dict[str, FoundValue]) -> FoundValue | None:
        facts, price_field = self._facts, self._query.price_field
        if field.kind == "price":
            return self._read_price(field)
        if field.kind == "url":
            return FoundValue(facts.page.url, facts.page.url)
        if field.kind == "image":
            sources = [
                source
                for entity in (self._entity, *facts.entities[-1:])
                if entity
                for source in entity.get_values("image", "image.url")
            ]
            url = normalize_url(facts.page.base_url, sources[0]) if sources else None
            return FoundValue(url, url) if url else None
        if field.kind == "salary":
            return item_values.find_salary(
                [each for each in facts.amount_index.amounts if not self._subject.is_in_card(each.owner)]
            )
        if field.kind in ("currency", "period"):
            price = values.get(price_field.name) if price_field else None
            return item_values.describe_price(facts, field, price) or self._read_markup(field)
        visible, marked = self._read_visible(field), self._read_markup(field)
        if marked and (visible is None or visible.score < 2.5):
            is_displayed = marked.text.casefold() in facts.text_tree.text.casefold()
            if is_displayed or visible is None:
                return marked
        return visible or item_values.find_contact_link(field, (facts.text_tree.root,))

    def _read_markup(self, field: FieldQuery) -> FoundValue | None:
        if self._entity is None:
            return None
        paths = field.definition.properties.split()
        if field.kind == "count" and field.words & {"reviews", "review", "ratings"}:
            paths = ["aggregateRating.reviewCount", "aggregateRating.ratingCount"]
        spelling = re.sub(r"[\W_]", "", field.name).lower()
        paths += [path for path in self._entity.properties if path.lower() == spelling]
        for path in paths:
            if texts := self._entity.get_values(path):
                text = re.sub(r"^https?://schema\.org/", "", texts[0])
                refusal_reason = (
                    "the markup has several values"
                    if len(texts) > 1 and field.kind in ("code", "availability")
                    else ""
                )
                return FoundValue(text, f"{path}: {text}", 2, refusal_reason, members=tuple(texts))
        return None

    def _read_visible(self, field: FieldQuery) -> FoundValue | None:
        """Return the best candidate that has a label, a class or the form of `field`."""
        is_contact = field.kind in _CONTACT_KINDS and (
            self._query.title_field is None or self._query.record_type == "organization"
        )
        title = self._title
        candidates = [
            each
            for each in self._facts.page_candidates
            if (
                each.label
                or field.kind in SELF_EVIDENT_KINDS
                or not field.class_words.isdisjoint(each.words)
                or (title and 0 <= each.start - title.end < 300)
            )
            and (is_contact or not (_is_site_text(each) or self._subject.is_in_card(each.node)))
            and (is_contact or not title or each.end <= title.start or each.start >= title.end)
            and read_value(field, each)
        ]
        candidates.sort(
            key=lambda each: (not each.label, -self._subject.score_distance(each.node, each.start))
        )
        candidates = candidates[:_MAX_SCORED_CANDIDATES]
        counts = Counter(read_value(field, each) for each in candidates)
        scored = []
        for each in candidates:
            score = score_candidates(self._query.space, field, [each])
            if is_contact:
                score += (
                    _score_contact(self._facts, field, each)
                    + 0.1 * min(counts[read_value(field, each)], 4)
                    - 0.2 * each.start / len(self._facts.text_tree.text)
                )
            else:
                score += (self._subject.score_distance(each.node, each.start) - 1) * 0.3
            scored.append((score, each))
        score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
        return (
            item_values.make_value(self._facts, field, best, score)
            if best and score >= _MIN_VALUE_SCORE
            else None
        )


def _is_filter_option(amount: Amount) -> bool:
    """Return whether `amount` is a link or a label in a list, as the ranges of a price filter are."""
    tags = {node.tag for node in amount.owner.iter_ancestors() if node.end - node.start < 60}
    return "li" in tags and not tags.isdisjoint(("a", "label"))


def _find_sidebar(node: Node) -> Node | None:
    """Return the `aside` or sidebar around `node`, if it is short enough to describe the page's subject."""
    sidebar = next(
        (each for each in node.iter_ancestors() if each.tag == "aside" or "sidebar" in each.words), None
    )
    return sidebar if sidebar and sidebar.end - sidebar.start <= _MAX_SIDEBAR_LENGTH else None


def _is_site_text(candidate: ValueCandidate) -> bool:
    """Return whether `candidate` is boilerplate, and not a labelled value in a sidebar."""
    return candidate.node.is_boilerplate and not (candidate.label and _find_sidebar(candidate.node))


def _score_contact(facts: PageFacts, field: FieldQuery, candidate: ValueCandidate) -> float:
    """Return the evidence from links and nearby words that `candidate` is the page owner's contact."""
    value = read_value(field, candidate)
    is_linked = candidate.node.element.get("href", "").startswith(("tel:", "mailto:"))
    if field.kind != "phone":
        return (0.8 if is_linked else 0.5) + (0.25 if _GENERAL_MAILBOX.match(value) else 0)
    offset = max(facts.text_tree.text.find(value[:5], candidate.start, candidate.end), candidate.start)
    before = facts.text_tree.get_text(max(0, offset - 30), offset).lower()
    if re.search(r"(?:fax|факс|vat|iban|isbn|reg\w*|ust\S*|ičo?|dič|siret)\W*(?:no|number)?\W*$", before):
        return -5
    has_word = re.search(r"phone|tel|tél|call|тел|toll|mobil|hotline|電話", before) is not None
    if is_linked or has_word:
        return 1.2
    is_grouped = value[0] in "+(" or len(re.findall(r"\d+", value)) > 2
    return 0.3 if is_grouped and is_phone_number(value, facts.page) else -1.5
