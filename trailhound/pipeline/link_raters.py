"""The `LinkRater` interface, and its implementations for the local model and for generative models."""

import asyncio
from collections.abc import Sequence
from typing import Protocol

from trailhound.models import local
from trailhound.models.generative import BudgetExhaustedError, GenerativeModel, ModelError
from trailhound.models.url_similarity import adjust_ratings
from trailhound.objectives.rating_queue import DiscoveredUrl
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.model_budget import ModelErrorHandler, StoredBudget
from trailhound.pipeline.pagination import infer_pagination_ratings, make_rating_key
from trailhound.pipeline.services import CrawlServices
from trailhound.pipeline.storage import CrawlStorage
from trailhound.spec import Objective
from trailhound.store import model_cache, record_reader
from trailhound.store.session import Session
from trailhound.web.html.types import Link

_RECENT_PAGE_COUNT = 500


class LinkRater(Protocol):
    """Rates links from 0 to 100 against an objective."""

    max_links_per_page: int
    """How many of one page's links are rated at once. The rest are deferred."""

    async def rate_links(
        self, objective: Objective, urls: Sequence[DiscoveredUrl], error_handler: ModelErrorHandler
    ) -> Sequence[float | None]:
        """Return one rating for each of `urls`, or None where the model failed."""

    def estimate_ratings(self, objective: Objective, links: Sequence[local.LinkInput]) -> list[float] | None:
        """Return free estimates by which to choose the links to defer, or None to defer none."""

    def save_inferred_ratings(self, session: Session, urls: Sequence[DiscoveredUrl]) -> None:
        """Cache the ratings that can be inferred for `urls` without a model call."""


def create_link_rater(
    config: CrawlConfig, services: CrawlServices, storage: CrawlStorage
) -> LinkRater | None:
    """Return the rater for the crawl's `model`, or None if that is null."""
    if services.generative_model is not None:
        return GenerativeLinkRater(services.generative_model, config, services, storage)
    return None if config.spec.model is None else LocalLinkRater(storage)


def get_link(discovered: DiscoveredUrl) -> Link:
    """Return the link to rate. A URL from a sitemap has no anchor text."""
    return discovered.link or Link(discovered.url)


class LocalLinkRater:
    """Rates by embedding similarity, the score of the linking page, and the URLs that gave records."""

    max_links_per_page = 2048

    def __init__(self, storage: CrawlStorage) -> None:
        self._storage = storage

    async def rate_links(
        self, objective: Objective, urls: Sequence[DiscoveredUrl], error_handler: ModelErrorHandler
    ) -> Sequence[float | None]:
        recent_pages = await self._storage.read(
            lambda session: record_reader.load_latest_page_stats(session, objective.name, _RECENT_PAGE_COUNT)
        )
        page_scores = {page.url: page.score for page in recent_pages}
        links = [get_link(discovered) for discovered in urls]
        parents = [discovered.parent or "" for discovered in urls]

        def compute_ratings() -> list[float]:
            inputs = [
                local.LinkInput(link, parent, page_scores.get(parent))
                for link, parent in zip(links, parents, strict=True)
            ]
            ratings = local.load_model().rate_links(objective, inputs)
            if objective.is_text:
                return ratings
            with_records = [example.url for example in objective.examples]
            with_records += [page.url for page in recent_pages if page.added_count]
            without_records = [page.url for page in recent_pages if not page.added_count]
            return adjust_ratings(links, ratings, parents, with_records, without_records)

        return await asyncio.to_thread(compute_ratings)

    def estimate_ratings(self, objective: Objective, links: Sequence[local.LinkInput]) -> list[float] | None:
        """Return equal estimates. Running the model here would rate each link twice."""
        return [1.0] * len(links)

    def save_inferred_ratings(self, session: Session, urls: Sequence[DiscoveredUrl]) -> None:
        """Do nothing, because the local model's ratings are not cached."""


class GenerativeLinkRater:
    """Asks the model only about URLs that have no cached rating, and caches each rating that it returns."""

    max_links_per_page = 256

    def __init__(
        self, model: GenerativeModel, config: CrawlConfig, services: CrawlServices, storage: CrawlStorage
    ) -> None:
        self._model = model
        self._objectives = config.spec.objectives
        self._services = services
        self._storage = storage
        self._budget = StoredBudget(storage, config.spec.limits)

    async def rate_links(
        self, objective: Objective, urls: Sequence[DiscoveredUrl], error_handler: ModelErrorHandler
    ) -> Sequence[float | None]:
        keys = [make_rating_key(objective, discovered.url) for discovered in urls]
        cached = await self._storage.read(lambda session: model_cache.load_responses(session, keys))
        uncached = {
            key: get_link(discovered) for key, discovered in zip(keys, urls, strict=True) if key not in cached
        }
        failure, scores = None, []
        try:
            if uncached:
                scores = await self._model.rate_links(self._budget, objective, list(uncached.values()))
        except (ModelError, BudgetExhaustedError) as error:
            failure, scores = error, error.partial_result or []
        rated = {key: str(score) for key, score in zip(uncached, scores, strict=False) if score is not None}
        await self._storage.write(lambda session: model_cache.save_responses(session, rated))
        if failure is None and (missing_count := len(uncached) - len(rated)):
            failure = ModelError("unparsable", f"the model gave no usable rating for {missing_count} links")
        if failure is not None:
            error_handler.handle_error(failure)
        cached |= rated
        return [float(cached[key]) if key in cached else None for key in keys]

    def estimate_ratings(self, objective: Objective, links: Sequence[local.LinkInput]) -> list[float] | None:
        """Return the local model's ratings, or None if it cannot be installed."""
        local_model = self._services.load_optional_local_model()
        return local_model.rate_links(objective, links) if local_model else None

    def save_inferred_ratings(self, session: Session, urls: Sequence[DiscoveredUrl]) -> None:
        infer_pagination_ratings(session, self._objectives, urls)
