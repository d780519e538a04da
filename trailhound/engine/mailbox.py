"""Parses signals and updates into messages, and buffers them for the engine.

An invalid signal never raises here. It becomes a `rejected` message, which the crawl's progress lists.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from msgspec import Struct

from trailhound.engine.results import MAX_QUOTED_INPUT_CHARS, Rejection
from trailhound.errors import InputError

MAX_INPUT_BYTES = 1_500_000
MAX_SEEDS_PER_UPDATE = 5000
MAX_SEEDS_PER_SIGNAL = 100_000
INPUT_TOO_DEEP_MESSAGE = "the input is nested too deeply"
_UNENCODABLE_JSON = '"(unreadable)"'
_MAX_SEED_CHARS = 20_000
_MAX_CARRY_OVER_BYTES = 200_000
_MAX_BATCH_SEEDS = 1000
_MAX_BATCH_BYTES = 150_000
_MAX_TAG_CHARS = 100
_MAX_PAUSE_SECONDS = 10 * 365 * 86_400


class CrawlMessage(Struct, omit_defaults=True, rename={"update_number": "ticket"}):
    """A parsed signal or update. Unprocessed messages are stored in the continue-as-new input."""

    kind: Literal["seeds", "pause", "resume", "stop", "restart", "rejected"]
    body: str = ""
    """JSON: a batch of seeds for `seeds`, or the new inputs for `restart`."""
    tag: str | None = None
    """The tag to pause or resume. None means the whole crawl."""
    seconds: float | None = None
    """The duration of a pause. None means until resumed."""
    update_number: int = 0
    """Identifies the update that waits for the outcome. 0 for a signal."""
    rejection: Rejection | None = None


class Mailbox:
    """The messages that the engine has not applied yet, in arrival order."""

    def __init__(self, messages: Sequence[CrawlMessage] = ()) -> None:
        self.messages = list(messages)

    def post_messages(self, *messages: CrawlMessage) -> None:
        """Append `messages`, merging consecutive signalled seeds while they fit in one batch."""
        for message in messages:
            if self.messages and _can_merge_seeds(previous := self.messages[-1], message):
                previous.body = f"{previous.body[:-1]},{message.body[1:]}"
            else:
                self.messages.append(message)

    def has_message(self, *kinds: str) -> bool:
        return any(message.kind in kinds for message in self.messages)

    @property
    def can_carry_over(self) -> bool:
        """Whether the messages can be passed to the next run by continue-as-new.

        That run's input has a size limit, and it cannot complete an update that this run accepted.
        """
        estimated_bytes = sum(2 * len(message.body) + 500 for message in self.messages)
        has_update = any(message.update_number for message in self.messages)
        return estimated_bytes <= _MAX_CARRY_OVER_BYTES and not has_update

    def get_due_messages(self, *, may_defer_seeds: bool) -> list[CrawlMessage]:
        """Return the messages to apply now, without removing them.

        Messages after a restart are left for the new start. With `may_defer_seeds`, seeds are left too, as
        long as `can_carry_over` holds, so that they merge into larger batches.
        """
        for index, message in enumerate(self.messages):
            if message.kind == "restart":
                return self.messages[: index + 1]
        defers_seeds = may_defer_seeds and self.can_carry_over
        return [message for message in self.messages if not (defers_seeds and message.kind == "seeds")]

    def remove_messages(self, messages: Sequence[CrawlMessage]) -> None:
        """Remove `messages` by identity, because two distinct messages may be equal."""
        removed_ids = set(map(id, messages))
        self.messages = [message for message in self.messages if id(message) not in removed_ids]


def encode_json(value: Any) -> str:
    """Encode any decoded payload as ASCII JSON for an activity to validate, or return a placeholder."""
    try:
        return json.dumps(value, default=repr, separators=(",", ":"))
    except RecursionError, TypeError, ValueError:
        return _UNENCODABLE_JSON


def create_rejection_message(signal_name: str, inputs: Sequence[Any], reason: str) -> CrawlMessage:
    quoted_input = " ".join([encode_json(signal_name)[1:-1], *map(encode_json, inputs)])
    return CrawlMessage("rejected", rejection=Rejection(quoted_input[:MAX_QUOTED_INPUT_CHARS], reason))


def parse_seed_inputs(inputs: Sequence[Any], update_number: int = 0) -> list[CrawlMessage]:
    """Return one message per batch of the seeds in the inputs of `add_seeds`, or one rejection."""
    if len(inputs) != 1 or not isinstance(inputs[0], str | dict | list):
        return [create_rejection_message("add_seeds", inputs, "give one input: a seed or a list of seeds")]
    seeds = inputs[0] if isinstance(inputs[0], list) else [inputs[0]]
    if len(seeds) > MAX_SEEDS_PER_SIGNAL:
        reason = f"give at most {MAX_SEEDS_PER_SIGNAL} seeds at a time"
        return [create_rejection_message("add_seeds", (), reason)]
    batches = _encode_seed_batches(list(map(_strip_nested_values, seeds)))
    return [CrawlMessage("seeds", body, update_number=update_number) for body in batches]


def parse_pause_inputs(kind: Literal["pause", "resume"], inputs: Sequence[Any]) -> CrawlMessage:
    """Return the message for the inputs of `pause` or `resume`, or a rejection."""
    options = inputs[0] if inputs and inputs[0] is not None else {}
    if len(inputs) <= 1 and isinstance(options, dict) and set(options) <= {"tag", "seconds"}:
        tag, seconds = options.get("tag"), options.get("seconds")
        is_valid_tag = tag is None or (
            isinstance(tag, str) and 0 < len(tag) <= _MAX_TAG_CHARS and tag.isprintable()
        )
        is_valid_duration = seconds is None or (
            type(seconds) in (int, float) and 0 <= seconds <= _MAX_PAUSE_SECONDS
        )
        if is_valid_tag and is_valid_duration:
            return CrawlMessage(kind, tag=tag, seconds=seconds)
    reason = 'give no input, or one such as {"tag": "news", "seconds": 60}'
    return create_rejection_message(kind, inputs, reason)


def parse_restart_inputs(signal_name: str, inputs: Sequence[Any]) -> CrawlMessage:
    """Return the message for the inputs of a restart, or a rejection."""
    try:
        return CrawlMessage("restart", encode_start_inputs(inputs))
    except InputError as error:
        return create_rejection_message(signal_name, (), str(error))


def encode_start_inputs(inputs: Sequence[Any]) -> str:
    """Return the workflow's inputs as JSON. Raise InputError if they cannot be passed to an activity."""
    body = encode_json(list(inputs))
    if body == _UNENCODABLE_JSON:
        raise InputError(INPUT_TOO_DEEP_MESSAGE)
    # The activity's payload holds `body` as a JSON string, so it is escaped a second time.
    if len(encode_json(body)) > MAX_INPUT_BYTES:
        raise InputError(f"the input is larger than {MAX_INPUT_BYTES} bytes; send most seeds with add_seeds")
    return body


