"""Handles a listing of which only the first pages were read, so that records move in and out of view."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from trailhound.monitoring.page_versions import RecordVersions
from trailhound.urls import get_host, get_path

_PAGINATION = re.compile(r"\b(?:page|seite|p|index|html?|php)(?![a-z])|[\W\d_]+")
_NUMBER = re.compile(r"[0-9]{1,9}")


class EdgeRecords(NamedTuple):
    """The labels of the records that have crossed the end of what was read."""

    pushed_out: set[str]
    """Records that are missing, but are probably on the next page."""
    pulled_in: set[str]
    """Records that are unknown, but were probably on the next page."""


def get_listing_key(url: str) -> str:
    """Return a key that the pages of one paginated listing share."""
    return get_host(url) + _PAGINATION.sub("", get_path(url).lower())


def get_page_position(url: str) -> list[int]:
    """Return a sort key that orders the pages of one listing."""
    return [int(number) for number in _NUMBER.findall(url, url.index("/", 8))]


def list_later_pages(url: str, link_urls: Iterable[str]) -> list[str]:
    """Return those of `link_urls` that seem to be later pages of the listing at `url`."""
    key, position = get_listing_key(url), get_page_position(url)
    return [link for link in link_urls if get_listing_key(link) == key and get_page_position(link) > position]


def find_edge_records(listing: Sequence[RecordVersions]) -> EdgeRecords:
    """Compare what follows the last surviving record in the old and the new version of `listing`'s pages.

    If unknown records follow it now, the listing has moved up, and the old ones that followed it are gone.
    """
    old = [versions.get_label(data) for versions in listing for data in versions.old]
    new = [versions.get_label(data) for versions in listing for data in versions.new]
    survivors = set(old) & set(new)
    if not survivors:
        return EdgeRecords(pushed_out=set(old) if new else set(), pulled_in=set())
    pulled_in = _get_tail(new, survivors)
    return EdgeRecords(pushed_out=set() if pulled_in else _get_tail(old, survivors), pulled_in=pulled_in)


def _get_tail(labels: list[str], survivors: set[str]) -> set[str]:
    last_index = max(index for index, label in enumerate(labels) if label in survivors)
    return set(labels[last_index + 1 :])
