"""Applies a template of JSONPath selectors to pages."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from trailhound.extraction.field_reader import extract_substring, get_field_type
from trailhound.extraction.field_types import convert_to_field_type
from trailhound.extraction.json_scopes import JsonRoot, iter_root_groups, select_page_values, select_values
from trailhound.extraction.query import cpu_deadline
from trailhound.extraction.quotes import build_quote
from trailhound.extraction.record_checks import FieldErrors, RecordChecker, is_on_site
from trailhound.records.refusals import RefusalLog
from trailhound.records.types import ExtractedRecord, ExtractionResult
from trailhound.spec.json_schema import SchemaValidator
from trailhound.spec.objective import Objective
from trailhound.spec.selectors import FieldSelector, Template
from trailhound.text.dates import DATE_FORMATS
from trailhound.web.html.page import Page
from trailhound.web.json.values import format_json, format_text, to_record_value

_WILDCARD = re.compile(r"\[\s*\*\s*\]|\.\*|\[[\d\s-]*:[\d\s:-]*\]")
_MEMBER_PATH = re.compile(r"""[$@](?:\.(?!\*)|\[['"])""")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")
_ISO_DATES = {
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
    "date-time": re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?"),
}
_UNIX_SECONDS = range(10**8, 10**10)
_MAX_QUOTED_ITEM_LENGTH = 500


class _Item(NamedTuple):
    """A value that `each` selected."""

    data: Any
    root: JsonRoot


type _RawRecord = dict[str, list[Any]]
"""The values that each field's path selects, without nulls."""


class _JsonFieldReader:
    """Reads and converts one field."""

    def __init__(self, objective: Objective, name: str, rule: FieldSelector) -> None:
        self._name = name
        self.rule = rule
        self._field_type = get_field_type(objective, name, rule)
        schema = objective.record_schema
        self._validator = None if schema is None else SchemaValidator(schema | {"required": []})
        self._is_typed = schema is not None or rule.type not in (None, "array")
        self._is_list = self._field_type.is_array or (
            not self._is_typed and bool(_WILDCARD.search(rule.select))
        )
        self._cuts_text = (
            bool(rule.after or rule.before or rule.contains or rule.until) or rule.word is not None
        )

    def find_raw_values(self, data: Any) -> list[Any]:
        values = [value for value in select_values(self.rule.select, data) if value is not None]
        if self._field_type.is_array and len(values) == 1 and isinstance(values[0], list):
            values = values[0]
        if self._cuts_text:
            return [text for value in values if (text := extract_substring(format_text(value), self.rule))]
        return values

    def convert_values(self, values: list[Any], item: Any) -> Any:
        """Return the field's value. Raise ValueError with the reason if it is doubtful or of another type."""
        if not values:
            return [] if self._is_list else None
        if self.rule.shape and not select_values(self.rule.shape, item):
            raise ValueError("the record fails the field's `shape`")
        if self.rule.unique and len(set(map(format_json, values))) > 1:
            raise ValueError("the field is `unique`, and its selector matches different values")
        value = values if self._is_list else values[0]
        if not self._is_typed:
            return to_record_value(value)
        if self._validator and self._field_type.format not in DATE_FORMATS:
            for rounds_numbers in (False, True):
                unconverted = to_record_value(value, rounds_numbers=rounds_numbers)
                if self._validator.is_valid({self._name: unconverted}):
                    return unconverted
        return list(map(self._convert_scalar, value)) if self._is_list else self._convert_scalar(value)

    def _convert_scalar(self, value: Any) -> Any:
        field_type = self._field_type
        if isinstance(value, dict | list):
            if self._validator and field_type.json_type == "string":
                return to_record_value(value)  # The schema's own error is more precise.
            raise ValueError(f"an object or array is not of type {field_type.json_type}")
        if (
            field_type.json_type == "number"
            and isinstance(value, int | float)
            and not isinstance(value, bool)
        ):
            return to_record_value(value)
        if (text := format_text(value)) == "" and (field_type.json_type != "string" or field_type.format):
            return None
        if field_type.format in DATE_FORMATS and (date := _convert_date(value, field_type.format)):
            return date
        decimal_mark = self.rule.decimal or ("." if _PLAIN_NUMBER.fullmatch(text) else None)
        return convert_to_field_type(text, field_type, decimal_mark, language="")


def _convert_date(value: Any, date_format: str) -> str | None:
    """Return a value in ISO 8601 unchanged, or convert a Unix time in seconds or milliseconds. Else None."""
    if isinstance(value, str) and _ISO_DATES[date_format].fullmatch(value):
        with suppress(ValueError):
            datetime.fromisoformat(value)
            return value
    if type(value) is int and (value in _UNIX_SECONDS or value // 1000 in _UNIX_SECONDS):
        timestamp = datetime.fromtimestamp(value if value in _UNIX_SECONDS else value / 1000, UTC)
        return (timestamp.date() if date_format == "date" else timestamp).isoformat()
    return None


class JsonTemplateReader:
    """Reads the records of one template whose `is_json` is true."""

    def __init__(self, objective: Objective, template: Template) -> None:
        self._template = template
        each_prefix = template.each or "$"
        self._readers = {
            name: _JsonFieldReader(objective, name, _remove_path_prefix(rule, each_prefix))
            for name, rule in template.fields.items()
        }
        self._checker = RecordChecker(objective, template)
        paths = [reader.rule.select for reader in self._readers.values()]
        self._expects_objects = all(map(_MEMBER_PATH.match, paths))
        self._distinguishes_roots = any(path.startswith("@") for path in paths)

    def extract_records(self, page: Page) -> tuple[ExtractionResult, bool]:
        """Return the page's records, and whether the page matches this template."""
        template, refusal_log = self._template, RefusalLog()
        if template.site and not is_on_site(page.url, template.site):
            return ExtractionResult([]), False
        if not all(select_page_values(condition, page) for condition in template.when):
            return ExtractionResult([]), False
        items: list[_Item] = []
        for roots in iter_root_groups(page):
            items = list(self._iter_items(roots, skips_repeats=page.json is None)) or items
            if rows := self._read_rows(items, is_single=not (template.each or page.json)):
                records = [self._build_record(item, raw_record, refusal_log) for item, raw_record in rows]
                return refusal_log.build_result([record for record in records if record]), True
        if items and page.json and template.each and not any(map(self._has_values, items)):
            reason = "`each` selects this item, but the path of no field selects a value in it"
            refusal_log.add_dropped_record(None, format_json(items[0].data), reason)
        return refusal_log.build_result([]), False

    def _has_values(self, item: _Item) -> bool:
        return any(select_values(reader.rule.select, item.data) for reader in self._readers.values())

    def _iter_items(self, roots: list[JsonRoot], *, skips_repeats: bool) -> Iterator[_Item]:
        """Yield the values of `each`, and the objects of an array that it selects without `[*]`.

        `skips_repeats` omits a value that an earlier root had: pages often embed the same data twice.
        """
        earlier_items: set[str] = set()
        for root in roots:
            values = [
                member
                for value in select_values(self._template.each or "$", root.data)
                for member in (value if isinstance(value, list) and self._expects_objects else [value])
            ]
            if skips_repeats and len(roots) > 1:
                values = [value for value in values if format_json(value) not in earlier_items]
                earlier_items.update(map(format_json, values))
            yield from (_Item(value, root) for value in values)

    def _read_rows(self, items: list[_Item], *, is_single: bool) -> list[tuple[_Item, _RawRecord]]:
        """Return the items that have a record's values. With `is_single`, only the one that has the most."""
        template = self._template
        rows = [
            (item, {name: reader.find_raw_values(item.data) for name, reader in self._readers.items()})
            for item in items
            if cpu_deadline.check()
        ]
        rows = [(item, raw_record) for item, raw_record in rows if any(raw_record.values())]
        for name, reader in self._readers.items():
            # Beside `@.name`, `$.currency` means the document, as it does in a filter.
            is_absolute = self._distinguishes_roots and reader.rule.select.startswith("$")
            if is_absolute and not any(select_values(reader.rule.select, item.data) for item in items):
                for item, raw_record in rows:
                    raw_record[name] = reader.find_raw_values(item.root.data)
        rows = [row for row in rows if all(row[1][name] for name in template.having)]
        if not any(_count_fields(raw_record) >= (template.min_fields or 1) for _, raw_record in rows):
            return []
        return [max(rows, key=lambda row: _count_fields(row[1]))] if is_single else rows

    def _build_record(
        self, item: _Item, raw_record: _RawRecord, refusal_log: RefusalLog
    ) -> ExtractedRecord | None:
        """Convert, validate and quote `raw_record`, and log its refusals. Return None if it is dropped."""
        item_text = format_json(item.data, has_spaces=item.root.has_spaces)
        if self._template.shape and not select_values(self._template.shape, item.data):
            refusal_log.add_dropped_record(None, item_text, "the record fails `shape`")
            return None
        data = self._checker.create_null_record()
        errors: FieldErrors = {}
        for name, reader in self._readers.items():
            try:
                data[name] = reader.convert_values(raw_record[name], item.data)
            except ValueError as error:
                errors[name] = " | ".join(map(format_text, raw_record[name])), str(error)
            if reader.rule.required and not raw_record[name]:
                errors[name] = item_text, "the field is required, and has no match"
        accepted = {name: values for name, values in raw_record.items() if values and name not in errors}
        if not self._checker.accept_record(data, accepted.keys(), errors, refusal_log):
            return None
        texts = (
            format_json(value, has_spaces=item.root.has_spaces)
            for name, values in accepted.items()
            for value in (values if isinstance(data[name], list) else values[:1])
        )
        quoted_text = item_text if len(item_text) <= _MAX_QUOTED_ITEM_LENGTH else ""
        return ExtractedRecord(data, build_quote(quoted_text, ((text.strip('"'), text) for text in texts)))


def _remove_path_prefix(rule: FieldSelector, each: str) -> FieldSelector:
    """Return `rule` relative to the item if its path repeats `each`, as `$.items[*].name` does."""
    rest = rule.select.removeprefix(each)
    is_repeated = each.endswith(("]", "*")) and rest != rule.select and rest[:1] in (".", "[")
    return rule.model_copy(update={"select": f"@{rest}"}) if is_repeated else rule


def _count_fields(raw_record: _RawRecord) -> int:
    return sum(1 for values in raw_record.values() if values)
