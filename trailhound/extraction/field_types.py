"""Conversion of page text to the types that a record's JSON Schema declares."""

import re
import sys
from typing import Any, NamedTuple

from trailhound.text.dates import DATE_FORMATS, parse_date
from trailhound.text.numbers import parse_number

_BOOLEANS = {"true": True, "yes": True, "1": True, "✓": True, "✔": True}
_BOOLEANS |= {"false": False, "no": False, "0": False, "✗": False, "✘": False}
_FREE_PRICES = frozenset(
    {"free", "free forever", "free of charge", "gratis", "grátis", "gratuit", "gratuito", "kostenlos"}
    | {"бесплатно", "無料", "免费", "무료"}
)
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_TYPE_PRECEDENCE = ("string", "number", "integer", "boolean")
_MAX_SCHEMA_DEPTH = 8


class FieldType(NamedTuple):
    """The type of a field's value, or of its items if `is_array`."""

    json_type: str = "string"
    is_array: bool = False
    format: str = ""
    """`date` or `date-time` for a string; `decimal` for a number that must keep every digit."""

    @property
    def is_number(self) -> bool:
        return self.json_type in ("number", "integer")


def get_schema_field_type(schema: dict[str, Any], name: str) -> FieldType:
    """Return the type of the property `name`. A union takes its first member in _TYPE_PRECEDENCE."""
    subschemas = _expand_subschemas(schema["properties"].get(name), schema)
    item_schemas = [subschema.get("items") for subschema in subschemas if "array" in _get_types(subschema)]
    is_array = bool(item_schemas)
    if is_array:
        subschemas = _expand_subschemas(item_schemas[0], schema)
    declared_types = {json_type for subschema in subschemas for json_type in _get_types(subschema)}
    if any(map(_is_decimal, subschemas)):
        return FieldType("number", is_array, format="decimal")
    json_type = next((candidate for candidate in _TYPE_PRECEDENCE if candidate in declared_types), "string")
    return FieldType(json_type, is_array, format=_get_date_format(subschemas))


def _is_decimal(subschema: dict[str, Any]) -> bool:
    """Return whether `subschema` is pydantic's schema for `Decimal`: a number or a string of digits."""
    types = [member.get("type") for member in subschema.get("anyOf", ()) if isinstance(member, dict)]
    return [json_type for json_type in types if json_type != "null"] == ["number", "string"]


def _get_date_format(subschemas: list[dict[str, Any]]) -> str:
    """Return `date` or `date-time`, or "" unless every string subschema has one of those formats."""
    formats = [subschema.get("format", "") for subschema in subschemas if "string" in _get_types(subschema)]
    return max(formats) if formats and set(formats) <= set(DATE_FORMATS) else ""


def _expand_subschemas(node: Any, root: dict[str, Any], depth: int = 0) -> list[dict[str, Any]]:
    """Return `node` and every subschema that it reaches through `anyOf`, `oneOf`, `allOf` or `$ref`."""
    if not isinstance(node, dict) or depth > _MAX_SCHEMA_DEPTH:
        return []
    children = [*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())]
    if "$ref" in node:
        target: Any = root
        for key in node["$ref"].split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        children.append(target)
    return [node, *(nested for child in children for nested in _expand_subschemas(child, root, depth + 1))]


def _get_types(subschema: dict[str, Any]) -> list[str]:
    """Return the JSON types that `subschema` declares, or else those of its `enum` values."""
    types = subschema.get("type") or [_JSON_TYPES.get(type(value), "") for value in subschema.get("enum", ())]
    return [types] if isinstance(types, str) else types


def is_free_price(text: str) -> bool:
    """Return whether the whole of `text` says that something costs nothing."""
    return text.casefold().rstrip("!.* ") in _FREE_PRICES


def convert_to_json_type(text: str, json_type: str, decimal_mark: str | None) -> Any:
    """Convert `text` to a value of `json_type`. Raise ValueError if it is invalid or ambiguous."""
    if json_type == "string":
        return text
    if json_type == "boolean":
        if text.casefold() not in _BOOLEANS:
            raise ValueError(f"text {text!r} is not a boolean")
        return _BOOLEANS[text.casefold()]
    if is_free_price(text):
        return 0
    return parse_number(text, decimal_mark) if json_type == "number" else _parse_integer(text, decimal_mark)


def convert_to_field_type(text: str, field_type: FieldType, decimal_mark: str | None, language: str) -> Any:
    """Convert `text` as `convert_to_json_type` does, and also apply `field_type.format`."""
    if field_type.format in DATE_FORMATS:
        return parse_date(text, field_type.format, language)
    value = convert_to_json_type(text, field_type.json_type, decimal_mark)
    is_decimal = field_type.format == "decimal" and isinstance(value, float)
    if is_decimal and _count_significant_digits(text) > sys.float_info.dig:
        raise ValueError(f"text {text!r} has more than {sys.float_info.dig} significant digits")
    return value


def _count_significant_digits(text: str) -> int:
    return len(re.sub(r"\D", "", text).strip("0"))


def _parse_integer(text: str, decimal_mark: str | None) -> int:
    # Without a known decimal mark, `1,299` and `1.299` are integers only if the separator groups thousands.
    number = parse_number(text, decimal_mark or ("." if re.search(r"\d,\d", text) else ","))
    if number != int(number):
        raise ValueError(f"text {text!r} is not an integer")
    return int(number)
