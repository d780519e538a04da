"""Decides which removals on one site are faults, from how many pages they affect and which pages failed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from trailhound.monitoring.listing_edges import get_listing_key
from trailhound.monitoring.page_versions import PageVersions
from trailhound.urls import get_path

_MIN_MISSING_PAGES = 3
_MIN_UNLINKED_PAGES = 4


def find_missing_pages(gone_pages: Sequence[PageVersions], record_page_count: int) -> list[str]:
    """Return the URLs of `gone_pages`, which are still linked, if so much is gone that the site is broken.

    `record_page_count` is the number of the site's pages that had records. Pages that each redirect to a
    page of their own have moved, and do not count.
    """
    by_replacement = defaultdict(list)
    for page in gone_pages:
        by_replacement[page.replacement_url].append(page)
    missing = [
        page
        for replacement_url, group in by_replacement.items()
        for page in group
        if (replacement_url is None or len(group) > 1) and page.notice != "discontinued"
    ]
    count = sum(1 for page in missing if page.has_old_records)
    is_home_gone = any(get_path(page.url) == "/" and "?" not in page.url for page in missing)
    is_most = count >= _MIN_MISSING_PAGES and 2 * count > record_page_count
    is_broken = is_home_gone or is_most or 1 < count == record_page_count
    return [page.url for page in missing] if is_broken else []


def is_most_of_site_unlinked(unlinked_count: int, record_page_count: int) -> bool:
    return unlinked_count >= _MIN_UNLINKED_PAGES and 2 * unlinked_count > record_page_count


def iter_moved_pages(pages: Sequence[PageVersions], linked_pages: Sequence[PageVersions]) -> Iterator[str]:
    """Yield the URLs of `pages` of which at least half the records have appeared on `linked_pages`."""
    gained_labels = {label for page in linked_pages for label in page.gained_labels}
    for page in pages:
        labels = [(item.objective, item.get_label(data)) for item in page.records for data in item.old]
        if labels and 2 * len([label for label in labels if label in gained_labels]) >= len(labels):
            yield page.url


def iter_incomplete_listings(
    pages: Sequence[PageVersions], unread_pages: Sequence[PageVersions]
) -> Iterator[str]:
    """Yield the URLs of `pages` whose records may have moved to or from one of `unread_pages`.

    Every changed page of such a listing is yielded, because records also move between those.
    """
    unread_by_key = defaultdict(list)
    for page in unread_pages:
        unread_by_key[get_listing_key(page.url)].append(page)
    listings = defaultdict(list)
    for page in pages:
        if get_listing_key(page.url) in unread_by_key:
            listings[get_listing_key(page.url)].append(page)
    for key, listing in listings.items():
        if _has_uncertain_records(listing, unread_by_key[key]):
            yield from (page.url for page in listing)


def _has_uncertain_records(listing: Sequence[PageVersions], unread_pages: Sequence[PageVersions]) -> bool:
    """Return whether `listing` lost a record, or gained a record of one of `unread_pages`."""
    typed = [versions for page in listing for versions in page.records if not versions.is_text]
    unread = [versions for page in unread_pages for versions in page.records if not versions.is_text]
    if not any(len(versions.old) > 1 for versions in [*typed, *unread]):
        return False
    new_labels = {versions.get_label(data) for versions in typed for data in versions.new}
    old_labels = {versions.get_label(data) for versions in typed for data in versions.old}
    unread_labels = {
        versions.get_label(data) for versions in unread if not versions.key_fields for data in versions.old
    }
    return bool(old_labels - new_labels or (new_labels - old_labels) & unread_labels)
