"""Learns what a user's examples allow: templates for each site, without the parts that cannot be learned."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from trailhound.errors import InputError
from trailhound.extraction.induction.element_paths import get_traits
from trailhound.extraction.induction.json_learner import JsonValueIndex, learn_json_selectors
from trailhound.extraction.induction.learner import (
    FieldNotLearnedError,
    build_selectors,
    describe_missing_value,
    learn_selectors,
)
from trailhound.extraction.induction.samples import PageSample, RecordData, is_present
from trailhound.extraction.induction.value_locator import PageTextIndex
from trailhound.spec.objective import Objective
from trailhound.spec.selectors import Selectors, Template
from trailhound.urls import get_site
from trailhound.web.html.page import Page

_MIN_SHARED_MARKUP = 0.8


class PartialSelectors(NamedTuple):
    """Learned selectors, and a message for each value, field or site that was left out."""

    selectors: Selectors
    warnings: list[str]


def learn_available_selectors(
    objective: Objective, samples_by_site: Mapping[str, Sequence[PageSample]], *, skips_failed_sites: bool
) -> PartialSelectors:
    """Return selectors for every field and site that can be learned.

    With several sites, each template has a `site`, unless all the example pages have the same markup.
    Raise InputError if nothing is learned, or if a site fails and `skips_failed_sites` is False.
    """
    all_samples = [sample for samples in samples_by_site.values() for sample in samples]
    if len(samples_by_site) == 1:
        return _learn_site(objective, all_samples)
    if all(samples_by_site.values()) and _have_same_markup([page for page, _ in all_samples]):
        with suppress(InputError):
            shared = _learn_site(objective, all_samples)
            if not (shared.warnings or shared.selectors.otherwise):
                return shared
    templates: list[Template] = []
    warnings: list[str] = []
    errors = []
    # Longest first, so that a subdomain's own templates precede those of its parent domain.
    for site in sorted(filter(samples_by_site.get, samples_by_site), key=len, reverse=True):
        try:
            selectors, site_warnings = _learn_site(objective, samples_by_site[site])
        except InputError as error:
            if not skips_failed_sites:
                raise
            errors.append(error)
            warnings.append(describe_skipped_site(site, error))
        else:
            templates += [template.model_copy(update={"site": site}) for template in selectors.templates]
            warnings += site_warnings
    if not templates:
        raise errors[0]
    return PartialSelectors(build_selectors(templates), warnings)


def describe_skipped_site(site: str, reason: object) -> str:
    return f"site {site} will give no records: {reason}"


def _have_same_markup(pages: list[Page]) -> bool:
    """Return whether `pages` have nearly the same tags and classes, as the mirrors of one site do."""
    if any(page.json for page in pages):
        return False
    structures = [
        {(element.tag, *get_traits(element)[:1]) for element in page.tree.iter("*")} for page in pages
    ]
    return len(set.intersection(*structures)) >= _MIN_SHARED_MARKUP * len(set.union(*structures))


def _learn_site(objective: Objective, samples: Sequence[PageSample]) -> PartialSelectors:
    """Learn from the HTML pages and from the JSON pages of `samples`, and combine the templates."""
    parts = []
    if html_samples := [sample for sample in samples if sample[0].json is None]:
        parts.append(_learn_html_pages(objective, html_samples))
    if json_samples := [sample for sample in samples if sample[0].json]:
        parts.append(_learn_fields(objective, json_samples, reads_json=True))
    return PartialSelectors(
        build_selectors([template for part in parts for template in part.selectors.templates]),
        [warning for part in parts for warning in part.warnings],
    )


def _learn_html_pages(objective: Objective, samples: Sequence[PageSample]) -> PartialSelectors:
    """Learn from the markup, or from the pages' embedded JSON if that has more of the values."""
    results, errors = [], []
    for reads_json in (False, True) if all(page.embedded_json for page, _ in samples) else (False,):
        try:
            results.append(_learn_fields(objective, samples, reads_json=reads_json))
        except InputError as error:
            errors.append(error)
        if results and not results[-1].warnings:
            break
    if not results:
        raise errors[0]
    return min(results, key=lambda result: len(result.warnings))


def _learn_fields(
    objective: Objective, samples: Sequence[PageSample], *, reads_json: bool
) -> PartialSelectors:
    """Learn the fields that can be learned. Raise InputError if there is none, or a mandatory one fails."""
    samples, errors = _drop_missing_values(samples, JsonValueIndex if reads_json else PageTextIndex)
    learn = learn_json_selectors if reads_json else learn_selectors
    mandatory_fields = {*objective.key, *(objective.record_schema or {}).get("required", ())}
    warnings = [str(error) for error in errors]
    while True:
        records = [record for _, page_records in samples for record in page_records]
        names = [
            name for name in objective.field_names if any(is_present(data.get(name)) for data in records)
        ]
        failures = [error for error in errors if error.field_name not in names]
        if fatal := next(
            (error for error in failures if not names or error.field_name in mandatory_fields), None
        ):
            raise fatal
        try:
            selectors = learn(
                objective, samples, optional_fields=set(objective.field_names) - mandatory_fields
            )
        except FieldNotLearnedError as error:
            if error.field_name not in names:
                raise
            errors.append(error)
            warnings.append(f"field {error.field_name!r} will be null: {error}")
            samples = [
                (page, [_omit_field(data, error.field_name) for data in page_records])
                for page, page_records in samples
            ]
        else:
            reported_fields = {error.field_name for error in errors}
            warnings += [
                f"field {name!r} will be null: no example from {get_site(samples[0][0].url)} has a value"
                for name in objective.field_names
                if name not in names and name not in reported_fields
            ]
            return PartialSelectors(selectors, warnings)


def _drop_missing_values(
    samples: Sequence[PageSample], index_class: type[JsonValueIndex | PageTextIndex]
) -> tuple[list[PageSample], list[FieldNotLearnedError]]:
    """Return `samples` with values spelled as on their pages, and an error for each that is not there.

    Raise the first error of an example that has no value on its page.
    """
    text_indexes = {page: index_class(page) for page in dict.fromkeys(page for page, _ in samples)}
    located_samples: list[PageSample] = []
    errors = []
    for page, records in samples:
        text_index = text_indexes[page]
        for record in records:
            located, record_errors = dict(record), []
            for name, value in record.items():
                if not is_present(value) or text_index.find_matches(value):
                    continue
                if isinstance(value, str) and (spelling := text_index.find_page_spelling(value)):
                    located[name] = spelling
                else:
                    del located[name]
                    record_errors.append(
                        FieldNotLearnedError(describe_missing_value(name, value, page), name)
                    )
            if record_errors and not any(map(is_present, located.values())):
                raise record_errors[0]
            errors += record_errors
            located_samples.append((page, [located]))
    return located_samples, errors


def _omit_field(record: RecordData, field_name: str | None) -> RecordData:
    return {name: value for name, value in record.items() if name != field_name}
