"""Turns the differences in stored records into changes, pairing the versions of records that have no key."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from trailhound.records.types import Change

_MIN_PASSAGE_SIMILARITY = 0.6
_MAX_COMPARED_PASSAGES = 50
_NAME_FIELD = re.compile(r"name|title|sku|url|link|(?:^|_)id$", re.IGNORECASE)
_encode_canonical = msgspec.json.Encoder(order="sorted").encode


class RecordDifference(Struct):
    """The change of one stored record, before it is paired with another."""

    change: Change
    site: str
    is_keyed: bool
    is_sole_record: bool
    """Whether the page had one record before the change, and has one after it."""


def pair_differences(differences: Sequence[RecordDifference], current_data: Sequence[Any]) -> list[Change]:
    """Return the changes of one objective's `differences`, in their order.

    Without a key, a record's identity includes its data and its page, so an edit or a move is stored as a
    removal and an addition. A pair with equal data is dropped, and a pair that describes the same thing
    becomes one `changed`. `current_data` is a sample of the objective's records.
    """
    pairing = _Pairing(differences)
    pairing.pair_by_value(lambda difference, data: data)
    if field := find_identifying_field(current_data):
        pairing.pair_by_value(lambda difference, data: _get_local_value(difference, data, field))
        pairing.pair_by_value(lambda difference, data: data.get(field) if isinstance(data, dict) else None)
    pairing.pair_by_value(
        lambda difference, data: difference.change.url if difference.is_sole_record else None, _share_value
    )
    pairing.pair_similar_passages()
    return list(pairing.changes.values())


def find_identifying_field(records: Iterable[Any]) -> str | None:
    """Return the text field that best tells `records` apart, or None. A price or a number never does."""
    values: dict[str, set[str]] = defaultdict(set)
    for data in records:
        for name, value in data.items() if isinstance(data, dict) else ():
            if isinstance(value, str) and (_NAME_FIELD.search(name) or is_wording(value)):
                values[name].add(value)
    return max(values, key=lambda name: (len(values[name]), bool(_NAME_FIELD.search(name))), default=None)


def is_wording(value: str) -> bool:
    """Return whether `value` starts with a word and has more letters than digits, unlike an amount."""
    return value[:1].isalpha() and sum(map(str.isalpha, value)) > sum(map(str.isdigit, value))


def is_edited_passage(old: str, new: str) -> bool:
    return _compute_similarity(old, new) >= _MIN_PASSAGE_SIMILARITY


def _compute_similarity(old: str, new: str) -> float:
    return SequenceMatcher(None, old.split(), new.split()).ratio()


def _get_local_value(difference: RecordDifference, data: Any, field: str) -> Any:
    """Return the value of `field` with the page's URL, so that only records of one page are paired."""
    value = data.get(field) if isinstance(data, dict) else None
    return None if value is None else [difference.change.url, value]


def _share_value(old: Any, new: Any) -> bool:
    """Return whether the only record of a page kept a value, or is the page's own title and text."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return False
    has_equal_value = any(value is not None and new.get(name) == value for name, value in old.items())
    return has_equal_value or len(old) == 1 or old.keys() == {"title", "text"}


class _Pairing:
    """The changes by index, with the removals and additions that have no key and no counterpart yet."""

    def __init__(self, differences: Sequence[RecordDifference]) -> None:
        self.changes = {index: difference.change for index, difference in enumerate(differences)}
        unkeyed = [(index, item) for index, item in enumerate(differences) if not item.is_keyed]
        self._removed = {index: item for index, item in unkeyed if item.change.change == "removed"}
        self._added = {index: item for index, item in unkeyed if item.change.change == "added"}

    def pair_by_value(
        self,
        get_value: Callable[[RecordDifference, Any], Any],
        accepts_pair: Callable[[Any, Any], bool] = lambda old, new: True,
    ) -> None:
        """Pair removals and additions of one site for which `get_value` is equal and not None."""
        candidates = defaultdict(list)
        for index, removed in reversed(self._removed.items()):
            if (value := get_value(removed, removed.change.old)) is not None:
                candidates[removed.site, _encode_canonical(value)].append(index)
        for index, added in list(self._added.items()):
            matches = candidates.get((added.site, _encode_canonical(get_value(added, added.change.new))))
            if matches and accepts_pair(self.changes[matches[-1]].old, added.change.new):
                self._merge_pair(matches.pop(), index)

    def pair_similar_passages(self) -> None:
        """Pair each added passage with the most similar one that was removed from its page."""
        candidates = defaultdict(list)
        for index, removed in self._removed.items():
            if isinstance(removed.change.old, str):
                candidates[removed.change.url].append(index)
        for index, added in list(self._added.items()):
            indexes = candidates[added.change.url]
            similarities = [
                (_compute_similarity(self.changes[other].old, str(added.change.new)), other)
                for other in indexes[:_MAX_COMPARED_PASSAGES]
            ]
            if similarities and (best := max(similarities))[0] >= _MIN_PASSAGE_SIMILARITY:
                indexes.remove(best[1])
                self._merge_pair(best[1], index)

    def _merge_pair(self, removed_index: int, added_index: int) -> None:
        del self._removed[removed_index], self._added[added_index]
        old, addition = self.changes.pop(removed_index).old, self.changes[added_index]
        if old == addition.new:
            del self.changes[added_index]
        else:
            self.changes[added_index] = replace(addition, change="changed", old=old)


def get_change_label(change: Change) -> str:
    """Return the key's values, or without a key the value that best names the record, or ""."""
    if change.key:
        return ", ".join(map(str, change.key.values()))
    data = change.old if change.new is None else change.new
    return data[field] if (field := find_identifying_field([data])) else ""


def iter_field_changes(change: Change) -> Iterator[tuple[str | None, Any, Any]]:
    """Yield the name, old value and new value of each field that differs.

    An addition, a removal and a passage give one item, with the whole data and no name.
    """
    if not (isinstance(change.old, dict) and isinstance(change.new, dict)):
        yield None, change.old, change.new
        return
    for name in change.old | change.new:
        if change.old.get(name) != change.new.get(name):
            yield name, change.old.get(name), change.new.get(name)
