"""Runs a task: cache lookup, budget reservation, the request, and subtasks if the task is too large."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from trailhound.models.generative.budget import ModelBudget
from trailhound.models.generative.errors import BudgetExhaustedError, ModelError
from trailhound.models.generative.prompt import JsonReply, ModelTask, Prompt, parse_reply

if TYPE_CHECKING:
    from trailhound.models.generative.endpoint import ModelEndpoint, OverflowCause

_FINAL_ATTEMPT_OUTPUT_FACTOR = 4
_FINAL_ATTEMPT_LABEL = "last try"
"""Hashed into cache keys, so the value must not change."""
_MAX_CUT_OFF_TASKS = 2
_MIN_SPLIT_DATA_LENGTH = 800
"""Up to this many characters of data, the instructions dominate a call's cost and a split saves little."""
_OVERFLOW_MESSAGES = {
    "cut_off": "The model reached its output limit even on the smallest piece of text.",
    "too_long": "The objective and the smallest piece of text do not fit the model's context. "
    "With Ollama, raise OLLAMA_CONTEXT_LENGTH for both the server and the worker.",
}


class ModelCaller:
    """Sends tasks to one endpoint, within one budget."""

    def __init__(self, endpoint: ModelEndpoint, budget: ModelBudget) -> None:
        self._endpoint = endpoint
        self._budget = budget

    async def iter_replies[T: ModelTask](self, *tasks: T) -> AsyncIterator[tuple[T, JsonReply]]:
        """Yield each of `tasks` with its reply or, if it overflows, each of its subtasks with theirs.

        A task that overflows and cannot be split is skipped, and raises a non-retryable ModelError after
        the others have run. _MAX_CUT_OFF_TASKS end the run early, since each is billed in full.
        """
        overflows: list[OverflowCause] = []
        for task in tasks:
            async for subtask, reply in self._iter_outcomes(task, min_output_tokens=0):
                if isinstance(reply, dict):
                    yield subtask, reply
                    continue
                overflows.append(reply)
                if overflows.count("cut_off") == _MAX_CUT_OFF_TASKS:
                    raise _make_overflow_error("cut_off")
        if overflows:
            raise _make_overflow_error(overflows[0])

    async def _iter_outcomes[T: ModelTask](
        self, task: T, min_output_tokens: int
    ) -> AsyncIterator[tuple[T, JsonReply | OverflowCause]]:
        """Yield the reply or the overflow of `task` or, recursively, of its subtasks.

        A task without subtasks whose reply is cut off gets one more attempt with a higher output limit.
        """
        prompt, subtasks = task.build_prompt(), task.create_subtasks()
        max_output_tokens = max(prompt.max_output_tokens, min_output_tokens)
        reply = await self._get_reply(task, prompt, max_output_tokens)
        if reply == "cut_off" and not subtasks:
            reply = await self._get_final_reply(
                task, prompt, max_output_tokens * _FINAL_ATTEMPT_OUTPUT_FACTOR
            )
        if isinstance(reply, dict) or not subtasks:
            yield task, reply
            return
        subtask_output_tokens = max_output_tokens if reply == "cut_off" else 0
        for subtask in subtasks:
            async for outcome in self._iter_outcomes(subtask, subtask_output_tokens):
                yield outcome

    async def _get_reply(
        self, task: ModelTask, prompt: Prompt, max_output_tokens: int
    ) -> JsonReply | OverflowCause:
        """Return the cached reply or request one. Return `too_long` if the budget requires a split."""
        key = self._make_cache_key(prompt)
        if (cached := await self._load_cached_reply(key)) is not None:
            return cached
        can_split = len(prompt.data) > _MIN_SPLIT_DATA_LENGTH and task.is_split_lossless
        if can_split and await self._was_split(task):
            return "too_long"
        try:
            return await self._request_reply(task, prompt, max_output_tokens, key)
        except BudgetExhaustedError:
            # A reservation is several times the typical cost, so the remaining budget may cover the subtasks.
            if can_split and task.create_subtasks():
                return "too_long"
            raise

    async def _get_final_reply(
        self, task: ModelTask, prompt: Prompt, max_output_tokens: int
    ) -> JsonReply | OverflowCause:
        """Make the final attempt under its own cache key. An overflow is not cached, to allow a retry."""
        key = self._make_cache_key(prompt, _FINAL_ATTEMPT_LABEL)
        if (cached := await self._load_cached_reply(key)) is not None:
            return cached
        return await self._request_reply(task, prompt, max_output_tokens, key, cache_overflow=False)

    async def _was_split(self, task: ModelTask) -> bool:
        """Return whether the first subtask of `task`, at any depth, has a cache entry.

        That entry is the only record of a split that the budget caused.
        """
        while len(task.build_prompt().data) > _MIN_SPLIT_DATA_LENGTH and (subtasks := task.create_subtasks()):
            task = subtasks[0]
            if await self._load_cached_reply(self._make_cache_key(task.build_prompt())) is not None:
                return True
        return False

    async def _request_reply(
        self,
        task: ModelTask,
        prompt: Prompt,
        max_output_tokens: int,
        key: str,
        *,
        cache_overflow: bool = True,
    ) -> JsonReply | OverflowCause:
        """Reserve the maximum cost, send the request and settle. A cancelled call is charged the maximum."""
        request = self._endpoint.build_request(prompt, max_output_tokens)
        has_lossless_split = task.is_split_lossless and bool(task.create_subtasks())
        if self._endpoint.may_truncate(request, use_estimate=not has_lossless_split):
            return "too_long"
        await self._budget.reserve(request.max_cost)
        cost, response_to_cache = request.max_cost, None
        try:
            result = await self._endpoint.send_request(request)
            cost = result.cost
            if result.error:
                raise result.error
            reply = result.overflow or parse_reply(result.text, task)
            # Cache an overflow only if subtasks or a final attempt follow it. A failure must stay retryable.
            has_next_attempt = cache_overflow and (reply == "cut_off" or task.create_subtasks())
            if isinstance(reply, dict) or has_next_attempt:
                response_to_cache = json.dumps(reply)
            return reply
        finally:
            await asyncio.shield(self._budget.settle(request.max_cost, cost, key, response_to_cache))

    async def _load_cached_reply(self, key: str) -> JsonReply | OverflowCause | None:
        response = await self._budget.load_response(key)
        return None if response is None else json.loads(response)

    def _make_cache_key(self, prompt: Prompt, attempt_label: str = "") -> str:
        serialized = json.dumps([self._endpoint.model_name, prompt.instructions, prompt.data, attempt_label])
        return hashlib.sha256(serialized.encode()).hexdigest()


def _make_overflow_error(cause: OverflowCause) -> ModelError:
    return ModelError(cause, _OVERFLOW_MESSAGES[cause], retryable=False)
