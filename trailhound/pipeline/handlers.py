"""Runs a registered handler on a stored page."""

import asyncio
import contextlib
import contextvars
import inspect
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from msgspec.structs import replace
from pydantic import TypeAdapter

from trailhound.engine.jobs import ExtractJob
from trailhound.engine.results import ExtractResult
from trailhound.errors import ConfigurationError, InputError, PluginError
from trailhound.extraction.quotes import find_quote
from trailhound.handled_page import HandledPage
from trailhound.models import local
from trailhound.models.generative import BudgetExhaustedError, ModelError
from trailhound.pipeline.attempt import ActivityAttempt
from trailhound.pipeline.context import CrawlContext
from trailhound.pipeline.link_collector import LinkCollector
from trailhound.pipeline.model_budget import ModelErrorHandler, StoredBudget
from trailhound.pipeline.monitoring.staging import stage_extraction
from trailhound.pipeline.objective_updates import ObjectiveUpdateBuilder
from trailhound.pipeline.result_chunks import build_chunked_result, save_chunks
from trailhound.pipeline.storage import StoredPage
from trailhound.records.pydantic_models import get_objective_name, to_model_instance
from trailhound.records.types import ExtractedRecord, ExtractionResult
from trailhound.registry import Handler
from trailhound.spec import Objective, Seed
from trailhound.spec.crawl import DEFAULT_TAG
from trailhound.spec.json_schema import SchemaValidator
from trailhound.store.session import Session
from trailhound.urls import normalize_url

_ANY_ADAPTER = TypeAdapter[Any](Any)
logger = logging.getLogger("trailhound")


async def run_handler(
    context: CrawlContext,
    job: ExtractJob,
    stored: StoredPage,
    attempt: ActivityAttempt,
    result: ExtractResult,
) -> None:
    """Call the handler of the page's tag. Store what it collected and enqueued, and put that in `result`."""
    await context.sync_shared_state()
    tag, page = job.extraction.tag, _BufferedPage(context, job, stored)
    error_handler = ModelErrorHandler(context.config.spec, attempt, result)
    try:
        await _call_handler(context.config.registry.handlers.require(tag), page)
    except ConfigurationError:
        raise
    except (ModelError, BudgetExhaustedError) as error:
        error_handler.handle_error(error)
    except Exception as error:
        message = f"the handler of the tag {tag!r} raised {error!r} for {page.url}"
        logger.warning("%s", message, exc_info=attempt.number == 1)
        error_handler.handle_error(PluginError(message))
    else:
        await asyncio.to_thread(page.add_missing_quotes)
        await context.storage.write(lambda session: page.write_output(session, result))


