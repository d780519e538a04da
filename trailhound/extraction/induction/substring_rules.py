"""Generates the `after`, `before` and `word` settings that extract a value from its surrounding text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from trailhound.extraction.induction.value_locator import ValueMatch, iter_text_spans, normalize_for_matching

_STANDALONE_NUMBER = re.compile(r"(?<![^\W\u0e00-\uffff])(?<!\w-)\d+(?:[.,:/-]\d+)*")
_TOKEN = re.compile(r"[^\W\u0e00-\uffff]+(?:[-.'’][^\W\u0e00-\uffff]+)*|\S")
_SEPARATOR = re.compile(r"[|·•;,]|\s[-–—/]\s|\.\s")
_LIST_SEPARATOR = re.compile(r" ?[,;] | (?:and|&|und|et|y|e|en|och|и) |、")
_MAX_INDEXED_LINES = 12
_LEADING_LABEL = re.compile(r"[^\d:：]{2,30}[:：](?!/)")
_WORD = re.compile(r"[^\W\d]{3,30}")
_MASK_CHARACTER = "\0"
_MAX_AFTER_TOKENS = 5
_MAX_BEFORE_TOKENS = 3
_MAX_MARKER_LENGTH = 200


class SubstringRule(NamedTuple):
    """The fields of `FieldSelector` that select a part of a match's text."""

    after: str | None = None
    before: str | None = None
    word: int | None = None
    until: tuple[str, ...] = ()
    contains: str | None = None
    line: int | Literal["each"] | None = None
    selects_sale_price: bool = False

    @property
    def has_label(self) -> bool:
        return bool(self.contains) or sum(1 for character in self.after or "" if character.isalpha()) > 1


def iter_substring_rules(
    match: ValueMatch, other_values: Iterable[str], is_number: bool, shared_texts: Sequence[tuple[str, float]]
) -> Iterator[tuple[SubstringRule, float]]:
    """Yield `(rule, cost)` for the rules that may extract the value of `match` from its element's text.

    `shared_texts` is the result of `find_shared_texts`.
    """
    node = match.node
    for rule, cost in _iter_marker_rules(match, other_values, is_number):
        variants = [(rule, cost), *((variant, cost - 0.02) for variant in _iter_until_variants(rule, match))]
        if not rule.has_label:
            variants += [
                (variant._replace(contains=text), variant_cost + text_cost)
                for variant, variant_cost in variants
                for text, text_cost in shared_texts
            ]
        for variant, variant_cost in variants:
            if node.kind != "line":
                # Markers from other lines are unrelated to the value.
                yield variant, variant_cost + (0.6 if node.line_count > 1 and match.extra_length else 0)
            elif variant.has_label:
                yield variant._replace(line="each"), variant_cost + 0.1
            elif node.line_count <= _MAX_INDEXED_LINES:
                index_cost = 1 + 0.15 * node.line_count
                yield (
                    variant._replace(line=node.line_index),
                    variant_cost + (index_cost if node.line_index else 0.5),
                )
                yield (
                    variant._replace(line=node.line_index - node.line_count),
                    variant_cost + index_cost + 0.1,
                )


def find_shared_texts(values: Sequence[object]) -> list[tuple[str, float]]:
    """Return `(text, cost)` for a label or unit that is part of all `values`, and so may identify them."""
    texts = [value for value in values if isinstance(value, str)]
    if len(texts) < len(values):
        return []
    if (label := _LEADING_LABEL.match(texts[0])) and all(text.startswith(label[0]) for text in texts):
        # With one example, the text before a colon may be part of a title.
        return [(label[0], 0.4 if len(set(texts)) == 1 else 0.2)]
    if len(set(texts)) < 2 or not all(_STANDALONE_NUMBER.search(text) for text in texts):
        return []
    words = [word for word in _WORD.findall(texts[0]) if all(word in _WORD.findall(text) for text in texts)]
    # A capitalized word, such as a month, is more likely shared by coincidence than a unit is.
    return [(word, 0.6) for word in words if not word.istitle()][:2]


def _iter_until_variants(rule: SubstringRule, match: ValueMatch) -> Iterator[SubstringRule]:
    """Yield `rule` with an optional marker in place of a `before` that only starts a list's rest or a remark.

    That every example has a second author or a year in brackets says nothing about other records.
    """
    if rule.word is not None or not rule.before:
        return
    suffix = match.node.text[match.end :]
    if separator := _LIST_SEPARATOR.match(suffix):
        if rule.before.strip() == separator[0].strip():
            # A longer list than "A and B" is written "A, B and C".
            yield rule._replace(before=None, until=tuple(dict.fromkeys((separator[0], ", "))))
            yield rule._replace(before=None, until=(separator[0],))
    elif rule.before.strip() in ("(", "[") or (rule.has_label and not any(map(str.isalnum, rule.before))):
        yield rule._replace(before=None, until=(rule.before,))


