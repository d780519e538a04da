"""Moves a page's records to its duplicate, if the page no longer has the content that the two shared.

A page whose URL changes, such as one with a cursor, is first read as a duplicate of its old URL. Only the
whole comparison shows that the old URL is unlinked, gone or has other content now.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from trailhound.records.types import ExtractedRecord
from trailhound.store import fingerprints, page_history
from trailhound.store.session import Session
from trailhound.store.staged_pages import StagedPage


class Promotion(NamedTuple):
    """A duplicate that becomes the owner of its fingerprint."""

    url: str
    records: dict[str, list[ExtractedRecord]]
    """What the previous owner gave for the shared content, by objective."""


def find_promotions(
    staged: Mapping[str, StagedPage],
    *,
    reading: Session,
    stored: Session,
    unlinked_urls: Collection[str],
    problem_urls: Collection[str],
) -> list[Promotion]:
    """Return one trusted and linked duplicate for each fingerprint that is left without such an owner."""
    owner_urls = {
        url: page.owner_url
        for url, page in staged.items()
        if page.owner_url and url not in unlinked_urls and url not in problem_urls
    }
    urls = list({*owner_urls, *owner_urls.values()})
    rows, old_records = fingerprints.load_rows(reading, urls), page_history.load_page_records(stored, urls)
    owners = fingerprints.load_owners(reading, "fingerprint", [row.fingerprint for row in rows.values()])
    owned_fingerprints = {key for key, row in owners.items() if row.url not in unlinked_urls}
    promotions = []
    for url, owner_url in owner_urls.items():
        if url not in rows or rows[url].fingerprint in owned_fingerprints or owner_url in problem_urls:
            continue
        fingerprint = rows[url].fingerprint
        was_duplicate = staged[url].previous_row is not None and not staged[url].is_gone
        if was_duplicate and owner_url in rows and owner_url not in unlinked_urls:
            continue  # The two have diverged. The duplicate is read in full on its next visit.
        records = dict(old_records.get(owner_url, {}))
        if owner_url in staged and owner_url in rows and rows[owner_url].fingerprint == fingerprint:
            records |= {name: list(page.records) for name, page in staged[owner_url].records.items()}
        owned_fingerprints.add(fingerprint)
        promotions.append(Promotion(url, records))
    return promotions


def save_ownership(
    reading: Session, promotions: Collection[Promotion], unlinked_urls: Collection[str]
) -> None:
    """Make the promoted pages the owners of their fingerprints. An unlinked page owns none."""
    fingerprints.delete_rows(reading, list(unlinked_urls))
    rows = fingerprints.load_rows(reading, [promotion.url for promotion in promotions])
    fingerprints.save_rows(reading, [row._replace(is_owner=True) for row in rows.values()])
    for url in rows:
        page_history.update_page(reading, url, cause=None, detail=None)
