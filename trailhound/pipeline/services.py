"""The connections, processes and models that a worker opens for one crawl."""

import asyncio
import logging
import re
from typing import TYPE_CHECKING

from trailhound.errors import ConfigurationError
from trailhound.extraction.extractor import SelectorExtractor
from trailhound.models import local
from trailhound.models.generative import GenerativeModel
from trailhound.parser.page_parser import ParserConfig
from trailhound.parser.pool import ParserPool
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.plan_builder import uses_local_model
from trailhound.records.types import ExtractionResult
from trailhound.spec import CrawlSpec
from trailhound.web.fetcher import Fetcher
from trailhound.web.html.page import Page
from trailhound.web.http.address_guard import AddressGuard

if TYPE_CHECKING:
    from trailhound.models.local.model import LocalModel

_API_URL = re.compile(r"https?://(?:api[.-]|[^?#]*/(?:api|rest|odata|v\d+)(?:[/?]|$))")
logger = logging.getLogger("trailhound")


class CrawlServices:
    """Raises ConfigurationError if a key, a secret or an extra is missing. Call `aclose` when done."""

    def __init__(self, config: CrawlConfig) -> None:
        spec = self._spec = config.spec
        self.selector_extractors = {
            objective.name: SelectorExtractor(objective, objective.selectors)
            for objective in spec.objectives
            if objective.selectors
        }
        """By objective. Those learned from `examples` are added before the first page is parsed."""
        self.generative_model = create_generative_model(spec) if spec.is_generative else None
        self.address_guard = AddressGuard.from_environment()
        self.fetcher = Fetcher(spec.fetch, self.address_guard, prefers_json=_expects_json(spec))
        self.parser_pool = ParserPool(
            ParserConfig(self.selector_extractors, config.keeps_routes, spec.fetch.robots, spec.follow_mode)
        )
        self._is_local_model_missing = False

    def extract_with_selectors(self, page: Page) -> list[ExtractionResult | None]:
        """Return each objective's records on `page`, or None for an objective that has no selectors."""
        extractors = map(self.selector_extractors.get, self._spec.objective_names)
        return [extractor(page) if extractor else None for extractor in extractors]

    async def preload_local_model(self) -> None:
        """Install the local model if the crawl needs it, and start loading it in the background."""
        if uses_local_model(self._spec):
            await asyncio.to_thread(local.preload_model)

    def load_optional_local_model(self) -> LocalModel | None:
        """Return the local model, or None if it cannot be installed. A failed download is not repeated."""
        if not self._is_local_model_missing:
            try:
                return local.load_model()
            except ConfigurationError as error:
                logger.warning("%s The crawl goes on without shortlists.", error)
                self._is_local_model_missing = True
        return None

    async def aclose(self) -> None:
        self.parser_pool.close()
        await self.fetcher.aclose()
        if self.generative_model:
            await self.generative_model.aclose()


def _expects_json(spec: CrawlSpec) -> bool:
    """Return whether every objective has JSONPath selectors, or takes records from seeds that are an API."""
    if not spec.objectives or spec.fetch.render != "never":
        return False
    has_api_seeds = all(_API_URL.match(seed.url) for seed in spec.seeds)
    return all(
        objective.selectors.has_json_paths if objective.selectors else has_api_seeds and not objective.is_text
        for objective in spec.objectives
    )


def create_generative_model(spec: CrawlSpec) -> GenerativeModel:
    model = GenerativeModel(spec.model or "")
    if spec.limits.max_usd is not None and not model.is_priced:
        raise ConfigurationError(
            f"limits.max_usd cannot be kept, as {spec.model} has no known price; use max_tokens"
        )
    return model
