"""Prints the answer to a question, and the progress of the search index."""

import contextlib
import sys
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from trailhound.cli.output.console import print_renderables
from trailhound.cli.output.records import LOCAL_RANKING_NOTICE, MAX_PASSAGES, render_record_list
from trailhound.cli.output.text import format_line, print_message
from trailhound.questions.types import Answer
from trailhound.report.messages import pluralize

_MAX_RECORDS = 50
_MAX_QUESTION_CHARS = 300
_MIN_REPORTED_PAGES = 50


def print_answer(answer: Answer, *, is_generative: bool) -> None:
    """Print the first records of `answer`, each with its URL, and how many pages were searched."""
    print_renderables(_render_answer(answer, is_generative=is_generative))


def print_index_progress(indexed_count: int, total_count: int) -> None:
    """Print to standard error: one updating line on a terminal, and otherwise one line at the start."""
    if total_count < _MIN_REPORTED_PAGES:
        return
    message = f"Indexing {total_count:,} pages. Later questions reuse the index."
    if sys.stderr.isatty():
        with contextlib.suppress(OSError):
            end = "\n" if indexed_count == total_count else ""
            print(f"\r{message} {indexed_count / total_count:.0%}", end=end, file=sys.stderr, flush=True)
    elif indexed_count == 0:
        print_message(message)


def _render_answer(answer: Answer, *, is_generative: bool) -> Iterator[RenderableType]:
    is_ranked = not answer.fields and not is_generative
    title = "Closest matches" if is_ranked else pluralize(len(answer.records), "record")
    yield Text.assemble((title, "bold"), f" for: {format_line(answer.question, _MAX_QUESTION_CHARS)}")
    if is_ranked:
        yield Text(LOCAL_RANKING_NOTICE if answer.records else "None.", "dim")
    records = answer.records[: MAX_PASSAGES if is_ranked else _MAX_RECORDS]
    yield from render_record_list(records, is_page=False, shows_quotes=bool(answer.fields))
    if len(answer.records) > len(records):
        yield Text(f"\n… and {len(answer.records) - len(records):,} more: use -o FILE or --json.", "dim")
    summary = f"\nSearched {pluralize(answer.pages.searched, 'stored page')}."
    if is_generative:
        usage = answer.model
        summary += f" Model: {pluralize(usage.calls, 'call')}, {usage.tokens:,} tokens, ${usage.usd:.4f}."
    yield Text(summary, "dim")
