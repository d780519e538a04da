"""The Crawl workflow, driven only by Temporal's own CLI."""

import json

from tests.support.crawls import wait_until
from tests.support.site import make_page
from tests.support.tree import RequestGate, count_titles, count_tree_paths, make_tree_route, make_tree_spec
from trailhound.client.store_reader import StoredCrawl


async def test_workflow_supports_start_signals_update_queries_and_result(workflow_cli, serve, tmp_path):
    site = serve({"*": make_tree_route(4)})
    (tmp_path / "spec.json").write_text(json.dumps(make_tree_spec(site, keep_open=True)))
    await workflow_cli.run_command(
        "start", *workflow_cli.start_flags, "--input-file", str(tmp_path / "spec.json")
    )
    assert (await workflow_cli.wait_for_run_state("idle"))["pages"]["fetched"] == 4

    await workflow_cli.send_signal("add_seeds")
    await workflow_cli.send_signal("add_seeds", "5")
    await workflow_cli.send_signal("add_seeds", json.dumps([site.make_url("/b/0")]))
    seeds = json.dumps([site.make_url("/c/0"), site.make_url("/a/1"), "ftp://nowhere"])
    update = await workflow_cli.run_command(
        "update", "execute", "--name", "add_seeds", "--input", seeds, "-o", "json"
    )
    update_result = json.loads(update.stdout)["result"]
    assert update_result["accepted"] == [site.make_url("/c/0")]
    assert [rejection["input"] for rejection in update_result["rejected"]] == [
        '"ftp://nowhere"',
        site.make_url("/a/1"),
    ]

    await workflow_cli.wait_for_run_state("idle")
    progress = await workflow_cli.run_query("progress")
    assert progress["pages"] == {"fetched": 12, "failed": 0, "skipped": 0, "queued": 0}
    assert [rejection["input"] for rejection in progress["rejected"][:2]] == ["add_seeds", "add_seeds 5"]
    assert await workflow_cli.run_query("stop_reason") == {"titles": None}
    assert count_titles((await workflow_cli.run_query("evidence"))["titles"]) == count_tree_paths(4, *"abc")

    await workflow_cli.send_signal("stop")
    result = await workflow_cli.get_result()
    assert (result["state"], result["ended_by"]) == ("finished", "user")
    assert count_titles(result["evidence"]["titles"]) == site.hits == count_tree_paths(4, *"abc")
    assert "/c/3" in (await workflow_cli.run_command("result")).stdout


async def test_signal_with_start_continues_finished_id_with_or_without_spec(workflow_cli, serve):
    site = serve({"*": make_tree_route(3)})
    await workflow_cli.start_workflow(make_tree_spec(site))
    await workflow_cli.get_result()
    for directory, input_flags in (("b", ["--input", json.dumps(make_tree_spec(site))]), ("c", [])):
        signal_flags = [
            "--signal-name",
            "add_seeds",
            "--signal-input",
            json.dumps(site.make_url(f"/{directory}/0")),
        ]
        await workflow_cli.run_command(
            "signal-with-start", *workflow_cli.start_flags, *input_flags, *signal_flags
        )
        result = await workflow_cli.get_result()
    assert (result["ended_by"], result["objectives"]["titles"]["items"]) == ("exhausted", 9)
    assert site.hits == count_tree_paths(3, *"abc")


async def test_pause_and_resume_control_fetching_and_cancel_acts_as_stop(workflow_cli, serve, crawls):
    site = serve({"*": (gate := RequestGate(make_tree_route(10_000), 5))})
    await workflow_cli.start_workflow(make_tree_spec(site))
    await wait_until(gate.is_blocking)
    await workflow_cli.send_signal("pause")
    gate.allow()
    assert (await workflow_cli.wait_for_run_state("paused"))["pages"]["fetched"] == len(site.pages)
    await wait_until(lambda: StoredCrawl(workflow_cli.id, crawls.store).load_progress()["state"] == "paused")

    gate.allow(len(site.pages) + 5)
    await workflow_cli.send_signal("resume")
    await wait_until(gate.is_blocking)
    await workflow_cli.run_command("cancel")
    gate.allow()
    result = await workflow_cli.get_result()
    assert (result["state"], result["ended_by"]) == ("finished", "user")
    assert result["pages"]["queued"] > 0
    assert count_titles(StoredCrawl(workflow_cli.id, crawls.store).iter_records()) == site.hits


