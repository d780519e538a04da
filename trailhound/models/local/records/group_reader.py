"""Reads a record from each item of one group."""

from statistics import fmean
from typing import NamedTuple

from trailhound.extraction.detection.candidates import ValueCandidate, find_candidates
from trailhound.extraction.detection.groups import ItemGroup
from trailhound.extraction.detection.page_facts import PageFacts
from trailhound.models.local.records import item_values
from trailhound.models.local.records.field_scores import (
    MIN_FIELD_SCORE,
    SELF_EVIDENT_KINDS,
    read_value,
    score_candidates,
)
from trailhound.models.local.records.item_prices import ItemPriceReader
from trailhound.models.local.records.list_scores import ListScorer
from trailhound.models.local.records.record_query import FieldQuery, RecordQuery
from trailhound.models.local.records.sections import MIN_DOUBTFUL_SCORE, MIN_UNRELATED_SCORE, SectionScorer
from trailhound.models.local.records.titles import Slot, TitleChoice, choose_titles, collect_slots
from trailhound.models.local.records.values import FoundRecord, FoundValue

_MAX_SLOTS_PER_FIELD = 40
_MIN_JOB_PROBABILITY = 0.6


class ListMatch(NamedTuple):
    """The records of one group, and how well the group fits the objective."""

    records: list[FoundRecord]
    score: float
    group: ItemGroup
    type_probability: float
    """The probability that the titles are those of the query's type of record."""
    is_doubtful: bool
    """Whether its heading suggests another topic than the goal's."""


