"""Assembles the frontier's layers, and saves and restores their state.

A URL first passes the stateless `UrlFilter`. That runs in activities, so its rules can change between
releases. The URL is then pushed through the layers of the `Frontier`. They run in the workflow, so they must
be deterministic and must make the same decisions when a recorded history is replayed.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import Struct

from trailhound.frontier.delayed import Backoff, RetryLayer, RevisitLayer
from trailhound.frontier.entry import Entry
from trailhound.frontier.layer import Layer
from trailhound.frontier.outages import OutageLayer
from trailhound.frontier.pauses import PauseLayer
from trailhound.frontier.queue import QueueLayer, QueueOrder
from trailhound.frontier.redirects import RedirectLayer
from trailhound.frontier.seen import RecentUrls, SeenLayer, SeenSet
from trailhound.frontier.traps import TrapLayer
from trailhound.frontier.traps_v1 import TrapLayerV1
from trailhound.frontier.unreachable import UnreachableHostLayer

RULES_VERSION = 2


class FrontierPlan(Struct, rename={"revisit_intervals": "revisit", "is_round_robin": "sites_take_turns"}):
    """The settings of a `Frontier`. Those without a docstring are the spec's settings of the same name."""

    order: QueueOrder
    backoff: Backoff
    """The spec's `frontier.retry`."""
    revisit_intervals: dict[str, float]
    """The seconds between visits, by tag."""
    max_stale_pages: int | None
    max_per_prefix: int | None
    prefix_segments: int
    is_round_robin: bool
    """Whether sites are served round-robin, with `order` applying within each site."""
    hot_size: int
    """The number of queued entries to keep in the workflow's memory. The rest are paged out."""
    rules_version: int = 1
    """The rules that the run's history was recorded under. Continue-as-new raises it to `RULES_VERSION`."""
    outage_timeout: float = 600


class Frontier:
    """The stack of layers. Call `push`, `take` and `settle` on `top`, the outermost one.

    `on_pruned` receives each queued entry that `TrapLayerV1` drops, with the rejection reason. The first of
    `user_layers` is the outermost of them.
    """

    def __init__(
        self,
        plan: FrontierPlan,
        on_pruned: Callable[[Entry, str], None],
        seen_set: SeenSet | None = None,
        user_layers: Sequence[Callable[[Layer], Layer]] = (),
    ) -> None:
        # Innermost first. A layer that queues an entry again is inside those whose `push` must see it once.
        self.queue = QueueLayer(plan.order, is_round_robin=plan.is_round_robin, hot_size=plan.hot_size)
        self.revisit = RevisitLayer(self.queue, plan.revisit_intervals)
        self.retry = RetryLayer(self.revisit, plan.backoff)
        self.pauses = PauseLayer(self.retry, plan.backoff)
        self.unreachable = UnreachableHostLayer(self.pauses, plan.backoff)
        outage_timeout = plan.outage_timeout if plan.rules_version >= 2 else None
        self.outages = OutageLayer(self.unreachable, self.pauses, plan.backoff, outage_timeout)
        self.traps = _create_trap_layer(self.outages, plan, on_pruned)
        self.seen = SeenLayer(self.traps, RecentUrls() if seen_set is None else seen_set)
        layer: Layer = self.seen
        for create_layer in reversed(user_layers):
            layer = create_layer(layer)
        self.top = RedirectLayer(layer)

    def __len__(self) -> int:
        """Return the number of pages that are queued or waiting for a retry or a probe."""
        return len(self.queue) + len(self.retry) + len(self.outages)

    def save(self) -> dict[str, Any]:
        """Return the state of each layer by its checkpoint key."""
        return {key: layer.save() for key, layer in self._iter_keyed_layers()}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Restore each layer whose checkpoint key is in `state`. Unknown keys are ignored."""
        for key, layer in self._iter_keyed_layers():
            if key in state:
                layer.restore(state[key])

    def _iter_keyed_layers(self) -> Iterator[tuple[str, Layer]]:
        """Yield each layer with its checkpoint key, innermost first. Each repeat of a key adds a `'`."""
        used_keys: list[str] = []
        layers = [self.top, *_iter_inner_layers(self.top)]
        for layer in reversed(layers):
            key = vars(type(layer)).get("checkpoint_key", type(layer).__name__)
            yield key + "'" * used_keys.count(key), layer
            used_keys.append(key)


def _create_trap_layer(
    inner: Layer, plan: FrontierPlan, on_pruned: Callable[[Entry, str], None]
) -> TrapLayer | TrapLayerV1:
    create_layer = partial(TrapLayerV1, on_pruned=on_pruned) if plan.rules_version < 2 else TrapLayer
    return create_layer(
        inner,
        max_stale_pages=plan.max_stale_pages,
        max_per_prefix=plan.max_per_prefix,
        prefix_segments=plan.prefix_segments,
    )


def _iter_inner_layers(layer: Layer) -> Iterator[Layer]:
    while not isinstance(layer, QueueLayer):
        layer = layer.inner
        yield layer
