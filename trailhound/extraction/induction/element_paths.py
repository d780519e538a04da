"""Builds CSS and XPath paths to an element that are likely to match on other pages too."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from trailhound.extraction.table_cells import CELL_TAGS
from trailhound.web.html.page import Page
from trailhound.web.html.visible_text import BLOCK_TAGS, HEADING_TAGS, Element

ElementTrait = tuple[str, str, str]
"""A tag, an attribute name and its value. For `class`, the value is a single class."""

_LANDMARK_TAGS = {
    *HEADING_TAGS,
    "html",
    "head",
    "body",
    "main",
    "article",
    "aside",
    "header",
    "title",
    "time",
}
_NAMING_ATTRIBUTES = (
    "itemprop",
    "property",
    "data-testid",
    "data-field",
    "data-label",
    "class",
    "id",
    "name",
    "rel",
)
_SAFE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,150}")
_SAFE_VALUE = re.compile(r"[\w:. -]{1,60}")
_VOLATILE_VALUE = re.compile(
    r".*\d{3}.*|(row-)?(odd|even)|first|last|active|selected|current|(is|has)-.*|.*--.*"
)
_DEFAULT_MAX_LANDMARKS = 3
_MAX_FINAL_STEP_VARIANTS = 5
_MAX_POSITIONAL_STEPS = 5


class PathStep(NamedTuple):
    """One step of a path, which can be written as CSS or as XPath."""

    tag: str
    attribute: str = ""
    value: str = ""
    """A single class, or the whole attribute value if `is_exact` or `attribute` is not `class`."""
    is_exact: bool = False
    position: int = 0
    """Among the siblings with this tag: 1 is the first, -1 the last, 0 any."""
    is_descendant: bool = False
    """Whether the step matches any descendant of the previous step, and not only its children."""

    @property
    def is_landmark(self) -> bool:
        """Whether an attribute or a semantic tag identifies the element."""
        return bool(self.attribute) or self.tag in _LANDMARK_TAGS

    @property
    def css(self) -> str:
        prefix = None if self.is_exact else {"class": ".", "id": "#"}.get(self.attribute)
        attribute_test = f"{prefix}{self.value}" if prefix else f"[{self.attribute}='{self.value}']"
        position_test = {0: "", -1: ":last-of-type"}.get(self.position, f":nth-of-type({self.position})")
        if self.tag == "*":
            position_test = position_test.replace("of-type", "child")
        return self.tag + (attribute_test if self.attribute else "") + position_test

    @property
    def xpath(self) -> str:
        attribute_test = f"[@{self.attribute} = '{self.value}']"
        if self.attribute == "class" and not self.is_exact:
            attribute_test = f"[has-class('{self.value}')]"
        position_test = {0: "", -1: "[last()]"}.get(self.position, f"[{self.position}]")
        return self.tag + position_test + (attribute_test if self.attribute else "")


ElementPath = tuple[PathStep, ...]


def to_css(path: ElementPath) -> str:
    css = ":scope" + "".join((" " if step.is_descendant else " > ") + step.css for step in path)
    return css.removeprefix(":scope ") if path and path[0].is_descendant else css


def to_xpath(path: ElementPath) -> str:
    """Return `path` as a suffix for the XPath of the element that it starts from."""
    return "".join(("//" if step.is_descendant else "/") + step.xpath for step in path)


def to_xpath_literal(text: str) -> str:
    if "'" not in text:
        return f"'{text}'"
    return f'"{text}"' if '"' not in text else "concat('" + text.replace("'", "', \"'\", '") + "')"


def build_text_predicate(element: Element) -> str:
    """Return an XPath predicate that matches elements with the same text as `element`."""
    return f"normalize-space() = {to_xpath_literal(str(element.xpath('normalize-space()')))}"


def get_selector_tag(element: Element) -> str:
    """Return the tag of `element`, or `*` if the tag cannot be written in a selector."""
    tag = str(element.tag)
    return tag if _SAFE_NAME.fullmatch(tag) else "*"


def get_children(element: Element) -> list[Element]:
    """Return the child elements, without comments."""
    return list(element.iterchildren("*"))


def get_element_chain(ancestor: Element, element: Element) -> list[Element]:
    """Return the elements from `ancestor` (exclusive) down to `element` (inclusive)."""
    lineage = [element, *element.iterancestors()]
    return lineage[: lineage.index(ancestor)][::-1]


def find_enclosing_block(element: Element) -> Element:
    """Return the nearest block element at or above `element` other than `html`, or else `element`."""
    blocks = (node for node in (element, *element.iterancestors()) if node.tag in BLOCK_TAGS)
    return next((block for block in blocks if block.tag != "html"), element)


def is_ancestor_or_self(ancestor: Element, element: Element) -> bool:
    return ancestor is element or ancestor in element.iterancestors()


def get_traits(element: Element) -> list[ElementTrait]:
    """Return the traits that name the element's role, best first.

    Values that identify a single item or a transient state, such as `item-1234` or `active`, are excluded.
    """
    traits = []
    for attribute in _NAMING_ATTRIBUTES:
        attribute_value = element.get(attribute, "")
        safe_pattern = _SAFE_NAME if attribute in ("class", "id") else _SAFE_VALUE
        for value in attribute_value.split() if attribute == "class" else [attribute_value]:
            if safe_pattern.fullmatch(value) and not _VOLATILE_VALUE.fullmatch(value):
                traits.append((get_selector_tag(element), attribute, value))
    return traits


def find_stable_traits(pages: Sequence[Page], groups: Iterable[Sequence[Element]]) -> set[ElementTrait]:
    """Return the traits that every non-empty group has on its elements or their ancestors.

    With a single page, ids that seem specific to that page are excluded.
    """
    trait_sets = [
        {
            trait
            for element in group
            for node in (element, *element.iterancestors())
            for trait in get_traits(node)
        }
        for group in groups
        if group
    ]
    shared_traits = set.intersection(*trait_sets)
    if len(pages) > 1:
        return shared_traits
    return {
        (tag, attribute, value)
        for tag, attribute, value in shared_traits
        if attribute != "id" or not _is_page_specific_id(pages[0], value)
    }


def _is_page_specific_id(page: Page, element_id: str) -> bool:
    """Return whether `element_id` has a number, or a word of the page's title or last URL segment."""
    subject = f"{page.url.rstrip('/').rpartition('/')[2]} {page.title}".lower()
    return any(word in subject or word.isdigit() for word in re.findall(r"[a-z]{2,}|\d+", element_id.lower()))


