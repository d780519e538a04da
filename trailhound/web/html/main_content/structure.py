"""Keeps a selection of segments consistent with the page's tables, lists, code and headings."""

from itertools import compress, pairwise

from trailhound.web.html.elements import make_word_set
from trailhound.web.html.main_content.outline import Outline
from trailhound.web.html.segments import TextSegment

_LIST_TAGS = make_word_set("ul ol dl")
_MAX_SEGMENTS_PER_PLAIN_ITEM = 1.5
_REFERENCE_KINDS = make_word_set("code term definition")
_MAX_LEADING_LINK_COUNT = 3
_MAX_GAP_NOTE_COUNT = 4
_MAX_GAP_LINK_SHARE = 0.5


def find_atomic_ranges(outline: Outline) -> list[tuple[int, int]]:
    """Return the disjoint (start, end) of data tables and plain lists, which are kept or dropped whole."""
    ranges: list[tuple[int, int]] = []
    last_end = 0
    for node, signature in enumerate(outline.signatures):
        if signature[0] != "table" and signature[0] not in _LIST_TAGS:
            continue
        start, end = outline.starts[node], outline.ends[node]
        if start >= last_end and end - start > 1 and _is_atomic(outline, node):
            ranges.append((start, end))
            last_end = end
    return ranges


def _is_atomic(outline: Outline, node: int) -> bool:
    """Return whether `node` is a data table, or a list whose items are lines rather than cards."""
    segments = outline.segments[outline.starts[node] : outline.ends[node]]
    tag = outline.signatures[node][0]
    if tag == "table":
        # A caption has no cell. A layout table that holds data tables has more than one `table`.
        table = segments[-1].context.table
        return table is not None and all(segment.context.table is table for segment in segments)
    if tag == "dl":
        item_count = 2 * sum(1 for segment in segments if segment.context.kind == "term")
    else:
        item_count = len({segment.context.item_or_row for segment in segments})
    return len(segments) <= _MAX_SEGMENTS_PER_PLAIN_ITEM * item_count


def complete_selection(outline: Outline, flags: list[bool], title_index: int | None) -> None:
    """Add to `flags` the title, and the list items, tables, code and headings among selected text."""
    segments = outline.segments
    _fill_list_gaps(outline, flags)
    _fill_reference_gaps(segments, flags)
    for index in range(1, len(flags)):
        if flags[index - 1] and segments[index].context.kind == "code":
            flags[index] = True
    for index in range(len(flags) - 2, -1, -1):
        if flags[index + 1] and not flags[index]:
            context, next_level = segments[index].context, segments[index + 1].context.level
            is_its_heading = context.level > 0 and (next_level == 0 or context.level < next_level)
            flags[index] = is_its_heading or context.kind == "code"
    if title_index is not None and segments[title_index].context.level:
        flags[title_index] = True


def drop_leading_links(segments: list[TextSegment], flags: list[bool], title_index: int) -> None:
    """Clear `flags` above the title if they select only a few links, such as a logo and breadcrumbs."""
    leading = list(compress(segments[:title_index], flags))
    if len(leading) <= _MAX_LEADING_LINK_COUNT and all(
        item.link_text_length == len(item.text) for item in leading
    ):
        flags[:title_index] = [False] * title_index


def _fill_list_gaps(outline: Outline, flags: list[bool]) -> None:
    """Select the list items that have no selected text but are between two items that have."""
    last_selected_ends: dict[int, int] = {}
    for node, signature in enumerate(outline.signatures):
        if signature[0] != "li":
            continue
        start, end, parent = outline.starts[node], outline.ends[node], outline.parents[node]
        if any(flags[start:end]):
            gap_start = last_selected_ends.get(parent, start)
            flags[gap_start:start] = [True] * (start - gap_start)
            last_selected_ends[parent] = end


def _fill_reference_gaps(segments: list[TextSegment], flags: list[bool]) -> None:
    """Select the gaps in the selection that are a data table and at most a few other lines.

    In a manual, which is a page with selected code, code, definitions or a few lines alone also qualify.
    """
    selected = list(compress(range(len(flags)), flags))
    is_manual = any(segments[index].context.kind == "code" for index in selected)
    for before, after in pairwise(selected):
        if not (gap := segments[before + 1 : after]):
            continue
        contexts = [segment.context for segment in gap]
        note_count = sum([item.cell is None and item.kind not in _REFERENCE_KINDS for item in contexts])
        has_table = any(context.cell is not None for context in contexts)
        if note_count > _MAX_GAP_NOTE_COUNT or not (has_table or is_manual):
            continue
        link_length = sum(segment.link_text_length for segment in gap)
        is_mostly_links = link_length > _MAX_GAP_LINK_SHARE * sum(len(segment.text) for segment in gap)
        if not is_mostly_links and all(context.region is None for context in contexts):
            flags[before + 1 : after] = [True] * len(gap)
