"""Times the conversion of saved real pages to text, beside Scrapy with each of two main-text libraries."""

import gzip
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.speed.commands import create_workspace
from benchmarks.speed.sites import serve_with_nginx

LIBRARY_NAMES = ("resiliparse", "trafilatura")
CONCURRENCY = 32


def compare_on_saved_pages(rounds: int, data_directories: Sequence[Path]) -> None:
    """Run each crawler `rounds` times on the pages under `data_directories`, and print the median times.

    Every page is a seed, and no link is followed.
    """
    seconds: dict[str, list[float]] = {name: [] for name in ("Trailhound", *LIBRARY_NAMES)}
    text_counts = {}
    with tempfile.TemporaryDirectory() as site_directory:
        file_names = _unpack_pages(data_directories, Path(site_directory))
        with serve_with_nginx(Path(site_directory)) as origin:
            seeds = [f"{origin}/{file_name}" for file_name in file_names]
            for _ in range(rounds):
                for name, durations in seconds.items():
                    duration, text_counts[name] = _measure_crawler(name, seeds)
                    durations.append(duration)
    for name, durations in seconds.items():
        median = statistics.median(durations)
        ratio = median / statistics.median(seconds["Trailhound"])
        print(
            f"text, {f'Scrapy with {name}' if name in LIBRARY_NAMES else name}: "
            f"{median:.1f} s ({min(durations):.1f} to {max(durations):.1f}), "
            f"{text_counts[name]} of {len(seeds)} pages with text"
            + (f"; Trailhound is {ratio:.2f}x as fast" if name in LIBRARY_NAMES else "")
        )


def _measure_crawler(name: str, seeds: list[str]) -> tuple[float, int]:
    """Return the seconds that the crawler `name` takes for `seeds`, and the number of pages with text."""
    with create_workspace() as workspace:
        if name in LIBRARY_NAMES:
            measurement, records = workspace.run_scrapy_text(name, seeds, CONCURRENCY)
        else:
            fetch = {"concurrency": CONCURRENCY, "per_host": CONCURRENCY}
            spec = {"seeds": seeds, "follow": "none", "model": None, "fetch": fetch}
            measurement, records = workspace.run_crawl(spec)
    assert len({record["url"] for record in records}) == len(records), f"{name} repeated a URL"
    return measurement.seconds, sum(1 for record in records if record["data"]["text"])


def _unpack_pages(data_directories: Sequence[Path], site_directory: Path) -> list[str]:
    """Copy each .html and .html.gz file under `data_directories` to `site_directory`. Return their names."""
    file_names: list[str] = []
    for directory in data_directories:
        paths = sorted([*directory.rglob("*.html"), *directory.rglob("*.html.gz")])
        if not paths:
            sys.exit(f"--data directory {str(directory)!r} has no .html or .html.gz file")
        for path in paths:
            file_names.append(f"{len(file_names)}.html")
            body = path.read_bytes()
            (site_directory / file_names[-1]).write_bytes(
                gzip.decompress(body) if path.suffix == ".gz" else body
            )
    return file_names
