"""Scores how well the records of one group fit an objective."""

import math
import re
from statistics import fmean

from trailhound.extraction.detection import price_words
from trailhound.extraction.detection.candidates import ValueCandidate
from trailhound.extraction.detection.groups import Item
from trailhound.extraction.detection.page_facts import PageFacts
from trailhound.extraction.detection.text_tree import clean_text
from trailhound.models.local.records.field_scores import (
    score_label,
    select_samples,
)
from trailhound.models.local.records.item_prices import ItemPriceReader
from trailhound.models.local.records.record_query import FieldQuery, RecordQuery
from trailhound.models.local.records.sections import MIN_DOUBTFUL_SCORE
from trailhound.models.local.records.titles import TitleChoice
from trailhound.models.local.records.values import FoundValue

_MIN_RELEVANCE = 0.25
_MIN_PERSON_PROBABILITY = 0.1
_QUOTATION = re.compile(r'[“"«„][^”"»]{50,}[”"»“]')
_OPENING_SENTENCE = re.compile(r"\s*[^\n]{40,}[.!。][ \x1f]*\n")
_VENDOR_LABEL = re.compile(
    r"vendor|provider|competitor|company|tool|anbieter|fournisseur|concurrent|proveedor|fornitore",
    re.IGNORECASE,
)
_NON_RECORD_TYPES = ("navigation", "feature", "question", "action", "prose")


