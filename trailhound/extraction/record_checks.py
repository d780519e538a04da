"""The checks that the readers of HTML and JSON templates share."""

from collections.abc import Collection
from typing import Any

from trailhound.records.refusals import RefusalLog
from trailhound.spec.json_schema import SchemaValidator
from trailhound.spec.objective import Objective
from trailhound.spec.selectors import Template
from trailhound.urls import get_host

type FieldErrors = dict[str, tuple[str, str]]
"""By field name, the text that was refused and the reason."""


def is_on_site(url: str, site: str) -> bool:
    """Return whether the host of `url` is `site` or one of its subdomains."""
    return f".{get_host(url)}".endswith(f".{site}")


class RecordChecker:
    """Applies a template's `required` fields and the objective's schema."""

    def __init__(self, objective: Objective, template: Template) -> None:
        self.required_fields = [name for name, rule in template.fields.items() if rule.required]
        self._null_record = dict.fromkeys(objective.field_names)
        schema = objective.record_schema
        self._validator = None if schema is None else SchemaValidator(schema)

    def create_null_record(self) -> dict[str, Any]:
        return self._null_record.copy()

    def accept_record(
        self,
        data: dict[str, Any],
        accepted_fields: Collection[str],
        errors: FieldErrors,
        refusal_log: RefusalLog,
    ) -> bool:
        """Return whether to keep the record `data`, and log its `errors` or the reason to drop it."""
        if not (accepted_fields and all(name in accepted_fields for name in self.required_fields)):
            name = next((name for name in errors if name in self.required_fields), next(iter(errors)))
            refusal_log.add_dropped_record(name, *errors[name])
            return False
        if self._validator and not self._validator.is_valid_record(data):
            field, reason = self._validator.describe_error(self._validator.drop_optional_nulls(data))
            schema_error = data[field] if field else data, reason
            refusal_log.add_dropped_record(field, *errors.get(field or "", schema_error))
            return False
        for name, (text, reason) in errors.items():
            refusal_log.add_nulled_value(name, text, reason)
        return True
