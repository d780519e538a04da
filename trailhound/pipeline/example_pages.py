"""Fetches the pages that an objective's `examples` name and learns selectors, before the crawl starts."""

import asyncio
from functools import partial

from msgspec import Struct

from trailhound.engine.results import Rejection
from trailhound.errors import InputError
from trailhound.extraction.induction.samples import PageSample
from trailhound.extraction.record_checks import is_on_site
from trailhound.frontier.redirects import MAX_REDIRECTS
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.context import CrawlContext
from trailhound.pipeline.download import format_current_time
from trailhound.pipeline.isolated_request import send_with_login
from trailhound.pipeline.page_request import request_page
from trailhound.records.types import ExtractionResult
from trailhound.spec import Example, Objective, Seed, Selectors
from trailhound.store import learned_selectors, pages, seeds
from trailhound.store.pages import StoredBody
from trailhound.store.session import Session
from trailhound.urls import get_host, get_site, normalize_url, resolve_request_url
from trailhound.web.errors import FetchError, UnreadableError
from trailhound.web.html.page import Page, parse_page

_MAX_LISTED_SITES = 10
_MAX_LISTED_WARNINGS = 20
_EXAMPLE_PRIORITY = 1e6
"""The example pages have been requested already, so a page limit must count them before any other."""


class ExampleResults(Struct):
    """The learned selectors by objective, and the bodies of the example pages by URL."""

    selectors: dict[str, Selectors] = {}
    bodies: dict[str, StoredBody] = {}
    rejections: list[Rejection] = []
    """The example values, fields and sites that could not be learned."""

    def save(self, session: Session) -> None:
        """Store both, and add the example pages to the seeds. The crawl does not request them again."""
        for name, selectors in self.selectors.items():
            learned_selectors.save_selectors(session, name, learned_selectors.EXAMPLES_TEMPLATE, selectors)
        for url, body in self.bodies.items():
            pages.save_body(session, url, body)
        seeds.add_seeds(session, [Seed(url=url, priority=_EXAMPLE_PRIORITY) for url in self.bodies])


async def learn_from_examples(context: CrawlContext, *, allows_private: bool) -> ExampleResults:
    """Learn selectors for each objective that has `examples`. Raise InputError if nothing is learned.

    A field that cannot be learned is reported in `rejections`, and so is a site under `per_site`.
    """
    config, url_policy, services = context.config, context.url_policy, context.services
    results = ExampleResults()
    pages_by_url: dict[str, Page] = {}
    for objective in config.spec.objectives:
        samples_by_site: dict[str, list[PageSample]] = {}
        errors_by_site: dict[str, InputError] = {}
        for example in objective.examples:
            if example.url not in pages_by_url:
                if allows_private:
                    services.address_guard.allow_url(example.url)
                url_policy.scope.add_host(get_host(example.url), get_site(example.url))
                try:
                    url, page, body = await _fetch_example(context, example)
                except InputError as error:
                    if not config.spec.per_site:
                        raise
                    errors_by_site[get_site(example.url)] = error
                    continue
                pages_by_url[example.url], results.bodies[url] = page, body
            page = pages_by_url[example.url]
            samples_by_site.setdefault(get_site(page.url), []).append((page, [example.data]))
        if not samples_by_site:
            if errors_by_site:
                raise next(iter(errors_by_site.values()))
            continue
        from trailhound.extraction.induction import partial_learner  # Slow to import.

        selectors, warnings = await asyncio.to_thread(
            partial_learner.learn_available_selectors,
            objective,
            # A site whose pages are unreadable must not be read with another site's templates.
            {site: [] for site in errors_by_site} | samples_by_site,
            skips_failed_sites=config.spec.per_site,
        )
        warnings += [
            str(error) if site in samples_by_site else partial_learner.describe_skipped_site(site, error)
            for site, error in errors_by_site.items()
        ]
        warnings += _describe_sites_without_examples(config, objective, selectors)
        results.selectors[objective.name] = selectors
        if warnings:
            # One rejection for each objective, because the summary shows only the latest few.
            results.rejections.append(Rejection(f"examples of {objective.name}", _join_warnings(warnings)))
    return results


def _join_warnings(warnings: list[str]) -> str:
    omitted_count = len(warnings) - _MAX_LISTED_WARNINGS
    suffix = f". {omitted_count:,} more are omitted" if omitted_count > 0 else ""
    return ". ".join(warnings[:_MAX_LISTED_WARNINGS]) + suffix


def _describe_sites_without_examples(
    config: CrawlConfig, objective: Objective, selectors: Selectors
) -> list[str]:
    """Return a warning about the seeds' sites to which no template applies, if there are any."""
    template_sites = [template.site for template in selectors.templates]
    example_sites = {get_site(example.url) for example in objective.examples}
    sites = sorted(
        {
            get_site(seed.url)
            for seed in config.spec.seeds
            if not any(site is None or is_on_site(seed.url, site) for site in template_sites)
        }
        - example_sites
    )
    if not sites:
        return []
    names = ", ".join(sites[:_MAX_LISTED_SITES]) + (", …" if len(sites) > _MAX_LISTED_SITES else "")
    return [
        f"sites without an example will give no records ({len(sites):,}): {names}; add an example of each"
    ]


def _report_missing_values(example: Example, page: Page) -> list[ExtractionResult | None]:
    """Return an extraction without records if the text of `page` lacks a value of `example`."""
    is_complete = all(str(value) in page.text for value in example.data.values() if value is not None)
    return [] if is_complete else [ExtractionResult([])]


async def _fetch_example(context: CrawlContext, example: Example) -> tuple[str, Page, StoredBody]:
    """Follow the example's redirects within the scope. Return the final URL, its page and its body."""
    example_url, extract = example.url, partial(_report_missing_values, example)
    config, url_policy, fetcher = context.config, context.url_policy, context.services.fetcher
    request_url: str | None = config.spec.normalize_seed(Seed(url=example_url)).url
    try:
        for _ in range(MAX_REDIRECTS + 1):
            url = request_url and normalize_url(request_url, request_url, keeps_routes=config.keeps_routes)
            if not (request_url and url and url_policy.scope.contains_host(get_host(url))):
                break
            rules = await fetcher.get_robots_rules(url)
            send = partial(request_page, fetcher, request_url, config.spec.fetch, extract)
            response, page = await send_with_login(context, url, send)
            await asyncio.sleep(max(rules.delay, config.spec.fetch.delay))
            location = response.location
            if location is None:
                page = page or parse_page(
                    url, response.body, response.content_type, keeps_routes=config.keeps_routes
                )
                if (location := page.refresh_url) is None:
                    return url, page, StoredBody(response.content_type, format_current_time(), response.body)
            request_url = resolve_request_url(url, location)
    except (FetchError, UnreadableError) as error:
        raise InputError(f"the example page {example_url} cannot be read: {error}") from None
    raise InputError(f"the example page {example_url} is out of scope, or redirects out of it or in a loop")
