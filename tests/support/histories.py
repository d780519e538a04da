"""Fetches and replays the workflow histories of a crawl."""

from temporalio.worker import Replayer

from trailhound.worker import TrailhoundPlugin


async def fetch_histories(client, crawl_id):
    """Return the history of each run in the crawl's latest continue-as-new chain, oldest first."""
    run_id, histories = (await client.get_workflow_handle(crawl_id).describe()).run_id, []
    while run_id:
        histories.insert(0, await client.get_workflow_handle(crawl_id, run_id=run_id).fetch_history())
        run_id = histories[0].events[0].workflow_execution_started_event_attributes.continued_execution_run_id
    return histories


async def replay_histories(histories):
    """Replay `histories` against the current workflow code. Raise on any nondeterminism."""

    async def iter_histories():
        for history in histories:
            yield history

    replayer = Replayer(workflows=[], plugins=[TrailhoundPlugin()], build_id="replay")
    await replayer.replay_workflows(iter_histories())
