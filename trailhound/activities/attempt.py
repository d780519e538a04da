"""Gives the pipeline access to the running Temporal activity."""

import contextlib

import msgspec
from temporalio import activity
from temporalio.service import RPCError

from trailhound.engine.jobs import EARLY_RESULT_SIGNAL
from trailhound.engine.results import ChunkedResult


class TemporalAttempt:
    """The `ActivityAttempt` of the activity in which it is created."""

    def __init__(self) -> None:
        info = activity.info()
        self.number = info.attempt
        self.activity_id = info.activity_id
        self.activity_type = info.activity_type
        self.workflow_id = info.workflow_id or ""
        self.run_id = info.workflow_run_id or ""

    def is_worker_shutting_down(self) -> bool:
        return activity.is_worker_shutdown()

    async def send_early_result(self, lease_number: int, result: ChunkedResult) -> None:
        workflow = activity.client().get_workflow_handle(self.workflow_id, run_id=self.run_id)
        # The activity's final result repeats this one, so a lost signal only costs time.
        with contextlib.suppress(RPCError):
            await workflow.signal(
                EARLY_RESULT_SIGNAL, args=[self.run_id, lease_number, msgspec.to_builtins(result)]
            )
