"""A Temporal server with default settings and worker processes, and statistics of workflow histories."""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from temporalio.client import Client

from benchmarks.speed.commands import TRAILHOUND_PATH, Workspace, create_workspace
from trailhound.runtime.server import EmbeddedServer


@contextlib.contextmanager
def run_default_server(worker_count: int) -> Iterator[Workspace]:
    """Start an untuned server and `worker_count` workers, and yield a workspace that uses them."""
    with (
        create_workspace(TRAILHOUND_ALLOW_PRIVATE="127.0.0.0/8") as workspace,
        contextlib.ExitStack() as stack,
    ):
        server = EmbeddedServer(workspace.directory / "temporal", tuned=False)
        server.launch()
        stack.callback(server.stop)
        workspace.environment["TEMPORAL_ADDRESS"] = asyncio.run(server.wait_until_ready())
        for _ in range(worker_count):
            stack.enter_context(workspace.run_in_background(TRAILHOUND_PATH, "worker"))
        yield workspace


@dataclass
class RunStats:
    """The size and timing of one workflow run's history. Lease times are Unix times, or 0 if it has none."""

    event_count: int = 0
    megabytes: float = 0
    max_event_bytes: int = 0
    max_task_seconds: float = 0
    last_lease_end: float = 0
    first_lease_start: float = 0


async def load_run_stats(address: str, crawl_id: str) -> list[RunStats]:
    """Return the statistics of each run of the crawl, oldest first."""
    client = await Client.connect(address)
    runs = []
    run_id: str | None = (await client.get_workflow_handle(crawl_id).describe()).run_id
    while run_id:
        history = await client.get_workflow_handle(crawl_id, run_id=run_id).fetch_history()
        run = RunStats(event_count=len(history.events))
        lease_event_ids = set()
        task_start = 0.0
        for event in history.events:
            timestamp = event.event_time.ToNanoseconds() / 1e9
            run.megabytes += event.ByteSize() / 1e6
            run.max_event_bytes = max(run.max_event_bytes, event.ByteSize())
            if event.HasField("workflow_task_started_event_attributes"):
                task_start = timestamp
            elif event.HasField("workflow_task_completed_event_attributes"):
                run.max_task_seconds = max(run.max_task_seconds, timestamp - task_start)
            elif event.activity_task_scheduled_event_attributes.activity_type.name == "trailhound.fetch":
                lease_event_ids.add(event.event_id)
                run.first_lease_start = run.first_lease_start or timestamp
            elif event.activity_task_completed_event_attributes.scheduled_event_id in lease_event_ids:
                run.last_lease_end = timestamp
        runs.append(run)
        run_id = history.events[0].workflow_execution_started_event_attributes.continued_execution_run_id
    return runs[::-1]


def describe_runs(runs: list[RunStats]) -> str:
    return (
        f"{len(runs)} runs; at most {max(run.event_count for run in runs)} events and "
        f"{max(run.megabytes for run in runs):.1f} MB a history, "
        f"{max(run.max_event_bytes for run in runs) / 1e6:.2f} MB a payload, "
        f"{max(run.max_task_seconds for run in runs):.2f} s a workflow task"
    )
