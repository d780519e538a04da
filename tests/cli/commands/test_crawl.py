"""Crawls with a goal, using the real local model or a scripted generative model."""

import functools
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.command import run_trailhound
from tests.support.debian_sites import SQLITE_SITE
from tests.support.model_server import ModelServer, find_records
from tests.support.site import make_page
from trailhound.runtime.server import find_free_port


@pytest.fixture
def sqlite_site():
    """Serve Debian's sqlite3-doc, and yield its home URL and the list of requested paths."""
    installed_directory, requested_paths = Path("/usr/share/doc/sqlite3"), []
    site_directory = (
        installed_directory if (installed_directory / "index.html").exists() else SQLITE_SITE.unpack()
    )

    class RecordingHandler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requested_paths.append(self.path)

    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(RecordingHandler, directory=site_directory)
    ) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/index.html", requested_paths
        server.shutdown()


def parse_matches(output):
    """Return the (passage, URL) pairs printed in `output`."""
    return re.findall(r"^ \d\. (.*?)\n +(http://127\S+)$", output, re.MULTILINE | re.DOTALL)


def test_demo_finds_price_and_ignores_configured_server():
    output = run_trailhound(
        "demo",
        "--goal",
        "How much does the Basic plan cost per month?",
        env={"TEMPORAL_ADDRESS": f"127.0.0.1:{find_free_port()}"},
    ).stdout
    passage, url = parse_matches(output)[0]
    assert "$12" in passage
    assert url.endswith("/product/pricing.html")
    assert output.startswith("Closest matches")


def test_crawl_ranks_sqlite_support_price_in_top_five(sqlite_site):
    home_url, requested_paths = sqlite_site
    goal = "How much does a year of private email support from the developers cost?"
    matches = parse_matches(run_trailhound("crawl", home_url, "--goal", goal).stdout)
    assert len(matches) <= 5
    assert any("$1500" in passage and url.endswith("/prosupport.html") for passage, url in matches)
    assert len(set(requested_paths)) <= 100


def test_crawl_per_site_prints_records_of_each_site_and_model_usage(serve):
    plans = "".join(f"<p>Plan{number} costs ${number}.</p>" for number in range(1, 13))
    large_site, small_site, empty_site = (
        serve({"/": make_page("Shop", body=body)}) for body in (plans, "<p>Solo costs $99.</p>", "")
    )
    fields = ["--field", "plan:its name", "--field", "price:its price"]
    with ModelServer(extract=find_records(r"(?P<plan>\w+) costs (?P<price>\$\d+)")) as model:
        flags = ["--goal", "plans", *fields, "--per-site", "--model", model.model]
        output = run_trailhound(
            "crawl",
            large_site.make_url(),
            small_site.make_url(),
            empty_site.make_url(),
            *flags,
            env=model.env,
        ).stdout
    assert output.startswith("13 records for: plans")
    assert re.search(rf"Solo +\$99 +{small_site.make_url()}", output)
    assert re.search(rf"^{empty_site.origin.removeprefix('http://')} +No record found", output, re.MULTILINE)
    assert f"{len(model.calls)} model calls" in output
