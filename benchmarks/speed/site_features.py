"""Times previews, APIs, logins, rendering and the commands on a stored crawl, each at two sizes."""

import json
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from benchmarks.speed.commands import TRAILHOUND_PATH, Workspace, create_workspace
from benchmarks.speed.features import SITES_WITH_GOALS, measure_interfaces
from benchmarks.speed.rendering import APPLICATION_OBJECTIVE, PAGE_COUNT, write_application
from benchmarks.speed.scale import submit_spec
from benchmarks.speed.sites import serve_with_nginx
from benchmarks.speed.temporal import run_default_server
from tests.support.debian_sites import DebianSite
from tests.support.login_site import PASSWORD, LoginSite

_ITEMS_PER_RESPONSE = 100


def measure_sources() -> None:
    """Print the time of a preview, and of crawls of an API, behind a login and with rendering."""
    with tempfile.TemporaryDirectory() as name, serve_with_nginx(directory := Path(name)) as origin:
        for count in (50, 500):
            _measure_preview(directory, origin, count)
        for count in (20, 200):
            measure_interfaces("a JSON cursor chain", _write_api(directory, origin, count))
        write_application(directory)
        for count in (PAGE_COUNT // 10, PAGE_COUNT):
            seeds = [f"{origin}/{number}.html" for number in range(count)]
            spec = {"seeds": seeds, "objectives": [APPLICATION_OBJECTIVE], "follow": "none", "model": None}
            measure_interfaces("rendering", {**spec, "fetch": {"render": "always"}})
    for count in (200, 2000):
        with LoginSite(page_count=count) as site:
            secret = {"TRAILHOUND_SECRET_SHOP": PASSWORD, "TRAILHOUND_SECRET_SHOP_ORIGINS": site.origin}
            with patch.dict(os.environ, secret):
                measure_interfaces("a login", site.make_spec())


def measure_stored_crawls() -> None:
    """Print the time of `ask`, the directory export and `check` on a small and a large manual."""
    for site, question in SITES_WITH_GOALS:
        _measure_stored_crawl(site, question)


def _measure_stored_crawl(site: DebianSite, question: str) -> None:
    with serve_with_nginx(site.unpack()) as origin:
        spec = {"seeds": [f"{origin}/{site.start}"]}
        with create_workspace() as workspace:
            measurement, records = workspace.run_crawl(spec)
            print(f"{site.package}: {len(records)} pages crawled in {measurement.seconds:.1f} s")
            first_seconds = workspace.measure(TRAILHOUND_PATH, "ask", "run", "How do I install it?").seconds
            print(f"  first ask: command {first_seconds:.1f} s")
            _measure_operation(workspace, ["ask", "run", question], f"attach_sync('run').ask({question!r})")
            _measure_operation(
                workspace,
                ["export", "run", "-o", f"{workspace.directory}/command/"],
                f"attach_sync('run').export({f'{workspace.directory}/python/'!r})",
            )
            _measure_operation(workspace, ["check", "run"], "check_sync('run')")
        with run_default_server(worker_count=1) as workspace:
            submit_spec(workspace, "execute", spec)
            seconds = submit_spec(workspace, "execute", {"check": "run"}, crawl_id="check")
            print(f"  check: Temporal CLI {seconds:.1f} s")


def _measure_operation(workspace: Workspace, arguments: list[str], python_call: str) -> None:
    """Print the time of the command with `arguments`, and of `trailhound.PYTHON_CALL` in a new process."""
    command = workspace.measure(TRAILHOUND_PATH, *arguments)
    python = workspace.measure(sys.executable, "-c", f"import trailhound; trailhound.{python_call}")
    print(f"  {arguments[0]}: command {command.seconds:.1f} s; Python {python.seconds:.1f} s")


def _measure_preview(directory: Path, origin: str, product_count: int) -> None:
    cards = "".join(
        f"<li><h2>Desk lamp {number}</h2><span>${10 + number}.50</span></li>"
        for number in range(product_count)
    )
    (directory / "lamps.html").write_text(f"<title>Lamps</title><h1>Lamps</h1><ul>{cards}</ul>")
    options = ("--goal", "list the products", "--field", "name", "--field", "price")
    with create_workspace() as workspace:
        measurement = workspace.measure(TRAILHOUND_PATH, "preview", f"{origin}/lamps.html", *options)
    assert "Desk lamp 0" in measurement.output, measurement.output
    print(f"preview of {product_count} products: command {measurement.seconds:.1f} s")


def _write_api(directory: Path, origin: str, response_count: int) -> dict[str, object]:
    """Write `response_count` responses that each name the next, and return a spec that reads them."""
    for number in range(response_count):
        first_id = number * _ITEMS_PER_RESPONSE
        items = [{"id": n, "name": f"Item {n}"} for n in range(first_id, first_id + _ITEMS_PER_RESPONSE)]
        next_url = f"/api-{number + 1}.json" if number + 1 < response_count else None
        (directory / f"api-{number}.json").write_text(json.dumps({"items": items, "next": next_url}))
    selectors = {"each": "$.items[*]", "fields": {"id": "id", "name": "name"}, "next": "$.next"}
    objective = {"goal": "the items", "key": "id", "selectors": selectors}
    return {"seeds": [f"{origin}/api-0.json"], "objectives": [objective], "follow": "none", "model": None}
