"""Renders a page's main content as CommonMark with pipe tables. Page text is never markup."""

import re
from itertools import chain

from trailhound.web.html.code_blocks import get_code_language
from trailhound.web.html.elements import Element
from trailhound.web.html.hrefs import HrefResolver
from trailhound.web.html.markdown_inline import InlineRenderer, escape_text, make_fence
from trailhound.web.html.reading_order import move_badges_below_headings
from trailhound.web.html.segments import SegmentContext, TextSegment, group_by_table
from trailhound.web.html.tables import build_grid, iter_row_texts, join_cell_texts

_BLOCK_MARKER = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[#>+=:-]))", re.MULTILINE)
_UNESCAPED_PIPE = re.compile(r"(?<!\\)\|")


def render_markdown(segments: list[TextSegment], resolver: HrefResolver) -> str:
    """Return `segments` as Markdown, with links resolved by `resolver`."""
    renderer = InlineRenderer(segments, resolver)
    chunks: list[str] = []
    opened: set[Element] = set()
    previous = SegmentContext()
    for table, group in group_by_table(move_badges_below_headings(segments)):
        for segment in group if table is None else group[:1]:
            text = (
                _render_block(segment, renderer) if table is None else _render_table(table, group, renderer)
            )
            if text:
                context = segment.context
                chunks.append(_get_separator(previous, context, opened))
                chunks.append(_indent_block(text, context, opened) if context.nesting else text)
                previous = context
    return "".join(chunks[1:])


def escape_markdown_line(text: str) -> str:
    """Return `text` on one line, escaped so that none of it is markup, even in a heading."""
    return _escape_line_starts(_escape_heading_end(escape_text(" ".join(text.split()))))


def _get_separator(previous: SegmentContext, context: SegmentContext, opened: set[Element]) -> str:
    """Return the text between two blocks: a newline within a tight list, or else a blank line.

    `opened` holds the list items and block quotes whose marker has been written.
    """
    if not (previous.nesting and context.nesting):
        return "\n\n"
    element, marker = context.nesting[-1]
    if (
        element not in opened
        and marker != "> "
        and (marker == "- " or len(context.nesting) <= len(previous.nesting))
    ):
        return "\n"
    shared_prefix = "".join(
        _get_continuation_prefix(marker) for element, marker in context.nesting if element in opened
    )
    return f"\n{shared_prefix.rstrip()}\n"


def _get_continuation_prefix(marker: str) -> str:
    """Return the line prefix that continues the list item or block quote that `marker` starts."""
    return marker if marker == "> " else " " * len(marker)


def _indent_block(text: str, context: SegmentContext, opened: set[Element]) -> str:
    """Prefix the lines of `text` for the enclosing list items and block quotes, and add those to `opened`."""
    first_prefix = other_prefix = ""
    for element, marker in context.nesting:
        first_prefix += _get_continuation_prefix(marker) if element in opened else marker
        other_prefix += _get_continuation_prefix(marker)
        opened.add(element)
    return first_prefix + text.replace("\n", "\n" + other_prefix)


def _render_block(segment: TextSegment, renderer: InlineRenderer) -> str:
    if segment.context.kind == "code":
        fence = make_fence(segment.text, min_length=3)
        return (
            f"{fence}{get_code_language(segment.element)}\n{segment.text.replace(chr(13), chr(10))}\n{fence}"
        )
    text = renderer.render_segment(segment)
    if segment.context.kind == "heading" and text:
        return f"{'#' * segment.context.level} " + _escape_heading_end(text.replace("\n", " "))
    if "\n" in text or _BLOCK_MARKER.match(text):
        return _escape_line_starts(text).replace("\n", "  \n")
    return text


def _escape_line_starts(text: str) -> str:
    return _BLOCK_MARKER.sub(r"\g<0>\\", text)


def _escape_heading_end(text: str) -> str:
    return text[:-1] + r"\#" if text.endswith("#") else text


def _render_table(table: Element, segments: list[TextSegment], renderer: InlineRenderer) -> str:
    def render_cell_segment(segment: TextSegment) -> str:
        text = renderer.render_segment(segment)
        # Escape the pipes in code spans and formulas; the others are already escaped.
        return _UNESCAPED_PIPE.sub(r"\\|", text) if "|" in text else text

    grid = build_grid(table, join_cell_texts(segments, render_cell_segment))
    width = max([len(grid.columns), *map(len, grid.rows)])
    header = grid.columns + [""] * (width - len(grid.columns))
    rows = chain([header, ["---"] * width], iter_row_texts(grid))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
