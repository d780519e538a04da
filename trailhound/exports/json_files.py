"""Writes JSON Lines and JSON."""

import io
from collections.abc import Iterable
from typing import IO, Any

import msgspec

from trailhound.records.types import Change, Record

_encode_json = msgspec.json.Encoder().encode
# JSON allows these characters unescaped, but many line readers treat them as line breaks.
_LINE_BREAK_ESCAPES = {character.encode(): b"\\u%04x" % ord(character) for character in "\x85\u2028\u2029"}


def write_jsonl(stream: IO[Any], records: Iterable[Record | Change]) -> int:
    """Write `records` as UTF-8, regardless of the encoding of a text stream, and return their count."""
    if isinstance(stream, io.TextIOWrapper):
        stream.flush()
        stream = stream.buffer
    is_text_stream = isinstance(stream, io.TextIOBase)
    record_count = 0
    for record in records:
        line = _encode_line(record) + b"\n"
        stream.write(line.decode() if is_text_stream else line)
        record_count += 1
    stream.flush()
    return record_count


def write_json(stream: IO[bytes], records: Iterable[Record | Change]) -> None:
    """Write `records` as a JSON array with one record per line."""
    stream.write(b"[")
    for index, record in enumerate(records):
        stream.write((b",\n" if index else b"\n") + _encode_line(record))
    stream.write(b"\n]\n")


def _encode_line(record: Record | Change) -> bytes:
    line = _encode_json(record)
    if not line.isascii():
        for character, escape in _LINE_BREAK_ESCAPES.items():
            line = line.replace(character, escape)
    return line
