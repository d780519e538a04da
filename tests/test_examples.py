"""Runs the programs and the spec in examples/."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.crawls import wait_until
from trailhound import demo
from trailhound.spec.files import load_spec_file

EXAMPLES_DIRECTORY = Path(__file__).parents[1] / "examples"


def run_example(name, **variables):
    """Run an example with additional environment variables, and return its standard output."""
    command = [sys.executable, EXAMPLES_DIRECTORY / name]
    result = subprocess.run(
        command, env={**os.environ, **variables}, capture_output=True, text=True, timeout=200
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_plans_and_contacts_meets_both_objectives_in_few_pages():
    output = run_example("plans_and_contacts.py")
    assert "Basic: $12 a month" in output and output.count("@fernlight.example") == 4
    assert re.search(r"\b\d pages: {'Plan': 'met', 'Contact': 'target_items'}", output)


def test_child_workflow_runs_crawl_from_sandbox_with_pydantic_converter(temporal_address):
    output = run_example(
        "child_workflow.py", TEMPORAL_ADDRESS=temporal_address, TRAILHOUND_ROLLOVER_EVENTS="12"
    )
    assert output == "The cheapest plan is Basic, at $12.\n"


async def test_price_monitor_reports_changed_price(crawls, serve):
    pricing = (Path(demo.__file__).parent / "site/product/pricing.html").read_text()
    site = serve({"/": lambda request: pricing if len(site.pages) == 1 else pricing.replace("$39", "$45")})
    spec = load_spec_file(EXAMPLES_DIRECTORY / "price_monitor.yaml")
    spec["seeds"][0]["url"], spec["frontier"]["revisit"]["prices"] = site.make_url(), 0.1
    crawl = await crawls.start(spec)
    await crawl.opened()
    (change,) = await wait_until(lambda: list(crawl.changes()))
    await crawl.stop()
    assert (change.key, change.old["price"], change.new["price"]) == ({"plan": "Grower"}, "$39", "$45")
    assert (await crawl.result())["objectives"]["plans"]["items"] == 3
