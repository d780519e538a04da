"""The `RecordExtractor` interface, and its implementations for the local model and for generative models.

An objective with `selectors` or `examples` needs neither: the parse stage extracts its records.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from trailhound.extraction.induction.samples import RecordData
from trailhound.models import local
from trailhound.models.block_filter import has_quote_from_prose, select_relevant_blocks
from trailhound.models.generative import BudgetExhaustedError, GenerativeModel, ModelError
from trailhound.objectives.record_rules import get_score_floor, get_top_score_floor
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.model_budget import ModelErrorHandler, StoredBudget
from trailhound.pipeline.selector_replay import ReplayCoordinator, SelectorReplayer
from trailhound.pipeline.services import CrawlServices
from trailhound.pipeline.storage import CrawlStorage
from trailhound.records.types import ExtractionResult
from trailhound.spec import Objective
from trailhound.store.record_writer import PageRecords
from trailhound.web.html.page import Page


class ExtractionRequest(Struct):
    """One page to extract for one objective."""

    objective: Objective
    page: Page
    page_records: PageRecords
    """The page's URL, site and visit, with no records yet."""
    best_scores: Sequence[float]
    """The scores of the objective's best passages so far, best first."""


class ExtractionOutput(Struct):
    """The records to write for an `ExtractionRequest`."""

    page_records: PageRecords
    corrections: list[PageRecords] = []
    """Records that replace those of other pages."""


class RecordExtractor(Protocol):
    """Extracts records with a model."""

    async def extract_records(
        self, request: ExtractionRequest, error_handler: ModelErrorHandler
    ) -> ExtractionOutput:
        """Return the page's records. After a handled error they are marked `is_partial`."""


def create_record_extractor(
    config: CrawlConfig, services: CrawlServices, storage: CrawlStorage
) -> RecordExtractor:
    """Return the extractor for the crawl's `model`."""
    if services.generative_model is not None:
        return GenerativeRecordExtractor(services.generative_model, config, services, storage)
    return LocalRecordExtractor(config, storage)


async def _accept_all_records(objective: Objective, records: list[RecordData]) -> bool:
    """Return True, because the local model does not filter the records of a list by the goal."""
    return True


async def _iter_stored_requests(
    coordinator: ReplayCoordinator, request: ExtractionRequest, urls: list[str]
) -> AsyncIterator[ExtractionRequest]:
    """Yield `request` for each other page of `urls`, all of the same site, that the store has."""
    for url in urls:
        if stored := await coordinator.storage.load_page(url, keeps_routes=coordinator.keeps_routes):
            page_records = replace(request.page_records, url=url, fetched_at=stored.fetched_at)
            yield replace(request, page=stored.page, page_records=page_records)


class LocalRecordExtractor:
    """Ranks a page's passages, or extracts its typed records, with the local model."""

    def __init__(self, config: CrawlConfig, storage: CrawlStorage) -> None:
        self._config = config
        self._coordinator = ReplayCoordinator(
            _accept_all_records, storage, keeps_routes=config.keeps_routes, is_local=True
        )

    async def extract_records(
        self, request: ExtractionRequest, error_handler: ModelErrorHandler
    ) -> ExtractionOutput:
        if request.objective.is_text:
            return ExtractionOutput(await asyncio.to_thread(self._rank_passages, request))
        allows_replay = await asyncio.to_thread(lambda: local.load_model().allows_replay(request.objective))
        if request.page_records.visit > 0 or not allows_replay:
            return ExtractionOutput(await self._extract_fields(request))
        site = request.page_records.site
        replayer = SelectorReplayer(self._coordinator, request.objective, site, request.page)
        if records := await replayer.replay_selectors():
            return ExtractionOutput(await self._extract_fields(request, ExtractionResult(records)))
        page_records = await self._extract_fields(request)
        disproved_urls = await replayer.check_selectors(page_records)
        other_requests = _iter_stored_requests(self._coordinator, request, disproved_urls)
        return ExtractionOutput(
            page_records, [await self._extract_fields(other) async for other in other_requests]
        )

    async def _extract_fields(
        self, request: ExtractionRequest, replayed: ExtractionResult | None = None
    ) -> PageRecords:
        """Return the `replayed` records or else the model's, with their origins."""

        def build_result() -> ExtractionResult:
            model, objective = local.load_model(), request.objective
            result = replayed or model.extract_records(objective, request.page)
            if objective.name not in self._config.local_field_objectives:
                return result
            return replace(result, records=model.attach_origins(objective, request.page, result.records))

        return request.page_records.with_result(await asyncio.to_thread(build_result))

    def _rank_passages(self, request: ExtractionRequest) -> PageRecords:
        """Keep the relevant passages. Unless a threshold or a target is set, keep the best so far too."""
        objective = request.objective
        if (objective.threshold, objective.target_items, objective.target_pages) != (None, None, None):
            floor = min_score = objective.relevance_threshold
        else:
            best_scores = request.best_scores if request.page_records.visit == 0 else []
            floor = get_top_score_floor(best_scores)
            min_score = min(get_score_floor(best_scores), objective.relevance_threshold)
        passages = local.load_model().rank_passages(objective, request.page, floor)
        return replace(
            request.page_records,
            records=[passage for passage in passages if (passage.score or 0) >= min_score],
            score=max((passage.score or 0 for passage in passages), default=0),
        )


