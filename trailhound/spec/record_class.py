"""Derives a record's JSON Schema from a pydantic class."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

_OUTPUT_SCHEMA_KEY = "x-validator-output"
_SCALAR_TYPES = frozenset(
    {"bool", "int", "float", "decimal", "date", "datetime", "time", "timedelta", "enum", "literal"}
)


class _TextInputSchemaGenerator(GenerateJsonSchema):
    """Declares a scalar with a `before` or `wrap` validator as a string, so that it gets the page's text."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        return _accept_text(dict(schema), super().function_before_schema(schema))

    def function_wrap_schema(self, schema: core_schema.WrapValidatorFunctionSchema) -> JsonSchemaValue:
        return _accept_text(dict(schema), super().function_wrap_schema(schema))


def _accept_text(validator_schema: dict[str, Any], json_schema: JsonSchemaValue) -> JsonSchemaValue:
    """Return a string schema in place of `json_schema`, unless the validator declares its input type."""
    inner, is_nullable = validator_schema["schema"], False
    while inner["type"] in ("nullable", "default", "function-after"):
        is_nullable = is_nullable or inner["type"] == "nullable"
        inner = inner["schema"]
    if inner["type"] not in _SCALAR_TYPES or validator_schema.get("json_schema_input_schema"):
        return json_schema
    return {"type": ["string", "null"] if is_nullable else "string", _OUTPUT_SCHEMA_KEY: json_schema}


def build_record_schema(record_class: type[BaseModel]) -> dict[str, Any]:
    return record_class.model_json_schema(schema_generator=_TextInputSchemaGenerator)


def restore_output_schemas(schema: Any) -> Any:
    """Return the result of `build_record_schema` as pydantic generates it, which is what 0.1.0 stored."""
    if isinstance(schema, list):
        return list(map(restore_output_schemas, schema))
    if not isinstance(schema, dict):
        return schema
    restored = {key: restore_output_schemas(value) for key, value in schema.items()}
    if isinstance(output_schema := restored.pop(_OUTPUT_SCHEMA_KEY, None), dict):
        restored.pop("type", None)
        restored |= output_schema
    return restored
