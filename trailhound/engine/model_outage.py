"""Decides whether failed model jobs amount to an outage, and when to try the model again."""

from msgspec import Struct

from trailhound.engine.results import ExtractResult, ModelResult
from trailhound.frontier.frontier import FrontierPlan

_OUTAGE_CAUSES = ("unreachable", "rate_limit")
_AMBIGUOUS_CAUSES = ("overloaded", "outage", "timeout")
"""A server error or a timeout, which one prompt can also cause."""
_MAX_AMBIGUOUS_FAILURES = 3


class ModelOutage(Struct, omit_defaults=True):
    """The consecutive transient failures of model jobs. It is stored in checkpoints."""

    cause: str = ""
    failure_count: int = 0
    started_at: float | None = None
    """None until the failures amount to an outage."""
    retry_count: int = 0
    retry_at: float = 0
    has_timed_out: bool = False

    def record_failure(self, result: ModelResult, plan: FrontierPlan, now: float) -> bool:
        """Record a transient failure, and return whether the model is in an outage."""
        self.cause = result.failure_cause
        self.failure_count += 1
        if self.started_at is None:
            if not _starts_outage(result) and self.failure_count < _MAX_AMBIGUOUS_FAILURES:
                return False
            self.started_at = now
        # The jobs that were in flight together are one attempt.
        if now >= self.retry_at:
            timeout_at = self.started_at + plan.outage_timeout
            self.has_timed_out = now >= timeout_at
            self.retry_at = plan.backoff.compute_probe_time(self.retry_count, timeout_at, now)
            self.retry_count += 1
        self.retry_at = max(self.retry_at, now + result.retry_after)
        return True


def is_transient_failure(result: ModelResult) -> bool:
    return result.failure_kind == "failed" and result.failure_cause in (*_OUTAGE_CAUSES, *_AMBIGUOUS_CAUSES)


def _starts_outage(result: ModelResult) -> bool:
    """Return whether one such failure suffices. Only a failed extraction would leave records missing."""
    is_overloaded_extraction = result.failure_cause == "overloaded" and isinstance(result, ExtractResult)
    return result.failure_cause in _OUTAGE_CAUSES or is_overloaded_extraction
