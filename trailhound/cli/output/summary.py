"""The summary that `status` and the end of a crawl print: best records, state, and the next command."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from trailhound.cli.output import status
from trailhound.cli.output.records import render_best_records
from trailhound.cli.output.text import format_command, format_line, sanitize_text
from trailhound.client.store_reader import StoredCrawl
from trailhound.progress import ObjectiveProgress, Progress, has_work_to_retry
from trailhound.spec import CrawlSpec, Objective

_STATE_COLOURS = {"finished": "green", "failed": "red", "interrupted": "yellow", "paused": "yellow"}
_INITIAL_BUDGETS = {"max_model_calls": 100, "max_tokens": 100_000, "max_usd": 1}
"""The values suggested for a budget of 0, which doubling would not increase."""


def render_summary(
    stored_crawl: StoredCrawl, spec: CrawlSpec, progress: Progress, hints: Iterable[str | None]
) -> Iterator[RenderableType]:
    """Yield the lines of the summary. Each of `hints` is `purpose: command`, or None to be skipped."""
    yield from render_best_records(stored_crawl, spec, progress)
    headline = status.format_headline(stored_crawl.id, progress)
    counts = "; ".join(
        filter(None, [status.format_page_counts(progress), status.format_model_usage(progress)])
    )
    colour = "yellow" if progress["ended_by"] == "incomplete" else _STATE_COLOURS.get(progress["state"], "")
    yield Text.assemble((headline, f"bold {colour}"), f" {counts}.")
    yield from map(Text, [*status.format_end_reasons(progress), *status.format_warnings(progress)])
    if error := progress.get("error"):
        yield Text(f"Error: {format_line(error)}")
    for hint in filter(None, hints):
        purpose, separator, command = sanitize_text(hint).partition(": ")
        yield Text.assemble((purpose + separator, "dim"), command)


def suggest_next_command(
    crawl_id: str, spec: CrawlSpec, progress: Progress, extra_arguments: Sequence[str] = ()
) -> str | None:
    """Return a hint with the command that continues the crawl, or None while it is running.

    `extra_arguments` are flags that the command must repeat, because the spec does not store them.
    """
    state, end_reason = progress["state"], progress["ended_by"]
    if state == "running":
        return None
    if end_reason == "incomplete":
        return f"To continue: {format_command('crawl', '--id', crawl_id, *extra_arguments)}"
    if end_reason == "exhausted" and has_work_to_retry(progress):
        return f"To try the unread pages again: {format_command('crawl', '--id', crawl_id, *extra_arguments)}"
    if state == "idle" or end_reason == "exhausted":
        return f"To add seeds: {format_command('add-seeds', crawl_id, 'URL', *extra_arguments)}"
    if state != "finished":
        return f"To resume: {format_command('resume', crawl_id, *extra_arguments)}"
    limits = _compute_doubled_limits(spec, progress)
    if limits is None:
        command = format_command("crawl", "--id", crawl_id, "--spec", "FILE", *extra_arguments)
        return f"To go on, change a stop condition in its spec: {command}"
    limit_arguments = [
        argument for name, value in limits.items() for argument in (f"--{name.replace('_', '-')}", value)
    ]
    return f"To go on: {format_command('crawl', '--id', crawl_id, *limit_arguments, *extra_arguments)}"


def _compute_doubled_limits(spec: CrawlSpec, progress: Progress) -> dict[str, Any] | None:
    """Return the limits that ended the crawl, doubled, by spec key. Return None if no flag can reopen it."""
    match progress["ended_by"]:
        case "max_pages":
            limits = {"max_pages": spec.max_pages, "max_pages_per_site": spec.limits.max_pages_per_site}
            return {name: 2 * limit for name, limit in limits.items() if limit}
        case "budget":
            limits = {name: getattr(spec.limits, name) for name in _INITIAL_BUDGETS}
            return {
                name: 2 * limit if limit else _INITIAL_BUDGETS[name]
                for name, limit in limits.items()
                if limit is not None
            }
        case "objectives" if len(spec.objectives) == 1:
            (objective_progress,) = progress["objectives"].values()
            return _compute_doubled_target(spec.objectives[0], objective_progress)
        case "objectives":
            return None
    return {}


def _compute_doubled_target(
    objective: Objective, objective_progress: ObjectiveProgress
) -> dict[str, int] | None:
    """Return the stop condition that stopped `objective`, doubled, or None if it is not a number."""
    from trailhound.models.local.crawl_limits import DEFAULT_STALL_AFTER

    match objective_progress["stop_reason"]:
        case "stalled":
            return {"stall_after": 2 * (objective.stall_after or DEFAULT_STALL_AFTER)}
        case "target_items":
            return {"target_items": 2 * objective_progress["items"]}
        case "target_pages":
            return {"target_pages": 2 * objective_progress["pages"]}
    return None
