"""A page as one string, and a tree of nodes that each cover a range of that string.

Typed values are found once in the string, and any node's values are then a range lookup.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

from lxml import etree

from trailhound.extraction.price_text import has_strikethrough_markup
from trailhound.web.html.boxes import PANEL, Box
from trailhound.web.html.layout import Layout, get_layout
from trailhound.web.html.page import Page
from trailhound.web.html.visible_text import Element, make_word_set

BOUNDARY = "\x1f"
"""Marks the start or end of an inline element in `TextTree.text`. `\\s` matches it."""

_LINE_TAGS = ("br", "button")
_SKIPPED_TAGS = make_word_set("svg iframe textarea select pre script")
_HIDING_CLASSES = make_word_set("hidden hide d-none is-hidden invisible")
_BLOCK_CLASSES = make_word_set("block d-block")
_RESPONSIVE_CLASS = re.compile(r":(?:block|flex|grid|inline|table)|\bd-\w\w-(?!none)")
_SCREEN_READER_CLASS = re.compile(r"sr-only|visually-?hidden|screen-?reader|a11y|offscreen", re.IGNORECASE)
_BILLING_TOGGLE = re.compile(r"month|annual|year", re.IGNORECASE)
_NAMING_ATTRIBUTES = ("class", "id", "itemprop", "data-testid", "data-test", "data-label", "data-ui", "rel")
_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_UTILITY_CLASS = re.compile(
    r"\S*[:\[]\S*|\b(?:text|bg|border|font|items|justify|tracking|leading)-\S+"
    r"|(?<!\S)(?:block|flex|inline-block|uppercase|truncate)(?!\S)"
)
_WORD_BOUNDARY = re.compile(r"[._-]+|(?<=[a-z])(?=[A-Z])")
_WHITESPACE = re.compile(r"\s+")
_BOUNDARY_BETWEEN_WORDS = re.compile(rf"(?<=\d){BOUNDARY}+(?=\d)|(?<=[a-z]){BOUNDARY}{{2,}}(?=[A-Z\d])")
_MAX_DEPTH = 200


class Node:
    """An element, with the range of its text in `TextTree.text`."""

    __slots__ = (
        "children",
        "depth",
        "element",
        "end",
        "is_block",
        "is_boilerplate",
        "is_hidden",
        "is_struck",
        "parent",
        "start",
        "tag",
        "words",
    )

    def __init__(self, element: Element, box: Box, parent: Node | None, start: int) -> None:
        self.element = element
        self.tag = str(element.tag)
        self.is_block = box.is_block or self.tag in _LINE_TAGS or _has_block_class(element)
        self.parent = parent
        self.children: list[Node] = []
        """The children that have text."""
        self.depth: int = parent.depth + 1 if parent else 0
        self.start = self.end = start
        self.words = split_identifiers(" ".join(element.get(name, "")[:300] for name in _NAMING_ATTRIBUTES))
        """The lower-case words of the class, the id and other attributes that name the element."""
        self.is_struck: bool = (
            bool(parent and parent.is_struck) or "del" in box.tags or has_strikethrough_markup(element)
        )
        self.is_hidden: bool = (
            bool(parent and parent.is_hidden) or PANEL in box.tags or _has_hiding_class(element)
        )
        """Whether it is probably not displayed until the visitor operates a control."""
        self.is_boilerplate: bool = bool(parent and parent.is_boilerplate)

    def iter_ancestors(self) -> Iterator[Node]:
        """Yield this node, and then its ancestors."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def iter_descendants(self) -> Iterator[Node]:
        """Yield this node, and then its descendants in document order."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.children))

    def contains(self, offset: int) -> bool:
        return self.start <= offset < self.end


class TextTree:
    """The text of a page, with a line break around each block, and the nodes that have text."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.nodes: list[Node] = []
        """In document order."""
        self._pieces: list[str] = []
        self._length = 0
        self._text_offsets: list[int] = []
        self._text_owners: list[Node] = []
        self.root = self._build_nodes()
        self.text = "".join(self._pieces)
        self.nodes = list(self.root.iter_descendants())

    def get_text(self, start: int, end: int) -> str:
        """Return the text of a range on one line, as it is displayed."""
        return clean_text(self.text[start:end])

    def get_owner(self, offset: int) -> Node:
        """Return the innermost node that contains the text at `offset`."""
        return self._text_owners[max(0, bisect_right(self._text_offsets, offset) - 1)]

    def get_line_range(self, start: int, end: int) -> tuple[int, int]:
        """Return the range of the whole lines that the range touches."""
        line_end = self.text.find("\n", end)
        return self.text.rfind("\n", 0, start) + 1, line_end if line_end >= 0 else len(self.text)

    def _build_nodes(self) -> Node:
        tree, boilerplate = self.page.tree, self.page.boilerplate
        root = node = Node(tree, Box(("html",)), None, 0)
        styles = get_layout(tree)
        walker = etree.iterwalk(tree, events=("start", "end"))
        for event, element in walker:
            if element is tree:
                continue
            if event == "end":
                if element is node.element and node.parent:
                    self._close_node(node, node.parent)
                    node = node.parent
                self._append_text(element.tail, node)
            elif node.depth >= _MAX_DEPTH or (box := _get_box(styles, element)) is None:
                walker.skip_subtree()
            else:
                node = Node(element, box, node, self._length)
                self._append_separator(node)
                node.start = self._length
                node.is_boilerplate |= element in boilerplate
                self._append_text(element.text, node)
        root.end = self._length
        return root

    def _close_node(self, node: Node, parent: Node) -> None:
        node.end = self._length
        if self._text_offsets and self._text_offsets[-1] >= node.start:
            parent.children.append(node)
        self._append_separator(node)

    def _append_separator(self, node: Node) -> None:
        if not self._pieces or self._pieces[-1] != "\n":
            self._pieces.append("\n" if node.is_block else BOUNDARY)
            self._length += 1

    def _append_text(self, text: str | None, owner: Node) -> None:
        if not text:
            return
        text = _WHITESPACE.sub(" ", text).replace("\xad", "").replace("\u200b", "") or " "
        if text != " ":
            self._text_offsets.append(self._length)
            self._text_owners.append(owner)
        elif not self._pieces or self._pieces[-1] == "\n":
            return
        self._pieces.append(text)
        self._length += len(text)


