"""The output of the `check` and `changes` commands."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Any

from trailhound.cli.output.text import format_command, format_line, print_table
from trailhound.monitoring.outcome import CheckOutcome, Problem
from trailhound.monitoring.problems import ACCEPTABLE_PROBLEMS
from trailhound.records.changes import get_change_label, iter_field_changes
from trailhound.records.types import Change
from trailhound.report.messages import pluralize

_MAX_CELL_CHARS = 48
_DIFF_CONTEXT_CHARS = 12
_HEADER = ("WHEN", "CHANGE", "OBJECTIVE", "KEY", "FIELD", "OLD", "NEW", "URL")


def print_changes(changes: Iterable[Change]) -> bool:
    """Print a table of `changes`, or nothing if there are none. Return whether there were any."""
    rows = (row for change in changes for row in _format_change_rows(change))
    if first_row := next(rows, None):
        print_table(_HEADER, chain([first_row], rows))
    return first_row is not None


def format_outcome(outcome: CheckOutcome) -> str:
    counts = {"added": outcome.added, "changed": outcome.changed, "removed": outcome.removed}
    summary = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count) or "No changes"
    new_pages = f", {outcome.new_pages:,} of them new" if outcome.new_pages else ""
    return f"{summary} on {pluralize(outcome.checked_pages, 'page')}{new_pages}."


def format_last_check(outcome: CheckOutcome) -> str:
    result = f"It failed: {format_line(outcome.error)}" if outcome.error else format_outcome(outcome)
    return f"Last check, at {_format_time(outcome.finished_at)}: {result}"


def _format_time(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M:%S}"


def format_problems(crawl_id: str, problems: Sequence[Problem], *, suggests_accept: bool) -> Iterator[str]:
    for problem in problems:
        yield (
            f"Not compared ({problem.kind}): {pluralize(problem.page_count, 'page')}, such as "
            f"{problem.urls[0]}: {problem.description}. Earlier records are kept."
        )
    if suggests_accept and any(problem.kind in ACCEPTABLE_PROBLEMS for problem in problems):
        yield f"If these are real changes: {format_command('check', crawl_id, '--accept')}"


def _format_change_rows(change: Change) -> Iterator[list[str]]:
    """Yield one row for an addition or a removal, and otherwise one for each field that differs."""
    timestamp = _format_time(change.fetched_at)
    label = get_change_label(change)
    for name, old, new in iter_field_changes(change):
        if isinstance(data := old or new, dict) and name is None:
            values = {
                name: value
                for name, value in data.items()
                if name not in change.key and value not in (None, label)
            }
            name, summary = ", ".join(values), ", ".join(map(format_line, values.values())) or None
            old, new = old and summary, new and summary
        cells = [format_line(label, _MAX_CELL_CHARS) or "-", format_line(name or "-", _MAX_CELL_CHARS)]
        yield [timestamp, change.change, change.objective, *cells, *_format_value_cells(old, new), change.url]


def _format_value_cells(old: Any, new: Any) -> list[str]:
    """Return the cells for `old` and `new`. Long strings start just before their first difference."""
    if isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) > _MAX_CELL_CHARS:
        start_index = len(os.path.commonprefix([old, new])) - _DIFF_CONTEXT_CHARS  # noqa: RUF071
        if start_index > 0:
            old, new = "…" + old[start_index:], "…" + new[start_index:]
    return ["-" if value is None else format_line(value, _MAX_CELL_CHARS) for value in (old, new)]
