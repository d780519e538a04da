"""Tells two items of a list that have equal values from one item that the page shows twice."""

from trailhound.extraction.record_origins import find_link_key
from trailhound.models.local.records.record_query import RecordQuery
from trailhound.models.local.records.values import FoundRecord


def is_same_item(query: RecordQuery, first: FoundRecord, second: FoundRecord) -> bool:
    """Return whether two records with equal data stand for one thing."""
    if not (query.may_have_equal_records and first.item and second.item):
        return True
    first_key, second_key = (_get_link_key(query, record) for record in (first, second))
    if first_key != second_key:
        return not (first_key and second_key)
    first_node, second_node = first.item[0], second.item[0]
    if first_node.parent is not second_node.parent or first_node.is_hidden != second_node.is_hidden:
        return True
    # A carousel repeats its cards, but a table does not repeat its rows.
    return first.item_text == second.item_text and (bool(first_key) or first_node.tag != "tr")


def _get_link_key(query: RecordQuery, record: FoundRecord) -> str:
    name = record.values[query.title_field.name].text if query.title_field else ""
    return next(filter(None, (find_link_key(node.element, name) for node in record.item)), "")