class GenerativeRecordExtractor:
    """Extracts with selectors learned from the model's records where they apply, and else with the model."""

    def __init__(
        self, model: GenerativeModel, config: CrawlConfig, services: CrawlServices, storage: CrawlStorage
    ) -> None:
        self._model = model
        self._services = services
        self._budget = StoredBudget(storage, config.spec.limits)
        self._coordinator = ReplayCoordinator(
            partial(model.accepts_all_records, self._budget),
            storage,
            keeps_routes=config.keeps_routes,
            is_local=False,
        )

    async def extract_records(
        self, request: ExtractionRequest, error_handler: ModelErrorHandler
    ) -> ExtractionOutput:
        # A revisit reports changes, and a switch between model and selectors must not look like one.
        if request.objective.is_text or request.page_records.visit > 0:
            return ExtractionOutput(await self._extract_with_model(request, error_handler))
        replayer = SelectorReplayer(
            self._coordinator, request.objective, request.page_records.site, request.page
        )
        if records := await replayer.replay_selectors():
            return ExtractionOutput(replace(request.page_records, records=records))
        with replayer.track_model_call():
            page_records = await self._extract_with_model(request, error_handler)
            disproved_urls = [] if page_records.is_partial else await replayer.check_selectors(page_records)
        try:
            corrections = [
                other.page_records.with_result(await self._call_model(other.objective, other.page))
                async for other in _iter_stored_requests(self._coordinator, request, disproved_urls)
            ]
        except (ModelError, BudgetExhaustedError) as error:
            error_handler.handle_error(error)
            corrections = []
        return ExtractionOutput(page_records, corrections)

    async def _extract_with_model(
        self, request: ExtractionRequest, error_handler: ModelErrorHandler
    ) -> PageRecords:
        try:
            result = await self._call_model(request.objective, request.page)
        except (ModelError, BudgetExhaustedError) as error:
            error_handler.handle_error(error)
            records = error.partial_result.records if error.partial_result else []
            return replace(request.page_records, records=records, is_partial=True)
        return request.page_records.with_result(result)

    async def _call_model(self, objective: Objective, page: Page) -> ExtractionResult:
        """Send the model the page, without the long prose that the local model finds unrelated."""

        def score_texts(texts: Sequence[str]) -> list[float] | None:
            local_model = self._services.load_optional_local_model()
            return local_model.score_texts(objective, texts) if local_model else None

        blocks = await asyncio.to_thread(
            lambda: select_relevant_blocks(page.all_blocks, score_texts, is_text=objective.is_text)
        )
        result = await self._model.extract_records(self._budget, objective, page, blocks)
        if blocks is not None and not objective.is_text and has_quote_from_prose(result, blocks):
            # The records appear in prose, so the prose that was left out may contain more.
            return await self._model.extract_records(self._budget, objective, page)
        return result
