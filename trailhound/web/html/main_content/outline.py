"""The outline of a page: the elements that enclose its text segments."""

from trailhound.web.html.elements import Element
from trailhound.web.html.segments import TextSegment

type Signature = tuple[str, str, str, str]
"""An element's tag, `class`, `id` and `role`."""


class Outline:
    """The ancestors of `segments`, as parallel lists indexed by node in document order.

    Node 0 represents `html` and `body`, and is its own parent. A node encloses `segments[start:end]`.
    """

    def __init__(self, tree: Element, segments: list[TextSegment]) -> None:
        self.segments = segments
        self.segment_nodes: list[int] = []
        """The innermost node of each segment."""
        self.elements = [tree]
        self.parents = [0]
        self.starts = [0]
        self._add_nodes(tree)
        self.ends = self._compute_ends()
        self.signatures: list[Signature] = [("body", "", "", "")]
        self.signatures += [  # lxml looks up a bytes key faster than a str.
            (str(item.tag), item.get(b"class", ""), item.get(b"id", ""), item.get(b"role", ""))
            for item in self.elements[1:]
        ]

    def flag_segments(self, nodes: list[int]) -> list[bool]:
        """Return, for each segment, whether one of `nodes` encloses it."""
        flags = [False] * len(self.segments)
        for node in nodes:
            start, end = self.starts[node], self.ends[node]
            flags[start:end] = [True] * (end - start)
        return flags

    def _add_nodes(self, tree: Element) -> None:
        elements, parents, starts = self.elements, self.parents, self.starts
        nodes: dict[Element | None, int] = dict.fromkeys([None, tree, *tree.iterchildren("body")], 0)
        new_elements: list[Element] = []
        for index, segment in enumerate(self.segments):
            element = segment.element
            while element not in nodes:
                new_elements.append(element)
                element = element.getparent()  # type: ignore[assignment]  # None is a key of `nodes`.
            node = nodes[element]
            while new_elements:
                element = new_elements.pop()
                parents.append(node)
                starts.append(index)
                node = nodes[element] = len(elements)
                elements.append(element)
            self.segment_nodes.append(node)

    def _compute_ends(self) -> list[int]:
        parents = self.parents
        ends = [0] * len(parents)
        for end, node in enumerate(self.segment_nodes, start=1):
            ends[node] = end
        for node in range(len(parents) - 1, 0, -1):
            if ends[node] > ends[parents[node]]:
                ends[parents[node]] = ends[node]
        return ends
