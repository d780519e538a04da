import json
import os
import subprocess

from tests.cli.helpers import write_spec
from tests.support.command import COMMAND, BackgroundCommand, run_trailhound
from trailhound.client.store_reader import StoredCrawl
from trailhound.spec import Selectors


def render_listing(**prices):
    rows = "".join(f'<li class="plan"><h2>{name}</h2><b>{price}</b></li>' for name, price in prices.items())
    return f"<html><body><h1>Plans</h1><ul>{rows}</ul></body></html>"


def test_query_commands_read_revisited_listing(serve, tmp_path):
    site, stored_crawl = (
        serve({"/": render_listing(Basic="$5", Team="$20", Trial="$1")}),
        StoredCrawl("watch"),
    )
    examples = [
        {"url": site.make_url(), "data": {"plan": plan, "cost": cost}}
        for plan, cost in (("Basic", "$5"), ("Team", "$20"))
    ]
    objective = {"name": "plans", "goal": "plans", "examples": examples, "key": "plan"}
    spec = write_spec(tmp_path, site.make_url(), objective=objective, frontier={"revisit": {"default": 0.2}})
    with BackgroundCommand("crawl", "--spec", spec, "--id", "watch") as crawl:
        crawl.wait_until(lambda: len(site.pages) > 2)
        site.routes["/"] = render_listing(Basic="$7", Team="$20", Firm="$90")
        crawl.wait_until(lambda: len(list(stored_crawl.iter_changes())) == 3)

    status_output = run_trailhound("status", "watch").stdout
    assert all(
        expected in status_output
        for expected in ("plan: Basic  cost: $7", "was interrupted", "trailhound resume watch")
    )

    assert {
        tuple(line.split()[2:8]) for line in run_trailhound("changes", "watch").stdout.splitlines()[1:]
    } == {
        ("changed", "plans", "Basic", "cost", "$5", "$7"),
        ("added", "plans", "Firm", "cost", "-", "$90"),
        ("removed", "plans", "Trial", "cost", "$1", "-"),
    }
    changes = map(json.loads, run_trailhound("changes", "watch", "--json").stdout.splitlines())
    assert {"plan": "Basic", "cost": "$5"} in [change["old"] for change in changes]

    printed_selectors = Selectors.model_validate(
        json.loads(run_trailhound("selectors", "watch").stdout)["plans"]
    )
    assert [printed_selectors] == list(stored_crawl.load_selectors()["plans"].values())

    exported_data = [
        json.loads(line)["data"] for line in run_trailhound("export", "watch").stdout.splitlines()
    ]
    assert [list(data.values()) for data in exported_data] == [
        ["Basic", "$7"],
        ["Team", "$20"],
        ["Firm", "$90"],
    ]

    assert "was fetched" in run_trailhound("explain", "watch", site.make_url()).stdout
    run_trailhound("report", "watch", cwd=tmp_path)
    assert "$90" in (tmp_path / "watch-report.html").read_text()

    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    process = subprocess.run([*COMMAND, "export", "watch"], stdout=write_fd, stderr=subprocess.PIPE)
    os.close(write_fd)
    assert (process.returncode, process.stderr) == (0, b"")
