"""Writes Markdown: full pages, or extracted records with their sources."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any
from urllib.parse import quote

from trailhound.exports.table import to_text
from trailhound.records.types import Record
from trailhound.spec.crawl import PAGES_OBJECTIVE
from trailhound.web.html.markdown import escape_markdown_line

_URL_PUNCTUATION = "%/:?#[]@!$&'()*+,;="


def write_markdown(stream: IO[bytes], records: Iterable[Record]) -> None:
    previous_objective = None
    for record in records:
        blocks = ["---"] if previous_objective is not None else []
        if is_page_record(record):
            blocks += _format_page(record)
        else:
            if record.objective != previous_objective:
                blocks.append(f"# {_escape_value(record.objective)}")
            blocks += _format_record(record)
        stream.write("".join(f"{block}\n\n" for block in blocks if block).encode())
        previous_objective = record.objective


def format_page_body(records: Sequence[Record]) -> str:
    """Return the text of a page's record, or else the `records` of one page under a heading per objective."""
    blocks: list[str] = []
    previous_objective = None
    for record in records:
        if is_page_record(record):
            blocks.append((record.data["text"] or "").strip("\n"))
        else:
            is_first = record.objective != previous_objective
            blocks.append(f"# {_escape_value(record.objective)}" if is_first else "***")
            blocks += _format_record(record)
        previous_objective = record.objective
    return "\n\n".join(filter(None, blocks))


def is_page_record(record: Record) -> bool:
    """Return whether `record` holds a whole page, as in a crawl without objectives."""
    return (
        record.objective == PAGES_OBJECTIVE
        and isinstance(record.data, dict)
        and set(record.data) == {"title", "text"}
    )


def _format_page(record: Record) -> list[str]:
    """Return the blocks of a page. Its text is already Markdown; a leading heading replaces the title."""
    text = (record.data["text"] or "").strip("\n")
    if text.startswith("# "):
        heading, _, text = text.partition("\n")
    else:
        heading = f"# {_escape_value(record.data['title'] or record.url)}"
    return [heading, _format_source(record.url), text.lstrip("\n")]


def _format_record(record: Record) -> Iterator[str]:
    if isinstance(record.data, dict):
        yield "\n".join(
            f"- **{_escape_value(name)}**: {_escape_value(value)}".rstrip()
            for name, value in record.data.items()
        )
    else:
        yield _escape_value(record.data)
    if record.quote and record.quote != record.data:
        yield f"> {_escape_value(record.quote)}"
    yield _format_source(record.url)
    for source in record.filled_from:
        yield f"> {_escape_value(source.quote)}" if source.quote else ""
        yield _format_source(source.url)


def _format_source(url: str) -> str:
    return f"Source: <{quote(url, safe=_URL_PUNCTUATION)}>"


def _escape_value(value: Any) -> str:
    return "" if value is None else escape_markdown_line(to_text(value))
