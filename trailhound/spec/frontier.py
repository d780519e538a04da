"""The `frontier` section of the spec."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from trailhound.spec.base import Name, SpecModel, Text
from trailhound.urls import get_host, parse_seed


def _parse_host(text: str) -> str:
    host = text.removeprefix("*.")
    return get_host(parse_seed(host if "://" in host else f"https://{host}"))


class TrapPolicy(SpecModel):
    """Limits that detect crawler traps. Null disables a limit."""

    max_path_depth: int | None = Field(32, ge=1)
    """Maximum segments in a path."""
    max_repeats: int | None = Field(4, ge=1)
    """Maximum occurrences of one segment in a path."""
    max_stale_pages: int | None = Field(600, ge=1)
    """Stop following the links of pages with no new content after this many in a row in one area."""
    max_per_prefix: int | None = Field(None, ge=1)
    """Maximum URLs queued under one prefix, regardless of their content."""
    prefix_segments: int = Field(1, ge=0)
    """The number of path segments in a prefix."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        if value is False or value is None:
            return {"max_path_depth": None, "max_repeats": None, "max_stale_pages": None}
        return {} if value is True else value


class RetryPolicy(SpecModel):
    """Retries of a failed request, with exponential backoff."""

    count: int = Field(3, ge=0, le=100)
    """Retries after the first attempt."""
    initial: float = Field(0.5, ge=0, le=86_400)
    """Seconds before the first retry."""
    factor: float = Field(2, ge=1, le=100)
    """The multiplier from one delay to the next."""
    maximum: float = Field(30, ge=0, le=86_400)
    """Maximum delay in seconds."""
    jitter: float = Field(0.25, ge=0, le=1)
    """Each delay is increased by up to this fraction."""
    outage_timeout: float = Field(600, ge=0, le=365 * 86_400)
    """Seconds to wait for a host or model that has stopped responding. The crawl then ends `incomplete`."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {"count": value} if type(value) is int else value


class Scorer(SpecModel):
    """An adjustment to a URL's priority. Set exactly one of `keywords`, `shallow` and `name`."""

    keywords: list[Text] = Field(default_factory=list)
    """Add `weight` for each of these words that the URL contains."""
    shallow: bool = False
    """Subtract `weight` for each link between the seed and the URL."""
    name: Name | None = None
    """Add `weight` times the result of this registered scorer."""
    weight: float = 1

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"shallow": True} if value == "shallow" else {"name": value}
        return value

    @model_validator(mode="after")
    def _check_single_kind(self) -> Scorer:
        if [bool(self.keywords), self.shallow, bool(self.name)].count(True) != 1:
            raise ValueError("a scorer has exactly one of 'keywords', 'shallow' and 'name'")
        return self


class FrontierSpec(SpecModel):
    """Which URLs are queued, and in what order."""

    order: Literal["priority", "fifo", "lifo"] = "priority"
    """`priority` breaks ties first in, first out. The other two ignore priorities."""
    allow_hosts: list[Annotated[Text, AfterValidator(_parse_host)]] | None = None
    """Hosts to crawl, with their subdomains. By default the seeds' hosts, and their redirect targets."""
    include: list[Text] = Field(default_factory=list)
    """Globs. If any is given, a discovered link must match one, by its full URL or by its path."""
    exclude: list[Text] = Field(default_factory=list)
    """Globs. A URL that matches one is rejected."""
    predicates: list[Name] = Field(default_factory=list)
    """Registered predicates, all of which must accept a URL."""
    max_depth: int | None = Field(None, ge=0)
    """Maximum links between a seed and a page."""
    seen: Name = "exact"
    """`exact`, or the name of a registered seen set."""
    traps: TrapPolicy = TrapPolicy()
    """Limits on infinite URL spaces. `false` disables them."""
    retry: RetryPolicy = RetryPolicy()
    """How a failed request is retried."""
    revisit: dict[Name, Annotated[float, Field(gt=0, le=10 * 365 * 86_400)]] = Field(default_factory=dict)
    """Maps a tag to the revisit interval of its pages, in seconds. Untagged pages have the tag `default`."""
    score: list[Scorer] = Field(default_factory=list)
    """Scorers, whose results add to a URL's priority when it is queued."""
    layers: list[Name] = Field(default_factory=list)
    """Registered layers to wrap around the frontier, outermost first."""
    tags: dict[Name, Text | list[Text]] = Field(default_factory=dict)
    """Maps a tag to the glob or globs of the discovered links that get it. The first match applies."""
