"""The flags of `crawl` that each override one value of the spec.

This module is imported for `--help`, so unlike `spec_builder` it must not import pydantic.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import click

from trailhound.errors import InputError

_OBJECTIVE_SECTION = "objective"


class _SpecFlag(NamedTuple):
    spec_path: str
    """`key` or `section.key`. The section `objective` is the spec's only objective."""
    click_settings: dict[str, Any]


def _define_text(spec_path: str, metavar: str, help_text: str, **settings: Any) -> _SpecFlag:
    return _SpecFlag(spec_path, {"metavar": metavar, "help": help_text, **settings})


def _define_number(spec_path: str, help_text: str, number_type: type = int) -> _SpecFlag:
    return _SpecFlag(spec_path, {"metavar": "N", "help": help_text, "type": number_type})


def _define_switch(spec_path: str, help_text: str) -> _SpecFlag:
    return _SpecFlag(spec_path, {"is_flag": True, "default": None, "help": help_text})


def _define_choice(spec_path: str, help_text: str, choices: list[str]) -> _SpecFlag:
    return _SpecFlag(spec_path, {"type": click.Choice(choices), "help": help_text})


_FLAGS = {
    "goal": _define_text("objective.goal", "TEXT", "What to find, in plain words."),
    "relevant": _define_text("objective.relevant", "TEXT", "What kinds of page are worth following."),
    "done-when": _define_text(
        "objective.done_when", "TEXT", "Stop when this is true, as in 'a plan has a price'."
    ),
    "field": _define_text("objective.fields", "NAME:DESCRIPTION", "A field of each record.", multiple=True),
    "target-items": _define_number("objective.target_items", "Stop at this many records."),
    "target-pages": _define_number("objective.target_pages", "Stop at this many relevant pages."),
    "stall-after": _define_number("objective.stall_after", "Stop after this many pages without progress."),
    "per-site": _define_switch("per_site", "Keep records and stop conditions for each seed's site."),
    "model": _define_text("model", "M", "local (the default), provider:name such as ollama:qwen3, or none."),
    "follow": _define_choice("follow", "Which links to follow.", ["relevant", "all", "none"]),
    "max-depth": _define_number("frontier.max_depth", "Maximum number of links from a seed."),
    "max-pages": _define_number("limits.max_pages", "Maximum number of pages to request."),
    "max-pages-per-site": _define_number("limits.max_pages_per_site", "The same, for each seed's site."),
    "max-seconds": _define_number("limits.max_seconds", "Maximum running time, in seconds.", float),
    "max-model-calls": _define_number("limits.max_model_calls", "Maximum requests to a generative model."),
    "max-tokens": _define_number("limits.max_tokens", "Maximum input and output tokens."),
    "max-usd": _define_number("limits.max_usd", "Maximum cost, in US dollars.", float),
    "concurrency": _define_number("fetch.concurrency", "Concurrent requests in total."),
    "per-host": _define_number("fetch.per_host", "Concurrent requests to one host."),
    "delay": _define_number("fetch.delay", "Seconds between requests to one host.", float),
    "render": _define_choice("fetch.render", "Render pages in Chromium.", ["never", "auto", "always"]),
    "keep-open": _define_switch("keep_open", "When no work is left, wait for add-seeds."),
}


def add_spec_flags[F: Callable[..., Any]](command: F) -> F:
    """Add a click option to `command` for each spec flag."""
    decorator: Callable[[F], F] = add_named_spec_flags(*_FLAGS)
    return decorator(command)


def add_named_spec_flags[F: Callable[..., Any]](*names: str) -> Callable[[F], F]:
    """Return a decorator that adds a click option to a command for each spec flag in `names`."""

    def add_options(command: F) -> F:
        for name in reversed(names):
            command = click.option(f"--{name}", **_FLAGS[name].click_settings)(command)
        return command

    return add_options


def pop_spec_flags(arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove the spec flags from a command's `arguments`, and return those that were given, by flag name."""
    values = {name: arguments.pop(name.replace("-", "_"), None) for name in _FLAGS}
    return {name: value for name, value in values.items() if value is not None and value != ()}


def apply_spec_flags(document: dict[str, Any], flags: Mapping[str, Any]) -> None:
    """Write the values of `flags` into `document`, an unvalidated spec."""
    for name, value in flags.items():
        section_name, _, key = _FLAGS[name].spec_path.rpartition(".")
        _get_section(document, section_name, name)[key] = _convert_flag_value(name, value)


def _get_section(document: dict[str, Any], section_name: str, flag_name: str) -> dict[str, Any]:
    """Return the object `section_name` of `document`, creating it if necessary. "" is the top level."""
    if section_name == _OBJECTIVE_SECTION:
        section = _get_only_objective(document, flag_name)
    else:
        section = document.setdefault(section_name, {}) if section_name else document
    if not isinstance(section, dict):
        raise InputError(f"--{flag_name} cannot be set, as the spec's {section_name} is not an object")
    return section


def _get_only_objective(document: dict[str, Any], flag_name: str) -> Any:
    """Return the single objective of `document`. Only `--goal` may create it."""
    if not document.get("objectives"):
        if flag_name != "goal":
            raise InputError(f"--{flag_name} needs --goal")
        document["objectives"] = [{}]
    objectives = document["objectives"]
    if not isinstance(objectives, list) or len(objectives) > 1:
        raise InputError(f"--{flag_name} requires a spec with a list of one objective; set it in the spec")
    return objectives[0]


def _convert_flag_value(flag_name: str, value: Any) -> Any:
    if flag_name == "model" and value.lower() in ("none", "null"):
        return None
    return parse_fields(value) if flag_name == "field" else value


def parse_fields(values: tuple[str, ...]) -> dict[str, str]:
    """Return descriptions by field name from `NAME:DESCRIPTION` values. The default is the name."""
    fields: dict[str, str] = {}
    for value in values:
        name, _, description = (text.strip() for text in value.partition(":"))
        if not name or name in fields:
            raise InputError(f"--field {value!r}: give each field once, as NAME:DESCRIPTION")
        fields[name] = description or name
    return fields
