"""Accepts records from a page's markup where the displayed text confirms them."""

from trailhound.extraction.detection.page_facts import PageFacts
from trailhound.models.local.records.price_choice import choose_price
from trailhound.models.local.records.record_query import RecordQuery
from trailhound.models.local.records.values import FoundRecord


def confirm_records(query: RecordQuery, facts: PageFacts, records: list[FoundRecord]) -> list[FoundRecord]:
    """Return `records` with their displayed prices, or [] unless the page displays every title and price."""
    title_field, price_field = query.title_field, query.price_field
    if title_field is None or price_field is None:
        return []
    confirmed = []
    for record in records:
        title, declared = record.values[title_field.name], record.values.get(price_field.name)
        if declared is None or declared.amount is None or title.text not in facts.text_tree.text:
            return []
        amounts = [
            amount
            for amount in facts.amount_index.amounts
            if amount.value == declared.amount.value and not amount.is_incidental
        ]
        # The markup vouches for an amount in a sentence, which would otherwise score too low.
        if (price := choose_price(facts.text_tree, price_field, amounts, lambda _: 3)) is None:
            return []
        confirmed.append(FoundRecord(record.values | {price_field.name: price}))
    return confirmed
