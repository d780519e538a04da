"""Finds a page's elements with uncommon tags in one tree traversal, which all its readers share."""

from collections.abc import Iterator
from weakref import WeakValueDictionary

from trailhound.web.html.elements import Element, make_word_set

_INDEXED_TAGS = make_word_set(
    "base button footer h1 header input link main meta nav script style template time title"
)


class TagIndex:
    """The elements of one tree that have one of _INDEXED_TAGS."""

    def __init__(self, tree: Element) -> None:
        self._tree = tree
        self._elements_by_tag: dict[object, list[Element]] = {}
        self._elements = list(tree.iter(*_INDEXED_TAGS))
        for element in self._elements:
            self._elements_by_tag.setdefault(element.tag, []).append(element)

    def iter_elements(self, *tags: str) -> Iterator[Element]:
        """Iterate over the elements with `tags` in document order. A tag that is not indexed needs a walk."""
        if not _INDEXED_TAGS.issuperset(tags):
            return self._tree.iter(*tags)
        if len(tags) == 1:
            return iter(self._elements_by_tag.get(tags[0], ()))
        return iter([element for element in self._elements if element.tag in tags])


_indexes: WeakValueDictionary[Element, TagIndex] = WeakValueDictionary()


def get_tag_index(tree: Element) -> TagIndex:
    """Return the index of the root element `tree`. It is cached while its `Page` exists."""
    if (index := _indexes.get(tree)) is None:
        index = _indexes[tree] = TagIndex(tree)
    return index


def iter_elements(tree: Element, *tags: str) -> Iterator[Element]:
    """Return the equivalent of `tree.iter(*tags)` for the root element `tree`, from its index."""
    return get_tag_index(tree).iter_elements(*tags)
