"""Merges the states that a page passes through, so that items which leave the DOM are kept, once each.

A virtualised list removes the rows that are out of view, and a "next" button may replace them all.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from lxml import etree

from trailhound.web.html.elements import Element, collapse_whitespace
from trailhound.web.html.script_regions import is_loading_text

_ITEM_TAGS = ("li", "tr", "article", "dt", "dd")
_IGNORED_TAGS = frozenset(
    [
        "head",
        "script",
        "style",
        "nav",
        "dialog",
        "button",
        "select",
        "svg",
        "template",
        "next-route-announcer",
    ]
)
_CELL_TAGS = ("td", "th")
_MIN_SHAPE_SIMILARITY = 0.5
_MAX_SHAPE_DEPTH = 3
_MAX_MERGE_DEPTH = 200
_COUNTER = re.compile(r"[\d\s:]{1,2}|\d+(?::\d\d)+")
_HIDING_STYLE = re.compile(r"display:\s*none")

type _Values = tuple[str, ...]


class SnapshotMerger:
    """Holds in `tree` the page's latest state, with the items of earlier states that it no longer has."""

    def __init__(self, tree: Element) -> None:
        self.tree = tree
        self._size = _count_shown_values(tree)

    def add_snapshot(self, tree: Element, *, is_paging: bool) -> bool:
        """Merge the next state into `tree`, and return whether that added content.

        With `is_paging`, a list whose every item changed is the next page even if its labels are the same.
        """
        _Merge(is_paging=is_paging).merge_children(self.tree, tree, depth=0)
        self.tree, previous_size = tree, self._size
        self._size = max(previous_size, _count_shown_values(tree))
        return self._size > previous_size

    def serialize(self, extra_links: Sequence[str] = ()) -> bytes:
        """Return the merged page as HTML, with a link to each of `extra_links` in a `nav` element."""
        if extra_links and (body := self.tree.find("body")) is not None:
            navigation = etree.SubElement(body, "nav")
            for url in extra_links:
                etree.SubElement(navigation, "a", href=url, rel="next").text = "Next page"
        return etree.tostring(self.tree, method="html", encoding="utf-8", doctype="<!DOCTYPE html>")


