"""Measures how time, memory and history size change as a crawl grows."""

import asyncio
import contextlib
import itertools
import json
import sqlite3
import statistics
import time
from collections.abc import Callable
from typing import Any, cast

from benchmarks.speed.commands import (
    TRAILHOUND_PATH,
    Workspace,
    build_titles_spec,
    create_workspace,
    get_max_python_rss_megabytes,
)
from benchmarks.speed.scrapy_comparison import check_generated_records
from benchmarks.speed.sites import generate_site, serve_dynamic_site, serve_with_nginx, wait_for_port
from benchmarks.speed.temporal import describe_runs, load_run_stats, run_default_server
from trailhound.client.store_reader import StoredCrawl
from trailhound.errors import StoreOutageError, UnknownCrawlError
from trailhound.progress import Progress
from trailhound.runtime.server import find_free_port
from trailhound.runtime.temporal_install import ensure_temporal_binary
from trailhound.store.database import Store

MILLION = 1_000_000


def measure_growth() -> None:
    """Print the time and memory of crawls of 10,000 and 100,000 pages, and of `report` and `explain`."""
    seconds = []
    for count in (10_000, 100_000):
        with serve_with_nginx(generate_site(count)) as origin, create_workspace() as workspace:
            measurement, records = workspace.run_crawl(build_titles_spec([f"{origin}/p/0.html"]))
            report = workspace.measure(
                TRAILHOUND_PATH, "report", "run", "-o", str(workspace.directory / "report.html")
            )
            explain = workspace.measure(TRAILHOUND_PATH, "explain", "run", f"{origin}/p/{count - 1}.html")
        check_generated_records(records, count)
        seconds.append(measurement.seconds)
        print(f"{count} pages: {measurement.seconds:.1f} s, largest process {measurement.megabytes:.0f} MB")
        print(f"{count} pages: report {report.seconds:.1f} s, explain {explain.seconds:.1f} s")
    print(f"ten times the pages take {seconds[1] / seconds[0]:.1f} times as long")


def measure_million_urls() -> None:
    """Queue a million URLs, and print query latency, memory, recovery time and history sizes."""
    with (
        serve_dynamic_site("wide", f"--pages={MILLION}") as port,
        run_default_server(worker_count=0) as workspace,
    ):
        spec = build_titles_spec([f"http://127.0.0.1:{port}/"], concurrency=4, per_host=4)
        with workspace.run_in_background(TRAILHOUND_PATH, "worker") as worker:
            start_time = time.perf_counter()
            submit_spec(workspace, "start", spec)
            query_seconds: list[float] = []

            def has_all_urls(progress: Progress) -> bool:
                """Also time one progress query, so that every poll adds a sample to `query_seconds`."""
                query_seconds.append(time_workflow_command(workspace, "query", "--name", "progress"))
                return sum(cast("dict[str, int]", progress["pages"]).values()) > MILLION

            progress = wait_for_progress(workspace, has_all_urls)
            print(f"{progress['pages']['queued']} URLs queued after {time.perf_counter() - start_time:.0f} s")
            print(f"progress through Temporal's CLI while queueing: {_describe_durations(query_seconds)}")
            query_seconds.clear()
            wait_for_progress(workspace, lambda progress: has_all_urls(progress) and len(query_seconds) >= 40)
            print(f"progress through Temporal's CLI with all queued: {_describe_durations(query_seconds)}")
            print(f"worker: {get_max_python_rss_megabytes(worker.pid):.0f} MB")
        start_time = time.perf_counter()
        pages_at_kill = get_last_page_number(workspace)
        with workspace.run_in_background(TRAILHOUND_PATH, "worker"):
            while get_last_page_number(workspace) == pages_at_kill:
                time.sleep(0.1)
            print(f"storing pages again {time.perf_counter() - start_time:.1f} s after the worker was killed")
            wait_for_progress(workspace, lambda progress: progress["pages"]["fetched"] > 80_000)
            time_workflow_command(workspace, "signal", "--name", "stop")
            time_workflow_command(workspace, "result")
        runs = asyncio.run(load_run_stats(workspace.environment["TEMPORAL_ADDRESS"], "run"))
        pauses = [
            current.first_lease_start - previous.last_lease_end
            for previous, current in itertools.pairwise(runs)
        ]
        print(describe_runs(runs))
        # A run without a lease has timestamps of 0, which give a negative or a huge difference.
        print(
            "seconds without a lease at each rollover:",
            " ".join(f"{pause:.1f}" for pause in pauses if 0 < pause < 1e6),
        )


def _describe_durations(seconds: list[float]) -> str:
    return (
        f"of {len(seconds)}, the median {statistics.median(seconds):.2f} s, the slowest {max(seconds):.2f} s"
    )


