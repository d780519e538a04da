"""Applies an objective's selectors to pages."""

import unicodedata
from functools import cached_property

from lxml import etree

from trailhound.extraction.current_price import is_price_placeholder
from trailhound.extraction.field_reader import FieldReader, RawValue, get_field_type
from trailhound.extraction.json_reader import JsonTemplateReader
from trailhound.extraction.price_text import AMBIGUOUS_DIGIT_BOUNDARY, get_price_aware_text
from trailhound.extraction.query import CompiledSelector, SelectorTimeoutError, cpu_deadline
from trailhound.extraction.quotes import build_quote
from trailhound.extraction.record_checks import FieldErrors, RecordChecker, is_on_site
from trailhound.records.refusals import RefusalLog
from trailhound.records.types import ExtractedRecord, ExtractionResult
from trailhound.spec.objective import Objective
from trailhound.spec.selectors import Selectors, Template
from trailhound.web.html.page import Page
from trailhound.web.html.visible_text import Element

MAX_CPU_SECONDS_PER_PAGE = 10.0
_JSON_CHARACTERS_PER_CPU_SECOND = 200_000
"""A JSON response may have a whole table, so its time limit grows with its length."""

RawRecord = dict[str, list[RawValue]]
"""A record's raw values by field name."""


def is_like_sample(value: str, sample: str) -> bool:
    """Return whether `value` passes the `like` test of a field.

    It must have a digit, be not much longer than `sample`, and have a currency sign if `sample` does.
    Where `sample` is a price, text such as `Out of stock` passes too.
    """
    if has_currency_sign(sample) and is_price_placeholder(value):
        return True
    is_numeric = len(value) <= 2 * len(sample) + 8 and any(map(str.isdigit, value))
    return is_numeric and (has_currency_sign(value) or not has_currency_sign(sample))


def has_currency_sign(text: str) -> bool:
    return any(unicodedata.category(character) == "Sc" for character in text)


class _TemplateReader:
    """Reads the records of one template."""

    def __init__(self, objective: Objective, template: Template) -> None:
        self._conditions = [CompiledSelector(selector) for selector in template.when]
        self._record_selector = CompiledSelector(template.each) if template.each else None
        self._shape = CompiledSelector(template.shape) if template.shape else None
        self._readers = {
            name: FieldReader(rule, get_field_type(objective, name, rule))
            for name, rule in template.fields.items()
        }
        self._checker = RecordChecker(objective, template)
        self._present_fields = [*self._checker.required_fields, *template.having]
        self._site = template.site
        self._like_samples = {name: rule.like for name, rule in template.fields.items() if rule.like}
        self._min_fields = template.min_fields or 1

    def extract_records(self, page: Page) -> tuple[ExtractionResult, bool]:
        """Return the page's records, and whether the page matches this template."""
        refusal_log = RefusalLog()
        scopes = []
        for scope in self._find_scopes(page):
            if not self._shape or self._shape.find_matches(scope):
                scopes.append(scope)
            else:
                refusal_log.add_dropped_record(None, _get_scope_text(scope), "the record fails `shape`")
        rows = self._read_rows(scopes, page, refusal_log)
        if not self._is_template_match([raw_record for _, raw_record in rows]):
            return ExtractionResult([]) if rows else refusal_log.build_result([]), False
        records = (self._build_record(scope, raw_record, page, refusal_log) for scope, raw_record in rows)
        return refusal_log.build_result([record for record in records if record]), True

    def _find_scopes(self, page: Page) -> list[Element]:
        """Return the element of each potential record, or none if a `when` condition fails."""
        if self._site and not is_on_site(page.url, self._site):
            return []
        if not all(condition.find_matches(page.tree) for condition in self._conditions):
            return []
        return self._record_selector.find_elements(page.tree) if self._record_selector else [page.tree]

    def _read_rows(
        self, scopes: list[Element], page: Page, refusal_log: RefusalLog
    ) -> list[tuple[Element, RawRecord]]:
        """Return the scopes that have a record's text. Log a page that fits except for a required field."""
        rows = []
        for scope in scopes:
            cpu_deadline.check()
            raw_record = {name: reader.find_raw_values(scope, page) for name, reader in self._readers.items()}
            missing_name = next((name for name in self._present_fields if not raw_record[name]), None)
            if missing_name is None and any(raw_record.values()):
                rows.append((scope, raw_record))
            elif self._conditions and not self._record_selector and self._is_template_match([raw_record]):
                refusal_log.add_dropped_record(missing_name, None, "the field is required, and has no match")
        return rows

    def _is_template_match(self, raw_records: list[RawRecord]) -> bool:
        """Return whether `raw_records` satisfy the template's `like` samples and `min_fields`."""
        for name, sample in self._like_samples.items():
            values = [value for raw_record in raw_records for value, _ in raw_record[name]]
            if values and not any(is_like_sample(value, sample) for value in values):
                return False
        field_counts = (sum(1 for values in raw_record.values() if values) for raw_record in raw_records)
        return any(count >= self._min_fields for count in field_counts)

    def _build_record(
        self, scope: Element, raw_record: RawRecord, page: Page, refusal_log: RefusalLog
    ) -> ExtractedRecord | None:
        """Convert, validate and quote `raw_record`, and log its refusals. Return None if it is dropped."""
        data = self._checker.create_null_record()
        accepted: RawRecord = {}
        errors: FieldErrors = {}
        for name, reader in self._readers.items():
            try:
                raw_values = reader.apply_guards(raw_record[name], scope)
                data[name] = reader.convert_values(raw_values, page)
                accepted[name] = raw_values
            except ValueError as error:
                accepted[name] = []
                errors[name] = _format_raw_values(raw_record[name]), str(error)
        accepted_fields = [name for name, raw_values in accepted.items() if raw_values]
        if not self._checker.accept_record(data, accepted_fields, errors, refusal_log):
            return None
        element_text = _get_scope_text(scope) if self._record_selector else ""
        quoted_values = (
            (value, source.text.replace(AMBIGUOUS_DIGIT_BOUNDARY, " "))
            for raw_values in accepted.values()
            for value, source in raw_values
        )
        return ExtractedRecord(data, build_quote(element_text, quoted_values))


