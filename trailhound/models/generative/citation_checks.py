"""Verifies the values that a model extracted against the lines that it cited."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from trailhound.models.generative.page_lines import PageLine
from trailhound.models.generative.prompt import is_number
from trailhound.models.generative.record_schema import SchemaNode
from trailhound.text.tokens import normalize_text
from trailhound.text.value_match import contains_value, get_polarities, parse_amount

_PLACEHOLDERS = frozenset({"", "-", "n/a", "null", "none", "unknown", "not stated", "not specified"})
_MAX_VALUE_DEPTH = 32


class UngroundedValueError(Exception):
    """One of a record's values does not appear in the cited lines."""

    def __init__(self, field_name: str | None = None, value: Any = None) -> None:
        self.field_name = field_name
        self.value = value


@dataclass
class CitationChecker:
    """Verifies one record, and collects the lines that contain its values."""

    lines: Sequence[PageLine]
    cited_indexes: Sequence[int]
    source_phrases: dict[str, Any]
    """The reply's `says`: for each boolean or enum field, the page text that the value was inferred from."""
    matched_indexes: set[int] = field(default_factory=set)
    """The indexes of the lines in which a value was found."""

    def verify_value(self, value: Any, schema: SchemaNode, path: tuple[str, ...] = ()) -> Any:
        """Return `value` coerced to `schema`, or None if it is empty. Raises UngroundedValueError.

        `path` has the property names that lead to `value`, with "" for a list item.
        """
        if len(path) > _MAX_VALUE_DEPTH:
            raise UngroundedValueError
        if isinstance(value, dict):
            return self._verify_object(value, schema, path)
        if isinstance(value, list):
            items = (self.verify_value(item, schema.items or SchemaNode(), (*path, "")) for item in value)
            return [item for item in items if item is not None] or None
        if value is None:
            return None
        if schema.types - {"null"} == {"array"}:
            # Wrap a scalar in the list that the schema expects, unless it is already a list item.
            return self.verify_value([value], schema, path) if path[-1:] != ("",) else None
        field_name = next((name for name in reversed(path) if name), "")
        return self._verify_scalar(_coerce_scalar(value, schema), schema, field_name)

    def _verify_object(
        self, value: dict[str, Any], schema: SchemaNode, path: tuple[str, ...]
    ) -> dict[str, Any] | None:
        """Verify each property. If `schema` declares none, the keys must appear in the cited lines too."""
        if not schema.properties and not all(self._match_value(name.replace("_", " ")) for name in value):
            raise UngroundedValueError
        properties = schema.properties or dict.fromkeys(value, SchemaNode())
        result = {
            name: self.verify_value(value.get(name), child, (*path, name))
            for name, child in properties.items()
        }
        return result if any(child is not None for child in result.values()) else None

    def _verify_scalar(self, value: str | float, schema: SchemaNode, field_name: str) -> Any:
        """Verify a string, number or boolean. A placeholder such as "N/A" is None unless the page has it."""
        if isinstance(value, bool):
            return self._verify_boolean(value, field_name)
        if _is_malformed(value):
            raise UngroundedValueError(field_name, value)
        if isinstance(value, str) and normalize_text(value) in _PLACEHOLDERS and value not in schema.choices:
            return value if len(value) > 1 and value != "null" and self._match_value(value) else None
        if self._match_value(value):
            return value
        if value in schema.choices and self._match_choice(value, schema, field_name):
            return value
        raise UngroundedValueError(field_name, value)

    def _verify_boolean(self, value: bool, field_name: str) -> bool | None:
        """Return `value` if the cited lines support it and None if they do not mention it.

        Models return false for anything that a page omits, so an unsupported boolean means "unknown".
        Raises UngroundedValueError if the lines contradict it.
        """
        polarities = {
            index: get_polarities(field_name, self.lines[index].text)
            for index in self._get_indexes_with_headings()
        }
        if supporting_indexes := [index for index, polarity in polarities.items() if value in polarity]:
            self.matched_indexes.add(supporting_indexes[0])
            return value
        if any(polarities.values()):
            raise UngroundedValueError(field_name, value)
        return value if self._match_value(self.source_phrases.get(field_name)) else None

    def _match_choice(self, value: Any, schema: SchemaNode, field_name: str) -> bool:
        """Return whether `value` is the only choice, or has a cited source phrase that names no other."""
        if len(schema.choices) == 1:
            return True
        phrase = self.source_phrases.get(field_name)
        other_choices = (choice for choice in schema.choices if choice != value and isinstance(choice, str))
        return (
            isinstance(phrase, str)
            and not any(contains_value(phrase, choice) for choice in other_choices)
            and self._match_value(phrase)
        )

    def _match_value(self, value: Any) -> bool:
        """Return whether `value` is found, and add the lines that contain it to `matched_indexes`.

        Searches each cited line, then the cited lines joined, then the headings above them.
        """
        if not (isinstance(value, str) or is_number(value)):
            return False
        indexes = self._find_lines(self.cited_indexes, value)
        if not indexes and len(self.cited_indexes) > 1 and contains_value(self._join_cited_lines(), value):
            indexes = list(self.cited_indexes)
        if not indexes:
            indexes = self._find_lines(self._get_indexes_with_headings(), value)[-1:]
        self.matched_indexes.update(indexes)
        return bool(indexes)

    def _find_lines(self, indexes: Sequence[int], value: str | float) -> list[int]:
        return [index for index in indexes if contains_value(self.lines[index].text, value)]

    def _join_cited_lines(self) -> str:
        """Join the cited lines, with a separator word so that a value can span only adjacent ones."""
        cited = set(self.cited_indexes)
        return "".join(
            ("\n" if index - 1 in cited else "\ngap\n") + self.lines[index].text
            for index in self.cited_indexes
        )

    def _get_indexes_with_headings(self) -> list[int]:
        """Return the cited indexes, and those of the headings that are above every cited body line."""
        body_lines = [self.lines[index] for index in self.cited_indexes if not self.lines[index].is_heading]
        heading_sets = [set(line.heading_indexes) for line in body_lines]
        common_headings = set.intersection(*heading_sets) if heading_sets else set()
        return sorted(common_headings.union(self.cited_indexes))


def _is_malformed(value: str | float) -> bool:
    """Return whether `value` has control characters or lone surrogates, or is not finite."""
    if isinstance(value, str):
        return bool(re.search(r"[\x00-\x08\x0e-\x1b\ud800-\udfff]", value))
    return isinstance(value, float) and not math.isfinite(value)


def _coerce_scalar(value: Any, schema: SchemaNode) -> Any:
    """Apply the unambiguous conversions to `schema`: "$15" to 15, 15 to "15", and an enum value's case."""
    if isinstance(value, str):
        value = value.strip()
        for choice in schema.choices:
            if isinstance(choice, str) and normalize_text(choice) == normalize_text(value):
                return choice
        # Convert even if strings are allowed too: pydantic's Decimal allows them, but cannot parse "$15".
        expects_number = "number" in schema.types or schema.types - {"null"} == {"integer"}
        if expects_number and (amount := parse_amount(value)) is not None:
            return int(amount) if amount == amount.to_integral_value() else float(amount)
    if is_number(value) and schema.types - {"null"} == {"string"}:
        return f"{Decimal(str(value)):f}"
    return value
