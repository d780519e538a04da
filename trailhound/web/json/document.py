"""Recognizes and parses a response body that is JSON or JSON Lines."""

import json
import re
from typing import Any

from msgspec import Struct
from w3lib.encoding import html_to_unicode

from trailhound.spec.json_paths import MAX_JSON_DEPTH
from trailhound.urls import get_path
from trailhound.web.errors import UnreadableError
from trailhound.web.json.values import JsonDepthError, decode_value, replace_unpaired_surrogates

_SNIFF_BYTES = 256
_JSON_MEDIA_TYPE = re.compile(
    r"\s*[\w.-]+/(?:x-|[\w.-]+\+)?(?:json|(?P<lines>ndjson|jsonl|json-?lines|json-seq))\b(?!-)"
)
_LINES_EXTENSIONS = (".jsonl", ".ndjson")
_JSON_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\)\]\}',?)?\s*(?P<bracket>[\[{])(?P<member>[\s\[{]*\"[^\"]*\"\s*:)?"
)
_HIJACKING_GUARD = re.compile(r"\A\)\]\}',?")
_SEPARATORS = re.compile(r"[\s\x1e]*")
_INCOMPLETE_TOKEN = re.compile(r"[\w.+\\-]{0,12}\s*\Z")


class JsonDocument(Struct, frozen=True):
    """A parsed JSON response."""

    data: Any
    """For JSON Lines, the list of the lines' values."""
    text: str
    is_lines: bool = False


def is_json_media_type(content_type: str) -> bool:
    return _JSON_MEDIA_TYPE.match(content_type.lower()) is not None


def parse_json_document(
    url: str, body: bytes, content_type: str, *, is_expected: bool
) -> JsonDocument | None:
    """Return `body` as JSON, or None if it is something else.

    A body of another `content_type` is JSON if all of it parses as an array or an object. Raise
    UnreadableError if the body is invalid, and either is declared as JSON, or `is_expected` and starts
    like JSON.
    """
    declared, start = _JSON_MEDIA_TYPE.match(content_type.lower()), _JSON_START.match(body, 0, _SNIFF_BYTES)
    if not (declared or start):
        return None
    is_lines = bool(declared and declared["lines"]) or get_path(url).lower().endswith(_LINES_EXTENSIONS)
    text = _decode_text(body, content_type)
    try:
        values = _decode_values(replace_unpaired_surrogates(text))
    except ValueError as error:
        if declared or (is_expected and start and start["member"]):
            raise _convert_error(error) from None
        return None
    if is_lines or len(values) > 1:
        return JsonDocument(values, text, is_lines=True)
    return JsonDocument(values[0] if values else None, text)


def _decode_text(body: bytes, content_type: str) -> str:
    """Decode `body` as UTF-8, UTF-16 or UTF-32, or failing that by its declared charset."""
    try:
        text = body.decode(json.detect_encoding(body))
    except UnicodeDecodeError:
        text = html_to_unicode(content_type, body)[1]
    return _HIJACKING_GUARD.sub("", text)


def _decode_values(text: str) -> list[Any]:
    """Return the values of `text`. Each one after the first must start on a new line."""
    values: list[Any] = []
    end = 0
    while (separator := _SEPARATORS.match(text, end)) and separator.end() < len(text):
        if values and "\n" not in separator[0]:
            raise json.JSONDecodeError("Extra data", text, separator.end())
        value, end = decode_value(text, separator.end())
        values.append(value)
    return values


def _convert_error(error: ValueError) -> UnreadableError:
    if isinstance(error, JsonDepthError):
        return UnreadableError("too_deep", f"The JSON is nested more than {MAX_JSON_DEPTH} levels deep.")
    if not isinstance(error, json.JSONDecodeError):
        return UnreadableError("invalid_json", "The JSON has an integer that is too long to read.")
    is_at_end = error.msg.startswith("Unterminated string") or _INCOMPLETE_TOKEN.match(error.doc, error.pos)
    if is_at_end and error.pos > 0 and error.msg != "Extra data":
        return UnreadableError(
            "truncated", f"The JSON ends in the middle of a value, on line {error.lineno:,}."
        )
    return UnreadableError(
        "invalid_json",
        f"The body is not valid JSON: {error.msg} on line {error.lineno:,}, column {error.colno:,}.",
    )
