"""Maps a user's pydantic model classes to objectives, and records to instances of them."""

import logging
from collections.abc import Sequence
from typing import Any

import msgspec
from pydantic import BaseModel, ValidationError

from trailhound.spec import Objective

logger = logging.getLogger(__name__)


def get_objective_name(name_or_class: str | type, objectives: Sequence[Objective]) -> str:
    """Return a name unchanged, or for a class the name of the objective whose schema has the class's title.

    If no objective has that schema title, return the title itself.
    """
    if isinstance(name_or_class, str):
        return name_or_class
    title = getattr(name_or_class, "model_config", {}).get("title") or name_or_class.__name__
    for objective in objectives:
        if (objective.record_schema or {}).get("title") == title:
            return objective.name
    return title


def to_model_instance[M: BaseModel](model_class: type[M], data: dict[str, Any]) -> M:
    """Validate `data` as an instance of `model_class`.

    A null means that the page did not state the value, so an optional field that is null gets its default.
    So does an optional field that the class's validators reject. Raise ValidationError for any other field.
    """
    optional_names = {
        field.alias or name for name, field in model_class.model_fields.items() if not field.is_required()
    }
    values = {name: value for name, value in data.items() if value is not None or name not in optional_names}
    try:
        return model_class.model_validate_json(msgspec.json.encode(values))
    except ValidationError as error:
        invalid_names = {details["loc"][0] if details["loc"] else "" for details in error.errors()}
        if not invalid_names <= optional_names:
            raise
        logger.warning("Optional fields of %r get their defaults: %s", data, error)
    valid_values = {name: value for name, value in values.items() if name not in invalid_names}
    return model_class.model_validate_json(msgspec.json.encode(valid_values))
