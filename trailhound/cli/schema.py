"""Builds the spec's JSON Schema, for editors."""

from typing import Any

from trailhound.spec import CrawlSpec

_SHORTHANDS: dict[str, list[dict[str, Any]]] = {
    "Seed": [{"type": "string", "description": "A URL."}],
    "FieldSelector": [{"type": "string", "description": "CSS or XPath."}],
    "Scorer": [{"type": "string", "description": "`shallow`, or a registered scorer's name."}],
    "RetryPolicy": [
        {"type": "integer", "minimum": 0, "maximum": 100, "description": "The count of retries."}
    ],
    "TrapPolicy": [{"type": "boolean"}, {"type": "null"}],
}
"""The non-object values that each model's validator accepts, which pydantic omits from the schema."""


def build_spec_schema() -> dict[str, Any]:
    """Return the JSON Schema of `CrawlSpec`, including the shorthand forms."""
    schema = CrawlSpec.model_json_schema()
    definitions = schema["$defs"]
    for name, shorthands in _SHORTHANDS.items():
        definitions[name] = {"anyOf": [*shorthands, definitions[name]]}
    definitions["Objective"]["properties"]["key"]["type"] = ["array", "string"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "Trailhound spec"}
