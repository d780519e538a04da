"""Times start-up, and each feature on a small and a large input, through each interface."""

import statistics
import sys
from typing import Any

from benchmarks.speed.commands import TRAILHOUND_PATH, Workspace, build_titles_spec, create_workspace
from benchmarks.speed.scale import open_stored_crawl, submit_spec
from benchmarks.speed.sites import generate_site, serve_dynamic_site, serve_with_nginx
from benchmarks.speed.temporal import run_default_server
from tests.support.debian_sites import DebianSite

_PYTHON_PROGRAM = "import json, sys, trailhound; trailhound.run(json.load(open(sys.argv[1])), id=sys.argv[2])"

SITES_WITH_GOALS = (
    (
        DebianSite(
            package="postfix-doc",
            version="3.7.11-0+deb12u1",
            root="usr/share/doc/postfix/html",
            start="index.html",
        ),
        "Big attachments bounce. What's the largest mail accepted out of the box?",
    ),
    (
        DebianSite(
            package="python-django-doc",
            version="3:3.2.25-0+deb12u8",
            root="usr/share/doc/python-django-doc/html",
            start="index.html",
        ),
        "Where does the framework's name come from?",
    ),
)


def measure_startup(rounds: int) -> None:
    """Print the median time of the shortest commands, over `2 * rounds + 1` runs."""

    def print_median(label: str, seconds: list[float]) -> None:
        print(f"{label}: {statistics.median(seconds):.2f} s")

    run_numbers = range(2 * rounds + 1)
    with serve_with_nginx(generate_site(10_000)) as origin:
        spec = {"seeds": [f"{origin}/p/0.html"], "follow": "none", "model": None}
        with create_workspace() as workspace:
            print_median(
                "one page, command",
                [workspace.run_crawl(spec, f"run{number}")[0].seconds for number in run_numbers],
            )
            print_median(
                "one page, Python",
                [_time_python_api(workspace, spec, f"python{number}") for number in run_numbers],
            )
            print_median(
                "--help", [workspace.measure(TRAILHOUND_PATH, "--help").seconds for _ in run_numbers]
            )
            print_median(
                "status", [workspace.measure(TRAILHOUND_PATH, "status", "run0").seconds for _ in run_numbers]
            )
        with run_default_server(worker_count=1) as workspace:
            submit_spec(workspace, "execute", spec)
            print_median(
                "one page, Temporal CLI",
                [submit_spec(workspace, "execute", spec, f"run{number}") for number in run_numbers],
            )


def measure_features() -> None:
    """Print the time of Markdown crawls, goal-directed crawls, learned selectors and long seed lists."""
    for site, goal in SITES_WITH_GOALS:
        with serve_with_nginx(site.unpack()) as origin:
            seeds = [f"{origin}/{site.start}"]
            measure_interfaces(f"{site.package} as Markdown", {"seeds": seeds})
            measure_interfaces(f"a goal on {site.package}", {"seeds": seeds, "objectives": [{"goal": goal}]})
    for count in (1000, 20_000):
        with serve_with_nginx(generate_site(count)) as origin:
            example = {"url": f"{origin}/p/7.html", "data": {"heading": "Page 7"}}
            objectives = [{"goal": "each page's heading", "examples": [example]}]
            measure_interfaces(
                "learned selectors", build_titles_spec([f"{origin}/p/0.html"], objectives=objectives)
            )
    for count in (100, 100_000):
        _measure_seed_list(count)


def measure_interfaces(label: str, spec: dict[str, Any]) -> None:
    """Print the time of one crawl through the command, the Python API and the Temporal CLI."""
    with create_workspace() as workspace:
        command_summary = _describe_crawl(workspace, workspace.run_crawl(spec)[0].seconds)
    with create_workspace() as workspace:
        python_summary = _describe_crawl(workspace, _time_python_api(workspace, spec))
    with run_default_server(worker_count=1) as workspace:
        submit_spec(
            workspace,
            "execute",
            {"seeds": spec["seeds"][:1], "follow": "none", "model": None, "fetch": spec.get("fetch", {})},
            crawl_id="warm-up",
        )
        cli_summary = _describe_crawl(workspace, submit_spec(workspace, "execute", spec))
    print(f"{label}: command {command_summary}; Python {python_summary}; Temporal CLI {cli_summary}")


def _measure_seed_list(count: int) -> None:
    with serve_dynamic_site("wide") as port:
        seeds = [f"http://127.0.0.1:{port}/leaf/{number}" for number in range(count)]
        with create_workspace() as workspace:
            seeds_path = workspace.directory / "seeds.txt"
            seeds_path.write_text("\n".join(seeds))
            options = ("--seeds", str(seeds_path), "--max-pages", "10", "--id", "run")
            command_seconds = workspace.measure(TRAILHOUND_PATH, "crawl", *options).seconds
            assert open_stored_crawl(workspace).load_progress()["pages"]["queued"] == count - 10
        with create_workspace() as workspace:
            python_seconds = _time_python_api(workspace, {"seeds": seeds, "limits": {"max_pages": 10}})
            assert open_stored_crawl(workspace).load_progress()["pages"]["queued"] == count - 10
    print(
        f"{count} seeds queued and 10 fetched: command {command_seconds:.1f} s; Python {python_seconds:.1f} s"
    )


def _time_python_api(workspace: Workspace, spec: dict[str, Any], crawl_id: str = "run") -> float:
    """Run `spec` with `trailhound.run` in a new process, and return the elapsed seconds."""
    return workspace.measure(
        sys.executable, "-c", _PYTHON_PROGRAM, workspace.write_spec(spec), crawl_id
    ).seconds


def _describe_crawl(workspace: Workspace, seconds: float) -> str:
    progress = open_stored_crawl(workspace).load_progress()
    record_count = sum(objective["items"] for objective in progress["objectives"].values())
    return f"{seconds:.1f} s ({progress['pages']['fetched']} pages, {record_count} records)"
