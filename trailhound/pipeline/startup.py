"""Opens a crawl: validates its spec, and finds the checkpoint to resume from."""

import contextlib
import json
from functools import partial
from typing import Any

from trailhound.engine.jobs import OpenCrawlJob
from trailhound.engine.mailbox import INPUT_TOO_DEEP_MESSAGE
from trailhound.engine.plan import CrawlRef
from trailhound.engine.results import CheckpointRef, OpenCrawlResult, ResultChunk
from trailhound.errors import ConfigurationError, InputError, UnknownCrawlError, WrongStoreError
from trailhound.pipeline.attempt import ActivityAttempt
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.context import CrawlContext, CrawlContextCache
from trailhound.pipeline.deferred_pages import save_deferred_page_chunks
from trailhound.pipeline.example_pages import ExampleResults, learn_from_examples
from trailhound.pipeline.monitoring import check_startup
from trailhound.pipeline.plan_builder import Tuning, build_plan
from trailhound.pipeline.result_chunks import build_chunked_result, save_chunks
from trailhound.pipeline.seeds import admit_stored_seeds
from trailhound.pipeline.storage import CrawlStorage, retry_on_store_outage
from trailhound.progress import create_initial_progress
from trailhound.spec import CrawlSpec, parse_spec
from trailhound.spec.compatibility import check_spec_compatibility
from trailhound.store import blobs, crawls, pages, record_reader, seeds, url_log
from trailhound.store.session import Session


async def open_crawl(
    contexts: CrawlContextCache, tuning: Tuning, job: OpenCrawlJob, attempt: ActivityAttempt
) -> OpenCrawlResult:
    """Record a new start of the crawl, and return its plan, its latest checkpoint and its unqueued seeds.

    Raises InputError or ConfigurationError if the spec is invalid or cannot run on this worker.
    """
    crawl_id = (
        check_startup.get_scheduled_crawl_id(attempt.workflow_id) if job.is_scheduled else attempt.workflow_id
    )
    try:
        store_identity = await contexts.check_store(crawl_id, job.store_id)
    except WrongStoreError as error:
        raise ConfigurationError(str(error)) from None
    storage = CrawlStorage(contexts.store, crawl_id, start_number=None)
    inputs = _decode_inputs(job)
    check = await retry_on_store_outage(
        lambda: check_startup.find_check_input(contexts.store, inputs, crawl_id if job.is_scheduled else None)
    )
    if check is None:
        spec = await _parse_input_spec(inputs, storage)
    else:
        new_spec = None if check_startup.is_check_input(inputs) else await _parse_input_spec(inputs, storage)
        spec = await retry_on_store_outage(
            lambda: check_startup.load_check_spec(contexts.store, check.check, new_spec)
        )
        crawl_id = crawls.get_scratch_id(check.check)
        storage = CrawlStorage(contexts.store, crawl_id, start_number=None)
    context = await contexts.create_context(spec, storage)
    try:
        await retry_on_store_outage(lambda: crawls.create_crawl(contexts.store, crawl_id))
        if check is not None:
            await retry_on_store_outage(
                lambda: check_startup.create_scratch_crawl(contexts.store, check, attempt.workflow_id)
            )
        is_continued = check is not None or await _check_previous_spec(storage, spec)
        if spec.notify:
            from trailhound.pipeline.webhooks.delivery import prepare_webhook  # Few crawls need it.

            await prepare_webhook(contexts, crawl_id, spec.notify)
        await context.services.preload_local_model()
        examples = (
            ExampleResults() if is_continued else await _learn_selectors(context, contexts.trusts_seeds)
        )
        storage.start_number, checkpoint = await storage.write(
            partial(
                _record_start, spec=spec, examples=examples, first_run_id=job.first_run_id, attempt=attempt
            )
        )
    except BaseException:
        await context.aclose()
        raise
    crawl = CrawlRef(crawl_id, store_identity, storage.start_number)
    plan = build_plan(spec, contexts.registry, tuning)
    try:
        await contexts.add_context(crawl, context)
        seed_chunks = await storage.write(partial(admit_stored_seeds, context))
        if check is not None:
            plan = check_startup.build_check_plan(plan, spec)
            seed_chunks += await storage.write(
                partial(check_startup.save_known_page_chunks, context.url_policy)
            )
        if examples.rejections:
            chunk = ResultChunk(rejected_seeds=examples.rejections)
            seed_chunks += await storage.write(partial(save_chunks, name_prefix="examples", result=chunk))
        deferred_chunks = await storage.write(partial(save_deferred_page_chunks, context, plan, checkpoint))
        may_match = is_continued and context.config.record_matchers
        matched = await storage.read(partial(_find_matching_records, context.config)) if may_match else []
    except Exception as error:
        # The workflow does not know this start number yet, so it cannot record the failure itself.
        failure = {"state": "failed", "error": str(error)[:2000]}
        await storage.write(lambda session: crawls.update_progress(session, failure))
        raise
    return OpenCrawlResult(
        crawl=crawl,
        plan=plan,
        checkpoint=checkpoint,
        seeds=build_chunked_result([*seed_chunks, *deferred_chunks]),
        stored_matches=matched,
        has_deferred_pages=any(chunk.deferred_pages for chunk, _ in deferred_chunks),
    )


