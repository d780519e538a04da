"""A Temporal plugin that registers the Crawl workflow and its activities, in our worker or a user's own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.client import Client
from temporalio.plugin import SimplePlugin
from temporalio.worker import (
    ExecuteWorkflowInput,
    Interceptor,
    Worker,
    WorkflowInboundInterceptor,
    WorkflowInterceptorClassInput,
)

from trailhound.activities.definitions import CrawlActivities
from trailhound.pipeline.checkpoints import get_body_retention_seconds
from trailhound.pipeline.context import CrawlContextCache
from trailhound.pipeline.plan_builder import Tuning
from trailhound.registry import Registry
from trailhound.store.database import Store
from trailhound.workflows.crawl import Crawl


class TrailhoundPlugin(SimplePlugin):
    """Registers the workflow and its activities. Pass it in the `plugins` of a `Worker` or a `Replayer`.

    `trust_seeds` lets a crawl reach the host and port of its own seeds even if they are private, which is
    right only where everyone who can start a workflow may reach those.
    """

    def __init__(
        self,
        registry: Registry | None = None,
        *,
        store: Store | None = None,
        trust_seeds: bool = False,
        tuning: Tuning | None = None,
    ) -> None:
        get_body_retention_seconds()  # Reports an invalid setting now, and not when a crawl ends.
        registry = registry or Registry()
        contexts = CrawlContextCache(store or Store(), registry, trusts_seeds=trust_seeds)

        @asynccontextmanager
        async def close_contexts_on_exit() -> AsyncIterator[None]:
            try:
                yield
            finally:
                await contexts.aclose()

        super().__init__(
            "trailhound",
            workflows=[Crawl],
            activities=CrawlActivities(contexts, tuning or Tuning.from_environment()).list_activities(),
            interceptors=[_RegistryInterceptor(registry)],
            run_context=close_contexts_on_exit,
        )


def make_worker(client: Client, plugin: TrailhoundPlugin, queue: str, *, drain_seconds: float = 30) -> Worker:
    """Return a worker for `queue` that gives running activities `drain_seconds` to finish at shutdown."""
    return Worker(
        client,
        task_queue=queue,
        plugins=[plugin],
        # By default the SDK hashes every loaded module to compute one, which slows startup.
        build_id="trailhound",
        graceful_shutdown_timeout=timedelta(seconds=drain_seconds),
        # These two bound how long a crawl waits for a dead worker, and cost a live one little.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
        max_heartbeat_throttle_interval=timedelta(seconds=2),
    )


class _RegistryInterceptor(Interceptor):
    """Gives each `Crawl` the registry of the worker that runs it, for its layers and seen set."""

    def __init__(self, registry: Registry) -> None:
        class InboundInterceptor(WorkflowInboundInterceptor):
            async def execute_workflow(self, input: ExecuteWorkflowInput) -> Any:
                if isinstance(crawl := workflow.instance(), Crawl):
                    crawl.registry = registry
                return await super().execute_workflow(input)

        self._inbound_interceptor = InboundInterceptor

    def workflow_interceptor_class(
        self, input: WorkflowInterceptorClassInput
    ) -> type[WorkflowInboundInterceptor] | None:
        return self._inbound_interceptor
