"""Reads the price of each item of a list."""

import re
from functools import cached_property
from statistics import fmean

from msgspec.structs import replace

from trailhound.extraction.detection import price_words
from trailhound.extraction.detection.amounts import Amount, Period
from trailhound.extraction.detection.candidates import ValueCandidate
from trailhound.extraction.detection.groups import ItemGroup
from trailhound.extraction.detection.page_facts import PageFacts
from trailhound.extraction.detection.text_tree import Node, clean_text
from trailhound.models.local.records.field_scores import (
    score_label,
)
from trailhound.models.local.records.price_choice import choose_price
from trailhound.models.local.records.record_query import FieldQuery, RecordQuery
from trailhound.models.local.records.single_plans import is_about_prices
from trailhound.models.local.records.values import FoundValue
from trailhound.text.currencies import CURRENCY_PATTERN

_INTRODUCTION_LENGTH = 160
_MAX_FOOTNOTE_DISTANCE = 300
_FOOTNOTE = re.compile(
    r"(?<=[\n.*])\s?(?:all |the )?(?:prices|fees|rates)\b[^.\n]* (?:per|a) [^.\n]*", re.IGNORECASE
)


def _is_selected(node: Node) -> bool:
    states = (node.element.get(f"aria-{name}") for name in ("pressed", "selected", "checked"))
    return "true" in states or not node.words.isdisjoint(("active", "selected"))


class ItemPriceReader:
    """Reads prices with what the table headers and the text before the list say about them."""

    def __init__(
        self, query: RecordQuery, facts: PageFacts, group: ItemGroup, candidates: list[list[ValueCandidate]]
    ) -> None:
        self._query = query
        self._facts = facts
        self._group = group
        self._items = group.items
        self._candidates = candidates

    def read_price(self, field: FieldQuery, index: int, title: ValueCandidate | None) -> FoundValue | None:
        amounts = [self._apply_header(amount) for amount in self._facts.get_amounts(self._items[index])]
        if title and any(not title.start <= amount.start < title.end for amount in amounts):
            amounts = [amount for amount in amounts if not title.start <= amount.start < title.end]
        if period := price_words.find_period(title.text if title else "", "", []) or self._default_period:
            amounts = [amount if amount.period else replace(amount, period=period) for amount in amounts]
        amounts += self._read_bare_numbers(field, index) if not amounts else []
        ranks = {amount.start: rank for rank, amount in enumerate(amounts)}
        root = self._items[index][0]

        def score_position(amount: Amount) -> float:
            inner_nodes = [node for node in amount.owner.iter_ancestors() if node.depth > root.depth]
            is_feature = (
                "price" not in amount.words
                and amount.extra_length > 12
                and any(node.tag == "li" for node in inner_nodes)
            )
            header = self._get_header(amount)
            header_score = (
                (score_label(self._query.space, field, header) or -1.2) if header and not amount.period else 0
            )
            return (
                header_score
                - 0.15 * min(ranks[amount.start], 5)
                - ((3.2 if len(amount.label) > 10 else 2) if is_feature else 0)
                + (0.9 if root.is_hidden else 0)
            )

        return choose_price(self._facts.text_tree, field, amounts, score_position)

    def has_plan_prices(self, indexes: list[int]) -> bool:
        """Return whether the items are plans whose prices are for another period, or on request."""
        is_recurring = [
            any(
                (amount.period or self._default_period) and not amount.is_incidental
                for amount in map(self._apply_header, self._facts.get_amounts(self._items[index]))
            )
            for index in indexes
        ]
        is_on_request = [
            any(price_words.ON_REQUEST.match(each.text) for each in self._candidates[index])
            for index in indexes
        ]
        share = fmean(map(any, zip(is_recurring, is_on_request, strict=True)))
        return (
            self._query.record_type == "plan"
            and (any(is_recurring) or len(self._items) == 1)
            and share >= 0.5
        )

    @cached_property
    def _default_period(self) -> Period | None:
        """The period that the text before the list, a footnote or a toggle gives all of its prices."""
        if self._query.record_type != "plan":
            return None
        text_tree, start, end = self._facts.text_tree, self._items[0][0].start, self._items[-1][-1].end
        introduction = text_tree.get_text(max(0, start - _INTRODUCTION_LENGTH), start)
        footnote = _FOOTNOTE.search(text_tree.text, end, end + _MAX_FOOTNOTE_DISTANCE)
        return (
            price_words.find_stated_period(introduction)
            or price_words.find_stated_period(clean_text(footnote[0]) if footnote else "")
            or self._find_selected_period(start)
        )

    def _find_selected_period(self, start: int) -> Period | None:
        """Return the period of the selected side of a billing toggle just before the offset `start`."""
        text_tree = self._facts.text_tree
        for node in text_tree.nodes:
            if start - _INTRODUCTION_LENGTH <= node.start < node.end <= start and _is_selected(node):
                words = re.findall(r"\w+", text_tree.get_text(node.start, node.end).lower())
                if (
                    len({*words} & price_words.TOGGLE_WORDS.keys()) == 1
                    and words[0] in price_words.TOGGLE_WORDS
                ):
                    return price_words.find_requested_period(words[0])
        return None

    def _read_bare_numbers(self, field: FieldQuery, index: int) -> list[Amount]:
        """Return the numbers without a currency that a header marks as prices."""
        return [
            self._apply_header(Amount(each.start, each.end, each.text, 1, each.node))
            for each in self._candidates[index]
            if each.label
            and each.text.replace(",", "").replace(".", "").isdecimal()
            and score_label(self._query.space, field, each.label) > 1
        ]

    def _get_header(self, amount: Amount) -> str:
        labels = self._group.labels
        return (
            next((labels[node] for node in amount.owner.iter_ancestors() if node in labels), "")
            if labels
            else ""
        )

    def _apply_header(self, amount: Amount) -> Amount:
        """Return `amount` with what the header of its table cell says about it."""
        if not (header := self._get_header(amount)):
            return amount
        own_period = price_words.find_period("", amount.suffix, [])
        return replace(
            amount,
            period=own_period or price_words.find_requested_period(header),
            is_billed_yearly=any(map(price_words.BILLED_YEARLY.search, (header, amount.suffix))),
            is_old=amount.is_old or price_words.OLD_LABEL.search(header) is not None,
            is_incidental=amount.is_incidental or price_words.INCIDENTAL_LABEL.search(header) is not None,
        )

    def has_unrelated_headers(self, field: FieldQuery, prices: list[FoundValue]) -> bool:
        """Return whether a table's headers say that all `prices` are other amounts, such as rewards."""
        amounts = [price.amount for price in prices if price.amount]
        headers = set(map(self._get_header, amounts))
        if len(headers) != 1 or any(amount.period for amount in amounts) or not (header := headers.pop()):
            return False
        return not (
            re.search(rf"\d|{CURRENCY_PATTERN}", header)
            or score_label(self._query.space, field, header)
            or is_about_prices(self._query, self._facts, amounts[0])
        )
