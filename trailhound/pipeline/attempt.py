"""What the pipeline knows about the activity attempt that runs it, without importing Temporal."""

from typing import Protocol

from trailhound.engine.results import ChunkedResult


class ActivityAttempt(Protocol):
    """One attempt of one activity. `activities.attempt.TemporalAttempt` implements it."""

    number: int
    """1 for the first attempt."""
    activity_id: str
    activity_type: str
    workflow_id: str
    run_id: str

    def is_worker_shutting_down(self) -> bool:
        """Return whether the worker has been asked to stop."""

    async def send_early_result(self, lease_number: int, result: ChunkedResult) -> None:
        """Signal part of a lease's result to the workflow. Delivery is not guaranteed."""


class RetryLaterError(Exception):
    """Asks Temporal to retry the activity after `delay_seconds`, because of `cause`."""

    def __init__(self, cause: Exception, delay_seconds: float) -> None:
        super().__init__(str(cause))
        self.cause = cause
        self.delay_seconds = delay_seconds
