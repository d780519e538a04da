"""The identity and settings of a crawl, as the workflow sees them."""

from typing import Any, Literal

from msgspec import Struct

from trailhound.frontier.frontier import FrontierPlan
from trailhound.objectives.state import ObjectivePlan


class CrawlRef(Struct, frozen=True, rename={"store_id": "store", "start_number": "start"}):
    """Identifies one start of a crawl. Every activity after `OpenCrawlJob` receives it."""

    id: str
    store_id: str
    """The identity of the store that holds the crawl."""
    start_number: int
    """A fencing token that counts the starts of this id. The store accepts writes only from the latest."""


class CrawlPlan(
    Struct,
    rename={
        "objectives": "aims",
        "window_sizes": "windows",
        "max_concurrent_model_jobs": "model_gate",
        "continue_as_new_events": "rollover_events",
        "continue_as_new_bytes": "rollover_bytes",
    },
):
    """The settings that the engine's decisions depend on.

    An activity derives them from the spec, so they are recorded in the history, and a release can change a
    default without breaking replay.
    """

    frontier: FrontierPlan
    seen_set: str | None
    """The registered name of the user's seen set."""
    layers: list[str]
    """The registered names of the user's frontier layers."""
    objectives: list[ObjectivePlan]
    per_site: bool
    stop_when: Literal["all", "any"]
    keep_open: bool
    concurrency: int
    per_host: int
    max_pages: int | None
    max_pages_per_site: int | None
    max_seconds: float | None
    pages_per_slot: int
    """The maximum pages per connection in a lease. 1 if any page can change what is fetched next."""
    lease_seconds: float
    """The target duration of a lease."""
    window_sizes: list[int]
    """The maximum unfinished pages of a site, indexed by its number of requested pages.

    The last value applies to all higher counts. An empty list means no limit.
    """
    max_concurrent_model_jobs: int
    rates_locally: bool
    """Whether the local model rates links.

    Its ratings depend on the anchor text and the page's passages, so a second link to a queued URL is rated
    too, and may increase that URL's priority.
    """
    continue_as_new_events: int
    """The run continues as new once its history has grown by this many events."""
    continue_as_new_bytes: int
    """The run continues as new once its history has grown by this many bytes."""
    closes_rounds: bool = False
    """Whether a `CloseRoundJob` follows each round of revisits."""
    is_check: bool = False
    """Whether this is the scratch crawl of a check, which ends with a `FinishCheckJob`."""
    notify: dict[str, Any] | None = None
    """The spec's `notify` section. If it is set, `DeliverEventsJob`s run."""

    @property
    def ignores_outage_timeout(self) -> bool:
        """Whether the crawl is meant to stay open, so that it waits for the end of any outage."""
        return self.keep_open or bool(self.frontier.revisit_intervals)
