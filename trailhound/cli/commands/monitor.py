"""Commands that watch a crawl's site for changes."""

import contextlib
import re
import sys
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import click

from trailhound.cli import options
from trailhound.cli.exit_codes import IncompleteCrawlError
from trailhound.cli.output.text import format_command, print_json, print_json_lines, print_message
from trailhound.errors import InputError, TrailhoundError

if TYPE_CHECKING:
    from trailhound.client.checks import CheckResult
    from trailhound.client.handle import CrawlHandle
    from trailhound.client.store_reader import StoredCrawl

_SECONDS_BY_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION_PART = re.compile(r"([0-9]{1,6})([smhdw])")
_MAX_DURATION = timedelta(days=3650)

_output_option = click.option(
    "-o",
    "--output",
    "output_path",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Write the changes: .jsonl, .json, .csv, .xlsx, .parquet or .md.",
)


@click.command(
    "check",
    epilog=options.format_examples("trailhound check prices", "trailhound check prices -o changes.csv"),
)
@options.crawl_argument
@_output_option
@options.json_option
@click.option("--accept", is_flag=True, help="Treat a changed template or a mass removal as real changes.")
@options.plugins_option
@options.task_queue_option
def check_crawl(
    stored_crawl: StoredCrawl,
    output_path: str | None,
    as_json: bool,
    accept: bool,
    plugins: str | None,
    task_queue: str | None,
) -> None:
    """Read a finished crawl's site again, and print what changed.

    Exit status: 0 every page was compared, 3 some could not be, 1 the check failed or is already running.
    """
    from trailhound.cli.foreground import run_in_background, warn_if_no_worker
    from trailhound.client.checks import run_check
    from trailhound.exports.changes import check_changes_path
    from trailhound.report.progress_messages import describe_undelivered_events
    from trailhound.runtime.logs import configure_brief_logging
    from trailhound.runtime.loop import run_async

    if output_path:
        check_changes_path(output_path)
    registry, stdout = options.load_registry(plugins), sys.stdout
    configure_brief_logging(print_message)

    def watch_check(handle: CrawlHandle) -> contextlib.AbstractAsyncContextManager[None]:
        if not sys.stderr.isatty():
            return run_in_background(warn_if_no_worker(handle))
        from trailhound.cli.output.progress import show_check_progress

        return run_in_background(warn_if_no_worker(handle), show_check_progress(handle.stored))

    async def run_and_report() -> CheckResult:
        async with run_check(
            stored_crawl,
            accept=accept,
            registry=registry,
            client=None,
            queue=task_queue,
            on_start=watch_check,
        ) as result:
            with contextlib.redirect_stdout(stdout):
                _report_check(stored_crawl.id, result, output_path, as_json=as_json)
        return result

    # Keep the output of plugins out of the result on standard output.
    with contextlib.redirect_stdout(sys.stderr):
        try:
            result = run_async(run_and_report())
        finally:
            with contextlib.suppress(TrailhoundError):
                if undelivered := stored_crawl.load_progress().get("undelivered_events"):
                    print_message(describe_undelivered_events(undelivered))
    if result.outcome.problems:
        raise IncompleteCrawlError


def _report_check(crawl_id: str, result: CheckResult, output_path: str | None, *, as_json: bool) -> None:
    """Print and export `result`. Without a terminal, print nothing if there is no change and no problem."""
    import msgspec

    from trailhound.cli.output.changes import format_outcome, format_problems, print_changes
    from trailhound.exports.changes import export_changes

    if output_path:
        export_changes(output_path, result.changes)
    if as_json:
        print_json({**msgspec.to_builtins(result.outcome), "changes": msgspec.to_builtins(result.changes)})
    elif print_changes(result.changes) or sys.stderr.isatty():
        sys.stdout.flush()
        print_message(format_outcome(result.outcome))
    sys.stdout.flush()
    for line in format_problems(crawl_id, result.outcome.problems, suggests_accept=True):
        print_message(line)


