"""Generates selectors from a record's scope to a text node: by structure, by label, or outside the scope."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple, cast

from trailhound.extraction.induction.element_paths import (
    ElementPath,
    ElementTrait,
    PathStep,
    build_full_path,
    build_steps,
    build_text_predicate,
    generalize_path,
    get_element_chain,
    get_selector_tag,
    is_ancestor_or_self,
    iter_paths,
    to_css,
    to_xpath,
    to_xpath_literal,
)
from trailhound.extraction.induction.value_locator import TextNode
from trailhound.extraction.table_cells import CELL_TAGS, find_enclosing_cell, find_table, is_in_same_column
from trailhound.web.html.visible_text import HEADING_TAGS, Element, get_element_text

_LABEL_TAGS = {*HEADING_TAGS[1:], "th", "dt", "label", "b", "strong"}
_LINE_TAGS = ("p", "div", "span", "li", "dd")
_MAX_LABEL_LENGTH = 60
_MAX_LABEL_DEPTH = 3
_MAX_PATHS_PER_LABEL = 8
_MAX_RECORD_SIBLINGS = 12
_LEADING_WORD = re.compile(r"[^\W\d]{2,20}[:：]|[^\W\d]{4,20}(?= )")


class PositionalStep(NamedTuple):
    """A path step that only its position distinguishes from its siblings."""

    siblings_xpath: str
    """Matches the element and those siblings, relative to the record's scope."""
    position: int
    """As in `PathStep`. With 0, the first match is read."""

    @property
    def is_first(self) -> bool:
        return self.position in (0, 1)


class SelectorCandidate(NamedTuple):
    """A selector for a text node, relative to the record's scope."""

    xpath: str
    cost: float
    css: str = ""
    """The equivalent CSS selector, if there is one."""
    is_named: bool = False
    """Whether a label or an attribute identifies the value."""
    is_in_record: bool = True
    """False if the value is outside the record, so that other records may share it."""
    positional_steps: tuple[PositionalStep, ...] = ()
    is_in_column: bool = False
    """Whether the selector matches in every column of a table row, and the scope's column decides."""

    @property
    def is_labelled(self) -> bool:
        return "normalize-space()" in self.xpath

    @property
    def selector(self) -> str:
        return self.css or self.xpath


def get_record_siblings(scope: Element) -> list[Element]:
    """Return the following siblings that belong to the record that starts at `scope`.

    For a `dt` that is its `dd`. Otherwise they end before the next sibling with the tag and first class of
    `scope`.
    """
    siblings = islice(scope.itersiblings("*"), _MAX_RECORD_SIBLINGS)
    if scope.tag == "dt":
        return [sibling for sibling in siblings if sibling.tag == "dd"][:1]
    signature = scope.tag, scope.get("class", "").split()[:1]
    return list(
        takewhile(lambda sibling: (sibling.tag, sibling.get("class", "").split()[:1]) != signature, siblings)
    )


def iter_candidates(
    scope: Element, node: TextNode, stable_traits: set[ElementTrait], *, is_column: bool
) -> Iterator[SelectorCandidate]:
    """Yield the selectors that lead from `scope` to `node`. `is_column` is as in `learn_field_rule`."""
    is_in_column = (
        is_column and not is_ancestor_or_self(scope, node.element) and is_in_same_column(node.element, scope)
    )
    iter_element_candidates = _iter_column_candidates if is_in_column else _iter_element_candidates
    for candidate in iter_element_candidates(scope, node.element, stable_traits):
        if node.kind in ("text", "line"):
            yield candidate
        elif node.kind == "attribute":
            yield candidate._replace(
                xpath=f"{candidate.xpath}/@{node.attribute}",
                css=candidate.css and f"{candidate.css}::attr({node.attribute})",
                cost=candidate.cost + 1.5,
            )
        elif node.kind == "own text" and candidate.css:
            yield candidate._replace(css=f"{candidate.css}::text", cost=candidate.cost + 0.7)
        elif node.kind == "tail":
            yield _build_tail_candidate(candidate, node.element)


def _build_tail_candidate(candidate: SelectorCandidate, element: Element) -> SelectorCandidate:
    """Extend `candidate`, which selects `element`, to the text that follows `element`."""
    is_label = _compute_label_cost(element) == 0
    predicate = f"[{build_text_predicate(element)}]" if is_label else ""
    xpath = f"{candidate.xpath}{predicate}/following-sibling::node()[1]/self::text()"
    return candidate._replace(
        xpath=xpath.replace(".[", "self::*[", count=1),
        css="",
        cost=candidate.cost + (0.1 if is_label else 1.4),
        is_named=is_label,
        positional_steps=() if is_label else candidate.positional_steps,
    )


