"""The entry point of selector learning: from pages and their records to `Selectors`."""

import re
from collections import OrderedDict
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from trailhound.errors import InputError
from trailhound.extraction.extractor import SelectorExtractor
from trailhound.extraction.induction.detail_template import learn_detail_template
from trailhound.extraction.induction.field_rules import NoRuleError
from trailhound.extraction.induction.list_template import ListCandidate, learn_list_templates
from trailhound.extraction.induction.samples import PageSample, RecordData, is_present
from trailhound.extraction.induction.templates import (
    find_subject_fields,
    has_guard,
    remove_guards,
)
from trailhound.extraction.induction.value_locator import LocatedExample, PageTextIndex, is_same_value
from trailhound.extraction.query import SelectorTimeoutError, cpu_deadline
from trailhound.spec.objective import Objective
from trailhound.spec.selectors import MAX_TEMPLATES, Selectors, Template
from trailhound.web.html.page import Page

_SAMPLED_RECORDS_PER_PAGE = 5
_MAX_LEARNING_CPU_SECONDS = 60
_MIN_RECORDS_TO_OMIT_FIELD = 20
_MAX_REPR_LENGTH = 200
_DIGIT_OR_AT_SIGN = re.compile(r"[\d@]")


class FieldNotLearnedError(InputError):
    """No selector reads the field `field_name` as the examples give it."""

    def __init__(self, message: str, field_name: str | None = None) -> None:
        super().__init__(message)
        self.field_name = field_name


def learn_selectors(
    objective: Objective,
    samples: Sequence[PageSample],
    *,
    is_exhaustive: bool = False,
    optional_fields: Collection[str] = (),
) -> Selectors:
    """Return selectors that extract each sample's records from its page, and generalize to other pages.

    `is_exhaustive` means that the pages contain no other records, so the selectors must find no others.
    `optional_fields` need no value in any sample.
    Raise InputError, naming the field, the value and the URL, if there are no such selectors.
    """
    samples = prepare_samples(
        objective, samples, is_exhaustive=is_exhaustive, optional_fields=optional_fields
    )
    try:
        with cpu_deadline.limit(_MAX_LEARNING_CPU_SECONDS):
            examples_by_page = [_locate_examples(page, records) for page, records in samples if records]
            selectors = _TemplateLearner(objective, samples, is_exhaustive).learn_templates(examples_by_page)
            for sample in samples:
                if mismatch := find_mismatch(SelectorExtractor(objective, selectors), sample, is_exhaustive):
                    raise mismatch
    except SelectorTimeoutError:
        raise InputError("the example pages are too large to learn from; write 'selectors' instead") from None
    return selectors


def prepare_samples(
    objective: Objective,
    samples: Sequence[PageSample],
    *,
    is_exhaustive: bool,
    optional_fields: Collection[str],
) -> list[PageSample]:
    """Return one sample per URL. Raise InputError if a field that is not optional has no value."""
    samples = _merge_by_url(samples, defaults=dict.fromkeys(objective.field_names if is_exhaustive else ()))
    field_names = [name for name in objective.field_names if name not in optional_fields]
    _require_field_values(
        field_names, [record for _, records in samples for record in records], is_exhaustive
    )
    return samples


def _merge_by_url(samples: Sequence[PageSample], defaults: RecordData) -> list[PageSample]:
    """Return one sample per URL, without empty records, and with omitted fields taken from `defaults`."""
    merged: dict[str, tuple[Page, list[RecordData]]] = {}
    for page, records in samples:
        _, page_records = merged.setdefault(page.url, (page, []))
        page_records += [defaults | record for record in records if any(map(is_present, record.values()))]
    return list(merged.values())


def _require_field_values(field_names: list[str], records: list[RecordData], is_exhaustive: bool) -> None:
    """Raise InputError for a field without a value in any record, since it would be null on every page.

    Enough exhaustive records count as evidence that the site lacks the field.
    """
    if is_exhaustive and len(records) >= _MIN_RECORDS_TO_OMIT_FIELD:
        return
    if not records:
        raise InputError("no example gives a value for any field")
    for name in field_names:
        if not any(is_present(record.get(name)) for record in records):
            raise InputError(f"no example gives a value for {name!r}; add one that does, or drop the field")


