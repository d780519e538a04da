"""The `objectives` section of the spec."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, JsonValue, model_validator

from trailhound.spec.base import Name, SpecModel, Text, Url
from trailhound.spec.json_schema import SchemaValidator
from trailhound.spec.record_class import build_record_schema
from trailhound.spec.selectors import Selectors

DEFAULT_THRESHOLD = 50.0
STOP_CONDITIONS = ("done_when", "done_when_record", "target_items", "target_pages", "stall_after")


def _is_record_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, BaseModel)


def _check_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Return `schema`, or raise ValueError if it is invalid or refers to another document."""
    SchemaValidator(schema)
    return schema


JsonSchema = Annotated[
    dict[str, Any],
    BeforeValidator(lambda value: build_record_schema(value) if _is_record_class(value) else value),
    AfterValidator(_check_schema),
]


class Example(SpecModel):
    """A sample record from which selectors are learned."""

    url: Url
    """The page that contains this record."""
    data: dict[Name, JsonValue] = Field(min_length=1)
    """The record, with its values as they appear on the page."""


class Objective(SpecModel):
    """What to find, how to extract it, and when to stop."""

    goal: Text
    """What to find, in plain words."""
    name: Name = ""
    """By default the record class's name, else `objective_1`, `objective_2`."""
    relevant: Text | None = None
    """What kinds of page are worth following."""

    fields: dict[Name, Text] | None = Field(None, min_length=1)
    """Maps a field name to its description. Without this or `schema`, records are text passages."""
    record_schema: JsonSchema | None = Field(None, alias="schema")
    """A JSON Schema of one record; in Python also a pydantic class."""
    selectors: Selectors | None = None
    """Extract records with CSS or XPath, without a model."""
    examples: list[Example] = Field(default_factory=list, max_length=20)
    """A few records from which selectors are learned, without a model."""
    key: list[Name] = Field(default_factory=list)
    """The fields that identify a record, so that a duplicate updates it and is not counted again."""

    done_when: Text | None = None
    """Stop when this is true: of one record under `local`, or of the evidence under a generative model."""
    done_when_record: JsonSchema | None = None
    """Stop when one record matches this JSON Schema."""
    target_items: int | None = Field(None, ge=1)
    """Stop at this many accepted records."""
    target_pages: int | None = Field(None, ge=1)
    """Stop at this many pages that yielded a record or whose link was rated relevant."""
    stall_after: int | None = Field(None, ge=1)
    """Stop after this many consecutive successful pages without progress."""

    threshold: float | None = Field(None, ge=0, le=100)
    """Minimum relevant rating (default 50). If it is unset, `local` also queues lower-rated links."""
    rating_batch_size: int = Field(256, ge=1, le=1024)
    """Maximum links in one rating batch."""
    rating_flush_ms: float = Field(5, ge=0, le=3_600_000)
    """Milliseconds that links wait for a rating batch to fill."""
    score_with: Name | None = None
    """A registered scorer that rates links before the model is called."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthands(cls, value: Any) -> Any:
        if isinstance(value, dict):
            if _is_record_class(value.get("schema")) and not value.get("name"):
                value = {**value, "name": value["schema"].__name__}
            if isinstance(value.get("key"), str):
                value = {**value, "key": [value["key"]]}
        return value

    @model_validator(mode="after")
    def _check_consistency(self) -> Objective:
        if self.fields and self.record_schema is not None:
            raise ValueError("give 'fields' or 'schema', not both")
        if self.selectors and self.examples:
            raise ValueError("give 'selectors' or 'examples', not both")
        if self.record_schema is not None and not self.record_schema.get("properties"):
            raise ValueError("'schema' must describe an object with 'properties'")
        field_names = self.field_names
        referenced_names = [name for example in self.examples for name in example.data]
        # A condition on a misspelled field would match every record.
        condition = self.done_when_record or {}
        referenced_names += [*condition.get("properties", ()), *condition.get("required", ())]
        for name in [*self.key, *referenced_names, *(self.selectors.field_names if self.selectors else ())]:
            if name not in field_names:
                raise ValueError(
                    f"{name!r} is not one of the record's fields ({', '.join(field_names) or 'none'})"
                )
        return self

    @property
    def field_names(self) -> list[str]:
        """The names of the record's fields. Empty for a text objective."""
        if self.record_schema is not None:
            return list(self.record_schema["properties"])
        if self.fields:
            return list(self.fields)
        if self.selectors:
            return self.selectors.field_names
        return list(dict.fromkeys(name for example in self.examples for name in example.data))

    @property
    def is_text(self) -> bool:
        """Whether records are text passages, with no fields."""
        return not self.field_names

    @property
    def has_selectors(self) -> bool:
        """Whether records come from selectors, written or learned, and so need no model."""
        return bool(self.selectors or self.examples)

    @property
    def relevance_threshold(self) -> float:
        """`threshold`, with its default applied."""
        return DEFAULT_THRESHOLD if self.threshold is None else self.threshold
