"""The top-level spec: the workflow input, the `--spec` file and the argument of the Python API."""

from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator, model_validator

from trailhound.errors import InputError
from trailhound.spec.base import Name, SpecModel, Url, format_validation_error
from trailhound.spec.fetch import FetchSpec, Secret
from trailhound.spec.frontier import FrontierSpec
from trailhound.spec.notify import NotifySpec
from trailhound.spec.objective import Objective

LOCAL_MODEL = "local"
DEFAULT_TAG = "default"
PAGES_OBJECTIVE = "pages"
"""The objective name under which a crawl with no objectives stores every page."""
DEFAULT_GENERATIVE_MAX_PAGES = 500
MAX_SETTINGS_BYTES = 256 * 1024


class Seed(SpecModel):
    """A start URL."""

    url: Url
    tag: Name = DEFAULT_TAG
    """Selects the page's handler and revisit interval. Pages can be paused by tag."""
    priority: float = 0
    """URLs with a higher priority are fetched first."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"url": value}
        if not isinstance(value, dict | Seed):
            raise ValueError(
                f"a seed is a URL, or an object with 'url', 'tag' and 'priority'; got {type(value).__name__}"
            )
        return value


class Limits(SpecModel):
    """Limits that end the crawl."""

    max_pages: int | None = Field(None, ge=1)
    """Maximum distinct URLs requested, including failures. Defaults to 500 with a generative model."""
    max_pages_per_site: int | None = Field(None, ge=1)
    """Maximum distinct URLs requested on each seed's site."""
    max_seconds: float | None = Field(None, gt=0, le=10 * 365 * 86_400)
    """Maximum wall-clock seconds since the latest start."""
    max_model_calls: int | None = Field(None, ge=0)
    """Maximum requests to a generative model."""
    max_tokens: int | None = Field(None, ge=0)
    """Maximum input and output tokens."""
    max_usd: float | None = Field(None, ge=0)
    """Maximum model cost in US dollars. An error if the price of the model is unknown."""


class CrawlSpec(SpecModel):
    """The specification of one crawl."""

    seeds: list[Seed]
    """The start URLs: strings, or objects with a tag and a priority."""
    objectives: list[Objective] = Field(default_factory=list, max_length=16)
    """If empty, every page yields one record `{title, text}` under the name `pages`."""
    stop_when: Literal["all", "any"] = "all"
    """Whether every objective must finish, or one is enough."""
    per_site: bool = False
    """Track evidence, keys and stop conditions for each seed's site, and schedule sites round-robin."""
    follow: Literal["relevant", "all", "none"] | None = None
    """Rate links (the default), follow all in scope (the default with no objectives), or follow none."""
    model: str | None = Field(LOCAL_MODEL, pattern=r"^(local|[a-z][a-z0-9-]*:\S{1,200})$")
    """`local`, a generative model as `provider:name`, or null."""
    frontier: FrontierSpec = FrontierSpec()
    fetch: FetchSpec = FetchSpec()
    limits: Limits = Limits()
    keep_open: bool = False
    """When the queue is empty, wait for `add_seeds` instead of finishing."""
    notify: NotifySpec | None = None
    """A webhook that is told of changes and of the crawl's end."""

    @field_validator("model", mode="wrap")
    @classmethod
    def _validate_model_name(cls, value: Any, validate: Any) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(
                f"give 'local', null, or provider:name such as 'ollama:qwen3'; got {value!r:.100}"
            ) from None

    @field_validator("objectives")
    @classmethod
    def _assign_objective_names(cls, objectives: list[Objective]) -> list[Objective]:
        """Assign default names, and reject duplicate names and record classes."""
        named_objectives = [
            objective if objective.name else objective.model_copy(update={"name": f"objective_{number}"})
            for number, objective in enumerate(objectives, 1)
        ]
        names = [objective.name for objective in named_objectives]
        if duplicate := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two objectives are named {duplicate!r}")
        titles = [
            title for objective in named_objectives if (title := (objective.record_schema or {}).get("title"))
        ]
        if duplicate := next((title for title in titles if titles.count(title) > 1), None):
            raise ValueError(f"two objectives have the record class {duplicate!r}")
        return named_objectives

    @model_validator(mode="after")
    def _check_consistency(self) -> CrawlSpec:
        if not self.seeds and not self.keep_open:
            raise ValueError("seeds: give at least one URL, or set 'keep_open'")
        if self.follow == "relevant" and not self.objectives:
            raise ValueError("follow: 'relevant' needs an objective to rate links against")
        if len(self.model_dump_json(exclude={"seeds"})) > MAX_SETTINGS_BYTES:
            raise ValueError(
                f"the spec, apart from its seeds, is larger than {MAX_SETTINGS_BYTES // 1024} KiB"
            )
        example_urls = {example.url for objective in self.objectives for example in objective.examples}
        if self.max_pages and len(example_urls) > self.max_pages:
            raise ValueError(
                "limits.max_pages is lower than the number of pages that the examples name "
                f"({self.max_pages} < {len(example_urls)})"
            )
        for objective in self.objectives:
            if reason := self._get_unsupported_reason(objective):
                raise ValueError(f"objective {objective.name!r} {reason}")
        return self

    def _get_unsupported_reason(self, objective: Objective) -> str | None:
        """Return why `model` cannot serve `objective`, or None if it can."""
        if self.model is not None:
            return None
        if not objective.is_text and not objective.has_selectors:
            return "needs 'selectors', 'examples' or a model to extract its fields, but 'model' is null"
        if objective.is_text:
            return "needs a model to find passages, but 'model' is null"
        if objective.done_when:
            return "needs a model to judge 'done_when', but 'model' is null"
        if self.follow_mode == "relevant" and not objective.score_with:
            return "needs a model to rate links, but 'model' is null; set 'follow' to 'all' or 'none'"
        return None

    @property
    def is_generative(self) -> bool:
        return self.model not in (LOCAL_MODEL, None)

    @property
    def follow_mode(self) -> Literal["relevant", "all", "none"]:
        """`follow`, with its default applied."""
        return self.follow or ("relevant" if self.objectives else "all")

    @property
    def max_pages(self) -> int | None:
        """`limits.max_pages`, with its default applied."""
        return self.limits.max_pages or (DEFAULT_GENERATIVE_MAX_PAGES if self.is_generative else None)

    @property
    def objective_names(self) -> list[str]:
        return [objective.name for objective in self.objectives] or [PAGES_OBJECTIVE]

    @property
    def secrets(self) -> list[Secret]:
        """Every secret that the spec names."""
        return [*self.fetch.secrets, *(self.notify.secrets if self.notify else ())]

    def normalize_seed(self, seed: Seed) -> Seed:
        """Return `seed` without its `#/route` fragment, unless pages are rendered."""
        if "#" not in seed.url or self.fetch.render != "never":
            return seed
        return seed.model_copy(update={"url": seed.url.partition("#")[0]})

    def to_json(self) -> dict[str, Any]:
        """Return the spec as JSON-compatible data, omitting default values."""
        return self.model_dump(mode="json", exclude_defaults=True)


def parse_spec(value: Any) -> CrawlSpec:
    """Validate `value`, a dict or a CrawlSpec. Raises InputError with the path of each invalid value."""
    if not isinstance(value, dict | CrawlSpec):
        raise InputError('the spec must be one object, such as {"seeds": ["https://example.com/"]}')
    try:
        return CrawlSpec.model_validate(value)
    except ValidationError as error:
        raise InputError(format_validation_error(error)) from None
