"""Crawls each generated site at full size, and prints the pages that were lost and the surplus requests."""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

from tests.support.offline_crawl import crawl_offline
from tests.support.trap_suite import FINITE_SITES, INFINITE_SITES, is_held_out

MAX_SURPLUS_REQUESTS = 1000
INFINITE_SITE_SIZE = 300


def measure_site(name: str, finite_site_size: int) -> bool:
    """Crawl the site `name`, print its row, and return whether it met the targets."""
    is_finite = name in FINITE_SITES
    site = FINITE_SITES[name](finite_site_size) if is_finite else INFINITE_SITES[name](INFINITE_SITE_SIZE)
    with tempfile.TemporaryDirectory() as directory:
        max_requests = len(site.content_paths) + 3 * MAX_SURPLUS_REQUESTS
        result = asyncio.run(crawl_offline(site, Path(directory), max_requests=max_requests))
    has_passed = not result.missing_paths and result.surplus_count <= MAX_SURPLUS_REQUESTS
    print(
        f"{name:34} {'finite' if is_finite else 'infinite':8} {'held out' if is_held_out(name) else '':8} "
        f"content {len(site.content_paths):5}  lost {len(result.missing_paths):5}  "
        f"surplus {result.surplus_count:5}  {'ok' if has_passed else 'FAILED'}",
        flush=True,
    )
    return has_passed


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.traps", description=__doc__)
    parser.add_argument("names", nargs="*", help="the sites to crawl (default: all)")
    parser.add_argument("--size", type=int, default=3650, help="the pages of each finite site")
    parser.add_argument("--part", choices=["development", "held-out"], help="crawl only these sites")
    options = parser.parse_args()
    names = options.names or [*FINITE_SITES, *INFINITE_SITES]
    if options.part:
        names = [name for name in names if is_held_out(name) == (options.part == "held-out")]
    failed_names = [name for name in names if not measure_site(name, options.size)]
    print(f"{len(names) - len(failed_names)} of {len(names)} sites met the targets")
    sys.exit(1 if failed_names else 0)


if __name__ == "__main__":
    main()
