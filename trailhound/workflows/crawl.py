"""The interface of the `Crawl` workflow: its input, signals, update, queries and result."""

import asyncio
from collections.abc import Sequence
from typing import Any

import msgspec
from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from trailhound.engine import mailbox
from trailhound.engine.jobs import EARLY_RESULT_SIGNAL, RESTART_SIGNAL
from trailhound.engine.mailbox import CrawlMessage
from trailhound.engine.results import ChunkedResult
from trailhound.progress import CrawlResult, EvidenceByObjective, Progress, StopReason
from trailhound.registry import Registry
from trailhound.workflows.crawl_loop import ContinueAsNewInput, CrawlLoop, parse_continue_as_new_input
from trailhound.workflows.input_decoder import accept_raw_input, decode_inputs, decode_signal

_MAX_UPDATE_RESULT_BYTES = 1_500_000
_MAX_SEEDS_PER_TRUNCATED_LIST = 300


# The sandbox is off because all code that the workflow runs is pure. RuntimeError fails the workflow because
# the SDK raises it when a start has several inputs and one of them cannot be decoded.
@workflow.defn(name="Crawl", sandboxed=False, failure_exception_types=[RuntimeError])
class Crawl:
    """The Temporal handlers of a crawl. `CrawlLoop` does the work.

    Signal handlers accept any input and only post it to the mailbox, so that an invalid signal can neither
    block the workflow nor be dropped silently.
    """

    registry = Registry()
    """`TrailhoundPlugin` replaces this with the worker's registry on each instance."""

    @workflow.init
    @accept_raw_input
    def __init__(self, *inputs: Any) -> None:
        previous_run: ContinueAsNewInput | None = None
        if workflow.info().continued_run_id:
            previous_run = parse_continue_as_new_input(decode_inputs(inputs))
        self._crawl_loop = CrawlLoop(previous_run)
        self._update_count = 0

    @workflow.run
    @accept_raw_input
    async def run(self, *inputs: Any) -> CrawlResult:
        """Run the crawl and return its result. Cancellation has the same effect as the `stop` signal."""
        crawl_task = asyncio.create_task(self._crawl_loop.run_crawl(inputs, self.registry))
        while not crawl_task.done():
            try:
                await workflow.wait_condition(crawl_task.done)
            except asyncio.CancelledError:
                self.stop_crawl()
        if next_input := crawl_task.result():
            workflow.continue_as_new(msgspec.to_builtins(next_input))
        result: CrawlResult = {**self.get_progress(), "evidence": self.get_evidence()}
        if error := result.get("error"):
            raise ApplicationError(error, result, type="CrawlFailedError", non_retryable=True)
        return result

    @workflow.signal(name="add_seeds", description="Add one seed or a list of seeds.")
    @decode_signal("add_seeds")
    def add_seeds(self, *inputs: Any) -> None:
        self._crawl_loop.mailbox.post_messages(*mailbox.parse_seed_inputs(inputs))

    @workflow.signal(name="pause", description='Pause the crawl, or {"tag": ..., "seconds": ...}.')
    @decode_signal("pause")
    def pause_crawl(self, *inputs: Any) -> None:
        self._crawl_loop.mailbox.post_messages(mailbox.parse_pause_inputs("pause", inputs))

    @workflow.signal(name="resume", description='Resume the crawl, or {"tag": ...}.')
    @decode_signal("resume")
    def resume_crawl(self, *inputs: Any) -> None:
        self._crawl_loop.mailbox.post_messages(mailbox.parse_pause_inputs("resume", inputs))

    @workflow.signal(name="stop", description="Finish the work in flight, then end.")
    @decode_signal("stop")
    def stop_crawl(self, *inputs: Any) -> None:
        self._crawl_loop.mailbox.post_messages(CrawlMessage("stop"))

    @workflow.signal(name=RESTART_SIGNAL, description="Internal: the same id was started again while open.")
    @decode_signal("restart")
    def restart_crawl(self, *inputs: Any) -> None:
        self._crawl_loop.mailbox.post_messages(mailbox.parse_restart_inputs(RESTART_SIGNAL, inputs))

    @workflow.signal(name=EARLY_RESULT_SIGNAL, description="Internal: a lease's result ahead of a slow page.")
    @decode_signal("lease_report")
    def receive_early_result(self, *inputs: Any) -> None:
        try:
            self._crawl_loop.early_results.append(msgspec.convert(inputs, tuple[str, int, ChunkedResult]))
        except msgspec.ValidationError, UnicodeError, RecursionError:
            self.reject_signal(EARLY_RESULT_SIGNAL, "this signal is internal")

    @workflow.signal(dynamic=True)
    def reject_unknown_signal(self, name: str, inputs: Sequence[RawValue]) -> None:
        self.reject_signal(name, "no such signal; there are add_seeds, pause, resume and stop")

    def reject_signal(self, signal_name: str, reason: str) -> None:
        """Record a rejection, which the `progress` query lists. `decode_signal` also calls this."""
        self._crawl_loop.mailbox.post_messages(mailbox.create_rejection_message(signal_name, (), reason))

    @workflow.update(name="add_seeds", description="Add seeds, and return those accepted and rejected.")
    async def add_seeds_and_wait(self, *inputs: Any) -> dict[str, Any]:
        self._update_count += 1
        update_number, update_results = self._update_count, self._crawl_loop.update_results
        messages = mailbox.parse_seed_inputs(inputs, update_number)
        self._crawl_loop.mailbox.post_messages(*messages)
        # An empty list or an invalid input starts no job, so there is no result to wait for.
        if not any(message.update_number for message in messages):
            rejections = [message.rejection for message in messages]
            return {"accepted": [], "rejected": msgspec.to_builtins(rejections)}
        await workflow.wait_condition(lambda: update_number in update_results)
        return _truncate_update_result(msgspec.to_builtins(update_results.pop(update_number)))

    @add_seeds_and_wait.validator
    def validate_seed_count(self, *inputs: Any) -> None:
        if inputs and isinstance(inputs[0], list) and len(inputs[0]) > mailbox.MAX_SEEDS_PER_UPDATE:
            raise ValueError(
                f"an update takes at most {mailbox.MAX_SEEDS_PER_UPDATE} seeds; a signal takes more"
            )

    @workflow.query(
        name="progress", description="State, page counts, model usage and each objective's progress."
    )
    def get_progress(self) -> Progress:
        return self._crawl_loop.get_progress()

    @workflow.query(name="stop_reason", description="Why each objective finished, or null.")
    def get_stop_reasons(self) -> dict[str, StopReason | None]:
        objectives = self.get_progress()["objectives"]
        return {name: objective["stop_reason"] for name, objective in objectives.items()}

    @workflow.query(name="evidence", description="Each objective's bounded records.")
    def get_evidence(self) -> EvidenceByObjective:
        return self._crawl_loop.get_evidence()


def _truncate_update_result(result: dict[str, list[Any]]) -> dict[str, Any]:
    """Return `result` if it fits in a payload. Otherwise truncate its lists and add their `totals`."""
    if len(mailbox.encode_json(result)) <= _MAX_UPDATE_RESULT_BYTES:
        return result
    truncated = {outcome: seeds[:_MAX_SEEDS_PER_TRUNCATED_LIST] for outcome, seeds in result.items()}
    return {**truncated, "totals": {outcome: len(seeds) for outcome, seeds in result.items()}}
