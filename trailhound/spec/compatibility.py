"""Checks which spec changes are allowed when a crawl id is started again."""

from typing import Any

from trailhound.errors import InputError
from trailhound.spec.crawl import CrawlSpec
from trailhound.spec.objective import STOP_CONDITIONS
from trailhound.spec.record_class import restore_output_schemas


def check_spec_compatibility(old: CrawlSpec, new: CrawlSpec) -> None:
    """Raise InputError if `new` changes a setting on which the records or state stored under `old` depend."""
    old_settings, new_settings = _get_immutable_settings(old), _get_immutable_settings(new)
    for label, value in old_settings.items():
        if new_settings[label] != value:
            path, old_value, new_value = _find_first_difference(value, new_settings[label])
            raise InputError(
                f"{label}{f' (at {path[1:]})' if path else ''} "
                f"was {old_value!r:.200} and is now {new_value!r:.200}; "
                "that cannot change within a crawl, so start it under a new id"
            )


def _find_first_difference(old: Any, new: Any, path: str = "") -> tuple[str, Any, Any]:
    """Return the dotted path of the first nested value that differs, and its old and new values."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if old.get(key) != new.get(key):
                return _find_first_difference(old.get(key), new.get(key), f"{path}.{key}")
    return path, old, new


def _get_immutable_settings(spec: CrawlSpec) -> dict[str, Any]:
    """Return the settings that cannot change, keyed by their labels in error messages."""
    settings: dict[str, Any] = {
        "the list of objectives": sorted(objective.name for objective in spec.objectives),
        "per_site": spec.per_site,
        "frontier.order": spec.frontier.order,
        "frontier.seen": spec.frontier.seen,
        "frontier.layers": spec.frontier.layers,
    }
    for objective in spec.objectives:
        for key, value in objective.model_dump(mode="json", exclude=set(STOP_CONDITIONS)).items():
            settings[f"the {key} of objective {objective.name!r}"] = restore_output_schemas(value)
    return settings
