"""Extracts records from a crawl's stored pages, most promising page first, until a limit is reached."""

import asyncio
from collections.abc import Callable, Sequence

from trailhound.models.generative import BudgetExhaustedError, ModelError
from trailhound.questions.page_reader import PageReader
from trailhound.questions.search_index import SearchIndex
from trailhound.questions.types import ANSWER_OBJECTIVE, SearchResult
from trailhound.records.merge import identify_records
from trailhound.records.types import ExtractedRecord, ExtractionResult
from trailhound.spec import CrawlSpec

_MAX_PAGES_WITHOUT_RECORDS = 20
_MAX_PAGES_READ_IN_FULL = 40
"""The local model reads every page of a crawl up to this size."""
_DEFAULT_GENERATIVE_TEXT_PAGES = 5
_DEFAULT_GENERATIVE_RECORD_PAGES = 20
_PAGE_FAILURE_CAUSES = ("refusal", "cut_off", "unparsable", "too_long")
"""Any other ModelError would also fail the next page, so it fails the question."""


async def search_records(
    index: SearchIndex,
    page_order: Sequence[int],
    reader: PageReader,
    *,
    spec: CrawlSpec,
    find_site: Callable[[str], str],
) -> SearchResult:
    """Read the pages of `page_order`, and return their records. `spec` is the question's.

    Without `max_pages`, a generative model reads a fixed number of pages, and the local model reads until
    _MAX_PAGES_WITHOUT_RECORDS consecutive pages add no record.
    """
    result, max_pages = SearchResult(), _get_page_limit(spec, page_count=len(page_order))
    records: dict[str, tuple[int, ExtractedRecord]] = {}
    empty_page_count = rejected_count = 0
    is_budget_spent = False
    for page_index in page_order[:max_pages]:
        if is_budget_spent or (max_pages is None and empty_page_count >= _MAX_PAGES_WITHOUT_RECORDS):
            break
        if (page := await asyncio.to_thread(index.load_page, page_index)) is None:
            continue
        try:
            extraction = await reader.extract_records(page)
            result.read_count += 1
        except (BudgetExhaustedError, ModelError) as error:
            if isinstance(error, ModelError) and error.cause not in _PAGE_FAILURE_CAUSES:
                raise
            is_budget_spent = isinstance(error, BudgetExhaustedError)
            extraction = error.partial_result or ExtractionResult([])
            result.warnings.append(f"The model did not read all of {page.url}: {error}.")
        rejected_count += extraction.rejected_count
        page_records = identify_records(
            extraction.records,
            objective=ANSWER_OBJECTIVE,
            partition="",
            url=page.url,
            key_fields=(),
            merges_passages=False,
            duplicate_scope=None if spec.is_generative else find_site(page.url),
        )
        empty_page_count = empty_page_count + 1 if page_records.keys() <= records.keys() else 0
        for identity, record in page_records.items():
            records.setdefault(identity, (page_index, record))
    result.records = list(records.values())
    if rejected_count:
        result.warnings.append(f"Records that failed the check against their page: {rejected_count:,}.")
    if result.read_count < len(page_order):
        advice = (
            "Raise the budget" if is_budget_spent else f"Set --max-pages (max_pages) to {len(page_order)}"
        )
        result.warnings.append(
            f"The model read the most promising {result.read_count:,} of {len(page_order):,} stored pages. "
            f"{advice} to read all."
        )
    return result


def _get_page_limit(spec: CrawlSpec, *, page_count: int) -> int | None:
    if spec.limits.max_pages:
        return spec.limits.max_pages
    if not spec.is_generative:
        return page_count if page_count <= _MAX_PAGES_READ_IN_FULL else None
    return _DEFAULT_GENERATIVE_TEXT_PAGES if spec.objectives[0].is_text else _DEFAULT_GENERATIVE_RECORD_PAGES
