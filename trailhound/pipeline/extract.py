"""Runs a model or a handler on a stored page. A retry never fetches the page again."""

from functools import partial

from trailhound.engine.jobs import ExtractJob
from trailhound.engine.results import ExtractResult
from trailhound.objectives.state import ObjectiveUpdate
from trailhound.pipeline.attempt import ActivityAttempt
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.context import CrawlContext
from trailhound.pipeline.handlers import run_handler
from trailhound.pipeline.model_budget import ModelErrorHandler, load_model_usage
from trailhound.pipeline.monitoring.staging import stage_extraction
from trailhound.pipeline.objective_updates import ObjectiveUpdateBuilder, merge_update
from trailhound.pipeline.record_extractors import ExtractionOutput, ExtractionRequest
from trailhound.records.types import ExtractionResult
from trailhound.store.session import Session


async def extract_page(context: CrawlContext, job: ExtractJob, attempt: ActivityAttempt) -> ExtractResult:
    """Extract and store the records of one page for one objective, or run the handler of the page's tag."""
    config, pending, result = context.config, job.extraction, ExtractResult()
    stored = await context.storage.load_page(pending.url, keeps_routes=config.keeps_routes)
    if stored is None:
        return ExtractResult(failure_kind="failed", error=f"the store no longer has {pending.url[:200]}")
    if pending.objective is None:
        await run_handler(context, job, stored, attempt, result)
    else:
        empty_records = config.make_page_records(
            pending.objective,
            ExtractionResult([]),
            url=pending.url,
            site=pending.site,
            visit=pending.visit,
            fetched_at=stored.fetched_at,
        )
        request = ExtractionRequest(
            config.objectives[pending.objective], stored.page, empty_records, job.best_scores
        )
        error_handler = ModelErrorHandler(config.spec, attempt, result)
        output = await context.record_extractor.extract_records(request, error_handler)
        if output.page_records.records or not output.page_records.is_partial:
            result.updates = await context.storage.write(partial(_write_output, config, job, output))
    result.usage = await load_model_usage(context.storage, config.spec)
    return result


def _write_output(
    config: CrawlConfig, job: ExtractJob, output: ExtractionOutput, session: Session
) -> list[ObjectiveUpdate]:
    """Write `output`, and return its update without the records that a partial extraction has counted."""
    builder = ObjectiveUpdateBuilder(config, best_scores=job.best_scores)
    if stage_extraction(session, [output.page_records], job.extraction.objective):
        for correction in output.corrections:
            stage_extraction(session, [correction], correction.objective)
        return []
    (update,) = builder.write_records(session, [output.page_records])
    if output.corrections:
        merge_update(update, builder.write_corrections(session, output.page_records, output.corrections))
    if job.extraction.counted_records:
        update.added_count -= job.extraction.counted_records
        update.is_first_contribution = False
    return [update]