def measure_revisits() -> None:
    """Print the worker's memory and the checkpoint size over 10,000 revisits of one page."""
    objective = {"goal": "the price", "key": "name", "selectors": {"fields": {"name": "h1", "price": "b"}}}
    with serve_dynamic_site("changing") as port, create_workspace() as workspace:
        spec = {
            "seeds": [f"http://127.0.0.1:{port}/"],
            "objectives": [objective],
            "follow": "none",
            "model": None,
            "frontier": {"revisit": {"default": 0.001}},
        }
        serve_port = find_free_port()
        with workspace.run_in_background(TRAILHOUND_PATH, "serve", "--port", str(serve_port)) as server:
            workspace.environment["TEMPORAL_ADDRESS"] = address = f"127.0.0.1:{serve_port}"
            wait_for_port(serve_port)
            submit_spec(workspace, "start", spec)
            for revisit_count in (2000, 6000, 10_000):
                wait_for_progress(workspace, lambda progress: progress.get("revisits", 0) >= revisit_count)  # noqa: B023
                checkpoint_bytes = query_store(workspace, "SELECT SUM(LENGTH(data)) FROM blobs WHERE kept")
                worker_megabytes = get_max_python_rss_megabytes(server.pid)
                print(
                    f"{revisit_count} rounds: worker {worker_megabytes:.0f} MB, "
                    f"checkpoint {checkpoint_bytes} bytes"
                )
            time_workflow_command(workspace, "signal", "--name", "stop")
            print(describe_runs(asyncio.run(load_run_stats(address, "run"))))


def measure_export() -> None:
    """Print the time and memory of exporting 100,000 and a million records in each format."""
    objective = {
        "name": "rows",
        "goal": "every link",
        "selectors": {"each": "a", "fields": {"text": ":scope"}},
    }
    for count in (MILLION // 10, MILLION):
        with serve_dynamic_site("wide", f"--pages={count}") as port, create_workspace() as workspace:
            hubs = [f"http://127.0.0.1:{port}/hub/{number}" for number in range(100)]
            spec = {"seeds": hubs, "objectives": [objective], "follow": "none", "model": None}
            measurement = workspace.measure(
                TRAILHOUND_PATH, "crawl", "--spec", workspace.write_spec(spec), "--id", "run", "--json"
            )
            assert json.loads(measurement.output)["objectives"]["rows"]["items"] == count
            print(f"{count} records: collected in {measurement.seconds:.1f} s")
            for extension in ("jsonl", "csv", "parquet"):
                export = workspace.measure(
                    TRAILHOUND_PATH, "export", "run", "-o", str(workspace.directory / f"out.{extension}")
                )
                print(f"{count} records to .{extension}: {export.seconds:.1f} s, {export.megabytes:.0f} MB")


def time_workflow_command(
    workspace: Workspace, subcommand: str, *options: str, crawl_id: str = "run"
) -> float:
    """Run `temporal workflow SUBCOMMAND` on the crawl, and return the elapsed seconds."""
    return workspace.measure(
        str(ensure_temporal_binary()), "workflow", subcommand, "-w", crawl_id, *options
    ).seconds


def submit_spec(workspace: Workspace, subcommand: str, spec: dict[str, Any], crawl_id: str = "run") -> float:
    """Submit `spec` with the Temporal CLI's `start` or `execute`, and return the elapsed seconds."""
    options = ("-t", "trailhound", "--type", "Crawl", "--input-file", workspace.write_spec(spec))
    return time_workflow_command(workspace, subcommand, *options, crawl_id=crawl_id)


def wait_for_progress(workspace: Workspace, condition: Callable[[Progress], bool]) -> Progress:
    """Poll the stored progress until `condition` is true, and return it. The crawl must keep running."""
    crawl = open_stored_crawl(workspace)
    while True:
        time.sleep(0.5)
        with contextlib.suppress(UnknownCrawlError, StoreOutageError):
            if condition(progress := crawl.load_progress()):
                return progress
            assert progress["state"] == "running", progress


def open_stored_crawl(workspace: Workspace) -> StoredCrawl:
    return StoredCrawl("run", Store(workspace.directory / "home" / "store.sqlite"))


def get_last_page_number(workspace: Workspace) -> Any:
    return query_store(workspace, "SELECT MAX(number) FROM pages")


def query_store(workspace: Workspace, sql: str) -> Any:
    """Run `sql` on the workspace's store, and return the first column of the first row."""
    with contextlib.closing(sqlite3.connect(workspace.directory / "home" / "store.sqlite")) as store:
        return store.execute(sql).fetchone()[0]
