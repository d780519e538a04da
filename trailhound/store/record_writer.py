"""Writes the records of pages idempotently, merges them by identity, and logs the changes of later visits."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from trailhound.records.changes import RecordDifference, pair_differences
from trailhound.records.merge import (
    RecordSource,
    add_source,
    compute_shared_identities,
    identify_records,
    merge_equal_records,
    merge_sources,
)
from trailhound.records.retained_values import retain_values
from trailhound.records.types import MAX_REFUSALS, Change, ExtractedRecord, ExtractionResult, Refusal
from trailhound.store.crawls import to_json_text
from trailhound.store.schema import changes, page_records, records
from trailhound.store.session import Session, build_upsert_clause

_UPSERT_PAGE_RECORDS = build_upsert_clause(page_records, "url", "objective")
_UPSERT_RECORD = build_upsert_clause(records, "identity")
_NO_VISIT = -1


class PageRecords(Struct):
    """The records that were extracted for one objective from one visit of a page."""

    objective: str
    key_fields: Sequence[str]
    """The names of the fields that identify a record."""
    url: str
    site: str
    partition: str
    """Records in different partitions are never merged, even if their keys are equal."""
    visit: int
    fetched_at: str
    records: Sequence[ExtractedRecord]
    rejected_count: int = 0
    """The number of extracted records that failed validation."""
    score: float | None = None
    """The score of the best passage, if the local model ranked the page."""
    is_partial: bool = False
    """Whether the model processed only part of the page, so that the same visit may be written again."""
    merges_duplicates: bool = False
    """Whether equal records on different pages of `site` are one record, unless their origins differ."""
    refusals: Sequence[Refusal] = ()
    nulled_count: int = 0
    """The number of values that were set to null."""
    min_logged_score: float = 0
    """A change is not logged if it involves only passages with a lower score."""

    def with_result(self, result: ExtractionResult) -> PageRecords:
        """Return a copy with the records, refusals and counts of `result`."""
        return msgspec.structs.replace(
            self,
            records=result.records,
            rejected_count=result.rejected_count,
            refusals=result.refusals,
            nulled_count=result.nulled_count,
        )


class WriteResult(Struct, array_like=True):
    """The effect of writing one `PageRecords`. It is stored, so a repeated write returns the same result.

    It is persisted as an array, so its fields must keep their order.
    """

    record_ids: list[str] = []
    """The identities of all the records on the page."""
    added_ids: list[str] = []
    """The identities of the records that were new to the crawl."""
    removed_ids: list[str] = []
    """The identities of the records that this visit removed and that no other page contains."""
    is_first_contribution: bool = True
    """Whether no earlier visit of the page added a record."""
    rejected_count: int = 0
    is_partial: bool = False
    refusals: list[Refusal] = []
    """At most MAX_REFUSALS."""
    nulled_count: int = 0


class StoredRecord(Struct):
    """A row of `records`."""

    objective: str
    site: str
    score: float | None
    revision: int
    """The number of changes to `data`."""
    source_count: int
    """The number of pages that contain the record. It is 0 once the record is removed."""
    sources: list[RecordSource]
    """The versions from some of those pages; see `add_source`."""

    @property
    def data(self) -> Any:
        """The merged data of the sources, or None if the record is removed."""
        return merge_sources(self.sources)[0] if self.source_count else None


class _EarlierVersion(Struct):
    """A record as it was before the batch, and the page that last changed it."""

    data: Any
    sources: list[RecordSource]
    page: PageRecords
    is_sole_record: bool = False
    """Whether the page had one record before the batch, and has one after it."""


class RecordWriter:
    """Writes one batch of `PageRecords` in a write session. Use a new instance for each batch."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.stored_records: dict[str, StoredRecord] = {}
        """After `write_records`, every record that its results refer to, by identity."""
        self._dirty_ids: dict[str, None] = {}
        """An ordered set of the records whose rows must be written."""
        self._earlier_versions: dict[str, _EarlierVersion] = {}
        """By identity, for each record whose change is logged."""
        self._replaces_visits = False
        self.changes: list[Change] = []
        """After a write, its net changes."""

    def replace_records(self, batch: Sequence[PageRecords]) -> list[WriteResult]:
        """Write `batch` whatever visits are stored, and log its changes. This is not idempotent."""
        self._replaces_visits = True
        return self.write_records(batch)

    def write_records(self, batch: Sequence[PageRecords]) -> list[WriteResult]:
        """Write the records of each page in `batch`, and return a result for each.

        A visit that is already stored is not written again, unless that write was partial, and gets its
        stored result. A visit that is older than the stored one gets an empty result.
        """
        latest_writes = self._load_latest_writes(batch)
        identified_batch = [
            identify_records(
                page.records,
                objective=page.objective,
                partition=page.partition,
                url=page.url,
                key_fields=page.key_fields,
                merges_passages=page.score is not None,
                duplicate_scope=page.site if page.merges_duplicates else None,
            )
            for page in batch
        ]
        previous_ids = (identity for _, result in latest_writes.values() for identity in result.record_ids)
        current_ids = (identity for records_by_id in identified_batch for identity in records_by_id)
        shared_batch = [
            compute_shared_identities(
                records_by_id, objective=page.objective, partition=page.partition, duplicate_scope=page.site
            )
            for page, records_by_id in zip(batch, identified_batch, strict=True)
        ]
        shared_ids = (identity for identities in shared_batch for identity in identities.values())
        self._load_records([*previous_ids, *current_ids, *shared_ids])

        results, page_rows = [], []
        for page, records_by_id, shared in zip(batch, identified_batch, shared_batch, strict=True):
            if shared:
                records_by_id = merge_equal_records(records_by_id, shared, page.url, self._get_sources)
            stored_visit, result = latest_writes.get((page.url, page.objective), (_NO_VISIT, WriteResult()))
            is_continuation = stored_visit == page.visit and result.is_partial and not self._replaces_visits
            if stored_visit < page.visit or is_continuation or self._replaces_visits:
                result = self._apply_page(page, records_by_id, result, is_continuation=is_continuation)
                stored_visit = page.visit
                latest_writes[page.url, page.objective] = page.visit, result
                page_rows.append(_make_page_row(page, result))
            results.append(result if stored_visit <= page.visit else WriteResult())

        for identity, version in self._earlier_versions.items():
            if (stored := self.stored_records[identity]).source_count and version.page.key_fields:
                stored.sources = retain_values(version.sources, stored.sources)
        self.changes = self._list_changes()
        record_rows = [
            _make_record_row(identity, self.stored_records[identity]) for identity in self._dirty_ids
        ]
        self._session.insert(page_records, page_rows, _UPSERT_PAGE_RECORDS)
        self._session.insert(records, record_rows, _UPSERT_RECORD)
        self._session.insert(changes, [(to_json_text(change),) for change in self.changes])
        return results

    def _get_sources(self, identity: str) -> list[RecordSource]:
        stored = self.stored_records.get(identity)
        return stored.sources if stored and stored.source_count else []

    def _apply_page(
        self,
        page: PageRecords,
        records_by_id: dict[str, ExtractedRecord],
        previous: WriteResult,
        *,
        is_continuation: bool,
    ) -> WriteResult:
        """Update `stored_records` from the page's `previous` write to this one, and return the result.

        `is_continuation` means that `previous` is a partial write of the same visit. A partial write removes
        no record.
        """
        result = WriteResult(
            rejected_count=page.rejected_count,
            is_partial=page.is_partial,
            refusals=list(page.refusals[:MAX_REFUSALS]),
            nulled_count=page.nulled_count,
        )
        if page.is_partial:
            result.record_ids = list(dict.fromkeys([*previous.record_ids, *records_by_id]))
        else:
            result.record_ids = list(records_by_id)
        if is_continuation:
            result.added_ids, result.is_first_contribution = (
                previous.added_ids,
                previous.is_first_contribution,
            )
        else:
            result.is_first_contribution = previous.is_first_contribution and not previous.added_ids

        previous_ids = set(previous.record_ids)
        is_sole_record = len(previous_ids) == len(records_by_id) == 1
        for identity, record in records_by_id.items():
            stored = self.stored_records.get(identity)
            if stored is None:
                stored = self.stored_records[identity] = StoredRecord(
                    page.objective, page.site, record.score, revision=0, source_count=0, sources=[]
                )
            old_data = stored.data
            self._remember_version(page, identity, is_sole_record=is_sole_record)
            source = RecordSource(page.url, record.data, record.quote, page.fetched_at, record.origin)
            stored.sources = add_source(stored.sources if stored.source_count else [], source)
            if identity not in previous_ids:
                stored.source_count += 1
            if old_data is None:
                result.added_ids.append(identity)
            self._track_change(page, identity, old_data)

        if not page.is_partial:
            for identity in previous.record_ids:
                if identity not in records_by_id:
                    self._remember_version(page, identity, is_sole_record=is_sole_record)
                    self._remove_source(page, identity, result)
        return result

    def _remove_source(self, page: PageRecords, identity: str, result: WriteResult) -> None:
        """Remove `page` from the record's sources. If it was the last, add `identity` to `removed_ids`."""
        stored = self.stored_records[identity]
        old_data = stored.data
        stored.source_count -= 1
        # `sources` is bounded, so other pages may contain the record although none of them is listed.
        stored.sources = [source for source in stored.sources if source.url != page.url] or stored.sources
        if not stored.source_count:
            result.removed_ids.append(identity)
        self._track_change(page, identity, old_data)

    def _track_change(self, page: PageRecords, identity: str, old_data: Any) -> None:
        """Mark the record as dirty, and increment its revision if its data differs from `old_data`."""
        self._dirty_ids[identity] = None
        stored = self.stored_records[identity]
        if stored.data != old_data:
            stored.revision += 1
            if version := self._earlier_versions.get(identity):
                version.page = page

    def _remember_version(self, page: PageRecords, identity: str, *, is_sole_record: bool) -> None:
        """Keep the record's data from before the batch, if the crawl has begun to read pages again."""
        logs_changes = page.visit > 0 or self._replaces_visits or self._session.crawl_row.revisiting
        if logs_changes and identity not in self._earlier_versions:
            stored = self.stored_records[identity]
            sources = stored.sources if stored.source_count else []
            self._earlier_versions[identity] = _EarlierVersion(stored.data, sources, page, is_sole_record)

    def _list_changes(self) -> list[Change]:
        """Return the differences between the records before and after the batch."""
        differences, low_score_passages = defaultdict(list), defaultdict(list)
        for identity, version in self._earlier_versions.items():
            old, new, page = version.data, self.stored_records[identity].data, version.page
            if old != new:
                if (
                    score := self.stored_records[identity].score
                ) is not None and score < page.min_logged_score:
                    low_score_passages[page.objective].append(old or new)
                change = Change(
                    objective=page.objective,
                    change="added" if old is None else "removed" if new is None else "changed",
                    key={name: (new or old).get(name) for name in page.key_fields},
                    old=old,
                    new=new,
                    url=page.url,
                    fetched_at=page.fetched_at,
                )
                differences[page.objective].append(
                    RecordDifference(change, page.site, bool(page.key_fields), version.is_sole_record)
                )
        return [
            change
            for objective, items in differences.items()
            for change in pair_differences(items, self._sample_data(objective))
            if any(
                data not in low_score_passages[objective]
                for data in (change.old, change.new)
                if data is not None
            )
        ]

    def _sample_data(self, objective: str) -> list[Any]:
        """Return the data of the batch's current records of `objective`."""
        return [record.data for record in self.stored_records.values() if record.objective == objective]

    def _load_latest_writes(
        self, batch: Sequence[PageRecords]
    ) -> dict[tuple[str, str], tuple[int, WriteResult]]:
        """Return the stored visit number and result for the pages in `batch`, by URL and objective."""
        sql = "SELECT url, objective, visit, receipt FROM harvests WHERE crawl = ? AND url IN"
        rows = self._session.select_by_keys(sql, list(dict.fromkeys(page.url for page in batch)))
        return {
            (url, objective): (visit, msgspec.json.decode(result_json, type=WriteResult))
            for url, objective, visit, result_json in rows
        }

    def _load_records(self, identities: Sequence[str]) -> None:
        """Add those of `identities` that are in the store to `stored_records`."""
        sql = (
            "SELECT identity, objective, site, score, revision, sources, claims FROM records "
            "WHERE crawl = ? AND identity IN"
        )
        rows = self._session.select_by_keys(sql, identities)
        for identity, objective, site, score, revision, source_count, sources_json in rows:
            self.stored_records[identity] = StoredRecord(
                objective=objective,
                site=site,
                score=score,
                revision=revision,
                source_count=source_count,
                sources=msgspec.json.decode(sources_json, type=list[RecordSource]),
            )


def _make_page_row(page: PageRecords, result: WriteResult) -> tuple[Any, ...]:
    return page.url, page.objective, page.visit, len(result.added_ids), page.score, to_json_text(result)


def _make_record_row(identity: str, record: StoredRecord) -> tuple[Any, ...]:
    return (
        identity,
        record.objective,
        record.site,
        record.score,
        record.revision,
        record.source_count,
        to_json_text(record.sources),
    )
