"""Saves and loads the workflow's state: checkpoints, queue segments, result chunks and the URL log."""

import contextlib
import os
import time
from typing import cast

import msgspec

from trailhound.engine.jobs import (
    CommitCheckpointJob,
    LoadCheckpointChunkJob,
    LoadResultChunkJob,
    LoadSegmentJob,
    SaveCheckpointChunkJob,
    SaveSegmentJob,
    WriteUrlLogJob,
)
from trailhound.engine.results import ResultChunk
from trailhound.errors import ConfigurationError
from trailhound.frontier.entry import Entry
from trailhound.pipeline.deduplication import UrlDeduplicator
from trailhound.progress import Progress, is_closed
from trailhound.store import blobs, crawls, pages, url_log
from trailhound.store.session import Session

_RETENTION_VARIABLE = "TRAILHOUND_KEEP_PAGES_DAYS"
_DEFAULT_RETENTION_DAYS = 7


def get_body_retention_seconds() -> float:
    """Return how long the page bodies of a finished crawl are kept. Raise ConfigurationError if invalid."""
    setting = os.environ.get(_RETENTION_VARIABLE)
    with contextlib.suppress(ValueError):
        if (days := float(setting or _DEFAULT_RETENTION_DAYS)) >= 0:
            return min(days * 86_400, time.time())
    raise ConfigurationError(f"{_RETENTION_VARIABLE} must be a number of days, 0 or more, not {setting!r}")


def load_result_chunk(
    session: Session, job: LoadResultChunkJob, deduplicator: UrlDeduplicator
) -> ResultChunk:
    """Return a chunk that did not fit in its activity's result, with `was_queued` brought up to date."""
    chunk = msgspec.json.decode(blobs.load_blob(session, job.name), type=ResultChunk)
    deduplicator.mark_queued(session, chunk.urls)
    return chunk


def save_segment(session: Session, job: SaveSegmentJob) -> None:
    blobs.save_blob(session, job.name, msgspec.json.encode(job.entries))


def load_segment(session: Session, job: LoadSegmentJob) -> list[Entry]:
    return msgspec.json.decode(blobs.load_blob(session, job.name), type=list[Entry])


def write_url_log(session: Session, job: WriteUrlLogJob) -> None:
    """Append the job's entries to the URL log, and save the progress that `status` reads."""
    # A timed-out attempt that is still running must not overwrite what a later checkpoint wrote.
    if job.checkpoint_number > session.crawl_row.checkpoint:
        url_log.write_entries(session, job.entries, job.checkpoint_number)
        crawls.save_progress(session, job.progress)


def save_checkpoint_chunk(session: Session, job: SaveCheckpointChunkJob) -> None:
    blobs.save_blob(session, blobs.make_checkpoint_chunk_name(job.checkpoint_number, job.index), job.data)


def load_checkpoint_chunk(session: Session, job: LoadCheckpointChunkJob) -> bytes:
    return blobs.load_blob(session, blobs.make_checkpoint_chunk_name(job.checkpoint_number, job.index))


def commit_checkpoint(session: Session, job: CommitCheckpointJob) -> None:
    """Make the saved chunks the current checkpoint, and reject later writes from its leases."""
    if job.checkpoint and job.checkpoint.number <= session.crawl_row.checkpoint:
        return
    if job.checkpoint:
        blobs.commit_checkpoint(
            session, job.checkpoint.number, job.checkpoint.chunk_count, job.referenced_blobs
        )
        crawls.save_progress(session, cast(Progress, job.progress), job.evidence)
    else:
        crawls.update_progress(session, job.progress)
    crawls.update_crawl(session, closed_through=job.last_lease_number, attempts="{}")
    if is_final_checkpoint(job):
        pages.expire_bodies(session, time.time() - get_body_retention_seconds())


def is_final_checkpoint(job: CommitCheckpointJob) -> bool:
    """Return whether the workflow ends after `job`."""
    return is_closed(cast(Progress, job.progress))
