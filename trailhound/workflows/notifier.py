"""Runs the deliveries of `notify.webhook` beside a crawl's other jobs, and once more at its end.

The pending events are in the store, so a checkpoint needs nothing from here and never waits for a receiver.
"""

import asyncio
from typing import Any

from temporalio import workflow
from temporalio.exceptions import ActivityError, is_cancelled_exception

from trailhound.engine.engine import CrawlEngine
from trailhound.engine.jobs import DeliverEventsJob
from trailhound.engine.plan import CrawlRef
from trailhound.progress import Progress
from trailhound.workflows.activity_calls import execute_job

_DELIVERY_INTERVAL_SECONDS = 1.0
_INITIAL_RETRY_SECONDS = 10.0
_MAX_RETRY_SECONDS = 900.0


class WebhookNotifier:
    """The deliveries of one engine. It does nothing unless the plan has `notify`."""

    def __init__(self, crawl_ref: CrawlRef, engine: CrawlEngine) -> None:
        self._crawl_ref = crawl_ref
        self._engine = engine
        self._plan = engine.state.plan
        self._task: asyncio.Task[None] | None = None
        self._is_due = True
        self._was_busy = False
        self.has_result = False
        """Whether a delivery has left events undelivered, or cleared them, since `schedule_delivery`."""

    def schedule_delivery(self) -> None:
        """Deliver in the background: at first what an earlier start left, then what revisits have logged."""
        if self._plan.notify is None or self._plan.is_check:
            return
        if self._was_busy and self._plan.frontier.revisit_intervals:
            self._is_due = True
        self._was_busy, self.has_result = self._engine.is_busy, False
        self._task = self._task or asyncio.create_task(self._deliver_when_due(self._plan.notify))

    def cancel_delivery(self) -> None:
        if self._task:
            self._task.cancel()
        self._task, self._is_due = None, True

    async def deliver_end_event(self, progress: Progress) -> None:
        """Deliver the pending events and the one for the final `progress`, which then names what is left."""
        if self._plan.notify is None:
            return
        self.cancel_delivery()
        await self._deliver_events(DeliverEventsJob(self._plan.notify, dict(progress)))
        progress.pop("is_notifying", None)
        progress.pop("undelivered_events", None)
        if self._engine.undelivered_events:
            progress["undelivered_events"] = self._engine.undelivered_events

    async def _deliver_when_due(self, notify: dict[str, Any]) -> None:
        retry_seconds = _INITIAL_RETRY_SECONDS
        while True:
            await workflow.wait_condition(lambda: self._is_due)
            self._is_due = False
            had_undelivered = self._engine.undelivered_events is not None
            await self._deliver_events(DeliverEventsJob(notify))
            if self._task is not asyncio.current_task():
                return
            if self._engine.undelivered_events:
                self.has_result = self._is_due = True
                await workflow.sleep(retry_seconds)
                retry_seconds = min(2 * retry_seconds, _MAX_RETRY_SECONDS)
            else:
                self.has_result, retry_seconds = had_undelivered, _INITIAL_RETRY_SECONDS
                await workflow.sleep(_DELIVERY_INTERVAL_SECONDS)

    async def _deliver_events(self, job: DeliverEventsJob) -> None:
        try:
            self._engine.undelivered_events = await execute_job(self._crawl_ref, job)
        except ActivityError as error:
            # A cancellation also arrives here. The events stay in the outbox, and the crawl must not fail.
            if not is_cancelled_exception(error):
                workflow.logger.warning("webhook events were not delivered: %s", error.cause)
