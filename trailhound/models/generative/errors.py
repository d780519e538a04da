"""The exceptions that a call to a generative model can raise."""

from typing import Any

from trailhound.errors import TrailhoundError


class IncompleteTaskError(TrailhoundError):
    """Base class of the errors that interrupt a task, possibly after some of its calls succeeded."""

    partial_result: Any = None
    """The result of the successful calls: an ExtractionResult, or ratings with None for unrated links."""


class ModelError(IncompleteTaskError):
    """A model call failed.

    `cause` is one of unreachable, overloaded, outage, timeout, rate_limit, refusal, cut_off, unparsable,
    too_long, rejected and key_refused. `retry_after` is the delay in seconds that the provider requested.
    """

    def __init__(
        self, cause: str, message: str, *, retryable: bool = True, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.cause = cause
        self.retryable = retryable
        self.retry_after = retry_after


class KeyRefusedError(ModelError):
    """The API key is invalid, the model is unknown or the account has no credit. The operator must act."""

    def __init__(self, message: str) -> None:
        super().__init__("key_refused", message, retryable=False)


class BudgetExhaustedError(IncompleteTaskError):
    """The next call could exceed the limit on calls, tokens or dollars."""
