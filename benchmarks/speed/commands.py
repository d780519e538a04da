"""Runs commands in a temporary data directory, and measures their time and memory."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

TRAILHOUND_PATH = str(Path(sys.executable).with_name("trailhound"))
TITLES_OBJECTIVE = {
    "name": "titles",
    "goal": "each page's title",
    "selectors": {"fields": {"title": "title"}},
}


@dataclass
class Measurement:
    """The wall time, memory and standard output of one command."""

    seconds: float
    megabytes: float
    """The peak resident size of its largest Python process."""
    output: str


class Workspace:
    """A directory, and the environment of commands that keep their data in it."""

    def __init__(self, directory: Path, **variables: str) -> None:
        self.directory = directory
        self.environment = {**os.environ, "TRAILHOUND_HOME": str(directory / "home"), **variables}

    def write_spec(self, spec: Mapping[str, Any]) -> str:
        """Write `spec` to a file and return its path."""
        path = self.directory / "spec.json"
        path.write_text(json.dumps(spec))
        return str(path)

    @contextlib.contextmanager
    def run_in_background(self, *command: str) -> Iterator[subprocess.Popen[bytes]]:
        """Start `command` and yield its process, which is killed with SIGKILL on exit."""
        devnull = subprocess.DEVNULL
        with subprocess.Popen(command, env=self.environment, stdout=devnull, stderr=devnull) as process:
            try:
                yield process
            finally:
                process.kill()

    def measure(self, *command: str) -> Measurement:
        """Run `command` and return its measurement. Exit the benchmark if it fails."""
        output_path, stderr_path = self.directory / "stdout", self.directory / "stderr"
        peak_megabytes = 0.0
        start_time = time.perf_counter()
        with output_path.open("wb") as stdout, stderr_path.open("wb") as stderr:
            process = subprocess.Popen(command, env=self.environment, stdout=stdout, stderr=stderr)
        with ThreadPoolExecutor(1) as executor:
            exit_future = executor.submit(process.wait)
            while wait([exit_future], timeout=0.5).not_done:
                peak_megabytes = max(peak_megabytes, get_max_python_rss_megabytes(process.pid))
        seconds = time.perf_counter() - start_time
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{stderr_path.read_text()[-3000:]}")
        return Measurement(seconds, peak_megabytes, output_path.read_text())

    def run_crawl(
        self, spec: Mapping[str, Any], crawl_id: str = "run"
    ) -> tuple[Measurement, list[dict[str, Any]]]:
        """Run `trailhound crawl`, and return its measurement and each record's `url` and `data`."""
        output_path = self.directory / "trailhound.jsonl"
        options = ("--spec", self.write_spec(spec), "--id", crawl_id, "--json", "-o", str(output_path))
        measurement = self.measure(TRAILHOUND_PATH, "crawl", *options)
        return measurement, [
            {"url": record["url"], "data": record["data"]} for record in _read_json_lines(output_path)
        ]

    def run_scrapy(
        self, seeds: Sequence[str], concurrency: int, per_host: int
    ) -> tuple[Measurement, list[dict[str, Any]]]:
        """Run the Scrapy spider, and return its measurement and its items in the format of `run_crawl`."""
        output_path = self.directory / "scrapy.jsonl"
        spider_path = Path(__file__).with_name("scrapy_spider.py")
        measurement = self.measure(
            sys.executable, str(spider_path), str(output_path), str(concurrency), str(per_host), *seeds
        )
        return measurement, [
            {"url": item["url"], "data": {"title": item["title"]}} for item in _read_json_lines(output_path)
        ]

    def run_scrapy_text(
        self, library_name: str, seeds: Sequence[str], concurrency: int
    ) -> tuple[Measurement, list[dict[str, Any]]]:
        """Like `run_scrapy`, for the spider that extracts main text with the library `library_name`."""
        output_path, seeds_path = self.directory / "scrapy.jsonl", self.directory / "seeds.txt"
        seeds_path.write_text("\n".join(seeds))
        spider_path = Path(__file__).with_name("scrapy_text_spider.py")
        arguments = (spider_path, output_path, concurrency, library_name, seeds_path)
        return self.measure(sys.executable, *map(str, arguments)), [
            {"url": item["url"], "data": {"text": item["text"]}} for item in _read_json_lines(output_path)
        ]


@contextlib.contextmanager
def create_workspace(**variables: str) -> Iterator[Workspace]:
    """Yield a temporary workspace whose commands get the additional environment `variables`."""
    with tempfile.TemporaryDirectory() as directory:
        yield Workspace(Path(directory), **variables)


def build_titles_spec(
    seeds: Sequence[str], concurrency: int = 32, per_host: int = 32, **overrides: Any
) -> dict[str, Any]:
    """Return a spec that follows every link and extracts each page's title."""
    fetch = {"concurrency": concurrency, "per_host": per_host}
    return {
        "seeds": seeds,
        "objectives": [TITLES_OBJECTIVE],
        "follow": "all",
        "model": None,
        "fetch": fetch,
        **overrides,
    }


def get_max_python_rss_megabytes(pid: int) -> float:
    """Return the largest resident size of process `pid` and its descendants, except the Temporal server."""
    sizes = [0.0]
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            if process.name() != "temporal":
                sizes.append(process.memory_info().rss / 1e6)
    return max(sizes)


def _read_json_lines(path: Path) -> Iterator[Any]:
    with path.open() as lines:
        yield from map(json.loads, lines)
