"""The rules that a URL must pass before it reaches the frontier, and the tag and score that it gets.

This module runs in activities and is not replayed, so its rules can change between releases.
"""

import fnmatch
import re
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import quote, unquote

from msgspec import Struct

from trailhound.frontier.host_scope import HostScope
from trailhound.frontier.url_patterns import get_path_rejection_reason
from trailhound.spec.crawl import DEFAULT_TAG
from trailhound.spec.frontier import FrontierSpec, Scorer
from trailhound.web.session_urls import is_sign_out_url, is_switch_endpoint

MAX_DEPTH_EXCEEDED = "max_depth"
"""The rejection reason of a URL whose depth exceeds `frontier.max_depth`."""
SIGN_OUT = "sign_out"
PREFERENCE_SWITCH = "preference_switch"


class Candidate(Struct):
    """A URL that may be queued. It is the argument of registered predicates and scorers."""

    url: str
    """The normalized URL."""
    depth: int
    """The number of links between the seed and the URL: 0 for a seed."""
    tag: str
    """The tag that the URL will have in the frontier."""
    text: str = ""
    """The link's anchor text if the crawl rates links, else ""."""
    state: Any = None
    """The object that was passed as `Registry(state=...)`."""


Predicate = Callable[[Candidate], bool]
ScoreFunction = Callable[[Candidate], float | None]


class UrlGlobs:
    """A list of globs, as in `include`, `exclude` and `tags`. The only wildcard is `*`, which matches `/`."""

    def __init__(self, patterns: Sequence[str]) -> None:
        percent_encoded = (quote(pattern, safe=string.punctuation) for pattern in patterns)
        # Escape `?` and `[`: in a URL they start the query and occur in parameter names.
        escaped = (re.sub(r"[?\[]", r"[\g<0>]", pattern) for pattern in percent_encoded)
        self._regex = re.compile("|".join(map(fnmatch.translate, escaped)) or "(?!)")

    def match(self, url: str) -> bool:
        """Return whether a glob matches all of `url`, or the part that starts at its host or at its path."""
        offsets = (0, url.index("//") + 2, url.index("/", 8))
        return any(self._regex.match(url, offset) for offset in offsets)


class UrlFilter:
    """Applies the spec's scope, globs, predicates, depth limits, tags and scorers to URLs.

    `predicates` and `scorers` are the registered functions, by the names that `spec` uses. With
    `protects_session`, links that would end or change a signed-in session are rejected.
    """

    def __init__(
        self,
        spec: FrontierSpec,
        predicates: Mapping[str, Predicate],
        scorers: Mapping[str, ScoreFunction],
        *,
        protects_session: bool = False,
    ) -> None:
        self._protects_session = protects_session
        self.session_links: dict[str, str] = {}
        """The rejection reasons of URLs that only their anchor text or source page identifies as such."""
        self.host_scope = HostScope(spec.allow_hosts)
        self._spec = spec
        self._include_globs, self._exclude_globs = UrlGlobs(spec.include), UrlGlobs(spec.exclude)
        self._predicates = {name: predicates[name] for name in spec.predicates}
        self._scorers = [_make_scorer(scorer, scorers) for scorer in spec.score]
        self._globs_by_tag = {
            tag: UrlGlobs([globs] if isinstance(globs, str) else globs) for tag, globs in spec.tags.items()
        }

    def get_rejection_reason(self, candidate: Candidate, *, is_next_page: bool = False) -> str | None:
        """Return the slug of the first rule that rejects `candidate`, or None if all accept it."""
        spec, url = self._spec, candidate.url
        # The next page of a seed has depth 0 too, but must stay in the scope.
        if is_next_page and (rejection_reason := self.host_scope.get_rejection_reason(url, depth=1)):
            return rejection_reason
        if rejection_reason := self.get_pattern_rejection_reason(url, candidate.depth):
            return rejection_reason
        for name, predicate in self._predicates.items():
            if not predicate(candidate):
                return f"predicate_{name}"
        if spec.max_depth is not None and candidate.depth > spec.max_depth:
            return MAX_DEPTH_EXCEEDED
        return get_path_rejection_reason(url, spec.traps.max_path_depth, spec.traps.max_repeats)

    def get_pattern_rejection_reason(self, url: str, depth: int) -> str | None:
        """Return the rejection reason from the scope, the session rules and the globs only, or None."""
        if reason := self.host_scope.get_rejection_reason(url, depth):
            return reason
        if self._protects_session and depth > 0 and (reason := self._get_session_rejection_reason(url)):
            return reason
        if self._spec.exclude and self._exclude_globs.match(url):
            return "excluded"
        # A seed (depth 0) need not match `include`, because it links to the pages that do.
        if self._spec.include and depth > 0 and not self._include_globs.match(url):
            return "not_included"
        return None

    def _get_session_rejection_reason(self, url: str) -> str | None:
        if is_sign_out_url(url):
            return SIGN_OUT
        return PREFERENCE_SWITCH if is_switch_endpoint(url) else self.session_links.get(url)

    def get_tag(self, url: str) -> str:
        """Return the first tag whose globs match `url`, or DEFAULT_TAG."""
        for tag, globs in self._globs_by_tag.items():
            if globs.match(url):
                return tag
        return DEFAULT_TAG

    def compute_score(self, candidate: Candidate) -> float:
        """Return the amount that the scorers in `frontier.score` add to the candidate's priority."""
        return sum(scorer(candidate) for scorer in self._scorers) if self._scorers else 0


def _make_scorer(spec: Scorer, registered: Mapping[str, ScoreFunction]) -> Callable[[Candidate], float]:
    """Return the weighted score function for one item of `frontier.score`."""
    if (name := spec.name) is not None:
        return lambda candidate: spec.weight * (registered[name](candidate) or 0)
    if spec.shallow:
        return lambda candidate: -spec.weight * candidate.depth
    keywords = [keyword.casefold() for keyword in spec.keywords]

    def score_keywords(candidate: Candidate) -> float:
        url = unquote(candidate.url).casefold()
        return spec.weight * sum(1 for keyword in keywords if keyword in url)

    return score_keywords