def _iter_element_candidates(
    scope: Element, element: Element, stable_traits: set[ElementTrait]
) -> Iterator[SelectorCandidate]:
    """Yield selectors for `element`, which is in `scope`, in a record sibling, or elsewhere on the page."""
    if is_ancestor_or_self(scope, element):
        yield from _iter_descendant_candidates(scope, element, stable_traits)
    elif siblings := [node for node in get_record_siblings(scope) if is_ancestor_or_self(node, element)]:
        for prefix, cost in _iter_sibling_xpaths(scope, siblings[0], stable_traits):
            for candidate in _iter_descendant_candidates(siblings[0], element, stable_traits):
                yield SelectorCandidate(
                    xpath=prefix + candidate.xpath[1:],
                    cost=cost + candidate.cost,
                    is_named=candidate.is_named,
                    positional_steps=(
                        *(() if "starts-with" in prefix else _iter_sibling_steps(scope, siblings[0])),
                        *(
                            PositionalStep(prefix + step.siblings_xpath[1:], step.position)
                            for step in candidate.positional_steps
                        ),
                    ),
                )
    else:
        for candidate in _iter_descendant_candidates(scope.getroottree().getroot(), element, stable_traits):
            yield SelectorCandidate(f"/*{candidate.xpath[1:]}", cost=2 + candidate.cost, is_in_record=False)
        step = build_steps(element, stable_traits)[0]
        if step.is_landmark:
            yield SelectorCandidate(f"preceding::{step.xpath}[1]", cost=2.6, is_in_record=False)


def _iter_sibling_steps(scope: Element, sibling: Element) -> Iterator[PositionalStep]:
    """Yield the position of `sibling` among the lines after the heading `scope`, if nothing else names it."""
    if scope.tag not in HEADING_TAGS or sibling.tag not in _LINE_TAGS or sibling.get("class"):
        return
    record_siblings = get_record_siblings(scope)
    lines = [node for node in record_siblings if node.tag == sibling.tag and not node.get("class")]
    length = record_siblings.index(lines[-1]) + 1
    # This matches no line of a shorter record, and one more line of a longer record.
    yield PositionalStep(
        f"self::*[not(following-sibling::*[position() <= {length}][self::{scope.tag}])]"
        f"/following-sibling::*[position() <= {length + 1}][self::{sibling.tag}][not(@class)]",
        position=lines.index(sibling) + 1,
    )


def build_row_predicate(cell: Element) -> str | None:
    """Return a predicate for the row of `cell` by the text of its first cell, or None if that is no label."""
    label = next(reversed(list(cell.itersiblings(*CELL_TAGS, preceding=True))), None)
    if label is None or not 0 < len(get_element_text(label)) <= _MAX_LABEL_LENGTH:
        return None
    return f"*[1][{build_text_predicate(label)}]"


def _iter_column_candidates(
    scope: Element, element: Element, stable_traits: set[ElementTrait]
) -> Iterator[SelectorCandidate]:
    """Yield selectors from the cell `scope` to `element`, which is in another row of the same column."""
    table = find_table(scope)
    cell = find_enclosing_cell(element, table)
    assert table is not None
    assert cell is not None
    rows_xpath = "(ancestor::table[1]/tr | ancestor::table[1]/*/tr)"
    cells_xpaths = []
    if predicate := build_row_predicate(cell):
        cells_xpaths.append((f"{rows_xpath}[{predicate}]/*[position() > 1]", 0.0))
    if cell.getparent() in (rows := cast("list[Element | None]", scope.xpath(rows_xpath))):
        cells_xpaths.append((f"{rows_xpath}[{rows.index(cell.getparent()) + 1}]/*", 1.6))
    for prefix, cost in cells_xpaths:
        for candidate in _iter_descendant_candidates(cell, element, stable_traits):
            yield SelectorCandidate(
                prefix + candidate.xpath[1:], cost + candidate.cost, is_named=not cost, is_in_column=True
            )