def clean_text(text: str) -> str:
    """Return a slice of `TextTree.text` on one line. Digits of different elements are not joined."""
    if BOUNDARY in text:
        text = _BOUNDARY_BETWEEN_WORDS.sub(" ", text).replace(BOUNDARY, "")
    return " ".join(text.split())


@lru_cache(maxsize=8192)
def split_identifiers(text: str) -> frozenset[str]:
    """Return the lower-case words of identifiers such as `productCard__sale-price`."""
    return frozenset(word.lower() for word in _WORD.findall(_UTILITY_CLASS.sub("", text)))


def convert_to_words(identifier: str) -> str:
    """Return a key such as `monthlyPrice` or `monthly_price` as lower-case words."""
    return _WORD_BOUNDARY.sub(" ", identifier).strip().lower() or identifier


def is_screen_reader_text(node: Node) -> bool:
    return _SCREEN_READER_CLASS.search(node.element.get("class", "")) is not None


def _has_block_class(element: Element) -> bool:
    return not _BLOCK_CLASSES.isdisjoint(element.get("class", "").split())


def _has_hiding_class(element: Element) -> bool:
    classes = element.get("class", "")
    is_hidden = not _HIDING_CLASSES.isdisjoint(classes.split()) and not _RESPONSIVE_CLASS.search(classes)
    return is_hidden and element.tag != "body"


def _get_box(styles: Layout, element: Element) -> Box | None:
    """Return None if `element` has no text for records. The hidden side of a billing toggle has."""
    if not isinstance(element.tag, str) or element.tag in _SKIPPED_TAGS:
        return None
    if box := styles.get_box(element):
        return box
    attributes = " ".join(f"{name} {value}" for name, value in element.items())
    if element.tag in ("div", "span", "p", "section") and _BILLING_TOGGLE.search(attributes):
        return Box((element.tag, PANEL), is_block=True)
    return None
