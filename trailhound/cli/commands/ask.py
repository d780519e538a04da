"""The `ask` command. It needs no worker, and sends no request to the site."""

from typing import TYPE_CHECKING, Any

import click

from trailhound.cli import options
from trailhound.cli.output.text import print_json, print_message
from trailhound.cli.spec_flags import parse_fields

if TYPE_CHECKING:
    from trailhound.client.store_reader import StoredCrawl


@click.command(
    "ask",
    epilog=options.format_examples(
        'trailhound ask manual "How large can a database be?"',
        'trailhound ask shop "list the plans" --field "plan:plan name" --field price -o plans.csv',
    ),
)
@options.crawl_argument
@click.argument("question")
@click.option("--field", "fields", metavar="NAME:DESCRIPTION", multiple=True, help="A field of each record.")
@click.option("--model", metavar="M", default="local", help="local (the default), or provider:name.")
@click.option("--max-pages", type=int, metavar="N", help="How many of the best pages the model reads.")
@click.option("--max-model-calls", type=int, metavar="N", help="Maximum requests to a generative model.")
@click.option("--max-tokens", type=int, metavar="N", help="Maximum input and output tokens.")
@click.option("--max-usd", type=float, metavar="N", help="Maximum cost, in US dollars.")
@click.option(
    "-o",
    "--output",
    "output_path",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Write the records: .jsonl, .json, .csv, .xlsx, .parquet or .md.",
)
@options.json_option
def ask_question(
    stored_crawl: StoredCrawl, fields: tuple[str, ...], output_path: str | None, as_json: bool, **values: Any
) -> None:
    """Answer a question from a crawl's stored pages."""
    _preload_installed_model()
    import msgspec

    from trailhound.cli.output.answer import print_answer, print_index_progress
    from trailhound.cli.output.status import format_export_result
    from trailhound.client.questions import ask_crawl
    from trailhound.questions.types import check_answer_path, parse_question
    from trailhound.runtime.loop import run_async

    spec = parse_question({**values, "fields": parse_fields(fields) or None}).build_spec()
    if output_path is not None:
        check_answer_path(output_path)
    answer = run_async(ask_crawl(stored_crawl, spec, on_progress=print_index_progress))
    # Write the file first, because a closed standard output ends the command.
    if output_path is not None:
        print_message(format_export_result(answer.export(output_path), output_path))
    if as_json:
        print_json(msgspec.to_builtins(answer))
    else:
        print_answer(answer, is_generative=spec.is_generative)
    for warning in answer.warnings:
        print_message(warning)


def _preload_installed_model() -> None:
    """Load the local model during the other imports. A download waits until the arguments are validated."""
    from trailhound.models import local
    from trailhound.models.local.installer import get_model_directory

    if get_model_directory().is_dir():
        local.preload_model()


COMMANDS = [ask_question]
