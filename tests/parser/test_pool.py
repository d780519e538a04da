import asyncio
import os
import signal

import pytest

from tests.support.crawls import wait_until
from tests.support.site import make_page
from trailhound.extraction.extractor import SelectorExtractor
from trailhound.parser import launcher
from trailhound.parser import pool as pool_module
from trailhound.parser.page_parser import PageParser, ParserConfig, ParseRequest
from trailhound.parser.pool import ParserPool
from trailhound.parser.subprocess_worker import ParserProcess
from trailhound.records.types import ExtractionResult
from trailhound.spec import Selectors
from trailhound.spec.objective import Objective

SELECTORS = {"fields": {"title": "h1", "count": {"select": "b", "type": "number"}}}


def make_config(follow_mode="all", extractor=None):
    objective = Objective(name="items", goal="list", selectors=SELECTORS)
    extractors = {"items": extractor or SelectorExtractor(objective, objective.selectors)}
    return ParserConfig(extractors, keeps_routes=False, obeys_nofollow=True, follow_mode=follow_mode)


def make_request(path, content_type, body):
    url = f"http://127.0.0.1/{path}"
    return ParseRequest(
        url, content_type, body, objectives=["items"], computes_digest=True, computes_fingerprints=True
    )


def make_html_request(title, count=1):
    body = make_page(title, ("/next", "Next"), body=f"<b>{count}</b>").encode()
    return make_request(title, "text/html; charset=utf-8", body)


def raise_on_bad_title(parsed_page):
    if parsed_page.title == "bad":
        raise ZeroDivisionError
    return ExtractionResult([])


raise_on_bad_title.selectors = Selectors(fields={"title": "title"})


def get_titles(results):
    return [result.title for result in results]


@pytest.fixture
async def start_pool():
    """A function that returns a pool with one ready subprocess."""
    pools = []

    async def start(config):
        pool = ParserPool(config)
        pools.append(pool)
        pool.processes.append(ParserProcess(config))
        await wait_until(lambda: pool.processes[0].is_ready)
        return pool

    yield start
    for pool in pools:
        pool.close()


@pytest.fixture
def subprocess_requests(monkeypatch):
    """The list of all requests that were sent to a subprocess."""
    sent_requests, original_parse = [], ParserProcess.parse

    def record_and_parse(process, requests):
        sent_requests.extend(requests)
        return original_parse(process, requests)

    monkeypatch.setattr(ParserProcess, "parse", record_and_parse)
    return sent_requests


@pytest.mark.parametrize("follow_mode", ["all", "relevant"])
async def test_subprocess_returns_same_results_as_thread(start_pool, follow_mode):
    requests = [
        make_html_request("größe", count=10**30),
        make_html_request("b", count=2.5),
        make_html_request("b", count=2.5),
        make_request("c", "application/pdf", b"%PDF-1.4 cut"),
    ]
    pool = await start_pool(make_config(follow_mode))
    results = await pool.processes[0].parse(requests)
    assert results == list(map(PageParser(make_config(follow_mode)).parse, requests))
    assert results[0].extraction_results["items"].records[0].data == {"title": "größe", "count": 10**30}


@pytest.mark.parametrize(("large_page_bytes", "expected_counts"), [(10, range(30, 60)), (10_000, [60])])
async def test_pool_uses_thread_only_for_large_pages_and_preserves_order(
    start_pool, subprocess_requests, monkeypatch, large_page_bytes, expected_counts
):
    monkeypatch.setattr(pool_module, "_MIN_LARGE_PAGE_BYTES", large_page_bytes)
    monkeypatch.setattr(pool_module, "_CHUNK_BYTES", 500)
    monkeypatch.setattr(pool_module, "_THREAD_PENALTY_BYTES", 500)
    pool, titles = await start_pool(make_config()), [f"page{number}" for number in range(60)]
    assert get_titles(await pool.parse(list(map(make_html_request, titles)), [None] * 60)) == titles
    assert len(subprocess_requests) in expected_counts


async def test_pool_does_not_return_results_of_cancelled_batch(start_pool):
    pool = await start_pool(make_config())
    parse_task = asyncio.create_task(pool.parse([make_html_request("first")], [None]))
    await asyncio.sleep(0)
    parse_task.cancel()
    assert get_titles(await pool.parse([make_html_request("second")], [None])) == ["second"]


async def test_pool_falls_back_to_thread_when_subprocess_is_killed(start_pool):
    pool = await start_pool(make_config())
    os.kill(pool.processes[0].pid, signal.SIGSTOP)
    parse_task = asyncio.create_task(pool.parse([make_html_request("a")], [None]))
    await wait_until(lambda: pool.processes[0].pending_responses)
    os.kill(pool.processes[0].pid, signal.SIGKILL)
    assert get_titles(await parse_task) == ["a"]
    assert get_titles(await pool.parse([make_html_request("b")], [None])) == ["b"]


async def test_pool_logs_unexpected_exception_and_fails_only_that_page(start_pool, caplog):
    pool = await start_pool(make_config(extractor=raise_on_bad_title))
    good, bad = await pool.parse([make_html_request("good"), make_html_request("bad")], [None, None])
    assert (good.title, bad.fetch_status.cause) == ("good", "internal_error")
    assert "ZeroDivisionError" in caplog.text


async def test_pool_adds_subprocess_under_load_without_losing_records(
    crawls, serve, subprocess_requests, monkeypatch
):
    monkeypatch.setattr(pool_module, "_MAX_CORES", 64)
    monkeypatch.setattr(pool_module, "_MIN_MEASURED_BATCH_SIZE", 1)
    monkeypatch.setattr(pool_module, "_LOAD_WINDOW_SECONDS", 0)
    monkeypatch.setattr(pool_module, "_MAX_THREAD_LOAD", 0)
    monkeypatch.setattr(pool_module, "_MAX_LOAD_PER_PROCESS", 1e9)

    def render_page(request):
        """Link to one more page until a subprocess has been used."""
        number = int(request.path.strip("/") or 0)
        links = [] if subprocess_requests else [f"/{number + 1}"]
        return make_page(f"Page {number}", *links, body="<b>1</b>")

    site = serve({"*": render_page}, latency=0.05)
    objectives = [{"goal": "list", "selectors": SELECTORS}]
    _, records = await crawls.run({"seeds": [site.make_url()], "objectives": objectives, "follow": "all"})
    assert subprocess_requests
    expected_titles = [f"Page {number}" for number in range(len(site.pages))]
    assert sorted(record.data["title"] for record in records) == sorted(expected_titles)


async def test_first_batch_adopts_the_spare_process(subprocess_requests, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    launcher.spawn_spare_process()
    pool = ParserPool(make_config())
    try:
        assert get_titles(await pool.parse([make_html_request("a")], [None])) == ["a"]
        assert not launcher.has_spare_process()
        await wait_until(lambda: pool.processes[0].is_ready)
        assert get_titles(await pool.parse([make_html_request("b")], [None])) == ["b"]
        assert [request.url for request in subprocess_requests] == ["http://127.0.0.1/b"]
    finally:
        pool.close()