class GroupReader:
    """Reads one group as the list that a query describes."""

    def __init__(self, query: RecordQuery, facts: PageFacts, group: ItemGroup) -> None:
        self._query = query
        self._facts = facts
        self._group = group
        self._items = group.items
        self._min_count = min(2, len(group.items))
        self._candidates = [find_candidates(facts.text_tree, item, group.labels) for item in group.items]
        self._rows: list[dict[str, FoundValue]] = [{} for _ in group.items]
        self._used: list[list[ValueCandidate]] = [[] for _ in group.items]
        self._price_reader = ItemPriceReader(query, facts, group, self._candidates)
        self._scorer = ListScorer(
            query,
            facts,
            items=self._items,
            candidates=self._candidates,
            rows=self._rows,
            price_reader=self._price_reader,
        )

    def match_group(self) -> ListMatch | None:
        """Return the records of the group, or None if it is not a list of what the query describes."""
        query = self._query
        choice = choose_titles(query, self._facts, self._items, self._candidates)
        titles = choice.titles if choice and query.title_field else {}
        if query.title_field:
            if choice is None or len(titles) < self._min_count:
                return None
            for index, title in titles.items():
                self._rows[index][query.title_field.name] = item_values.make_title_value(title)
                self._used[index].append(title)
        other_fields = [field for field in query.fields if field is not query.title_field]
        self._read_text_fields(
            [field for field in other_fields if field.kind not in item_values.DERIVED_KINDS]
        )
        for index in range(len(self._items)):
            self._read_derived_fields(index, other_fields, titles.get(index))
        indexes = [index for index in (titles or range(len(self._items))) if self._is_record(index, choice)]
        section_scores = self._score_sections(indexes)
        is_doubtful = min(section_scores.values(), default=0) >= MIN_DOUBTFUL_SCORE
        # A doubtful section is kept only if the group has no other.
        max_score = (
            MIN_DOUBTFUL_SCORE if query.record_type == "plan" and not is_doubtful else MIN_UNRELATED_SCORE
        )
        indexes = [index for index in indexes if section_scores[index] < max_score]
        if query.record_type == "job" and choice and choice.value_types["job"] >= _MIN_JOB_PROBABILITY:
            self._read_section_fields(indexes, other_fields)
        if (
            len(indexes) < self._min_count
            or (score := self._scorer.score_group(indexes, choice, other_fields)) is None
        ):
            return None
        self._refuse_placeholder_prices(indexes)
        records = [
            FoundRecord(self._rows[index], self._facts.get_item_text(self._items[index]), self._items[index])
            for index in indexes
        ]
        type_probability = choice.value_types.get(query.record_type, 0) if choice else 0
        return ListMatch(self._drop_repeats(records), score, self._group, type_probability, is_doubtful)

    def _read_text_fields(self, fields: list[FieldQuery]) -> None:
        """Give each field its best slot. A text that one field has taken is not available to another."""
        options = [(score, field, slot) for field in fields for score, slot in self._score_slots(field)]
        for score, field, slot in sorted(options, key=lambda option: -option[0]):
            filled = [index for index, row in enumerate(self._rows) if field.name in row]
            # Another slot fills gaps only if it is an alternative to the first, not a second value.
            if (
                filled
                and (sum(1 for index in filled if index in slot) > 0.2 * len(slot))
                and field.kind not in SELF_EVIDENT_KINDS
            ):
                continue
            for index, candidate in slot.items():
                if field.name not in self._rows[index] and not self._is_taken(index, field, candidate):
                    self._rows[index][field.name] = item_values.make_value(
                        self._facts, field, candidate, score
                    )
                    if field.kind not in SELF_EVIDENT_KINDS or read_value(field, candidate) == candidate.text:
                        self._used[index].append(candidate)

    def _is_taken(self, index: int, field: FieldQuery, candidate: ValueCandidate) -> bool:
        return any(used.start < candidate.end and candidate.start < used.end for used in self._used[index])

    def _score_slots(self, field: FieldQuery) -> list[tuple[float, Slot]]:
        usable = [
            [
                each
                for each in candidates
                if read_value(field, each) and not self._is_taken(index, field, each)
            ]
            for index, candidates in enumerate(self._candidates)
        ]
        slots = sorted(collect_slots(usable), key=len, reverse=True)[:_MAX_SLOTS_PER_FIELD]
        scored = [
            (
                score_candidates(self._query.space, field, list(slot.values()))
                + self._score_adjacency(field, slot),
                slot,
            )
            for slot in slots
        ]
        return [
            (score + len(slot) / len(self._items), slot) for score, slot in scored if score >= MIN_FIELD_SCORE
        ]

    def _score_adjacency(self, field: FieldQuery, slot: Slot) -> float:
        """Return a bonus for the text beside the title, which is often a role, an employer or a venue."""
        pair = (self._query.record_type, field.kind)
        if pair not in (("person", "job_title"), ("job", "organization"), ("event", "location")):
            return 0

        def is_adjacent(title: ValueCandidate, other: ValueCandidate) -> bool:
            is_before = field.kind == "job_title" and 0 <= title.start - other.end < 12
            return is_before or 0 <= other.start - title.end < 12

        return 0.6 * fmean(
            bool(self._used[index]) and is_adjacent(self._used[index][0], each)
            for index, each in slot.items()
        )

    def _read_derived_fields(
        self, index: int, fields: list[FieldQuery], title: ValueCandidate | None
    ) -> None:
        item, row, facts = self._items[index], self._rows[index], self._facts
        for field in sorted(fields, key=lambda field: field.kind != "price"):
            value = None
            if field.kind == "price":
                value = self._price_reader.read_price(field, index, title)
            elif field.kind == "salary":
                value = item_values.find_salary(facts.get_amounts(item))
            elif field.kind in ("currency", "period") and self._query.price_field:
                value = item_values.describe_price(facts, field, row.get(self._query.price_field.name))
            elif field.kind == "url":
                value = item_values.find_link(facts, item, title.node if title else None)
            elif field.kind == "image":
                value = item_values.find_image(facts, item)
            elif field.name not in row:
                value = item_values.find_contact_link(field, item)
            if value:
                row[field.name] = value

    def _read_section_fields(self, indexes: list[int], fields: list[FieldQuery]) -> None:
        """Fill in the department or the location of jobs that are grouped under it and do not repeat it."""
        scorer = SectionScorer(self._query, self._facts)
        for field in fields:
            if field.kind not in ("category", "location") or any(field.name in row for row in self._rows):
                continue
            for index in indexes:
                if heading := scorer.find_heading_value(self._items[index], field.kind):
                    self._rows[index][field.name] = FoundValue(heading, heading)

    def _refuse_placeholder_prices(self, indexes: list[int]) -> None:
        """Mark the prices of plans as doubtful if all are 0, as they are until a script fills them in."""
        field = self._query.price_field
        if field is None or self._query.record_type != "plan" or len(indexes) < 2:
            return
        rows = [self._rows[index] for index in indexes]
        amounts = [row[field.name].amount if field.name in row else None for row in rows]
        if all(amount and amount.value == 0 and not amount.is_word for amount in amounts):
            for row in rows:
                row[field.name] = row[field.name]._replace(
                    refusal_reason="every plan shows 0, which may be a placeholder"
                )

    def _score_sections(self, indexes: list[int]) -> dict[int, float]:
        """Return, by index, the evidence that an item is in a section about another topic."""
        scorer, scores = SectionScorer(self._query, self._facts), dict[int, float]()
        for previous, index in zip([None, *indexes], indexes, strict=False):
            node = self._items[index][0]
            # A heading inside a grid belongs to a banner between its items, unless the page has no grids.
            if previous is not None and node.parent is self._items[previous][0].parent:
                heading = self._facts.get_last_heading(self._items[previous][-1].end, node.start)
                if not heading or (node.parent and node.parent.children[0].tag == node.tag):
                    scores[index] = scores[previous]
                    continue
            scores[index] = scorer.score_item(self._items[index])
        return scores

    def _is_record(self, index: int, choice: TitleChoice | None) -> bool:
        """Return whether an item is a record, and not a banner among the records."""
        query, row = self._query, self._rows[index]
        if query.title_field is None:
            return 2 * len(row) > len(query.fields)
        if query.record_type == "product" and query.price_field and query.price_field.name not in row:
            slots = {key for each in self._candidates[index] for key in each.slots}
            return bool(choice and self._facts.get_amounts(self._items[index])) or len(slots) > 4
        if query.record_type == "person" and index in (0, len(self._items) - 1):
            # A card such as "Join us" may start or end the list.
            types = query.space.classify_values([row[query.title_field.name].text])
            return types["person"] > 0.02 or types["action"] + types["question"] + types["prose"] < 0.6
        return True

    def _drop_repeats(self, records: list[FoundRecord]) -> list[FoundRecord]:
        """Keep one record of each plan that is listed once for each billing interval: the best priced."""
        title_field, price_field = self._query.title_field, self._query.price_field
        if title_field is None or price_field is None:
            return records

        def get_score(record: FoundRecord) -> float:
            return price.score if (price := record.values.get(price_field.name)) else -10

        best_scores: dict[str, float] = {}
        for record in records:
            title = record.values[title_field.name].text
            best_scores[title] = max(best_scores.get(title, -10), get_score(record))
        tolerance = 0.5 if price_field.period else 5
        return [
            record
            for record in records
            if get_score(record) >= best_scores[record.values[title_field.name].text] - tolerance
        ]
