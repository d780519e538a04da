"""Writes pages' records to the store, and builds the `ObjectiveUpdate` that tells the workflow about each."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec

from trailhound.objectives.evidence import (
    MAX_EVIDENCE_BYTES,
    MAX_EVIDENCE_RECORDS,
    MAX_PASSAGES,
    EvidenceRecord,
)
from trailhound.objectives.record_rules import is_better_passage
from trailhound.objectives.state import ObjectiveUpdate
from trailhound.pipeline.config import CrawlConfig
from trailhound.store import learned_selectors, model_cache
from trailhound.store.crawls import to_json_text
from trailhound.store.record_writer import PageRecords, RecordWriter, StoredRecord, WriteResult
from trailhound.store.session import Session

type EvidenceKey = tuple[str, str]
"""A partition and an objective's name."""

# One page's result cannot be split into chunks, so all objectives share these three limits.
_MAX_PAGE_BYTES = 1_000_000
_MAX_PAGE_QUOTE_BYTES = 3000
_MAX_PAGE_REMOVED_IDS = 10_000
_MAX_QUOTE_BYTES = 1000


class ObjectiveUpdateBuilder:
    """Writes the records of one lease or extraction, and limits the evidence sent to the workflow."""

    def __init__(
        self,
        config: CrawlConfig,
        *,
        full_evidence: Collection[EvidenceKey] = (),
        best_scores: Sequence[float] = (),
    ) -> None:
        self._config = config
        self._full_evidence = full_evidence
        self._best_scores = best_scores
        self._sent_sizes: dict[EvidenceKey, dict[str, int]] = {}
        """The size of each evidence record sent so far, by its identity."""
        self._objective_count = len(config.spec.objective_names)

    def write_records(self, session: Session, batch: Sequence[PageRecords]) -> list[ObjectiveUpdate]:
        """Write `batch`, and return one update for each item. A repeat returns the same updates."""
        if not batch:
            return []
        writer = RecordWriter(session)
        results = writer.write_records(batch)
        return [
            self._build_update(page_records, result, writer.stored_records)
            for page_records, result in zip(batch, results, strict=True)
        ]

    def replace_records(self, session: Session, batch: Sequence[PageRecords]) -> list[ObjectiveUpdate]:
        """Write the `batch` of a round of revisits, and return one update for each objective."""
        writer = RecordWriter(session)
        totals: dict[str, ObjectiveUpdate] = {}
        for page_records, result in zip(batch, writer.replace_records(batch), strict=True):
            update = self._build_update(page_records, result, writer.stored_records)
            total = totals.setdefault(
                update.objective, ObjectiveUpdate(update.objective, is_first_contribution=False)
            )
            merge_update(total, update)
            total.is_progress |= update.is_progress
            total.is_first_contribution |= bool(update.added_count) and update.is_first_contribution
        for total in totals.values():
            # A record that moved was removed from one page and added by another.
            removed_ids = [name for name in total.removed_ids if not writer.stored_records[name].source_count]
            total.removed_ids = removed_ids[: _MAX_PAGE_REMOVED_IDS // self._objective_count]
            records = {record.identity: record for record in total.records}.values()
            total.records = sorted(records, key=lambda record: -(record.score or 0))[:MAX_EVIDENCE_RECORDS]
        return list(totals.values())

    def write_corrections(
        self, session: Session, checked_page: PageRecords, corrections: Sequence[PageRecords]
    ) -> ObjectiveUpdate:
        """Replace records from learned selectors that `checked_page` disproved with those of the model.

        Returns the combined change. A repeat writes nothing and returns the same update.
        """
        key = model_cache.make_cache_key("correction", checked_page.objective, checked_page.url)
        if cached := model_cache.load_responses(session, [key]).get(key):
            return msgspec.json.decode(cached, type=ObjectiveUpdate)
        total = ObjectiveUpdate(checked_page.objective)
        for page_records in corrections:
            previous = learned_selectors.reopen_page_records(
                session, page_records.objective, page_records.url
            )
            (update,) = self.write_records(session, [page_records])
            # With no previous write, the page's own extraction is still running and will report the records.
            if previous is not None:
                update.added_count -= len(previous.added_ids)
                merge_update(total, update)
        model_cache.save_responses(session, {key: to_json_text(total)})
        return total

    def _build_update(
        self, page_records: PageRecords, result: WriteResult, stored: Mapping[str, StoredRecord]
    ) -> ObjectiveUpdate:
        added_scores = (self._get_rank_score(stored[identity]) for identity in result.added_ids)
        update = ObjectiveUpdate(
            page_records.objective,
            added_count=len(result.added_ids),
            rejected_count=result.rejected_count,
            is_progress=any(
                score is None or is_better_passage(score, self._best_scores) for score in added_scores
            ),
            is_first_contribution=result.is_first_contribution,
            removed_ids=result.removed_ids[: _MAX_PAGE_REMOVED_IDS // self._objective_count],
            removed_count=len(result.removed_ids),
        )
        if is_match := self._config.record_matchers.get(page_records.objective):
            candidates = (stored[identity] for identity in result.record_ids)
            update.has_match = any(is_match(record.data, record.sources[0].quote) for record in candidates)
        records = (self._build_evidence_record(identity, stored[identity]) for identity in result.record_ids)
        key = (page_records.partition, page_records.objective)
        if result.record_ids and self._get_rank_score(stored[result.record_ids[0]]) is not None:
            update.records = sorted(records, key=lambda record: -(record.score or 0))[:MAX_PASSAGES]
        elif key in self._full_evidence and page_records.visit == 0 and not page_records.key_fields:
            update.has_omissions = bool(result.record_ids)
        else:
            self._add_evidence(update, key, records)
        return update

    def _get_rank_score(self, record: StoredRecord) -> float | None:
        return record.score if self._config.ranks_passages else None

    def _build_evidence_record(self, identity: str, record: StoredRecord) -> EvidenceRecord:
        source = record.sources[0]
        max_bytes = min(_MAX_QUOTE_BYTES, _MAX_PAGE_QUOTE_BYTES // self._objective_count)
        return EvidenceRecord(
            identity=identity,
            data=record.data,
            url=source.url,
            quote=source.quote[:max_bytes].encode()[:max_bytes].decode(errors="ignore"),
            score=self._get_rank_score(record),
            revision=record.revision,
        )

    def _add_evidence(
        self, update: ObjectiveUpdate, key: EvidenceKey, records: Iterable[EvidenceRecord]
    ) -> None:
        """Add the `records` that fit the limits to `update`, and set `has_omissions` if any does not."""
        remaining_bytes = _MAX_PAGE_BYTES // self._objective_count
        for record in records:
            if self._reserve_evidence(key, record):
                remaining_bytes -= len(msgspec.json.encode(record))
                if remaining_bytes >= 0:
                    update.records.append(record)
                    continue
            update.has_omissions = True

    def _reserve_evidence(self, key: EvidenceKey, record: EvidenceRecord) -> bool:
        """Count `record` as sent and return True, unless the workflow's evidence could not hold it."""
        sizes = self._sent_sizes.setdefault(key, {})
        if record.identity not in sizes and len(sizes) >= MAX_EVIDENCE_RECORDS:
            return False
        size = record.size_bytes
        if sum(sizes.values()) - sizes.get(record.identity, 0) + size > MAX_EVIDENCE_BYTES:
            return False
        sizes[record.identity] = size
        return True


def merge_update(total: ObjectiveUpdate, other: ObjectiveUpdate) -> None:
    """Add `other` to `total`. The workflow counts each update as one page, so corrections are merged."""
    removed_ids = set(other.removed_ids)
    records = {record.identity: record for record in total.records if record.identity not in removed_ids}
    total.records = list((records | {record.identity: record for record in other.records}).values())
    total.removed_ids = total.removed_ids + other.removed_ids
    total.added_count += other.added_count
    total.removed_count += other.removed_count
    total.rejected_count += other.rejected_count
    total.has_match |= other.has_match
    total.has_omissions |= other.has_omissions
