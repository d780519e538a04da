"""How the Crawl workflow handles invalid start inputs, signals and updates."""

import asyncio

import pytest
from temporalio.api.common.v1 import Payload
from temporalio.client import WorkflowFailureError, WorkflowUpdateFailedError
from temporalio.common import RawValue

from tests.support.tree import TITLES_OBJECTIVE, count_tree_paths, make_tree_route, make_tree_spec


def make_raw_value(text, encoding=b"json/plain"):
    return RawValue(Payload(metadata={"encoding": encoding}, data=text.encode()))


def make_nested_json(depth):
    return "[" * depth + "]" * depth


INVALID_STARTS = [
    ([], "takes one input"),
    ([{}, {}], "given 2"),
    ([{}, make_raw_value("{")], "could not be converted"),
    ([7], "must be one object"),
    ([None], "must be one object"),
    ([b"bytes"], "must be one object"),
    ([make_raw_value("{seeds")], "cannot be read as JSON: Expecting property name"),
    ([make_raw_value("{}", b"text/unheard-of")], "text/unheard-of"),
    ([{"sedes": []}], "did you mean 'seeds'"),
    ([{"seeds": ["http://a.invalid/" + "x" * 1_600_000]}], "larger than"),
    ([make_raw_value(f'{{"seeds": {make_nested_json(300)}}}')], "seeds"),
    ([make_raw_value(f'{{"seeds": {make_nested_json(100_000)}}}')], "cannot be read as JSON"),
    ([make_raw_value('{"seeds": ["\\ud800"]}')], "seeds"),
    ([make_raw_value('{"\\ud800": 1}')], "unknown key"),
    ([{"seeds": [{"url": "a.invalid", "tag": "a\0b"}]}], "tag"),
    ([make_raw_value('{"seeds": [{"url": "a.invalid", "priority": NaN}]}')], "finite"),
    ([{"$kind": "rollover"}], "unknown key"),
]

INVALID_SIGNALS = [
    ("add_seeds", [], "give one input"),
    ("add_seeds", ["a.invalid", "b.invalid"], "give one input"),
    ("add_seeds", [7], "give one input"),
    ("add_seeds", [None], "give one input"),
    ("add_seeds", [b"bytes"], "give one input"),
    ("add_seeds", [make_raw_value("not json")], "cannot be read as JSON"),
    ("add_seeds", [make_raw_value("9" * 5000)], "cannot be read as JSON"),
    ("add_seeds", [make_raw_value(make_nested_json(100_000))], "cannot be read as JSON"),
    ("add_seeds", [make_raw_value(make_nested_json(800))], "a seed is a URL"),
    ("add_seeds", [make_raw_value(f'{{"url": {make_nested_json(800)}}}')], "url"),
    ("add_seeds", [[1] * 900_000], "at most 100000 seeds"),
    ("add_seeds", ["x" * 1_900_000], "url"),
    ("add_seeds", [make_raw_value('"\\ud800"')], "url"),
    ("add_seeds", [make_raw_value('{"\\ud800": 1}')], "unknown key"),
    ("add_seeds", ["http://\0/"], "url"),
    ("pause", [7], "give no input"),
    ("pause", [{"seconds": -1}], "give no input"),
    ("pause", [make_raw_value('{"seconds": NaN}')], "give no input"),
    ("resume", [make_raw_value('{"tag": "\\ud800"}')], "give no input"),
    ("halt", [make_raw_value("not json")], "no such signal"),
    ("_lease_report", [make_raw_value('"\\ud800"'), 1, {"parts": 1}], "internal"),
    ("_restart", [7], "must be one object"),
    ("_restart", [{"seeds": ["a.invalid"], "model": None}], "cannot change"),
]


async def test_invalid_start_input_fails_workflow_with_cause(crawls):
    await crawls.start_worker()

    async def check_start_fails(number, inputs, expected_cause):
        with pytest.raises(WorkflowFailureError) as failure:
            workflow_id = crawls.make_crawl_id(f"bad-{number}")
            await crawls.client.execute_workflow(
                "Crawl", args=inputs, id=workflow_id, task_queue=crawls.queue
            )
        assert expected_cause in str(failure.value.cause), number

    await asyncio.gather(*(check_start_fails(number, *case) for number, case in enumerate(INVALID_STARTS)))


async def test_invalid_signal_is_rejected_with_cause_and_crawl_continues(crawls, workflow_cli, serve):
    site = serve({"*": make_tree_route(2)})
    crawl = await crawls.start(make_tree_spec(site, keep_open=True))
    workflow = crawls.client.get_workflow_handle(crawl.id)
    await workflow_cli.wait_for_run_state("idle")
    for name, inputs, expected_cause in INVALID_SIGNALS:
        await workflow.signal(name, args=inputs)
        # An update completes only after all earlier messages are applied.
        await workflow.execute_update("add_seeds", site.make_url("/a/0"))
        rejections = (await workflow.query("progress"))["rejected"]
        assert expected_cause in rejections[-2]["reason"], (name, expected_cause, rejections[-2:])
    await crawl.add_seeds(site.make_url("/b/0"))
    await workflow_cli.wait_for_run_state("idle")
    await crawl.stop()
    assert (await crawl.result())["objectives"][TITLES_OBJECTIVE["name"]]["items"] == 4
    assert site.hits == count_tree_paths(2, *"ab")


async def test_invalid_update_returns_rejection_or_fails(crawls, serve):
    crawl = await crawls.start(make_tree_spec(serve({"*": make_tree_route(1)}), keep_open=True))
    execute_update = crawls.client.get_workflow_handle(crawl.id).execute_update
    assert "give one input" in (await execute_update("add_seeds"))["rejected"][0]["reason"]
    assert await execute_update("add_seeds", []) == {"accepted": [], "rejected": []}
    for invalid_input in (make_raw_value("not json"), ["a.invalid"] * 5001):
        with pytest.raises(WorkflowUpdateFailedError):
            await execute_update("add_seeds", invalid_input)
    truncated_result = await execute_update("add_seeds", [{"k" * 200: 1}] * 5000)
    assert truncated_result["totals"] == {"accepted": 0, "rejected": 5000}
    await crawl.stop()
    assert (await crawl.result())["state"] == "finished"
