"""Simplifies a record's JSON Schema for prompts and citation checks."""

import json
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any
from urllib.parse import unquote

from trailhound.models.generative.prompt import build_object_schema, to_single_line
from trailhound.spec import Objective

_MAX_SCHEMA_DEPTH = 12
_MAX_REFERENCE_EXPANSIONS = 2
_MAX_DESCRIPTION_LENGTH = 500
_FORMAT_HINTS = {"date": "YYYY-MM-DD", "date-time": "ISO 8601", "time": "HH:MM"}
_JSON_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


@dataclass(frozen=True)
class SchemaNode:
    """A JSON Schema with `$ref`, `allOf`, `anyOf` and `oneOf` flattened, and most constraints removed."""

    types: frozenset[str] = frozenset()
    """Empty if any type is allowed."""
    properties: dict[str, SchemaNode] = field(default_factory=dict)
    required: frozenset[str] = frozenset()
    items: SchemaNode | None = None
    choices: tuple[Any, ...] = ()
    """The non-null values of `enum` or `const`."""
    format: str = ""
    description: str = ""

    @property
    def is_nullable(self) -> bool:
        return not self.types or "null" in self.types

    @property
    def leaves(self) -> list[SchemaNode]:
        children = [*self.properties.values(), *([self.items] if self.items else [])]
        return [leaf for child in children for leaf in child.leaves] or [self]

    @property
    def inferred_fields(self) -> list[str]:
        """The names of the boolean and enum fields at any depth, whose values are inferred, not copied."""
        names = []
        for name, child in self.properties.items():
            element = child.items or child
            names += [name] if element.choices or "boolean" in element.types else element.inferred_fields
        return list(dict.fromkeys(names))

    def format_for_prompt(self) -> str:
        """Return a compact notation for this node, which takes far fewer tokens than JSON Schema."""
        if self.properties:
            members = (
                f"{_to_json(name)}: {node.format_for_prompt()}" for name, node in self.properties.items()
            )
            notation = "{" + ", ".join(members) + "}"
        elif self.items:
            notation = f"[{self.items.format_for_prompt()}]"
        elif self.choices:
            notation = "|".join(map(_to_json, self.choices))
        else:
            notation = "|".join(sorted(self.types - {"null"})) or "string"
        hints = ", ".join(filter(None, [_FORMAT_HINTS.get(self.format, self.format), self.description]))
        return f"{notation} ({hints})" if hints else notation

    def build_reply_schema(self) -> dict[str, Any]:
        """Return the JSON Schema for constrained decoding.

        Every property is nullable. Otherwise the model would have to invent the values that a page lacks.
        """
        if self.properties:
            return build_object_schema(
                {name: node.build_nullable_reply_schema() for name, node in self.properties.items()}
            )
        if self.items:
            return {"type": "array", "items": self.items.build_reply_schema()}
        if self.choices:
            return {"enum": list(self.choices)}
        return {"anyOf": [{"type": name} for name in sorted(self.types - {"null"}) or ["string"]]}

    def build_nullable_reply_schema(self) -> dict[str, Any]:
        return {"anyOf": [self.build_reply_schema(), {"type": "null"}]}


def build_schema_tree(objective: Objective) -> SchemaNode:
    """Return the root node for the objective's record schema or, if it has none, for its fields."""
    if (schema := objective.record_schema) is not None:
        return _parse_schema(schema, root=schema, path=())
    fields = objective.fields or dict.fromkeys(objective.field_names, "")
    return SchemaNode(
        properties={name: SchemaNode(description=to_single_line(text)) for name, text in fields.items()}
    )


