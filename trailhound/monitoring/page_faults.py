"""Decides from the content of one site's pages which of them are faults, and not real changes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from trailhound.monitoring import problems
from trailhound.monitoring.page_versions import PageVersions, RecordVersions, list_filled_fields
from trailhound.urls import get_origin, get_path

_MAX_MESSAGE_CHARS = 600
_MAX_NEW_MESSAGE_CHARS = 300
_MIN_RETAINED_FRACTION = 0.6
_MAX_RETAINED_FRACTION_OF_OTHER_PAGE = 0.3
_MAX_RECORDS_OF_EMPTIED_LIST = 3
_CHARS_PER_WORD = 6


class FieldCoverage(NamedTuple):
    """How common a field was among a site's stored records of one objective."""

    is_usual: bool
    """Whether most records had a value."""
    is_on_other_pages: bool
    """Whether a page that is unchanged, or was not requested again, gave a value."""


type CoverageLoader = Callable[[str, str], FieldCoverage]
"""Takes the names of an objective and of a field."""


def is_discontinued(page: PageVersions) -> bool:
    """Return whether the page says that its only item is gone, and gives nothing new but nulls."""
    typed = [versions for versions in page.records if versions.old and not versions.is_text]
    return (
        page.notice == "discontinued"
        and bool(typed)
        and all(len(versions.old) == 1 and _has_only_lost_values(versions) for versions in typed)
    )


def find_page_faults(pages: Sequence[PageVersions], load_coverage: CoverageLoader) -> dict[str, str]:
    """Return the problem, by URL, of each of one site's `pages` whose content must not be trusted."""
    faults = {page.url: problems.MAINTENANCE for page in pages if _is_maintenance_page(page)}
    read_pages = [page for page in pages if page.snapshot and not page.is_gone and page.url not in faults]
    faults |= dict.fromkeys(_iter_identical_pages(read_pages), problems.UNEXPECTED_PAGE)
    moved_labels = {label for page in read_pages for label in page.gained_labels}
    for page in read_pages:
        if _is_other_page(page):
            faults[page.url] = problems.UNEXPECTED_PAGE
        elif any(_has_unmatched_records(page, versions, moved_labels) for versions in page.records):
            faults.setdefault(page.url, problems.TEMPLATE_CHANGED)
    nulled_urls = _iter_pages_with_lost_field(read_pages, load_coverage)
    faults = dict.fromkeys(nulled_urls, problems.TEMPLATE_CHANGED) | faults
    return dict(_iter_new_siblings(read_pages, faults)) | faults


def _has_only_lost_values(versions: RecordVersions) -> bool:
    if len(versions.new) != 1:
        return not versions.new
    old, new = versions.old[0], versions.new[0]
    old_fields, new_fields = list_filled_fields([old]), list_filled_fields([new])
    return new_fields < old_fields and (len(new_fields) == 1 or all(new[n] == old[n] for n in new_fields))


def _is_maintenance_page(page: PageVersions) -> bool:
    """Return whether a maintenance message has replaced the content. A banner beside it does not count."""
    if page.snapshot is None or page.notice != "maintenance":
        return False
    typed = [versions for versions in page.records if not versions.is_text]
    if page.is_gone:
        return True
    if page.old_title is None:
        has_values = any(len(list_filled_fields(versions.new)) > 1 for versions in typed)
        return not has_values and page.snapshot.main_text_length <= _MAX_NEW_MESSAGE_CHARS
    if not page.has_old_records:
        return page.has_new_title or page.has_lost_most_links
    if any(len(versions.lost) < len(versions.old) and not versions.nulled_fields for versions in typed):
        return False
    return page.retained_fraction < _MIN_RETAINED_FRACTION


def _is_short(page: PageVersions) -> bool:
    return page.snapshot is not None and page.snapshot.main_text_length <= _MAX_MESSAGE_CHARS