@click.command(
    "changes",
    epilog=options.format_examples(
        "trailhound changes prices", "trailhound changes prices --since 7d -o week.csv"
    ),
)
@options.crawl_argument
@click.option(
    "--since", metavar="WHEN", help="A duration such as 7d, an ISO 8601 time, or a sequence number."
)
@options.objective_option
@_output_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines, with whole values.")
def list_changes(
    stored_crawl: StoredCrawl,
    since: str | None,
    objective: str | None,
    output_path: str | None,
    as_json: bool,
) -> None:
    """List what checks and revisits added, changed and removed."""
    from trailhound.cli.output.changes import format_last_check, format_problems, print_changes
    from trailhound.exports.changes import export_changes
    from trailhound.report.messages import pluralize

    names = stored_crawl.load_objective_names(objective)
    start = 0 if since is None else parse_since(since)
    changes = (change for change in stored_crawl.iter_changes(start) if change.objective in names)
    if output_path:
        changes_to_write = list(changes)
        export_changes(output_path, changes_to_write)
        print_message(f"Wrote {pluralize(len(changes_to_write), 'change')} to {output_path}")
    elif as_json:
        print_json_lines(changes)
    elif not print_changes(changes):
        print_message(f"No changes. To look for some: {format_command('check', stored_crawl.id)}")
    if (last_check := stored_crawl.load_last_check()) and last_check.error:
        print_message(format_last_check(last_check))
    for line in format_problems(stored_crawl.id, stored_crawl.load_problems(), suggests_accept=False):
        print_message(line)


@click.command(
    "schedule",
    epilog=options.format_examples(
        "trailhound schedule prices --every 1d",
        'trailhound schedule prices --cron "CRON_TZ=Europe/Berlin 0 7 * * MON"',
        "trailhound schedule prices --remove",
    ),
)
@options.crawl_argument
@click.option("--every", metavar="DURATION", help="The interval between checks, such as 30m, 6h or 1d.")
@click.option("--cron", metavar="EXPRESSION", help="When to check, in UTC unless it starts with CRON_TZ=.")
@click.option("--remove", is_flag=True, help="Delete the schedule.")
@options.task_queue_option
def schedule_checks(
    stored_crawl: StoredCrawl, every: str | None, cron: str | None, remove: bool, task_queue: str | None
) -> None:
    """Check a crawl regularly, with a Temporal Schedule."""
    if [every is not None, cron is not None, remove].count(True) != 1:
        raise InputError("give exactly one of --every, --cron and --remove")
    if cron is not None and not cron.strip():
        raise InputError(f"--cron takes an expression such as '0 7 * * *', not {cron!r}")
    timing = cron if every is None else parse_duration(every)
    if every is not None and not timing:
        raise InputError(f"--every takes a duration from 1s to 3650d, such as 30m, 6h or 1d, not {every!r}")

    from trailhound.client import schedules
    from trailhound.runtime.locations import get_task_queue
    from trailhound.runtime.loop import run_async

    async def apply_schedule() -> str:
        if timing is None:
            await schedules.remove_schedule(await schedules.connect_persistent_server(), stored_crawl.id)
            return f"Removed the schedule of {stored_crawl.id}."
        stored_crawl.check_exists()
        client = await schedules.connect_persistent_server()
        next_time = await schedules.save_schedule(
            client, stored_crawl, timing, task_queue or get_task_queue()
        )
        if next_time is None:
            return (
                f"Scheduled {stored_crawl.id}, but no check is due: the schedule is paused or never matches."
            )
        return (
            f"Scheduled {stored_crawl.id}. Next check: {next_time.astimezone():%Y-%m-%d %H:%M:%S %Z}. "
            f"To see the changes: {format_command('changes', stored_crawl.id)}"
        )

    print_message(run_async(apply_schedule()))


def parse_duration(text: str) -> timedelta | None:
    """Return the duration that `text`, such as `1d` or `1h30m`, states, or None if it is not valid."""
    parts = _DURATION_PART.findall(text := text.strip().lower())
    duration = timedelta(seconds=sum(int(count) * _SECONDS_BY_UNIT[unit] for count, unit in parts))
    is_valid = parts and not _DURATION_PART.sub("", text) and duration <= _MAX_DURATION
    return duration if is_valid else None


def parse_since(text: str) -> int | datetime:
    """Return the sequence number or the time that `--since` names. A time without an offset is local."""
    if re.fullmatch(r"[0-9]{1,18}", text):
        return int(text)
    if (duration := parse_duration(text)) is not None:
        return datetime.now(UTC) - duration
    try:
        return datetime.fromisoformat(text).astimezone()
    except ValueError, OverflowError:
        raise InputError(
            f"--since takes a duration such as 7d, a time such as 2027-01-31, "
            f"or a sequence number, not {text!r}"
        ) from None


COMMANDS = [check_crawl, list_changes, schedule_checks]
