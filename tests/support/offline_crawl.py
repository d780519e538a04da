"""Crawls a generated site with the real engine, parser, pipeline and store, but without HTTP or Temporal."""

import json
from collections import deque
from types import SimpleNamespace
from typing import NamedTuple

from trailhound.engine import jobs, result_handlers
from trailhound.engine.engine import ControlState, CrawlEngine
from trailhound.engine.progress import build_progress
from trailhound.engine.results import HostTiming
from trailhound.engine.state import CrawlState
from trailhound.frontier.entry import FetchStatus
from trailhound.pipeline import checkpoints
from trailhound.pipeline.batch import BatchRunner
from trailhound.pipeline.context import CrawlContextCache
from trailhound.pipeline.download import Download, format_current_time
from trailhound.pipeline.plan_builder import Tuning
from trailhound.pipeline.result_chunks import build_chunked_result
from trailhound.pipeline.startup import open_crawl
from trailhound.registry import Registry
from trailhound.store import url_log
from trailhound.store.database import Store
from trailhound.web.http.response import Response

ORIGIN = "https://a.example"
_BATCH_SIZE = 32


class SiteResult(NamedTuple):
    """How a crawl of a `GeneratedSite` went."""

    requested_paths: list[str]
    missing_paths: set[str]
    surplus_count: int
    """The number of requests beyond one for each of the site's `content_paths`."""
    progress: dict


async def crawl_offline(site, directory, *, max_requests=5000, restarts_worker=False, **spec):
    """Crawl `site` until it ends or has had `max_requests` requests. `spec` has additional spec keys.

    With `restarts_worker`, each lease gets a new worker, and the engine is restored from a checkpoint
    whenever no job is running.
    """
    directory.mkdir(exist_ok=True)
    store = Store(directory / "store.sqlite")
    contexts = CrawlContextCache(store, Registry(), trusts_seeds=False)
    attempt = SimpleNamespace(number=1, activity_id="1", workflow_id="offline", run_id="run")
    job = jobs.OpenCrawlJob(json.dumps([{"seeds": [f"{ORIGIN}/"], **spec}]), "run", None)
    opened = await open_crawl(contexts, Tuning(), job, attempt)
    engine = CrawlEngine(CrawlState(opened.plan), ControlState(started_at=0))
    result_handlers.apply_chunks(engine.state, opened.seeds, 0)
    requested_paths = []
    running_jobs = deque(engine.schedule_jobs(0))
    while running_jobs and len(requested_paths) < max_requests:
        job = running_jobs.popleft()
        async with contexts.use_context(opened.crawl) as context:
            engine.apply_result(job, await _execute_job(context, job, site, requested_paths), 0)
            await _flush_url_log(context, engine.state)
        if restarts_worker:
            await contexts.aclose()
            if not running_jobs:
                engine = _restore_engine(engine)
        running_jobs += engine.schedule_jobs(0)
    await contexts.aclose()
    store.close()
    content_paths = set(site.content_paths)
    missing_paths = content_paths - set(map(site.get_content_path, requested_paths))
    surplus_count = len(requested_paths) - len(content_paths - missing_paths)
    progress = build_progress(engine, engine.get_end_reason())
    return SiteResult(requested_paths, missing_paths, surplus_count, progress)


def _restore_engine(engine):
    state = CrawlState(engine.state.plan)
    state.restore_checkpoint(engine.state.encode_checkpoint(), 0)
    return CrawlEngine(state, engine.control)


async def _flush_url_log(context, state):
    await context.storage.write(lambda session: url_log.write_entries(session, state.url_log, 1))
    state.url_log.clear()


async def _execute_job(context, job, site, requested_paths):
    match job:
        case jobs.SaveSegmentJob():
            return await context.storage.write(lambda session: checkpoints.save_segment(session, job))
        case jobs.LoadSegmentJob():
            return await context.storage.read(lambda session: checkpoints.load_segment(session, job))
        case jobs.LoadResultChunkJob():
            return await context.storage.read(
                lambda session: checkpoints.load_result_chunk(session, job, context.deduplicator)
            )
    await context.sync_shared_state()
    requested_paths += [entry.url.removeprefix(ORIGIN) for entry in job.entries if not entry.is_sitemap]
    downloads = [_download_entry(site, index, entry) for index, entry in enumerate(job.entries)]
    runner = BatchRunner(context, job, attempt_number=1)
    for start in range(0, len(downloads), _BATCH_SIZE):
        await runner.run_batch(downloads[start : start + _BATCH_SIZE])
    result = build_chunked_result(runner.chunks)
    result.hosts = {host: HostTiming(seconds_per_page=0.001, delay_seconds=0) for host in job.hosts}
    return result


def _download_entry(site, index, entry):
    url = entry.url.partition("#")[0]
    download = Download(index, entry, format_current_time())
    if (body := site.get_page(url.removeprefix(ORIGIN))) is None:
        download.failure = FetchStatus("failed", "http_404")
    else:
        content_type = "application/xml" if entry.is_sitemap else "text/html; charset=utf-8"
        download.response = Response(url, 200, content_type, body.replace("ORIGIN", ORIGIN).encode())
    return download