def _iter_marker_rules(
    match: ValueMatch, other_values: Iterable[str], is_number: bool
) -> Iterator[tuple[SubstringRule, float]]:
    """Yield `(rule, cost)` for the rules that may extract the value of `match` from its node's text.

    Markers never include a number or one of the record's `other_values`. If `is_number`, markers are
    optional, because number parsing skips the surrounding text.
    """
    if not match.extra_length:
        yield SubstringRule(), 0
        return
    if is_number:
        yield SubstringRule(), 0.3
    text = match.node.text
    masked_text = _mask_variable_text(text, other_values)
    prefix, suffix = text[: match.start], text[match.end :]
    after_markers = list(_iter_after_markers(masked_text[: match.start].rpartition(_MASK_CHARACTER)[2]))
    before_markers = list(_iter_before_markers(masked_text[match.end :].partition(_MASK_CHARACTER)[0]))
    if not prefix or is_number:
        after_markers.append((None, 0.3))
    if not suffix or is_number:
        before_markers.append((None, 0))
    is_single_word = " " not in text[match.start : match.end]
    # A match inside long prose is likely to be a coincidence.
    prose_cost = min(2, match.extra_length / 100)
    for after, after_cost in after_markers:
        for before, before_cost in before_markers:
            yield SubstringRule(after, before), 0.3 + prose_cost + after_cost + before_cost
        if is_single_word:
            yield SubstringRule(after, word=0), 1.2 + prose_cost + after_cost
    if is_single_word:
        yield SubstringRule(word=len(prefix.split())), 2.2 + prose_cost
        yield SubstringRule(word=-1 - len(suffix.split())), 2.1 + prose_cost
        for before, before_cost in before_markers:
            if before:
                yield SubstringRule(before=before, word=-1), 1.6 + prose_cost + before_cost


def _mask_variable_text(text: str, other_values: Iterable[str]) -> str:
    """Mask the numbers and `other_values` in `text`, which two examples may share by coincidence."""
    normalized = normalize_for_matching(text)
    spans = [match.span() for match in _STANDALONE_NUMBER.finditer(text)]
    for value in other_values:
        spans += iter_text_spans(normalized, normalize_for_matching(value))
    for start, end in spans:
        text = text[:start] + _MASK_CHARACTER * (end - start) + text[end:]
    return text


def _iter_after_markers(prefix: str) -> Iterator[tuple[str | None, float]]:
    """Yield `(marker, cost)` for the endings of `prefix`. Longer is cheaper, unless it spans a separator."""
    starts = [token.start() for token in _TOKEN.finditer(prefix)][::-1][:_MAX_AFTER_TOKENS]
    for token_count, start in enumerate(starts, start=1):
        marker_start = start - 1 if prefix[start - 1 : start] == " " else start
        marker = prefix[marker_start:][-_MAX_MARKER_LENGTH:]
        spans_separator = token_count > 1 and _SEPARATOR.search(marker)
        yield marker, 0.5 if spans_separator else 0.05 * (_MAX_AFTER_TOKENS - token_count)


def _iter_before_markers(suffix: str) -> Iterator[tuple[str | None, float]]:
    """Yield `(marker, cost)` for the beginnings of `suffix`.

    Shorter is cheaper, because the text after a value rarely identifies it.
    """
    for token_count, token in enumerate(list(_TOKEN.finditer(suffix))[:_MAX_BEFORE_TOKENS], start=1):
        marker, cost = suffix[: token.end()], 0.05 * token_count
        if _is_name(marker) and not _LEADING_LABEL.match(suffix):
            cost += 1
        if suffix.startswith(" ", token.end()):
            yield f"{marker} "[:_MAX_MARKER_LENGTH], cost
            yield marker[:_MAX_MARKER_LENGTH], cost + 0.2
        else:
            yield marker[:_MAX_MARKER_LENGTH], cost


def _is_name(marker: str) -> bool:
    """Return whether `marker` has a capitalized word, which is more likely another value than a unit."""
    return any(word.istitle() for word in _WORD.findall(marker))
