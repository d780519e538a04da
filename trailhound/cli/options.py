"""Arguments and options that several commands share, and the functions that resolve their values."""

import contextlib
import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trailhound.errors import ConfigurationError, TrailhoundError
from trailhound.registry import Registry

if TYPE_CHECKING:
    from trailhound.client.store_reader import StoredCrawl

FILE_PATH = click.Path(path_type=Path, readable=False)


def format_examples(*lines: str) -> str:
    """Return a help epilog that lists `lines`, marked so that click does not wrap it."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def complete_crawl_id(context: click.Context, parameter: click.Parameter, prefix: str) -> list[str]:
    """Return the stored crawl ids that start with `prefix`, for shell completion."""
    from trailhound.store import crawls
    from trailhound.store.database import Store

    try:
        return [crawl.id for crawl in crawls.list_crawls(Store()) if crawl.id.startswith(prefix)]
    except TrailhoundError:
        return []


def load_registry(reference: str | None) -> Registry | None:
    """Import and return the Registry named by `reference`, the `module:attr` value of `--plugins`."""
    if reference is None:
        return None
    module_name, _, attribute = reference.partition(":")
    if not (attribute and all(segment.isidentifier() for segment in module_name.split("."))):
        raise ConfigurationError(f"--plugins takes module:attr, such as shop:registry, not {reference!r}")
    # Append, so that a file in the current directory cannot shadow a library that is imported later.
    sys.path.append(os.getcwd())
    try:
        # Standard output is reserved for JSON or for MCP messages.
        with contextlib.redirect_stdout(sys.stderr):
            module = importlib.import_module(module_name.removesuffix(".py"))
    except Exception as error:
        raise ConfigurationError(
            f"--plugins: cannot import {module_name} ({type(error).__name__}: {error})"
        ) from None
    registry = getattr(module, attribute, None)
    if not isinstance(registry, Registry):
        raise ConfigurationError(
            f"--plugins: {module.__file__ or module_name} has no trailhound.Registry named {attribute!r}"
        )
    return registry


def _resolve_stored_crawl(
    context: click.Context, parameter: click.Parameter, crawl_id: str
) -> StoredCrawl | None:
    """Convert the ID argument to a StoredCrawl. Return None during shell completion."""
    if context.resilient_parsing:
        return None
    from trailhound.client.crawl_ids import validate_crawl_id
    from trailhound.client.store_reader import StoredCrawl

    return StoredCrawl(validate_crawl_id(crawl_id))


crawl_argument = click.argument(
    "stored_crawl", metavar="ID", shell_complete=complete_crawl_id, callback=_resolve_stored_crawl
)
urls_argument = click.argument("urls", metavar="[URL]...", nargs=-1)
seeds_option = click.option(
    "--seeds",
    "seeds_file",
    type=FILE_PATH,
    metavar="FILE",
    help="URLs, one per line or in a CSV or XLSX column. - is standard input.",
)
spec_option = click.option(
    "--spec",
    "spec_file",
    type=FILE_PATH,
    metavar="FILE",
    help="A JSON, TOML or YAML spec. Flags override it.",
)
output_option = click.option(
    "-o",
    "--output",
    "output_path",
    type=click.Path(readable=False),  # A string, because `Path` drops the slash that marks a directory.
    metavar="PATH",
    help="Write the records: .jsonl, .json, .csv, .xlsx, .parquet, .md, or DIRECTORY/ for a file a page.",
)
objective_option = click.option("--objective", metavar="NAME", help="Only this objective.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON on standard output.")
plugins_option = click.option(
    "--plugins",
    metavar="MODULE:ATTR",
    help="Load a Registry, from the current directory or an installed module.",
)
task_queue_option = click.option(
    "--task-queue", metavar="NAME", help="Temporal's task queue. Default: TEMPORAL_TASK_QUEUE, or trailhound."
)


def add_foreground_options[F: Callable[..., Any]](command: F) -> F:
    """Add the options that `ForegroundCrawl` takes to `command`."""
    return output_option(json_option(plugins_option(task_queue_option(command))))
