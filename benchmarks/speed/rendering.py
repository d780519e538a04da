"""Times the rendering of a client-side application, beside a plain Playwright script."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.speed.commands import create_workspace
from benchmarks.speed.sites import serve_with_nginx

PAGE_COUNT = 60
ITEMS_PER_PAGE = 20
SCRIPT_COUNT = 5
CONCURRENCY = 4
_FUNCTIONS_PER_SCRIPT = 1000
APPLICATION_OBJECTIVE = {"goal": "the items", "selectors": {"each": ".card", "fields": {"name": "h2"}}}
_APP_SCRIPT = """
fetch(location.pathname.replace(".html", ".json")).then((response) => response.json()).then((names) => {
  root.innerHTML = names.map((name) => `<div class="card"><h2>${name}</h2><p>In stock</p></div>`).join("");
});
"""


def compare_with_playwright(rounds: int) -> None:
    """Run each program `rounds` times on the same pages, check their items, and print the median times."""
    seconds: dict[str, list[float]] = {"Trailhound": [], "networkidle": [], "selector": []}
    with tempfile.TemporaryDirectory() as directory, serve_with_nginx(Path(directory)) as origin:
        expected_names = write_application(Path(directory))
        urls = [f"{origin}/{number}.html" for number in range(PAGE_COUNT)]
        for _ in range(rounds):
            for program, durations in seconds.items():
                duration, names = _measure_program(program, urls)
                assert sorted(names) == sorted(expected_names), f"{program} lost or repeated an item"
                durations.append(duration)
    for program, durations in seconds.items():
        median = statistics.median(durations)
        label = program if program == "Trailhound" else f"Playwright waiting for {program}"
        print(
            f"render, {label}: {median:.1f} s ({min(durations):.1f} to {max(durations):.1f}), "
            f"{PAGE_COUNT / median:.1f} pages/s"
        )


def _measure_program(program: str, urls: list[str]) -> tuple[float, list[str]]:
    """Return the seconds that the whole command takes for `urls`, and the names that it found."""
    with create_workspace() as workspace:
        if program == "Trailhound":
            fetch = {"render": "always", "per_host": CONCURRENCY}
            spec = {
                "seeds": urls,
                "objectives": [APPLICATION_OBJECTIVE],
                "follow": "none",
                "model": None,
                "fetch": fetch,
            }
            measurement, records = workspace.run_crawl(spec)
            return measurement.seconds, [record["data"]["name"] for record in records]
        script_path = Path(__file__).with_name("playwright_script.py")
        measurement = workspace.measure(sys.executable, str(script_path), program, str(CONCURRENCY), *urls)
        return measurement.seconds, json.loads(measurement.output)


def write_application(directory: Path) -> list[str]:
    """Write pages that share their scripts and each fetch their own data. Return the names of all items."""
    for index in range(SCRIPT_COUNT):
        code = "".join(
            f"function f{index}_{n}(a) {{ return a + {n}; }}\n" for n in range(_FUNCTIONS_PER_SCRIPT)
        )
        (directory / f"{index}.js").write_text(code + (_APP_SCRIPT if index == SCRIPT_COUNT - 1 else ""))
    scripts = "".join(f'<script src="/{index}.js"></script>' for index in range(SCRIPT_COUNT))
    all_names = []
    for number in range(PAGE_COUNT):
        names = [f"Item {number}-{index}" for index in range(ITEMS_PER_PAGE)]
        (directory / f"{number}.json").write_text(json.dumps(names))
        (directory / f"{number}.html").write_text(
            f'<!DOCTYPE html><title>Shop</title><div id="root"></div>{scripts}'
        )
        all_names += names
    return all_names
