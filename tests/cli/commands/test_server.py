import json
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path

import httpx

from tests.cli.helpers import make_page_chain, write_spec
from tests.support.command import BackgroundCommand, run_trailhound, run_trailhound_json
from trailhound.runtime.server import find_free_port
from trailhound.runtime.temporal_install import ensure_temporal_binary

WORKER_COMMAND = [sys.executable, Path(__file__).parents[3] / "worker.py"]


def test_worker_picks_up_waiting_crawl_serves_metrics_and_drains_on_sigterm(
    serve, tmp_path, temporal_address, monkeypatch
):
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal_address)
    release_event, routes, metrics_address = (
        threading.Event(),
        make_page_chain(3),
        f"127.0.0.1:{find_free_port()}",
    )
    site, private_site = serve(routes), serve(routes)
    site.routes["/2"] = lambda request: release_event.wait(120) and routes["/2"]
    spec = write_spec(tmp_path, site.make_url(), private_site.make_url(), keep_open=True)
    queue_flags = ["--task-queue", "operating"]
    allow_private_env = {"TRAILHOUND_ALLOW_PRIVATE": site.origin.removeprefix("http://")}

    with BackgroundCommand("crawl", "--spec", spec, "--id", "shared", *queue_flags) as crawl:
        crawl.wait_for_text("No worker is polling")
        assert site.log == []
        assert crawl.signal(signal.SIGINT) == 130
        assert "goes on at its server" in crawl.stderr

    with BackgroundCommand(
        *queue_flags,
        "--metrics",
        metrics_address,
        "--log-format",
        "json",
        command=WORKER_COMMAND,
        env=allow_private_env,
    ) as worker:
        worker.wait_until(lambda: "/2" in site.pages)
        metric_lines = httpx.get(f"http://{metrics_address}/metrics", trust_env=False).text.splitlines()
        (fetched_line,) = [
            line for line in metric_lines if line.startswith("trailhound_pages") and "fetched" in line
        ]
        (records_line,) = [line for line in metric_lines if line.startswith("trailhound_records")]
        assert fetched_line.endswith(" 2")
        assert records_line.endswith(" 2")
        page_counts = [int(line.split()[-1]) for line in metric_lines if line.startswith("trailhound_pages")]
        assert sum(page_counts) <= 3  # Counts the private seed, but not the missing sitemaps.
        assert any(line.startswith("temporal_") for line in metric_lines)

        worker.process.terminate()
        worker.wait_for_text("Finishing the work in flight")
        release_event.set()
        assert worker.wait() == 0
        assert all(json.loads(line)["message"] for line in worker.stderr.splitlines())
    assert private_site.log == []
    assert "Page 2" in run_trailhound("export", "shared").stdout

    other_home_env = {"TRAILHOUND_HOME": str(tmp_path / "another")}
    assert (
        "TRAILHOUND_STORE" in run_trailhound("stop", "shared", env=other_home_env, expected_status=1).stderr
    )
    assert (
        "TEMPORAL_ADDRESS"
        in run_trailhound("resume", "shared", env={"TEMPORAL_ADDRESS": ""}, expected_status=1).stderr
    )
    assert run_trailhound_json("status", "shared")["state"] == "running"
    subprocess.run([ensure_temporal_binary(), "workflow", "terminate", "-w", "shared"], check=True)
    assert run_trailhound_json("status", "shared")["state"] == "interrupted"


def test_serve_runs_printed_example_and_worker_waits_for_server(serve, tmp_path):
    site, port = serve(make_page_chain(2)), find_free_port()
    config_path = tmp_path / "temporal.toml"
    config_path.write_text(f'[profile.mine]\naddress = "127.0.0.1:{port}"\n')
    profile_env = {"TEMPORAL_CONFIG_FILE": str(config_path)}
    with BackgroundCommand("worker", "--profile", "mine", "--task-queue", "other", env=profile_env) as worker:
        worker.wait_for_text(f"Waiting: cannot reach Temporal at 127.0.0.1:{port}")
        with BackgroundCommand("serve", "--port", port) as server:
            server.wait_for_text("Ctrl-C")
            worker.wait_for_text("Polling the task queue 'other'")
            worker.kill()
            lines = [line.strip() for line in server.stdout.splitlines()]
            assert httpx.get(lines[1].split()[-1], trust_env=False).is_success

            (example,) = [line for line in lines if line.startswith("temporal workflow start")]
            _, *arguments = shlex.split(example.replace("https://example.com/", site.make_url()))
            subprocess.run([ensure_temporal_binary(), *arguments], check=True)
            server.wait_until(
                lambda: (
                    "has finished. 2 pages"
                    in run_trailhound("status", "example", expected_status=None).stdout
                )
            )
            assert server.signal(signal.SIGTERM) == 0


def test_worker_logs_one_line_per_invalid_spec(temporal_address, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal_address)
    specs_by_id = {
        "misspelt": '{"seeds": ["http://127.0.0.1:1/"], "limit": {}}',
        "unregistered": '{"seeds": ["http://127.0.0.1:1/"], "frontier": {"predicates": ["mine"]}}',
    }
    with BackgroundCommand("worker", "--task-queue", "bad-specs") as worker:
        worker.wait_for_text("Polling")
        for name, spec in specs_by_id.items():
            arguments = ["workflow", "execute", "-t", "bad-specs", "--type", "Crawl", "-w", name, "-i", spec]
            assert subprocess.run([ensure_temporal_binary(), *arguments], capture_output=True).returncode == 1
        _, *lines = worker.stderr.splitlines()
    assert len(lines) == 2, lines
    assert "WARNING Crawl 'misspelt': " in lines[0] and "limits" in lines[0]
    assert "WARNING Crawl 'unregistered': no predicate is registered as 'mine'" in lines[1]