def _iter_descendant_candidates(
    ancestor: Element, element: Element, stable_traits: set[ElementTrait]
) -> Iterator[SelectorCandidate]:
    """Yield selectors from `ancestor` down to `element`: by structure, then by a preceding label."""
    head_cost = 1.5 if any(node.tag == "head" for node in element.iterancestors()) else 0
    for path, cost in iter_paths(ancestor, element, stable_traits):
        yield SelectorCandidate(
            xpath=f".{to_xpath(path)}",
            cost=cost + head_cost,
            css=to_css(path),
            is_named=any(step.attribute for step in path[-1:]),
            positional_steps=tuple(_iter_positional_steps(path)),
        )
    elements = get_element_chain(ancestor, element)
    if elements and (label_text := _get_preceding_label_text(element)):
        step = get_selector_tag(element)
        parent_path = generalize_path(build_full_path(elements[:-1], stable_traits))
        predicate = f"preceding-sibling::node()[1][normalize-space() = {to_xpath_literal(label_text)}]"
        yield SelectorCandidate(f".{to_xpath(parent_path)}/{step}[{predicate}]", cost=0.2, is_named=True)
    for index in range(len(elements))[-_MAX_LABEL_DEPTH:]:
        label = next(elements[index].itersiblings("*", preceding=True), None)
        if label is None or (label_cost := _compute_label_cost(label)) is None:
            continue
        parent_path = generalize_path(build_full_path(elements[:index], stable_traits), max_landmarks=1)
        landmarks = tuple(step for step in parent_path if step.is_descendant)
        label_step = f"{get_selector_tag(label)}[{build_text_predicate(label)}]"
        prefix = f".{to_xpath(landmarks)}//{label_step}/following-sibling::*[1]"
        for path, cost in islice(iter_paths(elements[index], element, stable_traits), _MAX_PATHS_PER_LABEL):
            yield SelectorCandidate(prefix + to_xpath(path), cost=label_cost + cost - 0.1, is_named=True)


def _get_preceding_label_text(element: Element) -> str:
    """Return the text node before `element` if it is a label such as `Author:`, or else ""."""
    text = str(element.xpath("normalize-space(preceding-sibling::node()[1]/self::text())"))
    is_label = len(text) <= _MAX_LABEL_LENGTH and text.rstrip().endswith((":", "："))
    return text if is_label and not any(map(str.isdigit, text)) else ""


def _iter_positional_steps(path: ElementPath) -> Iterator[PositionalStep]:
    """Yield the steps of `path` that depend on position, except cells, whose position is their column."""
    for index, step in enumerate(path):
        is_bare_line = index == len(path) - 1 and step.tag in _LINE_TAGS and not step.attribute
        if (step.position or is_bare_line) and step.tag not in ("td", "th"):
            siblings_path = (*path[:index], PathStep(step.tag, is_descendant=step.is_descendant))
            yield PositionalStep(f".{to_xpath(siblings_path)}", step.position)


def _compute_label_cost(label: Element) -> float | None:
    """Return the cost of treating `label` as the label of what follows it, or None if it cannot be one."""
    text = get_element_text(label)
    if not 0 < len(text) <= _MAX_LABEL_LENGTH or not any(map(str.isalpha, text)):
        return None
    if text.endswith((":", "：")):
        return 0
    if label.tag in _LABEL_TAGS:
        return 0.3 if label.tag in HEADING_TAGS else 0
    is_first_of_pair = label.getprevious() is None and len(list(label.itersiblings("*"))) == 1
    return 0.25 if is_first_of_pair and label.tag != "h1" else 2.5


def _iter_sibling_xpaths(
    scope: Element, sibling: Element, stable_traits: set[ElementTrait]
) -> Iterator[tuple[str, float]]:
    """Yield `(xpath, cost)` for the ways from `scope` to `sibling`, one of its record siblings."""
    if scope.tag == "dt":
        yield "following-sibling::dd[1]", 0.3
        return
    step = build_steps(sibling, stable_traits)[0]
    record_siblings = get_record_siblings(scope)
    position = record_siblings.index(sibling) + 1
    if position == 1:
        yield f"following-sibling::*[1]/self::{step.xpath}", 0.9
    # Stop at the start of the next record, so that a record without the value does not read its neighbour's.
    if scope.tag == sibling.tag:
        record_start = build_steps(scope, stable_traits)[0]
    else:
        record_start = PathStep(get_selector_tag(scope))

    def build_next_sibling_xpath(node_test: str) -> str:
        return f"following-sibling::*[self::{node_test} or self::{record_start.xpath}][1]/self::{node_test}"

    yield build_next_sibling_xpath(step.xpath), 1.0
    yield build_next_sibling_xpath(f"{step.xpath}[not(@class)]"), 1.1
    if label := _LEADING_WORD.match(get_element_text(sibling)):
        predicate = f"starts-with(normalize-space(), {to_xpath_literal(label[0])})"
        yield build_next_sibling_xpath(f"{step.xpath}[{predicate}]"), 0.8
    same_tag_count = sum(1 for node in record_siblings[:position] if node.tag == sibling.tag)
    yield "/".join([build_next_sibling_xpath(step.tag)] * same_tag_count), 2.2
