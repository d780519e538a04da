"""Commands that start a crawl."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from trailhound.cli import options
from trailhound.cli.output.text import print_message
from trailhound.cli.spec_flags import add_spec_flags, pop_spec_flags


@click.command(
    "demo",
    epilog=options.format_examples(
        "trailhound demo -o prices.xlsx", 'trailhound demo --goal "How long do the batteries last?"'
    ),
)
@click.option("--goal", metavar="TEXT", help="Ask a question of a built-in product site instead.")
@options.output_option
@options.json_option
def run_demo(goal: str | None, **run_options: Any) -> None:
    """Collect prices from ten built-in vendor sites."""
    from trailhound.cli.foreground import ForegroundCrawl
    from trailhound.client.crawl_ids import find_unused_id
    from trailhound.client.store_reader import StoredCrawl
    from trailhound.demo import VENDOR_OBJECTIVE, serve_demo_site, serve_vendor_sites
    from trailhound.spec import parse_spec
    from trailhound.store.database import Store

    store = Store()
    with ExitStack() as stack:
        if goal:
            url = stack.enter_context(serve_demo_site())
            spec = parse_spec({"seeds": [url], "objectives": [{"goal": goal}]})
            print_message(f"Crawling a made-up product's site, served from this machine at {url}")
        else:
            urls = stack.enter_context(serve_vendor_sites())
            spec = parse_spec({"seeds": urls, "per_site": True, "objectives": [VENDOR_OBJECTIVE]})
            print_message(f"Crawling {len(urls)} made-up vendors' sites, served from this machine.")
        stored_crawl = StoredCrawl(find_unused_id("demo", store), store)
        ForegroundCrawl(stored_crawl, spec, resume_argv=["demo"], is_demo=True, **run_options).run()


@click.command(
    "crawl",
    epilog=options.format_examples(
        'trailhound crawl example.com --goal "How much does the Basic plan cost?"',
        "trailhound crawl docs.example.com -o site.md",
        'trailhound crawl --seeds vendors.txt --per-site --goal "list the plans" \\',
        '    --field "plan:its name" --field "price:monthly price" -o prices.xlsx',
        "trailhound crawl --spec prices.yaml --id prices -o prices.csv",
        "trailhound crawl --id prices --max-pages 1000",
    ),
)
@options.urls_argument
@options.seeds_option
@options.spec_option
@click.option(
    "--id",
    "crawl_id",
    metavar="ID",
    shell_complete=options.complete_crawl_id,
    help="Name the crawl, or continue the crawl with this name.",
)
@add_spec_flags
@options.add_foreground_options
@click.pass_obj
def run_crawl(
    argv: list[str],
    /,
    urls: tuple[str, ...],
    seeds_file: Path | None,
    spec_file: Path | None,
    crawl_id: str | None,
    **run_options: Any,
) -> None:
    """Crawl from some URLs, and show what was found.

    With no goal, every page gives its title and text. After a crash or Ctrl-C the same command resumes.
    With --id and no URL or spec, that crawl continues with its stored spec.
    """
    from trailhound.cli.spec_builder import build_spec, collect_seeds

    seeds = collect_seeds(urls, seeds_file)
    spec = build_spec(spec_file=spec_file, seeds=seeds, crawl_id=crawl_id, flags=pop_spec_flags(run_options))

    # These imports are slow, so they come after the spec is validated.
    from trailhound.cli.foreground import ForegroundCrawl
    from trailhound.client.crawl_ids import resolve_crawl_id
    from trailhound.client.store_reader import StoredCrawl
    from trailhound.store.database import Store

    store = Store()
    stored_crawl = StoredCrawl(resolve_crawl_id(crawl_id, spec, store), store)
    resume_argv = argv if crawl_id else ["crawl", "--id", stored_crawl.id, *argv[1:]]
    ForegroundCrawl(stored_crawl, spec, resume_argv, **run_options).run()


COMMANDS = [run_demo, run_crawl]
