"""Crawl each site with a scripted model, with and without token savings, and print a table."""

import argparse
import asyncio
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple
from unittest.mock import AsyncMock, patch

from benchmarks.goals.file_server import serve_directory
from benchmarks.goals.tasks import load_task_set
from tests.support import lamp_shop
from tests.support.crawls import CrawlHarness
from tests.support.model_server import ModelServer, rate_by_keyword
from tests.support.site import MockSite
from tests.support.temporal import run_temporal_server

PAGE_COUNT = 120


class TokenCase(NamedTuple):
    """A running site, an objective, and the model scripts for them."""

    seed: str
    objective: dict[str, Any]
    extract: Callable[[Any], Any]
    rate: Callable[[Any], Any] | None = None


class TokenResult(NamedTuple):
    """The model usage of one crawl, and its records as sorted JSON."""

    tokens: int
    extraction_calls: int
    page_count: int
    records: list[str]


@contextmanager
def serve_shop_case(routes: dict[str, str]) -> Iterator[TokenCase]:
    objective = {"goal": "list every lamp with its price", "fields": lamp_shop.FIELDS, "key": "name"}
    with MockSite(routes) as site:
        yield TokenCase(site.make_url(next(iter(routes))), objective, lamp_shop.extract_products)


@contextmanager
def serve_apache_case() -> Iterator[TokenCase]:
    task_set = load_task_set("tuning")
    task = next(task for task in task_set.tasks if task.id == "apache-fr-list")
    objective = {"goal": task.goal, "fields": task.fields, "key": task.key}
    with serve_directory(task_set.sites[task.site].unpack()) as (base_url, _):
        yield TokenCase(
            f"{base_url}mod/index.html", objective, _extract_module, rate_by_keyword({"/mod/mod_": 90})
        )


def _extract_module(call: Any) -> list[dict[str, str]]:
    """Return the record of a module page of Apache's French manual, or none for any other page."""
    patterns = {
        "module": r"Module Apache (mod_\w+)",
        "identifier": r"Identificateur de Module\W+(\w+)",
        "source": r"Fichier Source\W+(.+)",
    }
    matches = {name: re.search(pattern, call.text) for name, pattern in patterns.items()}
    values = {name: match[1] for name, match in matches.items() if match}
    return [values] if len(values) == len(patterns) else []


CASES = {
    "products": lambda: serve_shop_case(lamp_shop.make_product_pages(PAGE_COUNT)),
    "list": lambda: serve_shop_case(lamp_shop.make_list_pages(PAGE_COUNT)),
    "apache": serve_apache_case,
}


async def measure_crawl(temporal_address: str, case: TokenCase, *, sends_every_page: bool) -> TokenResult:
    """Crawl `case`. `sends_every_page` disables block filtering and selector replay."""
    with ExitStack() as stack:
        server = stack.enter_context(ModelServer(case.rate, case.extract))
        data_directory = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(patch.dict(os.environ, {**server.env, "TRAILHOUND_HOME": data_directory}))
        if sends_every_page:
            stack.enter_context(
                patch("trailhound.pipeline.record_extractors.select_relevant_blocks", return_value=None)
            )
            replay_method = "trailhound.pipeline.selector_replay.SelectorReplayer.replay_selectors"
            stack.enter_context(patch(replay_method, AsyncMock(return_value=None)))
        async with CrawlHarness(temporal_address) as crawls:
            spec = {"seeds": [case.seed], "objectives": [case.objective], "model": server.model}
            _, records = await crawls.run(spec)
        page_count = len({record.url for record in records})
        encoded_records = sorted(json.dumps([record.url, record.data], sort_keys=True) for record in records)
        return TokenResult(
            tokens=server.billed_tokens,
            extraction_calls=len(server.get_calls("extract")),
            page_count=page_count,
            records=encoded_records,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(CASES))
    only = parser.parse_args().only
    print("| Site | Pages with records | Records | Same | Extraction calls | Tokens | Share |")
    print("|---" * 7 + "|")
    with run_temporal_server() as temporal_address:
        for name in [only] if only else CASES:
            with CASES[name]() as case:
                optimized = asyncio.run(measure_crawl(temporal_address, case, sends_every_page=False))
                baseline = asyncio.run(measure_crawl(temporal_address, case, sends_every_page=True))
            cells = [
                name,
                baseline.page_count,
                len(baseline.records),
                "yes" if optimized.records == baseline.records else "NO",
                f"{optimized.extraction_calls} of {baseline.extraction_calls}",
                f"{optimized.tokens:,} of {baseline.tokens:,}",
                f"{optimized.tokens / baseline.tokens:.1%}",
            ]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
