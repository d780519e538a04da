"""Times Trailhound and Scrapy alternately on the same site, and checks the output of both."""

import contextlib
import statistics
from collections.abc import Callable, Sequence
from typing import Any

from benchmarks.goals.tasks import load_task_set
from benchmarks.speed.commands import Workspace, build_titles_spec, create_workspace
from benchmarks.speed.dynamic_server import get_host_address
from benchmarks.speed.sites import generate_site, serve_dynamic_site, serve_with_nginx
from benchmarks.speed.temporal import run_default_server

PAGE_COUNT = 20_000
Records = list[dict[str, Any]]


def check_generated_records(records: Records, page_count: int) -> None:
    """Assert that `records` has the title of each page of a generated site exactly once."""
    titles = {record["url"].rpartition("/")[2]: record["data"]["title"] for record in records}
    assert len(records) == page_count, f"{len(records)} records for {page_count} pages"
    assert titles == {f"{number}.html": f"Page {number}" for number in range(page_count)}


def compare_crawlers(
    label: str,
    seeds: Sequence[str],
    check_records: Callable[[Records], None],
    rounds: int,
    *,
    concurrency: int = 32,
    per_host: int = 32,
    make_workspace: Callable[[], contextlib.AbstractContextManager[Workspace]] = create_workspace,
) -> float:
    """Run both crawlers `rounds` times, print their pages per second, and return Trailhound's median.

    `make_workspace` creates the workspace of each Trailhound run.
    """
    trailhound_rates, scrapy_rates = [], []
    for _ in range(rounds):
        with make_workspace() as workspace:
            measurement, records = workspace.run_crawl(build_titles_spec(seeds, concurrency, per_host))
        check_records(records)
        trailhound_rates.append(len(records) / measurement.seconds)
        with create_workspace() as workspace:
            measurement, items = workspace.run_scrapy(seeds, concurrency, per_host)
        # Without a duplicate filter, Scrapy fetches a page twice if links write its URL in two ways.
        check_records(list({item["url"]: item for item in items}.values()))
        scrapy_rates.append(len(items) / measurement.seconds)
        assert {item["url"] for item in items if item["url"].endswith(".html")} <= {
            record["url"] for record in records
        }
    trailhound_rate, scrapy_rate = statistics.median(trailhound_rates), statistics.median(scrapy_rates)
    print(
        f"{label}: {len(records)} pages; Trailhound {_describe_rates(trailhound_rates)}, "
        f"Scrapy {_describe_rates(scrapy_rates)}; {trailhound_rate / scrapy_rate:.2f}x"
    )
    return trailhound_rate


def _describe_rates(rates: list[float]) -> str:
    return f"{statistics.median(rates):.0f}/s ({min(rates):.0f} to {max(rates):.0f})"


def compare_on_generated_site(rounds: int) -> None:
    with serve_with_nginx(generate_site(PAGE_COUNT)) as origin:
        compare_crawlers(
            "generated",
            [f"{origin}/p/0.html"],
            lambda records: check_generated_records(records, PAGE_COUNT),
            rounds,
        )


def compare_on_shared_server(rounds: int) -> None:
    with serve_with_nginx(generate_site(PAGE_COUNT)) as origin:
        compare_crawlers(
            "generated, on a default server with two workers",
            [f"{origin}/p/0.html"],
            lambda records: check_generated_records(records, PAGE_COUNT),
            rounds,
            make_workspace=lambda: run_default_server(worker_count=2),
        )


def compare_on_real_sites(rounds: int) -> None:
    def check_unique_urls(records: Records) -> None:
        assert len({record["url"] for record in records}) == len(records) > 500

    for name in ("postgres", "python"):
        site = load_task_set("tuning").sites[name]
        with serve_with_nginx(site.unpack()) as origin:
            compare_crawlers(site.package, [f"{origin}/{site.start}"], check_unique_urls, rounds)


def compare_on_slow_hosts(rounds: int) -> None:
    host_count = 50
    page_count = 15_000
    latency = 0.1
    concurrency = 32
    with serve_dynamic_site(
        "slow", f"--hosts={host_count}", f"--pages={page_count}", f"--latency={latency}"
    ) as port:
        seeds = [f"http://{get_host_address(number)}:{port}/p/{number}.html" for number in range(host_count)]
        label = f"{host_count} hosts at {latency * 1000:.0f} ms"
        rate = compare_crawlers(
            label,
            seeds,
            lambda records: check_generated_records(records, page_count),
            rounds,
            concurrency=concurrency,
            per_host=4,
        )
    print(f"{label}: {rate / (concurrency / latency):.0%} of what latency and the limits allow")