def _iter_identical_pages(pages: Sequence[PageVersions]) -> Iterator[str]:
    """Yield the URLs of pages that differed, and now have the same short text in place of their content."""
    groups = defaultdict(list)
    for page in pages:
        is_replaced = page.retained_fraction < _MIN_RETAINED_FRACTION and page.notice != "empty"
        if page.snapshot and _is_short(page) and page.snapshot.has_sentence and is_replaced:
            groups[page.snapshot.text].append(page)
    for group in groups.values():
        old_versions = {(page.old_title, *page.old_words) for page in group if page.old_title is not None}
        if len(old_versions) > 1:
            yield from (page.url for page in group)


def _is_other_page(page: PageVersions) -> bool:
    """Return whether a short page with another title, and little in common, has replaced the page."""
    if page.snapshot is None or page.old_title is None or not (page.has_new_title and _is_short(page)):
        return False
    if any(versions.new and not (versions.is_text or versions.nulled_fields) for versions in page.records):
        return False
    has_shrunk = len(page.old_words) * _CHARS_PER_WORD > 3 * page.snapshot.main_text_length
    is_unrelated = page.retained_fraction < _MAX_RETAINED_FRACTION_OF_OTHER_PAGE
    return is_unrelated and page.notice != "empty" and (has_shrunk or page.has_lost_most_links)


def _has_unmatched_records(
    page: PageVersions, versions: RecordVersions, moved_labels: set[tuple[str, str]]
) -> bool:
    """Return whether records are missing because they were not recognised, and not because they are gone."""
    if versions.is_text or page.snapshot is None:
        return False
    if versions.new:
        is_shorter = 2 * len(versions.new) <= len(versions.old)
        return is_shorter and 2 * sum(map(page.shows_value, versions.lost)) >= len(versions.old)
    names = versions.identifying_fields
    if any(page.shows_value([data.get(name) for name in names] if names else data) for data in versions.lost):
        return True
    if not versions.lost or page.notice in ("empty", "discontinued"):
        return False
    has_moved = all((versions.objective, versions.get_label(data)) in moved_labels for data in versions.lost)
    may_be_emptied = not page.snapshot.has_sentence and len(versions.lost) <= _MAX_RECORDS_OF_EMPTIED_LIST
    return page.has_new_title or not (has_moved or may_be_emptied)


def _iter_pages_with_lost_field(
    pages: Sequence[PageVersions], load_coverage: CoverageLoader
) -> Iterator[str]:
    """Yield the pages on which a usual field is null, if it is so everywhere or its values still show."""
    losses = defaultdict(list)
    filled_fields = set()
    for page in pages:
        for versions in page.records:
            filled_fields |= {(versions.objective, name) for name in list_filled_fields(versions.new)}
            for name in versions.nulled_fields:
                losses[versions.objective, name].append((page, [data.get(name) for data in versions.old]))
    for (objective, name), affected in losses.items():
        coverage = load_coverage(objective, name)
        is_everywhere = (objective, name) not in filled_fields and not coverage.is_on_other_pages
        for page, old_values in affected:
            values = [value for value in old_values if value is not None]
            is_shown = 2 * sum(map(page.shows_value, values)) >= len(values)
            is_whole_list = len(values) > _MAX_RECORDS_OF_EMPTIED_LIST
            if (is_everywhere and is_shown) or (
                coverage.is_usual and (is_everywhere or is_shown or is_whole_list)
            ):
                yield page.url


def _iter_new_siblings(pages: Sequence[PageVersions], faults: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the URL and problem of each new page that lacks a field which a faulty page beside it had."""
    faulty_pages = {
        _get_directory(page.url): page for page in pages if page.url in faults and page.has_old_records
    }
    for page in pages:
        if page.old_title is None and (sibling := faulty_pages.get(_get_directory(page.url))):
            expected_fields = list_filled_fields([data for item in sibling.records for data in item.old])
            if expected_fields - list_filled_fields([data for item in page.records for data in item.new]):
                yield page.url, faults[sibling.url]


def _get_directory(url: str) -> str:
    return (
        url.partition("?")[0].rstrip("/").rpartition("/")[0] if get_path(url).strip("/") else get_origin(url)
    )
