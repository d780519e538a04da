"""Commands that control an existing crawl."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trailhound.cli import options
from trailhound.cli.output.text import format_command, print_json, print_message, sanitize_text
from trailhound.errors import InputError

if TYPE_CHECKING:
    from trailhound.client.store_reader import StoredCrawl
    from trailhound.spec import Seed

_MAX_PRINTED_DUPLICATES = 20
_REQUIREMENTS = {"tag": "1 to 100 printable characters", "seconds": "from 0 seconds to 10 years"}


def _validate_pause_option(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
    """Validate `--tag` or `--seconds` here, as the workflow only records an invalid signal and continues."""
    from trailhound.engine.mailbox import parse_pause_inputs

    if parse_pause_inputs("pause", [{parameter.name: value}]).rejection:
        raise click.BadParameter(f"must be {_REQUIREMENTS[str(parameter.name)]}, not {value!r}")
    return value


_tag_option = click.option(
    "--tag", metavar="TAG", callback=_validate_pause_option, help="Only the URLs that have this tag."
)


@click.command(
    "add-seeds",
    epilog=options.format_examples(
        "trailhound add-seeds prices example.com/eu",
        "trailhound add-seeds prices --seeds more.txt -o prices.csv",
    ),
)
@options.crawl_argument
@options.urls_argument
@options.seeds_option
@click.option("--tag", metavar="TAG", callback=_validate_pause_option, help="Give the seeds this tag.")
@options.add_foreground_options
@click.pass_obj
def add_seeds(
    argv: list[str],
    /,
    stored_crawl: StoredCrawl,
    urls: tuple[str, ...],
    seeds_file: Path | None,
    tag: str | None,
    **run_options: Any,
) -> None:
    """Add URLs to a crawl.

    A finished or interrupted crawl is restarted in this process, with its stored spec.
    """
    from trailhound.cli import crawl_control
    from trailhound.cli.foreground import ForegroundCrawl
    from trailhound.cli.spec_builder import collect_seeds
    from trailhound.runtime.loop import run_async

    new_seeds = [seed.model_copy(update={"tag": tag or seed.tag}) for seed in collect_seeds(urls, seeds_file)]
    if not new_seeds:
        raise InputError("give a URL or --seeds FILE")
    if not run_async(
        crawl_control.add_seeds_if_open(stored_crawl, new_seeds, as_json=run_options["as_json"])
    ):
        _print_duplicate_seeds(stored_crawl, new_seeds)
        stored_spec = stored_crawl.load_spec()
        spec = stored_spec.model_copy(update={"seeds": [*stored_spec.seeds, *new_seeds]})
        ForegroundCrawl(stored_crawl, spec, resume_argv=argv, **run_options).run()
    elif run_options["output_path"]:
        _warn_output_not_written(stored_crawl, run_options["output_path"])


@click.command(
    "pause",
    epilog=options.format_examples(
        "trailhound pause prices", "trailhound pause news --tag live --seconds 600"
    ),
)
@options.crawl_argument
@_tag_option
@click.option(
    "--seconds",
    type=float,
    metavar="N",
    callback=_validate_pause_option,
    help="Resume after this many seconds.",
)
def pause_crawl(stored_crawl: StoredCrawl, tag: str | None, seconds: float | None) -> None:
    """Pause a crawl, and wait until it is paused."""
    from trailhound.cli import crawl_control
    from trailhound.runtime.loop import run_async

    run_async(crawl_control.pause_crawl(stored_crawl, tag, seconds))
    _print_state(stored_crawl, prefix=f"Paused the tag {tag}." if tag else None)


@click.command("resume", epilog=options.format_examples("trailhound resume prices"))
@options.crawl_argument
@_tag_option
@options.add_foreground_options
@click.pass_obj
def resume_crawl(argv: list[str], /, stored_crawl: StoredCrawl, tag: str | None, **run_options: Any) -> None:
    """Resume a paused, interrupted, failed or incomplete crawl.

    Unless it is open, it is restarted in this process, and its transient failures are tried again.
    """
    from trailhound.cli import crawl_control
    from trailhound.cli.foreground import ForegroundCrawl
    from trailhound.runtime.loop import run_async

    if not run_async(crawl_control.resume_if_open(stored_crawl, tag)):
        ForegroundCrawl(stored_crawl, stored_crawl.load_spec(), resume_argv=argv, **run_options).run()
        return
    prefix = f"Resumed the tag {tag}." if tag else None
    _print_state(stored_crawl, prefix=prefix, as_json=run_options["as_json"])
    if run_options["output_path"]:
        _warn_output_not_written(stored_crawl, run_options["output_path"])


@click.command("stop", epilog=options.format_examples("trailhound stop prices"))
@options.crawl_argument
def stop_crawl(stored_crawl: StoredCrawl) -> None:
    """End a crawl, and wait for its work in flight."""
    from trailhound.cli import crawl_control
    from trailhound.runtime.loop import run_async

    run_async(crawl_control.stop_crawl(stored_crawl))
    _print_state(stored_crawl)


@click.command("delete", epilog=options.format_examples("trailhound delete prices"))
@options.crawl_argument
@click.option("--force", is_flag=True, help="Even if it may be open on a server that is not configured here.")
def delete_crawl(stored_crawl: StoredCrawl, force: bool) -> None:
    """Delete a crawl, with its records and pages."""
    from trailhound.cli import crawl_control
    from trailhound.runtime.loop import run_async

    run_async(crawl_control.delete_crawl(stored_crawl, force=force))
    print(sanitize_text(f"Deleted {stored_crawl.id}."))


def _print_state(stored_crawl: StoredCrawl, *, prefix: str | None = None, as_json: bool = False) -> None:
    from trailhound.cli.output.status import format_headline
    from trailhound.client.discovery import load_current_progress
    from trailhound.runtime.loop import run_async

    progress = run_async(load_current_progress(stored_crawl, warn=print_message))
    if as_json:
        print_json(progress)
    else:
        headline = format_headline(stored_crawl.id, progress)
        print(f"{prefix} {headline}" if prefix else headline)


def _print_duplicate_seeds(stored_crawl: StoredCrawl, seeds: list[Seed]) -> None:
    """Print the `seeds` that were already queued. A restart skips them silently, like its original seeds."""
    from trailhound.cli.output.status import format_rejection
    from trailhound.store import crawls, failed_pages, url_log

    # An unfinished crawl restarts from a checkpoint, so it may accept a URL that it queued after that.
    if stored_crawl.load_progress()["state"] != "finished":
        return
    spec = stored_crawl.load_spec()
    urls = list(dict.fromkeys(spec.normalize_seed(seed).url for seed in seeds))
    with crawls.open_read_session(stored_crawl.store, stored_crawl.id) as session:
        queued_flags = url_log.load_queued_flags(session, urls)
        failed_urls = failed_pages.load_failed_urls(session, urls)
    retried_urls = {url for failed in failed_urls for url in (failed.url, failed.first_url)}
    duplicates = [url for url in urls if queued_flags.get(url) and url not in retried_urls]
    for url in duplicates[:_MAX_PRINTED_DUPLICATES]:
        print_message(format_rejection({"input": url, "reason": "seen before"}))
    if len(duplicates) > _MAX_PRINTED_DUPLICATES:
        print_message(f"Rejected {len(duplicates) - _MAX_PRINTED_DUPLICATES:,} more: seen before")


def _warn_output_not_written(stored_crawl: StoredCrawl, output_path: str) -> None:
    export_command = format_command("export", stored_crawl.id, "-o", output_path)
    print_message(
        f"The crawl runs in another process, so {output_path} is not written. "
        f"When it has finished: {export_command}"
    )


COMMANDS = [add_seeds, pause_crawl, resume_crawl, stop_crawl, delete_crawl]
