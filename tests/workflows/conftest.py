import json

import pytest

from tests.support.crawls import wait_until
from tests.support.temporal import run_temporal_cli


class WorkflowCli:
    """Runs the `temporal workflow` commands of Temporal's own CLI on one workflow id."""

    def __init__(self, crawls):
        self.id, self._crawls = crawls.make_crawl_id(), crawls
        self.start_flags = ["-t", crawls.queue, "--type", "Crawl"]

    async def run_command(self, *arguments, check=True):
        return await run_temporal_cli(
            self._crawls.address, "workflow", *arguments, "-w", self.id, check=check
        )

    async def start_workflow(self, spec):
        await self.run_command("start", *self.start_flags, "--input", json.dumps(spec))

    async def send_signal(self, name, *inputs):
        input_flags = [argument for value in inputs for argument in ("--input", value)]
        await self.run_command("signal", "--name", name, *input_flags)

    async def run_query(self, name):
        process = await self.run_command("query", "--name", name, "-o", "json")
        return json.loads(process.stdout)["queryResult"][0]

    async def get_result(self):
        return json.loads((await self.run_command("result", "-o", "json")).stdout)["result"]

    async def wait_for_run_state(self, state):
        """Return the progress once it has `state`. Polls through the SDK, as the CLI is slow to start."""
        workflow = self._crawls.client.get_workflow_handle(self.id)

        async def get_matching_progress():
            progress = await workflow.query("progress")
            return progress if progress["state"] == state else None

        return await wait_until(get_matching_progress)


@pytest.fixture
async def workflow_cli(crawls):
    await crawls.start_worker()
    return WorkflowCli(crawls)
