"""Rates a batch of links against each active objective: by a registered scorer first, then by the model."""

import asyncio
from collections.abc import Sequence

from trailhound.engine.jobs import RateLinksJob
from trailhound.engine.results import RateLinksResult
from trailhound.objectives.rating_queue import DiscoveredUrl
from trailhound.pipeline.attempt import ActivityAttempt
from trailhound.pipeline.context import CrawlContext
from trailhound.pipeline.link_raters import LinkRater, get_link
from trailhound.pipeline.model_budget import ModelErrorHandler, load_model_usage
from trailhound.pipeline.url_policy import UrlPolicy
from trailhound.spec import Objective


async def rate_link_batch(
    context: CrawlContext, job: RateLinksJob, attempt: ActivityAttempt
) -> RateLinksResult:
    """Return each link's ratings by objective. A link that was queued while it waited gets none."""
    result = RateLinksResult(ratings=[{} for _ in job.urls])
    error_handler = ModelErrorHandler(context.config.spec, attempt, result)
    unmarked = [discovered.url for discovered in job.urls if not discovered.was_queued]
    queued = await context.storage.read(lambda session: context.deduplicator.find_queued(session, unmarked))
    unrated = {index: discovered for index, discovered in enumerate(job.urls) if discovered.url not in queued}
    for name in job.objectives:
        ratings = await _rate_for_objective(
            context.config.objectives[name],
            list(unrated.values()),
            url_policy=context.url_policy,
            link_rater=context.link_rater,
            error_handler=error_handler,
        )
        if result.failure_kind == "budget":
            break
        for index, rating in zip(unrated, ratings, strict=True):
            result.ratings[index][name] = None if rating is None else round(rating, 2)
    result.usage = await load_model_usage(context.storage, context.config.spec)
    return result


async def _rate_for_objective(
    objective: Objective,
    urls: list[DiscoveredUrl],
    *,
    url_policy: UrlPolicy,
    link_rater: LinkRater | None,
    error_handler: ModelErrorHandler,
) -> list[float | None]:
    ratings: list[float | None] = [None] * len(urls)
    if objective.score_with:
        ratings = await asyncio.to_thread(_run_scorer, url_policy, objective.score_with, urls)
    unscored = [discovered for discovered, rating in zip(urls, ratings, strict=True) if rating is None]
    if not unscored or link_rater is None:
        return ratings
    model_ratings = iter(await link_rater.rate_links(objective, unscored, error_handler))
    return [next(model_ratings) if rating is None else rating for rating in ratings]


def _run_scorer(url_policy: UrlPolicy, scorer_name: str, urls: Sequence[DiscoveredUrl]) -> list[float | None]:
    candidates = (
        url_policy.make_candidate(discovered.url, discovered.depth, discovered.tag, get_link(discovered).text)
        for discovered in urls
    )
    scores = map(url_policy.scorers[scorer_name], candidates)
    return [None if score is None else max(0, min(score, 100)) for score in scores]
