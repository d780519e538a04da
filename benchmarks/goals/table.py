"""Formats trial results as the benchmark's table and as log lines."""

import math
from collections.abc import Callable, Iterable
from statistics import median

from benchmarks.goals.trial import MAX_PAGES, TrialResult


def _format_median_pages(counts: Iterable[int | None]) -> str:
    """Format the median of `counts`, in which None means more than MAX_PAGES."""
    median_count = median(math.inf if count is None else count for count in counts)
    return f"over {MAX_PAGES}" if math.isinf(median_count) else f"{median_count:g}"


def _format_success_count(outcomes: list[bool]) -> str:
    return f"{outcomes.count(True)} of {len(outcomes)}"


def _format_durations(durations: list[float]) -> str:
    return f"{median(durations):.1f} s ({max(durations):.1f} s)"


def _format_correct_rows(trials: list[TrialResult]) -> str:
    correct_count = sum(trial.correct_row_count for trial in trials)
    gold_count = sum(len(trial.task.gold) for trial in trials)
    return f"{correct_count} of {gold_count} ({correct_count / gold_count:.0%})"


# The title of each row, the kind of task that it covers, and the function that formats its cells.
_ROWS: list[tuple[str, str, Callable[[list[TrialResult]], str]]] = [
    (
        "Median pages up to the first page with the answer",
        "find",
        lambda trials: _format_median_pages(trial.pages_to_answer for trial in trials),
    ),
    (
        f"Answer's page reached within {MAX_PAGES} pages",
        "find",
        lambda trials: _format_success_count([trial.pages_to_answer is not None for trial in trials]),
    ),
    (
        "Answer in the best five passages",
        "find",
        lambda trials: _format_success_count([(trial.answer_rank or math.inf) <= 5 for trial in trials]),
    ),
    (
        "Median pages until the crawl ends by itself",
        "find",
        lambda trials: _format_median_pages(
            len(trial.requested_paths) if trial.is_ended_before_limit else None for trial in trials
        ),
    ),
    (
        "Absent goals that end by themselves, never met",
        "absent",
        lambda trials: _format_success_count(
            [trial.is_ended_before_limit and not trial.is_goal_met for trial in trials]
        ),
    ),
    ("Gold rows of list goals exactly right", "list", _format_correct_rows),
    (
        "Rows of list goals that are not gold rows",
        "list",
        lambda trials: str(sum(len(trial.records) - trial.correct_row_count for trial in trials)),
    ),
    (
        "Whole command for a question: median (slowest)",
        "find",
        lambda trials: _format_durations([trial.seconds for trial in trials]),
    ),
    (
        "Its CPU time: median (most)",
        "find",
        lambda trials: _format_durations([trial.cpu_seconds for trial in trials]),
    ),
]


def format_table(columns: dict[str, list[TrialResult]]) -> str:
    """Return a Markdown table with a column for each entry of `columns`."""
    rows = [["", *columns], ["---"] * (len(columns) + 1)]
    for title, kind, format_cell in _ROWS:
        trials_by_column = (
            [trial for trial in trials if trial.task.kind == kind] for trials in columns.values()
        )
        rows.append([title, *(format_cell(trials) if trials else "-" for trials in trials_by_column)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def describe_trial(trial: TrialResult) -> str:
    """Return a one-line summary of `trial`."""
    summary = (
        f"{len(trial.requested_paths)} pages, ended by {trial.progress['ended_by']}, "
        f"{trial.seconds:.1f} s, {trial.cpu_seconds:.1f} s of CPU"
    )
    if trial.task.kind == "find":
        return (
            f"answer on page {trial.pages_to_answer or '-'}, in passage {trial.answer_rank or '-'}; {summary}"
        )
    if trial.task.kind == "list":
        gold_count = len(trial.task.gold)
        return f"{trial.correct_row_count} of {gold_count} gold rows in {len(trial.records)}; {summary}"
    return summary
