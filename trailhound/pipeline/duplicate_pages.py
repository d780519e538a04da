"""Decides, in the commit transaction, which pages are duplicates of a page that already has its records."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from trailhound.frontier.entry import DUPLICATE
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.page_processor import ProcessedPage
from trailhound.store import fingerprints, pages
from trailhound.store.fingerprints import FingerprintRow
from trailhound.store.record_writer import PageRecords
from trailhound.store.session import Session


def mark_duplicates(
    session: Session,
    config: CrawlConfig,
    batch_pages: Sequence[ProcessedPage],
    make_empty_records: Callable[[ProcessedPage], list[PageRecords]],
) -> None:
    """Store the fingerprints of `batch_pages`, and remove the records and extractions of each duplicate.

    The first URL committed with a fingerprint owns it. A duplicate keeps the status `fetched`, so that
    its links are followed and it is revisited, and gets the cause DUPLICATE.
    """
    fingerprints.delete_rows(session, [page.download.entry.url for page in batch_pages if _is_gone(page)])
    read_pages = [(row, page) for page in batch_pages if (row := _build_row(config, page))]
    if not read_pages:
        return
    previous_rows = fingerprints.load_rows(session, [row.url for row, _ in read_pages])
    owners = _OwnerIndex(session, [*(row for row, _ in read_pages), *previous_rows.values()])
    previous_owners = {url for url, row in previous_rows.items() if row.is_owner}
    new_rows = []
    # Owners go first, so that a page whose URLs all changed keeps its owner.
    for row, page in sorted(read_pages, key=lambda item: item[0].url not in previous_owners):
        previous, visit = previous_rows.get(row.url), page.download.entry.visit
        if previous and previous.is_owner:
            if visit == 0 or previous == row:
                continue  # The first write of a visit is final.
            owners.remove_owner(previous)
        if owner := owners.find_owner(row):
            if owner.url == row.url:
                continue
            new_rows.append(row._replace(fingerprint=owner.fingerprint, is_owner=False))
        elif owner := _find_lagging_owner(session, owners, previous, visit):
            new_rows.append(row._replace(is_owner=False))
        else:
            owners.add_owner(row)
            new_rows.append(row)
            continue
        had_records = row.url in previous_owners or (previous is None and visit > 0)
        _mark_duplicate(page, owner.url, make_empty_records(page) if had_records else [])
    fingerprints.save_rows(session, new_rows)


class _OwnerIndex:
    """The owners that share a fingerprint or a twin key with any of `rows`."""

    def __init__(self, session: Session, rows: Sequence[FingerprintRow]) -> None:
        self._by_fingerprint = fingerprints.load_owners(
            session, "fingerprint", [row.fingerprint for row in rows]
        )
        self._by_twin_key = fingerprints.load_owners(session, "twin_key", [row.twin_key for row in rows])

    def find_owner(self, row: FingerprintRow) -> FingerprintRow | None:
        return self._by_fingerprint.get(row.fingerprint) or self._by_twin_key.get(row.twin_key)

    def add_owner(self, row: FingerprintRow) -> None:
        self._by_fingerprint[row.fingerprint] = self._by_twin_key[row.twin_key] = row

    def remove_owner(self, row: FingerprintRow) -> None:
        self._by_fingerprint.pop(row.fingerprint, None)
        self._by_twin_key.pop(row.twin_key, None)


def _build_row(config: CrawlConfig, page: ProcessedPage) -> FingerprintRow | None:
    """Return the page's row as an owner within its partition and handler, or None if it was not read."""
    if page.parsed is None or not page.parsed.identity.fingerprint:
        return None
    entry, identity = page.download.entry, page.parsed.identity
    handler_tag = entry.tag if entry.tag in config.registry.handlers else ""
    suffix = f"{config.get_partition(entry.site)} {handler_tag}"
    return FingerprintRow(
        url=entry.url,
        fingerprint=identity.fingerprint + suffix,
        twin_key=identity.twin_key + suffix,
        is_owner=True,
        is_canonical=identity.is_canonical,
    )


def _is_gone(page: ProcessedPage) -> bool:
    """Return whether a revisit found a redirect, or removes the page's records without reading it."""
    is_removed = page.parsed is None and bool(page.records)
    return page.download.entry.visit > 0 and (is_removed or page.fetch_status.status == "moved")


def _find_lagging_owner(
    session: Session, owners: _OwnerIndex, previous: FingerprintRow | None, visit: int
) -> FingerprintRow | None:
    """Return the previous owner of a duplicate that has changed, if that owner has yet to be revisited.

    The owner has probably changed too, and must report the change. If it has not, the duplicate becomes an
    owner on its next visit.
    """
    owner = owners.find_owner(previous) if previous else None
    owner_page = pages.load_pages(session, [owner.url]).get(owner.url) if owner else None
    return owner if owner_page and owner_page.visit < visit else None


def _mark_duplicate(page: ProcessedPage, owner_url: str, empty_records: list[PageRecords]) -> None:
    detail = f"The same page was read at {owner_url[:200]}. Its records name the best of its URLs."
    page.fetch_status = replace(page.fetch_status, cause=DUPLICATE, detail=detail)
    page.records, page.pending_objectives, page.owner_url = empty_records, [], owner_url
    # Without a digest, the next visit is read in full, in case the page is no longer a duplicate.
    page.parsed = page.parsed and replace(page.parsed, digest=None)