def _decode_inputs(job: OpenCrawlJob) -> list[Any]:
    try:
        return list(json.loads(job.inputs))
    except RecursionError:
        raise InputError(INPUT_TOO_DEEP_MESSAGE) from None


async def _parse_input_spec(inputs: list[Any], storage: CrawlStorage) -> CrawlSpec:
    """Return the spec in the workflow's input. With no input, return the crawl's previous spec."""
    try:
        with contextlib.suppress(UnknownCrawlError):
            if not inputs and (previous := await storage.read(crawls.load_spec)):
                inputs = [previous]
        if len(inputs) != 1:
            raise InputError(f"Crawl takes one input, the spec, but was given {len(inputs)}")
        return parse_spec(inputs[0])
    except RecursionError:
        raise InputError(INPUT_TOO_DEEP_MESSAGE) from None


async def _check_previous_spec(storage: CrawlStorage, spec: CrawlSpec) -> bool:
    """Return whether the crawl was started before. Raise InputError if `spec` cannot continue it."""
    previous = await storage.read(crawls.load_spec)
    if previous is not None:
        check_spec_compatibility(parse_spec(previous), spec)
    return previous is not None


async def _learn_selectors(context: CrawlContext, trusts_seeds: bool) -> ExampleResults:
    is_guarded = await context.storage.read(lambda session: session.crawl_row.guarded)
    return await learn_from_examples(context, allows_private=trusts_seeds and not is_guarded)


def _record_start(
    session: Session,
    *,
    spec: CrawlSpec,
    examples: ExampleResults,
    first_run_id: str,
    attempt: ActivityAttempt,
) -> tuple[int, CheckpointRef]:
    """Return the new start number and the checkpoint to resume from.

    Earlier starts can no longer write. What they did after that checkpoint is dropped, except for records.
    """
    row = session.crawl_row
    activity_prefix = f"{first_run_id} {attempt.run_id} {attempt.activity_id} "
    opened_by = f"{activity_prefix}{attempt.number:09}"
    if (row.opened_by or "").startswith(activity_prefix) and row.opened_by > opened_by:
        raise crawls.SupersededError(
            f"attempt {attempt.number} to open this crawl was replaced by a later one"
        )
    progress = crawls.load_progress(session) or create_initial_progress()
    checkpoint = CheckpointRef(row.checkpoint, row.pieces)
    if progress["state"] == "failed" and not progress["pages"]["fetched"]:
        # No seed could be fetched. Without the checkpoint, the seeds are tried again.
        checkpoint = CheckpointRef()
        blobs.commit_checkpoint(session, 0, 0, [])
    start = row.start + 1
    # The seeds have a table of their own. One stays in the spec, which is invalid without any.
    stored_spec = crawls.to_json_text(spec.model_copy(update={"seeds": spec.seeds[:1]}).to_json())
    crawls.update_crawl(
        session,
        spec=stored_spec,
        start=start,
        opened_by=opened_by,
        halted_through=0,
        closed_through=0,
        attempts="{}",
    )
    if blobs.delete_unreferenced_blobs(session) and row.revisiting:
        pages.reset_visit_numbers(session)
    url_log.unmark_queued_after(session, checkpoint.number)
    seeds.add_seeds(session, [spec.normalize_seed(seed) for seed in spec.seeds])
    examples.save(session)
    progress = create_initial_progress() | progress
    progress["state"], progress["ended_by"] = "running", None
    progress.pop("error", None)
    progress.pop("waits", None)
    progress.pop("is_notifying", None)
    progress.pop("site_end_reasons", None)
    crawls.save_progress(session, progress)
    return start, checkpoint


def _find_matching_records(config: CrawlConfig, session: Session) -> list[tuple[str, str]]:
    """Return the partition and objective of each stored record that meets its objective."""
    matches = {
        (config.get_partition(record.site), name): None
        for name, is_match in config.record_matchers.items()
        for record in record_reader.iter_records(session, name)
        if is_match(record.data, record.quote)
    }
    return list(matches)
