"""Extracts one stored page's records for a question, with the local model or a generative one."""

import asyncio
from functools import partial

from trailhound.models.block_filter import select_relevant_blocks
from trailhound.models.generative import GenerativeModel, ModelBudget, ModelError
from trailhound.models.local.model import LocalModel
from trailhound.records.types import ExtractionResult
from trailhound.spec import Objective
from trailhound.web.html.page import Page

_RETRY_DELAYS_SECONDS = (0.5, 2.0)
_MAX_RETRY_AFTER_SECONDS = 30


class PageReader:
    """Reads pages with `generative_model`, or with `local_model` if that is None."""

    def __init__(
        self,
        objective: Objective,
        local_model: LocalModel,
        generative_model: GenerativeModel | None,
        budget: ModelBudget,
    ) -> None:
        self._objective = objective
        self._local_model = local_model
        self._generative_model = generative_model
        self._budget = budget

    async def extract_records(self, page: Page) -> ExtractionResult:
        """Return the page's records. Raise BudgetExhaustedError, or ModelError after the retries."""
        objective = self._objective
        if self._generative_model is None:
            return await asyncio.to_thread(self._local_model.extract_records, objective, page)
        blocks = None
        if objective.is_text:  # Any block may hold a typed record, so those pages are sent whole.
            score_texts = partial(self._local_model.score_texts, objective)
            blocks = await asyncio.to_thread(
                select_relevant_blocks, page.all_blocks, score_texts, is_text=True
            )
        call_model = partial(self._generative_model.extract_records, self._budget, objective, page, blocks)
        for delay in _RETRY_DELAYS_SECONDS:
            try:
                return await call_model()
            except ModelError as error:
                if not error.retryable:
                    raise
                await asyncio.sleep(min(max(delay, error.retry_after or 0), _MAX_RETRY_AFTER_SECONDS))
        return await call_model()
