"""Decodes inputs inside the workflow, because Temporal silently drops a signal that it cannot decode."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, cast

from temporalio import workflow
from temporalio.common import RawValue

from trailhound.errors import InputError

_MAX_DECODE_ERROR_CHARS = 200


def accept_raw_input[Method: Callable[..., Any]](method: Method) -> Method:
    """Make Temporal pass a single input to a method of `*inputs` as an undecoded `RawValue`.

    The SDK takes input types from a method's signature, so this presents one with a single `RawValue`
    parameter. If the number of inputs is not one, the SDK ignores that type and decodes them itself.
    """

    def signature_stub(self, raw_input):  # type: ignore[no-untyped-def]
        """Only the signature of this function is used."""

    method.__annotations__ = {"raw_input": RawValue, "return": method.__annotations__["return"]}
    method.__wrapped__ = signature_stub  # type: ignore[attr-defined]
    return method


def decode_inputs(inputs: Sequence[Any]) -> list[Any]:
    """Return `inputs` with each `RawValue` decoded. Raise InputError if one cannot be decoded."""
    from_payload = workflow.payload_converter().from_payload
    try:
        return [from_payload(value.payload) if isinstance(value, RawValue) else value for value in inputs]
    except Exception as error:
        reason = str(_get_root_cause(error))[:_MAX_DECODE_ERROR_CHARS]
        raise InputError(f"the input cannot be read as JSON: {reason}") from None


def decode_signal[Method: Callable[..., Any]](rejection_label: str) -> Callable[[Method], Method]:
    """Return a decorator that decodes the inputs of a signal handler.

    If decoding fails, it calls the workflow's `reject_signal` with `rejection_label` instead of the handler.
    """

    def decorate_handler(handler: Method) -> Method:
        @functools.wraps(handler)
        def handle_signal(self: Any, *inputs: Any) -> None:
            try:
                handler(self, *decode_inputs(inputs))
            except InputError as error:
                self.reject_signal(rejection_label, str(error))

        return cast(Method, accept_raw_input(handle_signal))

    return decorate_handler


def _get_root_cause(error: BaseException) -> BaseException:
    return _get_root_cause(error.__cause__) if error.__cause__ else error