class _BufferedPage(HandledPage):
    """Buffers what a handler collects and enqueues until `write_output`."""

    def __init__(self, context: CrawlContext, job: ExtractJob, stored: StoredPage) -> None:
        self.document = stored.page
        self.url, self.title = stored.page.url, stored.page.title
        self.tag, self.depth = job.extraction.tag, job.extraction.depth
        self.state = context.config.registry.state
        self._config = context.config
        self._services = context.services
        self._budget = StoredBudget(context.storage, context.config.spec.limits)
        self._job = job
        self._fetched_at = stored.fetched_at
        self._loop = asyncio.get_running_loop()
        self._extracted: list[tuple[Any, ExtractedRecord]] = []
        """Each value that `extract` returned, with its data at that time and its quote."""
        self._extraction_results: dict[str, ExtractionResult] = {}
        """By objective, for the refusals."""
        self._collected: dict[str, list[ExtractedRecord]] = {name: [] for name in job.active_objectives}
        self._links = LinkCollector(context.config, context.url_policy, context.deduplicator)
        self._stops_crawl = False

    async def extract(self, kind: Any) -> list[Any]:
        name = get_objective_name(kind, self._config.spec.objectives)
        if isinstance(kind, str):
            self._check_objective_name(name)
        if name in self._config.objectives and name not in self._collected:
            return []
        result = await self._run_extractor(name, kind)
        self._extraction_results[name] = result
        values = [
            record.data if isinstance(kind, str) else to_model_instance(kind, record.data)
            for record in result.records
        ]
        for value, record in zip(values, result.records, strict=True):
            self._extracted.append((value, ExtractedRecord(_to_json_data(value), record.quote)))
        return values

    def extract_sync(self, kind: Any) -> list[Any]:
        with contextlib.suppress(RuntimeError):
            if asyncio.get_running_loop() is self._loop:
                raise ConfigurationError("an async handler must await page.extract, not call extract_sync")
        return asyncio.run_coroutine_threadsafe(self.extract(kind), self._loop).result()

    def collect(self, records: Any, objective: str | type | None = None) -> None:
        if inspect.iscoroutine(records):
            records.close()
            raise ConfigurationError("await page.extract; in a plain function, call page.extract_sync")
        spec = self._config.spec
        only_name = spec.objective_names[0] if len(spec.objective_names) == 1 else None
        for record in records if isinstance(records, list) else [records]:
            name = get_objective_name(objective or only_name or type(record), spec.objectives)
            data = _to_json_data(record)
            # A record that the handler has changed does not keep the extractor's quote.
            quotes = (
                original.quote
                for value, original in self._extracted
                if value is record and original.data == data
            )
            collected = ExtractedRecord(self._validate_record(name, data), next(quotes, ""))
            if name in self._collected:
                self._collected[name].append(collected)

    def enqueue(self, url: str, *, tag: str | None = None, priority: float = 0) -> None:
        if target := normalize_url(self.document.base_url, url, keeps_routes=self._config.keeps_routes):
            seed = Seed(url=target, tag=tag or DEFAULT_TAG, priority=priority)
            self._links.add_url(
                target,
                parent=self.url,
                site=self._job.extraction.site,
                depth=self.depth + 1,
                tag=tag and seed.tag,
                priority=seed.priority + self._config.seed_priority,
            )

    def stop(self) -> None:
        self._stops_crawl = True

    def add_missing_quotes(self) -> None:
        """Search the page for a quote for each collected record that has none."""
        lines = self.text.split("\n")
        for records in self._collected.values():
            records[:] = [
                ExtractedRecord(record.data, record.quote or find_quote(lines, record.data))
                for record in records
            ]

    def write_output(self, session: Session, result: ExtractResult) -> None:
        """Write the collected records and the enqueued links, and describe them in `result`."""
        pending = self._job.extraction
        batch = [
            self._config.make_page_records(
                name,
                replace(self._extraction_results.get(name) or ExtractionResult([]), records=records),
                url=pending.url,
                site=pending.site,
                visit=pending.visit,
                fetched_at=self._fetched_at,
            )
            for name, records in self._collected.items()
        ]
        if not stage_extraction(session, batch, objective=None):
            result.updates = ObjectiveUpdateBuilder(self._config).write_records(session, batch)
        chunks = save_chunks(session, f"handler-{self._job.number}", self._links.build_chunk(session))
        result.seeds = build_chunked_result(chunks)
        result.stop_requested = self._stops_crawl

    async def _run_extractor(self, name: str, kind: Any) -> ExtractionResult:
        if selector_extractor := self._services.selector_extractors.get(name):
            return await asyncio.to_thread(selector_extractor, self.document)
        if self._config.spec.model is None:
            raise ConfigurationError(f"extracting {name!r} needs selectors, examples or a model")
        objective = self._config.objectives.get(name) or Objective(goal=kind.__doc__ or name, schema=kind)
        if self._services.generative_model is None:
            if objective.is_text:
                raise ConfigurationError(f"extracting {name!r} needs fields or a generative model")
            return await asyncio.to_thread(
                lambda: local.load_model().extract_records(objective, self.document)
            )
        return await self._services.generative_model.extract_records(self._budget, objective, self.document)

    def _check_objective_name(self, name: str) -> None:
        if name not in (names := self._config.spec.objective_names):
            raise InputError(f"there is no objective {name!r}; name one of {', '.join(names)}")

    def _validate_record(self, name: str, data: Any) -> Any:
        """Return `data` with every field of the objective. Raise InputError if it has another structure."""
        self._check_objective_name(name)
        objective = self._config.objectives.get(name)
        fields, schema = (objective.field_names, objective.record_schema) if objective else ([], None)
        if not fields and data is not None:
            return data
        has_known_fields = isinstance(data, dict) and set(data) <= set(fields)
        if has_known_fields and (not schema or SchemaValidator(schema).is_valid_record(data)):
            return {field: data.get(field) for field in fields}
        raise InputError(f"{data!s:.200} is not a record of the objective {name!r} ({', '.join(fields)})")


async def _call_handler(handler: Handler, page: HandledPage) -> None:
    if inspect.iscoroutinefunction(handler):
        await handler(page)
        return
    # A dedicated thread, because `extract_sync` blocks on work that needs the default executor.
    executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="trailhound-handler")
    future = executor.submit(contextvars.copy_context().run, handler, page)
    executor.shutdown(wait=False)
    if inspect.isawaitable(returned := await asyncio.wrap_future(future)):
        await returned


def _to_json_data(record: Any) -> Any:
    return _ANY_ADAPTER.dump_python(record, mode="json", by_alias=True)
