"""Builds a record's quote: the excerpts of its page that contain its values."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from trailhound.text.value_match import contains_value

_MAX_EXCERPT_LENGTH = 500
_EXCERPT_CONTEXT_LENGTH = 60


def build_quote(element_text: str, raw_values: Iterable[tuple[str, str]]) -> str:
    """Return `get_element_text` if it is short, and one line with an excerpt for each value that it lacks.

    `raw_values` pairs each value, as written on the page, with the text that it was extracted from.
    """
    quotes_element = 0 < len(element_text) <= _MAX_EXCERPT_LENGTH
    lines: dict[str, None] = {element_text: None} if quotes_element else {}
    for value, source_text in raw_values:
        if not (quotes_element and value in element_text):
            lines[_make_excerpt(value, source_text)] = None
    return "\n".join(lines)


def _make_excerpt(value: str, text: str) -> str:
    if len(text) <= _MAX_EXCERPT_LENGTH:
        return text
    start = text.find(value)
    end = start + len(value)
    return text[max(0, start - _EXCERPT_CONTEXT_LENGTH) : end + _EXCERPT_CONTEXT_LENGTH].strip()


def find_quote(lines: Sequence[str], data: Any) -> str:
    """Return a quote from `lines` for a record that a handler built, or "" if none of its values appears.

    The quote has the line with the most values of `data`, and the nearest line with each other value.
    """
    indexes_by_value = {
        value: indexes for value in _iter_leaf_values(data) if (indexes := _find_line_indexes(lines, value))
    }
    if not indexes_by_value:
        return ""

    def count_values(index: int) -> int:
        return sum(1 for indexes in indexes_by_value.values() if index in indexes)

    rarest_value_indexes = min(indexes_by_value.values(), key=len)
    anchor_index = max(rarest_value_indexes, key=count_values)
    nearest = (
        (min(indexes, key=lambda index: abs(index - anchor_index)), str(value))
        for value, indexes in indexes_by_value.items()
    )
    return build_quote(
        element_text="", raw_values=((value, lines[index]) for index, value in sorted(nearest))
    )


def _iter_leaf_values(data: Any) -> Iterator[str | float]:
    """Yield the numbers in the JSON value `data`, and the non-blank lines of its strings."""
    if isinstance(data, dict | list):
        for child in data.values() if isinstance(data, dict) else data:
            yield from _iter_leaf_values(child)
    elif isinstance(data, str):
        yield from filter(str.strip, data.splitlines())
    elif data is not None and not isinstance(data, bool):
        yield data


def _find_line_indexes(lines: Sequence[str], value: str | float) -> list[int]:
    # The full match is slow, so first require the text itself, or the first digit of a number.
    substring = " ".join(value.split()).casefold() if isinstance(value, str) else str(abs(value))[0]
    return [
        index
        for index, line in enumerate(lines)
        if substring in line.casefold() and contains_value(line, value)
    ]
