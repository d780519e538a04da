"""Splits a page's visible text into segments in one tree traversal."""

import re
from collections.abc import Callable
from functools import partial
from itertools import groupby
from urllib.parse import unquote

from msgspec.structs import replace

from trailhound.web.html.boxes import NO_ICON, PANEL, PRESERVED_LINES, YES_ICON
from trailhound.web.html.elements import BLOCK_TAGS, CODE_BLOCK_TAGS, HEADING_TAGS, Element, make_word_set
from trailhound.web.html.hrefs import LINK_ATTRIBUTES
from trailhound.web.html.icons import get_icon_label
from trailhound.web.html.layout import get_layout
from trailhound.web.html.list_markers import ListCounters
from trailhound.web.html.segments import (
    ANNOTATION,
    BOLD,
    CODE,
    FORMULA,
    IMAGE,
    ITALIC,
    LINE_BREAK,
    STRUCK,
    SegmentContext,
    TextRun,
    TextSegment,
    collapse_lines,
    wrap_text,
)
from trailhound.web.html.tables import is_cell_in_table, is_data_table
from trailhound.web.html.visible_text import START, TEXT, walk_visible_tree

_STYLES_BY_TAG = {"b": BOLD, "i": ITALIC, "del": STRUCK, **dict.fromkeys(("code", "kbd", "samp", "tt"), CODE)}
_REGION_TAGS = make_word_set("nav aside footer dialog")
_CONTEXT_TAGS = make_word_set("li blockquote dl dt dd table tr td th").union(
    CODE_BLOCK_TAGS, HEADING_TAGS, _REGION_TAGS
)
_WRAPPER_TAGS = BLOCK_TAGS - _CONTEXT_TAGS - {"details"}
_ATOMIC_KINDS = make_word_set("code heading")
_PERMALINK_SYMBOLS = make_word_set("¶ # § 🔗")
_CONTACT_LINK = re.compile(r"\s*(mailto|tel):/*([^?]{1,200})", re.IGNORECASE)
_NON_DIGIT = re.compile(r"\D")
_MAX_NESTING_DEPTH = 8
_MAX_INLINE_OPTIONS = 20

_Handler = Callable[["_Segmenter", Element, str], None]


def split_into_segments(tree: Element) -> list[TextSegment]:
    """Return the segments of all the text of `tree` that a visitor can see or open, in document order."""
    return _Segmenter(tree).split_tree()