def build_steps(element: Element, stable_traits: set[ElementTrait]) -> list[PathStep]:
    """Return the alternative steps that match `element`, best first. The last is its bare tag."""
    trait_steps = (PathStep(*trait) for trait in get_traits(element) if trait in stable_traits)
    return [*trait_steps, PathStep(get_selector_tag(element))]


def build_full_path(elements: list[Element], stable_traits: set[ElementTrait]) -> ElementPath:
    """Return the path that has the best step for each of `elements`."""
    return tuple(build_steps(element, stable_traits)[0] for element in elements)


def generalize_path(path: ElementPath, max_landmarks: int = _DEFAULT_MAX_LANDMARKS) -> ElementPath:
    """Return the last `max_landmarks` landmarks of `path` as descendant steps, and the steps after them."""
    indexes = [index for index, step in enumerate(path) if step.is_landmark]
    if not indexes:
        return path
    landmarks = (path[index]._replace(is_descendant=True) for index in indexes[-max_landmarks:])
    return (*landmarks, *path[indexes[-1] + 1 :])


def iter_paths(
    ancestor: Element, element: Element, stable_traits: set[ElementTrait]
) -> Iterator[tuple[ElementPath, float]]:
    """Yield `(path, cost)` for the alternative paths from `ancestor` to `element`."""
    elements = get_element_chain(ancestor, element)
    path = build_full_path(elements, stable_traits)
    if not path:
        yield path, 0
        return
    if path[0].tag in CELL_TAGS and not path[0].attribute:
        # The column determines a cell's meaning, even if something else distinguishes the cell in this row.
        column_step = path[0]._replace(position=_get_sibling_position(elements[0]))
        for subpath, cost in iter_paths(elements[0], element, stable_traits):
            yield (column_step, *subpath), cost
        return
    parent_path = path[:-1]
    for rank, step in enumerate(build_steps(element, stable_traits)[:_MAX_FINAL_STEP_VARIANTS]):
        cost = 0.1 * rank + (0 if step.is_landmark else 0.5)
        descendant_step = step._replace(is_descendant=True)
        yield generalize_path((*parent_path, step)), cost
        yield (*parent_path, step), cost + 0.2
        yield (*generalize_path(parent_path, max_landmarks=1), descendant_step), cost + 0.8
        yield (descendant_step,), cost + 1.2
    if _SAFE_VALUE.fullmatch(classes := element.get("class", "")):
        yield generalize_path((*parent_path, PathStep(path[-1].tag, "class", classes, is_exact=True))), 0.7
    yield from _iter_positional_paths(elements, path)


def _get_sibling_position(element: Element) -> int:
    """Return the 1-based position of `element` among the siblings with its tag."""
    return 1 + len(list(element.itersiblings(get_selector_tag(element), preceding=True)))


def _iter_positional_paths(elements: list[Element], path: ElementPath) -> Iterator[tuple[ElementPath, float]]:
    """Yield variants of `path` with a position on one of its last steps, or on every step from there on."""
    positional_path = list(path)
    for index in reversed(range(len(path))[-_MAX_POSITIONAL_STEPS:]):
        element, step = elements[index], path[index]
        positional_path[index] = step._replace(position=_get_sibling_position(element))
        yield (*path[:index], positional_path[index], *path[index + 1 :]), 1.6
        if next(element.itersiblings(step.tag), None) is None:
            yield (*path[:index], step._replace(position=-1), *path[index + 1 :]), 1.6 + 0.1
        yield tuple(positional_path), 2.2
