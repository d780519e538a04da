"""The interface to the budget and the response cache, which every model call goes through."""

from typing import Protocol

from msgspec import Struct


class CallCost(Struct, frozen=True):
    """The cost of one model call. `usd` is 0 for a model without a known price."""

    tokens: int
    usd: float


class ModelBudget(Protocol):
    """A crawl's limits on model usage, and its cache of responses."""

    async def load_response(self, key: str) -> str | None:
        """Return the response cached under `key`, or None."""

    async def reserve(self, max_cost: CallCost) -> None:
        """Count one call and reserve `max_cost` for it, or raise BudgetExhaustedError and change nothing."""

    async def settle(self, reserved: CallCost, used: CallCost, key: str, response: str | None) -> None:
        """Atomically replace `reserved` with `used`, and cache `response` under `key` unless it is None."""