def _locate_examples(page: Page, records: Sequence[RecordData]) -> list[LocatedExample]:
    """Select a few of `records` and locate their values on `page`. Raise InputError for a missing value.

    The selection is evenly spaced, plus any record that adds a new result of `_classify_values`.
    """
    selected = list(records[:: (len(records) - 1) // _SAMPLED_RECORDS_PER_PAGE + 1])
    for record in records:
        if _classify_values(record) - {
            category for other in selected for category in _classify_values(other)
        }:
            selected.append(record)
    text_index = PageTextIndex(page)
    examples = [
        LocatedExample(text_index, record)
        for index, record in enumerate(selected)
        if record not in selected[:index]
    ]
    for example in examples:
        for name, matches in example.matches.items():
            if not matches:
                raise InputError(describe_missing_value(name, example.data[name], page))
    return examples


def describe_missing_value(field_name: str, value: Any, page: Page) -> str:
    return (
        f"the example's {field_name!r}, {_format_value(value)}, is not on {page.url}; "
        "give each value as the page writes it"
    )


def _classify_values(record: RecordData) -> set[tuple[str, bool, bool]]:
    """Return `(field name, has a value, contains a digit or @)` for each field."""
    return {
        (name, is_present(value), bool(_DIGIT_OR_AT_SIGN.search(str(value))))
        for name, value in record.items()
    }


class _TemplateLearner:
    """Learns templates from the selected examples, and verifies them against all records of `samples`."""

    def __init__(self, objective: Objective, samples: Sequence[PageSample], is_exhaustive: bool) -> None:
        self._objective = objective
        self._samples = samples
        self._is_exhaustive = is_exhaustive

    def learn_templates(self, examples_by_page: list[list[LocatedExample]]) -> Selectors:
        """Return one template for all pages if possible, or else one for each group of pages."""
        all_examples = [example for examples in examples_by_page for example in examples]
        try:
            return build_selectors([self._learn_template(all_examples)])
        except InputError:
            if len(examples_by_page) == 1:
                raise
            templates = self._learn_group_templates(examples_by_page)
            if not _are_distinguishable(templates):
                raise
        return build_selectors(templates)

    def _learn_group_templates(self, examples_by_page: list[list[LocatedExample]]) -> list[Template]:
        """Add each page to the first group that it can share a template with, and return the templates."""
        groups: list[tuple[list[LocatedExample], Template]] = []
        for examples in examples_by_page:
            for index, (group, _) in enumerate(groups):
                with suppress(InputError):
                    groups[index] = group + examples, self._learn_template(group + examples)
                    break
            else:
                groups.append((examples, self._learn_template(examples)))
        return [template for _, template in groups]

    def _learn_template(self, examples: list[LocatedExample]) -> Template:
        """Return the first candidate that reproduces the samples of the examples' pages.

        Raise InputError with the first mismatch if none does.
        """
        pages = {example.page for example in examples}
        samples = [(page, records) for page, records in self._samples if page in pages]
        errors: list[FieldNotLearnedError] = []
        try:
            for template in self._learn_candidates(examples, is_one_per_page=len(pages) == len(examples)):
                if self._is_exhaustive:
                    template = _keep_whole_values(template)
                template = self._remove_failing_guards(template, samples)
                extractor = SelectorExtractor(self._objective, build_selectors([template]))
                mismatches = [find_mismatch(extractor, sample, self._is_exhaustive) for sample in samples]
                if not any(mismatches):
                    return template
                errors += filter(None, mismatches)
        except NoRuleError as error:
            errors.append(_make_failure_error(examples, error.field_name))
        raise errors[0] if errors else _make_failure_error(examples)

    def _remove_failing_guards(self, template: Template, samples: list[PageSample]) -> Template:
        """Remove each guard that nulls a value in `samples`. Guards are learned from only a few records."""
        guarded_fields = [name for name, rule in template.fields.items() if has_guard(rule)]

        def is_reproduced_with(kept_fields: list[str]) -> bool:
            relaxed = remove_guards(template, set(guarded_fields) - set(kept_fields))
            extractor = SelectorExtractor(self._objective, build_selectors([relaxed]))
            return not any(find_mismatch(extractor, sample, is_exhaustive=False) for sample in samples)

        if not guarded_fields or is_reproduced_with(guarded_fields) or not is_reproduced_with([]):
            return template
        return remove_guards(template, [name for name in guarded_fields if not is_reproduced_with([name])])

    def _learn_candidates(self, examples: list[LocatedExample], is_one_per_page: bool) -> list[Template]:
        """Return the list or detail templates that may explain `examples`, most likely first."""
        if not is_one_per_page:
            return [candidate.template for candidate in learn_list_templates(self._objective, examples)]
        subject_fields = set(find_subject_fields(self._objective, examples))
        try:
            detail = learn_detail_template(self._objective, examples)
        except NoRuleError:
            if templates := self._learn_lists_of_peers(examples, subject_fields, repeated_fields=None):
                return templates
            raise
        if subject_fields and not detail.repeated_fields:
            return [detail.template]
        return self._learn_lists_of_peers(examples, subject_fields, detail.repeated_fields) or [
            detail.template
        ]

    def _learn_lists_of_peers(
        self, examples: list[LocatedExample], subject_fields: set[str], repeated_fields: set[str] | None
    ) -> list[Template]:
        """Return the list templates whose other records on the example pages are credible.

        A page that is about its example has a list only below that subject, such as its reviews.
        `repeated_fields` is that of the `DetailCandidate`, if there is one.
        """

        def is_credible(candidate: ListCandidate) -> bool:
            if not (candidate.other_record_count and candidate.has_sibling_records):
                return False
            if not subject_fields:
                return True
            if subject_fields <= candidate.record_fields and len(examples) > 1:
                return False
            return repeated_fields is None or 2 * len(candidate.record_fields & repeated_fields) > len(
                candidate.record_fields
            )

        with suppress(NoRuleError):
            candidates = learn_list_templates(self._objective, examples)
            return [candidate.template for candidate in candidates if is_credible(candidate)]
        return []


def _keep_whole_values(template: Template) -> Template:
    """Return `template` without `first_link`, since exhaustive records would have every link of a list."""
    fields = {name: rule.model_copy(update={"first_link": False}) for name, rule in template.fields.items()}
    return template.model_copy(update={"fields": fields})


def _are_distinguishable(templates: list[Template]) -> bool:
    """Return whether `templates` are within MAX_TEMPLATES and differ in `each` or `when`.

    Templates that differ only in their fields are overfitted to individual examples.
    """
    distinct_conditions = {(template.each, *template.when) for template in templates}
    return len(distinct_conditions) == len(templates) <= MAX_TEMPLATES


def build_selectors(templates: list[Template]) -> Selectors:
    first, *rest = (
        {key: value for key, value in template.model_dump().items() if key != "otherwise"}
        for template in templates
    )
    return Selectors.model_validate({**first, "otherwise": rest})


def find_mismatch(
    extractor: SelectorExtractor, sample: PageSample, is_exhaustive: bool
) -> FieldNotLearnedError | None:
    """Return an error if `extractor` misses a record of `sample`, or else None.

    If `is_exhaustive`, an additional record is a mismatch too.
    """
    page, expected_records = sample
    extracted = [record.data for record in extractor(page).records]
    # Keyed by content, so that duplicates count once. Records in page order always match the first entry.
    unmatched = OrderedDict((repr(data), data) for data in extracted)
    for expected in expected_records:
        cpu_deadline.check()
        if key := next(
            (key for key, data in unmatched.items() if not _diff_fields(data, expected, page)), None
        ):
            del unmatched[key]
        elif wrong_fields := min((_diff_fields(data, expected, page) for data in extracted or [{}]), key=len):
            return make_no_rule_error(wrong_fields[0], expected, page)
    if is_exhaustive and unmatched:
        return FieldNotLearnedError(
            f"selectors would also take {_format_value(unmatched.popitem()[1])} from {page.url}"
        )
    return None


def _diff_fields(actual: RecordData, expected: RecordData, page: Page) -> list[str]:
    """Return the names of the fields of `expected` that have a different value in `actual`."""
    return [name for name, value in expected.items() if not is_same_value(actual.get(name), value, page)]


def _make_failure_error(
    examples: list[LocatedExample], field_name: str | None = None
) -> FieldNotLearnedError:
    """Return an error about the last example that has `field_name`, or about its first field."""
    example = next(
        example for example in reversed(examples) if field_name is None or field_name in example.matches
    )
    return make_no_rule_error(field_name or next(iter(example.matches)), example.data, example.page)


def make_no_rule_error(field_name: str, record: RecordData, page: Page) -> FieldNotLearnedError:
    return FieldNotLearnedError(
        f"no selector reads the example's {field_name!r}, {_format_value(record[field_name])}, "
        f"from {page.url} and also matches the other examples and the field's type",
        field_name,
    )


def _format_value(value: Any) -> str:
    return repr(value)[:_MAX_REPR_LENGTH]
