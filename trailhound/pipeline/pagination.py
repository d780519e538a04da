"""Infers the rating of a listing's next pages once learned selectors extract it, to save model calls."""

from collections.abc import Sequence

from trailhound.extraction.replay.fingerprints import mask_numbers
from trailhound.objectives.rating_queue import DiscoveredUrl
from trailhound.pipeline.selector_replay import load_template_state
from trailhound.spec import Objective
from trailhound.store import model_cache
from trailhound.store.session import Session

_MIN_RATED_PAGES = 3


def make_rating_key(objective: Objective, url: str) -> str:
    """Return the key of a URL's rating in the model response cache."""
    return model_cache.make_cache_key("rating", objective.name, url)


def infer_pagination_ratings(
    session: Session, objectives: Sequence[Objective], urls: Sequence[DiscoveredUrl]
) -> None:
    """Cache, for each pagination link in `urls`, the lowest rating of the listing's earlier pages."""
    next_pages = list(filter(_is_pagination_link, urls))
    patterns = {discovered.url: mask_numbers(discovered.url) for discovered in next_pages}
    for objective in objectives:
        for site in {discovered.site for discovered in next_pages}:
            ratings = _load_ratings_by_url_pattern(session, objective, site)
            inferred = {
                make_rating_key(objective, url): ratings[pattern]
                for url, pattern in patterns.items()
                if pattern in ratings
            }
            model_cache.save_responses(session, inferred)


def _is_pagination_link(discovered: DiscoveredUrl) -> bool:
    link = discovered.link
    has_pagination_text = link is not None and (link.is_next or link.text.isdecimal())
    return has_pagination_text and mask_numbers(discovered.url) == mask_numbers(discovered.parent or "")


def _load_ratings_by_url_pattern(session: Session, objective: Objective, site: str) -> dict[str, str]:
    """Return the lowest cached rating among the earlier pages of trusted templates, by masked URL."""
    urls_by_key = {
        make_rating_key(objective, url): url
        for template in load_template_state(session, objective.name, site).templates
        if template.is_trusted
        for url in (*template.sample_urls, *template.replayed_urls[:_MIN_RATED_PAGES])
    }
    by_pattern: dict[str, list[str]] = {}
    for key, rating in model_cache.load_responses(session, list(urls_by_key)).items():
        by_pattern.setdefault(mask_numbers(urls_by_key[key]), []).append(rating)
    return {
        pattern: min(ratings, key=float)
        for pattern, ratings in by_pattern.items()
        if len(ratings) >= _MIN_RATED_PAGES
    }
