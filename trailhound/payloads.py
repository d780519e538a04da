"""Converts jobs and results to and from Temporal payloads.

The encoding is plain JSON, which Temporal's web UI can display. msgspec is used for its speed.
"""

from typing import Any

import msgspec
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue


def to_payload(value: Any) -> RawValue:
    """Encode `value` as a payload that bypasses Temporal's payload converter."""
    return RawValue(Payload(metadata={"encoding": b"json/plain"}, data=msgspec.json.encode(value)))


def from_payload(value: RawValue, value_type: Any) -> Any:
    """Decode and validate the payload in `value` as an instance of `value_type`."""
    return msgspec.json.decode(value.payload.data, type=value_type)
