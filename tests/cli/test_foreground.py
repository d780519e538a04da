import contextlib
import json
import os
import pty
import signal
import subprocess
import threading

import pytest

from tests.cli.helpers import make_page_chain, parse_suggested_command, write_spec
from tests.support.command import (
    COMMAND,
    BackgroundCommand,
    read_records,
    run_trailhound,
    run_trailhound_json,
    wait_until_sync,
)
from tests.support.site import make_page

PLUGIN_SOURCE = """
import trailhound
print("loading")
registry = trailhound.Registry()

@registry.predicate
def not_third(link):
    if link.url.endswith("/3"):
        raise RuntimeError("no third page")
    return True
"""


def read_titles(path):
    return [record["data"]["title"] for record in read_records(path)]


def make_blocking_route(release_event, body):
    """Return a route that responds with `body` once `release_event` is set."""
    return lambda request: release_event.wait(120) and body


def test_crawl_at_page_limit_continues_with_suggested_command_and_add_seeds(serve, tmp_path):
    site, output_path = (
        serve({**make_page_chain(3), "/apart": make_page("Apart")}),
        tmp_path / "my records.jsonl",
    )
    process = run_trailhound(
        "crawl", site.origin.removeprefix("http://"), "--id", "a b", "--max-pages", 2, "-o", output_path
    )
    assert read_titles(output_path) == ["Page 0", "Page 1"]
    assert (
        process.stdout.index("Page 0") < process.stdout.index("page limit") < process.stdout.index("To go on")
    )
    assert "\x1b" not in process.stdout + process.stderr

    assert (
        run_trailhound_json(*parse_suggested_command(process.stdout, "To go on"))["ended_by"] == "exhausted"
    )
    add_seeds_process = run_trailhound(
        "add-seeds", "a b", site.make_url("/apart"), site.make_url("/1#top"), "-o", output_path
    )
    assert f"Rejected {site.make_url('/1')}: seen before" in add_seeds_process.stderr
    assert add_seeds_process.stderr.count("Rejected") == 1
    assert read_titles(output_path) == ["Page 0", "Page 1", "Page 2", "Apart"]
    assert site.pages == ["/", "/1", "/2", "/apart"]


@pytest.mark.parametrize(("signal_number", "exit_code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_interrupted_crawl_prints_resume_command(serve, tmp_path, signal_number, exit_code):
    release_event, routes = threading.Event(), make_page_chain(3)
    site = serve({**routes, "/1": make_blocking_route(release_event, routes["/1"])})
    with BackgroundCommand("crawl", "--spec", write_spec(tmp_path, site.make_url()), "--json") as crawl:
        crawl.wait_until(lambda: "/1" in site.pages)
        assert crawl.signal(signal_number) == exit_code
        assert json.loads(crawl.stdout)["state"] == "interrupted"
        (message,) = crawl.stderr.splitlines()
    release_event.set()
    (summary,) = run_trailhound_json("list")
    assert summary["state"] == "interrupted"
    resume_arguments = (
        parse_suggested_command(message, "To resume")
        if signal_number == signal.SIGINT
        else ["resume", summary["id"]]
    )
    run_trailhound(*resume_arguments, "-o", tmp_path / "records.jsonl")
    assert read_titles(tmp_path / "records.jsonl") == ["Page 0", "Page 1", "Page 2"]
    assert site.hits["/"] == 1


def test_failed_crawl_exports_records_found_so_far(serve, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN_SOURCE)
    spec = write_spec(tmp_path, serve(make_page_chain(5)).make_url(), frontier={"predicates": ["not_third"]})
    flags = ["--plugins", "mine:registry", "-o", "records.jsonl", "--json"]
    process = run_trailhound("crawl", "--spec", spec, *flags, cwd=tmp_path, expected_status=1)
    progress = json.loads(process.stdout)
    assert progress["state"] == "failed"
    assert "no third page" in progress["error"]
    assert process.stderr.count("no third page") == 1
    assert read_titles(tmp_path / "records.jsonl") == ["Page 0", "Page 1"]


def test_terminal_shows_live_progress_and_sanitizes_page_text(serve, tmp_path):
    release_event, title = threading.Event(), "[red]Sale[/red] :dog: \x9b2J\u202e"
    site = serve(
        {"/": make_page(title, "/next"), "/next": make_blocking_route(release_event, make_page("Next"))}
    )
    controller_fd, terminal_fd = pty.openpty()
    arguments, terminal_output = (
        [*COMMAND, "crawl", "--spec", write_spec(tmp_path, site.make_url())],
        bytearray(),
    )

    def has_printed(*texts):
        with contextlib.suppress(BlockingIOError):
            terminal_output.extend(os.read(controller_fd, 65536))
        return all(text.encode() in terminal_output for text in texts)

    os.set_blocking(controller_fd, False)
    with subprocess.Popen(
        arguments, stdout=terminal_fd, stderr=terminal_fd, env={**os.environ, "TERM": "xterm"}
    ) as crawl:
        try:
            wait_until_sync(
                lambda: has_printed("[red]Sale[/red] :dog:", "Reading", "1 page fetched", "pages/s")
            )
            release_event.set()
            wait_until_sync(lambda: has_printed("To save the records"))
            assert crawl.wait(120) == 0
        finally:
            crawl.kill()
            os.close(controller_fd)
            os.close(terminal_fd)
    text = terminal_output.decode()
    assert "\x1b[" in text
    assert "\x9b" not in text
    assert "\u202e" not in text
