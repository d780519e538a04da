"""Computes the identity of records, and merges the versions that several pages have of one record."""

from collections import Counter
from collections.abc import Callable, Sequence
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec import Struct

from trailhound.records.types import ExtractedRecord, RecordOrigin

_MAX_SOURCES = 8
"""Beyond this many sources, a record keeps a new one only if it fills a null or its origin has a new role."""
_encode_canonical = msgspec.json.Encoder(order="sorted").encode


class RecordSource(Struct, array_like=True, omit_defaults=True):
    """One page's version of a record. It is persisted as an array, so its fields must keep their order."""

    url: str
    data: Any
    quote: str
    fetched_at: str
    origin: RecordOrigin | None = None


def identify_records(
    records: Sequence[ExtractedRecord],
    *,
    objective: str,
    partition: str,
    url: str,
    key_fields: Sequence[str],
    merges_passages: bool,
    duplicate_scope: str | None = None,
) -> dict[str, ExtractedRecord]:
    """Return the `records` of the page at `url` by identity, which is a hash of one of these:

    - With `merges_passages`, a ranked passage's text. It is one record on all pages of the partition.
    - The values of `key_fields`, if any is non-empty. A later record with the same key replaces an earlier.
    - With `duplicate_scope`, that and the data, so equal records on all pages of the scope are one record.
      The subject of an `origin` is added, and so is the occurrence number of a repeat on the page.
      `merge_equal_records` then finds the records that differ only in their origins.
    - Otherwise `url`, the data and its occurrence number, so equal records on a page stay separate.

    The store contains these hashes, so their input must not change.
    """
    records_by_identity = {}
    occurrence_counts: Counter[bytes] = Counter()
    for record in records:
        key_values = [record.data.get(name) for name in key_fields] if key_fields else ()
        if merges_passages and record.score is not None:
            hash_input = _encode_canonical([objective, partition, record.data])
        elif any(value not in (None, "") for value in key_values):
            hash_input = _encode_canonical([objective, partition, key_values])
        elif duplicate_scope is not None:
            hash_input = _encode_canonical([objective, partition, duplicate_scope, record.data])
            hash_input += _encode_canonical(record.origin.subject) if record.origin else b""
            occurrence_counts[hash_input] += 1
            if occurrence_counts[hash_input] > 1:
                hash_input += b"%d" % occurrence_counts[hash_input]
        else:
            hash_input = _encode_canonical([objective, url, record.data])
            occurrence_counts[hash_input] += 1
            hash_input += b"%d" % occurrence_counts[hash_input]
        records_by_identity[_hash_identity(hash_input)] = record
    return records_by_identity


def compute_shared_identities(
    records_by_identity: dict[str, ExtractedRecord], *, objective: str, partition: str, duplicate_scope: str
) -> dict[str, str]:
    """Return, by identity, the identity that each record with an `origin` would have without it."""
    return {
        identity: _hash_identity(_encode_canonical([objective, partition, duplicate_scope, record.data]))
        for identity, record in records_by_identity.items()
        if record.origin
    }


def merge_equal_records(
    records_by_identity: dict[str, ExtractedRecord],
    shared_identities: dict[str, str],
    url: str,
    get_sources: Callable[[str], Sequence[RecordSource]],
) -> dict[str, ExtractedRecord]:
    """Return the records of the page at `url`, each under its shared identity unless another thing has it.

    So a list's item and its own page are one record even if their URLs differ, whereas two items with
    different links are two. `get_sources` returns the stored sources of an identity.
    """
    merged: dict[str, ExtractedRecord] = {}
    for identity, record in records_by_identity.items():
        shared = shared_identities.get(identity, identity)
        origins = [source.origin for source in get_sources(shared) if source.url != url]
        is_taken = (
            shared in merged or shared in records_by_identity or _is_other_thing(record.origin, origins)
        )
        merged[identity if is_taken or get_sources(identity) else shared] = record
    return merged


def _is_other_thing(origin: RecordOrigin | None, stored_origins: list[RecordOrigin | None]) -> bool:
    others = [other for other in stored_origins if other]
    return (
        origin is not None
        and all(other.subject != origin.subject for other in others)
        and any(other.role == origin.role for other in others)
    )


def _hash_identity(hash_input: bytes) -> str:
    return blake2b(hash_input, digest_size=12).hexdigest()


def merge_sources(sources: Sequence[RecordSource]) -> tuple[Any, list[RecordSource]]:
    """Return the first source's data with its nulls filled from later sources, and those that filled any."""
    data = sources[0].data
    if not isinstance(data, dict):
        return data, []
    filling_sources = []
    for source in sources[1:]:
        if missing_values := {
            name: value for name, value in source.data.items() if data.get(name) is None and value is not None
        }:
            data = {**data, **missing_values}
            filling_sources.append(source)
    return data, filling_sources


def add_source(sources: Sequence[RecordSource], new_source: RecordSource) -> list[RecordSource]:
    """Return `sources` with `new_source` appended, or in place of the source with the same URL.

    Redundant sources are kept, up to _MAX_SOURCES, because the record may later be removed from other pages.
    """
    if any(source.url == new_source.url for source in sources):
        return [new_source if source.url == new_source.url else source for source in sources]
    extended = [*sources, new_source]
    roles = {source.origin.role for source in sources if source.origin}
    has_new_role = new_source.origin is not None and new_source.origin.role not in roles
    if (
        len(sources) < (2 * _MAX_SOURCES if has_new_role else _MAX_SOURCES)
        or new_source in merge_sources(extended)[1]
    ):
        return extended
    return list(sources)
