"""Time whole commands, against tuned Scrapy and at scale. Needs nginx and the bench extra."""

import argparse
import compileall
import os
import platform
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import trailhound
from benchmarks.speed import features, page_text, rendering, scale, scrapy_comparison, site_features

# Each part takes the value of --rounds and prints its results.
PARTS: dict[str, Callable[[int], None]] = {
    "generated": scrapy_comparison.compare_on_generated_site,
    "shared": scrapy_comparison.compare_on_shared_server,
    "real": scrapy_comparison.compare_on_real_sites,
    "slow": scrapy_comparison.compare_on_slow_hosts,
    "render": rendering.compare_with_playwright,
    "growth": lambda _: scale.measure_growth(),
    "million": lambda _: scale.measure_million_urls(),
    "revisits": lambda _: scale.measure_revisits(),
    "export": lambda _: scale.measure_export(),
    "startup": features.measure_startup,
    "features": lambda _: features.measure_features(),
    "sources": lambda _: site_features.measure_sources(),
    "stored": lambda _: site_features.measure_stored_crawls(),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"by default all of: {', '.join(PARTS)}, and with --data, text",
    )
    parser.add_argument("--rounds", type=int, default=3, help="repetitions of each comparison")
    parser.add_argument(
        "--data",
        type=Path,
        action="append",
        metavar="DIRECTORY",
        help="saved .html or .html.gz pages for the part `text`; may be repeated",
    )
    options = parser.parse_args()
    parts = dict(PARTS)
    if options.data:
        parts["text"] = partial(page_text.compare_on_saved_pages, data_directories=options.data)
    elif "text" in options.parts:
        parser.error("the part `text` needs --data DIRECTORY")
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")

    # pip has compiled Scrapy to bytecode. An editable install of Trailhound might compile on every start.
    compileall.compile_dir(trailhound.__path__[0], quiet=1)
    print(f"{os.process_cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in options.parts or parts:
        parts[name](options.rounds)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
