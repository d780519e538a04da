"""The generative model's interface to the rest of the crawler."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from trailhound.models.generative.budget import ModelBudget
from trailhound.models.generative.caller import ModelCaller
from trailhound.models.generative.errors import IncompleteTaskError
from trailhound.models.generative.extraction_result import build_extraction_result
from trailhound.models.generative.extraction_task import ScopeTask, create_extraction_tasks
from trailhound.models.generative.judge_task import Verdict, judge_evidence
from trailhound.models.generative.providers import create_client
from trailhound.models.generative.rating_task import create_rating_tasks
from trailhound.records.types import ExtractionResult
from trailhound.spec import Objective
from trailhound.web.html.page import Page
from trailhound.web.html.types import Block, Link


class GenerativeModel:
    """A hosted or self-hosted language model, named as `provider:name`.

    Each method makes its calls sequentially, and pays only for those that are not in the budget's cache.
    A failure raises ModelError or BudgetExhaustedError. For ratings and extractions, the error carries the
    result of the calls that succeeded.
    """

    def __init__(self, name: str) -> None:
        client = create_client(name)
        # This import needs an optional dependency. If it is missing, create_client has already said which.
        from trailhound.models.generative.endpoint import ModelEndpoint

        self._endpoint = ModelEndpoint(name, client)
        self.is_priced = self._endpoint.is_priced

    async def rate_links(
        self, budget: ModelBudget, objective: Objective, links: Sequence[Link]
    ) -> list[float | None]:
        """Return a score from 0 to 100 for each link, or None where the reply has no valid score."""
        caller = ModelCaller(self._endpoint, budget)
        scores: list[float | None] = [None] * len(links)
        try:
            async for task, reply in caller.iter_replies(*create_rating_tasks(objective, links)):
                scores[task.offset : task.offset + len(task.links)] = task.parse_scores(reply)
        except IncompleteTaskError as error:
            error.partial_result = scores
            raise
        return scores

    async def extract_records(
        self, budget: ModelBudget, objective: Objective, page: Page, blocks: Sequence[Block] | None = None
    ) -> ExtractionResult:
        """Return the records of `page`. If `blocks` is given, it is sent instead of the whole main text."""
        caller = ModelCaller(self._endpoint, budget)
        task_replies = []
        try:
            tasks = await asyncio.to_thread(create_extraction_tasks, objective, page, blocks)
            async for task_reply in caller.iter_replies(*tasks):
                task_replies.append(task_reply)
        except IncompleteTaskError as error:
            error.partial_result = await asyncio.to_thread(build_extraction_result, task_replies)
            raise
        return await asyncio.to_thread(build_extraction_result, task_replies)

    async def judge_objective(
        self, budget: ModelBudget, objective: Objective, evidence: Sequence[Mapping[str, Any]]
    ) -> Verdict:
        """Return whether `evidence` satisfies `done_when`. Its items have `data`, `url` and `quote`."""
        return await judge_evidence(ModelCaller(self._endpoint, budget), objective, evidence)

    async def accepts_all_records(
        self, budget: ModelBudget, objective: Objective, records: Sequence[Mapping[str, Any]]
    ) -> bool:
        """Return True if the goal accepts every record of the same kind as `records`, False if it filters."""
        task_replies = ModelCaller(self._endpoint, budget).iter_replies(ScopeTask(objective, records))
        return all([reply["every"] async for _, reply in task_replies])

    async def aclose(self) -> None:
        await self._endpoint.aclose()
