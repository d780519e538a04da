"""The command that shows the records of one page."""

import contextlib
import sys
from pathlib import Path
from typing import Any

import click

from trailhound.cli import options
from trailhound.cli.output.text import print_json, print_message
from trailhound.cli.spec_flags import add_named_spec_flags, pop_spec_flags
from trailhound.errors import CrawlFailedError


@click.command(
    "preview",
    epilog=options.format_examples(
        'trailhound preview example.com/pricing --goal "list the plans" --field plan --field "price:a month"',
        "trailhound preview example.com/pricing --spec prices.yaml --json",
    ),
)
@click.argument("url")
@options.spec_option
@add_named_spec_flags("goal", "field", "done-when", "model", "render")
@options.json_option
@options.plugins_option
def run_preview(
    url: str, spec_file: Path | None, plugins: str | None, *, as_json: bool, **flags: Any
) -> None:
    """Show one page's records, selectors and refusals.

    The page is read as in a crawl. No link is followed, nothing is stored, and no server is needed.
    """
    from trailhound.cli.spec_builder import build_spec, collect_seeds

    (seed,) = collect_seeds([url], seeds_file=None)
    spec = build_spec(spec_file=spec_file, seeds=[seed], crawl_id=None, flags=pop_spec_flags(flags))
    # If the spec has the URL as a seed, its tag selects the handler.
    seed = next(spec_seed for spec_seed in spec.seeds if spec_seed.url == seed.url)

    from trailhound.cli.output.console import print_renderables
    from trailhound.cli.output.preview import render_preview, serialize_preview
    from trailhound.pipeline.preview import preview_page
    from trailhound.records.conditions.translation import describe_done_when, list_done_when_warnings
    from trailhound.registry import Registry
    from trailhound.report.messages import describe_slug
    from trailhound.runtime.logs import configure_brief_logging
    from trailhound.runtime.loop import run_async

    registry = options.load_registry(plugins) or Registry()
    configure_brief_logging(print_message)
    for line in (*describe_done_when(spec), *list_done_when_warnings(spec)):
        print_message(line)
    with contextlib.redirect_stdout(sys.stderr):
        preview = run_async(preview_page(spec, seed, registry))
    if as_json:
        print_json(serialize_preview(preview))
    if (status := preview.fetch_status).status != "fetched":
        message = status.detail or describe_slug(status.cause)
        raise CrawlFailedError(f"{preview.url} was not read ({status.cause}). {message}")
    if not as_json:
        print_renderables(render_preview(preview, spec))


COMMANDS = [run_preview]
