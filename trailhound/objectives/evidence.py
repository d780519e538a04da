"""An objective's evidence: the bounded subset of its records that the workflow keeps in memory."""

from typing import Any

import msgspec
from msgspec import Struct

MAX_EVIDENCE_RECORDS = 128
MAX_EVIDENCE_BYTES = 32 * 1024
"""The limit on the total size of the records' `data`, as JSON."""
MAX_PASSAGES = 10
"""The limit on the number of records, for passages that the local model ranked."""


class EvidenceRecord(Struct, omit_defaults=True):
    """The workflow's copy of one stored record."""

    identity: str
    data: Any
    url: str
    quote: str
    score: float | None = None
    """0 to 100 for a passage that the local model ranked, else None."""
    revision: int = 0
    """The number of changes to the record. It orders updates, which may arrive out of order."""

    @property
    def size_bytes(self) -> int:
        """The size of `data` as JSON, in bytes."""
        return len(msgspec.json.encode(self.data))

    def to_json(self) -> dict[str, Any]:
        """Return the record in the format of the crawl result's `evidence`."""
        fields = {"data": self.data, "url": self.url, "quote": self.quote}
        return fields if self.score is None else {**fields, "score": round(self.score, 1)}


class Evidence(Struct, rename={"records": "exhibits", "size_bytes": "size", "has_omissions": "omitted"}):
    """The first records of one objective in one partition, or its highest-scoring passages."""

    records: dict[str, EvidenceRecord] = {}
    """By identity. Ranked passages are in descending order of score."""
    size_bytes: int = 0
    has_omissions: bool = False
    """Whether a record was left out because of the limits. Evicting a ranked passage does not set it."""
    version: int = 0
    """Incremented by every change, so that a verdict can be matched to the evidence that it was about."""

    def add(self, record: EvidenceRecord) -> None:
        """Insert or replace `record` and enforce the limits. Do nothing if its `revision` is not newer."""
        previous = self.records.get(record.identity)
        if previous is not None and previous.revision >= record.revision:
            return
        self.version += 1
        self.size_bytes += record.size_bytes - (previous.size_bytes if previous else 0)
        self.records[record.identity] = record
        if record.score is not None:
            self._evict_lowest_scores()
        elif len(self.records) > MAX_EVIDENCE_RECORDS or self.size_bytes > MAX_EVIDENCE_BYTES:
            self.remove(record.identity)
            self.has_omissions = True

    def remove(self, identity: str) -> None:
        """Remove the record with `identity`, if there is one."""
        if removed := self.records.pop(identity, None):
            self.size_bytes -= removed.size_bytes
            self.version += 1

    @property
    def scores(self) -> list[float]:
        """The scores of the ranked passages, in descending order."""
        return [record.score for record in self.records.values() if record.score is not None]

    def _evict_lowest_scores(self) -> None:
        self.records = dict(sorted(self.records.items(), key=lambda item: -(item[1].score or 0)))
        while len(self.records) > MAX_PASSAGES or self.size_bytes > MAX_EVIDENCE_BYTES:
            self.remove(next(reversed(self.records)))
