"""A crawl's URL filter and scorers, bound to the functions that the user registered."""

import inspect
import math
from collections.abc import Callable
from typing import Any

from trailhound.errors import ConfigurationError, PluginError
from trailhound.frontier.url_filter import Candidate, UrlFilter
from trailhound.pipeline.config import CrawlConfig

_MAX_SCORE = 1e12


class UrlPolicy:
    """Raises ConfigurationError if the spec names a scorer or predicate that is not registered."""

    def __init__(self, config: CrawlConfig) -> None:
        spec, registry = config.spec, config.registry
        self._user_state = registry.state
        scorer_names = [scorer.name for scorer in spec.frontier.score]
        scorer_names += [objective.score_with for objective in spec.objectives]
        self.scorers = {
            name: _wrap_plugin(name, registry.scorer.require(name), _convert_score)
            for name in scorer_names
            if name
        }
        predicates = {
            name: _wrap_plugin(name, registry.predicate.require(name), bool)
            for name in spec.frontier.predicates
        }
        self.filter = UrlFilter(
            spec.frontier, predicates, self.scorers, protects_session=config.has_credentials
        )
        self.scope = self.filter.host_scope

    def make_candidate(self, url: str, depth: int, tag: str, anchor_text: str = "") -> Candidate:
        """Return `url` as filters and scorers receive it."""
        return Candidate(url, depth, tag, text=anchor_text, state=self._user_state)


def _wrap_plugin[T](
    name: str, function: Callable[[Candidate], Any], convert: Callable[[Any], T]
) -> Callable[[Candidate], T]:
    """Return `function` with its result passed through `convert`, and any exception as a PluginError."""
    if inspect.iscoroutinefunction(function):
        raise ConfigurationError(f"{name} must be a plain function, not an async one")

    def call_plugin(candidate: Candidate) -> T:
        try:
            return convert(function(candidate))
        except Exception as error:
            raise PluginError(f"{name} raised {error!r} for {candidate.url}") from error

    return call_plugin


def _convert_score(result: Any) -> float | None:
    if result is None:
        return None
    if math.isnan(score := float(result)):
        raise ValueError("it returned NaN")
    return max(-_MAX_SCORE, min(score, _MAX_SCORE))
