"""A page's earlier and current version, and the measures by which they are compared."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from trailhound.records.changes import find_identifying_field
from trailhound.web.html.notices import Notice, PageSnapshot

_MAX_STORED_TITLE_CHARS = 500
_WORD = re.compile(r"\w+")
_URL = re.compile(r"https?://\S+|\]\([^)]*\)")


@dataclass
class RecordVersions:
    """The data of one objective's records on one page, before and after."""

    objective: str
    old: list[Any]
    new: list[Any]
    key_fields: list[str] = field(default_factory=list)
    refused_fields: frozenset[str | None] = frozenset()
    """The fields that were found on the page, but whose text was no valid value."""
    is_text: bool = False
    """Whether the records are passages or the whole page, and not typed values."""

    @cached_property
    def identifying_fields(self) -> list[str]:
        name = find_identifying_field(self.old or self.new)
        return self.key_fields or ([name] if name else [])

    def get_label(self, data: Any) -> str:
        """Return the text that identifies the record `data` across edits."""
        is_labelled = isinstance(data, dict) and self.identifying_fields
        return repr([data.get(name) for name in self.identifying_fields] if is_labelled else data)

    @cached_property
    def lost(self) -> list[Any]:
        """The old records that have no counterpart on the page."""
        labels = set(map(self.get_label, self.new))
        return [data for data in self.old if self.get_label(data) not in labels]

    @cached_property
    def nulled_fields(self) -> list[str]:
        """The fields that had a value, and are now null in each of the page's records."""
        if not self.new:
            return []
        return sorted(list_filled_fields(self.old) - list_filled_fields(self.new) - self.refused_fields)


@dataclass
class PageVersions:
    """A page that was requested again, or is new."""

    url: str
    records: list[RecordVersions]
    snapshot: PageSnapshot | None = None
    old_title: str | None = None
    """None if the page had not been read before."""
    old_links: set[int] = field(default_factory=set)
    new_links: set[int] = field(default_factory=set)
    is_gone: bool = False
    """Whether the page is not found, redirects to another, or has become a duplicate."""
    replacement_url: str | None = None
    """The page to which it now redirects, or of which it is a duplicate."""

    @property
    def notice(self) -> Notice:
        return self.snapshot.notice if self.snapshot else ""

    @property
    def has_old_records(self) -> bool:
        return any(versions.old for versions in self.records)

    @property
    def has_new_title(self) -> bool:
        return self.snapshot is not None and self.snapshot.title[:_MAX_STORED_TITLE_CHARS] != self.old_title

    @property
    def has_lost_most_links(self) -> bool:
        return 2 * len(self.old_links - self.new_links) > len(self.old_links)

    @property
    def gained_labels(self) -> set[tuple[str, str]]:
        """The objective and the label of each record that is new to the page."""
        return {
            (versions.objective, label)
            for versions in self.records
            for label in set(map(versions.get_label, versions.new))
            - set(map(versions.get_label, versions.old))
        }

    @cached_property
    def old_words(self) -> list[str]:
        return [word for versions in self.records for word in _split_words(versions.old)]

    @cached_property
    def retained_fraction(self) -> float:
        """The fraction of the old records' words that the page still shows. 0 if there were none."""
        words = set(self._normalized_text.split())
        return sum(1 for word in self.old_words if word in words) / max(len(self.old_words), 1)

    def shows_value(self, data: Any) -> bool:
        """Return whether the page's text has every value in `data`, other than URLs, and at least one."""
        phrases = [" ".join(words) for value in _iter_scalars(data) if (words := _split_words(value))]
        return bool(phrases) and all(f" {phrase} " in self._normalized_text for phrase in phrases)

    @cached_property
    def _normalized_text(self) -> str:
        return f" {' '.join(_split_words(self.snapshot.text if self.snapshot else ''))} "


def list_filled_fields(records: list[Any]) -> set[str]:
    """Return the names of the fields that have a value in any of `records`."""
    return {
        name
        for data in records
        if isinstance(data, dict)
        for name, value in data.items()
        if value not in (None, "", [])
    }


def _split_words(data: Any) -> list[str]:
    return [word for value in _iter_scalars(data) for word in _WORD.findall(_URL.sub(" ", value).casefold())]


def _iter_scalars(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from _iter_scalars(value)
    elif data is not None and not isinstance(data, bool):
        yield f"{data:g}" if isinstance(data, float) else str(data)
