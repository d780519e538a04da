"""Builds `shape` tests for a field that only its position among sibling lines identifies.

A *landmark* is a line that passes the same predicate in every example, such as "contains a price". If the
lines of a record shift, the nearest landmark before or after the field moves too.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trailhound.extraction.induction.element_paths import (
    get_children,
    get_selector_tag,
    get_traits,
    to_xpath_literal,
)
from trailhound.extraction.induction.selector_candidates import PositionalStep
from trailhound.extraction.query import CompiledSelector
from trailhound.text.currencies import CURRENCY_SYMBOLS
from trailhound.web.html.visible_text import Element

_EMAIL_PREDICATE = "contains(., '@')"
_PRICE_PREDICATE = f"translate(., '{CURRENCY_SYMBOLS}', '') != ."
_DIGIT_PREDICATE = "translate(., '0123456789', '') != ."
_LABEL = re.compile(r"[^\d:：]{2,30}[:：](?!/)")
_MAX_LINES = 12
_MAX_SHORT_LINE_LENGTH = 30


class PositionTests(NamedTuple):
    """XPath tests, relative to a record's scope, that its lines are where the examples' lines are."""

    strict: list[str]
    relaxed: list[str]
    """For the identifying field. They equal `strict` unless the field is on the first line."""


def build_position_tests(
    step: PositionalStep, line_count: int, example_scopes: Sequence[Element], peer_scopes: Sequence[Element]
) -> PositionTests:
    """Return the tests for a field at `step`, where every example has `line_count` sibling lines."""
    lines = step.siblings_xpath
    selector = CompiledSelector(lines)
    example_lines = [selector.find_elements(scope) for scope in example_scopes]
    strict = [f"count({lines}) = {line_count}"]
    relaxed = [f"count({lines}) <= {line_count}"]
    field_position = {0: 1, -1: line_count}.get(step.position, step.position)
    have_one_parent = all(len({line.getparent() for line in row}) <= 1 for row in example_lines)
    if not (field_position <= line_count <= _MAX_LINES and have_one_parent):
        return PositionTests(strict, relaxed if step.is_first else strict)

    peer_lines = [row for row in map(selector.find_elements, peer_scopes) if len(row) == line_count]
    positions = range(1, line_count + 1)
    predicates = {
        position: predicate
        for position in positions
        if (predicate := _find_landmark_predicate(position, example_lines, peer_lines))
    }
    nearest_predicates = {
        predicates.get(max((position for position in predicates if position <= field_position), default=0)),
        predicates.get(min((position for position in predicates if position >= field_position), default=0)),
    }
    # Test every line with one of those predicates: each may have shifted into the next one's position.
    for position, predicate in predicates.items():
        if predicate in nearest_predicates:
            strict.append(f"{lines}[{position}][{predicate}]")
            # The first line has not moved if a landmark has only moved up.
            relaxed.append(
                f"(count({lines}) < {line_count} or {lines}[position() <= {position}][{predicate}])"
            )
    if predicates.get(field_position) == _DIGIT_PREDICATE:
        # Other landmarks, such as prices, may contain digits too.
        for predicate in dict.fromkeys(predicates.values()):
            negated = f"not({predicate})"
            if predicate != _DIGIT_PREDICATE and _is_typical(
                negated, field_position, example_lines, peer_lines
            ):
                strict.append(f"{lines}[{field_position}][{negated}]")
    if all(_is_typical("not(@class)", position, example_lines, peer_lines) for position in positions):
        strict.append(f"not({lines}/@class)")
        relaxed.append(f"not({lines}[1]/@class)")
    return PositionTests(strict, relaxed if step.is_first else strict)


def build_single_line_tests(
    step: PositionalStep, example_scopes: Sequence[Element], peer_scopes: Sequence[Element]
) -> list[str]:
    """Return a test that a record's only line at `step` is an email address or a figure if the examples' is.

    If theirs is neither, the test is that it is not an email address or a price either.
    """
    lines = step.siblings_xpath
    selector = CompiledSelector(lines)
    example_lines = [selector.find_elements(scope) for scope in example_scopes]
    peer_lines = [row for row in map(selector.find_elements, peer_scopes) if len(row) == 1]
    predicate = _find_landmark_predicate(1, example_lines, peer_lines)
    if predicate in (_EMAIL_PREDICATE, _DIGIT_PREDICATE):
        return [f"{lines}[{predicate}]"] if predicate == _EMAIL_PREDICATE or len(example_lines) > 1 else []
    is_short = f"string-length(normalize-space()) < {_MAX_SHORT_LINE_LENGTH}"
    negated = f"not({is_short} and ({_EMAIL_PREDICATE} or {_PRICE_PREDICATE}))"
    return (
        [f"{lines}[{negated}]"] if peer_lines and _is_typical(negated, 1, example_lines, peer_lines) else []
    )


def _find_landmark_predicate(
    position: int, example_lines: list[list[Element]], peer_lines: list[list[Element]]
) -> str | None:
    """Return the best predicate that the line at the 1-based `position` passes in every example."""
    first, *rest = (dict(_iter_line_predicates(row[position - 1])) for row in example_lines)
    for predicate, is_distinctive in first.items():
        is_shared = all(predicate in predicates for predicates in rest)
        if is_shared and _is_typical(
            predicate, position, example_lines, [] if is_distinctive else peer_lines
        ):
            return predicate
    return None


def _iter_line_predicates(line: Element) -> Iterator[tuple[str, bool]]:
    """Yield `(predicate, is_distinctive)` for the predicates that `line` passes, best first.

    Examples are unlikely to share a distinctive predicate by coincidence.
    """
    text = str(line.xpath("normalize-space()"))
    if label := _LABEL.match(text):
        yield f"starts-with(normalize-space(), {to_xpath_literal(label[0])})", False
    if re.search(r"\w@\w", text):
        yield _EMAIL_PREDICATE, True
    digit_count = sum(1 for character in text if character.isdigit())
    if digit_count and any(sign in text for sign in CURRENCY_SYMBOLS):
        yield _PRICE_PREDICATE, True
    for _, attribute, value in get_traits(line):
        if attribute == "class":
            yield f"has-class('{value}')", False
    if digit_count and (4 * digit_count >= len(text) or text[0].isdigit()):
        yield _DIGIT_PREDICATE, False
    if children := get_children(line):
        yield f"./{get_selector_tag(children[0])}", False


def _is_typical(
    predicate: str, position: int, example_lines: list[list[Element]], peer_lines: list[list[Element]]
) -> bool:
    """Return whether the line at `position` passes `predicate` in all examples, and few peers fail it.

    A peer passes if any of its lines does. For a negated `predicate`, only its line at `position` counts.
    """
    evaluate = CompiledSelector(f"self::*[{predicate}]").find_matches
    tested_lines = slice(position - 1, position) if predicate.startswith("not(") else slice(None)
    failure_count = sum(1 for row in peer_lines if not any(map(evaluate, row[tested_lines])))
    max_failures = max(1, len(peer_lines) // 5)
    return all(evaluate(row[position - 1]) for row in example_lines) and failure_count <= max_failures
