"""Merges the duplicates that overlapping windows produce.

Line indexes distinguish one record that was extracted twice from two records with equal values.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from trailhound.text.value_match import contains_value


class CitedRecord(NamedTuple):
    """A verified record, and its position in the page's lines."""

    data: dict[str, Any]
    quote_indexes: frozenset[int]
    """The lines that contain its values."""
    anchor_indexes: frozenset[int]
    """`quote_indexes` without headings, which adjacent records share, unless it has only headings."""
    window: range
    """The window of the task that extracted it."""


class _MergeConflictError(Exception):
    """Two records have incompatible values for one field."""


def merge_cited_records(records: Iterable[CitedRecord], key_fields: Sequence[str]) -> list[CitedRecord]:
    """Return `records` in page order, with duplicates merged unless their values conflict."""
    results: list[CitedRecord] = []
    # Only records that share a line index or an identity are compared.
    result_indexes_by_key: defaultdict[int | str, set[int]] = defaultdict(set)
    for record in records:
        lookup_keys: list[int | str] = list(record.quote_indexes)
        if identity := _get_identity(record, key_fields):
            lookup_keys.append(identity)
        candidate_indexes = {index for key in lookup_keys for index in result_indexes_by_key[key]}
        for index in sorted(candidate_indexes, reverse=True):
            candidate = results[index]
            if _is_same_record(candidate, record, key_fields) and (merged := _merge_pair(candidate, record)):
                results[index] = merged
                break
        else:
            index = len(results)
            results.append(record)
        for key in lookup_keys:
            result_indexes_by_key[key].add(index)
    return sorted(results, key=lambda record: min(record.anchor_indexes))


def _get_identity(record: CitedRecord, key_fields: Sequence[str]) -> str | None:
    """Return the values of `key_fields` as a string, or None if there are no key fields or one is null."""
    values = [record.data.get(name) for name in key_fields]
    return repr(values) if values and None not in values else None


def _is_same_record(first: CitedRecord, second: CitedRecord, key_fields: Sequence[str]) -> bool:
    """Return whether both are extractions of one record.

    Within one window, that takes equal data on the same lines. Across windows, it takes an equal identity
    or overlapping lines.
    """
    first_anchors, second_anchors = first.anchor_indexes, second.anchor_indexes
    if first.window == second.window:
        return first.data == second.data and (
            first_anchors <= second_anchors or second_anchors <= first_anchors
        )
    if (identity := _get_identity(first, key_fields)) and identity == _get_identity(second, key_fields):
        return True
    if first_anchors & second.quote_indexes and second_anchors & first.quote_indexes:
        return True
    return first_anchors <= second.quote_indexes or second_anchors <= first.quote_indexes


def _merge_pair(first: CitedRecord, second: CitedRecord) -> CitedRecord | None:
    """Return the merged record, or None if their values conflict."""
    try:
        data = _merge_values(first.data, second.data)
    except _MergeConflictError:
        return None
    return CitedRecord(
        data=data,
        quote_indexes=first.quote_indexes | second.quote_indexes,
        anchor_indexes=first.anchor_indexes | second.anchor_indexes,
        window=second.window,
    )


def _merge_values(first: Any, second: Any) -> Any:
    """Return the most complete combination of two JSON values, or raise _MergeConflictError."""
    if first is None or first == second:
        return second
    if second is None:
        return first
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: _merge_values(first.get(name), second.get(name)) for name in first | second}
    if isinstance(first, list) and isinstance(second, list):
        return first + [item for item in second if item not in first]
    if isinstance(first, str) and isinstance(second, str):
        # A window boundary may truncate a long value, and two calls may copy different amounts of it.
        shorter, longer = sorted((first, second), key=len)
        if contains_value(longer, shorter):
            return longer
    raise _MergeConflictError
