"""The prompt and task types, helpers for building prompts, and the parser for a model's reply."""

import json
import re
from collections.abc import Sequence
from typing import Any, Protocol, Self

from msgspec import Struct

from trailhound.models.generative.errors import ModelError

type JsonReply = dict[str, Any]

_THINKING_PREFIX = re.compile(r"\A.*</think(?:ing)?>(?=\s*[`{])", re.DOTALL)
_JSON_START = re.compile(r"[{\[]")
_MAX_DECODE_ATTEMPTS = 50


class Prompt(Struct, frozen=True):
    """The provider-independent content of one request.

    `instructions` and `data` are hashed into the response cache key. After any change to their text,
    resumed crawls pay again for the responses that they had cached.
    """

    instructions: str
    """The system message: Trailhound's text and the user's objective. It never contains page content."""
    data: str
    """The user message: page content, one numbered line per item, so that no item can imitate another."""
    reply_schema: dict[str, Any]
    max_output_tokens: int


class ModelTask(Protocol):
    """A unit of work that takes one prompt, and that may be split when it is too large."""

    @property
    def is_split_lossless(self) -> bool:
        """Whether the subtasks together cover all of this task's input."""

    def build_prompt(self) -> Prompt: ...

    def is_valid_reply(self, reply: JsonReply) -> bool:
        """Return whether `reply` has the structure that the prompt requests."""

    def create_subtasks(self) -> Sequence[Self]:
        """Return the smaller tasks to run if this one is too large. Empty if it cannot be reduced."""


def to_single_line(text: str, max_length: int | None = None) -> str:
    """Collapse all whitespace in `text` to single spaces, and truncate it to `max_length`."""
    return " ".join(text.split())[:max_length]


def build_object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    """Return the JSON Schema of an object that has exactly `properties`."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def is_number(value: Any) -> bool:
    """Return whether `value` is an int or a float, and not a bool."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def parse_line_number(value: Any) -> int | None:
    """Return `value` as a non-negative integer, or None. Models write both 7 and "7"."""
    return int(value) if re.fullmatch(r"[0-9]{1,9}", str(value)) else None


def parse_reply(text: str, task: ModelTask) -> JsonReply:
    """Return the JSON object in `text` that is a valid reply to `task`.

    Thinking output, prose and code fences around it are ignored. A reply that is only a JSON array is
    read as `{"records": array}`. Raises ModelError unless there is exactly one distinct valid object.
    """
    decoder = json.JSONDecoder(
        object_pairs_hook=_nullify_conflicting_keys, parse_constant=lambda _: None, strict=False
    )
    text = _THINKING_PREFIX.sub("", text)
    position = 0
    replies = []
    for _ in range(_MAX_DECODE_ATTEMPTS):
        if not (start := _JSON_START.search(text, position)):
            break
        try:
            value, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            # Resume at the error position: an object nested in invalid JSON is not a reply.
            position = max(start.end(), getattr(error, "pos", 0))
            continue
        if isinstance(value, list) and text.strip("`json \n") == text[start.start() : position]:
            value = {"records": value}
        if isinstance(value, dict) and task.is_valid_reply(value) and value not in replies:
            replies.append(value)
    if len(replies) != 1:
        raise ModelError("unparsable", f"The model's reply is not the JSON asked for: {text[:200]!r}")
    return replies[0]


def _nullify_conflicting_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a dict from `pairs`, with None for a key that is repeated with different values."""
    result: dict[str, Any] = {}
    for key, value in pairs:
        result[key] = value if result.get(key, value) == value else None
    return result