class _Segmenter:
    """Builds segments from the events of a tree traversal, with stacks of blocks, anchors and styles."""

    def __init__(self, tree: Element) -> None:
        self._tree = tree
        self._layout = get_layout(tree)
        self._counters = ListCounters()
        self._segments: list[TextSegment] = []
        self._runs: list[TextRun] = []
        self._text_pieces: list[str] = []
        self._context = SegmentContext()
        self._block = tree
        self._outer_blocks: list[tuple[SegmentContext, Element]] = []
        self._anchors: list[Element | None] = [None]
        self._styles = [0]
        self._preserved_line_depth = 0
        self._pending_prefix = ""
        """The marker of a list item that Markdown cannot number, until the item's first text."""

    def split_tree(self) -> list[TextSegment]:
        """Return the segments. Call it once."""
        text_pieces, runs, outer_blocks = self._text_pieces, self._runs, self._outer_blocks
        for event, value, element in walk_visible_tree(self._tree, separates_numbers=True):
            if event == TEXT:
                text_pieces.append(value)
            elif value in _WRAPPER_TAGS and not (text_pieces or runs or self._context.kind in _ATOMIC_KINDS):
                # Fast path for the most common element: a wrapper, with no segment to end.
                if event == START:
                    outer_blocks.append((self._context, self._block))
                    self._block = element
                else:
                    self._context, self._block = outer_blocks.pop()
            elif value in (handlers := _START_HANDLERS if event == START else _END_HANDLERS):
                handlers[value](self, element, value)
        return self._segments

    def start_block(self, element: Element, tag: str) -> None:
        context = self._context
        self._outer_blocks.append((context, self._block))
        if self._text_pieces or self._runs:
            self._break_block()
        if context.kind not in _ATOMIC_KINDS:
            self._block = element
        if tag in _CONTEXT_TAGS and context.cell is None and context.kind != "code":
            self._context = self._derive_context(element, tag)

    def end_block(self, element: Element, tag: str) -> None:
        context, block = self._outer_blocks.pop()
        if element is self._context.cell and len(element):
            self._add_icon_label(element)
        if self._text_pieces or self._runs:
            if context is self._context and context.kind in _ATOMIC_KINDS:
                self._break_block()
            else:
                self._end_segment()
        if tag == "li":
            self._pending_prefix = ""
        self._context, self._block = context, block

    def _break_block(self) -> None:
        """End the segment at a block boundary. A heading or a code block remains one segment."""
        if self._context.kind == "heading":
            self._text_pieces.append(" ")
        elif self._context.kind == "code":
            if not self._get_last_text().endswith(("\n", LINE_BREAK)):
                self._text_pieces.append(LINE_BREAK)
        else:
            self._end_segment()

    def start_heading(self, element: Element, tag: str) -> None:
        self._end_segment()  # The previous heading may be unclosed.
        self.start_block(element, tag)
        self._block = element

    def start_details(self, element: Element, tag: str) -> None:
        self.start_block(element, tag)
        self._add_label(self._layout.disclosures.get_label(element))

    def start_panel(self, element: Element, _tag: str) -> None:
        """Put the content of a tab or accordion under its label, and repeat a label that is elsewhere."""
        if element is not self._block or not (label := self._layout.disclosures.get_label(element)):
            return
        previous_text = self._segments[-1].text if self._segments else ""
        is_adjacent = previous_text.replace(" ", "") == label.replace(" ", "")
        if self._add_label(label) and not is_adjacent and self._context.kind == "paragraph":
            self._segments.append(TextSegment(self._context, (TextRun(label, None, BOLD),), label, element))

    def _add_label(self, label: str) -> bool:
        """Add `label` to the context, and return whether it is new."""
        labels = self._context.labels
        if not label or label in labels or self._context.kind in _ATOMIC_KINDS:
            return False
        self._context = replace(self._context, labels=(*labels[: _MAX_NESTING_DEPTH - 1], label))
        return True

    def handle_select(self, element: Element, tag: str, *, is_start: bool) -> None:
        """Treat a long drop-down list as a block, so that it can be classified on its own."""
        if len(element) > _MAX_INLINE_OPTIONS:
            (self.start_block if is_start else self.end_block)(element, tag)

    def start_link(self, anchor: Element, _tag: str) -> None:
        if self._text_pieces:
            self._end_run()
        self._anchors.append(anchor)
        self._runs.append(TextRun("", anchor))

    def end_link(self, anchor: Element, _tag: str) -> None:
        """Leave `anchor`. Drop a permalink symbol, and add an email address or phone number from its href."""
        href, pieces = anchor.get("href", ""), self._text_pieces
        if "#" in href and "".join(pieces).strip() in _PERMALINK_SYMBOLS:
            pieces.clear()
        self._end_run()
        if (
            href[:1] in "mtMT "
            and (match := _CONTACT_LINK.match(href))
            and (target := _get_hidden_target(anchor, match))
        ):
            self._runs.append(TextRun(f" ({target})", anchor, ANNOTATION))
        self._anchors.pop()

    def add_frame(self, frame: Element, tag: str) -> None:
        """Add `frame` as a link without text. Its content, which comes from `srcdoc`, is no link."""
        self.start_link(frame, tag)
        self._anchors.pop()

    def start_style(self, _element: Element, tag: str) -> None:
        self._end_run()
        self._styles.append(self._styles[-1] | _STYLES_BY_TAG[tag])

    def end_style(self, _element: Element, _tag: str) -> None:
        self._end_run()
        self._styles.pop()

    def handle_preserved_lines(self, _element: Element, _tag: str, *, depth_change: int) -> None:
        self._end_run()
        self._preserved_line_depth += depth_change

    def add_image(self, image: Element, _tag: str) -> None:
        self._end_run()
        self._runs.append(TextRun("", self._anchors[-1], IMAGE, image))

    def start_formula(self, _formula: Element, _tag: str) -> None:
        self._end_run()

    def end_formula(self, formula: Element, _tag: str) -> None:
        self._runs.append(TextRun("".join(self._text_pieces), self._anchors[-1], FORMULA, formula))
        self._text_pieces.clear()

    def add_list_icon(self, icon: Element, tag: str) -> None:
        """Write the check mark or cross before a list item's text, which says whether the item applies."""
        is_first = not self._runs and not self._get_last_text().strip()
        if is_first and self._context.kind == "item" and not "".join(icon.itertext()).strip():
            is_control = next(icon.iterancestors("button", "a"), None) is not None
            self._pending_prefix = "" if is_control else "✓ " if tag == YES_ICON else "✗ "

    def _add_icon_label(self, cell: Element) -> None:
        """Give a data `cell` without text the label of its icon or image."""
        if self._segments and self._segments[-1].context.cell is cell and self._segments[-1].text:
            return
        has_text = "".join([*self._text_pieces, *[run.text for run in self._runs]]).strip()
        if not has_text and (label := get_icon_label(cell)):
            self._runs[:] = [run for run in self._runs if run.element is None]
            self._text_pieces.append(label)

    def add_line_break(self, _element: Element, _tag: str) -> None:
        """Handle a `br`. Two consecutive ones end a paragraph."""
        preceding_text = "".join(self._text_pieces[-2:]).rstrip()
        if preceding_text.endswith(LINE_BREAK) and self._context.kind == "paragraph":
            self._end_segment()
        else:
            self._text_pieces.append(LINE_BREAK)

    def _get_last_text(self) -> str:
        if self._text_pieces:
            return self._text_pieces[-1]
        return self._runs[-1].text if self._runs else ""

    def _end_run(self) -> None:
        pieces, runs = self._text_pieces, self._runs
        if not pieces:
            return
        text = "".join(pieces)
        pieces.clear()
        if self._preserved_line_depth:
            text = text.replace("\n", LINE_BREAK)
        anchor = self._anchors[-1]
        if runs and not (last := runs[-1]).text and last.anchor is anchor and last.element is None:
            last.text, last.style = text, self._styles[-1]  # It is the first text of `anchor`.
        else:
            runs.append(TextRun(text, anchor, self._styles[-1]))

    def _end_segment(self) -> None:
        runs, context = self._runs, self._context
        has_format = self._styles[-1] or self._preserved_line_depth or self._anchors[-1] is not None
        if not (runs or has_format or self._pending_prefix or context.kind == "code"):
            if text := collapse_lines("".join(self._text_pieces)):
                self._segments.append(TextSegment(context, (), text, self._block))
            self._text_pieces.clear()
            return
        if self._text_pieces:
            self._end_run()
        if not runs:
            return
        if context.kind == "code":
            text = "".join([run.text for run in runs]).replace(LINE_BREAK, "\n").rstrip().lstrip("\n")
        else:
            text = collapse_lines(runs[0].text if len(runs) == 1 and not runs[0].style else _join_runs(runs))
        if text and self._pending_prefix:
            runs.insert(0, TextRun(self._pending_prefix, None))
            text, self._pending_prefix = self._pending_prefix + text, ""
        if text or any(run.anchor is not None or run.element is not None for run in runs):
            self._segments.append(TextSegment(context, tuple(runs), text, self._block))
        runs.clear()

    def _derive_context(self, element: Element, tag: str) -> SegmentContext:
        """Return the context for the content of `element`, derived from the current context."""
        context = self._context
        if tag == "li":
            number = self._counters.advance_counter(element)
            self._pending_prefix = f"{number}. " if number and not number.isdecimal() else ""
            nesting = _add_nesting(context, element, f"{number}. " if number.isdecimal() else "- ")
            return replace(context, kind="item", item_or_row=element, nesting=nesting)
        if tag in ("td", "th"):
            return replace(context, cell=element) if is_cell_in_table(context.table, element) else context
        if tag in HEADING_TAGS:
            return replace(context, kind="heading", level=int(tag[1]))
        if tag in CODE_BLOCK_TAGS:
            return replace(context, kind="code")
        if tag in _REGION_TAGS:
            return replace(context, region=element)
        if tag == "blockquote":
            return replace(context, nesting=_add_nesting(context, element, "> "))
        if tag == "dl":
            return replace(context, term_list=element)
        if tag in ("dt", "dd"):
            return replace(context, kind="term" if tag == "dt" else "definition")
        if tag == "table":
            return replace(context, table=element if is_data_table(element) else None)
        return replace(context, item_or_row=element)


