"""The segments of a page's text, from which its plain text, blocks, Markdown and links are made."""

from itertools import groupby, pairwise
from typing import Literal

from msgspec import Struct

from trailhound.web.html.elements import Element, collapse_whitespace

LINE_BREAK = "\0"
"""Represents `<br>` in a text run. The parser removes every NUL from a page."""

CODE, BOLD, ITALIC, STRUCK, IMAGE, FORMULA, ANNOTATION, UNLABELLED = (1 << bit for bit in range(8))
"""The bits of `TextRun.style`.

An annotation is text that the page only implies, such as a link's target. An unlabelled image is rendered
without its alt text.
"""

_MAX_SAMPLED_TABLE_SEGMENTS = 5000


class TextRun(Struct, gc=False):
    """Raw text with a single style, inside one `anchor` or none."""

    text: str
    anchor: Element | None
    style: int = 0
    element: Element | None = None
    """The image or formula. Without one, an empty run is the start of an anchor that has no text there."""


class SegmentContext(Struct, frozen=True, gc=False):
    """The position of a segment in the document structure."""

    kind: Literal["heading", "paragraph", "item", "term", "definition", "code"] = "paragraph"
    level: int = 0
    """The heading level, from 1 to 6, or 0 outside headings."""
    nesting: tuple[tuple[Element, str], ...] = ()
    """The enclosing list items and block quotes, outermost first, each with its Markdown marker."""
    item_or_row: Element | None = None
    """The nearest enclosing list item or table row."""
    term_list: Element | None = None
    table: Element | None = None
    cell: Element | None = None
    """The enclosing cell. Set only in a data table."""
    region: Element | None = None
    """The nearest enclosing navigation, sidebar, footer or dialog."""
    labels: tuple[str, ...] = ()
    """The labels of the enclosing tabs and accordions, outermost first."""


class TextSegment(Struct, gc=False):
    """The text between two block boundaries. `text` is empty if there are only images or textless links."""

    context: SegmentContext
    runs: tuple[TextRun, ...]
    """Empty if `text` is all there is: it has no link, style or image."""
    text: str
    """The text with whitespace collapsed (except in code blocks), and a newline for each `<br>`."""
    element: Element
    """The nearest enclosing block element."""
    in_main: bool = True
    """Whether it is main content. `Page.segments` sets it from `flag_boilerplate`."""

    @property
    def link_text_length(self) -> int:
        """The number of characters of `text` that are inside links."""
        linked_texts = [run.text for run in self.runs if run.anchor is not None]
        return min(len(collapse_whitespace("".join(linked_texts))), len(self.text)) if linked_texts else 0


def collapse_lines(text: str) -> str:
    """Collapse the whitespace of `text`, convert each LINE_BREAK to a newline, and drop empty lines."""
    if text.isprintable() and "  " not in text:
        return text.strip()
    if not text.isascii():  # Soft hyphens and zero-width spaces only allow a line break.
        text = text.replace("\xad", "").replace("\u200b", "").replace("\ufeff", "")
    if LINE_BREAK not in text:
        return " ".join(text.split())
    return "\n".join(filter(None, map(collapse_whitespace, text.split(LINE_BREAK))))


def wrap_text(text: str, opening: str, closing: str) -> str:
    """Put `opening` and `closing` around `text`, inside its leading and trailing whitespace."""
    stripped = text.strip()
    return text.replace(stripped, opening + stripped + closing, 1) if stripped else text


def sample_long_tables(segments: list[TextSegment]) -> list[int]:
    """Return the indexes of `segments`, without those of each data table after its first few thousand.

    The later rows are classified like the earlier ones, at no cost in time or memory.
    """
    if len(segments) <= _MAX_SAMPLED_TABLE_SEGMENTS:
        return list(range(len(segments)))
    indexes = []
    table, length = None, 0
    for index, segment in enumerate(segments):
        context = segment.context
        length = length + 1 if context.cell is not None and context.table is table else 0
        table = context.table
        if length < _MAX_SAMPLED_TABLE_SEGMENTS:
            indexes.append(index)
    return indexes


def expand_flags(indexes: list[int], flags: list[bool], count: int) -> list[bool]:
    """Return `count` flags, given the `flags` at `indexes`. Each other index has the previous flag."""
    if len(flags) == count:
        return flags
    ranges = zip(flags, pairwise([*indexes, count]), strict=True)
    return [flag for flag, (start, end) in ranges for _ in range(start, end)]


def group_by_table(segments: list[TextSegment]) -> list[tuple[Element | None, list[TextSegment]]]:
    """Return `segments` in groups: each data table with the segments of its cells, and others with None."""
    groups: list[tuple[Element | None, list[TextSegment]]] = []
    segments_by_table: dict[Element, list[TextSegment]] = {}
    for table, group in groupby(segments, key=_get_data_table):
        if table is None:
            groups.append((None, list(group)))
        elif table in segments_by_table:
            segments_by_table[table] += group
        else:
            groups.append((table, segments_by_table.setdefault(table, list(group))))
    return groups


def _get_data_table(segment: TextSegment) -> Element | None:
    return None if segment.context.cell is None else segment.context.table
