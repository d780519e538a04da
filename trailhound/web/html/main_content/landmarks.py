"""Finds the boilerplate that a page's markup declares: navigation, and its header, footer and sidebars."""

import re
from bisect import bisect_left
from collections import Counter
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Literal

from trailhound.web.html.elements import compile_substring_search, make_word_set
from trailhound.web.html.main_content.outline import Outline, Signature

type _Kind = Literal["main", "section", "navigation", "edge", "menu", "named_navigation"] | None

_NAVIGATION_NAMES = make_word_set("nav navigation search menubar select")
_EDGE_NAMES = make_word_set("header footer aside banner contentinfo complementary")
_SECTION_TAGS = make_word_set("article section li blockquote figure details dd")
_EDGE_CLASS = re.compile(
    r"(?<!\S)((site|global)?[-_]?(footer|sidebar)|(site|global)[-_]?header|masthead)(?!\S)"
)
"""The classes and ids that stood for the landmark elements before HTML5."""
_NAVIGATION_CLASS = re.compile(r"nav(bar|igation)?\b|breadcrumb|pagination|pager\b")
_MENU_CLASS = re.compile(r"menu|sidebar|footer|header")
"""Inside the content, these may name a restaurant's menu or the parts of a card."""
_NAME_HINT = compile_substring_search("menu sidebar footer header masthead nav breadcrumb pager pagination")
"""A superset of the names that the three patterns match, which is faster to search for."""
_MAX_NAME_LENGTH = 260
_MAX_PAGE_SHARE = 0.8
_MIN_CONTENT_LENGTH = 500
_MIN_MENU_LINK_SHARE = 0.7


class Landmarks:
    """The landmarks of one page."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._kinds = list(map(_classify_landmark, outline.signatures))
        self._in_section = [False] * len(self._kinds)
        self.main_nodes = [node for node, kind in enumerate(self._kinds) if kind == "main"]
        for node, parent in enumerate(outline.parents):
            self._in_section[node] = self._in_section[parent] or self._kinds[parent] in ("main", "section")

    @cached_property
    def title_index(self) -> int | None:
        """The index of the page's title: its first `h1` that is not a link, or else its first `h1`."""
        titles = [item for item in enumerate(self._outline.segments) if item[1].context.level == 1]
        return min(titles, key=lambda item: item[1].link_text_length > 0)[0] if titles else None

    @cached_property
    def boilerplate_nodes(self) -> list[int]:
        """The outermost nodes that are boilerplate, in document order."""
        outline, kinds = self._outline, self._kinds
        nodes: list[int] = []
        candidates = [node for node, kind in enumerate(kinds) if kind not in (None, "main", "section")]
        counts = Counter([outline.signatures[node] for node in candidates])
        for node in candidates:
            if nodes and outline.starts[node] < outline.ends[nodes[-1]]:
                continue
            is_repeated = counts[outline.signatures[node]] > 1
            if self._is_boilerplate(node, kinds[node], is_repeated=is_repeated):
                nodes.append(node)
        return nodes

    def _is_boilerplate(self, node: int, kind: _Kind, *, is_repeated: bool) -> bool:
        """Return whether `node` is boilerplate. `is_repeated` is true for the parts of cards."""
        outline = self._outline
        start, end = outline.starts[node], outline.ends[node]
        next_main = bisect_left(self.main_nodes, node)
        if next_main < len(self.main_nodes) and outline.starts[self.main_nodes[next_main]] < end:
            return False
        if kind in ("edge", "menu") and (self._in_section[node] or self._is_hero(start, end)):
            return False
        if is_repeated and (kind == "edge" or (kind == "named_navigation" and self._in_section[node])):
            return False
        length = self._offsets[end] - self._offsets[start]
        if kind in ("menu", "named_navigation"):
            segments = outline.segments[start:end]
            link_count = len({run.anchor for segment in segments for run in segment.runs} - {None})
            linked_length = sum(segment.link_text_length for segment in segments)
            return link_count > 1 and linked_length > _MIN_MENU_LINK_SHARE * length
        # An unclosed tag can make a landmark contain most of the page.
        return (
            length < _MAX_PAGE_SHARE * self._offsets[-1]
            or length - sum(segment.link_text_length for segment in outline.segments[start:end])
            < _MIN_CONTENT_LENGTH
        )

    def _is_hero(self, start: int, end: int) -> bool:
        """Return whether `segments[start:end]` contain the page's only unlinked title."""
        return self._hero_index is not None and start <= self._hero_index < end

    @cached_property
    def _hero_index(self) -> int | None:
        segments = self._outline.segments
        title_count = sum(1 for segment in segments if segment.context.level == 1)
        index = self.title_index
        return (
            index if index is not None and title_count == 1 and not segments[index].link_text_length else None
        )

    @cached_property
    def _offsets(self) -> list[int]:
        return [0, *accumulate([len(segment.text) for segment in self._outline.segments])]


@lru_cache(maxsize=8192)
def _classify_landmark(signature: Signature) -> _Kind:
    tag, classes, element_id, role = signature
    names = f"{classes} {element_id}"[:_MAX_NAME_LENGTH].lower()
    if "main" in (tag, role):
        return "main"
    if tag in _NAVIGATION_NAMES or role in _NAVIGATION_NAMES:
        return "navigation"
    names = names if _NAME_HINT.search(names) else ""
    if tag in _EDGE_NAMES or role in _EDGE_NAMES or _EDGE_CLASS.search(names):
        return "edge"
    if tag in _SECTION_TAGS:
        return "section"
    if _NAVIGATION_CLASS.search(names):
        return "named_navigation"
    return "menu" if _MENU_CLASS.search(names) else None
