"""An in-memory implementation of the ModelBudget protocol."""

from math import inf

from trailhound.models.generative import BudgetExhaustedError


class MemoryBudget:
    def __init__(self, max_calls=inf, max_tokens=inf, max_usd=inf):
        self.max_calls, self.max_tokens, self.max_usd = max_calls, max_tokens, max_usd
        self.calls = self.tokens = self.usd = 0
        self.responses = {}
        self.settlements = []
        """The reserved and the used cost of each call."""

    async def load_response(self, key):
        return self.responses.get(key)

    async def reserve(self, max_cost):
        tokens, usd = self.tokens + max_cost.tokens, self.usd + max_cost.usd
        if self.calls >= self.max_calls or tokens > self.max_tokens or usd > self.max_usd:
            raise BudgetExhaustedError("The model budget is spent.")
        self.calls, self.tokens, self.usd = self.calls + 1, tokens, usd

    async def settle(self, reserved, used, key, response):
        self.tokens += used.tokens - reserved.tokens
        self.usd += used.usd - reserved.usd
        self.settlements.append((reserved, used))
        if response is not None:
            self.responses[key] = response
