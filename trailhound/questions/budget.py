"""The `ModelBudget` of one question. It leaves the crawl's own usage and limits unchanged."""

from functools import partial

from trailhound.models.generative import BudgetExhaustedError, CallCost
from trailhound.pipeline.storage import CrawlStorage
from trailhound.questions.types import QuestionUsage
from trailhound.spec import Limits
from trailhound.store import model_cache, question_usage


class QuestionBudget:
    """Applies `limits` in memory, and caches responses with the crawl's, so a repeated question is free.

    With `is_agent`, each amount is also stored, where it counts toward the agents' budget.
    """

    def __init__(self, storage: CrawlStorage, limits: Limits, *, is_agent: bool) -> None:
        self.usage = QuestionUsage()
        self._storage = storage
        self._limits = limits
        self._is_agent = is_agent

    async def load_response(self, key: str) -> str | None:
        return (await self._storage.read(partial(model_cache.load_responses, keys=[key]))).get(key)

    async def reserve(self, max_cost: CallCost) -> None:
        usage, limits = self.usage, self._limits
        for name, total, limit in (
            ("max_model_calls", usage.calls + 1, limits.max_model_calls),
            ("max_tokens", usage.tokens + max_cost.tokens, limits.max_tokens),
            ("max_usd", usage.usd + max_cost.usd, limits.max_usd),
        ):
            if limit is not None and total > limit:
                raise BudgetExhaustedError(f"the next model call could exceed {name}={limit:g}")
        usage.calls += 1
        await self._add_usage(max_cost.tokens, max_cost.usd)

    async def settle(self, reserved: CallCost, used: CallCost, key: str, response: str | None) -> None:
        if response is not None:
            await self._storage.write(partial(model_cache.save_responses, responses={key: response}))
        await self._add_usage(used.tokens - reserved.tokens, used.usd - reserved.usd)

    async def _add_usage(self, tokens: int, usd: float) -> None:
        self.usage.tokens += tokens
        self.usage.usd = max(0.0, self.usage.usd + usd)
        if self._is_agent:
            await self._storage.write(partial(question_usage.add_usage, tokens=tokens, usd=usd))