def _get_scope_text(scope: Element) -> str:
    return get_price_aware_text(scope).replace(AMBIGUOUS_DIGIT_BOUNDARY, " ")


def _format_raw_values(raw_values: list[RawValue]) -> str:
    return " | ".join(value for value, _ in raw_values).replace(AMBIGUOUS_DIGIT_BOUNDARY, " ")


class SelectorExtractor:
    """An objective's selectors, compiled once and called for each page."""

    def __init__(self, objective: Objective, selectors: Selectors) -> None:
        self._objective = objective
        self.selectors = selectors
        self._html_readers: list[JsonTemplateReader | _TemplateReader] = [
            JsonTemplateReader(objective, template)
            if template.is_json
            else _TemplateReader(objective, template)
            for template in selectors.templates
        ]

    @cached_property
    def _json_readers(self) -> list[JsonTemplateReader]:
        templates = (template.convert_to_json_template() for template in self.selectors.templates)
        return [JsonTemplateReader(self._objective, template) for template in templates if template]

    def __reduce__(self) -> tuple[type[SelectorExtractor], tuple[Objective, Selectors]]:
        """Pickle the constructor arguments, so that the receiving process recompiles the selectors."""
        return SelectorExtractor, (self._objective, self.selectors)

    def __call__(self, page: Page) -> ExtractionResult:
        """Return the records of the first template that matches `page`.

        A timeout or an XPath evaluation error counts as one refused record.
        """
        unmatched = ExtractionResult([])
        seconds = MAX_CPU_SECONDS_PER_PAGE
        if page.json:
            seconds += len(page.json.text) // _JSON_CHARACTERS_PER_CPU_SECOND
        try:
            with cpu_deadline.limit(seconds):
                for reader in self._json_readers if page.json else self._html_readers:
                    result, is_match = reader.extract_records(page)
                    if is_match:
                        return result
                    if result.rejected_count > unmatched.rejected_count:
                        unmatched = result
        except SelectorTimeoutError:
            return _refuse_page(f"the selectors exceeded {seconds:g} s of CPU time")
        except etree.XPathEvalError as error:
            return _refuse_page(f"XPath evaluation failed: {error}")
        return unmatched


def _refuse_page(reason: str) -> ExtractionResult:
    refusal_log = RefusalLog()
    refusal_log.add_dropped_record(field=None, value=None, reason=reason)
    return refusal_log.build_result([])
