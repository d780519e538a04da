"""An activity attempt that Temporal has timed out may still be running, and must not write."""

import dataclasses
import json

import pytest
from temporalio.exceptions import ApplicationError
from temporalio.testing import ActivityEnvironment

import trailhound
from trailhound.activities.definitions import CrawlActivities
from trailhound.engine.jobs import OpenCrawlJob, SaveCheckpointChunkJob
from trailhound.payloads import from_payload, to_payload
from trailhound.pipeline.context import CrawlContextCache
from trailhound.pipeline.plan_builder import Tuning


async def test_open_crawl_rejects_superseded_attempt():
    contexts = CrawlContextCache(trailhound.Store(), trailhound.Registry(), trusts_seeds=False)
    activities, environment = CrawlActivities(contexts, Tuning()), ActivityEnvironment()

    async def run_activity(activity, crawl, job):
        result = await environment.run(activity, to_payload(crawl), to_payload(job))
        return from_payload(result, job.result_type)

    async def open_crawl(attempt):
        environment.info = dataclasses.replace(environment.info, attempt=attempt)
        job = OpenCrawlJob(json.dumps([{"seeds": [], "keep_open": True}]), "first-run")
        return (await run_activity(activities.open_crawl, None, job)).crawl

    superseded, latest = await open_crawl(1), await open_crawl(10)
    with pytest.raises(ApplicationError, match="SupersededError"):
        await open_crawl(2)
    with pytest.raises(ApplicationError, match="SupersededError"):
        await run_activity(
            activities.save_checkpoint_chunk, superseded, SaveCheckpointChunkJob(1, 0, b"stale")
        )
    await run_activity(activities.save_checkpoint_chunk, latest, SaveCheckpointChunkJob(1, 0, b"state"))
    await contexts.aclose()
