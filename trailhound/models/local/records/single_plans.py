"""Finds plans that are in no list: a vendor's only plan, and plans that are named in sentences."""

import re

from trailhound.extraction.detection.amounts import Amount
from trailhound.extraction.detection.candidates import find_candidates
from trailhound.extraction.detection.page_facts import PageFacts
from trailhound.models.local.records.price_choice import choose_price
from trailhound.models.local.records.record_query import FieldQuery, RecordQuery
from trailhound.models.local.records.sections import MIN_UNRELATED_SCORE, SectionScorer
from trailhound.models.local.records.values import FoundRecord, FoundValue

_MIN_PAGE_SIMILARITY = 0.5
_MIN_PLAN_PROBABILITY = 0.45
_MAX_CARD_LENGTH = 1200
_MAX_NAME_LENGTH = 40
_NAME_BEFORE_PRICE = re.compile(
    r"(?:^|[,;.] |\b(?:[Tt]he|[Oo]ur|and|while) )(?!The |Our )(?P<name>[A-Z][\w+]*(?: [A-Z][\w+]*)?)"
    r"(?: (?:plan|tier|package|subscription|membership))?"
    r" (?:costs|is|is priced at|starts at|kostet|coûte|cuesta)(?: only| just)?$"
)


def match_single_plans(query: RecordQuery, facts: PageFacts) -> list[FoundRecord]:
    """Return the plans of a page whose title or headings say that it is about prices."""
    title_field, price_field = query.title_field, query.price_field
    if title_field is None or price_field is None:
        return []
    amounts = [
        amount
        for amount in facts.amount_index.amounts
        if amount.period == (price_field.period or amount.period or "month")
        and not (amount.is_old or amount.is_incidental or amount.owner.is_boilerplate)
    ]
    if not amounts or not is_about_prices(query, facts, amounts[0]):
        return []
    scorer = SectionScorer(query, facts)
    if not (amounts := [each for each in amounts if not _is_unrelated(scorer, each)]):
        return []
    records = []
    for amount in amounts:
        if match := _NAME_BEFORE_PRICE.search(amount.label):
            line = facts.text_tree.get_text(*facts.text_tree.get_line_range(amount.start, amount.end))
            name, price = FoundValue(match["name"], line), FoundValue(amount.text, line, amount=amount)
            if _score_name(query, name.text) >= _MIN_PLAN_PROBABILITY or " plan " in amount.label:
                records.append(FoundRecord({title_field.name: name, price_field.name: price}))
    if records or len({amount.value for amount in amounts}) > 2:
        return records
    record = _read_card(query, facts, amounts[0], title_field, price_field)
    return [record] if record else []


def _is_unrelated(scorer: SectionScorer, amount: Amount) -> bool:
    """Return whether `amount`, or a card around it, is in a section about another topic."""
    nodes = [node for node in amount.owner.iter_ancestors() if node.end - node.start <= _MAX_CARD_LENGTH]
    return any(scorer.score_item((node,)) >= MIN_UNRELATED_SCORE for node in nodes[:4] or [amount.owner])


def is_about_prices(query: RecordQuery, facts: PageFacts, amount: Amount) -> bool:
    """Return whether the page's title, or a heading just before `amount`, is about prices."""
    headings = [heading for heading in facts.headings if heading.start < amount.start][-3:]
    texts = [
        facts.page.title,
        *(facts.text_tree.get_text(heading.start, heading.end) for heading in headings),
    ]
    vectors = query.space.embed_texts(["pricing", "plans and prices"])
    return any(
        query.space.compute_similarity([text], vectors) >= _MIN_PAGE_SIMILARITY for text in texts if text
    )


def _score_name(query: RecordQuery, text: str) -> float:
    return query.space.classify_values([text])["plan"]


def _read_card(
    query: RecordQuery, facts: PageFacts, amount: Amount, title_field: FieldQuery, price_field: FieldQuery
) -> FoundRecord | None:
    """Return the plan of the smallest element that has `amount` and a plan's name before it."""
    for node in amount.owner.iter_ancestors():
        if node.end - node.start > _MAX_CARD_LENGTH:
            break
        names = [
            candidate.text
            for candidate in find_candidates(facts.text_tree, (node,), {})
            if candidate.end <= amount.start
            and len(candidate.text) <= _MAX_NAME_LENGTH
            and candidate.line_count == 1
            and (candidate.node.is_block or not candidate.words.isdisjoint(("name", "title")))
            and (
                (
                    candidate.node.tag in ("h2", "h3", "h4")
                    and node.tag not in ("body", "main")
                    and "pric" not in candidate.text.lower()
                )
                or _score_name(query, candidate.text) >= _MIN_PLAN_PROBABILITY
            )
        ]
        price = choose_price(facts.text_tree, price_field, facts.get_amounts((node,)), lambda _: 0)
        if names and price and price.score > 2:
            name = max(names, key=lambda text: _score_name(query, text))
            values = {title_field.name: FoundValue(name, name), price_field.name: price}
            return FoundRecord(values, facts.get_item_text((node,)))
    return None
