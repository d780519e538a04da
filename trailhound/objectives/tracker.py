"""Tracks the state of every objective in every partition, and applies `stop_when`.

A *partition* is the set of sites over which an objective is counted and finished. With `per_site`, each site
is a partition. Otherwise all sites are in SHARED_PARTITION.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from trailhound.objectives.state import ObjectivePlan, ObjectiveState, ObjectiveUpdate
from trailhound.progress import StopReason

SHARED_PARTITION = ""


class SavedTracker(Struct, rename={"states": "standings", "condition_hashes": "conditions"}):
    """An `ObjectiveTracker` in a checkpoint."""

    states: dict[str, dict[str, ObjectiveState]] = {}
    condition_hashes: dict[str, str] = {}
    """By objective name."""


class ObjectiveTracker:
    """The states of a crawl's objectives. A `site` argument may also be the name of a partition."""

    def __init__(
        self, plans: Sequence[ObjectivePlan], per_site: bool, stop_when: Literal["all", "any"]
    ) -> None:
        self.plans = {plan.name: plan for plan in plans}
        self._per_site = per_site
        self._all_or_any = all if stop_when == "all" else any
        self.states: dict[str, dict[str, ObjectiveState]] = {}
        """By partition, then by objective name."""
        self._changed_objectives: set[str] = set()
        """The objectives whose stop conditions differ from those in the restored checkpoint."""
        if not per_site:
            self.get_states(SHARED_PARTITION)

    def get_partition(self, site: str) -> str:
        return site if self._per_site else SHARED_PARTITION

    def get_states(self, site: str) -> dict[str, ObjectiveState]:
        """Return the states of the site's partition by objective name, creating them on first use."""
        partition = self.get_partition(site)
        if partition not in self.states:
            self.states[partition] = {name: ObjectiveState() for name in self.plans}
        return self.states[partition]

    def get_active_objectives(self, site: str) -> list[str]:
        """Return the names of the unfinished objectives for `site`, or [] once `stop_when` holds there."""
        states = self.get_states(site)
        if self._all_or_any(state.stop_reason for state in states.values()):
            return []
        return [name for name, state in states.items() if state.stop_reason is None]

    @property
    def is_done(self) -> bool:
        """Whether there is at least one partition, and none has an active objective."""
        return bool(self.states) and not any(map(self.get_active_objectives, self.states))

    def is_confirming(self, site: str) -> bool:
        """Return whether `site` must wait for a positive verdict to be confirmed on the current evidence."""
        states = self.get_states(site)
        return any(
            state.is_confirming and state.needs_judgment(self.plans[name]) for name, state in states.items()
        )

    def apply_update(
        self, site: str, update: ObjectiveUpdate, *, is_revisit: bool, relevant_to: Sequence[str]
    ) -> None:
        """Apply the `update` from a page of `site`. `relevant_to` is that of the page's `Entry`."""
        name = update.objective
        self.get_states(site)[name].apply_update(
            self.plans[name], update, is_revisit=is_revisit, is_rated_relevant=name in relevant_to
        )

    def iter_pending_judgments(self) -> Iterator[tuple[str, str, ObjectiveState]]:
        """Yield the partition, name and state of each objective that needs a verdict.

        In a finished partition only stalled objectives do, because a verdict can still change them to `met`.
        """
        judged_plans = [plan for plan in self.plans.values() if plan.is_judged]
        if not judged_plans:
            return
        for partition, states in self.states.items():
            for plan in judged_plans:
                state = states[plan.name]
                if state.needs_judgment(plan) and (
                    state.stop_reason == "stalled" or self.get_active_objectives(partition)
                ):
                    yield partition, plan.name, state

    def reopen_stalled_objectives(self, site: str) -> None:
        """Make the stalled objectives for `site` active again, because a new seed may lead to new records."""
        for state in self.get_states(site).values():
            state.clear_stall()

    def apply_stored_match(self, site: str, name: str) -> None:
        """Mark the objective `name` as met, because a stored record matches its changed `done_when_record`.

        Do nothing if its stop conditions have not changed. The record was then stored after the checkpoint,
        and its page will be processed and reported again.
        """
        if name in self._changed_objectives:
            self.get_states(site)[name].stop_reason = "met"

    def get_stop_reason(self, name: str) -> StopReason | None:
        """Return the stop reason of the objective `name` over all partitions.

        It is None until every partition has one, and `met` only if every partition is met.
        """
        reasons = [states[name].stop_reason for states in self.states.values()]
        if not reasons or None in reasons:
            return None
        return next((reason for reason in reasons if reason != "met"), "met")

    def save(self) -> SavedTracker:
        return SavedTracker(self.states, {name: plan.conditions_hash for name, plan in self.plans.items()})

    def restore(self, saved: SavedTracker) -> None:
        """Load a checkpoint, and reset each objective whose stop conditions have changed since then."""
        self.states.update(saved.states)
        for name, plan in self.plans.items():
            if saved.condition_hashes.get(name) != plan.conditions_hash:
                self._changed_objectives.add(name)
            for states in self.states.values():
                if name in self._changed_objectives:
                    states[name].reset_stop_conditions(plan)
                elif plan.stall_after is None:
                    # Any stall came from the local model's default `stall_after`, and the model has changed.
                    states[name].clear_stall()