_START_HANDLERS: dict[str, _Handler] = {
    **dict.fromkeys(BLOCK_TAGS, _Segmenter.start_block),
    **dict.fromkeys(HEADING_TAGS, _Segmenter.start_heading),
    **dict.fromkeys(LINK_ATTRIBUTES, _Segmenter.start_link),
    **dict.fromkeys(_STYLES_BY_TAG, _Segmenter.start_style),
    **dict.fromkeys(("math", "script"), _Segmenter.start_formula),
    **dict.fromkeys((YES_ICON, NO_ICON), _Segmenter.add_list_icon),
    "details": _Segmenter.start_details,
    "iframe": _Segmenter.add_frame,
    "img": _Segmenter.add_image,
    "select": partial(_Segmenter.handle_select, is_start=True),
    PANEL: _Segmenter.start_panel,
    PRESERVED_LINES: partial(_Segmenter.handle_preserved_lines, depth_change=1),
}
_END_HANDLERS: dict[str, _Handler] = {
    **dict.fromkeys(BLOCK_TAGS, _Segmenter.end_block),
    **dict.fromkeys(LINK_ATTRIBUTES.keys() - {"iframe"}, _Segmenter.end_link),
    **dict.fromkeys(_STYLES_BY_TAG, _Segmenter.end_style),
    **dict.fromkeys(("math", "script"), _Segmenter.end_formula),
    "br": _Segmenter.add_line_break,
    "select": partial(_Segmenter.handle_select, is_start=False),
    PRESERVED_LINES: partial(_Segmenter.handle_preserved_lines, depth_change=-1),
}