class _Merge:
    """One merge of an old tree into a new one. It moves elements, so the old tree is unusable afterwards."""

    def __init__(self, *, is_paging: bool) -> None:
        self._is_paging = is_paging
        self._get_values = cache(self._compute_values)

    def merge_children(self, old: Element, new: Element, depth: int) -> None:
        """Move into `new` the items under `old` that it lacks."""
        old_children, new_children = self._list_children(old), self._list_children(new)
        successors = self._match_unchanged(old_children, new_children)
        kept = self._find_equal_items(old_children, new_children, successors) if self._is_paging else set()
        successors = {child: successor for child, successor in successors.items() if child not in kept}
        for old_child, new_child in successors.items():
            _keep_shown(old_child, new_child)
        matched = set(successors.values())
        candidates = [child for child in new_children if child not in matched]
        changed = [child for child in old_children if child not in successors and child not in kept]
        if not changed or depth > _MAX_MERGE_DEPTH:
            return
        item_tags = self._find_item_tags(old_children) | self._find_item_tags(new_children)
        old_items = [child for child in old_children if child.tag in item_tags]
        new_items = [child for child in new_children if child.tag in item_tags]
        value_counts = Counter(value for item in old_items for value in set(self._get_values(item)))
        updates = self._match_updates(old_items, new_items, successors)
        for child in changed:
            if child.tag in item_tags:
                successor = updates.get(child)
                if successor is None:
                    successor = self._find_extension(child, candidates, value_counts)
                is_merged = successor is not None and bool(self._find_nested_items(child))
                is_kept = successor is None and not _COUNTER.fullmatch("".join(self._get_values(child)))
            else:
                successor = _find_counterpart(child, candidates)
                is_kept = self._is_replaced_content(child, successor, new)
                is_merged = not is_kept
            if is_kept:
                kept.add(child)
            elif successor is not None:
                successors[child] = successor
                candidates = [candidate for candidate in candidates if candidate is not successor]
                if is_merged:
                    self.merge_children(child, successor, depth + 1)
        _insert_kept(new, old_children, kept, successors, first_item=next(iter(new_items), None))

    def _compute_values(self, element: Element) -> _Values:
        """Return the texts, link URLs and image URLs in `element`, which together identify its content."""
        if not isinstance(element.tag, str) or element.tag in _IGNORED_TAGS:
            return ()
        values = []
        for node in element.iter(etree.Element):
            texts = [None if node.tag in ("script", "style") else node.text, *(child.tail for child in node)]
            values += [collapse_whitespace(text) for text in texts if text and not text.isspace()]
            # Beside text, an image's URL is left out, because lazy loading changes it.
            if href := node.get("href"):
                values.append(href)
        values = [value for value in values if not is_loading_text(value)]
        return tuple(values or filter(None, (image.get("src") for image in element.iter("img"))))

    def _list_children(self, element: Element) -> list[Element]:
        return [child for child in element if self._get_values(child)]

    def _match_unchanged(self, old: list[Element], new: list[Element]) -> dict[Element, Element]:
        """Pair the children with equal content. Among equal ones in `old`, the latest are still shown."""
        old_groups, new_groups = self._group_by_content(old), self._group_by_content(new)
        return {
            child: successor
            for content, successors in new_groups.items()
            for child, successor in zip(old_groups[content][-len(successors) :], successors, strict=False)
        }

    def _group_by_content(self, elements: list[Element]) -> dict[tuple[object, _Values], list[Element]]:
        groups: dict[tuple[object, _Values], list[Element]] = defaultdict(list)
        for element in elements:
            groups[element.tag, self._get_values(element)].append(element)
        return groups

    def _find_equal_items(
        self, old: list[Element], new: list[Element], unchanged: dict[Element, Element]
    ) -> set[Element]:
        """Return the `unchanged` items that only equal an item of the next page, as two payments may.

        An item is the same one if it has a link, is a header, stays first or last, or keeps a neighbour.
        """
        if not 0 < 2 * len(unchanged) < min(len(old), len(new)):
            return set()
        # The lists overlap where two neighbours stay neighbours. None stands for the start and the end.
        new_pairs = set(pairwise([None, *new, None]))
        overlap = {
            child
            for pair in pairwise([None, *old, None])
            if tuple(unchanged.get(child, child) if child is not None else None for child in pair)
            in new_pairs
            for child in pair
        }
        item_tags = self._find_item_tags(new)
        return {
            child
            for child in unchanged
            if child.tag in item_tags
            and child not in overlap
            and not (_get_first_href(child) or self._find_nested_items(child))
            and (child.tag != "tr" or child.find("td") is not None)
        }

    def _find_item_tags(self, siblings: list[Element]) -> set[object]:
        """Return the tags whose elements among `siblings` are the items of a list, unlike layout blocks."""
        tags: set[object] = set()
        for tag in {sibling.tag for sibling in siblings}:
            shapes = [_get_shape(sibling) for sibling in siblings if sibling.tag == tag][:12]
            similar_count = sum(
                1
                for first, second in pairwise(shapes)
                if len(first & second) >= _MIN_SHAPE_SIMILARITY * len(first | second)
            )
            if tag in _ITEM_TAGS or (
                tag not in _CELL_TAGS and similar_count and 2 * similar_count >= len(shapes) - 1
            ):
                tags.add(tag)
        return tags

    def _match_updates(
        self, old: list[Element], new: list[Element], unchanged: dict[Element, Element]
    ) -> dict[Element, Element]:
        """Pair the items of a list whose values changed in place, as live prices do. Else return none."""
        labels = [self._get_values(item)[0] for item in old]
        has_same_labels = labels == [self._get_values(item)[0] for item in new[: len(old)]]
        is_next_page = self._is_paging and len(new) == len(old) and not any(item in unchanged for item in old)
        if not has_same_labels or is_next_page or len(set(labels)) < len(labels):
            return {}
        return dict(zip(old, new, strict=False))

    def _find_extension(
        self, item: Element, candidates: list[Element], value_counts: Counter[str]
    ) -> Element | None:
        """Return the candidate that is `item` with more content, or with another part of its nested list."""
        values = self._get_values(item)
        own_values = {value for value in values if value_counts[value] == 1}
        for candidate in candidates if own_values else ():
            other_values = self._get_values(candidate)
            if candidate.tag != item.tag or other_values[0] != values[0]:
                continue
            href = _get_first_href(item)
            if href in own_values and values[0] in own_values and href == _get_first_href(candidate):
                return candidate
            if len(other_values) > len(values) and own_values.issubset(other_values):
                return candidate
            if values[0] in own_values and self._is_same_section(item, candidate):
                return candidate
        return None

    def _is_same_section(self, old: Element, new: Element) -> bool:
        """Return whether `old` has a list that `new` extends, or `new` differs in that list only."""
        old_items, new_items = (set(map(self._get_values, self._find_nested_items(e))) for e in (old, new))
        other_values = set(self._get_values(old)).difference(*old_items)
        return bool(old_items) and (old_items < new_items or other_values.issubset(self._get_values(new)))

    def _find_nested_items(self, element: Element) -> list[Element]:
        """Return the items of the first list of three or more in `element`, or an empty list."""
        for parent in element.iter(etree.Element):
            if len(parent) > 2 and len(children := self._list_children(parent)) > 2:
                tags = self._find_item_tags(children)
                items = [child for child in children if child.tag in tags]
                if len(items) > 2 and (items[0].tag in _ITEM_TAGS or all(len(item) for item in items)):
                    return items
        return []

    def _is_replaced_content(self, old: Element, successor: Element | None, new_parent: Element) -> bool:
        """Return whether to keep all of `old`, which is no item: a removed list, or a page's one record."""
        values = set(self._get_values(old))
        if successor is None:
            return bool(self._find_nested_items(old)) and 2 * len(
                values & set(self._get_values(new_parent))
            ) < len(values)
        is_replaced = 2 * len(values & set(self._get_values(successor))) < len(values)
        has_control = next(old.iter("button", "form", *_ITEM_TAGS), None) is not None
        is_record = len(values) > 1 and old.tag != "body" and not (has_control or self._has_list(old))
        return self._is_paging and is_replaced and is_record

    def _has_list(self, element: Element) -> bool:
        return any(
            len(parent) > 1
            and self._find_item_tags(
                [child for child in self._list_children(parent) if len(child) or child.get("class")]
            )
            for parent in element.iter(etree.Element)
        )


