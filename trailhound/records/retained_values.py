"""Keeps the values that only a removed page gave, for a record that other pages still contain.

A product that leaves its listing before its own page is deleted is then one removal, and not first a change
to nulls. The values are kept as a last source that has only those fields, so they only fill nulls.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from trailhound.records.merge import RecordSource, merge_sources


def retain_values(old_sources: Sequence[RecordSource], sources: Sequence[RecordSource]) -> list[RecordSource]:
    """Return a record's `sources`, followed by the values of `old_sources` that it would otherwise lose.

    A source that was added takes the place of the most similar one that was removed, as the record has moved
    there. Retained values are dropped once another source has them.
    """
    if not all(isinstance(source.data, dict) for source in (*old_sources, *sources)):
        return list(sources)
    field_count = max(len(source.data) for source in sources)
    kept = [source for source in sources if len(source.data) == field_count]
    urls, old_urls = {source.url for source in sources}, {source.url for source in old_sources}
    removed = [source for source in old_sources if source.url not in urls]
    for added in (source for source in sources if source.url not in old_urls and removed):
        differences = [len(_list_filled(source) ^ _list_filled(added)) for source in removed]
        del removed[differences.index(min(differences))]
    for source in [*(source for source in sources if len(source.data) < field_count), *removed]:
        data = merge_sources(kept)[0]
        if values := {name: source.data[name] for name in _list_filled(source) if data.get(name) is None}:
            kept.append(replace(source, data=dict(sorted(values.items()))))
    return kept


def _list_filled(source: RecordSource) -> set[str]:
    return {name for name, value in source.data.items() if value is not None}
