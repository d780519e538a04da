"""The base class and constrained types of the spec models, and the formatting of their errors."""

import difflib
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    StringConstraints,
    ValidationError,
    model_validator,
)

from trailhound.urls import parse_seed

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]*$")
]
Url = Annotated[str, AfterValidator(parse_seed)]

_MAX_REPORTED_ERRORS = 5


class SpecModel(BaseModel):
    """An immutable model that rejects unknown keys. Attribute docstrings become schema descriptions."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
        hide_input_in_errors=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, value: Any) -> Any:
        if isinstance(value, dict):
            known_keys = [field.alias or name for name, field in cls.model_fields.items()]
            for key in value:
                if key not in known_keys:
                    (closest_key,) = difflib.get_close_matches(str(key)[:100], known_keys, n=1, cutoff=0)
                    raise ValueError(f"unknown key {str(key)[:100]!r}; did you mean {closest_key!r}?")
        return value


def format_validation_error(error: ValidationError) -> str:
    """Format `error` as one `path: message` line for each of its first few validation errors."""
    lines = []
    for details in error.errors()[:_MAX_REPORTED_ERRORS]:
        segments = (
            f"[{segment}]" if isinstance(segment, int) else f".{segment}" for segment in details["loc"]
        )
        # pydantic adds segments that name its own validators.
        path = "".join(
            segment for segment in segments if not segment.startswith((".function-", ".constrained-"))
        )
        message = details["msg"].removeprefix("Value error, ")
        lines.append(f"{path.lstrip('.')[:200]}: {message}" if path else message)
    if (omitted_count := error.error_count() - len(lines)) > 0:
        lines.append(f"and {omitted_count} more")
    return "\n".join(lines)
