"""Checks JSON Schemas and validates records against them. No other module uses a schema library.

A `pattern` runs in linear time. One with lookaround or a backreference backtracks instead, and does not
match once it reaches _MAX_BACKTRACKING_STEPS.
"""

import json
import operator
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any
from uuid import UUID

from pydantic import AnyUrl, TypeAdapter, ValidationError

from trailhound.text.numbers import parse_number

if TYPE_CHECKING:
    from jsonschema_rs import Validator

_MAX_BACKTRACKING_STEPS = 1_000_000
_MAX_COMPILED_PATTERN_BYTES = 64 * 2**20
_MAX_ERROR_LENGTH = 300
_COMPARISONS_BY_KEYWORD = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
_PYTHON_TYPES_BY_FORMAT = {
    "date": date,
    "date-time": datetime,
    "time": time,
    "duration": timedelta,
    "uri": AnyUrl,
    "uuid": UUID,
}


class SchemaValidator:
    """Validates data against `schema` (draft 2020-12). Raises ValueError if `schema` is invalid.

    `format` is an annotation unless `check_formats` is set.
    """

    def __init__(self, schema: dict[str, Any], *, check_formats: bool = False) -> None:
        self._required_fields = schema.get("required", ())
        self._schema_json = json.dumps(schema, default=str)
        self._validator = _compile_schema(self._schema_json, check_formats=check_formats)

    def is_valid(self, data: Any) -> bool:
        """Return whether `data` is valid exactly as it is. Data that is not JSON is invalid."""
        return _is_valid(self._validator, data)

    def is_valid_record(self, data: dict[str, Any]) -> bool:
        """Return whether `data` is valid if its null fields count as absent, except the required ones."""
        return self.is_valid(self.drop_optional_nulls(data))

    def drop_optional_nulls(self, data: dict[str, Any]) -> dict[str, Any]:
        """Return `data` without the null fields that the schema does not require."""
        return {
            name: value for name, value in data.items() if value is not None or name in self._required_fields
        }

    def describe_error(self, data: Any) -> tuple[str | None, str]:
        """Return the top-level field of the first error in the invalid `data`, if any, and the message."""
        try:
            error = next(self._validator.iter_errors(data))
        except ValueError, StopIteration:
            return None, "the record does not match the schema"
        field = str(error.instance_path[0]) if error.instance_path else None
        return field, f"it does not match the schema: {error.message}"

    def is_satisfied_by(self, data: Any) -> bool:
        """Return whether the known values in `data` satisfy the schema, for `done_when_record`.

        A null is unknown: it neither satisfies `required` nor bypasses a constraint on the field's value.
        `minimum` and the other bounds apply to the number in a string too.
        """
        validator = _compile_schema(self._schema_json, has_strict_bounds=True)
        return _is_valid(validator, data) and _is_valid(validator, _drop_nulls(data))


class _StrictBound:
    """A keyword that compares a number with a bound. The standard keyword passes every other type."""

    def __init__(self, parent_schema: dict[str, Any], value: float, schema_path: list[str | int]) -> None:
        self._bound = value
        self._compare = _COMPARISONS_BY_KEYWORD[str(schema_path[-1])]

    def validate(self, instance: Any) -> None:
        """Raise ValueError unless `instance` is a number within the bound, or a string that has one."""
        number = parse_number(instance) if isinstance(instance, str) else instance
        is_number = isinstance(number, int | float) and not isinstance(number, bool)
        if not (is_number and self._compare(number, self._bound)):
            raise ValueError(f"{instance!r} is not a number within the bound {self._bound}")


def _is_valid(validator: Validator, data: Any) -> bool:
    try:
        return validator.is_valid(data)
    except ValueError:
        return False


def _drop_nulls(data: Any) -> Any:
    """Return `data` without null fields, at any depth."""
    if isinstance(data, dict):
        return {name: _drop_nulls(value) for name, value in data.items() if value is not None}
    return list(map(_drop_nulls, data)) if isinstance(data, list) else data


@lru_cache(maxsize=256)
def _compile_schema(
    schema_json: str, *, check_formats: bool = False, has_strict_bounds: bool = False
) -> Validator:
    """Compile a schema without fetching any reference.

    Patterns use the syntax of pydantic, where `\\w` matches any script. A schema that does not compile with
    it is tried with ECMA-262, the syntax of the JSON Schema standard.
    """
    import jsonschema_rs  # Imported lazily: most specs have no schema.

    create_validator = partial(
        jsonschema_rs.Draft202012Validator,
        json.loads(schema_json),
        formats=_get_format_checks() if check_formats else None,
        validate_formats=check_formats,
        keywords=dict.fromkeys(_COMPARISONS_BY_KEYWORD, _StrictBound) if has_strict_bounds else None,
        offline=True,
    )
    create_options = partial(
        jsonschema_rs.FancyRegexOptions,
        backtrack_limit=_MAX_BACKTRACKING_STEPS,
        size_limit=_MAX_COMPILED_PATTERN_BYTES,
    )
    for syntax in ("engine", "ecma262"):
        try:
            return create_validator(pattern_options=create_options(syntax=syntax))
        except jsonschema_rs.ValidationError as error:
            is_reference_error = error.kind.name == "$ref"
            message = error.message[:_MAX_ERROR_LENGTH]
    problem = "$ref must point at a part of the schema" if is_reference_error else "not a JSON Schema"
    raise ValueError(f"{problem}: {message}")


@cache
def _get_format_checks() -> dict[str, Any]:
    """Return the check for each `format`. A record that passes loads into the class that defined it."""
    import jsonschema_rs

    checks: dict[str, Callable[[str], bool]] = dict.fromkeys(
        jsonschema_rs.known_formats(jsonschema_rs.Draft202012), lambda _: True
    )
    checks["email"] = lambda value: "@" in value
    for name, python_type in _PYTHON_TYPES_BY_FORMAT.items():
        checks[name] = partial(_is_parsable, TypeAdapter(python_type))
    return checks


def _is_parsable(adapter: TypeAdapter[Any], value: str) -> bool:
    try:
        adapter.validate_python(value)
    except ValidationError:
        return False
    return True
