"""The outcome of a check, as it is stored and as `check --json` prints it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from trailhound.monitoring.problems import DESCRIPTIONS

_MAX_SAMPLE_URLS = 5
_MAX_URL_CHARS = 500


class Problem(Struct):
    """Pages that could not be compared for one reason. Their earlier records are kept."""

    kind: str
    """A key of `problems.DESCRIPTIONS`."""
    description: str
    page_count: int
    urls: list[str]
    """The first few of the pages."""


class CheckOutcome(Struct):
    """What one check found."""

    number: int
    """1 for the crawl's first check."""
    status: Literal["complete", "incomplete", "failed"]
    """`incomplete` if there are problems. A check that `failed` has changed nothing."""
    started_at: str
    finished_at: str
    """In ISO 8601, like `started_at`."""
    added: int = 0
    changed: int = 0
    removed: int = 0
    checked_pages: int = 0
    new_pages: int = 0
    model_calls: int = 0
    problems: list[Problem] = []
    error: str | None = None
    after_sequence: int = 0
    last_sequence: int = 0
    """The check's changes are those with `after_sequence` < `sequence` <= `last_sequence`."""


def group_problems(problems_by_url: Mapping[str, str]) -> list[Problem]:
    """Return one `Problem` for each kind in `problems_by_url`, the most frequent first."""
    urls_by_kind = defaultdict(list)
    for url, kind in sorted(problems_by_url.items()):
        urls_by_kind[kind].append(url.removesuffix("#sitemap")[:_MAX_URL_CHARS])
    return [
        Problem(kind, DESCRIPTIONS[kind], len(urls), urls[:_MAX_SAMPLE_URLS])
        for kind, urls in sorted(urls_by_kind.items(), key=lambda item: -len(item[1]))
    ]
