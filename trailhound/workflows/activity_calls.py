"""Runs jobs as activities, and saves and loads checkpoints.

Payloads are raw JSON that bypasses the payload converter, so a worker may use any converter.
"""

from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy

from trailhound.engine.jobs import HaltJob, Job, LoadCheckpointChunkJob, SaveCheckpointChunkJob
from trailhound.engine.plan import CrawlRef
from trailhound.engine.results import CheckpointRef
from trailhound.payloads import from_payload, to_payload

HEARTBEAT_TIMEOUT = timedelta(seconds=8)
"""The time after which the jobs of a dead worker are retried on another worker."""
_RETRY_POLICY = RetryPolicy(
    initial_interval=timedelta(milliseconds=200), maximum_interval=timedelta(seconds=10)
)
"""Unlimited attempts, so that a crawl survives an outage. Activities mark permanent errors non-retryable."""
_MAX_CHECKPOINT_CHUNK_BYTES = 360_000


async def execute_job(crawl: CrawlRef | None, job: Job) -> Any:
    """Run `job` as an activity and return its `result_type`. `crawl` is None only for `OpenCrawlJob`."""
    result = await workflow.execute_activity(
        job.activity,
        args=[to_payload(crawl), to_payload(job)],
        result_type=RawValue,
        start_to_close_timeout=timedelta(days=1),
        heartbeat_timeout=HEARTBEAT_TIMEOUT,
        retry_policy=_RETRY_POLICY,
        summary=job.summary,
    )
    return from_payload(result, job.result_type)


def start_halt_activity(crawl: CrawlRef, job: HaltJob) -> None:
    """Start `job` as a local activity, because leases keep making requests while it waits in a task queue.

    It is neither awaited nor retried: a lease that misses the halt still ends at its deadline.
    """
    handle = workflow.start_local_activity(
        job.activity,
        args=[to_payload(crawl), to_payload(job)],
        start_to_close_timeout=timedelta(seconds=3),
        retry_policy=RetryPolicy(maximum_attempts=1),
    )
    # Retrieve any exception, so that asyncio does not log it as unhandled.
    handle.add_done_callback(lambda task: task.cancelled() or task.exception())


async def save_checkpoint_chunks(crawl: CrawlRef, number: int, data: bytes) -> CheckpointRef:
    """Save `data` as the uncommitted checkpoint `number`, in chunks that each fit in a payload."""
    offsets = range(0, len(data), _MAX_CHECKPOINT_CHUNK_BYTES)
    for index, offset in enumerate(offsets):
        chunk = data[offset : offset + _MAX_CHECKPOINT_CHUNK_BYTES]
        await execute_job(crawl, SaveCheckpointChunkJob(number, index, chunk))
    return CheckpointRef(number, len(offsets))


async def load_checkpoint_chunks(crawl: CrawlRef, checkpoint: CheckpointRef) -> bytes:
    """Load the chunks of `checkpoint` one at a time, and return them concatenated."""
    chunks = [
        await execute_job(crawl, LoadCheckpointChunkJob(checkpoint.number, index))
        for index in range(checkpoint.chunk_count)
    ]
    return b"".join(chunks)
