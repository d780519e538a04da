"""Collects the refusals of one page into an `ExtractionResult`."""

from trailhound.records.types import (
    MAX_REFUSAL_TEXT_LENGTH,
    MAX_REFUSALS,
    ExtractedRecord,
    ExtractionResult,
    Refusal,
)


class RefusalLog:
    """Counts every refusal, and keeps the first MAX_REFUSALS distinct ones."""

    def __init__(self) -> None:
        self._refusals: dict[Refusal, None] = {}
        self._rejected_count = 0
        self._nulled_count = 0

    def add_nulled_value(self, field: str, value: object, reason: str) -> None:
        """Log that `field` is null in a record that was kept."""
        self._nulled_count += 1
        self._add_refusal(field, value, reason, is_record_dropped=False)

    def add_dropped_record(self, field: str | None, value: object, reason: str) -> None:
        """Log that a record was dropped because of `field`, or as a whole if `field` is None."""
        self._rejected_count += 1
        self._add_refusal(field, value, reason, is_record_dropped=True)

    def build_result(self, records: list[ExtractedRecord]) -> ExtractionResult:
        return ExtractionResult(
            records,
            rejected_count=self._rejected_count,
            refusals=list(self._refusals),
            nulled_count=self._nulled_count,
        )

    def _add_refusal(self, field: str | None, value: object, reason: str, *, is_record_dropped: bool) -> None:
        if len(self._refusals) < MAX_REFUSALS:
            text = "" if value is None else _truncate_text(str(value))
            self._refusals[Refusal(field, text, _truncate_text(reason), is_record_dropped)] = None


def _truncate_text(text: str) -> str:
    return text if len(text) <= MAX_REFUSAL_TEXT_LENGTH else text[: MAX_REFUSAL_TEXT_LENGTH - 1] + "…"
