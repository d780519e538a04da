"""Answers a question: updates the crawl's search index, searches it, and reports what was not covered."""

import asyncio
from typing import TYPE_CHECKING

from trailhound.models import local
from trailhound.questions.coverage import describe_gaps
from trailhound.questions.passage_search import DEFAULT_RANKED_PAGES, PassageSearch
from trailhound.questions.search_index import ProgressCallback, SearchIndex
from trailhound.questions.stored_text import StoredText
from trailhound.questions.types import ANSWER_OBJECTIVE, Answer, QuestionUsage, SearchResult, StoredPageCounts
from trailhound.records.types import Record
from trailhound.spec import CrawlSpec
from trailhound.store import crawls, record_reader

if TYPE_CHECKING:
    from trailhound.models.generative import GenerativeModel

_MIN_PASSAGE_COUNT = 10


async def answer_question(
    text: StoredText, spec: CrawlSpec, *, is_agent: bool = False, on_progress: ProgressCallback | None = None
) -> Answer:
    """Return the answer to the question of `spec`, which `Question.build_spec` made.

    Raise InputError if the crawl has no text. With `is_agent`, model usage counts toward the agents' budget.
    """
    text.check_has_text(text.sources)
    (objective,) = spec.objectives
    generative_model = await asyncio.to_thread(_create_generative_model, spec)
    try:
        local_model = await asyncio.to_thread(local.load_model)
        index = SearchIndex(text.store, text.crawl_id, local_model.embedder)
        await index.update_pages(text.sources, on_progress)
        text.check_has_text(index.pages)
        search = await asyncio.to_thread(PassageSearch, index, local_model, objective)
        if objective.is_text and generative_model is None:
            page_count = spec.limits.max_pages or DEFAULT_RANKED_PAGES
            result = await asyncio.to_thread(search.rank_passages, page_count)
            del result.records[max(_MIN_PASSAGE_COUNT, page_count) :]
            usage = QuestionUsage()
        else:
            # These imports are slow, and the default question does not need them.
            from trailhound.pipeline.storage import CrawlStorage
            from trailhound.questions.budget import QuestionBudget
            from trailhound.questions.page_reader import PageReader
            from trailhound.questions.record_search import search_records

            storage = CrawlStorage(text.store, text.crawl_id, start_number=None)
            budget = QuestionBudget(storage, spec.limits, is_agent=is_agent)
            reader = PageReader(objective, local_model, generative_model, budget)
            page_order = await asyncio.to_thread(search.order_pages)
            result = await search_records(index, page_order, reader, spec=spec, find_site=text.find_site)
            usage = budget.usage
    finally:
        if generative_model is not None:
            await generative_model.aclose()
    missing_count = len(text.fetched_urls - {page.url for page in index.pages})
    gaps = describe_gaps(
        text.spec, text.progress, fetched_count=len(text.fetched_urls), missing_count=missing_count
    )
    return Answer(
        question=objective.goal,
        fields=objective.field_names,
        records=await asyncio.to_thread(_build_records, text, index, result),
        pages=StoredPageCounts(searched=len(index.pages), read=result.read_count, without_text=missing_count),
        model=usage,
        warnings=[*result.warnings, *gaps],
    )


def _create_generative_model(spec: CrawlSpec) -> GenerativeModel | None:
    if not spec.is_generative:
        return None
    from trailhound.pipeline.services import create_generative_model

    return create_generative_model(spec)


def _build_records(text: StoredText, index: SearchIndex, result: SearchResult) -> list[Record]:
    records = []
    for page_index, record in result.records:
        page = index.pages[page_index]
        records.append(
            Record(
                objective=ANSWER_OBJECTIVE,
                data=record.data,
                url=text.get_preferred_url(page.url),
                site=text.find_site(page.url),
                quote=record.quote,
                fetched_at=page.fetched_at,
                score=record.score,
            )
        )
    with crawls.open_read_session(text.store, text.crawl_id) as session:
        return list(record_reader.attach_metadata(session, records))
