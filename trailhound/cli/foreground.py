"""Runs one crawl in the foreground: starts it, shows live progress, and prints the result."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator, Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trailhound.cli.exit_codes import IncompleteCrawlError
from trailhound.cli.options import load_registry
from trailhound.cli.output.status import format_export_result
from trailhound.cli.output.text import format_command, print_error, print_json, print_message
from trailhound.client.discovery import override_state
from trailhound.client.start import start
from trailhound.client.store_reader import StoredCrawl
from trailhound.errors import CrawlFailedError, InputError, TrailhoundError
from trailhound.progress import Progress, create_initial_progress
from trailhound.records.conditions.translation import describe_done_when
from trailhound.registry import Registry
from trailhound.runtime.locations import has_temporal_config
from trailhound.runtime.logs import configure_brief_logging
from trailhound.runtime.loop import run_async
from trailhound.runtime.temporal_install import ensure_temporal_binary
from trailhound.spec import CrawlSpec

if TYPE_CHECKING:
    from trailhound.client.handle import CrawlHandle


@dataclass
class ForegroundCrawl:
    """A crawl that a command starts and waits for, with the command's options."""

    stored_crawl: StoredCrawl
    spec: CrawlSpec
    resume_argv: list[str]
    """The command-line arguments that resume the crawl."""
    output_path: str | None = None
    as_json: bool = False
    plugins: str | None = None
    task_queue: str | None = None
    is_demo: bool = False
    _is_on_shared_server: bool = field(default=False, init=False)
    """Whether the crawl continues after this process exits."""

    def run(self) -> None:
        """Run the crawl to its end and print the result. Report and re-raise a failure or interruption."""
        if self.output_path:
            from trailhound.exports import check_export_path

            check_export_path(self.output_path)
        registry = load_registry(self.plugins)
        for line in describe_done_when(self.spec):
            print_message(line)
        if self.is_demo or not has_temporal_config():
            self._download_dependencies()
        configure_brief_logging(print_message)
        try:
            # Keep the output of plugins out of the result on standard output.
            with contextlib.redirect_stdout(sys.stderr):
                progress = run_async(self._run_crawl(registry))
        except KeyboardInterrupt:
            self._report_interruption()
            raise
        except InputError:
            raise
        except TrailhoundError as error:
            with contextlib.suppress(BrokenPipeError):
                self._report_failure(error)
            raise
        if progress["ended_by"] != "incomplete":
            self._report_success(progress)
            return
        with contextlib.suppress(BrokenPipeError):
            self._report_success(progress)
        raise IncompleteCrawlError

    def _download_dependencies(self) -> None:
        """Download Temporal and the local model now: Ctrl-C cannot interrupt the worker's thread."""
        ensure_temporal_binary()
        if self.spec.objectives:
            from trailhound.models import local
            from trailhound.pipeline.plan_builder import uses_local_model

            if uses_local_model(self.spec):
                local.preload_model()

    async def _run_crawl(self, registry: Registry | None) -> Progress:
        crawl = await start(
            self.spec,
            id=self.stored_crawl.id,
            store=self.stored_crawl.store,
            registry=registry,
            queue=self.task_queue,
            embedded=self.is_demo,
        )
        async with crawl:
            from trailhound.cli.output.progress import show_progress

            self._is_on_shared_server = not crawl.is_embedded
            if self._is_on_shared_server or self.spec.keep_open or sys.stderr.isatty():
                print_message(f"Crawl {crawl.id}")
            async with run_in_background(
                show_progress(self.stored_crawl, self.spec), warn_if_no_worker(crawl)
            ):
                await crawl.result()
        return self.stored_crawl.load_progress()

    def _report_interruption(self) -> None:
        if sys.stderr.isatty():
            print_message("")  # End the line on which the terminal echoed ^C.
        resume_command = format_command(*self.resume_argv)
        if self._is_on_shared_server:
            print_message(f"The crawl goes on at its server. To watch it again: {resume_command}")
            print_message(f"To stop it: {format_command('stop', self.stored_crawl.id)}")
        elif not self.is_demo:
            print_message(f"Interrupted. To resume: {resume_command}")
        if self.as_json:
            progress = self._load_last_progress()
            print_json(progress if self._is_on_shared_server else override_state(progress, "interrupted"))

    def _report_failure(self, error: TrailhoundError) -> None:
        """Export and print the records found before `error`. The caller prints `error` itself."""
        progress = self._load_last_progress()
        if not (isinstance(error, CrawlFailedError) and progress["state"] == "failed"):
            progress = override_state(progress, "failed")
        has_records = self._has_records()
        # Do not overwrite the file of an earlier crawl with an empty one, or one without model records.
        is_model_unavailable = "model_error" in progress and not progress["model"]["tokens"]
        if (
            has_records
            and self.output_path
            and not (is_model_unavailable and Path(self.output_path).exists())
        ):
            try:
                print_message(self._write_output(self.output_path))
            except TrailhoundError as export_error:
                print_error(str(export_error))
        if self.as_json:
            print_json({**progress, "error": str(error)})
        elif has_records:
            progress.pop("error", None)
            with contextlib.suppress(TrailhoundError):
                self._print_summary(progress)
        elif undelivered := progress.get("undelivered_events"):
            from trailhound.report.progress_messages import describe_undelivered_events

            print_message(describe_undelivered_events(undelivered))

    def _report_success(self, progress: Progress) -> None:
        """Export the records and print the result. The result is printed even if the export fails."""
        export_message = None
        try:
            if self.output_path:
                export_message = self._write_output(self.output_path)
        finally:
            if self.as_json:
                print_json(progress)
            else:
                self._print_summary(progress)
            if export_message:
                print_message(export_message)

    def _write_output(self, path: str) -> str:
        """Export the records to `path`, and return a message that reports it."""
        return format_export_result(self.stored_crawl.export_records(path), path)

    def _print_summary(self, progress: Progress) -> None:
        from trailhound.cli.output.console import print_renderables
        from trailhound.cli.output.summary import render_summary, suggest_next_command

        crawl_id = self.stored_crawl.id
        hints: list[str | None]
        if self.is_demo:
            example_command = format_command(
                "crawl", "example.com", "--goal", "list the plans", "--field", "plan", "--field", "price"
            )
            hints = [
                f"To see how it got there: {format_command('report', crawl_id)}",
                f"To try a real site: {example_command}",
            ]
        else:
            hints = [suggest_next_command(crawl_id, self.spec, progress, self._get_repeated_arguments())]
            if not self.output_path:
                export_command = format_command("export", crawl_id, "-o", "records.jsonl")
                hints.append(f"To save the records: {export_command}")
        print_renderables(render_summary(self.stored_crawl, self.spec, progress, hints))

    def _get_repeated_arguments(self) -> list[str]:
        """Return the given flags that the spec does not store, which a later command must repeat."""
        flags = {"-o": self.output_path, "--plugins": self.plugins, "--task-queue": self.task_queue}
        return [argument for flag, value in flags.items() if value for argument in (flag, str(value))]

    def _has_records(self) -> bool:
        try:
            return any(self.stored_crawl.iter_records())
        except TrailhoundError:
            return False

    def _load_last_progress(self) -> Progress:
        """Return the stored progress, or the initial progress if it cannot be read."""
        try:
            return self.stored_crawl.load_progress()
        except TrailhoundError:
            return create_initial_progress()


@contextlib.asynccontextmanager
async def run_in_background(*coroutines: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Run `coroutines` until the block exits. They only print information, so their errors are ignored."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def warn_if_no_worker(crawl: CrawlHandle) -> None:
    if not crawl.is_embedded and not await crawl.has_worker():
        print_message(
            "No worker is polling the crawl's task queue. Waiting for one; `trailhound worker` starts one."
        )
