"""Formats one page's file, Markdown with YAML front matter, and recognizes such a file by its checksum."""

import hashlib
import re
from collections.abc import Sequence

import msgspec

from trailhound.exports.markdown import format_page_body, is_page_record
from trailhound.records.types import PageMetadata, Record

# YAML forbids these characters in a double-quoted scalar, or reads them as line breaks. The third hyphen of
# `---` is escaped for the readers that split a file at that string.
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|(?<=--)-")
_CHECKSUM_LINE = re.compile(rb'^checksum: "([0-9a-f]{16})"\n', re.M)


def format_page_file(records: Sequence[Record], crawl_id: str) -> bytes:
    """Return the file for the page that all of `records` come from. It must have at least one."""
    first = records[0]
    metadata = msgspec.structs.asdict(first.metadata or PageMetadata())
    if is_page_record(first):
        metadata["title"] = metadata["title"] or first.data["title"] or None
    fetched_at = max(record.fetched_at for record in records)
    values = {"url": first.url, **metadata, "fetched_at": fetched_at, "crawl": crawl_id}
    head = b"---\n" + b"".join(_format_line(name, value) for name, value in values.items())
    tail = f"---\n\n{format_page_body(records)}\n".encode()
    return head + _format_line("checksum", _compute_checksum(head + tail)) + tail


def is_unedited_page_file(content: bytes) -> bool:
    """Return whether `content` is as `format_page_file` returned it, except for its line endings."""
    content = content.replace(b"\r\n", b"\n")
    match = _CHECKSUM_LINE.search(content)
    return match is not None and match[1].decode() == _compute_checksum(
        content[: match.start()] + content[match.end() :]
    )


def is_from_crawl(content: bytes, crawl_id: str) -> bool:
    """Return whether the front matter of the page file `content` names the crawl `crawl_id`."""
    front_matter = content.replace(b"\r\n", b"\n").partition(b"\n---\n")[0]
    return b"\n" + _format_line("crawl", crawl_id) in front_matter


def _format_line(name: str, value: str | None) -> bytes:
    """Return a YAML entry whose value is null or a double-quoted string, of which JSON's is a subset."""
    scalar = _UNSAFE_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", msgspec.json.encode(value).decode())
    return f"{name}: {scalar}\n".encode()


def _compute_checksum(content: bytes) -> str:
    return hashlib.sha256(re.sub(rb"\r+\n", b"\n", content)).hexdigest()[:16]
