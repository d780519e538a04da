"""The settings of a crawl that follow from its spec and the worker's registry."""

from collections.abc import Callable
from typing import Any

from trailhound.objectives.tracker import SHARED_PARTITION
from trailhound.pipeline.plan_builder import rates_locally
from trailhound.records.conditions.translation import find_condition
from trailhound.records.types import ExtractionResult
from trailhound.registry import Registry
from trailhound.spec import CrawlSpec, Objective
from trailhound.spec.fetch import Secret
from trailhound.spec.json_schema import SchemaValidator
from trailhound.store.record_writer import PageRecords


class CrawlConfig:
    """Constant for one start of a crawl. Raises ConfigurationError if a workflow plugin is not registered."""

    def __init__(self, spec: CrawlSpec, registry: Registry) -> None:
        self.spec = spec
        self.detects_traps = spec.frontier.traps.max_stale_pages is not None
        self.registry = registry
        self.objectives = {objective.name: objective for objective in spec.objectives}
        self.keeps_routes = spec.fetch.render != "never"
        """Whether `#/a` and `#/b` are two pages."""
        self.rates_links = spec.follow_mode == "relevant"
        self.rates_per_anchor = rates_locally(spec)
        """Whether a URL is rated again for each anchor text, which can raise its priority in the queue."""
        self.ranks_passages = not spec.is_generative
        """Whether passages compete by score for the evidence. A generative model's are all evidence."""
        self.has_credentials = spec.fetch.login is not None or any(
            isinstance(value, Secret) for value in spec.fetch.headers.values()
        )
        self.local_field_objectives = frozenset(
            name
            for name, objective in self.objectives.items()
            if not (spec.is_generative or registry.handlers or objective.is_text or objective.has_selectors)
        )
        """The names of the objectives whose typed records all come from the local model."""
        self.has_exact_seen_set = spec.frontier.seen == "exact"
        self.seed_priority = 100 if self.rates_links else 0
        """Where links are rated, seeds and sitemaps count as rated 100."""
        self.record_matchers = {
            objective.name: matcher
            for objective in spec.objectives
            if (matcher := _create_record_matcher(spec, objective))
        }
        """By objective, the test of a record's data and quote that meets the objective."""
        for name in spec.frontier.layers:
            registry.layer.require(name)
        if not self.has_exact_seen_set:
            registry.seen_set.require(spec.frontier.seen)

    def get_partition(self, site: str) -> str:
        """Return the partition in which the keys and evidence of `site` are kept."""
        return site if self.spec.per_site else SHARED_PARTITION

    def make_page_records(
        self,
        objective_name: str,
        result: ExtractionResult,
        *,
        url: str,
        site: str,
        visit: int,
        fetched_at: str,
    ) -> PageRecords:
        """Combine `result` with its page and its objective's key, ready to be written to the store."""
        objective = self.objectives.get(objective_name)
        return PageRecords(
            objective=objective_name,
            key_fields=objective.key if objective else [],
            url=url,
            site=site,
            partition=self.get_partition(site),
            visit=visit,
            fetched_at=fetched_at,
            records=result.records,
            rejected_count=result.rejected_count,
            merges_duplicates=objective_name in self.local_field_objectives,
            refusals=result.refusals,
            nulled_count=result.nulled_count,
        )


def _create_record_matcher(spec: CrawlSpec, objective: Objective) -> Callable[[Any, str], bool] | None:
    """Return a test for `done_when_record` or a translated `done_when`, or None if there is neither."""
    condition, schema = find_condition(spec, objective), objective.done_when_record
    if schema is None:
        return condition.is_satisfied_by if condition else None
    validator = SchemaValidator(schema)
    return lambda data, quote: (
        validator.is_satisfied_by(data) or (condition is not None and condition.is_satisfied_by(data, quote))
    )
