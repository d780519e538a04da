"""Converts found values to records. Every doubtful value is refused here."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from trailhound.extraction.field_types import convert_to_field_type
from trailhound.extraction.quotes import build_quote
from trailhound.models.local.records.equal_records import is_same_item
from trailhound.models.local.records.record_query import FieldQuery, RecordQuery
from trailhound.models.local.records.values import FoundRecord, FoundValue
from trailhound.records.refusals import RefusalLog
from trailhound.records.types import ExtractedRecord, ExtractionResult
from trailhound.spec.json_schema import SchemaValidator
from trailhound.text.numbers import get_decimal_mark

_MAX_COMPARED_RECORDS = 50
_UNAVAILABLE = re.compile(r"out ?of ?stock|sold ?out|unavailable|not (?:available|in stock)", re.IGNORECASE)
_AVAILABLE = re.compile(r"in ?stock|available", re.IGNORECASE)


class RecordBuilder:
    """Converts, validates and quotes the records of one query."""

    def __init__(self, query: RecordQuery) -> None:
        self._query = query
        self._fields = query.fields
        schema = query.objective.record_schema
        self._validator = SchemaValidator(schema) if schema else None
        self._is_valid_part = SchemaValidator(schema | {"required": []}).is_valid if schema else None

    def build_result(self, found_records: Iterable[FoundRecord], language: str) -> ExtractionResult:
        """Return the distinct records. A refused value is null, and refuses its record if it is required."""
        records: list[ExtractedRecord] = []
        found_by_data: dict[str, list[FoundRecord]] = defaultdict(list)
        refusal_log = RefusalLog()
        for found in found_records:
            if record := self._build_record(found, language, refusal_log):
                equal_records = found_by_data[repr(record.data)]
                if not any(
                    is_same_item(self._query, other, found) for other in equal_records[:_MAX_COMPARED_RECORDS]
                ):
                    equal_records.append(found)
                    records.append(record)
        return refusal_log.build_result(records)

    def _build_record(
        self, found: FoundRecord, language: str, refusal_log: RefusalLog
    ) -> ExtractedRecord | None:
        """Convert, validate and quote `found`, and log its refusals. Return None if it is dropped."""
        data: dict[str, Any] = dict.fromkeys(field.name for field in self._fields)
        errors: dict[str, tuple[str, str]] = {}
        for field in self._fields:
            try:
                data[field.name] = self._convert_value(field, found.values.get(field.name), language)
            except ValueError as error:
                errors[field.name] = found.values[field.name].text, str(error)
        used = [value for name, value in found.values.items() if data[name] is not None]
        name, reason = next(iter(errors), None), "the record has no value"
        if used and self._validator and not self._validator.is_valid_record(data):
            used, (name, reason) = (
                [],
                self._validator.describe_error(self._validator.drop_optional_nulls(data)),
            )
        if not used:
            refusal_log.add_dropped_record(name, *errors.get(name or "", (found.item_text, reason)))
            return None
        for name, (text, reason) in errors.items():
            refusal_log.add_nulled_value(name, text, reason)
        return ExtractedRecord(
            data, build_quote(found.item_text, [_get_quoted_text(value) for value in used])
        )

    def _convert_value(self, field: FieldQuery, value: FoundValue | None, language: str) -> Any:
        """Return `value` in the type of `field`. Raise ValueError, with the reason, to refuse it."""
        if value is None:
            return None
        if value.refusal_reason:
            raise ValueError(f"text {value.text!r} is doubtful: {value.refusal_reason}")
        texts = value.members if field.field_type.is_array and value.members else (value.text,)
        converted = [_convert_text(field, value, text, language) for text in texts]
        result = converted if field.field_type.is_array else converted[0]
        if self._is_valid_part and not self._is_valid_part({field.name: result}):
            raise ValueError(f"value {result!r} does not match the schema of field {field.name!r}")
        return result


def _convert_text(field: FieldQuery, value: FoundValue, text: str, language: str) -> Any:
    field_type = field.field_type
    if field_type.is_number and value.amount and value.amount.is_word:
        return 0
    is_stock_flag = field_type.json_type == "boolean" and field.kind == "availability"
    if is_stock_flag and (_UNAVAILABLE.search(text) or _AVAILABLE.search(text)):
        return _UNAVAILABLE.search(text) is None
    return convert_to_field_type(text, field_type, get_decimal_mark(language), language)


def _get_quoted_text(value: FoundValue) -> tuple[str, str]:
    """Return the text to quote and its context. An amount in several elements is displayed differently."""
    return (value.text if value.text in value.context else value.context), value.context