class ListScorer:
    """Scores the `rows` that were read from `items`, which have these `candidates`."""

    def __init__(
        self,
        query: RecordQuery,
        facts: PageFacts,
        *,
        items: list[Item],
        candidates: list[list[ValueCandidate]],
        rows: list[dict[str, FoundValue]],
        price_reader: ItemPriceReader,
    ) -> None:
        self._query = query
        self._facts = facts
        self._items = items
        self._candidates = candidates
        self._rows = rows
        self._price_reader = price_reader

    def score_group(
        self, indexes: list[int], choice: TitleChoice | None, other_fields: list[FieldQuery]
    ) -> float | None:
        """Return how well the group fits the query, or None if it is a list of something else."""
        query, rows = self._query, [self._rows[index] for index in indexes]
        evidence_fields = [field for field in other_fields if field.kind not in ("url", "image")]
        coverages = {field: fmean(field.name in row for row in rows) for field in evidence_fields}
        if coverages and max(coverages.values()) < 0.3 and not self._are_titles_enough(indexes, choice):
            return None
        if "competitor" in query.unrelated_topics and self._has_vendor_column(indexes):
            return None
        relevance = self._score_relevance(indexes, choice)
        if query.title_field and relevance < _MIN_RELEVANCE:
            return None
        distinct_count = len({tuple(value.text for value in row.values()) for row in rows})
        score = 0.7 * math.log2(min(distinct_count, 60)) + 2 * min(relevance, 1.2)
        score += 2.5 * fmean(coverages.values()) if coverages else 1.5
        score += min(choice.score, 5) * 0.5 if choice and query.title_field else 1
        if choice:
            score -= 4 * fmean(self._has_nested_titles(index, choice) for index in indexes)
        return score - (1 if self._items[0][0].is_hidden and self._items[-1][0].is_hidden else 0)

    def _are_titles_enough(self, indexes: list[int], choice: TitleChoice | None) -> bool:
        """Return whether the items are records although no other field was found in them."""
        query = self._query
        if query.record_type == "job" and choice and choice.value_types["job"] > 0.85:
            topic, score = query.space.classify_heading(
                self._facts.get_last_heading(0, self._items[0][0].start) or self._facts.page.title
            )
            return topic == "job" and score >= MIN_DOUBTFUL_SCORE
        return self._price_reader.has_plan_prices(indexes)

    def _has_vendor_column(self, indexes: list[int]) -> bool:
        """Return whether the items are of several vendors, under a header such as "Provider"."""
        cell = self._items[0][0]
        corner = cell.parent.children[0] if cell.parent and cell.tag in ("td", "th") else None
        if corner and _VENDOR_LABEL.fullmatch(self._facts.get_item_text((corner,))):
            return True
        vendors = {
            each.text
            for index in indexes
            for each in self._candidates[index]
            if _VENDOR_LABEL.fullmatch(each.label)
        }
        return len(vendors) > 1

    def _has_nested_titles(self, index: int, choice: TitleChoice) -> bool:
        """Return whether the item contains several records, as a row of a grid does."""
        title = choice.titles.get(index)
        if title is None:
            return False
        is_marked = bool(title.words) or title.node.tag[0] == "h" or "a" in title.tags
        return is_marked and any(
            each.path == title.path
            and each.words == title.words
            and each.text != title.text
            and each.label == title.label
            for each in self._candidates[index]
        )

    def _score_relevance(self, indexes: list[int], choice: TitleChoice | None) -> float:
        """Return the evidence, from about 0 to 2, that the items are of the type that the goal describes."""
        query, space = self._query, self._query.space
        if choice is None:
            return 0
        samples = select_samples(
            [choice.titles[index].text for index in indexes if index in choice.titles] or ["-"]
        )
        contexts = self._get_contexts(self._items[indexes[0]])
        context_score = max((space.compute_similarity([text], query.vectors) for text in contexts), default=0)
        if query.record_type != "other":
            type_scores = [space.score_record_types(text)[query.record_type] - 0.1 for text in contexts]
            context_score = max([context_score, *type_scores])
        if query.record_type == "plan" and any(map(price_words.PRICING_TITLE.search, contexts)):
            context_score = max(context_score, 0.8)
        relevance = 1.5 * max(context_score - 0.25, 0) + choice.value_types.get(query.record_type, 0)
        non_record_score = sum(choice.value_types[name] for name in _NON_RECORD_TYPES)
        if query.record_type == "other":
            relevance += 3 * max(space.compute_similarity(samples, query.vectors) - 0.08, 0)
            relevance += sum(choice.value_types[name] * weight for name, weight in query.type_weights.items())
            first_label = choice.titles[min(choice.titles)].label
            relevance += score_label(space, query.title_field, first_label) / 3 if query.title_field else 0
        if query.record_type in ("plan", "job") and self._describes_people(indexes):
            return 0
        if query.price_field:
            return relevance + self._score_prices(
                indexes, query.price_field, choice.value_types, non_record_score
            )
        if query.record_type == "person" and choice.value_types["person"] < _MIN_PERSON_PROBABILITY:
            return 0
        if query.record_type == "person" and fmean(map(self._has_quotation, indexes)) > 0.5:
            return 0  # These are the authors of testimonials.
        if query.record_type == "job" and choice.value_types["location"] > max(
            choice.value_types["job"], 0.35
        ):
            return 0  # These are the employer's offices.
        return relevance - 0.3 * non_record_score

    def _describes_people(self, indexes: list[int]) -> bool:
        """Return whether the items are quotations, or start with people's names, as profiles of staff do."""
        if self._query.record_type == "plan":
            return all(
                any(node.element.find(".//blockquote") is not None for node in self._items[index])
                for index in indexes
            )
        texts = [self._facts.text_tree.text[item[0].start : item[0].end] for item in self._items]
        first_lines = [clean_text(text.strip().partition("\n")[0]) for text in select_samples(texts)]
        return self._query.space.classify_values(first_lines)["person"] > 0.8

    def _has_quotation(self, index: int) -> bool:
        item = self._items[index]
        if _OPENING_SENTENCE.match(self._facts.text_tree.text, item[0].start, item[-1].end):
            return True
        has_element = any(node.element.find(".//blockquote") is not None for node in item)
        return has_element or _QUOTATION.search(self._facts.get_item_text(item)) is not None

    def _score_prices(
        self, indexes: list[int], field: FieldQuery, value_types: dict[str, float], non_record_score: float
    ) -> float:
        """Return the evidence from the prices: plans recur, and products have prices that stand alone."""
        prices = [value for index in indexes if (value := self._rows[index].get(field.name))]
        if self._query.record_type == "plan":
            periods = {
                each.period
                for index in indexes
                for each in self._facts.get_amounts(self._items[index])
                if each.extra_length < 40
            }
            is_plausible = value_types["plan"] > 0.5 or (
                bool(prices) and not periods.isdisjoint(("month", "year"))
            )
            if is_plausible and self._price_reader.has_plan_prices(indexes):
                return (
                    0.5 - 0.6 * non_record_score
                    if len(indexes) > 2 or len(prices) != 1
                    else 0.5 - non_record_score - value_types["article"]
                )
            if self._price_reader.has_unrelated_headers(field, prices):
                return -math.inf
            return -0.3 - 0.6 * (value_types["product"] + non_record_score)
        clear_count = sum(
            1 for price in prices if price.score > 0.2 and price.amount and not price.amount.is_word
        )
        if self._query.record_type != "product":
            is_unknown = self._query.record_type == "other" and value_types["plan"] < 0.5
            return 0.1 + (0.3 * clear_count / len(indexes) - 0.2 * non_record_score if is_unknown else 0)
        if (
            clear_count < max(min(2, len(self._items)), 0.3 * len(indexes))
            or value_types["location"] + value_types["job"] > 0.7
        ):
            return -math.inf
        return 0.6 * clear_count / len(indexes) - 0.4 * non_record_score

    def _get_contexts(self, first_item: Item) -> list[str]:
        """Return the texts that describe the list: the heading before it, its classes, the page title."""
        facts, root = self._facts, first_item[0]
        contexts = [facts.get_last_heading(0, root.start)]
        contexts += [" ".join(sorted(node.words)) for node in (root, root.parent) if node]
        return [text for text in (*contexts, facts.page.title) if text]
