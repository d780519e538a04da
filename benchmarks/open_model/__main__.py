"""Crawl a local copy of SQLite's website with a small open model, and check the records.

Needs `pip install ".[openai]" gguf` and apt-get. The first run downloads about 4 GB.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.goals.file_server import serve_directory
from benchmarks.open_model.servers import SERVERS
from benchmarks.open_model.weights import prepare_weights
from tests.support.debian_sites import CACHE_DIRECTORY, SQLITE_SITE
from trailhound.progress import Progress

OBJECTIVE = {
    "name": "extensions",
    "goal": "list the proprietary SQLite extensions",
    "relevant": "paid support, licences and products",
    "done_when": "we have an extension for encryption",
    "fields": {"name": "the extension's name", "abbreviation": "its short name"},
}
EXPECTED_ANSWER = "Encryption Extension"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.open_model", description=__doc__)
    parser.add_argument("--server", choices=SERVERS, default="ollama")
    parser.add_argument("--threads", type=int, default=os.process_cpu_count())
    options = parser.parse_args()
    directory = CACHE_DIRECTORY / "open-model"
    directory.mkdir(parents=True, exist_ok=True)
    site_directory = SQLITE_SITE.unpack()
    server = SERVERS[options.server](directory, prepare_weights(directory), options.threads)
    with server as (model, environment), serve_directory(site_directory) as (base_url, _):
        progress, records = _run_crawl(base_url, model, environment)
    return _report_results(progress, records)


def _run_crawl(base_url: str, model: str, environment: dict[str, str]) -> tuple[Progress, list[Any]]:
    """Run `trailhound crawl` with `model`, and return the final progress and the exported records."""
    spec = {
        "seeds": [f"{base_url}zeroconf.html"],
        "objectives": [OBJECTIVE],
        "model": model,
        # A CPU processes only dozens of tokens a second, so the crawl is limited to two short pages.
        "frontier": {"include": ["*/zeroconf.html", "*support.html"]},
        "limits": {"max_pages": 2},
        "fetch": {"sitemaps": False},
    }
    with tempfile.TemporaryDirectory() as temp_directory:
        spec_file, output = Path(temp_directory, "spec.json"), Path(temp_directory, "records.jsonl")
        spec_file.write_text(json.dumps(spec))
        program = Path(sys.executable).with_name("trailhound")
        command: list[str | Path] = [program, "crawl", "--spec", spec_file, "-o", output, "--json"]
        environment = os.environ | environment | {"TRAILHOUND_HOME": temp_directory}
        result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
        return json.loads(result.stdout), [json.loads(line) for line in output.read_text().splitlines()]


def _report_results(progress: Progress, records: list[Any]) -> int:
    """Print the results, and return the exit status: 0 if the goal is met and a record has the answer."""
    for record in records:
        print(record["url"].rpartition("/")[2], json.dumps(record["data"]))
    print(json.dumps(progress, indent=2))
    is_met = progress["objectives"]["extensions"]["stop_reason"] == "met"
    has_answer = any(EXPECTED_ANSWER in json.dumps(record["data"]) for record in records)
    print(f"Met: {is_met}. The answer is among the records: {has_answer}.")
    return 0 if is_met and has_answer else 1


if __name__ == "__main__":
    sys.exit(main())
