"""Walks the text that a visitor can see or open, as far as the page's own markup and CSS determine it."""

from collections.abc import Container, Iterator

from msgspec.structs import replace

from trailhound.web.html.boxes import INLINE_BLOCK_TAGS, PRESERVED_LINES, Box, make_invisible_box
from trailhound.web.html.code_blocks import find_unnamed_gutters
from trailhound.web.html.elements import (
    BLOCK_TAGS,
    CODE_BLOCK_TAGS,
    HEADING_TAGS,
    Element,
    collapse_whitespace,
    make_word_set,
)
from trailhound.web.html.formulas import get_formula_text
from trailhound.web.html.icons import read_boolean_icon
from trailhound.web.html.inline_text import (
    BOX_GAP,
    NO_GAP,
    SIBLING_GAP,
    get_script_markers,
    has_cents_class,
    needs_space,
)
from trailhound.web.html.layout import get_layout

__all__ = [
    "BLOCK_TAGS",
    "END",
    "HEADING_TAGS",
    "START",
    "TEXT",
    "Element",
    "collapse_whitespace",
    "get_element_text",
    "has_cents_class",
    "make_word_set",
    "walk_visible_tree",
]

START, TEXT, END = range(3)
"""The event types of a tree traversal."""

_INLINE_BOX = Box(("span",))
_VERBATIM_TAGS = CODE_BLOCK_TAGS | {"code", PRESERVED_LINES}
_CELL_TAGS = ("td", "th")


def get_element_text(element: Element) -> str:
    """Return the visible text of `element` on one line. `element` itself is treated as visible."""
    if not len(element):
        return collapse_whitespace(element.text or "")
    pieces = [
        value if event == TEXT else " "
        for event, value, _ in walk_visible_tree(element)
        if event == TEXT or value in BLOCK_TAGS or value == "br"
    ]
    return collapse_whitespace("".join(pieces))


def walk_visible_tree(
    root: Element, skip: Container[Element] = (), *, separates_numbers: bool = False
) -> Iterator[tuple[int, str, Element]]:
    """Yield (event, value, element) for the visible content of `root`, without recursion.

    `value` is the text for TEXT. For START and END it is each of the element's `Box.tags` in turn. The
    subtrees of the elements in `skip` are omitted. `separates_numbers` puts a space between two numbers in
    adjacent elements, which a caller that repairs split prices needs unchanged.
    """
    get_box = get_layout(root).get_box
    gutters: set[Element] = set()
    open_elements: list[tuple[Element, Box]] = []  # Each with the box of its parent.
    suffixes: dict[Element, str] = {}
    parent_box = _INLINE_BOX
    next_element: Element | None = root  # The next one to open. If it is None, the innermost one ends.
    verbatim_element = empty_cell = None
    previous_text = prefix = ""  # `previous_text` is empty at the start of a line.
    gap = NO_GAP
    follows_sibling = False
    while True:
        if next_element is None:
            box = parent_box
            element, parent_box = open_elements.pop()
            if box.is_special:
                prefix = ""
                if element is verbatim_element:
                    verbatim_element = None
                if box.tags[-1] in INLINE_BLOCK_TAGS:
                    suffix = " "
                elif not (suffix := suffixes.pop(element, "")) and element is empty_cell:
                    suffix = read_boolean_icon(element)
                if suffix:
                    previous_text = suffix
                    yield TEXT, suffix, element
            for tag in box.end_tags:
                yield END, tag, element
            if not open_elements:
                return
            if box.is_block or box.tags[0] == "br":
                previous_text = ""
            elif box.is_separated:
                gap = BOX_GAP
            follows_sibling = True
            text, next_element = element.tail, element.getnext()
        elif (open_elements and (next_element in skip or next_element in gutters)) or (
            next_box := get_box(next_element, is_root=not open_elements)
        ) is None:
            element = next_element
            text, next_element = element.tail, element.getnext()
        else:
            element, box = next_element, next_box
            if parent_box.hides_text and box.visibility != "visible":
                box = make_invisible_box(box)
            elif parent_box.item_layout is not None and (box.is_transparent or not box.is_block):
                box = _make_flex_item(box, parent_box)
            open_elements.append((element, parent_box))
            parent_box = box
            for tag in box.tags:
                yield START, tag, element
            if box.is_block:
                previous_text = ""
            elif box.is_separated:
                gap = BOX_GAP
            elif follows_sibling and not gap:
                gap = SIBLING_GAP
            follows_sibling = False
            text, next_element = element.text, element[0] if len(element) else None
            if box.is_special:
                if verbatim_element is None and not _VERBATIM_TAGS.isdisjoint(box.tags):
                    verbatim_element = element
                    gutters.update(find_unnamed_gutters(element) if element.tag == "pre" else ())
                if box.tags[0] in _CELL_TAGS:
                    empty_cell = element
                elif (own_tag := element.tag) in INLINE_BLOCK_TAGS:
                    previous_text = ""
                    yield TEXT, " ", element
                elif own_tag == "math" or (own_tag == "script" and element is not root):
                    text, next_element = get_formula_text(element), None
                elif own_tag == "iframe":
                    text = None
                elif element is not root:
                    prefix, suffixes[element] = _get_generated_texts(element, box, previous_text)
            if previous_text and text and text[0].isdigit() and previous_text[-1].isdigit():
                prefix = prefix or ("^" if _is_fraction(element) else "")  # Cents must not turn 9 into 999.
        if not text or parent_box.hides_text:
            continue
        if text.isspace():
            if previous_text or verbatim_element is not None:
                previous_text = " "
                yield TEXT, text, element
            continue
        if prefix:
            text, prefix = prefix + text.lstrip(), ""
        elif (
            gap
            and previous_text
            and verbatim_element is None
            and needs_space(previous_text, text, gap, separates_numbers=separates_numbers)
        ):
            yield TEXT, " ", element
        previous_text = text
        gap, follows_sibling, empty_cell = NO_GAP, False, None
        yield TEXT, text, element


def _make_flex_item(box: Box, container: Box) -> Box:
    """Return the inline `box` as a child of a flex or grid `container`."""
    if box.is_transparent:
        return replace(box, item_layout=container.item_layout)
    if container.item_layout == "column":
        return replace(box, tags=("div", *box.tags), is_block=True)
    return replace(box, is_separated=True)


def _get_generated_texts(element: Element, box: Box, previous_text: str) -> tuple[str, str]:
    """Return the texts to put before and after the content of `element`."""
    for tag in box.tags:
        if tag in ("sup", "sub"):
            return get_script_markers(element, tag, previous_text)
        if tag in ("q", "rt") and (element.text or len(element)):
            return ("“", "”") if tag == "q" else ("(", ")")
    return "", ""


def _is_fraction(element: Element) -> bool:
    """Return whether the digits of `element` are displayed smaller than the preceding digits."""
    return element.tag == "small" or has_cents_class(element)