def remove_disallowed_nulls(value: Any, schema: SchemaNode) -> Any:
    """Return `value` without the nulls that `schema` forbids, where there is a valid replacement.

    An optional field is omitted, a required list becomes empty, and a required object is filled in likewise.
    """
    if isinstance(value, list):
        return [remove_disallowed_nulls(item, schema.items or SchemaNode()) for item in value]
    if value is None and not schema.is_nullable:
        if schema.properties:
            return remove_disallowed_nulls(dict.fromkeys(schema.properties), schema)
        return [] if "array" in schema.types else None
    if not isinstance(value, dict) or not schema.properties:
        return value
    return {
        name: remove_disallowed_nulls(value.get(name), child)
        for name, child in schema.properties.items()
        if value.get(name) is not None or child.is_nullable or name in schema.required
    }


def _parse_schema(schema: Any, root: dict[str, Any], path: tuple[str | None, ...]) -> SchemaNode:
    """Convert `schema`, a subschema of `root`, to a node.

    `path` has an entry for each enclosing level: the `$ref` that was followed, or None for a property or an
    item. It bounds the expansion of a recursive schema.
    """
    if not isinstance(schema, dict) or len(path) > _MAX_SCHEMA_DEPTH:
        return SchemaNode()
    node = _parse_direct_keywords(schema, root, (*path, None))
    if (reference := schema.get("$ref")) and path.count(reference) < _MAX_REFERENCE_EXPANSIONS:
        target = _resolve_reference(reference, root)
        node = _merge_all_of(node, _parse_schema(target, root, (*path, reference)))
    for subschema in schema.get("allOf", ()):
        node = _merge_all_of(node, _parse_schema(subschema, root, path))
    if alternatives := [*schema.get("anyOf", ()), *schema.get("oneOf", ())]:
        nodes = (_parse_schema(subschema, root, path) for subschema in alternatives)
        node = _merge_all_of(node, reduce(_merge_any_of, nodes))
    return node


def _parse_direct_keywords(
    schema: dict[str, Any], root: dict[str, Any], path: tuple[str | None, ...]
) -> SchemaNode:
    """Convert `schema` to a node, ignoring its `$ref`, `allOf`, `anyOf` and `oneOf`."""
    choices = [schema["const"]] if "const" in schema else schema.get("enum", [])
    types = schema.get("type") or [_JSON_TYPE_NAMES.get(type(choice), "object") for choice in choices]
    return SchemaNode(
        types=frozenset([types] if isinstance(types, str) else types),
        properties={
            name: _parse_schema(child, root, path) for name, child in schema.get("properties", {}).items()
        },
        required=frozenset(schema.get("required", ())),
        items=_parse_schema(schema["items"], root, path) if "items" in schema else None,
        choices=tuple(choice for choice in choices if choice is not None),
        format=schema.get("format", ""),
        description=to_single_line(schema.get("description", ""), _MAX_DESCRIPTION_LENGTH),
    )


def _resolve_reference(reference: str, root: dict[str, Any]) -> Any:
    """Return the subschema of `root` at the JSON Pointer in `reference`, or None."""
    target: Any = root
    for token in unquote(reference).split("/")[1:]:
        target = target.get(token.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    return target


def _merge_all_of(first: SchemaNode, second: SchemaNode) -> SchemaNode:
    """Approximate `allOf`. Where both nodes set a keyword, `first` takes precedence."""
    return SchemaNode(
        types=first.types or second.types,
        properties=second.properties | first.properties,
        required=first.required | second.required,
        items=first.items or second.items,
        choices=first.choices or second.choices,
        format=first.format or second.format,
        description=first.description or second.description,
    )


def _merge_any_of(first: SchemaNode, second: SchemaNode) -> SchemaNode:
    """Approximate `anyOf` with the union of the types, properties and choices of both nodes."""
    common_properties = {
        name: _merge_any_of(first.properties[name], node)
        for name, node in second.properties.items()
        if name in first.properties
    }
    merged = _merge_all_of(first, second)
    return replace(
        merged,
        types=first.types | second.types if first.types and second.types else frozenset(),
        properties=merged.properties | common_properties,
        required=first.required & second.required
        if first.properties and second.properties
        else merged.required,
        choices=(*first.choices, *(choice for choice in second.choices if choice not in first.choices)),
    )


def _to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
