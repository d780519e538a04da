"""Plain text output. Text from a page or a spec is sanitized, so that it cannot control the terminal."""

import contextlib
import json
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

# Control characters start escape sequences. Line separators, bidirectional overrides and surrogates reorder
# or break the surrounding text.
_UNSAFE_CHARACTERS = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_COLUMN_WIDTH_SAMPLE_ROWS = 1000


def sanitize_text(text: str) -> str:
    """Return `text` with tabs expanded and unsafe characters replaced by U+FFFD."""
    return _UNSAFE_CHARACTERS.sub("\ufffd", text.expandtabs(4))


def format_line(value: Any, max_chars: int = 2000) -> str:
    """Return `value` as one sanitized line of at most `max_chars`. A non-string is encoded as JSON."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # Slice first, to bound the work on a long text. The factor allows for whitespace that collapses.
    text = sanitize_text(" ".join(text[: 4 * max_chars].split()))
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"


def format_command(*arguments: object) -> str:
    """Return the shell-quoted `trailhound` command line with `arguments`."""
    return shlex.join(["trailhound", *map(str, arguments)])


def print_message(message: str) -> None:
    """Print `message` to standard error. Ignore write errors, so that a closed stream cannot fail a crawl."""
    with contextlib.suppress(OSError):
        print(sanitize_text(message), file=sys.stderr, flush=True)


def print_error(message: str) -> None:
    print_message(f"Error: {message}")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_json_lines(rows: Iterable[Any]) -> None:
    from trailhound.exports import write_jsonl

    write_jsonl(sys.stdout, rows)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print aligned columns. Only the first rows set the column widths, so that the rest can be streamed."""
    remaining_rows = iter(rows)
    sample_rows = [header, *islice(remaining_rows, _COLUMN_WIDTH_SAMPLE_ROWS)]
    widths = [max(map(len, column)) for column in zip(*sample_rows, strict=True)]
    for row in chain(sample_rows, remaining_rows):
        print(sanitize_text("  ".join(map(str.ljust, row, widths, strict=True)).rstrip()))
