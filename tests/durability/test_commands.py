"""Recovery of the `crawl` command and its embedded server after a kill or an interrupt."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from tests.support.command import BackgroundCommand, read_records, run_trailhound, run_trailhound_json
from tests.support.tree import RequestGate, count_titles, count_tree_paths, make_tree_route, make_tree_spec


@pytest.fixture
def make_command(tmp_path):
    """A function that writes a spec for a site, and returns the CLI arguments and the output path."""

    def make(site, name, **settings):
        spec, output = tmp_path / f"{name}.json", tmp_path / f"{name}.jsonl"
        spec.write_text(json.dumps(make_tree_spec(site, **settings)))
        return ["crawl", "--spec", spec, "-o", output], output

    return make


def run_in_parallel(check, *cases):
    """Call `check` on all `cases` in parallel, as recovery is mostly waiting for timeouts."""
    with ThreadPoolExecutor(len(cases)) as executor:
        list(executor.map(check, cases))


def test_crawl_command_killed_twice_exports_every_record_once(serve, make_command):
    def check(per_host):
        gate = RequestGate(make_tree_route(1000, branches=30), limit=0)
        site = serve({"*": gate})
        command, output = make_command(site, f"per-host-{per_host}", fetch={"per_host": per_host})
        request_counts_at_kill = []
        for request_limit in (300, 750):
            gate.allow(request_limit)
            with BackgroundCommand(*command) as process:
                process.wait_until(gate.is_blocking)
            request_counts_at_kill.append(len(site.pages))
        gate.allow()
        progress = run_trailhound_json(*command)
        assert count_titles(read_records(output)) == count_tree_paths(1000)
        assert progress["pages"]["fetched"] == progress["objectives"]["titles"]["items"] == 1000
        for start, end in pairwise([0, *request_counts_at_kill]):
            assert len(set(site.pages[start:end]) & set(site.pages[end:])) <= 200

    run_in_parallel(check, 4, 32)


def test_crawl_command_stopped_by_signal_resumes_only_when_rerun(serve, make_command):
    def check(signal_number):
        gate = RequestGate(make_tree_route(20), limit=6)
        site = serve({"*": gate})
        command, output = make_command(site, signal_number.name, fetch={"per_host": 1})
        with BackgroundCommand(*command) as process:
            process.wait_until(gate.is_blocking)
            assert process.signal(signal_number) == (
                130 if signal_number == signal.SIGINT else -signal_number
            )
        gate.allow()

        run_trailhound(*make_command(serve({"*": make_tree_route(2)}), f"after-{signal_number.name}")[0])
        assert len(site.pages) == 7
        run_trailhound(*command)
        assert count_titles(read_records(output)) == count_tree_paths(20)
        assert site.hits["/a/0"] == 1

    run_in_parallel(check, signal.SIGKILL, signal.SIGINT)


def test_concurrent_crawl_commands_share_new_data_directory(serve, make_command):
    gates = [RequestGate(make_tree_route(100), limit=5) for _ in range(2)]
    (first_command, first_output), (second_command, second_output) = (
        make_command(serve({"*": gate}), f"crawl-{number}") for number, gate in enumerate(gates)
    )
    with (
        BackgroundCommand(*first_command) as first_process,
        BackgroundCommand(*second_command) as second_process,
    ):
        first_process.wait_until(gates[0].is_blocking)
        second_process.wait_until(gates[1].is_blocking)
        assert "already running" in run_trailhound(*first_command, expected_status=1).stderr
        for gate in gates:
            gate.allow()
        assert (first_process.wait(), second_process.wait()) == (0, 0)
    assert (
        count_titles(read_records(first_output))
        == count_titles(read_records(second_output))
        == count_tree_paths(100)
    )
