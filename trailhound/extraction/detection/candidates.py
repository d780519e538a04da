"""Splits an item into the texts that could be the value of a field."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from trailhound.extraction.detection.groups import Item
from trailhound.extraction.detection.text_tree import Node, TextTree, is_screen_reader_text, split_identifiers

_MAX_TEXT_LENGTH = 1200
_MAX_SPLIT_LENGTH = 160
_MAX_LABEL_LENGTH = 40
_SEPARATOR = re.compile(r"\s[·•|/–—-]\s|[·•|\n]|(?:[:,]?\s\(?|:)(?=[$€£¥₹] ?\d|\d[\d.,]* ?€)")
_INLINE_LABEL = re.compile(
    r"\s*([^\d:：\n]{2,40}?)\s*(?::\s|：|\s#)\s*(?=\S)|\s*((?i:by|von|par|por|at))\s+(?=\S)"
)
_COMMA = re.compile(r", | \(")
_LABEL_TAGS = ("dt", "th", "label")
_EDGE_PUNCTUATION = " ,;·•|–—-:"


class ValueCandidate(Struct, eq=False):
    """A text in an item, with what the markup says about it."""

    text: str
    start: int
    end: int
    node: Node
    """The innermost node that contains the whole text."""
    tags: frozenset[str]
    """The tags of the nodes that contain this text and no other."""
    words: frozenset[str]
    """The `Node.words` of those nodes, and the names of the icons in them."""
    label: str
    """The header, term or `Label:` that the page gives this text."""
    path: str
    """The tags from the item to `node`, and which part of its text this is."""
    is_part: bool = False
    """Whether this is only a part of the text of `node`."""
    line_count: int = 1
    slots: tuple[str, ...] = ()
    """Keys that the corresponding candidates of other items share: by classes, and by position."""


def find_candidates(text_tree: TextTree, item: Item, labels: Mapping[Node, str]) -> list[ValueCandidate]:
    """Return the candidates of `item` in document order. `labels` has the headers of table cells."""
    candidates: list[ValueCandidate] = []
    for root in item:
        stack = [(root, root.tag if len(item) > 1 else "", labels.get(root, ""))]
        while stack:
            node, path, label = stack.pop()
            chain = _get_wrapper_chain(text_tree, node)
            path += "".join(f"/{wrapper.tag}" for wrapper in chain[1:])
            label = labels.get(node) or _find_sibling_label(text_tree, node) or label
            candidates += _read_node(text_tree, chain, path, label)
            is_value = node.end - node.start <= _MAX_SPLIT_LENGTH
            stack += [
                (child, f"{path}/{child.tag}", label if is_value else "")
                for child in reversed(chain[-1].children)
                if not is_screen_reader_text(child)
            ]
    if candidates and (len(item), candidates[0].line_count, len(candidates)) == (1, 1, 1):
        candidates += _split_at_comma(text_tree, candidates[0])
    _assign_slots(candidates)
    return candidates


def _split_at_comma(text_tree: TextTree, whole: ValueCandidate) -> list[ValueCandidate]:
    """Return the parts of an item that is only a line such as `Name, role` or `Name (role)`."""
    match = _COMMA.search(text_tree.text, whole.start, whole.end)
    ranges = [(whole.start, match.start()), (match.end(), whole.end)] if match else []
    return [
        replace(whole, text=text, start=start, end=end, path=f"{whole.path},{index}", is_part=True)
        for index, (start, end) in enumerate(ranges)
        if (text := text_tree.get_text(start, end).removesuffix(")" if match and "(" in match[0] else ""))
    ]


def _get_wrapper_chain(text_tree: TextTree, node: Node) -> list[Node]:
    """Return `node` and its descendants that have the same text."""
    chain = [node]
    while len(node.children) == 1:
        child = node.children[0]
        if text_tree.text[node.start : child.start].strip() or text_tree.text[child.end : node.end].strip():
            break
        chain.append(node := child)
    return chain


def _find_sibling_label(text_tree: TextTree, node: Node) -> str:
    """Return the text of the previous sibling if it labels `node`, as a term does its definition."""
    siblings = node.parent.children if node.parent else []
    if len(siblings) > 200 or node not in siblings[1:]:
        return ""
    previous = siblings[siblings.index(node) - 1]
    if previous.end - previous.start > 2 * _MAX_LABEL_LENGTH or text_tree.text[
        previous.end : node.start
    ].strip(": \n\x1f"):
        return ""
    text = text_tree.get_text(previous.start, node.start)
    is_pair = len(siblings) == 2 and (previous.tag == "td" or not previous.words.isdisjoint(("label", "key")))
    is_label = is_pair or text.endswith(":") or (previous.tag in _LABEL_TAGS and node.tag != previous.tag)
    return text.rstrip(": ") if is_label and len(text) <= _MAX_LABEL_LENGTH else ""


def _read_node(text_tree: TextTree, chain: list[Node], path: str, label: str) -> Iterator[ValueCandidate]:
    """Yield the whole text of the last node of `chain`, and the parts of it that have no element."""
    node = chain[-1]
    tags = frozenset(wrapper.tag for wrapper in chain)
    words = frozenset().union(*(wrapper.words for wrapper in chain), _get_icon_words(chain[0]))
    ranges = {(node.start, node.end): ""} if node.end - node.start <= _MAX_TEXT_LENGTH else {}
    edges = [node.start, *(edge for child in node.children for edge in (child.start, child.end)), node.end]
    own_ranges = [
        (start, end)
        for start, end in zip(edges[::2], edges[1::2], strict=True)
        if text_tree.text[start:end].strip()
    ]
    for index, (start, end) in enumerate(own_ranges):
        if end - start <= _MAX_TEXT_LENGTH:
            ranges.setdefault((start, end), f"#{index}")
        for part_index, part in enumerate(_split_range(text_tree.text, start, end)):
            ranges.setdefault(part, f"#{index}.{part_index}")
    for (start, end), suffix in ranges.items():
        text = text_tree.get_text(start, end)
        text = text.strip(_EDGE_PUNCTUATION) if suffix else text
        if not any(map(str.isalnum, text)):
            continue
        line_count = sum(1 for line in text_tree.text[start:end].split("\n") if line.strip())
        candidate = ValueCandidate(
            text, start, end, node, tags, words, label, path + suffix, bool(suffix), line_count
        )
        yield candidate
        if line_count == 1 and (match := _INLINE_LABEL.match(text_tree.text, start, end)):
            yield ValueCandidate(
                text=text_tree.get_text(match.end(), end),
                start=match.end(),
                end=end,
                node=node,
                tags=tags,
                words=words,
                label=text_tree.get_text(start, match.end()).strip(":：# "),
                path=f"{candidate.path}:",
                is_part=True,
            )


def _split_range(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Return the parts of a range between separators, or none if it has a single part."""
    separators = list(_SEPARATOR.finditer(text, start, end)) if end - start <= 3 * _MAX_SPLIT_LENGTH else []
    edges = [start, *(edge for match in separators for edge in match.span()), end]
    parts = [part for part in zip(edges[::2], edges[1::2], strict=True) if text[part[0] : part[1]].strip()]
    return parts if len(parts) > 1 else []


def _get_icon_words(node: Node) -> frozenset[str]:
    """Return the words in the class of an icon at the start of `node`, or just before it."""
    if node.end - node.start > _MAX_SPLIT_LENGTH:
        return frozenset()
    icons = (next(iter(node.element), None), node.element.getprevious())
    classes = [
        icon.get("class", "")[:200]
        for icon in icons
        if icon is not None and icon.tag in ("i", "svg", "span") and not (icon.text or "").strip()
    ]
    return split_identifiers(" ".join(classes))


def _assign_slots(candidates: list[ValueCandidate]) -> None:
    counts: Counter[str] = Counter()
    for candidate in candidates:
        names = " ".join(sorted(candidate.words))
        part = candidate.path.rpartition("/")[2]
        keys = [f"{part}.{names}|{candidate.label}", candidate.path]
        counts.update(keys)
        candidate.slots = tuple(f"{key}@{counts[key]}" for key in keys)
