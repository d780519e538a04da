"""Converts a page to the lines of an extraction prompt, and splits those into overlapping windows.

The model cites line numbers, so a quote is always the page's own text. The lines include what a record may
need but the main content lacks: footers, sidebars and link URLs. Windows overlap so that any short record is
complete in at least one of them.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple
from urllib.parse import urlsplit

from trailhound.models.generative.boilerplate_limits import is_menu_item, limit_boilerplate
from trailhound.models.generative.prompt import to_single_line
from trailhound.web.html.page import Page
from trailhound.web.html.tables import truncate_repeated_text
from trailhound.web.html.types import Block

# Lengths are in characters.
_MAX_LINE_LENGTH = 600
_MAX_ROW_LENGTH = 2000
_MAX_LINK_URLS = 2000
_TARGET_WINDOW_LENGTH = 8000
_MAX_WINDOW_LINES = 120
_TARGET_OVERLAP_LENGTH = 600
_MAX_OVERLAP_LINES = 12

SENTENCE_END = re.compile(r"(?<=[.!?]) +(?=[^a-z])|(?<=[。！？])")


class PageLine(NamedTuple):
    """A block of a page, or a part of a long block. It is the unit that a model cites."""

    text: str
    block_id: int
    """Equal for the lines of one block. Negative for a heading that has no block."""
    is_heading: bool = False
    heading_indexes: tuple[int, ...] = ()
    """The line indexes of the headings above it."""


def build_page_lines(page: Page, blocks: Sequence[Block] | None, *, include_urls: bool) -> list[PageLine]:
    """Return the lines of the title, the main content and the bounded boilerplate of `page`.

    `blocks`, if given, replaces `page.all_blocks`. `include_urls` adds the URLs of the page and its links.
    """
    all_blocks = list(_join_menu_items(limit_boilerplate(page.all_blocks if blocks is None else blocks)))
    if page.title and not any(page.title in (block.text, *block.headings) for block in all_blocks):
        all_blocks.insert(0, Block("heading", page.title))
    if include_urls:
        all_blocks = list(_insert_link_urls(all_blocks, page))
    return _convert_blocks_to_lines(all_blocks)


def _join_menu_items(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield `blocks` with consecutive menu items joined, so that menus cost few lines."""
    for (is_menu, headings), group in groupby(
        blocks, key=lambda block: (is_menu_item(block), block.headings)
    ):
        if is_menu:
            text = " | ".join(block.text for block in group)
            yield Block("paragraph", text, headings, in_main=False, is_link=True)
        else:
            yield from group


def _insert_link_urls(blocks: Sequence[Block], page: Page) -> Iterator[Block]:
    """Yield the page's URL, then `blocks` with "text (URL)" after the first block that contains each link.

    Links outside the main content come last, and only those to other hosts.
    """
    links = [link for link in page.links() if link.text][:_MAX_LINK_URLS]
    pending_links = {link.url: link for link in links if link.in_main}
    yield Block("paragraph", f"This page: {page.url}")
    for block in blocks:
        yield block
        for link in [link for link in pending_links.values() if block.in_main and link.text in block.text]:
            if all(word in block.text for word in link.context.split()[1:-1]):
                del pending_links[link.url]
                yield Block("paragraph", f"{link.text} ({link.url})", block.headings)
    host = urlsplit(page.url).netloc
    external_links = (link for link in links if not link.in_main and urlsplit(link.url).netloc != host)
    yield from (Block("paragraph", f"{link.text} ({link.url})") for link in external_links)


def _convert_blocks_to_lines(blocks: Sequence[Block]) -> list[PageLine]:
    lines: list[PageLine] = []
    indexes_by_heading_path: dict[tuple[str, ...], int] = {}
    for block_id, block in enumerate(blocks):
        heading_paths = [block.headings[: depth + 1] for depth in range(len(block.headings))]
        for path in heading_paths:
            # A filtered list of blocks omits the heading blocks, so add their lines here.
            if path not in indexes_by_heading_path:
                indexes_by_heading_path[path] = len(lines)
                heading = to_single_line(path[-1], _MAX_LINE_LENGTH)
                lines.append(PageLine(heading, block_id=-len(lines) - 1, is_heading=True))
        heading_indexes = tuple(indexes_by_heading_path[path] for path in heading_paths)
        is_heading = block.kind == "heading"
        if is_heading:
            indexes_by_heading_path[*block.headings, truncate_repeated_text(block.text)] = len(lines)
        lines += [PageLine(text, block_id, is_heading, heading_indexes) for text in _split_block(block)]
    return lines


def _split_block(block: Block) -> Iterator[str]:
    """Yield the text of `block` in lines of bounded length, split between sentences where possible."""
    max_length = _MAX_ROW_LENGTH if block.kind == "row" else _MAX_LINE_LENGTH
    line = ""
    for sentence in SENTENCE_END.split(to_single_line(block.text)):
        for fragment in textwrap.wrap(sentence, max_length, break_on_hyphens=False):
            if line and len(line) + len(fragment) >= max_length:
                yield line
                line = ""
            line += fragment if not line or line[-1] in "。！？" else f" {fragment}"
    if line:
        yield line


def iter_windows(lines: Sequence[PageLine]) -> Iterator[range]:
    """Yield overlapping ranges of indexes that together cover `lines`."""
    start = 0
    while start < len(lines):
        max_window = range(start, min(len(lines), start + _MAX_WINDOW_LINES))
        line_count = _count_lines_to_reach(_TARGET_WINDOW_LENGTH, (lines[index] for index in max_window))
        window = max_window[:line_count]
        yield window
        start = (
            window.stop if window.stop == len(lines) else window.stop - _count_overlap_lines(lines, window)
        )


def split_window(lines: Sequence[PageLine], window: range) -> list[range]:
    """Return two smaller windows that cover `window` and overlap if they can. Empty for a single line."""
    if len(window) < 2:
        return []
    middle = (len(window) + _count_overlap_lines(lines, window[: len(window) // 2 + 1])) // 2
    first_half = window[: min(max(middle, 2), len(window) - 1)]
    return [first_half, range(first_half.stop - _count_overlap_lines(lines, first_half), window.stop)]


def _count_overlap_lines(lines: Sequence[PageLine], window: range) -> int:
    """Return how many of the last lines of `window` the next window repeats: at most half of them."""
    line_count = _count_lines_to_reach(_TARGET_OVERLAP_LENGTH, (lines[index] for index in reversed(window)))
    return min(max(line_count, 2), _MAX_OVERLAP_LINES, len(window) // 2)


def _count_lines_to_reach(target_length: int, lines: Iterable[PageLine]) -> int:
    """Return how many leading `lines` add up to at least `target_length` characters, or else all of them."""
    line_count = total_length = 0
    for line in lines:
        line_count += 1
        total_length += len(line.text)
        if total_length >= target_length:
            break
    return line_count