def _get_shape(element: Element, depth: int = 0) -> set[str]:
    """Return the paths of tags and first class names in the top levels of `element`."""
    name = (
        f"{element.tag!s}.{element.get('class', '').partition(' ')[0] if depth or not len(element) else ''}"
    )
    if not len(element) or depth == _MAX_SHAPE_DEPTH:
        return {name}
    children = list(element.iterchildren(etree.Element))[:8]
    return {f"{name}/{path}" for child in children for path in _get_shape(child, depth + 1)} or {name}


def _get_first_href(element: Element) -> str:
    """Return the first link URL in `element` that can identify it, or ""."""
    hrefs = (link.get("href", "") for link in element.iter("a"))
    return next((href for href in hrefs if len(href) > 1 and not href.startswith("javascript:")), "")


def _find_counterpart(element: Element, candidates: list[Element]) -> Element | None:
    """Return the candidate with the tag of `element` that is most like it, or None."""
    shape = _get_shape(element)
    return max(
        (candidate for candidate in candidates if candidate.tag == element.tag),
        key=lambda candidate: (
            (candidate.get("id"), candidate.get("class")) == (element.get("id"), element.get("class")),
            len(shape & _get_shape(candidate)),
        ),
        default=None,
    )


def _insert_kept(
    parent: Element,
    old_children: list[Element],
    kept: set[Element],
    successors: dict[Element, Element],
    *,
    first_item: Element | None,
) -> None:
    """Move the `kept` children into `parent`, each after the element that preceded it in `old_children`."""
    previous = None
    for child in old_children:
        if child in kept:
            child.tail = None
            if previous is not None:
                previous.addnext(child)
            elif first_item is not None:
                first_item.addprevious(child)
            else:
                parent.insert(0, child)
        previous = child if child in kept else successors.get(child, previous)


def _is_hidden(element: Element) -> bool:
    return element.get("hidden") is not None or _HIDING_STYLE.search(element.get("style", "")) is not None


def _keep_shown(old: Element, new: Element) -> None:
    """Unhide the items under `new` that were shown under `old`, as a pager may only toggle its rows."""
    for old_node, new_node in zip(old.iter(etree.Element), new.iter(etree.Element), strict=False):
        if _is_hidden(new_node) and not _is_hidden(old_node) and _has_twin(new_node):
            new_node.attrib.pop("hidden", None)
            new_node.set("style", _HIDING_STYLE.sub("", new_node.get("style", "")))


def _has_twin(element: Element) -> bool:
    return any(
        sibling is not None and sibling.tag == element.tag and _get_shape(sibling) == _get_shape(element)
        for sibling in (element.getprevious(), element.getnext())
    )


def _count_shown_values(tree: Element) -> int:
    """Return the number of elements with text or an image, without those that markup hides."""
    count, stack = 0, [tree]
    while stack:
        element = stack.pop()
        if element.tag in _IGNORED_TAGS or _is_hidden(element):
            continue
        text = (element.text or "").strip()
        if element.tag == "img" or (text and not is_loading_text(text)):
            count += 1
        stack.extend(element.iterchildren(etree.Element))
    return count
