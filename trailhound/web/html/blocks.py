"""Splits a page's text into self-contained blocks."""

from itertools import islice
from operator import attrgetter
from typing import Literal

from trailhound.web.html.elements import Element
from trailhound.web.html.reading_order import move_badges_below_headings
from trailhound.web.html.segments import SegmentContext, TextSegment, group_by_table
from trailhound.web.html.tables import build_grid, format_rows, join_cell_texts, truncate_repeated_text
from trailhound.web.html.types import Block

_MAX_JOINED_ITEM_LENGTH = 400
_MAX_CARD_HEADING_DEPTH = 3


def build_blocks(segments: list[TextSegment]) -> list[Block]:
    """Convert the `segments` that have text to blocks, in order. A data table gives a block for each row."""
    segments = [segment for segment in segments if segment.text]
    builder = _BlockBuilder(has_main_text=any(segment.in_main for segment in segments))
    for table, group in group_by_table(move_badges_below_headings(segments)):
        if table is None:
            for segment in group:
                builder.add_segment(segment)
        else:
            rows = list(format_rows(build_grid(table, join_cell_texts(group, attrgetter("text")))))
            builder.add_rows(rows, max(group, key=attrgetter("in_main")))
    return builder.finish()


def _is_page_link(anchor: Element | None) -> bool:
    return anchor is not None and not anchor.get("href", "").lower().startswith(("mailto:", "tel:"))


class _BlockBuilder:
    """Accumulates blocks, tracking the current headings, list item and definition terms."""

    def __init__(self, *, has_main_text: bool) -> None:
        self._has_main_text = has_main_text
        self._blocks: list[Block] = []
        self._context = SegmentContext()
        self._in_main = True
        self._is_link = False
        self._headings_by_region: dict[Element | None, dict[int, str]] = {None: {}}
        """The current heading of each level. A sidebar's headings do not apply to the text after it."""
        self._page_heading: Element | None = None
        """The latest heading outside regions."""
        self._current_item: Element | None = None
        self._item_labels: tuple[str, ...] = ()
        self._pending_terms: list[str] = []
        self._latest_terms: dict[Element | None, str] = {}
        """The latest term of each definition list."""

    def add_segment(self, segment: TextSegment) -> None:
        context = segment.context
        text = segment.text if context.kind == "code" else segment.text.replace("\n", " ")
        if context.kind not in ("term", "definition"):
            self._flush_pending_terms(context.term_list)
        self._enter_segment(segment)
        if context.kind == "term":
            self._pending_terms.append(text)
        elif context.kind == "definition":
            self._add_definition(text, context.term_list)
        elif context.kind == "heading":
            self._add_heading(text, segment)
        elif context.kind == "item":
            self._add_item(text, context.item_or_row)
        elif text not in context.labels[-1:] or segment.element.tag == "summary":
            self._append_block(context.kind, text)

    def add_rows(self, rows: list[str], segment: TextSegment) -> None:
        """Add the `rows` of the table that contains `segment`."""
        self._flush_pending_terms()
        self._enter_segment(segment)
        self._is_link = False
        for row in rows:
            self._append_block("row", row)

    def _enter_segment(self, segment: TextSegment) -> None:
        self._context = segment.context
        self._in_main = segment.in_main or not self._has_main_text
        anchors = (run.anchor for run in segment.runs if run.text.strip())
        self._is_link = bool(segment.runs) and all(map(_is_page_link, anchors))
        region = segment.context.region
        if region is not None and region not in self._headings_by_region:
            is_in_section = segment.in_main or self._is_in_current_card(region)
            self._headings_by_region[region] = self._headings_by_region[None].copy() if is_in_section else {}

    def _is_in_current_card(self, region: Element) -> bool:
        """Return whether `region`, such as a card's footer, belongs to the latest heading."""
        parent = region.getparent()
        if self._page_heading is None or parent is None or parent.tag == "body":
            return False
        return parent in islice(self._page_heading.iterancestors(), _MAX_CARD_HEADING_DEPTH)

    def finish(self) -> list[Block]:
        self._flush_pending_terms()
        return self._blocks

    def _append_block(
        self, kind: Literal["paragraph", "item", "row", "definition", "code"], text: str
    ) -> None:
        headings = tuple(self._headings_by_region[self._context.region].values())
        headings += tuple(label for label in self._context.labels if label not in headings and label != text)
        if self._blocks and self._blocks[-1].headings == headings:
            headings = self._blocks[-1].headings  # Share the tuple between the rows of a long table.
        self._blocks.append(Block(kind, text, headings, in_main=self._in_main, is_link=self._is_link))
        self._current_item = None

    def _add_heading(self, text: str, segment: TextSegment) -> None:
        level, region = segment.context.level, segment.context.region
        outer_headings = {
            outer_level: heading
            for outer_level, heading in self._headings_by_region[region].items()
            if outer_level < level
        }
        headings = tuple(outer_headings.values())
        self._blocks.append(Block("heading", text, headings, in_main=self._in_main, is_link=self._is_link))
        self._current_item = None
        self._headings_by_region[region] = outer_headings | {level: truncate_repeated_text(text)}
        if region is None:
            self._page_heading = segment.element

    def _add_item(self, text: str, item: Element | None) -> None:
        """Add an item block. Short lines of one `item`, such as a card's name and price, are joined."""
        is_same_item = item is self._current_item and self._context.labels == self._item_labels
        if is_same_item and len(self._blocks[-1].text) + len(text) < _MAX_JOINED_ITEM_LENGTH:
            previous = self._blocks.pop()
            text = f"{previous.text} {text}"
            self._in_main, self._is_link = (
                self._in_main or previous.in_main,
                self._is_link and previous.is_link,
            )
        self._append_block("item", text)
        self._current_item, self._item_labels = item, self._context.labels

    def _add_definition(self, text: str, term_list: Element | None) -> None:
        term = self._pop_pending_terms(term_list) or self._latest_terms.get(term_list)
        self._append_block("definition", f"{term.removesuffix(':')}: {text}" if term else text)

    def _pop_pending_terms(self, term_list: Element | None) -> str:
        """Return the pending terms joined, and store them as the latest term of `term_list`."""
        term = ", ".join(self._pending_terms)
        if term:
            self._latest_terms[term_list] = truncate_repeated_text(term)
            self._pending_terms.clear()
        return term

    def _flush_pending_terms(self, term_list: Element | None = None) -> None:
        """Add the pending terms, which no definition follows, as a paragraph."""
        if self._pending_terms:
            self._append_block("paragraph", self._pop_pending_terms(term_list))
