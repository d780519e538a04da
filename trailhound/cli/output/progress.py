"""Shows live progress on standard error. It polls the store, and so adds no load to the workflow."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Iterator
from datetime import datetime

from rich.console import Group
from rich.live import Live
from rich.text import Text

from trailhound.cli.output import status
from trailhound.cli.output.console import make_console
from trailhound.cli.output.records import render_record
from trailhound.cli.output.text import format_line, print_message
from trailhound.client.store_reader import StoredCrawl
from trailhound.errors import TrailhoundError
from trailhound.progress import create_initial_progress, is_closed
from trailhound.records.types import Record
from trailhound.report.messages import pluralize
from trailhound.report.progress_messages import describe_wait
from trailhound.spec import CrawlSpec, Objective

_FRAME_INTERVAL_SECONDS = 0.5
_LINE_INTERVAL_SECONDS = 10
_RATE_SAMPLE_COUNT = 12
_MAX_SHOWN_WAITS = 3
_SPINNER_FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


async def show_progress(stored_crawl: StoredCrawl, spec: CrawlSpec) -> None:
    """Show progress until cancelled: redrawn on a terminal, and otherwise as periodic plain lines."""
    console, view = make_console(stderr=True), _ProgressView(stored_crawl, spec)
    if not console.is_terminal or console.is_dumb_terminal:
        return await _print_progress_lines(view)
    # Draw nothing until the crawl has opened, because opening may show the progress bar of a download.
    while not await asyncio.to_thread(view.reload_progress):
        await asyncio.sleep(_FRAME_INTERVAL_SECONDS / 2)
    with Live(console=console, auto_refresh=False, transient=True) as live:
        while True:
            live.update(await asyncio.to_thread(view.render_frame), refresh=True)
            await asyncio.sleep(_FRAME_INTERVAL_SECONDS)
            await asyncio.to_thread(view.reload_progress)


async def show_check_progress(scratch_crawl: StoredCrawl) -> None:
    """Show on the terminal how many pages a check has left, until cancelled."""
    with make_console(stderr=True).status("Checking") as spinner:
        while True:
            await asyncio.sleep(_FRAME_INTERVAL_SECONDS)
            with contextlib.suppress(TrailhoundError):
                progress = await asyncio.to_thread(scratch_crawl.load_progress)
                done_count = progress.get("revisits", 0) + progress["pages"]["fetched"]
                spinner.update(f"Checking: {done_count:,} pages done, {progress['pages']['queued']:,} queued")


async def _print_progress_lines(view: _ProgressView) -> None:
    """Print the counts and waits every _LINE_INTERVAL_SECONDS, if the progress has changed."""
    printed_progress = None
    while True:
        await asyncio.sleep(_LINE_INTERVAL_SECONDS)
        if await asyncio.to_thread(view.reload_progress) and view.progress != printed_progress:
            printed_progress = view.progress
            for line in [view.format_counts(), *view.format_waits()]:
                print_message(line)


class _ProgressView:
    """The latest progress of a crawl, with its fetch rate and the best record of each objective."""

    def __init__(self, stored_crawl: StoredCrawl, spec: CrawlSpec) -> None:
        self._stored_crawl = stored_crawl
        self._spec = spec
        self._rate_samples: deque[tuple[float, int]] = deque(maxlen=_RATE_SAMPLE_COUNT)
        """Pairs of monotonic time and pages fetched."""
        self._best_records: dict[str, Record] = {}
        self._started_at = time.monotonic()
        self.progress = create_initial_progress()

    def reload_progress(self) -> bool:
        """Reload the progress and return whether the crawl is open. Ignore errors: the crawl reports them."""
        try:
            self.progress = self._stored_crawl.load_progress()
        except TrailhoundError:
            return False
        self._rate_samples.append((time.monotonic(), self.progress["pages"]["fetched"]))
        return not is_closed(self.progress)

    def format_counts(self) -> str:
        phrases = [
            status.format_page_counts(self.progress),
            self._format_rate(),
            status.format_model_usage(self.progress),
        ]
        return " · ".join(filter(None, phrases))

    def format_waits(self) -> list[str]:
        """Return a line for each of the first hosts, or the model, whose requests are held back."""
        waits = self.progress.get("waits", [])[:_MAX_SHOWN_WAITS]
        return [format_line(describe_wait(wait, is_closed=False)) for wait in waits]

    def render_frame(self) -> Group:
        lines = list(self._render_lines())
        for line in lines:
            line.no_wrap, line.overflow = True, "ellipsis"
        return Group(*lines)

    def _format_rate(self) -> str:
        """Return the fetch rate, the state if the crawl is not running, or "" before the second sample."""
        (first_time, first_count), (last_time, last_count) = self._rate_samples[0], self._rate_samples[-1]
        if last_time <= first_time:
            return ""
        if self.progress["state"] != "running":
            return self.progress["state"]
        rate = max(0, last_count - first_count) / max(last_time - first_time, 1e-3)
        return f"{rate:,.1f} pages/s" if rate < 10 else f"{rate:,.0f} pages/s"

    def _render_lines(self) -> Iterator[Text]:
        elapsed_seconds = time.monotonic() - self._started_at
        spinner = _SPINNER_FRAMES[int(elapsed_seconds / _FRAME_INTERVAL_SECONDS) % len(_SPINNER_FRAMES)]
        minutes, seconds = divmod(int(elapsed_seconds), 60)
        yield Text.assemble((f"{spinner} {minutes}:{seconds:02} ", "green"), self.format_counts())
        if self.progress["state"] == "running" and (url := self.progress.get("reading")):
            yield Text.assemble(("  Reading  ", "dim"), (format_line(url), "cyan"))
        if next_time := self.progress.get("next_revisit_at"):
            local_time = datetime.fromisoformat(next_time).astimezone()
            yield Text.assemble(("  Next     ", "dim"), f"check at {local_time:%Y-%m-%d %H:%M:%S}")
        if self.progress.get("revisits"):
            yield from self._render_problems()
        for wait in self.format_waits():
            yield Text.assemble(("  Waiting  ", "dim"), (wait, "yellow"))
        for objective in self._spec.objectives:
            yield from self._render_objective(objective)

    def _render_problems(self) -> Iterator[Text]:
        with contextlib.suppress(TrailhoundError):
            for problem in self._stored_crawl.load_problems():
                message = f"{pluralize(problem.page_count, 'page')}: {problem.description}"
                yield Text.assemble(("  Kept     ", "dim"), (message, "yellow"))

    def _render_objective(self, objective: Objective) -> Iterator[Text]:
        objective_progress = self.progress["objectives"].get(objective.name)
        prefix = ""
        if not objective.is_text:
            record_count = objective_progress["items"] if objective_progress else 0
            prefix += f"{pluralize(record_count, 'record')} · "
        if objective_progress and (stop_reason := objective_progress["stop_reason"]):
            prefix += f"{status.format_stop_reason(stop_reason)} · "
        yield Text.assemble(("  Goal     ", "dim"), prefix, (format_line(objective.goal), "bold"))
        if record := self._load_best_record(objective.name):
            label = "  Found    " if record.score is None else "  Closest  "
            yield Text.assemble((label, "dim"), Text(" ").join(render_record(record, is_page=False).split()))

    def _load_best_record(self, objective_name: str) -> Record | None:
        """Return the objective's first record. It is cached unless a passage or a revisit can replace it."""
        cached_record = self._best_records.get(objective_name)
        if cached_record is None or cached_record.score is not None or self.progress.get("revisits"):
            self._best_records.pop(objective_name, None)
            with contextlib.suppress(TrailhoundError, StopIteration):
                self._best_records[objective_name] = next(self._stored_crawl.iter_records(objective_name))
        return self._best_records.get(objective_name)