def _add_nesting(context: SegmentContext, element: Element, marker: str) -> tuple[tuple[Element, str], ...]:
    """Return the nesting of `context` with `element` added, limited to _MAX_NESTING_DEPTH."""
    return (*context.nesting[: _MAX_NESTING_DEPTH - 1], (element, marker))


def _join_runs(runs: list[TextRun]) -> str:
    """Return the raw text of `runs`, with `~~` around what is struck through, such as an old price."""
    plain_text = ""
    for run in runs:
        if run.style & STRUCK:
            break
        plain_text += run.text
    else:
        return plain_text
    texts = (
        (is_struck, "".join([run.text for run in group]))
        for is_struck, group in groupby(runs, key=lambda run: run.style & STRUCK)
    )
    return "".join(
        wrap_text(text.replace(LINE_BREAK, " "), "~~", "~~") if is_struck else text
        for is_struck, text in texts
    )


def _get_hidden_target(anchor: Element, contact: re.Match[str]) -> str:
    """Return the email address or phone number in `contact`, or "" if the text of `anchor` shows it."""
    target = unquote(contact[2]).replace(LINE_BREAK, "").strip()
    label = "".join(anchor.itertext())
    if contact[1].lower() == "tel":
        return "" if _NON_DIGIT.sub("", target) in _NON_DIGIT.sub("", label) else target
    return "" if target.lower() in label.lower() else target
