"""Decodes and formats JSON values without losing a digit."""

import json
import re
from decimal import Decimal, InvalidOperation
from typing import Any, Self

import msgspec

from trailhound.spec.json_paths import MAX_JSON_DEPTH

_SURROGATE_ESCAPE_HINT = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE_ESCAPE = re.compile(
    r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?P<unpaired>\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE
)


class JsonDepthError(ValueError):
    """A value is nested deeper than MAX_JSON_DEPTH."""


class WrittenNumber(float):
    """A number that the document does not write as `repr` does, such as `19.90`, with that `text`."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    @property
    def is_exact(self) -> bool:
        """Whether the float has all the digits of `text`."""
        try:
            return Decimal(float.__repr__(self)) == Decimal(self.text)
        except InvalidOperation:
            return False


def _parse_float(text: str) -> float:
    number = float(text)
    return number if repr(number) == text else WrittenNumber(text)


_DECODER = json.JSONDecoder(parse_float=_parse_float, parse_constant=lambda _: None, strict=False)
_ENCODER = msgspec.json.Encoder(enc_hook=lambda number: msgspec.Raw(number.text))


def replace_unpaired_surrogates(text: str) -> str:
    """Return the JSON `text` with U+FFFD for each escape of half a surrogate pair, which UTF-8 lacks."""
    if not _SURROGATE_ESCAPE_HINT.search(text):
        return text
    return _SURROGATE_ESCAPE.sub(lambda match: "\\ufffd" if match["unpaired"] else match[0], text)


def decode_value(text: str, start: int = 0) -> tuple[Any, int]:
    """Return the value that begins at `start`, and its end. `NaN` and `Infinity` become None.

    Raise JsonDepthError if it is too deep, or another ValueError if it is invalid.
    """
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise JsonDepthError from None
    if text.count("[", start, end) + text.count("{", start, end) > MAX_JSON_DEPTH:
        _check_depth(value)
    return value, end


def _check_depth(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_JSON_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    if level:
        raise JsonDepthError


def format_json(value: Any, *, has_spaces: bool = False) -> str:
    """Return `value` as one line of JSON, with numbers as written. `has_spaces` is for `: ` and `, `."""
    encoded = _ENCODER.encode(value)
    return (msgspec.json.format(encoded, indent=0) if has_spaces else encoded).decode()


def format_text(value: Any) -> str:
    """Return a string unchanged, and any other value as JSON."""
    return value if isinstance(value, str) else format_json(value)


def to_record_value(value: Any, *, rounds_numbers: bool = False) -> Any:
    """Return `value` with built-in types only.

    A number that a float cannot hold becomes the string of its digits, unless `rounds_numbers` is set.
    """
    if isinstance(value, WrittenNumber):
        is_finite = abs(value) != float("inf")
        return float(value) if value.is_exact or (rounds_numbers and is_finite) else value.text
    if isinstance(value, dict):
        return {name: to_record_value(child, rounds_numbers=rounds_numbers) for name, child in value.items()}
    if isinstance(value, list):
        return [to_record_value(child, rounds_numbers=rounds_numbers) for child in value]
    return value