async def test_terminated_crawl_resumes_from_checkpoint_with_later_seeds(workflow_cli, serve, crawls):
    site = serve({"*": (gate := RequestGate(make_tree_route(40), 55))})
    stored = StoredCrawl(workflow_cli.id, crawls.store)
    await workflow_cli.start_workflow(make_tree_spec(site, keep_open=True))
    await workflow_cli.wait_for_run_state("idle")
    await wait_until(lambda: stored.load_progress()["state"] == "idle")
    await workflow_cli.send_signal("add_seeds", json.dumps(site.make_url("/b/0")))
    await wait_until(lambda: gate.is_blocking() and len(list(stored.iter_records())) > 40)
    await workflow_cli.run_command("terminate")
    gate.allow()

    await workflow_cli.start_workflow(make_tree_spec(site))
    result = await workflow_cli.get_result()
    assert count_titles(stored.iter_records()) == count_tree_paths(40, *"ab")
    assert result["pages"]["fetched"] == result["objectives"]["titles"]["items"] == 80
    assert {site.hits[path] for path in count_tree_paths(40)} == {1}


async def test_max_pages_applies_across_terminate(workflow_cli, serve, crawls):
    site = serve({"*": (gate := RequestGate(make_tree_route(1000), 20))})
    spec = make_tree_spec(site, limits={"max_pages": 30}, fetch={"per_host": 1})
    await workflow_cli.start_workflow(spec)
    await wait_until(gate.is_blocking)
    await workflow_cli.run_command("terminate")
    gate.allow()

    await workflow_cli.start_workflow(spec)
    result = await workflow_cli.get_result()
    assert (result["ended_by"], result["pages"]["fetched"], len(site.hits)) == ("max_pages", 30, 30)
    assert count_titles(StoredCrawl(workflow_cli.id, crawls.store).iter_records()) == count_tree_paths(30)


async def test_terminate_between_revisits_does_not_repeat_completed_visits(workflow_cli, serve, crawls):
    site = serve({"*": make_tree_route(3)})
    stored = StoredCrawl(workflow_cli.id, crawls.store)
    await workflow_cli.start_workflow(make_tree_spec(site, frontier={"revisit": {"default": 3600}}))
    await wait_until(lambda: len(site.pages) == 3 and stored.load_evidence())
    await workflow_cli.run_command("terminate")

    await workflow_cli.start_workflow(
        make_tree_spec(site, frontier={"revisit": {"default": 3600}}, limits={"max_seconds": 1})
    )
    assert (await workflow_cli.get_result())["pages"]["fetched"] == 3
    assert site.hits == count_tree_paths(3)


async def test_revisit_detects_change_after_terminate(workflow_cli, serve, crawls):
    title = "old"
    site = serve({"*": (gate := RequestGate(lambda _: make_page(title), 4))})
    spec = make_tree_spec(site, frontier={"revisit": {"default": 0.01}})
    stored = StoredCrawl(workflow_cli.id, crawls.store)
    await workflow_cli.start_workflow(spec)
    await wait_until(gate.is_blocking)
    await workflow_cli.run_command("terminate")
    title = "new"
    await workflow_cli.start_workflow(spec)
    await wait_until(lambda: len(site.pages) == 6)
    gate.allow(7)
    await wait_until(lambda: count_titles(stored.iter_records()) == {"new": 1})
    gate.allow()
