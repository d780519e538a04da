"""Records metrics for pages, records and model usage from the results of activities."""

from collections.abc import Container, Iterable
from typing import Any

from temporalio import activity, client, worker
from temporalio.common import MetricMeter

from trailhound.engine import jobs
from trailhound.engine.results import ChunkedResult, ExtractResult, ModelResult, ModelUsage, ResultChunk
from trailhound.objectives.state import ObjectiveUpdate
from trailhound.payloads import from_payload

_RESULT_TYPES = {
    job.activity: job.result_type
    for job in (jobs.FetchJob, jobs.LoadResultChunkJob, jobs.ExtractJob, jobs.RateLinksJob, jobs.JudgeJob)
}


class CrawlMetrics(client.Interceptor, worker.Interceptor):
    """A client interceptor that records metrics in every worker of that client."""

    def __init__(self, meter: MetricMeter) -> None:
        self._page_counter = meter.create_counter("trailhound_pages", "Attempts at pages, by how they ended.")
        self._record_counter = meter.create_counter("trailhound_records", "Records accepted.")
        self._usage_gauges = {
            name: meter.create_gauge_float(f"trailhound_model_{name}", f"A crawl's total of model {name}.")
            for name in ("calls", "tokens", "usd")
        }

    def intercept_activity(
        self, next: worker.ActivityInboundInterceptor
    ) -> worker.ActivityInboundInterceptor:
        return _MetricsInterceptor(next, self)

    def record_result(self, result: object, sitemap_indexes: Container[int]) -> None:
        """Update the metrics from `result`. Lease entries at `sitemap_indexes` do not count as pages."""
        if isinstance(result, ChunkedResult):
            for chunk in result.chunks:
                self.record_result(chunk, sitemap_indexes)
        elif isinstance(result, ResultChunk):
            for page in result.pages:
                if page.index not in sitemap_indexes and page.fetch_status.status != "returned":
                    self._page_counter.add(1, {"status": page.fetch_status.status})
                self._count_records(page.updates)
        elif isinstance(result, ExtractResult):
            self._count_records(result.updates)
        if isinstance(result, ModelResult) and result.usage:
            self._record_usage(result.usage)

    def _count_records(self, updates: Iterable[ObjectiveUpdate]) -> None:
        self._record_counter.add(sum(update.added_count for update in updates))

    def _record_usage(self, usage: ModelUsage) -> None:
        attributes = {"crawl": activity.info().workflow_id or ""}
        self._usage_gauges["calls"].set(usage.calls, attributes)
        self._usage_gauges["tokens"].set(usage.tokens, attributes)
        self._usage_gauges["usd"].set(usage.usd, attributes)


class _MetricsInterceptor(worker.ActivityInboundInterceptor):
    def __init__(self, next: worker.ActivityInboundInterceptor, metrics: CrawlMetrics) -> None:
        super().__init__(next)
        self._metrics = metrics

    async def execute_activity(self, input: worker.ExecuteActivityInput) -> Any:
        result = await super().execute_activity(input)
        activity_type = activity.info().activity_type
        if activity_type in _RESULT_TYPES:
            entries = (
                from_payload(input.args[1], jobs.FetchJob).entries
                if activity_type == jobs.FetchJob.activity
                else []
            )
            sitemap_indexes = {index for index, entry in enumerate(entries) if entry.is_sitemap}
            self._metrics.record_result(from_payload(result, _RESULT_TYPES[activity_type]), sitemap_indexes)
        return result
