"""What extraction, rating and judgment share: the crawl's model budget, and the handling of failed calls."""

import logging

from msgspec.structs import replace

from trailhound.engine.results import ModelResult, ModelUsage
from trailhound.models.generative import BudgetExhaustedError, CallCost, KeyRefusedError, ModelError
from trailhound.pipeline.attempt import ActivityAttempt, RetryLaterError
from trailhound.pipeline.plan_builder import build_backoff
from trailhound.pipeline.storage import CrawlStorage
from trailhound.spec import CrawlSpec, Limits
from trailhound.store import model_cache
from trailhound.store.session import Session

_EXTRA_MODEL_RETRIES = 2
"""A model call gets more retries than a page, because one outage affects every page."""
logger = logging.getLogger("trailhound")


class StoredBudget:
    """The `ModelBudget` of a crawl. It is in the store, so all workers and restarts share it.

    A call whose worker dies before `settle` stays charged at its maximum, because the provider may bill it.
    """

    def __init__(self, storage: CrawlStorage, limits: Limits) -> None:
        self._storage = storage
        self._limits = limits

    async def load_response(self, key: str) -> str | None:
        responses = await self._storage.read(lambda session: model_cache.load_responses(session, [key]))
        return responses.get(key)

    async def reserve(self, max_cost: CallCost, /) -> None:
        is_reserved = await self._storage.write(
            lambda session: model_cache.reserve_budget(session, self._limits, max_cost.tokens, max_cost.usd)
        )
        if not is_reserved:
            raise BudgetExhaustedError("the model budget is spent")

    async def settle(self, reserved: CallCost, used: CallCost, key: str, response: str | None, /) -> None:
        def write_usage(session: Session) -> None:
            model_cache.add_usage(
                session, calls=0, tokens=used.tokens - reserved.tokens, usd=used.usd - reserved.usd
            )
            model_cache.save_responses(session, {} if response is None else {key: response})

        await self._storage.write(write_usage)


async def load_model_usage(storage: CrawlStorage, spec: CrawlSpec) -> ModelUsage | None:
    """Return the crawl's total usage, or None if its model has no budget."""
    return await storage.read(_load_usage) if spec.is_generative else None


def _load_usage(session: Session) -> ModelUsage:
    return replace(model_cache.get_usage(session), has_response=model_cache.has_responses(session))


class ModelErrorHandler:
    """Decides what a failed model call or handler means for one activity attempt and its `result`."""

    def __init__(self, spec: CrawlSpec, attempt: ActivityAttempt, result: ModelResult) -> None:
        self._backoff = build_backoff(spec)
        self._attempt = attempt
        self._result = result

    def handle_error(self, error: Exception) -> None:
        """Record `error` in the result, or raise to retry the activity or to fail the crawl."""
        if isinstance(error, KeyRefusedError):
            raise error
        if isinstance(error, BudgetExhaustedError):
            self._result.failure_kind = "budget"
            return
        max_retries, is_retryable, retry_after = self._backoff.count, True, 0.0
        if isinstance(error, ModelError):
            # The workflow waits for an unreachable model, so the activity need not.
            max_retries += 0 if error.cause == "unreachable" else _EXTRA_MODEL_RETRIES
            is_retryable, retry_after = error.retryable, error.retry_after or 0
        if is_retryable and self._attempt.number <= max_retries:
            delay = self._backoff.compute_delay(self._attempt.number - 1, self._attempt.activity_id)
            raise RetryLaterError(error, max(delay, retry_after))
        logger.warning("%s failed: %s", self._attempt.activity_type, error)
        self._result.failure_kind, self._result.error = "failed", str(error)[:500]
        if isinstance(error, ModelError):
            self._result.failure_cause, self._result.retry_after = error.cause, retry_after