def _strip_nested_values(seed: Any) -> Any:
    """Replace nested lists and objects with `[]`. No valid seed has any, so validation still rejects it."""
    if isinstance(seed, dict):
        return {key: [] if isinstance(value, list | dict) else value for key, value in seed.items()}
    return [] if isinstance(seed, list) else seed


def _encode_seed_batches(seeds: list[Any]) -> Iterator[str]:
    """Yield `seeds` in order, as JSON lists within `_MAX_BATCH_SEEDS` and `_MAX_BATCH_BYTES`."""
    if not seeds:
        return
    if len(seeds) <= _MAX_BATCH_SEEDS and len(body := encode_json(seeds)) <= _MAX_BATCH_BYTES:
        yield body
    elif len(seeds) == 1:
        # No valid seed exceeds a batch. Validation rejects the truncated text as an invalid URL.
        yield encode_json([encode_json(seeds[0])[:_MAX_SEED_CHARS]])
    else:
        middle = len(seeds) // 2
        yield from _encode_seed_batches(seeds[:middle])
        yield from _encode_seed_batches(seeds[middle:])


def _can_merge_seeds(*messages: CrawlMessage) -> bool:
    """Return whether all `messages` hold signalled seeds, and these fit in one batch."""
    if any(message.kind != "seeds" or message.update_number for message in messages):
        return False
    # Counting commas gives an upper bound without parsing the JSON.
    max_seed_count = sum(message.body.count(",") + 1 for message in messages)
    total_bytes = sum(len(message.body) for message in messages)
    return max_seed_count <= _MAX_BATCH_SEEDS and total_bytes <= _MAX_BATCH_BYTES
