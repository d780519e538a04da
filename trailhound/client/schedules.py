"""Creates and removes the Temporal Schedule that checks a crawl."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime, timedelta

from temporalio.client import (
    Client,
    Schedule,
    ScheduleAction,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleHandle,
    ScheduleIntervalSpec,
    ScheduleOverlapPolicy,
    SchedulePolicy,
    ScheduleSpec,
    ScheduleUpdate,
    ScheduleUpdateInput,
)
from temporalio.service import RPCError, RPCStatusCode

from trailhound.client.store_reader import StoredCrawl
from trailhound.engine.jobs import STORE_MEMO
from trailhound.errors import ConfigurationError, InputError, ServerError
from trailhound.payloads import to_payload
from trailhound.runtime.locations import get_shared_server_directory
from trailhound.runtime.server import get_server_address
from trailhound.runtime.temporal_client import connect_client, connect_embedded_client, load_client_config
from trailhound.store.crawls import get_scratch_id


async def connect_persistent_server() -> Client:
    """Connect to the configured server, or else to that of `serve`. Raise ConfigurationError if neither."""
    if config := load_client_config():
        return await connect_client(config)
    if address := get_server_address(get_shared_server_directory()):
        return await connect_embedded_client(address)
    raise ConfigurationError(
        "a schedule needs a Temporal server that keeps running: start `trailhound serve`, or set "
        "TEMPORAL_ADDRESS. Without one, run `trailhound check` from cron"
    )


async def save_schedule(
    client: Client, stored_crawl: StoredCrawl, timing: timedelta | str, queue: str
) -> datetime | None:
    """Create or update the Schedule whose id is the crawl's, and return the time of its next check.

    `timing` is an interval or a cron expression. Raise InputError if the server rejects it.
    """
    if isinstance(timing, str):
        spec = ScheduleSpec(cron_expressions=[timing])
    else:
        # Temporal counts intervals from the epoch. The offset puts the first check one interval from now.
        offset = timedelta(seconds=int(datetime.now().timestamp() - 1)) % timing
        spec = ScheduleSpec(intervals=[ScheduleIntervalSpec(timing, offset)])
    action = ScheduleActionStartWorkflow(
        "Crawl",
        to_payload({"check": stored_crawl.id}),
        id=get_scratch_id(stored_crawl.id),
        task_queue=queue,
        memo={STORE_MEMO: stored_crawl.store.identity},
    )
    schedule = Schedule(action, spec, SchedulePolicy(overlap=ScheduleOverlapPolicy.SKIP))

    def keep_state(update: ScheduleUpdateInput) -> ScheduleUpdate:
        schedule.state = update.description.schedule.state
        return ScheduleUpdate(schedule)

    async with _convert_errors(stored_crawl.id):
        try:
            handle = await client.create_schedule(stored_crawl.id, schedule)
        except ScheduleAlreadyRunningError:
            handle = await _get_own_schedule(client, stored_crawl.id)
            await handle.update(keep_state)
        description = await handle.describe()
    return None if description.schedule.state.paused else next(iter(description.info.next_action_times), None)


async def remove_schedule(client: Client, crawl_id: str) -> None:
    """Delete the crawl's Schedule. Raise InputError if it has none."""
    async with _convert_errors(crawl_id):
        await (await _get_own_schedule(client, crawl_id)).delete()


async def remove_check_schedule(client: Client, stored_crawl: StoredCrawl) -> None:
    """Delete the Schedule with the crawl's id, if there is one and it only checks that crawl in its store."""
    handle = client.get_schedule_handle(stored_crawl.id)
    with suppress(InputError):
        async with _convert_errors(stored_crawl.id):
            if _is_check_action((await handle.describe()).schedule.action, stored_crawl):
                await handle.delete()


def _is_check_action(action: ScheduleAction, stored_crawl: StoredCrawl) -> bool:
    """Return whether `action`, whose arguments and memo are undecoded payloads, checks `stored_crawl`."""
    if not (isinstance(action, ScheduleActionStartWorkflow) and action.workflow == "Crawl" and action.args):
        return False
    store_memo = (action.memo or {}).get(STORE_MEMO)
    try:
        is_same_store = store_memo is None or json.loads(store_memo.data) == stored_crawl.store.identity
        return is_same_store and bool(json.loads(action.args[0].data)["check"] == stored_crawl.id)
    except ValueError, KeyError, TypeError:
        return False


async def _get_own_schedule(client: Client, crawl_id: str) -> ScheduleHandle:
    """Return the Schedule `crawl_id`. Raise InputError if it belongs to another application."""
    handle = client.get_schedule_handle(crawl_id)
    action = (await handle.describe()).schedule.action
    if not (isinstance(action, ScheduleActionStartWorkflow) and action.workflow == "Crawl"):
        raise InputError(
            f"the server's schedule {crawl_id!r} does not start the workflow Crawl; it was left alone"
        )
    return handle


@asynccontextmanager
async def _convert_errors(crawl_id: str) -> AsyncIterator[None]:
    try:
        yield
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND and "amespace" not in error.message:
            raise InputError(f"the crawl {crawl_id!r} has no schedule on this server") from None
        if error.status == RPCStatusCode.INVALID_ARGUMENT:
            raise InputError(f"Temporal rejected the schedule of {crawl_id!r}: {error.message}") from None
        raise ServerError(f"Temporal returned an error: {error.message}") from None
