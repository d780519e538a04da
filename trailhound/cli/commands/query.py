"""Commands that read the store. They need no worker."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from trailhound.cli import options
from trailhound.cli.output.text import print_json, print_json_lines, print_message, sanitize_text

if TYPE_CHECKING:
    from trailhound.client.store_reader import StoredCrawl

_MAX_FILE_STEM_CHARS = 60


@click.command("list", epilog=options.format_examples("trailhound list"))
@options.json_option
def list_crawls(as_json: bool) -> None:
    """List the crawls, latest first."""
    from trailhound.cli.output.tables import print_crawls

    print_crawls(as_json=as_json)


@click.command(
    "status", epilog=options.format_examples("trailhound status prices", "trailhound status prices --json")
)
@options.crawl_argument
@options.json_option
def show_status(stored_crawl: StoredCrawl, as_json: bool) -> None:
    """Show a crawl's best records, state and counts."""
    import msgspec

    from trailhound.client.discovery import load_current_progress
    from trailhound.runtime.loop import run_async

    progress = run_async(load_current_progress(stored_crawl, warn=print_message))
    last_check = stored_crawl.load_last_check()
    if as_json:
        print_json({**progress, "check": msgspec.to_builtins(last_check)} if last_check else progress)
        return

    from trailhound.cli.output.changes import format_last_check, format_problems
    from trailhound.cli.output.console import print_renderables
    from trailhound.cli.output.summary import render_summary, suggest_next_command

    spec = stored_crawl.load_spec()
    hint = suggest_next_command(stored_crawl.id, spec, progress)
    print_renderables(render_summary(stored_crawl, spec, progress, hints=[hint]))
    if last_check:
        print(sanitize_text(format_last_check(last_check)))
    for line in format_problems(stored_crawl.id, stored_crawl.load_problems(), suggests_accept=False):
        print(sanitize_text(line))


@click.command(
    "export",
    epilog=options.format_examples(
        "trailhound export prices -o prices.xlsx", "trailhound export prices | head"
    ),
)
@options.crawl_argument
@options.output_option
@options.objective_option
def export_records(stored_crawl: StoredCrawl, output_path: str | None, objective: str | None) -> None:
    """Write a crawl's records, by default as JSON Lines."""
    from trailhound.cli.output.status import format_export_result

    if output_path is None:
        print_json_lines(stored_crawl.iter_records(objective))
    else:
        record_count = stored_crawl.export_records(output_path, objective)
        print_message(format_export_result(record_count, output_path))


@click.command(
    "explain", epilog=options.format_examples("trailhound explain prices https://example.com/pricing")
)
@options.crawl_argument
@click.argument("url")
@options.json_option
def show_explanation(stored_crawl: StoredCrawl, url: str, as_json: bool) -> None:
    """Explain why a URL was fetched, skipped or not reached."""
    import msgspec

    from trailhound import report

    explanation = report.explain(stored_crawl, url)
    if as_json:
        print_json(msgspec.to_builtins(explanation))
    else:
        print(sanitize_text("\n".join(explanation.format_lines())))


@click.command(
    "report",
    epilog=options.format_examples("trailhound report prices", "trailhound report prices -o today.html"),
)
@options.crawl_argument
@click.option(
    "-o",
    "--output",
    "output_path",
    type=options.FILE_PATH,
    metavar="FILE",
    help="The file to write. Default: ID-report.html.",
)
def create_report(stored_crawl: StoredCrawl, output_path: Path | None) -> None:
    """Write a report on a crawl as one HTML file."""
    from trailhound.report import write_report

    if output_path is None:
        file_stem = re.sub(r"[^\w.-]+", "-", stored_crawl.id).lstrip(".-")[:_MAX_FILE_STEM_CHARS]
        output_path = Path(f"{file_stem}-report.html")
    write_report(stored_crawl, output_path)
    print(sanitize_text(f"Wrote {output_path}"))


@click.command("selectors", epilog=options.format_examples("trailhound selectors prices --objective plans"))
@options.crawl_argument
@options.objective_option
def show_selectors(stored_crawl: StoredCrawl, objective: str | None) -> None:
    """Print learned selectors, to paste into a spec.

    Each objective's name maps to the value for its "selectors" key. --objective prints only that value.
    """
    from trailhound.cli.output.tables import serialize_selectors

    learned = stored_crawl.load_selectors()
    selectors_by_objective = {
        name: serialize_selectors(selectors)
        for name in stored_crawl.load_objective_names(objective)
        if (selectors := list(learned.get(name, {}).values()) or stored_crawl.learn_page_selectors(name))
    }
    if not selectors_by_objective:
        print_message("No selectors were learned. They come from 'examples', or from a model's records.")
    print_json(selectors_by_objective if objective is None else selectors_by_objective.get(objective, {}))


COMMANDS = [
    list_crawls,
    show_status,
    export_records,
    show_explanation,
    create_report,
    show_selectors,
]
